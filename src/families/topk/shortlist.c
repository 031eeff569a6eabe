#include "families/topk/shortlist.h"
#include "families/blocks/bitonic.h"

static struct score read_entry(accy_builder *b, const struct shortlist *list, accy_val slot) {
    return read_score(b, accy_slice(b, list->entries, slot), list->words, list->capacity);
}

static void write_entry(accy_builder *b, const struct shortlist *list, accy_val slot,
                        const struct score *score) {
    write_score(b, accy_slice(b, list->entries, slot), score, list->capacity);
}

accy_val shortlist_position(accy_builder *b, const struct shortlist *list, accy_val slot) {
    return accy_load(b, list->entries, accy_add(b, slot, (list->words - 1) * list->capacity));
}

static accy_val entry_count(accy_builder *b) {
    return accy_shared(b, "entry_count", ACCY_U32, 1);
}

/* A bucket for each thread, zero between passes. */
static accy_val histogram(accy_builder *b) {
    return accy_shared(b, "histogram", ACCY_U32, accy_builder_threads(b));
}

static void store_once(accy_builder *b, accy_val array, accy_val index, accy_val value) {
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        accy_store(b, array, index, value);
    }
}

struct shortlist shortlist_create(accy_builder *b, uint32_t words, uint32_t greatest_k, accy_val kept) {
    struct shortlist list = {words, shortlist_capacity(accy_builder_threads(b), greatest_k), .kept = kept};
    list.entries = accy_shared(b, "entries", ACCY_U32, words * list.capacity);
    list.limit = accy_shared(b, "limit", ACCY_U32, words);
    accy_store(b, histogram(b), accy_thread(b), 0);
    ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), words)) {
        accy_store(b, list.limit, accy_thread(b), UINT32_MAX);
    }
    return list;
}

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
            first = accy_atomic(b, ACCY_ATOMIC_ADD, entry_count(b), 0, total);
        }
        first = accy_shuffle(b, first, 0);
        for (uint32_t i = 0; i < count; i++) {
            ACCY_GUARD_DO (b, passes[i]) {
                write_entry(b, list, accy_add(b, first, places[i]), &scores[i]);
            }
        }
    }
}

/* ---- Cutting the list ---- */

/* The search for the limit, a word at a time. Candidates are the entries that tie with it in all earlier
 * words; each thread has a bit for each of its own. The limit's word is from `low` to `high`. `wanted` of the
 * candidates in that range are to stay, or all if it is 0. */
enum { LOW, HIGH, WANTED, CANDIDATES, SEARCH_STATE };

static accy_val bit_of_slot(accy_builder *b, accy_val slot) {
    return accy_shl(b, 1, accy_div(b, slot, accy_builder_threads(b)));
}

#define EACH_OWN_SLOT(b, slot, count, carried, carried_count) \
    ACCY_FOLD (b, slot, accy_thread(b), count, accy_builder_threads(b), carried, carried_count)

static accy_val is_candidate(accy_builder *b, const accy_val *search, accy_val slot) {
    return accy_ne(b, accy_and(b, search[CANDIDATES], bit_of_slot(b, slot)), 0);
}

/* Starting from the words' true range skips the bits that they share, so equal and close keys cost little. */
static void find_range(accy_builder *b, accy_val words, accy_val count, accy_val *search) {
    accy_val ends = accy_shared(b, "range_ends", ACCY_U32, 2 * WARP_SIZE);
    search[LOW] = accy_u32(b, UINT32_MAX);
    search[HIGH] = accy_u32(b, 0);
    EACH_OWN_SLOT (b, slot, count, search, 2) {
        accy_val word = accy_load(b, words, slot), counts = is_candidate(b, search, slot);
        search[LOW] = accy_select(b, counts, accy_min(b, search[LOW], word), search[LOW]);
        search[HIGH] = accy_select(b, counts, accy_max(b, search[HIGH], word), search[HIGH]);
    }
    search[LOW] = accy_warp_min(b, search[LOW]);
    search[HIGH] = accy_warp_max(b, search[HIGH]);
    ACCY_GUARD_DO (b, accy_eq(b, accy_lane(b), 0)) {
        accy_store_vector(b, ends, accy_mul(b, warp_index(b), 2), search, 2);
    }
    accy_barrier(b);
    accy_val warp = accy_and(b, accy_lane(b), accy_builder_threads(b) / WARP_SIZE - 1);
    accy_load_vector(b, ends, accy_mul(b, warp, 2), search, 2, ACCY_PLAIN);
    search[LOW] = accy_warp_min(b, search[LOW]);
    search[HIGH] = accy_warp_max(b, search[HIGH]);
    accy_barrier(b);
}

static void narrow_range(accy_builder *b, accy_val words, accy_val count, accy_val *search) {
    accy_val spread = accy_sub(b, search[HIGH], search[LOW]), buckets = histogram(b);
    accy_val shift = accy_sub(b, 32, accy_leading_zeros(b, accy_div(b, spread, accy_builder_threads(b))));
    EACH_OWN_SLOT (b, slot, count, NULL, 0) {
        accy_val offset = accy_sub(b, accy_load(b, words, slot), search[LOW]);
        ACCY_GUARD_DO (b, accy_and(b, is_candidate(b, search, slot), accy_le(b, offset, spread))) {
            accy_atomic(b, ACCY_ATOMIC_ADD, buckets, accy_shr(b, offset, shift), 1);
        }
    }
    accy_barrier(b);
    accy_val size = accy_load(b, buckets, accy_thread(b));
    accy_store(b, buckets, accy_thread(b), 0);
    struct bucket bucket = find_bucket(b, &size, 1, search[WANTED]);
    accy_val start = accy_shl(b, bucket.index, shift), wanted = accy_sub(b, search[WANTED], bucket.before);
    accy_val end = accy_add(b, start, accy_sub(b, accy_shl(b, 1, shift), 1));
    search[HIGH] = accy_add(b, search[LOW], accy_min(b, end, spread));
    search[LOW] = accy_add(b, search[LOW], start);
    search[WANTED] = accy_select(b, accy_eq(b, wanted, bucket.size), 0, wanted);
}

