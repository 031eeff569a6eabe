// cp.async, cp.async.bulk and mbarrier.

#include <algorithm>

#include "machine/access.h"
#include "ptx/decoder.h"

namespace sim {
namespace {

void nothing(Warp &, const Inst &, u32) {
}

// Operands: destination, source, bytes to read. The data lands at the wait, so a missing wait shows.
void copy_async(Warp &w, const Inst &i, u32 lanes) {
    u32 bytes = i.mods, reading = 0;
    const u32 *sizes = w.row<u32>(i.op[2]);
    Access to(w, i, lanes, Space::Shared, i.op[0], 0, bytes, AccessKind::Store);
    FOR_LANES (l, lanes)
        reading |= u32(sizes[l] >= bytes) << l;
    std::optional<Access> from;
    if (reading)
        from.emplace(w, i, reading, Space::Global, i.op[1], 0, bytes, AccessKind::Load);
    FOR_LANES (l, lanes) {
        Warp::Copy c{l, w.copy_group[l], to.shared_address(w, l), bytes, {}};
        if (reading >> l & 1)
            memcpy(c.data, from->host[l], bytes);
        else
            for (u32 k = 0; k < sizes[l]; k++)
                c.data[k] = *Access(w, i, 1u << l, Space::Global, i.op[1], k, 1, AccessKind::Load).host[l];
        w.copies.push_back(c);
    }
}

void commit_group(Warp &w, const Inst &, u32 lanes) {
    FOR_LANES (l, lanes)
        w.copy_group[l]++;
}

// Completes all but the newest `mods` committed groups.
void wait_group(Warp &w, const Inst &i, u32 lanes) {
    auto land = [&](const Warp::Copy &c) {
        if (!(lanes >> c.lane & 1) || c.group + i.mods >= w.copy_group[c.lane])
            return false;
        u8 *to = &w.block->shared[c.address];
        if (w.block->races)
            w.block->races->write(w, i, c.lane, c.address, c.bytes, false, memcmp(to, c.data, c.bytes));
        memcpy(to, c.data, c.bytes);
        w.changed_memory();
        return true;
    };
    w.copies.erase(std::remove_if(w.copies.begin(), w.copies.end(), land), w.copies.end());
}

// Operands: destination, source, size. The copy happens at once.
void copy_bulk(Warp &w, const Inst &i, u32 lanes) {
    bool to_shared = i.mods;
    Launch &launch = *w.launch;
    u64 wavefronts = launch.counters[counter::shared_wavefronts];
    u64 &sectors = launch.counters[to_shared ? counter::global_load_sectors : counter::global_store_sectors];
    FOR_LANES (l, lanes) {
        u64 size = w.get(i.op[2], l), before = sectors;
        if (size % 16)
            w.fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, i, l, "bulk copy size is not a multiple of 16");
        for (u32 at = 0; at < size; at += 16) {
            Access to(w, i, 1u << l, to_shared ? Space::Shared : Space::Global, i.op[0], at, 16,
                      AccessKind::Store);
            Access from(w, i, 1u << l, to_shared ? Space::Global : Space::Shared, i.op[1], at, 16,
                        AccessKind::Load);
            memcpy(to.host[l], from.host[l], 16);
        }
        sectors = before + (w.get(i.op[to_shared], l) % 32 + size + 31) / 32; // not once per 16-byte piece
        wavefronts += (size + 127) / 128;
    }
    launch.counters[counter::shared_wavefronts] = wavefronts;
    w.changed_memory();
}

struct Mbarrier {
    u64 phase : 1, expected : 20, pending : 20;
    s64 bytes : 23;
};
enum MbarrierOp { Init, Arrive, ArriveDrop, ExpectTx, CompleteTx, TestState, TestParity };

// Operands: result, address, value.
void mbarrier(Warp &w, const Inst &i, u32 lanes) {
    auto op = MbarrierOp(i.mods & 255);
    bool test = op == TestState || op == TestParity;
    Access a(w, i, lanes, Space(i.mods >> 8), i.op[1], 0, 8, test ? AccessKind::Load : AccessKind::Atomic);
    FOR_LANES (l, lanes) {
        auto &b = *reinterpret_cast<Mbarrier *>(a.host[l]);
        u32 value = w.get(i.op[2], l);
        if (test) {
            bool done = b.phase != (value & 1);
            w.set_pred(i.op[0], -done, 1u << l);
            w.trip.strong_load = true;
            if (done && w.block->races && l == first_lane(lanes))
                w.block->races->acquire(w.index);
            continue;
        }
        if (op == Init)
            b = {0, value, value, 0};
        w.set(i.op[0], l, b.phase);
        if (op == Arrive || op == ArriveDrop) {
            if (value > b.pending)
                w.fault(CUDA_ERROR_LAUNCH_FAILED, i, l, "more arrivals than the mbarrier expects");
            b.pending -= value;
        }
        if (op == ArriveDrop)
            b.expected -= value;
        if (op == ExpectTx || op == CompleteTx)
            b.bytes += op == ExpectTx ? s64(value) : -s64(value);
        if (!b.pending && !b.bytes)
            b.phase ^= 1, b.pending = b.expected;
        w.changed_memory();
    }
}

u64 offset64(u64 a, u64 b) {
    return a + b;
}
u64 offset32(u32 a, u64 b) {
    return u32(a + b);
}
u32 unless(bool ignore, u32 bytes) {
    return ignore ? 0 : bytes;
}

// The address in operand k, as a 64-bit register.
Operand pointer(Decoder &d, size_t k, Space &space) {
    auto a = d.address(d.arg(k), space);
    space = a.space;
    Decoder::Operands all{d.temporary(8), a.base, d.constant(a.offset, 8)};
    a.base.bytes == 8 ? d.emit<offset64>(all) : d.emit<offset32>(all);
    return all[0];
}

void emit_mbarrier(Decoder &d, MbarrierOp op, Space space, size_t address_arg, Operand value,
                   std::optional<Operand> result = {}) {
    Operand address = pointer(d, address_arg, space);
    d.emit(mbarrier, {result ? *result : d.temporary(8), address, value}, 1, op | u32(space) << 8).effect =
        Effect::Writes;
}

void decode_mbarrier(Decoder &d) {
    Space space = d.take_space();
    d.take("b64"), d.take("noComplete");
    d.take_one_of({"release", "acquire", "relaxed"}), d.take_one_of({"cta", "cluster"});
    if (int drop = d.take_one_of({"arrive", "arrive_drop"}); drop >= 0) {
        bool expects = d.take("expect_tx");
        if (expects)
            emit_mbarrier(d, ExpectTx, space, 1, d.source(2, 4));
        emit_mbarrier(d, drop ? ArriveDrop : Arrive, space, 1,
                      !expects && d.arg_count() > 2 ? d.source(2, 4) : d.constant(1, 4), d.target(0, 8));
    } else if (d.take("test_wait") || d.take("try_wait")) {
        bool parity = d.take("parity");
        emit_mbarrier(d, parity ? TestParity : TestState, space, 1, d.source(2, parity ? 4 : 8),
                      d.target(0, 0));
    } else if (d.take("init"))
        emit_mbarrier(d, Init, space, 0, d.source(1, 4));
    else if (d.take("expect_tx"))
        emit_mbarrier(d, ExpectTx, space, 0, d.source(1, 4));
    else if (d.take("complete_tx"))
        emit_mbarrier(d, CompleteTx, space, 0, d.source(1, 4));
    else if (d.take("inval"))
        d.emit(nothing, {}, 0);
    else
        d.unsupported();
}

void decode_bulk(Decoder &d) {
    if (d.take("commit_group") || d.take("wait_group") || d.take("prefetch")) {
        d.drop_prefixed("");
        d.emit(nothing, {}, 0);
        return;
    }
    bool to_shared = d.take("mbarrier::complete_tx::bytes");
    if (!to_shared && !d.take("bulk_group"))
        d.unsupported();
    Space global = d.take_space(), shared = d.take_space();
    if (global != Space::Global || shared != Space::Shared || d.take("tensor"))
        d.unsupported();
    d.emit(copy_bulk,
           {pointer(d, 0, to_shared ? shared : global), pointer(d, 1, to_shared ? global : shared),
            d.source(2, 4)},
           0, to_shared);
    if (to_shared)
        emit_mbarrier(d, CompleteTx, shared, 3, d.source(2, 4));
}

void wait_all(Decoder &d) {
    d.emit(commit_group, {}, 0);
    d.emit(wait_group, {}, 0, 0);
}

void decode_copy(Decoder &d) {
    bool hinted = d.take("L2::cache_hint");
    d.drop_prefixed("L2::");
    if (d.take("bulk"))
        decode_bulk(d);
    else if (d.take("commit_group"))
        d.emit(commit_group, {}, 0);
    else if (d.take("wait_group"))
        d.emit(wait_group, {}, 0, d.arg(0).value);
    else if (d.take("wait_all"))
        wait_all(d);
    else if (d.take("mbarrier") && d.take("arrive")) {
        Space space = d.take_space();
        d.take("b64");
        wait_all(d);
        if (d.take("noinc"))
            emit_mbarrier(d, Arrive, space, 0, d.constant(1, 4));
    } else {
        Space global = d.take_space(), shared = d.take_space();
        if (d.take_one_of({"ca", "cg"}) < 0)
            d.unsupported();
        Operand size = d.source(2, 4);
        if (d.arg_count() > 3u + hinted) {
            Operand given = d.source(d.arg(3), 0, true);
            if (d.arg(3).kind == Arg::Int || given.bytes)
                size = d.source(3, 4);
            else
                d.emit<unless>({size = d.temporary(4), given, d.source(2, 4)});
        }
        if (s64 n = d.arg(2).value; n != 4 && n != 8 && n != 16)
            d.unsupported("copy size");
        d.emit(copy_async, {pointer(d, 0, shared), pointer(d, 1, global), size}, 0, d.arg(2).value);
    }
}

} // namespace

bool decode_async(Decoder &d) {
    if (d.is("mbarrier"))
        decode_mbarrier(d);
    else if (d.is("cp") && d.take("async"))
        decode_copy(d);
    else
        return false;
    return true;
}

} // namespace sim
