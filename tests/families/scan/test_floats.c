/* What float sums promise: the same bits each time and in each layout, no step backwards, a small error. */
#include "scanning.h"

#include <math.h>

enum { MILLION = 1000000 };

static float *floats(uint64_t count) {
    return host_array(count * sizeof(float));
}

static float *random_floats(uint64_t count) {
    float *numbers = floats(count);
    generate(numbers, ACCY_F32, count, UNIFORM, count);
    return numbers;
}

/* On the oracle each run has another schedule. A GPU picks its own. */
static void sum_on_new_context(const float *in, void *out, uint64_t n, uint64_t seed) {
    accy_context *other = NULL;
    accy_plan *plan = NULL;
    assert_ok(accy_context_create(ACCY_STRUCT(accy_context_options,
                                              .device = on_oracle() ? ACCY_DEVICE_ORACLE : ACCY_DEVICE_CUDA,
                                              .oracle_unchecked = seed > 0, .oracle_seed = seed),
                                  &other, &error));
    assert_ok(accy_plan_create(
        other,
        ACCY_STRUCT(accy_problem, .operation = ACCY_SCAN, .keys = ACCY_STRUCT(accy_key, .type = ACCY_F32)),
        &plan, &error));
    assert_ok(accy_plan_run_host(plan, ARGS(in, out, .n = n), &error));
    accy_plan_destroy(plan);
    accy_context_destroy(other);
}

static void sums_repeat_bit_for_bit(void **state) {
    (void)state;
    float *in = random_floats(MILLION), *first = floats(MILLION), *again = floats(MILLION);
    sum_on_new_context(in, first, MILLION, 0);
    for (uint64_t run = 1; run <= 100; run++) {
        uint64_t n = run % 25 ? 50000 : MILLION;
        sum_on_new_context(in, memset(again, 0, n * sizeof *again), n, run);
        assert_memory_equal(again, first, n * sizeof *first);
    }
}

/* Each length takes another kernel, or another block. */
static void a_sum_depends_only_on_the_elements_up_to_it(void **state) {
    (void)state;
    enum { N = 9000, ROWS = 3 };
    static const uint64_t lengths[] = {5, 100, 512, 1000, 2000, 4000, N};
    float *in = random_floats(ROWS * N + 1), *flat = floats(N), *out = floats(ROWS * N + 1), totals[ROWS];
    assert_ok(accy_plan_run_host(PLAN(ACCY_F32, .operation = ACCY_SCAN), ARGS(in + N, flat, .n = N), &error));
    for (accy_layout layout = ACCY_ROWS; layout <= ACCY_SEGMENTS; layout++) {
        accy_plan *scan = PLAN(ACCY_F32, .operation = ACCY_SCAN, .layout = layout, .flags = ACCY_EXCLUSIVE);
        accy_plan *reduce = PLAN(ACCY_F32, .operation = ACCY_REDUCE, .layout = layout);
        for (const uint64_t *n = lengths; n < lengths + COUNT(lengths); n++) {
            const accy_args all = *ARGS(in, out, .n = layout == ACCY_ROWS ? *n : ROWS * N, .rows = ROWS,
                                        .stride = N, .out_stride = N, .begins = (uint64_t[]){0, N, 2 * N},
                                        .ends = (uint64_t[]){37, N + *n, 3 * N}, .totals = totals);
            accy_args args = all;
            drop_undeclared(scan, &args);
            assert_ok(accy_plan_run_host(scan, &args, &error));
            assert_memory_equal(out + N + 1, flat, (*n - 1) * sizeof *flat);
            args.totals = totals;
            drop_undeclared(reduce, &args);
            assert_ok(accy_plan_run_host(reduce, &args, &error));
            assert_memory_equal(&totals[1], &flat[*n - 1], sizeof *flat);
        }
    }
}

static void probabilities_never_step_backwards(void **state) {
    (void)state;
    float *in = floats(MILLION), *out = floats(MILLION);
    uint64_t random = 1;
    for (uint32_t i = 0; i < MILLION; i++)
        if (!draw_below(&random, 3))
            in[i] = ldexpf((float)draw_below(&random, 1 << 24), -24 - (int)draw_below(&random, 30));
    assert_ok(
        accy_plan_run_host(PLAN(ACCY_F32, .operation = ACCY_SCAN), ARGS(in, out, .n = MILLION), &error));
    double exact = in[0];
    for (uint32_t i = 1; i < MILLION; i++) {
        exact += in[i];
        assert_true(in[i] == 0 ? out[i] == out[i - 1] : out[i] >= out[i - 1]);
        /* An element passes through at most 16 + 32 + 8 + 32 + 8 roundings. */
        assert_true(fabs(out[i] - exact) <= 96 * 0x1p-24 * exact);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCAN_TEST(sums_repeat_bit_for_bit),
        SCAN_TEST(a_sum_depends_only_on_the_elements_up_to_it),
        SCAN_TEST(probabilities_never_step_backwards),
    };
    return RUN_ON_DEVICE(tests);
}
