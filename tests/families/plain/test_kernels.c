/* The plain kernels, each launched alone. */
#include "pipeline/fixture.h"

#define EXTENTS(...) ((const char *const[]){__VA_ARGS__})

static void one_flags_kernel_serves_every_bit(void **state) {
    (void)state;
    static const struct {
        uint64_t bit, polarity;
        float flags[8];
    } cases[] = {
        {0, 0, {1, 0, 1, 0, 1, 0, 1, 0}}, {2, 0, {1, 1, 1, 1, 0, 0, 0, 0}}, {2, 1, {0, 0, 0, 0, 1, 1, 1, 1}}};
    accy_pipeline *p = lone_kernel("radix_split_flags", INSTANCE(.threads = 32), EXTENTS("extent", "extent"));
    int32_t keys[] = {0, 1, 2, 3, 4, 5, 6, 7};
    float flags[8];
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_ok(
            accy_pipeline_run_host(p, ARGS((8, cases[i].bit, cases[i].polarity), (flags, keys)), &error));
        assert_memory_equal(flags, cases[i].flags, sizeof flags);
    }
}

static void histogram_counts_by_digit_and_then_block(void **state) {
    (void)state;
    enum { N = 150, THREADS = 64, BLOCKS = 3 };
    int32_t keys[N];
    float counts[16 * BLOCKS], want[16 * BLOCKS] = {0};
    signed_keys(keys, N, 1);
    for (uint32_t i = 0; i < N; i++)
        want[(((uint32_t)keys[i] >> 28) ^ 8) * BLOCKS + i / THREADS]++;
    accy_pipeline *p =
        lone_kernel("radix_digit_histogram", INSTANCE(.threads = THREADS), EXTENTS("48", "extent"));
    assert_ok(accy_pipeline_run_host(p, ARGS((N, 28, 8), (counts, keys)), &error));
    assert_memory_equal(counts, want, sizeof want);
}

/* What a kernel leaves unwritten must stay as it was. */
static void check_block(accy_pipeline *p, uint32_t n, uint32_t k, bool with_values) {
    int32_t keys[1024], values[1024], dst[1025] = {0}, dst_values[1025] = {0};
    struct pair want[1024];
    signed_keys(keys, n, n);
    signed_keys(values, n, n + 1);
    for (uint32_t i = 0; i < n / 2; i++)
        values[i] = values[n - 1 - i];
    for (uint32_t i = 0; i < n; i++)
        want[i] = (struct pair){keys[i], values[i]};
    sort_pairs(want, n);
    assert_ok(accy_pipeline_run_host(
        p, with_values ? ARGS((n), (dst, dst_values, keys, values)) : ARGS((n), (dst, keys)), &error));
    for (uint32_t i = 0; i <= n; i++) {
        assert_int_equal(dst[i], i < k ? want[i].key : 0);
        assert_int_equal(dst_values[i], i < k && with_values ? want[i].value : 0);
    }
}

static void networks_equal_the_reference(void **state) {
    (void)state;
    static const struct {
        uint32_t threads, k, extents[4];
    } cases[] = {{64, 8, {45, 8, 33, 64}}, {32, 1, {1, 2, 31, 32}}, {1024, 1000, {1000, 1024}}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const accy_instance *instance = INSTANCE(.threads = cases[i].threads, .k = cases[i].k);
        accy_pipeline *sort = lone_kernel("bitonic_block", instance, EXTENTS("extent + 1", "extent"));
        accy_pipeline *top = lone_kernel("top_k_block", instance, EXTENTS("extent + 1", "extent"));
        accy_pipeline *pairs = lone_kernel("top_k_block_pairs", instance,
                                           EXTENTS("extent + 1", "extent + 1", "extent", "extent"));
        for (size_t j = 0; j < COUNT(cases->extents) && cases[i].extents[j]; j++) {
            check_block(sort, cases[i].extents[j], cases[i].extents[j], false);
            check_block(top, cases[i].extents[j], cases[i].k, false);
            check_block(pairs, cases[i].extents[j], cases[i].k, true);
        }
    }
}

