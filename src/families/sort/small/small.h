/* Sorts that take one or two launches, for inputs so small that launches are most of the time.
 *
 * Every block sorts the same sample of its row, and takes splitters from it. They cut the row into buckets,
 * and a block sorts each. No block waits for another, and no workspace is cleared. */
#ifndef ACCY_SMALL_H
#define ACCY_SMALL_H

#include "families/sort/sort.h"

/* The most elements, in all rows, that the default gives to "sample". */
uint64_t sample_up_to(const struct policy *policy, const accy_problem *problem);

extern const struct structure filter_structure, sample_structure;
extern const accy_family filter_buckets_family, partition_tiles_family, sort_buckets_family;

#endif
