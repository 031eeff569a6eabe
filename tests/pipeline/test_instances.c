/* What follows from a family's entry: valid instances, names, artifacts and specializations. */
#include "fixture.h"

#include <stdio.h>

static const char *const radix_kernels[] = {"radix_split_flags", "radix_split_scatter",
                                            "radix_digit_histogram", "radix_digit_rank_scatter",
                                            "radix_digit_rank_scatter_pairs"};
static const char *const top_k_kernels[] = {"top_k_block", "top_k_block_pairs"};

static bool is_valid(const char *family, uint64_t extent, uint32_t k, uint32_t threads) {
    assert_non_null(accy_family_find(family));
    return !accy_family_covers(accy_family_find(family), INSTANCE(.threads = threads, .k = k), extent, NULL,
                               &error);
}

/* 0 for none. */
static uint32_t threads_for(const char *family, uint64_t extent) {
    uint32_t threads = 0;
    (void)accy_family_covers(accy_family_find(family), INSTANCE(.k = 1), extent, &threads, &error);
    return threads;
}

static void radix_instances(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT(radix_kernels); i++) {
        const char *family = radix_kernels[i];
        assert_true(is_valid(family, 1 << 20, 0, 1024));
        assert_false(is_valid(family, (1 << 20) + 1, 0, 1024));
        assert_false(is_valid(family, 0, 0, 32));
        assert_false(is_valid(family, 100, 0, 48));
        assert_false(is_valid(family, UINT64_MAX, 0, 32));
        assert_false(is_valid(family, 100, 0, 1056));
        assert_int_equal(threads_for(family, 32768), 32);
        assert_int_equal(threads_for(family, 65537), 96);
        assert_int_equal(threads_for(family, 1 << 20), 1024);
        assert_int_equal(threads_for(family, (1 << 20) + 1), 0);
    }
}

static void bitonic_instances(void **state) {
    (void)state;
    const char *family = "bitonic_block";
    assert_true(is_valid(family, 45, 0, 64));
    assert_true(is_valid(family, 1024, 0, 1024));
    assert_false(is_valid(family, 0, 0, 32));
    assert_false(is_valid(family, 33, 0, 48));
    assert_false(is_valid(family, 33, 0, 96));
    assert_false(is_valid(family, 65, 0, 64));
    assert_false(is_valid(family, 16, 0, 16));
    static const uint32_t chosen[][2] = {{1, 32}, {32, 32}, {33, 64}, {65, 128}, {1024, 1024}, {1025, 0}};
    for (size_t i = 0; i < COUNT(chosen); i++) {
        assert_int_equal(threads_for(family, chosen[i][0]), chosen[i][1]);
        assert_int_equal(threads_for("top_k_block", chosen[i][0]), chosen[i][1]);
    }
}

static void top_k_instances(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT(top_k_kernels); i++) {
        assert_true(is_valid(top_k_kernels[i], 1024, 1024, 1024));
        assert_false(is_valid(top_k_kernels[i], 0, 1, 32));
        assert_false(is_valid(top_k_kernels[i], 16, 0, 32));
        assert_false(is_valid(top_k_kernels[i], 16, 17, 32));
        assert_false(is_valid(top_k_kernels[i], 65, 8, 64));
    }
}

static void names(void **state) {
    (void)state;
    const accy_instance *instance = INSTANCE(.threads = 64, .k = 8);
    assert_string_equal(add_and_describe("radix_split_flags", instance).target,
                        "accy.kernel.sort.radix_split_flags_family_64_i32");
    assert_string_equal(add_and_describe("top_k_block_pairs", instance).entry,
                        "accy_kernel_sort_top_k_block_pairs_family_64x8_i32");
    assert_string_equal(add_and_describe("prefix_sum", NULL).target,
                        "accy.kernel.scan.prefix_sum_family_256_exclusive_f32");
    assert_string_equal(add_and_describe("prefix_sum", INSTANCE(.type = ACCY_U64, .inclusive = 1)).target,
                        "accy.kernel.scan.prefix_sum_family_256_inclusive_u64");
    accy_pipeline *p = NULL;
    accy_pipeline_info info = {sizeof info};
    assert_ok(accy_pipeline_for_radix_pass(registry, "radix_digit_pairs", instance, &p, &error));
    assert_ok(accy_pipeline_describe(p, &info, &error));
    assert_string_equal(info.target, "accy.kernel.sort.radix_digit_pairs_family_64_i32");
    assert_null(accy_family_find("radix"));
    assert_null(accy_family_find(NULL));
}

