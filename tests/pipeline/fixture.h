/* What the tests of families and pipelines share. They use the public API, as a user would. */
#ifndef ACCY_TEST_FIXTURE_H
#define ACCY_TEST_FIXTURE_H

#include "support.h"

/* A fresh one for each test. */
extern accy_registry *registry;
int create_registry(void **state);
int destroy_registry(void **state);
#define registry_test(test) cmocka_unit_test_setup_teardown(test, create_registry, destroy_registry)

#define INSTANCE(...) ACCY_STRUCT(accy_instance, __VA_ARGS__)
#define LIST(...) __VA_ARGS__
#define LENGTH(type, ...) (sizeof((type[]){__VA_ARGS__}) / sizeof(type))
/* Both lists are in parentheses: ARGS((n, 0), (src, dst)). Fields of accy_pipeline_args may follow. */
#define ARGS(scalars, ...) ARGS_(scalars, __VA_ARGS__, )
#define ARGS_(scalars, buffers, ...) \
    ACCY_STRUCT(accy_pipeline_args, LENGTH(uint64_t, LIST scalars), LENGTH(void *, LIST buffers), \
                (uint64_t[]){LIST scalars}, (void *[]){LIST buffers}, __VA_ARGS__)

accy_artifact_info add_and_describe(const char *family, const accy_instance *instance);
/* A pipeline of one launch, with the kernel's scalars and buffers in the kernel's order. `extents` has an
 * expression for each buffer. */
accy_pipeline *lone_kernel(const char *family, const accy_instance *instance, const char *const *extents);

/* Keys of both signs, with duplicates and both extremes. */
void signed_keys(int32_t *keys, uint64_t count, uint64_t seed);

struct pair {
    int32_t key, value;
};
/* By key, and then by value. */
void sort_pairs(struct pair *pairs, uint64_t count);

/* dst[i] = src[i] + amount for i below n, on i32. */
extern const accy_family add_family;

#endif
