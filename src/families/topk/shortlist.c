#include "families/topk/shortlist.h"
#include "families/blocks/bitonic.h"

/* In a bucket of the counting sort. Past this, comparing each entry with all others costs more than a
 * network. */
enum { CROWD = 256 };

struct score shortlist_entry(accy_builder *b, const struct shortlist *list, accy_val slot) {
    return read_score(b, accy_slice(b, list->entries, slot), list->words, accy_u32(b, list->capacity));
}

void shortlist_write(accy_builder *b, const struct shortlist *list, accy_val slot,
                     const struct score *score) {
    write_score(b, accy_slice(b, list->entries, slot), score, accy_u32(b, list->capacity));
}

struct shortlist shortlist_create(accy_builder *b, const accy_instance *instance) {
    struct shortlist list = {score_words(instance->problem) + 1,
                             shortlist_capacity(instance->threads, instance->k)};
    list.entries = accy_shared(b, "entries", ACCY_U32, list.words * list.capacity);
    list.order = accy_shared(b, "order", ACCY_U16, list.capacity);
    list.count = accy_shared(b, "entry_count", ACCY_U32, 1);
    /* 64 registers a thread are too few for wide scores, and for small blocks that sift. */
    bool needs_more = list.words > 3 || (instance->variant & SIFTS && instance->threads < 512);
    accy_builder_min_blocks(b, (uint32_t)ceil_div(needs_more ? 512 : 1024, instance->threads));
    return list;
}

void shortlist_add(accy_builder *b, const void *context, const struct score *score) {
    const struct shortlist *list = context;
    accy_val slot = accy_atomic(b, ACCY_ATOMIC_ADD, list->count, 0, 1);
    ACCY_GUARD_DO (b, accy_lt(b, slot, list->capacity)) {
        shortlist_write(b, list, slot, score);
    }
}

/* ---- Selecting against a rising threshold ---- */

/* Adds the scores that pass, with one atomic for the warp. */
static void append(accy_builder *b, const struct shortlist *list, const struct score *scores,
                   const accy_val *passes, uint32_t count) {
    accy_val any = passes[0];
    for (uint32_t i = 1; i < count; i++)
        any = accy_or(b, any, passes[i]);
    ACCY_GUARD_DO (b, accy_any(b, any)) {
        accy_val places[SHORTLIST_ITEMS], total = accy_u32(b, 0), first = total;
        for (uint32_t i = 0; i < count; i++) {
            accy_val ballot = accy_ballot(b, passes[i]);
            places[i] = accy_add(b, total, accy_popcount(b, accy_and(b, ballot, accy_lanes_below(b))));
            total = accy_add(b, total, accy_popcount(b, ballot));
        }
        ACCY_GUARD_WITH (b, accy_eq(b, accy_lane(b), 0), &first, 1) {
            first = accy_atomic(b, ACCY_ATOMIC_ADD, list->count, 0, total);
        }
        first = accy_shuffle(b, first, 0);
        for (uint32_t i = 0; i < count; i++) {
            ACCY_GUARD_DO (b, passes[i]) {
                shortlist_write(b, list, accy_add(b, first, places[i]), &scores[i]);
            }
        }
    }
}

static accy_val is_offered(accy_builder *b, const struct score *score, const struct score *limit,
                           accy_val index, accy_val count) {
    return accy_and(b, accy_lt(b, index, count), accy_not(b, scores_before(b, limit, score)));
}

static struct score entry_at(accy_builder *b, const void *list, accy_val slot) {
    return shortlist_entry(b, list, slot);
}

/* Keeps the best `kept` of `count` entries, which are within the limit, and gives the last of them. It works
 * in place: a round writes only to slots that it, or an earlier one, has read. */
