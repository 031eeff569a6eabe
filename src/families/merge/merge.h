/* Merging, and the stable merge sort that a comparator needs.
 *
 * Nothing here trusts the order. Each merge checks that its parts neither overlap nor leave gaps, and if they
 * do, leaves its elements as they came: so any comparator, and any unsorted input, gives a permutation. */
#ifndef ACCY_MERGE_H
#define ACCY_MERGE_H

#include "families/blocks/merge_path.h"
#include "families/families.h"

/* The keys, the values and the indices, which the kernels move from `from_NAME` to `to_NAME`. A merge's
 * second run is in `second_NAME`. */
enum { COLUMN_KEYS, COLUMN_VALUES, COLUMN_INDICES, COLUMNS };
struct column {
    const char *name;
    accy_type unit; /* ACCY_NONE if the problem lacks the column */
    uint32_t width;
};
struct column column_at(const accy_problem *problem, int which);

/* A block's elements: the end of one run and the start of another, side by side in shared memory. */
struct tile {
    accy_builder *b;
    const accy_problem *problem;
    uint32_t threads, items;
    struct order order;
    bool makes_indices, writes_keys;
    accy_ordering ordering;      /* of its loads from global memory */
    const char *inputs[2];       /* of each run: "from" or "second" */
    accy_val from[2], to;        /* u64: in each input, and in the output */
    accy_val first_index[2];     /* u64: of each run's first element, where it makes indices */
    accy_val first_count, count; /* u32: of the first run, and of both; the second is at least 1 */
    /* Set by tile_load. */
    accy_val keys, sources, splits;
    accy_var misled;
};
void tile_load(struct tile *t);
/* Sorts each thread's items among themselves. */
void tile_sort_items(struct tile *t);
/* Merges the runs [begin, middle) and [middle, end), which hold this thread's items, where they lie. */
void tile_merge(struct tile *t, accy_val begin, accy_val middle, accy_val end, bool again);
void tile_store(struct tile *t);

struct merge_settings {
    uint32_t tile_size;
    struct long_key ties;
};
/* `ties` is all zeros, or else the pipeline has the parameters of that column. */
void describe_merge_sort(accy_pipeline *p, const accy_problem *problem, struct long_key ties);

extern const accy_family merge_splits_family;
extern const accy_family merge_tiles_family, merge_first_family;

#endif
