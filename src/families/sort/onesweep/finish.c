/* Wide keys that are well spread need only their top few digits sorted globally. That leaves small buckets,
 * which blocks finish on chip.
 *
 * `depth` chooses those digits from the histograms, taking them to be independent. `bounds` cuts the array
 * between buckets, about a window apart. If the digits were not independent, and some piece is too long for
 * a block, the ordinary passes run after all: the top passes were stable, so nothing is lost but their time.
 */
#include "families/blocks/bitonic.h"
#include "families/sort/onesweep/radix.h"

enum {
    CAPACITY = FINISH_THREADS * FINISH_ITEMS,
    BIN_BITS = 12,
    EXPECTED_BUCKET = (CAPACITY - FINISH_WINDOW) * 5 / 8, /* leaves room for chance */
    LEAST_SAVED_PASSES = 3,                               /* finishing costs about as much as two */
    CROWDED_BIN = 48
};
_Static_assert(1 << BIN_BITS == CAPACITY && FINISH_ITEMS % 4 == 0,
               "each thread scans its own bins, four at a time");

void onesweep_depth_body(accy_builder *b, const accy_instance *instance) {
    struct radix r = radix_begin(b, instance);
    accy_val varying = accy_and(b, accy_load(b, control_words(&r), CONTROL_VARYING), HAS_TWINS - 1);
    accy_val n = accy_cast(b, ACCY_F32, row_at(b, r.problem, accy_u64(b, 0)).length);
    accy_val bucket = n, top = accy_u32(b, 0);
    for (uint32_t digit = digit_count(r.key); digit--;) {
        accy_val most = accy_u32(b, 0);
        for (uint32_t first = 0; first < RADIX; first += WARP_SIZE)
            most = accy_max(b, most,
                            accy_load(b, accy_slice(b, histograms(&r), accy_lane(b)), digit * RADIX + first));
        accy_val share = accy_div(b, accy_cast(b, ACCY_F32, accy_warp_max(b, most)), n);
        /* In place, passes come in pairs. */
        accy_val unpaired = accy_and(b, accy_ne(b, accy_and(b, accy_popcount(b, top), 1), 0),
                                     (r.problem->flags & ACCY_IN_PLACE) != 0);
        accy_val needed = accy_or(b, accy_gt(b, bucket, EXPECTED_BUCKET), unpaired);
        top = accy_or(b, top, accy_select(b, needed, accy_and(b, varying, 1u << digit), 0));
        bucket = accy_mul(b, bucket, share);
    }
    accy_val depth = accy_popcount(b, top);
    accy_val pays = accy_and(b, accy_le(b, depth, MAX_TOP_DIGITS),
                             accy_le(b, accy_add(b, depth, LEAST_SAVED_PASSES), accy_popcount(b, varying)));
    ACCY_GUARD_DO (b, accy_and(b, pays, accy_eq(b, accy_thread(b), 0))) {
        accy_store(b, control_words(&r), CONTROL_TOP, top);
    }
}

static struct tile whole_array(const struct radix *r) {
    return tile_at(r, accy_u32(r->b, 0));
}

static accy_val code_at(const struct radix *r, accy_val keys, accy_val index) {
    return key_code(r->b, r->key, load_key(r->b, r->key, keys, index, ACCY_PLAIN));
}

/* Window w's piece starts at the first bucket that starts in it. A warp searches for that, 32 ways at once.
 */
void onesweep_bounds_body(accy_builder *b, const accy_instance *instance) {
    enum { SLACK = CAPACITY - FINISH_WINDOW };
    _Static_assert(SLACK == WARP_SIZE * WARP_SIZE, "two rounds of search cover it");
    struct radix r = radix_begin(b, instance);
    accy_val bounds = accy_param(b, "bounds", ACCY_U32, ACCY_WRITE);
    accy_val top = accy_load(b, control_words(&r), CONTROL_TOP);
    struct tile array = whole_array(&r);
    accy_val keys = key_column(&r, &array).out;
    accy_val window = accy_fma(b, accy_block(b), r.threads / WARP_SIZE, warp_index(b));
    accy_val nominal = accy_mul(b, window, FINISH_WINDOW), bound = accy_min(b, nominal, array.length);
    ACCY_GUARD_DO (
        b, accy_and(b, accy_ne(b, top, 0), accy_lt(b, nominal, accy_add(b, array.length, FINISH_WINDOW)))) {
        ACCY_GUARD_WITH (b, accy_and(b, accy_gt(b, bound, 0), accy_lt(b, bound, array.length)), &bound, 1) {
            accy_val shift = accy_mul(b, lowest_bit(b, top), DIGIT_BITS);
            accy_val bucket = accy_shr(b, code_at(&r, keys, accy_sub(b, bound, 1)), shift);
            for (uint32_t step = WARP_SIZE; step; step /= WARP_SIZE) {
                accy_val probe = accy_add(b, accy_fma(b, accy_lane(b), step, bound), step - 1);
                accy_val code = code_at(&r, keys, accy_min(b, probe, accy_sub(b, array.length, 1)));
                accy_val inside = accy_and(b, accy_eq(b, accy_shr(b, code, shift), bucket),
                                           accy_lt(b, probe, array.length));
                bound = accy_fma(b, accy_popcount(b, accy_ballot(b, inside)), step, bound);
            }
            ACCY_GUARD_DO (b, accy_ge(b, accy_sub(b, bound, nominal), SLACK)) {
                accy_store_as(b, control_words(&r), CONTROL_UNFINISHED, 1, ACCY_RELAXED);
            }
        }
        ACCY_GUARD_DO (b, accy_eq(b, accy_lane(b), 0)) {
            accy_store(b, bounds, window, bound);
        }
    }
}