/* Sets a limit that exactly `kept` of the `count` entries are within. */
static void tighten_limit(accy_builder *b, const struct shortlist *list, accy_val count) {
    accy_val ones = accy_u32(b, UINT32_MAX), search[SEARCH_STATE] = {ones, ones, list->kept, ones};
    ACCY_FOLD (b, w, 0, list->words, 1, search, SEARCH_STATE) {
        accy_val words = accy_slice(b, list->entries, accy_mul(b, w, list->capacity));
        search[LOW] = search[HIGH] = ones;
        ACCY_GUARD_WITH (b, accy_ne(b, search[WANTED], 0), search, 2) {
            find_range(b, words, count, search);
        }
        ACCY_LOOP (b, search, CANDIDATES) {
            accy_while(b, accy_and(b, accy_ne(b, search[WANTED], 0), accy_lt(b, search[LOW], search[HIGH])));
            narrow_range(b, words, count, search);
        }
        store_once(b, list->limit, w, search[HIGH]);
        EACH_OWN_SLOT (b, slot, accy_select(b, accy_ne(b, search[WANTED], 0), count, 0), search + CANDIDATES,
                       1) {
            accy_val differs = accy_ne(b, accy_load(b, words, slot), search[HIGH]);
            search[CANDIDATES] = accy_and(b, search[CANDIDATES],
                                          accy_not(b, accy_select(b, differs, bit_of_slot(b, slot), 0)));
        }
    }
}

static accy_val is_offered(accy_builder *b, const struct score *score, const struct score *limit,
                           accy_val index, accy_val count) {
    return accy_and(b, accy_lt(b, index, count), accy_not(b, scores_before(b, limit, score)));
}

/* In place: a round writes only to slots that it, or an earlier one, has read. */
static struct score cut(accy_builder *b, const struct shortlist *list, accy_val count) {
    tighten_limit(b, list, count);
    store_once(b, entry_count(b), accy_u32(b, 0), accy_u32(b, 0));
    accy_barrier(b);
    struct score limit = read_score(b, list->limit, list->words, 1);
    ACCY_FOLD (b, first, 0, count, accy_builder_threads(b), NULL, 0) {
        accy_val slot = accy_add(b, first, accy_thread(b));
        struct score entry = read_entry(b, list, accy_min(b, slot, accy_sub(b, count, 1)));
        accy_val stays = is_offered(b, &entry, &limit, slot, count);
        accy_barrier(b);
        append(b, list, &entry, &stays, 1);
    }
    return limit;
}

/* ---- Selecting ---- */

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
    return accy_load(b, entry_count(b), 0);
}

void shortlist_select(accy_builder *b, const struct shortlist *list, const struct source *source) {
    uint32_t tile_size = accy_builder_threads(b) * SHORTLIST_ITEMS;
    accy_val last_tile = accy_div(b, accy_sub(b, accy_max(b, source->count, 1), 1), tile_size);
    accy_val spare_bits = accy_leading_zeros(b, last_tile), last_step = accy_shr(b, UINT32_MAX, spare_bits);
    accy_val steps = accy_select(b, accy_eq(b, source->count, 0), 0, accy_add(b, last_step, 1));
    accy_val crowded =
        accy_min(b, accy_max(b, accy_mul(b, list->kept, 2), tile_size / 2), list->capacity - tile_size);
    store_once(b, entry_count(b), accy_u32(b, 0), accy_u32(b, 0));
    accy_barrier(b);
    struct score limit = read_score(b, list->limit, list->words, 1);
    limit.word[limit.words - 1] = accy_u32(b, UINT32_MAX);
    ACCY_FOLD (b, step, 0, steps, 1, limit.word, limit.words) {
        /* In order, each tile of ascending input would beat all before it. With the bits of the step
         * reversed, few do. The last tile goes last. */
        accy_val tile = accy_shr(b, accy_reverse_bits(b, step), spare_bits),
                 ends = accy_eq(b, step, last_step);
        ACCY_GUARD_WITH (b, accy_or(b, accy_lt(b, tile, last_tile), ends), limit.word, limit.words) {
            accy_val first = accy_mul(b, accy_min(b, tile, last_tile), tile_size);
            accy_val count = offer_tile(b, list, source, &limit, first);
            ACCY_GUARD_WITH (b, accy_gt(b, count, accy_select(b, ends, list->kept, crowded)), limit.word,
                             limit.words) {
                limit = cut(b, list, count);
            }
        }
    }
    accy_barrier(b);
}

/* ---- Sorting ---- */

static void order_entries(accy_builder *b, const void *list, accy_val lower, accy_val upper) {
    struct score x = read_entry(b, list, lower), y = read_entry(b, list, upper);
    ACCY_GUARD_DO (b, scores_before(b, &y, &x)) {
        write_entry(b, list, lower, &y);
        write_entry(b, list, upper, &x);
    }
}

void shortlist_sort(accy_builder *b, const struct shortlist *list) {
    bitonic_sort(b, list->kept, order_entries, list);
}
