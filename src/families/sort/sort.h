/* What the sorts have in common. */
#ifndef ACCY_SORT_H
#define ACCY_SORT_H

#include "families/blocks/codec.h"
#include "families/families.h"

/* For a structure's `refuses`. */
const char *refuses_compound_keys(const accy_problem *problem);

static inline bool has_payload(const accy_problem *problem) {
    return problem->value_bytes || problem->index_type;
}

/* The workspace that a sort may take for each element, beside half a byte: a copy of the results, and two of
 * keys that are not written. */
static inline uint32_t spare_bytes(const accy_problem *problem) {
    return key_bytes(problem->keys) * (writes_keys(problem) ? 1 : 2) + problem->value_bytes +
           accy_type_size(problem->index_type);
}

#endif
