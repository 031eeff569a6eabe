/* Each mistake in a pipeline's description, and the error that names it. */
#include "fixture.h"

#include <stdio.h>

#define ADD "accy.kernel.user.add_family_256_u32"

/* With no steps yet. */
static accy_pipeline *declared(void) {
    accy_pipeline *p = accy_pipeline_create(registry, "mine", 1);
    accy_pipeline_scalar(p, "n");
    accy_pipeline_buffer(p, ACCY_OPERAND, "in", ACCY_I32, "n");
    accy_pipeline_buffer(p, ACCY_RESULT, "out", ACCY_I32, "n");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "middle", ACCY_I32, "n");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "floats", ACCY_F32, "n");
    return p;
}

static accy_pipeline *valid(void) {
    accy_pipeline *p = declared();
    accy_pipeline_stage(p, &add_family, NULL, "dst = out, src = in, amount = 1");
    return p;
}

#define assert_invalid(p, cause) assert_status(accy_pipeline_validate(p, &error), ACCY_ERR_PIPELINE, cause)
#define assert_past_limit(p, cause) assert_status(accy_pipeline_validate(p, &error), ACCY_ERR_LIMIT, cause)

static void missing_artifacts_and_versions(void **state) {
    (void)state;
    accy_pipeline *first = declared(), *second = declared();
    accy_pipeline_stage_by_target(first, ADD, 1, "dst = out, src = in, amount = 1");
    accy_pipeline_stage_by_target(second, ADD, 2, "dst = out, src = in, amount = 1");
    assert_invalid(first, "mine, stage 1 (" ADD "): the registry has no such artifact");
    assert_ok(accy_registry_add(registry, &add_family, NULL, NULL, &error));
    assert_ok(accy_pipeline_validate(first, &error));
    assert_invalid(second, "mine, stage 1 (" ADD "): it wants version 2, and the registry has version 1");
}

static void wrong_arguments_name_the_stage_and_the_argument(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"dst = out, src = in", "argument amount is missing"},
        {"src = in, amount = 1", "argument dst is missing"},
        {"dst = out, src = in, amount = 1, carry = 0", "argument carry is one too many"},
        {"dst = out, src = in, amount = 1, n ?= min(m, 4)", "argument n has the unknown name m"},
        {"dst = out, src = in, amount = 1, m ?= 4",
         "argument m is no parameter, and no name that is declared"},
        {"dst = out, src = in, amount?", "argument amount is missing"},
        {"dst = out, src = floats, amount = 1", "argument src must be a buffer of i32, not of f32"},
        {"dst = out, src = n, amount = 1", "argument src must be a buffer"},
        {"dst = out, src = in, amount = in", "argument amount must be a scalar"},
        {"dst = out, src = in, amount = 1, grid = in", "argument grid must be a scalar"},
        {"dst = in, src = out, amount = 1", "argument dst is written, and in is an operand"},
        {"dst = n ? out : in, src = in, amount = 1", "argument dst is written, and in is an operand"},
        {"dst = out, src = middle, amount = 1", "argument src reads middle before it is written"},
        {"dst = middle, src = middle + 1, amount = 1", "argument src reads middle before it is written"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        accy_pipeline *p = valid();
        accy_pipeline_stage(p, &add_family, NULL, "%s", cases[i][0]);
        assert_invalid(p, cases[i][1]);
        assert_invalid(p, "mine, stage 2 (" ADD "): ");
    }
}

static void a_call_may_name_what_other_problems_have(void **state) {
    (void)state;
    accy_pipeline *sort = NULL, *right = declared(), *wrong = declared();
    assert_ok(
        accy_pipeline_for_problem(registry,
                                  ACCY_STRUCT(accy_problem, .keys = ACCY_STRUCT(accy_key, .type = ACCY_I32),
                                              .structure = "bitonic_block"),
                                  &sort, &error));
    accy_pipeline_call(right, sort, "keys_in = in, keys_out = out, stride ?= n, indices ?= middle");
    accy_pipeline_call(wrong, sort, "keys_in = in, keys_out = out, strdie ?= n");
    assert_ok(accy_pipeline_validate(right, &error));
    assert_invalid(wrong, "argument strdie is no parameter");
}

static void results_must_be_written(void **state) {
    (void)state;
    accy_pipeline *p = declared(), *caller = declared(), *filled = declared();
    accy_pipeline_stage(p, &add_family, NULL, "dst = middle, src = in, amount = 1");
    assert_invalid(p, "mine: result out is never written");
    accy_pipeline_call(caller, p, "");
    assert_invalid(caller, "result out is never written");
    accy_pipeline_fill(filled, 0, "out");
    assert_ok(accy_pipeline_validate(filled, &error));
}

/* Buffers and scalars go by name, so one that is out of range is one that was never declared. */
static void references_out_of_range(void **state) {
    (void)state;
    accy_pipeline *p = valid();
    accy_pipeline_stage(p, &add_family, NULL, "dst = out, src = second, amount = 1");
    assert_invalid(p, "mine, stage 2 (" ADD "): unknown name, at column 18 of \"dst = out, src = second");
    p = valid();
    ACCY_REPEAT (p, "trip", "2") {
        accy_pipeline_define(p, "inner", "trip");
    }
    accy_pipeline_define(p, "outer", "inner");
    assert_invalid(p, "mine: unknown name");
    accy_buffer_info info = {sizeof info};
    assert_status(accy_pipeline_describe_buffer(valid(), 4, NULL, &info, &error), ACCY_ERR_ARGUMENT,
                  "there is no buffer 4");
}

