/* A compound key: all of an element's keys as one unsigned number. From its top: the first key's null flag,
 * if it has nulls, and its code, then the next key's. A word is a range of those bits. */
#ifndef ACCY_COMPOUND_H
#define ACCY_COMPOUND_H

#include "ir/ir.h"

/* Bits [low, high), at most 64 of them. */
struct word {
    uint32_t low, high;
};

uint32_t compound_bits(const accy_problem *problem);
/* The word from `low` on with at most `width` bits. It splits no code that it could leave whole. */
struct word next_word(const accy_problem *problem, uint32_t low, uint32_t width);

/* The narrowest unsigned type that holds it. */
static inline accy_type word_type(struct word word) {
    uint32_t bits = word.high - word.low;
    return bits > 32 ? ACCY_U64 : bits > 16 ? ACCY_U32 : bits > 8 ? ACCY_U16 : ACCY_U8;
}

/* Counted from the lowest, part 2i is the code of the i-th key from the last, and part 2i + 1 its flag. */
struct compound {
    const accy_problem *problem;
    accy_val parts[2 * ACCY_MAX_KEYS];
};
/* The parts that hold these bits, however many, of the input element at `first` (a u64) plus `offset`. Bytes
 * under a null are not read, so a key's function never sees them. */
struct compound load_compound(accy_builder *b, const accy_problem *problem, struct word bits, accy_val first,
                              accy_val offset);
accy_val compound_word(accy_builder *b, const struct compound *key, struct word word);

#endif
