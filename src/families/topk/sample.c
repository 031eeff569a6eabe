/* One read of a row against a guessed threshold. The row is dealt to its parts in chunks, each of which a
 * warp loads at once. A warp takes a run of its part's chunks, so the warps' first chunks are a sample that
 * is spread over the row, and that has to be read anyway. */
#include "families/topk/shortlist.h"

enum { CELLS = 16, MOST_ITEMS = 32 };

/* A lane's share of a chunk: the cells of its vectors, or else the words of its scores. */
struct chunk {
    accy_var cells[MAX_SCORE_WORDS];
};
_Static_assert((int)CELLS <= MAX_SCORE_WORDS, "a chunk has room for either");

struct stream {
    const accy_problem *problem;
    const struct shortlist *list;
    const struct top_row *row;
    uint32_t vector, items, load_cells; /* elements in a load and in a lane's share, and cells in a load */
    accy_val step;                      /* between the part's chunks */
    accy_var at, left;                  /* the lane's next position, and as an i32 the warp's chunks */
    /* Of a score's first two words. Floats are compared with `edge` instead, unless all of them pass. */
    accy_val threshold, edge, all_pass;
};

static struct stream stream_of(const struct shortlist *list, const struct elements *elements) {
    const accy_problem *problem = elements->problem;
    /* A user's function runs as the keys are loaded, so that it never sees an empty chunk. */
    uint32_t vector = problem->keys->function.build ? 1 : vector_length(problem);
    struct stream s = {problem, list, &elements->row, vector, 1, score_words(problem)};
    if (s.vector > 1) {
        s.items = (uint32_t)min_u64((uint64_t)4 * s.vector, MOST_ITEMS);
        s.load_cells = vector_cells(problem);
    }
    while (s.vector == 1 && 4 * s.items * s.load_cells <= CELLS)
        s.items *= 2;
    return s;
}

static uint32_t cell_count(const struct stream *s) {
    return s->items / s->vector * s->load_cells;
}

/* Then only the few keys that pass need their codes. */
static bool compares_floats(const struct stream *s) {
    const accy_key *key = s->problem->keys;
    return score_is_key(s->problem) && type_in(key->type, (FLOATS | NARROW_FLOATS) & ~FP8) &&
           key->float_order <= ACCY_NAN_LAST;
}

static struct chunk empty_chunk(accy_builder *b, const struct stream *s) {
    struct chunk chunk;
    for (uint32_t i = 0; i < cell_count(s); i++)
        chunk.cells[i] = accy_variable(b, accy_const(b, s->vector == 2 ? ACCY_U64 : ACCY_U32, 0));
    return chunk;
}

/* The warp's chunk that lies so many ahead, if there is one. */
static void load_chunk(accy_builder *b, const struct stream *s, const struct chunk *chunk, uint32_t ahead) {
    ACCY_GUARD_DO (b, accy_gt(b, accy_get(b, s->left), ahead)) {
        accy_val position = accy_fma(b, s->step, ahead, accy_get(b, s->at));
        accy_val first = accy_add(b, s->row->in, accy_cast(b, ACCY_U64, position));
        for (uint32_t i = 0; i < s->items / s->vector; i++) {
            accy_val offset = accy_u32(b, i * s->vector * WARP_SIZE);
            struct score loaded;
            if (s->vector > 1)
                load_cells(b, s->problem, first, offset, loaded.word);
            else
                loaded = load_score(b, s->problem, first, offset);
            for (uint32_t j = 0; j < s->load_cells; j++)
                accy_set(b, chunk->cells[i * s->load_cells + j], loaded.word[j]);
        }
    }
}

