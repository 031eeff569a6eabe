/* The harnesses that every operation goes through: replay.c, guards.c and options.c. An operation lists its
 * cases in a paths.c, one for each way that it can go. A harness takes the place of arrays_run in each of
 * them, so the case's own reference judges the last run. */
#ifndef ACCY_TEST_HARNESS_H
#define ACCY_TEST_HARNESS_H

#include "support.h"

/* Defined by the operation's paths.c. */
void check_each_path(struct checker *checker);

#define SORT_CASE(...) check_sort_case(checker, &(struct sort_case){__VA_ARGS__})
#define SCAN_CASE(...) check_scan_case(checker, &(struct scan_case){__VA_ARGS__})
/* The fields of a case whose segments have these lengths. */
#define SEGMENTS(...) .lengths = (uint64_t[]){__VA_ARGS__}, .rows = COUNT(((uint64_t[]){__VA_ARGS__}))

/* One case, whose inputs are on the host side of its arrays. */
struct run {
    struct arrays *arrays;
    accy_plan *plan;
    accy_args args;
    accy_column columns[ACCY_MAX_KEYS]; /* args.keys points here */
};

/* Calls `harness` on each case. It must leave the results of a plain run on the device. */
void harness_each_path(accy_context *on, void (*harness)(struct run *run));

/* The array at this place on the device, or NULL if there is none or it is empty. */
struct array *array_at(const struct run *run, const void *device);
/* Gives the run a workspace of its own, which lives as long as the case. */
void use_workspace(struct run *run, uint64_t bytes);
/* No array on the device, and no byte around one, may differ from its host side. */
void assert_untouched(const struct run *run);

#endif
