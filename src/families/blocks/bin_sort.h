/* A block's sort of entries in shared memory, for any count up to its capacity and with no padding. It counts
 * them into bins of about one each, and then ranks each within its bin.
 * No two entries are equal, so no step has to be stable, and ties cannot fill a bin. */
#ifndef ACCY_BIN_SORT_H
#define ACCY_BIN_SORT_H

#include "families/blocks/entry.h"

enum { MAX_HELD = 16, RANKED_AT_ONCE = 4 };

/* Each thread has at most MAX_HELD items. */
struct block_shape {
    uint32_t threads, items;
    uint32_t bins; /* of a thread: 4, or 8 for blocks that are mostly full */
};
static inline uint32_t capacity_of(struct block_shape shape) {
    return shape.threads * shape.items;
}
/* The shape with no more items than fit the registers and `shared_bytes`, if the kernel itself takes
 * `more_each` bytes for each entry. */
struct block_shape fit_bin_sort(struct block_shape shape, const accy_key *key, uint32_t shared_bytes,
                                uint32_t more_each);

struct sorter {
    accy_builder *b;
    const accy_key *key;
    uint32_t threads, items, own_bins;
    accy_val length;       /* a u32 above every position */
    struct entries placed; /* these three are shared */
    accy_val bins, bin_of;
    /* From hold_entries on: */
    accy_val count; /* a u32, the same in all threads */
    struct entry_var held[MAX_HELD];
    const accy_val *codes;    /* or these, of entries whose positions are their slots */
    accy_var spots[MAX_HELD]; /* of each: its bin above 16 bits, and its place in the bin */
    accy_val in_order;        /* from group_entries on: `placed` is sorted already */
};
struct sorter sorter_begin(accy_builder *b, const accy_key *key, struct block_shape shape, accy_val length);

/* Makes the variables of one sort, for the caller to set under EACH_HELD. */
void hold_entries(struct sorter *s, accy_val count);
/* For a whole row. The codes of the thread's slots must outlive the sort. */
void hold_codes(struct sorter *s, const accy_val *codes);
static inline accy_val held_slot(accy_builder *b, uint32_t item) {
    return accy_add(b, accy_thread(b), item * accy_builder_threads(b));
}
/* The thread's number, as far as ptxas can tell another. So it works out slots afresh, instead of spilling
 * those of an earlier step. */
static inline accy_val renewed_thread(accy_builder *b) {
    return accy_shuffle_xor(b, accy_thread(b), 0);
}
/* Whether that slot is below the count. In this form all items share one register. */
static inline accy_val has_slot(accy_builder *b, accy_val thread, uint32_t item, accy_val count) {
    accy_val left = accy_bitcast(b, ACCY_I32, accy_sub(b, count, thread));
    return accy_lt(b, item * accy_builder_threads(b), left);
}
/* Runs its block for each item whose slot is below the count. A warp leaves at the first that it lacks. */
#define EACH_HELD(s, it) for (struct held it = {0}; next_held(s, &(it)); (it).item++)
struct held {
    uint32_t item;
    accy_val thread, slot;
};
bool next_held(const struct sorter *s, struct held *it);

/* Puts the held entries into `placed`, bin by bin. It passes a barrier before it writes there, and the next
 * sort may start after another. */
void group_entries(struct sorter *s);
/* The entry at a slot of `placed`, and its rank among all. Neighbouring slots have nearby ranks. */
struct entry rank_entry(const struct sorter *s, accy_val slot, accy_val *rank);
#define EACH_PLACED(s, slot) ACCY_FOLD ((s)->b, slot, accy_thread((s)->b), (s)->count, (s)->threads, NULL, 0)
/* The rank of an entry whose bin has the slots from `first` up to `end`. It reads a little past both, so the
 * bins must ascend, and RANKED_AT_ONCE of last_entry follow them. */
accy_val rank_in_bin(accy_builder *b, struct entries among, accy_val first, accy_val end, struct entry entry);

/* The steps of group_entries, for bins of the caller's choice. A barrier must follow each of the first two.
 * After the third, `bins` holds the first slot of each bin, and then the count. */
void clear_bins(const struct sorter *s);
accy_val claim_spots(const struct sorter *s, accy_val bin, uint32_t count);
void place_entries(const struct sorter *s, bool for_ranking);

#endif
