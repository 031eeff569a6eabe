#include "families/topk/score.h"
#include "families/blocks/collective.h"
#include "families/blocks/compound.h"

uint32_t score_bits(const accy_problem *problem) {
    return (uint32_t)max_u64(compound_bits(problem), 1);
}

static struct score score_of(accy_builder *b, const struct compound *key) {
    struct score score = {score_words(key->problem)};
    for (uint32_t i = 0, high = compound_bits(key->problem); i < score.words; i++, high -= 32)
        score.word[i] = compound_word(b, key, (struct word){high > 32 ? high - 32 : 0, high});
    return score;
}

struct score load_score(accy_builder *b, const accy_problem *problem, accy_val first, accy_val offset) {
    struct compound key = load_compound(b, problem, (struct word){0, compound_bits(problem)}, first, offset);
    return score_of(b, &key);
}

uint32_t vector_length(const accy_problem *problem) {
    const accy_key *key = problem->keys;
    return problem->key_count > 1 || key->nulls || key->fields > 1 ? 1 : MAX_VECTOR_BYTES / key_bytes(key);
}

accy_val elements_to_vector(accy_builder *b, const accy_problem *problem, accy_val first) {
    const accy_key *key = problem->keys;
    accy_val misalignment = accy_misalignment(b, raw_keys(b, key, port(b, problem, PORT_KEYS_IN), first));
    return accy_and(b, accy_sub(b, 0, accy_div(b, misalignment, key_bytes(key))), vector_length(problem) - 1);
}

void load_cells(accy_builder *b, const accy_problem *problem, accy_val first, accy_val offset,
                accy_val *cells) {
    accy_val keys = accy_slice(b, raw_keys(b, problem->keys, port(b, problem, PORT_KEYS_IN), first), offset);
    accy_load_vector(b, accy_view(b, keys, unsigned_type(MAX_VECTOR_BYTES / vector_cells(problem))), 0, cells,
                     vector_cells(problem), ACCY_READ_ONLY);
}

accy_val key_in_cell(accy_builder *b, const accy_problem *problem, accy_val cell, accy_val index) {
    uint32_t bits = 8 * key_bytes(problem->keys);
    return bits >= 32 ? cell
                      : accy_and(b, accy_shr(b, cell, accy_mul(b, index, bits)), (uint32_t)low_bits(bits));
}

struct score score_of_bits(accy_builder *b, const accy_problem *problem, accy_val bits) {
    return score_of(b, &(struct compound){problem, {key_code(b, problem->keys, (struct raw_key){{bits}})}});
}

void load_score_vector(accy_builder *b, const accy_problem *problem, accy_val first, accy_val offset,
                       struct score *scores) {
    if (vector_length(problem) == 1) {
        *scores = load_score(b, problem, first, offset);
        return;
    }
    uint32_t in_cell = vector_length(problem) / vector_cells(problem);
    accy_val cells[4];
    load_cells(b, problem, first, offset, cells);
    for (uint32_t i = 0; i < vector_length(problem); i++)
        scores[i] =
            score_of_bits(b, problem, key_in_cell(b, problem, cells[i / in_cell], accy_u32(b, i % in_cell)));
}

struct score uniform_score(accy_builder *b, uint32_t words, uint32_t word) {
    struct score score = {words};
    for (uint32_t i = 0; i < words; i++)
        score.word[i] = accy_u32(b, word);
    return score;
}

struct score select_score(accy_builder *b, accy_val condition, struct score x, const struct score *y) {
    for (uint32_t i = 0; i < x.words; i++)
        x.word[i] = accy_select(b, condition, x.word[i], y->word[i]);
    return x;
}

struct score discard_score(accy_builder *b, accy_val condition, struct score score) {
    return select_score(b, condition, worst_score(b, score.words), &score);
}

accy_val score_word(accy_builder *b, const struct score *score, accy_val index) {
    accy_val word = score->word[0];
    for (uint32_t i = 1; i < score->words; i++)
        word = accy_select(b, accy_eq(b, index, i), score->word[i], word);
    return word;
}

static accy_val pair_from(accy_builder *b, const accy_val *words) {
    return accy_or(b, accy_shl(b, accy_cast(b, ACCY_U64, words[0]), 32), accy_cast(b, ACCY_U64, words[1]));
}

