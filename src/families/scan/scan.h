/* The families and structures of scan, reduce, select, unique and search. */
#ifndef ACCY_SCAN_H
#define ACCY_SCAN_H

#include "families/families.h"

extern const accy_family scan_tiles_family, scan_packed_family, compact_tiles_family, binary_search_family,
    live_segments_family;
extern const struct structure scan_structure, reduce_structure, select_structure, unique_structure,
    search_structure;

/* These kernels hide the latency of memory with many warps, which the driver would trade for registers. */
static inline void limit_registers(accy_builder *b, uint32_t each) {
    accy_builder_min_blocks(b, 65536 / (each * accy_builder_threads(b)));
}

#endif
