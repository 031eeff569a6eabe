#include "families/blocks/bitonic.h"

/* Each place without the bit `gap` meets the one that differs in the bits of `partner`. All comparators point
 * the same way, so those past the end are left out, and nothing is padded. */
static void step(accy_builder *b, accy_sync among, accy_val count, accy_val gap, accy_val partner,
                 comparator order, const void *context) {
    bool by_warp = among == ACCY_SYNC_WARP;
    ACCY_FOLD (b, pair, by_warp ? accy_lane(b) : accy_thread(b), count,
               by_warp ? WARP_SIZE : accy_builder_threads(b), NULL, 0) {
        accy_val lower = accy_add(b, pair, accy_and(b, pair, accy_sub(b, 0, gap)));
        accy_val upper = accy_xor(b, lower, partner);
        accy_while(b, accy_lt(b, lower, count));
        ACCY_GUARD_DO (b, accy_lt(b, upper, count)) {
            order(b, context, lower, upper);
        }
    }
    accy_sync_at(b, ACCY_HERE, among);
}

void bitonic_sort_among(accy_builder *b, accy_sync among, accy_val count, comparator order,
                        const void *context) {
    enum { RUN, GAP }; /* the length of the sorted runs that are being merged, and the step within that */
    accy_val at[] = {accy_u32(b, 1), accy_u32(b, 1)};
    ACCY_LOOP (b, at, COUNT(at)) {
        accy_while(b, accy_lt(b, at[RUN], count));
        accy_val next_run = accy_mul(b, at[RUN], 2), merged = accy_eq(b, at[GAP], 1);
        accy_val partner = accy_select(b, accy_eq(b, at[GAP], at[RUN]), accy_sub(b, next_run, 1), at[GAP]);
        step(b, among, count, at[GAP], partner, order, context);
        at[GAP] = accy_select(b, merged, next_run, accy_shr(b, at[GAP], 1));
        at[RUN] = accy_select(b, merged, next_run, at[RUN]);
    }
}
