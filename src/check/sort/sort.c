/* Flat sorts, through the default choice of structure. */
#include "check/check.h"

void check_sort(struct checker *checker) {
    static const uint64_t sizes[] = {0, 1, 31, 33, 1000, 20001};
    for (accy_type type = ACCY_U8; type <= ACCY_F64; type++)
        for (size_t i = 0; i < COUNT(sizes); i++)
            check_sort_case(checker, &(struct sort_case){.keys = {{.type = type}},
                                                         .distributions = {EDGES},
                                                         .n = sizes[i],
                                                         .seed = checker->seed + i});
}
