/* Top-k against the first k of the stable sort: at each structure's edges, and on random problems. */
#include "check/check.h"

#define LARGEST(key_type) \
    { .type = (key_type), .descending = 1 }

static void check_top(struct checker *checker, const char *structure, struct sort_case c) {
    c.problem.operation = ACCY_TOP_K;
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
    } edges[] = {{NULL, 0, 0},       {NULL, 1, 1},          {NULL, 8, 8},           {NULL, 9, 0},
                 {NULL, 32, 32},     {NULL, 33, 16},        {NULL, 129, 3},         {NULL, 257, 16},
                 {NULL, 512, 16},    {NULL, 512, 17},       {NULL, 513, 256},       {NULL, 2048, 257},
                 {NULL, 2049, 2048}, {NULL, 2049, 2049},    {NULL, 16383, 1},       {NULL, 16384, 256},
                 {"warp", 128, 128}, {"block", 1, 1},       {"block", 12289, 2048}, {"groups", 2, 1},
                 {"groups", 35, 35}, {"groups", 3203, 100}, {"radix", 1, 1},        {"radix", 2048, 2047},
                 {"radix", 12289, 1}};
    for (size_t i = 0; i < COUNT(edges); i++)
        check_flat(checker, edges[i].structure, ACCY_F32, EDGES, edges[i].n, edges[i].k);
}

/* The inputs that defeat thresholds, overflow buffers of candidates or crowd one digit. */
static void check_hard_inputs(struct checker *checker) {
    static const char *const structures[] = {"block", "groups", "radix"};
    static const enum distribution hard[] = {ASCENDING, DESCENDING, ALL_EQUAL, CLUSTERED, FEW_DISTINCT};
    uint64_t n = checker->effort == EFFORT_QUICK ? 9001 : 3000017;
    for (size_t s = 0; s < COUNT(structures); s++)
        for (size_t d = 0; d < COUNT(hard); d++)
            check_flat(checker, structures[s], d % 2 ? ACCY_F64 : ACCY_F32, hard[d], n, 100);
}

static accy_val build_difference(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    return accy_sub(b, args[0], args[1]);
}

static uint64_t difference(const uint64_t *fields) {
    return (uint32_t)(fields[0] - fields[1]);
}

static void check_wide_keys(struct checker *checker, const char *structure, uint64_t n) {
    check_top(
        checker, structure,
        (struct sort_case){
            .problem = {.key_count = 2, .flags = ACCY_NO_KEYS_OUT | ACCY_CLAMP_K, .index_type = ACCY_I64},
            .keys = {LARGEST(ACCY_I64), {.type = ACCY_F64, .nulls = ACCY_NULLS_LAST}},
            .distributions = {FEW_DISTINCT, EDGES},
            .n = n,
            .k = 100});
    check_top(checker, structure,
              (struct sort_case){.keys = {{.type = ACCY_I32, .fields = 2, .function = {build_difference}}},
                                 .functions = {difference},
                                 .distributions = {FEW_DISTINCT},
                                 .n = n,
                                 .k = 7});
    check_top(checker, structure,
              (struct sort_case){.keys = {{.type = ACCY_U16, .has_bits = 1}}, .n = n, .k = 5});
    struct sort_case widest = {.problem.key_count = ACCY_MAX_KEYS, .n = n < 1000 ? 8 : 1500, .k = 6};
    for (uint32_t i = 0; i < ACCY_MAX_KEYS; i++) {
        widest.keys[i] = (accy_key){.type = ACCY_I64, .nulls = ACCY_NULLS_FIRST + i % 2};
        widest.distributions[i] = i + 1 < ACCY_MAX_KEYS ? ALL_EQUAL : UNIFORM;
    }
    check_top(checker, structure, widest);
}

/* The shapes of language-model sampling and of nearest-neighbour search. */
static void check_large(struct checker *checker) {
    static const uint64_t ks[] = {1, 50, 1024, 10000};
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
    check_edges(checker);
    check_hard_inputs(checker);
    check_wide_keys(checker, "warp", 100);
    check_wide_keys(checker, "block", 3000);
    check_wide_keys(checker, "groups", 5000);
    check_wide_keys(checker, "radix", 9000);
    if (checker->effort >= EFFORT_THOROUGH)
        check_large(checker);
}

/* ---- Random problems ---- */

enum { MOST_ROWS = 40 };

static const struct reach {
    const char *structure;
    uint64_t longest, greatest_k;
} reaches[] = {{NULL, 20000, 20000},
               {"warp", 128, 128},
               {"block", 9000, 256},
               {"groups", 20000, 256},
               {"radix", 20000, 20000}};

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
    c->k = random_size(state, min_u64(c->n, reach->greatest_k));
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
    problem->flags |= random_next(state) % 3 ? 0 : ACCY_ROW_K;
    problem->flags |= random_next(state) % 4 || !problem->index_type ? 0 : ACCY_UNSORTED;
    problem->flags |= random_next(state) % 4 ? 0 : ACCY_CLAMP_K;
    if ((problem->flags & ACCY_CLAMP_K) && c->k == c->n)
        c->k += 3;
}

void check_top_k_random(struct checker *checker) {
    uint64_t state = checker->seed, lengths[MOST_ROWS];
    /* On a GPU, each problem waits for the driver to compile its kernels. */
    uint32_t quick = checker->context->device->info.device == ACCY_DEVICE_ORACLE ? 100 : 15;
    for (uint32_t i = 0; i < (checker->effort == EFFORT_QUICK ? quick : 2000); i++) {
        const struct reach *reach = &reaches[i % COUNT(reaches)];
        struct sort_case c;
        random_sort_case(&c, ACCY_TOP_K, &state);
        c.problem.structure = reach->structure;
        if (random_next(&state) % 4 == 0)
            draw_more_keys(&c, &state);
        draw_shape(&c, reach, lengths, &state);
        draw_flags(&c, &state);
        check_sort_case(checker, &c);
    }
}
