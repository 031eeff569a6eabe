/* Shared arrays, slices, accesses and barriers. */
#include "ir/builder.h"

accy_val accy_shared_at(accy_builder *b, accy_site site, const char *name, accy_type type, uint32_t count) {
    uint64_t bytes = (uint64_t)count * accy_type_size(type);
    if (!is_safe_name(name, ""))
        builder_misuse(b, site, "a shared array's name must be a C identifier");
    else if (!bytes)
        builder_misuse(b, site, "shared array %s cannot be %u of %s", name, count, accy_type_name(type));
    if (builder_failed(b))
        return builder_value(b, site, 0);

    accy_kernel *kernel = b->kernel;
    uint32_t at = 0;
    while (at < kernel->shared_count && !same_text(kernel->shared[at].name, name))
        at++;
    if (at < kernel->shared_count) {
        if (kernel->shared[at].bytes != bytes)
            builder_misuse(b, site, "shared array %s is declared again with another size", name);
    } else if (at == ACCY_MAX_SHARED_ARRAYS) {
        builder_misuse(b, site, "a kernel has at most %u shared arrays", ACCY_MAX_SHARED_ARRAYS);
    } else if (kernel->shared_bytes + bytes > ACCY_MAX_SHARED_BYTES) {
        builder_misuse(b, site, "array %s takes shared memory past %u bytes", name, ACCY_MAX_SHARED_BYTES);
    } else {
        kernel->shared[kernel->shared_count++] =
            (struct shared_array){arena_text(&kernel->arena, name), kernel->shared_bytes, (uint32_t)bytes};
        kernel->shared_bytes += (uint32_t)round_up(bytes, MAX_VECTOR_BYTES);
        if (!kernel->shared[at].name)
            builder_out_of_memory(b);
    }
    struct inst inst = {
        .op = OP_SHARED, .type = (uint8_t)type, .space = SPACE_SHARED, .imm = at, .site = site};
    return builder_value(b, site, builder_emit(b, inst));
}

static uint32_t slice(accy_builder *b, accy_site site, uint32_t buffer, uint32_t index) {
    return builder_emit(b,
                        (struct inst){.op = OP_SLICE, .count = 2, .operand = {buffer, index}, .site = site});
}

/* A literal index is signed, so that -1 means the element before. */
accy_val accy_slice_at(accy_builder *b, accy_site site, accy_val buffer, accy_val offset) {
    uint32_t base = builder_resolve(b, site, buffer, ACCY_U32);
    return builder_value(b, site, slice(b, site, base, builder_resolve(b, site, offset, ACCY_I64)));
}

/* Whether the instruction is an integer constant that fits an access's own offset. */
static bool is_small_constant(const struct inst *inst, int64_t *value) {
    *value = inst->type == ACCY_I32 ? (int32_t)inst->imm : (int64_t)inst->imm;
    return inst->op == OP_CONST && type_in(inst->type, INTEGERS) && *value > -(1 << 24) && *value < 1 << 24;
}

/* An access to buffer[index], with the constant part of the index in its offset. */
static struct inst access_to(accy_builder *b, accy_site site, uint8_t op, accy_val buffer, accy_val index,
                             uint32_t width, accy_ordering ordering) {
    struct inst inst = {.op = op, .count = 1, .width = (uint8_t)width, .site = site};
    inst.ordering = (uint8_t)min_u64(ordering, UINT8_MAX);
    if (width != 1 && width != 2 && width != 4)
        builder_misuse(b, site, "an access is 1, 2 or 4 elements wide, not %u", width);
    uint32_t base = builder_resolve(b, site, buffer, ACCY_U32),
             at = builder_resolve(b, site, index, ACCY_I64);
    if (builder_failed(b))
        return inst;

    const struct inst *sum = &b->kernel->insts[at];
    int64_t offset = 0, size = accy_type_size(b->kernel->insts[base].type);
    /* Shared addresses wrap like a 32-bit index, so only there can a sum be split. */
    bool shared = b->kernel->insts[base].space == SPACE_SHARED;
    if (is_small_constant(sum, &offset)) {
        inst.operand[0] = base;
    } else if (shared && sum->op == ACCY_OP_ADD &&
               is_small_constant(operand_of(b->kernel, sum, 1), &offset)) {
        inst.operand[0] = slice(b, site, base, sum->operand[0]);
    } else {
        offset = 0;
        inst.operand[0] = slice(b, site, base, at);
    }
    inst.imm = (uint64_t)(offset * size);
    return inst;
}

