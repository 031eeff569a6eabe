/* Runs any sort, top-k or merge on generated input, and compares every byte with the stable reference. */
#include "check/check.h"

#include <inttypes.h>
#include <stdio.h>

enum { FILL_INDEX = -7, VALIDITY_OFFSET = 11 };

/* An input and its output, as elements of `bytes`. The input is a copy, so that in place it survives. */
struct moved {
    const unsigned char *in;
    struct array *out;
    uint32_t bytes;
};

struct trial {
    const struct sort_case *c;
    const accy_problem *problem;
    struct arrays arrays;
    accy_args args;
    accy_column columns[ACCY_MAX_KEYS];
    struct reference_key keys[ACCY_MAX_KEYS];
    accy_key ranked[ACCY_MAX_KEYS]; /* stand for long keys in the reference */
    struct moved moved[ACCY_MAX_KEYS + 1];
    uint32_t moved_count;
    uint64_t in_extent, out_extent, state;
    struct array *first_key, *indices, *begins, *row_k, *ranks, *status;
    uint32_t flagged;
};

static uint64_t row_length(const struct trial *t, uint64_t row) {
    return t->problem->layout == ACCY_SEGMENTS ? t->c->lengths[row]
           : t->problem->count_type            ? min_u64(t->c->count, t->args.n)
                                               : t->args.n;
}

/* Unless the case has its own: both middles, both ends, and then any. */
static void add_ranks(struct trial *t) {
    uint64_t k = t->args.k, lists = t->problem->flags & ACCY_ROW_RANKS ? t->args.rows : 1;
    t->args.ranks =
        (t->ranks = array_create(&t->arrays, port_type(t->problem, PORT_RANKS, 0), lists * k))->device;
    for (uint64_t i = 0; t->ranks->host && i < t->ranks->bytes / sizeof(int64_t); i++) {
        uint64_t length = max_u64(t->args.rows ? row_length(t, i / k) : 0, 1);
        const uint64_t usual[] = {(length - 1) / 2, length / 2, length - 1, 0,
                                  random_next(&t->state) % length};
        set_element_bits(t->ranks->host, ACCY_I64, i,
                         t->c->ranks ? (uint64_t)t->c->ranks[i] : usual[min_u64(i % k, COUNT(usual) - 1)]);
    }
}

static void lay_out(struct trial *t) {
    const struct sort_case *c = t->c;
    const accy_problem *problem = t->problem;
    accy_args *args = &t->args;
    *args = (accy_args){sizeof *args,
                        .n = c->n + (problem->operation == ACCY_MERGE ? c->k : 0),
                        .rows = problem->layout ? c->rows : 1,
                        .k = c->k,
                        .fill_index = FILL_INDEX,
                        .keys = t->columns};
    if (problem->layout == ACCY_SEGMENTS)
        t->begins = lay_out_segments(&t->arrays, problem->offset_type, c->lengths, c->padding, args);
    uint64_t k = problem->flags & ACCY_CLAMP_K ? min_u64(c->k, args->n) : c->k;
    bool top_k = has_trait(problem, PICKS_K);
    args->stride = args->n + c->padding;
    args->out_stride = problem->flags & ACCY_IN_PLACE ? args->stride : (top_k ? k : args->n) + c->out_padding;
    t->in_extent = problem->layout == ACCY_ROWS ? args->rows * args->stride : args->n;
    t->out_extent = top_k || problem->layout == ACCY_ROWS ? args->rows * args->out_stride : args->n;

    args->status = (t->status = array_create(&t->arrays, ACCY_U32, 1))->device;
    args->indices = (t->indices = array_create(&t->arrays, problem->index_type, t->out_extent))->device;
    args->row_k =
        (t->row_k = array_create(&t->arrays, port_type(problem, PORT_ROW_K, 0), args->rows))->device;
    for (uint64_t i = 0; t->row_k->host && i < t->row_k->bytes / sizeof(int32_t); i++)
        set_element_bits(t->row_k->host, ACCY_I32, i, i % 2 ? k : random_next(&t->state) % (k + 1));
    add_ranks(t);
    struct array *count = array_create(&t->arrays, problem->count_type, 1);
    args->count = count->device;
    if (count->host)
        set_element_bits(count->host, problem->count_type, 0, c->count);
}

