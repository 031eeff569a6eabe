/* Variables, exp2 and log2, and the host's floating-point mode, on the device and in the constant folder. */
#include "check/ir/forms.h"
#include "ir/builder.h"
#include "support.h"

#include <inttypes.h>
#include <math.h>

enum { BLOCKS = 24, CASES = BLOCKS * FORM_THREADS };

typedef accy_val function(accy_builder *b, accy_val x);

static uint64_t in[CASES], out[CASES];

static accy_kernel *kernel_of(function *f, accy_type type) {
    struct form_kernel k = form_kernel_create("values");
    accy_val x = value_from_bits(k.b, type, accy_load(k.b, k.in, k.thread));
    accy_store(k.b, k.out, k.thread, bits_from_value(k.b, f(k.b, x)));
    accy_kernel *kernel = NULL;
    assert_ok(accy_builder_finish(k.b, &kernel, &error));
    return kernel;
}

static void run(function *f, accy_type type, uint32_t blocks) {
    accy_kernel *kernel = kernel_of(f, type);
    assert_ok(form_kernel_run(context, kernel, &(struct form_launch){blocks, in, out, CASES, CASES}, &error));
    accy_kernel_destroy(kernel);
}

static uint64_t folded(function *f, accy_type type, uint64_t bits) {
    accy_builder *b = accy_builder_create("folded", WARP_SIZE);
    accy_val result = f(b, accy_const(b, type, bits));
    struct inst inst = b->kernel->insts[result.id];
    (void)accy_builder_finish(b, NULL, NULL);
    assert_int_equal(inst.op, OP_CONST);
    return inst.imm;
}

/* Steps to reach 1 in the high half, and in the low the value before the last step, plus the first. */
static accy_val collatz(accy_builder *b, accy_val first) {
    accy_var x = accy_variable(b, first), steps = accy_variable(b, 0), previous = accy_variable(b, 0);
    accy_val at_first = accy_get(b, x);
    ACCY_LOOP (b, NULL, 0) {
        accy_val before = accy_get(b, x);
        accy_while(b, accy_gt(b, before, 1));
        ACCY_GUARD_DO (b, accy_eq(b, accy_and(b, before, 1), 0)) {
            accy_set(b, x, accy_shr(b, accy_get(b, x), 1));
            accy_else(b);
            accy_set(b, x, accy_mul(b, accy_get(b, x), 3));
            accy_set(b, x, accy_add(b, accy_get(b, x), 1));
        }
        accy_set(b, previous, before);
        accy_set(b, steps, accy_add(b, accy_get(b, steps), 1));
    }
    return accy_fma(b, accy_get(b, steps), 1 << 16, accy_add(b, accy_get(b, previous), at_first));
}

static void variables_are_set_in_guards_and_loops(void **state) {
    (void)state;
    for (uint32_t i = 0; i < FORM_THREADS; i++)
        in[i] = i;
    run(collatz, ACCY_U32, 1);
    for (uint32_t i = 0; i < FORM_THREADS; i++) {
        uint32_t steps = 0;
        for (uint32_t x = i; x > 1; steps++)
            x = x % 2 ? 3 * x + 1 : x / 2;
        assert_int_equal(out[i], (steps << 16) + (steps ? 2 : 0) + i);
    }
}

static accy_val build_exp2(accy_builder *b, accy_val x) {
    return accy_exp2(b, x);
}

static accy_val build_log2(accy_builder *b, accy_val x) {
    return accy_log2(b, x);
}

static void assert_close(function *f, long double (*exact)(long double), accy_type type, double ulps) {
    run(f, type, BLOCKS);
    for (uint32_t i = 0; i < CASES; i++) {
        long double want = exact(bits_to_double(type, in[i])), got = bits_to_double(type, out[i]);
        uint64_t nearest = double_to_bits(type, (double)want), size = nearest & value_mask(type) / 2;
        double rounded = bits_to_double(type, nearest), ulp = bits_to_double(type, size + 1) - fabs(rounded);
        bool whole = want == rintl(want) && fabsl(want) < 2000;
        if (isnan(want)               ? !isnan(got)
            : isinf(rounded) || whole ? out[i] != nearest
                                      : !(fabsl(got - want) <= ulps * ulp))
            fail_msg("%#" PRIx64 " gives %La, not %La", in[i], got, want);
        if (!isnan(want))
            assert_int_equal(out[i], folded(f, type, in[i]));
    }
}

static void exp2_and_log2_are_close_and_the_same_everywhere(void **state) {
    (void)state;
    uint64_t random = 1;
    for (accy_type type = ACCY_F32; type <= ACCY_F64; type++) {
        double reach = type == ACCY_F32 ? 160 : 1100;
        for (uint32_t i = 0; i < CASES; i++) {
            double spread = (double)(int64_t)random_next(&random) * 0x1p-63 * reach;
            in[i] = i < EDGE_VALUES ? edge_value(type, i)
                    : i % 2         ? random_value(type, &random)
                                    : double_to_bits(type, i % 8 ? spread : rint(spread));
        }
        assert_close(build_exp2, exp2l, type, 1);
        assert_close(build_log2, log2l, type, 2);
    }
}

/* ---- The host's mode ---- */

static void flush_subnormals(void) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(UINT64_C(1) << 24));
#else
    skip();
#endif
}

static accy_val add_a_subnormal(accy_builder *b, accy_val x) {
    return accy_add(b, x, accy_float(b, ACCY_F32, 0x1p-130));
}

static void the_hosts_mode_changes_nothing(void **state) {
    (void)state;
    static const uint64_t sums[][2] = {{1, 0x80001}, {0x3f800000, 0x3f800000}};
    volatile float one = 1, tiny = 0x1p-100f;
    char *ptx = NULL;
    flush_subnormals();
    assert_int_equal(fesetround(FE_UPWARD), 0);
    accy_kernel *kernel = kernel_of(add_a_subnormal, ACCY_F32);
    assert_ok(accy_kernel_ptx(kernel, 90, &ptx, &error));
    assert_non_null(strstr(ptx, "0f00080000"));
    accy_text_free(ptx);
    accy_kernel_destroy(kernel);
    for (size_t i = 0; i < COUNT(sums); i++) {
        in[0] = sums[i][0];
        assert_int_equal(folded(add_a_subnormal, ACCY_F32, in[0]), sums[i][1]);
        if (on_oracle()) {
            run(add_a_subnormal, ACCY_F32, 1);
            assert_int_equal(out[0], sums[i][1]);
        }
    }
    assert_true(one + tiny > one && tiny * 0x1p-30f == 0);
}

static int restore_mode(void **state) {
    (void)state;
    return fesetenv(FE_DFL_ENV);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variables_are_set_in_guards_and_loops),
        cmocka_unit_test(exp2_and_log2_are_close_and_the_same_everywhere),
        cmocka_unit_test_teardown(the_hosts_mode_changes_nothing, restore_mode)};
    return RUN_ON_DEVICE(tests);
}
