/* The default choice among the sorts, by shape, and the candidates that tuning may put in its place. */
#include "families/sort/on_chip/rows.h"
#include "families/sort/onesweep/radix.h"
#include "families/sort/sort.h"

#include <inttypes.h>
#include <stdio.h>

/* Up to here launches cost more than passes, and large tiles would leave most multiprocessors idle. */
enum { FUSED_UP_TO = 1 << 19 };

static bool has_one_plain_key(const accy_problem *problem) {
    return problem->key_count == 1 && !problem->keys->nulls;
}

static void describe_auto(accy_pipeline *p, const accy_problem *problem) {
    if (!has_one_plain_key(problem)) {
        call_structure(p, problem, "multi_key", "");
        return;
    }
    uint64_t on_chip = on_chip_limit(problem), fused = structure_option(problem, "fused_up_to", FUSED_UP_TO);
    if (problem->layout == ACCY_SEGMENTS) {
        char long_ones[48];
        (void)snprintf(long_ones, sizeof long_ones, "onesweep,above=%" PRIu64, on_chip);
        call_structure(p, problem, "on_chip", "");
        ACCY_WHEN (p, "n > %" PRIu64, on_chip) {
            call_structure(p, problem, long_ones, "");
        }
        return;
    }
    ACCY_WHEN (p, "n <= %" PRIu64, on_chip) {
        call_structure(p, problem, "on_chip", "n = min(n, %" PRIu64 ")", on_chip);
    }
    /* The minima change no run. They tell the workspace's sizing how large this branch can get. */
    ACCY_WHEN (p, "n > %" PRIu64 " && total && total <= %" PRIu64, on_chip, fused) {
        call_structure(p, problem, "onesweep_fused",
                       "n = min(n, %" PRIu64 "), rows ?= min(rows, %" PRIu64 ")", fused, fused / on_chip);
    }
    ACCY_WHEN (p, "n > %" PRIu64 " && total > %" PRIu64, on_chip, fused) {
        call_structure(p, problem, "onesweep", "");
    }
}

const struct structure sort_auto_structure = {
    "auto", "picks among the sorts by the shape", ACCY_SORT, 1, "fused_up_to", NULL, describe_auto};

const char *sort_candidate(const accy_problem *problem, uint32_t index) {
    static const char *const candidates[] = {
        "onesweep,ordered=1,hybrid_from=1099511627776",
        "onesweep",
        "onesweep,look_back=4",
        "onesweep,masks=1",
        "onesweep,masks=4",
        "onesweep,masks=2",
        "onesweep,threads=256,blocks=3",
        "onesweep,threads=384,items=12,blocks=3",
        "onesweep,threads=512,items=10,blocks=2",
        "onesweep_fused",
        "onesweep_fused,items=4",
        "onesweep_fused,threads=384,items=12",
    };
    return has_one_plain_key(problem) && problem->layout != ACCY_SEGMENTS && index < COUNT(candidates)
               ? candidates[index]
               : NULL;
}
