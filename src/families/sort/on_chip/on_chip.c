#include "families/sort/on_chip/on_chip.h"
#include "families/blocks/bin_sort.h"
#include "families/sort/on_chip/classes.h"

_Static_assert((int)NETWORK_LIMIT == TILE_SLOTS, "a row fills a tile at most");
_Static_assert((int)MAX_HELD == TILE_ITEMS, "columns move for either sort");

enum {
    SHAPES = 6,
    /* Up to the network's limit, a shape takes the rows from just past a power of two to 7/8 of the next. */
    LEAST_ITEMS = 8,
    /* Segments have a launch for each shape, so they take only this one and the greatest. */
    SHAPE_FOR_SEGMENTS = 3,
    LONGEST_BY_NETWORK = 1024
};

/* The blocks that sort through bins, from the least. Each holds more than the last. */
struct shapes {
    struct block_shape of[SHAPES];
    uint32_t count, limit;
};

static struct shapes shapes_for(const struct policy *policy, const accy_problem *problem) {
    uint64_t most = option_or(problem, OPTION_ON_CHIP_UP_TO, policy->sort.on_chip_up_to);
    struct shapes shapes = {0};
    for (uint32_t i = 0; i < SHAPES && shapes.limit < most; i++) {
        struct block_shape wished = {WARP_SIZE << i, i <= SHAPE_FOR_SEGMENTS ? 14 : 16, ROW_BINS};
        struct block_shape shape =
            fit_bin_sort(wished, problem->keys, policy->shared_bytes, sizeof(uint16_t));
        if (capacity_of(shape) > shapes.limit) {
            shapes.of[shapes.count++] = shape;
            shapes.limit = capacity_of(shape);
        }
    }
    shapes.limit = (uint32_t)min_u64(shapes.limit, most);
    return shapes;
}

uint32_t on_chip_limit(const struct policy *policy, const accy_problem *problem) {
    return (uint32_t)max_u64(shapes_for(policy, problem).limit, NETWORK_LIMIT);
}

#define SHAPED(shape, ...) \
    ACCY_STRUCT(accy_instance, (shape).threads, (shape).items, .problem = problem, __VA_ARGS__)

/* With a tile's rows that close, 32 bits hold the offset of any unit in it. */
static void sort_by_network(accy_pipeline *p, const accy_problem *problem) {
    const char *rows_in_tile = "";
    for (uint32_t run = TILE_SLOTS; run > 2; run /= 2)
        rows_in_tile = pipeline_text(p, "%sn > %u ? %u : ", rows_in_tile, run / 2, TILE_SLOTS / run);
    accy_pipeline_define(p, "tile_rows", "min(%s%u, ceil(%u, max(max(stride, out_stride), 1)))", rows_in_tile,
                         TILE_SLOTS / 2, (uint32_t)option_value(problem, OPTION_ON_CHIP_REACH));
    accy_pipeline_stage(p, &sort_rows_family, ACCY_STRUCT(accy_instance, .problem = problem),
                        "grid = ceil(rows, tile_rows)");
}

static void describe_rows(accy_pipeline *p, const accy_problem *problem) {
    const struct shapes shapes = shapes_for(policy_of(p), problem);
    uint32_t limit = on_chip_limit(policy_of(p), problem), served = 0;
    accy_pipeline_require(p, pipeline_text(p, "structure on_chip takes rows of up to %u elements", limit),
                          "!rows || n <= %u", limit);
    /* A count is checked even against a capacity of 0. */
    const char *by_network = problem->count_type ? "1" : "total";
    for (const struct block_shape *shape = shapes.of; shape < shapes.of + shapes.count; shape++) {
        uint32_t above =
            (uint32_t)max_u64(served, min_u64((uint64_t)shape->threads * LEAST_ITEMS, NETWORK_LIMIT));
        served = capacity_of(*shape);
        /* Padding costs one row no time, and each kernel costs time to prepare. */
        if (problem->layout == ACCY_FLAT && served <= NETWORK_LIMIT)
            continue;
        const char *takes = pipeline_text(p, "n > %u && n <= %u", above, served);
        by_network = pipeline_text(p, "%s && !(%s)", by_network, takes);
        ACCY_WHEN (p, "%s", takes) {
            accy_pipeline_stage(p, &sort_long_rows_family, SHAPED(*shape), "grid = rows");
        }
    }
    ACCY_WHEN (p, "n <= %u && %s", NETWORK_LIMIT, by_network) {
        sort_by_network(p, problem);
    }
}

