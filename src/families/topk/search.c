/* Starting the searches, and their passes. */
#include "families/topk/search.h"

enum {
    SAMPLE_WORDS = 8192,
    MOST_SAMPLES = 4096,
    LEAST_SAMPLES = 256,
    SPARSITY = 256,
    OWN_BUCKETS = BUCKETS / SEARCH_THREADS
};

struct search search_at(accy_builder *b, const accy_problem *problem, accy_val number, accy_access access) {
    accy_val census = accy_slice(b, accy_param(b, "searches", ACCY_U64, access),
                                 accy_mul(b, number, search_cells(problem)));
    return (struct search){problem, number, census, accy_slice(b, census, census_cells(problem))};
}

accy_val search_stage(accy_builder *b, const struct search *search) {
    return accy_cast(b, ACCY_U32, accy_load(b, search->state, STAGE));
}

struct window search_window(accy_builder *b, const struct search *search) {
    uint32_t words = score_words(search->problem);
    struct window window = {read_score(b, accy_slice(b, search->state, WINDOW), words, accy_u32(b, 1))};
    window.high = read_score(b, accy_slice(b, search->state, WINDOW + words), words, accy_u32(b, 1));
    return window;
}

static void write_window(accy_builder *b, const struct search *search, const struct window *window) {
    write_score(b, accy_slice(b, search->state, WINDOW), &window->low, accy_u32(b, 1));
    write_score(b, accy_slice(b, search->state, WINDOW + window->low.words), &window->high, accy_u32(b, 1));
}

accy_val candidate_room(accy_builder *b, const accy_instance *instance) {
    accy_val seats = seat_count(b, instance);
    return accy_min(b, accy_div(b, scalar(b, "room"), seats), INT32_MAX);
}

accy_val candidates_of(accy_builder *b, const accy_instance *instance, const struct search *search,
                       accy_access access) {
    accy_val cells = accy_mul(b, candidate_room(b, instance), score_words(search->problem) + 2);
    return accy_slice(b, accy_param(b, "candidates", ACCY_U32, access), accy_mul(b, search->number, cells));
}

struct part part_of(accy_builder *b, const accy_instance *instance, const struct top_row *row,
                    accy_val number) {
    accy_val tiles =
        accy_cast(b, ACCY_U32, accy_div(b, accy_add(b, row->length, SEARCH_TILE - 1), SEARCH_TILE));
    accy_val parts = accy_cast(b, ACCY_U32, part_count(b, instance));
    accy_val each =
        accy_max(b, accy_div(b, accy_add(b, tiles, accy_sub(b, parts, 1)), parts), LEAST_PART_TILES);
    accy_val share = accy_mul(b, accy_cast(b, ACCY_U64, each), SEARCH_TILE);
    accy_val start = accy_min(b, accy_mul(b, accy_cast(b, ACCY_U64, number), share), row->length);
    return (struct part){start, accy_cast(b, ACCY_U32, accy_min(b, share, accy_sub(b, row->length, start))),
                         accy_div(b, accy_add(b, tiles, accy_sub(b, each, 1)), each)};
}

accy_val tallies_of(accy_builder *b, const accy_instance *instance, const struct search *search,
                    accy_access access) {
    accy_val first = accy_mul(b, search->number, accy_mul(b, part_count(b, instance), 2));
    return accy_slice(b, accy_param(b, "tallies", ACCY_U32, access), first);
}

void load_search_tile(accy_builder *b, const accy_problem *problem, const struct top_row *row,
                      const struct part *part, accy_val first, struct tile *tile) {
    accy_val own = accy_add(b, first, accy_fma(b, warp_index(b), WARP_SIZE * SEARCH_ITEMS, accy_lane(b)));
    for (uint32_t i = 0; i < SEARCH_ITEMS; i++) {
        accy_val offset = tile->offsets[i] = accy_add(b, own, i * WARP_SIZE);
        tile->present[i] = accy_lt(b, offset, part->size);
        tile->scores[i] = load_score(b, problem, accy_add(b, row->in, part->start),
                                     accy_min(b, offset, accy_sub(b, part->size, 1)));
    }
}

/* ---- Starting ---- */

struct sample {
    uint32_t words, capacity;
    accy_val scores;
};