static void syntax_errors_give_their_column(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"amount = ", "expected a name or a number, at column 10"},
        {"amount = (1", "expected ), at column 12"},
        {"amount = min(1)", "expected a comma"},
        {"amount = n ? 1", "expected :"},
        {"amount = 1 2", "unexpected text, at column 12"},
        {"amount = 1, amount = 2", "given twice"},
        {"= 1", "expected a parameter's name"},
        {"amount = 2 * in", "a buffer stands where a number should"},
        {"src = view(n)", "only a buffer has a view"},
        {"src = view(in) + 1", "slice a buffer before taking its view"},
        {"src = n ? in : floats", "two buffers of one type"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        accy_pipeline *p = valid();
        accy_pipeline_stage(p, &add_family, NULL, "%s", cases[i][0]);
        assert_invalid(p, cases[i][1]);
    }
}

static void misplaced_steps(void **state) {
    (void)state;
    accy_pipeline *p = valid();
    accy_pipeline_when(p, "n");
    assert_invalid(p, "never ended");
    accy_pipeline_scalar(p, "m");
    assert_invalid(p, "outside any when or repeat");
    accy_pipeline_end(p = valid());
    assert_invalid(p, "no when or repeat to end");
    accy_pipeline_scalar(p = valid(), "in");
    assert_invalid(p, "the name in is taken");
    accy_pipeline_fill(p = valid(), 0, "in");
    assert_invalid(p, "a fill writes operand in");
    accy_pipeline_fill(p = valid(), 0, "n");
    assert_invalid(p, "\"n\" is not a buffer");
    accy_pipeline_buffer(p = valid(), ACCY_RESULT, "truths", ACCY_PRED, "n");
    assert_invalid(p, "no valid role or type");
    p = valid();
    accy_pipeline_call(p, p, "");
    assert_invalid(p, "only another pipeline");
    assert_ok(accy_pipeline_validate(p = valid(), &error));
    accy_pipeline_fill(p, 0, "out");
    assert_invalid(p, "cannot change once it has been used");
}

static void barrier_body(accy_builder *b, const accy_instance *instance) {
    (void)instance;
    accy_grid_barrier(b, accy_param(b, "out", ACCY_U32, ACCY_UPDATE));
}

static void families_that_contradict_their_bodies(void **state) {
    (void)state;
    accy_family renamed = add_family;
    renamed.extent = "count";
    accy_pipeline *p = declared();
    accy_pipeline_stage(p, &renamed, NULL, "dst = out, src = in, amount = 1");
    assert_invalid(p, "its family's extent, count, is not a scalar parameter");
    accy_pipeline_stage(p = declared(), ACCY_STRUCT(accy_family, .name = "wait", .body = barrier_body), NULL,
                        "");
    assert_invalid(p, "needs ACCY_ANY_GRID");
}

static void limits(void **state) {
    (void)state;
    char name[16];
    accy_pipeline *scalars = valid(), *buffers = valid(), *nodes = valid(), *steps = valid(),
                  *calls = valid();
    for (int i = 0; i < 64; i++) {
        (void)snprintf(name, sizeof name, "x%d", i);
        accy_pipeline_scalar(scalars, name);
        accy_pipeline_buffer(buffers, ACCY_INTERMEDIATE, name, ACCY_U8, "n");
        accy_pipeline_define(nodes, name, "n + %d + n + n + n + n + n + n + n", i);
        accy_pipeline_when(steps, "n");
        accy_pipeline *caller = declared();
        accy_pipeline_call(caller, calls, "");
        calls = caller;
    }
    assert_past_limit(scalars, "at most 64 scalars");
    assert_past_limit(buffers, "as many buffers");
    assert_past_limit(nodes, "at most 512 expression nodes");
    assert_past_limit(steps, "steps nest at most 16 deep");
    assert_past_limit(calls, "calls nest at most 12 deep");

    char parentheses[100] = "";
    accy_pipeline *deep = valid(), *wide = valid();
    accy_pipeline_define(deep, "x", "%s", (char *)memset(parentheses, '(', sizeof parentheses - 1));
    assert_past_limit(deep, "nests at most 64 deep");
    accy_pipeline_define(wide, "x", "%2048d", 1);
    assert_past_limit(wide, "longer than 2047 characters");
}

static void a_null_pipeline_is_accepted_and_reported(void **state) {
    (void)state;
    accy_pipeline *p = accy_pipeline_create(NULL, "mine", 1);
    assert_null(p);
    accy_pipeline_scalar(p, "n");
    accy_pipeline_buffer(p, ACCY_RESULT, "out", ACCY_I32, "n");
    accy_pipeline_define(p, "m", "n");
    accy_pipeline_require(p, "message", "n");
    ACCY_REPEAT (p, "trip", "2") {
        accy_pipeline_stage(p, &add_family, NULL, "");
        accy_pipeline_stage_by_target(p, ADD, 1, "");
        accy_pipeline_call(p, valid(), "");
        accy_pipeline_fill(p, 0, "out");
    }
    assert_status(accy_pipeline_validate(p, &error), ACCY_ERR_MEMORY, "the pipeline is NULL");
}

/* Validation needs no device, so the registries have no context. */
int main(void) {
    const struct CMUnitTest tests[] = {
        registry_test(missing_artifacts_and_versions),
        registry_test(wrong_arguments_name_the_stage_and_the_argument),
        registry_test(a_call_may_name_what_other_problems_have),
        registry_test(results_must_be_written),
        registry_test(references_out_of_range),
        registry_test(syntax_errors_give_their_column),
        registry_test(misplaced_steps),
        registry_test(families_that_contradict_their_bodies),
        registry_test(limits),
        registry_test(a_null_pipeline_is_accepted_and_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
