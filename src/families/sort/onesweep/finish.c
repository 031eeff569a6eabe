/* Sorts a hybrid's pieces on chip, each made of whole buckets of the top digits. */
#include "families/sort/onesweep/radix.h"

enum { CAPACITY = FINISH_CAPACITY, BIN_BITS = 12, CROWDED_BIN = 24 };
_Static_assert(1 << BIN_BITS == CAPACITY && FINISH_ITEMS % 4 == 0,
               "each thread scans its own bins, four at a time");
_Static_assert(FINISH_THREADS / WARP_SIZE * RADIX <= CAPACITY, "the bins can serve as the warps' counters");

/* A piece on chip: codes and the places that they came from. */
struct piece {
    accy_val count;
    accy_val codes, origins, bins;
    accy_val selector;     /* gathers the digits that vary at the bottom of a code */
    accy_val least, width; /* its codes lie less than 2^width above the least */
};

static accy_val varying_selector(const struct radix *r, accy_val varying) {
    accy_builder *b = r->b;
    /* Above those, any constant digit will do. */
    accy_val selector = accy_mul(b, accy_and(b, lowest_bit(b, accy_not(b, varying)), 7), 0x11111111);
    for (uint32_t digit = digit_count(r->key); digit--;)
        selector = accy_select(b, accy_ne(b, accy_and(b, varying, 1u << digit), 0),
                               accy_or(b, accy_shl(b, selector, 4), digit), selector);
    return selector;
}

/* Without its constant digits a code orders the same, and spreads better over the bins. */
static accy_val dense_code(const struct radix *r, const struct piece *piece, accy_val key) {
    accy_builder *b = r->b;
    accy_val code = key_code(b, r->key, (struct raw_key){{key}});
    accy_val low = accy_cast(b, ACCY_U32, code), high = accy_cast(b, ACCY_U32, accy_shr(b, code, 32));
    accy_val upper = accy_cast(b, ACCY_U64, accy_permute(b, low, high, accy_shr(b, piece->selector, 16)));
    return accy_or(b, accy_shl(b, upper, 32),
                   accy_cast(b, ACCY_U64, accy_permute(b, low, high, piece->selector)));
}

static accy_val precedes(accy_builder *b, accy_val code, accy_val origin, accy_val other_code,
                         accy_val other_origin) {
    return accy_or(b, accy_lt(b, code, other_code),
                   accy_and(b, accy_eq(b, code, other_code), accy_lt(b, origin, other_origin)));
}

/* Turns the bins' counts into their starts, and tells after a barrier whether any is crowded. */
static accy_val scan_bins(const struct radix *r, const struct piece *piece) {
    accy_builder *b = r->b;
    accy_val own = accy_slice(b, piece->bins, accy_mul(b, accy_thread(b), FINISH_ITEMS));
    accy_val counts[FINISH_ITEMS], sum = accy_u32(b, 0), most = sum;
    for (uint32_t i = 0; i < FINISH_ITEMS; i += 4)
        accy_load_vector(b, own, i, counts + i, 4, ACCY_PLAIN);
    for (uint32_t i = 0; i < FINISH_ITEMS; i++) {
        accy_val count = counts[i];
        counts[i] = sum;
        sum = accy_add(b, sum, count);
        most = accy_max(b, most, count);
    }
    accy_val before = block_exclusive_sum(b, sum, accy_shared(b, "totals", ACCY_U32, WARP_SIZE), NULL);
    for (uint32_t i = 0; i < FINISH_ITEMS; i++)
        counts[i] = accy_add(b, counts[i], before);
    for (uint32_t i = 0; i < FINISH_ITEMS; i += 4)
        accy_store_vector(b, own, i, counts + i, 4);
    return accy_barrier_any(b, accy_gt(b, most, CROWDED_BIN));
}

/* Counts the keys by the bits that spread the piece's range of codes over the bins. Gives each held key's
 * tag: its bin, below its slot there. */
static void count_bins(const struct radix *r, const struct piece *piece, const accy_val *keys,
                       accy_val *tags) {
    accy_builder *b = r->b;
    accy_val shift = accy_sub(b, accy_max(b, piece->width, BIN_BITS), BIN_BITS);
    for (uint32_t first = 0; first < CAPACITY; first += 4 * FINISH_THREADS)
        store_zeros(b, piece->bins, accy_add(b, accy_mul(b, accy_thread(b), 4), first));
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        accy_store(b, piece->bins, CAPACITY, piece->count);
    }
    accy_barrier(b);
    for (uint32_t item = 0; item < FINISH_ITEMS; item++) {
        tags[item] = accy_u32(b, 0);
        ACCY_GUARD_WITH (b, accy_lt(b, held_index(r, item), piece->count), &tags[item], 1) {
            accy_val bin = accy_cast(
                b, ACCY_U32, accy_shr(b, accy_sub(b, dense_code(r, piece, keys[item]), piece->least), shift));
            tags[item] = accy_fma(b, accy_atomic(b, ACCY_ATOMIC_ADD, piece->bins, bin, 1), CAPACITY, bin);
        }
    }
    accy_barrier(b);
}

