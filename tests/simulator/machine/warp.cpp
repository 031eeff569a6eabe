// Runs one warp: divergence, reconvergence, *.sync operations, barriers and spin detection.

#include <algorithm>
#include <utility>

#include "machine/machine.h"

namespace sim {

std::string Warp::where(u32 lane) const {
    u32 t = index * 32 + lane;
    const u32 *n = launch->block, *id = block->id;
    return format("block (%u,%u,%u) thread (%u,%u,%u)", id[0], id[1], id[2], t % n[0], t / n[0] % n[1],
                  t / n[0] / n[1]);
}

void Warp::fault(int code, const Inst &i, u32 lane, const std::string &what) const {
    const Kernel &k = *launch->kernel;
    throw Error{code, format("%s\n  kernel %s\n  %s\n  %s", what.c_str(), k.name.c_str(),
                             k.describe_line(i.line).c_str(), where(lane).c_str())};
}

namespace {

const Inst &inst_at(const Warp &w, const Path &p) {
    return w.launch->kernel->code[p.pc];
}

void add_path(Warp &w, u32 pc, u32 lanes, Path::State state = Path::Ready) {
    if (!lanes)
        return;
    for (Path &p : w.paths)
        if (p.pc == pc && p.state == state)
            return void(p.lanes |= lanes);
    w.paths.push_back({pc, lanes, state});
}

void deliver(Warp &w, const Inst &i, const Exchange &x, u32 lanes) {
    if (!i.op[SYNC_RESULT].constant)
        blend(w.row<u32>(i.op[SYNC_RESULT]), x.result, lanes);
    if (!i.op[SYNC_PRED_OUT].constant)
        w.set_pred(i.op[SYNC_PRED_OUT], x.pred_out, lanes);
}

// Performs a *.sync operation if all its members are here, which is the usual case.
bool exchange_in_place(Warp &w, const Inst &i, u32 lanes) {
    const u32 *members = w.row<u32>(i.op[SYNC_MEMBERS]);
    u32 differs = 0;
    if (i.op[SYNC_MEMBERS].constant)
        differs = (members[0] & w.alive) != lanes;
    else
        for (int l = 0; l < 32; l++)
            differs |= -u32((members[l] & w.alive) != lanes) & LANE[l] & lanes;
    if (differs)
        FOR_LANES (l, lanes) {
            if (!(members[l] >> l & 1))
                w.fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, i, l,
                        format("lane %u is not in its member mask 0x%08x", l, members[l]));
            u32 peers = members[l] & w.alive;
            if (peers & ~lanes || (members[first_lane(peers)] & w.alive) != peers ||
                (members[31 - __builtin_clz(peers)] & w.alive) != peers)
                return false;
        }
    Exchange x(w, lanes, members);
    x.uniform = !differs;
    x.a = w.row<u32>(i.op[SYNC_A]), x.b = w.row<u32>(i.op[SYNC_B]), x.c = w.row<u32>(i.op[SYNC_C]);
    x.wide = w.row<u64>(i.op[SYNC_A]);
    x.pred_in = w.pred(i.op[SYNC_A]);
    i.exchange(x);
    deliver(w, i, x, lanes);
    return true;
}

// Completes every group of waiting lanes that agree on the operation and the mask, even if they
// wait at different instructions.
void complete_exchanges(Warp &w) {
    const Inst *at[32];
    u32 members[32] = {}, waiting = 0;
    for (const Path &p : w.paths)
        if (p.state == Path::AtWarpSync)
            FOR_LANES (l, p.lanes) {
                at[l] = &inst_at(w, p);
                members[l] = w.get(at[l]->op[SYNC_MEMBERS], l) & w.alive;
                waiting |= 1u << l;
            }
    while (waiting) {
        u32 first = first_lane(waiting), group = 0;
        FOR_LANES (l, waiting)
            group |= u32(at[l]->exchange == at[first]->exchange && members[l] == members[first]) << l;
        waiting &= ~group;
        if (group != members[first])
            continue;

        u32 in[3][32] = {};
        u64 wide[32] = {};
        Exchange x(w, group, members);
        x.a = in[0], x.b = in[1], x.c = in[2], x.wide = wide;
        FOR_LANES (l, group) {
            const Operand *op = at[l]->op + SYNC_A;
            if (!op->bytes)
                x.pred_in |= w.pred(*op) & 1u << l;
            else
                wide[l] = w.get(*op, l);
            for (int k = 0; k < 3; k++)
                in[k][l] = op[k].bytes ? w.get(op[k], l) : 0;
        }
        at[first]->exchange(x);
        for (Path p : std::exchange(w.paths, {})) {
            if (p.lanes & group)
                deliver(w, inst_at(w, p), x, p.lanes & group);
            add_path(w, p.pc + 1, p.lanes & group);
            add_path(w, p.pc, p.lanes & ~group, p.state);
        }
    }
}

void leave_barrier(Warp &w, const Block::Barrier &b) {
    for (Path &p : w.paths) {
        const Inst &i = inst_at(w, p);
        u32 kind = i.mods & BAR_KIND_MASK;
        if (kind == BAR_POPC)
            FOR_LANES (l, p.lanes)
                w.set(i.op[BAR_RESULT], l, b.true_count);
        if (kind > BAR_POPC)
            w.set_pred(i.op[BAR_RESULT],
                       -u32(kind == BAR_OR ? b.true_count > 0 : b.true_count == b.thread_count), p.lanes);
        p = {p.pc + 1, p.lanes, Path::Ready};
    }
    w.barrier = -1;
}

// Warps that have exited count as arrived at a barrier with no thread count.
void release_if_complete(Block &block, int id) {
    Block::Barrier &b = block.barriers[id];
    if (!b.warps || (b.expected ? b.arrivals * 32 < b.expected : block.live_warps & ~b.warps))
        return;
    if (block.races)
        block.live_warps & ~b.warps ? block.races->sync_warps(b.warps) : block.races->sync_block();
    FOR_LANES (n, b.warps)
        if (block.warps[n].barrier == id)
            leave_barrier(block.warps[n], b);
    b = {};
}

// Called when no lane can run: the warp arrives if all its lanes are at a barrier.
void arrive_at_barrier(Warp &w) {
    for (const Path &p : w.paths)
        if (p.state != Path::AtBarrier)
            return;
    const Inst &first = inst_at(w, w.paths[0]);
    u32 lane = first_lane(w.paths[0].lanes), id = w.get(first.op[BAR_ID], lane),
        expected = w.get(first.op[BAR_COUNT], lane);
    if (id > 15 || expected % 32)
        w.fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, first, lane, "bad barrier number or thread count");
    Block::Barrier &b = w.block->barriers[id];
    if (b.warps && b.expected != expected)
        w.fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, first, lane, "warps disagree on a barrier's thread count");
    for (const Path &p : w.paths) {
        const Inst &i = inst_at(w, p);
        if ((&i != &first && (i.mods | first.mods) & BAR_ALIGNED) ||
            w.get(i.op[BAR_ID], first_lane(p.lanes)) != id)
            w.fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, i, first_lane(p.lanes),
                    "barrier divergence: other lanes of this warp wait at " +
                        w.launch->kernel->describe_line(first.line));
        b.true_count += __builtin_popcount(w.pred(i.op[BAR_PRED]) & p.lanes);
        b.thread_count += __builtin_popcount(p.lanes);
    }
    b.warps |= 1u << w.index, b.arrivals++, b.expected = expected;
    w.barrier = id;
    if ((first.mods & BAR_KIND_MASK) == BAR_ARRIVE)
        leave_barrier(w, b);
    release_if_complete(*w.block, id);
}

