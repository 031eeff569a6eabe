/* A group-by with no wait on the host: a sort of pairs, their runs as offsets, and then a reduce, a top-k and
 * a sort of each run's values, all of which take the number of runs from device memory. */
#include "check/scan/scan_case.h"

#include <inttypes.h>

enum { K = 2, NO_RESULT = -1 };
enum phase { SORT, GROUP, SUM, BEST, RANK, STEPS };

struct group_by {
    uint64_t n, distinct, capacity; /* of segments */
    accy_type offset_type;
    uint64_t seed;
};

struct columns {
    struct array *keys, *values, *offsets, *count, *sums, *best, *ranked, *status;
};

static uint32_t *words_of(const struct array *array) {
    return (uint32_t *)array->host;
}

static accy_status run_steps(struct arrays *arrays, const struct group_by *g, const struct columns *c) {
    const accy_key key = {sizeof key, ACCY_U32};
    const accy_column sorted = {sizeof sorted, .in = c->keys->device},
                      values = {sizeof values, .in = c->values->device};
    accy_problem problems[STEPS] = {
        [SORT] = {.operation = ACCY_SORT, .flags = ACCY_IN_PLACE, .value_bytes = 4},
        [GROUP] = {.operation = ACCY_UNIQUE,
                   .flags = ACCY_RUN_OFFSETS | ACCY_NO_KEYS_OUT,
                   .index_type = g->offset_type},
        [SUM] = {.operation = ACCY_REDUCE},
        [BEST] = {.operation = ACCY_TOP_K, .flags = ACCY_NO_KEYS_OUT, .index_type = ACCY_I32},
        [RANK] = {.operation = ACCY_SORT}};
    accy_args args[STEPS] = {
        [SORT] = {.keys = &sorted, .values_in = c->values->device},
        [GROUP] = {.keys = &sorted, .indices = c->offsets->device, .count_out = c->count->device},
        [SUM] = {.keys = &values, .totals = c->sums->device},
        [BEST] = {.keys = &values, .k = K, .fill_index = NO_RESULT, .indices = c->best->device},
        [RANK] = {.keys = ACCY_STRUCT(accy_column, .in = values.in, .out = c->ranked->device)}};
    accy_status status = arrays_upload(arrays);
    accy_plan *plans[STEPS] = {NULL};
    for (enum phase step = 0; step < STEPS && !status; step++) {
        problems[step].size = sizeof *problems;
        problems[step].keys = &key;
        args[step].size = sizeof *args;
        args[step].n = g->n;
        if (step > GROUP) {
            problems[step].layout = ACCY_SEGMENTS;
            problems[step].offset_type = g->offset_type;
            problems[step].count_type = ACCY_U64;
            args[step].rows = g->capacity;
            args[step].count = c->count->device;
            args[step].begins = c->offsets->device;
            args[step].ends = (char *)c->offsets->device + accy_type_size(g->offset_type);
            args[step].status = (uint32_t *)c->status->device + (step - SUM);
        }
        status = accy_plan_create(arrays->context, &problems[step], &plans[step], &arrays->error);
        status = status ? status : accy_plan_run(plans[step], &args[step], &arrays->error);
    }
    for (enum phase step = 0; step < STEPS; step++)
        accy_plan_destroy(plans[step]);
    return status;
}

/* The stable order of a range of u32. NULL on failure. */
static const uint64_t *order_of(struct arrays *arrays, const struct array *array, uint64_t first,
                                uint64_t count) {
    static const accy_key key = {.type = ACCY_U32, .end_bit = 32, .fields = 1, .function_type = ACCY_U32};
    uint64_t *order = arrays_scratch(arrays, count * sizeof *order);
    if (order &&
        reference_order(&(struct reference_key){&key, .elements = array->host}, 1, first, count, order))
        return order;
    (void)out_of_memory(&arrays->error);
    return NULL;
}

