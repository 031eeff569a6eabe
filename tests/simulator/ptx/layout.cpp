// Block ordering and register allocation, the two passes over a kernel's control-flow graph.
#include <algorithm>
#include <queue>

#include "ptx/program.h"

namespace sim {
namespace {

bool unconditional(const Inst &i) {
    return i.guard.constant && !i.guard.offset && !i.guard.invert;
}
bool transfers(const Inst &i) {
    return i.flow == Flow::Branch || i.flow == Flow::Switch || i.flow == Flow::Exit;
}
bool falls_through(const Inst &i) {
    return !transfers(i) || !unconditional(i);
}

struct BasicBlock {
    u32 begin, end;
    std::vector<u32> successors;
};

std::vector<BasicBlock> find_blocks(const Kernel &k) {
    auto targets = [&](const Inst &i) {
        if (i.flow == Flow::Switch)
            return k.target_lists[i.immediate];
        return i.flow == Flow::Branch ? std::vector<u32>{u32(i.immediate)} : std::vector<u32>{};
    };
    std::vector<u32> block_at(k.code.size() + 1);
    block_at[0] = 1;
    for (u32 pc = 0; pc < k.code.size(); pc++) {
        for (u32 t : targets(k.code[pc]))
            block_at[t] = 1;
        block_at[pc + 1] |= transfers(k.code[pc]);
    }
    std::vector<BasicBlock> blocks;
    for (u32 pc = 0; pc < k.code.size(); pc++) {
        if (block_at[pc])
            blocks.push_back({pc, pc, {}});
        block_at[pc] = blocks.size() - 1;
        blocks.back().end++;
    }
    for (BasicBlock &b : blocks) {
        for (u32 t : targets(k.code[b.end - 1]))
            b.successors.push_back(block_at[t]);
        if (falls_through(k.code[b.end - 1]))
            b.successors.push_back(block_at[b.end]);
    }
    return blocks;
}

// Bourdoncle's weak topological order: every block follows its forward predecessors, and a loop
// is contiguous and precedes its exits. Unreachable blocks drop out.
struct WeakOrder {
    const std::vector<BasicBlock> &blocks;
    std::vector<u32> number = std::vector<u32>(blocks.size()), stack = {}, reversed = {};
    u32 visits = 0;

    u32 visit(u32 b) {
        stack.push_back(b);
        u32 head = number[b] = ++visits;
        bool loop = false;
        for (u32 s : blocks[b].successors)
            if (u32 low = number[s] ? number[s] : visit(s); low <= head)
                head = low, loop = true;
        if (head != number[b])
            return head;
        number[b] = ~0u;
        for (; stack.back() != b; stack.pop_back())
            number[stack.back()] = 0;
        stack.pop_back();
        if (loop)
            for (u32 s : blocks[b].successors)
                if (!number[s])
                    visit(s);
        reversed.push_back(b);
        return head;
    }
};

} // namespace

void order_blocks(Kernel &k) {
    auto blocks = find_blocks(k);
    WeakOrder order{blocks};
    order.visit(0);
    std::vector<Inst> code;
    std::vector<u32> moved(k.code.size());
    for (size_t n = order.reversed.size(); n--;) {
        const BasicBlock &b = blocks[order.reversed[n]];
        moved[b.begin] = code.size();
        code.insert(code.end(), k.code.begin() + b.begin, k.code.begin() + b.end);
        if (falls_through(code.back()) && (!n || blocks[order.reversed[n - 1]].begin != b.end)) {
            Inst jump;
            jump.flow = Flow::Branch;
            jump.immediate = b.end;
            jump.line = code.back().line;
            code.push_back(jump);
        }
    }
    for (Inst &i : code)
        if (i.flow == Flow::Branch)
            i.immediate = moved[i.immediate];
    for (auto &list : k.target_lists)
        for (u32 &target : list)
            target = moved[target];
    k.code = std::move(code);
}

// Linear scan over live intervals. It keeps a warp's registers in the host's cache.
void allocate_registers(Kernel &k, const std::vector<u8> &register_bytes) {
    auto blocks = find_blocks(k);
    size_t registers = register_bytes.size(), words = registers / 64 + 1;
    std::vector<u32> first(registers, ~0u), last(registers, 0);
    auto extend = [&](u32 r, u32 pc) { first[r] = std::min(first[r], pc), last[r] = std::max(last[r], pc); };
    auto each_register = [](Inst &i, auto f) {
        if (!i.guard.constant)
            f(i.guard);
        for (int n = i.count; n--;)
            if (!i.op[n].constant)
                f(i.op[n]);
    };

    std::vector<std::vector<u64>> live_in(blocks.size(), std::vector<u64>(words)), live_out = live_in;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t b = blocks.size(); b--;) {
            for (u32 s : blocks[b].successors)
                for (size_t w = 0; w < words; w++)
                    live_out[b][w] |= live_in[s][w];
            std::vector<u64> live = live_out[b];
            for (u32 pc = blocks[b].end; pc-- > blocks[b].begin;) {
                Inst &i = k.code[pc];
                each_register(i, [&](Operand o) {
                    extend(o.offset, pc);
                    if (o.written && unconditional(i))
                        live[o.offset / 64] &= ~(1ull << o.offset % 64);
                });
                each_register(i, [&](Operand o) { live[o.offset / 64] |= u64(!o.written) << o.offset % 64; });
            }
            if (live != live_in[b])
                live_in[b] = std::move(live), changed = true;
        }
    }
    for (size_t b = 0; b < blocks.size(); b++)
        for (size_t w = 0; w < words; w++) {
            for (u64 m = live_in[b][w]; m; m &= m - 1)
                extend(w * 64 + __builtin_ctzll(m), blocks[b].begin);
            for (u64 m = live_out[b][w]; m; m &= m - 1)
                extend(w * 64 + __builtin_ctzll(m), blocks[b].end - 1);
        }
    for (auto &s : k.specials)
        extend(s.reg.offset, 0);

    std::vector<u32> by_start, offset(registers);
    for (u32 r = 0; r < registers; r++)
        if (first[r] != ~0u)
            by_start.push_back(r);
    std::sort(by_start.begin(), by_start.end(), [&](u32 a, u32 b) { return first[a] < first[b]; });
    for (u32 slot_bytes : {256, 128, 4}) { // slots of different widths never overlap
        using Use = std::pair<u32, u32>;   // last instruction, slot
        std::priority_queue<Use, std::vector<Use>, std::greater<>> busy;
        std::vector<u32> idle;
        for (u32 r : by_start) {
            if ((register_bytes[r] == 8 ? 256u : register_bytes[r] ? 128u : 4u) != slot_bytes)
                continue;
            for (; !busy.empty() && busy.top().first < first[r]; busy.pop())
                idle.push_back(busy.top().second);
            if (idle.empty())
                idle.push_back(k.register_bytes), k.register_bytes += slot_bytes;
            offset[r] = idle.back();
            idle.pop_back();
            busy.push({last[r], offset[r]});
        }
    }
    for (Inst &i : k.code)
        each_register(i, [&](Operand &o) { o.offset = offset[o.offset]; });
    for (auto &s : k.specials)
        s.reg.offset = offset[s.reg.offset];
}

} // namespace sim
