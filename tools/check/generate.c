/* Seeded inputs, and elements of any type as bits and numbers. */
#include "check/check.h"

#include <math.h>

const char *distribution_name(enum distribution distribution) {
    static const char *const names[DISTRIBUTIONS] = {"uniform", "normal",    "zipf",       "few-distinct",
                                                     "small",   "ascending", "descending", "all-equal",
                                                     "edges",   "clustered", "correlated"};
    return names[distribution];
}

uint64_t element_bits(const void *elements, accy_type type, uint64_t index) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)elements + index * accy_type_size(type), accy_type_size(type));
    return bits;
}

void set_element_bits(void *elements, accy_type type, uint64_t index, uint64_t bits) {
    if (type) /* an absent array takes nothing */
        memcpy((char *)elements + index * accy_type_size(type), &bits, accy_type_size(type));
}

static uint64_t sign_bit(accy_type type) {
    return value_mask(type) / 2 + 1;
}

static uint64_t infinity_bits(accy_type type) {
    return (sign_bit(type) - 1) & ~low_bits(fraction_bits(type));
}

/* Infinity, or the greatest number of a type that has none. */
static uint64_t greatest_bits(accy_type type) {
    return type == ACCY_F8E4M3 ? 0x7e : infinity_bits(type);
}

double bits_to_double(accy_type type, uint64_t bits) {
    uint64_t sign = sign_bit(type), magnitude = bits & (sign - 1);
    if (!type_in(type, FLOATS | NARROW_FLOATS))
        return type_in(type, SIGNED) ? (double)(int64_t)((bits ^ sign) - sign) : (double)bits;
    int fraction = (int)fraction_bits(type), exponent = (int)(magnitude >> fraction),
        bias = (int)(infinity_bits(type) >> fraction) / 2;
    uint64_t digits = (magnitude & low_bits((uint32_t)fraction)) | (uint64_t)(exponent > 0) << fraction;
    double value = magnitude > greatest_bits(type) ? NAN
                   : magnitude == infinity_bits(type) && type != ACCY_F8E4M3
                       ? INFINITY
                       : ldexp((double)digits, exponent + !exponent - bias - fraction);
    return bits & sign ? -value : value;
}

uint64_t double_to_bits(accy_type type, double value) {
    if (!type_in(type, FLOATS | NARROW_FLOATS))
        return (uint64_t)(int64_t)fmax(fmin(value, 0x1p62), -0x1p62) & value_mask(type);
    uint64_t sign = signbit(value) ? sign_bit(type) : 0, infinity = infinity_bits(type);
    if (!isfinite(value) || value == 0)
        return isnan(value) ? sign_bit(type) - 1 : sign | (value == 0 ? 0 : greatest_bits(type));
    int fraction = (int)fraction_bits(type), least = 1 - (int)(infinity >> fraction) / 2;
    int exponent = ilogb(value) > least ? ilogb(value) : least;
    uint64_t digits = (uint64_t)rint(ldexp(fabs(value), fraction - exponent));
    return sign | min_u64(((uint64_t)(exponent - least) << fraction) + digits, greatest_bits(type));
}

static double unit_interval(uint64_t *state) {
    return ((double)(random_next(state) >> 11) + 0.5) * 0x1p-53;
}

static uint64_t edge_bits(accy_type type, uint64_t random) {
    uint64_t infinity = greatest_bits(type_in(type, FLOATS | NARROW_FLOATS) ? type : ACCY_F16);
    const uint64_t magnitudes[] = {
        0, 0, 1, sign_bit(type) - 1, infinity, infinity + 1, infinity - 1, random >> 8 | random << 56};
    return magnitudes[random % COUNT(magnitudes)] ^ (random & 8 ? sign_bit(type) : 0);
}

static uint64_t draw(accy_type type, enum distribution distribution, double place, uint64_t seed,
                     uint64_t *state) {
    bool is_float = type_in(type, FLOATS | NARROW_FLOATS);
    double half_range = is_float ? 1000 : (double)min_u64(sign_bit(type), UINT64_C(1) << 62) - 1;
    double centre = is_float || type_in(type, SIGNED) ? 0 : half_range;
    uint64_t random = random_next(state), own = seed;
    switch (distribution) {
    case NORMAL: {
        double radius = sqrt(-2 * log(unit_interval(state)));
        return double_to_bits(type, centre + (is_float ? 1 : half_range / 8) * radius *
                                                 cos(6.283185307179586 * unit_interval(state)));
    }
    case SMALL_VALUES: return double_to_bits(type, (double)(random >> 40));
    case ASCENDING: return double_to_bits(type, centre + half_range * (place - 0.5));
    case DESCENDING: return double_to_bits(type, centre + half_range * (0.5 - place));
    case EDGES: return edge_bits(type, random);
    case CLUSTERED: return double_to_bits(type, 1) + (random >> 40) % (accy_type_size(type) > 2 ? 65536 : 61);
    case CORRELATED:
        return ((random >> 56) * UINT64_C(0x0101010100000000) | (uint32_t)random) >>
               (64 - 8 * accy_type_size(type));
    case ZIPF: own += (uint64_t)exp(14 * unit_interval(state)); break;
    case FEW_DISTINCT: own += random % 7; break;
    case ALL_EQUAL: break;
    default: own = random; break;
    }
    return is_float ? double_to_bits(type, 2000 * unit_interval(&own) - 1000) : random_next(&own);
}

accy_type random_type(uint64_t *state) {
    accy_type type = (accy_type)(random_next(state) % TYPE_COUNT);
    return is_element(type) ? type : random_type(state);
}

void generate(void *elements, accy_type type, uint64_t count, enum distribution distribution, uint64_t seed) {
    uint64_t state = seed;
    for (uint64_t i = 0; i < count; i++)
        set_element_bits(elements, type, i,
                         draw(type, distribution, (double)i / (double)count, seed, &state));
}
