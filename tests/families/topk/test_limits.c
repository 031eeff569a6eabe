/* The limits of k and of each structure, segments that overlap, and the size of the workspace. */
#include "families/topk/topk.h"
#include "selecting.h"

static const accy_key key = {sizeof key, ACCY_F32, .descending = 1};

/* A length and a k for each structure. */
static const struct shape {
    const char *structure;
    uint64_t n, k;
} shapes[] = {{"warp", 40, 5},     {"block", PAST_WARP, 40}, {"split", 1577, 9},
              {"groups", 1577, 9}, {"radix", 4200, 300},     {SMALL_AUTO, 4200, 9}};

static void assert_refused(struct selecting *s, accy_args args, accy_status status, const char *cause) {
    assert_ok(arrays_upload(&s->arrays));
    assert_status(accy_plan_run(s->plan, &args, &error), status, cause);
    selecting_compare(s);
}

static void a_k_above_n_is_refused_unless_clamped(void **state) {
    (void)state;
    struct selecting s;
    selecting_begin(&s, selecting_plan((accy_problem){.keys = &key}),
                    (accy_args){.n = 8, .rows = 1, .k = 16});
    assert_refused(&s, s.args, ACCY_ERR_ARGUMENT, "k is more than a row's elements: n = 8, k = 16");
    accy_plan_destroy(s.plan);

    s.plan = selecting_plan((accy_problem){.keys = &key, .flags = ACCY_CLAMP_K});
    s.problem = s.plan->problem;
    selecting_run(&s);
    s.args.k = 8;
    selecting_expect_row(&s, 0, 0, 8, 8);
    selecting_compare(&s);
    selecting_end(&s);
    accy_plan_destroy(s.plan);
}

static void a_forced_structure_names_its_limit(void **state) {
    (void)state;
    static const char *const limits[][2] = {{"warp", "too long for structure warp"},
                                            {"block", "k is too large"},
                                            {"split", "k is too large"},
                                            {"groups", "k is too large"}};
    for (size_t i = 0; i < COUNT(limits); i++) {
        struct selecting s;
        selecting_begin(&s, selecting_plan((accy_problem){.keys = &key, .structure = limits[i][0]}),
                        (accy_args){.n = PAST_BLOCK_K, .rows = 1, .k = PAST_BLOCK_K});
        assert_refused(&s, s.args, ACCY_ERR_LIMIT, limits[i][1]);
        selecting_end(&s);
        accy_plan_destroy(s.plan);
    }
}

static void wide_ranks_have_the_documented_limits(void **state) {
    (void)state;
    static const struct {
        accy_key key;
        uint32_t count, longest_in_warp, greatest_k[4]; /* for each policy */
    } ranks[] = {{{sizeof key, ACCY_U32}, 1, 512, {2048, 2048, 4096, 4096}},
                 {{sizeof key, ACCY_U32}, 2, 512, {1024, 2048, 4096, 4096}},
                 {{sizeof key, ACCY_U32}, 3, 512, {512, 1024, 2048, 4096}},
                 {{sizeof key, ACCY_U64, .nulls = ACCY_NULLS_LAST}, ACCY_MAX_KEYS, 8, {128, 256, 256, 512}}};
    for (size_t i = 0; i < COUNT(ranks); i++) {
        accy_key keys[ACCY_MAX_KEYS];
        for (uint32_t j = 0; j < ACCY_MAX_KEYS; j++)
            keys[j] = ranks[i].key;
        accy_plan *plan = selecting_plan((accy_problem){.keys = keys, .key_count = ranks[i].count});
        assert_int_equal(warp_longest_row(plan->problem), ranks[i].longest_in_warp);
        for (uint32_t j = 0; policy_at(j); j++)
            assert_int_equal(block_greatest_k(policy_at(j), plan->problem), ranks[i].greatest_k[j]);
        accy_plan_destroy(plan);
    }
}

static void a_bad_k_is_clamped_and_flagged(void **state) {
    (void)state;
    for (const struct shape *shape = shapes; shape < shapes + COUNT(shapes); shape++) {
        accy_plan *plan = selecting_plan((accy_problem){
            .keys = &key, .flags = ACCY_ROW_K, .layout = ACCY_ROWS, .structure = shape->structure});
        const int64_t k = (int64_t)shape->k, asked[] = {k, 0, -1, k + 1, INT32_MAX}, kept[] = {k, 0, 0, k, k};
        struct selecting s;
        selecting_begin(&s, plan, (accy_args){.n = shape->n, .rows = 2, .k = shape->k});
        for (size_t i = 0; i < COUNT(asked); i++) {
            selecting_refill(&s, FEW_DISTINCT, i);
            set_element_bits(s.row_k->host, ACCY_I32, 0, (uint64_t)asked[i]);
            set_element_bits(s.row_k->host, ACCY_I32, 1, 3);
            selecting_run(&s);
            selecting_expect_row(&s, 0, 0, shape->n, (uint64_t)kept[i]);
            selecting_expect_row(&s, 1, shape->n, shape->n, 3);
            selecting_expect_status(&s, asked[i] == kept[i] ? 0 : ACCY_BAD_K);
            selecting_compare(&s);
        }
        selecting_end(&s);
        accy_plan_destroy(plan);
    }
}

