/* A top-k whose inputs a test writes itself. Only its i32 indices are written, and compared. */
#ifndef ACCY_TEST_SELECTING_H
#define ACCY_TEST_SELECTING_H

#include "support.h"

enum {
    FILL = -1,
    PAST_WARP = 513,     /* from here on a row takes a block */
    PAST_BLOCK_K = 4097, /* the least k that takes the radix select on any GPU */
    SELECTING_KEYS = 2
};
/* With this, the whole device shares a few rows of over 512 elements. */
#define SMALL_AUTO "auto,block_up_to=4096"

struct selecting {
    struct arrays arrays;
    accy_plan *plan;
    const accy_problem *problem;
    accy_args args;
    accy_column columns[SELECTING_KEYS];
    struct array *keys[SELECTING_KEYS], *validity[SELECTING_KEYS];
    struct array *indices, *begins, *ends, *count, *row_k, *status;
};

accy_plan *selecting_plan(accy_problem problem);
/* Makes the arrays for this shape, with generated keys, and a workspace. The caller keeps the plan. */
void selecting_begin(struct selecting *s, accy_plan *plan, accy_args shape);
/* Generates new keys, and expects no output and a status of 0. */
void selecting_refill(struct selecting *s, enum distribution distribution, uint64_t seed);
void selecting_set_segment(struct selecting *s, uint64_t row, int64_t begin, int64_t end);
/* The reference's order of these elements. */
void selecting_order(const struct selecting *s, uint64_t first, uint64_t length, uint64_t *order);

/* These say what the run must have written, so they come after the upload. The second takes the first `kept`
 * of the reference's order, and fills the rest of the row. */
void selecting_expect(struct selecting *s, uint64_t row, uint64_t slot, int64_t index);
void selecting_expect_row(struct selecting *s, uint64_t row, uint64_t first, uint64_t length, uint64_t kept);
void selecting_expect_status(struct selecting *s, uint32_t status);

/* These fail the test on an error, and on any byte that is not as expected. */
void selecting_run(struct selecting *s);
void selecting_compare(struct selecting *s);
void selecting_end(struct selecting *s);

#endif
