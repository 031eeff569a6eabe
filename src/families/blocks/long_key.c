#include "families/blocks/long_key.h"
#include "families/blocks/ports.h"

#define TOP_BIT (UINT64_C(1) << 63)

struct long_value load_long(accy_builder *b, struct long_key key, accy_val position) {
    accy_val units = accy_param(b, "long_keys", storage_type(key.type), ACCY_READ), parts[2];
    struct long_value value = {key.nulls ? validity_bit(b, 0, position) : accy_const(b, ACCY_PRED, 1),
                               accy_const(b, ACCY_PRED, 0)};
    units = accy_slice(b, units, accy_mul(b, position, type_in(key.type, STRINGS) ? 1 : 2));
    for (int i = 0; i < 2; i++)
        parts[i] = accy_cast(b, ACCY_U64, accy_load_as(b, units, i, ACCY_READ_ONLY));
    if (!type_in(key.type, STRINGS)) {
        value.low = parts[0];
        value.high = accy_xor(b, parts[1], accy_u64(b, key.type == ACCY_I128 ? TOP_BIT : 0));
        return value;
    }
    /* A negative offset has become a huge one. */
    accy_val fits =
        accy_and(b, accy_le(b, parts[0], parts[1]), accy_le(b, parts[1], scalar(b, "byte_count")));
    value.has_bad_offsets = accy_and(b, value.valid, accy_not(b, fits));
    value.start = parts[0];
    value.length = accy_select(b, accy_and(b, value.valid, fits), accy_sub(b, parts[1], parts[0]), 0);
    return value;
}

static accy_val reverse_bytes(accy_builder *b, accy_val word) {
    accy_val low = accy_permute(b, accy_cast(b, ACCY_U32, accy_shr(b, word, 32)), 0, 0x0123);
    accy_val high = accy_permute(b, accy_cast(b, ACCY_U32, word), 0, 0x0123);
    return accy_or(b, accy_shl(b, accy_cast(b, ACCY_U64, high), 32), accy_cast(b, ACCY_U64, low));
}

/* From the aligned words that hold them; by bytes only at the two ends of the buffer. */
accy_val string_word(accy_builder *b, struct long_value string, accy_val offset) {
    accy_val bytes = accy_param(b, "bytes", ACCY_U8, ACCY_READ), at = accy_add(b, string.start, offset),
             word = accy_u64(b, 0);
    accy_val count = accy_cast(
        b, ACCY_U32, accy_min(b, accy_sub(b, string.length, accy_min(b, offset, string.length)), 8));
    accy_val lead = accy_and(b, accy_add(b, accy_misalignment(b, bytes), accy_cast(b, ACCY_U32, at)), 7);
    accy_val aligned = accy_sub(b, at, accy_cast(b, ACCY_U64, lead));
    accy_val inside =
        accy_and(b, accy_le(b, aligned, at), accy_le(b, accy_add(b, aligned, 16), scalar(b, "byte_count")));
    ACCY_GUARD_WITH (b, accy_and(b, inside, accy_ne(b, count, 0)), &word, 1) {
        accy_val words = accy_view(b, accy_slice(b, bytes, aligned), ACCY_U64), shift = accy_mul(b, lead, 8);
        word = accy_shr(b, accy_load_as(b, words, 0, ACCY_READ_ONLY), shift);
        ACCY_GUARD_WITH (b, accy_gt(b, accy_add(b, lead, count), 8), &word, 1) {
            word = accy_or(b, word,
                           accy_shl(b, accy_load_as(b, words, 1, ACCY_READ_ONLY), accy_sub(b, 64, shift)));
        }
        accy_else(b);
        accy_val i = accy_u32(b, 0), carried[] = {word, i};
        ACCY_LOOP (b, carried, 2) {
            accy_while(b, accy_lt(b, carried[1], count));
            accy_val byte = accy_load_as(b, accy_slice(b, bytes, at), carried[1], ACCY_READ_ONLY);
            carried[0] =
                accy_or(b, carried[0], accy_shl(b, accy_cast(b, ACCY_U64, byte), accy_mul(b, carried[1], 8)));
            carried[1] = accy_add(b, carried[1], 1);
        }
        word = carried[0];
    }
    return accy_and(b, reverse_bytes(b, word),
                    accy_not(b, accy_shr(b, accy_u64(b, UINT64_MAX), accy_mul(b, count, 8))));
}

