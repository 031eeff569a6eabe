/* A case for each way that order statistics can go. */
#include "families/harness.h"
#include "selecting.h"

#define NTH(...) \
    {.operation = ACCY_NTH, .index_type = ACCY_I64, __VA_ARGS__}, { \
        { .type = ACCY_F32 } \
    }

void check_each_path(struct checker *checker) {
    SORT_CASE(NTH(.layout = ACCY_ROWS, .flags = ACCY_ROW_RANKS), .n = 7, .rows = 5, .k = 3);
    SORT_CASE(NTH(.count_type = ACCY_I64), .n = PAST_WARP, .k = 3, .count = 200);
    SORT_CASE(NTH(.structure = SMALL_AUTO), .n = 1100, .k = 5);
    SORT_CASE(NTH(.layout = ACCY_SEGMENTS, .structure = SMALL_AUTO),
              SEGMENTS(3, 400, 0, 1, 9, 1100, 2, 4, 0, 0, 0, 1), .k = 1);
}
