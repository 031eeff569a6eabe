/* Each value gets a virtual register of its own; allocation and scheduling are the driver's job. */
#include "ir/ops.h"
#include "ptx/ptx.h"

#include <inttypes.h>
#include <stdlib.h>

enum { CACHE_LINE_BYTES = 128 };

enum bank { BANK_PRED, BANK_B32, BANK_B64, BANK_F32, BANK_F64, BANK_COUNT };
static const struct {
    const char *prefix, *type, *bits;
} banks[] = {{"%p", "pred", "pred"},
             {"%r", "b32", "b32"},
             {"%rd", "b64", "b64"},
             {"%f", "f32", "b32"},
             {"%fd", "f64", "b64"}};

struct emitter {
    struct text *out;
    const accy_kernel *kernel;
    const struct ptx_target *target;
    uint32_t *registers; /* each value's number in its bank */
    const struct inst *inst;
    uint32_t id;
};

static enum bank bank_of(const struct inst *inst) {
    if (inst->space)
        return inst->space == SPACE_GLOBAL ? BANK_B64 : BANK_B32;
    switch (inst->type) {
    case ACCY_PRED: return BANK_PRED;
    case ACCY_F32: return BANK_F32;
    case ACCY_F64: return BANK_F64;
    default: return accy_type_size(inst->type) == 8 ? BANK_B64 : BANK_B32;
    }
}

static bool is_immediate(const struct inst *inst) {
    return inst->op == OP_CONST && inst->type != ACCY_PRED;
}

static void put_value(struct emitter *e, uint32_t id) {
    const struct inst *inst = &e->kernel->insts[id];
    if (!is_immediate(inst)) {
        text_put(e->out, banks[bank_of(inst)].prefix);
        text_number(e->out, e->registers[id]);
    } else if (type_in(inst->type, FLOATS)) {
        text_printf(e->out, inst->type == ACCY_F32 ? "0f%08" PRIX64 : "0d%016" PRIX64, inst->imm);
    } else if (inst->imm < 1 << 16) {
        text_number(e->out, inst->imm);
    } else {
        text_printf(e->out, "0x%" PRIx64, inst->imm);
    }
}

/* PTX calls signed types s. Narrow floats are only moved, as their bits. */
static const char *ptx_type(accy_type type) {
    static const char *const names[TYPE_COUNT] = {
        [ACCY_I8] = "s8", [ACCY_I16] = "s16", [ACCY_I32] = "s32", [ACCY_I64] = "s64"};
    return names[type]
               ? names[type]
               : accy_type_name(type_in(type, NARROW_FLOATS) ? unsigned_type(accy_type_size(type)) : type);
}

static void put_address(struct emitter *e, const struct inst *access, uint64_t offset) {
    text_put(e->out, "[");
    put_value(e, access->operand[0]);
    if (access->imm + offset)
        text_printf(e->out, "+%" PRId64, (int64_t)(access->imm + offset));
    text_put(e->out, "]");
}

static uint32_t elements_of(const struct inst *access) {
    return access->vector ? access->vector : access->width;
}

/* The registers that a load fills or a store reads. */
static void put_elements(struct emitter *e) {
    const struct inst *inst = e->inst;
    uint32_t count = elements_of(inst);
    for (uint32_t i = 0; i < count; i++) {
        text_put(e->out, i ? ", " : count > 1 ? "{" : "");
        put_value(e, inst->op == OP_LOAD ? e->id + i
                     : inst->vector      ? inst[i].operand[1]
                                         : inst->operand[i + 1]);
    }
    text_put(e->out, count > 1 ? "}" : "");
}

static void put_access_modifiers(struct emitter *e) {
    static const char *const orderings[] = {"", "", ".relaxed", ".acquire", ".release", ".acq_rel"};
    const struct inst *inst = e->inst;
    bool global = operand_of(e->kernel, inst, 0)->space == SPACE_GLOBAL;
    text_put(e->out, orderings[inst->ordering]);
    if (inst->ordering >= ACCY_RELAXED)
        text_put(e->out, global ? ".gpu" : ".cta");
    text_put(e->out, !global ? ".shared" : inst->ordering == ACCY_READ_ONLY ? ".global.nc" : ".global");
    text_put(e->out, elements_of(inst) == 4 ? ".v4" : elements_of(inst) == 2 ? ".v2" : "");
}

/* Beside the codes of the op table: $r the result's type, $a an access's address, $m its modifiers,
 * $e its element type and $v its elements. */
