// Floating-point arithmetic. The .approx forms give the correctly rounded result.
#include <algorithm>
#include <cfenv>
#include <cmath>

#include "machine/floats.h"
#include "ptx/decoder.h"

namespace sim {
namespace {

enum Op : u8 { Add, Sub, Mul, Fma, Mad, Div, Min, Max, Sqrt, Rcp, Rsqrt, Ex2, Lg2, Sin, Cos, Tanh, Abs, Neg };

struct Options {
    Op op;
    Format format;
    Rounding rounding;
    bool ftz : 1, sat : 1, relu : 1, keep_nan : 1, packed : 1;
};

template <class T> T min_max(T a, T b, bool max) {
    if (std::isnan(a) || std::isnan(b))
        return std::isnan(a) ? b : a;
    return (a == b ? std::signbit(a) : a < b) != max ? a : b; // -0 is below +0
}

Exact evaluate(Options o, Exact a, Exact b, Exact c) {
    switch (o.op) {
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case Fma:
    case Mad: return fmal(a, b, c);
    case Div: return a / b;
    case Min:
    case Max: return o.keep_nan && (std::isnan(a) || std::isnan(b)) ? NAN : min_max(a, b, o.op == Max);
    case Sqrt: return sqrtl(a);
    case Rcp: return 1 / a;
    case Rsqrt: return 1 / sqrtl(a);
    case Ex2: return exp2l(a);
    case Lg2: return log2l(a);
    case Sin: return sinl(a);
    case Cos: return cosl(a);
    case Tanh: return tanhl(a);
    case Abs: return fabsl(a);
    default: return -a;
    }
}

// Rounding to odd in the wider format makes the final rounding exact in every mode.
u64 general(Options o, u64 a, u64 b, u64 c) {
    volatile Exact x = decode_real(a, o.format, o.ftz), y = decode_real(b, o.format, o.ftz),
                   z = decode_real(c, o.format, o.ftz);
    fesetround(FE_DOWNWARD);
    volatile Exact below = evaluate(o, x, y, z);
    fesetround(FE_UPWARD);
    volatile Exact above = evaluate(o, x, y, z);
    fesetround(FE_TONEAREST);
    int exponent;
    Exact r = below == above ? (o.rounding == DOWN ? below : above)
              : fmodl(ldexpl(frexpl(below, &exponent), std::numeric_limits<Exact>::digits), 2) != 0 ? below
                                                                                                    : above;
    if (o.sat)
        r = r > 0 ? std::min<Exact>(r, 1) : 0;
    if (o.relu && r <= 0)
        r = 0;
    return encode_real(r, o.format, o.rounding, o.ftz);
}

void run_general(Warp &w, const Inst &i, u32 lanes) {
    auto o = bit_cast<Options>(i.mods);
    FOR_LANES (l, lanes) {
        u64 a = w.get(i.op[1], l), b = w.get(i.op[2], l), c = w.get(i.op[3], l);
        w.set(i.op[0], l, general(o, a, b, c) | (o.packed ? general(o, a >> 16, b >> 16, c >> 16) << 16 : 0));
    }
}

// The common cases: f32 and f64, rounded to nearest, with no other modifier.
float canonical(float x) {
    return x == x ? x : bit_cast<float>(0x7fffffffu);
}
double canonical(double x) {
    return x;
}
template <class T> T add(T a, T b) {
    return canonical(a + b);
}
template <class T> T sub(T a, T b) {
    return canonical(a - b);
}
template <class T> T mul(T a, T b) {
    return canonical(a * b);
}
template <class T> T divide(T a, T b) {
    return canonical(a / b);
}
template <class T> T fused(T a, T b, T c) {
    return canonical(std::fma(a, b, c));
}
template <class T> T pick(T a, T b, Mods max) {
    return canonical(min_max(a, b, max.bits));
}
template <class T> T absolute(T a) {
    return canonical(std::fabs(a));
}
template <class T> T negate(T a) {
    return canonical(-a);
}
template <class T> T copy_sign(T a, T b) {
    return std::copysign(b, a);
}
template <class T> bool test(T a, Mods kind) {
    const bool is[] = {std::isfinite(a),
                       std::isinf(a),
                       !std::isnan(a),
                       std::isnan(a),
                       std::isnormal(a) || a == 0,
                       std::fpclassify(a) == FP_SUBNORMAL};
    return is[kind.bits];
}

template <class T> bool bind_common(Decoder &d, Op op) {
    switch (op) {
    case Add: return d.bind<add<T>>(), true;
    case Sub: return d.bind<sub<T>>(), true;
    case Mul: return d.bind<mul<T>>(), true;
    case Div: return d.bind<divide<T>>(), true;
    case Fma:
    case Mad: return d.bind<fused<T>>(), true;
    case Min:
    case Max: return d.bind<pick<T>>(op == Max), true;
    case Abs: return d.bind<absolute<T>>(), true;
    case Neg: return d.bind<negate<T>>(), true;
    default: return false;
    }
}

} // namespace

bool decode_float(Decoder &d, Type t) {
    bool single = t.bytes == 4;
    if (t.kind == Type::Float && d.is("copysign"))
        return single ? d.bind<copy_sign<float>>() : d.bind<copy_sign<double>>(), true;
    if (t.kind == Type::Float && d.is("testp")) {
        int kind = d.take_one_of({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
        if (kind >= 0)
            single ? d.bind<test<float>>(kind) : d.bind<test<double>>(kind);
        return kind >= 0;
    }
    static constexpr const char *names[] = {"add", "sub",   "mul", "fma", "mad", "div", "min",  "max", "sqrt",
                                            "rcp", "rsqrt", "ex2", "lg2", "sin", "cos", "tanh", "abs", "neg"};
    auto name = std::find(std::begin(names), std::end(names), d.opcode);
    if (name == std::end(names))
        return false;
    Options o{};
    o.op = Op(name - names);
    o.format = t.kind == Type::Half     ? Format::F16
               : t.kind == Type::BFloat ? Format::BF16
               : single                 ? Format::F32
                                        : Format::F64;
    o.rounding = Rounding(std::max(0, d.take_one_of({"rn", "rz", "rm", "rp"})));
    d.take_one_of({"approx", "full"});
    o.ftz = d.take("ftz"), o.sat = d.take("sat"), o.relu = d.take("relu"), o.keep_nan = d.take("NaN");
    o.packed = t.is_half() && single;
    bool plain = t.kind == Type::Float && !o.rounding && !o.ftz && !o.sat && !o.keep_nan;
    if (plain && (single ? bind_common<float>(d, o.op) : bind_common<double>(d, o.op)))
        return true;

    size_t inputs = o.op == Fma || o.op == Mad ? 3 : o.op <= Max ? 2 : 1;
    if (d.arg_count() != inputs + 1)
        d.unsupported("operand count");
    Decoder::Operands operands{d.target(0, t.bytes)};
    for (size_t k = 1; k <= 3; k++)
        operands.push_back(d.source(std::min(k, inputs), t.bytes));
    d.emit(run_general, operands, 1, bit_cast<u32>(o));
    return true;
}

} // namespace sim
