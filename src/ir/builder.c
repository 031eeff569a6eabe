/* The builder's life, and the one path by which instructions enter a kernel. */
#include "ir/builder.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Owners that no builder has. */
enum { NO_OWNER, POSITIVE_LITERAL, NEGATIVE_LITERAL, WIDE_LITERAL, FIRST_OWNER };

uint32_t builder_misuse(accy_builder *b, accy_site site, const char *format, ...) {
    if (builder_failed(b))
        return 0;
    char cause[512];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    set_error(&b->error, ACCY_ERR_KERNEL, "%s: %s", site_text(site).text, cause);
    return 0;
}

uint32_t builder_out_of_memory(accy_builder *b) {
    if (!builder_failed(b))
        (void)out_of_memory(&b->error);
    return 0;
}

static bool grow(accy_builder *b) {
    uint32_t capacity = b->capacity ? 2 * b->capacity : 512;
    struct inst *insts = realloc(b->kernel->insts, capacity * sizeof *insts);
    if (insts)
        b->kernel->insts = insts;
    struct note *notes = insts ? realloc(b->notes, capacity * sizeof *notes) : NULL;
    if (!notes)
        return builder_out_of_memory(b);
    b->notes = notes;
    b->capacity = capacity;
    return true;
}

/* The C identifiers that the driver's compiler keeps for itself. */
static bool is_reserved(const char *name) {
    static const char reserved[][16] = {"_", "A7", "WARP_SZ", "function_name", "inlined_at"};
    for (size_t i = 0; i < COUNT(reserved); i++)
        if (same_text(name, reserved[i]))
            return true;
    return false;
}

accy_builder *accy_builder_create(const char *name, uint32_t threads) {
    accy_builder *b = calloc(1, sizeof *b);
    if (!b || !(b->kernel = calloc(1, sizeof *b->kernel))) {
        free(b);
        return NULL;
    }
    /* The time tells apart two builders that had the same address in turn. */
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    b->owner = (uint32_t)hash_number((uintptr_t)b, (uint64_t)now.tv_nsec) | FIRST_OWNER;
    b->kernel->threads = threads;
    if (!is_safe_name(name, "") || is_reserved(name))
        set_error(&b->error, ACCY_ERR_KERNEL, "a kernel's name must be a C identifier that PTX allows");
    else if (!threads || threads % WARP_SIZE || threads > MAX_THREADS)
        set_error(&b->error, ACCY_ERR_KERNEL, "%s: %u threads is not a multiple of 32 up to 1024", name,
                  threads);
    else if (!(b->kernel->name = arena_text(&b->kernel->arena, name)))
        builder_out_of_memory(b);
    else if (grow(b)) {
        b->kernel->insts[b->kernel->inst_count++] = (struct inst){0};
        b->notes[0] = (struct note){0};
    }
    return b;
}

accy_status accy_builder_finish(accy_builder *b, accy_kernel **kernel, accy_error *error) {
    if (kernel)
        *kernel = NULL;
    if (!b)
        return out_of_memory(error);
    if (!kernel)
        accy_builder_refuse(b, "accy_builder_finish has no place for the kernel");
    if (!b->error.status && !schedule_kernel(b->kernel, &b->error))
        (void)verify_kernel(b->kernel, &b->error);
    accy_status status = pass_error(error, &b->error);
    if (status || !kernel)
        accy_kernel_destroy(b->kernel);
    else
        *kernel = b->kernel;
    arena_free(&b->scratch);
    free(b->notes);
    free(b);
    return status;
}

void accy_kernel_destroy(accy_kernel *kernel) {
    if (!kernel)
        return;
    arena_free(&kernel->arena);
    free(kernel->insts);
    free(kernel);
}

void accy_builder_refuse(accy_builder *b, const char *message) {
    if (!builder_failed(b))
        set_error(&b->error, ACCY_ERR_ARGUMENT, "%s", message ? message : "the kernel's body refused");
}

void accy_builder_min_blocks(accy_builder *b, uint32_t blocks) {
    if (b)
        b->kernel->min_blocks = blocks;
}

uint32_t accy_builder_threads(const accy_builder *b) {
    return builder_failed(b) ? WARP_SIZE : b->kernel->threads;
}

accy_val accy_literal(int64_t value) {
    if (value < INT32_MIN || value > UINT32_MAX)
        return (accy_val){0, WIDE_LITERAL};
    return (accy_val){(uint32_t)value, value < 0 ? NEGATIVE_LITERAL : POSITIVE_LITERAL};
}

accy_type accy_type_of(const accy_builder *b, accy_val value) {
    if (builder_failed(b) || value.owner != b->owner || value.id >= b->kernel->inst_count)
        return ACCY_NONE;
    return b->kernel->insts[value.id].type;
}

static bool in_scope(const accy_builder *b, uint32_t id) {
    const struct note *note = &b->notes[id];
    return note->depth <= b->depth && b->regions[note->depth].opener == note->region;
}