/* A piece on chip: codes and the places that they came from, grouped by bin. */
struct piece {
    accy_val count;
    accy_val codes, origins, bins, crowded;
    accy_val selector; /* gathers the digits that vary at the bottom of a code */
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
static accy_val dense_code(const struct radix *r, const struct piece *piece, struct raw_key element) {
    accy_builder *b = r->b;
    accy_val code = key_code(b, r->key, element);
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

/* Turns the bins' counts into their starts, with the end of the last after them. */
static void scan_bins(const struct radix *r, const struct piece *piece) {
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
    ACCY_GUARD_DO (b, accy_gt(b, most, CROWDED_BIN)) {
        accy_store_as(b, piece->crowded, 0, 1, ACCY_RELAXED);
    }
    accy_val before = block_exclusive_sum(b, sum, accy_shared(b, "totals", ACCY_U32, WARP_SIZE), NULL);
    for (uint32_t i = 0; i < FINISH_ITEMS; i++)
        counts[i] = accy_add(b, counts[i], before);
    for (uint32_t i = 0; i < FINISH_ITEMS; i += 4)
        accy_store_vector(b, own, i, counts + i, 4);
}

/* An unstable counting sort by the bits that spread the piece's range of codes over the bins. Gives each
 * held key's tag: its bin, below its slot there. */
static void group_by_bin(const struct radix *r, const struct piece *piece, const struct raw_key *keys,
                         accy_val least, accy_val greatest, accy_val *tags) {
    accy_builder *b = r->b;
    accy_val width = accy_sub(b, 64, accy_leading_zeros(b, accy_sub(b, greatest, least)));
    accy_val shift = accy_sub(b, accy_max(b, width, BIN_BITS), BIN_BITS);
    for (uint32_t first = 0; first < CAPACITY; first += 4 * FINISH_THREADS)
        store_zeros(b, piece->bins, accy_add(b, accy_mul(b, accy_thread(b), 4), first));
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        accy_store(b, piece->bins, CAPACITY, piece->count);
        accy_store(b, piece->crowded, 0, 0);
    }
    accy_barrier(b);
    for (uint32_t item = 0; item < FINISH_ITEMS; item++) {
        tags[item] = accy_u32(b, 0);
        ACCY_GUARD_WITH (b, accy_lt(b, held_index(r, item), piece->count), &tags[item], 1) {
            accy_val bin = accy_cast(
                b, ACCY_U32, accy_shr(b, accy_sub(b, dense_code(r, piece, keys[item]), least), shift));
            tags[item] = accy_fma(b, accy_atomic(b, ACCY_ATOMIC_ADD, piece->bins, bin, 1), CAPACITY, bin);
        }
    }
    accy_barrier(b);
    scan_bins(r, piece);
    accy_barrier(b);
    for (uint32_t item = 0; item < FINISH_ITEMS; item++) {
        ACCY_GUARD_DO (b, accy_lt(b, held_index(r, item), piece->count)) {
            accy_val at = accy_add(b, accy_load(b, piece->bins, accy_and(b, tags[item], CAPACITY - 1)),
                                   accy_shr(b, tags[item], BIN_BITS));
            accy_store(b, piece->codes, at, dense_code(r, piece, keys[item]));
            accy_store(b, piece->origins, at, held_index(r, item));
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

static void order_pair(accy_builder *b, const void *context, accy_val lower, accy_val upper) {
    const struct piece *piece = context;
    accy_val at[2] = {lower, upper}, codes[2], origins[2];
    for (int i = 0; i < 2; i++) {
        codes[i] = accy_load(b, piece->codes, at[i]);
        origins[i] = accy_load(b, piece->origins, at[i]);
    }
    ACCY_GUARD_DO (b, precedes(b, codes[1], origins[1], codes[0], origins[0])) {
        for (int i = 0; i < 2; i++) {
            accy_store(b, piece->codes, at[i], codes[1 - i]);
            accy_store(b, piece->origins, at[i], origins[1 - i]);
        }
    }
}

/* Comparing within a bin is quadratic, so a crowded piece takes a bitonic network instead. Leaves each key's
 * place in `bins`. */
static void place_by_network(const struct radix *r, const struct piece *piece) {
    accy_builder *b = r->b;
    bitonic_sort(b, piece->count, order_pair, piece);
    ACCY_FOLD (b, place, accy_thread(b), piece->count, FINISH_THREADS, NULL, 0) {
        accy_store(b, piece->bins, accy_load(b, piece->origins, place), place);
    }
    accy_barrier(b);
}

static void find_places(const struct radix *r, const struct piece *piece, const struct raw_key *keys,
                        const accy_val *tags, accy_val *places) {
    accy_builder *b = r->b;
    accy_val crowded = accy_ne(b, accy_load(b, piece->crowded, 0), 0);
    ACCY_GUARD_DO (b, crowded) {
        place_by_network(r, piece);
    }
    for (uint32_t item = 0; item < FINISH_ITEMS; item++) {
        accy_val origin = places[item] = held_index(r, item);
        ACCY_GUARD_WITH (b, accy_lt(b, origin, piece->count), &places[item], 1) {
            ACCY_GUARD_WITH (b, crowded, &places[item], 1) {
                places[item] = accy_load(b, piece->bins, origin);
                accy_else(b);
                places[item] = place_within_bin(r, piece, dense_code(r, piece, keys[item]), origin,
                                                accy_and(b, tags[item], CAPACITY - 1));
            }
        }
    }
}

static void write_piece(const struct radix *r, struct route *route, const struct raw_key *keys, accy_val to) {
    for (uint32_t item = 0; item < FINISH_ITEMS; item++)
        route->shifts[item] = route->tile.first;
    accy_val held[FINISH_ITEMS];
    for (uint32_t item = 0; item < FINISH_ITEMS; item++)
        held[item] = keys[item].field[0];
    if (writes_keys(r->problem))
        send_column(r, route, held, to, 1);
    move_payload(r, route);
}

static void finish_piece(const struct radix *r, struct route *route, accy_val varying, accy_val top) {
    accy_builder *b = r->b;
    struct piece piece = {route->tile.count, staged_tile(r, ACCY_U64),
                          .selector = varying_selector(r, varying)};
    piece.origins = accy_shared(b, "origins", ACCY_U16, CAPACITY);
    piece.bins = accy_shared(b, "bins", ACCY_U32, CAPACITY + 1);
    piece.crowded = accy_shared(b, "crowded", ACCY_U32, 1);
    accy_val out = key_column(r, &route->tile).out, from = accy_slice(b, out, route->tile.first),
             tags[FINISH_ITEMS];
    struct raw_key keys[FINISH_ITEMS] = {0};
    load_held_keys(r, from, piece.count, keys);

    accy_val unsorted_bits = accy_mul(b, accy_popcount(b, accy_xor(b, varying, top)), DIGIT_BITS);
    accy_val unsorted = accy_sub(b, accy_shl(b, accy_u64(b, 1), unsorted_bits), 1);
    accy_val first = dense_code(r, &piece, load_key(b, r->key, from, accy_u32(b, 0), ACCY_PLAIN));
    accy_val last = dense_code(r, &piece, load_key(b, r->key, from, accy_sub(b, piece.count, 1), ACCY_PLAIN));
    group_by_bin(r, &piece, keys, accy_and(b, first, accy_not(b, unsorted)), accy_or(b, last, unsorted),
                 tags);
    find_places(r, &piece, keys, tags, route->places);
    write_piece(r, route, keys, out);
}

void onesweep_finish_body(accy_builder *b, const accy_instance *instance) {
    struct radix r = radix_begin(b, instance);
    accy_val bounds = accy_param(b, "bounds", ACCY_U32, ACCY_READ), control = control_words(&r),
             no = accy_const(b, ACCY_PRED, 0);
    accy_val varying = accy_and(b, accy_load(b, control, CONTROL_VARYING), HAS_TWINS - 1);
    accy_val top = accy_load(b, control, CONTROL_TOP);
    accy_val fits = accy_eq(b, accy_load(b, control, CONTROL_UNFINISHED), 0);
    struct route route = {whole_array(&r), no, no, no};
    accy_val windows = accy_div(b, accy_add(b, route.tile.length, FINISH_WINDOW - 1), FINISH_WINDOW);
    ACCY_FOLD (b, window, accy_block(b), accy_select(b, accy_and(b, fits, accy_ne(b, top, 0)), windows, 0),
               accy_blocks(b), NULL, 0) {
        route.tile.first = accy_load_as(b, bounds, window, ACCY_READ_ONLY);
        route.tile.count =
            accy_sub(b, accy_load_as(b, bounds, accy_add(b, window, 1), ACCY_READ_ONLY), route.tile.first);
        ACCY_GUARD_DO (b, accy_ne(b, route.tile.count, 0)) {
            finish_piece(&r, &route, varying, top);
        }
    }
}
