/* Short rows: a team of lanes holds a row in its registers, and takes out the best element k times, or closes
 * in on each rank by random pivots. */
#include "families/topk/topk.h"

enum { THREADS = 128, MOST_ITEMS = 16, MOST_REGISTERS = 64 };

/* An instance's variant is a position in this list. */
static const struct team_shape {
    uint32_t lanes, items;
} shapes[] = {{4, 2}, {8, 4}, {WARP_SIZE, 4}, {WARP_SIZE, 8}, {WARP_SIZE, MOST_ITEMS}};

static uint32_t capacity_of(struct team_shape shape) {
    return shape.lanes * shape.items;
}

static uint32_t shape_count(const accy_problem *problem) {
    uint32_t count = 1;
    while (count < COUNT(shapes) && shapes[count].items * (score_words(problem) + 1) <= MOST_REGISTERS)
        count++;
    return count;
}

uint32_t warp_longest_row(const accy_problem *problem) {
    return capacity_of(shapes[shape_count(problem) - 1]);
}

/* Places past the row's end get the worst score, which no element has, since positions are small. */
static void load_row(accy_builder *b, const accy_problem *problem, struct team_shape shape,
                     const struct top_row *row, accy_val member, struct score *scores) {
    accy_val length = accy_cast(b, ACCY_U32, row->length);
    for (uint32_t i = 0; i < shape.items; i++) {
        accy_val position = accy_add(b, member, i * shape.lanes);
        scores[i] = worst_score(b, score_words(problem) + 1);
        ACCY_GUARD_WITH (b, accy_lt(b, position, length), scores[i].word, scores[i].words) {
            scores[i] = with_position(load_score(b, problem, row->in, position), position);
        }
    }
}

/* What a team's loops carry: the words of its scores, and the position that each lane is to write. */
struct team_state {
    accy_val values[MOST_REGISTERS + 1];
    uint32_t words, items;
};

static accy_val *taken_position(struct team_state *state) {
    return &state->values[(size_t)state->items * state->words];
}

static void pack_scores(struct team_state *state, const struct score *scores) {
    for (size_t i = 0; i < state->items; i++)
        memcpy(state->values + i * state->words, scores[i].word, state->words * sizeof(accy_val));
}

/* Gives the position of the team's best element, and discards it. */
static accy_val take_best(accy_builder *b, struct team_state *state, uint32_t lanes) {
    struct score scores[MOST_ITEMS];
    for (size_t i = 0; i < state->items; i++) {
        scores[i].words = state->words;
        memcpy(scores[i].word, state->values + i * state->words, state->words * sizeof(accy_val));
    }
    struct score best = least_score(b, scores, state->items, lanes);
    for (uint32_t i = 0; i < state->items; i++)
        scores[i] = discard_score(b, accy_eq(b, position_of(&scores[i]), position_of(&best)), scores[i]);
    pack_scores(state, scores);
    return position_of(&best);
}

/* Each lane writes one of every `lanes` results. `present` is false in the teams past the last row. */
static void select_row(accy_builder *b, const accy_problem *problem, struct team_shape shape,
                       const struct top_row *row, accy_val present) {
    accy_val member = accy_and(b, accy_thread(b), shape.lanes - 1);
    accy_val rounds = accy_warp_max(b, accy_cast(b, ACCY_U32, row->kept));
    struct score scores[MOST_ITEMS];
    struct team_state state = {.words = score_words(problem) + 1, .items = shape.items};
    load_row(b, problem, shape, row, member, scores);
    pack_scores(&state, scores);
    accy_val *taken = taken_position(&state);
    ACCY_FOLD (b, first, 0, rounds, shape.lanes, state.values, state.items * state.words) {
        *taken = member;
        ACCY_FOLD (b, round, 0, accy_min(b, accy_sub(b, rounds, first), shape.lanes), 1, state.values,
                   state.items * state.words + 1) {
            *taken = accy_select(b, accy_eq(b, round, member), take_best(b, &state, shape.lanes), *taken);
        }
        accy_val slot = accy_add(b, first, member);
        ACCY_GUARD_DO (b, accy_and(b, present, accy_lt(b, slot, accy_cast(b, ACCY_U32, row->kept)))) {
            write_result(b, problem, row, slot, *taken, NULL);
        }
    }
    accy_val end = accy_select(b, present, scalar(b, "k"), 0);
    ACCY_FOLD (b, slot, accy_add(b, row->kept, accy_cast(b, ACCY_U64, member)), end, shape.lanes, NULL, 0) {
        write_fill(b, problem, row, slot);
    }
}

static accy_val sum_of_team(accy_builder *b, accy_val value, uint32_t lanes) {
    if (lanes == WARP_SIZE)
        return accy_warp_sum(b, value);
    for (uint32_t distance = 1; distance < lanes; distance *= 2)
        value = accy_add(b, value, accy_shuffle_xor(b, value, distance));
    return value;
}

/* Each element that may still be the wanted one has a ticket, all different and below the greatest u32. The
 * least ticket picks the pivot. Gives the position, where the u32 rank is below the length. */
