/* A block's sort of entries in shared memory, for any count up to its capacity and with no padding. It counts
 * them into bins of about one each, and then ranks each within its bin.
 *
 * An entry is a key's code and its position. No two are equal, so no step has to be stable, and ties cannot
 * fill a bin. */
#ifndef ACCY_BIN_SORT_H
#define ACCY_BIN_SORT_H

#include "ir/ir.h"

enum { BINS_PER_THREAD = 4, MAX_HELD = 16 };

/* A u32 code and its position make one u64. A u64 code is wide, and has its position in a second part. */
struct entry {
    accy_val parts[2];
    bool wide;
};
struct entry make_entry(accy_builder *b, accy_val code, accy_val position);
accy_val entry_code(accy_builder *b, struct entry entry);
accy_val entry_position(accy_builder *b, struct entry entry);
accy_val entry_before(accy_builder *b, struct entry x, struct entry y);

/* An array for each part, in shared or global memory. */
struct entries {
    accy_val parts[2];
    bool wide;
};
struct entries shared_entries(accy_builder *b, const char *name, bool wide, uint32_t count);
struct entry load_entry(accy_builder *b, struct entries from, accy_val index);
void store_entry(accy_builder *b, struct entries to, accy_val index, struct entry entry);

struct entry_var {
    accy_var parts[2];
    bool wide;
};
struct entry_var entry_variable(accy_builder *b, struct entry first);
struct entry get_entry(accy_builder *b, struct entry_var variable);
void set_entry(accy_builder *b, struct entry_var variable, struct entry entry);

/* A block has at least 64 threads, each with at most MAX_HELD items. */
struct block_shape {
    uint32_t threads, items;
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
    uint32_t threads, items;
    accy_val length;       /* a u32 above every position */
    struct entries placed; /* these three are shared */
    accy_val bins, bin_of;
    /* From hold_entries on: */
    accy_val count; /* a u32, the same in all threads */
    struct entry_var held[MAX_HELD];
    accy_var spots[MAX_HELD]; /* of each: its bin above 16 bits, and its place in the bin */
    accy_val in_order;        /* from group_entries on: `placed` is sorted already */
};
struct sorter sorter_begin(accy_builder *b, const accy_key *key, uint32_t items, accy_val length);

/* Makes the variables of one sort, for the caller to set under EACH_HELD. */
void hold_entries(struct sorter *s, accy_val count);
static inline accy_val held_slot(const struct sorter *s, uint32_t item) {
    return accy_add(s->b, accy_thread(s->b), item * s->threads);
}
/* Runs its block for each item whose slot is below the count. A warp leaves at the first that it lacks. */
#define EACH_HELD(s, item) for (uint32_t item = 0; next_held(s, item); (item)++)
bool next_held(const struct sorter *s, uint32_t item);

/* Puts the held entries into `placed`, bin by bin. It passes a barrier before it writes there, and the next
 * sort may start after another. */
void group_entries(struct sorter *s);
/* The entry at a slot of `placed`, and its rank among all. Neighbouring slots have nearby ranks. */
struct entry rank_entry(const struct sorter *s, accy_val slot, accy_val *rank);
#define EACH_PLACED(s, slot) ACCY_FOLD ((s)->b, slot, accy_thread((s)->b), (s)->count, (s)->threads, NULL, 0)

/* The steps of group_entries, for bins of the caller's choice. A barrier must follow each of the first two.
 * After the third, `bins` holds the first slot of each bin, and then the count. */
void clear_bins(const struct sorter *s);
accy_val claim_spots(const struct sorter *s, accy_val bin, uint32_t count);
void place_entries(const struct sorter *s, bool for_ranking);

#endif
