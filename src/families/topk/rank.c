#include "families/topk/rank.h"
#include "families/blocks/collective.h"
#include "families/sort/multi_key/words.h"

uint32_t rank_bits(const accy_problem *problem) {
    return (uint32_t)max_u64(compound_bits(problem), 1);
}

struct packing {
    struct rank rank;
    uint32_t room; /* in the last word */
};

/* `value` is a u32 below 2^bits. */
static void append_bits(accy_builder *b, struct packing *packing, accy_val value, uint32_t bits) {
    struct rank *rank = &packing->rank;
    uint32_t fitting = (uint32_t)min_u64(bits, packing->room), rest = bits - fitting;
    accy_val *last = &rank->word[rank->words - 1];
    if (fitting)
        *last = accy_or(b, accy_shl(b, *last, fitting), accy_shr(b, value, rest));
    packing->room = rest ? 32 - rest : packing->room - fitting;
    if (rest)
        rank->word[rank->words++] = accy_and(b, value, (uint32_t)low_bits(rest));
}

static struct packing empty_packing(accy_builder *b) {
    return (struct packing){{1, {accy_u32(b, 0)}}, 32};
}

static void append_code(accy_builder *b, struct packing *packing, const accy_key *key, accy_val code) {
    if (code_bits(key) > 32)
        append_bits(b, packing, accy_cast(b, ACCY_U32, accy_shr(b, code, 32)), code_bits(key) - 32);
    append_bits(b, packing, accy_cast(b, ACCY_U32, code), (uint32_t)min_u64(code_bits(key), 32));
}

struct rank load_rank(accy_builder *b, const accy_problem *problem, accy_val first, accy_val offset) {
    struct packing packing = empty_packing(b);
    for (uint32_t i = 0; i < problem->key_count; i++) {
        const accy_key *key = &problem->keys[i];
        accy_val keys = raw_keys(b, key, key_port(b, problem, PORT_KEYS_IN, i), first);
        accy_val code = key_code(b, key, load_key(b, key, keys, offset, ACCY_READ_ONLY));
        if (key->nulls) {
            accy_val valid = key_is_valid(b, problem, i, accy_add(b, first, accy_cast(b, ACCY_U64, offset)));
            accy_val later = key->nulls == ACCY_NULLS_FIRST ? valid : accy_not(b, valid);
            append_bits(b, &packing, accy_cast(b, ACCY_U32, later), 1);
            code = accy_select(b, valid, code, 0);
        }
        append_code(b, &packing, key, code);
    }
    return packing.rank;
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

void load_rank_vector(accy_builder *b, const accy_problem *problem, accy_val first, accy_val offset,
                      struct rank *ranks) {
    const accy_key *key = problem->keys;
    if (vector_length(problem) == 1) {
        *ranks = load_rank(b, problem, first, offset);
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
        struct packing packing = empty_packing(b);
        append_code(b, &packing, key, key_code(b, key, element));
        ranks[i] = packing.rank;
    }
}

struct rank worst_rank(accy_builder *b, uint32_t words) {
    struct rank rank = {words};
    for (uint32_t i = 0; i < words; i++)
        rank.word[i] = accy_u32(b, UINT32_MAX);
    return rank;
}

struct rank discard_rank(accy_builder *b, accy_val condition, struct rank rank) {
    for (uint32_t i = 0; i < rank.words; i++)
        rank.word[i] = accy_select(b, condition, UINT32_MAX, rank.word[i]);
    return rank;
}

accy_val rank_word(accy_builder *b, const struct rank *rank, accy_val index) {
    accy_val word = rank->word[0];
    for (uint32_t i = 1; i < rank->words; i++)
        word = accy_select(b, accy_eq(b, index, i), rank->word[i], word);
    return word;
}

accy_val ranks_before(accy_builder *b, const struct rank *x, const struct rank *y) {
    accy_val before = accy_const(b, ACCY_PRED, 0);
    for (uint32_t i = x->words; i--;)
        before = accy_or(b, accy_lt(b, x->word[i], y->word[i]),
                         accy_and(b, accy_eq(b, x->word[i], y->word[i]), before));
    return before;
}

accy_val ranks_tie(accy_builder *b, const struct rank *x, const struct rank *y) {
    accy_val tie = accy_const(b, ACCY_PRED, 1);
    for (uint32_t i = 0; i < x->words; i++)
        tie = accy_and(b, accy_eq(b, x->word[i], y->word[i]), tie);
    return tie;
}

/* Word by word, among the ranks that have the least of all earlier words. */
struct rank least_rank(accy_builder *b, const struct rank *ranks, uint32_t count, uint32_t lanes) {
    struct rank least = {ranks->words};
    accy_val leads[MAX_RANKS] = {{0}};
    for (uint32_t i = 0; i < count; i++)
        leads[i] = accy_const(b, ACCY_PRED, 1);
    for (uint32_t w = 0; w < least.words; w++) {
        accy_val word = accy_select(b, leads[0], ranks[0].word[w], UINT32_MAX);
        for (uint32_t i = 1; i < count; i++)
            word = accy_select(b, leads[i], accy_min(b, word, ranks[i].word[w]), word);
        least.word[w] = least_of_lanes(b, word, lanes);
        for (uint32_t i = 0; i < count; i++)
            leads[i] = accy_and(b, accy_eq(b, ranks[i].word[w], least.word[w]), leads[i]);
    }
    return least;
}

struct rank read_rank(accy_builder *b, accy_val array, uint32_t words, uint32_t stride) {
    struct rank rank = {words};
    for (uint32_t i = 0; i < words; i++)
        rank.word[i] = accy_load(b, array, i * stride);
    return rank;
}

void write_rank(accy_builder *b, accy_val array, const struct rank *rank, uint32_t stride) {
    for (uint32_t i = 0; i < rank->words; i++)
        accy_store(b, array, i * stride, rank->word[i]);
}
