/* The builder's life, and the one path by which instructions enter a kernel. */
#include "ir/builder.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Owners that no builder has. */
enum { MAX_HANDOUTS = 64 * ACCY_MAX_INSTRUCTIONS };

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

/* The C identifiers that the driver's compiler keeps for itself. Its own routines all begin with __. */
static bool is_reserved(const char *name) {
    static const char reserved[][16] = {"_", "A7", "WARP_SZ", "function_name", "inlined_at"};
    for (size_t i = 0; i < COUNT(reserved); i++)
        if (same_text(name, reserved[i]))
            return true;
    return strncmp(name, "__", 2) == 0;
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
    b->first_owner = FIRST_OWNER + (uint32_t)hash_number((uintptr_t)b, (uint64_t)now.tv_nsec) / 2;
    b->kernel->threads = threads;
    if (!is_safe_name(name, "") || is_reserved(name))
        set_error(&b->error, ACCY_ERR_KERNEL,
                  "a kernel's name must be a C identifier that PTX allows, with no __ at its start");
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
    free(b->handouts);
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

#undef accy_literal
accy_val accy_literal(int64_t value) {
    return literal_value(value);
}

static struct place place_at(const accy_builder *b, uint32_t depth) {
    return (struct place){depth, b->regions[depth].opener};
}

static bool is_open(const accy_builder *b, struct place place) {
    return place.depth <= b->depth && b->regions[place.depth].opener == place.opener;
}

static bool grow_handouts(accy_builder *b, accy_site site) {
    uint32_t capacity = b->handout_capacity ? 2 * b->handout_capacity : 512;
    if (capacity > MAX_HANDOUTS)
        return builder_misuse(b, site, "a builder gives out at most %u values", MAX_HANDOUTS);
    struct handout *handouts = realloc(b->handouts, capacity * sizeof *handouts);
    if (!handouts)
        return builder_out_of_memory(b);
    b->handouts = handouts;
    b->handout_capacity = capacity;
    return true;
}

accy_val builder_value(accy_builder *b, accy_site site, uint32_t id) {
    if (!id || builder_failed(b) || (b->handout_count == b->handout_capacity && !grow_handouts(b, site)))
        return (accy_val){0, NO_OWNER};
    b->handouts[b->handout_count] = (struct handout){id, place_at(b, b->depth), site};
    return (accy_val){id, b->first_owner + b->handout_count++};
}

/* NULL for a value that this builder did not give. */
static const struct handout *handout_of(const accy_builder *b, accy_val value) {
    uint32_t index = value.owner - b->first_owner;
    return index < b->handout_count && b->handouts[index].id == value.id ? &b->handouts[index] : NULL;
}

accy_type accy_type_of(const accy_builder *b, accy_val value) {
    return builder_failed(b) || !handout_of(b, value) ? ACCY_NONE : b->kernel->insts[value.id].type;
}

static uint32_t resolve_handout(accy_builder *b, accy_site site, accy_val value, bool variable) {
    const struct handout *handout = handout_of(b, value);
    if (value.owner == NO_OWNER)
        return builder_misuse(b, site, "an operand was never given a value");
    if (!handout)
        return builder_misuse(b, site, "an operand comes from another builder");
    const struct inst *inst = &b->kernel->insts[value.id];
    if ((inst->op == OP_VARIABLE) != variable)
        return builder_misuse(b, site,
                              "only accy_get and accy_set take a variable, and they take nothing else");
    if (is_open(b, handout->place))
        return value.id;
    const char *cure =
        variable      ? "call accy_variable before the region"
        : inst->space ? "make the buffer before the region, or choose it with accy_select"
        : b->kernel->insts[handout->place.opener].op == OP_LOOP
            ? "carry it in the array of its ACCY_FOLD or ACCY_LOOP, or keep it in an accy_variable"
            : "carry it with ACCY_GUARD_WITH, or keep it in an accy_variable";
    return builder_misuse(b, site, "a value is used outside the region where %s made it: %s",
                          site_text(handout->site).text, cure);
}

uint32_t builder_resolve_variable(accy_builder *b, accy_site site, accy_var variable) {
    return builder_failed(b) ? 0 : resolve_handout(b, site, variable.cell, true);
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
    return resolve_handout(b, site, value, false);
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
        if (!is_open(b, b->notes[*link].place))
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
    b->statements += !inst->type;
    b->notes[id] = (struct note){place_at(b, kind == KIND_LEAF ? 0 : b->depth), 0};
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