/* Makes an input column and, if it is written, its output. Gives the input on the host. */
static const void *add_column(struct trial *t, accy_type type, uint32_t width, enum distribution distribution,
                              const void *given, bool written, const void **in, void **out) {
    struct array *input = array_create(&t->arrays, type, t->in_extent * width);
    unsigned char *copy = arrays_scratch(&t->arrays, input->bytes);
    if (t->arrays.error.status)
        return NULL;
    if (given)
        memcpy(input->host, given, input->bytes);
    else
        generate(input->host, type, t->in_extent * width, distribution, random_next(&t->state));
    *in = input->device;
    t->first_key = t->first_key ? t->first_key : input;
    if (written) {
        struct array *output =
            t->problem->flags & ACCY_IN_PLACE ? input : array_create(&t->arrays, type, t->out_extent * width);
        t->moved[t->moved_count++] = (struct moved){copy, output, width * accy_type_size(type)};
        *out = output->device;
    }
    return memcpy(copy, input->host, input->bytes);
}

/* Gives its ranks. */
static const void *add_long_column(struct trial *t, uint32_t i) {
    accy_type type = t->problem->keys[i].type;
    uint64_t *values = arrays_scratch(&t->arrays, 3 * t->in_extent * sizeof *values);
    if (!values)
        return NULL;
    uint64_t *numbers = values + t->in_extent;
    generate(values, ACCY_U64, t->in_extent, t->c->distributions[i], random_next(&t->state));
    if (type_in(type, STRINGS))
        return add_strings(&t->arrays, type, t->in_extent, values, t->c->long_shape, &t->columns[i]);
    make_wide_numbers(numbers, type, t->in_extent, values, t->c->long_shape);
    add_column(t, ACCY_U64, 2, UNIFORM, numbers, writes_keys(t->problem), &t->columns[i].in,
               &t->columns[i].out);
    return rank_wide_numbers(&t->arrays, type, t->in_extent, numbers);
}

static void add_columns(struct trial *t) {
    const accy_problem *problem = t->problem;
    for (uint32_t i = 0; i < problem->key_count; i++) {
        const accy_key *key = &problem->keys[i];
        struct array *validity = array_create(&t->arrays, port_type(problem, PORT_VALIDITY, i),
                                              (t->in_extent + VALIDITY_OFFSET) / 8 + 1);
        if (validity->host)
            generate(validity->host, ACCY_U8, validity->bytes, UNIFORM, random_next(&t->state));
        accy_column *column = &t->columns[i];
        *column = (accy_column){sizeof *column, VALIDITY_OFFSET, .validity = validity->device};
        bool is_long = type_in(key->type, LONG_KEYS);
        const void *elements =
            is_long ? add_long_column(t, i)
                    : add_column(t, key->type, key->fields, t->c->distributions[i], i ? NULL : t->c->elements,
                                 writes_keys(problem), &column->in, &column->out);
        t->ranked[i] = (accy_key){sizeof *key,   ACCY_U32,    key->descending,          .nulls = key->nulls,
                                  .end_bit = 32, .fields = 1, .function_type = ACCY_U32};
        t->keys[i] = (struct reference_key){is_long ? &t->ranked[i] : key, t->c->functions[i], elements,
                                            validity->host, VALIDITY_OFFSET};
    }
    if (problem->value_bytes)
        add_column(t, value_unit(problem), value_units(problem), UNIFORM, NULL, true, &t->args.values_in,
                   &t->args.values_out);
}

