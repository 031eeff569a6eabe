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
                        "grid = ceil(rows, batch_rows * %u), " TILE_LIST, PACKED_WARPS);
}

/* A row that fills at most half a tile gets a smaller block. */
static void stage_rows(accy_pipeline *p, const accy_problem *problem, uint32_t threads, uint64_t packed) {
    ACCY_WHEN (p, "n <= longest_packed") {
        stage_packed(p, problem);
    }
    for (uint32_t fewer = 2 * WARP_SIZE; fewer < threads; fewer *= 2) {
        ACCY_WHEN (p, "n > %" PRIu64 " && n <= %u", packed, fewer * run_length(problem)) {
            stage_chain(p, &scan_tiles_family, problem, fewer);
        }
        packed = (uint64_t)fewer * run_length(problem);
    }
    ACCY_WHEN (p, "n > %" PRIu64, packed) {
        stage_chain(p, &scan_tiles_family, problem, threads);
    }
}

static void describe(accy_pipeline *p, const accy_problem *problem) {
    uint32_t threads = (uint32_t)option_value(problem, OPTION_SCAN_THREADS),
             in_warp = WARP_SIZE * run_length(problem);
    uint64_t packed = min_u64(option_value(problem, OPTION_SCAN_PACKED_UP_TO), in_warp);
    bool works_on_nothing = port_type(problem, PORT_TOTALS, 0) || problem->count_type || problem->offset_type;
    accy_pipeline_define(p, "longest_packed", "%" PRIu64, packed);
    begin_chain(p, problem, threads * run_length(problem), 1, total_bytes(problem));
    ACCY_WHEN (p, works_on_nothing ? "rows" : "total") {
        if (problem->layout == ACCY_SEGMENTS)
            stage_packed(p, problem);
        if (problem->layout == ACCY_ROWS)
            stage_rows(p, problem, threads, packed);
        else
            stage_chain(p, &scan_tiles_family, problem, threads);
    }
}

#define SUMMARY "one pass with look-back between tiles; short rows share warps"
#define SCAN_OPTIONS TAKES(OPTION_SCAN_THREADS, OPTION_SCAN_PACKED_UP_TO)

const struct structure scan_structure = {"auto", SUMMARY, ACCY_SCAN, describe, SCAN_OPTIONS};
const struct structure reduce_structure = {"auto", SUMMARY, ACCY_REDUCE, describe, SCAN_OPTIONS};
