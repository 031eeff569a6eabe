#include "ir/ir.h"

#include <inttypes.h>

static void print_operand(struct text *out, const accy_kernel *kernel, uint32_t id) {
    const struct inst *inst = &kernel->insts[id];
    if (inst->op == OP_CONST)
        text_printf(out, inst->imm < 4096 ? "%" PRIu64 : "%#" PRIx64, inst->imm);
    else if (inst->op == OP_PARAM)
        text_put(out, kernel->params[inst->imm].name);
    else if (inst->op == OP_SHARED)
        text_put(out, kernel->shared[inst->imm].name);
    else
        text_printf(out, "%%%u", id);
}

static void print_inst(struct text *out, const accy_kernel *kernel, uint32_t id) {
    static const char *const orderings[] = {"", ".read_only", ".relaxed", ".acquire", ".release", ".acq_rel"};
    static const char *const atomics[] = {".add", ".min", ".max",      ".and",
                                          ".or",  ".xor", ".exchange", ".compare_swap"};
    const struct inst *inst = &kernel->insts[id];
    if (inst->type)
        text_printf(out, "%%%u: %s%s = ", id, accy_type_name(inst->type), inst->space ? "[]" : "");
    text_printf(out, "%s%s%s", op_info[inst->op].name, inst->op == OP_ATOMIC ? atomics[inst->atomic] : "",
                orderings[inst->ordering]);
    if (inst->async)
        text_put(out, ".async");
    if (inst->width > 1)
        text_printf(out, ".v%u", inst->width);
    for (uint32_t i = 0; i < inst->count; i++) {
        text_put(out, i ? ", " : " ");
        print_operand(out, kernel, inst->operand[i]);
        if (i == 0 && inst->width)
            text_printf(out, "[%" PRId64 "]",
                        (int64_t)inst->imm / accy_type_size(operand_of(kernel, inst, 0)->type));
    }
    if (inst->op == OP_LOGIC3 || inst->op == OP_PART)
        text_printf(out, ", %" PRIu64, inst->imm);
    text_put(out, "\n");
}

accy_status accy_kernel_ir(const accy_kernel *kernel, char **text, accy_error *error) {
    static const char *const accesses[] = {"scalar", "read", "write", "update"};
    if (!kernel || !text)
        return fail(error, ACCY_ERR_ARGUMENT, "the kernel or the place for its text is NULL");
    struct text out = {0};
    text_printf(&out, "kernel %s, %u threads\n", kernel->name, kernel->threads);
    for (const accy_param_info *param = kernel->params; param < kernel->params + kernel->param_count; param++)
        text_printf(&out, "  %s %s: %s%s\n", accesses[param->access], param->name,
                    accy_type_name(param->type), param->access ? "[]" : "");
    for (uint32_t i = 0; i < kernel->shared_count; i++)
        text_printf(&out, "  shared %s: %u bytes\n", kernel->shared[i].name, kernel->shared[i].bytes);
    int depth = 1;
    for (uint32_t id = 1; id < kernel->inst_count; id++) {
        uint8_t op = kernel->insts[id].op;
        if (op == OP_CONST || op == OP_PARAM || op == OP_SHARED)
            continue;
        depth -= op == OP_ELSE || op == OP_END;
        text_printf(&out, "%*s", 2 * depth, "");
        print_inst(&out, kernel, id);
        depth += op == OP_GUARD || op == OP_ELSE || op == OP_LOOP;
    }
    return text_finish(&out, text, error);
}
