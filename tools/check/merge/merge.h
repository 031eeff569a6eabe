/* A comparator for keys of two u32 fields, with many ties, and the key function that orders alike. */
#ifndef ACCY_CHECK_MERGE_H
#define ACCY_CHECK_MERGE_H

#include "check/check.h"

accy_val compare_sums(accy_builder *b, const accy_val *args, void *user);
uint64_t sum_of_fields(const uint64_t *fields);

#endif
