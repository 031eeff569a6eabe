/* Runs one warp under a mask. Arithmetic ignores the mask: what an idle lane computes is never seen,
 * since only ASSIGN carries a value out of a region. */
#include "oracle/machine.h"

enum { TRIPS_PER_TURN = 64, DRIFT_PERIOD = 8 };

static void run_leaf(const struct launch *launch, const struct warp *warp, uint8_t op, uint64_t *out) {
    switch (op) {
    case ACCY_OP_THREAD:
        EACH_LANE (lane)
            out[lane] = thread_of(warp, lane);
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

SPECIALISED accy_status run_pure(const struct launch *launch, const struct warp *warp,
                                 const struct program_step *step) {
    const struct inst *inst = &launch->kernel->insts[warp->pc];
    uint64_t *out = slot_of(launch, warp, step->result);
    const uint64_t *x = slot_of(launch, warp, step->operand[0]), *y = slot_of(launch, warp, step->operand[1]);
    switch (step->operation.op) {
    case OP_SLICE: run_slice(inst, operand_of(launch->kernel, inst, 1)->type, out, x, y); return ACCY_OK;
    case OP_GET:
    case OP_VIEW: memcpy(out, x, sizeof(lanes)); return ACCY_OK;
    case OP_MISALIGNMENT:
        EACH_ACTIVE_LANE (lane, warp->mask)
            out[lane] =
                ((uintptr_t)warp->block->regions[x[lane] >> OFFSET_BITS].data + x[lane]) % MAX_VECTOR_BYTES;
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

static void assign(struct warp *warp, uint64_t *carried, const uint64_t *value) {
    uint64_t changed = 0;
    if (warp->mask == ALL_LANES) {
        changed = memcmp(carried, value, sizeof(lanes)) != 0;
        memmove(carried, value, sizeof(lanes));
    } else {
        EACH_ACTIVE_LANE (lane, warp->mask) {
            changed |= carried[lane] ^ value[lane];
            carried[lane] = value[lane];
        }
    }
    warp->changes += changed != 0;
}

/* Tells whether the loop's last trip left everything as it found it. */
static bool begin_trip(const struct launch *launch, const struct warp *warp, struct scope *loop) {
    struct scope before = *loop;
    loop->mask = warp->mask;
    loop->changes = warp->changes + launch->changes;
    return loop->mask == before.mask && loop->changes == before.changes;
}

/* Leaves the pc just before the next instruction to run. Tells whether a loop went round. */
static bool run_control(const struct launch *launch, struct warp *warp, struct operation operation,
                        uint64_t *out, uint64_t *x, const uint64_t *y) {
    const struct inst *insts = launch->kernel->insts;
    uint32_t target = (uint32_t)operation.imm;
    switch (operation.op) {
    case OP_VARIABLE:
    case OP_COPY: memcpy(out, x, sizeof(lanes)); break;
    case OP_ASSIGN: assign(warp, x, y); break;
    case OP_LOOP:
        warp->scopes[warp->depth].outer_mask = warp->mask;
        begin_trip(launch, warp, &warp->scopes[warp->depth++]);
        break;
    case OP_GUARD: {
        uint32_t taken = warp->mask & true_lanes(x);
        warp->scopes[warp->depth++] = (struct scope){.outer_mask = warp->mask, .mask = warp->mask & ~taken};
        warp->mask = taken;
        warp->pc = warp->mask ? warp->pc : target - 1;
        break;
    }
    case OP_ELSE:
        warp->mask = warp->scopes[warp->depth - 1].mask;
        warp->pc = warp->mask ? warp->pc : target - 1;
        break;
    case OP_WHILE:
        warp->mask &= true_lanes(x);
        warp->pc = warp->mask ? warp->pc : (uint32_t)insts[target].imm - 1;
        break;
    default:
        if (insts[target].op != OP_LOOP || !warp->mask) {
            warp->mask = warp->scopes[--warp->depth].outer_mask;
            break;
        }
        warp->pc = target;
        if (begin_trip(launch, warp, &warp->scopes[warp->depth - 1])) {
            warp->state = WARP_SPINNING;
            warp->stuck_at = launch->changes;
        }
        return true;
    }
    return false;
}

static accy_status check_converged(const struct launch *launch, const struct warp *warp) {
    if (warp->mask == ALL_LANES)
        return ACCY_OK;
    return report(launch, warp, (uint32_t)__builtin_ctz(~warp->mask),
                  "this thread does not reach it with the rest of its warp");
}

/* A warp may be waiting for what an atomic access reads. Under a seed, any other may end its turn too. */
static bool yields_after(struct launch *launch, const struct inst *inst) {
    if (inst->ordering < ACCY_RELAXED)
        return false;
    return inst->op == OP_LOAD || (launch->seeded && random_next(&launch->random) % 4 == 0);
}

static accy_status run_memory(struct launch *launch, struct warp *warp, bool *yield) {
    const struct inst *inst = &launch->kernel->insts[warp->pc];
    switch (inst->op) {
    case OP_PART: return ACCY_OK;
    case OP_FENCE: return order_fence(launch, warp) ? ACCY_OK : out_of_memory(launch->error);
    case OP_WARP_BARRIER:
        TRY(check_converged(launch, warp));
        return order_warp_barrier(launch, warp) ? ACCY_OK : out_of_memory(launch->error);
    case OP_AWAIT_COPIES: return await_copies(launch, warp);
    default: *yield = yields_after(launch, inst); return run_access(launch, warp);
    }
}

/* Instructions up to `end`, none of which involves the whole warp. */
static accy_status run_lanes(struct launch *launch, struct warp *warp, uint32_t mask, uint32_t first,
                             uint32_t end) {
    bool yield = false;
    warp->mask = mask;
    for (warp->pc = first; warp->pc < end; warp->pc++) {
        const struct program_step *step = &launch->program->steps[warp->pc];
        TRY(step->kind == KIND_PURE ? run_pure(launch, warp, step) : run_memory(launch, warp, &yield));
    }
    return ACCY_OK;
}

/* Lets some lanes do a whole series of atomic accesses before the others begin it, as a GPU may. Arithmetic
 * writes every lane, so each group starts from the same slots, and they are merged afterwards. */
static accy_status run_drifting(struct launch *launch, struct warp *warp, uint32_t end) {
    uint32_t mask = warp->mask, ahead = mask & (uint32_t)random_next(&launch->random), first = warp->pc;
    lanes *own = warp->slots;
    warp->slots = memcpy(launch->spare, own, launch->program->slots * sizeof *own);
    accy_status status = run_lanes(launch, warp, ahead, first, end);
    warp->slots = own;
    TRY(status);
    TRY(run_lanes(launch, warp, mask & ~ahead, first, end));
    for (uint32_t slot = 0; slot < launch->program->slots; slot++)
        EACH_ACTIVE_LANE (lane, ahead)
            own[slot][lane] = launch->spare[slot][lane];
    warp->mask = mask;
    warp->pc = end - 1;
    return ACCY_OK;
}

static bool drifts(struct launch *launch, const struct program_step *step) {
    return step->drift_end && launch->seeded && !launch->counters &&
           random_next(&launch->random) % DRIFT_PERIOD == 0;
}

accy_status run_warp(struct launch *launch, struct warp *warp) {
    const struct program_step *steps = launch->program->steps;
    uint32_t trips = 0, end = launch->kernel->inst_count;
    uint64_t instructions = 0;
    for (bool yield = false; !yield && warp->pc < end; warp->pc += warp->state != WARP_AT_BARRIER) {
        const struct program_step *step = &steps[warp->pc];
        uint8_t op = step->operation.op;
        uint64_t *out = slot_of(launch, warp, step->result);
        uint64_t *x = slot_of(launch, warp, step->operand[0]), *y = slot_of(launch, warp, step->operand[1]);
        instructions += step->counts;
        switch (step->kind) {
        case KIND_PURE: TRY(run_pure(launch, warp, step)); break;
        case KIND_LEAF: run_leaf(launch, warp, op, out); break;
        case KIND_WARP:
            TRY(check_converged(launch, warp));
            run_collective(step->operation, out, x, y);
            break;
        case KIND_BARRIER:
            TRY(check_converged(launch, warp));
            warp->state = WARP_AT_BARRIER;
            warp->changes++;
            yield = true;
            break;
        case KIND_CONTROL:
            yield = run_control(launch, warp, step->operation, out, x, y) &&
                    (warp->state == WARP_SPINNING || ++trips == TRIPS_PER_TURN);
            break;
        default:
            yield = drifts(launch, step);
            TRY(yield ? run_drifting(launch, warp, step->drift_end) : run_memory(launch, warp, &yield));
            break;
        }
    }
    if (warp->pc == end) {
        warp->state = WARP_DONE;
        forget_copies(launch, warp);
    }
    if (launch->counters)
        launch->counters->instructions += instructions;
    return ACCY_OK;
}