static accy_val position_at_rank(accy_builder *b, struct team_shape shape, const struct score *scores,
                                 accy_val rank, accy_val length) {
    accy_val tickets[MOST_ITEMS + 1], *found = &tickets[shape.items];
    for (uint32_t i = 0; i < shape.items; i++) {
        accy_val position = position_of(&scores[i]);
        accy_val ticket = accy_and(b, accy_mul(b, accy_add(b, position, 1), GOLDEN_RATIO), INT32_MAX);
        tickets[i] = accy_select(b, accy_lt(b, accy_max(b, position, rank), length), ticket, UINT32_MAX);
    }
    *found = accy_u32(b, 0);
    ACCY_LOOP (b, tickets, shape.items + 1) {
        accy_val least = tickets[0], earlier = accy_u32(b, 0), before[MOST_ITEMS];
        for (uint32_t i = 1; i < shape.items; i++)
            least = accy_min(b, least, tickets[i]);
        accy_val drawn = least_of_lanes(b, least, shape.lanes), open = accy_ne(b, drawn, UINT32_MAX);
        accy_while(b, accy_any(b, open));
        struct score pivot = worst_score(b, scores->words);
        for (uint32_t i = 0; i < shape.items; i++)
            pivot = select_score(b, accy_eq(b, tickets[i], drawn), scores[i], &pivot);
        for (uint32_t w = 0; w < pivot.words; w++)
            pivot.word[w] = least_of_lanes(b, pivot.word[w], shape.lanes);
        for (uint32_t i = 0; i < shape.items; i++) {
            before[i] = scores_before(b, &scores[i], &pivot);
            earlier = accy_add(b, earlier, accy_cast(b, ACCY_U32, before[i]));
        }
        earlier = sum_of_team(b, earlier, shape.lanes);
        accy_val hit = accy_eq(b, earlier, rank), lies_before = accy_lt(b, rank, earlier);
        for (uint32_t i = 0; i < shape.items; i++) {
            accy_val drops = accy_or(b, accy_xor(b, before[i], lies_before), accy_eq(b, tickets[i], drawn));
            tickets[i] = accy_select(b, accy_or(b, drops, hit), UINT32_MAX, tickets[i]);
        }
        *found = accy_select(b, open, position_of(&pivot), *found);
    }
    return *found;
}

static void find_ranks(accy_builder *b, const accy_problem *problem, struct team_shape shape,
                       const struct top_row *row, accy_val present) {
    accy_val member = accy_and(b, accy_thread(b), shape.lanes - 1),
             length = accy_cast(b, ACCY_U32, row->length);
    struct score scores[MOST_ITEMS];
    load_row(b, problem, shape, row, member, scores);
    ACCY_FOLD (b, slot, accy_u64(b, 0), scalar(b, "k"), 1, NULL, 0) {
        accy_val rank = accy_cast(b, ACCY_U32, accy_min(b, rank_at(b, problem, row, slot), row->length));
        accy_val position = position_at_rank(b, shape, scores, rank, length);
        ACCY_GUARD_DO (b, accy_and(b, present, accy_eq(b, member, 0))) {
            ACCY_GUARD_DO (b, accy_lt(b, rank, length)) {
                write_result(b, problem, row, slot, position, NULL);
                accy_else(b);
                write_fill(b, problem, row, slot);
            }
        }
    }
}

static void warp_select_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    struct team_shape shape = shapes[instance->variant];
    uint32_t teams = instance->threads / shape.lanes;
    accy_val rows = scalar(b, "rows");
    EACH_TASK (b, task, accy_div(b, accy_add(b, rows, teams - 1), teams)) {
        accy_val team = accy_cast(b, ACCY_U64, accy_div(b, accy_thread(b), shape.lanes));
        accy_val index = accy_add(b, accy_mul(b, task, teams), team);
        struct top_row row = top_row_at(b, problem, accy_min(b, index, accy_sub(b, rows, 1)));
        accy_val fits = accy_le(b, row.length, capacity_of(shape));
        accy_val present = accy_and(b, accy_lt(b, index, rows), fits);
        row.length = accy_select(b, fits, row.length, 0);
        row.kept = accy_select(b, fits, row.kept, 0);
        (problem->operation == ACCY_NTH ? find_ranks : select_row)(b, problem, shape, &row, present);
    }
}

TUNED_FAMILY(topk, warp_select, 0, "a few lanes select from a row in registers");

const char *warp_capacity(accy_pipeline *p, const accy_problem *problem) {
    uint32_t last = shape_count(problem) - 1;
    const char *capacity = "";
    for (uint32_t i = 0; i < last; i++)
        capacity = pipeline_text(p, "%sheld <= %u ? %u : ", capacity, capacity_of(shapes[i]),
                                 capacity_of(shapes[i]));
    return pipeline_text(p, "(%s%u)", capacity, capacity_of(shapes[last]));
}

void stage_warp_select(accy_pipeline *p, const accy_problem *problem) {
    for (uint32_t i = 0; i < shape_count(problem); i++) {
        ACCY_WHEN (p, "held >= %u && held <= %u", i ? capacity_of(shapes[i - 1]) + 1 : 0,
                   capacity_of(shapes[i])) {
            accy_pipeline_stage(
                p, &warp_select_family,
                ACCY_STRUCT(accy_instance, .threads = THREADS, .variant = i, .problem = problem),
                "grid = min(ceil(busy_rows, %u), %u)", THREADS / shapes[i].lanes, MAX_GRID);
        }
    }
}

static void describe(accy_pipeline *p, const accy_problem *problem) {
    define_top_k_shape(p, problem);
    accy_pipeline_require(p, "the rows are too long for structure warp", "n <= %u",
                          warp_longest_row(problem));
    accy_pipeline_define(p, "held", "n");
    stage_warp_select(p, problem);
}

static const char summary[] = "a warp, or part of one, holds each row in its registers";
const struct structure top_k_warp = {"warp", summary, ACCY_TOP_K, describe};
const struct structure nth_warp = {"warp", summary, ACCY_NTH, describe};
