/* A block's stable sort of a tile in shared memory. The tile is cut into runs of 2^bits slots, and each is
 * sorted by itself. As `bits` is a run-time value, one kernel fits every length of row. */
#ifndef ACCY_NETWORK_H
#define ACCY_NETWORK_H

#include "ir/ir.h"

enum {
    TILE_BITS = 12,
    TILE_ITEM_BITS = 4,
    TILE_SLOTS = 1 << TILE_BITS,
    TILE_ITEMS = 1 << TILE_ITEM_BITS,
    TILE_THREADS = TILE_SLOTS / TILE_ITEMS
};

/* The slot of a thread's item. Neighbouring threads have neighbouring slots. */
static inline accy_val tile_slot(accy_builder *b, uint32_t item) {
    return accy_add(b, accy_thread(b), item * TILE_THREADS);
}

/* Gives, for the slot of each of the thread's items, the slot whose code belongs there. `codes` is a shared
 * array of unsigned numbers of which the low `code_bits` count; each thread has just written its own slots,
 * and may write them again afterwards. `bits` is a u32 from 1 to TILE_BITS, the same in all threads. */
void order_tile(accy_builder *b, accy_val codes, uint32_t code_bits, accy_val bits,
                accy_val sources[TILE_ITEMS]);

#endif
