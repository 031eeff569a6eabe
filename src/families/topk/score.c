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

void load_score_vector(accy_builder *b, const accy_problem *problem, accy_val first, accy_val offset,
                       struct score *scores) {
    const accy_key *key = problem->keys;
    if (vector_length(problem) == 1) {
        *scores = load_score(b, problem, first, offset);
        return;
    }
    uint32_t bits = 8 * key_bytes(key), part_bits = bits == 64 ? 64 : 32, in_part = part_bits / bits;
    accy_val keys = accy_slice(b, raw_keys(b, key, port(b, problem, PORT_KEYS_IN), first), offset), parts[4];
    accy_load_vector(b, accy_view(b, keys, unsigned_type(part_bits / 8)), 0, parts,
                     8 * MAX_VECTOR_BYTES / part_bits, ACCY_READ_ONLY);
    for (uint32_t i = 0; i < vector_length(problem); i++) {
        struct raw_key element = {{accy_shr(b, parts[i / in_part], i % in_part * bits)}};
        if ((i + 1) % in_part)
            element.field[0] = accy_and(b, element.field[0], (uint32_t)low_bits(bits));
        scores[i] = score_of(b, &(struct compound){problem, {key_code(b, key, element)}});
    }
}

struct score worst_score(accy_builder *b, uint32_t words) {
    struct score score = {words};
    for (uint32_t i = 0; i < words; i++)
        score.word[i] = accy_u32(b, UINT32_MAX);
    return score;
}

struct score discard_score(accy_builder *b, accy_val condition, struct score score) {
    for (uint32_t i = 0; i < score.words; i++)
        score.word[i] = accy_select(b, condition, UINT32_MAX, score.word[i]);
    return score;
}

accy_val score_word(accy_builder *b, const struct score *score, accy_val index) {
    accy_val word = score->word[0];
    for (uint32_t i = 1; i < score->words; i++)
        word = accy_select(b, accy_eq(b, index, i), score->word[i], word);
    return word;
}

accy_val scores_before(accy_builder *b, const struct score *x, const struct score *y) {
    accy_val before = accy_const(b, ACCY_PRED, 0);
    for (uint32_t i = x->words; i--;)
        before = accy_or(b, accy_lt(b, x->word[i], y->word[i]),
                         accy_and(b, accy_eq(b, x->word[i], y->word[i]), before));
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

struct score read_score(accy_builder *b, accy_val array, uint32_t words, uint32_t stride) {
    struct score score = {words};
    for (uint32_t i = 0; i < words; i++)
        score.word[i] = accy_load(b, array, i * stride);
    return score;
}

void write_score(accy_builder *b, accy_val array, const struct score *score, uint32_t stride) {
    for (uint32_t i = 0; i < score->words; i++)
        accy_store(b, array, i * stride, score->word[i]);
}
