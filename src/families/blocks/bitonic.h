/* A bitonic network over elements in shared memory, for any count and any kind of element. */
#ifndef ACCY_BITONIC_H
#define ACCY_BITONIC_H

#include "ir/ir.h"

/* Puts the elements at two u32 places in order. */
typedef void (*comparator)(accy_builder *b, const void *context, accy_val lower, accy_val upper);

/* By a whole block or warp, which passes a barrier after each step. `count` is a u32, the same in all. */
void bitonic_sort_among(accy_builder *b, accy_sync among, accy_val count, comparator order,
                        const void *context);
static inline void bitonic_sort(accy_builder *b, accy_val count, comparator order, const void *context) {
    bitonic_sort_among(b, ACCY_SYNC_BLOCK, count, order, context);
}

#endif
