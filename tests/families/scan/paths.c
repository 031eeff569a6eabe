/* A case for each way that a scan and its companions can go. */
#include "families/harness.h"
#include "scanning.h"

void check_each_path(struct checker *checker) {
    const accy_key key = {.type = ACCY_U32};
    for (uint64_t n = 100; n <= 10000; n *= 100) {
        SCAN_CASE({.operation = ACCY_SCAN}, key, .n = n);
        SCAN_CASE({.operation = ACCY_SCAN, .flags = ACCY_IN_PLACE, .count_type = ACCY_I32}, key, .n = n,
                  .count = 70);
        SCAN_CASE({.operation = ACCY_SCAN, .layout = ACCY_ROWS}, key, .n = n, .rows = 3);
        SCAN_CASE({.operation = ACCY_SCAN, .flags = ACCY_TOTALS, .layout = ACCY_SEGMENTS}, key,
                  SEGMENTS(5, n, 0, 40));
        SCAN_CASE({.operation = ACCY_REDUCE, .count_type = ACCY_U64}, key, .n = n, .count = 70);
        SCAN_CASE({.operation = ACCY_REDUCE,
                   .layout = ACCY_SEGMENTS,
                   .offset_type = ACCY_U32,
                   .count_type = ACCY_U64},
                  key, SEGMENTS(5, n, 0, 9), .count = 3);
        SCAN_CASE({.operation = ACCY_SELECT, .index_type = ACCY_I32, .count_type = ACCY_I64}, key, .n = n,
                  .count = 70, .keeps_one_in = 3);
        SCAN_CASE(
            {.operation = ACCY_UNIQUE, .flags = ACCY_RUN_LENGTHS | ACCY_RUN_OFFSETS, .index_type = ACCY_I64},
            key, .distribution = FEW_DISTINCT, .n = n);
        SCAN_CASE({.operation = ACCY_SEARCH, .index_type = ACCY_U32, .count_type = ACCY_I32}, key, .n = n,
                  .k = 50, .count = 70);
    }
}
