#include "machine/floats.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace sim {

static_assert(std::numeric_limits<Exact>::digits >= 64);
static constexpr int EXPONENT_BITS[] = {5, 8, 8, 11}, FRACTION_BITS[] = {10, 7, 23, 52};

Exact decode_real(u64 bits, Format f, bool flush_subnormal) {
    int e = EXPONENT_BITS[int(f)], m = FRACTION_BITS[int(f)], top = (1 << e) - 1, exponent = bits >> m & top;
    u64 fraction = bits & ((1ull << m) - 1);
    Exact x = exponent == top ? (fraction ? NAN : INFINITY)
              : exponent      ? ldexpl(fraction | 1ull << m, exponent - top / 2 - m)
                              : ldexpl(flush_subnormal ? 0 : fraction, 1 - top / 2 - m);
    return bits >> (e + m) & 1 ? -x : x;
}

Exact round_to_integer(Exact x, Rounding r) {
    return r == NEAREST ? rintl(x) : r == TO_ZERO ? truncl(x) : r == DOWN ? floorl(x) : ceill(x);
}

u64 encode_real(Exact x, Format f, Rounding r, bool flush_subnormal) {
    int e = EXPONENT_BITS[int(f)], m = FRACTION_BITS[int(f)], bias = (1 << (e - 1)) - 1;
    u64 sign = u64(std::signbit(x)) << (e + m), infinity = ((1ull << e) - 1) << m;
    if (std::isnan(x))
        return (1ull << (e + m)) - 1;
    if (std::isinf(x))
        return sign | infinity;
    if (x == 0)
        return sign;
    int exponent = std::clamp(ilogbl(x), 1 - bias, bias + 1);
    // The leading bit of the significand, or a carry out of it, adds to the exponent field.
    u64 bits = exponent > bias ? infinity
                               : (u64(exponent + bias - 1) << m) +
                                     u64(fabsl(round_to_integer(ldexpl(x, m - exponent), r)));
    if (bits >= infinity)
        bits = r == NEAREST || r == (sign ? DOWN : UP) ? infinity : infinity - 1;
    return sign | (flush_subnormal && !(bits >> m) ? 0 : bits);
}

} // namespace sim
