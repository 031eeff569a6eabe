/* A user's function is recorded as a small kernel whose parameters are its arguments. */
#include "ir/builder.h"

enum { FIRST_ARGUMENT = ACCY_MAX_PARAMS }; /* clear of the position of any real parameter */

struct record {
    const struct inst *insts;
    uint32_t count, result;
    uint64_t hash;
};

static accy_val parameters(accy_builder *b, accy_site site) {
    return accy_param_at(b, site, PARAMETERS, ACCY_U32, ACCY_READ);
}

/* Word by word, so that a block of any fields needs one alignment. */
accy_val accy_load_parameter_at(accy_builder *b, accy_site site, accy_type type, uint64_t offset) {
    uint32_t size = accy_type_size(type);
    if (!type_in(type, NUMBERS))
        builder_misuse(b, site, "a parameter is a 32- or 64-bit number, not %s", accy_type_name(type));
    if (offset % 4 || offset > ACCY_MAX_PARAMETER_BYTES - size)
        builder_misuse(b, site, "a parameter starts at a multiple of 4, and lies within %u bytes",
                       ACCY_MAX_PARAMETER_BYTES);
    accy_val words = parameters(b, site);
    accy_val bits = accy_load_at(b, site, words, accy_literal((int64_t)(offset / 4)), ACCY_READ_ONLY);
    if (size == 8) {
        accy_val high = accy_load_at(b, site, words, accy_literal((int64_t)(offset / 4 + 1)), ACCY_READ_ONLY);
        bits = accy_or(b, accy_cast(b, ACCY_U64, bits), accy_shl(b, accy_cast(b, ACCY_U64, high), 32));
    }
    return accy_bitcast_at(b, site, type, bits);
}

static accy_val replay(accy_builder *b, const accy_val *args, void *user) {
    const struct record *record = user;
    uint32_t *ids = builder_failed(b) ? NULL : arena_alloc(&b->scratch, record->count * sizeof *ids);
    if (!ids)
        return builder_value(b, ACCY_HERE, builder_out_of_memory(b));
    for (uint32_t at = 1; at < record->count; at++) {
        struct inst inst = record->insts[at];
        inst.uses = 0;
        for (uint32_t i = 0; i < inst.count; i++)
            inst.operand[i] = ids[inst.operand[i]];
        if (inst.op != OP_PARAM)
            ids[at] = builder_emit(b, inst);
        else
            ids[at] = builder_resolve(b, inst.site,
                                      inst.space ? parameters(b, inst.site) : args[inst.imm - FIRST_ARGUMENT],
                                      inst.type);
    }
    return builder_value(b, record->insts[record->result].site, ids[record->result]);
}

static bool is_parameters(const accy_kernel *kernel, const struct inst *inst) {
    return inst->op == OP_PARAM && inst->space && inst->type == ACCY_U32 &&
           kernel->params[inst->imm].access == ACCY_READ &&
           same_text(kernel->params[inst->imm].name, PARAMETERS);
}

static bool loads_parameter(const accy_kernel *kernel, const struct inst *inst) {
    return inst->op == OP_LOAD && inst->width == 1 && inst->imm < ACCY_MAX_PARAMETER_BYTES &&
           is_parameters(kernel, operand_of(kernel, inst, 0));
}

/* Lets the function build on stand-ins for its arguments, and refuses all but arithmetic, regions and
 * parameters. */
static void build(accy_builder *b, accy_function function, const struct function_type *type) {
    accy_site site = {"the function", 0};
    accy_val args[COUNT(type->args)] = {{0}};
    for (uint32_t i = 0; i < type->count; i++) {
        struct inst arg = {
            .op = OP_PARAM, .type = (uint8_t)type->args[i], .imm = FIRST_ARGUMENT + i, .site = site};
        args[i] = builder_value(b, site, builder_emit(b, arg));
    }
    uint32_t first = b->kernel->inst_count;
    uint32_t result = builder_resolve(b, site, function.build(b, args, function.user), type->result);
    if (builder_failed(b))
        return;
    for (const struct inst *inst = b->kernel->insts + first; inst < b->kernel->insts + b->kernel->inst_count;
         inst++) {
        enum op_kind kind = op_info[inst->op].kind;
        if (kind != KIND_PURE && kind != KIND_CONTROL && inst->op != OP_CONST &&
            !is_parameters(b->kernel, inst) && !loads_parameter(b->kernel, inst))
            builder_misuse(b, inst->site, "a function cannot use %s", op_info[inst->op].name);
    }
    const struct inst *last = &b->kernel->insts[result];
    if (last->type != type->result)
        builder_misuse(b, last->site, "the function gives %s, not %s", accy_type_name(last->type),
                       accy_type_name(type->result));
    b->kernel->result = result;
}

static uint64_t hash_kernel(const accy_kernel *kernel) {
    uint64_t hash = hash_number(HASH_START, kernel->result);
    for (const struct inst *inst = kernel->insts + 1; inst < kernel->insts + kernel->inst_count; inst++) {
        hash = hash_number(hash_number(hash_text(hash, op_info[inst->op].name), inst->type), inst->imm);
        for (uint32_t i = 0; i < inst->count; i++)
            hash = hash_number(hash, inst->operand[i]);
    }
    return hash;
}

/* The caller's file names need not outlive the call that makes the plan. */
static bool keep_sites(struct inst *insts, uint32_t count, struct arena *arena) {
    const char *last = NULL, *copy = NULL;
    for (uint32_t at = 1; at < count; at++) {
        const char *file = insts[at].site.file;
        if (file && file != last && !(copy = arena_text(arena, last = file)))
            return false;
        insts[at].site.file = file ? copy : NULL;
    }
    return true;
}

accy_status function_record(accy_function *function, const struct function_type *type, struct arena *arena,
                            accy_error *error) {
    if (!function->build || function->build == replay)
        return ACCY_OK;
    accy_builder *b = accy_builder_create("function", WARP_SIZE);
    accy_kernel *kernel = NULL;
    if (!builder_failed(b))
        build(b, *function, type);
    TRY(accy_builder_finish(b, &kernel, error));
    struct inst *insts = arena_copy(arena, kernel->insts, kernel->inst_count * sizeof *insts);
    struct record record = {insts, kernel->inst_count, kernel->result, hash_kernel(kernel)};
    accy_kernel_destroy(kernel);
    void *kept =
        insts && keep_sites(insts, record.count, arena) ? arena_copy(arena, &record, sizeof record) : NULL;
    if (!kept)
        return out_of_memory(error);
    *function = (accy_function){replay, kept};
    return ACCY_OK;
}

uint64_t function_hash(accy_function function) {
    return function.build == replay ? ((const struct record *)function.user)->hash : 0;
}

uint32_t function_parameter_words(accy_function function) {
    const struct record *record = function.user;
    uint64_t words = 0;
    for (uint32_t at = 1; function.build == replay && at < record->count; at++)
        if (record->insts[at].op == OP_LOAD)
            words = max_u64(words, record->insts[at].imm / 4 + 1);
    return (uint32_t)words;
}
