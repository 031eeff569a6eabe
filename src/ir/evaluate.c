/* What each pure op means. The constant folder and the oracle both come here. */
#include "ir/ir.h"
#include "ir/ops.h"

#include <math.h>

static float as_f32(uint64_t bits) {
    uint32_t word = (uint32_t)bits;
    float value = 0;
    memcpy(&value, &word, sizeof value);
    return value;
}

static double as_f64(uint64_t bits) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint64_t f32_bits(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static uint64_t f64_bits(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static uint64_t reverse_bits(uint64_t x) {
    uint64_t reversed = 0;
    for (int bit = 0; bit < 64; bit++)
        reversed |= (x >> bit & 1) << (63 - bit);
    return reversed;
}

static inline uint64_t picked_byte(uint64_t bytes, uint64_t selector, int i) {
    return (bytes >> (8 * (selector >> 4 * i & 7)) & 0xff) << 8 * i;
}

static inline uint64_t permute(uint64_t low, uint64_t high, uint64_t selector) {
    uint64_t bytes = high << 32 | low;
    uint64_t result = picked_byte(bytes, selector, 0) | picked_byte(bytes, selector, 1) |
                      picked_byte(bytes, selector, 2) | picked_byte(bytes, selector, 3);
    /* The top bit of a nibble spreads the sign over its byte. */
    for (int i = 0; (selector & 0x8888) && i < 4; i++)
        if (selector >> 4 * i & 8)
            result = (result & ~(UINT64_C(0xff) << 8 * i)) | (result >> (8 * i + 7) & 1) * 0xff << 8 * i;
    return result;
}

static inline uint32_t blend(uint32_t mask, uint32_t set, uint32_t clear) {
    return (mask & set) | (~mask & clear);
}

/* The two rows of the truth table from this one, by z. */
static inline uint32_t by_z(uint32_t table, int row, uint32_t z) {
    return blend(z, 0 - (table >> (row + 1) & 1), 0 - (table >> row & 1));
}

static inline uint32_t logic3(uint32_t table, uint32_t x, uint32_t y, uint32_t z) {
    return blend(x, blend(y, by_z(table, 6, z), by_z(table, 4, z)),
                 blend(y, by_z(table, 2, z), by_z(table, 0, z)));
}

static uint64_t widen_f16(uint16_t half) {
    uint32_t sign = (half & 0x8000u) << 16, rest = half & 0x7fffu;
    if (rest >= 0x7c00)
        return sign | 0x7f800000 | rest << 13;
    return sign | f32_bits(as_f32(rest << 13) * 0x1p112f);
}

static uint64_t narrow_f16(float value) {
    uint64_t sign = f32_bits(value) >> 16 & 0x8000, rest = f32_bits(value) & 0x7fffffff;
    if (rest > 0x7f800000)
        return 0x7fff;
    if (rest >= 0x477ff000)
        return sign | 0x7c00;
    /* Adding 0.5 leaves a subnormal's rounded digits at the bottom of the float. */
    if (rest < 0x38800000)
        return sign | (f32_bits(as_f32(rest) + 0.5f) & 0x7ff);
    return sign | (rest - 0x38000000 + 0xfff + (rest >> 13 & 1)) >> 13;
}

/* x < y, with -0 below +0. */
static bool below(double x, double y) {
    return x < y || (x == y && signbit(x));
}

#define DIVIDES (y != 0 && !(IS_SIGNED && ux == (bits)1 << (BITS - 1) && uy == (bits)-1))

/* A type that an op does not take costs no code: the test on `types` is constant. */
#define INTEGER_CASE(op, name, signature, types, ptx, float_ptx, meaning, on_floats) \
    case op: \
        if ((types)&TYPE_BIT(TYPE)) \
            EACH_LANE (lane) { \
                bits ux = (bits)xs[lane], uy = (bits)ys[lane], uz = (bits)zs[lane]; \
                number x = (number)ux, y = (number)uy; \
                (void)x, (void)y, (void)uz; \
                out[lane] = (bits)(meaning); \
            } \
        break;

#define INTEGER_EVALUATOR(function, type, number_type, bits_type, wide_type) \
    static void function(uint8_t op, uint64_t imm, uint64_t *restrict out, const uint64_t *xs, \
                         const uint64_t *ys, const uint64_t *zs) { \
        typedef number_type number; \
        typedef bits_type bits; \
        typedef wide_type wide; \
        enum { TYPE = (type), BITS = 8 * sizeof(bits), IS_SIGNED = (TYPE_BIT(type) & SIGNED) != 0 }; \
        switch (op) { \
            ARITHMETIC_OPS(INTEGER_CASE) \
        default: break; \
        } \
    }

#define FLOAT_CASE(op, name, signature, types, ptx, float_ptx, on_integers, meaning) \
    case op: \
        if ((types)&TYPE_BIT(TYPE)) \
            EACH_LANE (lane) { \
                number x = from_bits(xs[lane]), y = from_bits(ys[lane]), z = from_bits(zs[lane]); \
                bool integral = SIGNATURE_##signature >= SIGNATURE_COMPARE; \
                (void)x, (void)y, (void)z; \
                out[lane] = integral ? (uint64_t)(meaning) : to_bits((number)(meaning)); \
            } \
        break;

#define FLOAT_EVALUATOR(function, type, number_type, decode, encode) \
    static void function(uint8_t op, uint64_t *restrict out, const uint64_t *xs, const uint64_t *ys, \
                         const uint64_t *zs) { \
        typedef number_type number; \
        enum { TYPE = (type) }; \
        number (*const from_bits)(uint64_t) = decode; \
        uint64_t (*const to_bits)(number) = encode; \
        switch (op) { \
            ARITHMETIC_OPS(FLOAT_CASE) \
        default: break; \
        } \
    }

INTEGER_EVALUATOR(evaluate_u32, ACCY_U32, uint32_t, uint32_t, uint64_t)
INTEGER_EVALUATOR(evaluate_i32, ACCY_I32, int32_t, uint32_t, int64_t)
INTEGER_EVALUATOR(evaluate_u64, ACCY_U64, uint64_t, uint64_t, uint128)
INTEGER_EVALUATOR(evaluate_i64, ACCY_I64, int64_t, uint64_t, int128)
FLOAT_EVALUATOR(evaluate_f32, ACCY_F32, float, as_f32, f32_bits)
FLOAT_EVALUATOR(evaluate_f64, ACCY_F64, double, as_f64, f64_bits)

static uint64_t float_to_integer(double value, accy_type from, accy_type to) {
    uint64_t mask = value_mask(to), top = mask / 2 + 1;
    if (isnan(value))
        return from == ACCY_F64 || accy_type_size(to) == 8 ? top : 0;
    if (!type_in(to, SIGNED))
        return value <= 0 ? 0 : value >= 2 * (double)top ? mask : (uint64_t)value;
    return value <= -(double)top ? top : value >= (double)top ? top - 1 : (uint64_t)(int64_t)value & mask;
}

static uint64_t convert(uint64_t bits, accy_type from, accy_type to) {
    if (type_in(from, FLOATS)) {
        double value = from == ACCY_F32 ? as_f32(bits) : as_f64(bits);
        if (type_in(to, FLOATS))
            return to == ACCY_F32 ? f32_bits((float)value) : f64_bits(value);
        return float_to_integer(value, from, to);
    }
    int64_t value = from == ACCY_I32 ? (int32_t)bits : (int64_t)bits;
    if (to == ACCY_F32)
        return f32_bits(from == ACCY_U64 ? (float)bits : (float)value);
    if (to == ACCY_F64)
        return f64_bits(from == ACCY_U64 ? (double)bits : (double)value);
    return (uint64_t)value & value_mask(to);
}

void evaluate(struct operation operation, uint64_t *restrict out, const uint64_t *x, const uint64_t *y,
              const uint64_t *z) {
    uint8_t op = operation.op;
    if (op == ACCY_OP_SELECT) {
        EACH_LANE (lane)
            out[lane] = z[lane] ^ ((y[lane] ^ z[lane]) & (0 - (x[lane] & 1)));
    } else if (op == OP_BITCAST) {
        EACH_LANE (lane)
            out[lane] = x[lane];
    } else if (op == OP_CAST && (operation.from == ACCY_U32 || operation.from == ACCY_U64) &&
               type_in(operation.to, INTEGERS)) {
        uint64_t mask = value_mask(operation.to);
        EACH_LANE (lane)
            out[lane] = x[lane] & mask;
    } else if (op == OP_CAST) {
        EACH_LANE (lane)
            out[lane] = convert(x[lane], operation.from, operation.to);
    } else if (op == ACCY_OP_NOT && operation.from == ACCY_PRED) {
        EACH_LANE (lane)
            out[lane] = x[lane] ^ 1;
    } else {
        switch (operation.from) {
        case ACCY_I32: evaluate_i32(op, operation.imm, out, x, y, z); break;
        case ACCY_U64: evaluate_u64(op, operation.imm, out, x, y, z); break;
        case ACCY_I64: evaluate_i64(op, operation.imm, out, x, y, z); break;
        case ACCY_F32: evaluate_f32(op, out, x, y, z); break;
        case ACCY_F64: evaluate_f64(op, out, x, y, z); break;
        default: evaluate_u32(op, operation.imm, out, x, y, z); break;
        }
    }
}

uint64_t evaluate_one(struct operation operation, uint64_t x, uint64_t y, uint64_t z) {
    uint64_t xs[WARP_SIZE] = {x}, ys[WARP_SIZE] = {y}, zs[WARP_SIZE] = {z}, out[WARP_SIZE] = {0};
    evaluate(operation, out, xs, ys, zs);
    return out[0];
}

const char *undefined_result(struct operation operation, uint64_t x, uint64_t y) {
    if ((operation.op != ACCY_OP_DIV && operation.op != ACCY_OP_REM) || !type_in(operation.from, INTEGERS))
        return NULL;
    uint64_t mask = value_mask(operation.from), sign = type_in(operation.from, SIGNED) ? mask / 2 + 1 : 0;
    if (y == 0)
        return "division by zero";
    if (operation.op == ACCY_OP_REM && ((x | y) & sign))
        return "remainder of a negative number";
    return sign && x == sign && y == mask ? "division of the least integer by -1" : NULL;
}
