/* Runs one warp under a mask. Arithmetic ignores the mask: what an idle lane computes is never seen,
 * since only ASSIGN carries a value out of a region. */
#include "oracle/machine.h"

enum { TRIPS_PER_TURN = 64 };

static uint32_t true_lanes(const uint64_t *predicate) {
    uint32_t mask = 0;
    EACH_LANE (lane)
        mask |= (uint32_t)predicate[lane] << lane;
    return mask;
}

static void broadcast(uint64_t *out, uint64_t value) {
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

static void run_warp_op(struct operation operation, uint64_t *out, const uint64_t *x, const uint64_t *y) {
    switch (operation.op) {
    case ACCY_OP_BALLOT: broadcast(out, true_lanes(x)); break;
    case ACCY_OP_ANY: broadcast(out, true_lanes(x) != 0); break;
    case ACCY_OP_ALL: broadcast(out, true_lanes(x) == ALL_LANES); break;
    case ACCY_OP_MATCH:
        EACH_LANE (lane) {
            out[lane] = 0;
            EACH_LANE (other)
                out[lane] |= (uint64_t)(x[other] == x[lane]) << other;
        }
        break;
    case ACCY_OP_WARP_SUM:
    case ACCY_OP_WARP_MIN:
    case ACCY_OP_WARP_MAX: broadcast(out, reduce(operation, x)); break;
    default:
        EACH_LANE (lane)
            out[lane] = x[source_lane(operation.op, lane, y[lane] % WARP_SIZE)];
        break;
    }
}

static void run_leaf(const struct launch *launch, const struct warp *warp, uint8_t op, uint64_t *out) {
    switch (op) {
    case ACCY_OP_THREAD:
        EACH_LANE (lane)
            out[lane] = warp->index * WARP_SIZE + lane;
        break;
    case ACCY_OP_BLOCK: broadcast(out, warp->block->index); break;
    case ACCY_OP_BLOCKS: broadcast(out, launch->blocks); break;
    case ACCY_OP_LANE:
        EACH_LANE (lane)
            out[lane] = lane;
        break;
    case ACCY_OP_LANES_BELOW:
        EACH_LANE (lane)
            out[lane] = low_bits(lane);
        break;
    default: break; /* The launch has filled in the rest. */
    }
}

static accy_status run_pure(const struct launch *launch, const struct warp *warp,
                            const struct program_step *step, uint64_t *out, const uint64_t *x,
                            const uint64_t *y) {
    const struct inst *inst = &launch->kernel->insts[warp->pc];
    switch (step->operation.op) {
    case OP_SLICE: run_slice(inst, operand_of(launch->kernel, inst, 1)->type, out, x, y); return ACCY_OK;
    case OP_VIEW: memcpy(out, x, sizeof(lanes)); return ACCY_OK;
    case OP_MISALIGNMENT:
        EACH_ACTIVE_LANE (lane, warp->mask)
            out[lane] = misalignment(launch, x[lane]);
        return ACCY_OK;
    case ACCY_OP_DIV:
    case ACCY_OP_REM:
        EACH_ACTIVE_LANE (lane, warp->mask) {
            const char *cause = undefined_result(step->operation, x[lane], y[lane]);
            if (cause)
                return report(launch, warp, lane, "%s", cause);
        }
        break;
    default: break;
    }
    evaluate(step->operation, out, x, y, slot_of(launch, warp, step->operand[2]));
    return ACCY_OK;
}

/* Leaves the pc just before the next instruction to run. Tells whether a loop went round. */
static bool run_control(const struct launch *launch, struct warp *warp, struct operation operation,
                        uint64_t *out, uint64_t *x, const uint64_t *y) {
    const struct inst *insts = launch->kernel->insts;
    uint32_t target = (uint32_t)operation.imm;
    switch (operation.op) {
    case OP_COPY: memcpy(out, x, sizeof(lanes)); break;
    case OP_ASSIGN:
        EACH_ACTIVE_LANE (lane, warp->mask)
            x[lane] = y[lane];
        break;
    case OP_LOOP: warp->outer_masks[warp->depth++] = warp->mask; break;
    case OP_GUARD:
        warp->outer_masks[warp->depth] = warp->mask;
        warp->mask &= true_lanes(x);
        warp->else_masks[warp->depth] = warp->outer_masks[warp->depth] & ~warp->mask;
        warp->depth++;
        warp->pc = warp->mask ? warp->pc : target - 1;
        break;
    case OP_ELSE:
        warp->mask = warp->else_masks[warp->depth - 1];
        warp->pc = warp->mask ? warp->pc : target - 1;
        break;
    case OP_WHILE:
        warp->mask &= true_lanes(x);
        warp->pc = warp->mask ? warp->pc : (uint32_t)insts[target].imm - 1;
        break;
    default:
        if (insts[target].op == OP_LOOP && warp->mask) {
            warp->pc = target;
            return true;
        }
        warp->mask = warp->outer_masks[--warp->depth];
        break;
    }
    return false;
}

accy_status run_warp(struct launch *launch, struct warp *warp) {
    uint32_t trips = 0;
    for (bool yield = false; !yield; warp->pc++) {
        if (warp->pc == launch->kernel->inst_count) {
            warp->state = WARP_DONE;
            break;
        }
        const struct program_step *step = &launch->program->steps[warp->pc];
        uint8_t op = step->operation.op;
        uint64_t *out = slot_of(launch, warp, step->result);
        uint64_t *x = slot_of(launch, warp, step->operand[0]), *y = slot_of(launch, warp, step->operand[1]);
        bool collective = op_info[op].kind == KIND_WARP || op == OP_BARRIER || op == OP_WARP_BARRIER;
        if (collective && warp->mask != ALL_LANES)
            return report(launch, warp, (uint32_t)__builtin_ctz(~warp->mask),
                          "this thread does not reach it with the rest of its warp");
        switch (op_info[op].kind) {
        case KIND_PURE: TRY(run_pure(launch, warp, step, out, x, y)); break;
        case KIND_LEAF: run_leaf(launch, warp, op, out); break;
        case KIND_WARP: run_warp_op(step->operation, out, x, y); break;
        case KIND_CONTROL:
            yield = run_control(launch, warp, step->operation, out, x, y) && ++trips == TRIPS_PER_TURN;
            break;
        default:
            if (op == OP_BARRIER) {
                warp->state = WARP_AT_BARRIER;
                yield = true;
            } else if (op == OP_LOAD || op == OP_STORE || op == OP_ATOMIC) {
                TRY(run_access(launch, warp));
                /* It may be waiting for another warp. */
                yield = op == OP_LOAD && launch->kernel->insts[warp->pc].ordering >= ACCY_RELAXED;
            }
        }
    }
    return ACCY_OK;
}