accy_val score_pair(accy_builder *b, const struct score *score, accy_val index) {
    accy_val pair = score->words == 1 ? score->word[0] : pair_from(b, score->word);
    for (uint32_t i = 1; i + 1 < score->words; i++)
        pair = accy_select(b, accy_eq(b, index, i), pair_from(b, score->word + i), pair);
    return pair;
}

struct score with_pair(accy_builder *b, struct score score, accy_val index, accy_val pair, uint32_t rest) {
    accy_val upper = accy_cast(b, ACCY_U32, accy_shr(b, pair, score.words == 1 ? 0 : 32));
    for (uint32_t i = 0; i < score.words; i++) {
        accy_val later =
            accy_select(b, accy_eq(b, accy_add(b, index, 1), i), accy_cast(b, ACCY_U32, pair), rest);
        score.word[i] = accy_select(b, accy_lt(b, i, index), score.word[i],
                                    accy_select(b, accy_eq(b, index, i), upper, later));
    }
    return score;
}

struct score neighbour_score(accy_builder *b, struct score score, bool above) {
    accy_val carries = accy_const(b, ACCY_PRED, 1);
    for (uint32_t i = score.words; i--;) {
        accy_val word = score.word[i];
        score.word[i] = accy_select(b, carries, accy_add(b, word, above ? 1 : UINT32_MAX), word);
        carries = accy_and(b, accy_eq(b, word, above ? UINT32_MAX : 0), carries);
    }
    return score;
}

accy_val scores_before(accy_builder *b, const struct score *x, const struct score *y) {
    uint32_t i = x->words - (x->words % 2 ? 1 : 2);
    accy_val before = x->words % 2 ? accy_lt(b, x->word[i], y->word[i])
                                   : accy_lt(b, pair_from(b, x->word + i), pair_from(b, y->word + i));
    for (; i; i -= 2) {
        accy_val left = pair_from(b, x->word + i - 2), right = pair_from(b, y->word + i - 2);
        before = accy_or(b, accy_lt(b, left, right), accy_and(b, accy_eq(b, left, right), before));
    }
    return before;
}

accy_val scores_tie(accy_builder *b, const struct score *x, const struct score *y) {
    accy_val tie = accy_const(b, ACCY_PRED, 1);
    for (uint32_t i = 0; i < x->words; i++)
        tie = accy_and(b, accy_eq(b, x->word[i], y->word[i]), tie);
    return tie;
}

/* Word by word, among the scores that have the least of all earlier words. */
struct score least_score(accy_builder *b, const struct score *scores, uint32_t count, uint32_t lanes) {
    struct score least = {scores->words};
    accy_val leads[MAX_SCORES] = {{0}};
    for (uint32_t i = 0; i < count; i++)
        leads[i] = accy_const(b, ACCY_PRED, 1);
    for (uint32_t w = 0; w < least.words; w++) {
        accy_val word = accy_select(b, leads[0], scores[0].word[w], UINT32_MAX);
        for (uint32_t i = 1; i < count; i++)
            word = accy_select(b, leads[i], accy_min(b, word, scores[i].word[w]), word);
        least.word[w] = least_of_lanes(b, word, lanes);
        for (uint32_t i = 0; i < count; i++)
            leads[i] = accy_and(b, accy_eq(b, scores[i].word[w], least.word[w]), leads[i]);
    }
    return least;
}

struct score read_score(accy_builder *b, accy_val array, uint32_t words, accy_val stride) {
    struct score score = {words};
    for (uint32_t i = 0; i < words; i++)
        score.word[i] = accy_cast(b, ACCY_U32, accy_load(b, array, accy_mul(b, stride, i)));
    return score;
}

void write_score(accy_builder *b, accy_val array, const struct score *score, accy_val stride) {
    for (uint32_t i = 0; i < score->words; i++)
        accy_store(b, array, accy_mul(b, stride, i), accy_cast(b, accy_type_of(b, array), score->word[i]));
}

struct score_variable score_variable(accy_builder *b, struct score first) {
    struct score_variable variable = {first.words};
    for (uint32_t i = 0; i < first.words; i++)
        variable.word[i] = accy_variable(b, first.word[i]);
    return variable;
}

struct score get_score(accy_builder *b, const struct score_variable *variable) {
    struct score score = {variable->words};
    for (uint32_t i = 0; i < score.words; i++)
        score.word[i] = accy_get(b, variable->word[i]);
    return score;
}

void set_score(accy_builder *b, const struct score_variable *variable, struct score score) {
    for (uint32_t i = 0; i < score.words; i++)
        accy_set(b, variable->word[i], score.word[i]);
}
