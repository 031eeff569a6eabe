/* A block's list of the best scores that it has seen, in shared memory. All counts and slots are u32. */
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
    accy_val entries, count;  /* a count above the capacity tells that entries were lost */
    accy_val order;           /* a u16 for each entry, which only ranking uses */
};

/* Instances of kernels with a shortlist: the usual one, and the one with the most room. */
accy_instance usual_block(const struct policy *policy, const accy_problem *problem);
accy_instance large_block(const struct policy *policy, const accy_problem *problem);

/* For the instance's k at most. */
struct shortlist shortlist_create(accy_builder *b, const accy_instance *instance);
struct score shortlist_entry(accy_builder *b, const struct shortlist *list, accy_val slot);
void shortlist_write(accy_builder *b, const struct shortlist *list, accy_val slot, const struct score *score);
/* A visitor, whose context is the list. */
void shortlist_add(accy_builder *b, const void *context, const struct score *score);

/* Replaces the entries with all those of one part of a row, of `parts`, that are within a limit, which a
 * sample suggests. They may be too few, or too many for the list. Gives the limit, and their count. */
struct score shortlist_sample(accy_builder *b, const struct shortlist *list, const struct elements *elements,
                              accy_val part, accy_val parts, accy_val *count);
/* Replaces them with the source's best `kept`, at least 1, or all that are within the limit. Scores come a
 * tile at a time, and whenever the list grows long it is cut and the limit tightened, so no input defeats it.
 */
void shortlist_select(accy_builder *b, const struct shortlist *list, const struct source *source,
                      accy_val kept, struct score *limit);

/* Gives each of the best `kept` of `count` entries to some thread, with its place in the order. */
typedef void (*emitter)(accy_builder *b, const void *context, accy_val rank, const struct score *entry);
void shortlist_rank(accy_builder *b, const struct shortlist *list, accy_val count, accy_val kept,
                    emitter emit, const void *context);

/* An emitter, whose context is the row's elements. */
void write_entry_result(accy_builder *b, const void *context, accy_val rank, const struct score *entry);
/* By the block: the slots that a short row leaves. */
void fill_rest(accy_builder *b, const struct elements *elements);

#endif
