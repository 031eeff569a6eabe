/* Plans follow a table where they can, and are right either way. */
#include "common.h"

static accy_device_info device = {sizeof device};
static accy_context *tuned;

#define KEY(extent) ACCY_STRUCT(accy_tuning_key, .device = &device, .problem = &i32_sort, .n = (extent))

static int start(void **state) {
    return accy_context_info(context, &device, NULL) || start_table(state);
}

static int end(void **state) {
    accy_context_destroy(tuned);
    tuned = NULL;
    return end_table(state);
}

static void open_tuned(void) {
    assert_ok(accy_tuning_save(table, path, &error));
    assert_ok(accy_context_create(ACCY_STRUCT(accy_context_options, device.device, .tuning_path = path),
                                  &tuned, &error));
}

/* Whether a new plan that runs this shape, on zeros, loads a kernel of the family. */
static bool launches(const accy_problem *problem, uint64_t n, uint64_t rows, uint64_t k, const char *family) {
    static int32_t in[10000], out[10000];
    accy_plan *plan = NULL;
    bool found = false;
    assert_ok(accy_plan_create(tuned, problem, &plan, &error));
    assert_ok(accy_plan_run_host(plan,
                                 ACCY_STRUCT(accy_args, .n = n, .rows = rows, .k = k,
                                             .keys = ACCY_STRUCT(accy_column, .in = in, .out = out)),
                                 &error));
    for (const accy_artifact *artifact = plan->registry->artifacts; artifact; artifact = artifact->next)
        found |= artifact->module && same_text(artifact->member.family.name, family);
    accy_plan_destroy(plan);
    return found;
}

static void assert_sorts(struct sort_case c) {
    c.keys[0].type = ACCY_I32;
    assert_ok(sort_case_run(tuned, &c, &error));
}

static void known_answer(void **state) {
    (void)state;
    assert_int_equal(race(KEY(5000), SPLIT, 6400000, DIGIT, 1550000), 1);
    save_and_reload();
    assert_resolves(KEY(5000), DIGIT);
    assert_resolves(KEY(9000), NULL);
    open_tuned();
    assert_true(launches(&i32_sort, 5000, 0, 0, "radix_digit_histogram"));
    assert_false(launches(&i32_sort, 9000, 0, 0, "radix_digit_histogram"));
    assert_sorts((struct sort_case){.n = 5000});
}

static void each_bucket_gets_its_winner(void **state) {
    (void)state;
    race(KEY(32), "auto", 2000, "bitonic_block,threads=64", 1000);
    race(KEY(64), "auto", 2000, "bitonic_block,threads=64", 1000);
    race(KEY(128), "auto", 2000, DIGIT, 1000);
    race(KEY(256), "auto", 1000, DIGIT, 2000);
    race(KEY(512), "auto", 2000, DIGIT, 1000);
    open_tuned();
    const uint64_t sizes[] = {0, 16, 17, 32, 33, 64, 65, 128, 129, 256, 257, 512, 513};
    for (const uint64_t *n = sizes; n < sizes + COUNT(sizes); n++) {
        assert_int_equal(launches(&i32_sort, *n, 0, 0, "bitonic_block"), *n > 16 && *n <= 64);
        assert_int_equal(launches(&i32_sort, *n, 0, 0, "radix_digit_histogram"),
                         (*n > 64 && *n <= 128) || (*n > 256 && *n <= 512));
        assert_sorts((struct sort_case){.n = *n, .problem.flags = *n % 2 ? ACCY_IN_PLACE : 0});
    }
}

static void rows_and_k_have_buckets_too(void **state) {
    (void)state;
    const accy_problem top_k = {sizeof top_k, ACCY_TOP_K, &i32_key, .layout = ACCY_ROWS};
    race(ACCY_STRUCT(accy_tuning_key, 0, &device, &top_k, 30, 4, 3), "auto", 2000, "block", 1000);
    open_tuned();
    assert_true(launches(&top_k, 32, 3, 4, "block_select"));
    assert_false(launches(&top_k, 32, 5, 4, "block_select"));
    assert_false(launches(&top_k, 32, 3, 5, "block_select"));
    assert_sorts(
        (struct sort_case){{.operation = ACCY_TOP_K, .layout = ACCY_ROWS}, .n = 32, .rows = 3, .k = 4});
}

