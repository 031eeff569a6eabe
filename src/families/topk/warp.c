/* Short rows: a team of lanes holds a row in its registers, and takes out the best element k times, or
 * bisects for each rank. */
#include "families/topk/topk.h"

enum { THREADS = 128, MOST_ITEMS = 16, MOST_REGISTERS = 64 };

/* An instance's variant is a position in this list. */
static const struct team_shape {
    uint32_t lanes, items;
} shapes[] = {{4, 2}, {8, 4}, {WARP_SIZE, 4}, {WARP_SIZE, 8}, {WARP_SIZE, MOST_ITEMS}};

/* Each probe of a bisection is a sum over the team, so order statistics take narrower ones where they fit. */
static struct team_shape shape_of(const accy_instance *instance) {
    struct team_shape shape = shapes[instance->variant];
    bool narrows = instance->problem->operation == ACCY_NTH && score_words(instance->problem) <= 2;
    return narrows && shape.items < MOST_ITEMS / 2 ? (struct team_shape){shape.lanes / 2, shape.items * 2}
                                                   : shape;
}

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

static accy_val count_below(accy_builder *b, struct team_shape shape, const accy_val *words, accy_val limit) {
    accy_val count = accy_u32(b, 0);
    for (uint32_t i = 0; i < shape.items; i++)
        count = accy_select(b, accy_lt(b, words[i], limit), accy_add(b, count, 1), count);
    return sum_of_team(b, count, shape.lanes);
}

/* The least of the team's words from `floor` up. */
static accy_val least_from(accy_builder *b, struct team_shape shape, const accy_val *words, accy_val floor) {
    accy_val least = accy_u32(b, UINT32_MAX);
    for (uint32_t i = 0; i < shape.items; i++)
        least = accy_select(b, accy_ge(b, words[i], floor), accy_min(b, least, words[i]), least);
    return least_of_lanes(b, least, shape.lanes);
}

/* Bisects for the word at a rank, among those that count; the others are all ones. It tries the hint first,
 * and stops as soon as a probe has exactly `rank` below it. `rank` becomes that among the word's equals. */
static accy_val word_at_rank(accy_builder *b, struct team_shape shape, const accy_val *words,
                             const accy_val *counts, accy_val hint, accy_val *rank) {
    accy_val complement = accy_u32(b, UINT32_MAX), zero = accy_u32(b, 0);
    for (uint32_t i = 0; i < shape.items; i++)
        complement = accy_select(b, counts[i], accy_min(b, complement, accy_not(b, words[i])), complement);
    accy_val first = least_from(b, shape, words, zero),
             last = accy_not(b, least_of_lanes(b, complement, shape.lanes));
    accy_var low = accy_variable(b, first), high = accy_variable(b, last), below = accy_variable(b, zero);
    accy_var probe = accy_variable(b, accy_min(b, accy_max(b, hint, first), last));
    ACCY_LOOP (b, NULL, 0) {
        accy_val from = accy_get(b, low), to = accy_get(b, high), at = accy_get(b, probe);
        accy_val open = accy_and(b, accy_lt(b, from, to), accy_ne(b, accy_get(b, below), *rank));
        accy_while(b, accy_any(b, open));
        accy_val count = count_below(b, shape, words, at),
                 rises = accy_and(b, open, accy_le(b, count, *rank));
        from = accy_select(b, rises, at, from);
        to = accy_select(b, accy_xor(b, open, rises), accy_sub(b, at, 1), to);
        accy_set(b, below, accy_select(b, rises, count, accy_get(b, below)));
        accy_set(b, low, from);
        accy_set(b, high, to);
        accy_set(b, probe, accy_sub(b, to, accy_shr(b, accy_sub(b, to, from), 1)));
    }
    *rank = accy_sub(b, *rank, accy_get(b, below));
    return least_from(b, shape, words, accy_get(b, low));
}

/* Word by word. The hint is for the first. */
static struct score score_at_rank(accy_builder *b, struct team_shape shape, const struct score *scores,
                                  accy_val rank, accy_val hint) {
    struct score found = {scores->words};
    accy_val ties[MOST_ITEMS] = {{0}}, words[MOST_ITEMS] = {{0}};
    for (uint32_t w = 0; w < found.words; w++) {
        for (uint32_t i = 0; i < shape.items; i++) {
            ties[i] = w ? accy_and(b, ties[i], accy_eq(b, words[i], found.word[w - 1]))
                        : accy_ne(b, position_of(&scores[i]), UINT32_MAX);
            words[i] = w ? accy_select(b, ties[i], scores[i].word[w], UINT32_MAX) : scores[i].word[w];
        }
        found.word[w] = word_at_rank(b, shape, words, ties, w ? accy_u32(b, UINT32_MAX) : hint, &rank);
    }
    return found;
}

static void find_ranks(accy_builder *b, const accy_problem *problem, struct team_shape shape,
                       const struct top_row *row, accy_val present) {
    accy_val member = accy_and(b, accy_thread(b), shape.lanes - 1),
             length = accy_cast(b, ACCY_U32, row->length);
    struct score scores[MOST_ITEMS] = {{0}};
    load_row(b, problem, shape, row, member, scores);
    accy_var last_rank = accy_variable(b, length), last_word = accy_variable(b, accy_u32(b, 0));
    ACCY_FOLD (b, slot, accy_u64(b, 0), scalar(b, "k"), 1, NULL, 0) {
        accy_val rank = accy_cast(b, ACCY_U32, accy_min(b, rank_at(b, problem, row, slot), row->length));
        /* One probe mostly finds the same rank again, the next one or the last. */
        accy_val step = accy_sub(b, rank, accy_get(b, last_rank));
        accy_val hint =
            accy_select(b, accy_le(b, step, 1), accy_add(b, accy_get(b, last_word), step), UINT32_MAX);
        struct score found = score_at_rank(b, shape, scores, rank, hint);
        accy_set(b, last_rank, rank);
        accy_set(b, last_word, found.word[0]);
        ACCY_GUARD_DO (b, accy_and(b, present, accy_eq(b, member, 0))) {
            ACCY_GUARD_DO (b, accy_lt(b, rank, length)) {
                write_result(b, problem, row, slot, position_of(&found), &found);
                accy_else(b);
                write_fill(b, problem, row, slot);
            }
        }
    }
}

static void warp_select_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    struct team_shape shape = shape_of(instance);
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
            const accy_instance instance = {sizeof instance, THREADS, .variant = i, .problem = problem};
            accy_pipeline_stage(p, &warp_select_family, &instance, "grid = min(ceil(busy_rows, %u), %u)",
                                THREADS / shape_of(&instance).lanes, MAX_GRID);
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
