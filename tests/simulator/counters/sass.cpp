// All instructions of a SASS basic block issue equally often, so the estimate is made per block, as
// the median over its instructions of their PTX lines' counts; that discounts hoisted code.
// Anchors (memory and warp instructions) are trusted first, since ptxas seldom moves or splits them,
// and their copies reveal unrolling and peeling.
#include "counters/sass.h"

#include <algorithm>
#include <sstream>

namespace sim {
namespace {

bool starts_with(const std::string &s, std::initializer_list<const char *> prefixes) {
    return std::any_of(prefixes.begin(), prefixes.end(), [&](const char *p) { return s.rfind(p, 0) == 0; });
}

std::optional<double> median(std::vector<double> v, bool upper = false) {
    std::sort(v.begin(), v.end());
    return v.empty() ? std::nullopt : std::optional(v[(v.size() - !upper) / 2]);
}

} // namespace

SassModel::SassModel(const std::string &listing, const std::string &kernel) {
    parse(listing, kernel);
    if (empty())
        return;
    mark_reachable(0);
    find_dominators();
    find_loops();
}

void SassModel::parse(const std::string &listing, const std::string &kernel) {
    size_t start = listing.find("\n.text." + kernel + ":");
    if (start == listing.npos)
        return;
    std::istringstream lines(listing.substr(start, listing.find("\n//-----", start) - start));
    std::map<std::string, size_t> labels;
    blocks.emplace_back();
    u32 ptx_line = 0;
    for (std::string line; std::getline(lines, line);) {
        if (size_t at = line.find(", line "); at != line.npos && line.find("//## File") != line.npos)
            ptx_line = atoi(&line[at + 7]);
        if (!line.empty() && line.back() == ':') {
            if (!blocks.back().code.empty())
                blocks.emplace_back();
            labels[line.substr(0, line.size() - 1)] = blocks.size() - 1;
            if (line[0] == '$')
                ptx_line = 0; // a subroutine; ptxas's own have no lines
        }
        size_t at = line.find("*/");
        if (at == line.npos || line.find(';') == line.npos)
            continue;
        at = line.find_first_not_of(' ', at + 2);
        Instruction i{line.substr(at, line.find(';') - at), "", "", ptx_line, Plain, nullptr};
        bool predicated = i.text[0] == '@';
        std::istringstream(i.text.substr(predicated ? i.text.find(' ') : 0)) >> i.opcode;
        // ptxas spreads the copies of one addition over the pipes.
        if (starts_with(i.opcode, {"VIADD", "IMAD.IADD"}) && !starts_with(i.opcode, {"VIADDMNMX"}))
            i.opcode = "IADD3";
        // BRA.DIV leads to copies of warp operations for a diverged warp, taken not to run.
        bool ends =
            starts_with(i.opcode, {"BRA", "BRX", "EXIT", "RET", "CALL", "BPT"}) && i.opcode != "BRA.DIV";
        if (predicated && !ends)
            i.witness = Predicated;
        else if (starts_with(i.opcode, {"LDG", "STG", "LDS", "STS", "LD.", "ST.", "ATOM", "RED", "SHFL",
                                        "VOTE", "MATCH", "BAR"}))
            i.witness = Anchor;
        if (size_t label = line.find("`("); label != line.npos && ends)
            i.target = line.substr(label + 2, line.find(')', label) - label - 2);
        blocks.back().code.push_back(i);
        if (!ends)
            continue;
        bool conditional = predicated || (starts_with(i.opcode, {"BRA"}) && i.text.find(',') != i.text.npos &&
                                          i.opcode != "BRA.CONV");
        blocks.back().falls_through = conditional || starts_with(i.opcode, {"CALL"});
        blocks.emplace_back();
    }
    for (size_t b = 0; b < blocks.size(); b++) {
        if (blocks[b].code.empty())
            continue;
        const Instruction &last = blocks[b].code.back();
        if (blocks[b].falls_through && b + 1 < blocks.size())
            blocks[b].successors.push_back(b + 1);
        if (labels.count(last.target) && !starts_with(last.opcode, {"RET"}))
            blocks[b].successors.push_back(labels[last.target]);
        if (starts_with(last.opcode, {"BRX"})) // any later label but the padding's, which jumps to itself
            for (auto &[name, target] : labels)
                if (target > b && !blocks[target].code.empty() && blocks[target].code[0].target != name)
                    blocks[b].successors.push_back(target);
    }
}

void SassModel::mark_reachable(size_t b) {
    if (blocks[b].reachable)
        return;
    blocks[b].reachable = true;
    for (Instruction &i : blocks[b].code) {
        auto &where = copies[{i.line, i.opcode}];
        where[b]++;
        i.copies = &where;
    }
    for (size_t s : blocks[b].successors)
        blocks[s].predecessors.push_back(b), mark_reachable(s);
    postorder.push_back(b);
    blocks[b].finished = postorder.size();
}

// One pass over the forward edges is exact for a reducible graph.
void SassModel::find_dominators() {
    for (auto b = postorder.rbegin() + 1; b != postorder.rend(); ++b) {
        std::optional<size_t> common;
        for (size_t p : blocks[*b].predecessors) {
            if (blocks[p].finished <= blocks[*b].finished)
                continue;
            for (common = common.value_or(p); *common != p;) {
                size_t &deeper = blocks[p].finished < blocks[*common].finished ? p : *common;
                deeper = blocks[deeper].dominator;
            }
        }
        blocks[*b].dominator = *common;
    }
}

// Outer loops come first, so inner ones overwrite them.
void SassModel::find_loops() {
    for (auto header = postorder.rbegin(); header != postorder.rend(); ++header) {
        std::vector<size_t> work;
        for (size_t p : blocks[*header].predecessors)
            if (blocks[p].finished <= blocks[*header].finished)
                work.push_back(p);
        if (!work.empty())
            blocks[*header].loop = *header;
        while (!work.empty()) {
            BasicBlock &b = blocks[work.back()];
            work.pop_back();
            if (b.loop == *header || b.finished > blocks[*header].finished)
                continue;
            b.loop = *header;
            work.insert(work.end(), b.predecessors.begin(), b.predecessors.end());
        }
    }
}

bool SassModel::called_only(size_t b) const {
    const auto &from = blocks[b].predecessors;
    return std::all_of(from.begin(), from.end(), [&](size_t p) {
        return !blocks[p].code.empty() && starts_with(blocks[p].code.back().opcode, {"CALL"});
    });
}

// From the anchors that occur in this block only.
std::optional<double> SassModel::direct_count(size_t b, const LineCounts &lines) const {
    std::vector<double> votes;
    for (const Instruction &i : blocks[b].code)
        if (i.witness == Anchor && i.copies->size() == 1 && lines.count(i.line))
            votes.push_back(double(lines.at(i.line)) / i.copies->at(b));
    return median(votes, true); // a split vector access votes low
}

// The executions of a line that known blocks leave over go to the blocks with the most copies of it
// (an unrolled body, not its remainder), within what the control flow can supply.
std::optional<double> SassModel::inferred_count(size_t b, const LineCounts &lines,
                                                const BlockCounts &known) const {
    const BasicBlock &block = blocks[b];
    Witness best = Predicated;
    for (const Instruction &i : block.code)
        if (lines.count(i.line))
            best = std::min(best, i.witness);
    // Each line votes once, by its rarest opcode: repeats of the others may be its own expansion.
    std::map<u32, const Instruction *> voters;
    for (const Instruction &i : block.code)
        if (i.witness == best && lines.count(i.line) &&
            (!voters[i.line] || i.copies->at(b) < voters[i.line]->copies->at(b)))
            voters[i.line] = &i;
    // A loop keeps one closing branch however far it is unrolled.
    if (voters.size() > 1 && block.loop == b &&
        std::count(block.successors.begin(), block.successors.end(), b))
        if (auto closing = voters.find(block.code.back().line);
            closing != voters.end() && closing->second == &block.code.back())
            voters.erase(closing);
    // A pair of SELs may be the halves of one 64-bit select, so other lines judge the unrolling.
    std::map<u32, const Instruction *> unpaired;
    for (auto [line, i] : voters)
        if (i->opcode != "SEL" || i->copies->at(b) % 2)
            unpaired[line] = i;
    if (!unpaired.empty())
        voters = unpaired;
    std::vector<double> votes;
    for (auto [line, i] : voters) {
        double left = lines.at(line);
        u32 most = 0, ties = 0;
        for (auto [other, n] : *i->copies) {
            // Arithmetic is rematerialised and hoisted, so its copies elsewhere need not be this line's
            // executions.
            if (known[other])
                left -= best == Anchor ? *known[other] * n : 0;
            else if (best == Anchor || other == b)
                ties = n > most ? 1 : ties + (n == most), most = std::max(most, n);
        }
        votes.push_back(i->copies->at(b) == most ? std::max(left, 0.0) / (most * ties) : 0);
    }

    std::optional<double> count = median(votes), supply = 0;
    for (size_t p : block.predecessors)
        supply = supply && known[p] ? std::optional(*supply + *known[p]) : std::nullopt;
    // A branch-free subroutine (64-bit division) runs once per call. The others are slow paths, taken not to
    // run.
    if (!count && !block.code.empty() && starts_with(block.code.back().opcode, {"RET"}) && called_only(b))
        return supply;
    if (count && supply && best == Anchor)
        count = std::min(count, supply);
    // Outside inner loops, a block runs no more often than one that dominates it.
    for (size_t d = b; count && d && d != block.loop;)
        if (d = blocks[d].dominator; blocks[d].loop == block.loop && known[d])
            return std::min(count, known[d]);
    return count;
}

u64 SassModel::estimate(const LineCounts &lines, u64 warps, FILE *profile) const {
    BlockCounts direct(blocks.size());
    for (size_t b : postorder)
        direct[b] = b ? direct_count(b, lines) : warps;
    BlockCounts counts = direct;
    for (int sweep = 0; sweep < 2; sweep++) // the second hands back what the bounds cut from a copy
        for (auto b = postorder.rbegin(); b != postorder.rend(); ++b)
            if (!direct[*b])
                counts[*b].reset(), counts[*b] = inferred_count(*b, lines, counts);
    double total = 0;
    for (size_t b = 0; b < blocks.size(); b++) {
        total += counts[b].value_or(0) * blocks[b].code.size();
        if (profile && blocks[b].reachable)
            for (const Instruction &i : blocks[b].code)
                fprintf(profile, "sass %12.0f line %u: %s\n", counts[b].value_or(0), i.line, i.text.c_str());
    }
    return total;
}

} // namespace sim
