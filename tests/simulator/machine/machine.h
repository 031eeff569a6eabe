// The state of a running launch, as instruction handlers see it.
#pragma once
#include <memory>

#include "machine/memory.h"
#include "machine/races.h"
#include "ptx/program.h"

namespace sim {

// clang-format off
#define PTXSIM_COUNTERS(X) \
    X(warp_instructions) X(global_load_sectors) X(global_store_sectors) X(global_atomic_sectors) \
    X(distinct_sectors_read) X(distinct_sectors_written) X(shared_wavefronts) X(shared_atomic_wavefronts) \
    X(shared_same_address_wavefronts) X(local_accesses) X(barriers) X(warp_barriers) X(shfl) X(vote) X(match) \
    X(redux) X(fences) X(spin_iterations)
// clang-format on
namespace counter {
#define X(name) name,
enum : u32 { none, PTXSIM_COUNTERS(X) total };
#undef X
} // namespace counter

struct Launch {
    const Kernel *kernel;
    u32 grid[3], block[3], dynamic_shared;
    std::vector<u8> params;
    u64 resident_blocks;
    u64 grid_workspace = 0; // a cooperative launch's barrier, in %envreg1 and %envreg2

    bool stats = false;
    u64 counters[counter::total] = {};
    std::vector<u64> executions;               // per instruction
    u64 progress = 0;                          // grows whenever memory changes or a thread exits
    u64 clock = 0;                             // instructions run so far
    std::vector<Allocation *> last_allocation; // per instruction

    u32 threads() const {
        return block[0] * block[1] * block[2];
    }
    u64 blocks() const {
        return u64(grid[0]) * grid[1] * grid[2];
    }
};

// Runs a launch to its end, or throws the Error of its first fault.
void execute(Launch &);

struct Block;

// Lanes of one warp that are at the same instruction.
struct Path {
    enum State : u8 { Ready, Parked, AtWarpSync, AtBarrier };
    u32 pc, lanes;
    State state;
};

struct Warp {
    u8 *base[2]; // the register file and the constant pool
    Launch *launch;
    Block *block;
    u32 index, alive;
    std::vector<Path> paths;
    int barrier; // the one this warp has arrived at, or -1
    std::vector<Row> registers;
    std::vector<u8> local;

    // cp.async copies, which land when they are waited for.
    struct Copy {
        u32 lane, group, address, bytes;
        u8 data[16];
    };
    std::vector<Copy> copies;
    u32 copy_group[32];

    // What the current trip round a loop has done, to recognise spinning.
    struct Trip {
        u64 trace;
        const Inst *weak_load;
        bool strong_load, slept;
    } trip;
    u64 last_trace, last_state, last_progress;
    u32 repeats, stalls;

    template <class T> T *row(Operand o) const {
        return reinterpret_cast<T *>(base[o.constant] + o.offset);
    }
    u32 pred(Operand o) const {
        return *row<u32>(o) ^ s32(o.invert);
    }
    void set_pred(Operand o, u32 value, u32 lanes) {
        *row<u32>(o) = (*row<u32>(o) & ~lanes) | (value & lanes);
    }
    u64 get(Operand o, u32 lane) const {
        return o.bytes == 8 ? row<u64>(o)[lane] : row<u32>(o)[lane];
    }
    void set(Operand o, u32 lane, u64 value) {
        if (o.bytes == 8)
            row<u64>(o)[lane] = value;
        else
            row<u32>(o)[lane] = value;
    }
    void changed_memory() {
        trip.trace += ++launch->progress;
    }
    std::string where(u32 lane) const;
    [[noreturn]] void fault(int code, const Inst &, u32 lane, const std::string &what) const;
};

struct Block {
    struct Barrier {
        u32 warps, arrivals, expected, true_count, thread_count;
    };
    u32 id[3], slot, live_warps; // live_warps is a mask
    std::vector<Warp> warps;
    std::vector<u8> shared; // indexed by shared address
    Barrier barriers[16];
    std::unique_ptr<RaceDetector> races;
    u32 pace; // seeded runs: the chance, out of 8, of a turn in each round
};

// The inputs and outputs of one warp-wide *.sync operation.
struct Exchange {
    Warp &warp;
    u32 lanes;
    bool uniform = true; // every lane's member mask names exactly `lanes`
    const u32 *members, *a, *b, *c;
    const u64 *wide; // a 64-bit first input
    u32 pred_in = 0, pred_out = 0;
    alignas(64) u32 result[32];

    Exchange(Warp &warp, u32 lanes, const u32 *members) : warp(warp), lanes(lanes), members(members) {
    }
    u32 peers(u32 lane) const {
        return members[lane] & lanes;
    }
};

// How a warp's turn ended. Spinning means that its state provably repeats.
enum class Turn { Blocked, Spinning, Preempted };
Turn run_warp(Warp &, u32 quantum);

inline u32 first_lane(u32 lanes) {
    return __builtin_ctz(lanes);
}
#define FOR_LANES(lane, lanes) \
    for (u32 rest_ = (lanes), lane; rest_ && (lane = first_lane(rest_), true); rest_ &= rest_ - 1)

// 1 << lane from a table, which vectorises on every target.
struct LaneBits {
    alignas(64) u32 bit[32];
    constexpr LaneBits() : bit() {
        for (int l = 0; l < 32; l++)
            bit[l] = 1u << l;
    }
    constexpr u32 operator[](int l) const {
        return bit[l];
    }
};
inline constexpr LaneBits LANE;

template <class T>
[[gnu::always_inline]] inline void blend(T *__restrict to, const T *__restrict from, u32 lanes) {
    if (lanes == ~0u)
        memcpy(to, from, 32 * sizeof(T));
    else
        for (int l = 0; l < 32; l++)
            to[l] ^= (to[l] ^ from[l]) & -T((lanes & LANE[l]) != 0);
}

} // namespace sim
