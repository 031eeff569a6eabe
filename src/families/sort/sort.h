/* What the sorts have in common. */
#ifndef ACCY_SORT_H
#define ACCY_SORT_H

#include "families/families.h"

/* For a structure's `refuses`. */
const char *refuses_compound_keys(const accy_problem *problem);

static inline bool has_payload(const accy_problem *problem) {
    return problem->value_bytes || problem->index_type;
}

#endif
