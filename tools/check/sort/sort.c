/* Sorts through the default choice of structure. */
#include "check/check.h"

static void check_sizes(struct checker *checker, accy_type type, const uint64_t *sizes, size_t count) {
    for (size_t i = 0; i < count; i++)
        check_sort_case(checker, &(struct sort_case){.keys = {{.type = type}},
                                                     .distributions = {EDGES},
                                                     .n = sizes[i],
                                                     .seed = checker->seed + i});
}

static void check_millions(struct checker *checker) {
    static const accy_type types[] = {ACCY_U32, ACCY_I32, ACCY_F32, ACCY_U64, ACCY_I64, ACCY_F64};
    for (size_t i = 0; i < COUNT(types); i++)
        check_sort_case(
            checker, &(struct sort_case){.keys = {{.type = types[i]}}, .n = 1 << 22, .seed = checker->seed});
    for (uint32_t bytes = 4; bytes <= 8; bytes += 4)
        check_sort_case(checker, &(struct sort_case){{.value_bytes = bytes},
                                                     {{.type = unsigned_type(bytes)}},
                                                     .distributions = {ZIPF},
                                                     .n = 1 << 22,
                                                     .seed = checker->seed});
}

void check_sort(struct checker *checker) {
    static const uint64_t sizes[] = {0, 1, 33, 1000, 9001};
    EACH_TYPE (type)
        check_sizes(checker, type, sizes, COUNT(sizes));
    if (checker->effort >= EFFORT_THOROUGH)
        check_millions(checker);
}
