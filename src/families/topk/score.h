/* Scores: compound keys in 32-bit words, so that selection knows of one kind of key only. */
#ifndef ACCY_SCORE_H
#define ACCY_SCORE_H

#include "families/blocks/codec.h"
#include "families/blocks/ports.h"

enum { MAX_SCORE_WORDS = (ACCY_MAX_KEYS * 65 + 31) / 32 + 2 };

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
/* Whether a score is the code of one key, which can be had back from it. */
static inline bool score_is_key(const accy_problem *problem) {
    return vector_length(problem) > 1 && code_is_whole(problem->keys);
}
/* As a u32: the elements from `first` to the next place where a vector may start. */
accy_val elements_to_vector(accy_builder *b, const accy_problem *problem, accy_val first);
/* The cells that it fills are u64 for keys of that width, and else u32. */
static inline uint32_t vector_cells(const accy_problem *problem) {
    return key_bytes(problem->keys) == 8 ? 2 : 4;
}
void load_cells(accy_builder *b, const accy_problem *problem, accy_val first, accy_val offset,
                accy_val *cells);
/* The bits of the key with this u32 index in a cell. */
accy_val key_in_cell(accy_builder *b, const accy_problem *problem, accy_val cell, accy_val index);
/* Of a single plain column. */
struct score score_of_bits(accy_builder *b, const accy_problem *problem, accy_val bits);
void load_score_vector(accy_builder *b, const accy_problem *problem, accy_val first, accy_val offset,
                       struct score *scores);

static inline struct score with_position(struct score score, accy_val position) {
    score.word[score.words++] = position;
    return score;
}
static inline accy_val position_of(const struct score *score) {
    return score->word[score->words - 1];
}
struct score uniform_score(accy_builder *b, uint32_t words, uint32_t word);
static inline struct score worst_score(accy_builder *b, uint32_t words) {
    return uniform_score(b, words, UINT32_MAX);
}
struct score select_score(accy_builder *b, accy_val condition, struct score x, const struct score *y);
/* The score, or the worst one where the condition holds. */
struct score discard_score(accy_builder *b, accy_val condition, struct score score);
/* The word with this u32 index. */
accy_val score_word(accy_builder *b, const struct score *score, accy_val index);

/* That word and the next as a u64, or the only word. */
accy_val score_pair(accy_builder *b, const struct score *score, accy_val index);
/* Its inverse: the earlier words stay, and the later ones become `rest`. */
struct score with_pair(accy_builder *b, struct score score, accy_val index, accy_val pair, uint32_t rest);
/* The next score above, or below. */
struct score neighbour_score(accy_builder *b, struct score score, bool above);

accy_val scores_before(accy_builder *b, const struct score *x, const struct score *y);
accy_val scores_tie(accy_builder *b, const struct score *x, const struct score *y);

enum { MAX_SCORES = 32 };
/* The least of `count` scores in each of `lanes` neighbouring lanes, a power of two. */
struct score least_score(accy_builder *b, const struct score *scores, uint32_t count, uint32_t lanes);

/* In an array of u32 or u64, with the words a u32 `stride` apart. */
struct score read_score(accy_builder *b, accy_val array, uint32_t words, accy_val stride);
void write_score(accy_builder *b, accy_val array, const struct score *score, accy_val stride);

struct score_variable {
    uint32_t words;
    accy_var word[MAX_SCORE_WORDS];
};
struct score_variable score_variable(accy_builder *b, struct score first);
struct score get_score(accy_builder *b, const struct score_variable *variable);
void set_score(accy_builder *b, const struct score_variable *variable, struct score score);

#endif
