/* From the winners' positions to the results. The winners are in input order, so stable sorts by each word of
 * their scores, the last first, put them in the final one. */
#include "families/blocks/collective.h"
#include "families/topk/topk.h"

enum { THREADS = 256 };

/* Slots are numbered across all rows, `per_row` in each. */
struct slot {
    struct top_row row;
    accy_val in_row, winner;
};

static struct slot slot_at(accy_builder *b, const accy_problem *problem, accy_val number, accy_val per_row,
                           accy_access access) {
    accy_val index = problem->layout == ACCY_FLAT ? accy_u64(b, 0) : accy_div(b, number, per_row);
    struct slot slot = {top_row_at(b, problem, index), accy_sub(b, number, accy_mul(b, index, per_row))};
    accy_val place = accy_add(b, accy_mul(b, index, scalar(b, "width")), slot.in_row);
    slot.winner = accy_slice(b, accy_param(b, "winners", position_type(problem), access), place);
    return slot;
}

#define EACH_SLOT(b, number) \
    ACCY_FOLD (b, number, grid_thread(b), scalar(b, "slots"), grid_threads(b), NULL, 0)

/* The slots that a short row leaves are last, and get the worst word, so they stay last. */
static void winner_words_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    accy_val which = accy_param(b, "word", ACCY_U32, ACCY_SCALAR);
    EACH_SLOT (b, number) {
        struct slot slot = slot_at(b, problem, number, scalar(b, "width"), ACCY_WRITE);
        accy_val word = accy_u32(b, UINT32_MAX);
        ACCY_GUARD_WITH (b, accy_lt(b, slot.in_row, slot.row.kept), &word, 1) {
            struct score score = load_score(b, problem, slot.row.in, accy_load(b, slot.winner, 0));
            word = score_word(b, &score, which);
            accy_else(b);
            accy_store(b, slot.winner, 0, 0);
        }
        accy_store(b, accy_param(b, "words", ACCY_U32, ACCY_WRITE), number, word);
    }
}

TUNED_FAMILY(topk, winner_words, ACCY_ANY_GRID, "32 bits of each winner's keys, to sort by",
             .extent = "slots");

static void gather_results_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    EACH_SLOT (b, number) {
        struct slot slot = slot_at(b, problem, number, scalar(b, "k"), ACCY_READ);
        ACCY_GUARD_DO (b, accy_lt(b, slot.in_row, slot.row.kept)) {
            write_result(b, problem, &slot.row, slot.in_row, accy_load(b, slot.winner, 0), NULL);
            accy_else(b);
            write_fill(b, problem, &slot.row, slot.in_row);
        }
    }
}

TUNED_FAMILY(topk, gather_results, ACCY_ANY_GRID, "copies the winners' keys, values and indices",
             .extent = "slots");

static void sort_winners(accy_pipeline *p, const accy_problem *problem, const accy_instance *instance) {
    accy_key word = {sizeof word, ACCY_U32, .has_bits = 1,
                     .end_bit = (uint32_t)min_u64(score_bits(problem), 32)};
    accy_problem sort = {sizeof sort,
                         ACCY_SORT,
                         &word,
                         .flags = ACCY_IN_PLACE,
                         .value_bytes = accy_type_size(position_type(problem)),
                         .layout = problem->layout == ACCY_FLAT ? ACCY_FLAT : ACCY_ROWS};
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "words", ACCY_U32, "rows * width");
    ACCY_REPEAT (p, "round", "rows * width ? %u : 0", score_words(problem)) {
        accy_pipeline_stage(p, &winner_words_family, instance,
                            "winners, words, word = %u - round, slots = rows * width",
                            score_words(problem) - 1);
        call_structure(p, &sort, NULL,
                       "n = width, stride ?= width, out_stride ?= width, keys_in = words, keys_out = words, "
                       "values_in = winners, values_out = winners");
    }
}

void stage_results(accy_pipeline *p, const accy_problem *problem) {
    accy_instance instance = {sizeof instance, THREADS, .problem = problem};
    if (!(problem->flags & ACCY_UNSORTED))
        sort_winners(p, problem, &instance);
    ACCY_WHEN (p, "rows * k") {
        accy_pipeline_stage(p, &gather_results_family, &instance, "winners, slots = rows * k");
    }
}
