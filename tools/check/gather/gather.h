/* A gather of generated columns, compared byte by byte with plain C. */
#ifndef ACCY_CHECK_GATHER_H
#define ACCY_CHECK_GATHER_H

#include "check/check.h"

struct gather_case {
    accy_problem problem; /* its size, operation and keys are filled in */
    accy_key columns[ACCY_MAX_KEYS];
    uint64_t n, k, count;
    bool strays; /* some positions are out of range */
    uint64_t seed;
};
void check_gather_case(struct checker *checker, const struct gather_case *c);

#endif