static struct score cut(accy_builder *b, const struct shortlist *list, accy_val count, accy_val kept,
                        struct score limit) {
    limit = nth_score(b, &(struct source){count, entry_at, list},
                      (struct window){uniform_score(b, list->words, 0), limit}, count, kept);
    store_once(b, list->count, 0, accy_u32(b, 0));
    ACCY_FOLD (b, first, 0, count, accy_builder_threads(b), NULL, 0) {
        accy_val slot = accy_add(b, first, accy_thread(b));
        struct score entry = shortlist_entry(b, list, accy_min(b, slot, accy_sub(b, count, 1)));
        accy_val stays = is_offered(b, &entry, &limit, slot, count);
        accy_barrier(b);
        append(b, list, &entry, &stays, 1);
    }
    return limit;
}

/* Gives the number of entries afterwards. */
static accy_val offer_tile(accy_builder *b, const struct shortlist *list, const struct source *source,
                           const struct score *limit, accy_val first) {
    struct score scores[SHORTLIST_ITEMS];
    accy_val passes[SHORTLIST_ITEMS], last = accy_sub(b, source->count, 1);
    for (uint32_t i = 0; i < SHORTLIST_ITEMS; i++) {
        accy_val index = accy_add(b, accy_add(b, first, accy_thread(b)), i * accy_builder_threads(b));
        scores[i] = source->score_at(b, source->context, accy_min(b, index, last));
        passes[i] = is_offered(b, &scores[i], limit, index, source->count);
    }
    /* Every thread has read the last count, or finished the last cut. */
    accy_barrier(b);
    append(b, list, scores, passes, SHORTLIST_ITEMS);
    accy_barrier(b);
    return accy_load(b, list->count, 0);
}

void shortlist_select(accy_builder *b, const struct shortlist *list, const struct source *source,
                      accy_val kept, struct score *limit) {
    uint32_t tile_size = accy_builder_threads(b) * SHORTLIST_ITEMS;
    accy_val last_tile = accy_div(b, accy_sub(b, accy_max(b, source->count, 1), 1), tile_size);
    accy_val spare_bits = accy_leading_zeros(b, last_tile), last_step = accy_shr(b, UINT32_MAX, spare_bits);
    accy_val steps = accy_select(b, accy_eq(b, source->count, 0), 0, accy_add(b, last_step, 1));
    accy_val crowded =
        accy_min(b, accy_max(b, accy_mul(b, kept, 2), tile_size / 2), list->capacity - tile_size);
    accy_barrier(b);
    store_once(b, list->count, 0, accy_u32(b, 0));
    ACCY_FOLD (b, step, 0, steps, 1, limit->word, limit->words) {
        /* In order, each tile of ascending input would beat all before it. With the bits of the step
         * reversed, few do. The last tile goes last. */
        accy_val tile = accy_shr(b, accy_reverse_bits(b, step), spare_bits),
                 ends = accy_eq(b, step, last_step);
        ACCY_GUARD_WITH (b, accy_or(b, accy_lt(b, tile, last_tile), ends), limit->word, limit->words) {
            accy_val first = accy_mul(b, accy_min(b, tile, last_tile), tile_size);
            accy_val count = offer_tile(b, list, source, limit, first);
            ACCY_GUARD_WITH (b, accy_gt(b, count, accy_select(b, ends, kept, crowded)), limit->word,
                             limit->words) {
                *limit = cut(b, list, count, kept, *limit);
            }
        }
    }
    accy_barrier(b);
}

/* ---- Ranking ---- */

static void order_entries(accy_builder *b, const void *list, accy_val lower, accy_val upper) {
    struct score x = shortlist_entry(b, list, lower), y = shortlist_entry(b, list, upper);
    ACCY_GUARD_DO (b, scores_before(b, &y, &x)) {
        shortlist_write(b, list, lower, &y);
        shortlist_write(b, list, upper, &x);
    }
}

