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
    if (random_next(state) % 4 == 0) { /* as if the rows lay far apart */
        c.problem.structure = "on_chip,reach=100";
        c.rows = min_u64(c.rows, 40);
    }
    if (c.problem.layout == ACCY_FLAT && random_next(state) % 2) {
        c.problem.count_type = ACCY_U32 + random_next(state) % 4;
        c.count = random_next(state) % (c.n + c.n / 4 + 2);
    }
    check_sort_case(checker, &c);
}

static void check_segments(struct checker *checker, uint64_t rows, uint32_t most_bits, bool listed,
                           uint64_t *state) {
    uint64_t lengths[MOST_SEGMENTS];
    struct sort_case c;
    random_case(&c, ACCY_SEGMENTS, state);
    if (listed)
        c.problem.structure = "on_chip,unlisted_up_to=0";
    c.problem.offset_type = ACCY_U32 + random_next(state) % 4;
    c.rows = rows;
    c.lengths = lengths;
    for (uint64_t i = 0; i < rows; i++)
        lengths[i] = random_length(state, (uint32_t)(i % (most_bits + 1)));
    check_sort_case(checker, &c);
}

static void check_distributions(struct checker *checker, accy_type type, uint64_t n, uint64_t rows) {
    struct sort_case c = {{.structure = "on_chip", .layout = ACCY_ROWS, .value_bytes = 4},
                          {{.type = type}},
                          .n = n,
                          .rows = rows,
                          .seed = checker->seed};
    for (; c.distributions[0] < DISTRIBUTIONS; c.distributions[0]++)
        check_sort_case(checker, &c);
}

/* Keys crowd at both ends of a range of `width` bits, `crowd` bits deep, so their top digits tie. */
static void check_crowded_ends(struct checker *checker, accy_type type, uint32_t width, uint32_t crowd) {
    enum { N = 1000 };
    uint64_t keys[N], state = checker->seed;
    for (uint32_t i = 0; i < N; i++) {
        uint64_t distance = i < 2 ? 0 : random_next(&state) & low_bits(crowd);
        set_element_bits(keys, type, i, i % 2 ? distance : low_bits(width) - distance);
    }
    check_sort_case(checker, &(struct sort_case){{.structure = "on_chip", .index_type = ACCY_U32},
                                                 {{.type = type}},
                                                 .elements = keys,
                                                 .n = N,
                                                 .seed = width});
}

/* The last key must pass `distance` others with its top digit, in as many exchanges. */
static void check_straggler(struct checker *checker, uint32_t distance) {
    uint32_t keys[LONGEST] = {UINT32_MAX / 2};
    for (uint32_t i = 1; i <= distance; i++)
        keys[i] = 1;
    check_sort_case(checker, &(struct sort_case){{.structure = "on_chip", .index_type = ACCY_U32},
                                                 {{.type = ACCY_U32}},
                                                 .elements = keys,
                                                 .n = distance + 2});
}

static void check_ties_of_top_digits(struct checker *checker) {
    static const uint32_t widths[] = {21, 22, 23, 32, 44, 45, 64}; /* a digit of 1000 keys has 22 bits */
    for (size_t i = 0; i < COUNT(widths); i++) {
        accy_type type = widths[i] > 32 ? ACCY_U64 : ACCY_U32;
        check_crowded_ends(checker, type, widths[i], 3);
        check_crowded_ends(checker, type, widths[i], widths[i] - 12);
    }
    for (uint32_t distance = 22; distance <= 27; distance++)
        check_straggler(checker, distance);
    check_straggler(checker, LONGEST - 2);
}

/* Each shape of block that sorts through bins, at both ends of its lengths. A GPU may lack the room for the
 * greater ones. */
static void check_long_rows(struct checker *checker, uint64_t *state) {
    static const uint64_t lengths[] = {257, 448, 513, 896, 1025, 1792, 2049, 3584, 4097, 8192, 8193, 16384};
    struct sort_case c;
    for (size_t i = 0; i < COUNT(lengths); i++) {
        random_case(&c, ACCY_ROWS, state);
        c.n = lengths[i];
        c.rows = 2;
        accy_error error;
        accy_status status = sort_case_run(checker->context, &c, &error);
        if (c.n <= LONGEST || status != ACCY_ERR_LIMIT)
            check_result(checker, status, &error, "on_chip, rows of %u", (unsigned)c.n);
    }
    random_case(&c, ACCY_SEGMENTS, state);
    c.problem.structure = NULL;
    c.lengths = (uint64_t[]){3585, 16, 1025, 17, 3584, 16385, 1024, 5000};
    c.rows = 8;
    check_sort_case(checker, &c);
}

void check_on_chip(struct checker *checker) {
    uint64_t state = checker->seed;
    check_distributions(checker, ACCY_F32, 1024, 5);
    check_distributions(checker, ACCY_I64, 3100, 1);
    check_distributions(checker, ACCY_F64, 7, 300);
    check_distributions(checker, ACCY_F32, 1500, 1);
    check_distributions(checker, ACCY_F64, 1025, 1);
    check_ties_of_top_digits(checker);
    for (uint32_t round = 0; round < (checker->effort == EFFORT_QUICK ? 1 : 20); round++) {
        check_long_rows(checker, &state);
        for (uint32_t i = 0; i < 26; i++)
            check_flat_and_rows(checker, i % 13, &state);
        check_segments(checker, 0, 0, false, &state);
        for (uint32_t listed = 0; listed < 2; listed++) {
            check_segments(checker, 26, 12, listed, &state);
            check_segments(checker, 20, 9, listed, &state);
            check_segments(checker, MOST_SEGMENTS, 5 + listed, listed, &state);
        }
    }
}
