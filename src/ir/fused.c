/* Fused multiply-add in integers, since the C library has it only in libm. */
#include "ir/ir.h"

#include <float.h>
#include <math.h>

enum { FRACTION_BITS = DBL_MANT_DIG - 1, BIAS = DBL_MAX_EXP - 1, TOP_BIT = 125 };

/* digits * 2^exponent */
struct exact {
    uint128 digits;
    int exponent;
    bool negative;
};

static int highest_bit(uint128 x) {
    return x >> 64 ? 127 - __builtin_clzll((uint64_t)(x >> 64)) : 63 - __builtin_clzll((uint64_t)x);
}

static struct exact exact_of(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    int field = (int)(bits << 1 >> DBL_MANT_DIG);
    return (struct exact){(bits & low_bits(FRACTION_BITS)) | (uint64_t)(field != 0) << FRACTION_BITS,
                          (field ? field : 1) - BIAS - FRACTION_BITS, bits >> 63};
}

/* The last digit notes whether any that were dropped is set, which is all that rounding needs of them. */
static struct exact with_exponent(struct exact x, int exponent) {
    int shift = exponent - x.exponent;
    uint128 digits = shift <= 0    ? x.digits << -shift
                     : shift < 128 ? x.digits >> shift | (x.digits << (128 - shift) != 0)
                                   : 1;
    return (struct exact){digits, exponent, x.negative};
}

static int magnitude(struct exact x) {
    return x.exponent + highest_bit(x.digits);
}

static struct exact sum_of(struct exact x, struct exact y) {
    int exponent = (magnitude(x) > magnitude(y) ? magnitude(x) : magnitude(y)) - TOP_BIT;
    x = with_exponent(x, exponent);
    y = with_exponent(y, exponent);
    if (x.negative == y.negative)
        return (struct exact){x.digits + y.digits, exponent, x.negative};
    return x.digits > y.digits ? (struct exact){x.digits - y.digits, exponent, x.negative}
                               : (struct exact){y.digits - x.digits, exponent, y.negative};
}

static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + BIAS) << FRACTION_BITS;
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double rounded(struct exact x, accy_type type) {
    int least = type == ACCY_F32 ? FLT_MIN_EXP - 1 : DBL_MIN_EXP - 1;
    int last = (magnitude(x) > least ? magnitude(x) : least) + 1;
    last -= type == ACCY_F32 ? FLT_MANT_DIG : DBL_MANT_DIG;
    /* With two digits past the last, adding just under a half, or a half to an odd one, rounds to even. */
    uint64_t digits = (uint64_t)with_exponent(x, last - 2).digits;
    digits = (digits + 1 + (digits >> 2 & 1)) >> 2;
    double value = (double)digits * power_of_two(last / 2) * power_of_two(last - last / 2);
    return x.negative ? -value : value;
}

double fused_multiply_add(accy_type type, double x, double y, double z) {
    if (!isfinite(x) || !isfinite(y) || x == 0 || y == 0)
        return x * y + z;
    if (!isfinite(z))
        return z;
    struct exact left = exact_of(x), right = exact_of(y);
    struct exact sum = {left.digits * right.digits, left.exponent + right.exponent,
                        left.negative != right.negative};
    if (z != 0)
        sum = sum_of(sum, exact_of(z));
    return sum.digits ? rounded(sum, type) : 0;
}
