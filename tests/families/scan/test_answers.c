/* Small inputs whose answers are written out, and the same shapes at a size that takes many tiles. */
#include "scanning.h"

#include <malloc.h>
#include <math.h>

static void a_scan_accumulates_in_the_result_type(void **state) {
    (void)state;
    int8_t in[] = {120, 20, 3}, narrow[3];
    int32_t wide[3], total = 0;
    assert_ok(accy_plan_run_host(
        PLAN(ACCY_I8, .operation = ACCY_SCAN, .result_type = ACCY_I32, .flags = ACCY_EXCLUSIVE | ACCY_TOTALS),
        ARGS(in, wide, .n = 3, .totals = &total), &error));
    assert_array(wide, int32_t, 0, 120, 140);
    assert_int_equal(total, 143);
    assert_ok(accy_plan_run_host(PLAN(ACCY_I8, .operation = ACCY_SCAN), ARGS(in, narrow, .n = 3), &error));
    assert_array(narrow, int8_t, 120, -116, -113);
    assert_case({.operation = ACCY_SCAN, .result_type = ACCY_I32, .flags = ACCY_EXCLUSIVE | ACCY_TOTALS},
                {.type = ACCY_I8}, .n = 300001);
}

/* In f16 itself, 2048 + 1 is 2048 again. */
static void halves_accumulate_in_f32(void **state) {
    (void)state;
    uint16_t in[] = {0x6800, 0x3c00, 0x3c00}, out[3];
    assert_ok(accy_plan_run_host(PLAN(ACCY_F16, .operation = ACCY_SCAN), ARGS(in, out, .n = 3), &error));
    assert_array(out, uint16_t, 0x6800, 0x6800, 0x6801);
}

static void floats_become_integers_by_truncating_and_saturating(void **state) {
    (void)state;
    double in[] = {-2.9, 1e30, NAN, -1e30};
    int8_t out[4];
    assert_ok(accy_plan_run_host(
        PLAN(ACCY_F64, .operation = ACCY_REDUCE, .layout = ACCY_ROWS, .result_type = ACCY_I8),
        ARGS(in, NULL, .n = 1, .rows = 4, .totals = out), &error));
    assert_array(out, int8_t, -2, 127, 0, -128);
}

static void nan_and_infinity_propagate(void **state) {
    (void)state;
    enum { N = 10000, FIRST_INFINITE = 700, FIRST_NAN = 5000 };
    float *in = host_array(N * sizeof *in), *out = host_array(N * sizeof *out);
    for (accy_combine combine = ACCY_SUM; combine <= ACCY_MAX; combine++) {
        in[FIRST_INFINITE] = combine == ACCY_MIN ? -INFINITY : INFINITY;
        in[FIRST_NAN] = -NAN;
        assert_ok(accy_plan_run_host(PLAN(ACCY_F32, .operation = ACCY_SCAN, .combine = combine),
                                     ARGS(in, out, .n = N), &error));
        for (uint32_t i = 0; i < N; i++)
            assert_true(i >= FIRST_NAN ? isnan(out[i])
                                       : out[i] == (i < FIRST_INFINITE ? 0 : in[FIRST_INFINITE]));
    }
}

static void strides_are_followed_from_any_element(void **state) {
    (void)state;
    const int32_t *in = device_array((int32_t[]){99, 1, 5, 2, 99, 7, 3, 4}, 8 * sizeof *in);
    int32_t *out = device_array((int32_t[9]){0}, 9 * sizeof *out);
    assert_ok(accy_plan_run(PLAN(ACCY_I32, .operation = ACCY_SCAN, .layout = ACCY_ROWS),
                            ARGS(in + 1, out + 1, .n = 3, .rows = 2, .stride = 4, .out_stride = 5), &error));
    assert_array(downloaded(out, 9 * sizeof *out), int32_t, 0, 1, 6, 8, 0, 0, 7, 10, 14);
    assert_case({.operation = ACCY_SCAN, .layout = ACCY_ROWS}, {.type = ACCY_F32}, .n = 151936, .rows = 2,
                .padding = 127);
}

static void rows_are_not_limited_to_a_grid_dimension(void **state) {
    (void)state;
    assert_case({.operation = ACCY_SCAN, .layout = ACCY_ROWS, .flags = ACCY_TOTALS}, {.type = ACCY_I32},
                .n = 3, .rows = 70000);
}

static void gaps_between_segments_stay_unwritten(void **state) {
    (void)state;
    int32_t in[] = {3, 1, 8, 8, 9, 4}, out[] = {-1, -1, -1, -1, -1, -1}, totals[3];
    assert_ok(accy_plan_run_host(PLAN(ACCY_I32, .operation = ACCY_SCAN, .layout = ACCY_SEGMENTS,
                                      .combine = ACCY_MAX, .flags = ACCY_TOTALS),
                                 ARGS(in, out, .n = 6, .rows = 3, .begins = (int64_t[]){0, 2, 4},
                                      .ends = (int64_t[]){2, 2, 6}, .totals = totals),
                                 &error));
    assert_array(out, int32_t, 3, 3, -1, -1, 9, 9);
    assert_array(totals, int32_t, 3, INT32_MIN, 9);
    assert_case({.operation = ACCY_SCAN, .layout = ACCY_SEGMENTS, .flags = ACCY_TOTALS}, {.type = ACCY_F32},
                .rows = 6, .lengths = (uint64_t[]){512, 150000, 0, 513, 3, 4097}, .padding = 9);
}