static void sort_listed_by_network(accy_pipeline *p, const accy_problem *problem, struct classes classes) {
    /* The list depends on the offsets alone, so sorts share its kernel. */
    const accy_problem offsets = {sizeof offsets, ACCY_SORT, ACCY_STRUCT(accy_key, .type = ACCY_U32),
                                  .layout = ACCY_SEGMENTS, .offset_type = problem->offset_type};
    classes.longer_is_error = false;
    accy_pipeline_stage(p, &list_segments_family,
                        ACCY_STRUCT(accy_instance, .problem = &offsets, SETTINGS(classes)),
                        "class_sizes, members");
    /* Runs are at least half full, but for each class's last tile. */
    accy_pipeline_stage(p, &sort_segments_family, ACCY_STRUCT(accy_instance, .problem = problem),
                        "class_sizes, members, grid = min(rows, n / %u + %u)", TILE_SLOTS / 2,
                        NETWORK_CLASSES);
}

void sort_short_segments(accy_pipeline *p, const accy_problem *problem, bool longer_is_error) {
    const struct shapes shapes = shapes_for(policy_of(p), problem);
    const struct block_shape blocks[LONG_CLASSES] = {shapes.of[SHAPE_FOR_SEGMENTS],
                                                     shapes.of[shapes.count - 1]};
    uint32_t between = capacity_of(blocks[0]), warps = TINY_THREADS / WARP_SIZE;
    bool has_long_classes = shapes.limit > NETWORK_LIMIT;
    struct classes classes = {{LONGEST_BY_NETWORK, between, shapes.limit}, longer_is_error};
    for (uint32_t i = 0; !has_long_classes && i < COUNT(classes.longest); i++)
        classes.longest[i] = NETWORK_LIMIT;
    /* An input that fits one block has few segments that are not tiny, and none that is too long. */
    accy_pipeline_define(p, "listed", "n > min(%u, %u)", shapes.limit,
                         (uint32_t)option_value(problem, OPTION_ON_CHIP_UNLISTED_UP_TO));
    accy_pipeline_define(p, "batch", "min(ceil(rows, multiprocessors * %u), %u)", warps, WARP_SIZE);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "class_sizes", ACCY_U64, "%u", 2 * CLASSES);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "members", ACCY_U64, "listed ? rows : 0");
    ACCY_WHEN (p, "rows && listed") {
        accy_pipeline_fill(p, 0, "class_sizes");
    }
    accy_pipeline_stage(p, &sort_tiny_segments_family,
                        ACCY_STRUCT(accy_instance, TINY_THREADS, .problem = problem, SETTINGS(classes)),
                        "class_sizes, grid = ceil(rows, batch * %u)", warps);
    ACCY_WHEN (p, "rows && listed") {
        sort_listed_by_network(p, problem, classes);
    }
    for (uint32_t i = 0; i < LONG_CLASSES; i++) {
        uint32_t own_class = NETWORK_CLASSES + i;
        const char *unlisted = i ? pipeline_text(p, "n > %u", between)
                                 : pipeline_text(p, "n > %u && n <= %u", LONGEST_UNLISTED_TINY, between);
        accy_pipeline_stage(p, &sort_long_segments_family, SHAPED(blocks[i], SETTINGS(own_class)),
                            "class_sizes, members, grid = min(rows, listed ? %d * n / %u : (%s) * n)",
                            has_long_classes, classes.longest[i] + 1, unlisted);
    }
}

static void describe(accy_pipeline *p, const accy_problem *problem) {
    if (problem->layout != ACCY_SEGMENTS) {
        describe_rows(p, problem);
        return;
    }
    uint32_t limit = on_chip_limit(policy_of(p), problem);
    accy_pipeline_require(
        p,
        pipeline_text(p, "structure on_chip needs a status word, to report a segment of over %u elements",
                      limit),
        "has_status || n <= %u", limit);
    sort_short_segments(p, problem, true);
}

const struct structure on_chip_structure = {
    "on_chip",
    "sorts rows and segments in shared memory: up to 4096 elements, or 16384 if the GPU has room",
    ACCY_SORT,
    describe,
    refuses_compound_keys,
    TAKES(OPTION_ON_CHIP_REACH, OPTION_ON_CHIP_UP_TO, OPTION_ON_CHIP_UNLISTED_UP_TO)};
