#include "ir/ir.h"

#include <stdio.h>
#include <stdlib.h>

struct site_text site_text(accy_site site) {
    struct site_text result;
    const char *file = site.file ? site.file : "?", *slash = strrchr(file, '/');
    (void)snprintf(result.text, sizeof result.text, "%.70s:%u", slash ? slash + 1 : file,
                   (unsigned)site.line);
    return result;
}

static bool is_value(const struct inst *inst, uint32_t types) {
    return !inst->space && type_in(inst->type, types);
}

static const char *verify_choice(const accy_kernel *kernel, struct inst *inst) {
    const struct inst *x = operand_of(kernel, inst, 1), *y = operand_of(kernel, inst, 2);
    inst->type = x->type;
    inst->space = x->space;
    if (!is_value(operand_of(kernel, inst, 0), PREDICATES))
        return "the condition must be a predicate";
    return x->type == y->type && x->space == y->space ? NULL
                                                      : "the two choices must be of one type and space";
}

static const char *verify_table_op(const accy_kernel *kernel, struct inst *inst) {
    const struct op_info *info = &op_info[inst->op];
    if (inst->count != signature_arity(info->signature))
        return "wrong number of operands";
    if (info->signature == SIGNATURE_CHOICE)
        return verify_choice(kernel, inst);
    accy_type type = working_type(kernel, inst);
    for (uint32_t i = 0; i < inst->count; i++) {
        const struct inst *operand = operand_of(kernel, inst, i);
        if (info->signature == SIGNATURE_SHIFT && i == 1) {
            if (!is_value(operand, TYPE_BIT(ACCY_U32)))
                return "the second operand must be a u32";
        } else if (!is_value(operand, info->types)) {
            return "it does not take this type";
        } else if (operand->type != type) {
            return "the operands must be of one type";
        }
    }
    switch (info->signature) {
    case SIGNATURE_NULLARY:
    case SIGNATURE_TO_WORD: inst->type = ACCY_U32; break;
    case SIGNATURE_TO_F32: inst->type = ACCY_F32; break;
    case SIGNATURE_COMPARE: inst->type = ACCY_PRED; break;
    default: inst->type = (uint8_t)type; break;
    }
    return NULL;
}

/* Whether any parameter that the buffer may come from is declared ACCY_READ. Past the depth that it
 * follows, the oracle still catches the write. */
static bool is_read_only(const accy_kernel *kernel, const struct inst *buffer, int depth) {
    while (buffer->op == OP_SLICE || buffer->op == OP_VIEW)
        buffer = operand_of(kernel, buffer, 0);
    if (buffer->op == ACCY_OP_SELECT && depth > 0)
        return is_read_only(kernel, operand_of(kernel, buffer, 1), depth - 1) ||
               is_read_only(kernel, operand_of(kernel, buffer, 2), depth - 1);
    return buffer->op == OP_PARAM && kernel->params[buffer->imm].access == ACCY_READ;
}

static const char *verify_access(const accy_kernel *kernel, struct inst *inst) {
    enum { ATOMIC = 1 << ACCY_RELAXED };
    static const uint8_t orderings[OP_COUNT] = {
        [OP_LOAD] = 1 << ACCY_PLAIN | 1 << ACCY_READ_ONLY | ATOMIC | 1 << ACCY_ACQUIRE,
        [OP_STORE] = 1 << ACCY_PLAIN | ATOMIC | 1 << ACCY_RELEASE,
        [OP_ATOMIC] = ATOMIC | 1 << ACCY_ACQUIRE | 1 << ACCY_RELEASE | 1 << ACCY_ACQ_REL};
    const struct inst *buffer = operand_of(kernel, inst, 0);
    accy_type type = value_type(buffer->type);
    inst->type = inst->op == OP_STORE ? ACCY_NONE : (uint8_t)type;
    if (!buffer->space)
        return "the first operand must be a buffer";
    if (inst->ordering > ACCY_ACQ_REL || !(orderings[inst->op] >> inst->ordering & 1))
        return "it does not take this ordering";
    if (inst->ordering == ACCY_READ_ONLY && buffer->space != SPACE_GLOBAL)
        return "only global memory can be read-only";
    if (max_u64(inst->width, inst->vector) * accy_type_size(buffer->type) > MAX_VECTOR_BYTES)
        return "an access is at most 16 bytes wide";
    if (inst->width > 1 && inst->ordering >= ACCY_RELAXED)
        return "a vector access cannot acquire or release";
    if (inst->async && buffer->space != (inst->op == OP_LOAD ? SPACE_GLOBAL : SPACE_SHARED))
        return "an asynchronous copy goes from global memory to shared";
    if (inst->async && inst->width * accy_type_size(buffer->type) < 4)
        return "an asynchronous copy is at least 4 bytes wide";
    for (uint32_t i = 1; i < inst->count; i++)
        if (!is_value(operand_of(kernel, inst, i), TYPE_BIT(type)))
            return "the value must be of the buffer's type";
    if (inst->op != OP_LOAD && is_read_only(kernel, buffer, 8))
        return "the buffer is declared ACCY_READ";
    if (inst->op == OP_ATOMIC && !type_in(buffer->type, inst->atomic == ACCY_ATOMIC_ADD ? NUMBERS : INTEGERS))
        return "it does not take this type";
    return NULL;
}

