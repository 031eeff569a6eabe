/* The kernels that count and scatter in a radix pass. An f32 holds their counts exactly, up to 2^20. */
#include "families/blocks/collective.h"
#include "families/plain/plain.h"

static void split_flags_body(accy_builder *b, const accy_instance *instance) {
    (void)instance;
    accy_val dst = accy_param(b, "dst", ACCY_F32, ACCY_WRITE);
    accy_val keys = accy_param(b, "keys", ACCY_I32, ACCY_READ);
    struct element element = own_element(b);
    accy_val bit = plain_scalar(b, "bit");
    accy_val polarity = plain_scalar(b, "polarity");
    ACCY_GUARD_DO (b, element.inside) {
        accy_val key = accy_bitcast(b, ACCY_U32, accy_load(b, keys, element.index));
        accy_val flagged = accy_eq(b, accy_and(b, accy_shr(b, key, bit), 1), polarity);
        accy_store(b, dst, element.index, accy_cast(b, ACCY_F32, flagged));
    }
}

static accy_val load_count(accy_builder *b, accy_val counts, accy_val index) {
    return accy_cast(b, ACCY_U32, accy_load(b, counts, index));
}

static void split_scatter_body(accy_builder *b, const accy_instance *instance) {
    (void)instance;
    accy_val dst = accy_param(b, "dst", ACCY_I32, ACCY_WRITE);
    accy_val keys = accy_param(b, "keys", ACCY_I32, ACCY_READ);
    accy_val flags = accy_param(b, "flags", ACCY_F32, ACCY_READ);
    accy_val scanned = accy_param(b, "scanned", ACCY_F32, ACCY_READ);
    struct element element = own_element(b);
    ACCY_GUARD_DO (b, element.inside) {
        accy_val last = accy_sub(b, plain_scalar(b, "extent"), 1);
        accy_val flagged_before_last = load_count(b, scanned, last);
        accy_val all_flagged = accy_add(b, flagged_before_last, load_count(b, flags, last));
        accy_val flagged_before = load_count(b, scanned, element.index);
        accy_val flagged = accy_ne(b, load_count(b, flags, element.index), 0);
        accy_val place = accy_select(b, flagged, flagged_before,
                                     accy_add(b, all_flagged, accy_sub(b, element.index, flagged_before)));
        accy_store(b, dst, place, accy_load(b, keys, element.index));
    }
}

static accy_val digit_of(accy_builder *b, accy_val key) {
    accy_val shifted = accy_shr(b, accy_bitcast(b, ACCY_U32, key), plain_scalar(b, "shift"));
    return accy_xor(b, accy_and(b, shifted, PLAIN_DIGITS - 1), plain_scalar(b, "bias"));
}

/* Counts lie by digit and then by block, so their exclusive sum is where each block's keys of a digit go. */
static accy_val count_index(accy_builder *b, accy_val digit) {
    return accy_fma(b, digit, accy_blocks(b), accy_block(b));
}

static accy_val zeroed_counters(accy_builder *b, uint32_t count) {
    accy_val counters = accy_shared(b, "counters", ACCY_U32, count);
    ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), count)) {
        accy_store(b, counters, accy_thread(b), 0);
    }
    accy_barrier(b);
    return counters;
}

static void digit_histogram_body(accy_builder *b, const accy_instance *instance) {
    (void)instance;
    accy_val counts = accy_param(b, "counts", ACCY_F32, ACCY_WRITE);
    accy_val keys = accy_param(b, "keys", ACCY_I32, ACCY_READ);
    struct element element = own_element(b);
    accy_val counters = zeroed_counters(b, PLAIN_DIGITS), thread = accy_thread(b);
    ACCY_GUARD_DO (b, element.inside) {
        accy_atomic(b, ACCY_ATOMIC_ADD, counters, digit_of(b, accy_load(b, keys, element.index)), 1);
    }
    accy_barrier(b);
    ACCY_GUARD_DO (b, accy_lt(b, thread, PLAIN_DIGITS)) {
        accy_store(b, counts, count_index(b, thread), accy_cast(b, ACCY_F32, accy_load(b, counters, thread)));
    }
}

