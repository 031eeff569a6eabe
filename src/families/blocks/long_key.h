/* Keys that no code of 64 bits can hold: strings and 128-bit integers. A kernel finds the column in the
 * parameters `long_keys`, `bytes`, `byte_count`, `validity` and `validity_offset`. */
#ifndef ACCY_LONG_KEY_H
#define ACCY_LONG_KEY_H

#include "ir/ir.h"

/* Among a kernel's settings. */
struct long_key {
    accy_type type;
    uint32_t descending;
    accy_nulls nulls;
};

/* One element. A string has its u64 place among the bytes and its length, which is 0 for a null or bad
 * offsets; a number has its two halves as u64, biased so that they compare unsigned. */
struct long_value {
    accy_val valid, has_bad_offsets;
    accy_val start, length;
    accy_val high, low;
};
struct long_value load_long(accy_builder *b, struct long_key key, accy_val position);

/* The eight bytes of a string from the u64 `offset` on, with the first one highest and zeros past its end. */
accy_val string_word(accy_builder *b, struct long_value string, accy_val offset);

/* `skip` is a u32: the bytes with which all valid strings start, or the bits at the top of all numbers that
 * tell nothing. */

/* Each byte has a share of 2^SHARE_BITS, of at least 1. Its u32 entry in an alphabet holds that share, and
 * from bit 16 on the sum of the lesser bytes' shares. */
enum { LETTERS = 256, SHARE_BITS = 12 };
/* A u64 that never falls as the key's order goes on, direction and nulls included. Only strings need the
 * alphabet, by which their words spread evenly however few bytes they use. */
accy_val leading_word(accy_builder *b, struct long_key key, struct long_value value, accy_val skip,
                      accy_val alphabet);
/* An i32 that is negative, zero or positive as x comes before y, ties with it, or comes after. */
accy_val compare_long(accy_builder *b, struct long_key key, struct long_value x, struct long_value y,
                      accy_val skip);
/* The u32 in the parameter `skip`. */
accy_val load_skip(accy_builder *b);

#endif
