// Finds unordered conflicting accesses to one block's shared memory.
#pragma once
#include "common.h"

namespace sim {

struct Warp;
struct Inst;

class RaceDetector {
  public:
    RaceDetector(u32 shared_bytes, u32 warps)
        : cells(shared_bytes), warp_seen(warps * warps), lane_seen(warps * 1024), warps(warps) {
    }
    void start_block() {
        block_start = block_synced = now++;
    }
    void sync_block() {
        block_synced = now++;
    }
    void sync_warps(u32 warp_mask);
    void sync_lanes(u32 warp, u32 lanes);
    void acquire(u32 warp); // orders everything so far before this warp
    // `strong` means volatile, relaxed, acquire or release. Both throw on a race.
    void read(const Warp &, const Inst &, u32 lane, u32 address, u32 bytes, bool strong);
    void write(const Warp &, const Inst &, u32 lane, u32 address, u32 bytes, bool strong, bool changes);

  private:
    struct Event {
        u32 time, line;
        u16 thread;
        bool strong;
        bool agreed; // several threads wrote this same value
    };
    struct Cell {
        Event write, reads[2];
    }; // atomics count as strong reads
    bool unordered(const Event &, u32 thread) const;
    [[noreturn]] void race(const Warp &, const Inst &, u32 lane, u32 address, const Event &,
                           const char *verb) const;

    std::vector<Cell> cells;
    std::vector<u32> warp_seen, lane_seen; // [a][b]: the last time of b that is ordered before a
    u32 warps, now = 1, block_start = 0, block_synced = 0;
};

} // namespace sim
