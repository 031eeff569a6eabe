/* Top-k and order statistics against the stable sort: at each structure's edges, and on random problems. */
#include "check/check.h"

#define LARGEST(key_type) \
    { .type = (key_type), .descending = 1 }

static void check_top(struct checker *checker, const char *structure, struct sort_case c) {
    c.problem.operation = c.problem.operation ? c.problem.operation : ACCY_TOP_K;
    c.problem.structure = structure;
    c.problem.index_type = c.problem.index_type ? c.problem.index_type : ACCY_I32;
    c.seed += checker->seed;
    check_sort_case(checker, &c);
}

static void check_flat(struct checker *checker, const char *structure, accy_type type,
                       enum distribution distribution, uint64_t n, uint64_t k) {
    check_top(checker, structure,
              (struct sort_case){.keys = {LARGEST(type)}, .distributions = {distribution}, .n = n, .k = k});
}

/* Either side of each size at which a structure, or the choice of one, changes. */
static void check_edges(struct checker *checker) {
    static const struct {
        const char *structure;
        uint64_t n, k;
    } edges[] = {{NULL, 0, 0},           {NULL, 1, 1},          {NULL, 8, 8},         {NULL, 9, 0},
                 {NULL, 32, 32},         {NULL, 33, 16},        {NULL, 129, 3},       {NULL, 257, 16},
                 {NULL, 512, 16},        {NULL, 512, 17},       {NULL, 513, 256},     {NULL, 2048, 257},
                 {NULL, 2049, 2048},     {NULL, 2049, 2049},    {NULL, 4097, 4096},   {NULL, 4097, 4097},
                 {NULL, 32768, 1},       {NULL, 32769, 256},    {"warp", 128, 128},   {"block", 1, 1},
                 {"block", 12289, 2048}, {"split", 1, 1},       {"split", 9000, 513}, {"groups", 2, 1},
                 {"groups", 35, 35},     {"groups", 3203, 100}, {"radix", 1, 1},      {"radix", 2048, 2047},
                 {"radix", 12289, 1}};
    for (size_t i = 0; i < COUNT(edges); i++)
        check_flat(checker, edges[i].structure, ACCY_F32, EDGES, edges[i].n, edges[i].k);
}

/* The inputs that defeat thresholds, overflow buffers of candidates or crowd one digit. */
static void check_hard_inputs(struct checker *checker, accy_operation operation, const char *structure) {
    static const enum distribution hard[] = {UNIFORM,    NORMAL,    ZIPF,      ASCENDING,
                                             DESCENDING, ALL_EQUAL, CLUSTERED, FEW_DISTINCT};
    for (size_t d = 0; d < COUNT(hard); d++)
        check_top(checker, structure,
                  (struct sort_case){.problem.operation = operation,
                                     .keys = {LARGEST(d % 3 == 2 ? ACCY_F64 : ACCY_F32)},
                                     .distributions = {hard[d]},
                                     .n = checker->effort == EFFORT_QUICK ? 9001 : 3000017,
                                     .k = operation == ACCY_NTH ? 3 : 100});
}

static accy_val build_difference(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    return accy_sub(b, args[0], args[1]);
}

static uint64_t difference(const uint64_t *fields) {
    return (uint32_t)(fields[0] - fields[1]);
}

