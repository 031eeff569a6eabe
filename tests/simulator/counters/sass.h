// Estimates how many SASS instructions a launch issues from how often its PTX lines ran.
#pragma once
#include <cstdio>
#include <map>
#include <optional>

#include "common.h"

namespace sim {

using LineCounts = std::map<u32, u64>;

class SassModel {
  public:
    SassModel(const std::string &listing, const std::string &kernel);
    bool empty() const {
        return blocks.empty();
    }
    // Also lists each instruction with its count in `profile`, unless that is null.
    u64 estimate(const LineCounts &, u64 warps, FILE *profile) const;

  private:
    enum Witness { Anchor, Plain, Predicated }; // in falling order of trust
    struct Instruction {
        std::string text, opcode, target;
        u32 line;
        Witness witness;
        const std::map<size_t, u32> *copies; // by block: instructions with this line and opcode
    };
    struct BasicBlock {
        std::vector<Instruction> code;
        std::vector<size_t> successors, predecessors;
        bool falls_through = true, reachable = false;
        size_t finished = 0, dominator = 0; // postorder number and immediate dominator
        size_t loop = 0;                    // header of the innermost loop, or the entry
    };
    using BlockCounts = std::vector<std::optional<double>>;

    void parse(const std::string &listing, const std::string &kernel);
    void mark_reachable(size_t block);
    void find_dominators();
    void find_loops();
    bool called_only(size_t block) const;
    std::optional<double> direct_count(size_t block, const LineCounts &) const;
    std::optional<double> inferred_count(size_t block, const LineCounts &, const BlockCounts &) const;

    std::vector<BasicBlock> blocks;
    std::vector<size_t> postorder;
    std::map<std::pair<u32, std::string>, std::map<size_t, u32>> copies;
};

} // namespace sim
