/* Decoupled look-back: the tiles of a row hand their totals on to later ones within one launch. */
#ifndef ACCY_LOOK_BACK_H
#define ACCY_LOOK_BACK_H

#include "families/blocks/monoid.h"

/* In u64. The ticket counter has a cache line to itself, and a tile's slot a sector, so that few warps poll
 * any one. */
enum { CHAIN_HEADER_WORDS = ACCY_CHAIN_WORDS(0), SLOT_WORDS = ACCY_CHAIN_WORDS(1) - CHAIN_HEADER_WORDS };

/* A tile's place in a chain. All are the same throughout the block. */
struct link {
    const struct monoid *m;
    accy_val slots;      /* u64 in global memory, zero at launch, from the slot of the row's first tile on */
    uint32_t slot_words; /* from one slot to the next; a total takes a word for each 4 bytes */
    accy_val place;      /* u32: the tile's in its row. All earlier ones belong to blocks that have started */
    accy_val last;       /* whether it ends its row */
    uint32_t which;      /* tells apart a kernel's chains of one type */
};

/* A tile has up to 32 parts: one for each warp, and then another for each, `turns` times in all. Given the
 * totals of the warp's parts in its last lane, this publishes the tile's, and learns what lies before it.
 * Unless `wants_before`, only a last tile does the second. It passes two barriers, and may run again only
 * after another. */
void look_back(const struct link *link, const accy_val *part_totals, uint32_t turns, bool wants_before);

/* These follow it. The total of the tile's parts before one of the warp's: */
accy_val total_before_part(const struct link *link, uint32_t turn);
/* Combines all earlier tiles of the row into the values. */
void prepend_earlier_tiles(const struct link *link, accy_val *values, uint32_t count);
/* The total of the row up to the tile's end. */
accy_val total_through_tile(const struct link *link);

/* For a tile with one part for each warp: looks back, and gives all that lies before the warp. */
accy_val total_before_warp(const struct link *link, accy_val warp_total);

#endif
