/* What suits each class of GPU. Structures read a policy, and hand plain numbers to the kernels' bodies.
 * Nothing here may change a result, so the grouping of a float sum is never policy. */
#ifndef ACCY_POLICY_H
#define ACCY_POLICY_H

#include "base/base.h"

struct pass_policy {
    uint32_t threads, blocks; /* of a tile, and on a multiprocessor */
    uint32_t most_items;      /* registers and shared memory may allow fewer */
    uint32_t look_back, ahead;
};

struct scan_policy {
    uint32_t wide_threads;   /* of a tile of 64-bit integers */
    bool prefetches_in_bulk; /* a tile with one instruction, not a line with each */
};

/* Where the default sort changes its structure. Shared memory may end a structure's reach sooner. */
struct sort_policy {
    uint32_t filter_up_to, sample_up_to; /* elements in a row, and in all rows */
    uint32_t on_chip_up_to;              /* in a row or segment */
};

/* Of top-k and order statistics. */
struct select_policy {
    uint32_t threads, shared_bytes; /* of the usual block, so that two share a multiprocessor */
    /* The longest row for a small block, for one block, and for sampled parts. */
    uint32_t small_up_to, block_up_to, split_up_to;
};

struct policy {
    const char *gpus, *evidence;
    uint32_t arch, shared_bytes; /* the least that it needs; the second is for one block */
    const struct select_policy *select;
    struct scan_policy scan;
    struct pass_policy light_pass, heavy_pass; /* for elements of up to 4 bytes, and for more */
    uint32_t hybrid_from;
    struct sort_policy sort;
};

/* NULL past the last. */
const struct policy *policy_at(uint32_t index);
/* The last one that a GPU of this compute capability can follow. 0 is the oracle's default. */
const struct policy *policy_for(uint32_t arch);

#endif