static struct score sampled_score(accy_builder *b, const void *context, accy_val index) {
    const struct sample *sample = context;
    return with_position(
        read_score(b, accy_slice(b, sample->scores, index), sample->words, accy_u32(b, sample->capacity)),
        index);
}

/* From one element of each of many equal runs: the scores five deviations either side of the wanted one's
 * place. */
static struct window guess_window(accy_builder *b, const accy_problem *problem, const struct top_row *row,
                                  accy_val wanted) {
    uint32_t words = score_words(problem);
    struct sample sample = {words, (uint32_t)min_u64(MOST_SAMPLES, SAMPLE_WORDS / words)};
    sample.scores = accy_shared(b, "sample", ACCY_U32, words * sample.capacity);
    accy_val runs =
        accy_min(b, accy_max(b, accy_div(b, row->length, SPARSITY), LEAST_SAMPLES), sample.capacity);
    runs = accy_min(b, runs, row->length);
    accy_val count = accy_cast(b, ACCY_U32, runs), run = accy_div(b, accy_shl(b, row->length, 16), runs);
    ACCY_FOLD (b, i, accy_thread(b), count, accy_builder_threads(b), NULL, 0) {
        accy_val jitter = accy_cast(b, ACCY_U64, accy_shr(b, accy_mul(b, i, GOLDEN_RATIO), 24));
        accy_val position =
            accy_fma(b, accy_cast(b, ACCY_U64, i), run, accy_shr(b, accy_mul(b, jitter, run), 8));
        struct score score = load_score(b, problem, row->in, accy_shr(b, position, 16));
        write_score(b, accy_slice(b, sample.scores, i), &score, accy_u32(b, sample.capacity));
    }
    accy_val centre = accy_cast(b, ACCY_U32, accy_div(b, accy_mul(b, wanted, runs), row->length));
    accy_val variance = accy_div(b, accy_mul(b, centre, accy_sub(b, count, centre)), count);
    accy_val margin =
        accy_fma(b, accy_cast(b, ACCY_U32, accy_sqrt(b, accy_cast(b, ACCY_F32, variance))), 5, 8);
    accy_val first = accy_sub(b, accy_max(b, centre, accy_add(b, margin, 1)), margin);
    accy_val last = accy_min(b, accy_add(b, centre, margin), count);
    struct score_variable low = score_variable(b, worst_score(b, words)),
                          high = score_variable(b, worst_score(b, words));
    accy_barrier(b);
    ACCY_FOLD (b, end, 0, 2, 1, NULL, 0) {
        struct score score =
            nth_score(b, &(struct source){count, sampled_score, &sample}, whole_window(b, words + 1), count,
                      accy_select(b, accy_eq(b, end, 0), first, last));
        score.words = words;
        set_score(b, &low, get_score(b, &high));
        set_score(b, &high, score);
    }
    return (struct window){get_score(b, &low), get_score(b, &high)};
}

/* From 1, or 0 for none. A slot whose rank is past the row's end is filled here. */
static accy_val wanted_place(accy_builder *b, const accy_problem *problem, const struct top_row *row,
                             accy_val number) {
    if (problem->operation == ACCY_TOP_K)
        return row->kept;
    accy_val slot = accy_add(b, scalar(b, "first_slot"), accy_rem(b, number, searches_at_once(problem)));
    accy_var wanted = accy_variable(b, accy_u64(b, 0));
    ACCY_GUARD_DO (b, accy_lt(b, slot, scalar(b, "k"))) {
        accy_val rank = rank_at(b, problem, row, slot), exists = accy_lt(b, rank, row->length);
        accy_set(b, wanted, accy_select(b, exists, accy_add(b, rank, 1), 0));
        ACCY_GUARD_DO (b, accy_and(b, accy_not(b, exists), accy_eq(b, accy_thread(b), 0))) {
            write_fill(b, problem, row, slot);
        }
    }
    return accy_get(b, wanted);
}