static accy_status expect_group(struct arrays *arrays, const struct columns *c, uint64_t group,
                                uint64_t begin, uint64_t end) {
    const uint64_t *order = order_of(arrays, c->values, begin, end - begin);
    TRY(arrays->error.status);
    words_of(c->sums)[group] = 0;
    for (uint64_t i = 0; i < end - begin; i++) {
        words_of(c->sums)[group] += words_of(c->ranked)[begin + i] = words_of(c->values)[begin + order[i]];
        if (i < K)
            words_of(c->best)[group * K + i] = (uint32_t)order[i];
    }
    return ACCY_OK;
}

static accy_status expect_groups(struct arrays *arrays, const struct group_by *g, const struct columns *c) {
    const uint64_t *order = order_of(arrays, c->keys, 0, g->n);
    uint32_t *keys = words_of(c->keys), *copy = arrays_scratch(arrays, c->keys->bytes);
    TRY(arrays->error.status);
    for (int pass = 0; pass < 2; pass++) {
        uint32_t *column = pass ? keys : words_of(c->values);
        memcpy(copy, column, c->keys->bytes);
        for (uint64_t i = 0; i < g->n; i++)
            column[i] = copy[order[i]];
    }
    memset(c->best->host, NO_RESULT, c->best->bytes);
    uint64_t groups = 0;
    set_element_bits(c->offsets->host, g->offset_type, 0, 0);
    for (uint64_t begin = 0, end = 1; end <= g->n; end++) {
        if (end < g->n && keys[end] == keys[begin])
            continue;
        if (groups < g->capacity)
            TRY(expect_group(arrays, c, groups, begin, end));
        set_element_bits(c->offsets->host, g->offset_type, ++groups, begin = end);
    }
    set_element_bits(c->count->host, ACCY_U64, 0, groups);
    for (enum phase step = SUM; step < STEPS; step++)
        words_of(c->status)[step - SUM] = groups > g->capacity ? ACCY_BAD_COUNT : 0;
    return ACCY_OK;
}

static accy_status try_group_by(struct arrays *arrays, const struct group_by *g) {
    struct columns c;
    c.keys = array_create(arrays, ACCY_U32, g->n);
    c.values = array_create(arrays, ACCY_U32, g->n);
    c.offsets = array_create(arrays, g->offset_type, max_u64(g->n, g->capacity) + 1);
    c.count = array_create(arrays, ACCY_U64, 1);
    c.sums = array_create(arrays, ACCY_U32, g->capacity);
    c.best = array_create(arrays, ACCY_I32, g->capacity * K);
    c.ranked = array_create(arrays, ACCY_U32, g->n);
    c.status = array_create(arrays, ACCY_U32, STEPS - SUM);
    TRY(arrays->error.status);
    generate(c.keys->host, ACCY_U32, g->n, g->seed % 2 ? ZIPF : UNIFORM, g->seed);
    generate(c.values->host, ACCY_U32, g->n, g->seed % 3 ? UNIFORM : FEW_DISTINCT, g->seed + 1);
    for (uint64_t i = 0; i < g->n; i++)
        words_of(c.keys)[i] %= g->distinct;
    TRY(run_steps(arrays, g, &c));
    TRY(expect_groups(arrays, g, &c));
    return arrays_compare(arrays);
}

void check_groups(struct checker *checker) {
    /* No group, too many, long ones, and many of few elements. */
    static const struct group_by shapes[] = {{0, 1, 3}, {300, 40, 20}, {9000, 3, 50}, {1500, 700, 1500}};
    uint64_t state = checker->seed;
    for (uint32_t i = 0; i < (checker->effort ? 10 : 1) * COUNT(shapes); i++) {
        struct group_by g = shapes[i % COUNT(shapes)];
        g.n *= 1 + (i < COUNT(shapes) ? 0 : draw_below(&state, 100));
        g.offset_type = ACCY_U32 + draw_below(&state, 4);
        g.seed = draw_below(&state, 1000000);
        struct arrays arrays = {.context = checker->context};
        accy_error error = {0};
        (void)try_group_by(&arrays, &g);
        check_result(checker, arrays_finish(&arrays, &error), &error,
                     "%" PRIu64 " pairs with up to %" PRIu64 " keys, room for %" PRIu64
                     " groups, offsets %s, seed %" PRIu64,
                     g.n, g.distinct, g.capacity, accy_type_name(g.offset_type), g.seed);
    }
}
