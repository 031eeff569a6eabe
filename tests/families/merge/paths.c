/* A case for each way that a merge can go. */
#include "families/harness.h"

void check_each_path(struct checker *checker) {
    SORT_CASE({.operation = ACCY_MERGE, .value_bytes = 4}, {{.type = ACCY_F32}}, .n = 700, .k = 400);
    SORT_CASE({.operation = ACCY_MERGE, .index_type = ACCY_I64}, {{.type = ACCY_U64}}, .n = 3000, .k = 7000);
}
