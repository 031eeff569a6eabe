#include "engine/batches.h"

#include <inttypes.h>

enum { ALIGNMENT = 16, ELEMENTS_FOR_A_PART = 16 };

struct table table_from(const struct table *table, uint64_t first) {
    struct table rest = *table;
    for (struct column *column = rest.of; column < rest.of + COLUMNS; column++)
        column->first += first;
    return rest;
}

static unsigned char *element(const struct column *column, uint64_t index) {
    return column->data + (column->first + index) * column->bits / 8;
}

uint64_t column_number(const struct column *column, uint64_t index) {
    uint32_t narrow = 0;
    uint64_t wide = column->first + index;
    if (column->data && column->bits == 1)
        return *element(column, index) >> wide % 8 & 1;
    if (column->data && column->bits == 32)
        return memcpy(&narrow, element(column, index), sizeof narrow), narrow;
    if (column->data)
        memcpy(&wide, element(column, index), sizeof wide);
    return wide;
}

static void set_column_number(const struct column *column, uint64_t index, uint64_t number) {
    unsigned char *to = element(column, index);
    uint32_t bit = (column->first + index) % 8;
    if (column->bits == 1)
        *to = (unsigned char)((*to & ~(1U << bit)) | number << bit);
    else if (column->bits == 32)
        memcpy(to, &(uint32_t){(uint32_t)number}, sizeof(uint32_t));
    else
        memcpy(to, &number, sizeof number);
}

void table_copy(const struct table *to, uint64_t at, const struct table *from, uint64_t first,
                uint64_t count) {
    for (uint32_t c = 0; c < COLUMNS; c++) {
        const struct column *out = &to->of[c], *in = &from->of[c];
        if (!out->data)
            continue;
        if (in->data && in->bits == out->bits && in->bits > 1)
            memcpy(element(out, at), element(in, first), count * in->bits / 8);
        else if (c >= COLUMN_VALIDITY)
            for (uint64_t i = 0; i < count; i++)
                set_column_number(out, at + i, column_number(in, first + i));
    }
}

static void *take(unsigned char *memory, uint64_t *used, uint64_t bytes) {
    void *taken = memory && bytes ? memory + *used : NULL;
    *used += round_up(bytes, ALIGNMENT);
    return taken;
}

uint64_t table_place(struct table *table, uint64_t count, unsigned char *memory) {
    uint64_t used = 0;
    for (struct column *column = table->of; column < table->of + COLUMNS; column++)
        *column = (struct column){take(memory, &used, ceil_div(count * column->bits, 8)), 0, column->bits};
    return used;
}

static bool has_segments(const struct batches *b) {
    return b->plan->problem->layout == ACCY_SEGMENTS;
}

struct lane_bytes {
    uint64_t host, device;
};

/* What only the host needs comes last: the origins, which end the table, and the parts. */
static struct lane_bytes place_lane(const struct batches *b, struct lane *lane, const struct table *shape) {
    uint64_t used = 0;
    lane->order = take(lane->host, &used, b->capacity * sizeof *lane->order);
    lane->offsets = take(lane->host, &used, (b->most_parts + 1) * sizeof *lane->offsets);
    lane->parameters = take(lane->host, &used, parameter_words(b->plan->problem) * sizeof(uint32_t));
    lane->staged = *shape;
    used += table_place(&lane->staged, b->capacity, lane->host ? lane->host + used : NULL);
    uint64_t device = used - round_up(b->capacity * shape->of[COLUMN_ORIGIN].bits / 8, ALIGNMENT);
    lane->parts = take(lane->host, &used, b->most_parts * sizeof *lane->parts);
    return (struct lane_bytes){used, device};
}

static accy_status set_capacity(struct batches *b, const struct table *shape, uint64_t capacity,
                                uint64_t *device_bytes) {
    b->capacity = capacity;
    b->most_parts = has_segments(b) ? capacity / ELEMENTS_FOR_A_PART : 1;
    TRY(accy_plan_workspace(b->plan, ACCY_STRUCT(accy_args, .n = capacity, .rows = b->most_parts),
                            &b->workspace_bytes, b->error));
    *device_bytes = COUNT(b->lanes) * place_lane(b, b->lanes, shape).device + b->workspace_bytes;
    return ACCY_OK;
}

