#include "families/topk/topk.h"

/* A warp takes k rounds for a top-k. */
enum { WARP_GREATEST_K = 16 };

static void call_when(accy_pipeline *p, const accy_problem *problem, const char *condition,
                      const char *structure) {
    ACCY_WHEN (p, "%s", condition) {
        call_structure(p, problem, structure, "%s", "");
    }
}

static uint32_t block_up_to(const accy_pipeline *p, const accy_problem *problem) {
    return (uint32_t)option_or(problem, OPTION_SELECT_BLOCK_UP_TO, policy_of(p)->select->block_up_to);
}

static void define_warp_reach(accy_pipeline *p, const accy_problem *problem) {
    uint32_t longest = warp_longest_row(problem);
    accy_pipeline_define(p, "warp_reach", "k <= %u ? %u : %u", WARP_GREATEST_K, longest,
                         (uint32_t)min_u64(longest, WARP_SIZE));
}

/* Each segment goes by its own length: to a few lanes, to a block, or by way of the roster to the whole
 * device. The mean only tells whether there can be enough short ones for a launch of their own, and the
 * kernels' shapes. */
static void describe_ragged(accy_pipeline *p, const accy_problem *problem) {
    define_top_k_shape(p, problem);
    require_block_shape(p, problem);
    define_warp_reach(p, problem);
    define_small(p, problem);
    accy_pipeline_define(p, "held", "min(2 * length, warp_reach)");
    accy_pipeline_define(p, "shortest", "length <= 4 * warp_reach ? %s + 1 : 0", warp_capacity(p, problem));
    accy_pipeline_define(p, "longest",
                         "max(%u / (small || rows < multiprocessors ? 8 : 1), n / (4 * multiprocessors))",
                         block_up_to(p, problem));
    accy_pipeline_define(p, "most_listed", "min(min(busy_rows, n / (longest + 1)), 4 * multiprocessors)");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "roster", ACCY_U64, "most_listed ? most_listed + 1 : 0");
    accy_pipeline_fill(p, 0, "roster");
    ACCY_WHEN (p, "shortest") {
        stage_warp_select(p, problem);
    }
    stage_blocks(p, problem, SIFTS);
    (problem->operation == ACCY_NTH ? stage_searches : stage_groups)(p, problem, LISTED);
}

static const char ragged_summary[] =
    "each segment goes to a few lanes, a block or the whole device, by its length";
static const struct structure top_k_ragged = {
    "ragged", ragged_summary, ACCY_TOP_K, describe_ragged, TAKES(OPTION_SELECT_BLOCK_UP_TO), .untuned = true};
static const struct structure nth_ragged = {
    "ragged", ragged_summary, ACCY_NTH, describe_ragged, TAKES(OPTION_SELECT_BLOCK_UP_TO), .untuned = true};

static void choose_for_rows(accy_pipeline *p, const accy_problem *problem) {
    bool top_k = problem->operation == ACCY_TOP_K;
    const char *shared = top_k ? "split" : "radix";
    uint32_t most = block_up_to(p, problem),
             split_up_to = top_k ? policy_of(p)->select->split_up_to : LONGEST_BLOCK_ROW;
    /* With few rows, a block for each would leave the device idle. That case has its own condition, so that
     * the workspace is sized for few. */
    call_when(p, problem, pipeline_text(p, "n <= (rows < multiprocessors ? %u : %u)", most / 8, most),
              "block");
    call_when(p, problem, pipeline_text(p, "rows < multiprocessors && n > %u && n <= %u", most / 8, most),
              shared);
    call_when(p, problem, pipeline_text(p, "n > %u && n <= %u", most, split_up_to), shared);
    if (top_k)
        call_when(p, problem, pipeline_text(p, "n > %u", split_up_to), "groups");
}

static void describe_auto(accy_pipeline *p, const accy_problem *problem) {
    define_top_k_shape(p, problem);
    define_warp_reach(p, problem);
    accy_pipeline_define(p, "on_chip", "%s <= %u && n <= %u",
                         problem->operation == ACCY_TOP_K ? "width" : "0",
                         block_greatest_k(policy_of(p), problem), LONGEST_BLOCK_ROW);
    call_when(p, problem, "n <= warp_reach", "warp");
    call_when(p, problem, "!on_chip", "radix");
    ACCY_WHEN (p, "n > warp_reach && on_chip") {
        if (problem->layout == ACCY_SEGMENTS)
            call_structure(p, problem, pipeline_text(p, "ragged,block_up_to=%u", block_up_to(p, problem)),
                           "%s", "");
        else
            choose_for_rows(p, problem);
    }
}

static const struct structure top_k_auto = {"auto", "picks by the rows' length and k", ACCY_TOP_K,
                                            describe_auto, TAKES(OPTION_SELECT_BLOCK_UP_TO)};
static const struct structure nth_auto = {"auto", "picks by the rows' length", ACCY_NTH, describe_auto,
                                          TAKES(OPTION_SELECT_BLOCK_UP_TO)};

static const accy_family *const families[] = {&warp_select_family,
                                              &block_select_family,
                                              &block_nth_family,
                                              &part_select_family,
                                              &join_parts_family,
                                              &group_best_family,
                                              &start_search_family,
                                              &search_pass_family,
                                              &settle_search_family,
                                              &collect_winners_family,
                                              &winner_words_family,
                                              &gather_results_family,
                                              NULL};
static const struct structure *const structures[] = {
    &top_k_auto, &top_k_warp, &top_k_block, &top_k_split, &top_k_groups, &top_k_radix, &top_k_ragged,
    &nth_auto,   &nth_warp,   &nth_block,   &nth_radix,   &nth_ragged,   NULL};

const struct catalogue topk_catalogue = {families, structures};
