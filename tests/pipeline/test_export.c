/* What accy_pipeline_export refuses, and that it and the registry cost no more than their job. The tests of
 * accygen run what it writes. */
#include "fixture.h"

#include <stdio.h>

static accy_pipeline *in_place(void) {
    accy_pipeline *p = accy_pipeline_create(registry, "mine", 1);
    accy_pipeline_scalar(p, "n");
    accy_pipeline_buffer(p, ACCY_RESULT, "b0", ACCY_I32, "n");
    accy_pipeline_fill(p, 0, "b0");
    return p;
}

static void wrong_options_and_shapes_are_refused(void **state) {
    (void)state;
    accy_pipeline *p = in_place();
    char *json = NULL;
    accy_pipeline_require(p, "n is odd", "n %% 2");
    ACCY_REPEAT (p, "trip", "n") {
        accy_pipeline_fill(p, 1, "b0");
    }
    const struct {
        accy_export_options options;
        accy_status status;
        const char *cause;
    } cases[] = {
        {{.arch = 60}, ACCY_ERR_LIMIT, "sm_60"},
        {{.greatest = ARGS((1), (NULL)), .exactly = ARGS((1), (NULL))},
         ACCY_ERR_ARGUMENT,
         "with no `greatest`"},
        {{.multiprocessors = 4}, ACCY_ERR_ARGUMENT, "only with it"},
        {{.greatest = ARGS((1, 2), (NULL))}, ACCY_ERR_ARGUMENT, "takes 1 scalars, not 2"},
        {{.exactly = ARGS((2), (NULL))}, ACCY_ERR_LIMIT, "n is odd"},
        {{.exactly = ARGS((UINT64_MAX), (NULL))}, ACCY_ERR_LIMIT, "b0 would be larger than memory"},
        {{.exactly = ARGS((UINT32_MAX), (NULL))}, ACCY_ERR_LIMIT, "at most 1048576 steps"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        accy_export_options options = cases[i].options;
        options.size = sizeof options;
        assert_status(accy_pipeline_export(p, &options, &json, &error), cases[i].status, cases[i].cause);
        assert_null(json);
    }
}

static void choices_among_choices_are_written_once(void **state) {
    (void)state;
    accy_pipeline *p = in_place();
    char *json = NULL;
    for (int i = 1; i <= 100; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "b%d", i);
        accy_pipeline_define(p, name, "n ? b%d : b%d + 1", i - 1, i - 1);
    }
    accy_pipeline_fill(p, 1, "b100");
    assert_ok(accy_pipeline_export(p, NULL, &json, &error));
    assert_in_range(strlen(json), 1, 100000);
    accy_text_free(json);
}

static void a_registry_finds_each_of_many_stages(void **state) {
    (void)state;
    enum { STAGES = 10000 };
    accy_pipeline *p = in_place();
    accy_family family = add_family;
    accy_pipeline_info info = {sizeof info};
    for (family.version = 1; family.version <= STAGES; family.version++)
        accy_pipeline_stage(p, &family, NULL, "dst = b0, src = b0, amount = 1");
    assert_ok(accy_pipeline_describe(p, &info, &error));
    assert_int_equal(info.stage_count, STAGES);
    for (family.version = 1; family.version <= STAGES + 1; family.version++) {
        const accy_artifact *found =
            accy_registry_find(registry, "accy.kernel.user.add_family_256_u32", family.version);
        assert_int_equal(found ? found->member.family.version : STAGES + 1, family.version);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {registry_test(wrong_options_and_shapes_are_refused),
                                       registry_test(choices_among_choices_are_written_once),
                                       registry_test(a_registry_finds_each_of_many_stages)};
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