/* Turns the buckets' sizes into their starts. True if one that may matter is crowded. */
static accy_val find_starts(accy_builder *b, accy_val kept) {
    accy_val cells[MOST_OWN_BUCKETS], sum = accy_u32(b, 0), largest = sum;
    uint32_t count = load_own_buckets(b, cells);
    for (uint32_t i = 0; i < count; i++) {
        sum = accy_add(b, sum, cells[i]);
        largest = accy_max(b, largest, cells[i]);
    }
    accy_val start = block_exclusive_sum(b, sum, accy_shared(b, "bucket_sums", ACCY_U32, WARP_SIZE), NULL);
    accy_val crowded = accy_and(b, accy_gt(b, largest, CROWD), accy_lt(b, start, kept));
    for (uint32_t i = 0; i < count; i++) {
        accy_val size = cells[i];
        cells[i] = start;
        start = accy_add(b, start, size);
    }
    accy_val own = accy_slice(b, block_buckets(b), accy_mul(b, accy_thread(b), count));
    for (uint32_t i = 0; i < count; i += 4)
        accy_store_vector(b, own, i, cells + i, 4);
    return accy_barrier_any(b, crowded);
}

#define EACH_OWN_SLOT(b, slot, count) \
    ACCY_FOLD (b, slot, accy_thread(b), count, accy_builder_threads(b), NULL, 0)

static void rank_in_buckets(accy_builder *b, const struct shortlist *list, const struct scale *scale,
                            accy_val count, accy_val kept, emitter emit, const void *context) {
    accy_val buckets = block_buckets(b);
    EACH_OWN_SLOT (b, slot, count) {
        struct score entry = shortlist_entry(b, list, slot);
        accy_store(b, list->order, accy_atomic(b, ACCY_ATOMIC_ADD, buckets, bucket_of(b, scale, &entry), 1),
                   slot);
    }
    accy_barrier(b);
    EACH_OWN_SLOT (b, place, count) {
        struct score entry = shortlist_entry(b, list, accy_load(b, list->order, place));
        /* Each start has moved to its bucket's end. */
        accy_val bucket = bucket_of(b, scale, &entry), rank = accy_u32(b, 0);
        ACCY_GUARD_WITH (b, accy_ne(b, bucket, 0), &rank, 1) {
            rank = accy_load(b, buckets, accy_sub(b, bucket, 1));
        }
        accy_while(b, accy_lt(b, rank, kept));
        accy_val start = rank, end = accy_load(b, buckets, bucket);
        ACCY_FOLD (b, other_place, start, end, 1, &rank, 1) {
            struct score other = shortlist_entry(b, list, accy_load(b, list->order, other_place));
            rank = accy_add(b, rank, accy_cast(b, ACCY_U32, scores_before(b, &other, &entry)));
        }
        ACCY_GUARD_DO (b, accy_lt(b, rank, kept)) {
            emit(b, context, rank, &entry);
        }
    }
}

/* A counting sort. The buckets span only the entries' own range, so that each holds a few. */
void shortlist_rank(accy_builder *b, const struct shortlist *list, accy_val count, accy_val kept,
                    emitter emit, const void *context) {
    struct box box = empty_box(b, list->words);
    EACH_OWN_SLOT (b, slot, count) {
        widen_box(b, &box, shortlist_entry(b, list, slot));
    }
    clear_buckets(b);
    struct window window = block_window(b, &box);
    struct scale scale = scale_of(b, &window, block_bucket_count(accy_builder_threads(b)));
    EACH_OWN_SLOT (b, slot, count) {
        struct score entry = shortlist_entry(b, list, slot);
        accy_atomic(b, ACCY_ATOMIC_ADD, block_buckets(b), bucket_of(b, &scale, &entry), 1);
    }
    accy_barrier(b);
    ACCY_GUARD_DO (b, accy_not(b, find_starts(b, kept))) {
        rank_in_buckets(b, list, &scale, count, kept, emit, context);
        accy_else(b);
        ACCY_GUARD_DO (b, accy_gt(b, count, kept)) {
            cut(b, list, count, kept, worst_score(b, list->words));
            accy_barrier(b);
        }
        bitonic_sort(b, kept, order_entries, list);
        EACH_OWN_SLOT (b, slot, kept) {
            struct score entry = shortlist_entry(b, list, slot);
            emit(b, context, slot, &entry);
        }
    }
}
