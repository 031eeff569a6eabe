// ld, st, atom, red, fences and hints. Memory is sequentially consistent.
#include <algorithm>

#include "machine/access.h"
#include "machine/floats.h"
#include "ptx/decoder.h"

namespace sim {
namespace {

enum AtomicOp : u8 { And, Or, Xor, Cas, Exch, Add, Inc, Dec, Min, Max };

struct Options {
    Space space;
    AtomicOp op;
    Type::Kind kind;
    bool strong : 1, acquire : 1;
};

template <class T> T peek(const u8 *p) {
    T x;
    memcpy(&x, p, sizeof x);
    return x;
}

void check_read(Warp &w, const Inst &i, const Access &a, u32 bytes, Options o) {
    RaceDetector *races = w.block->races.get();
    if (!races)
        return;
    if (o.acquire && a.shared_lanes)
        races->acquire(w.index);
    FOR_LANES (l, a.shared_lanes)
        races->read(w, i, l, a.shared_address(w, l), bytes, o.strong);
}

template <class T, class Slot> void gather(Slot *to, const Access &a, u32 lanes, u32 offset) {
    if (lanes == ~0u)
        for (int l = 0; l < 32; l++)
            to[l] = peek<T>(a.host[l] + offset);
    else
        FOR_LANES (l, lanes)
            to[l] = peek<T>(a.host[l] + offset);
}

// Operands: the values, then the address.
template <class T> void load(Warp &w, const Inst &i, u32 lanes) {
    auto o = bit_cast<Options>(i.mods);
    u32 n = i.count - 1;
    Access a(w, i, lanes, o.space, i.op[n], i.immediate, n * sizeof(T), AccessKind::Load);
    check_read(w, i, a, n * sizeof(T), o);
    if (o.strong)
        w.trip.strong_load = true;
    else if (a.global_lanes)
        w.trip.weak_load = &i;
    for (u32 k = 0; k < n; k++) {
        if (i.op[k].bytes == 8)
            gather<T>(w.row<u64>(i.op[k]), a, lanes, k * sizeof(T));
        else
            gather<T>(w.row<u32>(i.op[k]), a, lanes, k * sizeof(T));
    }
}

template <class T> void store(Warp &w, const Inst &i, u32 lanes) {
    auto o = bit_cast<Options>(i.mods);
    u32 n = i.count - 1;
    Access a(w, i, lanes, o.space, i.op[n], i.immediate, n * sizeof(T), AccessKind::Store);
    u32 checked = w.block->races ? a.shared_lanes : 0;
    bool changed = false;
    for (u32 k = 0; k < n; k++) {
        auto scatter = [&](const auto *from) {
            FOR_LANES (l, lanes) {
                u8 *p = a.host[l] + k * sizeof(T);
                T value = from[l];
                bool differs = peek<T>(p) != value;
                if (checked >> l & 1)
                    w.block->races->write(w, i, l, a.shared_address(w, l) + k * sizeof(T), sizeof(T),
                                          o.strong, differs);
                changed |= differs;
                memcpy(p, &value, sizeof value);
            }
        };
        i.op[k].bytes == 8 ? scatter(w.row<u64>(i.op[k])) : scatter(w.row<u32>(i.op[k]));
    }
    if (changed)
        w.changed_memory();
}

template <class T> T add_reals(Options o, T a, T b, bool global) {
    if constexpr (sizeof(T) == 8)
        return bit_cast<T>(bit_cast<double>(a) + bit_cast<double>(b));
    auto sum = [](Format f, u64 x, u64 y, bool ftz) {
        return encode_real(decode_real(x, f, ftz) + decode_real(y, f, ftz), f, NEAREST, ftz);
    };
    if (o.kind == Type::Float)
        return sum(Format::F32, a, b, global); // global f32 atomics flush subnormals
    Format f = o.kind == Type::Half ? Format::F16 : Format::BF16;
    return sum(f, a, b, false) | sum(f, u32(a) >> 16, u32(b) >> 16, false) << 16;
}

template <class T> T update(Options o, T old, T b, T c, bool global) {
    using S = std::make_signed_t<T>;
    switch (o.op) {
    case And: return old & b;
    case Or: return old | b;
    case Xor: return old ^ b;
    case Cas: return old == b ? c : old;
    case Exch: return b;
    case Add: return o.kind <= Type::Signed ? T(old + b) : add_reals(o, old, b, global);
    case Inc: return old >= b ? 0 : old + 1;
    case Dec: return old == 0 || old > b ? b : old - 1;
    default: return (o.kind == Type::Signed ? S(old) < S(b) : old < b) == (o.op == Min) ? old : b;
    }
}

// Operands: result, address, b, c. A seed varies the order of the lanes, which PTX leaves open.
template <class T> void atomic(Warp &w, const Inst &i, u32 lanes) {
    auto o = bit_cast<Options>(i.mods);
    Access a(w, i, lanes, o.space, i.op[1], i.immediate, sizeof(T), AccessKind::Atomic);
    check_read(w, i, a, sizeof(T), o);
    w.trip.strong_load = true;
    u32 shuffle = config().seeded ? mix(config().seed + w.launch->clock) & 31 : 0;
    bool changed = false;
    for (u32 n = 0; n < 32; n++) {
        u32 l = n ^ shuffle;
        if (!(lanes >> l & 1))
            continue;
        T old = peek<T>(a.host[l]),
          value = update<T>(o, old, w.get(i.op[2], l), w.get(i.op[3], l), a.global_lanes >> l & 1);
        memcpy(a.host[l], &value, sizeof value);
        changed |= value != old;
        w.set(i.op[0], l, old);
    }
    if (changed)
        w.changed_memory();
}

void nothing(Warp &, const Inst &, u32) {
}

Options take_qualifiers(Decoder &d) {
    Options o{};
    o.space = d.take_space();
    int order = d.take_one_of({"weak", "volatile", "relaxed", "release", "acquire", "acq_rel"});
    o.strong = order > 0, o.acquire = order > 3;
    d.take_one_of({"cta", "cluster", "gpu", "sys"});
    d.take_one_of({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
    d.take("nc"), d.take("mmio");
    d.drop_prefixed("L1::"), d.drop_prefixed("L2::");
    return o;
}

void load_or_store(Decoder &d, bool is_store) {
    Options o = take_qualifiers(d);
    size_t n = 1 << (1 + d.take_one_of({"v2", "v4", "v8"}));
    Type t = d.take_type();
    const Arg &data = d.arg(is_store);
    if (!t.bytes || std::max<size_t>(data.items.size(), 1) != n)
        d.unsupported("operand form");
    Decoder::Operands all;
    for (size_t k = 0; k < n; k++) {
        const Arg &a = n == 1 ? data : data.items[k];
        all.push_back(is_store ? d.source(a, t.bytes, true) : d.target(a, t.bytes, true));
    }
    auto address = d.address(d.arg(!is_store), o.space);
    o.space = address.space;
    all.push_back(address.base);
    static constexpr Decoder::Handler handlers[3][4] = {{store<u8>, store<u16>, store<u32>, store<u64>},
                                                        {load<u8>, load<u16>, load<u32>, load<u64>},
                                                        {load<s8>, load<s16>, load<s32>, load<u64>}};
    auto run = handlers[is_store ? 0 : t.kind == Type::Signed ? 2 : 1][__builtin_ctz(t.bytes)];
    Inst &i = d.emit(run, all, is_store ? 0 : n, bit_cast<u32>(o));
    i.immediate = address.offset;
    i.effect = is_store                                ? Effect::Writes
               : !o.strong && o.space <= Space::Global ? Effect::WeakGlobalLoad
                                                       : Effect::Varies;
}

void atomic_or_reduce(Decoder &d, bool returns) {
    Options o = take_qualifiers(d);
    int op = d.take_one_of({"and", "or", "xor", "cas", "exch", "add", "inc", "dec", "min", "max"});
    d.take("noftz");
    Type t = d.take_type();
    if (op < 0 || t.bytes < 2 || (!t.is_int() && op != Add))
        d.unsupported();
    auto address = d.address(d.arg(returns), o.space);
    o.space = address.space, o.op = AtomicOp(op), o.kind = t.kind, o.strong = true;
    Operand b = d.source(returns + 1, t.bytes), c = op == Cas ? d.source(3, t.bytes) : b;
    Operand result = returns ? d.target(0, t.bytes) : d.temporary(t.bytes);
    auto run = t.bytes == 2 ? atomic<u16> : t.bytes == 4 ? atomic<u32> : atomic<u64>;
    Inst &i = d.emit(run, {result, address.base, b, c}, 1, bit_cast<u32>(o));
    i.immediate = address.offset;
    i.effect = Effect::Writes;
}

} // namespace

bool decode_memory(Decoder &d) {
    if (d.is("ld") || d.is("ldu") || d.is("st")) {
        load_or_store(d, d.is("st"));
    } else if (d.is("atom") || d.is("red")) {
        atomic_or_reduce(d, d.is("atom"));
    } else if (d.is("fence") || d.is("membar")) {
        d.drop_prefixed("");
        d.emit(nothing, {}, 0).tally = counter::fences;
    } else if (d.is("prefetch") || d.is("prefetchu") || d.is("griddepcontrol") || d.is("applypriority") ||
               d.is("discard") || d.is("createpolicy") ||
               d.is("pmevent")) { // hints, with no effect on results
        d.drop_prefixed("");
        d.emit(nothing, {}, 0);
    } else if (d.is("nanosleep")) {
        d.take_type();
        d.emit([](Warp &w, const Inst &, u32) { w.trip.slept = true; }, {}, 0);
    } else {
        return false;
    }
    return true;
}

} // namespace sim
