/* Sorts host arrays that do not fit the device. Pieces are sorted into runs, and the runs are merged a window
 * at a time. Sorting does all the comparing, so every order works, and the host never looks at a key. */
#include "engine/batches.h"
#include "families/blocks/codec.h"

#include <stdlib.h>

/* A window sorts about two gaps between samples of each run in vain, which is then at most an eighth of it.
 */
enum { GAPS_IN_A_WINDOW = 16, LEAST_GAP = 8 };

static accy_status sort_table(struct batches *b, const struct table *from, const struct table *to,
                              uint64_t at, uint64_t n);

/* Gives the table its memory, for the caller to free. */
static void *allocate(struct table *table, uint64_t count) {
    unsigned char *memory = calloc(1, max_u64(table_place(table, count, NULL), 1));
    table_place(table, count, memory);
    return memory;
}

struct runs {
    struct table table;
    uint64_t n, length, count; /* the last may be shorter */
    uint64_t gap, samples_in_each, samples;
    uint64_t *order; /* of the samples: every gap-th element of each run, from its first */
};

/* A place among the ordered samples. Of each run, the elements below `surely` come before that place, and
 * those from `maybe` on come after it. The fields are their sums over the runs. */
struct cut {
    uint64_t passed, surely, maybe;
    uint64_t *passed_of_run;
};

static uint64_t surely_before(const struct runs *runs, uint64_t passed) {
    return passed ? (passed - 1) * runs->gap + 1 : 0;
}

static uint64_t maybe_before(const struct runs *runs, uint64_t run, uint64_t passed) {
    return min_u64(passed * runs->gap, min_u64(runs->length, runs->n - run * runs->length));
}

static void advance(const struct runs *runs, struct cut *cut, uint64_t most_maybe) {
    for (; cut->passed < runs->samples; cut->passed++) {
        uint64_t run = runs->order[cut->passed] / runs->samples_in_each, passed = cut->passed_of_run[run];
        uint64_t maybe = cut->maybe + maybe_before(runs, run, passed + 1) - maybe_before(runs, run, passed);
        if (maybe > most_maybe)
            return;
        cut->maybe = maybe;
        cut->surely += surely_before(runs, passed + 1) - surely_before(runs, passed);
        cut->passed_of_run[run]++;
    }
}

/* A window holds what may lie between two cuts. Once sorted, its elements from the low cut's `maybe` to the
 * high one's `surely` are in their final places. Ties stay in order, since the runs enter it in theirs. */
static accy_status merge_windows(struct batches *b, const struct runs *runs, struct cut low, struct cut high,
                                 const struct table *to, uint64_t at) {
    for (uint64_t done = 0, end = 0; done < runs->n; done = end) {
        advance(runs, &low, done);
        advance(runs, &high, low.surely + b->capacity);
        end = high.passed < runs->samples ? high.surely : runs->n;
        TRY(batches_start_part(b, to, high.maybe - low.surely,
                               (struct part){at + done, done - low.surely, end - done}));
        for (uint64_t run = 0; run < runs->count; run++) {
            uint64_t first = surely_before(runs, low.passed_of_run[run]);
            batches_add(b, &runs->table, run * runs->length + first,
                        maybe_before(runs, run, high.passed_of_run[run]) - first);
        }
    }
    return ACCY_OK;
}

/* Under a comparator that is no order, two windows may take the same element. A sum of hashes shows that. */
static accy_status check_origins(const struct batches *b, const struct table *sorted, uint64_t at,
                                 uint64_t n) {
    uint64_t sum = 0;
    for (uint64_t i = 0; has_comparator(b->plan->problem) && i < n; i++)
        sum += random_next(&(uint64_t){i}) -
               random_next(&(uint64_t){column_number(&sorted->of[COLUMN_ORIGIN], at + i)});
    return sum ? fail(b->error, ACCY_ERR_ARGUMENT,
                      "the comparator is not an order, which a sort in pieces needs")
               : ACCY_OK;
}

static accy_status order_samples(struct batches *b, const struct runs *runs) {
    struct table samples = runs->table, order = {0};
    samples.of[COLUMN_VALUES].bits = samples.of[COLUMN_ORIGIN].bits = 0;
    order.of[COLUMN_ORIGIN] = (struct column){(unsigned char *)runs->order, .bits = 64};
    void *memory = allocate(&samples, runs->samples);
    if (!memory)
        return out_of_memory(b->error);
    for (uint64_t i = 0; i < runs->samples; i++)
        table_copy(&samples, i, &runs->table,
                   i / runs->samples_in_each * runs->length + i % runs->samples_in_each * runs->gap, 1);
    accy_status status = sort_table(b, &samples, &order, 0, runs->samples);
    free(memory);
    TRY(status);
    TRY(batches_finish(b));
    return check_origins(b, &order, 0, runs->samples);
}

