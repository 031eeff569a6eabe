/* A case for each way that a gather can go. */
#include "check/gather/gather.h"
#include "families/harness.h"

void check_each_path(struct checker *checker) {
    check_gather_case(
        checker, &(struct gather_case){{.index_type = ACCY_I64}, {{.type = ACCY_F32}}, .n = 500, .k = 1500});
    check_gather_case(checker,
                      &(struct gather_case){
                          {.key_count = 2, .index_type = ACCY_I32, .count_type = ACCY_U64},
                          {{.type = ACCY_U8, .fields = 7}, {.type = ACCY_U64, .nulls = ACCY_NULLS_LAST}},
                          .n = 90,
                          .k = 300,
                          .count = 203,
                      });
}
