/* A sort whose inputs a test writes itself. It has one or two keys, and indices if the problem asks. */
#ifndef ACCY_TEST_SORTING_H
#define ACCY_TEST_SORTING_H

#include "support.h"

enum {
    PAST_ON_CHIP = 4097,        /* the shortest row that is spread over blocks */
    PAST_SMALL = (1 << 21) + 1, /* and that takes a launch for each pass, by default */
    SORTING_KEYS = 2
};
/* Takes the path of PAST_SMALL elements from PAST_ON_CHIP on. */
#define AS_IF_LARGE "auto,small_up_to=0,on_chip_up_to=4096"

struct sorting {
    struct arrays arrays;
    accy_plan *plan;
    const accy_problem *problem;
    accy_args args;
    accy_column columns[SORTING_KEYS];
    struct array *in[SORTING_KEYS], *out[SORTING_KEYS], *validity[SORTING_KEYS];
    struct array *values_in, *values_out; /* each value is its element's position */
    struct array *indices, *begins, *ends, *count, *status;
};

/* Makes the plan and all arrays, with generated keys. The problem is not in place, and its values, if any,
 * have 4 bytes. `rows` is ignored for a flat one. */
void sorting_begin(struct sorting *s, accy_context *on, const accy_problem *problem, uint64_t n,
                   uint64_t rows);
/* Generates new keys, and expects no output. */
void sorting_refill(struct sorting *s, enum distribution distribution, uint64_t seed);
void sorting_set_segment(struct sorting *s, uint64_t segment, int64_t begin, int64_t end);
/* Gives it a workspace of the size that its shape needs. */
void sorting_reserve(struct sorting *s);

/* These three say what the run must have written, so they come after the upload. The first puts the element
 * at `first + index` at `first + place`; the second, all from `first` on in the reference's order. */
void sorting_expect(struct sorting *s, uint64_t first, uint64_t place, uint64_t index);
void sorting_expect_row(struct sorting *s, uint64_t first, uint64_t length);
void sorting_expect_status(struct sorting *s, uint32_t status);

/* These two fail the test on an error, and on any byte that is not as expected. */
void sorting_run(struct sorting *s);
void sorting_compare(struct sorting *s);
void sorting_end(struct sorting *s);

#endif
