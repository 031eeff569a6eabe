/* The plain structures, and the top-k kernels that no structure launches, against the reference sort. */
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

enum { TOP_EXTENT = 45, TOP_K = 8 };

static accy_status compare_top_k(accy_registry *registry, const accy_family *family, uint32_t columns,
                                 uint64_t seed, accy_error *error) {
    static const char *const inputs[] = {"keys", "values"}, *const outputs[] = {"dst", "dst_values"};
    static const accy_key key = {sizeof key,    ACCY_I32,    .has_bits = 1,
                                 .end_bit = 32, .fields = 1, .function_type = ACCY_I32};
    int32_t in[2][TOP_EXTENT], out[2][TOP_K] = {{0}};
    const struct reference_key keys[] = {{&key, .elements = in[0]}, {&key, .elements = in[1]}};
    void *buffers[] = {in[0], out[0], in[1], out[1]};
    uint64_t order[TOP_EXTENT];
    accy_pipeline *p = accy_pipeline_create(registry, "check", 1);
    for (uint32_t i = 0; i < columns; i++) {
        generate(in[i], ACCY_I32, TOP_EXTENT, i + 1 < columns ? FEW_DISTINCT : EDGES, seed + i);
        accy_pipeline_buffer(p, ACCY_OPERAND, inputs[i], ACCY_I32, "%d", TOP_EXTENT);
        accy_pipeline_buffer(p, ACCY_RESULT, outputs[i], ACCY_I32, "%d", TOP_K);
    }
    accy_pipeline_stage(p, family, ACCY_STRUCT(accy_instance, .threads = 64, .k = TOP_K), "extent = %d",
                        TOP_EXTENT);
    TRY(accy_pipeline_run_host(
        p, ACCY_STRUCT(accy_pipeline_args, .buffer_count = (uint16_t)(2 * columns), .buffers = buffers),
        error));
    if (!reference_order(keys, columns, 0, TOP_EXTENT, order))
        return out_of_memory(error);
    for (uint32_t i = 0; i < columns; i++)
        for (uint32_t at = 0; at < TOP_K; at++)
            if (out[i][at] != in[i][order[at]])
                return mismatch(error, "%s[%u] is %d, not %d", outputs[i], at, out[i][at], in[i][order[at]]);
    return ACCY_OK;
}

static void check_top_k_kernel(struct checker *checker, const char *name, uint32_t columns) {
    accy_error error = {0};
    accy_registry *registry = NULL;
    accy_status status = accy_registry_create(checker->context, &registry, &error);
    status =
        status ? status : compare_top_k(registry, accy_family_find(name), columns, checker->seed, &error);
    accy_registry_destroy(registry);
    check_result(checker, status, &error, "%s, %d of %d", name, TOP_K, TOP_EXTENT);
}

void check_plain(struct checker *checker) {
    static const uint64_t in_a_block[] = {1, 0, 33, 1000, 1024}, in_blocks[] = {1, 0, 65, 300},
                          largest[] = {1025, 1 << 20};
    check_sizes(checker, "bitonic_block", 0, in_a_block, COUNT(in_a_block));
    check_sizes(checker, "radix_split,threads=64", 0, in_blocks, COUNT(in_blocks));
    check_sizes(checker, "radix_digit,threads=96", 0, in_blocks, COUNT(in_blocks));
    check_sizes(checker, "radix_digit,threads=32", 4, in_blocks, COUNT(in_blocks));
    check_top_k_kernel(checker, "top_k_block", 1);
    check_top_k_kernel(checker, "top_k_block_pairs", 2);
    size_t count = checker->effort == EFFORT_QUICK ? 1 : COUNT(largest);
    check_sizes(checker, "radix_split", 0, largest, count);
    check_sizes(checker, "radix_digit", 0, largest, count);
    check_sizes(checker, "radix_digit", 4, largest, count);
}
