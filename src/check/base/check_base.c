/* The plain structures against the reference sort. */
#include "check/check.h"

static void check_sizes(struct checker *checker, const char *structure, uint32_t value_bytes,
                        const uint64_t *sizes, size_t count) {
    static const enum distribution distributions[] = {EDGES, UNIFORM, FEW_DISTINCT};
    for (size_t i = 0; i < count; i++) {
        struct sort_case c = {.problem = {.structure = structure,
                                          .value_bytes = value_bytes,
                                          .flags = i % 2 ? ACCY_IN_PLACE : 0},
                              .keys = {{.type = ACCY_I32}},
                              .distributions = {distributions[i % COUNT(distributions)]},
                              .n = sizes[i],
                              .seed = checker->seed + i};
        check_sort_case(checker, &c);
    }
}

void check_base(struct checker *checker) {
    static const uint64_t in_a_block[] = {1, 0, 33, 1000, 1024}, in_blocks[] = {1, 0, 65, 300},
                          largest[] = {1025, 1 << 20};
    check_sizes(checker, "bitonic_block", 0, in_a_block, COUNT(in_a_block));
    check_sizes(checker, "radix_split,threads=64", 0, in_blocks, COUNT(in_blocks));
    check_sizes(checker, "radix_digit,threads=96", 0, in_blocks, COUNT(in_blocks));
    check_sizes(checker, "radix_digit,threads=32", 4, in_blocks, COUNT(in_blocks));
    size_t count = checker->effort == EFFORT_QUICK ? 1 : COUNT(largest);
    check_sizes(checker, "radix_split", 0, largest, count);
    check_sizes(checker, "radix_digit", 0, largest, count);
    check_sizes(checker, "radix_digit", 4, largest, count);
}
