/* The structures "filter" and "sample": their shapes, buckets and workspace. */
#include "families/sort/small/job.h"

#include <inttypes.h>

enum {
    /* A block holds this many mean buckets. With 8 samples for each, one in 10^7 then overfills it. */
    ROOM = 4,
    LEAST_MEAN = 1024, /* below this, more buckets gain nothing even on idle multiprocessors */
    /* The documented bounds on the workspace hold from here on. */
    FRUGAL_FROM = 1 << 21
};

/* Each structure has one tier for its smaller inputs, and one for the rest. */
struct tier {
    struct block_shape bucket, tile;
    uint64_t up_to;
    uint32_t most_buckets;
};
static const struct tier filter_tiers[] = {{{512, 4, BINS}, .up_to = 1 << 14}, {{1024, 2, BINS}}};
static const struct tier sample_tiers[] = {{{1024, 8, BINS}, {1024, 2, BINS}, 1 << 18},
                                           {{1024, 16, BINS}, {1024, 8, BINS}}};

/* With the problem's options and the GPU's shared memory. */
static struct tier fit_tier(const struct policy *policy, const accy_problem *problem, struct tier tier) {
    uint32_t shared = policy->shared_bytes, splitter_bytes = accy_type_size(code_type(problem->keys)) + 4;
    tier.bucket.threads = (uint32_t)option_or(problem, OPTION_SMALL_THREADS, tier.bucket.threads);
    tier.bucket.items = (uint32_t)option_or(problem, OPTION_SMALL_ITEMS, tier.bucket.items);
    tier.bucket = fit_bin_sort(tier.bucket, problem->keys, shared - MAX_TILES * 9, 0);
    uint64_t sampled = capacity_of(tier.bucket), most = MAX_FILTER_BUCKETS, tiled = UINT64_MAX;
    if (tier.tile.threads) {
        tier.tile = fit_bin_sort(tier.tile, problem->keys, shared - MAX_BUCKETS * splitter_bytes, 0);
        sampled = capacity_of(tier.tile), most = MAX_BUCKETS, tiled = MAX_TILES * sampled;
    }
    while (most << SAMPLE_BITS > sampled)
        most /= 2;
    tier.most_buckets = (uint32_t)min_u64(most, option_value(problem, OPTION_SMALL_BUCKETS));
    tier.up_to = min_u64(tier.up_to ? tier.up_to : UINT64_MAX,
                         min_u64(most * (capacity_of(tier.bucket) / ROOM), tiled));
    return tier;
}

static uint32_t copied_in_place(const accy_problem *problem) {
    if (!(problem->flags & ACCY_IN_PLACE))
        return 0;
    return (reads_keys_again(problem) ? key_bytes(problem->keys) : 0) + problem->value_bytes;
}

/* A workspace serves every smaller size, so this one must not outgrow the bound at FRUGAL_FROM. */
uint64_t sample_up_to(const struct policy *policy, const accy_problem *problem) {
    uint64_t each = accy_type_size(code_type(problem->keys)) + 4 + copied_in_place(problem);
    uint64_t frugal = FRUGAL_FROM * (2 * (uint64_t)spare_bytes(problem) + 1) / (2 * each + 1);
    return min_u64(fit_tier(policy, problem, sample_tiers[1]).up_to, frugal);
}

#define CEIL_LOG2(x) "log2(max(2 * " x ", 2) - 1)"

/* The least `bucket_bits` that leaves room, or `wished` if that is more. */
static void define_buckets(accy_pipeline *p, const struct tier *tier, const char *wished) {
    accy_pipeline_define(p, "bucket_bits", "min(max(" CEIL_LOG2("ceil(n, %u)") ", %s), log2(%u))",
                         capacity_of(tier->bucket) / ROOM, wished, tier->most_buckets);
    const char *buckets = "1";
    for (uint32_t bits = 1; 1u << bits <= tier->most_buckets; bits++)
        buckets = pipeline_text(p, "bucket_bits >= %u ? %u : %s", bits, 1u << bits, buckets);
    accy_pipeline_define(p, "buckets", "%s", buckets);
}

#define SHAPED(shape) ACCY_STRUCT(accy_instance, (shape).threads, (shape).items, .problem = problem)

static void filter_by(accy_pipeline *p, const accy_problem *problem, const struct tier *tier) {
    define_buckets(p, tier, "0");
    accy_pipeline_stage(p, &filter_buckets_family, SHAPED(tier->bucket), "grid = rows * buckets");
}