/* The greatest that fits, by bisection. */
static accy_status choose_capacity(struct batches *b, const struct table *shape, uint64_t most,
                                   uint64_t limit, uint64_t *bytes) {
    uint64_t fits = LEAST_CAPACITY, too_many = min_u64(most, limit) + 1;
    while (fits + 1 < too_many) {
        uint64_t middle = (fits + too_many) / 2;
        TRY(set_capacity(b, shape, middle, bytes));
        *(*bytes <= limit ? &fits : &too_many) = middle;
    }
    TRY(set_capacity(b, shape, fits, bytes));
    if (*bytes > limit)
        return fail(b->error, ACCY_ERR_MEMORY,
                    "the memory limit is %" PRIu64 " bytes, and a sort in pieces needs at least %" PRIu64,
                    limit, *bytes);
    return ACCY_OK;
}

accy_status batches_open(struct batches *b, const struct table *shape, uint64_t most_elements,
                         uint64_t limit) {
    const struct device_ops *ops = b->device->ops;
    uint64_t bytes = 0;
    TRY(choose_capacity(b, shape, most_elements, limit, &bytes));
    struct lane_bytes size = place_lane(b, b->lanes, shape);
    TRY(ops->borrow(b->device, bytes, b->args->stream, (void **)&b->memory, b->error));
    TRY(ops->acquire(b->device, RESOURCE_PINNED, COUNT(b->lanes) * size.host, (void **)&b->pinned, b->error));
    b->workspace = b->workspace_bytes ? b->memory + COUNT(b->lanes) * size.device : NULL;
    for (uint32_t i = 0; i < COUNT(b->lanes); i++) {
        struct lane *lane = &b->lanes[i];
        lane->host = b->pinned + i * size.host;
        lane->device = b->memory + i * size.device;
        place_lane(b, lane, shape);
        lane->offsets[0] = 0;
        if (lane->parameters)
            memcpy(lane->parameters, b->args->parameters,
                   parameter_words(b->plan->problem) * sizeof(uint32_t));
        TRY(ops->acquire(b->device, RESOURCE_STREAM, 0, &lane->stream, b->error));
        TRY(ops->acquire(b->device, RESOURCE_EVENT, 0, &lane->event, b->error));
    }
    b->filling = b->lanes;
    /* The lanes' streams follow neither the borrowing nor work that writes the caller's arrays. */
    return ops->synchronize(b->device, b->args->stream, b->error);
}

void batches_close(struct batches *b) {
    const struct device_ops *ops = b->device->ops;
    for (const struct lane *lane = b->lanes; lane < b->lanes + COUNT(b->lanes); lane++) {
        if (lane->stream) {
            (void)ops->synchronize(b->device, lane->stream, NULL);
            ops->release(b->device, RESOURCE_STREAM, lane->stream);
        }
        if (lane->event)
            ops->release(b->device, RESOURCE_EVENT, lane->event);
    }
    if (b->pinned)
        ops->release(b->device, RESOURCE_PINNED, b->pinned);
    if (b->memory)
        ops->give_back(b->device, b->memory, b->args->stream);
}

static void *on_device(const struct lane *lane, const void *host) {
    return host ? lane->device + ((const unsigned char *)host - lane->host) : NULL;
}

static accy_status transfer(const struct batches *b, const struct lane *lane, enum copy_kind kind, void *host,
                            uint64_t bytes) {
    void *device = on_device(lane, host);
    if (!host)
        return ACCY_OK;
    return b->device->ops->copy(b->device, kind, kind == COPY_TO_HOST ? host : device,
                                kind == COPY_TO_HOST ? device : host, bytes, lane->stream, b->error);
}

static accy_status hand_over(const struct batches *b, const struct lane *lane, void *from, void *to) {
    TRY(b->device->ops->record(b->device, lane->event, from, b->error));
    return b->device->ops->await(b->device, lane->event, to, b->error);
}