/* Puts the first `kept` of the order as the device has them, if its indices are the same set. */
static accy_status adopt_device_order(struct trial *t, uint64_t out, uint64_t length, uint64_t kept,
                                      uint64_t *order) {
    accy_type type = t->problem->index_type;
    unsigned char *got = arrays_scratch(&t->arrays, kept * accy_type_size(type)),
                  *wanted = arrays_scratch(&t->arrays, length);
    TRY(t->arrays.error.status);
    TRY(accy_download(t->arrays.context, got, (char *)t->indices->device + out * accy_type_size(type),
                      kept * accy_type_size(type), NULL, &t->arrays.error));
    for (uint64_t i = 0; i < kept; i++)
        wanted[order[i]] = true;
    for (uint64_t i = 0; i < kept; i++) {
        order[i] = element_bits(got, type, i);
        if (order[i] >= length || !wanted[order[i]])
            return mismatch(&t->arrays.error, "index %" PRIu64 " is not among the top k, or comes twice",
                            order[i]);
        wanted[order[i]] = false;
    }
    return ACCY_OK;
}

static uint64_t rank_of(struct trial *t, uint64_t row, uint64_t slot) {
    const accy_problem *problem = t->problem;
    if (problem->operation != ACCY_NTH)
        return slot;
    uint64_t rank = element_bits(t->ranks->host, ACCY_I64,
                                 problem->flags & ACCY_ROW_RANKS ? row * t->args.k + slot : slot);
    if ((int64_t)rank < 0 || (rank >= t->args.n && !problem->offset_type && !problem->count_type))
        t->flagged |= ACCY_BAD_RANK;
    return rank;
}

static accy_status expect_row(struct trial *t, uint64_t row, uint64_t *order) {
    const accy_problem *problem = t->problem;
    bool segments = problem->layout == ACCY_SEGMENTS, top_k = has_trait(problem, PICKS_K);
    uint64_t in = segments ? element_bits(t->begins->host, problem->offset_type, row) : row * t->args.stride;
    uint64_t length = row_length(t, row);
    uint64_t out = segments && !top_k ? in : row * t->args.out_stride,
             slots = top_k ? t->args.out_stride - t->c->out_padding : length;
    uint64_t kept = min_u64(length, problem->flags & ACCY_ROW_K ? element_bits(t->row_k->host, ACCY_I32, row)
                                    : problem->operation == ACCY_NTH ? length
                                                                     : slots);
    if (!reference_order(t->keys, problem->key_count, in, length, order))
        return out_of_memory(&t->arrays.error);
    if ((problem->flags & ACCY_UNSORTED) && problem->index_type)
        TRY(adopt_device_order(t, out, length, kept, order));
    for (uint64_t i = 0; i < slots; i++) {
        uint64_t rank = rank_of(t, row, i);
        for (const struct moved *m = t->moved; rank < kept && m < t->moved + t->moved_count; m++)
            memcpy(m->out->host + (out + i) * m->bytes, m->in + (in + order[rank]) * m->bytes, m->bytes);
        if (problem->index_type)
            set_element_bits(t->indices->host, problem->index_type, out + i,
                             rank < kept ? order[rank] : (uint64_t)FILL_INDEX);
    }
    return ACCY_OK;
}

/* A merge's inputs are the two parts of one sort's, each sorted by itself. */
static accy_status run_merge(struct trial *t, accy_plan *plan, uint64_t *order) {
    accy_args args = t->args;
    uint64_t bytes = t->problem->keys->fields * accy_type_size(t->problem->keys->type);
    unsigned char *copy = (unsigned char *)t->keys->elements, *keys = t->first_key->host;
    args.n = t->c->n;
    for (uint64_t first = 0, count = args.n, part = 0; part < 2; part++, first = args.n, count = args.k) {
        if (!reference_order(t->keys, 1, first, count, order))
            return out_of_memory(&t->arrays.error);
        for (uint64_t i = 0; i < count; i++)
            memcpy(keys + (first + i) * bytes, copy + (first + order[i]) * bytes, bytes);
    }
    memcpy(copy, keys, t->first_key->bytes);
    args.second_keys = (const char *)t->columns->in + args.n * bytes;
    args.second_values =
        args.values_in ? (const char *)args.values_in + args.n * t->problem->value_bytes : NULL;
    return arrays_run(&t->arrays, plan, &args);
}