/* How many of the block's earlier keys have the same digit. */
static accy_val rank_in_block(accy_builder *b, accy_val digit, accy_val inside) {
    accy_val by_warp = zeroed_counters(b, accy_builder_threads(b) / WARP_SIZE * PLAIN_DIGITS);
    accy_val same_digit = lanes_with_same_bits(b, digit, PLAIN_DIGIT_BITS);
    accy_val peers = accy_and(b, same_digit, accy_ballot(b, inside));
    accy_val rank = accy_popcount(b, accy_and(b, peers, accy_lanes_below(b)));
    ACCY_GUARD_DO (b, accy_and(b, inside, accy_eq(b, rank, 0))) {
        accy_store(b, by_warp, accy_fma(b, warp_index(b), PLAIN_DIGITS, digit), accy_popcount(b, peers));
    }
    accy_barrier(b);
    ACCY_FOLD (b, lower, 0, warp_index(b), 1, &rank, 1) {
        rank = accy_add(b, rank, accy_load(b, by_warp, accy_fma(b, lower, PLAIN_DIGITS, digit)));
    }
    return rank;
}

static void rank_scatter(accy_builder *b, bool pairs) {
    struct columns columns = declare_columns(b, pairs);
    accy_val scanned_counts = accy_param(b, "scanned_counts", ACCY_F32, ACCY_READ);
    struct element element = own_element(b);
    accy_val key = load_element(b, columns.src[0], element, 0), digit = digit_of(b, key);
    accy_val rank = rank_in_block(b, digit, element.inside);
    ACCY_GUARD_DO (b, element.inside) {
        accy_val place = accy_add(b, load_count(b, scanned_counts, count_index(b, digit)), rank);
        accy_store(b, columns.dst[0], place, key);
        if (pairs)
            accy_store(b, columns.dst[1], place, accy_load(b, columns.src[1], element.index));
    }
}

static void rank_scatter_body(accy_builder *b, const accy_instance *instance) {
    (void)instance;
    rank_scatter(b, false);
}

static void rank_scatter_pairs_body(accy_builder *b, const accy_instance *instance) {
    (void)instance;
    rank_scatter(b, true);
}

static const accy_bound bit_bounds[] = {{"bit", 0, PLAIN_KEY_BITS - 1}, {"polarity", 0, 1}, {NULL}};
static const accy_bound digit_bounds[] = {
    {"shift", 0, PLAIN_KEY_BITS - PLAIN_DIGIT_BITS, PLAIN_DIGIT_BITS}, {"bias", 0, PLAIN_DIGITS - 1}, {NULL}};

#define RADIX_FAMILY(...) \
    { \
        sizeof(accy_family), 1, "sort", __VA_ARGS__, .extent = "extent", .max_blocks = PLAIN_MAX_BLOCKS, \
                                                     .type = ACCY_I32 \
    }

const accy_family radix_split_flags_family =
    RADIX_FAMILY("radix_split_flags", "flags the keys whose bit equals the polarity", split_flags_body,
                 .bounds = bit_bounds);
const accy_family radix_split_scatter_family =
    RADIX_FAMILY("radix_split_scatter", "stable two-way partition, flagged keys first", split_scatter_body);
const accy_family radix_digit_histogram_family =
    RADIX_FAMILY("radix_digit_histogram", "counts each block's 4-bit digits", digit_histogram_body,
                 .bounds = digit_bounds);
const accy_family radix_digit_rank_scatter_family = RADIX_FAMILY(
    "radix_digit_rank_scatter", "stable 16-way partition", rank_scatter_body, .bounds = digit_bounds);
const accy_family radix_digit_rank_scatter_pairs_family =
    RADIX_FAMILY("radix_digit_rank_scatter_pairs", "stable 16-way partition of keys with i32 values",
                 rank_scatter_pairs_body, .bounds = digit_bounds);
