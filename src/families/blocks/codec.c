#include "families/blocks/codec.h"

static bool is_float(accy_type type) {
    return type_in(type, FLOATS | NARROW_FLOATS);
}

static accy_type bits_type(accy_type type) {
    return accy_type_size(type) == 8 ? ACCY_U64 : ACCY_U32;
}

bool code_is_whole(const accy_key *key) {
    return !key->function.build && code_bits(key) == 8 * key_bytes(key);
}

accy_val raw_keys(accy_builder *b, const accy_key *key, accy_val buffer, accy_val first) {
    return accy_slice(b, accy_view(b, buffer, raw_type(key)), accy_mul(b, first, key->fields));
}

static accy_val element_at(accy_builder *b, const accy_key *key, accy_val raw, accy_val index) {
    return accy_slice(b, raw, accy_mul(b, accy_cast(b, ACCY_U64, index), key->fields));
}

struct raw_key load_key(accy_builder *b, const accy_key *key, accy_val raw, accy_val index,
                        accy_ordering ordering) {
    struct raw_key element = {0};
    if (key->fields == 1)
        element.field[0] = accy_load_as(b, raw, index, ordering);
    for (uint32_t i = 0; key->fields > 1 && i < key->fields; i++)
        element.field[i] = accy_load_as(b, element_at(b, key, raw, index), i, ordering);
    return element;
}

void store_key(accy_builder *b, const accy_key *key, accy_val raw, accy_val index, struct raw_key element) {
    if (key->fields == 1)
        accy_store(b, raw, index, element.field[0]);
    for (uint32_t i = 0; key->fields > 1 && i < key->fields; i++)
        accy_store(b, element_at(b, key, raw, index), i, element.field[i]);
}

/* Of a narrow float: the greatest magnitude that is no NaN. */
static uint32_t greatest_bits(accy_type type) {
    return (uint32_t)(value_mask(type) / 2 - (type == ACCY_F8E4M3 ? 1 : low_bits(fraction_bits(type))));
}

static accy_val is_nan(accy_builder *b, accy_type type, accy_val bits) {
    if (type_in(type, NARROW_FLOATS))
        return accy_gt(b, accy_and(b, bits, (uint32_t)value_mask(type) / 2), greatest_bits(type));
    return accy_ne(b, accy_bitcast(b, type, bits), accy_bitcast(b, type, bits));
}

/* Its magnitude, moved to an f16's place, is 256 times too small. */
static accy_val from_e4m3(accy_builder *b, accy_val bits) {
    accy_val half = accy_shl(b, accy_add(b, bits, accy_and(b, bits, 0x80)), 7);
    half = accy_select(b, is_nan(b, ACCY_F8E4M3, bits), 0x7fff, half);
    return accy_mul(b, accy_from_f16(b, half), accy_float(b, ACCY_F32, 256));
}

accy_val number_from_bits(accy_builder *b, accy_type type, accy_val bits) {
    uint32_t spare = 32 - 8 * accy_type_size(type);
    switch (type) {
    case ACCY_F16: return accy_from_f16(b, bits);
    case ACCY_F8E5M2: return accy_from_f16(b, accy_shl(b, bits, 8));
    case ACCY_F8E4M3: return from_e4m3(b, bits);
    case ACCY_BF16: return accy_bitcast(b, ACCY_F32, accy_shl(b, bits, 16));
    case ACCY_I8:
    case ACCY_I16: return accy_shr(b, accy_bitcast(b, ACCY_I32, accy_shl(b, bits, spare)), spare);
    default: return accy_bitcast(b, value_type(type), bits);
    }
}

accy_val bits_from_number(accy_builder *b, accy_type type, accy_val number) {
    if (type == ACCY_F16)
        return accy_to_f16(b, number);
    accy_val bits = accy_bitcast(b, bits_type(type), number);
    if (type != ACCY_BF16)
        return accy_and(b, bits, accy_const(b, bits_type(type), value_mask(type)));
    accy_val to_even = accy_add(b, accy_and(b, accy_shr(b, bits, 16), 1), 0x7fff);
    return accy_select(b, accy_ne(b, number, number), 0x7fff, accy_shr(b, accy_add(b, bits, to_even), 16));
}

/* All ones in the threads whose sign bit is set. */
static accy_val sign_mask(accy_builder *b, accy_type type, accy_val bits) {
    accy_type word = bits_type(type);
    uint32_t width = 8 * accy_type_size(word);
    accy_val at_top = accy_shl(b, bits, width - 8 * accy_type_size(type));
    return accy_bitcast(
        b, word, accy_shr(b, accy_bitcast(b, word == ACCY_U64 ? ACCY_I64 : ACCY_I32, at_top), width - 1));
}

accy_val key_has_twins(accy_builder *b, const accy_key *key, struct raw_key element) {
    if (!is_float(key->type) || key->float_order == ACCY_TOTAL_ORDER)
        return accy_const(b, ACCY_PRED, 0);
    accy_val minus_zero = accy_const(b, bits_type(key->type), value_mask(key->type) / 2 + 1);
    return accy_or(b, accy_eq(b, element.field[0], minus_zero), is_nan(b, key->type, element.field[0]));
}

