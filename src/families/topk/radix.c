/* Radix select, for any k and any length. Each pass counts one digit of the scores that match the digits
 * found so far, and its last block picks the digit of the kth. The winners are then collected in input order:
 * all that come before those digits, and the first of those that tie. A row is split into `parts`, one a
 * block.
 */
#include "families/topk/topk.h"

enum {
    THREADS = 256,
    ITEMS = 8,
    TILE = THREADS * ITEMS,
    DIGIT_BITS = 11,
    BUCKETS = 1 << DIGIT_BITS,
    WORD_PASSES = 3,
    OWN_BUCKETS = BUCKETS / THREADS
};

/* A row's search, in u64 that start as zeros. The buckets and the arrivals are zero again after each pass. */
enum {
    ARRIVALS = BUCKETS, /* the parts that have added their counts */
    TAKEN,              /* the elements that come before the digits */
    SETTLED,            /* all that tie with the digits win, so more passes would tell nothing */
    DIGITS              /* for each word: the digits, and in the upper half their mask */
};

static uint32_t search_size(const accy_problem *problem) {
    return DIGITS + score_words(problem);
}

static uint32_t last_word_bits(const accy_problem *problem) {
    return (score_bits(problem) - 1) % 32 + 1;
}

/* A block's share of a row, and what is known of the row. */
struct part {
    const accy_problem *problem;
    struct top_row row;
    accy_val task, number, start, size; /* `start` is a u64 position, and `size` a u32 */
    accy_val search, taken;
    struct score digits, mask;
};

static struct part part_at(accy_builder *b, const accy_problem *problem, accy_val task, accy_access access) {
    struct part part = {problem, .task = task, .digits.words = score_words(problem),
                        .mask.words = score_words(problem)};
    part.row = row_of_task(b, problem, task, &part.number);
    accy_val tiles = accy_div(b, accy_add(b, part.row.length, TILE - 1), TILE), parts = scalar(b, "parts");
    accy_val share = accy_mul(b, accy_div(b, accy_add(b, tiles, accy_sub(b, parts, 1)), parts), TILE);
    part.start = accy_min(b, accy_mul(b, accy_cast(b, ACCY_U64, part.number), share), part.row.length);
    part.size = accy_cast(b, ACCY_U32, accy_min(b, share, accy_sub(b, part.row.length, part.start)));
    part.search = accy_slice(b, accy_param(b, "searches", ACCY_U64, access),
                             accy_mul(b, part.row.index, search_size(problem)));
    part.taken = accy_load(b, part.search, TAKEN);
    for (uint32_t i = 0; i < part.digits.words; i++) {
        accy_val both = accy_load(b, part.search, DIGITS + i);
        part.digits.word[i] = accy_cast(b, ACCY_U32, both);
        part.mask.word[i] = accy_cast(b, ACCY_U32, accy_shr(b, both, 32));
    }
    return part;
}

/* A thread's elements of one tile. A warp has neighbouring ones, 32 at a time. */
struct tile {
    struct score scores[ITEMS];
    accy_val offsets[ITEMS], before[ITEMS], ties[ITEMS];
};

static void load_tile(accy_builder *b, const struct part *part, accy_val first, struct tile *tile) {
    accy_val own = accy_add(b, accy_mul(b, warp_index(b), WARP_SIZE * ITEMS), accy_lane(b));
    for (uint32_t i = 0; i < ITEMS; i++) {
        accy_val offset = tile->offsets[i] = accy_add(b, accy_add(b, first, own), i * WARP_SIZE);
        struct score masked = tile->scores[i] =
            load_score(b, part->problem, accy_add(b, part->row.in, part->start),
                       accy_min(b, offset, accy_sub(b, part->size, 1)));
        for (uint32_t w = 0; w < masked.words; w++)
            masked.word[w] = accy_and(b, masked.word[w], part->mask.word[w]);
        accy_val present = accy_lt(b, offset, part->size);
        tile->before[i] = accy_and(b, present, scores_before(b, &masked, &part->digits));
        tile->ties[i] = accy_and(b, present, scores_tie(b, &masked, &part->digits));
    }
}

/* ---- Finding the digits ---- */