/* On the caller's stream, which keeps the sorts within its share of the GPU, and apart in the workspace. */
static accy_status sort_lane(const struct batches *b, const struct lane *lane) {
    const struct column *staged = lane->staged.of;
    accy_column keys[ACCY_MAX_KEYS];
    for (uint32_t i = 0; i < ACCY_MAX_KEYS; i++)
        keys[i] = (accy_column){sizeof *keys, .in = on_device(lane, staged[COLUMN_KEYS + i].data),
                                .validity = on_device(lane, staged[COLUMN_VALIDITY + i].data)};
    const accy_args args = {sizeof args,
                            .n = lane->count,
                            .rows = lane->part_count,
                            .keys = keys,
                            .values_in = on_device(lane, staged[COLUMN_VALUES].data),
                            .indices = on_device(lane, lane->order),
                            .begins = has_segments(b) ? on_device(lane, lane->offsets) : NULL,
                            .ends = has_segments(b) ? on_device(lane, lane->offsets + 1) : NULL,
                            .workspace = b->workspace,
                            .workspace_bytes = b->workspace_bytes,
                            .stream = b->args->stream,
                            .parameters = on_device(lane, lane->parameters)};
    TRY(hand_over(b, lane, lane->stream, args.stream));
    TRY(accy_plan_run(b->plan, &args, b->error));
    return hand_over(b, lane, args.stream, lane->stream);
}

static accy_status send(const struct batches *b, const struct lane *lane) {
    const struct column *staged = lane->staged.of, *wanted = lane->destination.of;
    bool needs_order = false;
    for (uint32_t c = 0; c < COLUMN_ORIGIN; c++)
        TRY(transfer(b, lane, COPY_TO_DEVICE, staged[c].data,
                     ceil_div((uint64_t)lane->count * staged[c].bits, 8)));
    TRY(transfer(b, lane, COPY_TO_DEVICE, has_segments(b) ? lane->offsets : NULL,
                 (lane->part_count + 1) * sizeof *lane->offsets));
    TRY(transfer(b, lane, COPY_TO_DEVICE, lane->parameters,
                 parameter_words(b->plan->problem) * sizeof(uint32_t)));
    TRY(sort_lane(b, lane));
    for (uint32_t c = 0; c < COLUMNS; c++) {
        needs_order |= wanted[c].data && c >= COLUMN_VALIDITY;
        if (wanted[c].data && c < COLUMN_VALIDITY)
            TRY(transfer(b, lane, COPY_TO_HOST, staged[c].data, (uint64_t)lane->count * staged[c].bits / 8));
    }
    return transfer(b, lane, COPY_TO_HOST, needs_order ? lane->order : NULL,
                    lane->count * sizeof *lane->order);
}

static void deliver(const struct lane *lane, const struct part *part, uint32_t begin) {
    const uint32_t *order = lane->order + begin + part->skip;
    for (uint32_t c = 0; c < COLUMNS; c++) {
        const struct column *out = &lane->destination.of[c], *in = &lane->staged.of[c];
        if (out->data && c < COLUMN_VALIDITY)
            memcpy(element(out, part->at), element(in, begin + part->skip), part->take * in->bits / 8);
        else if (out->data)
            for (uint64_t i = 0; i < part->take; i++)
                set_column_number(out, part->at + i, column_number(in, begin + order[i]));
    }
}

/* Sends the open batch, and empties the other lane for the next. */
static accy_status take_turns(struct batches *b) {
    if (b->filling->part_count)
        TRY(send(b, b->filling));
    struct lane *lane = b->filling = &b->lanes[b->filling == b->lanes];
    if (lane->part_count)
        TRY(b->device->ops->synchronize(b->device, lane->stream, b->error));
    for (uint32_t i = 0; i < lane->part_count; i++)
        deliver(lane, &lane->parts[i], lane->offsets[i]);
    lane->count = lane->part_count = 0;
    return ACCY_OK;
}

static bool same_place(const struct table *x, const struct table *y) {
    for (uint32_t c = 0; c < COLUMNS; c++)
        if (x->of[c].data != y->of[c].data || x->of[c].first != y->of[c].first)
            return false;
    return true;
}

accy_status batches_start_part(struct batches *b, const struct table *destination, uint64_t count,
                               struct part part) {
    struct lane *lane = b->filling;
    if (lane->part_count && (lane->part_count == b->most_parts || lane->count + count > b->capacity ||
                             !same_place(&lane->destination, destination)))
        TRY(take_turns(b));
    lane = b->filling;
    lane->destination = *destination;
    lane->parts[lane->part_count++] = part;
    lane->offsets[lane->part_count] = (uint32_t)(lane->count + count);
    return ACCY_OK;
}

void batches_add(struct batches *b, const struct table *from, uint64_t first, uint64_t count) {
    table_copy(&b->filling->staged, b->filling->count, from, first, count);
    b->filling->count += (uint32_t)count;
}

accy_status batches_finish(struct batches *b) {
    TRY(take_turns(b));
    return take_turns(b);
}
