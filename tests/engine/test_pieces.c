/* Sorts of host arrays within a memory limit. */
#include "families/blocks/codec.h"
#include "support.h"

#include <stdlib.h>

enum { VALIDITY_OFFSET = 5, KEYS = 2, MOVED = KEYS + 1, MOST_BYTES = 16 };

static struct device_ops spying;
static const struct device_ops *real;
static struct {
    uint64_t borrowed, copies, failing_copy;
    uint64_t sent_since_wait, most_sent_before_a_wait; /* each batch records two events */
} seen;

/* Nothing is given back before a run's end. */
static accy_status spy_borrow(struct device *device, uint64_t bytes, void *stream, void **memory,
                              accy_error *cause) {
    seen.borrowed += bytes;
    return real->borrow(device, bytes, stream, memory, cause);
}

static accy_status spy_copy(struct device *device, enum copy_kind kind, void *dst, const void *src,
                            uint64_t bytes, void *stream, accy_error *cause) {
    if (++seen.copies != seen.failing_copy)
        return real->copy(device, kind, dst, src, bytes, stream, cause);
    set_error(cause, ACCY_ERR_DRIVER, "the test's own fault");
    return ACCY_ERR_DRIVER;
}

static accy_status spy_record(struct device *device, void *event, void *stream, accy_error *cause) {
    seen.most_sent_before_a_wait = max_u64(seen.most_sent_before_a_wait, ++seen.sent_since_wait / 2);
    return real->record(device, event, stream, cause);
}

static accy_status spy_synchronize(struct device *device, void *stream, accy_error *cause) {
    seen.sent_since_wait = 0;
    return real->synchronize(device, stream, cause);
}

static accy_val remainder_of(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    return accy_rem(b, args[1], accy_load_parameter(b, ACCY_U32, 0));
}

static const uint32_t divisor = 1000;

static uint64_t plain_remainder(const uint64_t *fields) {
    return fields[1] % divisor;
}

static accy_val less(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    return accy_lt(b, args[0], args[1]);
}

/* Right but for a rare pair, so that only some pieces come out unsorted. */
static accy_val no_order(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    accy_val sum = accy_and(b, accy_add(b, args[0], args[1]), 4095);
    return accy_or(b, accy_lt(b, args[0], args[1]), accy_eq(b, sum, 0));
}

static const struct example {
    const char *name;
    accy_problem problem;
    accy_key keys[KEYS];
    enum distribution distribution;
    uint64_t n, rows, limit; /* by default, an eighth of the input */
} examples[] = {
    {"keys in place", {.flags = ACCY_IN_PLACE}, {{.type = ACCY_U32}}, UNIFORM, 20000},
    {"argsort of ties",
     {.flags = ACCY_NO_KEYS_OUT, .index_type = ACCY_I64},
     {{.type = ACCY_I64}},
     FEW_DISTINCT,
     9001},
    {"pairs with indices",
     {.flags = ACCY_IN_PLACE, .value_bytes = 12, .index_type = ACCY_U32},
     {{.type = ACCY_F16, .descending = 1, .float_order = ACCY_NAN_LAST}},
     EDGES,
     9000},
    {"all equal", {.value_bytes = 3}, {{.type = ACCY_U8}}, ALL_EQUAL, 3000, .limit = 12000},
    {"against the order", {.count_type = ACCY_I32}, {{.type = ACCY_F64}}, DESCENDING, 3000, .limit = 14000},
    {"128 bits", {.index_type = ACCY_U32}, {{.type = ACCY_I128}}, UNIFORM, 2000, .limit = 30000},
    {"a function",
     {0},
     {{.type = ACCY_U32, .fields = 2, .function = {remainder_of}}},
     UNIFORM,
     3000,
     .limit = 14000},
    {"a comparator",
     {.function = {less}, .flags = ACCY_IN_PLACE, .value_bytes = 2},
     {{.type = ACCY_U32}},
     ZIPF,
     5000,
     .limit = 16000},
    {"two keys with nulls",
     {.key_count = 2, .index_type = ACCY_U32},
     {{.type = ACCY_U8, .nulls = ACCY_NULLS_LAST}, {.type = ACCY_I16, .nulls = ACCY_NULLS_FIRST}},
     FEW_DISTINCT,
     3000,
     .limit = 20000},
    {"short rows",
     {.layout = ACCY_ROWS, .flags = ACCY_IN_PLACE, .index_type = ACCY_U32},
     {{.type = ACCY_U32}},
     UNIFORM,
     37,
     80,
     14000},
    {"rows by a comparator",
     {.function = {less}, .layout = ACCY_ROWS},
     {{.type = ACCY_U32}},
     UNIFORM,
     900,
     3,
     14000},
    {"long and short segments",
     {.layout = ACCY_SEGMENTS, .offset_type = ACCY_I32, .index_type = ACCY_U64},
     {{.type = ACCY_U32}},
     ZIPF,
     3000,
     4,
     14000},
};