static accy_val place_within_bin(const struct radix *r, const struct piece *piece, accy_val code,
                                 accy_val origin, accy_val bin) {
    accy_builder *b = r->b;
    accy_val first = accy_load(b, piece->bins, bin), place = first;
    accy_val end = accy_load(b, piece->bins, accy_add(b, bin, 1));
    ACCY_FOLD (b, other, first, end, 1, &place, 1) {
        accy_val other_code = accy_load(b, piece->codes, other);
        accy_val other_origin = accy_load(b, piece->origins, other);
        place =
            accy_select(b, precedes(b, other_code, other_origin, code, origin), accy_add(b, place, 1), place);
    }
    return place;
}

/* An unstable counting sort into the bins, and then each key is compared with all in its bin. */
static void place_by_bins(const struct radix *r, const struct piece *piece, const accy_val *keys,
                          accy_val *tags) {
    accy_builder *b = r->b;
    for (uint32_t item = 0; item < FINISH_ITEMS; item++) {
        ACCY_GUARD_DO (b, accy_lt(b, held_index(r, item), piece->count)) {
            accy_val at = accy_add(b, accy_load(b, piece->bins, accy_and(b, tags[item], CAPACITY - 1)),
                                   accy_shr(b, tags[item], BIN_BITS));
            accy_store(b, piece->codes, at, dense_code(r, piece, keys[item]));
            accy_store(b, piece->origins, at, held_index(r, item));
        }
    }
    accy_barrier(b);
    for (uint32_t item = 0; item < FINISH_ITEMS; item++) {
        accy_val origin = held_index(r, item), bin = accy_and(b, tags[item], CAPACITY - 1);
        tags[item] = origin;
        ACCY_GUARD_WITH (b, accy_lt(b, origin, piece->count), &tags[item], 1) {
            tags[item] = place_within_bin(r, piece, dense_code(r, piece, keys[item]), origin, bin);
        }
    }
    accy_barrier(b);
}

/* A stable pass over the origins. The codes stay where they are. */
static void sort_by_digit(const struct radix *r, const struct piece *piece, accy_val digit) {
    accy_builder *b = r->b;
    accy_val digits = accy_slice(b, accy_view(b, piece->codes, ACCY_U8), digit), held[2 * FINISH_ITEMS];
    accy_val *tags = held, *origins = held + FINISH_ITEMS;
    for (size_t i = 0; i < COUNT(held); i++)
        held[i] = accy_u32(b, 0);
    clear_counters(r, piece->bins);
    ACCY_GUARD_WITH (b, warp_holds_any(r, piece->count), held, COUNT(held)) {
        for (uint32_t item = 0; item < FINISH_ITEMS; item++) {
            origins[item] = accy_load(b, piece->origins, held_index(r, item));
            tags[item] = accy_load(b, digits, accy_mul(b, origins[item], MAX_DIGITS));
        }
        rank_in_warp(r, piece->bins, NULL, tags);
    }
    place_digits(r, piece->bins, count_in_tile(r, piece->bins));
    accy_barrier(b);
    ACCY_GUARD_DO (b, warp_holds_any(r, piece->count)) {
        for (uint32_t item = 0; item < FINISH_ITEMS; item++)
            accy_store(b, piece->origins, place_of(r, piece->bins, tags[item]), origins[item]);
    }
    accy_barrier(b);
}

static accy_val is_out_of_order(const struct radix *r, const struct piece *piece) {
    accy_builder *b = r->b;
    accy_val found = accy_const(b, ACCY_PRED, 0);
    ACCY_FOLD (b, place, accy_add(b, accy_thread(b), 1), piece->count, FINISH_THREADS, &found, 1) {
        accy_val before = accy_load(b, piece->codes, accy_load(b, piece->origins, accy_sub(b, place, 1)));
        accy_val own = accy_load(b, piece->codes, accy_load(b, piece->origins, place));
        found = accy_or(b, found, accy_lt(b, own, before));
    }
    return accy_barrier_any(b, found);
}

/* Comparing within a bin is quadratic, so a crowded piece takes radix passes. Where copies of a few keys
 * crowd it, its top two digits are enough; failing that, it is sorted by all. Tells whether anything has to
 * move. */
