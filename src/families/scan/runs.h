/* Each thread of a scan or reduce works on a run of neighbouring elements. A warp moves its 32 runs between
 * memory and registers through shared memory, so that neighbouring lanes touch neighbouring addresses. */
#ifndef ACCY_RUNS_H
#define ACCY_RUNS_H

#include "families/blocks/monoid.h"

enum { RUN_BYTES = 64, LONGEST_RUN = RUN_BYTES / 4 };

/* Of a total in a register. */
static inline uint32_t total_bytes(const accy_problem *problem) {
    return accy_type_size(problem->result_type) == 8 ? 8 : 4;
}
static inline uint32_t run_length(const accy_problem *problem) {
    return RUN_BYTES / total_bytes(problem);
}

struct runs {
    struct monoid m;
    const accy_problem *problem;
    uint32_t length;
    accy_val staged; /* the warp's part of shared memory */
};
/* For one of the `turns` that a warp takes, each with a part of its own. */
struct runs runs_begin(accy_builder *b, const accy_problem *problem, uint32_t turn, uint32_t turns);

/* A warp's runs are either one stretch from `first` on, of which `count`, an i32, are there; or scattered,
 * each from its lane's `first` on, where its row has a u32 `count` of elements left. `first` is a u64.
 * Staging converts the keys to operands, and puts the identity for those that are absent. A stretch
 * is staged only once accy_await_copies has followed. */
void stage_stretch(const struct runs *r, accy_val first, accy_val count);
void stage_scattered(const struct runs *r, accy_val first, accy_val count);
/* For a monoid that takes any order: the total of the lane's share of a stretch, with nothing staged. */
accy_val total_of_share(const struct runs *r, accy_val first, accy_val count);

/* Reads the lane's staged run into `values`, and gives its total. */
accy_val read_run(const struct runs *r, accy_val *values);
/* Turns a run into the problem's running totals, which start from `before`. */
void scan_run(const struct runs *r, accy_val before, accy_val *values);

/* Both write the lane's run of results. */
void write_stretch(const struct runs *r, accy_val first, accy_val count, const accy_val *values);
void write_scattered(const struct runs *r, accy_val first, accy_val count, const accy_val *values);
/* `row` is a u64. */
void write_row_total(const struct runs *r, accy_val row, accy_val total);

#endif
