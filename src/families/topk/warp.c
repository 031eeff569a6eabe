/* Short rows: a team of lanes holds a row in its registers, and takes out the best element k times. */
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
            write_result(b, problem, row, slot, *taken);
        }
    }
    accy_val end = accy_select(b, present, scalar(b, "k"), 0);
    ACCY_FOLD (b, slot, accy_add(b, row->kept, accy_cast(b, ACCY_U64, member)), end, shape.lanes, NULL, 0) {
        write_fill(b, problem, row, slot);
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
        select_row(b, problem, shape, &row, accy_lt(b, index, rows));
    }
}

TUNED_FAMILY(topk, warp_select, 0, "a few lanes take the best k of a row in registers");

static void describe(accy_pipeline *p, const accy_problem *problem) {
    define_top_k_shape(p, problem);
    accy_pipeline_require(p, "the rows are too long for structure warp", "n <= %u",
                          warp_longest_row(problem));
    for (uint32_t i = 0; i < shape_count(problem); i++) {
        ACCY_WHEN (p, "n >= %u && n <= %u", i ? capacity_of(shapes[i - 1]) + 1 : 0, capacity_of(shapes[i])) {
            accy_pipeline_stage(
                p, &warp_select_family,
                ACCY_STRUCT(accy_instance, .threads = THREADS, .variant = i, .problem = problem),
                "grid = min(ceil(busy_rows, %u), %u)", THREADS / shapes[i].lanes, MAX_GRID);
        }
    }
}

const struct structure top_k_warp = {"warp", "a warp, or part of one, holds each row in its registers",
                                     ACCY_TOP_K, describe};
