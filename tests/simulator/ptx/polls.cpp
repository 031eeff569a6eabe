// Finds loops that can end only if a weak load sees another thread's store, whether or not a run
// has to wait in them. warp.cpp catches the less regular ones as they spin.

#include "machine/machine.h"

namespace sim {
namespace {

// What a register holds on a later trip: the same value, one that follows `load`, or anything.
struct Origin {
    bool varies = false;
    Inst *load = nullptr;
};

// The load that alone decides every exit of the branch-free loop [begin, end], or null.
Inst *polled_load(Inst *code, u32 begin, u32 end) {
    std::map<u32, Origin> origins;
    for (Inst *i = code + begin; i <= code + end; i++) {
        bool inner =
            i->flow == Flow::Branch && i != code + end && i->immediate >= begin && i->immediate <= end;
        if (inner || i->effect == Effect::Writes || i->flow == Flow::Barrier || i->flow == Flow::Switch)
            return nullptr;
        for (int k = 0; k < i->count; k++)
            if (i->op[k].written && !i->op[k].constant)
                origins[i->op[k].offset].varies = true;
    }
    Origin exits;
    for (int trip = 0; trip < 2; trip++) { // twice, for a loop that tests before it loads
        exits = {};
        for (Inst *i = code + begin; i <= code + end; i++) {
            Origin own{i->effect == Effect::Varies, i->effect == Effect::WeakGlobalLoad ? i : nullptr};
            Origin &result = i->flow == Flow::Branch || i->flow == Flow::Exit ? exits : own;
            for (int k = -1; k < i->count; k++) {
                Operand o = k < 0 ? i->guard : i->op[k];
                if (o.constant || o.written)
                    continue;
                result.varies |= origins[o.offset].varies;
                if (!result.load)
                    result.load = origins[o.offset].load;
            }
            for (int k = 0; k < i->count; k++)
                if (i->op[k].written && !i->op[k].constant)
                    origins[i->op[k].offset] = own;
        }
    }
    return exits.varies ? nullptr : exits.load;
}

} // namespace

void trap_weak_polls(Kernel &k) {
    for (u32 pc = 0; pc < k.code.size(); pc++) {
        if (k.code[pc].flow != Flow::Branch || k.code[pc].immediate > pc)
            continue;
        if (Inst *load = polled_load(k.code.data(), k.code[pc].immediate, pc))
            load->run = [](Warp &w, const Inst &i, u32 lanes) {
                w.fault(CUDA_ERROR_LAUNCH_FAILED, i, first_lane(lanes),
                        "a spin loop polls global memory with a weak load");
            };
    }
}

} // namespace sim
