
#include <algorithm>

#include "machine/machine.h"

namespace sim {
namespace {

// Every member learns what any member knows, and of the others' present.
void join_clocks(u32 *seen, u32 n, u32 members, u32 now) {
    u32 merged[32] = {};
    FOR_LANES (a, members) {
        for (u32 b = 0; b < n; b++)
            merged[b] = std::max(merged[b], seen[a * n + b]);
        merged[a] = now;
    }
    FOR_LANES (a, members)
        std::copy_n(merged, n, seen + a * n);
}

} // namespace

void RaceDetector::sync_lanes(u32 warp, u32 lanes) {
    join_clocks(&lane_seen[warp * 1024], 32, lanes, now++);
}

void RaceDetector::sync_warps(u32 warp_mask) {
    join_clocks(warp_seen.data(), warps, warp_mask, now);
    FOR_LANES (w, warp_mask)
        sync_lanes(w, ~0u);
}

void RaceDetector::acquire(u32 warp) {
    std::fill_n(&warp_seen[warp * warps], warps, now);
    sync_lanes(warp, ~0u);
}

bool RaceDetector::unordered(const Event &e, u32 thread) const {
    if (e.time <= block_synced || e.thread == thread)
        return false;
    if (e.thread / 32 == thread / 32)
        return e.time > lane_seen[thread * 32 + e.thread % 32];
    return e.time > warp_seen[thread / 32 * warps + e.thread / 32];
}

void RaceDetector::race(const Warp &w, const Inst &i, u32 lane, u32 address, const Event &e,
                        const char *verb) const {
    w.fault(CUDA_ERROR_LAUNCH_FAILED, i, lane,
            format("shared-memory race on byte %u, which thread %u %s with no barrier since, at %s",
                   address - SHARED_BASE, e.thread, verb, w.launch->kernel->describe_line(e.line).c_str()));
}

void RaceDetector::read(const Warp &w, const Inst &i, u32 lane, u32 address, u32 bytes, bool strong) {
    u16 thread = w.index * 32 + lane;
    for (u32 a = address; a < address + bytes; a++) {
        Cell &c = cells[a];
        if (!(strong && c.write.strong) && !c.write.agreed && unordered(c.write, thread))
            race(w, i, lane, a, c.write, "wrote");
        // Two readers are remembered, from different warps if possible.
        bool other_warp = c.reads[0].thread / 32 != thread / 32;
        if (unordered(c.reads[0], thread) &&
            (other_warp || c.reads[1].thread / 32 == thread / 32 || !unordered(c.reads[1], thread)))
            c.reads[1] = c.reads[0];
        c.reads[0] = {now, i.line, thread, strong, false};
    }
}

void RaceDetector::write(const Warp &w, const Inst &i, u32 lane, u32 address, u32 bytes, bool strong,
                         bool changes) {
    u16 thread = w.index * 32 + lane;
    for (u32 a = address; a < address + bytes; a++) {
        Cell &c = cells[a];
        bool agreed = !changes && c.write.time > block_start;
        if (changes) {
            if (!(strong && c.write.strong) && unordered(c.write, thread))
                race(w, i, lane, a, c.write, "wrote");
            for (const Event &r : c.reads)
                if (!(strong && r.strong) && unordered(r, thread))
                    race(w, i, lane, a, r, "read or atomically updated");
        }
        c.write = {now, i.line, thread, strong, agreed};
    }
}

} // namespace sim
