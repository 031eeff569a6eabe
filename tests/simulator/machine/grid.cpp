// Runs one launch: starts blocks, interleaves their warps, and reports deadlock.

#include <algorithm>
#include <numeric>
#include <random>

#include "machine/machine.h"

namespace sim {
namespace {

class Grid {
  public:
    explicit Grid(Launch &launch)
        : launch(launch), kernel(*launch.kernel), random(mix(config().seed) + launches++) {
        blocks.resize(std::min(launch.resident_blocks, launch.blocks()));
        if (config().block_order == BlockOrder::Random) {
            order.resize(launch.blocks());
            std::iota(order.begin(), order.end(), 0);
            std::shuffle(order.begin(), order.end(), random);
        }
    }

    void run() {
        std::vector<Block *> resident;
        for (Block &b : blocks) {
            create(b, resident.size());
            start(b);
            resident.push_back(&b);
        }
        u64 progress_clock = 0;
        for (u32 idle_rounds = 0, spin_rounds = 0; !resident.empty();) {
            u64 progress = launch.progress;
            bool only_spinning = true;
            if (config().seeded)
                std::shuffle(resident.begin(), resident.end(), random);
            for (Block *b : resident)
                only_spinning &= turn(*b, config().seeded && idle_rounds < 16);

            // A finished block's slot goes to the next block, at the back of the queue.
            auto done = std::stable_partition(resident.begin(), resident.end(),
                                              [](Block *b) { return b->live_warps != 0; });
            for (; done != resident.end() && started < launch.blocks(); ++done)
                start(**done);
            resident.erase(done, resident.end());

            if (launch.progress != progress)
                progress_clock = launch.clock, idle_rounds = spin_rounds = 0;
            else
                idle_rounds++, spin_rounds = only_spinning ? spin_rounds + 1 : 0;
            if (spin_rounds > 2048)
                stuck("deadlock: every running warp spins on memory that nothing changes");
            if (launch.clock - progress_clock > config().livelock_limit)
                stuck(format("livelock: %lu instructions changed no memory (PTXSIM_LIVELOCK)",
                             config().livelock_limit));
        }
    }

  private:
    static inline u64 launches = 0;
    Launch &launch;
    const Kernel &kernel;
    std::mt19937_64 random;
    std::vector<Block> blocks;
    std::vector<u64> order;
    u64 started = 0;

    void create(Block &b, u32 slot) {
        b.slot = slot;
        b.shared.resize(SHARED_BASE + (launch.dynamic_shared
                                           ? kernel.dynamic_shared_offset + launch.dynamic_shared
                                           : kernel.static_shared));
        b.warps.resize((launch.threads() + 31) / 32);
        if (config().races)
            b.races = std::make_unique<RaceDetector>(b.shared.size(), b.warps.size());
        for (Warp &w : b.warps) {
            w.launch = &launch, w.block = &b, w.index = &w - b.warps.data();
            w.registers.resize(kernel.register_bytes / sizeof(Row) + 1);
            w.local.resize(32 * kernel.local_bytes);
            w.base[0] = w.registers[0].bytes;
            w.base[1] = const_cast<u8 *>(kernel.constants[0].bytes);
            fill_garbage(w.base[0], kernel.register_bytes);
            fill_garbage(w.local.data(), w.local.size());
        }
    }

    void start(Block &b) {
        u64 n = started++;
        n = !order.empty()                                ? order[n]
            : config().block_order == BlockOrder::Reverse ? launch.blocks() - 1 - n
                                                          : n;
        for (int axis = 0; axis < 3; n /= launch.grid[axis++])
            b.id[axis] = n % launch.grid[axis];
        b.live_warps = ~0u >> (32 - b.warps.size());
        b.pace = 1 + random() % 8;
        std::fill_n(b.barriers, 16, Block::Barrier{});
        fill_garbage(b.shared.data(), b.shared.size());
        if (b.races)
            b.races->start_block();
        for (Warp &w : b.warps) {
            w.alive = ~0u >> (32 - std::min(32u, launch.threads() - w.index * 32));
            w.paths.assign(1, {0, w.alive, Path::Ready});
            w.barrier = -1;
            w.copies.clear();
            w.trip = {};
            w.last_trace = 0;
            for (const auto &s : kernel.specials)
                for (u32 l = 0; l < 32; l++)
                    w.row<u32>(s.reg)[l] = s.value(w, l);
        }
    }

    // Gives each warp of a block a turn, and says whether all that ran only spun.
    bool turn(Block &b, bool erratic) {
        if (erratic && random() % 8 >= b.pace)
            return false;
        u32 warps[32], n = 0;
        FOR_LANES (w, b.live_warps)
            warps[n++] = w;
        if (config().seeded)
            std::shuffle(warps, warps + n, random);
        bool only_spinning = true;
        u64 clock = launch.clock;
        for (u32 k = 0; k < n; k++) {
            u64 before = launch.clock;
            Turn t = run_warp(b.warps[warps[k]], erratic ? 1 + random() % (4 << random() % 10) : 20000);
            only_spinning &= t == Turn::Spinning || launch.clock == before;
        }
        if (launch.clock == clock)
            stuck("deadlock: every thread of a block waits at a barrier or *.sync that cannot complete", &b);
        return only_spinning;
    }

    [[noreturn]] void stuck(const std::string &why, const Block *only = nullptr) const {
        std::string text = why + "\n  kernel " + kernel.name;
        std::map<u32, std::pair<u32, std::string>> by_line; // how many threads, and one of them
        for (const Block &b : blocks)
            if (!only || only == &b)
                FOR_LANES (n, b.live_warps)
                    for (const Path &p : b.warps[n].paths) {
                        auto &[count, example] = by_line[kernel.code[p.pc].line];
                        if (!count)
                            example = b.warps[n].where(first_lane(p.lanes));
                        count += __builtin_popcount(p.lanes);
                    }
        for (auto &[line, at] : by_line)
            text += format("\n  %s\n    %u threads, such as %s", kernel.describe_line(line).c_str(), at.first,
                           at.second.c_str());
        if (!only && started < launch.blocks())
            text += format("\n  %lu blocks have not started; see PTXSIM_BLOCK_ORDER and PTXSIM_RESIDENT",
                           launch.blocks() - started);
        throw Error{CUDA_ERROR_LAUNCH_TIMEOUT, text};
    }
};

} // namespace

void execute(Launch &launch) {
    const auto &code = launch.kernel->code;
    launch.executions.assign(code.size(), 0);
    launch.last_allocation.assign(code.size(), nullptr);
    if (launch.stats)
        for (auto &[base, a] : memory().all)
            a.touched.clear();
    Grid(launch).run();
    for (size_t pc = 0; pc < code.size(); pc++) {
        if (code[pc].counted)
            launch.counters[counter::warp_instructions] += launch.executions[pc];
        launch.counters[code[pc].tally] += launch.executions[pc];
    }
}

} // namespace sim