static void artifacts_carry_their_launch(void **state) {
    (void)state;
    static const struct {
        const char *family, *params;
        uint64_t scalars, least, greatest;
    } cases[] = {
        {"radix_split_flags", "dst:f32 keys extent bit polarity", 3, 1, 65536},
        {"radix_split_scatter", "dst keys flags:f32 scanned:f32 extent", 1, 1, 65536},
        {"radix_digit_histogram", "counts:f32 keys extent shift bias", 3, 1, 65536},
        {"radix_digit_rank_scatter", "dst keys scanned_counts:f32 extent shift bias", 3, 1, 65536},
        {"radix_digit_rank_scatter_pairs", "dst dst_values keys values scanned_counts:f32 extent shift bias",
         3, 1, 65536},
        {"bitonic_block", "dst keys extent", 1, 1, 64},
        {"top_k_block", "dst keys extent", 1, 8, 64},
        {"top_k_block_pairs", "dst dst_values keys values extent", 1, 8, 64},
        {"device_scan_block_scan", "dst:f32 src:f32 sums:f32 extent", 1, 1, 65536},
        {"prefix_sum", "dst:f32 src:f32 extent", 1, 1, 64},
        {"device_scan_add_base", "dst:f32 bases:f32 extent", 1, 1, 65536},
    };
    uint64_t fingerprints[COUNT(cases)];
    for (size_t i = 0; i < COUNT(cases); i++) {
        accy_artifact_info info = add_and_describe(cases[i].family, INSTANCE(.threads = 64, .k = 8));
        char params[256] = "", *end = params;
        for (const accy_param_info *param = info.params; param < info.params + info.param_count; param++) {
            end += sprintf(end, " %s", param->name);
            if (param->type != ACCY_I32)
                end += sprintf(end, ":%s", accy_type_name(param->type));
        }
        assert_string_equal(params + 1, cases[i].params);
        assert_int_equal(info.scalar_count, cases[i].scalars);
        assert_int_equal(info.version, 1);
        assert_int_equal(info.threads, 64);
        assert_int_equal(info.extent_per_block, 64);
        assert_string_equal(info.axis, "e");
        assert_string_equal(info.extent, "extent");
        assert_int_equal(info.least_extent, cases[i].least);
        assert_int_equal(info.greatest_extent, cases[i].greatest);
        fingerprints[i] = info.fingerprint;
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(fingerprints[j], info.fingerprint);
    }
    /* Other programs store fingerprints, so this one must never change. */
    assert_int_equal(fingerprints[0], UINT64_C(0x0efa7705ad7e0db4));
    assert_string_equal(add_and_describe("bitonic_block", INSTANCE(.axis = "length")).axis, "length");
}

static void empty_body(accy_builder *b, const accy_instance *instance) {
    (void)b, (void)instance;
}

static void registry_finds_by_target_and_version(void **state) {
    (void)state;
    const char *target = "accy.kernel.user.add_family_256_u32";
    accy_artifact *first = NULL, *again = NULL, *second = NULL;
    accy_family other = add_family;
    assert_null(accy_registry_find(registry, target, 1));
    assert_ok(accy_registry_add(registry, &add_family, NULL, &first, &error));
    assert_ok(accy_registry_add(registry, &add_family, INSTANCE(.threads = 256, .k = 5), &again, &error));
    assert_ptr_equal(again, first);
    other.body = empty_body;
    assert_status(accy_registry_add(registry, &other, NULL, NULL, &error), ACCY_ERR_ARGUMENT,
                  "another kernel");
    other.version = 2;
    assert_ok(accy_registry_add(registry, &other, NULL, &second, &error));
    assert_ptr_equal(accy_registry_find(registry, target, 1), first);
    assert_ptr_equal(accy_registry_find(registry, target, 2), second);
    assert_null(accy_registry_find(registry, target, 3));
}

