/* Segments whose number is in device memory. A scan or reduce reads it by itself. Any other operation gets a
 * copy of the offsets, in which the segments past that number are empty. */
#include "families/blocks/collective.h"
#include "families/scan/scan.h"

static void live_segments_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    accy_val rows = scalar(b, "rows"), live = live_count(b, problem, rows);
    ACCY_FOLD (b, row, grid_thread(b), rows, grid_threads(b), NULL, 0) {
        for (enum port which = PORT_BEGINS; which <= PORT_ENDS; which++) {
            accy_val offset = accy_const(b, problem->offset_type, 0);
            ACCY_GUARD_WITH (b, accy_lt(b, row, live), &offset, 1) {
                offset = accy_load_as(b, port(b, problem, which), row, ACCY_READ_ONLY);
            }
            const char *name = which == PORT_BEGINS ? "live_begins" : "live_ends";
            accy_store(b, accy_param(b, name, problem->offset_type, ACCY_WRITE), row, offset);
        }
    }
}

TUNED_FAMILY(scan, live_segments, ACCY_ANY_GRID, "copies offsets, and empties the segments past their count");

void describe_counted_segments(accy_pipeline *p, const accy_problem *problem) {
    enum { THREADS = 256 };
    accy_problem uncounted = *problem;
    uncounted.count_type = ACCY_NONE;
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "live_begins", problem->offset_type, "rows");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "live_ends", problem->offset_type, "rows");
    accy_pipeline_stage(p, &live_segments_family,
                        ACCY_STRUCT(accy_instance, .threads = THREADS, .problem = problem),
                        "grid = max(ceil(rows, %u), 1), live_begins, live_ends", THREADS);
    call_structure(p, &uncounted, problem->structure, "begins = live_begins, ends = live_ends");
}