static void put_code(struct emitter *e, char code) {
    const struct inst *inst = e->inst, *first = operand_of(e->kernel, inst, 0);
    switch (code) {
    case 'd': put_value(e, e->id); break;
    case 't': text_put(e->out, ptx_type(working_type(e->kernel, inst))); break;
    case 'r': text_put(e->out, ptx_type(inst->type)); break;
    case 'b':
        text_put(e->out, banks[bank_of(operand_of(e->kernel, inst, inst->op == ACCY_OP_SELECT))].bits);
        break;
    case 'i': text_printf(e->out, "%" PRId64, (int64_t)inst->imm); break;
    case 'a': put_address(e, inst, 0); break;
    case 'm': put_access_modifiers(e); break;
    case 'e': text_put(e->out, ptx_type(first->type)); break;
    case 'v': put_elements(e); break;
    default: put_value(e, inst->operand[code - '0']); break;
    }
}

static void put(struct emitter *e, const char *pattern) {
    for (const char *code; (code = strchr(pattern, '$')); pattern = code + 2) {
        text_append(e->out, pattern, (size_t)(code - pattern));
        put_code(e, code[1]);
    }
    text_put(e->out, pattern);
}

static void line(struct emitter *e, const char *pattern) {
    text_put(e->out, "\t");
    put(e, pattern);
    text_put(e->out, *pattern == '{' ? "\n" : ";\n");
}

static void emit_cast(struct emitter *e) {
    accy_type from = working_type(e->kernel, e->inst), to = e->inst->type;
    if (type_in(to, FLOATS))
        line(e, from == ACCY_F32 ? "cvt.$r.$t $d, $0" : "cvt.rn.$r.$t $d, $0");
    else if (type_in(from, FLOATS))
        line(e, "cvt.rzi.$r.$t $d, $0");
    else
        line(e, accy_type_size(from) == accy_type_size(to) ? "mov.$b $d, $0" : "cvt.$r.$t $d, $0");
}

static void emit_slice(struct emitter *e) {
    const struct inst *index = operand_of(e->kernel, e->inst, 1);
    bool wide_index = accy_type_size(index->type) == 8;
    uint32_t size = accy_type_size(e->inst->type);
    if (e->inst->space == SPACE_GLOBAL && !wide_index) {
        /* ptxas makes one instruction of this pair, and up to four of mad.wide. */
        put(e, index->type == ACCY_I32 ? "\tmul.wide.s32 $d, $1, " : "\tmul.wide.u32 $d, $1, ");
        text_number(e->out, size);
        put(e, ";\n\tadd.s64 $d, $d, $0;\n");
        return;
    }
    if (e->inst->space == SPACE_GLOBAL) {
        put(e, "\tmad.lo.u64 $d, $1, ");
    } else if (wide_index) {
        line(e, "cvt.u32.u64 $d, $1");
        put(e, "\tmad.lo.u32 $d, $d, ");
    } else {
        put(e, "\tmad.lo.u32 $d, $1, ");
    }
    text_number(e->out, size);
    put(e, ", $0;\n");
}

static void emit_atomic(struct emitter *e) {
    static const char *const names[] = {"add", "min", "max", "and", "or", "xor", "exch", "cas"};
    const struct inst *inst = e->inst;
    bool reduction = !inst->uses && inst->atomic < ACCY_ATOMIC_EXCHANGE &&
                     (inst->ordering == ACCY_RELAXED || inst->ordering == ACCY_RELEASE);
    const char *type = inst->atomic >= ACCY_ATOMIC_AND                             ? banks[bank_of(inst)].bits
                       : inst->atomic == ACCY_ATOMIC_ADD && inst->type == ACCY_I64 ? "u64"
                                                                                   : NULL;
    put(e, reduction ? "\tred$m." : "\tatom$m.");
    text_printf(e->out, "%s.", names[inst->atomic]);
    put(e, type ? type : "$r");
    put(e, reduction                             ? " $a, $1;\n"
           : inst->atomic == ATOMIC_COMPARE_SWAP ? " $d, $a, $2, $1;\n"
                                                 : " $d, $a, $1;\n");
}