static accy_val place_by_digits(const struct radix *r, const struct piece *piece, const accy_val *keys,
                                accy_val *places) {
    accy_builder *b = r->b;
    accy_val spare_bits = accy_sub(b, 64, piece->width), tried = accy_const(b, ACCY_PRED, 0);
    for (uint32_t item = 0; item < FINISH_ITEMS; item++) {
        accy_val code = accy_shl(b, accy_sub(b, dense_code(r, piece, keys[item]), piece->least), spare_bits);
        accy_val origin = held_index(r, item);
        accy_store(b, piece->codes, origin,
                   accy_select(b, accy_lt(b, origin, piece->count), code, accy_u64(b, UINT64_MAX)));
        accy_store(b, piece->origins, origin, origin);
    }
    accy_barrier(b);
    ACCY_LOOP (b, &tried, 1) {
        accy_while(b, is_out_of_order(r, piece));
        ACCY_FOLD (b, digit, accy_select(b, tried, accy_div(b, spare_bits, DIGIT_BITS), MAX_DIGITS - 2),
                   MAX_DIGITS, 1, NULL, 0) {
            sort_by_digit(r, piece, digit);
        }
        tried = accy_const(b, ACCY_PRED, 1);
    }
    ACCY_GUARD_WITH (b, tried, places, FINISH_ITEMS) {
        ACCY_FOLD (b, place, accy_thread(b), CAPACITY, FINISH_THREADS, NULL, 0) {
            accy_store(b, piece->bins, accy_load(b, piece->origins, place), place);
        }
        accy_barrier(b);
        for (uint32_t item = 0; item < FINISH_ITEMS; item++)
            places[item] = accy_load(b, piece->bins, held_index(r, item));
    }
    return tried;
}

static void finish_piece(const struct radix *r, struct route route) {
    accy_builder *b = r->b;
    accy_val varying = accy_and(b, accy_load(b, control_words(r), CONTROL_VARYING), HAS_TWINS - 1);
    accy_val top = accy_load(b, control_words(r), CONTROL_TOP);
    struct piece piece = {route.tile.count, staged_tile(r, ACCY_U64),
                          .selector = varying_selector(r, varying)};
    piece.origins = accy_shared(b, "origins", ACCY_U16, CAPACITY);
    piece.bins = accy_shared(b, "bins", ACCY_U32, CAPACITY + 1);
    struct cargo cargo = first_cargo(b, r->problem, r->settings);
    accy_val from = accy_slice(b, source_keys(r, &route), route.tile.first);
    accy_val keys[FINISH_ITEMS], places[FINISH_ITEMS + 1], *moves = &places[FINISH_ITEMS];
    load_part(r, &route, cargo.parts, keys);

    accy_val unsorted_bits = accy_mul(b, accy_popcount(b, accy_xor(b, varying, top)), DIGIT_BITS);
    accy_val unsorted = accy_sub(b, accy_shl(b, accy_u64(b, 1), unsorted_bits), 1);
    accy_val first = dense_code(r, &piece, accy_load(b, from, 0));
    accy_val last = dense_code(r, &piece, accy_load(b, from, accy_sub(b, piece.count, 1)));
    piece.least = accy_and(b, first, accy_not(b, unsorted));
    piece.width =
        accy_sub(b, 64, accy_leading_zeros(b, accy_sub(b, accy_or(b, last, unsorted), piece.least)));
    count_bins(r, &piece, keys, places);
    *moves = accy_const(b, ACCY_PRED, 1);
    ACCY_GUARD_WITH (b, scan_bins(r, &piece), places, COUNT(places)) {
        *moves = place_by_digits(r, &piece, keys, places);
        accy_else(b);
        place_by_bins(r, &piece, keys, places);
    }
    route.places = places;
    ACCY_GUARD_DO (b, *moves) {
        if (writes_keys(r->problem)) {
            stage_cargo(r, &route, &cargo, keys);
            accy_barrier(b);
        }
        deliver(r, &route, writes_keys(r->problem) ? &cargo : NULL);
    }
}

/* A piece lies between two cuts, unless they are in the wrong order or too far apart. A block takes the two
 * that start in a window, of which the first is seldom one. */
void onesweep_finish_body(accy_builder *b, const accy_instance *instance) {
    struct radix r = radix_begin(b, instance);
    accy_builder_min_blocks(b, 2);
    accy_val bounds = accy_param(b, "bounds", ACCY_U32, ACCY_READ), cut = accy_mul(b, accy_block(b), 2);
    ACCY_LOOP (b, &cut, 1) {
        accy_while(b, accy_lt(b, accy_div(b, cut, 2), accy_load(b, control_words(&r), CONTROL_WINDOWS)));
        struct route route = route_in_output(&r);
        route.tile.first = accy_load_as(b, bounds, cut, ACCY_READ_ONLY);
        route.tile.count =
            accy_sub(b, accy_load_as(b, bounds, accy_add(b, cut, 1), ACCY_READ_ONLY), route.tile.first);
        ACCY_GUARD_DO (b, accy_lt(b, accy_sub(b, route.tile.count, 1), CAPACITY)) {
            finish_piece(&r, route);
        }
        cut = accy_add(b, accy_add(b, cut, 1),
                       accy_mul(b, accy_and(b, cut, 1), accy_mul(b, accy_sub(b, accy_blocks(b), 1), 2)));
    }
}