/* One of `count` cells, `stride` apart. Registers have no index, so this is a tree of selects. */
static accy_val pick(accy_builder *b, const accy_var *cells, uint32_t count, uint32_t stride,
                     accy_val index) {
    accy_val values[CELLS] = {{0}};
    for (size_t i = 0; i < count; i++)
        values[i] = accy_get(b, cells[i * stride]);
    for (uint32_t bit = 1; bit < count; bit *= 2)
        for (uint32_t i = 0; i < count; i += 2 * bit)
            values[i] = accy_select(b, accy_ne(b, accy_and(b, index, bit), 0), values[i + bit], values[i]);
    return values[0];
}

static accy_val item_bits(accy_builder *b, const struct stream *s, const struct chunk *chunk, accy_val item) {
    uint32_t in_cell = s->vector / s->load_cells;
    accy_val cell = pick(b, chunk->cells, cell_count(s), 1, accy_div(b, item, in_cell));
    return key_in_cell(b, s->problem, cell, accy_rem(b, item, in_cell));
}

static struct score item_score(accy_builder *b, const struct stream *s, const struct chunk *chunk,
                               accy_val item) {
    if (s->vector > 1)
        return score_of_bits(b, s->problem, item_bits(b, s, chunk, item));
    struct score score = {s->load_cells};
    for (uint32_t i = 0; i < score.words; i++)
        score.word[i] = pick(b, chunk->cells + i, s->items, score.words, item);
    return score;
}

/* What is compared of an item: its number, or its score's first two words. */
static accy_val item_lead(accy_builder *b, const struct stream *s, const struct chunk *chunk, uint32_t item) {
    if (compares_floats(s))
        return number_from_bits(b, s->problem->keys->type, item_bits(b, s, chunk, accy_u32(b, item)));
    struct score score = item_score(b, s, chunk, accy_u32(b, item));
    return score_pair(b, &score, accy_u32(b, 0));
}

/* ---- The threshold ---- */

/* The best of a lane's first items speaks for them all, so one value a thread is a large sample. It takes
 * fewer where it would nearly always hold a winner. `chance` becomes that of its holding none. */
static accy_val best_lead(accy_builder *b, const struct stream *s, const struct chunk *chunk,
                          accy_val *chance) {
    const accy_key *key = s->problem->keys;
    accy_op better = compares_floats(s) && key->descending ? ACCY_OP_MAX : ACCY_OP_MIN;
    accy_val share = accy_div(b, accy_cast(b, ACCY_F32, accy_cast(b, ACCY_U32, s->row->kept)),
                              accy_cast(b, ACCY_F32, accy_cast(b, ACCY_U32, s->row->length)));
    accy_val best = item_lead(b, s, chunk, 0), running = best;
    *chance = accy_sub(b, 1, share);
    for (uint32_t items = 2; items <= s->items; items *= 2) {
        accy_val helps = accy_le(b, share, accy_float(b, ACCY_F32, 1.2 / items));
        for (uint32_t i = items / 2; i < items; i++)
            running = accy_op2(b, better, running, item_lead(b, s, chunk, i));
        best = accy_select(b, helps, running, best);
        *chance = accy_select(b, helps, accy_mul(b, *chance, *chance), *chance);
    }
    return compares_floats(s) ? key_code(b, key, (struct raw_key){{bits_from_number(b, key->type, best)}})
                              : best;
}

/* Bisects for a threshold that so many threads' bests reach as hold a winner less than once in a million
 * runs. Where k of them do, it cannot be too tight at all. Gives all ones if the sample is too small to tell.
 */
