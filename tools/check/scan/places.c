/* The suites of select, unique and search. */
#include "check/scan/scan_case.h"

/* The division would fault on the oracle if it ever met padding of zero. */
static accy_val divides_720(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    return accy_eq(b, accy_rem(b, 720, args[0]), 0);
}

static uint64_t divides_720_twin(const uint64_t *fields) {
    return 720 % fields[0] == 0;
}

static accy_val is_negative(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    return accy_lt(b, args[0], 0);
}

static uint64_t is_negative_f16(const uint64_t *fields) {
    return bits_to_double(ACCY_F16, fields[0]) < 0;
}

static uint64_t is_negative_i8(const uint64_t *fields) {
    return fields[0] >> 7;
}

static uint64_t is_negative_f64(const uint64_t *fields) {
    return bits_to_double(ACCY_F64, fields[0]) < 0;
}

static accy_val top_bits_of_sum(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    return accy_cast(b, ACCY_U32, accy_shr(b, accy_add(b, args[0], args[2]), 58));
}

static uint64_t top_bits_of_sum_twin(const uint64_t *fields) {
    return (fields[0] + fields[2]) >> 58;
}

static const accy_key wide_key = {
    .type = ACCY_U64, .fields = 3, .function_type = ACCY_U8, .function = {top_bits_of_sum}};

/* The key, payload and indices are drawn as for a sort. */
static struct scan_case draw_case(accy_operation operation, uint64_t *state) {
    static const uint32_t sizes[] = {0, 1, 32, 511, 512, 513, 1024, 4097, 8192, 8193, 20000};
    struct sort_case sort;
    random_sort_case(&sort, operation, state);
    struct scan_case c = {sort.problem, sort.keys[0], .distribution = sort.distributions[0],
                          .aligned = sort.aligned, .seed = sort.seed};
    c.n = sizes[draw_below(state, COUNT(sizes))];
    c.problem.structure = operation != ACCY_SEARCH && draw_below(state, 2) ? "auto,threads=32" : NULL;
    draw_device_count(&c, state);
    return c;
}

static void check_predicates(struct checker *checker) {
    static const struct scan_case cases[] = {
        {{.function = {is_negative}}, {.type = ACCY_F16}, is_negative_f16, EDGES},
        {{.function = {is_negative}, .value_bytes = 6}, {.type = ACCY_I8}, is_negative_i8},
        {{.function = {is_negative}, .index_type = ACCY_I64, .flags = ACCY_NO_KEYS_OUT},
         {.type = ACCY_F64},
         is_negative_f64,
         EDGES},
        {{.function = {divides_720}}, {.type = ACCY_U32}, divides_720_twin, CLUSTERED},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct scan_case c = cases[i];
        c.problem.operation = ACCY_SELECT;
        c.n = checker->effort ? (1 << 22) + 1 : 9001;
        c.seed = checker->seed;
        check_scan_case(checker, &c);
    }
}

void check_select(struct checker *checker) {
    static const uint64_t rarities[] = {0, 1, 2, 2, 5, 700};
    uint64_t state = checker->seed;
    check_predicates(checker);
    check_huge_cases(checker, ACCY_SELECT);
    for (uint32_t i = 0; i < (checker->effort ? 180 : 18); i++) {
        struct scan_case c = draw_case(ACCY_SELECT, &state);
        c.key = (accy_key){.type = c.key.type};
        c.keeps_one_in = rarities[i % COUNT(rarities)];
        check_scan_case(checker, &c);
    }
}

void check_unique(struct checker *checker) {
    check_huge_cases(checker, ACCY_UNIQUE);
    /* Its runs span many tiles, on two levels of look-back or more. */
    check_scan_case(checker, &(struct scan_case){{.operation = ACCY_UNIQUE,
                                                  .flags = ACCY_RUN_LENGTHS,
                                                  .value_bytes = 4,
                                                  .structure = "auto,threads=32"},
                                                 wide_key,
                                                 top_bits_of_sum_twin,
                                                 .n = checker->effort ? 1 << 20 : 20001,
                                                 .sorted = true,
                                                 .seed = checker->seed});
    uint64_t state = checker->seed;
    for (uint32_t i = 0; i < (checker->effort ? 200 : 20); i++) {
        struct scan_case c = draw_case(ACCY_UNIQUE, &state);
        c.problem.flags = i % 3 ? ACCY_RUN_LENGTHS : 0;
        if (c.problem.index_type)
            c.problem.flags |= draw_below(&state, UINT32_MAX) & (ACCY_RUN_OFFSETS | ACCY_NO_KEYS_OUT);
        c.sorted = i % 2;
        check_scan_case(checker, &c);
    }
}

void check_search(struct checker *checker) {
    check_huge_cases(checker, ACCY_SEARCH);
    check_scan_case(checker, &(struct scan_case){{.operation = ACCY_SEARCH, .index_type = ACCY_U32},
                                                 wide_key,
                                                 top_bits_of_sum_twin,
                                                 .n = checker->effort ? 1 << 20 : 1000,
                                                 .k = checker->effort ? 300000 : 2000,
                                                 .seed = checker->seed});
    uint64_t state = checker->seed;
    for (uint32_t i = 0; i < (checker->effort ? 240 : 24); i++) {
        struct scan_case c = draw_case(ACCY_SEARCH, &state);
        c.problem.flags = i % 2 ? ACCY_RIGHT : 0;
        c.problem.value_bytes = 0;
        c.problem.index_type = ACCY_U32 + draw_below(&state, 4);
        c.k = i % 8 ? draw_below(&state, 300) : 0;
        check_scan_case(checker, &c);
    }
}