/* The first three are windows that overlap, out of order. */
static void segments_may_overlap_and_bad_ones_are_empty(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const int64_t n = (int64_t)shapes[i].n;
        const int64_t ranges[][2] = {{n / 3, n}, {0, n}, {7, n - 9}, {9, 8}, {-1, 5}, {1, n + 1}};
        struct selecting s;
        selecting_begin(&s,
                        selecting_plan((accy_problem){
                            .keys = &key, .layout = ACCY_SEGMENTS, .structure = shapes[i].structure}),
                        (accy_args){.n = shapes[i].n, .rows = COUNT(ranges), .k = shapes[i].k});
        for (size_t row = 0; row < COUNT(ranges); row++)
            selecting_set_segment(&s, row, ranges[row][0], ranges[row][1]);
        selecting_run(&s);
        for (size_t row = 0; row < COUNT(ranges); row++)
            selecting_expect_row(&s, row, (uint64_t)ranges[row][0],
                                 row < 3 ? (uint64_t)(ranges[row][1] - ranges[row][0]) : 0, shapes[i].k);
        selecting_expect_status(&s, ACCY_BAD_OFFSETS);
        selecting_compare(&s);
        selecting_end(&s);
        accy_plan_destroy(s.plan);
    }
}

static void the_workspace_is_a_small_part_of_the_input(void **state) {
    (void)state;
    static const struct {
        accy_type type;
        uint64_t rows, n, k;
    } jobs[] = {{ACCY_F32, 1, 1 << 22, 100},        {ACCY_F32, 32, 151936, 50},
                {ACCY_BF16, 1, 151936, 1024},       {ACCY_BF16, 256, 151936, 1024},
                {ACCY_F32, 8192, 843776, 2048},     {ACCY_F16, 1000, 1000000, 100},
                {ACCY_F32, 1000, 1000000, 10000},   {ACCY_U8, 70000, 70000, 1},
                {ACCY_F32, 1, 1000000000, 1000000}, {ACCY_I64, 100000, 8, 2}};
    for (size_t i = 0; i < COUNT(jobs); i++) {
        accy_plan *plan =
            selecting_plan((accy_problem){.keys = ACCY_STRUCT(accy_key, jobs[i].type), .layout = ACCY_ROWS});
        uint64_t bytes = 0;
        assert_ok(accy_plan_workspace(
            plan, ACCY_STRUCT(accy_args, .n = jobs[i].n, .rows = jobs[i].rows, .k = jobs[i].k), &bytes,
            &error));
        assert_in_range(bytes, 0, jobs[i].rows * jobs[i].n * accy_type_size(jobs[i].type) / 8);
        accy_plan_destroy(plan);
    }
}

static void many_rows_that_blocks_serve_need_little_workspace(void **state) {
    (void)state;
    const accy_problem nth = {sizeof nth, ACCY_NTH, &key, .layout = ACCY_ROWS};
    const accy_args shape = {sizeof shape, .n = 40000, .rows = 100000, .k = 2};
    accy_plan *plan = NULL;
    uint64_t bytes = 0;
    assert_ok(accy_plan_create(NULL, &nth, &plan, &error));
    assert_ok(accy_plan_workspace(plan, &shape, &bytes, &error));
    assert_in_range(bytes, 0, 256 * (170 << 10));
    accy_plan_destroy(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_k_above_n_is_refused_unless_clamped),
                                       cmocka_unit_test(a_forced_structure_names_its_limit),
                                       cmocka_unit_test(wide_ranks_have_the_documented_limits),
                                       cmocka_unit_test(a_bad_k_is_clamped_and_flagged),
                                       cmocka_unit_test(segments_may_overlap_and_bad_ones_are_empty),
                                       cmocka_unit_test(the_workspace_is_a_small_part_of_the_input),
                                       cmocka_unit_test(many_rows_that_blocks_serve_need_little_workspace)};
    return RUN_ON_DEVICE(tests);
}