static accy_val find_threshold(accy_builder *b, const struct stream *s, const struct chunk *chunk,
                               accy_val chunks) {
    accy_val chance, best = best_lead(b, s, chunk, &chance), zero = accy_u32(b, 0);
    accy_val present = accy_gt(b, accy_get(b, s->left), 0);
    accy_val samples = accy_mul(b, accy_min(b, chunks, accy_builder_threads(b) / WARP_SIZE), WARP_SIZE);
    accy_val mean = accy_mul(b, accy_cast(b, ACCY_F32, samples), accy_sub(b, 1, chance));
    accy_val deviation = accy_sqrt(b, accy_mul(b, mean, chance));
    accy_val unlikely = accy_fma(b, deviation, accy_float(b, ACCY_F32, 4.75), mean);
    accy_val least =
        accy_min(b, accy_add(b, accy_cast(b, ACCY_U32, unlikely), 4), accy_cast(b, ACCY_U32, s->row->kept));
    accy_val most = accy_add(b, accy_add(b, least, accy_shr(b, accy_cast(b, ACCY_U32, deviation), 1)), 1);

    struct score lead = uniform_score(b, score_words(s->problem) > 1 ? 2 : 1, 0);
    struct box box = empty_box(b, lead.words);
    ACCY_GUARD_DO (b, present) {
        widen_box(b, &box, with_pair(b, lead, zero, best, 0));
    }
    struct window window = block_window(b, &box);
    accy_val ones = accy_const(b, accy_type_of(b, best), UINT64_MAX), tells = accy_lt(b, least, samples);
    accy_var low = accy_variable(b, accy_select(b, tells, score_pair(b, &window.low, zero), ones));
    accy_var high = accy_variable(b, accy_select(b, tells, score_pair(b, &window.high, zero), ones));
    best = accy_select(b, present, best, ones);
    ACCY_LOOP (b, NULL, 0) {
        accy_val from = accy_get(b, low), to = accy_get(b, high);
        accy_while(b, accy_lt(b, from, to));
        accy_val middle = accy_add(b, from, accy_shr(b, accy_sub(b, to, from), 1));
        accy_val reach = accy_barrier_count(b, accy_le(b, best, middle));
        accy_set(b, high, accy_select(b, accy_lt(b, reach, least), to, middle));
        accy_set(b, low, accy_select(b, accy_le(b, reach, most), accy_add(b, middle, 1), from));
    }
    return accy_get(b, high);
}

static void set_threshold(accy_builder *b, struct stream *s, accy_val threshold) {
    const accy_key *key = s->problem->keys;
    s->threshold = threshold;
    s->all_pass = accy_const(b, ACCY_PRED, 0);
    if (!compares_floats(s))
        return;
    accy_val lost, ones = accy_const(b, code_type(key), UINT64_MAX);
    struct raw_key edge = {{key_from_code(b, key, threshold, &lost)}};
    s->edge = number_from_bits(b, key->type, edge.field[0]);
    s->all_pass = accy_or(b, accy_ne(b, s->edge, s->edge), accy_ne(b, key_code(b, key, edge), threshold));
    s->all_pass = accy_or(b, s->all_pass, accy_eq(b, threshold, ones));
    s->threshold = accy_select(b, s->all_pass, ones, threshold);
}

/* ---- Filtering ---- */

static accy_val passes(accy_builder *b, const struct stream *s, accy_val lead) {
    const accy_key *key = s->problem->keys;
    if (!compares_floats(s))
        return accy_le(b, lead, s->threshold);
    if (!key->descending)
        return accy_le(b, lead, s->edge);
    return key->float_order == ACCY_NAN_LAST ? accy_ge(b, lead, s->edge)
                                             : accy_not(b, accy_lt(b, lead, s->edge));
}

/* With one atomic for the thread. It stops reading once the list has overflowed. */
static void filter_chunk(accy_builder *b, const struct stream *s, const struct chunk *chunk, uint32_t ahead) {
    accy_val mask = accy_select(b, s->all_pass, accy_u32(b, low_bits(s->items)), 0);
    for (uint32_t i = 0; i < s->items; i++)
        mask = accy_select(b, passes(b, s, item_lead(b, s, chunk, i)), accy_or(b, mask, 1u << i), mask);
    ACCY_GUARD_DO (b, accy_ne(b, mask, 0)) {
        accy_val count = accy_popcount(b, mask), at = accy_fma(b, s->step, ahead, accy_get(b, s->at));
        accy_val first = accy_atomic(b, ACCY_ATOMIC_ADD, s->list->count, 0, count),
                 end = accy_add(b, first, count);
        ACCY_GUARD_DO (b, accy_le(b, end, s->list->capacity)) {
            ACCY_FOLD (b, slot, first, end, 1, &mask, 1) {
                accy_val item = accy_sub(b, 31, accy_leading_zeros(b, mask));
                accy_val offset =
                    accy_fma(b, accy_div(b, item, s->vector), s->vector * (WARP_SIZE - 1), item);
                struct score entry = with_position(item_score(b, s, chunk, item), accy_add(b, at, offset));
                shortlist_write(b, s->list, slot, &entry);
                mask = accy_xor(b, mask, accy_shl(b, 1, item));
            }
            accy_else(b);
            accy_set(b, s->left, 0);
        }
    }
    load_chunk(b, s, chunk, ahead + 2);
}

