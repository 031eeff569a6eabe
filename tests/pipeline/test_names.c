/* Names go into PTX, JSON, C and dot text as they are, so every call that takes one refuses all but
 * identifiers. */
#include "fixture.h"

static const char *const hostile[] = {
    "",    "1st", "a b", "a\"", "a\\", "a\n", "a;",    "a)",       "a{",
    "a*/", "a//", "a%s", "$a",  "a,b", "a-b", "a?\?/", "\xc3\xa9",
};

static void assert_kernel_refused(accy_builder *b) {
    accy_kernel *kernel = NULL;
    assert_status(accy_builder_finish(b, &kernel, &error), ACCY_ERR_KERNEL, "identifier");
}

static void assert_family_refused(const accy_family *family, const accy_instance *instance) {
    assert_status(accy_registry_add(registry, family, instance, NULL, &error), ACCY_ERR_ARGUMENT,
                  "identifier");
}

static void check_kernels(const char *name) {
    accy_builder *with_param = accy_builder_create("kernel", 32),
                 *with_shared = accy_builder_create("kernel", 32);
    accy_param(with_param, name, ACCY_U32, ACCY_READ);
    accy_shared(with_shared, name, ACCY_U32, 1);
    assert_kernel_refused(with_param);
    assert_kernel_refused(with_shared);
    assert_kernel_refused(accy_builder_create(name, 32));
}

static void check_families(const char *name) {
    accy_family families[] = {add_family, add_family, add_family};
    families[0].name = families[1].group = families[2].extent = name;
    for (size_t i = 0; i < COUNT(families); i++)
        assert_family_refused(&families[i], NULL);
    assert_family_refused(&add_family, INSTANCE(.axis = name));
}

static void check_pipelines(const char *name) {
    accy_pipeline *p[6];
    for (size_t i = 0; i < COUNT(p); i++)
        p[i] = accy_pipeline_create(registry, i ? "mine" : name, 1);
    accy_pipeline_scalar(p[1], name);
    accy_pipeline_buffer(p[2], ACCY_OPERAND, name, ACCY_U8, "1");
    accy_pipeline_define(p[3], name, "1");
    accy_pipeline_repeat(p[4], name, "1");
    accy_pipeline_stage_by_target(p[5], name, 1, "");
    for (size_t i = 0; i < COUNT(p); i++)
        assert_status(accy_pipeline_validate(p[i], &error), ACCY_ERR_PIPELINE, "identifier");
}

static void check_name(const char *name) {
    check_kernels(name);
    check_families(name);
    check_pipelines(name);
}

static void names_must_be_identifiers(void **state) {
    (void)state;
    char too_long[ACCY_MAX_NAME + 2] = "";
    for (size_t i = 0; i < COUNT(hostile); i++)
        check_name(hostile[i]);
    check_name(memset(too_long, 'a', ACCY_MAX_NAME + 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {registry_test(names_must_be_identifiers)};
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
