#include "families/topk/topk.h"

enum { WARP_GREATEST_K = 16, SHORTEST_GROUPED_ROW = 16384 };

static void call_when(accy_pipeline *p, const accy_problem *problem, const char *condition,
                      const struct structure *structure) {
    ACCY_WHEN (p, "%s", condition) {
        call_structure(p, problem, structure->name, "%s", "");
    }
}

static void describe_auto(accy_pipeline *p, const accy_problem *problem) {
    define_top_k_shape(p, problem);
    accy_pipeline_define(p, "in_registers", "n <= %u && (n <= %u || k <= %u)", warp_longest_row(problem),
                         WARP_SIZE, WARP_GREATEST_K);
    accy_pipeline_define(p, "on_chip", "width <= %u && n <= %u", block_greatest_k(problem),
                         LONGEST_BLOCK_ROW);
    /* Groups must spare most of the row, or half of it where a block for each row would leave the device
     * idle. */
    accy_pipeline_define(p, "grouped", "length >= max(%u, k * %u * (rows < multiprocessors ? 2 : 16))",
                         SHORTEST_GROUPED_ROW, least_group(problem));
    call_when(p, problem, "in_registers", &top_k_warp);
    call_when(p, problem, "!in_registers && on_chip && !grouped", &top_k_block);
    call_when(p, problem, "on_chip && grouped", &top_k_groups);
    call_when(p, problem, "!on_chip", &top_k_radix);
}

static const struct structure top_k_auto = {"auto", "picks by the rows' length and k", ACCY_TOP_K,
                                            describe_auto};

static const accy_family *const families[] = {
    &warp_select_family,     &block_select_family, &group_best_family,     &digit_pass_family,
    &collect_winners_family, &winner_words_family, &gather_results_family, NULL};
static const struct structure *const structures[] = {&top_k_auto,   &top_k_warp,  &top_k_block,
                                                     &top_k_groups, &top_k_radix, NULL};

const struct catalogue topk_catalogue = {families, structures};
