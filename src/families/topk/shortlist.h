/* A block's list of the best scores that it has seen, in shared memory. Scores come a tile at a time. Those
 * past the limit are dropped, and when the list grows long, a radix select cuts it and tightens the limit. */
#ifndef ACCY_SHORTLIST_H
#define ACCY_SHORTLIST_H

#include "families/topk/topk.h"

enum { SHORTLIST_ITEMS = 4 }; /* of a tile, in each thread */

/* A tile always fits, and there are at least k newcomers between two cuts. */
static inline uint32_t shortlist_capacity(uint32_t threads, uint32_t greatest_k) {
    return threads * SHORTLIST_ITEMS + 2 * greatest_k;
}

struct shortlist {
    uint32_t words, capacity; /* the last word of an entry is its position */
    accy_val entries, limit;  /* shared */
    accy_val kept;            /* a u32, at least 1 */
};

/* `count` distinct scores with positions; both the count and the index are u32. */
struct source {
    accy_val count;
    struct score (*score_at)(accy_builder *b, const void *context, accy_val index);
    const void *context;
};

/* With no limit at first. */
struct shortlist shortlist_create(accy_builder *b, uint32_t words, uint32_t greatest_k, accy_val kept);
/* Replaces the entries with the source's best, in no order: `kept` of them, or all that are within the limit.
 * Of a limit that an earlier source left, only the keys count, so positions may be of another kind. */
void shortlist_select(accy_builder *b, const struct shortlist *list, const struct source *source);
/* The list must hold `kept` entries. */
void shortlist_sort(accy_builder *b, const struct shortlist *list);
accy_val shortlist_position(accy_builder *b, const struct shortlist *list, accy_val slot);

#endif
