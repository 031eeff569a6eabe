/* A case for each way that a problem with strings or 128-bit keys can go. */
#include "families/harness.h"

void check_each_path(struct checker *checker) {
    SORT_CASE({.flags = ACCY_NO_KEYS_OUT, .index_type = ACCY_I64},
              {{.type = ACCY_STRING, .nulls = ACCY_NULLS_LAST}}, .n = 400, .long_shape = {40, 9});
    SORT_CASE({.value_bytes = 4, .count_type = ACCY_I32}, {{.type = ACCY_I128}}, .n = 100, .count = 70);
    SORT_CASE({.flags = ACCY_IN_PLACE, .layout = ACCY_SEGMENTS}, {{.type = ACCY_U128}}, SEGMENTS(30, 0, 50),
              .padding = 2);
    SORT_CASE({.operation = ACCY_TOP_K, .key_count = 2, .flags = ACCY_NO_KEYS_OUT, .index_type = ACCY_I32},
              {{.type = ACCY_LARGE_STRING, .descending = 1}, {.type = ACCY_F32}},
              .distributions = {FEW_DISTINCT}, .n = 100, .k = 7);
}
