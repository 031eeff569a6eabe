/* The sort of short rows and segments, on each side of every power of two. */
#include "check/check.h"

enum { LONGEST = 4096, MOST_SEGMENTS = 600 };

/* Near a power of two more often than not. */
static uint64_t random_length(uint64_t *state, uint32_t bits) {
    uint64_t power = UINT64_C(1) << bits, choice = random_next(state) % 4;
    return choice == 0 ? power : choice == 1 ? power / 2 + 1 : random_next(state) % (power + 1);
}

static void random_case(struct sort_case *c, accy_layout layout, uint64_t *state) {
    random_sort_case(c, ACCY_SORT, state);
    c->problem.structure = "on_chip";
    c->problem.layout = layout;
}

static void check_flat_and_rows(struct checker *checker, uint32_t bits, uint64_t *state) {
    struct sort_case c;
    random_case(&c, bits % 3 ? ACCY_ROWS : ACCY_FLAT, state);
    c.n = random_length(state, bits);
    c.rows = 1 + random_next(state) % (3 * LONGEST >> bits);
    if (c.problem.layout == ACCY_FLAT && random_next(state) % 2) {
        c.problem.count_type = ACCY_U32 + random_next(state) % 4;
        c.count = random_next(state) % (c.n + c.n / 4 + 2);
    }
    check_sort_case(checker, &c);
}

static void check_segments(struct checker *checker, uint64_t rows, uint32_t most_bits, uint64_t *state) {
    uint64_t lengths[MOST_SEGMENTS];
    struct sort_case c;
    random_case(&c, ACCY_SEGMENTS, state);
    c.problem.offset_type = ACCY_U32 + random_next(state) % 4;
    c.rows = rows;
    c.lengths = lengths;
    for (uint64_t i = 0; i < rows; i++)
        lengths[i] = random_length(state, (uint32_t)(i % (most_bits + 1)));
    check_sort_case(checker, &c);
}

void check_on_chip(struct checker *checker) {
    uint64_t state = checker->seed;
    for (uint32_t round = 0; round < (checker->effort == EFFORT_QUICK ? 1 : 20); round++) {
        for (uint32_t i = 0; i < 26; i++)
            check_flat_and_rows(checker, i % 13, &state);
        check_segments(checker, 0, 0, &state);
        check_segments(checker, 26, 12, &state);
        check_segments(checker, 40, 9, &state);
        check_segments(checker, MOST_SEGMENTS, 5, &state);
    }
}
