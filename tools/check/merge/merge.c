/* Merges, and sorts by merging. */
#include "check/merge/merge.h"

enum { SUM_MASK = 1023 };

accy_val compare_sums(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    return accy_lt(b, accy_and(b, accy_add(b, args[0], args[1]), SUM_MASK),
                   accy_and(b, accy_add(b, args[2], args[3]), SUM_MASK));
}

uint64_t sum_of_fields(const uint64_t *fields) {
    return (fields[0] + fields[1]) & SUM_MASK;
}

/* Half of them lie at the edge of a tile of one warp. */
static uint64_t draw_length(const struct checker *checker, uint64_t *state) {
    static const uint64_t tiles[] = {32 * 17, 32 * 9};
    if (checker->effort && random_next(state) % 4 == 0)
        return random_next(state) % 3000000;
    if (random_next(state) % 2)
        return random_next(state) % (UINT64_C(2) << random_next(state) % 12);
    uint64_t tile = tiles[random_next(state) % COUNT(tiles)], whole = tile * (1 + random_next(state) % 5);
    return whole - 1 + random_next(state) % 3;
}

static void draw_case(struct sort_case *c, const struct checker *checker, accy_operation operation,
                      uint64_t *state) {
    random_sort_case(c, operation, state);
    c->n = draw_length(checker, state);
    if (random_next(state) % 2)
        return;
    c->keys[0] = (accy_key){.type = ACCY_U32, .fields = 2};
    c->problem.function.build = compare_sums;
    c->functions[0] = sum_of_fields;
}

void check_merge(struct checker *checker) {
    uint64_t state = checker->seed, large = checker->effort ? 1 << 22 : 20000;
    struct sort_case c;
    for (uint32_t i = 0; i < (checker->effort ? 200 : 30); i++) {
        draw_case(&c, checker, ACCY_MERGE, &state);
        c.k = draw_length(checker, &state);
        c.problem.structure = i % 4 ? "auto,threads=32" : NULL;
        check_sort_case(checker, &c);
    }
    for (uint64_t sizes = 0; sizes < 4; sizes++)
        check_sort_case(checker, &(struct sort_case){{.operation = ACCY_MERGE, .index_type = ACCY_I32},
                                                     {{.type = ACCY_U32}},
                                                     .distributions = {ZIPF},
                                                     .n = sizes % 2 * large,
                                                     .k = sizes / 2 * large,
                                                     .seed = checker->seed});
    check_sort_case(checker, &(struct sort_case){{.operation = ACCY_MERGE, .structure = "auto,threads=32"},
                                                 {{.type = ACCY_F64}},
                                                 .n = large,
                                                 .k = large,
                                                 .seed = checker->seed});
}

void check_comparator(struct checker *checker) {
    uint64_t state = checker->seed;
    struct sort_case c;
    for (uint32_t i = 0; i < (checker->effort ? 200 : 36); i++) {
        draw_case(&c, checker, ACCY_SORT, &state);
        c.problem.structure = i % 4 ? "merge_sort,threads=32" : "merge_sort";
        c.problem.layout = i % 3 == 1 && c.n < 10000 ? ACCY_ROWS : ACCY_FLAT;
        c.problem.count_type = i % 3 == 2 ? ACCY_U32 : ACCY_NONE;
        c.rows = random_next(&state) % 4;
        c.count = random_next(&state) % (c.n + c.n / 8 + 2);
        check_sort_case(checker, &c);
    }
    check_sort_case(checker, &(struct sort_case){{.function = {compare_sums}, .value_bytes = 4},
                                                 {{.type = ACCY_U32, .fields = 2}},
                                                 {sum_of_fields},
                                                 .n = checker->effort ? 1 << 22 : 20000,
                                                 .seed = checker->seed});
}
