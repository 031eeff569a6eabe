/* What the builder works out by itself. The suite ir_ops holds it against the reference; here both meet
 * values written out from the PTX manual's rules, and longer sweeps. */
#include "check/ir/forms.h"
#include "ir/builder.h"
#include "support.h"

#include <inttypes.h>

static uint64_t reference_of(const struct form *form, uint64_t x, uint64_t y, uint64_t z) {
    return reference_result(form, (const uint64_t *const[]){&x, &y, &z}, 0);
}

static void ptx_rules_hold(void **state) {
    (void)state;
    enum { U32 = ACCY_U32, I32 = ACCY_I32, U64 = ACCY_U64, I64 = ACCY_I64, F32 = ACCY_F32, F64 = ACCY_F64 };
    static const struct {
        struct form form;
        uint64_t x[3], want;
    } rules[] = {
        {{ACCY_OP_SHL, U32, U32}, {1, 32}, 0},
        {{ACCY_OP_SHR, U64, U64}, {UINT64_MAX, 64}, 0},
        {{ACCY_OP_SHR, I32, I32}, {0x80000000, 0xffffffff}, 0xffffffff},
        {{ACCY_OP_MUL_HI, U32, U32}, {0xffffffff, 0xffffffff}, 0xfffffffe},
        {{ACCY_OP_MUL_HI, I64, I64}, {UINT64_MAX, 2}, UINT64_MAX},
        {{ACCY_OP_DIV, I32, I32}, {0xfffffff9, 2}, 0xfffffffd},
        {{ACCY_OP_ABS, I32, I32}, {0x80000000}, 0x80000000},
        {{ACCY_OP_LEADING_ZEROS, U64, U32}, {0}, 64},
        {{ACCY_OP_REVERSE_BITS, U32, U32}, {6}, 0x60000000},
        {{ACCY_OP_PERMUTE, U32, U32}, {0x33221100, 0x87665544, 0xf941}, 0xff004411},
        {{OP_LOGIC3, U32, U32, 0x1a}, {0xf0, 0xcc, 0xaa}, 0x1a},
        {{ACCY_OP_MIN, F32, F32}, {0, 0x80000000}, 0x80000000},
        {{ACCY_OP_MAX, F32, F32}, {0x80000000, 0}, 0},
        {{ACCY_OP_MAX, F32, F32}, {0x7f800001, 0xff800000}, 0xff800000},
        {{ACCY_OP_NE, F32, ACCY_PRED}, {0x7fc00000, 0x7fc00000}, 1},
        {{ACCY_OP_LE, F32, ACCY_PRED}, {0x7fc00000, 0x7fc00000}, 0},
        {{ACCY_OP_ADD, F32, F32}, {1, 1}, 2},
        {{ACCY_OP_FMA, F32, F32}, {0x3f800001, 0x3f800001, 0xbf800002}, 0x28800000},
        {{ACCY_OP_TO_F16, F32, U32}, {0x477ff000}, 0x7c00},
        {{ACCY_OP_TO_F16, F32, U32}, {0x33000000}, 0},
        {{ACCY_OP_TO_F16, F32, U32}, {0x33000001}, 1},
        {{ACCY_OP_FROM_F16, U32, F32}, {0xffff8001}, 0xb3800000},
        {{OP_CAST, F32, I32}, {0x7fc00000}, 0},
        {{OP_CAST, F32, U64}, {0x7fc00000}, 0x8000000000000000},
        {{OP_CAST, F64, U32}, {0x7ff8000000000000}, 0x80000000},
        {{OP_CAST, F32, I32}, {0x4f000000}, 0x7fffffff},
        {{OP_CAST, F32, U32}, {0xbf800000}, 0},
        {{OP_CAST, F32, I32}, {0xc0200000}, 0xfffffffe},
        {{OP_CAST, I32, U64}, {0xffffffff}, UINT64_MAX},
        {{OP_CAST, U64, F32}, {0x8000008000000001}, 0x5f000001},
    };
    struct form_kernel k = form_kernel_create("rules");
    for (size_t r = 0; r < COUNT(rules); r++) {
        const struct form *form = &rules[r].form;
        accy_val operands[3];
        for (uint32_t i = 0; i < 3; i++)
            operands[i] = accy_const(k.b, operand_type(form, i), rules[r].x[i]);
        accy_val result = build_form(&k, form, operands);
        assert_int_equal(k.b->kernel->insts[result.id].imm, rules[r].want);
        assert_int_equal(reference_of(form, rules[r].x[0], rules[r].x[1], rules[r].x[2]), rules[r].want);
    }
    (void)accy_builder_finish(k.b, NULL, NULL);
}