/* A signed number loses its bias with the first bit that is skipped, and gets it back. */
static accy_val number_word(accy_builder *b, struct long_key key, struct long_value value, accy_val skip) {
    accy_val bias = accy_u64(b, key.type == ACCY_I128 ? TOP_BIT : 0);
    accy_val high = accy_shl(b, accy_xor(b, value.high, bias), skip);
    return accy_xor(b, accy_or(b, high, accy_shr(b, value.low, accy_sub(b, 64, skip))), bias);
}

/* An arithmetic code, from the last byte to the first: each narrows the code so far into its own share. */
static accy_val spread_bytes(accy_builder *b, accy_val bytes, accy_val alphabet) {
    accy_val code = accy_u64(b, 0);
    for (uint32_t i = 0; i < 8; i++) {
        accy_val half = accy_cast(b, ACCY_U32, accy_shr(b, bytes, i / 4 * 32));
        accy_val entry = accy_load(b, alphabet, accy_permute(b, half, 0, 0x4440 + i % 4));
        accy_val start = accy_shl(b, accy_cast(b, ACCY_U64, accy_shr(b, entry, 16)), 64 - SHARE_BITS);
        code = accy_fma(b, accy_shr(b, code, SHARE_BITS), accy_cast(b, ACCY_U64, accy_and(b, entry, 0xffff)),
                        start);
    }
    return code;
}

accy_val leading_word(accy_builder *b, struct long_key key, struct long_value value, accy_val skip,
                      accy_val alphabet) {
    accy_val word = type_in(key.type, STRINGS)
                        ? spread_bytes(b, string_word(b, value, accy_cast(b, ACCY_U64, skip)), alphabet)
                        : number_word(b, key, value, skip);
    if (key.descending)
        word = accy_not(b, word);
    /* Nulls have a word to themselves, so that they need no comparing. */
    if (key.nulls == ACCY_NULLS_FIRST)
        return accy_select(b, value.valid, accy_max(b, word, 1), 0);
    if (key.nulls == ACCY_NULLS_LAST)
        return accy_select(b, value.valid, accy_min(b, word, accy_u64(b, UINT64_MAX - 1)),
                           accy_u64(b, UINT64_MAX));
    return word;
}

static accy_val sign_of(accy_builder *b, accy_val x, accy_val y) {
    accy_val less = accy_cast(b, ACCY_I32, accy_lt(b, x, y));
    return accy_sub(b, accy_cast(b, ACCY_I32, accy_gt(b, x, y)), less);
}

static accy_val compare_strings(accy_builder *b, struct long_value x, struct long_value y, accy_val skip) {
    accy_val sign = accy_const(b, ACCY_I32, 0);
    ACCY_FOLD (b, offset, accy_cast(b, ACCY_U64, skip), accy_min(b, x.length, y.length), 8, &sign, 1) {
        accy_val left = string_word(b, x, offset);
        sign = sign_of(b, left, string_word(b, y, offset));
        accy_while(b, accy_eq(b, sign, 0));
    }
    return accy_select(b, accy_eq(b, sign, 0), sign_of(b, x.length, y.length), sign);
}

accy_val compare_long(accy_builder *b, struct long_key key, struct long_value x, struct long_value y,
                      accy_val skip) {
    accy_val sign = type_in(key.type, STRINGS)
                        ? compare_strings(b, x, y, skip)
                        : accy_select(b, accy_eq(b, x.high, y.high), sign_of(b, x.low, y.low),
                                      sign_of(b, x.high, y.high));
    if (key.descending)
        sign = accy_neg(b, sign);
    accy_val by_nulls = sign_of(b, accy_cast(b, ACCY_U32, x.valid), accy_cast(b, ACCY_U32, y.valid));
    return accy_select(b, accy_and(b, x.valid, y.valid), sign,
                       key.nulls == ACCY_NULLS_FIRST ? by_nulls : accy_neg(b, by_nulls));
}

accy_val load_skip(accy_builder *b) {
    return accy_load_as(b, accy_param(b, "skip", ACCY_U32, ACCY_READ), 0, ACCY_READ_ONLY);
}
