/* Sorts through each path of onesweep. */
#include "check/check.h"

/* Small tiles, so that small inputs have many. */
#define TILES ",threads=256,items=4"
/* And treated as large ones are. */
#define AS_LARGE_TILES TILES ",together=1,runs=1,ahead=1500"

static void check_distributions(struct checker *checker) {
    static const struct sort_case paths[] = {
        {{.structure = "onesweep" TILES}, {{.type = ACCY_U32}}},
        {{.structure = "onesweep" AS_LARGE_TILES, .index_type = ACCY_I64}, {{.type = ACCY_F32}}},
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

/* Keys in buckets of `size` that share their top five digits. Those of every `period`th bucket differ. */
static void check_buckets(struct checker *checker, struct sort_case c, uint64_t size, uint64_t period) {
    struct arena arena = {0};
    uint64_t *keys = arena_alloc(&arena, c.n * sizeof *keys), state = checker->seed;
    for (uint64_t i = 0; keys && i < c.n; i++) {
        uint64_t bucket = random_next(&state) % (c.n / size), noise = random_next(&state) >> 40;
        bool differs = bucket % period == 0 && i % 2;
        keys[i] = random_next(&bucket) ^ (differs ? noise : 0);
    }
    c.keys[0].type = ACCY_U64;
    c.elements = keys;
    c.seed = size;
    check_sort_case(checker, &c);
    arena_free(&arena);
}

#define HYBRID "onesweep,hybrid_from=0"

static void check_each_bucket_size(struct checker *checker) {
    struct sort_case argsort = {{.structure = HYBRID, .index_type = ACCY_I64, .flags = ACCY_NO_KEYS_OUT},
                                .n = 9000};
    struct sort_case in_place = {{.structure = HYBRID TILES, .value_bytes = 12, .flags = ACCY_IN_PLACE},
                                 .n = 14000};
    struct sort_case recounted = {{.structure = HYBRID, .value_bytes = 4, .index_type = ACCY_U64},
                                  .n = 20000};
    struct sort_case counted = {{.structure = HYBRID AS_LARGE_TILES ",recount_up_to=5000,chained=0"},
                                .n = 20000};
    struct sort_case live = {
        {.structure = HYBRID ",threads=256,items=18", .count_type = ACCY_I32}, .n = 9600, .count = 9600};
    check_buckets(checker, live, 4800, 1);     /* more tiles than the count alone would make */
    check_buckets(checker, argsort, 150, 1);   /* crowded on chip */
    check_buckets(checker, argsort, 150, 100); /* mostly by copies */
    check_buckets(checker, in_place, 2800, 2); /* a piece each */
    check_buckets(checker, in_place, 4600, 2); /* too large for that */
    check_buckets(checker, recounted, 4000, 1);
    check_buckets(checker, recounted, 6000, 2);
    check_buckets(checker, counted, 5000, 1);
}

/* Groups that share a low digit, around the size from which a warp may hold only one. */
static void check_group_sizes(struct checker *checker) {
    for (uint64_t size = 24; size <= 96; size *= 2)
        check_sort_case(checker, &(struct sort_case){{.structure = "onesweep,threads=256,items=2"},
                                                     {{.type = ACCY_U16}},
                                                     .n = 256 * size,
                                                     .seed = checker->seed});
}

/* The GPU's own tiles, in more than a wave of the oracle's multiprocessors. */
static void check_large_tiles(struct checker *checker) {
    for (uint32_t bytes = 0; bytes <= 4; bytes += 4)
        check_sort_case(checker, &(struct sort_case){{.structure = "onesweep", .value_bytes = bytes},
                                                     {{.type = ACCY_U16}},
                                                     .n = bytes ? 60001 : 73001,
                                                     .seed = checker->seed});
}

/* Either side of the length from which indices travel as 64 bits. */
static void check_wide_indices(struct checker *checker) {
    for (uint64_t n = 2399; n <= 2400; n++)
        check_sort_case(checker, &(struct sort_case){{.structure = "onesweep,wide_from=600" AS_LARGE_TILES,
                                                      .index_type = ACCY_I64},
                                                     {{.type = ACCY_I16}},
                                                     .n = n,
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
                                             "onesweep,masks=4,chained=1" TILES,
                                             "onesweep,masks=2,look_back=3,threads=320,items=3",
                                             "onesweep" AS_LARGE_TILES,
                                             "onesweep,wide_from=0" AS_LARGE_TILES,
                                             "onesweep"};
    check_distributions(checker);
    check_group_sizes(checker);
    check_each_bucket_size(checker);
    check_large_tiles(checker);
    check_wide_indices(checker);
    uint64_t state = checker->seed, lengths[3];
    for (uint32_t i = 0; i < (checker->effort ? 320 : 48); i++) {
        struct sort_case c;
        random_sort_case(&c, ACCY_SORT, &state);
        draw_shape(&c, lengths, &state);
        c.problem.structure = structures[i % COUNT(structures)];
        check_sort_case(checker, &c);
    }
}