static accy_status sort_and_merge(struct batches *b, const struct table *from, const struct runs *runs,
                                  const struct table *to, uint64_t at) {
    for (uint64_t first = 0; first < runs->n; first += runs->length) {
        struct table piece = table_from(from, first);
        TRY(sort_table(b, &piece, &runs->table, first, min_u64(runs->length, runs->n - first)));
    }
    TRY(batches_finish(b));
    TRY(order_samples(b, runs));
    uint64_t *counts = runs->order + runs->samples;
    return merge_windows(b, runs, (struct cut){.passed_of_run = counts},
                         (struct cut){.passed_of_run = counts + runs->count}, to, at);
}

/* Where batches would make too many runs for one merge, each run is itself sorted by merging. */
static struct runs plan_runs(const struct batches *b, uint64_t n) {
    uint64_t gaps = b->capacity / GAPS_IN_A_WINDOW, most_runs = gaps / LEAST_GAP;
    struct runs runs = {b->lanes->staged, n, b->capacity};
    while (runs.length * most_runs < n)
        runs.length *= most_runs;
    runs.count = ceil_div(n, runs.length);
    runs.gap = gaps / runs.count;
    runs.samples_in_each = ceil_div(runs.length, runs.gap);
    runs.samples = n / runs.length * runs.samples_in_each + ceil_div(n % runs.length, runs.gap);
    return runs;
}

/* `from` is done with at the return; `to` is complete only after batches_finish. */
static accy_status sort_table(struct batches *b, const struct table *from, const struct table *to,
                              uint64_t at, uint64_t n) {
    if (n <= b->capacity) {
        TRY(batches_start_part(b, to, n, (struct part){at, 0, n}));
        batches_add(b, from, 0, n);
        return ACCY_OK;
    }
    struct runs runs = plan_runs(b, n);
    runs.table.of[COLUMN_VALUES].bits = to->of[COLUMN_VALUES].bits;
    runs.table.of[COLUMN_ORIGIN].bits *= to->of[COLUMN_ORIGIN].data != NULL;
    void *memory = allocate(&runs.table, n);
    runs.order = calloc(runs.samples + 2 * runs.count, sizeof *runs.order);
    accy_status status =
        memory && runs.order ? sort_and_merge(b, from, &runs, to, at) : out_of_memory(b->error);
    free(runs.order);
    free(memory);
    return status;
}

/* ---- A caller's problem ---- */

struct host_row {
    uint64_t in, out, length;
    uint32_t faults; /* as bits of the status word */
};

static uint64_t position_at(const void *positions, accy_type type, uint64_t index) {
    uint64_t position = 0;
    memcpy(&position, (const char *)positions + index * accy_type_size(type), accy_type_size(type));
    return type == ACCY_I32 && position > INT32_MAX ? UINT64_MAX : position;
}

static struct host_row host_row_at(const accy_problem *problem, const accy_args *args, uint64_t index) {
    if (problem->count_type) {
        uint64_t count = position_at(args->count, problem->count_type, 0);
        if (problem->layout == ACCY_FLAT)
            return (struct host_row){0, 0, count, count > args->n ? ACCY_BAD_COUNT : 0};
        if (index >= count || count > args->rows)
            return (struct host_row){0, 0, 0, count > args->rows ? ACCY_BAD_COUNT : 0};
    }
    if (problem->layout != ACCY_SEGMENTS)
        return (struct host_row){index * args->stride, index * args->out_stride, args->n};
    uint64_t begin = position_at(args->begins, problem->offset_type, index);
    uint64_t end = position_at(args->ends, problem->offset_type, index);
    return (struct host_row){begin, begin, end - begin, begin > end || end > args->n ? ACCY_BAD_OFFSETS : 0};
}

static struct column column_of(const void *data, uint32_t bytes) {
    return (struct column){(unsigned char *)data, .bits = data ? 8 * bytes : 0};
}

static void read_tables(const accy_problem *problem, const accy_args *args, struct table *in,
                        struct table *out) {
    bool in_place = problem->flags & ACCY_IN_PLACE;
    for (uint32_t i = 0; i < problem->key_count; i++) {
        accy_column key;
        (void)read_sized(&key, sizeof key, sized_element(args->keys, i), "accy_column", NULL);
        in->of[COLUMN_KEYS + i] = column_of(key.in, key_bytes(&problem->keys[i]));
        out->of[COLUMN_KEYS + i] =
            column_of(in_place && writes_keys(problem) ? key.in : key.out, key_bytes(&problem->keys[i]));
        in->of[COLUMN_VALIDITY + i] =
            (struct column){(unsigned char *)key.validity, key.validity_offset, key.validity != NULL};
    }
    in->of[COLUMN_VALUES] = column_of(args->values_in, problem->value_bytes);
    out->of[COLUMN_VALUES] = column_of(in_place ? args->values_in : args->values_out, problem->value_bytes);
    out->of[COLUMN_ORIGIN] = column_of(args->indices, accy_type_size(problem->index_type));
}