static void add_operand(accy_builder *b, struct inst *inst, accy_val buffer, accy_val value) {
    inst->operand[inst->count++] = builder_resolve(b, inst->site, value, value_type(accy_type_of(b, buffer)));
}

/* Splits a relaxed vector, so that the oracle lets other threads in between its elements. */
static struct inst element_of(const accy_builder *b, struct inst access, uint32_t i) {
    access.imm += (uint64_t)i * accy_type_size(operand_of(b->kernel, &access, 0)->type);
    access.vector = i ? 0 : access.width;
    access.width = 1;
    if (access.op == OP_STORE) {
        access.operand[1] = access.operand[1 + i];
        memset(access.operand + 2, 0, (MAX_OPERANDS - 2) * sizeof *access.operand);
        access.count = 2;
    }
    return access;
}

static bool is_relaxed_vector(const accy_builder *b, const struct inst *access) {
    return !builder_failed(b) && access->ordering == ACCY_RELAXED && access->width > 1;
}

static void emit_load(accy_builder *b, struct inst inst, accy_val *values) {
    bool split = is_relaxed_vector(b, &inst);
    uint32_t load = split ? 0 : builder_emit(b, inst);
    for (uint32_t i = 0; i < inst.width && i < 4; i++) {
        struct inst part = {.op = OP_PART, .count = 1, .operand = {load}, .imm = i, .site = inst.site};
        uint32_t id = split ? builder_emit(b, element_of(b, inst, i)) : i ? builder_emit(b, part) : load;
        values[i] = builder_value(b, inst.site, id);
    }
}

static void emit_store(accy_builder *b, struct inst inst, accy_val buffer, const accy_val *values) {
    for (uint32_t i = 0; i < inst.width && !builder_failed(b); i++)
        add_operand(b, &inst, buffer, values[i]);
    if (is_relaxed_vector(b, &inst))
        for (uint32_t i = 0; i < inst.width; i++)
            builder_emit(b, element_of(b, inst, i));
    else
        builder_emit(b, inst);
}

void accy_load_vector_at(accy_builder *b, accy_site site, accy_val buffer, accy_val index, accy_val *values,
                         uint32_t width, accy_ordering ordering) {
    if (values)
        emit_load(b, access_to(b, site, OP_LOAD, buffer, index, width, ordering), values);
    else
        builder_misuse(b, site, "load: the array of values is NULL");
}

void accy_store_vector_at(accy_builder *b, accy_site site, accy_val buffer, accy_val index,
                          const accy_val *values, uint32_t width, accy_ordering ordering) {
    if (values)
        emit_store(b, access_to(b, site, OP_STORE, buffer, index, width, ordering), buffer, values);
    else
        builder_misuse(b, site, "store: the array of values is NULL");
}

void accy_copy_async_at(accy_builder *b, accy_site site, accy_val to, accy_val to_index, accy_val from,
                        accy_val from_index, uint32_t width) {
    struct inst load = access_to(b, site, OP_LOAD, from, from_index, width, ACCY_PLAIN);
    struct inst store = access_to(b, site, OP_STORE, to, to_index, width, ACCY_PLAIN);
    if (accy_type_of(b, to) != accy_type_of(b, from))
        builder_misuse(b, site, "an asynchronous copy needs two buffers of one type");
    load.async = store.async = true;
    accy_val values[4] = {{0}};
    emit_load(b, load, values);
    emit_store(b, store, to, values);
}

