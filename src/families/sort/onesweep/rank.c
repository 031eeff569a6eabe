/* From the digits of a block's held keys to their places in the tile.
 *
 * Ranks count from 1, so a warp's counter can be the tag of its latest key with that digit. Storing it makes
 * the compiler form each tag at once, rather than keep rank and digit in two registers. */
#include "families/sort/onesweep/radix.h"

static accy_val warp_words(const struct radix *r, accy_val words) {
    return accy_slice(r->b, words, accy_mul(r->b, warp_index(r->b), RADIX));
}

void clear_counters(const struct radix *r, accy_val counters) {
    accy_builder *b = r->b;
    for (uint32_t first = 0; first < RADIX; first += 4 * WARP_SIZE)
        store_zeros(b, warp_words(r, counters), accy_add(b, accy_mul(b, accy_lane(b), 4), first));
}

/* The highest lane with each digit updates its counter. `masks` is NULL to match lanes by ballots. */
static accy_val stable_tag(const struct radix *r, accy_val counters, const accy_val *masks, accy_val digit) {
    accy_builder *b = r->b;
    if (masks) {
        accy_atomic(b, ACCY_ATOMIC_OR, *masks, digit, accy_add(b, accy_lanes_below(b), 1));
        accy_warp_barrier(b);
    }
    accy_val peers = masks ? accy_load(b, *masks, digit) : lanes_with_same_bits(b, digit, DIGIT_BITS);
    accy_val up_to_own = accy_fma(b, accy_lanes_below(b), 2, 1);
    accy_val tag = accy_fma(b, accy_popcount(b, accy_and(b, peers, up_to_own)), RADIX,
                            accy_or(b, accy_load(b, counters, digit), digit));
    accy_warp_barrier(b);
    ACCY_GUARD_DO (b, accy_le(b, peers, up_to_own)) {
        accy_store(b, counters, digit, tag);
        if (masks)
            accy_store(b, *masks, digit, 0);
    }
    accy_warp_barrier(b);
    return tag;
}

static void rank_stably(const struct radix *r, accy_val counters, accy_val *tags) {
    accy_builder *b = r->b;
    /* Nothing is staged yet, so the masks borrow that space. */
    accy_val masks = warp_words(r, staged_tile(r, ACCY_U32));
    if (r->settings->masked) {
        clear_counters(r, staged_tile(r, ACCY_U32));
        accy_warp_barrier(b);
    }
    for (uint32_t item = 0; item < r->items; item++) {
        bool by_masks = item * r->settings->masked % MASK_PERIOD < r->settings->masked;
        tags[item] = stable_tag(r, counters, by_masks ? &masks : NULL, tags[item]);
    }
}

void rank_in_warp(const struct radix *r, accy_val counters, const accy_val *freely, accy_val *tags) {
    accy_builder *b = r->b;
    counters = warp_words(r, counters);
    accy_warp_barrier(b);
    if (!freely) {
        rank_stably(r, counters, tags);
        return;
    }
    ACCY_GUARD_WITH (b, *freely, tags, r->items) {
        for (uint32_t item = 0; item < r->items; item++)
            tags[item] = accy_add(
                b, accy_add(b, accy_atomic(b, ACCY_ATOMIC_ADD, counters, tags[item], RADIX), tags[item]),
                RADIX);
        accy_else(b);
        rank_stably(r, counters, tags);
    }
}

accy_val count_in_tile(const struct radix *r, accy_val counters) {
    accy_builder *b = r->b;
    accy_val count = accy_u32(b, 0), own = accy_slice(b, counters, accy_thread(b));
    accy_barrier(b);
    ACCY_GUARD_WITH (b, accy_lt(b, accy_thread(b), RADIX), &count, 1) {
        for (uint32_t warp = 0; warp < r->threads / WARP_SIZE; warp++)
            count = accy_add(b, count, accy_shr(b, accy_load(b, own, warp * RADIX), DIGIT_BITS));
    }
    return count;
}

/* The counters are read again, since a large tile leaves no registers to keep them in. */
accy_val place_digits(const struct radix *r, accy_val counters, accy_val count) {
    accy_builder *b = r->b;
    accy_val start = block_exclusive_sum(b, count, accy_shared(b, "totals", ACCY_U32, WARP_SIZE), NULL);
    ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), RADIX)) {
        accy_val before = accy_sub(b, start, 1), own = accy_slice(b, counters, accy_thread(b));
        for (uint32_t warp = 0; warp < r->threads / WARP_SIZE; warp++) {
            accy_val in_warp = accy_load(b, own, warp * RADIX);
            accy_store(b, own, warp * RADIX, before);
            before = accy_add(b, before, accy_shr(b, in_warp, DIGIT_BITS));
        }
    }
    return start;
}

accy_val place_of(const struct radix *r, accy_val counters, accy_val tag) {
    accy_builder *b = r->b;
    return accy_add(b, accy_load(b, warp_words(r, counters), accy_and(b, tag, RADIX - 1)),
                    accy_shr(b, tag, DIGIT_BITS));
}
