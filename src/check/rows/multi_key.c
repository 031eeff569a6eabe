/* Sorts by several keys and with nulls, in every layout. */
#include "check/check.h"

enum { SEGMENTS = 12, LONG_ROW = 4500 };

/* Leading keys tie often, so that the later ones decide. */
static void random_keys(struct sort_case *c, uint32_t count, uint64_t *state) {
    random_sort_case(c, ACCY_SORT, state);
    c->problem.key_count = count;
    for (uint32_t i = 0; i < count; i++) {
        struct sort_case drawn;
        random_sort_case(&drawn, ACCY_SORT, state);
        c->keys[i] = drawn.keys[0];
        c->keys[i].nulls = count == 1 ? ACCY_NULLS_FIRST + random_next(state) % 2 : random_next(state) % 3;
        c->distributions[i] = i + 1 == count           ? drawn.distributions[0]
                              : random_next(state) % 3 ? FEW_DISTINCT
                                                       : ALL_EQUAL;
    }
}

static void check_shape(struct checker *checker, struct sort_case *c, uint32_t shape, uint64_t n,
                        uint64_t *state) {
    uint64_t lengths[SEGMENTS];
    for (uint32_t i = 0; i < SEGMENTS; i++)
        lengths[i] = i == SEGMENTS / 2 ? n : random_next(state) % 40;
    c->problem.layout = shape % 3;
    c->n = n;
    c->rows = c->problem.layout == ACCY_SEGMENTS ? SEGMENTS : 1 + random_next(state) % 3;
    c->lengths = lengths;
    if (shape == 3) {
        c->problem.count_type = ACCY_U32 + random_next(state) % 4;
        c->count = random_next(state) % (n + n / 4 + 2);
    }
    check_sort_case(checker, c);
    c->lengths = NULL;
}

void check_multi_key(struct checker *checker) {
    static const uint32_t key_counts[] = {1, 2, 3, 2, ACCY_MAX_KEYS};
    uint64_t state = checker->seed;
    bool quick = checker->effort == EFFORT_QUICK;
    struct sort_case c;
    for (uint32_t i = 0; i < (quick ? 20 : 400); i++) {
        random_keys(&c, key_counts[i % COUNT(key_counts)], &state);
        c.problem.structure = i % 3 ? NULL : "multi_key,narrow=100";
        check_shape(checker, &c, i % 4, i % 20 < 4 ? i / 20 : random_next(&state) % 600, &state);
    }
    for (uint32_t i = 0; i < (quick ? 4 : 16); i++) {
        random_keys(&c, 2, &state);
        c.problem.structure = i % 3 ? NULL : "multi_key,narrow=100";
        check_shape(checker, &c, i % 4, quick ? LONG_ROW : 50 * LONG_ROW, &state);
    }
}
