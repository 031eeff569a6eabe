// Address translation, checking and cost accounting for one warp-wide memory access.
#pragma once
#include "machine/machine.h"

namespace sim {

enum class AccessKind { Load, Store, Atomic };

struct Access {
    alignas(64) u8 *host[32]; // valid for the active lanes
    u32 shared_lanes = 0, global_lanes = 0;

    Access(Warp &, const Inst &, u32 lanes, Space, Operand base, s64 offset, u32 bytes, AccessKind);
    u32 shared_address(const Warp &w, u32 lane) const {
        return host[lane] - w.block->shared.data();
    }
};

} // namespace sim
