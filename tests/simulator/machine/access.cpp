#include "machine/access.h"

#include <algorithm>

namespace sim {
namespace {

struct Request {
    Warp &w;
    const Inst &inst;
    u32 bytes;
    AccessKind kind;
    alignas(64) u64 address[32];

    Request(Warp &w, const Inst &inst, u32 bytes, AccessKind kind)
        : w(w), inst(inst), bytes(bytes), kind(kind) {
    }

    [[noreturn]] void fault(int code, u32 lane, const char *problem, const char *space,
                            const std::string &detail) const {
        const char *verb = kind == AccessKind::Load ? "load" : kind == AccessKind::Store ? "store" : "atomic";
        w.fault(code, inst, lane,
                format("%s %s %s of %u bytes at 0x%lx: %s", problem, space, verb, bytes, address[lane],
                       detail.c_str()));
    }

    // The lanes whose access is not wholly inside [base, base + size).
    u32 outside(u32 lanes, u64 base, u64 size) const {
        if (size < bytes)
            return lanes;
        u32 bad = 0;
        for (int l = 0; l < 32; l++)
            bad |= -u32(address[l] - base > size - bytes) & LANE[l];
        return bad & lanes;
    }

    // Translates addresses of a bounded space, where `stride` separates the lanes' copies.
    void window(Access &out, u32 lanes, const char *space, u8 *data, u64 base, u64 size,
                u64 stride = 0) const {
        if (u32 bad = outside(lanes, base, size)) {
            u32 l = first_lane(bad);
            fault(CUDA_ERROR_ILLEGAL_ADDRESS, l, "out-of-bounds", space,
                  format("offset %ld of %lu bytes", s64(address[l] - base), size));
        }
        translate(out, lanes, u64(data) - base);
        if (stride)
            FOR_LANES (l, lanes)
                out.host[l] += l * stride;
    }

    void translate(Access &out, u32 lanes, u64 delta) const {
        if (lanes == ~0u)
            for (int l = 0; l < 32; l++)
                out.host[l] = reinterpret_cast<u8 *>(address[l] + delta);
        else
            FOR_LANES (l, lanes)
                out.host[l] = reinterpret_cast<u8 *>(address[l] + delta);
    }

    // A wavefront serves one word from each of 32 banks, to at most 128 bytes' worth of lanes.
    // Loads and stores of one word share a wavefront; atomics on it do not.
    u32 wavefronts(u32 lanes, bool share_words) const {
        u32 unit = std::max(bytes, 4u), group = std::max(128 / unit, 1u), total = 0;
        for (u32 start = 0; start < 32; start += group) {
            u32 words[32][32];
            u8 depth[32] = {}, worst = 0;
            FOR_LANES (l, lanes & ~0u >> (32 - group) << start) {
                u32 word = address[l] / unit, bank = word % group, *end = words[bank] + depth[bank];
                if (share_words && std::find(words[bank], end, word) != end)
                    continue;
                *end = word;
                worst = std::max(worst, ++depth[bank]);
            }
            total += worst;
        }
        bool broadcast = kind == AccessKind::Load && !outside(lanes, address[first_lane(lanes)], bytes);
        return broadcast ? 1 : total;
    }

    void shared(Access &out, u32 lanes) const {
        auto &memory = w.block->shared;
        window(out, lanes, "shared", memory.data() + SHARED_BASE, SHARED_BASE, memory.size() - SHARED_BASE);
        out.shared_lanes = lanes;
        if (!w.launch->stats)
            return;
        u64 *counters = w.launch->counters;
        u32 merged = wavefronts(lanes, true),
            all = kind == AccessKind::Atomic ? wavefronts(lanes, false) : merged;
        counters[counter::shared_wavefronts] += all;
        counters[counter::shared_same_address_wavefronts] += all - merged;
        if (kind == AccessKind::Atomic)
            counters[counter::shared_atomic_wavefronts] += all;
    }