static void a_named_structure_overrules_the_table(void **state) {
    (void)state;
    accy_problem named = i32_sort;
    named.structure = "auto";
    race(KEY(100), "auto", 2000, DIGIT, 1000);
    open_tuned();
    assert_false(launches(&named, 100, 0, 0, "radix_digit_histogram"));
}

static void winners_that_cannot_serve_give_way(void **state) {
    (void)state;
    race(KEY(100), "auto", 2000, DIGIT, 1000);
    race(KEY(60), "auto", 2000, "bitonic_block,threads=32", 1000);
    race(KEY(200), "auto", 2000, SPLIT, 1000);
    table->winners->next->next->fingerprint++;
    open_tuned();
    assert_sorts((struct sort_case){.n = 100, .keys[0].descending = 1});
    assert_sorts((struct sort_case){.n = 60});
    assert_false(launches(&i32_sort, 200, 0, 0, "radix_split_flags"));
}

static uint64_t workspace(accy_context *owner, uint64_t n) {
    accy_plan *plan = NULL;
    uint64_t bytes = 0;
    assert_ok(accy_plan_create(owner, &i32_sort, &plan, &error));
    assert_ok(accy_plan_workspace(plan, ACCY_STRUCT(accy_args, .n = n), &bytes, &error));
    accy_plan_destroy(plan);
    return bytes;
}

static void a_winner_that_needs_more_workspace_is_passed_over(void **state) {
    (void)state;
    race(KEY(1 << 20), "auto", 2000, "radix_split", 1000);
    open_tuned();
    assert_int_equal(workspace(tuned, 1 << 20), workspace(context, 1 << 20));
}

static void a_workspace_sized_without_the_table_serves(void **state) {
    (void)state;
    int32_t keys[100] = {1};
    accy_plan *plan = NULL;
    accy_column column = {sizeof column};
    accy_args args = {sizeof args, .n = COUNT(keys), .keys = &column};
    race(KEY(args.n), "auto", 2000, DIGIT, 1000);
    open_tuned();
    args.workspace_bytes = workspace(NULL, args.n) + 1;
    assert_true(args.workspace_bytes < workspace(tuned, args.n));
    assert_ok(accy_alloc(tuned, args.workspace_bytes, &args.workspace, &error));
    assert_ok(accy_alloc(tuned, 2 * sizeof keys, &column.out, &error));
    column.in = (char *)column.out + sizeof keys;
    assert_ok(accy_upload(tuned, (void *)column.in, keys, sizeof keys, NULL, &error));
    assert_ok(accy_plan_create(tuned, &i32_sort, &plan, &error));
    assert_ok(accy_plan_run(plan, &args, &error));
    assert_ok(accy_download(tuned, keys, column.out, sizeof keys, NULL, &error));
    assert_true(!keys[0] && keys[args.n - 1] == 1);
    accy_plan_destroy(plan);
    accy_free(tuned, column.out);
    accy_free(tuned, args.workspace);
}

static void a_table_with_more_branches_than_fit_still_plans(void **state) {
    (void)state;
    const accy_problem top_k = {sizeof top_k, ACCY_TOP_K, &i32_key, .layout = ACCY_ROWS};
    for (uint64_t rows = 1; rows <= 512; rows *= 2)
        for (uint64_t k = 1; k <= 32; k *= 2)
            race(ACCY_STRUCT(accy_tuning_key, 0, &device, &top_k, 32, rows, k), "auto", 2000, "block", 1000);
    open_tuned();
    assert_true(launches(&top_k, 32, 1, 1, "block_select"));
    assert_sorts(
        (struct sort_case){{.operation = ACCY_TOP_K, .layout = ACCY_ROWS}, .n = 32, .rows = 300, .k = 20});
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, start, end)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(known_answer),
        TEST(each_bucket_gets_its_winner),
        TEST(rows_and_k_have_buckets_too),
        TEST(a_named_structure_overrules_the_table),
        TEST(winners_that_cannot_serve_give_way),
        TEST(a_winner_that_needs_more_workspace_is_passed_over),
        TEST(a_workspace_sized_without_the_table_serves),
        TEST(a_table_with_more_branches_than_fit_still_plans),
    };
    return RUN_ON_DEVICE(tests);
}