static void select_keeps_the_order(void **state) {
    (void)state;
    int32_t in[] = {5, 6, 7, 8}, out[] = {-1, -1, -1, -1}, indices[] = {-1, -1, -1, -1};
    uint64_t count = 0;
    assert_ok(accy_plan_run_host(
        PLAN(ACCY_I32, .operation = ACCY_SELECT, .index_type = ACCY_I32),
        ARGS(in, out, .n = 4, .mask = (uint8_t[]){0, 2, 0, 1}, .indices = indices, .count_out = &count),
        &error));
    assert_int_equal(count, 2);
    assert_array(out, int32_t, 6, 8, -1, -1);
    assert_array(indices, int32_t, 1, 3, -1, -1);
    assert_case({.operation = ACCY_SELECT, .value_bytes = 8}, {.type = ACCY_I32}, .n = 200000,
                .keeps_one_in = 3);
}

static void unique_keeps_the_first_of_keys_that_tie(void **state) {
    (void)state;
    float in[] = {-0.0f, 0.0f, 1, NAN, -NAN, NAN, 1}, out[7] = {0};
    uint64_t count = 0, lengths[7] = {0};
    assert_ok(accy_plan_run_host(PLAN(ACCY_F32, .operation = ACCY_UNIQUE, .flags = ACCY_RUN_LENGTHS),
                                 ARGS(in, out, .n = 7, .run_lengths = lengths, .count_out = &count), &error));
    assert_int_equal(count, 4);
    assert_array(out, float, -0.0f, 1, NAN, 1, 0);
    assert_array(lengths, uint64_t, 2, 1, 3, 1, 0);
    assert_case({.operation = ACCY_UNIQUE, .flags = ACCY_RUN_LENGTHS}, {.type = ACCY_F32},
                .distribution = ZIPF, .n = 200000, .sorted = true);
}

static void search_goes_before_or_after_ties(void **state) {
    (void)state;
    float keys[] = {-0.0f, 0.0f, 2, 2, NAN}, needles[] = {-1, 0, 2, 3, -NAN};
    int64_t places[5];
    const accy_args *args = ARGS(keys, NULL, .n = 5, .k = 5, .needles = needles, .indices = places);
    assert_ok(
        accy_plan_run_host(PLAN(ACCY_F32, .operation = ACCY_SEARCH, .index_type = ACCY_I64), args, &error));
    assert_array(places, int64_t, 0, 0, 2, 4, 4);
    assert_ok(accy_plan_run_host(
        PLAN(ACCY_F32, .operation = ACCY_SEARCH, .index_type = ACCY_I64, .flags = ACCY_RIGHT), args, &error));
    assert_array(places, int64_t, 0, 2, 4, 4, 5);
}

/* Only the pages that the two rows lie on are touched. */
static void rows_may_lie_past_32_bits(void **state) {
    (void)state;
    enum { N = 5000 };
    const uint64_t far = (UINT64_C(1) << 32) + 3, begins[] = {0, far}, ends[] = {N, far + N};
    uint8_t *ones = memset(host_array(N), 1, N);
    void *memory = NULL;
    mallopt(M_PERTURB, 0); /* Meson has malloc fill what it gives, which here takes many seconds */
    if (accy_alloc(context, far + N, &memory, &error) == ACCY_ERR_MEMORY) {
        print_message("skipped: %s\n", error.message);
        skip();
    }
    accy_args *args =
        ARGS(memory, NULL, .rows = 2, .stride = far, .begins = device_array(begins, sizeof begins),
             .ends = device_array(ends, sizeof ends));
    const uint64_t lengths[] = {7, N, far + N};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        for (size_t row = 0; row < 2; row++)
            assert_ok(accy_upload(context, (char *)memory + begins[row], ones, N, NULL, &error));
        args->n = lengths[i];
        accy_plan *plan = PLAN(ACCY_U8, .operation = ACCY_SCAN, .flags = ACCY_IN_PLACE,
                               .layout = args->n > N ? ACCY_SEGMENTS : ACCY_ROWS);
        accy_args declared = *args;
        drop_undeclared(plan, &declared);
        assert_ok(accy_plan_run(plan, &declared, &error));
        const uint8_t *got = downloaded((char *)memory + far, N);
        for (uint32_t at = 0; at < N; at++)
            assert_int_equal(got[at], at < args->n ? (uint8_t)(at + 1) : 1);
    }
    accy_free(context, memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCAN_TEST(a_scan_accumulates_in_the_result_type),
        SCAN_TEST(halves_accumulate_in_f32),
        SCAN_TEST(floats_become_integers_by_truncating_and_saturating),
        SCAN_TEST(nan_and_infinity_propagate),
        SCAN_TEST(strides_are_followed_from_any_element),
        SCAN_TEST(rows_are_not_limited_to_a_grid_dimension),
        SCAN_TEST(gaps_between_segments_stay_unwritten),
        SCAN_TEST(select_keeps_the_order),
        SCAN_TEST(unique_keeps_the_first_of_keys_that_tie),
        SCAN_TEST(search_goes_before_or_after_ties),
        SCAN_TEST(rows_may_lie_past_32_bits),
    };
    return RUN_ON_DEVICE(tests);
}