static void emit_butterfly(struct emitter *e) {
    const char *name = e->inst->op == ACCY_OP_WARP_SUM   ? "add"
                       : e->inst->op == ACCY_OP_WARP_MIN ? "min"
                                                         : "max";
    line(e, "mov.b32 $d, $0");
    for (uint32_t distance = WARP_SIZE / 2; distance; distance /= 2) {
        put(e, "\tshfl.sync.bfly.b32 %r0, $d, ");
        text_printf(e->out, "%u, 31, -1;\n\t%s", distance, name);
        put(e, ".$t $d, $d, %r0;\n");
    }
}

static void emit_line_prefetches(struct emitter *e) {
    for (uint64_t at = 0; at < operand_of(e->kernel, e->inst, 1)->imm; at += CACHE_LINE_BYTES) {
        text_put(e->out, "\tprefetch.global.L2 ");
        put_address(e, e->inst, at);
        text_put(e->out, ";\n");
    }
}

static void emit_nothing(struct emitter *e) {
    (void)e;
}

#define LATER_ROW(op, arch, version, stand_in) [op] = {arch, version, stand_in},
static const struct {
    uint8_t arch, version;
    void (*stand_in)(struct emitter *e);
} later_ops[OP_COUNT] = {LATER_OPS(LATER_ROW)};

static bool has_instruction(const struct ptx_target *target, uint8_t op) {
    return target->arch >= later_ops[op].arch && target->version >= later_ops[op].version;
}

static void emit_access(struct emitter *e) {
    const struct inst *inst = e->inst;
    if (!inst->async || !has_instruction(e->target, OP_AWAIT_COPIES)) {
        line(e, inst->op == OP_LOAD ? "ld$m.$e $v, $a" : "st$m.$e $a, $v");
        e->id += inst->vector ? inst->vector - 1u : 0;
    } else if (inst->op == OP_STORE) {
        uint32_t bytes = inst->width * accy_type_size(operand_of(e->kernel, inst, 0)->type);
        /* Only a whole vector can go past the L1 cache. */
        put(e, bytes == MAX_VECTOR_BYTES ? "\tcp.async.cg.shared.global $a, "
                                         : "\tcp.async.ca.shared.global $a, ");
        put_address(e, operand_of(e->kernel, inst, 1), 0);
        text_printf(e->out, ", %u;\n", bytes);
    }
}

/* A label is named after the instruction that it stands before or, for an END, after. */
static void emit_control(struct emitter *e) {
    const struct inst *inst = e->inst, *partner = &e->kernel->insts[inst->imm];
    if (inst->op == OP_GUARD || inst->op == OP_WHILE) {
        put(e, "\t@!$0 ");
        text_printf(e->out, "bra $$L%" PRIu64 ";\n", inst->op == OP_GUARD ? inst->imm : partner->imm);
        return;
    }
    if (inst->op == OP_ELSE || (inst->op == OP_END && partner->op == OP_LOOP))
        text_printf(e->out, "\tbra $$L%" PRIu64 ";\n", inst->imm);
    text_printf(e->out, "$$L%u:\n", e->id);
    /* Authors unroll in C. The driver's unrolling would only cost registers and compile time. */
    if (inst->op == OP_LOOP)
        text_put(e->out, "\t.pragma \"nounroll\";\n");
}

static void emit_leaf(struct emitter *e) {
    const struct inst *inst = e->inst;
    if (inst->op == OP_PARAM) {
        put(e, inst->space ? "\tld.param.u64 $d, " : "\tld.param.$r $d, ");
        text_printf(e->out, "[$%s];\n", e->kernel->params[inst->imm].name);
        if (inst->space)
            line(e, "cvta.to.global.u64 $d, $d");
    } else if (inst->op == OP_SHARED) {
        const struct shared_array *array = &e->kernel->shared[inst->imm];
        put(e, "\tmov.u32 $d, ");
        text_printf(e->out, "$$%s; // %s\n", ptx_dynamic_shared_bytes(e->kernel) ? "dynamic" : "shared",
                    array->name);
        if (array->offset) {
            put(e, "\tadd.u32 $d, $d, ");
            text_printf(e->out, "%u;\n", array->offset);
        }
    } else if (inst->type == ACCY_PRED) {
        line(e, "setp.ne.u32 $d, $i, 0");
    }
}

