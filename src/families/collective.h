/* What the threads of a warp or a block compute together. All of them must take part. */
#ifndef ACCY_COLLECTIVE_H
#define ACCY_COLLECTIVE_H

#include "ir/ir.h"

static inline accy_val warp_index(accy_builder *b) {
    return accy_shr(b, accy_thread(b), 5);
}

/* The sum of any number over this lane and those below. */
accy_val warp_inclusive_sum(accy_builder *b, accy_val value);

/* The least of any integer over the warp. */
accy_val warp_least(accy_builder *b, accy_val value);

/* The sum of any number over the threads below this one, and in `total`, if not NULL, over all. It passes
 * one barrier. `scratch` is shared, holds one such number for each warp, and may be written again only
 * after another barrier. */
accy_val block_exclusive_sum(accy_builder *b, accy_val value, accy_val scratch, accy_val *total);

/* The mask of the lanes whose u32 has the same low `bits` bits, from one ballot for each. */
accy_val lanes_with_same_bits(accy_builder *b, accy_val value, uint32_t bits);

#endif