/* A word's last digit may overlap the one before it. */
struct digit {
    accy_val word, shift;
};

static struct digit digit_of_pass(accy_builder *b, const accy_problem *problem) {
    accy_val pass = accy_param(b, "pass", ACCY_U32, ACCY_SCALAR), word = accy_div(b, pass, WORD_PASSES);
    accy_val bits = accy_select(b, accy_eq(b, word, score_words(problem) - 1), last_word_bits(problem), 32);
    accy_val known = accy_mul(b, accy_add(b, accy_rem(b, pass, WORD_PASSES), 1), DIGIT_BITS);
    return (struct digit){word, accy_sub(b, bits, accy_min(b, known, bits))};
}

static void count_digits(accy_builder *b, const struct part *part, struct digit digit) {
    accy_val counts = accy_shared(b, "counts", ACCY_U32, BUCKETS), thread = accy_thread(b);
    for (uint32_t i = 0; i < OWN_BUCKETS; i++)
        accy_store(b, counts, accy_add(b, thread, i * THREADS), 0);
    accy_barrier(b);
    ACCY_FOLD (b, first, 0, part->size, TILE, NULL, 0) {
        struct tile tile;
        load_tile(b, part, first, &tile);
        for (uint32_t i = 0; i < ITEMS; i++) {
            ACCY_GUARD_DO (b, tile.ties[i]) {
                accy_val word = score_word(b, &tile.scores[i], digit.word);
                accy_atomic(b, ACCY_ATOMIC_ADD, counts,
                            accy_and(b, accy_shr(b, word, digit.shift), BUCKETS - 1), 1);
            }
        }
    }
    accy_barrier(b);
    ACCY_FOLD (b, bucket, thread, BUCKETS, THREADS, NULL, 0) {
        accy_val count = accy_load(b, counts, bucket);
        ACCY_GUARD_DO (b, accy_ne(b, count, 0)) {
            accy_atomic(b, ACCY_ATOMIC_ADD, part->search, bucket, accy_cast(b, ACCY_U64, count));
        }
    }
}

/* True in one block of the row, which then sees all that the others did. */
static accy_val arrives_last(accy_builder *b, const struct part *part) {
    accy_barrier(b);
    accy_val earlier = draw_ticket(b, accy_slice(b, part->search, ARRIVALS), ACCY_ACQ_REL);
    return accy_eq(b, accy_add(b, earlier, 1), scalar(b, "parts"));
}

static void pick_digit(accy_builder *b, const struct part *part, struct digit digit) {
    accy_val own = accy_slice(b, part->search, accy_mul(b, accy_thread(b), OWN_BUCKETS)), sizes[OWN_BUCKETS];
    for (uint32_t i = 0; i < OWN_BUCKETS; i++)
        sizes[i] = accy_load(b, own, i);
    for (uint32_t i = 0; i < OWN_BUCKETS; i++)
        accy_store(b, own, i, 0);
    struct bucket bucket = find_bucket(b, sizes, OWN_BUCKETS, accy_sub(b, part->row.kept, part->taken));
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        accy_val taken = accy_add(b, part->taken, bucket.before), word = accy_add(b, digit.word, DIGITS);
        accy_val found = accy_or(b, bucket.index, accy_u64(b, (uint64_t)(BUCKETS - 1) << 32));
        accy_val known = accy_load(b, part->search, word);
        accy_store(b, part->search, word, accy_or(b, known, accy_shl(b, found, digit.shift)));
        accy_store(b, part->search, TAKEN, taken);
        accy_store(b, part->search, SETTLED,
                   accy_cast(b, ACCY_U64, accy_eq(b, accy_add(b, taken, bucket.size), part->row.kept)));
        accy_store(b, part->search, ARRIVALS, 0);
    }
}

static void digit_pass_body(accy_builder *b, const accy_instance *instance) {
    struct digit digit = digit_of_pass(b, instance->problem);
    EACH_TASK (b, task, part_tasks(b)) {
        struct part part = part_at(b, instance->problem, task, ACCY_UPDATE);
        accy_val some = accy_and(b, accy_ne(b, part.row.kept, 0), accy_ne(b, part.row.kept, part.row.length));
        ACCY_GUARD_DO (b, accy_and(b, some, accy_eq(b, accy_load(b, part.search, SETTLED), 0))) {
            count_digits(b, &part, digit);
            ACCY_GUARD_DO (b, arrives_last(b, &part)) {
                pick_digit(b, &part, digit);
            }
        }
    }
}

