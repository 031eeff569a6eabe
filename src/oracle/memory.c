/* Loads, stores and atomics, each checked against the buffer that it goes through. */
#include "oracle/machine.h"

#include <inttypes.h>

void run_slice(const struct inst *inst, accy_type index_type, uint64_t *restrict out, const uint64_t *buffer,
               const uint64_t *index) {
    uint64_t mask = offset_mask(inst->space), sign = index_type == ACCY_I32 ? UINT64_C(1) << 31 : 0;
    int shift = __builtin_ctz(accy_type_size(inst->type));
    EACH_LANE (lane)
        out[lane] =
            (buffer[lane] & ~mask) | ((buffer[lane] + (((index[lane] ^ sign) - sign) << shift)) & mask);
}

/* Finds each active lane's bytes. */
static accy_status resolve(const struct launch *launch, const struct warp *warp, struct access *access) {
    const uint64_t *address = slot_of(launch, warp, launch->program->steps[warp->pc].operand[0]);
    const struct region *regions = warp->block->regions;
    uint64_t mask = offset_mask(access->buffer->space), bytes = access->bytes, shift = access->inst->imm;
    bool writes = access->inst->op != OP_LOAD;
    struct lane_access *next = access->lanes;
    EACH_ACTIVE_LANE (lane, warp->mask) {
        const struct region *region = &regions[address[lane] >> OFFSET_BITS];
        uint64_t offset = (address[lane] + shift) & mask;
        if (offset + bytes > region->bytes)
            return report_access(launch, warp, lane, "is outside its %" PRIu64 " elements",
                                 region->bytes / accy_type_size(access->buffer->type));
        unsigned char *at = region->data + offset;
        if ((uintptr_t)at & (bytes - 1))
            return report_access(launch, warp, lane, "is not aligned to %" PRIu64 " bytes", bytes);
        if (writes && !region->writable)
            return report_access(launch, warp, lane, "is declared ACCY_READ");
        *next++ = (struct lane_access){at, region, lane};
    }
    access->count = (uint32_t)(next - access->lanes);
    return ACCY_OK;
}

static void shuffle_turns(struct launch *launch, struct access *access) {
    uint64_t bits = 0;
    for (uint32_t i = 1; i < access->count; i++, bits >>= 8) {
        bits = i % 8 == 1 ? random_next(&launch->random) : bits;
        struct lane_access *other = &access->lanes[(bits & 0xff) * (i + 1) >> 8], moved = *other;
        *other = access->lanes[i];
        access->lanes[i] = moved;
    }
}

static accy_status check_written(const struct launch *launch, const struct warp *warp,
                                 const struct access *access) {
    const struct inst *inst = access->inst;
    bool only_writes = inst->op == OP_STORE ||
                       (inst->op == OP_ATOMIC && inst->atomic == ACCY_ATOMIC_EXCHANGE && !inst->uses);
    for (const struct lane_access *each = access->lanes; each < access->lanes + access->count; each++) {
        if (!each->region->written)
            continue;
        uint16_t *line = written_line(each->region->written, (uintptr_t)each->at);
        uint16_t bits = written_bits((uintptr_t)each->at, access->bytes);
        if (only_writes)
            *line |= bits;
        else if (bits & ~*line)
            return report_access(launch, warp, each->lane, "is read, but nothing has written it");
    }
    return ACCY_OK;
}

/* With the size a constant, each copy is one instruction. */
static inline void load_elements(const struct access *access, size_t size, size_t part,
                                 uint64_t *restrict out) {
    for (const struct lane_access *each = access->lanes, *end = each + access->count; each < end; each++) {
        uint64_t value = 0;
        memcpy(&value, each->at + part * size, size);
        out[each->lane] = value;
    }
}

static inline void store_elements(const struct access *access, size_t size, size_t part, const uint64_t *in) {
    for (const struct lane_access *each = access->lanes, *end = each + access->count; each < end; each++)
        memcpy(each->at + part * size, &in[each->lane], size);
}

