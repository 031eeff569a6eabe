/* What the structures of top-k share. Each finds the positions of a row's best elements, and copies the
 * results from the input by those positions. */
#ifndef ACCY_TOPK_H
#define ACCY_TOPK_H

#include "families/blocks/collective.h"
#include "families/families.h"
#include "families/topk/score.h"

extern const accy_family warp_select_family, block_select_family, group_best_family, digit_pass_family,
    collect_winners_family, winner_words_family, gather_results_family;
extern const struct structure top_k_warp, top_k_block, top_k_groups, top_k_radix;

/* ---- The limits of the structures ---- */

/* Of "block" and "groups": a u32 holds every position, with room for a tile past the end. */
#define LONGEST_BLOCK_ROW 0xffff0000u
uint32_t block_greatest_k(const accy_problem *problem);
uint32_t least_group(const accy_problem *problem);
uint32_t warp_longest_row(const accy_problem *problem);

/* ---- In a pipeline ---- */

/* Defines
 *   busy_rows  the rows, or 0 if there is nothing to write or to flag
 *   length     that of a row, or the mean of the segments
 *   width      the most results that a row can have */
void define_top_k_shape(accy_pipeline *p, const accy_problem *problem);

/* Launches the block kernel, on whole rows or on the groups that `bests` describes. */
void stage_block_select(accy_pipeline *p, const accy_problem *problem, bool by_groups);

/* The type of a position in the workspace. */
static inline accy_type position_type(const accy_problem *problem) {
    return accy_type_size(problem->index_type) == 4 ? ACCY_U32 : ACCY_U64;
}
/* Writes the results from the intermediate `winners`: `width` positions for each row, in ascending order. */
void stage_results(accy_pipeline *p, const accy_problem *problem);

/* ---- In a kernel ---- */

/* A row with its u64 index, and the u64 number of results that it gets. */
struct top_row {
    accy_val index, in, out, length, kept;
};
/* A bad row_k is clamped and flagged. */
struct top_row top_row_at(accy_builder *b, const accy_problem *problem, accy_val index);

/* Gives u64 numbers below `count` to the blocks, in turn. */
#define EACH_TASK(b, task, count) \
    ACCY_FOLD (b, task, accy_cast(b, ACCY_U64, accy_block(b)), count, \
               accy_cast(b, ACCY_U64, accy_blocks(b)), NULL, 0)

/* With the scalar `parts` of blocks to a row: how many tasks there are, and the row and u32 part of one. */
accy_val part_tasks(accy_builder *b);
struct top_row row_of_task(accy_builder *b, const accy_problem *problem, accy_val task, accy_val *part);

/* A slot of the row's output gets the element at `position`, or the fill index. */
void write_result(accy_builder *b, const accy_problem *problem, const struct top_row *row, accy_val slot,
                  accy_val position);
void write_fill(accy_builder *b, const accy_problem *problem, const struct top_row *row, accy_val slot);

/* The whole groups of a row, which start where a vector may. All are u32 but `bests`, their best scores. */
struct groups {
    accy_val size, size_bits, head, count, bests;
};
struct groups groups_of(accy_builder *b, const accy_problem *problem, const struct top_row *row,
                        accy_access access);

/* A bucket of a histogram, the elements in earlier ones, and its own. */
struct bucket {
    accy_val index, before, size;
};
/* The bucket of the `wanted`th element, from 1, given `count` neighbouring sizes in each thread. All fields
 * have the type of `wanted`. It passes two barriers, and needs another before it runs again. */
struct bucket find_bucket(accy_builder *b, const accy_val *sizes, uint32_t count, accy_val wanted);

#endif