void exit_lanes(Warp &w, u32 lanes) {
    w.alive &= ~lanes;
    w.launch->progress++;
    if (w.alive)
        return complete_exchanges(w);
    w.block->live_warps &= ~(1u << w.index);
    for (int id = 0; id < 16; id++)
        release_if_complete(*w.block, id);
}

// Judges the trip round a loop that ends at this backward branch. A trip that reads the same
// addresses as the last and changes no memory is a poll; if the registers repeat too, it is a spin.
std::optional<Turn> end_trip(Warp &w, u32 pc, u32 lanes) {
    Warp::Trip trip = std::exchange(w.trip, {});
    u64 trace = trip.trace + pc + (u64(lanes) << 32);
    if (std::exchange(w.last_trace, trace) != trace || !trip.trace)
        return w.repeats = 0, std::nullopt;
    bool weak = config().races && trip.weak_load && !trip.strong_load;
    if (!trip.strong_load && !weak && ++w.repeats % 64)
        return std::nullopt; // probably an ordinary loop
    u64 state = hash_bytes(w.registers.data(), w.launch->kernel->register_bytes);
    bool spinning = std::exchange(w.last_state, state) == state;
    if (weak && (spinning || trip.slept))
        w.fault(CUDA_ERROR_LAUNCH_FAILED, *trip.weak_load, first_lane(lanes),
                "a spin loop polls global memory with a weak load");
    if (weak && ++w.repeats % 4)
        return std::nullopt; // look again before another warp ends the wait
    w.launch->counters[counter::spin_iterations] += trip.strong_load;
    return spinning ? Turn::Spinning : Turn::Preempted;
}