static void launches_outside_the_profile_are_refused(void **state) {
    (void)state;
    int32_t keys[65] = {0}, dst[8] = {7};
    accy_pipeline *p = lone_kernel("top_k_block", INSTANCE(.threads = 64, .k = 8), EXTENTS("8", "extent"));
    assert_status(accy_pipeline_run_host(p, ARGS((65), (dst, keys)), &error), ACCY_ERR_LIMIT,
                  "extent is 65, and must be from 8 to 64");
    assert_status(accy_pipeline_run_host(p, ARGS((7), (dst, keys)), &error), ACCY_ERR_LIMIT, "extent is 7");
    assert_int_equal(dst[0], 7);
}

static accy_pipeline *three_launch_sum(const accy_instance *instance) {
    accy_pipeline *p = accy_pipeline_create(registry, "sum", 1);
    accy_instance exclusive = *instance;
    exclusive.inclusive = 0;
    accy_pipeline_scalar(p, "extent");
    accy_pipeline_define(p, "tiles", "ceil(extent, %u)", instance->threads);
    accy_pipeline_buffer(p, ACCY_OPERAND, "src", instance->type, "extent");
    accy_pipeline_buffer(p, ACCY_RESULT, "dst", instance->type, "extent");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "sums", instance->type, "tiles");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "bases", instance->type, "tiles");
    accy_pipeline_stage(p, accy_family_find("device_scan_block_scan"), instance, "sums");
    accy_pipeline_stage(p, accy_family_find("prefix_sum"), &exclusive,
                        "dst = bases, src = sums, extent = tiles");
    accy_pipeline_stage(p, accy_family_find("device_scan_add_base"), instance, "bases");
    return p;
}

/* Floats get small integers, whose sums are exact in any order. Integers get any bits, and wrap. */
static void check_sums(accy_pipeline *p, const accy_instance *instance, uint64_t n, bool dst_first) {
    uint64_t src[300], dst[300], sum = 0, seed = n;
    accy_type type = instance->type;
    bool is_float = type == ACCY_F32 || type == ACCY_F64;
    for (uint64_t i = 0; i < n; i++)
        set_element_bits(src, type, i,
                         is_float ? double_to_bits(type, (double)(random_next(&seed) % 1000))
                                  : random_next(&seed));
    assert_ok(accy_pipeline_run_host(p, dst_first ? ARGS((n), (dst, src)) : ARGS((n), (src, dst)), &error));
    for (uint64_t i = 0; i < n; i++) {
        uint64_t bits = element_bits(src, type, i), before = sum;
        sum += is_float ? (uint64_t)bits_to_double(type, bits) : bits;
        uint64_t want = (instance->inclusive ? sum : before) & low_bits(8 * accy_type_size(type));
        assert_int_equal(element_bits(dst, type, i), is_float ? double_to_bits(type, (double)want) : want);
    }
}

static void scans_sum_every_type_in_both_modes(void **state) {
    (void)state;
    static const accy_type types[] = {ACCY_U32, ACCY_I32, ACCY_U64, ACCY_I64, ACCY_F32, ACCY_F64};
    for (size_t i = 0; i < 2 * COUNT(types); i++) {
        const accy_instance *instance = INSTANCE(.threads = 96, .type = types[i / 2], .inclusive = i % 2);
        accy_pipeline *one_block = lone_kernel("prefix_sum", instance, EXTENTS("extent", "extent"));
        accy_pipeline *any = three_launch_sum(instance);
        check_sums(one_block, instance, 33, true);
        check_sums(one_block, instance, 96, true);
        check_sums(any, instance, 1, false);
        check_sums(any, instance, 300, false);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        registry_test(one_flags_kernel_serves_every_bit),
        registry_test(histogram_counts_by_digit_and_then_block),
        registry_test(networks_equal_the_reference),
        registry_test(launches_outside_the_profile_are_refused),
        registry_test(scans_sum_every_type_in_both_modes),
    };
    return RUN_ON_DEVICE(tests);
}
