/* Scores: compound keys in 32-bit words, so that selection knows of one kind of key only. */
#ifndef ACCY_SCORE_H
#define ACCY_SCORE_H

#include "families/blocks/codec.h"
#include "families/blocks/ports.h"

enum { MAX_SCORE_WORDS = (ACCY_MAX_KEYS * 65 + 31) / 32 + 1 };

/* An unsigned number in u32 words, the most significant first; the least score is the best. Only the last
 * word of the keys may have fewer than 32 bits. With the position as one more word, no two elements tie. */
struct score {
    uint32_t words;
    accy_val word[MAX_SCORE_WORDS];
};

/* At least 1. */
uint32_t score_bits(const accy_problem *problem);
static inline uint32_t score_words(const accy_problem *problem) {
    return (score_bits(problem) + 31) / 32;
}

/* Of the input element at `first` (a u64) plus `offset`. */
struct score load_score(accy_builder *b, const accy_problem *problem, accy_val first, accy_val offset);

/* The elements in one wide load: a power of two, and 1 unless the key is a single plain column. */
uint32_t vector_length(const accy_problem *problem);
/* As a u32: the elements from `first` to the next place where a vector may start. */
accy_val elements_to_vector(accy_builder *b, const accy_problem *problem, accy_val first);
void load_score_vector(accy_builder *b, const accy_problem *problem, accy_val first, accy_val offset,
                       struct score *scores);

static inline struct score with_position(struct score score, accy_val position) {
    score.word[score.words++] = position;
    return score;
}
static inline accy_val position_of(const struct score *score) {
    return score->word[score->words - 1];
}
/* All ones. */
struct score worst_score(accy_builder *b, uint32_t words);
/* The score, or the worst one where the condition holds. */
struct score discard_score(accy_builder *b, accy_val condition, struct score score);
/* The word with this u32 index. */
accy_val score_word(accy_builder *b, const struct score *score, accy_val index);

accy_val scores_before(accy_builder *b, const struct score *x, const struct score *y);
accy_val scores_tie(accy_builder *b, const struct score *x, const struct score *y);

enum { MAX_SCORES = 32 };
/* The least of `count` scores in each of `lanes` neighbouring lanes, a power of two. */
struct score least_score(accy_builder *b, const struct score *scores, uint32_t count, uint32_t lanes);

/* In an array of u32, with the words `stride` apart. */
struct score read_score(accy_builder *b, accy_val array, uint32_t words, uint32_t stride);
void write_score(accy_builder *b, accy_val array, const struct score *score, uint32_t stride);

#endif