static void emit_inst(struct emitter *e) {
    const struct inst *inst = e->inst;
    const struct op_info *info = &op_info[inst->op];
    bool on_floats = info->float_ptx && type_in(working_type(e->kernel, inst), FLOATS);
    if (!has_instruction(e->target, inst->op)) {
        later_ops[inst->op].stand_in(e);
    } else if (info->ptx) {
        if (*info->ptx)
            line(e, on_floats ? info->float_ptx : info->ptx);
    } else if (info->kind == KIND_LEAF) {
        emit_leaf(e);
    } else if (info->kind == KIND_CONTROL) {
        emit_control(e);
    } else if (inst->op == OP_CAST) {
        emit_cast(e);
    } else if (inst->op == OP_SLICE) {
        emit_slice(e);
    } else if (inst->op == OP_MISALIGNMENT) {
        line(e,
             operand_of(e->kernel, inst, 0)->space == SPACE_GLOBAL ? "cvt.u32.u64 $d, $0" : "mov.b32 $d, $0");
        line(e, "and.b32 $d, $d, 15");
    } else if (inst->op == OP_ATOMIC) {
        emit_atomic(e);
    } else {
        emit_access(e);
    }
}

/* Parameters start with $, and labels and shared memory with $$, so that no user's name can meet a reserved
 * one. */
static void emit_signature(struct text *out, const accy_kernel *kernel) {
    text_printf(out, "\n.visible .entry %s(", kernel->name);
    for (uint32_t i = 0; i < kernel->param_count; i++) {
        const accy_param_info *param = &kernel->params[i];
        text_printf(out, "%s\n\t.param .%s $%s", i ? "," : "", param->access ? "u64" : ptx_type(param->type),
                    param->name);
    }
    text_printf(out, ")\n.maxntid %u, 1, 1\n", kernel->threads);
}

static void emit_entry(struct emitter *e) {
    const accy_kernel *kernel = e->kernel;
    uint32_t used[BANK_COUNT] = {[BANK_B32] = 1}; /* %r0 is scratch */
    for (uint32_t id = 1; id < kernel->inst_count; id++)
        if (kernel->insts[id].type && !is_immediate(&kernel->insts[id]))
            e->registers[id] = used[bank_of(&kernel->insts[id])]++;

    emit_signature(e->out, kernel);
    uint64_t min_blocks =
        min_u64(min_u64(kernel->min_blocks, e->target->resident_threads / kernel->threads), 16);
    if (min_blocks)
        text_printf(e->out, ".minnctapersm %" PRIu64 "\n", min_blocks);
    text_put(e->out, "{\n");
    for (int bank = 0; bank < BANK_COUNT; bank++)
        if (used[bank])
            text_printf(e->out, "\t.reg .%s %s<%u>;\n", banks[bank].type, banks[bank].prefix, used[bank]);
    if (kernel->shared_bytes && !ptx_dynamic_shared_bytes(kernel))
        text_printf(e->out, "\t.shared .align 16 .b8 $$shared[%u];\n", kernel->shared_bytes);
    text_put(e->out, "\n");
    for (e->id = 1; e->id < kernel->inst_count; e->id++) {
        e->inst = &kernel->insts[e->id];
        emit_inst(e);
    }
    text_put(e->out, "\tret;\n}\n");
}

accy_status ptx_module(const accy_kernel *const *kernels, uint32_t count, const struct ptx_target *target,
                       char **text, accy_error *error) {
    struct text out = {0};
    text_printf(&out, "// Generated by accy.\n.version %u.%u\n.target sm_%u\n.address_size 64\n",
                target->version / 10, target->version % 10, target->arch);
    bool dynamic = false;
    for (uint32_t i = 0; i < count; i++)
        dynamic = dynamic || ptx_dynamic_shared_bytes(kernels[i]);
    if (dynamic)
        text_put(&out, "\n.extern .shared .align 16 .b8 $$dynamic[];\n");
    for (uint32_t i = 0; i < count && !out.failed; i++) {
        struct emitter e = {.out = &out, .kernel = kernels[i], .target = target};
        e.registers = calloc(e.kernel->inst_count, sizeof *e.registers);
        out.failed = !e.registers;
        if (e.registers)
            emit_entry(&e);
        free(e.registers);
    }
    return text_finish(&out, text, error);
}

accy_status accy_kernel_ptx(const accy_kernel *kernel, uint32_t arch, char **text, accy_error *error) {
    const struct ptx_target *target = NULL;
    if (!kernel || !text)
        return fail(error, ACCY_ERR_ARGUMENT, "the kernel or the place for its text is NULL");
    TRY(ptx_target_for(arch, 0, &target, error));
    return ptx_module(&kernel, 1, target, text, error);
}
