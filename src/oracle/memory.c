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

static uint32_t alignment_of(const struct access *access) {
    const struct inst *inst = access->inst;
    return is_prefetch(inst) ? 1 : inst->vector ? inst->vector * access->bytes : access->bytes;
}

static accy_status report_address(const struct launch *launch, const struct warp *warp,
                                  const struct access *access, uint32_t lane, uint64_t offset) {
    if (offset + access->bytes <= access->region->bytes)
        return report_access(launch, warp, access, lane, "is not aligned to %u bytes", alignment_of(access));
    return report_access(launch, warp, access, lane, "%s its %" PRIu64 " elements",
                         offset < access->region->bytes ? "begins an access that ends outside" : "is outside",
                         access->region->bytes / accy_type_size(access->buffer->type));
}

/* Takes from `pending` its first lane and all others that reach the same region, and finds their bytes. */
static accy_status resolve(const struct launch *launch, const struct warp *warp, uint32_t *pending,
                           struct access *access) {
    const uint64_t *buffer = access->places;
    uint32_t first = (uint32_t)__builtin_ctz(*pending), elsewhere = 0;
    uint64_t number = buffer[first] >> OFFSET_BITS, mask = offset_mask(access->buffer->space);
    access->region = &warp->block->regions[number];
    uint64_t bytes = access->bytes, shift = access->inst->imm, size = access->region->bytes;
    uintptr_t data = (uintptr_t)access->region->data, misaligned = alignment_of(access) - 1;
    struct turn *next = access->turns;
    EACH_ACTIVE_LANE (lane, *pending) {
        uint64_t offset = (buffer[lane] + shift) & mask;
        if (buffer[lane] >> OFFSET_BITS != number)
            elsewhere |= 1u << lane;
        else if (offset + bytes > size || ((data + offset) & misaligned))
            return report_address(launch, warp, access, lane, offset);
        else
            *next++ = (struct turn){data + offset, lane};
    }
    access->count = (uint32_t)(next - access->turns);
    *pending = elsewhere;
    if ((access->inst->op == OP_STORE || access->inst->op == OP_ATOMIC) && !access->region->writable)
        return report_access(launch, warp, access, first, "is declared ACCY_READ");
    return ACCY_OK;
}

/* Exchanging each turn with the one a drawn mask away can put any two lanes in either order. */
static void shuffle_turns(struct launch *launch, struct access *access) {
    uint32_t apart = random_next(&launch->random) % WARP_SIZE, count = access->count;
    while (apart >= count)
        apart /= 2;
    struct turn before[WARP_SIZE];
    memcpy(before, access->turns, sizeof before);
    for (uint32_t i = 0; i < count; i++)
        if ((i ^ apart) < count)
            access->turns[i] = before[i ^ apart];
}

static accy_status check_written(const struct launch *launch, const struct warp *warp,
                                 const struct access *access) {
    const struct inst *inst = access->inst;
    const struct written written = *access->region->written;
    uint32_t bytes = access->bytes;
    if (inst->op == OP_STORE ||
        (inst->op == OP_ATOMIC &&
         (written.is_result || (inst->atomic == ACCY_ATOMIC_EXCHANGE && !inst->uses)))) {
        EACH_TURN (turn, access)
            *written_line(&written, turn->address) |= written_bits(turn->address, bytes);
        return ACCY_OK;
    }
    EACH_TURN (turn, access)
        if (!written.is_result &&
            (written_bits(turn->address, bytes) & ~*written_line(&written, turn->address)))
            return report_access(launch, warp, access, turn->lane, "is read, but nothing has written it");
    return ACCY_OK;
}

/* With the size a constant, each copy is one instruction. */
SPECIALISED void load_elements(const struct access *access, size_t size, uint64_t sign, size_t part,
                               uint64_t *restrict out) {
    EACH_TURN (turn, access) {
        uint64_t value = 0;
        memcpy(&value, (const void *)(turn->address + part * size), size);
        out[turn->lane] = sign ? (uint32_t)((value ^ sign) - sign) : value;
    }
}

