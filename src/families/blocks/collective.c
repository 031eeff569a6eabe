#include "families/blocks/collective.h"
#include "families/blocks/monoid.h"

enum { FOLDED_AT_ONCE = 4 };

accy_val draw_ticket(accy_builder *b, accy_val counter, accy_ordering ordering) {
    accy_val ticket = accy_shared(b, "ticket", accy_type_of(b, counter), 1);
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        accy_store(b, ticket, 0, accy_atomic_as(b, ACCY_ATOMIC_ADD, counter, 0, 1, ordering));
    }
    accy_barrier(b);
    return accy_load(b, ticket, 0);
}

/* The total of this lane and the `rank` just below it, where each rank is less than `lanes`. */
static accy_val scan_lanes(const struct monoid *m, accy_val value, accy_val rank, uint32_t lanes) {
    accy_builder *b = m->b;
    for (uint32_t distance = 1; distance < lanes; distance *= 2) {
        accy_val longer = combine_two(m, accy_shuffle_up(b, value, distance), value);
        value = accy_select(b, accy_ge(b, rank, distance), longer, value);
    }
    return value;
}

static accy_val scan_by_doubling(const struct monoid *m, accy_val value, accy_val rank, uint32_t lanes) {
    accy_builder *b = m->b;
    value = scan_lanes(m, value, rank, lanes);
    return accy_select(b, accy_ge(b, rank, 1), accy_shuffle_up(b, value, 1), m->identity);
}

/* A fold from left to right is cheapest in one lane, which reads the others' values as vectors. */
static accy_val scan_in_one_lane(const struct monoid *m, accy_val value, uint32_t lanes) {
    accy_builder *b = m->b;
    uint32_t width = MAX_VECTOR_BYTES / accy_type_size(m->type);
    accy_val slots =
        accy_slice(b, shared_for(m, "lanes", accy_builder_threads(b)), accy_mul(b, warp_index(b), WARP_SIZE));
    accy_store(b, slots, accy_lane(b), value);
    accy_warp_barrier(b);
    ACCY_GUARD_DO (b, accy_eq(b, accy_lane(b), 0)) {
        accy_val total = m->identity, vector[4];
        for (uint32_t first = 0; first < lanes; first += width) {
            accy_load_vector(b, slots, first, vector, width, ACCY_PLAIN);
            for (uint32_t i = 0; i < width; i++) {
                accy_val before = total;
                total = combine_two(m, before, vector[i]);
                vector[i] = before;
            }
            accy_store_vector(b, slots, first, vector, width);
        }
    }
    accy_warp_barrier(b);
    return accy_load(b, slots, accy_lane(b));
}

accy_val total_before_lane(const struct monoid *m, accy_val value, uint32_t lanes) {
    return m->rounds ? scan_in_one_lane(m, value, lanes) : scan_by_doubling(m, value, accy_lane(m->b), lanes);
}

accy_val total_before_rank(const struct monoid *m, accy_val value, accy_val rank) {
    accy_builder *b = m->b;
    if (!m->rounds)
        return scan_by_doubling(m, value, rank, WARP_SIZE);
    accy_val total = m->identity;
    ACCY_FOLD (b, done, 0, accy_warp_max(b, rank), FOLDED_AT_ONCE, &total, 1) {
        accy_val left = accy_bitcast(b, ACCY_I32, accy_sub(b, rank, done));
        accy_val next = accy_sub(b, accy_add(b, accy_lane(b), done), rank);
        for (uint32_t i = 0; i < FOLDED_AT_ONCE; i++) {
            accy_val longer = combine_two(m, total, accy_shuffle(b, value, accy_add(b, next, i)));
            total = accy_select(b, accy_gt(b, left, i), longer, total);
        }
    }
    return total;
}

accy_val total_of_lanes(const struct monoid *m, accy_val value, uint32_t lanes) {
    static const accy_op at_once[] = {
        [ACCY_SUM] = ACCY_OP_WARP_SUM, [ACCY_MIN] = ACCY_OP_WARP_MIN, [ACCY_MAX] = ACCY_OP_WARP_MAX};
    accy_builder *b = m->b;
    if (takes_any_order(m) && lanes == WARP_SIZE && type_in(m->type, WORDS))
        return accy_op1(b, at_once[m->combine], value);
    if (m->rounds)
        return accy_shuffle(b, combine_two(m, scan_in_one_lane(m, value, WARP_SIZE), value), WARP_SIZE - 1);
    for (uint32_t distance = 1; distance < lanes; distance *= 2)
        value = combine_two(m, value, accy_shuffle_xor(b, value, distance));
    /* Only the first lane has had each operand on its proper side. */
    return m->function.build ? accy_shuffle(b, value, 0) : value;
}

