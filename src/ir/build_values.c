/* Parameters, constants, arithmetic and warp operations. */
#include "ir/builder.h"

accy_val accy_const_at(accy_builder *b, accy_site site, accy_type type, uint64_t bits) {
    uint8_t known = type < TYPE_COUNT ? (uint8_t)type : ACCY_NONE;
    struct inst inst = {.op = OP_CONST, .type = known, .imm = bits & value_mask(known), .site = site};
    return builder_value(b, site, builder_emit(b, inst));
}

accy_val accy_float_at(accy_builder *b, accy_site site, accy_type type, double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    if (!type_in(type, FLOATS))
        builder_misuse(b, site, "accy_float makes f32 and f64, not %s", accy_type_name(type));
    return accy_cast_at(b, site, type, accy_const_at(b, site, ACCY_F64, bits));
}

accy_val accy_param_at(accy_builder *b, accy_site site, const char *name, accy_type type,
                       accy_access access) {
    if (!is_safe_name(name, ""))
        builder_misuse(b, site, "a parameter's name must be a C identifier");
    else if (access > ACCY_UPDATE || !(access ? accy_type_size(type) != 0 : type_in(type, NUMBERS)))
        builder_misuse(b, site, "parameter %s cannot have type %s and access %u", name, accy_type_name(type),
                       access);
    if (builder_failed(b))
        return builder_value(b, site, 0);

    accy_kernel *kernel = b->kernel;
    uint32_t at = 0;
    while (at < kernel->param_count && !same_text(kernel->params[at].name, name))
        at++;
    if (at == ACCY_MAX_PARAMS) {
        builder_misuse(b, site, "a kernel has at most %u parameters", ACCY_MAX_PARAMS);
    } else if (at == kernel->param_count) {
        kernel->params[kernel->param_count++] =
            (accy_param_info){arena_text(&kernel->arena, name), type, access};
        if (!kernel->params[at].name)
            builder_out_of_memory(b);
    } else if (kernel->params[at].type != type || kernel->params[at].access != access) {
        builder_misuse(b, site, "parameter %s is declared again with another type or access", name);
    }
    uint8_t space = access ? SPACE_GLOBAL : SPACE_NONE;
    struct inst inst = {.op = OP_PARAM, .type = (uint8_t)type, .space = space, .imm = at, .site = site};
    return builder_value(b, site, builder_emit(b, inst));
}

/* PTX has no select of predicates. */
static accy_val select_predicate(accy_builder *b, accy_site site, const accy_val *operands) {
    accy_val condition = builder_value(b, site, builder_resolve(b, site, operands[0], ACCY_PRED));
    accy_val taken = accy_op2_at(b, site, ACCY_OP_AND, condition, operands[1]);
    accy_val other =
        accy_op2_at(b, site, ACCY_OP_AND, accy_op1_at(b, site, ACCY_OP_NOT, condition), operands[2]);
    return accy_op2_at(b, site, ACCY_OP_OR, taken, other);
}

/* A shuffle moves 32 bits. */
static accy_val shuffle_halves(accy_builder *b, accy_site site, accy_op op, const accy_val *operands) {
    accy_val bits = accy_bitcast_at(b, site, ACCY_U64, operands[0]), half[2];
    for (int i = 0; i < 2; i++) {
        accy_val shift = accy_literal(i ? 32 : 0);
        half[i] = accy_cast_at(b, site, ACCY_U32, accy_op2_at(b, site, ACCY_OP_SHR, bits, shift));
        half[i] = accy_cast_at(b, site, ACCY_U64, accy_op2_at(b, site, op, half[i], operands[1]));
        half[i] = accy_op2_at(b, site, ACCY_OP_SHL, half[i], shift);
    }
    return accy_bitcast_at(b, site, accy_type_of(b, operands[0]),
                           accy_op2_at(b, site, ACCY_OP_OR, half[0], half[1]));
}

