/* The sort of rows and segments that fit in a block's shared memory. */
#ifndef ACCY_ON_CHIP_H
#define ACCY_ON_CHIP_H

#include "families/sort/sort.h"

enum { ON_CHIP_LIMIT = 4096 }; /* the longest row that it sorts */

/* Sorts the segments up to that limit. A longer one is left untouched, and flagged if it is an error. */
void sort_short_segments(accy_pipeline *p, const accy_problem *problem, bool longer_is_error);

extern const struct structure on_chip_structure;
extern const accy_family sort_rows_family, sort_segments_family, classify_segments_family;

#endif