accy_val least_of_lanes(accy_builder *b, accy_val value, uint32_t lanes) {
    struct monoid least = exact_monoid(b, accy_type_of(b, value), ACCY_MIN);
    return total_of_lanes(&least, value, lanes);
}

accy_val warp_inclusive_sum(accy_builder *b, accy_val value) {
    struct monoid sum = exact_monoid(b, accy_type_of(b, value), ACCY_SUM);
    return scan_lanes(&sum, value, accy_lane(b), WARP_SIZE);
}

/* Takes a total from each warp's last lane, and gives that of warp i to each lane i. */
static accy_val share_warp_totals(accy_builder *b, accy_val total, accy_val scratch) {
    ACCY_GUARD_DO (b, accy_eq(b, accy_lane(b), WARP_SIZE - 1)) {
        accy_store(b, scratch, warp_index(b), total);
    }
    accy_barrier(b);
    return accy_load(b, scratch, accy_min(b, accy_lane(b), accy_builder_threads(b) / WARP_SIZE - 1));
}

static accy_val total_of_first_lanes(const struct monoid *m, accy_val value, accy_val count) {
    accy_val counts = accy_lt(m->b, accy_lane(m->b), count);
    return total_of_lanes(m, accy_select(m->b, counts, value, m->identity), WARP_SIZE);
}

accy_val total_of_block(const struct monoid *m, accy_val value, accy_val scratch) {
    accy_val warp_total = share_warp_totals(m->b, total_of_lanes(m, value, WARP_SIZE), scratch);
    return total_of_first_lanes(m, warp_total, accy_u32(m->b, accy_builder_threads(m->b) / WARP_SIZE));
}

accy_val total_before_thread(const struct monoid *m, accy_val value, accy_val scratch, accy_val *total) {
    accy_builder *b = m->b;
    uint32_t warps = accy_builder_threads(b) / WARP_SIZE;
    accy_val lane = accy_lane(b), warp = warp_index(b), inclusive = scan_lanes(m, value, lane, WARP_SIZE);
    accy_val warp_total = share_warp_totals(b, inclusive, scratch);
    /* Only a sum of integers can take its own value back out. */
    if (takes_any_order(m) && m->combine == ACCY_SUM && type_in(m->type, WORDS)) {
        if (total)
            *total = total_of_first_lanes(m, warp_total, accy_u32(b, warps));
        return accy_add(b, total_of_first_lanes(m, warp_total, warp), accy_sub(b, inclusive, value));
    }
    accy_val through_warp = scan_lanes(m, warp_total, lane, warps);
    if (total)
        *total = accy_shuffle(b, through_warp, warps - 1);
    accy_val before_warp =
        accy_select(b, accy_eq(b, warp, 0), m->identity, accy_shuffle(b, through_warp, accy_sub(b, warp, 1)));
    return combine_two(m, before_warp,
                       accy_select(b, accy_eq(b, lane, 0), m->identity, accy_shuffle_up(b, inclusive, 1)));
}

accy_val block_exclusive_sum(accy_builder *b, accy_val value, accy_val scratch, accy_val *total) {
    struct monoid sum = exact_monoid(b, accy_type_of(b, value), ACCY_SUM);
    return total_before_thread(&sum, value, scratch, total);
}

/* ptxas merges the tests of one register's bits into a single R2P, but only if each is used up before the
 * next. The variables keep them in that order; guards would too, but take ptxas twice as long. */
accy_val lanes_with_same_bits(accy_builder *b, accy_val value, uint32_t bits) {
    accy_val same = accy_u32(b, UINT32_MAX), waiting = same;
    for (uint32_t bit = 0; bit < bits; bit++) {
        accy_val set = accy_ne(b, accy_and(b, value, 1u << bit), 0), agree = accy_ballot(b, set);
        agree = accy_get(b, accy_variable(b, accy_select(b, set, agree, accy_not(b, agree))));
        if (bit == 0 || (bit % 2 && bit + 1 == bits))
            same = accy_and(b, same, agree);
        else if (bit % 2 == 0)
            same = accy_logic3(b, 0xF0 & 0xCC & 0xAA, same, waiting, agree);
        waiting = agree;
    }
    return same;
}