struct score shortlist_sample(accy_builder *b, const struct shortlist *list, const struct elements *elements,
                              accy_val part, accy_val parts, accy_val *count) {
    struct stream s = stream_of(list, elements);
    struct source row = row_source(b, elements);
    uint32_t size = s.items * WARP_SIZE, threads = accy_builder_threads(b), warps = threads / WARP_SIZE;
    accy_val head = accy_min(b, elements_to_vector(b, s.problem, s.row->in), row.count);
    accy_val all_chunks = accy_div(b, accy_sub(b, row.count, head), size),
             later_parts = accy_sub(b, accy_sub(b, parts, 1), part);
    accy_val chunks = accy_div(b, accy_add(b, all_chunks, later_parts), parts);
    accy_val first = accy_div(b, accy_mul(b, warp_index(b), chunks), warps);
    accy_val end = accy_div(b, accy_fma(b, warp_index(b), chunks, chunks), warps);
    s.step = accy_mul(b, parts, size);
    s.at = accy_variable(
        b, accy_fma(b, accy_fma(b, first, parts, part), size, accy_fma(b, accy_lane(b), s.vector, head)));
    s.left = accy_variable(b, accy_cast(b, ACCY_I32, accy_sub(b, end, first)));

    struct chunk even = empty_chunk(b, &s), odd = empty_chunk(b, &s);
    load_chunk(b, &s, &even, 0);
    load_chunk(b, &s, &odd, 1);
    store_once(b, list->count, 0, accy_u32(b, 0));
    set_threshold(b, &s, find_threshold(b, &s, &even, chunks));
    ACCY_LOOP (b, NULL, 0) {
        accy_while(b, accy_gt(b, accy_get(b, s.left), 0));
        filter_chunk(b, &s, &even, 0);
        ACCY_GUARD_DO (b, accy_gt(b, accy_get(b, s.left), 1)) {
            filter_chunk(b, &s, &odd, 1);
        }
        accy_set(b, s.left, accy_sub(b, accy_get(b, s.left), 2));
        accy_set(b, s.at, accy_fma(b, s.step, 2, accy_get(b, s.at)));
    }

    /* The last part takes what lies outside all chunks, so that the loop above checks no bounds. */
    struct score limit =
        with_pair(b, worst_score(b, list->words - 1), accy_u32(b, 0), s.threshold, UINT32_MAX);
    limit = with_position(limit, accy_u32(b, UINT32_MAX - 1));
    accy_val in_chunks = accy_mul(b, all_chunks, size);
    accy_val loose = accy_select(b, accy_eq(b, later_parts, 0), accy_sub(b, row.count, in_chunks), 0);
    ACCY_FOLD (b, i, accy_thread(b), loose, threads, NULL, 0) {
        struct score entry =
            row.score_at(b, row.context, accy_select(b, accy_lt(b, i, head), i, accy_add(b, i, in_chunks)));
        ACCY_GUARD_DO (b, accy_not(b, scores_before(b, &limit, &entry))) {
            shortlist_add(b, list, &entry);
        }
    }
    accy_barrier(b);
    *count = accy_load(b, list->count, 0);
    return limit;
}