void accy_prefetch_at(accy_builder *b, accy_site site, accy_val buffer, accy_val index, uint32_t count) {
    struct inst inst = access_to(b, site, OP_PREFETCH, buffer, index, 1, ACCY_PLAIN);
    uint64_t bytes = (uint64_t)count * accy_type_size(accy_type_of(b, buffer));
    if (!count || bytes > ACCY_MAX_PREFETCH_BYTES)
        builder_misuse(b, site, "a prefetch takes from one element to %u bytes", ACCY_MAX_PREFETCH_BYTES);
    /* The instruction for a range takes whole vectors. */
    if (bytes >= MAX_VECTOR_BYTES) {
        inst.op = OP_PREFETCH_RANGE;
        inst.operand[inst.count++] = accy_const_at(b, site, ACCY_U32, bytes - bytes % MAX_VECTOR_BYTES).id;
    }
    builder_emit(b, inst);
}

accy_val accy_load_at(accy_builder *b, accy_site site, accy_val buffer, accy_val index,
                      accy_ordering ordering) {
    accy_val value = {0};
    accy_load_vector_at(b, site, buffer, index, &value, 1, ordering);
    return value;
}

void accy_store_at(accy_builder *b, accy_site site, accy_val buffer, accy_val index, accy_val value,
                   accy_ordering ordering) {
    accy_store_vector_at(b, site, buffer, index, &value, 1, ordering);
}

accy_val accy_atomic_at(accy_builder *b, accy_site site, accy_atomic_op op, accy_val buffer, accy_val index,
                        accy_val value, accy_ordering ordering) {
    if (op > ACCY_ATOMIC_EXCHANGE)
        builder_misuse(b, site, "there is no atomic op %u", op);
    struct inst inst = access_to(b, site, OP_ATOMIC, buffer, index, 1, ordering);
    inst.atomic = (uint8_t)op;
    add_operand(b, &inst, buffer, value);
    return builder_value(b, site, builder_emit(b, inst));
}

accy_val accy_compare_swap_at(accy_builder *b, accy_site site, accy_val buffer, accy_val index,
                              accy_val expected, accy_val value, accy_ordering ordering) {
    struct inst inst = access_to(b, site, OP_ATOMIC, buffer, index, 1, ordering);
    inst.atomic = ATOMIC_COMPARE_SWAP;
    add_operand(b, &inst, buffer, value);
    add_operand(b, &inst, buffer, expected);
    return builder_value(b, site, builder_emit(b, inst));
}

void accy_sync_at(accy_builder *b, accy_site site, accy_sync kind) {
    static const uint8_t ops[] = {[ACCY_SYNC_BLOCK] = OP_BARRIER,
                                  [ACCY_SYNC_WARP] = OP_WARP_BARRIER,
                                  [ACCY_SYNC_FENCE] = OP_FENCE,
                                  [ACCY_SYNC_COPIES] = OP_AWAIT_COPIES};
    if (kind < COUNT(ops))
        builder_emit(b, (struct inst){.op = ops[kind], .site = site});
    else
        builder_misuse(b, site, "there is no kind of barrier %u", kind);
}

/* Reports should name the caller's line, not this file's. */
#undef ACCY_HERE
#define ACCY_HERE site

/* The counter only grows: each barrier waits for the next multiple of the grid. */
void accy_grid_barrier_at(accy_builder *b, accy_site site, accy_val counter) {
    if (builder_failed(b))
        return;
    b->kernel->cooperative = true;
    accy_barrier(b);
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        accy_val arrived = accy_atomic_as(b, ACCY_ATOMIC_ADD, counter, 0, 1, ACCY_RELEASE);
        accy_val round = accy_add(b, accy_div(b, arrived, accy_blocks(b)), 1);
        accy_val goal = accy_mul(b, round, accy_blocks(b));
        ACCY_LOOP (b, NULL, 0) {
            accy_while(b, accy_lt(b, accy_load_as(b, counter, 0, ACCY_ACQUIRE), goal));
        }
    }
    accy_barrier(b);
}
