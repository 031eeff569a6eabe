#include "families/blocks/collective.h"

accy_val draw_ticket(accy_builder *b, accy_val counter, accy_ordering ordering) {
    accy_val ticket = accy_shared(b, "ticket", accy_type_of(b, counter), 1);
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        accy_store(b, ticket, 0, accy_atomic_as(b, ACCY_ATOMIC_ADD, counter, 0, 1, ordering));
    }
    accy_barrier(b);
    return accy_load(b, ticket, 0);
}

accy_val scan_lanes(accy_builder *b, struct combiner with, accy_val value, accy_val rank, uint32_t lanes) {
    for (uint32_t distance = 1; distance < lanes; distance *= 2) {
        accy_val longer = with.combine(b, with.context, accy_shuffle_up(b, value, distance), value);
        value = accy_select(b, accy_ge(b, rank, distance), longer, value);
    }
    return value;
}

static accy_val add(accy_builder *b, const void *context, accy_val left, accy_val right) {
    (void)context;
    return accy_add(b, left, right);
}

static accy_val sum_over_lanes(accy_builder *b, accy_val value, uint32_t lanes) {
    return scan_lanes(b, (struct combiner){add}, value, accy_lane(b), lanes);
}

accy_val warp_inclusive_sum(accy_builder *b, accy_val value) {
    return sum_over_lanes(b, value, WARP_SIZE);
}

accy_val least_of_lanes(accy_builder *b, accy_val value, uint32_t lanes) {
    if (lanes == WARP_SIZE && type_in(accy_type_of(b, value), WORDS))
        return accy_warp_min(b, value);
    for (uint32_t distance = 1; distance < lanes; distance *= 2)
        value = accy_min(b, value, accy_shuffle_xor(b, value, distance));
    return value;
}

accy_val block_exclusive_sum(accy_builder *b, accy_val value, accy_val scratch, accy_val *total) {
    uint32_t warps = accy_builder_threads(b) / WARP_SIZE;
    accy_type type = accy_type_of(b, value);
    accy_val lane = accy_lane(b), warp = warp_index(b), inclusive = warp_inclusive_sum(b, value);
    ACCY_GUARD_DO (b, accy_eq(b, lane, WARP_SIZE - 1)) {
        accy_store(b, scratch, warp, inclusive);
    }
    accy_barrier(b);
    accy_val warp_total = accy_load(b, scratch, accy_min(b, lane, warps - 1));
    if (type_in(type, WORDS)) {
        if (total)
            *total = accy_warp_sum(b, accy_select(b, accy_lt(b, lane, warps), warp_total, 0));
        return accy_add(b, accy_warp_sum(b, accy_select(b, accy_lt(b, lane, warp), warp_total, 0)),
                        accy_sub(b, inclusive, value));
    }
    /* Floats cannot take their own value back out of a sum. */
    accy_val through_warp = sum_over_lanes(b, warp_total, warps);
    if (total)
        *total = accy_shuffle(b, through_warp, warps - 1);
    accy_val before_warp =
        accy_select(b, accy_eq(b, warp, 0), 0, accy_shuffle(b, through_warp, accy_sub(b, warp, 1)));
    return accy_add(b, before_warp, accy_select(b, accy_eq(b, lane, 0), 0, accy_shuffle_up(b, inclusive, 1)));
}

/* ptxas merges the tests of one register's bits into a single R2P, but only if each is used up before the
 * next. The guards keep them in that order. */
accy_val lanes_with_same_bits(accy_builder *b, accy_val value, uint32_t bits) {
    accy_val same = accy_u32(b, UINT32_MAX), waiting = same;
    for (uint32_t bit = 0; bit < bits; bit++) {
        accy_val set = accy_ne(b, accy_and(b, value, 1u << bit), 0), agree = accy_ballot(b, set);
        ACCY_GUARD_WITH (b, accy_not(b, set), &agree, 1) {
            agree = accy_not(b, agree);
        }
        if (bit == 0 || (bit % 2 && bit + 1 == bits))
            same = accy_and(b, same, agree);
        else if (bit % 2 == 0)
            same = accy_logic3(b, 0xF0 & 0xCC & 0xAA, same, waiting, agree);
        waiting = agree;
    }
    return same;
}