static void bad_families_and_instances_are_refused(void **state) {
    (void)state;
    const struct {
        const accy_family *family;
        const accy_instance *instance;
        accy_status status;
        const char *cause;
    } cases[] = {
        {NULL, NULL, ACCY_ERR_ARGUMENT, "accy_family is NULL"},
        {ACCY_STRUCT(accy_family, .name = "f"), NULL, ACCY_ERR_ARGUMENT, "no body"},
        {ACCY_STRUCT(accy_family, .name = "f", .body = empty_body, .flags = 1u << 31), NULL, ACCY_ERR_VERSION,
         "flag"},
        {&add_family, &(accy_instance){.threads = 32}, ACCY_ERR_ARGUMENT, "accy_instance.size"},
        {&add_family, INSTANCE(.threads = 48), ACCY_ERR_ARGUMENT,
         "a multiple of 32 up to 1024 threads, not 48"},
        {accy_family_find("top_k_block"), INSTANCE(.threads = 32, .k = 33), ACCY_ERR_LIMIT,
         "a k of at most 32"},
        {accy_family_find("prefix_sum"), INSTANCE(.type = ACCY_PRED), ACCY_ERR_ARGUMENT, "valid type"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_status(accy_registry_add(registry, cases[i].family, cases[i].instance, NULL, &error),
                      cases[i].status, cases[i].cause);
    accy_artifact *artifact = NULL;
    accy_artifact_info info = {sizeof info};
    assert_ok(accy_registry_add(registry, accy_family_find("prefix_sum"), INSTANCE(.type = ACCY_U8),
                                &artifact, &error));
    assert_status(accy_artifact_describe(artifact, &info, &error), ACCY_ERR_ARGUMENT, "it sums only");
}

static accy_specialization round_trip(const char *name, const accy_instance *instance, bool named) {
    const accy_family *family = accy_family_find(name), *matched = &add_family;
    accy_specialization specialization = {sizeof specialization};
    accy_instance back = {sizeof back};
    assert_ok(accy_specialization_from_instance(family, instance, &specialization, &error));
    assert_ok(accy_specialization_to_instance(&specialization, &matched, &back, &error));
    assert_ptr_equal(matched, named ? family : NULL);
    assert_true(named ? same_text(specialization.structure, name) : !specialization.structure);
    assert_int_equal(specialization.type, ACCY_I32);
    assert_int_equal(specialization.threads, instance->threads);
    assert_int_equal(specialization.input_extent, instance->extent);
    assert_int_equal(back.threads, instance->threads);
    assert_int_equal(back.k, instance->k);
    assert_int_equal(back.extent, instance->extent);
    assert_string_equal(back.axis, instance->axis ? instance->axis : "e");
    return specialization;
}

static void specializations_round_trip(void **state) {
    (void)state;
    accy_specialization s;
    for (size_t i = 0; i < COUNT(radix_kernels); i++) {
        s = round_trip(radix_kernels[i], INSTANCE(.threads = 96, .extent = 5000, .axis = "n"), false);
        assert_true(s.operation == ACCY_RADIX_ASCENDING && s.blocks == 53 && s.output_extent == 5000);
    }
    s = round_trip("bitonic_block", INSTANCE(.threads = 64, .extent = 45), true);
    assert_true(s.operation == ACCY_RADIX_ASCENDING && s.blocks == 1 && s.output_extent == 45);
    for (size_t i = 0; i < COUNT(top_k_kernels); i++) {
        s = round_trip(top_k_kernels[i], INSTANCE(.threads = 64, .k = 8, .extent = 45), true);
        assert_true(s.operation == ACCY_TOP_K_SMALLEST && s.blocks == 1 && s.output_extent == 8);
    }
}

static void unfit_specializations_have_no_match(void **state) {
    (void)state;
    accy_specialization fit = round_trip("top_k_block", INSTANCE(.threads = 64, .k = 8, .extent = 45), true);
    accy_specialization unfit[] = {fit, fit, fit, fit, fit, fit, fit, fit, fit};
    unfit[0].operation = ACCY_RADIX_ASCENDING;
    unfit[1].type = ACCY_F32;
    unfit[2].threads = 96;
    unfit[3].blocks = 2;
    unfit[4].input_extent = 65;
    unfit[5].output_extent = 46;
    unfit[6].output_extent = (UINT64_C(1) << 32) + 8;
    unfit[7].structure = "bitonic_block";
    unfit[8].structure = NULL;
    for (size_t i = 0; i < COUNT(unfit); i++)
        assert_status(accy_specialization_to_instance(&unfit[i], NULL, INSTANCE(.k = 0), &error),
                      ACCY_ERR_NO_MATCH, "no match");
    assert_status(accy_specialization_from_instance(accy_family_find("prefix_sum"), NULL, &fit, &error),
                  ACCY_ERR_NO_MATCH, "no match");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(radix_instances),
        cmocka_unit_test(bitonic_instances),
        cmocka_unit_test(top_k_instances),
        registry_test(names),
        registry_test(artifacts_carry_their_launch),
        registry_test(registry_finds_by_target_and_version),
        registry_test(bad_families_and_instances_are_refused),
        cmocka_unit_test(specializations_round_trip),
        cmocka_unit_test(unfit_specializations_have_no_match),
    };
    return RUN_ON_DEVICE(tests);
}
