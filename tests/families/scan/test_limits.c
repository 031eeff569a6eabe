/* The launches and workspace that a scan takes, and what it refuses. */
#include "scanning.h"

static void count_stage(void *user, const accy_stage_profile *stage) {
    (void)stage;
    ++*(uint32_t *)user;
}

static uint32_t stages_of(accy_plan *plan, const accy_args *args) {
    uint32_t stages = 0;
    struct port_values values;
    assert_ok(plan_arguments(plan, args, &values, &error));
    assert_ok(accy_pipeline_profile(plan->pipeline, &values.args, count_stage, &stages, &error));
    return stages;
}

static void one_tile_takes_one_launch_and_no_workspace(void **state) {
    (void)state;
    enum { TILE = 8192, BYTES = (TILE + 1) * sizeof(uint32_t) };
    accy_plan *plan = PLAN(ACCY_U32, .operation = ACCY_SCAN);
    void *in = device_array(host_array(BYTES), BYTES), *out = device_array(NULL, BYTES);
    uint64_t bytes = 1;
    assert_ok(accy_plan_workspace(plan, ARGS(NULL, NULL, .n = TILE), &bytes, &error));
    assert_int_equal(bytes, 0);
    assert_int_equal(stages_of(plan, ARGS(in, out, .n = TILE)), 1);
    assert_int_equal(stages_of(plan, ARGS(in, out, .n = TILE + 1)), 2);
}

static void the_input_is_the_output_only_in_place(void **state) {
    (void)state;
    static const uint64_t sizes[] = {3, 200000};
    accy_plan *plan = PLAN(ACCY_U32, .operation = ACCY_SCAN);
    for (size_t i = 0; i < COUNT(sizes); i++) {
        void *keys = device_array(NULL, sizes[i] * sizeof(uint32_t));
        assert_status(accy_plan_run(plan, ARGS(keys, keys, .n = sizes[i]), &error), ACCY_ERR_ARGUMENT,
                      "ACCY_IN_PLACE");
        assert_case({.operation = ACCY_SCAN, .flags = ACCY_IN_PLACE}, {.type = ACCY_U32}, .n = sizes[i]);
    }
}

/* It starts dirty, and is never cleared between runs. */
static void one_workspace_serves_every_smaller_size(void **state) {
    (void)state;
    enum { N = 1100, BYTES = N * sizeof(uint64_t) };
    accy_plan *plan =
        PLAN(ACCY_U64, .operation = ACCY_SCAN, .flags = ACCY_TOTALS, .structure = "auto,threads=32");
    uint64_t *numbers = host_array(BYTES), *total = device_array(&(uint64_t){7}, sizeof *total);
    for (uint32_t i = 0; i < N; i++)
        numbers[i] = i + 1;
    accy_args *args = ARGS(device_array(numbers, BYTES), device_array(NULL, BYTES), .n = N, .totals = total);
    assert_ok(accy_plan_workspace(plan, args, &args->workspace_bytes, &error));
    assert_status(accy_plan_run(plan, args, &error), ACCY_ERR_WORKSPACE, "NULL");
    args->workspace = device_array(numbers, args->workspace_bytes--);
    assert_status(accy_plan_run(plan, args, &error), ACCY_ERR_WORKSPACE, "needs");
    assert_array(downloaded(total, sizeof *total), uint64_t, 7);
    args->workspace_bytes++;
    for (args->n = 0; args->n <= N; args->n++) {
        assert_ok(accy_plan_run(plan, args, &error));
        assert_array(downloaded(total, sizeof *total), uint64_t, args->n * (args->n + 1) / 2);
    }
}

/* Together they need more tiles than n elements can. The oracle and the simulator check every access. */
static void overlapping_segments_stay_within_the_workspace(void **state) {
    (void)state;
    enum { N = 20000, ROWS = 40 };
    uint64_t begins[ROWS] = {0}, ends[ROWS];
    uint32_t totals[ROWS] = {0}, status = 0;
    for (uint32_t i = 0; i < ROWS; i++)
        ends[i] = N;
    assert_status(
        accy_plan_run_host(PLAN(ACCY_U32, .operation = ACCY_REDUCE, .layout = ACCY_SEGMENTS),
                           ARGS(host_array(N * sizeof *totals), NULL, .n = N, .rows = ROWS, .begins = begins,
                                .ends = ends, .totals = totals, .status = &status),
                           &error),
        ACCY_ERR_ARGUMENT, "overlaps others");
    assert_int_equal(status, ACCY_BAD_OFFSETS);
}

static void a_count_is_checked_against_no_capacity(void **state) {
    (void)state;
    for (accy_operation operation = ACCY_SCAN; operation <= ACCY_SEARCH; operation++)
        assert_case({.operation = operation,
                     .count_type = ACCY_I32,
                     .index_type = operation == ACCY_SEARCH ? ACCY_U32 : ACCY_NONE},
                    {.type = ACCY_U32}, .count = 1);
}

/* The third segment overlaps the others, and is past the count. A limit sends the sort through pieces. */
static void the_host_too_ignores_segments_past_the_count(void **state) {
    (void)state;
    accy_plan *plan = PLAN(ACCY_U32, .operation = ACCY_SORT, .layout = ACCY_SEGMENTS, .count_type = ACCY_I32);
    enum { N = 100000 };
    uint32_t *in = host_array(N * sizeof *in), *out = host_array(N * sizeof *out);
    memcpy(in, (uint32_t[]){2, 1, 5, 3, 9}, 5 * sizeof *in);
    for (uint64_t limit = 0; limit <= 500000; limit += 500000) {
        int32_t count = 2;
        accy_args *args =
            ARGS(in, memset(out, 0, 5 * sizeof *out), .n = N, .rows = 3, .begins = (int64_t[]){0, 2, 0},
                 .ends = (int64_t[]){2, 4, 5}, .count = &count, .memory_limit = limit);
        assert_ok(accy_plan_run_host(plan, args, &error));
        assert_array(out, uint32_t, 1, 2, 3, 5, 0);
        args->rows = 1;
        assert_status(accy_plan_run_host(plan, args, &error), ACCY_ERR_ARGUMENT, "the count is");
    }
}

static void a_block_that_cannot_be_is_refused(void **state) {
    (void)state;
    static const char *const structures[] = {"auto,threads=0", "auto,threads=48", "auto,threads=1024",
                                             "auto,threads=4294967552"};
    for (size_t i = 0; i < COUNT(structures); i++)
        for (accy_operation operation = ACCY_SCAN; operation <= ACCY_UNIQUE; operation++)
            assert_status(
                scan_case_run(context,
                              &(struct scan_case){{.operation = operation, .structure = structures[i]},
                                                  {.type = ACCY_U32}},
                              &error),
                ACCY_ERR_ARGUMENT, "32 to 512 by 32");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCAN_TEST(one_tile_takes_one_launch_and_no_workspace),
        SCAN_TEST(the_input_is_the_output_only_in_place),
        SCAN_TEST(one_workspace_serves_every_smaller_size),
        SCAN_TEST(overlapping_segments_stay_within_the_workspace),
        SCAN_TEST(a_count_is_checked_against_no_capacity),
        SCAN_TEST(the_host_too_ignores_segments_past_the_count),
        SCAN_TEST(a_block_that_cannot_be_is_refused),
    };
    return RUN_ON_DEVICE(tests);
}
