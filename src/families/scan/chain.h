/* A chain: the tiles of a problem's rows, which blocks draw in order and link by look-back. */
#ifndef ACCY_CHAIN_H
#define ACCY_CHAIN_H

#include "families/blocks/look_back.h"
#include "families/families.h"

/* ---- In a pipeline ---- */

/* Declares and clears what tiles of `size` elements need. Of segments, only those longer than the definition
 * `longest_packed` get tiles. */
void begin_chain(accy_pipeline *p, const accy_problem *problem, uint32_t size);
/* The arguments that list_tiles needs. */
#define TILE_LIST "chain?, tile_rows?, tile_places?"
/* Launches a kernel that draws tiles. Where no row outgrows them, they may be smaller than the chain's. */
void stage_chain(accy_pipeline *p, const accy_family *family, const accy_problem *problem, uint32_t threads,
                 uint32_t items);
/* The turns that a warp takes in a tile. With more threads than this, two would not fit every GPU. */
enum { MOST_TURNS = 2, MOST_THREADS_FOR_TWO_TURNS = 256 };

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

/* Builds the work for each tile that the block draws. It must look back. */
void each_tile(accy_builder *b, const accy_instance *instance,
               void (*work)(accy_builder *b, const accy_instance *instance, const struct chain_tile *tile));
/* For the first or second of the totals that the tile hands on. */
struct link link_of(const struct monoid *m, const accy_problem *problem, const struct chain_tile *tile,
                    uint32_t which);
/* Whether this is the one thread that should write a row's total. */
accy_val holds_row_total(accy_builder *b, const struct chain_tile *tile);

#endif