TUNED_FAMILY(topk, digit_pass, 0, "finds one more digit of each row's kth key");

/* ---- Collecting the winners ---- */

enum { BEFORE, TIES, TALLIES }; /* what is counted */
enum { TALLY_ONLY = 1 };

/* Both counts of a thread's tile, in the halves of a u32. */
static accy_val tile_tally(accy_builder *b, const struct tile *tile) {
    accy_val tally = accy_u32(b, 0);
    for (uint32_t i = 0; i < ITEMS; i++)
        tally = accy_add(b, tally,
                         accy_select(b, tile->ties[i], 1 << 16, accy_cast(b, ACCY_U32, tile->before[i])));
    return tally;
}

static accy_val ballot_tally(accy_builder *b, accy_val before, accy_val ties) {
    return accy_add(b, accy_popcount(b, before), accy_shl(b, accy_popcount(b, ties), 16));
}

static void add_tally(accy_builder *b, accy_val *sums, accy_val tally) {
    sums[BEFORE] = accy_add(b, sums[BEFORE], accy_cast(b, ACCY_U64, accy_and(b, tally, 0xffff)));
    sums[TIES] = accy_add(b, sums[TIES], accy_cast(b, ACCY_U64, accy_shr(b, tally, 16)));
}

static void sum_over_block(accy_builder *b, accy_val *sums) {
    accy_val scratch = accy_shared(b, "tally_sums", ACCY_U64, THREADS / WARP_SIZE);
    for (uint32_t i = 0; i < TALLIES; i++) {
        block_exclusive_sum(b, sums[i], scratch, &sums[i]);
        accy_barrier(b);
    }
}

static accy_val tallies_of(accy_builder *b, accy_val task, accy_access access) {
    return accy_slice(b, accy_param(b, "tallies", ACCY_U64, access), accy_mul(b, task, TALLIES));
}

static void tally_part(accy_builder *b, const struct part *part) {
    accy_val sums[TALLIES] = {accy_u64(b, 0), accy_u64(b, 0)};
    ACCY_FOLD (b, first, 0, part->size, TILE, sums, TALLIES) {
        struct tile tile;
        load_tile(b, part, first, &tile);
        add_tally(b, sums, tile_tally(b, &tile));
    }
    sum_over_block(b, sums);
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        accy_store_vector(b, tallies_of(b, part->task, ACCY_WRITE), 0, sums, TALLIES);
    }
}

static void tally_earlier_parts(accy_builder *b, const struct part *part, accy_val *sums) {
    sums[BEFORE] = sums[TIES] = accy_u64(b, 0);
    ACCY_FOLD (b, back, accy_add(b, accy_thread(b), 1), accy_add(b, part->number, 1), THREADS, sums,
               TALLIES) {
        accy_val tallies[TALLIES], task = accy_sub(b, part->task, accy_cast(b, ACCY_U64, back));
        accy_load_vector(b, tallies_of(b, task, ACCY_READ), 0, tallies, TALLIES, ACCY_READ_ONLY);
        for (uint32_t i = 0; i < TALLIES; i++)
            sums[i] = accy_add(b, sums[i], tallies[i]);
    }
    sum_over_block(b, sums);
}

/* How many win, of the elements that these sums count from the start of the row. */
static accy_val winners_among(accy_builder *b, const struct part *part, const accy_val *sums) {
    return accy_add(b, sums[BEFORE], accy_min(b, sums[TIES], accy_sub(b, part->row.kept, part->taken)));
}

