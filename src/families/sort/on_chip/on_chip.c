#include "families/sort/on_chip/classes.h"
#include "families/sort/on_chip/rows.h"

#include <inttypes.h>
#include <stdio.h>

/* A tile's rows start within this many elements, so that 32 bits hold the offset of any unit in it. */
enum { TILE_REACH = 1 << 27 };

uint64_t on_chip_limit(const accy_problem *problem) {
    (void)problem;
    return TILE_SLOTS;
}

static const char *refuses(const accy_problem *problem) {
    return problem->key_count > 1 || problem->keys->nulls ? "one key without nulls" : NULL;
}

static void describe_rows(accy_pipeline *p, const accy_problem *problem, uint64_t limit) {
    char message[80], rows_in_tile[256] = "";
    (void)snprintf(message, sizeof message, "structure on_chip takes rows of up to %" PRIu64 " elements",
                   limit);
    accy_pipeline_require(p, message, "!rows || n <= %" PRIu64, limit);
    for (uint32_t run = TILE_SLOTS, used = 0; run > 2; run /= 2)
        used += (uint32_t)snprintf(rows_in_tile + used, sizeof rows_in_tile - used, "n > %u ? %u : ", run / 2,
                                   TILE_SLOTS / run);
    accy_pipeline_define(p, "tile_rows", "min(%s%u, ceil(%" PRIu64 ", max(max(stride, out_stride), 1)))",
                         rows_in_tile, TILE_SLOTS / 2,
                         min_u64(max_u64(structure_option(problem, "reach", TILE_REACH), 1), TILE_REACH));
    /* A count is checked even against a capacity of 0. */
    ACCY_WHEN (p, problem->count_type ? "1" : "total") {
        accy_pipeline_stage(p, &sort_rows_family, ACCY_STRUCT(accy_instance, .problem = problem),
                            "grid = ceil(rows, tile_rows)");
    }
}

static void describe_segments(accy_pipeline *p, const accy_problem *problem, uint64_t limit) {
    /* Classes depend on the offsets alone, so all sorts share these two kernels. */
    const accy_problem offsets = {sizeof offsets, ACCY_SORT, ACCY_STRUCT(accy_key, .type = ACCY_U32),
                                  .layout = ACCY_SEGMENTS, .offset_type = problem->offset_type};
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "class_sizes", ACCY_U64, "%u", 2 * CLASSES);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "members", ACCY_U64, "rows");
    ACCY_WHEN (p, "rows") {
        accy_pipeline_fill(p, 0, "class_sizes");
        for (uint32_t pass = COUNT_CLASSES; pass <= LIST_CLASSES; pass++)
            accy_pipeline_stage(p, &classify_segments_family,
                                ACCY_STRUCT(accy_instance, .problem = &offsets, .variant = pass),
                                "class_sizes, limit = %" PRIu64 "%s", limit,
                                pass == LIST_CLASSES ? ", members" : "");
        /* Runs are at least half full, but for the least class and each class's last tile. */
        accy_pipeline_stage(p, &sort_segments_family, ACCY_STRUCT(accy_instance, .problem = problem),
                            "class_sizes, members, grid = min(rows, n / %u + rows / %u + %u)", TILE_SLOTS / 2,
                            TILE_THREADS, CLASSES);
    }
}

static void describe(accy_pipeline *p, const accy_problem *problem) {
    uint64_t limit = min_u64(structure_option(problem, "limit", UINT64_MAX), on_chip_limit(problem));
    if (problem->layout == ACCY_SEGMENTS)
        describe_segments(p, problem, limit);
    else
        describe_rows(p, problem, limit);
}

const struct structure on_chip_structure = {
    .name = "on_chip",
    .summary = "Sorts rows of up to 4096 elements in shared memory; leaves longer segments untouched",
    .operation = ACCY_SORT,
    .version = 1,
    .options = "limit reach",
    .refuses = refuses,
    .describe = describe};
