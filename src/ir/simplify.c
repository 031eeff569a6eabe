/* Constant folding, division by constants, and the identities that kernels unrolled in C lean on. */
#include "ir/builder.h"

static bool commutes(uint8_t op) {
    return op == ACCY_OP_ADD || op == ACCY_OP_MUL || op == ACCY_OP_AND || op == ACCY_OP_OR ||
           op == ACCY_OP_XOR;
}

static uint32_t constant(accy_builder *b, const struct inst *inst, uint64_t bits) {
    return accy_const_at(b, inst->site, inst->type, bits).id;
}

static uint32_t fold_constants(accy_builder *b, const struct inst *inst) {
    uint64_t bits[3] = {0};
    for (uint32_t i = 0; i < inst->count; i++) {
        const struct inst *operand = operand_of(b->kernel, inst, i);
        if (operand->op != OP_CONST)
            return 0;
        bits[i] = operand->imm;
    }
    struct operation operation = {inst->op, (uint8_t)working_type(b->kernel, inst), inst->type, inst->imm};
    if (undefined_result(operation, bits[0], bits[1]))
        return 0;
    if (!type_in(operation.from, FLOATS) && !type_in(operation.to, FLOATS))
        return constant(b, inst, evaluate_one(operation, bits[0], bits[1], bits[2]));
    fenv_t hosts_mode = enter_default_float_mode();
    uint64_t result = evaluate_one(operation, bits[0], bits[1], bits[2]);
    (void)fesetenv(&hosts_mode);
    return constant(b, inst, result);
}

/* Reports should name the caller's line, not this file's. */
#undef ACCY_HERE
#define ACCY_HERE site

/* Multiplies by the divisor's reciprocal, rounded up (Granlund and Montgomery, 1994). */
static accy_val quotient(accy_builder *b, accy_site site, accy_val x, uint64_t divisor) {
    accy_type type = accy_type_of(b, x);
    uint32_t shift = 63 - (uint32_t)__builtin_clzll(divisor);
    if (is_power_of_two(divisor))
        return accy_shr(b, x, shift);
    uint128 scale = (uint128)1 << (8 * accy_type_size(type) + shift);
    uint64_t reciprocal = (uint64_t)(scale / divisor), rest = (uint64_t)(scale % divisor);
    if (divisor - rest <= UINT64_C(1) << shift)
        return accy_shr(b, accy_mul_hi(b, x, accy_const(b, type, reciprocal + 1)), shift);
    /* It takes one bit more than the type has. That bit's share of the product is x itself. */
    accy_val high = accy_mul_hi(b, x, accy_const(b, type, 2 * reciprocal + (rest >= divisor - rest) + 1));
    return accy_shr(b, accy_add(b, accy_shr(b, accy_sub(b, x, high), 1), high), shift);
}

/* The driver's compiler would make this a full division. */
static uint32_t divide_unsigned(accy_builder *b, const struct inst *inst, uint64_t divisor) {
    accy_site site = inst->site;
    accy_val x = builder_value(b, site, inst->operand[0]);
    if (inst->op == ACCY_OP_DIV)
        return quotient(b, site, x, divisor).id;
    if (is_power_of_two(divisor))
        return accy_and(b, x, accy_const(b, inst->type, divisor - 1)).id;
    return accy_fma(b, quotient(b, site, x, divisor), accy_const(b, inst->type, 0 - divisor), x).id;
}

/* For integers and predicates, with a constant second operand. */
static uint32_t apply_identity(accy_builder *b, struct inst *inst) {
    const struct inst x = *operand_of(b->kernel, inst, 0);
    uint32_t first = inst->operand[0], second = inst->operand[1];
    uint64_t y = b->kernel->insts[second].imm, ones = value_mask(inst->type);
    if (inst->op == ACCY_OP_ADD && x.op == ACCY_OP_ADD && operand_of(b->kernel, &x, 1)->op == OP_CONST) {
        y = (y + operand_of(b->kernel, &x, 1)->imm) & ones;
        inst->operand[0] = first = x.operand[0];
        inst->operand[1] = constant(b, inst, y);
    }
    if ((inst->op == ACCY_OP_DIV || inst->op == ACCY_OP_REM) && y && !type_in(inst->type, SIGNED))
        return divide_unsigned(b, inst, y);
    switch (inst->op) {
    case ACCY_OP_ADD:
    case ACCY_OP_SUB:
    case ACCY_OP_XOR:
    case ACCY_OP_SHL:
    case ACCY_OP_SHR:
    case OP_SLICE: return y == 0 ? first : 0;
    case ACCY_OP_MUL: return y == 1 ? first : y == 0 ? second : 0;
    case ACCY_OP_DIV: return y == 1 ? first : 0;
    case ACCY_OP_AND: return y == ones ? first : y == 0 ? second : 0;
    case ACCY_OP_OR: return y == 0 ? first : y == ones ? second : 0;
    default: return 0;
    }
}

uint32_t simplify(accy_builder *b, struct inst *inst) {
    const struct inst *x = operand_of(b->kernel, inst, 0);
    if (inst->op == OP_VIEW && x->op == OP_VIEW) {
        inst->operand[0] = x->operand[0];
        x = operand_of(b->kernel, inst, 0);
    }
    if ((inst->op == OP_CAST || inst->op == OP_BITCAST || inst->op == OP_VIEW) && x->type == inst->type)
        return inst->operand[0];
    if (inst->op == ACCY_OP_SELECT && (x->op == OP_CONST || inst->operand[1] == inst->operand[2]))
        return inst->operand[x->imm ? 1 : 2];
    uint32_t folded = fold_constants(b, inst);
    if (folded || builder_failed(b) || inst->count != 2)
        return folded;
    if (inst->op != OP_SLICE && type_in(x->type, FLOATS))
        return 0;
    if (commutes(inst->op) && x->op == OP_CONST) {
        uint32_t first = inst->operand[0];
        inst->operand[0] = inst->operand[1];
        inst->operand[1] = first;
    }
    return operand_of(b->kernel, inst, 1)->op == OP_CONST ? apply_identity(b, inst) : 0;
}
