// Warp-wide exchanges and barriers. The waiting itself is in warp.cpp.
#include <algorithm>

#include "ptx/decoder.h"

namespace sim {
namespace {

using ExchangeFn = void (*)(Exchange &);
constexpr u32 UNDEFINED = 0xdeadbeef; // what a shuffle reads from a lane that takes no part

enum Shuffle { Up, Down, Butterfly, Index };
template <Shuffle Mode> void shuffle(Exchange &x) {
    alignas(64) u32 from[32];
    u32 valid = 0;
    for (s32 l = 0; l < 32; l++) {
        s32 b = x.b[l] & 31, segment = x.c[l] >> 8 & 31, low = l & segment,
            limit = low | (x.c[l] & 31 & ~segment);
        s32 j = Mode == Up ? l - b : Mode == Down ? l + b : Mode == Butterfly ? l ^ b : low | (b & ~segment);
        bool in_range = Mode == Up ? j >= limit : j <= limit;
        from[l] = in_range ? j : l;
        valid |= -u32(in_range) & LANE[l];
    }
    x.pred_out = valid;
    if (x.uniform && x.lanes == ~0u)
        for (int l = 0; l < 32; l++)
            x.result[l] = x.a[from[l]];
    else
        FOR_LANES (l, x.lanes)
            x.result[l] = x.peers(l) >> from[l] & 1 ? x.a[from[l]] : UNDEFINED;
}

void ballot(Exchange &x) {
    u32 yes = x.pred_in & x.lanes;
    for (int l = 0; l < 32; l++)
        x.result[l] = yes & x.members[l];
}

enum Vote { All, Any, Uniform };
template <Vote Mode> void vote(Exchange &x) {
    for (int l = 0; l < 32; l++) {
        u32 peers = x.peers(l), yes = x.pred_in & peers;
        x.pred_out |= -u32(Mode == All   ? yes == peers
                           : Mode == Any ? yes != 0
                                         : yes == peers || !yes) &
                      LANE[l];
    }
}

template <class T> void match_any(Exchange &x, const T *value) {
    for (u32 rest = x.lanes; rest;) {
        T key = value[first_lane(rest)];
        u32 same = 0;
        for (int l = 0; l < 32; l++)
            same |= -u32(value[l] == key) & LANE[l];
        FOR_LANES (l, same & rest)
            x.result[l] = same & x.peers(l);
        rest &= ~same;
    }
}

template <bool Wide, bool Every> void match(Exchange &x) {
    Wide ? match_any(x, x.wide) : match_any(x, x.a);
    if (Every)
        FOR_LANES (l, x.lanes) {
            if (x.result[l] == x.peers(l))
                x.pred_out |= 1u << l;
            else
                x.result[l] = 0;
        }
}

enum Reduce { ReduxAdd, ReduxMinU, ReduxMaxU, ReduxAnd, ReduxOr, ReduxXor, ReduxMinS, ReduxMaxS };
template <Reduce Op> void reduce(Exchange &x) {
    for (u32 rest = x.lanes; rest;) {
        u32 peers = x.peers(first_lane(rest)), r = x.a[first_lane(peers)];
        FOR_LANES (l, peers & (peers - 1)) {
            u32 v = x.a[l];
            r = Op == ReduxAdd    ? r + v
                : Op == ReduxMinU ? std::min(r, v)
                : Op == ReduxMaxU ? std::max(r, v)
                : Op == ReduxAnd  ? r & v
                : Op == ReduxOr   ? r | v
                : Op == ReduxXor  ? r ^ v
                : Op == ReduxMinS ? std::min<s32>(r, v)
                                  : std::max<s32>(r, v);
        }
        FOR_LANES (l, peers)
            x.result[l] = r;
        rest &= ~peers;
    }
}

void elect(Exchange &x) {
    FOR_LANES (l, x.lanes) {
        x.result[l] = first_lane(x.peers(l));
        x.pred_out |= u32(x.result[l] == l) << l;
    }
}

void warp_barrier(Exchange &x) {
    if (RaceDetector *races = x.warp.block->races.get())
        for (u32 rest = x.lanes; rest; rest &= ~x.peers(first_lane(rest)))
            races->sync_lanes(x.warp.index, x.peers(first_lane(rest)));
}

// The first operand is d, p or d|p as `result_bytes` says (-1 for none); the last is the member mask.
void emit_exchange(Decoder &d, ExchangeFn run, u32 tally, int result_bytes, const Decoder::Operands &inputs) {
    if (!d.take("sync"))
        d.unsupported("no .sync");
    Decoder::Operands all{d.source(d.arg_count() - 1, 4), {}, {}};
    if (result_bytes > 0 && d.arg(0).kind == Arg::Pair) {
        all[SYNC_RESULT] = d.target(d.arg(0).items[0], 4);
        all[SYNC_PRED_OUT] = d.target(d.arg(0).items[1], 0);
    } else if (result_bytes >= 0) {
        all[result_bytes ? SYNC_RESULT : SYNC_PRED_OUT] = d.target(0, result_bytes);
    }
    all.insert(all.end(), inputs.begin(), inputs.end());
    Inst &i = d.emit(nullptr, all, 0);
    i.op[SYNC_RESULT].written = i.op[SYNC_PRED_OUT].written = true;
    i.flow = Flow::WarpSync;
    i.exchange = run;
    i.tally = tally;
}

void barrier(Decoder &d) {
    d.take("cta");
    bool aligned = d.take("aligned") || d.is("bar"), reduces = d.take("red");
    int kind = reduces ? d.take_one_of({"popc", "and", "or"}) : d.take_one_of({"sync", "arrive"});
    if (kind < 0)
        d.unsupported();
    Decoder::Operands all{d.source(reduces, 4),
                          d.arg_count() > 1u + 2 * reduces ? d.source(1 + reduces, 4) : d.constant(0, 4)};
    if (reduces) {
        kind += BAR_POPC;
        all.push_back(d.target(0, d.take_type().bytes));
        all.push_back(d.source(d.arg_count() - 1, 0));
    }
    Inst &i = d.emit(nullptr, all, 0, kind | aligned * BAR_ALIGNED);
    i.op[BAR_RESULT].written = reduces;
    i.flow = Flow::Barrier;
    i.tally = counter::barriers;
}

ExchangeFn choose(Decoder &d, int index, const std::vector<ExchangeFn> &all) {
    if (index < 0)
        d.unsupported();
    return all[index];
}

} // namespace

bool decode_warp(Decoder &d) {
    if (d.is("shfl")) {
        d.take_type();
        auto run = choose(d, d.take_one_of({"up", "down", "bfly", "idx"}),
                          {shuffle<Up>, shuffle<Down>, shuffle<Butterfly>, shuffle<Index>});
        emit_exchange(d, run, counter::shfl, 4, {d.source(1, 4), d.source(2, 4), d.source(3, 4)});
    } else if (d.is("vote")) {
        auto run = choose(d, d.take_one_of({"all", "any", "uni", "ballot"}),
                          {vote<All>, vote<Any>, vote<Uniform>, ballot});
        emit_exchange(d, run, counter::vote, d.take_type().bytes, {d.source(1, 0)});
    } else if (d.is("match")) {
        u8 n = d.take_type().bytes;
        int every = d.take_one_of({"any", "all"});
        auto run = n == 8 ? choose(d, every, {match<true, false>, match<true, true>})
                          : choose(d, every, {match<false, false>, match<false, true>});
        emit_exchange(d, run, counter::match, 4, {d.source(1, n)});
    } else if (d.is("redux")) {
        Type t = d.take_type();
        int op = t.is_int() ? d.take_one_of({"add", "min", "max", "and", "or", "xor"}) : -1;
        if (t.kind == Type::Signed && (op == ReduxMinU || op == ReduxMaxU))
            op += ReduxMinS - ReduxMinU;
        auto run = choose(d, op,
                          {reduce<ReduxAdd>, reduce<ReduxMinU>, reduce<ReduxMaxU>, reduce<ReduxAnd>,
                           reduce<ReduxOr>, reduce<ReduxXor>, reduce<ReduxMinS>, reduce<ReduxMaxS>});
        emit_exchange(d, run, counter::redux, 4, {d.source(1, 4)});
    } else if (d.is("elect")) {
        emit_exchange(d, elect, counter::vote, 4, {});
    } else if (d.is("bar") && d.take("warp")) {
        emit_exchange(d, warp_barrier, counter::warp_barriers, -1, {});
    } else if (d.is("bar") || d.is("barrier")) {
        barrier(d);
    } else if (d.is("activemask")) {
        d.take_type();
        d.emit(
            [](Warp &w, const Inst &i, u32 lanes) {
                FOR_LANES (l, lanes)
                    w.set(i.op[0], l, lanes);
            },
            {d.target(0, 4)}, 1);
    } else {
        return false;
    }
    return true;
}

} // namespace sim
