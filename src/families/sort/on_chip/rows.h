/* The sort of rows and segments that fit in a block's shared memory. */
#ifndef ACCY_ROWS_H
#define ACCY_ROWS_H

#include "families/families.h"

/* The longest row that the structure "on_chip" sorts. Its option `limit` may lower that. */
uint64_t on_chip_limit(const accy_problem *problem);

extern const struct structure on_chip_structure;
extern const accy_family sort_rows_family, sort_segments_family, classify_segments_family;

#endif
