/* Loads, stores and atomics, each checked against the buffer that it goes through. */
#include "oracle/machine.h"

#include <inttypes.h>

struct region {
    const char *name;
    unsigned char *data;
    uint64_t bytes;
};

static struct region region_of(const struct launch *launch, const struct block *block, uint64_t buffer) {
    uint64_t number = buffer >> OFFSET_BITS;
    if (number >= FIRST_SHARED_REGION) {
        const struct shared_array *array = &launch->kernel->shared[number - FIRST_SHARED_REGION];
        return (struct region){array->name, block->shared + array->offset, array->bytes};
    }
    const struct launch_arg *arg = &launch->args[number];
    return (struct region){launch->kernel->params[number].name, (unsigned char *)(uintptr_t)arg->value,
                           arg->bytes};
}

static uint64_t offset_mask(enum space space) {
    return low_bits(space == SPACE_SHARED ? 32 : OFFSET_BITS);
}

void run_slice(const struct inst *inst, accy_type index_type, uint64_t *out, const uint64_t *buffer,
               const uint64_t *index) {
    uint64_t mask = offset_mask(inst->space), sign = index_type == ACCY_I32 ? UINT64_C(1) << 31 : 0;
    int shift = __builtin_ctz(accy_type_size(inst->type));
    EACH_LANE (lane)
        out[lane] =
            (buffer[lane] & ~mask) | ((buffer[lane] + (((index[lane] ^ sign) - sign) << shift)) & mask);
}

uint32_t misalignment(const struct launch *launch, uint64_t buffer) {
    uint64_t number = buffer >> OFFSET_BITS;
    return (uint32_t)(buffer + (number < FIRST_SHARED_REGION ? launch->args[number].value : 0)) %
           MAX_VECTOR_BYTES;
}

static uint64_t read_element(const unsigned char *at, accy_type type) {
    uint16_t half = 0;
    uint32_t word = 0;
    uint64_t wide = 0;
    switch (accy_type_size(type)) {
    case 1: return type == ACCY_I8 ? (uint32_t)(int8_t)*at : *at;
    case 2: memcpy(&half, at, sizeof half); return type == ACCY_I16 ? (uint32_t)(int16_t)half : half;
    case 4: memcpy(&word, at, sizeof word); return word;
    default: memcpy(&wide, at, sizeof wide); return wide;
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

accy_status run_access(struct launch *launch, struct warp *warp) {
    const struct inst *inst = &launch->kernel->insts[warp->pc], *buffer = operand_of(launch->kernel, inst, 0);
    const struct program_step *step = &launch->program->steps[warp->pc];
    const uint64_t *address = slot_of(launch, warp, step->operand[0]);
    uint64_t size = accy_type_size(buffer->type), bytes = size * inst->width,
             mask = offset_mask(buffer->space);
    EACH_ACTIVE_LANE (lane, warp->mask) {
        struct region region = region_of(launch, warp->block, address[lane]);
        uint64_t offset = (address[lane] + inst->imm) & mask;
        int64_t index = (offset > mask / 2 ? (int64_t)(offset | ~mask) : (int64_t)offset) / (int64_t)size;
        if (offset + bytes > region.bytes)
            return report(launch, warp, lane, "%s[%" PRId64 "] is outside its %" PRIu64 " elements",
                          region.name, index, region.bytes / size);
        unsigned char *at = region.data + offset;
        if ((uintptr_t)at & (bytes - 1))
            return report(launch, warp, lane, "%s[%" PRId64 "] is not aligned to %" PRIu64 " bytes",
                          region.name, index, bytes);
        for (uint32_t i = 0; i < inst->width; i++, at += size) {
            uint64_t value = slot_of(launch, warp, step->operand[i + 1])[lane];
            if (inst->op != OP_STORE) {
                uint64_t old = slot_of(launch, warp, step[i].result)[lane] = read_element(at, buffer->type);
                if (inst->op == OP_LOAD)
                    continue;
                value = atomic_result(inst, buffer->space, old, value,
                                      slot_of(launch, warp, step->operand[2])[lane]);
            }
            memcpy(at, &value, size);
            launch->idle_turns = 0;
        }
    }
    return ACCY_OK;
}
