/* Seeded draws of keys, options and shapes together. */
#include "check/check.h"

enum { SEGMENTS = 12, ON_CHIP = 4096, LONG_ROW = 4500 };
enum shape { FLAT = ACCY_FLAT, ROWS = ACCY_ROWS, RAGGED = ACCY_SEGMENTS, DEVICE_COUNT, SHAPES };

/* Leading keys tie often, so that the later ones decide. A single key has nulls. */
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

/* Each power of two up to `most` is about as likely. */
static uint64_t random_length(uint64_t most, uint64_t *state) {
    uint64_t length = random_next(state) % (most + 1);
    return length >> random_next(state) % 12;
}

/* Gives the case a shape whose longest row has n elements. */
static void random_shape(struct sort_case *c, enum shape shape, uint64_t n, uint64_t lengths[SEGMENTS],
                         uint64_t *state) {
    for (uint32_t i = 0; i < SEGMENTS; i++)
        lengths[i] = i == SEGMENTS / 2 ? n : random_length(n, state);
    c->problem.layout = shape == DEVICE_COUNT ? ACCY_FLAT : shape;
    c->n = n;
    c->rows = shape == RAGGED ? SEGMENTS : 1 + random_next(state) % (2 + ON_CHIP / (n + 1));
    c->lengths = lengths;
    if (shape == RAGGED)
        c->problem.offset_type = ACCY_U32 + random_next(state) % 4;
    if (shape == DEVICE_COUNT) {
        c->problem.count_type = ACCY_U32 + random_next(state) % 4;
        c->count = random_next(state) % (n + n / 4 + 2);
    }
}

static void check_shape(struct checker *checker, struct sort_case c, enum shape shape, uint64_t n,
                        uint64_t *state) {
    uint64_t lengths[SEGMENTS];
    random_shape(&c, shape, n, lengths, state);
    check_sort_case(checker, &c);
}

void check_multi_key(struct checker *checker) {
    static const uint32_t key_counts[] = {1, 2, 3, 2, ACCY_MAX_KEYS};
    uint64_t state = checker->seed;
    bool quick = checker->effort == EFFORT_QUICK;
    struct sort_case c;
    for (uint32_t i = 0; i < (quick ? 20 : 400); i++) {
        random_keys(&c, key_counts[i % COUNT(key_counts)], &state);
        c.problem.structure = i % 3 ? NULL : "multi_key,narrow=100";
        check_shape(checker, c, i % SHAPES, i % 20 < SHAPES ? i / 20 : random_next(&state) % 600, &state);
    }
    for (uint32_t i = 0; i < (quick ? 4 : 16); i++) {
        random_keys(&c, 2, &state);
        c.problem.structure = i % 3 ? NULL : "multi_key,narrow=100";
        check_shape(checker, c, i % SHAPES, quick ? LONG_ROW : 50 * LONG_ROW, &state);
    }
}

/* More than 2^32 elements, in rows that are sorted on chip and in rows that are not. */
static void check_huge_rows(struct checker *checker) {
    static const uint64_t lengths[] = {ON_CHIP, 70000};
    for (size_t i = 0; i < COUNT(lengths); i++)
        check_sort_case(checker, &(struct sort_case){{.flags = ACCY_IN_PLACE, .layout = ACCY_ROWS},
                                                     {{.type = ACCY_U8}},
                                                     .n = lengths[i],
                                                     .rows = (UINT64_C(1) << 32) / lengths[i] + 2,
                                                     .seed = checker->seed});
}

/* The default choice, on both sides of each length where it changes. */
void check_any_sort(struct checker *checker) {
    uint64_t state = checker->seed;
    for (uint32_t i = 0; i < (checker->effort == EFFORT_QUICK ? 48 : 1000); i++) {
        struct sort_case c;
        if (i % 7 == 6)
            random_keys(&c, 1 + random_next(&state) % 2, &state);
        else
            random_sort_case(&c, ACCY_SORT, &state);
        c.problem.structure = random_next(&state) % 2 ? NULL : "auto,small_up_to=8194,on_chip_up_to=4096";
        uint64_t n = i % 3 == 0   ? random_length(ON_CHIP, &state)
                     : i % 3 == 1 ? ON_CHIP + random_next(&state) % 2
                                  : ON_CHIP + random_next(&state) % 10000;
        check_shape(checker, c, i % SHAPES, n, &state);
    }
    if (checker->effort == EFFORT_HUGE)
        check_huge_rows(checker);
}

static bool is_refused(const struct sort_case *c) {
    accy_problem problem = c->problem;
    accy_key key = c->keys[0];
    problem.size = sizeof problem;
    problem.keys = &key;
    key.size = sizeof key;
    accy_plan *plan = NULL;
    accy_status status = accy_plan_create(NULL, &problem, &plan, NULL);
    accy_plan_destroy(plan);
    return status == ACCY_ERR_LIMIT;
}

/* Each structure that takes an input must give the reference's bytes, and so those of every other. */
void check_same_bytes(struct checker *checker) {
    uint64_t state = checker->seed;
    for (uint32_t i = 0; i < (checker->effort == EFFORT_QUICK ? 6 : 60); i++) {
        struct sort_case c = {
            {.value_bytes = i % 2 * 4}, {{.type = ACCY_I32}}, .distributions = {EDGES}, .seed = state};
        if (i >= 2) /* the plain structures take only the first two */
            random_sort_case(&c, ACCY_SORT, &state);
        uint64_t lengths[SEGMENTS];
        random_shape(&c, i < 2 ? FLAT : i % SHAPES, 250, lengths, &state);
        for (uint32_t at = 0; structure_at(at); at++) {
            c.problem.structure = structure_at(at)->name;
            if (structure_at(at)->operation == ACCY_SORT && !is_refused(&c))
                check_sort_case(checker, &c);
        }
    }
}