/* The keys, the values, and then the indices. */
struct trial {
    accy_plan *plan;
    accy_args args;
    accy_column columns[KEYS];
    struct reference_key keys[KEYS];
    unsigned char *before[MOVED], *out[MOVED + 1], *expected[MOVED + 1], *validity;
    uint64_t widths[MOVED + 1], extent, seed;
    struct arena arena;
};

static const int32_t begins[] = {2500, 3, 10, 2400}, ends[] = {2990, 3, 2300, 2401}, counted = 2900;

static unsigned char *generated(struct trial *t, accy_type type, enum distribution distribution) {
    unsigned char *data = arena_alloc(&t->arena, t->extent * MOST_BYTES);
    assert_non_null(data);
    generate(data, type, t->extent * MOST_BYTES / accy_type_size(type), distribution, t->seed++);
    return data;
}

/* The reference compares at most 64 bits. */
static void refer_by_ranks(struct trial *t, struct reference_key *key) {
    static const accy_key ranked = {sizeof ranked, ACCY_U32, .end_bit = 32, .fields = 1,
                                    .function_type = ACCY_U32};
    struct arrays scratch = {.arena = t->arena};
    key->elements = rank_wide_numbers(&scratch, key->key->type, t->extent, key->elements);
    key->key = &ranked;
    t->arena = scratch.arena;
    assert_non_null(key->elements);
}

static void start(struct trial *t, const struct example *e) {
    accy_key keys[KEYS] = {e->keys[0], e->keys[1]};
    accy_problem wanted = e->problem;
    keys[0].size = keys[1].size = sizeof *keys;
    wanted.size = sizeof wanted, wanted.keys = keys;
    *t = (struct trial){.args = {sizeof t->args, .n = e->n, .rows = e->rows, .stride = e->n + 3,
                                 .out_stride = e->n + 3, .keys = t->columns, .begins = begins, .ends = ends,
                                 .count = &counted, .parameters = &divisor}};
    assert_ok(accy_plan_create(context, &wanted, &t->plan, &error));
    const accy_problem *problem = t->plan->problem;
    t->extent = problem->layout == ACCY_ROWS ? e->rows * t->args.stride : e->n;
    t->validity = generated(t, ACCY_U8, UNIFORM);
    t->widths[KEYS] = problem->value_bytes;
    t->widths[MOVED] = accy_type_size(problem->index_type);
    unsigned char *in[MOVED];
    for (uint32_t i = 0; i < MOVED; i++) {
        bool is_key = i < problem->key_count;
        t->before[i] =
            generated(t, is_key ? storage_type(keys[i].type) : ACCY_U8, is_key ? e->distribution : UNIFORM);
        in[i] = arena_copy(&t->arena, t->before[i], t->extent * MOST_BYTES);
        t->out[i] = problem->flags & ACCY_IN_PLACE ? in[i] : generated(t, ACCY_U8, UNIFORM);
        if (is_key) {
            t->widths[i] = key_bytes(&problem->keys[i]);
            t->columns[i] =
                (accy_column){sizeof *t->columns, VALIDITY_OFFSET + i, in[i], t->out[i], t->validity};
            t->keys[i] =
                (struct reference_key){&problem->keys[i], keys[i].function.build ? plain_remainder : NULL,
                                       t->before[i], keys[i].nulls ? t->validity : NULL, VALIDITY_OFFSET + i};
            if (type_in(keys[i].type, LONG_KEYS))
                refer_by_ranks(t, &t->keys[i]);
        }
        t->args.memory_limit += t->widths[i] * e->n / 8;
    }
    t->args.memory_limit = e->limit ? e->limit : t->args.memory_limit;
    t->args.values_in = in[KEYS], t->args.values_out = t->out[KEYS];
    t->args.indices = t->out[MOVED] = generated(t, ACCY_U8, UNIFORM);
    for (uint32_t i = 0; i <= MOVED; i++)
        t->expected[i] = arena_copy(&t->arena, t->out[i], t->extent * MOST_BYTES);
    drop_undeclared(t->plan, &t->args);
}

static accy_status run(struct trial *t, uint64_t failing_copy) {
    memset(&seen, 0, sizeof seen);
    seen.failing_copy = failing_copy;
    real = context->device->ops;
    spying = *real;
    spying.borrow = spy_borrow, spying.copy = spy_copy, spying.record = spy_record,
    spying.synchronize = spy_synchronize;
    context->device->ops = &spying;
    accy_status status = accy_plan_run_host(t->plan, &t->args, &error);
    context->device->ops = real;
    return status;
}

