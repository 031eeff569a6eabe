/* Reads a tile's keys, and moves each of its columns through shared memory. So global accesses are coalesced,
 * and in place is safe. */
#ifndef ACCY_COLUMNS_H
#define ACCY_COLUMNS_H

#include "families/sort/on_chip/network.h"
#include "families/sort/sort.h"

/* Neighbouring threads have neighbouring slots. A tile is one row, or runs of 2^bits slots with a row each.
 */
struct tile {
    const accy_problem *problem;
    uint32_t items; /* slots of a thread, up to TILE_ITEMS */
    bool is_one_row;
    struct row first; /* the row of the first run; several segments are in a shared table instead */
    accy_val bits;
    accy_val rows;                /* how many runs have a row */
    accy_val stage;               /* shared, with room in each slot for a unit of any column */
    accy_val sources[TILE_ITEMS]; /* for each of the thread's slots, the one whose element belongs there */
};

/* That table, with an entry for each run. */
accy_val segment_begins(accy_builder *b);
accy_val segment_lengths(accy_builder *b);

/* Gives each slot's code, which is the greatest for padding, and its key's first field. */
void load_codes(accy_builder *b, const struct tile *tile, accy_val *codes, accy_val *fields);
/* Writes all results, and passes a barrier before it touches the stage. Without `fields`, it reads the keys
 * again. */
void write_columns(accy_builder *b, const struct tile *tile, const accy_val *fields);

#endif
