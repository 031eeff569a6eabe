/* The operations in which the lanes of a warp, or the threads of a block, see each other's values. */
#include "oracle/machine.h"

uint32_t true_lanes(const uint64_t *predicate) {
    uint32_t mask = 0;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane += 4) {
        const uint64_t *four = predicate + lane;
        mask |= (uint32_t)(four[0] + 2 * four[1] + 4 * (four[2] + 2 * four[3])) << lane;
    }
    return mask;
}

void broadcast(uint64_t *out, uint64_t value) {
    EACH_LANE (lane)
        out[lane] = value;
}

static uint32_t source_lane(uint8_t op, uint32_t lane, uint32_t by) {
    switch (op) {
    case ACCY_OP_SHUFFLE_UP: return by <= lane ? lane - by : lane;
    case ACCY_OP_SHUFFLE_DOWN: return lane + by < WARP_SIZE ? lane + by : lane;
    case ACCY_OP_SHUFFLE_XOR: return lane ^ by;
    default: return by;
    }
}

static uint64_t reduce(struct operation operation, const uint64_t *x) {
    bool is_signed = operation.from == ACCY_I32;
    int64_t total = is_signed ? (int32_t)x[0] : (int64_t)x[0];
    for (uint32_t lane = 1; lane < WARP_SIZE; lane++) {
        int64_t value = is_signed ? (int32_t)x[lane] : (int64_t)x[lane];
        if (operation.op == ACCY_OP_WARP_SUM)
            total += value;
        else if ((value < total) == (operation.op == ACCY_OP_WARP_MIN))
            total = value;
    }
    return (uint32_t)total;
}

/* Groups equal values in a hash table, which is at most a quarter full. */
static void match(uint64_t *out, const uint64_t *x) {
    enum { BITS = 7 };
    uint32_t groups[1 << BITS] = {0}, place[WARP_SIZE];
    EACH_LANE (lane) {
        uint32_t at = (uint32_t)(x[lane] * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BITS));
        while (groups[at] && x[__builtin_ctz(groups[at])] != x[lane])
            at = (at + 1) % COUNT(groups);
        groups[at] |= 1u << lane;
        place[lane] = at;
    }
    EACH_LANE (lane)
        out[lane] = groups[place[lane]];
}

void run_collective(struct operation operation, uint64_t *out, const uint64_t *x, const uint64_t *y) {
    switch (operation.op) {
    case ACCY_OP_BALLOT: broadcast(out, true_lanes(x)); break;
    case ACCY_OP_ANY: broadcast(out, true_lanes(x) != 0); break;
    case ACCY_OP_ALL: broadcast(out, true_lanes(x) == ALL_LANES); break;
    case ACCY_OP_MATCH: match(out, x); break;
    case ACCY_OP_WARP_SUM:
    case ACCY_OP_WARP_MIN:
    case ACCY_OP_WARP_MAX: broadcast(out, reduce(operation, x)); break;
    default:
        EACH_LANE (lane)
            out[lane] = x[source_lane(operation.op, lane, y[lane] % WARP_SIZE)];
        break;
    }
}

void run_vote(const struct launch *launch, struct block *block) {
    const struct program_step *step = &launch->program->steps[block->warps->pc];
    uint32_t count = 0;
    EACH_WARP (warp, launch, block)
        count += (uint32_t)__builtin_popcount(true_lanes(slot_of(launch, warp, step->operand[0])));
    uint32_t result = step->operation.op == ACCY_OP_BARRIER_ANY   ? count != 0
                      : step->operation.op == ACCY_OP_BARRIER_ALL ? count == launch->kernel->threads
                                                                  : count;
    EACH_WARP (warp, launch, block)
        broadcast(slot_of(launch, warp, step->result), result);
}
