#include "families/sort/on_chip/on_chip.h"
#include "families/sort/on_chip/classes.h"

_Static_assert((int)ON_CHIP_LIMIT == TILE_SLOTS, "a row fills a tile at most");

/* With a tile's rows that close, 32 bits hold the offset of any unit in it. */
static void describe_rows(accy_pipeline *p, const accy_problem *problem) {
    accy_pipeline_require(p, "structure on_chip takes rows of up to 4096 elements", "!rows || n <= %u",
                          ON_CHIP_LIMIT);
    const char *rows_in_tile = "";
    for (uint32_t run = TILE_SLOTS; run > 2; run /= 2)
        rows_in_tile = pipeline_text(p, "%sn > %u ? %u : ", rows_in_tile, run / 2, TILE_SLOTS / run);
    accy_pipeline_define(p, "tile_rows", "min(%s%u, ceil(%u, max(max(stride, out_stride), 1)))", rows_in_tile,
                         TILE_SLOTS / 2, (uint32_t)option_value(problem, OPTION_ON_CHIP_REACH));
    /* A count is checked even against a capacity of 0. */
    ACCY_WHEN (p, problem->count_type ? "1" : "total") {
        accy_pipeline_stage(p, &sort_rows_family, ACCY_STRUCT(accy_instance, .problem = problem),
                            "grid = ceil(rows, tile_rows)");
    }
}

void sort_short_segments(accy_pipeline *p, const accy_problem *problem, bool longer_is_error) {
    /* Classes depend on the offsets alone, so all sorts share these two kernels. */
    const accy_problem offsets = {sizeof offsets, ACCY_SORT, ACCY_STRUCT(accy_key, .type = ACCY_U32),
                                  .layout = ACCY_SEGMENTS, .offset_type = problem->offset_type};
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "class_sizes", ACCY_U64, "%u", 2 * CLASSES);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "members", ACCY_U64, "rows");
    ACCY_WHEN (p, "rows") {
        accy_pipeline_fill(p, 0, "class_sizes");
        struct classifying settings = {.longer_is_error = longer_is_error};
        const accy_instance *classify = ACCY_STRUCT(accy_instance, .problem = &offsets, SETTINGS(settings));
        accy_pipeline_stage(p, &classify_segments_family, classify, "class_sizes");
        settings = (struct classifying){.lists = true};
        accy_pipeline_stage(p, &classify_segments_family, classify, "class_sizes, members");
        /* Runs are at least half full, but for the least class and each class's last tile. */
        accy_pipeline_stage(p, &sort_segments_family, ACCY_STRUCT(accy_instance, .problem = problem),
                            "class_sizes, members, grid = min(rows, n / %u + rows / %u + %u)", TILE_SLOTS / 2,
                            TILE_THREADS, CLASSES);
    }
}

static void describe(accy_pipeline *p, const accy_problem *problem) {
    if (problem->layout != ACCY_SEGMENTS) {
        describe_rows(p, problem);
        return;
    }
    accy_pipeline_require(p,
                          "structure on_chip needs a status word, to report a segment of over 4096 elements",
                          "has_status || n <= %u", ON_CHIP_LIMIT);
    sort_short_segments(p, problem, true);
}

const struct structure on_chip_structure = {"on_chip",
                                            "sorts rows and segments of up to 4096 elements in shared memory",
                                            ACCY_SORT,
                                            describe,
                                            refuses_compound_keys,
                                            TAKES(OPTION_ON_CHIP_REACH)};
