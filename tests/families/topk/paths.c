/* A case for each way that a top-k can go. */
#include "families/harness.h"
#include "selecting.h"

#define TOP_K(...) \
    {.operation = ACCY_TOP_K, .index_type = ACCY_I32, __VA_ARGS__}, { \
        { .type = ACCY_BF16, .descending = 1 } \
    }

void check_each_path(struct checker *checker) {
    static const struct {
        const char *structure;
        uint64_t n, k;
    } shapes[] = {{NULL, 7, 3}, {NULL, PAST_WARP, 17}, {SMALL_AUTO, 2100, 50}, {"radix", 700, 300}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const char *structure = shapes[i].structure;
        uint64_t n = shapes[i].n, k = shapes[i].k;
        SORT_CASE(TOP_K(.structure = structure, .count_type = ACCY_I64), .n = n, .k = k, .count = n / 3);
        SORT_CASE(TOP_K(.structure = structure, .layout = ACCY_ROWS, .flags = ACCY_ROW_K), .n = n, .rows = 2,
                  .k = k);
        SORT_CASE(TOP_K(.structure = structure, .layout = ACCY_SEGMENTS), SEGMENTS(3, n, 0), .k = k);
    }
    SORT_CASE(TOP_K(.layout = ACCY_SEGMENTS, .structure = SMALL_AUTO),
              SEGMENTS(3, 300, 0, 1, 9, 1100, 2, 4, 0, 0, 0, 1), .k = 4);
    SORT_CASE(TOP_K(), .n = 2100, .k = 2049);
}