static const char *verify_buffer_op(const accy_kernel *kernel, struct inst *inst) {
    const struct inst *buffer = operand_of(kernel, inst, 0);
    if (!buffer->space)
        return "the first operand must be a buffer";
    if (inst->op == OP_MISALIGNMENT) {
        inst->type = ACCY_U32;
        return NULL;
    }
    inst->space = buffer->space;
    if (inst->op == OP_VIEW)
        return is_element(inst->type) ? NULL : "memory cannot hold this type";
    inst->type = buffer->type;
    return is_value(operand_of(kernel, inst, 1), INTEGERS) ? NULL : "the index must be an integer";
}

const char *verify_inst(const accy_kernel *kernel, struct inst *inst) {
    if (op_info[inst->op].signature != SIGNATURE_CUSTOM)
        return verify_table_op(kernel, inst);
    const struct inst *x = operand_of(kernel, inst, 0), *y = operand_of(kernel, inst, 1);
    switch (inst->op) {
    case OP_CONST: return is_value(inst, NUMBERS | PREDICATES) ? NULL : "no value has this type";
    case OP_CAST: return is_value(x, NUMBERS) && is_value(inst, NUMBERS) ? NULL : "it converts only numbers";
    case OP_BITCAST:
        return is_value(x, NUMBERS) && is_value(inst, NUMBERS) &&
                       value_mask(x->type) == value_mask(inst->type)
                   ? NULL
                   : "it converts only numbers of one width";
    case OP_SLICE:
    case OP_VIEW:
    case OP_MISALIGNMENT: return verify_buffer_op(kernel, inst);
    case OP_LOAD:
    case OP_STORE:
    case OP_ATOMIC: return verify_access(kernel, inst);
    case OP_PREFETCH:
    case OP_PREFETCH_RANGE: return x->space == SPACE_GLOBAL ? NULL : "it takes a buffer in global memory";
    case OP_PART:
    case OP_GET:
    case OP_COPY: inst->type = x->type; return x->space ? "a region cannot carry a buffer" : NULL;
    case OP_VARIABLE: inst->type = x->type; return x->space ? "it cannot hold a buffer" : NULL;
    case OP_ASSIGN:
        return is_value(y, TYPE_BIT(x->type)) ? NULL : "a variable or carried value must keep its type";
    case OP_GUARD:
    case OP_WHILE: return is_value(x, PREDICATES) ? NULL : "the condition must be a predicate";
    default: return NULL;
    }
}

/* `ended` marks each instruction whose region is over. */
static const char *verify_nesting(accy_kernel *kernel, uint32_t at, uint32_t *open, uint32_t *depth,
                                  bool *ended) {
    struct inst *inst = &kernel->insts[at], *opener = &kernel->insts[open[*depth]];
    if (inst->op == OP_WHILE) {
        inst->imm = open[*depth];
        return opener->op == OP_LOOP ? NULL : "it must stand directly in a loop";
    }
    if (inst->op == OP_ELSE || inst->op == OP_END) {
        if (*depth == 0 || (inst->op == OP_ELSE && opener->op != OP_GUARD))
            return "it has no region to close";
        opener->imm = at;
        inst->imm = open[(*depth)--];
        for (uint64_t i = inst->imm; i < at; i++)
            ended[i] = true;
    }
    if (inst->op == OP_GUARD || inst->op == OP_LOOP || inst->op == OP_ELSE) {
        if (*depth == ACCY_MAX_NESTING)
            return "regions nest too deep";
        open[++*depth] = at;
    }
    return NULL;
}

accy_status verify_kernel(accy_kernel *kernel, accy_error *error) {
    bool *ended = calloc(kernel->inst_count, sizeof *ended);
    if (!ended)
        return out_of_memory(error);
    uint32_t open[ACCY_MAX_NESTING + 1] = {0}, depth = 0, at = 0;
    const char *broken = NULL;
    while (!broken && ++at < kernel->inst_count) {
        struct inst *inst = &kernel->insts[at];
        for (uint32_t i = 0; i < inst->count; i++) {
            uint32_t id = inst->operand[i];
            if (id >= at || ended[id] || !kernel->insts[id].type)
                broken = "an operand is not a value in scope";
        }
        broken = broken ? broken : verify_inst(kernel, inst);
        broken = broken ? broken : verify_nesting(kernel, at, open, &depth, ended);
    }
    free(ended);
    if (!broken && depth) {
        broken = "the region is never closed";
        at = open[depth];
    }
    if (!broken)
        return ACCY_OK;
    const struct inst *inst = &kernel->insts[at];
    return fail(error, ACCY_ERR_KERNEL, "%s: %s: %s", site_text(inst->site).text, op_info[inst->op].name,
                broken);
}
