/* Sorts and top-k by strings and 128-bit keys. */
#include "check/check.h"

static uint32_t pick(uint64_t *state, uint32_t choices) {
    return (uint32_t)(random_next(state) % choices);
}

static void draw_long_key(struct sort_case *c, uint32_t which, uint64_t *state) {
    static const enum distribution distributions[] = {UNIFORM, ZIPF,         FEW_DISTINCT,
                                                      EDGES,   SMALL_VALUES, ALL_EQUAL};
    static const uint32_t shared[] = {0, 0, 5, 41, 64, 300};
    accy_type type = ACCY_U128 + pick(state, 4);
    c->keys[which] = (accy_key){.type = type, .descending = pick(state, 2)};
    c->keys[which].nulls = pick(state, 3);
    c->distributions[which] = distributions[pick(state, COUNT(distributions))];
    c->long_shape.shared = shared[pick(state, COUNT(shared))];
    c->long_shape.stem = pick(state, 2) ? 0 : 5 + pick(state, 20);
    if (!type_in(type, STRINGS))
        return;
    c->problem.flags |= ACCY_NO_KEYS_OUT;
    if (!c->problem.value_bytes && !c->problem.index_type)
        c->problem.index_type = ACCY_I64;
}

static void draw_case(struct sort_case *c, const struct checker *checker, uint32_t number, uint64_t *state) {
    static const uint64_t lengths[] = {40, 0, 300, 1, 17};
    random_sort_case(c, number % 4 == 3 ? ACCY_TOP_K : ACCY_SORT, state);
    c->n = checker->effort && !pick(state, 8) ? pick(state, 400000) : pick(state, 2 << pick(state, 11));
    c->k = pick(state, (uint32_t)min_u64(c->n, 50) + 1);
    c->problem.key_count = number % 3 ? 1 : 2;
    c->keys[1] = c->keys[0];
    draw_long_key(c, pick(state, c->problem.key_count), state);
    if (c->problem.key_count > 1 && pick(state, 2))
        draw_long_key(c, pick(state, 2), state);
    c->problem.layout = number % 5 < 3 || c->n > 1000 ? ACCY_FLAT : ACCY_ROWS + number % 5 % 2;
    c->rows = c->problem.layout == ACCY_ROWS ? 3 : COUNT(lengths);
    c->lengths = lengths;
    c->problem.count_type = c->problem.layout || pick(state, 4) ? ACCY_NONE : ACCY_I32;
    c->count = pick(state, (uint32_t)c->n + 2);
}

void check_long_keys(struct checker *checker) {
    uint64_t state = checker->seed;
    struct sort_case c;
    for (uint32_t i = 0; i < (checker->effort ? 400 : 48); i++) {
        draw_case(&c, checker, i, &state);
        check_sort_case(checker, &c);
    }
    /* Three large ties, which take several merges. */
    check_sort_case(checker, &(struct sort_case){{.flags = ACCY_NO_KEYS_OUT, .index_type = ACCY_I32},
                                                 {{.type = ACCY_STRING}},
                                                 .n = checker->effort ? 1 << 20 : 6000,
                                                 .long_shape = {2, 10},
                                                 .seed = checker->seed});
}