    void count_sectors(Allocation &a, u32 lanes) const {
        u64 *counters = w.launch->counters, seen[32], *end = seen;
        if (a.touched.empty())
            a.touched.resize(a.size / 32 + 2);
        u8 marks = kind == AccessKind::Load ? 1 : kind == AccessKind::Store ? 2 : 3;
        FOR_LANES (l, lanes) {
            u64 sector = address[l] / 32 - a.base / 32;
            if (end != seen && (end[-1] == sector || std::find(seen, end, sector) != end))
                continue;
            *end++ = sector;
            u8 fresh = marks & ~a.touched[sector];
            a.touched[sector] |= marks;
            counters[counter::distinct_sectors_read] += fresh & 1;
            counters[counter::distinct_sectors_written] += fresh >> 1;
        }
        counters[counter::global_load_sectors + int(kind)] += end - seen;
    }

    void global(Access &out, u32 lanes) const {
        out.global_lanes = lanes;
        Allocation *&a = w.launch->last_allocation[&inst - w.launch->kernel->code.data()];
        while (lanes) {
            u32 l = first_lane(lanes);
            if (!a || !a->contains(address[l], bytes))
                a = memory().find(address[l]);
            if (!a || !a->contains(address[l], bytes))
                fault(CUDA_ERROR_ILLEGAL_ADDRESS, l, "out-of-bounds", "global",
                      memory().describe(address[l]));
            if (a->kind == Allocation::Constant && kind != AccessKind::Load)
                fault(CUDA_ERROR_ILLEGAL_ADDRESS, l, "illegal", "const", "read-only");
            u32 rest = outside(lanes, a->base, a->size);
            translate(out, lanes & ~rest, u64(a->host) - a->base);
            if (w.launch->stats && a->kind != Allocation::Constant)
                count_sectors(*a, lanes & ~rest);
            lanes = rest;
        }
    }

    void local(Access &out, u32 lanes) const {
        u32 size = w.launch->kernel->local_bytes;
        window(out, lanes, "local", w.local.data(), 0, size, size);
        w.launch->counters[counter::local_accesses]++;
    }

    void param(Access &out, u32 lanes) const {
        if (kind != AccessKind::Load)
            fault(CUDA_ERROR_ILLEGAL_ADDRESS, first_lane(lanes), "illegal", "param", "read-only");
        window(out, lanes, "param", w.launch->params.data(), 0, w.launch->params.size());
    }

    // Takes the lanes that point into a generic window, and rebases them.
    u32 claim(u32 &lanes, u64 base) {
        u32 inside = lanes & ~outside(lanes, base, WINDOW_SIZE);
        FOR_LANES (l, inside)
            address[l] -= base;
        lanes &= ~inside;
        return inside;
    }
};

} // namespace

Access::Access(Warp &w, const Inst &i, u32 lanes, Space space, Operand base, s64 offset, u32 bytes,
               AccessKind kind) {
    Request r(w, i, bytes, kind);
    u64 keep = space >= Space::Shared ? ~0u : ~0ull; // the small spaces have 32-bit addresses
    if (base.bytes == 8) {
        const u64 *from = w.row<u64>(base);
        for (int l = 0; l < 32; l++)
            r.address[l] = (from[l] + offset) & keep;
    } else {
        const u32 *from = w.row<u32>(base);
        for (int l = 0; l < 32; l++)
            r.address[l] = u32(from[l] + offset);
    }
    u32 misaligned = 0;
    for (int l = 0; l < 32; l++)
        misaligned |= -u32((u32(r.address[l]) & (bytes - 1)) != 0) & LANE[l];
    if (misaligned &= lanes)
        r.fault(CUDA_ERROR_MISALIGNED_ADDRESS, first_lane(misaligned), "misaligned", "memory",
                "not a multiple of the size");
    if (kind != AccessKind::Store)
        w.trip.trace = w.trip.trace * 0x9e3779b97f4a7c15 + r.address[first_lane(lanes)] + 1;

    switch (space) {
    case Space::Shared: r.shared(*this, lanes); break;
    case Space::Local: r.local(*this, lanes); break;
    case Space::Param: r.param(*this, lanes); break;
    case Space::Generic:
        if (u32 some = r.claim(lanes, SHARED_WINDOW))
            r.shared(*this, some);
        if (u32 some = r.claim(lanes, LOCAL_WINDOW))
            r.local(*this, some);
        if (u32 some = r.claim(lanes, PARAM_WINDOW))
            r.param(*this, some);
        [[fallthrough]];
    default: r.global(*this, lanes);
    }
}

} // namespace sim
