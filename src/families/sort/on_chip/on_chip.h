/* The sort of rows and segments that fit in a block's shared memory. */
#ifndef ACCY_ON_CHIP_H
#define ACCY_ON_CHIP_H

#include "families/sort/sort.h"

/* The longest row that it sorts on a GPU of this class: at least NETWORK_LIMIT. */
enum { NETWORK_LIMIT = 4096 };
uint32_t on_chip_limit(const struct policy *policy, const accy_problem *problem);

/* Sorts the segments up to that limit. A longer one is left untouched, and flagged if it is an error. */
void sort_short_segments(accy_pipeline *p, const accy_problem *problem, bool longer_is_error);

extern const struct structure on_chip_structure;
extern const accy_family sort_rows_family, sort_long_rows_family, sort_tiny_segments_family,
    list_segments_family, sort_segments_family, sort_long_segments_family;

#endif