static accy_val float_code(accy_builder *b, const accy_key *key, accy_val bits) {
    accy_type type = key->function_type, word = bits_type(type);
    uint64_t all = value_mask(type);
    accy_val sign = accy_const(b, word, all / 2 + 1), ones = accy_const(b, word, all);
    bool zeros_tie = key->float_order != ACCY_TOTAL_ORDER, whole = code_bits(key) == 8 * accy_type_size(type);
    if (zeros_tie && !whole)
        bits = accy_select(b, accy_eq(b, bits, sign), 0, bits);
    accy_val negative = sign_mask(b, type, bits);
    accy_val code = accy_xor(b, bits, accy_or(b, accy_and(b, negative, ones), sign));
    /* One more for the negatives makes the zeros tie, more cheaply than a test. A bit range would show it. */
    if (zeros_tie && whole)
        code = accy_sub(b, code, negative);
    if (key->descending)
        code = accy_xor(b, code, ones);
    if (key->float_order > ACCY_NAN_LAST)
        return code;
    bool nan_first = key->descending && key->float_order == ACCY_NAN_GREATEST;
    return accy_select(b, is_nan(b, type, bits), nan_first ? accy_const(b, word, 0) : ones, code);
}

/* Conversions make all NaNs alike. These two keep their signs and payloads, for the orders that look. */
accy_val argument_from_bits(accy_builder *b, accy_type type, accy_val bits) {
    accy_val number = number_from_bits(b, type, bits);
    if (!type_in(type, NARROW_FLOATS) || type == ACCY_BF16)
        return number;
    accy_val sign = accy_and(b, sign_mask(b, type, bits), 0x80000000);
    accy_val nan = accy_or(b, accy_or(b, sign, 0x7f800000), accy_shl(b, bits, 23 - fraction_bits(type)));
    return accy_select(b, is_nan(b, type, bits), accy_bitcast(b, ACCY_F32, nan), number);
}

static accy_val bits_from_result(accy_builder *b, const accy_key *key, accy_val number) {
    accy_type type = key->function_type;
    accy_val bits = bits_from_number(b, type, number);
    if (!type_in(type, NARROW_FLOATS) || key->float_order <= ACCY_NAN_LAST)
        return bits;
    accy_val wide = accy_bitcast(b, ACCY_U32, number);
    accy_val payload = accy_max(b, accy_shr(b, accy_and(b, wide, 0x7fffff), 23 - fraction_bits(type)), 1);
    accy_val sign = accy_and(b, accy_shr(b, wide, 16), 0x8000);
    return accy_select(b, accy_ne(b, number, number),
                       accy_or(b, accy_or(b, sign, greatest_bits(type)), payload), bits);
}

accy_val key_code(accy_builder *b, const accy_key *key, struct raw_key element) {
    accy_type type = key->function_type;
    accy_val code = element.field[0];
    if (key->function.build) {
        accy_val args[ACCY_MAX_FIELDS];
        for (uint32_t i = 0; i < key->fields; i++)
            args[i] = argument_from_bits(b, key->type, element.field[i]);
        code = bits_from_result(b, key, key->function.build(b, args, key->function.user));
    }
    uint64_t all = value_mask(type),
             flip = (type_in(type, SIGNED) ? all / 2 + 1 : 0) ^ (key->descending ? all : 0);
    code =
        is_float(type) ? float_code(b, key, code) : accy_xor(b, code, accy_const(b, bits_type(type), flip));
    code = accy_cast(b, code_type(key), accy_shr(b, code, key->begin_bit));
    if (key->end_bit == 8 * accy_type_size(type))
        return code;
    return accy_and(b, code, accy_const(b, code_type(key), low_bits(code_bits(key))));
}

bool code_tells_key(const accy_key *key) {
    return code_is_whole(key) && (!is_float(key->type) || key->float_order == ACCY_TOTAL_ORDER);
}

accy_val key_from_code(accy_builder *b, const accy_key *key, accy_val code, accy_val *lost) {
    accy_type type = key->type, word = bits_type(type);
    uint64_t all = value_mask(type), sign = type_in(type, SIGNED) || is_float(type) ? all / 2 + 1 : 0;
    accy_val bits = accy_xor(b, code, accy_const(b, word, sign ^ (key->descending ? all : 0)));
    *lost = accy_const(b, ACCY_PRED, 0);
    if (!is_float(type))
        return bits;
    accy_val negative = sign_mask(b, type, bits), magnitude = accy_const(b, word, all / 2);
    accy_val less = code_tells_key(key) ? bits : accy_add(b, bits, negative);
    accy_val result = accy_xor(b, less, accy_and(b, negative, magnitude));
    /* With the zeros tied, no number has the code 0, so it may be that of the NaNs. */
    if (!code_tells_key(key))
        *lost = accy_or(b, accy_eq(b, accy_and(b, bits, magnitude), 0), is_nan(b, type, result));
    return result;
}
