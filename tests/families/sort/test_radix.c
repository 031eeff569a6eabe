/* What onesweep must do beyond the suites of `accy check`. */
#include "sorting.h"

/* Each is compared with one reference, byte for byte. */
static void every_structure_gives_the_same_bytes(void **state) {
    (void)state;
    for (uint32_t value_bytes = 0; value_bytes <= 4; value_bytes += 4) {
        struct sort_case c = {
            {.value_bytes = value_bytes}, {{.type = ACCY_I32}}, .distributions = {EDGES}, .n = 200};
        accy_problem problem = {sizeof problem, .keys = ACCY_STRUCT(accy_key, ACCY_I32),
                                .value_bytes = value_bytes};
        uint32_t accepted = 0;
        for (uint32_t i = 0; structure_at(i); i++) {
            accy_plan *plan = NULL;
            problem.structure = c.problem.structure = structure_at(i)->name;
            if (structure_at(i)->operation != ACCY_SORT || accy_plan_create(NULL, &problem, &plan, NULL))
                continue;
            accy_plan_destroy(plan);
            assert_ok(sort_case_run(context, &c, &error));
            accepted++;
        }
        assert_true(accepted >= (value_bytes ? 5 : 7));
    }
}

/* Their order means nothing, and the oracle would rightly call it a race, so it checks only bounds here. */
static void overlapping_segments_stay_within_the_buffers(void **state) {
    (void)state;
    enum { N = 30000, SEGMENTS = 8 };
    accy_context *unchecked = NULL;
    accy_plan *plan = NULL;
    assert_ok(accy_context_create(ACCY_STRUCT(accy_context_options, context->device->info.device,
                                              .oracle_unchecked = 1, .oracle_seed = 1),
                                  &unchecked, &error));
    assert_ok(
        accy_plan_create(unchecked,
                         ACCY_STRUCT(accy_problem, .keys = ACCY_STRUCT(accy_key, ACCY_U32),
                                     .flags = ACCY_IN_PLACE, .layout = ACCY_SEGMENTS, .index_type = ACCY_U32,
                                     .structure = "onesweep,threads=256,items=16,runs=1"),
                         &plan, &error));
    for (uint64_t rows = 3; rows <= SEGMENTS; rows += SEGMENTS - 3) {
        struct arrays arrays = {.context = unchecked};
        struct array *keys = NULL, *indices = NULL, *begins = NULL, *ends = NULL, *status = NULL;
        accy_column column = {sizeof column, .in = add_array(&arrays, &keys, ACCY_U32, N)};
        accy_args args = {sizeof args, .n = N, .rows = rows, .keys = &column};
        args.indices = add_array(&arrays, &indices, ACCY_U32, N);
        args.begins = add_array(&arrays, &begins, ACCY_I64, SEGMENTS);
        args.ends = add_array(&arrays, &ends, ACCY_I64, SEGMENTS);
        args.status = add_array(&arrays, &status, ACCY_U32, 1);
        generate(keys->host, ACCY_U32, N, UNIFORM, rows);
        for (uint64_t i = 0; i < SEGMENTS; i++) {
            set_element_bits(begins->host, ACCY_I64, i, N - 9000 - 1000 * i);
            set_element_bits(ends->host, ACCY_I64, i, N - 10 * i);
        }
        uint32_t bits = 0;
        assert_ok(arrays_upload(&arrays));
        assert_ok(accy_plan_run(plan, &args, &error));
        assert_ok(accy_download(unchecked, &bits, args.status, sizeof bits, NULL, &error));
        assert_int_equal(bits, rows == SEGMENTS ? ACCY_BAD_OFFSETS : 0);
        assert_ok(arrays_finish(&arrays, &error));
    }
    accy_plan_destroy(plan);
    accy_context_destroy(unchecked);
}

static void add_stage(void *user, const accy_stage_profile *stage) {
    accy_stage_profile *sum = user;
    sum->blocks += stage->blocks != 0; /* the launches */
    sum->instructions += stage->instructions;
    sum->stored_bytes += stage->stored_bytes;
    sum->bank_conflicts += stage->bank_conflicts;
    sum->shared_atomics += stage->shared_atomics;
}

/* What the oracle counts for a right sort of these keys. With a count, `n` of them are live. */
static accy_stage_profile cost_of(accy_problem problem, accy_type type, uint64_t (*key)(uint64_t i),
                                  uint64_t n, uint64_t capacity) {
    if (context->device->info.device != ACCY_DEVICE_ORACLE)
        skip();
    struct sorting s;
    struct port_values values;
    accy_stage_profile sum = {0};
    problem.size = sizeof problem;
    problem.keys = ACCY_STRUCT(accy_key, type);
    sorting_begin(&s, context, &problem, capacity ? capacity : n, 1);
    for (uint64_t i = 0; i < n; i++)
        set_element_bits(s.in[0]->host, type, i, key(i));
    if (capacity)
        set_element_bits(s.count->host, problem.count_type, 0, n);
    assert_ok(arrays_upload(&s.arrays));
    assert_ok(plan_arguments(s.plan, &s.args, &values, &error));
    assert_ok(accy_pipeline_profile(s.plan->pipeline, &values.args, add_stage, &sum, &error));
    sorting_expect_status(&s, 0);
    sorting_expect_row(&s, 0, n);
    sorting_compare(&s);
    sorting_end(&s);
    return sum;
}