static void assert_evaluates(const struct form *form, uint64_t x, uint64_t y, uint64_t z) {
    struct operation operation = {form->op, (uint8_t)form->type, (uint8_t)form->result, form->table};
    if (!results_agree(form, evaluate_one(operation, x, y, z), reference_of(form, x, y, z)))
        fail_msg("%s of %#" PRIx64 ", %#" PRIx64 ", %#" PRIx64, op_info[form->op].name, x, y, z);
}

/* Cut-off digits make ties, and an addend near the product cancels it or only touches its last digit. */
static void fused_multiply_add_rounds_once(void **state) {
    (void)state;
    uint64_t random = 1;
    for (uint32_t i = 0; i < 200000; i++) {
        accy_type type = i % 2 ? ACCY_F32 : ACCY_F64;
        uint32_t fraction = i % 2 ? 23 : 52;
        uint64_t x[3];
        for (int j = 0; j < 3; j++) {
            x[j] = random_value(type, &random);
            x[j] &= ~low_bits(random_next(&random) % 2 * fraction / 2);
        }
        uint64_t near = reference_of(&(struct form){ACCY_OP_MUL, type, type}, x[0], x[1], 0);
        uint64_t shift = random_next(&random);
        near += (shift % 2 ? 0 : shift / 2 % 128 - 64) << fraction;
        near = (near ^ (shift >> 8 & 3) ^ (shift & (value_mask(type) / 2 + 1))) & value_mask(type);
        assert_evaluates(&(struct form){ACCY_OP_FMA, type, type}, x[0], x[1], x[2]);
        assert_evaluates(&(struct form){ACCY_OP_FMA, type, type}, x[0], x[1], near);
    }
}

static void every_half_and_its_neighbours_convert(void **state) {
    (void)state;
    struct form widen = {ACCY_OP_FROM_F16, ACCY_U32, ACCY_F32}, narrow = {ACCY_OP_TO_F16, ACCY_F32, ACCY_U32};
    for (uint64_t half = 0; half < UINT16_MAX; half++) {
        assert_evaluates(&widen, half, 0, 0);
        double between = (bits_to_double(ACCY_F16, half) + bits_to_double(ACCY_F16, half + 1)) / 2;
        for (int step = -1; step <= 1; step++)
            assert_evaluates(&narrow, (uint32_t)(double_to_bits(ACCY_F32, between) + step), 0, 0);
    }
}

static void every_truth_table_holds(void **state) {
    (void)state;
    for (uint32_t table = 0; table <= UINT8_MAX; table++)
        assert_int_equal(evaluate_one((struct operation){OP_LOGIC3, ACCY_U32, ACCY_U32, table}, 0xf0f0f0f0,
                                      0xcccccccc, 0xaaaaaaaa),
                         table * 0x01010101u);
}

/* The value of arithmetic on one parameter, which must have no division left in it. */
static uint64_t value_at(const accy_kernel *kernel, uint32_t id, uint64_t parameter) {
    const struct inst *inst = &kernel->insts[id];
    if (inst->op == OP_PARAM || inst->op == OP_CONST)
        return inst->op == OP_PARAM ? parameter : inst->imm;
    assert_true(inst->op != ACCY_OP_DIV && inst->op != ACCY_OP_REM);
    uint64_t x[3] = {0};
    for (uint32_t i = 0; i < inst->count; i++)
        x[i] = value_at(kernel, inst->operand[i], parameter);
    return reference_of(&(struct form){inst->op, inst->type, inst->type}, x[0], x[1], x[2]);
}