SPECIALISED void store_elements(const struct access *access, size_t size, size_t part, const uint64_t *in) {
    EACH_TURN (turn, access)
        memcpy((void *)(turn->address + part * size), &in[turn->lane], size);
}

static void load(const struct access *access, size_t part, uint64_t *out) {
    accy_type type = access->buffer->type;
    switch (accy_type_size(type)) {
    case 1: load_elements(access, 1, type == ACCY_I8 ? 0x80 : 0, part, out); break;
    case 2: load_elements(access, 2, type == ACCY_I16 ? 0x8000 : 0, part, out); break;
    case 4: load_elements(access, 4, 0, part, out); break;
    default: load_elements(access, 8, 0, part, out); break;
    }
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
    if (inst->atomic == ACCY_ATOMIC_OR)
        return old | value;
    struct operation operation = {ops[inst->atomic], inst->type, inst->type, 0};
    if (inst->type == ACCY_F32 && space == SPACE_GLOBAL)
        return flush_subnormal(evaluate_one(operation, flush_subnormal(old), flush_subnormal(value), 0));
    return evaluate_one(operation, old, value, 0);
}

/* Tells whether memory changed. */
SPECIALISED bool update_elements(const struct access *access, size_t size, uint64_t *out,
                                 const uint64_t *value, const uint64_t *expected) {
    const struct inst *inst = access->inst;
    bool counts = inst->atomic == ACCY_ATOMIC_ADD && type_in(inst->type, INTEGERS);
    uint64_t changed = 0;
    EACH_TURN (turn, access) {
        uint32_t lane = turn->lane;
        uint64_t old = 0;
        memcpy(&old, (const void *)turn->address, size);
        uint64_t result = counts
                              ? old + value[lane]
                              : atomic_result(inst, access->buffer->space, old, value[lane], expected[lane]);
        memcpy((void *)turn->address, &result, size);
        out[lane] = old;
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

accy_status check_access(struct launch *launch, struct warp *warp, const struct access *access) {
    if (launch->checked && access->region->watched)
        TRY(check_races(launch, warp, access));
    return launch->checked && access->region->written ? check_written(launch, warp, access) : ACCY_OK;
}

accy_status run_access(struct launch *launch, struct warp *warp) {
    struct access access; /* not initialised whole, since the turns are most of it */
    access.count = 0;
    access.inst = &launch->kernel->insts[warp->pc];
    access.buffer = operand_of(launch->kernel, access.inst, 0);
    access.places = slot_of(launch, warp, launch->program->steps[warp->pc].operand[0]);
    access.bytes = access.inst->op == OP_PREFETCH_RANGE
                       ? (uint32_t)operand_of(launch->kernel, access.inst, 1)->imm
                       : accy_type_size(access.buffer->type) * access.inst->width;
    for (uint32_t pending = warp->mask; pending;) {
        TRY(resolve(launch, warp, &pending, &access));
        if (is_prefetch(access.inst))
            continue;
        if (launch->counters)
            count_access(launch->counters, &access);
        if (launch->follower.see && access.buffer->space == SPACE_GLOBAL)
            launch->moved[access.region - warp->block->regions][access.inst->op != OP_LOAD] +=
                (uint64_t)access.count * access.bytes;
        if (launch->seeded && access.inst->ordering >= ACCY_RELAXED)
            shuffle_turns(launch, &access);
        TRY(check_access(launch, warp, &access));
        transfer(launch, warp, &access);
        if (access.inst->async)
            TRY(defer_access(launch, warp, &access));
    }
    launch->signals += access.inst->ordering >= ACCY_RELAXED && access.buffer->space == SPACE_GLOBAL;
    if (access.inst->ordering >= ACCY_RELEASE)
        order_tick(launch, warp);
    return ACCY_OK;
}