static accy_status sort_rows(struct batches *b, const accy_problem *problem, const struct table *in,
                             const struct table *out) {
    for (uint64_t i = 0; i < b->args->rows; i++) {
        struct host_row row = host_row_at(problem, b->args, i);
        struct table from = table_from(in, row.in);
        from.of[COLUMN_ORIGIN].first = 0;
        if (row.length)
            TRY(sort_table(b, &from, out, row.out, row.length));
    }
    TRY(batches_finish(b));
    for (uint64_t i = 0; i < b->args->rows; i++) {
        struct host_row row = host_row_at(problem, b->args, i);
        TRY(check_origins(b, out, row.out, row.length));
    }
    return ACCY_OK;
}

/* In place, the results wait in a copy until nothing can fail. A comparator's are checked by their origins.
 */
static accy_status sort_safely(struct batches *b, const accy_problem *problem, const struct table *in,
                               struct table *out, uint64_t extent) {
    struct table copy = {0};
    for (uint32_t c = 0; c < COLUMN_ORIGIN && (problem->flags & ACCY_IN_PLACE); c++)
        copy.of[c] = out->of[c];
    if (has_comparator(problem) && !problem->index_type)
        copy.of[COLUMN_ORIGIN] = b->lanes->staged.of[COLUMN_ORIGIN];
    void *memory = allocate(&copy, extent);
    for (uint32_t c = 0; c < COLUMNS; c++) {
        if (!copy.of[c].data) {
            copy.of[c] = out->of[c];
            out->of[c].data = NULL;
        }
    }
    accy_status status = memory ? sort_rows(b, problem, in, &copy) : out_of_memory(b->error);
    for (uint64_t i = 0; !status && i < b->args->rows; i++) {
        struct host_row row = host_row_at(problem, b->args, i);
        table_copy(out, row.out, &copy, row.out, row.length);
    }
    free(memory);
    return status;
}

bool sorts_in_pieces(const accy_problem *problem) {
    static const enum port known[] = {PORT_KEYS_IN,    PORT_KEYS_OUT,   PORT_VALIDITY, PORT_VALUES_IN,
                                      PORT_VALUES_OUT, PORT_INDICES,    PORT_BEGINS,   PORT_ENDS,
                                      PORT_COUNT,      PORT_PARAMETERS, PORT_STATUS};
    uint64_t ports = 0;
    for (enum port port = 0; port < PORT_KINDS; port++)
        for (uint32_t key = 0; key < port_copies(problem, port); key++)
            ports |= port_type(problem, port, key) ? PORT_BIT(port) : 0;
    for (size_t i = 0; i < COUNT(known); i++)
        ports &= ~PORT_BIT(known[i]);
    return problem->operation == ACCY_SORT && !problem->structure && !ports;
}

static accy_status plan_for_pieces(accy_plan *plan, accy_error *error) {
    accy_problem problem = *plan->problem;
    problem.flags = ACCY_IN_PLACE;
    problem.index_type = ACCY_U32;
    problem.count_type = ACCY_NONE;
    /* A comparator takes no segments, so its rows get a batch each. */
    problem.layout = problem.layout && !has_comparator(&problem) ? ACCY_SEGMENTS : ACCY_FLAT;
    problem.offset_type = problem.layout ? ACCY_U32 : ACCY_NONE;
    return plan_create_once(plan->registry->device, plan->registry->policy, &problem, &plan->for_pieces,
                            error);
}

accy_status sort_in_pieces(accy_plan *plan, const accy_args *args, uint64_t limit, accy_error *error) {
    const accy_problem *problem = plan->problem;
    uint32_t faults = 0;
    uint64_t extent = 0;
    for (uint64_t i = 0; i < args->rows; i++) {
        struct host_row row = host_row_at(problem, args, i);
        faults |= row.faults;
        extent = max_u64(extent, row.out + row.length);
    }
    if (args->status)
        *args->status = (problem->flags & ACCY_KEEP_STATUS ? *args->status : 0) | faults;
    TRY(status_error(faults, error));
    TRY(plan_for_pieces(plan, error));

    struct table in = {0}, out = {0};
    read_tables(problem, args, &in, &out);
    struct table shape = in;
    shape.of[COLUMN_ORIGIN].bits = args->n > UINT32_MAX ? 64 : 32;
    struct batches b = {plan->registry->device, plan->for_pieces, args, .error = error};
    TRY(b.device->ops->enter(b.device, error));
    accy_status status = batches_open(&b, &shape, extent, limit);
    status = status ? status : sort_safely(&b, problem, &in, &out, extent);
    batches_close(&b);
    b.device->ops->leave(b.device);
    return status;
}