static void load(const struct access *access, size_t part, uint64_t *out) {
    accy_type type = access->buffer->type;
    switch (accy_type_size(type)) {
    case 1: load_elements(access, 1, part, out); break;
    case 2: load_elements(access, 2, part, out); break;
    case 4: load_elements(access, 4, part, out); break;
    default: load_elements(access, 8, part, out); break;
    }
    uint64_t sign = type == ACCY_I8 ? 0x80 : type == ACCY_I16 ? 0x8000 : 0;
    for (uint32_t lane = 0; sign && lane < WARP_SIZE; lane++)
        out[lane] = (uint32_t)((out[lane] ^ sign) - sign);
}

static void store(const struct access *access, size_t part, const uint64_t *in) {
    switch (accy_type_size(access->buffer->type)) {
    case 1: store_elements(access, 1, part, in); break;
    case 2: store_elements(access, 2, part, in); break;
    case 4: store_elements(access, 4, part, in); break;
    default: store_elements(access, 8, part, in); break;
    }
}

/* Global memory flushes the subnormals of an f32 atomic add. */
static uint64_t flush_subnormal(uint64_t bits) {
    return bits & 0x7f800000 ? bits : bits & 0x80000000;
}

static uint64_t atomic_result(const struct inst *inst, enum space space, uint64_t old, uint64_t value,
                              uint64_t expected) {
    static const uint8_t ops[] = {ACCY_OP_ADD, ACCY_OP_MIN, ACCY_OP_MAX,
                                  ACCY_OP_AND, ACCY_OP_OR,  ACCY_OP_XOR};
    if (inst->atomic >= ACCY_ATOMIC_EXCHANGE)
        return inst->atomic == ACCY_ATOMIC_EXCHANGE || old == expected ? value : old;
    if (inst->atomic == ACCY_ATOMIC_ADD && type_in(inst->type, INTEGERS))
        return old + value;
    struct operation operation = {ops[inst->atomic], inst->type, inst->type, 0};
    if (inst->type == ACCY_F32 && space == SPACE_GLOBAL)
        return flush_subnormal(evaluate_one(operation, flush_subnormal(old), flush_subnormal(value), 0));
    return evaluate_one(operation, old, value, 0);
}

/* Tells whether memory changed. */
static inline bool update_elements(const struct access *access, size_t size, uint64_t *out,
                                   const uint64_t *value, const uint64_t *expected) {
    uint64_t changed = 0;
    for (const struct lane_access *each = access->lanes, *end = each + access->count; each < end; each++) {
        uint64_t old = 0;
        memcpy(&old, each->at, size);
        uint64_t result =
            atomic_result(access->inst, access->buffer->space, old, value[each->lane], expected[each->lane]);
        memcpy(each->at, &result, size);
        out[each->lane] = old;
        changed |= old ^ result;
    }
    return changed != 0;
}

static void transfer(struct launch *launch, const struct warp *warp, const struct access *access) {
    const struct program_step *step = &launch->program->steps[warp->pc];
    if (access->inst->op == OP_ATOMIC) {
        uint64_t *out = slot_of(launch, warp, step->result);
        const uint64_t *value = slot_of(launch, warp, step->operand[1]);
        const uint64_t *expected = slot_of(launch, warp, step->operand[2]);
        launch->changes += access->bytes == 4 ? update_elements(access, 4, out, value, expected)
                                              : update_elements(access, 8, out, value, expected);
        return;
    }
    for (uint32_t part = 0; part < access->inst->width; part++)
        if (access->inst->op == OP_LOAD)
            load(access, part, slot_of(launch, warp, step[part].result));
        else
            store(access, part, slot_of(launch, warp, step->operand[part + 1]));
    launch->changes += access->inst->op == OP_STORE;
}

accy_status run_access(struct launch *launch, struct warp *warp) {
    struct access access;
    access.inst = &launch->kernel->insts[warp->pc];
    access.buffer = operand_of(launch->kernel, access.inst, 0);
    access.bytes = accy_type_size(access.buffer->type) * access.inst->width;
    TRY(resolve(launch, warp, &access));
    if (launch->counters)
        count_access(launch->counters, &access);
    if (launch->seeded && access.inst->ordering >= ACCY_RELAXED)
        shuffle_turns(launch, &access);
    if (launch->checked) {
        TRY(check_races(launch, warp, &access));
        TRY(check_written(launch, warp, &access));
    }
    transfer(launch, warp, &access);
    return ACCY_OK;
}
