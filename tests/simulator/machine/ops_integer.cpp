// Integer, bit and predicate instructions.
#include <algorithm>

#include "ptx/decoder.h"

namespace sim {
namespace {

template <class T> constexpr u32 BITS = sizeof(T) * 8;
template <class T> using U = std::make_unsigned_t<T>;
template <class T> using Promoted = std::conditional_t<sizeof(T) == 8, u64, u32>; // wraps, never overflows
template <class T, class S, class N> using BySign = std::conditional_t<std::is_signed_v<T>, S, N>;
template <class T>
using Wide = std::conditional_t<
    sizeof(T) == 2, BySign<T, s32, u32>,
    std::conditional_t<sizeof(T) == 4, BySign<T, s64, u64>, BySign<T, __int128, unsigned __int128>>>;

template <class T> T add(T a, T b) {
    return Promoted<T>(a) + Promoted<T>(b);
}
template <class T> T sub(T a, T b) {
    return Promoted<T>(a) - Promoted<T>(b);
}
template <class T> T mul_lo(T a, T b) {
    return Promoted<T>(a) * Promoted<T>(b);
}
template <class T> Wide<T> mul_wide(T a, T b) {
    return Wide<T>(a) * b;
}
template <class T> T mul_hi(T a, T b) {
    return mul_wide(a, b) >> BITS<T>;
}
template <class T> T mad_lo(T a, T b, T c) {
    return add(mul_lo(a, b), c);
}
template <class T> T mad_hi(T a, T b, T c) {
    return add(mul_hi(a, b), c);
}
template <class T> Wide<T> mad_wide(T a, T b, Wide<T> c) {
    return add(mul_wide(a, b), c);
}
template <class T, int Shift> T mul24(T a, T b) {
    return mul_wide<T>(T(u32(a) << 8) >> 8, T(u32(b) << 8) >> 8) >> Shift;
}
template <class T> T neg(T a) {
    return sub<T>(0, a);
}
template <class T> T absolute(T a) {
    return a < 0 ? neg(a) : a;
}
template <class T> T minimum(T a, T b) {
    return a < b ? a : b;
}
template <class T> T maximum(T a, T b) {
    return a > b ? a : b;
}
template <class T> T sad(T a, T b, T c) {
    return add(c, a < b ? sub(b, a) : sub(a, b));
}
// Division by zero is unspecified; it gives all ones here.
template <class T> T divide(T a, T b) {
    return !b ? T(-1) : std::is_signed_v<T> && b == T(-1) ? neg(a) : a / b;
}
template <class T> T remainder(T a, T b) {
    return !b ? T(-1) : std::is_signed_v<T> && b == T(-1) ? 0 : a % b;
}
s32 saturate(s64 x) {
    return std::clamp<s64>(x, INT32_MIN, INT32_MAX);
}
s32 add_sat(s32 a, s32 b) {
    return saturate(s64(a) + b);
}
s32 sub_sat(s32 a, s32 b) {
    return saturate(s64(a) - b);
}

template <class T, T (*F)(T, T)> u32 packed(u32 a, u32 b) {
    return u16(F(a, b)) | u32(u16(F(a >> 16, b >> 16))) << 16;
}

template <class T> T add_carry(T a, T b, bool c) {
    return a + b + c;
}
template <class T> T sub_borrow(T a, T b, bool c) {
    return a - b - c;
}
template <class T> bool carry_out(T a, T b, bool c) {
    return (Wide<T>(a) + b + c) >> BITS<T>;
}
template <class T> bool borrow_out(T a, T b, bool c) {
    return a < Wide<T>(b) + c;
}

template <class T> T bit_and(T a, T b) {
    return a & b;
}
template <class T> T bit_or(T a, T b) {
    return a | b;
}
template <class T> T bit_xor(T a, T b) {
    return a ^ b;
}
template <class T> T bit_not(T a) {
    return ~a;
}
template <class T> T logical_not(T a) {
    return !a;
}
template <class T> T shl(T a, u32 n) {
    return n < BITS<T> ? Promoted<T>(a) << n : 0;
}
template <class T> T shr(T a, u32 n) {
    if constexpr (std::is_signed_v<T>)
        return a >> std::min(n, BITS<T> - 1);
    else
        return n < BITS<T> ? a >> n : 0;
}
template <class T> T low_mask(u32 n) {
    return ~shl<T>(~T(0), n);
}
template <class T> u32 popc(T a) {
    return __builtin_popcountll(a);
}
template <class T> u32 clz(T a) {
    return a ? __builtin_clzll(a) - (64 - BITS<T>) : BITS<T>;
}
template <class T> T brev(T a) {
    u64 x = __builtin_bswap64(a);
    x = (x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    return x >> (64 - BITS<T>);
}
template <class T> u32 bfind(T a, Mods shift_amount) {
    U<T> x = std::is_signed_v<T> && a >> (BITS<T> - 1) ? ~a : a;
    return !x ? ~0u : shift_amount.bits ? clz(x) : BITS<T> - 1 - clz(x);
}
template <class T> T bfe(T a, u32 pos, u32 len) {
    pos &= 255, len &= 255;
    U<T> mask = low_mask<U<T>>(len), field = shr(a, pos) & mask;
    bool negative = std::is_signed_v<T> && len && (shr(a, pos + len - 1) & 1);
    return negative ? field | ~mask : field;
}
template <class T> T bfi(T a, T b, u32 pos, u32 len) {
    T mask = shl(low_mask<T>(len & 255), pos & 255);
    return (b & ~mask) | (shl(a, pos & 255) & mask);
}
u32 amount(u32 n, Mods wrap) {
    return wrap.bits ? n & 31 : std::min(n, 32u);
}
u32 bmsk(u32 pos, u32 len, Mods wrap) {
    return shl(low_mask<u32>(amount(len, wrap)), amount(pos, wrap));
}
template <class T> T szext(T a, u32 n, Mods wrap) {
    return bfe(a, 0, amount(n, wrap));
}
u32 shf_left(u32 lo, u32 hi, u32 n, Mods wrap) {
    return (u64(hi) << 32 | lo) << amount(n, wrap) >> 32;
}
u32 shf_right(u32 lo, u32 hi, u32 n, Mods wrap) {
    return (u64(hi) << 32 | lo) >> amount(n, wrap);
}
u32 lop3(u32 a, u32 b, u32 c, u32 table) {
    u32 r = 0;
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++)
        r |= -(table >> k & 1) & (k & 4 ? a : ~a) & (k & 2 ? b : ~b) & (k & 1 ? c : ~c);
    return r;
}
u32 prmt(u32 a, u32 b, u32 selector) {
    u32 r = 0;
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) {
        u32 s = selector >> 4 * k, byte = (s & 4 ? b : a) >> (s & 3) * 8 & 255;
        r |= (s & 8 ? (byte >> 7) * 255 : byte) << 8 * k;
    }
    return r;
}
u32 prmt_mode(u32 a, u32 b, u32 c, Mods mode) {
    static constexpr u16 selectors[6][4] = {
        {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123}, {0x0000, 0x1111, 0x2222, 0x3333},
        {0x3210, 0x3211, 0x3222, 0x3333}, {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
    return prmt(a, b, selectors[mode.bits][c & 3]);
}
u32 fns(u32 mask, u32 base, s32 offset) {
    if (!offset)
        return base < 32 && mask >> base & 1 ? base : ~0u;
    u32 skip = u32(absolute(offset)) - 1;
    for (u32 pos = base; pos<32; pos += offset> 0 ? 1 : -1)
        if (mask >> pos & 1 && !skip--)
            return pos;
    return ~0u;
}
enum { SIGNED_A = 1, SIGNED_B = 2, HIGH_HALF = 4 };
template <int N> u32 dot(u32 a, u32 b, u32 c, Mods m) {
    auto part = [](u32 x, u32 pos, u32 len, bool sign) {
        return sign ? bfe<s32>(x, pos, len) : bfe<u32>(x, pos, len);
    };
    for (int k = 0; k < N; k++)
        c += part(a, 32 / N * k, 32 / N, m.bits & SIGNED_A) *
             part(b, 8 * k + (m.bits & HIGH_HALF ? 16 : 0), 8, m.bits & SIGNED_B);
    return c;
}

template <u32 (*F)(u32, u32)> void predicate_op(Warp &w, const Inst &i, u32 lanes) {
    w.set_pred(i.op[0], F(w.pred(i.op[1]), w.pred(i.op[2])), lanes);
}

bool decode_predicate(Decoder &d) {
    auto run = d.is("and")                  ? predicate_op<bit_and<u32>>
               : d.is("or")                 ? predicate_op<bit_or<u32>>
               : d.is("xor") || d.is("not") ? predicate_op<bit_xor<u32>>
                                            : nullptr;
    if (run)
        d.emit(run, {d.target(0, 0), d.source(1, 0), d.is("not") ? Operand{} : d.source(2, 0)}, 1);
    return run;
}

// d = a + b or a - b, with the carry flag as input, output or both.
template <class T> void with_carry(Decoder &d, Operand a, Operand b, bool subtract, bool in, bool out) {
    Operand c = in ? d.carry() : d.constant(0, 0), flag = d.temporary(0), result = d.target(0, sizeof(T));
    if (out)
        subtract ? d.emit<borrow_out<T>>({flag, a, b, c}) : d.emit<carry_out<T>>({flag, a, b, c});
    subtract ? d.emit<sub_borrow<T>>({result, a, b, c}) : d.emit<add_carry<T>>({result, a, b, c});
    if (out)
        d.emit<convert<bool, bool>>({d.carry(), flag});
}

// The instructions that exist only for 32- and 64-bit types.
template <class T> bool decode_large(Decoder &d) {
    constexpr u8 n = sizeof(T);
    bool in = d.is("addc") || d.is("subc") || d.is("madc"), out = d.take("cc");
    if (in || out) {
        if (d.is("mad") || d.is("madc")) {
            Decoder::Operands product{d.temporary(n), d.source(1, n), d.source(2, n)};
            d.take_one_of({"hi", "lo"}) == 0 ? d.emit<mul_hi<T>>(product) : d.emit<mul_lo<U<T>>>(product);
            with_carry<U<T>>(d, product[0], d.source(3, n), false, in, out);
        } else {
            with_carry<U<T>>(d, d.source(1, n), d.source(2, n), d.is("sub") || d.is("subc"), in, out);
        }
    } else if (d.is("popc"))
        d.bind<popc<U<T>>>();
    else if (d.is("clz"))
        d.bind<clz<U<T>>>();
    else if (d.is("brev"))
        d.bind<brev<U<T>>>();
    else if (d.is("bfind"))
        d.bind<bfind<T>>(d.take("shiftamt"));
    else if (d.is("bfe"))
        d.bind<bfe<T>>();
    else if (d.is("bfi"))
        d.bind<bfi<U<T>>>();
    else
        return false;
    return true;
}

// The instructions that exist only for 32-bit types.
template <class T> bool decode_word(Decoder &d) {
    auto wrap = [&] { return d.take_one_of({"wrap", "clamp"}) == 0; };
    if (d.is("mul24") || d.is("mad24") || (d.is("mad") && d.take("sat"))) {
        bool high = d.take_one_of({"hi", "lo"}) == 0, sum = !d.is("mul24");
        Decoder::Operands product{sum ? d.temporary(4) : d.target(0, 4), d.source(1, 4), d.source(2, 4)};
        d.is("mad") ? d.emit<mul_hi<T>>(product)
        : high      ? d.emit<mul24<T, 16>>(product)
                    : d.emit<mul24<T, 0>>(product);
        if (!sum)
            return true;
        Decoder::Operands total{d.target(0, 4), product[0], d.source(3, 4)};
        d.is("mad") || d.take("sat") ? d.emit<add_sat>(total) : d.emit<add<u32>>(total);
    } else if ((d.is("min") || d.is("max")) && d.take("relu")) {
        Decoder::Operands plain{d.temporary(4), d.source(1, 4), d.source(2, 4)};
        d.is("min") ? d.emit<minimum<T>>(plain) : d.emit<maximum<T>>(plain);
        d.emit<maximum<T>>({d.target(0, 4), plain[0], d.constant(0, 4)});
    } else if (d.is("dp4a") || d.is("dp2a")) {
        u32 mods = std::is_signed_v<T> * SIGNED_A | (d.take_type().kind == Type::Signed) * SIGNED_B;
        d.is("dp4a") ? d.bind<dot<4>>(mods)
                     : d.bind<dot<2>>(mods | (d.take_one_of({"hi", "lo"}) == 0) * HIGH_HALF);
    } else if (d.is("prmt")) {
        int mode = d.take_one_of({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
        mode < 0 ? d.bind<prmt>() : d.bind<prmt_mode>(mode);
    } else if (d.is("add") && d.take("sat"))
        d.bind<add_sat>();
    else if (d.is("sub") && d.take("sat"))
        d.bind<sub_sat>();
    else if (d.is("shf") && d.take("l"))
        d.bind<shf_left>(wrap());
    else if (d.is("shf") && d.take("r"))
        d.bind<shf_right>(wrap());
    else if (d.is("bmsk"))
        d.bind<bmsk>(wrap());
    else if (d.is("szext"))
        d.bind<szext<T>>(wrap());
    else if (d.is("lop3"))
        d.bind<lop3>();
    else if (d.is("fns"))
        d.bind<fns>();
    else
        return false;
    return true;
}

template <class T> bool decode_typed(Decoder &d) {
    if constexpr (sizeof(T) >= 4)
        if (decode_large<T>(d))
            return true;
    if constexpr (sizeof(T) == 4)
        if (decode_word<T>(d))
            return true;
    if constexpr (sizeof(T) < 8) {
        if (d.is("mul") && d.take("wide"))
            return d.bind<mul_wide<T>>(), true;
        if (d.is("mad") && d.take("wide"))
            return d.bind<mad_wide<T>>(), true;
    }
    if (d.is("add"))
        d.bind<add<U<T>>>();
    else if (d.is("sub"))
        d.bind<sub<U<T>>>();
    else if (d.is("mul") && d.take("lo"))
        d.bind<mul_lo<U<T>>>();
    else if (d.is("mul") && d.take("hi"))
        d.bind<mul_hi<T>>();
    else if (d.is("mad") && d.take("lo"))
        d.bind<mad_lo<U<T>>>();
    else if (d.is("mad") && d.take("hi"))
        d.bind<mad_hi<T>>();
    else if (d.is("div"))
        d.bind<divide<T>>();
    else if (d.is("rem"))
        d.bind<remainder<T>>();
    else if (d.is("sad"))
        d.bind<sad<T>>();
    else if (d.is("abs"))
        d.bind<absolute<std::make_signed_t<T>>>();
    else if (d.is("neg"))
        d.bind<neg<U<T>>>();
    else if (d.is("min"))
        d.bind<minimum<T>>();
    else if (d.is("max"))
        d.bind<maximum<T>>();
    else if (d.is("and"))
        d.bind<bit_and<U<T>>>();
    else if (d.is("or"))
        d.bind<bit_or<U<T>>>();
    else if (d.is("xor"))
        d.bind<bit_xor<U<T>>>();
    else if (d.is("not"))
        d.bind<bit_not<U<T>>>();
    else if (d.is("cnot"))
        d.bind<logical_not<U<T>>>();
    else if (d.is("shl"))
        d.bind<shl<U<T>>>();
    else if (d.is("shr"))
        d.bind<shr<T>>();
    else
        return false;
    return true;
}

template <class T> bool decode_packed(Decoder &d) {
    if (d.is("add"))
        d.bind<packed<T, add<T>>>();
    else if (d.is("min"))
        d.bind<packed<T, minimum<T>>>();
    else if (d.is("max"))
        d.bind<packed<T, maximum<T>>>();
    else
        d.unsupported();
    return true;
}

} // namespace

bool decode_packed_integer(Decoder &d) {
    return d.take("u16x2") ? decode_packed<u16>(d) : d.take("s16x2") && decode_packed<s16>(d);
}

bool decode_integer(Decoder &d, Type t) {
    if (t.kind == Type::Pred)
        return decode_predicate(d);
    bool known = false;
    with_int(d, t, [&](auto zero) { known = decode_typed<decltype(zero)>(d); });
    return known;
}

} // namespace sim