static void start_search_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    uint32_t at_once = searches_at_once(problem);
    EACH_TASK (b, number, accy_mul(b, seat_count(b, instance), at_once)) {
        struct top_row row = row_in_seat(b, instance, accy_div(b, number, at_once));
        struct search search = search_at(b, problem, number, ACCY_WRITE);
        accy_val wanted = wanted_place(b, problem, &row, number), exists = accy_ne(b, wanted, 0);
        ACCY_FOLD (b, cell, accy_thread(b), search_cells(problem), instance->threads, NULL, 0) {
            accy_store(b, search.census, cell, 0);
        }
        accy_barrier(b);
        store_once(b, search.state, STAGE, accy_select(b, exists, accy_u64(b, COUNTING), NOT_WANTED));
        store_once(b, search.state, WANTED, wanted);
        ACCY_GUARD_DO (b, exists) {
            struct window window = guess_window(b, problem, &row, wanted);
            ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
                write_window(b, &search, &window);
            }
        }
    }
}

TUNED_FAMILY(topk, start_search, 0, "guesses a window of keys around each rank, from a sample");

/* ---- Counting ---- */

/* What a block knows of a search, and counts for it. */
struct counter {
    struct search search;
    struct window window;
    struct scale scale;
    struct box box;
    accy_val lists, candidates, census; /* the last is the block's own, in u32 */
    accy_var before, inside;
};

static accy_val block_census(accy_builder *b, const accy_problem *problem, accy_val which) {
    accy_val all = accy_shared(b, "census", ACCY_U32, searches_at_once(problem) * census_cells(problem));
    return accy_slice(b, all, accy_mul(b, which, census_cells(problem)));
}

static struct counter start_counter(accy_builder *b, const accy_instance *instance, struct search search,
                                    uint32_t which) {
    struct counter c = {search, search_window(b, &search)};
    accy_val stage = search_stage(b, &search), over = accy_gt(b, stage, LISTING);
    /* No score is in the window of a search that is over. */
    c.window.low = discard_score(b, over, c.window.low);
    c.window.high = select_score(b, over, uniform_score(b, c.window.low.words, 0), &c.window.high);
    c.scale = scale_of(b, &c.window, BUCKETS);
    c.box = empty_box(b, c.window.low.words);
    c.lists = accy_eq(b, stage, LISTING);
    c.candidates = candidates_of(b, instance, &search, ACCY_WRITE);
    c.census = block_census(b, search.problem, accy_u32(b, which));
    c.before = accy_variable(b, accy_u32(b, 0));
    c.inside = accy_variable(b, accy_u32(b, 0));
    return c;
}

static void count_item(accy_builder *b, const struct counter *c, const struct tile *tile, uint32_t item,
                       accy_val part) {
    const struct score *score = &tile->scores[item];
    accy_val before = accy_and(b, tile->present[item], scores_before(b, score, &c->window.low));
    accy_set(b, c->before, accy_add(b, accy_get(b, c->before), accy_cast(b, ACCY_U32, before)));
    ACCY_GUARD_DO (b, accy_and(b, tile->present[item], in_window(b, &c->window, score))) {
        accy_atomic(b, ACCY_ATOMIC_ADD, c->census, bucket_of(b, &c->scale, score), 1);
        accy_set(b, c->inside, accy_add(b, accy_get(b, c->inside), 1));
        widen_box(b, &c->box, *score);
        ACCY_GUARD_DO (b, c->lists) {
            struct score candidate = with_position(with_position(*score, part), tile->offsets[item]);
            accy_val slot = accy_atomic(b, ACCY_ATOMIC_ADD, c->search.state, CANDIDATES, 1);
            write_score(b, accy_slice(b, c->candidates, accy_mul(b, slot, candidate.words)), &candidate,
                        accy_u32(b, 1));
        }
    }
}

static void add_to_census(accy_builder *b, const struct counter *c, uint32_t cell, accy_var own) {
    accy_val of_warp = accy_op1(b, cell < BOX ? ACCY_OP_WARP_SUM : ACCY_OP_WARP_MAX, accy_get(b, own));
    ACCY_GUARD_DO (b, accy_eq(b, accy_lane(b), 0)) {
        accy_atomic(b, cell < BOX ? ACCY_ATOMIC_ADD : ACCY_ATOMIC_MAX, c->census, cell, of_warp);
    }
}

