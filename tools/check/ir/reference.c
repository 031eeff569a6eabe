/* What PTX says of each op, in wide numbers and single bits. It shares no arithmetic with src/ir. */
#include "check/ir/forms.h"

#include <math.h>

static uint32_t width_of(accy_type type) {
    return type == ACCY_PRED ? 1 : 8 * accy_type_size(type);
}

static int128 least_of(accy_type type) {
    return type_in(type, SIGNED) ? -((int128)1 << (width_of(type) - 1)) : 0;
}

static int128 greatest_of(accy_type type) {
    return least_of(type) + value_mask(type);
}

static int128 integer_of(accy_type type, uint64_t bits) {
    int128 value = bits & value_mask(type);
    return value > greatest_of(type) ? value - value_mask(type) - 1 : value;
}

bool reference_is_defined(const struct form *form, uint64_t x, uint64_t y) {
    int128 dividend = integer_of(form->type, x), divisor = integer_of(form->type, y);
    if (!divides_integers(form))
        return true;
    if (form->op == ACCY_OP_REM)
        return dividend >= 0 && divisor > 0;
    return divisor != 0 && dividend / divisor <= greatest_of(form->type);
}

static bool bit_at(uint64_t bits, uint64_t position) {
    return bits >> position & 1;
}

static bool result_bit(const struct form *form, uint64_t x, uint64_t y, uint64_t z, uint32_t at) {
    uint32_t width = width_of(form->type);
    uint64_t selector = z >> (at / 8 * 4) & 15;
    switch (form->op) {
    case ACCY_OP_SHL: return at >= y && bit_at(x, at - y);
    case ACCY_OP_SHR: return at + y < width ? bit_at(x, at + y) : integer_of(form->type, x) < 0;
    case ACCY_OP_REVERSE_BITS: return bit_at(x, width - 1 - at);
    case ACCY_OP_PERMUTE: return bit_at(selector & 4 ? y : x, selector % 4 * 8 + (selector & 8 ? 7 : at % 8));
    default: return bit_at(form->table, 4 * bit_at(x, at) + 2 * bit_at(y, at) + bit_at(z, at));
    }
}

static uint128 integer_result(const struct form *form, uint64_t x_bits, uint64_t y_bits, uint64_t z_bits) {
    int128 x = integer_of(form->type, x_bits), y = integer_of(form->type, y_bits);
    uint32_t width = width_of(form->type);
    uint64_t result = 0;
    switch (form->op) {
    case ACCY_OP_ADD: return x + y;
    case ACCY_OP_SUB: return x - y;
    case ACCY_OP_MUL: return (uint128)x * y;
    case ACCY_OP_MUL_HI: return (uint128)x * y >> width;
    case ACCY_OP_DIV: return x / y;
    case ACCY_OP_REM: return x - x / y * y;
    case ACCY_OP_MIN: return x <= y ? x : y;
    case ACCY_OP_MAX: return x <= y ? y : x;
    case ACCY_OP_NEG: return -x;
    case ACCY_OP_ABS: return x < 0 ? -x : x;
    case ACCY_OP_FMA: return (uint128)x * y + z_bits;
    case ACCY_OP_AND: return x & y;
    case ACCY_OP_OR: return x | y;
    case ACCY_OP_XOR: return x ^ y;
    case ACCY_OP_NOT: return -x - 1;
    case ACCY_OP_EQ: return x == y;
    case ACCY_OP_NE: return x != y;
    case ACCY_OP_LT: return x < y;
    case ACCY_OP_LE: return x <= y;
    case ACCY_OP_FROM_F16: return double_to_bits(ACCY_F32, bits_to_double(ACCY_F16, x_bits & 0xffff));
    case ACCY_OP_POPCOUNT: return __builtin_popcountll(x_bits);
    case ACCY_OP_LEADING_ZEROS:
        while (result < width && !bit_at(x_bits, width - 1 - result))
            result++;
        return result;
    default:
        for (uint32_t at = 0; at < width; at++)
            result |= (uint64_t)result_bit(form, x_bits, y_bits, z_bits, at) << at;
        return result;
    }
}

/* A double has digits enough that rounding it again gives the right f32, except after a fused operation. */
static double float_value(const struct form *form, double x, double y, double z) {
    switch (form->op) {
    case ACCY_OP_ADD: return x + y;
    case ACCY_OP_SUB: return x - y;
    case ACCY_OP_MUL: return x * y;
    case ACCY_OP_DIV: return x / y;
    case ACCY_OP_MIN: return x == 0 && y == 0 ? (signbit(x) ? x : y) : fmin(x, y);
    case ACCY_OP_MAX: return x == 0 && y == 0 ? (signbit(x) ? y : x) : fmax(x, y);
    case ACCY_OP_NEG: return -x;
    case ACCY_OP_ABS: return fabs(x);
    case ACCY_OP_SQRT: return form->type == ACCY_F32 ? sqrtf((float)x) : sqrt(x);
    default: return form->type == ACCY_F32 ? fmaf((float)x, (float)y, (float)z) : fma(x, y, z);
    }
}

static uint64_t float_result(const struct form *form, uint64_t x_bits, uint64_t y_bits, uint64_t z_bits) {
    double x = bits_to_double(form->type, x_bits), y = bits_to_double(form->type, y_bits);
    switch (form->op) {
    case ACCY_OP_EQ: return islessequal(x, y) && isgreaterequal(x, y);
    case ACCY_OP_NE: return islessgreater(x, y) || isunordered(x, y);
    case ACCY_OP_LT: return isless(x, y);
    case ACCY_OP_LE: return islessequal(x, y);
    case ACCY_OP_TO_F16: return double_to_bits(ACCY_F16, x);
    default: return double_to_bits(form->type, float_value(form, x, y, bits_to_double(form->type, z_bits)));
    }
}