/* `sums` counts the elements before the tile, and `tally` those in it before the warp's. */
static void write_winners(accy_builder *b, const struct part *part, const struct tile *tile,
                          const accy_val *sums, accy_val tally) {
    accy_type type = position_type(part->problem);
    accy_val first = accy_mul(b, part->row.index, scalar(b, "width")), below = accy_lanes_below(b);
    accy_val winners = accy_slice(b, accy_param(b, "winners", type, ACCY_WRITE), first);
    for (uint32_t i = 0; i < ITEMS; i++) {
        accy_val before = accy_ballot(b, tile->before[i]), ties = accy_ballot(b, tile->ties[i]);
        accy_val own[TALLIES] = {sums[BEFORE], sums[TIES]};
        add_tally(b, own,
                  accy_add(b, tally, ballot_tally(b, accy_and(b, before, below), accy_and(b, ties, below))));
        accy_val early = accy_lt(b, own[TIES], accy_sub(b, part->row.kept, part->taken));
        ACCY_GUARD_DO (b, accy_or(b, tile->before[i], accy_and(b, tile->ties[i], early))) {
            accy_val position = accy_add(b, part->start, accy_cast(b, ACCY_U64, tile->offsets[i]));
            accy_store(b, winners, winners_among(b, part, own), accy_cast(b, type, position));
        }
        tally = accy_add(b, tally, ballot_tally(b, before, ties));
    }
}

static void collect_part(accy_builder *b, const struct part *part) {
    accy_val scratch = accy_shared(b, "tile_sums", ACCY_U32, THREADS / WARP_SIZE), sums[TALLIES];
    tally_earlier_parts(b, part, sums);
    ACCY_FOLD (b, first, 0, part->size, TILE, sums, TALLIES) {
        accy_while(b, accy_lt(b, winners_among(b, part, sums), part->row.kept));
        struct tile tile;
        load_tile(b, part, first, &tile);
        accy_val own = tile_tally(b, &tile), total, earlier = block_exclusive_sum(b, own, scratch, &total);
        ACCY_GUARD_DO (b, accy_any(b, accy_ne(b, own, 0))) {
            write_winners(b, part, &tile, sums, accy_shuffle(b, earlier, 0));
        }
        add_tally(b, sums, total);
        accy_barrier(b);
    }
}

static void collect_winners_body(accy_builder *b, const accy_instance *instance) {
    EACH_TASK (b, task, part_tasks(b)) {
        struct part part = part_at(b, instance->problem, task, ACCY_READ);
        if (instance->variant == TALLY_ONLY)
            tally_part(b, &part);
        else
            collect_part(b, &part);
    }
}

TUNED_FAMILY(topk, collect_winners, 0, "the positions of each row's best k, in order");

static void describe(accy_pipeline *p, const accy_problem *problem) {
    accy_instance instance = {sizeof instance, THREADS, .problem = problem};
    define_top_k_shape(p, problem);
    /* A part's counts are u32. */
    accy_pipeline_define(p, "parts", "max(max(ceil(n, %u), 1), min(n / %u, 4 * multiprocessors / rows))",
                         1u << 31, 2 * TILE);
    accy_pipeline_define(p, "blocks", "min(busy_rows * parts, %u)", MAX_GRID);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "winners", position_type(problem), "rows * width");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "searches", ACCY_U64, "busy_rows * %u", search_size(problem));
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "tallies", ACCY_U64,
                         "min(rows * parts, rows * ceil(n + 1, %u) + 4 * multiprocessors) * %u", 1u << 31,
                         TALLIES);
    accy_pipeline_fill(p, 0, "searches");
    ACCY_REPEAT (p, "pass", "%u",
                 (score_words(problem) - 1) * WORD_PASSES +
                     (uint32_t)ceil_div(last_word_bits(problem), DIGIT_BITS)) {
        accy_pipeline_stage(p, &digit_pass_family, &instance, "searches, grid = blocks");
    }
    instance.variant = TALLY_ONLY;
    accy_pipeline_stage(p, &collect_winners_family, &instance,
                        "searches, tallies, grid = parts > 1 ? blocks : 0");
    instance.variant = 0;
    accy_pipeline_stage(p, &collect_winners_family, &instance, "searches, tallies, winners, grid = blocks");
    stage_results(p, problem);
}

const struct structure top_k_radix = {"radix", "radix select on the whole device, then a sort of the winners",
                                      ACCY_TOP_K, describe};