static void count_part(accy_builder *b, const accy_instance *instance, const struct task *task,
                       const struct part *part) {
    const accy_problem *problem = instance->problem;
    uint32_t at_once = searches_at_once(problem), words = score_words(problem);
    struct counter counters[MOST_SEARCHES];
    for (uint32_t i = 0; i < at_once; i++)
        counters[i] = start_counter(
            b, instance, search_at(b, problem, accy_fma(b, task->seat, at_once, i), ACCY_UPDATE), i);
    ACCY_FOLD (b, cell, accy_thread(b), at_once * census_cells(problem), SEARCH_THREADS, NULL, 0) {
        accy_store(b, block_census(b, problem, accy_u32(b, 0)), cell, 0);
    }
    accy_barrier(b);
    ACCY_FOLD (b, first, 0, part->size, SEARCH_TILE, NULL, 0) {
        struct tile tile;
        load_search_tile(b, problem, &task->row, part, first, &tile);
        for (uint32_t item = 0; item < SEARCH_ITEMS; item++)
            for (uint32_t i = 0; i < at_once; i++)
                count_item(b, &counters[i], &tile, item, task->number);
    }
    for (const struct counter *c = counters; c < counters + at_once; c++) {
        add_to_census(b, c, BEFORE, c->before);
        add_to_census(b, c, INSIDE, c->inside);
        for (uint32_t w = 0; w < words; w++) {
            add_to_census(b, c, BOX + w, c->box.greatest.word[w]);
            add_to_census(b, c, BOX + words + w, c->box.complement.word[w]);
        }
    }
    accy_barrier(b);
}

static void report_census(accy_builder *b, const accy_instance *instance, const struct search *search,
                          const struct task *task) {
    const accy_problem *problem = instance->problem;
    accy_val own = block_census(
        b, problem, accy_cast(b, ACCY_U32, accy_rem(b, search->number, searches_at_once(problem))));
    ACCY_FOLD (b, cell, accy_thread(b), census_cells(problem), SEARCH_THREADS, NULL, 0) {
        accy_val value = accy_cast(b, ACCY_U64, accy_load(b, own, cell));
        ACCY_GUARD_DO (b, accy_ne(b, value, 0)) {
            ACCY_GUARD_DO (b, accy_lt(b, cell, BOX)) {
                accy_atomic(b, ACCY_ATOMIC_ADD, search->census, cell, value);
                accy_else(b);
                accy_atomic(b, ACCY_ATOMIC_MAX, search->census, cell, value);
            }
        }
    }
    ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), 2)) {
        accy_val tally = accy_load(b, own, accy_add(b, accy_thread(b), BEFORE));
        accy_store(b, tallies_of(b, instance, search, ACCY_WRITE),
                   accy_fma(b, task->number, 2, accy_thread(b)), tally);
    }
}

/* ---- Narrowing ---- */

static struct window box_of(accy_builder *b, const struct search *search) {
    uint32_t words = score_words(search->problem);
    struct window box = {read_score(b, accy_slice(b, search->census, BOX + words), words, accy_u32(b, 1))};
    box.high = read_score(b, accy_slice(b, search->census, BOX), words, accy_u32(b, 1));
    for (uint32_t i = 0; i < words; i++)
        box.low.word[i] = accy_not(b, box.low.word[i]);
    return box;
}

/* All the scores on one side of a window. */
static struct window beside(accy_builder *b, const accy_problem *problem, const struct window *window,
                            accy_val below) {
    struct window all = whole_window(b, window->low.words);
    struct score after = neighbour_score(b, window->high, true);
    all.high.word[0] = accy_u32(b, low_bits((uint32_t)min_u64(score_bits(problem), 32)));
    return (struct window){select_score(b, below, all.low, &after),
                           select_score(b, below, neighbour_score(b, window->low, false), &all.high)};
}