static uint64_t uniform(uint64_t i) {
    return random_next(&i);
}
static uint64_t six_values(uint64_t i) {
    return uniform(uniform(i) % 6);
}
/* Every fifth key has the same top digits. */
static uint64_t one_large_bucket(uint64_t i) {
    return i % 5 ? uniform(i) : uniform(i) >> 32;
}

enum { COSTED = 30000 };
static const accy_problem hybrid = {.structure = "onesweep,hybrid_from=0"};

static void equal_buckets_are_not_moved_again(void **state) {
    (void)state;
    assert_in_range(cost_of(hybrid, ACCY_U64, six_values, COSTED, 0).stored_bytes, 0, 4.5 * 8 * COSTED);
}

/* Three top passes, the other keys on chip, and four passes over a fifth of the keys. */
static void a_large_bucket_costs_only_its_own_sort(void **state) {
    (void)state;
    assert_in_range(cost_of(hybrid, ACCY_U64, one_large_bucket, COSTED, 0).stored_bytes, 0, 5 * 8 * COSTED);
}

static void indices_widen_in_the_last_store(void **state) {
    (void)state;
    accy_problem narrow = {.structure = "onesweep", .index_type = ACCY_I32}, wide = narrow;
    wide.index_type = ACCY_I64;
    assert_int_equal(cost_of(wide, ACCY_U32, uniform, 5000, 0).stored_bytes,
                     cost_of(narrow, ACCY_U32, uniform, 5000, 0).stored_bytes + 4 * UINT64_C(5000));
}

static void work_follows_the_live_count(void **state) {
    (void)state;
    accy_problem problem = {.structure = "onesweep", .value_bytes = 4, .count_type = ACCY_U32};
    accy_stage_profile large = cost_of(problem, ACCY_U32, uniform, 752, 400000);
    assert_in_range(large.instructions, 0, 1.1 * cost_of(problem, ACCY_U32, uniform, 752, 752).instructions);
    assert_int_equal(large.blocks, 2);
}

/* A tile on each of the oracle's multiprocessors. */
enum { WAVE = 3 * 512 * 32 };

static uint64_t mostly_zero(uint64_t i) {
    return i % 8 ? 0 : uniform(i);
}

/* The two ways read shared memory differently. Sectors would also count the look-back's polls. */
static void only_even_tiles_are_stored_by_runs(void **state) {
    (void)state;
    accy_problem by_runs = {.structure = "onesweep", .value_bytes = 4}, in_order = by_runs;
    in_order.structure = "onesweep,runs=0";
    assert_int_not_equal(cost_of(by_runs, ACCY_U8, uniform, WAVE, 0).bank_conflicts,
                         cost_of(in_order, ACCY_U8, uniform, WAVE, 0).bank_conflicts);
    assert_int_equal(cost_of(by_runs, ACCY_U8, mostly_zero, WAVE, 0).bank_conflicts,
                     cost_of(in_order, ACCY_U8, mostly_zero, WAVE, 0).bank_conflicts);
}

static uint64_t ascending_bytes(uint64_t i) {
    return i % 256;
}
static uint64_t uniform_bytes(uint64_t i) {
    return uniform(i) % 256;
}

static void ascending_keys_do_not_meet_in_banks(void **state) {
    (void)state;
    for (uint32_t bytes = 0; bytes <= 4; bytes += 4) {
        accy_problem problem = {.structure = "onesweep,ordered=1", .value_bytes = bytes};
        uint64_t n = bytes ? WAVE : 6 * 256 * 48;
        assert_true(cost_of(problem, ACCY_U32, ascending_bytes, n, 0).bank_conflicts <
                    cost_of(problem, ACCY_U32, uniform_bytes, n, 0).bank_conflicts);
    }
}

static uint64_t hundred_bytes(uint64_t i) {
    return uniform(i) % 100;
}

/* The histogram takes one for each key. */
static void only_an_even_digit_is_ranked_by_atomics(void **state) {
    (void)state;
    accy_problem problem = {.structure = "onesweep"};
    assert_true(cost_of(problem, ACCY_U8, uniform, COSTED, 0).shared_atomics > 1.8 * COSTED);
    assert_int_equal(cost_of(problem, ACCY_U8, hundred_bytes, COSTED, 0).shared_atomics, COSTED);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_structure_gives_the_same_bytes),
                                       cmocka_unit_test(overlapping_segments_stay_within_the_buffers),
                                       cmocka_unit_test(equal_buckets_are_not_moved_again),
                                       cmocka_unit_test(a_large_bucket_costs_only_its_own_sort),
                                       cmocka_unit_test(indices_widen_in_the_last_store),
                                       cmocka_unit_test(work_follows_the_live_count),
                                       cmocka_unit_test(only_even_tiles_are_stored_by_runs),
                                       cmocka_unit_test(ascending_keys_do_not_meet_in_banks),
                                       cmocka_unit_test(only_an_even_digit_is_ranked_by_atomics)};
    return RUN_ON_DEVICE(tests);
}
