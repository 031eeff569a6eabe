/* Radix select, for any k and any length: the end of the searches of search.h, and their pipeline. A top-k
 * searches for its last winner, and then collects all winners in input order. */
#include "families/topk/search.h"

enum { SETTLE_THREADS = 512, OWN_PARTS = 2, LEAST_ROOM = 2048, ELEMENTS_PER_CANDIDATE = 256 };

/* ---- Settling ---- */

struct settling {
    const accy_problem *problem;
    struct top_row row;
    accy_val candidates, tallies;
    accy_val part, start; /* of the ties: a u32 number and a u64 position */
};

static struct score listed_candidate(accy_builder *b, const void *context, accy_val index) {
    const struct settling *s = context;
    uint32_t words = score_words(s->problem) + 2;
    return read_score(b, accy_slice(b, s->candidates, accy_mul(b, accy_cast(b, ACCY_U64, index), words)),
                      words, accy_u32(b, 1));
}

static struct score part_candidate(accy_builder *b, const void *context, accy_val offset) {
    const struct settling *s = context;
    return with_position(
        with_position(load_score(b, s->problem, accy_add(b, s->row.in, s->start), offset), s->part), offset);
}

static void tally_winner(accy_builder *b, const void *context, const struct score *candidate) {
    const struct settling *s = context;
    accy_atomic(b, ACCY_ATOMIC_ADD, s->tallies, accy_mul(b, candidate->word[candidate->words - 2], 2), 1);
}

static struct window candidate_window(accy_builder *b, const struct search *search, accy_val part[2],
                                      accy_val last_offset) {
    struct window window = search_window(b, search);
    return (struct window){with_position(with_position(window.low, part[0]), accy_u32(b, 0)),
                           with_position(with_position(window.high, part[1]), last_offset)};
}

static struct score settle_listed(accy_builder *b, const struct search *search, const struct settling *s) {
    accy_val count = accy_cast(b, ACCY_U32, accy_load(b, search->state, CANDIDATES));
    accy_val size = accy_cast(b, ACCY_U32, accy_load(b, search->state, SIZE));
    accy_val within = accy_cast(b, ACCY_U32, accy_load(b, search->state, WITHIN)),
             ones = accy_u32(b, UINT32_MAX);
    struct source source = {count, listed_candidate, s};
    struct score found = nth_score(
        b, &source, candidate_window(b, search, (accy_val[]){accy_u32(b, 0), ones}, ones), size, within);
    if (s->problem->operation == ACCY_TOP_K)
        visit_window(b, &source, &(struct window){uniform_score(b, found.words, 0), found}, tally_winner, s);
    return found;
}

/* The tallies tell which part has the wanted one of the ties, so only that is read again. */
static accy_val find_tied_part(accy_builder *b, const struct settling *s, accy_val used, accy_val *within) {
    accy_val scratch = accy_shared(b, "tie_sums", ACCY_U64, WARP_SIZE),
             found = accy_shared(b, "tied_part", ACCY_U32, 2);
    accy_val ties[OWN_PARTS], sum = accy_u64(b, 0), first = accy_mul(b, accy_thread(b), OWN_PARTS);
    for (uint32_t i = 0; i < OWN_PARTS; i++) {
        ties[i] = accy_u64(b, 0);
        ACCY_GUARD_WITH (b, accy_lt(b, accy_add(b, first, i), used), &ties[i], 1) {
            ties[i] = accy_cast(b, ACCY_U64, accy_load(b, s->tallies, accy_fma(b, first, 2, 2 * i + 1)));
        }
        sum = accy_add(b, sum, ties[i]);
    }
    accy_val before = block_exclusive_sum(b, sum, scratch, NULL);
    for (uint32_t i = 0; i < OWN_PARTS; before = accy_add(b, before, ties[i++])) {
        ACCY_GUARD_DO (b, accy_lt(b, before, *within)) {
            accy_val left = accy_sub(b, *within, before), part = accy_add(b, first, i);
            accy_val winners = accy_cast(b, ACCY_U32, accy_min(b, left, ties[i]));
            if (s->problem->operation == ACCY_TOP_K)
                accy_atomic(b, ACCY_ATOMIC_ADD, s->tallies, accy_mul(b, part, 2), winners);
            ACCY_GUARD_DO (b, accy_le(b, left, ties[i])) {
                accy_store_vector(b, found, 0, ((accy_val[]){part, winners}), 2);
            }
        }
    }
    accy_barrier(b);
    *within = accy_load(b, found, 1);
    return accy_load(b, found, 0);
}

static struct score settle_tied(accy_builder *b, const accy_instance *instance, const struct search *search,
                                struct settling s) {
    accy_val within = accy_load(b, search->state, WITHIN);
    s.part = find_tied_part(b, &s, part_of(b, instance, &s.row, accy_u32(b, 0)).used, &within);
    struct part part = part_of(b, instance, &s.row, s.part);
    s.start = part.start;
    return nth_score(b, &(struct source){part.size, part_candidate, &s},
                     candidate_window(b, search, (accy_val[]){s.part, s.part}, part.size), part.size, within);
}

