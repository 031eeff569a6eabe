// setp, set, selp and slct.
#include <cmath>

#include "machine/floats.h"
#include "ptx/decoder.h"

namespace sim {
namespace {

template <class T> bool equal(T a, T b) {
    return a == b;
}
template <class T> bool unequal(T a, T b) {
    return a != b;
}
template <class T> bool less(T a, T b) {
    return a < b;
}
template <class T> bool less_equal(T a, T b) {
    return a <= b;
}
template <class T> T choose(T a, T b, bool p) {
    return b ^ ((a ^ b) & -T(p));
}

// A floating-point comparison is the set of outcomes for which it holds.
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
template <class T> bool relation(T a, T b, Mods m) {
    return ((a < b) * LESS | (a == b) * EQUAL | (a > b) * GREATER | std::isunordered(a, b) * UNORDERED) &
           m.bits;
}
float flush(float x) {
    return std::fpclassify(x) == FP_SUBNORMAL ? 0 : x;
}
float widen(u16 bits, Mods m) {
    return decode_real(bits, Format(m.bits & 1), m.bits & 2);
}

// p = t OP c and q = !t OP c.
void combine(Warp &w, const Inst &i, u32 lanes) {
    u32 t = w.pred(i.op[2]), c = w.pred(i.op[3]);
    auto op = [&](u32 x) { return i.mods == 1 ? x | c : i.mods == 2 ? x ^ c : x & c; };
    w.set_pred(i.op[0], op(t), lanes);
    w.set_pred(i.op[1], op(~t), lanes);
}

void compare_floats(Decoder &d, Type t, Operand out, Operand a, Operand b, u32 outcomes) {
    bool ftz = d.take("ftz");
    if (t.bytes == 8)
        return d.emit<relation<double>>({out, a, b}, outcomes);
    if (t.is_half() && t.bytes == 4)
        d.unsupported("packed comparison");
    for (Operand *x : {&a, &b}) {
        if (!t.is_half() && !ftz)
            break;
        Operand y = d.temporary(4);
        t.is_half() ? d.emit<widen>({y, *x}, (t.kind == Type::BFloat) | ftz << 1) : d.emit<flush>({y, *x});
        *x = y;
    }
    d.emit<relation<float>>({out, a, b}, outcomes);
}

void compare(Decoder &d, Type t, Operand out) {
    Operand a = d.source(1, t.bytes), b = d.source(2, t.bytes);
    if (!t.is_int()) {
        int outcomes = 1 + d.take_one_of({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ",
                                          "leu", "gtu", "neu", "geu"});
        if (!outcomes)
            d.unsupported();
        return compare_floats(d, t, out, a, b, outcomes);
    }
    int op = d.take_one_of({"lt", "le", "gt", "ge", "lo", "ls", "hi", "hs", "eq", "ne"});
    if (op < 0)
        d.unsupported();
    if (op >= 4)
        t.kind = Type::Unsigned;
    if (op & 2)
        std::swap(a, b);
    with_int(d, t, [&](auto zero) {
        using T = decltype(zero);
        using U = std::make_unsigned_t<T>;
        if (op >= 8)
            op & 1 ? d.emit<unequal<U>>({out, a, b}) : d.emit<equal<U>>({out, a, b});
        else
            op & 1 ? d.emit<less_equal<T>>({out, a, b}) : d.emit<less<T>>({out, a, b});
    });
}

// The comparison and its optional predicate operation, into p and q.
void compare_and_combine(Decoder &d, Type t, Operand p, std::optional<Operand> q) {
    int op = d.take_one_of({"and", "or", "xor"});
    if (op < 0 && !q)
        return compare(d, t, p);
    Operand raw = d.temporary(0);
    compare(d, t, raw);
    d.emit(combine, {p, q ? *q : d.temporary(0), raw, op < 0 ? Operand{} : d.source(3, 0)}, 2, op);
}

void select(Decoder &d, u8 bytes, Operand a, Operand b, Operand p) {
    Decoder::Operands all{d.target(0, bytes), a, b, p};
    bytes == 8 ? d.emit<choose<u64>>(all) : d.emit<choose<u32>>(all);
}

} // namespace

bool decode_compare(Decoder &d) {
    if (d.is("setp")) {
        const Arg &out = d.arg(0);
        if (out.kind != Arg::Pair)
            compare_and_combine(d, d.take_type(), d.target(out, 0), {});
        else
            compare_and_combine(d, d.take_type(), d.target(out.items[0], 0), d.target(out.items[1], 0));
    } else if (d.is("set")) {
        Type to = d.take_type();
        Operand p = d.temporary(0);
        compare_and_combine(d, d.take_type(), p, {});
        u64 yes = to.kind == Type::Float    ? 0x3f800000
                  : to.kind == Type::Half   ? 0x3c00
                  : to.kind == Type::BFloat ? 0x3f80
                                            : ~0u;
        select(d, to.bytes, d.constant(yes, 4), d.constant(0, 4), p);
    } else if (d.is("selp")) {
        u8 n = d.take_type().bytes;
        select(d, n, d.source(1, n), d.source(2, n), d.source(3, 0));
    } else if (d.is("slct")) {
        u8 n = d.take_type().bytes;
        Type by = d.take_type();
        Operand p = d.temporary(0), zero = d.constant(0, 4), c = d.source(3, 4);
        by.is_int() ? d.emit<less_equal<s32>>({p, zero, c}) : compare_floats(d, by, p, zero, c, LESS | EQUAL);
        select(d, n, d.source(1, n), d.source(2, n), p);
    } else {
        return false;
    }
    return true;
}

} // namespace sim
