/* A chain: the tiles of each row, which hand their totals on to later ones within one launch. */
#ifndef ACCY_CHAIN_H
#define ACCY_CHAIN_H

#include "families/families.h"
#include "families/scan/monoid.h"

/* ---- In a pipeline ---- */

/* Declares and clears what tiles of `size` elements need to hand on `totals` numbers of `bytes` each. Of
 * segments, only those longer than the definition `longest_packed` get tiles. */
void begin_chain(accy_pipeline *p, const accy_problem *problem, uint32_t size, uint32_t totals,
                 uint32_t bytes);
/* The arguments that list_tiles needs. */
#define TILE_LIST "control ?= state, tile_rows?, tile_places?"
/* Launches a kernel that draws tiles. Where no row outgrows them, they may be smaller than the chain's. */
void stage_chain(accy_pipeline *p, const accy_family *family, const accy_problem *problem, uint32_t threads);

/* ---- In a kernel ---- */

/* By a whole warp: gives tiles to the segment with this u64 index and length. */
void list_tiles(accy_builder *b, accy_val segment, accy_val length);

struct chain_tile {
    accy_val index, place; /* u32: among all tiles, and in its row */
    accy_val row, first;   /* u64: its row's index, and its first element's position there */
    accy_val in, out;      /* u64: where that element lies in the input and the output */
    accy_val count;        /* u32; 0 only in the one tile of an empty row */
    accy_val last;         /* whether it ends its row */
};

/* Opens the body of a loop that carries `turn`, at first the block's index, and leaves the loop once the
 * tiles run out. It passes one barrier. */
struct chain_tile draw_tile(accy_builder *b, const accy_problem *problem, uint32_t size, accy_val *turn);

/* Given each warp's total in its last lane, combines all that the row has before the warp into `count`
 * values. `which` tells a kernel's totals apart. It gives the row's total, but only in the first warp of the
 * last tile. It passes two barriers, or one if there are no values. */
accy_val carry_into_warp(const struct monoid *m, const struct chain_tile *tile, uint32_t which,
                         accy_val warp_total, accy_val *values, uint32_t count);
/* Whether this is the one thread that should write such a total. */
accy_val holds_row_total(accy_builder *b, const struct chain_tile *tile);

#endif
