/* A scan, reduce, select, unique or search on generated input, compared byte by byte with plain C. */
#ifndef ACCY_SCAN_CASE_H
#define ACCY_SCAN_CASE_H

#include "check/check.h"

struct scan_case {
    accy_problem problem; /* its size and its key are filled in */
    accy_key key;
    /* The twin of the key's function or, without one, the problem's. For totals its arguments and result are
     * the bits of function_value_type(result_type). */
    reference_function twin;
    enum distribution distribution;
    const void *elements; /* instead of generated keys */
    uint64_t n, rows, k;
    uint64_t padding;        /* elements between rows */
    const uint64_t *lengths; /* of the segments, which lie last first; n is then worked out */
    int64_t count;           /* for a count_type */
    uint64_t keeps_one_in;   /* of a mask; 0 keeps none */
    bool sorted;             /* unique: sort the keys first, as a search does */
    bool aligned;
    uint64_t seed;
};
accy_status scan_case_run(accy_context *context, const struct scan_case *c, accy_error *error);
/* Runs it and reports it under a name that says what it is. */
void check_scan_case(struct checker *checker, const struct scan_case *c);

/* With EFFORT_HUGE, runs those of the operation's cases past 2^32 elements that fit in the device's memory.
 */
void check_huge_cases(struct checker *checker, accy_operation operation);

/* ---- For the references ---- */

struct scan_trial {
    const struct scan_case *c;
    const accy_problem *problem; /* resolved */
    accy_plan *plan;
    struct arrays arrays;
    accy_args args;
    accy_column column;
    struct array *keys, *begins;
    uint64_t length; /* of a row, or the clamped count */
    uint64_t rows;   /* or the clamped count of segments */
    uint64_t state;
};
/* Each adds its arrays, runs the plan and writes what it expects on the host. */
accy_status try_totals(struct scan_trial *t);
accy_status try_compaction(struct scan_trial *t);
accy_status try_search(struct scan_trial *t);

static inline uint32_t draw_below(uint64_t *state, uint32_t limit) {
    return (uint32_t)(random_next(state) % limit);
}
/* Gives a flat or segmented case, one time in three, a count in device memory; it may be out of range. */
void draw_device_count(struct scan_case *c, uint64_t *state);

#endif