#define WORKSPACE "runs, offsets, positions?, key_copy?, value_copy?"

static void sample_by(accy_pipeline *p, const accy_problem *problem, const struct tier *tier) {
    const accy_key *key = problem->keys;
    uint32_t threads = tier->tile.threads;
    define_buckets(
        p, tier,
        pipeline_text(p, "min(" CEIL_LOG2("ceil(n, %u)") ", log2(multiprocessors / rows))", LEAST_MEAN));
    accy_pipeline_define(p, "tile", "min(max(ceil(total, multiprocessors * %u) * %u, buckets * %u), %u)",
                         threads, threads, 1 << SAMPLE_BITS, capacity_of(tier->tile));
    accy_pipeline_define(p, "tiles", "ceil(n, tile)");
    accy_pipeline_define(p, "row_blocks", "max(min(tiles, multiprocessors / rows), 1)");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "runs", ACCY_U64, "total");
    if (code_type(key) == ACCY_U64)
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "positions", ACCY_U32, "total");
    /* A tile has 8 elements or more for each bucket, and a row 128. Sizing, by ranges, cannot see that. */
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "offsets", ACCY_U16,
                         "min(rows * tiles * (buckets + 1), total / 6 + 2 * rows)");
    if ((problem->flags & ACCY_IN_PLACE) && reads_keys_again(problem))
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "key_copy", raw_type(key), "total * %u", key->fields);
    if ((problem->flags & ACCY_IN_PLACE) && problem->value_bytes)
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "value_copy", value_unit(problem), "total * %u",
                             value_units(problem));
    accy_pipeline_stage(p, &partition_tiles_family, SHAPED(tier->tile),
                        "grid = rows * row_blocks, " WORKSPACE);
    accy_pipeline_stage(p, &sort_buckets_family, SHAPED(tier->bucket), "grid = rows * buckets, " WORKSPACE);
}

static void describe_tiers(accy_pipeline *p, const accy_problem *problem, const struct tier tiers[2],
                           const char *size,
                           void (*describe)(accy_pipeline *, const accy_problem *, const struct tier *)) {
    const struct tier fitted[] = {fit_tier(policy_of(p), problem, tiers[0]),
                                  fit_tier(policy_of(p), problem, tiers[1])};
    accy_pipeline_require(
        p,
        pipeline_text(p, "with these blocks, structure %s takes rows of up to %" PRIu64 " elements",
                      tiers->tile.threads ? "sample" : "filter", fitted[1].up_to),
        "!rows || n <= %" PRIu64, fitted[1].up_to);
    for (uint32_t i = 0; i < 2 && !pipeline_failed(p); i++) {
        accy_pipeline *tier = problem_pipeline(p->registry, problem, i ? "greater_tier" : "lesser_tier");
        if (!pipeline_failed(tier))
            describe(tier, problem, &fitted[i]);
        /* A count is checked even against a capacity of 0. */
        ACCY_WHEN (p, "%s && %s %s %" PRIu64, problem->count_type ? "1" : "total", size,
                   i ? ">" : "<=", fitted[0].up_to) {
            accy_pipeline_call(p, tier, "");
        }
    }
}

static void describe_filter(accy_pipeline *p, const accy_problem *problem) {
    describe_tiers(p, problem, filter_tiers, "n", filter_by);
}

static void describe_sample(accy_pipeline *p, const accy_problem *problem) {
    describe_tiers(p, problem, sample_tiers, "total", sample_by);
}

static const char *sample_refuses(const accy_problem *problem) {
    return problem->layout == ACCY_SEGMENTS ? "one array or rows, not segments"
                                            : refuses_compound_keys(problem);
}

/* Blocks would write over what others have yet to read. */
static const char *filter_refuses(const accy_problem *problem) {
    return problem->flags & ACCY_IN_PLACE ? "outputs apart from its inputs" : sample_refuses(problem);
}

#define SMALL_OPTIONS TAKES(OPTION_SMALL_THREADS, OPTION_SMALL_ITEMS, OPTION_SMALL_BUCKETS)

const struct structure filter_structure = {
    "filter",       "sample sort in one launch, with no workspace; rows of up to 2^16 elements",
    ACCY_SORT,      describe_filter,
    filter_refuses, SMALL_OPTIONS};
const struct structure sample_structure = {
    "sample",       "sample sort in two launches; rows of up to 2^21 elements",
    ACCY_SORT,      describe_sample,
    sample_refuses, SMALL_OPTIONS};
