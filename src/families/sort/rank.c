/* Ranks a warp's keys within their digits. */
#include "families/sort/radix.h"

static void clear_digits(const struct radix *r, accy_val words) {
    accy_builder *b = r->b;
    accy_val zero = accy_u32(b, 0), zeros[4] = {zero, zero, zero, zero};
    for (uint32_t first = 0; first < RADIX; first += 4 * WARP_SIZE)
        accy_store_vector(b, words, accy_add(b, accy_mul(b, accy_lane(b), 4), first), zeros, 4);
}

/* The highest lane with each digit updates its counter. `masks` is NULL to match lanes by ballots. */
static accy_val stable_rank(const struct radix *r, accy_val counters, const accy_val *masks, accy_val digit) {
    accy_builder *b = r->b;
    accy_val own_bit = accy_add(b, accy_lanes_below(b), 1);
    if (masks) {
        accy_atomic(b, ACCY_ATOMIC_OR, *masks, digit, own_bit);
        accy_warp_barrier(b);
    }
    accy_val peers = masks ? accy_load(b, *masks, digit) : lanes_with_same_bits(b, digit, DIGIT_BITS);
    accy_val rank =
        accy_add(b, accy_load(b, counters, digit), accy_popcount(b, accy_and(b, peers, accy_lanes_below(b))));
    accy_val is_highest = accy_le(b, peers, accy_or(b, accy_lanes_below(b), own_bit)),
             next = accy_add(b, rank, 1);
    accy_warp_barrier(b);
    ACCY_GUARD_DO (b, is_highest) {
        accy_store(b, counters, digit, next);
        if (masks)
            accy_store(b, *masks, digit, 0);
    }
    accy_warp_barrier(b);
    return rank;
}

static void rank_stably(const struct radix *r, accy_val counters, const accy_val *masks, accy_val *tags) {
    enum ranking ranking = r->variant & VARIANT_RANKING;
    for (uint32_t item = 0; item < r->items; item++) {
        bool by_masks = ranking == RANK_BY_MASKS || (ranking == RANK_ALTERNATELY && item % 2);
        tags[item] =
            accy_fma(r->b, stable_rank(r, counters, by_masks ? masks : NULL, tags[item]), RADIX, tags[item]);
    }
}

void rank_in_warp(const struct radix *r, accy_val counters, accy_val free, accy_val *tags) {
    accy_builder *b = r->b;
    /* Nothing is staged yet, so the masks borrow that space. */
    accy_val masks = accy_slice(b, staged_tile(r, ACCY_U32), accy_mul(b, warp_index(b), RADIX));
    clear_digits(r, counters);
    if ((r->variant & VARIANT_RANKING) != RANK_BY_BALLOTS)
        clear_digits(r, masks);
    accy_warp_barrier(b);
    if (!order_can_be_free(r)) {
        rank_stably(r, counters, &masks, tags);
        return;
    }
    ACCY_GUARD_WITH (b, free, tags, r->items) {
        for (uint32_t item = 0; item < r->items; item++)
            tags[item] =
                accy_fma(b, accy_atomic(b, ACCY_ATOMIC_ADD, counters, tags[item], 1), RADIX, tags[item]);
        accy_else(b);
        rank_stably(r, counters, &masks, tags);
    }
}
