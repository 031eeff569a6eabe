/* A block's sort of a tile in shared memory. The tile is cut into runs of 2^bits slots, and each is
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

/* The shared word of the slot thread_part + item_part. The two have no bit in common. */
accy_val word_at(accy_builder *b, accy_val thread_part, uint32_t item_part);
/* The words of the TILE_ITEMS slots from thread * TILE_ITEMS on. */
void load_neighbours(accy_builder *b, accy_val words[TILE_ITEMS]);
/* Sorts the words of each run, between two barriers. `bits` is a u32 from 1 to TILE_BITS, the same in all
 * threads. */
void sort_words(accy_builder *b, accy_val bits);

/* ---- order.c ---- */

/* Orders each run stably by the codes, of which the low `code_bits` count; padding has every bit of the type
 * set. `codes` holds those of the thread's items, and `sources` gets, for the slot of each, the slot whose
 * element belongs there. `scratch` is shared, holds a code for each slot, and is free again after a barrier.
 */
void order_tile(accy_builder *b, const accy_val codes[TILE_ITEMS], uint32_t code_bits, accy_val bits,
                accy_val scratch, accy_val sources[TILE_ITEMS]);

#endif