static void settle(accy_builder *b, const accy_instance *instance, const struct search *search,
                   accy_val stage) {
    const accy_problem *problem = instance->problem;
    uint32_t at_once = searches_at_once(problem), words = score_words(problem);
    struct settling s = {problem, row_in_seat(b, instance, accy_div(b, search->number, at_once))};
    s.candidates = candidates_of(b, instance, search, ACCY_READ);
    s.tallies = tallies_of(b, instance, search, ACCY_UPDATE);
    struct score found = worst_score(b, words + 2);
    ACCY_GUARD_WITH (b, accy_eq(b, stage, FOUND_LISTED), found.word, found.words) {
        found = settle_listed(b, search, &s);
        accy_else(b);
        found = settle_tied(b, instance, search, s);
    }
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        if (problem->operation == ACCY_TOP_K) {
            write_score(b, accy_slice(b, search->state, WINDOW), &found, accy_u32(b, 1));
        } else {
            accy_val start = part_of(b, instance, &s.row, found.word[words]).start;
            accy_val slot = accy_add(b, scalar(b, "first_slot"), accy_rem(b, search->number, at_once));
            write_result(b, problem, &s.row, slot,
                         accy_add(b, start, accy_cast(b, ACCY_U64, position_of(&found))), NULL);
        }
    }
}

static void settle_search_body(accy_builder *b, const accy_instance *instance) {
    EACH_TASK (b, number, accy_mul(b, seat_count(b, instance), searches_at_once(instance->problem))) {
        struct search search = search_at(b, instance->problem, number, ACCY_UPDATE);
        accy_val stage = search_stage(b, &search);
        ACCY_GUARD_DO (b, accy_ne(b, stage, NOT_WANTED)) {
            settle(b, instance, &search, stage);
        }
    }
}

TUNED_FAMILY(topk, settle_search, 0, "the element at each rank, among the few that its window holds");

/* ---- Collecting the winners ---- */

static accy_val earlier_winners(accy_builder *b, accy_val tallies, accy_val part) {
    accy_val sum = accy_u64(b, 0);
    ACCY_FOLD (b, other, accy_thread(b), part, SEARCH_THREADS, &sum, 1) {
        sum = accy_add(b, sum, accy_cast(b, ACCY_U64, accy_load(b, tallies, accy_mul(b, other, 2))));
    }
    block_exclusive_sum(b, sum, accy_shared(b, "tally_sums", ACCY_U64, WARP_SIZE), &sum);
    return sum;
}

static void collect_part(accy_builder *b, const accy_instance *instance, const struct task *task,
                         const struct part *part) {
    const accy_problem *problem = instance->problem;
    accy_type type = position_type(problem);
    struct search search = search_at(b, problem, task->seat, ACCY_READ);
    struct score last =
        read_score(b, accy_slice(b, search.state, WINDOW), score_words(problem) + 2, accy_u32(b, 1));
    accy_val tallies = tallies_of(b, instance, &search, ACCY_READ),
             left = accy_load(b, tallies, accy_mul(b, task->number, 2));
    accy_val place = earlier_winners(b, tallies, task->number), written = accy_u32(b, 0);
    place = accy_fma(b, task->row.index, scalar(b, "width"), place);
    accy_val winners = accy_slice(b, accy_param(b, "winners", type, ACCY_WRITE), place);
    accy_val scratch = accy_shared(b, "tile_sums", ACCY_U32, WARP_SIZE);
    ACCY_FOLD (b, first, 0, part->size, SEARCH_TILE, &written, 1) {
        accy_while(b, accy_lt(b, written, left));
        struct tile tile;
        load_search_tile(b, problem, &task->row, part, first, &tile);
        accy_val wins[SEARCH_ITEMS], own = accy_u32(b, 0), total;
        for (uint32_t i = 0; i < SEARCH_ITEMS; i++) {
            struct score candidate =
                with_position(with_position(tile.scores[i], task->number), tile.offsets[i]);
            wins[i] = accy_and(b, tile.present[i], accy_not(b, scores_before(b, &last, &candidate)));
            own = accy_add(b, own, accy_cast(b, ACCY_U32, wins[i]));
        }
        accy_val earlier = block_exclusive_sum(b, own, scratch, &total);
        ACCY_GUARD_DO (b, accy_any(b, accy_ne(b, own, 0))) {
            accy_val slot = accy_add(b, written, accy_shuffle(b, earlier, 0));
            for (uint32_t i = 0; i < SEARCH_ITEMS; i++) {
                accy_val ballot = accy_ballot(b, wins[i]);
                ACCY_GUARD_DO (b, wins[i]) {
                    accy_val position = accy_add(b, part->start, accy_cast(b, ACCY_U64, tile.offsets[i]));
                    accy_store(b, winners,
                               accy_add(b, slot, accy_popcount(b, accy_and(b, ballot, accy_lanes_below(b)))),
                               accy_cast(b, type, position));
                }
                slot = accy_add(b, slot, accy_popcount(b, ballot));
            }
        }
        written = accy_add(b, written, total);
        accy_barrier(b);
    }
    accy_barrier(b);
}

