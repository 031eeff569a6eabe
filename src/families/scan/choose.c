/* The structure of scan and reduce. Its kernels all group the operands alike, so the choice among them never
 * shows in a result. */
#include "families/scan/chain.h"
#include "families/scan/runs.h"
#include "families/scan/scan.h"

#include <inttypes.h>

enum { PACKED_WARPS = 4 };

static void stage_packed(accy_pipeline *p, const accy_problem *problem) {
    /* As many rows as fill a warp once; of segments, if they have the mean length. */
    accy_pipeline_define(p, "batch_rows", "max(%u / max(ceil(%s, %u), 1), 1)", WARP_SIZE,
                         problem->layout == ACCY_SEGMENTS ? "n / rows" : "n", run_length(problem));
    accy_pipeline_stage(p, &scan_packed_family,
                        ACCY_STRUCT(accy_instance, .threads = PACKED_WARPS * WARP_SIZE, .problem = problem),
                        "grid = max(ceil(rows, batch_rows * %u), 1), " TILE_LIST, PACKED_WARPS);
}

/* A row that fills at most half a tile gets a smaller one, with a turn for each warp. A flat array has only
 * the largest of those. */
static void stage_rows(accy_pipeline *p, const accy_problem *problem, uint32_t threads, uint32_t items,
                       uint64_t packed) {
    uint32_t run = run_length(problem), half = threads * items / 2;
    uint64_t least = 0;
    if (problem->layout == ACCY_ROWS) {
        ACCY_WHEN (p, "n <= longest_packed") {
            stage_packed(p, problem);
        }
        least = packed + 1;
    }
    for (uint32_t size = 2 * WARP_SIZE * run; size <= half; size *= 2) {
        if (problem->layout == ACCY_FLAT && 2 * size <= half)
            continue;
        ACCY_WHEN (p, "n >= %" PRIu64 " && n <= %u", least, size) {
            stage_chain(p, &scan_tiles_family, problem, size / run, run);
        }
        least = size + 1;
    }
    ACCY_WHEN (p, "n >= %" PRIu64, least) {
        stage_chain(p, &scan_tiles_family, problem, threads, items);
    }
}

static void describe(accy_pipeline *p, const accy_problem *problem) {
    /* The tile of a sum that rounds shows in its result, so it is the same on every GPU and in every layout.
     */
    bool is_free = !totals_round(problem), segments = problem->layout == ACCY_SEGMENTS;
    bool is_wide =
        is_free && !segments && total_bytes(problem) == 8 && writes_keys(problem) && !problem->function.build;
    uint32_t most = is_wide ? policy_of(p)->scan.wide_threads : MOST_THREADS_FOR_TWO_TURNS;
    uint64_t tuned = is_free ? option_or(problem, OPTION_SCAN_EXACT_THREADS, most) : most;
    uint32_t threads = (uint32_t)option_or(problem, OPTION_SCAN_THREADS, tuned), run = run_length(problem);
    uint32_t items = threads > most || (is_free && segments) ? run : MOST_TURNS * run;
    uint64_t packed = min_u64(option_value(problem, OPTION_SCAN_PACKED_UP_TO), WARP_SIZE * run);
    bool works_on_nothing = port_type(problem, PORT_TOTALS, 0) || problem->offset_type;
    accy_pipeline_define(p, "longest_packed", "%" PRIu64, packed);
    begin_chain(p, problem, threads * items);
    ACCY_WHEN (p, problem->count_type ? "1" : works_on_nothing ? "rows" : "total") {
        if (segments) {
            stage_packed(p, problem);
            stage_chain(p, &scan_tiles_family, problem, threads, items);
        } else {
            stage_rows(p, problem, threads, items, packed);
        }
    }
}

#define SUMMARY "one pass with look-back between tiles; short rows share warps"
#define SCAN_OPTIONS TAKES(OPTION_SCAN_THREADS, OPTION_SCAN_EXACT_THREADS, OPTION_SCAN_PACKED_UP_TO)

const struct structure scan_structure = {"auto", SUMMARY, ACCY_SCAN, describe, SCAN_OPTIONS};
const struct structure reduce_structure = {"auto", SUMMARY, ACCY_REDUCE, describe, SCAN_OPTIONS};
