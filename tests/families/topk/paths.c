/* A case for each way that a top-k can go. */
#include "families/harness.h"
#include "selecting.h"

#define TOP_K(...) \
    {.operation = ACCY_TOP_K, .index_type = ACCY_I32, __VA_ARGS__}, { \
        { .type = ACCY_BF16, .descending = 1 } \
    }

void check_each_path(struct checker *checker) {
    static const uint64_t shapes[][2] = {{7, 3},       {100, 16},           {PAST_WARP, 17},
                                         {3000, 1024}, {GROUPED + 100, 50}, {3000, PAST_BLOCK_K}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        uint64_t n = shapes[i][0], k = shapes[i][1];
        SORT_CASE(TOP_K(.count_type = ACCY_I64), .n = n, .k = k, .count = n / 3);
        SORT_CASE(TOP_K(.layout = ACCY_ROWS, .flags = ACCY_ROW_K), .n = n, .rows = 2, .k = k);
        SORT_CASE(TOP_K(.layout = ACCY_SEGMENTS), SEGMENTS(3, n, 0), .k = k);
    }
}
