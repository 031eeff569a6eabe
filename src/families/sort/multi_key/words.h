/* Several keys as one long unsigned number. From its top: the first key's null flag, if it has nulls, and
 * its code, then the next key's. A word is a range of those bits. */
#ifndef ACCY_WORDS_H
#define ACCY_WORDS_H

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

/* Whether this key of the element at a u64 position is not null. */
accy_val key_is_valid(accy_builder *b, const accy_problem *problem, uint32_t key, accy_val position);
/* The word of the element at this u64 position in the problem's inputs. Bytes under a null are not read. */
accy_val load_word(accy_builder *b, const accy_problem *problem, struct word word, accy_val position);

#endif
