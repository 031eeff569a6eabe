/* Ranks a warp's keys within their digits, as cheaply as the order that must be kept allows. */
#include "families/sort/onesweep/radix.h"

static void clear_digits(const struct radix *r, accy_val words) {
    accy_builder *b = r->b;
    for (uint32_t first = 0; first < RADIX; first += 4 * WARP_SIZE)
        store_zeros(b, words, accy_add(b, accy_mul(b, accy_lane(b), 4), first));
}

/* ---- Stably ---- */

/* The highest lane with each digit updates its counter. `masks` is NULL to match lanes by ballots. */
static accy_val stable_rank(const struct radix *r, accy_val counters, const accy_val *masks, accy_val digit) {
    accy_builder *b = r->b;
    if (masks) {
        accy_atomic(b, ACCY_ATOMIC_OR, *masks, digit, accy_add(b, accy_lanes_below(b), 1));
        accy_warp_barrier(b);
    }
    accy_val peers = masks ? accy_load(b, *masks, digit) : lanes_with_same_bits(b, digit, DIGIT_BITS);
    accy_val up_to_own = accy_fma(b, accy_lanes_below(b), 2, 1);
    accy_val after =
        accy_add(b, accy_load(b, counters, digit), accy_popcount(b, accy_and(b, peers, up_to_own)));
    accy_warp_barrier(b);
    ACCY_GUARD_DO (b, accy_le(b, peers, up_to_own)) {
        accy_store(b, counters, digit, after);
        if (masks)
            accy_store(b, *masks, digit, 0);
    }
    accy_warp_barrier(b);
    return accy_sub(b, after, 1);
}

static void rank_stably(const struct radix *r, const struct ranking *w, accy_val *ranks) {
    accy_builder *b = r->b;
    /* Nothing is staged yet, so the masks borrow that space. */
    accy_val masks = accy_slice(b, staged_tile(r, ACCY_U32), accy_mul(b, warp_index(b), RADIX));
    if (r->settings->masked) {
        clear_digits(r, masks);
        accy_warp_barrier(b);
    }
    for (uint32_t item = 0; item < r->items; item++)
        ranks[item] = stable_rank(
            r, w->counters, item * r->settings->masked % MASK_PERIOD < r->settings->masked ? &masks : NULL,
            w->digits[item]);
}

/* ---- By atomics ----
 *
 * A group is the keys that agree in every digit sorted so far, and the span holds one group after another.
 * Keys of one group may trade places, since only their bits can be seen. */

static accy_val code_of(const struct radix *r, const struct ranking *w, uint32_t item) {
    return key_code(r->b, r->key, w->keys[item]);
}

/* Whether the item's key is in a later group than an earlier key with this code. */
static accy_val starts_new_group(const struct radix *r, const struct ranking *w, uint32_t item,
                                 accy_val earlier) {
    return accy_ne(r->b, accy_and(r->b, accy_xor(r->b, code_of(r, w, item), earlier), w->sorted_bits), 0);
}

/* Not zero if some item from `first` up to `end` has keys of more than two groups. */
static accy_val third_groups(const struct radix *r, const struct ranking *w, uint32_t first, uint32_t end) {
    accy_builder *b = r->b;
    accy_val found = accy_u32(b, 0);
    for (uint32_t item = first; item < end; item++) {
        accy_val starts =
            accy_ballot(b, starts_new_group(r, w, item, accy_shuffle_up(b, code_of(r, w, item), 1)));
        found = accy_or(b, found, accy_and(b, starts, accy_sub(b, starts, 1)));
    }
    return found;
}

static void rank_two_groups_in_turn(const struct radix *r, const struct ranking *w, accy_val *ranks) {
    accy_builder *b = r->b;
    for (uint32_t item = 0; item < r->items; item++) {
        accy_val is_second = starts_new_group(r, w, item, accy_shuffle(b, code_of(r, w, item), 0)), turns[2];
        for (int turn = 0; turn < 2; turn++) {
            turns[turn] = accy_atomic(b, ACCY_ATOMIC_ADD, w->counters, w->digits[item],
                                      accy_select(b, is_second, turn, !turn));
            accy_warp_barrier(b);
        }
        ranks[item] = accy_select(b, is_second, turns[1], turns[0]);
    }
}

enum method { STABLY, TWO_GROUPS, ONE_GROUP };

static accy_val cheapest_method(const struct radix *r, const struct ranking *w) {
    accy_builder *b = r->b;
    accy_val method = accy_u32(b, STABLY), is_full = accy_lt(b, held_index(r, r->items - 1), w->count);
    accy_val is_promising = accy_eq(b, third_groups(r, w, 0, 1), 0);
    ACCY_GUARD_WITH (b, accy_all(b, accy_and(b, accy_and(b, w->may_reorder, is_full), is_promising)), &method,
                     1) {
        accy_val first = accy_shuffle(b, code_of(r, w, 0), 0);
        ACCY_GUARD_WITH (b, accy_any(b, starts_new_group(r, w, r->items - 1, first)), &method, 1) {
            method = accy_select(b, accy_eq(b, third_groups(r, w, 1, r->items), 0), TWO_GROUPS, STABLY);
            accy_else(b);
            method = accy_u32(b, ONE_GROUP);
        }
    }
    return method;
}

void rank_in_warp(const struct radix *r, const struct ranking *w, accy_val *ranks) {
    accy_builder *b = r->b;
    clear_digits(r, w->counters);
    accy_warp_barrier(b);
    if (!order_can_be_free(r)) {
        rank_stably(r, w, ranks);
        return;
    }
    accy_val method = cheapest_method(r, w);
    memcpy(ranks, w->digits, r->items * sizeof *ranks);
    ACCY_GUARD_WITH (b, accy_eq(b, method, STABLY), ranks, r->items) {
        rank_stably(r, w, ranks);
        accy_else(b);
        ACCY_GUARD_WITH (b, accy_eq(b, method, TWO_GROUPS), ranks, r->items) {
            rank_two_groups_in_turn(r, w, ranks);
            accy_else(b);
            for (uint32_t item = 0; item < r->items; item++)
                ranks[item] = accy_atomic(b, ACCY_ATOMIC_ADD, w->counters, w->digits[item], 1);
        }
    }
}
