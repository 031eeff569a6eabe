/* Sorts through the default choice of structure, and through each path of onesweep. */
#include "check/check.h"

static void check_sizes(struct checker *checker, accy_type type, const uint64_t *sizes, size_t count) {
    for (size_t i = 0; i < count; i++)
        check_sort_case(checker, &(struct sort_case){.keys = {{.type = type}},
                                                     .distributions = {EDGES},
                                                     .n = sizes[i],
                                                     .seed = checker->seed + i});
}

static void check_millions(struct checker *checker) {
    static const accy_type types[] = {ACCY_U32, ACCY_I32, ACCY_F32, ACCY_U64, ACCY_I64, ACCY_F64};
    for (size_t i = 0; i < COUNT(types); i++)
        check_sort_case(
            checker, &(struct sort_case){.keys = {{.type = types[i]}}, .n = 1 << 22, .seed = checker->seed});
    for (uint32_t bytes = 4; bytes <= 8; bytes += 4)
        check_sort_case(checker, &(struct sort_case){{.value_bytes = bytes},
                                                     {{.type = unsigned_type(bytes)}},
                                                     .distributions = {ZIPF},
                                                     .n = 1 << 22,
                                                     .seed = checker->seed});
}

void check_sort(struct checker *checker) {
    static const uint64_t sizes[] = {0, 1, 33, 1000, 9001};
    EACH_TYPE (type)
        check_sizes(checker, type, sizes, COUNT(sizes));
    if (checker->effort >= EFFORT_THOROUGH)
        check_millions(checker);
}

/* Small tiles, so that small inputs have many. */
#define TILES ",threads=256,items=4"

static void check_distributions(struct checker *checker) {
    static const struct sort_case paths[] = {
        {{.structure = "onesweep" TILES}, {{.type = ACCY_U32}}},
        {{.structure = "onesweep_fused" TILES}, {{.type = ACCY_F32}}},
        {{.structure = "onesweep,hybrid_from=0" TILES, .index_type = ACCY_U32}, {{.type = ACCY_U64}}},
        {{.structure = "onesweep,hybrid_from=0" TILES, .flags = ACCY_IN_PLACE}, {{.type = ACCY_F64}}},
    };
    for (size_t i = 0; i < COUNT(paths); i++) {
        struct sort_case c = paths[i];
        c.n = checker->effort ? 400001 : 7001;
        c.seed = checker->seed;
        for (c.distributions[0] = 0; c.distributions[0] < DISTRIBUTIONS; c.distributions[0]++)
            check_sort_case(checker, &c);
    }
}

/* Evenly spread keys whose top digits mislead: each value stands for `copies` neighbours. */
static void check_misleading_keys(struct checker *checker, uint64_t copies, uint32_t flags) {
    enum { N = 30000 };
    struct arena arena = {0};
    uint64_t *keys = arena_alloc(&arena, N * sizeof *keys), state = checker->seed;
    for (uint64_t i = 0; keys && i < N; i++) {
        uint64_t group = random_next(&state) % (N / copies);
        keys[i] = random_next(&group) >> 40 << 40 | (random_next(&state) >> 24 & ~(i % 2 * UINT64_MAX));
    }
    check_sort_case(
        checker,
        &(struct sort_case){
            {.structure = "onesweep,hybrid_from=0", .value_bytes = 4, .index_type = ACCY_I64, .flags = flags},
            {{.type = ACCY_U64}},
            .elements = keys,
            .n = N,
            .seed = copies});
    arena_free(&arena);
}

/* Groups that share a low digit, around the size at which an item of 32 keys can have three of them. */
static void check_group_sizes(struct checker *checker) {
    for (uint64_t size = 24; size <= 96; size *= 2)
        check_sort_case(checker, &(struct sort_case){{.structure = "onesweep" TILES},
                                                     {{.type = ACCY_U16}},
                                                     .n = 256 * size,
                                                     .seed = checker->seed});
}

static void draw_shape(struct sort_case *c, uint64_t *lengths, uint64_t *state) {
    static const uint64_t sizes[] = {1, 1023, 1024, 1025, 2048, 5000};
    c->n = sizes[random_next(state) % COUNT(sizes)];
    c->problem.layout = random_next(state) % 2 ? ACCY_FLAT : ACCY_ROWS + random_next(state) % 2;
    c->rows = c->problem.layout ? 3 : 1;
    c->lengths = lengths;
    for (uint64_t i = 0; i < c->rows; i++)
        lengths[i] = random_next(state) % 4 ? random_next(state) % 4000 : 0;
    if (!c->problem.layout && random_next(state) % 3 == 0) {
        c->problem.count_type = ACCY_U32 + random_next(state) % 4;
        c->count = random_next(state) % (c->n + c->n / 4 + 1);
    }
}

void check_onesweep(struct checker *checker) {
    static const char *const structures[] = {"onesweep" TILES,
                                             "onesweep,wide_from=0" TILES,
                                             "onesweep,hybrid_from=0" TILES,
                                             "onesweep,masks=4" TILES,
                                             "onesweep,masks=2,look_back=3,threads=320,items=3",
                                             "onesweep_fused" TILES,
                                             "onesweep"};
    check_distributions(checker);
    check_group_sizes(checker);
    check_misleading_keys(checker, 150, ACCY_NO_KEYS_OUT);
    check_misleading_keys(checker, 1500, 0);
    uint64_t state = checker->seed, lengths[3];
    for (uint32_t i = 0; i < (checker->effort ? 280 : 42); i++) {
        struct sort_case c;
        random_sort_case(&c, ACCY_SORT, &state);
        draw_shape(&c, lengths, &state);
        c.problem.structure = structures[i % COUNT(structures)];
        check_sort_case(checker, &c);
    }
}