static uint128 cast_result(accy_type from, accy_type to, uint64_t bits) {
    if (to == ACCY_PRED)
        return bits_to_double(from == ACCY_PRED ? ACCY_U32 : from, bits) != 0;
    if (!type_in(from, FLOATS)) {
        int128 value = integer_of(from, bits);
        return to == ACCY_F32   ? double_to_bits(to, (float)value)
               : to == ACCY_F64 ? double_to_bits(to, (double)value)
                                : (uint128)value;
    }
    double value = bits_to_double(from, bits);
    if (type_in(to, FLOATS))
        return double_to_bits(to, value);
    if (isnan(value))
        return width_of(from) == 32 && width_of(to) == 32 ? 0 : (uint128)1 << (width_of(to) - 1);
    int128 whole = (int128)fmin(fmax(value, -0x1p100), 0x1p100);
    return whole < least_of(to) ? least_of(to) : whole > greatest_of(to) ? greatest_of(to) : whole;
}

static uint64_t arithmetic_result(const struct form *form, uint64_t x, uint64_t y, uint64_t z) {
    return type_in(form->type, FLOATS) ? float_result(form, x, y, z)
                                       : (uint64_t)integer_result(form, x, y, z) & value_mask(form->result);
}

/* An f32 sum in global memory takes and gives subnormals as zeros. */
static uint64_t as_summed(const struct form *form, uint64_t bits) {
    bool flushes = form->type == ACCY_F32 && form->space == SPACE_GLOBAL;
    double value = bits_to_double(form->type, bits);
    return flushes && fabs(value) < 0x1p-126 ? double_to_bits(ACCY_F32, copysign(0, value)) : bits;
}

static uint64_t atomic_result(const struct form *form, uint64_t old, uint64_t value, uint64_t expected) {
    static const uint8_t ops[] = {
        [ACCY_ATOMIC_ADD] = ACCY_OP_ADD, [ACCY_ATOMIC_MIN] = ACCY_OP_MIN, [ACCY_ATOMIC_MAX] = ACCY_OP_MAX,
        [ACCY_ATOMIC_AND] = ACCY_OP_AND, [ACCY_ATOMIC_OR] = ACCY_OP_OR,   [ACCY_ATOMIC_XOR] = ACCY_OP_XOR};
    if (form->gives_old || (form->atomic == ATOMIC_COMPARE_SWAP && old != expected))
        return old;
    if (form->atomic >= COUNT(ops))
        return value;
    struct form combining = {ops[form->atomic], form->type, form->type};
    return as_summed(form, arithmetic_result(&combining, as_summed(form, old), as_summed(form, value), 0));
}

static uint64_t warp_result(const struct form *form, const uint64_t *x, uint32_t y, uint32_t own) {
    uint64_t nonzero = 0, same = 0;
    int128 sum = 0, least = greatest_of(form->type), greatest = least_of(form->type);
    EACH_LANE (lane) {
        int128 value = integer_of(form->type, x[lane]);
        nonzero |= (uint64_t)(value != 0) << lane;
        same |= (uint64_t)(x[lane] == x[own]) << lane;
        sum += value;
        least = value < least ? value : least;
        greatest = value > greatest ? value : greatest;
    }
    switch (form->op) {
    case ACCY_OP_BALLOT: return nonzero;
    case ACCY_OP_ANY: return nonzero != 0;
    case ACCY_OP_ALL: return nonzero == UINT32_MAX;
    case ACCY_OP_MATCH: return same;
    case ACCY_OP_SHUFFLE: return x[y];
    case ACCY_OP_SHUFFLE_UP: return x[own >= y ? own - y : own];
    case ACCY_OP_SHUFFLE_DOWN: return x[own + y < WARP_SIZE ? own + y : own];
    case ACCY_OP_SHUFFLE_XOR: return x[own ^ y];
    case ACCY_OP_WARP_SUM: return (uint32_t)sum;
    case ACCY_OP_WARP_MIN: return (uint32_t)least;
    default: return (uint32_t)greatest;
    }
}

uint64_t reference_result(const struct form *form, const uint64_t *const operands[3], uint32_t lane) {
    uint64_t x = operands[0][lane], y = operands[1][lane], z = operands[2][lane];
    if (op_info[form->op].kind == KIND_WARP)
        return warp_result(form, operands[0], y % WARP_SIZE, lane);
    switch (form->op) {
    case ACCY_OP_SELECT: return x ? y : z;
    case OP_BITCAST: return x;
    case OP_CAST: return (uint64_t)cast_result(form->type, form->result, x) & value_mask(form->result);
    case OP_LOAD:
        return (uint64_t)integer_of(form->element, operands[form->width / 2][lane]) & value_mask(form->type);
    case OP_ATOMIC: return atomic_result(form, x, y, z);
    default: return arithmetic_result(form, x, y, z);
    }
}

bool results_agree(const struct form *form, uint64_t got, uint64_t want) {
    bool moves_bits = form->op == ACCY_OP_SELECT || form->op == OP_BITCAST || form->op == OP_LOAD ||
                      form->gives_old || op_info[form->op].kind == KIND_WARP;
    accy_type type = form->op == ACCY_OP_TO_F16 ? ACCY_F16 : form->result;
    return got == want || (!moves_bits && got <= value_mask(type) && is_nan(type, got) && is_nan(type, want));
}
