// mov, cvt, cvta, isspacep and the special registers.
#include <algorithm>
#include <cmath>

#include "machine/floats.h"
#include "ptx/decoder.h"

namespace sim {
namespace {

void pack(Warp &w, const Inst &i, u32 lanes) {
    u32 bits = i.op[1].bytes * 8;
    FOR_LANES (l, lanes) {
        u64 x = 0;
        for (int k = i.count; --k;)
            x = x << bits | (w.row<u32>(i.op[k])[l] & ~0u >> (32 - bits));
        w.set(i.op[0], l, x);
    }
}

void unpack(Warp &w, const Inst &i, u32 lanes) {
    int parts = i.count - 1;
    FOR_LANES (l, lanes) {
        u64 x = w.get(i.op[parts], l);
        for (int k = 0; k < parts; k++)
            w.row<u32>(i.op[k])[l] = x >> k * i.op[0].bytes * 8;
    }
}

u64 join(u32 lo, u32 hi) {
    return u64(hi) << 32 | lo;
}
u32 join_halves(u16 lo, u16 hi) {
    return u32(hi) << 16 | lo;
}

void read_clock(Warp &w, const Inst &i, u32 lanes) {
    FOR_LANES (l, lanes)
        w.set(i.op[0], l, w.launch->clock >> i.mods);
}

void move(Decoder &d) {
    u8 n = d.take_type().bytes;
    const Arg &to = d.arg(0), &from = d.arg(1);
    Decoder::Operands all;
    if (size_t parts = std::max(from.items.size(), to.items.size());
        parts > 1 && (parts > 4 || !n || n % parts))
        d.unsupported();
    if (from.items.size() > 1) {
        all.push_back(d.target(to, n));
        for (const Arg &a : from.items)
            all.push_back(d.source(a, n / from.items.size()));
        if (n == 8 && all.size() == 3)
            d.emit<join>(all);
        else
            d.emit(pack, all, 1);
    } else if (to.items.size() > 1) {
        for (const Arg &a : to.items)
            all.push_back(d.target(a, n / to.items.size()));
        all.push_back(d.source(from, n));
        d.emit(unpack, all, to.items.size());
    } else if (from.name.rfind("%clock", 0) == 0 || from.name.rfind("%globaltimer", 0) == 0) {
        d.emit(read_clock, {d.target(to, n)}, 1, from.name.back() == 'i' ? 32 : 0).effect = Effect::Varies;
    } else {
        all = {d.target(to, n), d.source(from, n)};
        n == 0   ? d.emit<convert<bool, bool>>(all)
        : n == 8 ? d.emit<convert<u64, u64>>(all)
                 : d.emit<convert<u32, u32>>(all);
    }
}

struct Conversion {
    Type::Kind to_kind : 4, from_kind : 4;
    u8 to_bytes : 4, from_bytes : 4;
    Rounding rounding;
    bool integral : 1, ftz : 1, sat : 1, relu : 1, finite : 1;
};

Format format_of(Type::Kind kind, u8 bytes) {
    return kind == Type::Half     ? Format::F16
           : kind == Type::BFloat ? Format::BF16
           : bytes == 4           ? Format::F32
                                  : Format::F64;
}

u64 convert_value(Conversion c, u64 bits) {
    Format from = format_of(c.from_kind, c.from_bytes), to = format_of(c.to_kind, c.to_bytes);
    int unused = 64 - c.from_bytes * 8;
    Exact x = c.from_kind == Type::Signed  ? Exact(s64(bits << unused) >> unused)
              : c.from_kind < Type::Signed ? Exact(bits << unused >> unused)
                                           : decode_real(bits, from, c.ftz && from == Format::F32);
    if (c.integral)
        x = round_to_integer(x, c.rounding);
    if (c.to_kind <= Type::Signed) { // always saturating
        int width = c.to_bytes * 8;
        bool sign = c.to_kind == Type::Signed;
        if (x != x)
            return c.from_bytes == 8 || width == 64 ? (sign ? ~0ull : 1ull) << (width - 1) : 0;
        Exact limit = ldexpl(1, width - sign);
        x = std::clamp(x, sign ? -limit : 0, limit - 1);
        return sign ? u64(s64(x)) : u64(x);
    }
    if (c.sat)
        x = x > 0 ? std::min<Exact>(x, 1) : 0;
    if (c.relu && x <= 0)
        x = 0;
    u64 result = encode_real(x, to, c.rounding, c.ftz && to == Format::F32);
    return c.finite && std::isinf(decode_real(result, to)) ? result - 1 : result;
}

void convert_general(Warp &w, const Inst &i, u32 lanes) {
    FOR_LANES (l, lanes)
        w.set(i.op[0], l, convert_value(bit_cast<Conversion>(i.mods), w.get(i.op[1], l)));
}

// Truncates or extends. Either register may be wider than its type.
template <class Slot> Slot extend(Slot x, Mods m) {
    u32 unused = m.bits >> 1;
    return m.bits & 1 ? Slot(std::make_signed_t<Slot>(x << unused) >> unused) : Slot(x << unused) >> unused;
}

void convert_integer(Decoder &d, Type to, Type from, Operand out, Operand in) {
    auto step = [&](u8 bytes, bool last) { return last ? out : d.temporary(bytes); };
    Type narrower = to.bytes <= from.bytes ? to : from;
    if (narrower.bytes == 8)
        return d.emit<convert<u64, u64>>({out, in});
    bool wide_out = out.bytes == 8, small = narrower.bytes < 4;
    if (in.bytes == 8) {
        Operand low = step(4, !wide_out && !small);
        d.emit<convert<u32, u64>>({low, in});
        if (!wide_out && !small)
            return;
        in = low;
    }
    auto extend_from = [&](Type t, bool last) {
        Operand next = step(4, last);
        d.emit<extend<u32>>({next, in}, (32 - t.bytes * 8) << 1 | (t.kind == Type::Signed));
        in = next;
    };
    bool twice = from.bytes < to.bytes && to.bytes < 4;
    if (twice)
        extend_from(from, false);
    if (small || !wide_out)
        extend_from(twice ? to : narrower, !wide_out);
    if (!wide_out)
        return;
    (to.bytes == 8 ? from : to).kind == Type::Signed ? d.emit<convert<s64, s32>>({out, in})
                                                     : d.emit<convert<u64, u32>>({out, in});
}

void cvt(Decoder &d) {
    Type to = d.take_type(), from = d.take_type();
    Conversion c{};
    int rounding = d.take_one_of({"rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"});
    c.to_kind = to.kind, c.from_kind = from.kind, c.to_bytes = to.bytes, c.from_bytes = from.bytes;
    c.rounding = Rounding(std::max(rounding, 0) & 3), c.integral = rounding >= 4;
    c.ftz = d.take("ftz"), c.sat = d.take("sat"), c.relu = d.take("relu"), c.finite = d.take("satfinite");
    if (!to.bytes || !from.bytes)
        d.unsupported();
    Operand out = d.target(d.arg(0), to.bytes, true), in = d.source(d.arg(1), from.bytes, true);
    if (to.is_half() && to.bytes == 4) { // two values, the first into the upper half
        Operand hi = d.temporary(2), lo = d.temporary(2);
        d.emit(convert_general, {hi, in}, 1, bit_cast<u32>(c));
        d.emit(convert_general, {lo, d.source(2, from.bytes)}, 1, bit_cast<u32>(c));
        d.emit<join_halves>({out, lo, hi});
    } else if (to.is_int() && from.is_int() && !c.sat) {
        convert_integer(d, to, from, out, in);
    } else {
        d.emit(convert_general, {out, in}, 1, bit_cast<u32>(c));
    }
}

u64 offset_by(u64 a, u64 b) {
    return a + b;
}
bool in_window(u64 a, u64 window) {
    return a - window < WINDOW_SIZE;
}
bool is_global(u64 a) {
    return !in_window(a, SHARED_WINDOW) && !in_window(a, LOCAL_WINDOW);
}
u64 window_of(Space s) {
    return s == Space::Shared  ? SHARED_WINDOW
           : s == Space::Local ? LOCAL_WINDOW
           : s == Space::Param ? PARAM_WINDOW
                               : 0;
}

template <int Axis> u32 tid(const Warp &w, u32 lane) {
    u32 t = w.index * 32 + lane;
    const u32 *n = w.launch->block;
    if (n[1] * n[2] == 1)
        return Axis ? 0 : t;
    return Axis == 0 ? t % n[0] : Axis == 1 ? t / n[0] % n[1] : t / n[0] / n[1];
}

} // namespace

decltype(Kernel::Special::value) special_register(const std::string &name) {
#define SPECIAL(text, value) \
    if (name == (text)) \
    return []([[maybe_unused]] const Warp &w, [[maybe_unused]] u32 lane) -> u32 { return value; }
#define AXIS(axis, k) \
    SPECIAL("%tid." axis, tid<k>(w, lane)); \
    SPECIAL("%ntid." axis, w.launch->block[k]); \
    SPECIAL("%ctaid." axis, w.block->id[k]); \
    SPECIAL("%nctaid." axis, w.launch->grid[k])
    AXIS("x", 0);
    AXIS("y", 1);
    AXIS("z", 2);
    SPECIAL("%laneid", lane);
    // A hardware slot, not tid / 32.
    SPECIAL("%warpid", (w.index + 5 * w.block->slot) % (config().threads_per_sm / 32));
    SPECIAL("%nwarpid", config().threads_per_sm / 32);
    SPECIAL("%smid", w.block->slot % config().multiprocessors);
    SPECIAL("%nsmid", config().multiprocessors);
    SPECIAL("%lanemask_eq", 1u << lane);
    SPECIAL("%lanemask_lt", (1u << lane) - 1);
    SPECIAL("%lanemask_le", (2u << lane) - 1);
    SPECIAL("%lanemask_gt", -(2u << lane));
    SPECIAL("%lanemask_ge", -(1u << lane));
    SPECIAL("%envreg1", w.launch->grid_workspace >> 32);
    SPECIAL("%envreg2", w.launch->grid_workspace);
    SPECIAL("%dynamic_smem_size", w.launch->dynamic_shared);
    SPECIAL("%total_smem_size", w.block->shared.size() - SHARED_BASE);
    return nullptr;
}

bool decode_move(Decoder &d) {
    if (d.is("mov")) {
        move(d);
    } else if (d.is("cvt")) {
        cvt(d);
    } else if (d.is("cvta")) {
        if (d.take_type().bytes != 8)
            d.unsupported("32-bit generic address");
        u64 window = window_of(d.take_space());
        d.emit<offset_by>({d.target(0, 8), d.source(1, 8), d.constant(d.take("to") ? -window : window, 8)});
    } else if (d.is("isspacep")) {
        Space space = d.take_space();
        if (space == Space::Global)
            d.bind<is_global>();
        else if (window_of(space))
            d.emit<in_window>({d.target(0, 0), d.source(1, 8), d.constant(window_of(space), 8)});
        else
            d.unsupported();
    } else {
        return false;
    }
    return true;
}

} // namespace sim