static void collect_winners_body(accy_builder *b, const accy_instance *instance) {
    EACH_TASK (b, index, task_count(b, instance)) {
        struct task task = task_at(b, instance, index);
        struct part part = part_of(b, instance, &task.row, task.number);
        ACCY_GUARD_DO (b, accy_and(b, accy_lt(b, task.number, part.used), accy_ne(b, task.row.kept, 0))) {
            collect_part(b, instance, &task, &part);
        }
    }
}

TUNED_FAMILY(topk, collect_winners, 0, "the positions of each row's best k, in order");

/* ---- The pipeline ---- */

/* One may miss, and one finds that all tie. Each other takes BUCKET_BITS off the window's span, or moves on
 * from a pair of words. */
static uint32_t most_passes(const accy_problem *problem) {
    uint32_t words = score_words(problem);
    return 2 + (uint32_t)ceil_div(words == 1 ? score_bits(problem) : 32 * words, BUCKET_BITS) +
           (words - 1) / 2;
}

void stage_searches(accy_pipeline *p, const accy_problem *problem, uint32_t variant) {
    const accy_instance pass = {sizeof pass, SEARCH_THREADS, .variant = variant, .problem = problem};
    const accy_instance single = {sizeof single, SETTLE_THREADS, .variant = variant, .problem = problem};
    uint32_t at_once = searches_at_once(problem);
    bool segments = problem->layout == ACCY_SEGMENTS;
    accy_pipeline_define(p, "seats", variant ? "most_listed" : "busy_rows");
    /* A part's counts are u32, and settling looks at all of a row's parts at once. Any one segment may be
     * long, so each has many parts, though it may leave them unused. */
    accy_pipeline_define(p, "least_parts", "max(ceil(n, %u), %u)", 1u << 31, segments ? 32 : 1);
    accy_pipeline_define(p, "most_tasks", "seats * least_parts + %u * multiprocessors", segments ? 16 : 4);
    accy_pipeline_define(p, "parts",
                         "max(least_parts, min(min(n / %u, 4 * multiprocessors), %u * multiprocessors / %s))",
                         LEAST_PART_TILES * SEARCH_TILE, segments ? 16 : 4, variant ? "1" : "rows");
    accy_pipeline_define(p, "tasks", "min(seats * parts, most_tasks)");
    /* A roster is seldom full, and its seats share what there is. */
    accy_pipeline_define(p, "room", "seats ? max(%s * min(n, %u), total / %u) : 0",
                         variant ? "min(seats, 8)" : "seats", LEAST_ROOM, ELEMENTS_PER_CANDIDATE);
    accy_pipeline_define(p, "search_count", "seats * %u", at_once);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "searches", ACCY_U64, "search_count * %u",
                         search_cells(problem));
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "tallies", ACCY_U32, "tasks * %u", 2 * at_once);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "candidates", ACCY_U32, "room * %u",
                         at_once * (score_words(problem) + 2));
    ACCY_REPEAT (p, "batch", "seats ? max(ceil(%s, %u), 1) : 0", problem->operation == ACCY_NTH ? "k" : "1",
                 at_once) {
        accy_pipeline_define(p, "first_slot", "batch * %u", at_once);
        accy_pipeline_stage(p, &start_search_family, &single,
                            "searches, roster?, grid = min(search_count, %u)", MAX_GRID);
        ACCY_REPEAT (p, "pass", "%u", most_passes(problem)) {
            accy_pipeline_stage(
                p, &search_pass_family, &pass,
                "searches, tallies, candidates, roster?, grid = min(tasks, 8 * multiprocessors)");
        }
        accy_pipeline_stage(p, &settle_search_family, &single,
                            "searches, tallies, candidates, roster?, grid = min(search_count, %u)", MAX_GRID);
    }
}

static void describe(accy_pipeline *p, const accy_problem *problem) {
    define_top_k_shape(p, problem);
    stage_searches(p, problem, 0);
    if (problem->operation == ACCY_NTH)
        return;
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "winners", position_type(problem), "rows * width");
    accy_pipeline_stage(p, &collect_winners_family,
                        ACCY_STRUCT(accy_instance, .threads = SEARCH_THREADS, .problem = problem),
                        "searches, tallies, winners, grid = min(tasks, 8 * multiprocessors)");
    stage_results(p, problem);
}

const struct structure top_k_radix = {"radix", "radix select on the whole device, then a sort of the winners",
                                      ACCY_TOP_K, describe};
const struct structure nth_radix = {"radix", "radix select on the whole device, for four ranks at a time",
                                    ACCY_NTH, describe};
