/* The sorts, and the default choice among them. */
#include "families/sort/multi_key/gather.h"
#include "families/sort/on_chip/on_chip.h"
#include "families/sort/onesweep/radix.h"
#include "families/sort/small/small.h"

#include <inttypes.h>

const char *refuses_compound_keys(const accy_problem *problem) {
    return problem->key_count > 1 || problem->keys->nulls ? "one key, without nulls" : NULL;
}

static void describe_rows(accy_pipeline *p, const accy_problem *problem) {
    const struct sort_policy *policy = &policy_of(p)->sort;
    uint64_t small = min_u64(option_or(problem, OPTION_SORT_SMALL_UP_TO, policy->sample_up_to),
                             sample_up_to(policy_of(p), problem));
    uint64_t filter = option_or(problem, OPTION_SORT_FILTER_UP_TO, policy->filter_up_to);
    ACCY_WHEN (p, "n <= %u", ON_CHIP_LIMIT) {
        call_structure(p, problem, "on_chip", "");
    }
    ACCY_WHEN (p, "n > %u && total && total <= %" PRIu64, ON_CHIP_LIMIT, small) {
        const char *filters = "0";
        if (!filter_structure.refuses(problem)) {
            filters = pipeline_text(p, "n <= %" PRIu64 " && total <= 2 * %" PRIu64, filter, filter);
            ACCY_WHEN (p, "%s", filters) {
                call_structure(p, problem, "filter", "");
            }
        }
        ACCY_WHEN (p, "!(%s)", filters) {
            call_structure(p, problem, "sample", "");
        }
    }
    ACCY_WHEN (p, "n > %u && total > %" PRIu64, ON_CHIP_LIMIT, small) {
        call_structure(p, problem, "onesweep", "");
    }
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
        sort_short_segments(p, problem, false);
        ACCY_WHEN (p, "n > %u", ON_CHIP_LIMIT) {
            sort_by_passes(p, problem, ON_CHIP_LIMIT);
        }
        return;
    }
    describe_rows(p, problem);
}

static const struct structure auto_structure = {"auto",
                                                "picks among the sorts by the shape",
                                                ACCY_SORT,
                                                describe_auto,
                                                TAKES(OPTION_SORT_SMALL_UP_TO, OPTION_SORT_FILTER_UP_TO),
                                                .compares = true};

static const accy_family *const families[] = {&onesweep_spans_family,
                                              &onesweep_histogram_family,
                                              &onesweep_pass_family,

                                              &onesweep_depth_family,
                                              &onesweep_bounds_family,
                                              &onesweep_finish_family,
                                              &sort_rows_family,
                                              &classify_segments_family,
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
