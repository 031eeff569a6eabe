/* What tuning may choose among. */
#ifndef ACCY_SORT_H
#define ACCY_SORT_H

#include <accy/accy.h>

/* The structures worth timing for a resolved sort problem, as static strings; NULL past the last. A plain
 * onesweep is among them if it takes the problem. */
const char *sort_candidate(const accy_problem *problem, uint32_t index);

#endif
