#include "fixture.h"

#include <stdlib.h>

accy_registry *registry;

int create_registry(void **state) {
    (void)state;
    return (int)accy_registry_create(context, &registry, &error);
}

int destroy_registry(void **state) {
    (void)state;
    accy_registry_destroy(registry);
    return 0;
}

accy_artifact_info add_and_describe(const char *family, const accy_instance *instance) {
    accy_artifact *artifact = NULL;
    accy_artifact_info info = {sizeof info};
    assert_ok(accy_registry_add(registry, accy_family_find(family), instance, &artifact, &error));
    assert_ok(accy_artifact_describe(artifact, &info, &error));
    return info;
}

accy_pipeline *lone_kernel(const char *family, const accy_instance *instance, const char *const *extents) {
    accy_artifact_info info = add_and_describe(family, instance);
    accy_pipeline *p = accy_pipeline_create(registry, "lone", 1);
    uint32_t buffers = info.param_count - info.scalar_count;
    for (uint32_t i = buffers; i < info.param_count; i++)
        accy_pipeline_scalar(p, info.params[i].name);
    for (uint32_t i = 0; i < buffers; i++)
        accy_pipeline_buffer(p, info.params[i].access == ACCY_READ ? ACCY_OPERAND : ACCY_PARTIAL_RESULT,
                             info.params[i].name, info.params[i].type, "%s", extents[i]);
    accy_pipeline_stage_by_target(p, info.target, info.version, NULL);
    assert_ok(accy_pipeline_validate(p, &error));
    return p;
}

void signed_keys(int32_t *keys, uint64_t count, uint64_t seed) {
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bits = random_next(&seed);
        keys[i] = i % 16 == 3   ? INT32_MAX
                  : i % 16 == 9 ? INT32_MIN
                  : i % 4 == 2  ? keys[bits % i]
                                : (int32_t)bits;
    }
}

static int compare_pairs(const void *x, const void *y) {
    const struct pair *left = x, *right = y;
    return left->key != right->key ? (left->key > right->key) - (left->key < right->key)
                                   : (left->value > right->value) - (left->value < right->value);
}

void sort_pairs(struct pair *pairs, uint64_t count) {
    qsort(pairs, count, sizeof *pairs, compare_pairs);
}

static void add_body(accy_builder *b, const accy_instance *instance) {
    accy_val dst = accy_param(b, "dst", ACCY_I32, ACCY_WRITE);
    accy_val src = accy_param(b, "src", ACCY_I32, ACCY_READ);
    accy_val n = accy_param(b, "n", ACCY_U32, ACCY_SCALAR);
    accy_val amount = accy_param(b, "amount", ACCY_I32, ACCY_SCALAR);
    accy_val i = accy_fma(b, accy_block(b), instance->threads, accy_thread(b));
    ACCY_GUARD_DO (b, accy_lt(b, i, n)) {
        accy_store(b, dst, i, accy_add(b, accy_load(b, src, i), amount));
    }
}

const accy_family add_family = {sizeof add_family, .name = "add", .body = add_body, .extent = "n"};
