/* The structures "filter" and "sample", and each way out of a sample that misleads. */
#include "check/check.h"

/* Blocks of 1024 elements, so that small inputs have many buckets. */
#define BLOCKS ",threads=256,items=4"

static void check_distributions(struct checker *checker) {
    static const struct sort_case paths[] = {
        {{.structure = "filter" BLOCKS, .value_bytes = 4}, {{.type = ACCY_F32}}},
        {{.structure = "sample" BLOCKS, .index_type = ACCY_U32}, {{.type = ACCY_U64}}},
    };
    for (size_t i = 0; i < COUNT(paths); i++) {
        struct sort_case c = paths[i];
        c.n = checker->effort ? 30001 : 2001;
        c.seed = checker->seed;
        for (; c.distributions[0] < DISTRIBUTIONS; c.distributions[0]++)
            check_sort_case(checker, &c);
    }
}

/* Codes are turned back into keys, but for the zeros and NaNs that tie. */
static void check_float_orders(struct checker *checker) {
    static const accy_type types[] = {ACCY_F8E4M3, ACCY_F16, ACCY_F32, ACCY_F64};
    for (uint32_t i = 0; i < 8 * COUNT(types); i++)
        check_sort_case(checker, &(struct sort_case){
                                     {.structure = "filter" BLOCKS},
                                     {{.type = types[i / 8], .descending = i % 2, .float_order = i / 2 % 4}},
                                     .distributions = {EDGES},
                                     .n = 250,
                                     .seed = checker->seed + i});
}

static void check_keys(struct checker *checker, const char *structure, accy_type type, const void *keys,
                       uint64_t n) {
    check_sort_case(checker, &(struct sort_case){{.structure = structure, .index_type = ACCY_U32},
                                                 {{.type = type}},
                                                 .elements = keys,
                                                 .n = n});
}

/* The least keys lie wherever the sample of 16 buckets looks, so the last bucket gets nearly all. */
static void check_keys_against_the_sample(struct checker *checker) {
    enum { N = 4000, SAMPLES = 128 };
    uint32_t keys[N];
    generate(keys, ACCY_U32, N, UNIFORM, checker->seed);
    for (uint32_t i = 0; i < SAMPLES; i++) {
        uint32_t hash = (i + 1) * 0x9e3779b9;
        hash = (hash ^ hash >> 15) * 0x85ebca6b;
        keys[i * N / SAMPLES + ((uint64_t)hash * (N / SAMPLES) >> 32)] = 0;
    }
    check_keys(checker, "filter" BLOCKS, ACCY_U32, keys, N);
    check_keys(checker, "sample" BLOCKS, ACCY_U32, keys, N);
}

/* All keys but a few crowd into one bin, and no knot falls among them: that leaves the network. */
static void check_keys_against_the_knots(struct checker *checker, accy_type type) {
    enum { N = 1024 };
    uint64_t keys[N], state = checker->seed;
    for (uint32_t i = 0; i < N; i++)
        set_element_bits(keys, type, i, i == 1 ? UINT64_MAX : i % 16 ? 1 + random_next(&state) % 500 : 0);
    check_keys(checker, "sample,buckets=1" BLOCKS, type, keys, N);
}

static void check_overfull_buckets(struct checker *checker) {
    static const enum distribution kinds[] = {UNIFORM, DESCENDING, FEW_DISTINCT};
    for (uint32_t i = 0; i < 2 * COUNT(kinds); i++)
        check_sort_case(checker, &(struct sort_case){{.structure = i % 2 ? "filter,buckets=2" BLOCKS
                                                                         : "sample,buckets=1" BLOCKS,
                                                      .flags = i == 2 ? ACCY_IN_PLACE : 0,
                                                      .value_bytes = 2},
                                                     {{.type = i < 4 ? ACCY_F32 : ACCY_I64}},
                                                     .distributions = {kinds[i / 2]},
                                                     .n = checker->effort ? 30000 : 2049 + 300 * i,
                                                     .seed = checker->seed});
}

static void check_random_case(struct checker *checker, uint32_t number, uint64_t *state) {
    struct sort_case c;
    random_sort_case(&c, ACCY_SORT, state);
    bool filters = number % 2 && !(c.problem.flags & ACCY_IN_PLACE);
    c.problem.structure = filters ? "filter" BLOCKS : "sample" BLOCKS;
    c.n = number < 6 ? number / 2 : random_next(state) % (checker->effort ? 20000 : 2500);
    if (number % 3 == 1) {
        c.problem.layout = ACCY_ROWS;
        c.rows = 2 + random_next(state) % 2;
        c.n /= 2;
    } else if (number % 3 == 2) {
        c.problem.count_type = ACCY_U32 + random_next(state) % 4;
        c.count = random_next(state) % (c.n + c.n / 4 + 2) >> random_next(state) % 5;
    }
    check_sort_case(checker, &c);
}

/* Each tier, at the greatest size that it takes. */
static void check_default_shapes(struct checker *checker) {
    for (uint32_t bits = 14; bits <= 21; bits++)
        for (accy_type type = ACCY_U32; type <= ACCY_U64; type += ACCY_U64 - ACCY_U32)
            check_sort_case(checker, &(struct sort_case){{.value_bytes = 4},
                                                         {{.type = type}},
                                                         .distributions = {bits % 4},
                                                         .n = 1u << bits,
                                                         .seed = checker->seed});
}

void check_small(struct checker *checker) {
    uint64_t state = checker->seed;
    check_distributions(checker);
    check_float_orders(checker);
    check_keys_against_the_sample(checker);
    check_keys_against_the_knots(checker, ACCY_U32);
    check_keys_against_the_knots(checker, ACCY_U64);
    check_overfull_buckets(checker);
    for (uint32_t i = 0; i < (checker->effort ? 300 : 30); i++)
        check_random_case(checker, i, &state);
    if (checker->effort)
        check_default_shapes(checker);
}
