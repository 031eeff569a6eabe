/* What the structures of top-k and of order statistics share. Each finds the positions of the elements that a
 * row is asked for, and copies the results from the input by those positions. */
#ifndef ACCY_TOPK_H
#define ACCY_TOPK_H

#include "families/blocks/collective.h"
#include "families/families.h"
#include "families/topk/window.h"

extern const accy_family warp_select_family, block_select_family, block_nth_family, part_select_family,
    join_parts_family, group_best_family, start_search_family, search_pass_family, settle_search_family,
    collect_winners_family, winner_words_family, gather_results_family;
extern const struct structure top_k_warp, top_k_block, top_k_split, top_k_groups, top_k_radix, nth_warp,
    nth_block, nth_radix;

/* The bits of an instance's variant. */
enum {
    LISTED = 1 << 0, /* it serves only the rows in `roster`: a count, then up to `most_listed` indices */
    /* It leaves out the segments below `shortest`, and lists those above `longest` while the roster has room.
     */
    SIFTS = 1 << 1,
    BY_GROUPS = 1 << 2,
    UNSAMPLED = 1 << 3
};

/* ---- The limits of the structures ---- */

/* Of all but "radix": a u32 holds every position, with room for a tile past the end. */
#define LONGEST_BLOCK_ROW 0xffff0000u
uint32_t block_greatest_k(const struct policy *policy, const accy_problem *problem);
uint32_t warp_longest_row(const accy_problem *problem);

/* ---- In a pipeline ---- */

/* Defines
 *   busy_rows  the rows, or 0 if there is nothing to write or to flag
 *   length     that of a row, or the mean of the segments
 *   width      the most results that a row of a top-k can have */
void define_top_k_shape(accy_pipeline *p, const accy_problem *problem);
/* Refuses the shapes that a block cannot serve. */
void require_block_shape(accy_pipeline *p, const accy_problem *problem);

/* Launches the narrowest teams that hold `held` elements, a name in scope. They leave out the segments that
 * are longer than their capacity, for which the second gives an expression. */
void stage_warp_select(accy_pipeline *p, const accy_problem *problem);
const char *warp_capacity(accy_pipeline *p, const accy_problem *problem);
/* A block for each row. `small` is a name in scope, which chooses small blocks. */
void stage_blocks(accy_pipeline *p, const accy_problem *problem, uint32_t variant);
void define_small(accy_pipeline *p, const accy_problem *problem);
/* These two use the whole device. The variant is 0 or LISTED. */
void stage_groups(accy_pipeline *p, const accy_problem *problem, uint32_t variant);
void stage_searches(accy_pipeline *p, const accy_problem *problem, uint32_t variant);

/* The type of a position in the workspace. */
static inline accy_type position_type(const accy_problem *problem) {
    return accy_type_size(problem->index_type) == 4 ? ACCY_U32 : ACCY_U64;
}
/* Writes the results from the intermediate `winners`: `width` positions for each row, in ascending order. */
void stage_results(accy_pipeline *p, const accy_problem *problem);

/* ---- In a kernel ---- */

/* By the first thread. */
void store_once(accy_builder *b, accy_val array, uint32_t index, accy_val value);

/* A row with its u64 index, and the u64 number of results that a top-k gives it. */
struct top_row {
    accy_val index, in, out, length, kept;
};
/* A bad row_k is clamped and flagged. */
struct top_row top_row_at(accy_builder *b, const accy_problem *problem, accy_val index);
/* The u64 rank that a slot of the row asks for. A bad one is flagged, and is not below the row's length. */
accy_val rank_at(accy_builder *b, const accy_problem *problem, const struct top_row *row, accy_val slot);

/* The elements of a row, with u32 positions. */
struct elements {
    const accy_problem *problem;
    struct top_row row;
};
struct source row_source(accy_builder *b, const struct elements *elements);

/* Gives u64 numbers below `count` to the blocks, in turn. */
#define EACH_TASK(b, task, count) \
    for (accy_val task##_limit = (count), *task##_once = &task##_limit; task##_once; task##_once = NULL) \
        ACCY_FOLD (b, task, accy_cast(b, ACCY_U64, accy_block(b)), task##_limit, \
                   accy_cast(b, ACCY_U64, accy_blocks(b)), NULL, 0)

/* The rows that an instance serves have seats: their places in the roster, or their own indices. All u64. */
accy_val seat_count(accy_builder *b, const accy_instance *instance);
struct top_row row_in_seat(accy_builder *b, const accy_instance *instance, accy_val seat);
/* By one thread. False if the roster is full. */
accy_val enlist(accy_builder *b, accy_val index);
/* Gives each row to a block. */
void serve_rows(accy_builder *b, const accy_instance *instance,
                void (*serve)(accy_builder *b, const accy_instance *instance,
                              const struct elements *elements));

/* Several blocks may share a row: the scalar `parts` of them, or so many fewer in a long roster that there
 * are about `most_tasks` in all. `number` is a u32. */
struct task {
    struct top_row row;
    accy_val seat, number;
};
accy_val part_count(accy_builder *b, const accy_instance *instance);
accy_val task_count(accy_builder *b, const accy_instance *instance);
struct task task_at(accy_builder *b, const accy_instance *instance, accy_val task);

/* A slot of the row's output gets the element at `position`, or the fill index. Its score, if not NULL,
 * spares most reads of the key. */
void write_result(accy_builder *b, const accy_problem *problem, const struct top_row *row, accy_val slot,
                  accy_val position, const struct score *score);
void write_fill(accy_builder *b, const accy_problem *problem, const struct top_row *row, accy_val slot);

/* The whole groups of a row, which start where a vector may. All are u32 but `bests`, their best scores. */
struct groups {
    accy_val size, size_bits, head, count, bests;
};
struct groups groups_of(accy_builder *b, const accy_problem *problem, const struct top_row *row,
                        accy_access access);

#endif
