/* exp2 and log2, built of correctly rounded ops. A GPU's own instructions for them are approximate, and
 * differ between generations. */
#include "ir/builder.h"

#include <math.h>

/* Reports should name the caller's line, not this file's. */
#undef ACCY_HERE
#define ACCY_HERE site

/* (ln 2)^k / k!, for 2^r. */
static const double exp2_series[] = {1,
                                     0x1.62e42fefa39efp-1,
                                     0x1.ebfbdff82c58fp-3,
                                     0x1.c6b08d704a0cp-5,
                                     0x1.3b2ab6fba4e77p-7,
                                     0x1.5d87fe78a6731p-10,
                                     0x1.430912f86c787p-13,
                                     0x1.ffcbfc588b0c7p-17,
                                     0x1.62c0223a5c824p-20,
                                     0x1.b5253d395e7c4p-24,
                                     0x1.e4cf5158b8ecap-28,
                                     0x1.e8cac7351bb25p-32,
                                     0x1.c3bd650fc2986p-36,
                                     0x1.816193166d0f9p-40};
/* 2 / (2k + 3), for ln((1 + s) / (1 - s)) = 2s + s^3 * series(s^2). */
static const double log_series[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11,
                                    2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21};

static const struct format {
    accy_type type, bits_type;
    int32_t fraction_bits, bias;
    uint32_t exp2_terms, log_terms;
    double least_normal;
    double log2_e, log2_e_rest; /* the nearest number of the type, and what it lacks */
} formats[] = {{ACCY_F32, ACCY_I32, 23, 127, 8, 4, 0x1p-126, 0x1.715476p+0, 0x1.4ae0bf85ddf44p-26},
               {ACCY_F64, ACCY_I64, 52, 1023, COUNT(exp2_series), COUNT(log_series), 0x1p-1022,
                0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56}};

static const struct format *format_of(accy_builder *b, accy_site site, const char *name, accy_val x) {
    uint32_t id = builder_resolve(b, site, x, ACCY_U32);
    if (id && (b->kernel->insts[id].space || !type_in(b->kernel->insts[id].type, FLOATS)))
        builder_misuse(b, site, "%s: it takes an f32 or f64", name);
    return &formats[accy_type_of(b, x) == ACCY_F64];
}

static accy_val polynomial(accy_builder *b, accy_site site, accy_val x, const double *series,
                           uint32_t terms) {
    accy_type type = accy_type_of(b, x);
    accy_val sum = accy_float(b, type, series[--terms]);
    while (terms--)
        sum = accy_fma(b, sum, x, accy_float(b, type, series[terms]));
    return sum;
}

/* For an i32 exponent that gives a normal number. */
static accy_val power_of_two(accy_builder *b, accy_site site, const struct format *f, accy_val exponent) {
    accy_val field = accy_cast(b, f->bits_type, accy_add(b, exponent, f->bias));
    return accy_bitcast(b, f->type, accy_shl(b, field, f->fraction_bits));
}

accy_val accy_exp2_at(accy_builder *b, accy_site site, accy_val x) {
    const struct format *f = format_of(b, site, "exp2", x);
    int32_t limit = f->bias + f->fraction_bits + 2;
    accy_val clamped = accy_min(b, accy_max(b, x, -limit), limit);
    /* A sum of this size has no fraction, so it rounds x to a whole number. */
    accy_val large = accy_float(b, f->type, (double)(INT64_C(3) << (f->fraction_bits - 1)));
    accy_val whole = accy_sub(b, accy_add(b, clamped, large), large);
    accy_val power = polynomial(b, site, accy_sub(b, clamped, whole), exp2_series, f->exp2_terms);
    /* In two steps, of which only the second can round or overflow. */
    accy_val exponent = accy_cast(b, ACCY_I32, whole), half = accy_shr(b, exponent, 1);
    power = accy_mul(b, power, power_of_two(b, site, f, half));
    power = accy_mul(b, power, power_of_two(b, site, f, accy_sub(b, exponent, half)));
    return accy_select(b, accy_eq(b, x, x), power, accy_float(b, f->type, NAN));
}

/* For m from sqrt(1/2) to sqrt(2). With d = m - 1 and s = d / (2 + d), ln m is d less a small part, and only
 * that part bears the error of s. */
static accy_val log2_near_one(accy_builder *b, accy_site site, const struct format *f, accy_val m) {
    accy_val d = accy_sub(b, m, 1), s = accy_div(b, d, accy_add(b, d, 2)), square = accy_mul(b, s, s);
    accy_val series = polynomial(b, site, square, log_series, f->log_terms);
    accy_val part = accy_mul(b, s, accy_fma(b, square, series, accy_neg(b, d)));
    accy_val log2_e = accy_float(b, f->type, f->log2_e);
    accy_val rest = accy_mul(b, d, accy_float(b, f->type, f->log2_e_rest));
    return accy_fma(b, d, log2_e, accy_fma(b, part, log2_e, rest));
}

accy_val accy_log2_at(accy_builder *b, accy_site site, accy_val x) {
    const struct format *f = format_of(b, site, "log2", x);
    accy_val subnormal = accy_lt(b, x, accy_float(b, f->type, f->least_normal));
    accy_val scale = accy_select(b, subnormal, accy_const(b, ACCY_I32, (uint64_t)f->fraction_bits), 0);
    accy_val bits = accy_bitcast(b, f->bits_type, accy_mul(b, x, power_of_two(b, site, f, scale)));
    accy_val least = accy_bitcast(b, f->bits_type, accy_float(b, f->type, M_SQRT1_2));
    accy_val exponent = accy_shr(b, accy_sub(b, bits, least), f->fraction_bits);
    accy_val m = accy_bitcast(b, f->type, accy_sub(b, bits, accy_shl(b, exponent, f->fraction_bits)));
    accy_val whole = accy_cast(b, f->type, accy_sub(b, accy_cast(b, ACCY_I32, exponent), scale));
    accy_val result = accy_add(b, whole, log2_near_one(b, site, f, m));

    accy_val at_most_zero =
        accy_select(b, accy_eq(b, x, 0), accy_float(b, f->type, -INFINITY), accy_float(b, f->type, NAN));
    result = accy_select(b, accy_eq(b, x, accy_float(b, f->type, INFINITY)), x, result);
    return accy_select(b, accy_gt(b, x, 0), result, at_most_zero);
}
