/* A case for each way that a sort can go. */
#include "check/merge/merge.h"
#include "families/harness.h"
#include "sorting.h"

#define TWO_KEYS \
    { \
        {.type = ACCY_U8}, { \
            .type = ACCY_F32, .nulls = ACCY_NULLS_LAST \
        } \
    }

void check_each_path(struct checker *checker) {
    SORT_CASE({0}, {{.type = ACCY_I32}}, .n = 30);
    SORT_CASE({.index_type = ACCY_I32}, {{.type = ACCY_F32}}, .n = 1000);
    SORT_CASE({.value_bytes = 4}, {{.type = ACCY_F32}}, .n = 9000);
    SORT_CASE({.index_type = ACCY_I32, .structure = AS_IF_LARGE}, {{.type = ACCY_F32}}, .n = 9000);
    SORT_CASE({.flags = ACCY_IN_PLACE, .value_bytes = 2}, {{.type = ACCY_U16}}, .n = PAST_ON_CHIP);
    SORT_CASE({.structure = "onesweep,hybrid_from=0"}, {{.type = ACCY_U64}}, .n = 9000);

    SORT_CASE({.count_type = ACCY_I32}, {{.type = ACCY_U16}}, .n = 100, .count = 50);
    SORT_CASE({.count_type = ACCY_U64}, {{.type = ACCY_U16}}, .n = PAST_ON_CHIP, .count = 3000);
    SORT_CASE({.count_type = ACCY_I32, .flags = ACCY_IN_PLACE}, {{.type = ACCY_F64}}, .n = PAST_ON_CHIP,
              .count = 1500);
    SORT_CASE({.count_type = ACCY_I64, .structure = AS_IF_LARGE}, {{.type = ACCY_U16}}, .n = PAST_ON_CHIP,
              .count = 3000);

    SORT_CASE({.layout = ACCY_ROWS, .index_type = ACCY_I32}, {{.type = ACCY_F32}}, .n = 128, .rows = 51);
    SORT_CASE({.layout = ACCY_ROWS, .flags = ACCY_IN_PLACE, .value_bytes = 4}, {{.type = ACCY_F32}}, .n = 300,
              .rows = 3);
    SORT_CASE({.layout = ACCY_ROWS}, {{.type = ACCY_F16}}, .n = PAST_ON_CHIP, .rows = 2);
    SORT_CASE({.layout = ACCY_ROWS, .structure = AS_IF_LARGE}, {{.type = ACCY_F16}}, .n = PAST_ON_CHIP,
              .rows = 2);

    SORT_CASE({.layout = ACCY_SEGMENTS, .index_type = ACCY_I32}, {{.type = ACCY_F32}},
              SEGMENTS(100, 0, 7, 900), .padding = 3);
    SORT_CASE(
        {.layout = ACCY_SEGMENTS, .index_type = ACCY_I32, .offset_type = ACCY_I32, .structure = AS_IF_LARGE},
        {{.type = ACCY_U16}}, SEGMENTS(30, PAST_ON_CHIP, 1, 0, 600));

    SORT_CASE({.function = {compare_sums}, .index_type = ACCY_I32}, {{.type = ACCY_U32, .fields = 2}},
              {sum_of_fields}, .n = 9500);
    SORT_CASE({.function = {compare_sums}, .flags = ACCY_IN_PLACE, .count_type = ACCY_I32},
              {{.type = ACCY_U32, .fields = 2}}, {sum_of_fields}, .n = 200, .count = 150);
    SORT_CASE({.layout = ACCY_SEGMENTS, .structure = "on_chip,unlisted_up_to=0"}, {{.type = ACCY_U32}},
              SEGMENTS(3, 1100, 40));

    SORT_CASE({.key_count = 2, .index_type = ACCY_I32}, TWO_KEYS, .n = 100);
    SORT_CASE({.key_count = 2, .count_type = ACCY_I32}, TWO_KEYS, .n = PAST_ON_CHIP, .count = 4000);
    SORT_CASE({.key_count = 2, .layout = ACCY_SEGMENTS}, TWO_KEYS, SEGMENTS(100, PAST_ON_CHIP, 5));
}
