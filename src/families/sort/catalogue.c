/* The sorts, and the default choice among them. */
#include "families/sort/multi_key/gather.h"
#include "families/sort/on_chip/on_chip.h"
#include "families/sort/onesweep/radix.h"
#include "families/sort/small/small.h"

#include <inttypes.h>

enum {
    FILTER_FROM = 2048, /* a longer row keeps one block at work for longer than a sample takes */
    MANY_ROWS = 16      /* with fewer, a long row is better spread over several blocks */
};

const char *refuses_compound_keys(const accy_problem *problem) {
    return problem->key_count > 1 || problem->keys->nulls ? "one key, without nulls" : NULL;
}

static void call_when(accy_pipeline *p, const accy_problem *problem, const char *structure,
                      const char *condition) {
    ACCY_WHEN (p, "%s", condition) {
        call_structure(p, problem, structure, "");
    }
}

static void describe_rows(accy_pipeline *p, const accy_problem *problem) {
    const struct sort_policy *policy = &policy_of(p)->sort;
    uint64_t filter = option_or(problem, OPTION_SORT_FILTER_UP_TO, policy->filter_up_to);
    bool can_filter = !filter_structure.refuses(problem);
    accy_pipeline_define(p, "is_small", "total <= %" PRIu64,
                         min_u64(option_or(problem, OPTION_SORT_SMALL_UP_TO, policy->sample_up_to),
                                 sample_up_to(policy_of(p), problem)));
    accy_pipeline_define(p, "filters", "%d && is_small && n > %u && n <= %" PRIu64 " && total <= %" PRIu64,
                         can_filter, FILTER_FROM, filter, 2 * filter);
    accy_pipeline_define(p, "spreads", "n > %u && (rows < %u || n > %u)", NETWORK_LIMIT, MANY_ROWS,
                         on_chip_limit(policy_of(p), problem));
    if (can_filter)
        call_when(p, problem, "filter", "filters");
    call_when(p, problem, "on_chip", "!filters && !spreads");
    call_when(p, problem, "sample", "!filters && spreads && is_small");
    call_when(p, problem, "onesweep", "spreads && !is_small");
}

static void describe_auto(accy_pipeline *p, const accy_problem *problem) {
    if (has_comparator(problem)) {
        call_structure(p, problem, "merge_sort", "");
        return;
    }
    if (refuses_compound_keys(problem)) {
        call_structure(p, problem, "multi_key", "");
        return;
    }
    if (problem->layout == ACCY_SEGMENTS) {
        uint32_t limit = on_chip_limit(policy_of(p), problem);
        sort_short_segments(p, problem, false);
        ACCY_WHEN (p, "n > %u", limit) {
            sort_by_passes(p, problem, limit);
        }
        return;
    }
    describe_rows(p, problem);
}

static const struct structure auto_structure = {
    "auto",
    "picks among the sorts by the shape",
    ACCY_SORT,
    describe_auto,
    TAKES(OPTION_SORT_SMALL_UP_TO, OPTION_SORT_FILTER_UP_TO, OPTION_ON_CHIP_UP_TO),
    .compares = true};

static const accy_family *const families[] = {&onesweep_spans_family,
                                              &onesweep_histogram_family,
                                              &onesweep_pass_family,
                                              &onesweep_depth_family,
                                              &onesweep_bounds_family,
                                              &onesweep_finish_family,
                                              &sort_rows_family,
                                              &sort_long_rows_family,
                                              &sort_tiny_segments_family,
                                              &list_segments_family,
                                              &sort_long_segments_family,
                                              &sort_segments_family,
                                              &gather_words_family,
                                              &gather_column_family,
                                              &write_indices_family,
                                              &filter_buckets_family,
                                              &partition_tiles_family,
                                              &sort_buckets_family,
                                              NULL};
static const struct structure *const structures[] = {&auto_structure,
                                                     &onesweep_structure,
                                                     &on_chip_structure,
                                                     &filter_structure,
                                                     &sample_structure,
                                                     &multi_key_structure,
                                                     NULL};

const struct catalogue sort_catalogue = {families, structures};
