/* Ranks: all of an element's keys and null bits as one number, so that selection knows of one key only. */
#ifndef ACCY_RANK_H
#define ACCY_RANK_H

#include "families/blocks/codec.h"
#include "families/blocks/ports.h"

enum { MAX_RANK_WORDS = (ACCY_MAX_KEYS * 65 + 31) / 32 + 1 };

/* An unsigned number in u32 words, the most significant first; the least rank is the best. Only the last word
 * of the keys may have fewer than 32 bits. With the position as one more word, no two elements tie. */
struct rank {
    uint32_t words;
    accy_val word[MAX_RANK_WORDS];
};

/* At least 1. */
uint32_t rank_bits(const accy_problem *problem);
static inline uint32_t rank_words(const accy_problem *problem) {
    return (rank_bits(problem) + 31) / 32;
}

/* Of the input element at `first` (a u64) plus `offset`. */
struct rank load_rank(accy_builder *b, const accy_problem *problem, accy_val first, accy_val offset);

/* The elements in one wide load: a power of two, and 1 unless the key is a single plain column. */
uint32_t vector_length(const accy_problem *problem);
/* As a u32: the elements from `first` to the next place where a vector may start. */
accy_val elements_to_vector(accy_builder *b, const accy_problem *problem, accy_val first);
void load_rank_vector(accy_builder *b, const accy_problem *problem, accy_val first, accy_val offset,
                      struct rank *ranks);

static inline struct rank with_position(struct rank rank, accy_val position) {
    rank.word[rank.words++] = position;
    return rank;
}
static inline accy_val position_of(const struct rank *rank) {
    return rank->word[rank->words - 1];
}
/* All ones. */
struct rank worst_rank(accy_builder *b, uint32_t words);
/* The rank, or the worst one where the condition holds. */
struct rank discard_rank(accy_builder *b, accy_val condition, struct rank rank);
/* The word with this u32 index. */
accy_val rank_word(accy_builder *b, const struct rank *rank, accy_val index);

accy_val ranks_before(accy_builder *b, const struct rank *x, const struct rank *y);
accy_val ranks_tie(accy_builder *b, const struct rank *x, const struct rank *y);

enum { MAX_RANKS = 32 };
/* The least of `count` ranks in each of `lanes` neighbouring lanes, a power of two. */
struct rank least_rank(accy_builder *b, const struct rank *ranks, uint32_t count, uint32_t lanes);

/* In an array of u32, with the words `stride` apart. */
struct rank read_rank(accy_builder *b, accy_val array, uint32_t words, uint32_t stride);
void write_rank(accy_builder *b, accy_val array, const struct rank *rank, uint32_t stride);

#endif