/* A reciprocal errs most just below the greatest multiple of the divisor. */
static void assert_divides(accy_builder *b, accy_val x, uint64_t divisor) {
    accy_type type = accy_type_of(b, x);
    accy_val quotient = accy_div(b, x, accy_const(b, type, divisor));
    accy_val rest = accy_rem(b, x, accy_const(b, type, divisor));
    uint64_t all = value_mask(type), multiple = all - all % divisor;
    const uint64_t dividends[] = {0, divisor - 1, divisor, multiple - 1, multiple, all};
    for (size_t i = 0; i < COUNT(dividends); i++) {
        assert_int_equal(value_at(b->kernel, quotient.id, dividends[i]), dividends[i] / divisor);
        assert_int_equal(value_at(b->kernel, rest.id, dividends[i]), dividends[i] % divisor);
    }
}

static void unsigned_constants_divide_without_division(void **state) {
    (void)state;
    uint64_t random = 1;
    for (uint32_t bits = 32; bits <= 64; bits *= 2) {
        accy_builder *b = accy_builder_create("divisions", 32);
        accy_val x = accy_param(b, "x", unsigned_type(bits / 8), ACCY_SCALAR);
        for (uint32_t length = 1; length <= bits; length++) {
            uint64_t power = UINT64_C(1) << (length - 1);
            assert_divides(b, x, power);
            assert_divides(b, x, power | 1);
            assert_divides(b, x, low_bits(length));
            for (int i = 0; i < 40; i++)
                assert_divides(b, x, power + random_next(&random) % power);
        }
        assert_int_equal(accy_div(b, x, 64).id, accy_shr(b, x, 6).id);
        assert_int_equal(accy_rem(b, x, 64).id, accy_and(b, x, 63).id);
        (void)accy_builder_finish(b, NULL, NULL);
    }
}

static void equal_arithmetic_is_shared_within_its_scope(void **state) {
    (void)state;
    accy_builder *b = accy_builder_create("sharing", 32);
    accy_val x = accy_thread(b), in = accy_param(b, "in", ACCY_U32, ACCY_READ), inner = {0};
    accy_val sum = accy_add(b, x, 3), truth = accy_eq(b, x, 0), loaded = accy_load(b, in, x);
    assert_int_equal(accy_add(b, 1, accy_add(b, x, 2)).id, sum.id);
    assert_int_equal(accy_select(b, 1, truth, accy_not(b, truth)).id, truth.id);
    ACCY_GUARD_DO (b, truth) {
        assert_int_equal(accy_add(b, x, 3).id, sum.id);
        inner = accy_mul(b, x, 5);
    }
    assert_int_not_equal(accy_mul(b, x, 5).id, inner.id);
    assert_int_not_equal(accy_load(b, in, x).id, loaded.id);
    accy_val ballot = accy_ballot(b, truth);
    assert_int_not_equal(accy_ballot(b, truth).id, ballot.id);

    /* Neither is an identity: -0 + 0 is +0, and the oracle must see a division by zero. */
    accy_val real = accy_cast(b, ACCY_F32, x), undefined = accy_div(b, 1, 0);
    assert_int_not_equal(accy_add(b, real, 0).id, real.id);
    assert_int_equal(b->kernel->insts[undefined.id].op, ACCY_OP_DIV);
    accy_kernel *kernel = NULL;
    assert_ok(accy_builder_finish(b, &kernel, &error));
    accy_kernel_destroy(kernel);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(ptx_rules_hold),
                                       cmocka_unit_test(fused_multiply_add_rounds_once),
                                       cmocka_unit_test(every_half_and_its_neighbours_convert),
                                       cmocka_unit_test(every_truth_table_holds),
                                       cmocka_unit_test(unsigned_constants_divide_without_division),
                                       cmocka_unit_test(equal_arithmetic_is_shared_within_its_scope)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