uint32_t builder_resolve(accy_builder *b, accy_site site, accy_val value, accy_type literal_type) {
    if (builder_failed(b))
        return 0;
    if (value.owner == POSITIVE_LITERAL || value.owner == NEGATIVE_LITERAL) {
        int64_t number = value.owner == NEGATIVE_LITERAL ? (int64_t)(int32_t)value.id : (int64_t)value.id;
        if (type_in(literal_type, FLOATS))
            return accy_float_at(b, site, literal_type, (double)number).id;
        uint64_t bits = literal_type == ACCY_PRED ? number != 0 : (uint64_t)number;
        return accy_const_at(b, site, literal_type ? literal_type : ACCY_U32, bits).id;
    }
    if (value.owner == WIDE_LITERAL)
        return builder_misuse(b, site, "an integer of more than 32 bits needs accy_const");
    if (value.owner == NO_OWNER)
        return builder_misuse(b, site, "an operand was never given a value");
    if (!accy_type_of(b, value))
        return builder_misuse(b, site, "an operand comes from another builder");
    if (!in_scope(b, value.id))
        return builder_misuse(b, site, "a value is used outside the region where %s made it",
                              site_text(b->kernel->insts[value.id].site).text);
    return value.id;
}

static uint32_t *bucket_of(accy_builder *b, const struct inst *inst) {
    uint64_t hash = inst->imm * 31 + (uint64_t)inst->op * 16 + inst->type;
    for (uint32_t i = 0; i < inst->count; i++)
        hash = (hash * UINT64_C(0x9e3779b97f4a7c15)) + inst->operand[i];
    return &b->buckets[((hash * UINT64_C(0x9e3779b97f4a7c15)) >> 32) % SHARING_BUCKETS];
}

/* Unlinks the values of ended regions on its way, or equal ones in many regions would take square time. */
static uint32_t find_equal(accy_builder *b, const struct inst *inst) {
    for (uint32_t *link = bucket_of(b, inst); *link;) {
        const struct inst *old = &b->kernel->insts[*link];
        if (!in_scope(b, *link))
            *link = b->notes[*link].next_in_bucket;
        else if (old->op == inst->op && old->type == inst->type && old->imm == inst->imm &&
                 !memcmp(old->operand, inst->operand, sizeof old->operand))
            return *link;
        else
            link = &b->notes[*link].next_in_bucket;
    }
    return 0;
}

static uint32_t report_types(accy_builder *b, const struct inst *inst, const char *rule) {
    char types[MAX_OPERANDS * 16] = "none";
    for (uint32_t i = 0, used = 0; i < inst->count; i++) {
        const struct inst *operand = operand_of(b->kernel, inst, i);
        used += (uint32_t)snprintf(types + used, sizeof types - used, "%s%s%s", i ? ", " : "",
                                   accy_type_name(operand->type), operand->space ? " buffer" : "");
    }
    return builder_misuse(b, inst->site, "%s: %s (operands: %s)", op_info[inst->op].name, rule, types);
}

static uint32_t append(accy_builder *b, const struct inst *inst) {
    uint32_t id = b->kernel->inst_count;
    enum op_kind kind = op_info[inst->op].kind;
    if (id > ACCY_MAX_INSTRUCTIONS)
        return builder_misuse(b, inst->site, "a kernel has at most %u instructions", ACCY_MAX_INSTRUCTIONS);
    if (id == b->capacity && !grow(b))
        return 0;
    b->kernel->insts[b->kernel->inst_count++] = *inst;
    uint32_t depth = kind == KIND_LEAF ? 0 : b->depth;
    b->notes[id] = (struct note){depth, b->regions[depth].opener, 0};
    if (kind <= KIND_LEAF) {
        b->notes[id].next_in_bucket = *bucket_of(b, inst);
        *bucket_of(b, inst) = id;
    }
    return id;
}

uint32_t builder_emit(accy_builder *b, struct inst inst) {
    if (builder_failed(b))
        return 0;
    const char *rule = verify_inst(b->kernel, &inst);
    if (rule)
        return report_types(b, &inst, rule);
    enum op_kind kind = op_info[inst.op].kind;
    uint32_t id = kind == KIND_PURE ? simplify(b, &inst) : 0;
    if (!id && kind <= KIND_LEAF)
        id = find_equal(b, &inst);
    if (id || builder_failed(b))
        return id;

    bool opens = inst.op == OP_GUARD || inst.op == OP_LOOP;
    if (opens && b->depth == ACCY_MAX_NESTING)
        return builder_misuse(b, inst.site, "regions nest at most %u deep", ACCY_MAX_NESTING);
    id = append(b, &inst);
    if (opens)
        b->regions[++b->depth] = (struct region){.opener = id};
    else if (inst.op == OP_ELSE)
        b->regions[b->depth].opener = id;
    else if (inst.op == OP_END)
        b->depth--;
    return id;
}