static void expect_row(struct trial *t, uint64_t first, uint64_t length) {
    const accy_problem *problem = t->plan->problem;
    uint64_t *order = arena_alloc(&t->arena, (length + 1) * sizeof *order);
    assert_true(order && reference_order(t->keys, problem->key_count, first, length, order));
    for (uint64_t at = 0; at < length; at++) {
        for (uint32_t i = writes_keys(problem) ? 0 : KEYS; i < MOVED; i++)
            memcpy(t->expected[i] + (first + at) * t->widths[i],
                   t->before[i] + (first + order[at]) * t->widths[i], t->widths[i]);
        memcpy(t->expected[MOVED] + (first + at) * t->widths[MOVED], &order[at], t->widths[MOVED]);
    }
}

static void assert_as_expected(const struct trial *t, uint32_t arrays) {
    for (uint32_t i = 0; i < arrays; i++)
        assert_true(!memcmp(t->out[i], t->expected[i], t->extent * MOST_BYTES));
}

static void finish(struct trial *t) {
    accy_plan_destroy(t->plan);
    arena_free(&t->arena);
}

static void matches_the_reference(void **state) {
    const struct example *e = *state;
    struct trial t;
    start(&t, e);
    assert_ok(run(&t, 0));
    for (uint64_t row = 0; row < max_u64(e->rows, 1); row++) {
        if (e->problem.layout == ACCY_SEGMENTS)
            expect_row(&t, begins[row], ends[row] - begins[row]);
        else
            expect_row(&t, row * t.args.stride, e->problem.count_type ? (uint64_t)counted : e->n);
    }
    assert_as_expected(&t, MOVED + 1);
    assert_in_range(seen.borrowed, 1, t.args.memory_limit);
    assert_int_equal(seen.most_sent_before_a_wait, 2);
    finish(&t);
}

static void a_failure_leaves_the_input_as_it_was(void **state) {
    (void)state;
    const struct example pairs = {.problem = {.flags = ACCY_IN_PLACE, .value_bytes = 8},
                                  {{.type = ACCY_U32}},
                                  UNIFORM,
                                  1500,
                                  .limit = 16000};
    struct trial t;
    start(&t, &pairs);
    uint64_t copy = 1;
    for (; run(&t, copy); copy += 3) {
        assert_int_equal(error.status, ACCY_ERR_DRIVER);
        assert_as_expected(&t, MOVED);
    }
    assert_true(copy > seen.copies && seen.copies > 12);
    expect_row(&t, 0, pairs.n);
    assert_as_expected(&t, MOVED);
    finish(&t);
}

static void refusals_name_their_cause(void **state) {
    (void)state;
    struct trial t;
    start(&t, &(struct example){
                  .problem = {.count_type = ACCY_I32}, {{.type = ACCY_U32}}, UNIFORM, 3000, .limit = 100});
    assert_status(run(&t, 0), ACCY_ERR_MEMORY, "a sort in pieces needs at least");
    assert_status(accy_plan_run(t.plan, &t.args, &error), ACCY_ERR_ARGUMENT, "memory_limit");
    t.args.count = &(int32_t){-1};
    assert_status(run(&t, 0), ACCY_ERR_ARGUMENT, "the count is negative");
    t.columns[0].out = NULL;
    assert_status(run(&t, 0), ACCY_ERR_ARGUMENT, "keys_out is NULL");
    assert_as_expected(&t, MOVED);
    finish(&t);
    start(&t, &(struct example){.problem = {.function = {no_order}, .flags = ACCY_IN_PLACE},
                                {{.type = ACCY_U32}},
                                UNIFORM,
                                5000,
                                .limit = 10000});
    assert_status(run(&t, 0), ACCY_ERR_ARGUMENT, "not an order");
    assert_as_expected(&t, MOVED);
    finish(&t);
    start(&t, &(struct example){.problem = {.operation = ACCY_SCAN}, {{.type = ACCY_U32}}, UNIFORM, 3000});
    assert_status(run(&t, 0), ACCY_ERR_MEMORY, "only a sort");
    t.args.memory_limit = 1 << 20;
    assert_ok(run(&t, 0));
    finish(&t);
}

int main(void) {
    struct CMUnitTest tests[COUNT(examples) + 2] = {cmocka_unit_test(a_failure_leaves_the_input_as_it_was),
                                                    cmocka_unit_test(refusals_name_their_cause)};
    for (size_t i = 0; i < COUNT(examples); i++)
        tests[i + 2] = (struct CMUnitTest){examples[i].name, matches_the_reference,
                                           .initial_state = (void *)&examples[i]};
    /* The simulator then shows a missing wait. */
    return setenv("PTXSIM_DEFER", "1", 1) || RUN_ON_DEVICE(tests);
}