static void check_wide_keys(struct checker *checker, accy_operation operation, const char *structure,
                            uint64_t n) {
    bool top_k = operation == ACCY_TOP_K;
    check_top(checker, structure,
              (struct sort_case){.problem = {.operation = operation,
                                             .key_count = 2,
                                             .flags = ACCY_NO_KEYS_OUT | (top_k ? ACCY_CLAMP_K : 0),
                                             .index_type = ACCY_I64},
                                 .keys = {LARGEST(ACCY_I64), {.type = ACCY_F64, .nulls = ACCY_NULLS_LAST}},
                                 .distributions = {FEW_DISTINCT, EDGES},
                                 .n = n,
                                 .k = top_k ? 100 : 2});
    check_top(checker, structure,
              (struct sort_case){.problem.operation = operation,
                                 .keys = {{.type = ACCY_I32, .fields = 2, .function = {build_difference}}},
                                 .functions = {difference},
                                 .distributions = {FEW_DISTINCT},
                                 .n = n,
                                 .k = top_k ? 7 : 1});
    check_top(
        checker, structure,
        (struct sort_case){
            .problem.operation = operation, .keys = {{.type = ACCY_U16, .has_bits = 1}}, .n = n, .k = 5});
    struct sort_case widest = {
        {.operation = operation, .key_count = ACCY_MAX_KEYS}, .n = n < 1000 ? 8 : 700, .k = top_k ? 6 : 1};
    for (uint32_t i = 0; i < ACCY_MAX_KEYS; i++) {
        widest.keys[i] = (accy_key){.type = ACCY_I64, .nulls = ACCY_NULLS_FIRST + i % 2};
        widest.distributions[i] = i + 1 < ACCY_MAX_KEYS ? ALL_EQUAL : UNIFORM;
    }
    check_top(checker, structure, widest);
}

/* The shapes of language-model sampling and of nearest-neighbour search. */
static void check_large(struct checker *checker) {
    static const uint64_t ks[] = {1, 50, 1024, 4096, 10000};
    for (size_t i = 0; i < COUNT(ks); i++) {
        check_flat(checker, NULL, ACCY_F32, UNIFORM, 1 << 22, ks[i]);
        check_top(
            checker, NULL,
            (struct sort_case){.problem = {.layout = ACCY_ROWS, .flags = ACCY_ROW_K},
                               .keys = {{.type = ACCY_BF16, .descending = 1, .float_order = ACCY_NAN_LAST}},
                               .distributions = {NORMAL},
                               .n = 151936,
                               .rows = 32,
                               .k = ks[i],
                               .padding = 128});
    }
    check_flat(checker, NULL, ACCY_U64, ZIPF, 1000003, 1000003);
}

void check_top_k(struct checker *checker) {
    static const char *const structures[] = {"block", "split", "groups", "radix"};
    check_edges(checker);
    check_wide_keys(checker, ACCY_TOP_K, "warp", 100);
    for (size_t i = 0; i < COUNT(structures); i++) {
        check_hard_inputs(checker, ACCY_TOP_K, structures[i]);
        check_wide_keys(checker, ACCY_TOP_K, structures[i], 4200);
    }
    if (checker->effort >= EFFORT_THOROUGH)
        check_large(checker);
}

void check_nth(struct checker *checker) {
    static const char *const structures[] = {"warp", "block", "radix"};
    static const uint64_t edges[] = {0, 1, 8, 9, 33, 129, 512, 513, 2049, 32769};
    static const int64_t bad_ranks[] = {-1, 99, 100, 0, INT64_MIN, INT64_MAX, (INT64_C(1) << 32) + 5, 0, 7};
    for (size_t i = 0; i < COUNT(edges); i++)
        check_top(checker, NULL,
                  (struct sort_case){.problem.operation = ACCY_NTH,
                                     .keys = {{.type = ACCY_F32}},
                                     .distributions = {EDGES},
                                     .n = edges[i],
                                     .k = 4});
    for (size_t i = 0; i < COUNT(structures); i++) {
        check_top(checker, structures[i],
                  (struct sort_case){.problem.operation = ACCY_NTH,
                                     .keys = {{.type = ACCY_F32}},
                                     .n = 100,
                                     .k = COUNT(bad_ranks),
                                     .ranks = bad_ranks});
        check_wide_keys(checker, ACCY_NTH, structures[i], i ? 4200 : 100);
        if (i)
            check_hard_inputs(checker, ACCY_NTH, structures[i]);
    }
}

/* ---- Random problems ---- */

enum { MOST_ROWS = 40 };

struct reach {
    const char *structure;
    uint64_t longest, greatest_k;
};

/* From 0 to `greatest`: large half the time, and otherwise of any magnitude. */
static uint64_t random_size(uint64_t *state, uint64_t greatest) {
    uint64_t size = random_next(state) % (greatest + 1);
    return random_next(state) % 2 ? size : size >> random_next(state) % 10;
}