static accy_val apply(accy_builder *b, struct inst inst, const accy_val *operands) {
    const struct op_info *info = &op_info[inst.op];
    uint32_t first = info->signature == SIGNATURE_CHOICE;
    uint32_t end = info->signature == SIGNATURE_SHIFT ? 1 : inst.count;
    accy_type type = info->types == PREDICATES ? ACCY_PRED : ACCY_NONE;
    for (uint32_t i = first; i < end && !type; i++)
        type = accy_type_of(b, operands[i]);

    if (inst.count == signature_arity(info->signature)) {
        if (inst.op == ACCY_OP_SELECT && type == ACCY_PRED)
            return select_predicate(b, inst.site, operands);
        if (info->kind == KIND_WARP && info->signature == SIGNATURE_SHIFT && accy_type_size(type) == 8)
            return shuffle_halves(b, inst.site, inst.op, operands);
    }
    for (uint32_t i = 0; i < inst.count; i++)
        inst.operand[i] = builder_resolve(b, inst.site, operands[i],
                                          i < first ? ACCY_PRED
                                          : i < end ? type
                                                    : ACCY_U32);
    return builder_value(b, inst.site, builder_emit(b, inst));
}

static accy_val apply_public(accy_builder *b, accy_site site, accy_op op, uint8_t count,
                             const accy_val *operands) {
    if (op < ACCY_OP_ADD || op >= OP_LOGIC3)
        return builder_value(b, site, builder_misuse(b, site, "there is no op %u", op));
    return apply(b, (struct inst){.op = (uint8_t)op, .count = count, .site = site}, operands);
}

accy_val accy_op0_at(accy_builder *b, accy_site site, accy_op op) {
    return apply_public(b, site, op, 0, (accy_val[3]){{0}});
}

accy_val accy_op1_at(accy_builder *b, accy_site site, accy_op op, accy_val x) {
    return apply_public(b, site, op, 1, (accy_val[3]){x});
}

accy_val accy_op2_at(accy_builder *b, accy_site site, accy_op op, accy_val x, accy_val y) {
    return apply_public(b, site, op, 2, (accy_val[3]){x, y});
}

accy_val accy_op3_at(accy_builder *b, accy_site site, accy_op op, accy_val x, accy_val y, accy_val z) {
    return apply_public(b, site, op, 3, (accy_val[3]){x, y, z});
}

accy_val accy_logic3_at(accy_builder *b, accy_site site, uint8_t table, accy_val x, accy_val y, accy_val z) {
    return apply(b, (struct inst){.op = OP_LOGIC3, .count = 3, .imm = table, .site = site},
                 (accy_val[3]){x, y, z});
}

static accy_val retype(accy_builder *b, accy_site site, uint8_t op, accy_type type, accy_val x) {
    struct inst inst = {
        .op = op, .type = type < TYPE_COUNT ? (uint8_t)type : ACCY_NONE, .count = 1, .site = site};
    inst.operand[0] = builder_resolve(b, site, x, op == OP_CAST ? type : ACCY_U32);
    return builder_value(b, site, builder_emit(b, inst));
}

accy_val accy_cast_at(accy_builder *b, accy_site site, accy_type type, accy_val x) {
    if (accy_type_of(b, x) == ACCY_PRED)
        return accy_op3_at(b, site, ACCY_OP_SELECT, x, accy_cast_at(b, site, type, accy_literal(1)),
                           accy_literal(0));
    if (type == ACCY_PRED)
        return accy_op2_at(b, site, ACCY_OP_NE, x, accy_literal(0));
    return retype(b, site, OP_CAST, type, x);
}

accy_val accy_bitcast_at(accy_builder *b, accy_site site, accy_type type, accy_val x) {
    return retype(b, site, OP_BITCAST, type, x);
}

accy_val accy_view_at(accy_builder *b, accy_site site, accy_val buffer, accy_type type) {
    return retype(b, site, OP_VIEW, type, buffer);
}

accy_val accy_misalignment_at(accy_builder *b, accy_site site, accy_val buffer) {
    return retype(b, site, OP_MISALIGNMENT, ACCY_U32, buffer);
}