// Ends a turn. Lanes that keep getting nowhere are parked, so the rest of their warp can run.
Turn yield(Warp &w, u32 pc, u32 lanes, Turn turn) {
    w.stalls = std::exchange(w.last_progress, w.launch->progress) == w.launch->progress ? w.stalls + 1 : 0;
    add_path(w, pc, lanes, w.stalls % 32 == 31 ? Path::Parked : Path::Ready);
    return turn;
}

// Removes the ready lanes with the lowest PC; `next` is the PC of the following ready path.
Path take_lowest_path(Warp &w, u32 &next) {
    Path low{~0u, 0, Path::Ready};
    for (const Path &p : w.paths)
        if (p.state == Path::Ready)
            low.pc = std::min(low.pc, p.pc);
    next = ~0u;
    for (size_t n = w.paths.size(); n--;) {
        Path &p = w.paths[n];
        if (p.state != Path::Ready)
            continue;
        if (p.pc == low.pc)
            low.lanes |= p.lanes, p = w.paths.back(), w.paths.pop_back();
        else
            next = std::min(next, p.pc);
    }
    return low;
}

bool unpark(Warp &w) {
    bool any = false;
    for (Path &p : w.paths)
        if (p.state == Path::Parked)
            p.state = Path::Ready, any = true;
    return any;
}

} // namespace

Turn run_warp(Warp &w, u32 quantum) {
    Launch &launch = *w.launch;
    const Inst *code = launch.kernel->code.data();
    u64 *executions = launch.executions.data(), end = launch.clock + quantum;
    while (w.alive && w.barrier < 0) {
        u32 next;
        auto [pc, active, state] = take_lowest_path(w, next);
        if (!active) {
            if (unpark(w))
                continue;
            arrive_at_barrier(w);
            if (w.barrier < 0 && w.paths[0].state != Path::Ready)
                break;
            continue;
        }
        // Run until the lanes split, wait or catch up with others.
        for (bool straight = true; straight && active && pc < next;) {
            if (launch.clock++ >= end)
                return yield(w, pc, active, Turn::Preempted);
            const Inst &i = code[pc];
            executions[pc++]++;
            u32 lanes = active & w.pred(i.guard);
            if (!lanes)
                continue;
            if (__builtin_expect(i.flow == Flow::Plain, 1)) {
                i.run(w, i, lanes);
                continue;
            }
            if (i.flow == Flow::WarpSync && exchange_in_place(w, i, lanes))
                continue;
            if (i.flow == Flow::Branch && i.immediate < pc)
                if (auto turn = end_trip(w, pc, lanes)) {
                    add_path(w, pc, active & ~lanes);
                    return yield(w, i.immediate, lanes, *turn);
                }
            if (i.flow == Flow::Branch && lanes == active) {
                pc = i.immediate;
                continue;
            }
            straight = false;
            active &= ~lanes;
            switch (i.flow) {
            case Flow::Branch: add_path(w, i.immediate, lanes); break;
            case Flow::Barrier: add_path(w, pc - 1, lanes, Path::AtBarrier); break;
            case Flow::Exit: exit_lanes(w, lanes); break;
            case Flow::WarpSync:
                add_path(w, pc - 1, lanes, Path::AtWarpSync);
                complete_exchanges(w);
                break;
            default:
                FOR_LANES (l, lanes) {
                    const auto &targets = launch.kernel->target_lists[i.immediate];
                    if (w.get(i.op[0], l) >= targets.size())
                        w.fault(CUDA_ERROR_INVALID_PC, i, l, "brx.idx index is out of range");
                    add_path(w, targets[w.get(i.op[0], l)], 1u << l);
                }
            }
        }
        add_path(w, pc, active);
    }
    return Turn::Blocked;
}

} // namespace sim