static void draw_more_keys(struct sort_case *c, uint64_t *state) {
    c->problem.key_count = 1 + random_next(state) % 3;
    for (uint32_t i = 0; i < c->problem.key_count; i++) {
        struct sort_case other;
        random_sort_case(&other, ACCY_TOP_K, state);
        c->keys[i] = other.keys[0];
        c->keys[i].nulls = random_next(state) % (ACCY_NULLS_LAST + 1);
        c->distributions[i] = random_next(state) % 2 ? FEW_DISTINCT : other.distributions[0];
    }
}

static void draw_shape(struct sort_case *c, const struct reach *reach, uint64_t *lengths, uint64_t *state) {
    accy_problem *problem = &c->problem;
    problem->layout = random_next(state) % (ACCY_SEGMENTS + 1);
    c->n = random_size(state, reach->longest);
    c->rows = random_next(state) % (1 + min_u64(MOST_ROWS, 2 + 5000 / (c->n + 1)));
    c->k = problem->operation == ACCY_NTH ? random_next(state) % (reach->greatest_k + 1)
                                          : random_size(state, min_u64(c->n, reach->greatest_k));
    if (problem->layout == ACCY_FLAT && random_next(state) % 2) {
        problem->count_type = ACCY_U32 + random_next(state) % 4;
        c->count = random_size(state, c->n + c->n / 4);
    } else if (problem->layout == ACCY_SEGMENTS) {
        problem->offset_type = ACCY_U32 + random_next(state) % 4;
        uint64_t share = reach->longest / (c->rows + 1);
        c->padding = min_u64(c->padding, share / 2);
        for (uint64_t i = 0; i < c->rows; i++)
            lengths[i] = random_size(state, min_u64(c->n, share - c->padding));
        c->lengths = lengths;
    }
}

static void draw_flags(struct sort_case *c, uint64_t *state) {
    accy_problem *problem = &c->problem;
    if (problem->operation == ACCY_NTH) {
        problem->flags |= random_next(state) % 2 ? 0 : ACCY_ROW_RANKS;
        return;
    }
    problem->flags |= random_next(state) % 3 ? 0 : ACCY_ROW_K;
    problem->flags |= random_next(state) % 4 || !problem->index_type ? 0 : ACCY_UNSORTED;
    problem->flags |= random_next(state) % 4 ? 0 : ACCY_CLAMP_K;
    if ((problem->flags & ACCY_CLAMP_K) && c->k == c->n)
        c->k += 3;
}

static void check_random(struct checker *checker, accy_operation operation, const struct reach *reaches,
                         uint32_t count) {
    uint64_t state = checker->seed, lengths[MOST_ROWS];
    /* On a GPU, each problem waits for the driver to compile its kernels. */
    uint32_t quick = checker->context->device->info.device == ACCY_DEVICE_ORACLE ? 12 * count : 2 * count;
    for (uint32_t i = 0; i < (checker->effort == EFFORT_QUICK ? quick : 2000); i++) {
        const struct reach *reach = &reaches[i % count];
        struct sort_case c;
        random_sort_case(&c, operation, &state);
        c.problem.structure = reach->structure;
        if (random_next(&state) % 4 == 0)
            draw_more_keys(&c, &state);
        draw_shape(&c, reach, lengths, &state);
        draw_flags(&c, &state);
        check_sort_case(checker, &c);
    }
}

void check_top_k_random(struct checker *checker) {
    static const struct reach reaches[] = {{NULL, 20000, 20000},   {"auto,block_up_to=4096", 9000, 256},
                                           {"warp", 128, 128},     {"block", 9000, 256},
                                           {"split", 20000, 256},  {"groups", 9000, 256},
                                           {"radix", 12000, 12000}};
    check_random(checker, ACCY_TOP_K, reaches, COUNT(reaches));
}

void check_nth_random(struct checker *checker) {
    static const struct reach reaches[] = {
        {"auto,block_up_to=4096", 9000, 5}, {"warp", 128, 20}, {"block", 5000, 6}, {"radix", 12000, 5}};
    check_random(checker, ACCY_NTH, reaches, COUNT(reaches));
}