static accy_status run_trial(struct trial *t, accy_plan *plan) {
    lay_out(t);
    add_columns(t);
    uint64_t *order = arrays_scratch(&t->arrays, t->args.n * sizeof *order);
    TRY(t->arrays.error.status);
    TRY(t->problem->operation == ACCY_MERGE ? run_merge(t, plan, order)
                                            : arrays_run(&t->arrays, plan, &t->args));
    for (uint64_t row = 0; row < t->args.rows; row++)
        TRY(expect_row(t, row, order));
    set_element_bits(t->status->host, ACCY_U32, 0,
                     t->flagged | (t->problem->count_type && t->c->count > t->args.n ? ACCY_BAD_COUNT : 0));
    return arrays_compare(&t->arrays);
}

accy_status sort_case_run(accy_context *context, const struct sort_case *c, accy_error *error) {
    struct sort_case sized = *c;
    sized.problem.size = sizeof sized.problem;
    sized.problem.keys = sized.keys;
    for (uint32_t i = 0; i < ACCY_MAX_KEYS; i++)
        sized.keys[i].size = sizeof *sized.keys;
    accy_plan *plan = NULL;
    TRY(accy_plan_create(context, &sized.problem, &plan, error));
    struct trial t = {.c = c,
                      .problem = plan->problem,
                      .arrays = {.context = context, .aligned = c->aligned},
                      .state = c->seed};
    (void)run_trial(&t, plan);
    accy_plan_destroy(plan);
    return arrays_finish(&t.arrays, error);
}

void check_sort_case(struct checker *checker, const struct sort_case *c) {
    static const char *const layouts[] = {"flat", "rows", "segments"};
    const accy_problem *problem = &c->problem;
    char keys[256] = "";
    for (uint32_t i = 0, used = 0; i < max_u64(problem->key_count, 1) && used < sizeof keys; i++) {
        const accy_key *key = &c->keys[i];
        used += (uint32_t)snprintf(keys + used, sizeof keys - used, " %s %s%s%s%s",
                                   distribution_name(c->distributions[i]), accy_type_name(key->type),
                                   key->descending ? " descending" : "", key->has_bits ? " bits" : "",
                                   key->function.build ? " function" : "");
    }
    accy_error error = {0};
    check_result(checker, sort_case_run(checker->context, c, &error), &error,
                 "%s %s:%s, %s n=%" PRIu64 " rows=%" PRIu64 " k=%" PRIu64
                 ", values %u, indices %s, flags %#x, seed %" PRIu64,
                 operation_name(problem->operation), problem->structure ? problem->structure : "auto", keys,
                 layouts[problem->layout], c->n, c->rows, c->k, problem->value_bytes,
                 accy_type_name(problem->index_type), problem->flags, c->seed);
}

static uint32_t pick(uint64_t *state, uint32_t choices) {
    return (uint32_t)(random_next(state) % choices);
}

void random_sort_case(struct sort_case *c, accy_operation operation, uint64_t *state) {
    *c = (struct sort_case){.problem.operation = operation, .seed = pick(state, 1000000)};
    accy_key *key = c->keys;
    accy_problem *problem = &c->problem;
    key->type = random_type(state);
    key->descending = pick(state, 2);
    key->float_order = pick(state, ACCY_TOTAL_ORDER + 1);
    if ((key->has_bits = !pick(state, 4))) {
        key->end_bit = 1 + pick(state, 8 * accy_type_size(key->type));
        key->begin_bit = pick(state, key->end_bit + 1) / 2;
    }
    c->distributions[0] = pick(state, 3) ? pick(state, DISTRIBUTIONS) : EDGES;
    problem->value_bytes = pick(state, 2) ? 1 + pick(state, ACCY_MAX_VALUE_BYTES) : 4 * pick(state, 2);
    problem->index_type = pick(state, 2) ? ACCY_U32 + pick(state, 4) : ACCY_NONE;
    problem->flags |= (problem->value_bytes || problem->index_type) && !pick(state, 3) ? ACCY_NO_KEYS_OUT : 0;
    problem->flags |= operation == ACCY_SORT && !pick(state, 3) ? ACCY_IN_PLACE : 0;
    c->padding = pick(state, 4);
    c->out_padding = pick(state, 4);
    c->aligned = pick(state, 2);
}