static void narrow_search(accy_builder *b, const accy_instance *instance, const struct search *search,
                          const struct task *task) {
    struct window window = search_window(b, search), box = box_of(b, search);
    accy_val stage = search_stage(b, search), wanted = accy_load(b, search->state, WANTED),
             sizes[OWN_BUCKETS];
    accy_val before = accy_load(b, search->census, BEFORE), inside = accy_load(b, search->census, INSIDE);
    accy_val through = accy_add(b, before, inside), below = accy_le(b, wanted, before);
    accy_val hit = accy_and(b, accy_not(b, below), accy_le(b, wanted, through));
    for (uint32_t i = 0; i < OWN_BUCKETS; i++)
        sizes[i] = accy_load(b, search->census, accy_fma(b, accy_thread(b), OWN_BUCKETS, i));
    accy_val outcome[] = {accy_select(b, below, before, accy_sub(b, task->row.length, through)), wanted,
                          wanted};
    accy_val *size = &outcome[0], *within = &outcome[1], *index = &outcome[2];
    ACCY_GUARD_WITH (b, hit, outcome, COUNT(outcome)) {
        struct bucket bucket = find_bucket(b, sizes, OWN_BUCKETS, accy_sub(b, wanted, before));
        *size = bucket.size;
        *within = accy_sub(b, accy_sub(b, wanted, before), bucket.before);
        *index = bucket.index;
    }
    accy_barrier(b);
    ACCY_FOLD (b, cell, accy_thread(b), census_cells(search->problem), SEARCH_THREADS, NULL, 0) {
        accy_store(b, search->census, cell, 0);
    }
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        struct scale scale = scale_of(b, &window, BUCKETS);
        struct window narrow = narrow_window(b, &window, &scale, *index, &box),
                      moved = beside(b, search->problem, &window, below);
        accy_val next =
            accy_select(b, accy_le(b, *size, candidate_room(b, instance)), accy_u64(b, LISTING), COUNTING);
        next = accy_select(b, accy_and(b, hit, scores_tie(b, &box.low, &box.high)), FOUND_TIED, next);
        accy_store(b, search->state, STAGE, accy_select(b, accy_eq(b, stage, LISTING), FOUND_LISTED, next));
        accy_store(b, search->state, WITHIN, *within);
        accy_store(b, search->state, SIZE, *size);
        write_window(b, search,
                     &(struct window){select_score(b, hit, narrow.low, &moved.low),
                                      select_score(b, hit, narrow.high, &moved.high)});
    }
}

typedef void (*search_step)(accy_builder *b, const accy_instance *instance, const struct search *search,
                            const struct task *task);

static void for_open_searches(accy_builder *b, const accy_instance *instance, const struct task *task,
                              accy_val open, search_step step) {
    uint32_t at_once = searches_at_once(instance->problem);
    ACCY_FOLD (b, i, 0, at_once, 1, NULL, 0) {
        ACCY_GUARD_DO (b, accy_ne(b, accy_and(b, accy_shr(b, open, i), 1), 0)) {
            accy_val number = accy_fma(b, task->seat, at_once, accy_cast(b, ACCY_U64, i));
            struct search search = search_at(b, instance->problem, number, ACCY_UPDATE);
            step(b, instance, &search, task);
        }
    }
}

static void search_pass_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    uint32_t at_once = searches_at_once(problem);
    EACH_TASK (b, index, task_count(b, instance)) {
        struct task task = task_at(b, instance, index);
        struct part part = part_of(b, instance, &task.row, task.number);
        accy_val open = accy_u32(b, 0); /* a bit for each search */
        ACCY_GUARD_WITH (b, accy_lt(b, task.number, part.used), &open, 1) {
            for (uint32_t i = 0; i < at_once; i++) {
                struct search search = search_at(b, problem, accy_fma(b, task.seat, at_once, i), ACCY_UPDATE);
                open = accy_select(b, accy_le(b, search_stage(b, &search), LISTING),
                                   accy_or(b, open, 1u << i), open);
            }
        }
        ACCY_GUARD_DO (b, accy_ne(b, open, 0)) {
            count_part(b, instance, &task, &part);
            for_open_searches(b, instance, &task, open, report_census);
            accy_barrier(b);
            /* The last block to arrive sees all that the others did. */
            accy_val state = search_at(b, problem, accy_mul(b, task.seat, at_once), ACCY_UPDATE).state;
            accy_val earlier = draw_ticket(b, accy_slice(b, state, ARRIVALS), ACCY_ACQ_REL);
            ACCY_GUARD_DO (b, accy_eq(b, accy_add(b, accy_cast(b, ACCY_U32, earlier), 1), part.used)) {
                store_once(b, state, ARRIVALS, accy_u64(b, 0));
                for_open_searches(b, instance, &task, open, narrow_search);
            }
        }
    }
}

TUNED_FAMILY(topk, search_pass, 0, "narrows the window of keys around each rank");
