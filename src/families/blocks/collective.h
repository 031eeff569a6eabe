/* What the threads of a warp or a block compute together. All of them must take part. */
#ifndef ACCY_COLLECTIVE_H
#define ACCY_COLLECTIVE_H

#include "ir/ir.h"

static inline accy_val warp_index(accy_builder *b) {
    return accy_shr(b, accy_thread(b), 5);
}

/* As u64: the thread's number in the grid, and how many there are. The grid has fewer than 2^32. */
static inline accy_val grid_thread(accy_builder *b) {
    return accy_cast(b, ACCY_U64, accy_fma(b, accy_block(b), accy_builder_threads(b), accy_thread(b)));
}
static inline accy_val grid_threads(accy_builder *b) {
    return accy_cast(b, ACCY_U64, accy_mul(b, accy_blocks(b), accy_builder_threads(b)));
}

/* The position of the lowest bit that is set in a u32, or 32. */
static inline accy_val lowest_bit(accy_builder *b, accy_val mask) {
    return accy_leading_zeros(b, accy_reverse_bits(b, mask));
}

/* Clears four u32 from `index` on, which is a multiple of four. */
static inline void store_zeros(accy_builder *b, accy_val words, accy_val index) {
    accy_val zero = accy_u32(b, 0), zeros[4] = {zero, zero, zero, zero};
    accy_store_vector(b, words, index, zeros, 4);
}

/* The next number from a counter in global memory, for the whole block. It passes one barrier, and may run
 * again only after another. */
accy_val draw_ticket(accy_builder *b, accy_val counter, accy_ordering ordering);

struct monoid;

/* The total of the lanes below this one, if it is among the first `lanes`; and of the `rank` just below it.
 */
accy_val total_before_lane(const struct monoid *m, accy_val value, uint32_t lanes);
accy_val total_before_rank(const struct monoid *m, accy_val value, accy_val rank);
/* The total of each run of `lanes` neighbours: 32 or, if the monoid takes any order, a lower power of two. */
accy_val total_of_lanes(const struct monoid *m, accy_val value, uint32_t lanes);

/* The total of all threads; and that of those below this one, with that of all in `total`, if not NULL. Each
 * passes one barrier. `scratch` is shared, holds a total for each warp, and may be written again only after
 * another barrier. */
accy_val total_of_block(const struct monoid *m, accy_val value, accy_val scratch);
accy_val total_before_thread(const struct monoid *m, accy_val value, accy_val scratch, accy_val *total);

/* The commonest uses of these, on any number. */
accy_val warp_inclusive_sum(accy_builder *b, accy_val value);
accy_val least_of_lanes(accy_builder *b, accy_val value, uint32_t lanes);
accy_val block_exclusive_sum(accy_builder *b, accy_val value, accy_val scratch, accy_val *total);

/* The mask of the lanes whose u32 has the same low `bits` bits, from one ballot for each. */
accy_val lanes_with_same_bits(accy_builder *b, accy_val value, uint32_t bits);

#endif
