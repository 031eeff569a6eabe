/* The pieces of accy's own kernels, for yours: what the threads of a warp, a block or a grid compute
 * together.
 *
 * - Every thread of the warp or block must reach the call.
 * - Values are numbers of any one type. Their grouping is fixed, so float results repeat on every device.
 * - A call for a block keeps its results in shared memory. Put a barrier between two calls of one function.
 * - Mistakes stick to the builder, as in accy/ir.h. */
#ifndef ACCY_BLOCKS_H
#define ACCY_BLOCKS_H

#include "ir.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How two values combine. NULL stands for a sum. A NaN makes a minimum or maximum NaN. */
typedef struct accy_operator {
    uint32_t size;
    accy_combine combine;
    /* In place of `combine`: it takes the earlier value first, must be associative, and need not commute. */
    accy_function function;
    uint64_t identity; /* the bits of the function's neutral element */
} accy_operator;

/* A reduce gives every thread the total of all. A scan gives each the total of those below it, and the total
 * of all in `total`, unless that is NULL. Those of a block pass one barrier. */
ACCY_API accy_val accy_warp_reduce_at(accy_builder *b, accy_site site, const accy_operator *op, accy_val x);
ACCY_API accy_val accy_warp_scan_at(accy_builder *b, accy_site site, const accy_operator *op, accy_val x,
                                    accy_val *total);
ACCY_API accy_val accy_block_reduce_at(accy_builder *b, accy_site site, const accy_operator *op, accy_val x);
ACCY_API accy_val accy_block_scan_at(accy_builder *b, accy_site site, const accy_operator *op, accy_val x,
                                     accy_val *total);

/* Sorts the first `count` keys of a buffer, best a shared one, in ascending order. `count` is a u32 below
 * 2^31, the same in all threads. Floats go by IEEE totalOrder. `values` is NULL, or a buffer whose elements
 * move with the keys and break their ties, so positions as values make the sort stable. Both start and end
 * with a barrier, of the warp or the block. */
ACCY_API void accy_warp_sort_at(accy_builder *b, accy_site site, accy_val keys, const accy_val *values,
                                accy_val count);
ACCY_API void accy_block_sort_at(accy_builder *b, accy_site site, accy_val keys, const accy_val *values,
                                 accy_val count);

/* ---- Across blocks ----
 *
 * The blocks of one launch hand totals on through a chain: a global buffer of this many u64, aligned to 16
 * bytes, declared ACCY_UPDATE and zero at launch. A chain serves one look-back for each tile. */
#define ACCY_CHAIN_WORDS(tiles) (16 + 4 * (tiles))

/* The number of the block's tile, a u32 from 0 up. Use it, not accy_block: a tile may only wait for blocks
 * that have started. It passes one barrier. */
ACCY_API accy_val accy_draw_tile_at(accy_builder *b, accy_site site, accy_val chain);
/* Takes the total of each warp, from its last lane. Gives the total of all earlier warps and tiles, and in
 * `through`, unless that is NULL, the total up to the end of this tile. Every tile that was drawn before must
 * call it too. It passes two barriers. */
ACCY_API accy_val accy_look_back_at(accy_builder *b, accy_site site, const accy_operator *op, accy_val chain,
                                    accy_val tile, accy_val warp_total, accy_val *through);

#define accy_warp_reduce(b, op, x) accy_warp_reduce_at(b, ACCY_HERE, op, x)
#define accy_warp_scan(b, op, x, total) accy_warp_scan_at(b, ACCY_HERE, op, x, total)
#define accy_block_reduce(b, op, x) accy_block_reduce_at(b, ACCY_HERE, op, x)
#define accy_block_scan(b, op, x, total) accy_block_scan_at(b, ACCY_HERE, op, x, total)
#define accy_warp_sort(b, keys, values, count) accy_warp_sort_at(b, ACCY_HERE, keys, values, ACCY_VAL(count))
#define accy_block_sort(b, keys, values, count) \
    accy_block_sort_at(b, ACCY_HERE, keys, values, ACCY_VAL(count))
#define accy_draw_tile(b, chain) accy_draw_tile_at(b, ACCY_HERE, chain)
#define accy_look_back(b, op, chain, tile, warp_total, through) \
    accy_look_back_at(b, ACCY_HERE, op, chain, tile, warp_total, through)

#ifdef __cplusplus
}
#endif
#endif
