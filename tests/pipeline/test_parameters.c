/* What changes from run to run without a new kernel: functions' parameters, signed and float scalars, and a
 * status word that collects. */
#include "fixture.h"

#include <stdlib.h>

struct block {
    int32_t pivot;
    uint32_t unread;
    uint32_t least[2]; /* an i64 */
};

static accy_val distance(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    return accy_abs(b, accy_sub(b, args[0], accy_load_parameter(b, ACCY_I32, offsetof(struct block, pivot))));
}

static accy_val is_nearer(accy_builder *b, const accy_val *args, void *user) {
    accy_val first = distance(b, args, user);
    return accy_lt(b, first, distance(b, args + 1, user));
}

static accy_val is_high(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    accy_val least = accy_load_parameter(b, ACCY_I64, offsetof(struct block, least));
    return accy_ge(b, accy_cast(b, ACCY_I64, args[0]), least);
}

static accy_val capped_sum(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    return accy_min(b, accy_add(b, args[0], args[1]), accy_load_parameter(b, ACCY_U32, 0));
}

static accy_plan *plan_of(accy_problem problem) {
    accy_plan *plan = NULL;
    problem.size = sizeof problem;
    assert_ok(accy_plan_create(context, &problem, &plan, &error));
    return plan;
}

static void keys_follow_their_parameters(void **state) {
    (void)state;
    enum { N = 300 };
    const accy_key keys[] = {{sizeof *keys, ACCY_I32, .function = {distance}}, {sizeof *keys, ACCY_I32}};
    const accy_problem problems[] = {{0, ACCY_SORT, keys},
                                     {0, ACCY_SORT, keys, .structure = "onesweep"},
                                     {0, ACCY_SORT, keys, 2},
                                     {0, ACCY_SORT, keys + 1, .function = {is_nearer}},
                                     {0, ACCY_TOP_K, keys}};
    int32_t in[N], out[2][N];
    struct pair want[N];
    for (int32_t i = 0; i < N; i++)
        in[i] = 7 * i - 1000;
    const accy_column columns[] = {{sizeof *columns, 0, in, out[0]}, {sizeof *columns, 0, in, out[1]}};
    for (size_t which = 0; which < COUNT(problems); which++) {
        accy_plan *plan = plan_of(problems[which]);
        uint64_t k = problems[which].operation == ACCY_TOP_K ? 9 : N;
        accy_args args = {sizeof args, .n = N, .k = k, .keys = columns};
        assert_status(accy_plan_run_host(plan, &args, &error), ACCY_ERR_ARGUMENT,
                      "parameters is NULL, and must hold 4 bytes");
        for (int32_t pivot = -500; pivot < 1000; pivot += 777) {
            args.parameters = &pivot;
            assert_ok(accy_plan_run_host(plan, &args, &error));
            for (size_t i = 0; i < N; i++)
                want[i] = (struct pair){abs(in[i] - pivot), in[i]};
            sort_pairs(want, N);
            for (size_t i = 0; i < k; i++)
                assert_int_equal(out[0][i], want[i].value);
        }
        accy_plan_destroy(plan);
    }
}

static void predicates_and_operators_follow_theirs(void **state) {
    (void)state;
    int32_t in[] = {5, -3, 9, 0}, out[4] = {0};
    uint64_t count = 0;
    struct block block = {0};
    accy_plan *plan =
        plan_of((accy_problem){0, ACCY_SELECT, ACCY_STRUCT(accy_key, ACCY_I32), .function = {is_high}});
    accy_args args = {sizeof args, .n = 4, .keys = ACCY_STRUCT(accy_column, 0, in, out), .count_out = &count,
                      .parameters = &block};
    const int64_t cases[][2] = {{-3, 4}, {1, 2}, {INT64_C(1) << 32, 0}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        memcpy(block.least, cases[i], sizeof block.least);
        assert_ok(accy_plan_run_host(plan, &args, &error));
        assert_int_equal(count, cases[i][1]);
    }
    accy_plan_destroy(plan);

    plan = plan_of((accy_problem){0, ACCY_SCAN, ACCY_STRUCT(accy_key, ACCY_U32), .function = {capped_sum}});
    args.count_out = NULL;
    in[1] = 3;
    block.pivot = 12;
    assert_ok(accy_plan_run_host(plan, &args, &error));
    assert_memory_equal(out, ((int32_t[]){5, 8, 12, 12}), sizeof out);
    accy_plan_destroy(plan);

    plan = plan_of((accy_problem){0, ACCY_SCAN, ACCY_STRUCT(accy_key, ACCY_U32)});
    assert_status(accy_plan_run_host(plan, &args, &error), ACCY_ERR_ARGUMENT, "parameters is given");
    accy_plan_destroy(plan);
}

static accy_val looks_up(accy_builder *b, const accy_val *args, void *name) {
    return accy_load(b, accy_param(b, name, ACCY_U32, ACCY_READ), args[0]);
}

static void functions_reach_no_other_memory(void **state) {
    (void)state;
    static char *const cases[][2] = {{"parameters", "cannot use load"}, {"keys_in", "cannot use param"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const accy_key key = {sizeof key, ACCY_U32, .function = {looks_up, cases[i][0]}};
        assert_status(
            accy_plan_create(NULL, ACCY_STRUCT(accy_problem, .keys = &key), &(accy_plan *){0}, &error),
            ACCY_ERR_KERNEL, cases[i][1]);
    }
}

static void a_status_word_collects_until_it_is_cleared(void **state) {
    (void)state;
    struct memory {
        int32_t keys[2], counts[2];
        uint32_t status;
    } host = {{2, 1}, {3, 2}, ACCY_BAD_K}, *device = NULL;
    assert_ok(accy_alloc(context, sizeof host, (void **)&device, &error));
    for (uint32_t keep = 0; keep <= ACCY_KEEP_STATUS; keep += ACCY_KEEP_STATUS) {
        accy_plan *plan = plan_of((accy_problem){0, ACCY_SORT, ACCY_STRUCT(accy_key, ACCY_I32),
                                                 .flags = ACCY_IN_PLACE | keep, .count_type = ACCY_I32});
        uint32_t status = 0;
        assert_ok(accy_upload(context, device, &host, sizeof host, NULL, &error));
        for (int i = 0; i < 2; i++)
            assert_ok(accy_plan_run(plan,
                                    ACCY_STRUCT(accy_args, .n = 2,
                                                .keys = ACCY_STRUCT(accy_column, .in = device->keys),
                                                .count = &device->counts[i], .status = &device->status),
                                    &error));
        assert_ok(accy_download(context, &status, &device->status, sizeof status, NULL, &error));
        assert_int_equal(status, keep ? ACCY_BAD_K | ACCY_BAD_COUNT : 0);

        /* A run that waits fails for its own bits alone. */
        status = ACCY_BAD_K;
        for (int i = 0; i < 2; i++)
            assert_int_equal(accy_plan_run_host(plan,
                                                ACCY_STRUCT(accy_args, .n = 2,
                                                            .keys = ACCY_STRUCT(accy_column, .in = host.keys),
                                                            .count = &host.counts[i], .status = &status),
                                                &error),
                             i ? ACCY_OK : ACCY_ERR_ARGUMENT);
        assert_int_equal(status, keep ? ACCY_BAD_K | ACCY_BAD_COUNT : 0);
        accy_plan_destroy(plan);
    }
    accy_free(context, device);
}

static void only_plans_of_one_problem_are_one(void **state) {
    (void)state;
    const accy_key plain = {sizeof plain, ACCY_I32}, near = {sizeof near, ACCY_I32, .function = {distance}};
    const accy_problem problems[] = {{.keys = &plain},
                                     {.keys = &near},
                                     {.keys = &plain, .flags = ACCY_KEEP_STATUS},
                                     {.keys = &plain, .structure = "on_chip"},
                                     {.keys = &plain, .structure = "onesweep"}};
    accy_plan *plans[COUNT(problems)];
    int32_t keys[] = {2, 1}, out[2];
    for (size_t i = 0; i < COUNT(problems); i++) {
        plans[i] = plan_of(problems[i]);
        for (size_t j = 0; j < i; j++)
            assert_ptr_not_equal(plans[i], plans[j]);
    }
    for (size_t i = COUNT(problems); i--;) {
        accy_plan *again = plan_of(problems[i]);
        assert_ptr_equal(again, plans[i]);
        accy_plan_destroy(plans[i]);
        accy_args args = {sizeof args, .n = 2, .keys = ACCY_STRUCT(accy_column, 0, keys, out)};
        if (!i)
            assert_ok(accy_plan_run_host(again, &args, &error));
        accy_plan_destroy(again);
    }
    assert_int_equal(out[0], 1);
}

static void widen_body(accy_builder *b, const accy_instance *instance) {
    accy_val value = accy_cast(b, ACCY_F64, accy_param(b, "value", instance->type, ACCY_SCALAR));
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        accy_store(b, accy_param(b, "out", ACCY_F64, ACCY_WRITE), 0, value);
    }
}

static accy_pipeline *of_x(void) {
    accy_pipeline *p = accy_pipeline_create(registry, "widen", 1);
    accy_pipeline_scalar(p, "x");
    accy_pipeline_buffer(p, ACCY_RESULT, "out", ACCY_F64, "1");
    return p;
}

static void scalars_may_be_negative_or_floats(void **state) {
    (void)state;
    const struct {
        accy_type type;
        const char *passed, *value;
        uint64_t x;
        double want;
        const char *refusal;
    } cases[] = {
        {ACCY_I32, "x", "x", (uint64_t)-1, -1},
        {ACCY_I32, "x", "x ? x : 1", (uint64_t)INT32_MIN, INT32_MIN},
        {ACCY_I64, "x", "x", (uint64_t)INT64_MIN, -0x1p63},
        {ACCY_I32, "-7", "x", 0, -7},
        {ACCY_I32, "x", "-1", 0, -1},
        {ACCY_F32, "x", "x", accy_scalar_f32(-0.1f), -0.1f},
        {ACCY_F64, "x", "x", accy_scalar_f64(0.1), 0.1},
        {ACCY_F32, "x", "-1.5e-3", 0, -1.5e-3f},
        {ACCY_F64, "x", "2", 0, 2},
        {ACCY_I32, "x", "x", (uint64_t)INT32_MIN - 1, 0, "must be from"},
        {ACCY_I32, "x", "x", UINT32_MAX, 0, "must be from"},
        {ACCY_U32, "x", "-1", 0, 0, "must be from"},
        {ACCY_I32, "x", "x * 2", (uint64_t)-3, 0, "cannot be negative"},
        {ACCY_I32, "x + 1", "x", (uint64_t)-3, 0, "cannot be negative"},
        {ACCY_F32, "x", "x + 1", 0, 0, "cannot be a float"},
        {ACCY_I32, "x", "0.5", 0, 0, "is of i32, and cannot be 0.5"},
        {ACCY_F32, "0.5", "x", 0, 0, "is of u64, and cannot be 0.5"},
        {ACCY_F32, "x", "1e-50", 0, 0, "is of f32, and cannot be 1e-50"},
        {ACCY_F32, "x", "1e-45", 0, 0x1p-149},
        {ACCY_F32, "x", "1e39", 0, 0, "is of f32, and cannot be 1e39"},
        {ACCY_F32, "x", "1.2.3", 0, 0, "cannot be 1.2.3"},
    };
    const accy_family widen = {sizeof widen, .name = "widen", .body = widen_body, .flags = ACCY_TAKES_TYPE};
    for (size_t i = 0; i < COUNT(cases); i++) {
        accy_pipeline *callee = of_x(), *p = of_x();
        double out = 0;
        accy_pipeline_stage(callee, &widen, INSTANCE(.threads = 32, .type = cases[i].type), "value = %s",
                            cases[i].value);
        accy_pipeline_call(p, callee, "x = %s", cases[i].passed);
        accy_status status = accy_pipeline_run_host(p, ARGS((cases[i].x), (&out)), &error);
        if (cases[i].refusal ? !status || !strstr(error.message, cases[i].refusal)
                             : status || out != cases[i].want)
            fail_msg("case %zu gave %g: %s", i, out, status ? error.message : "");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_follow_their_parameters),
        cmocka_unit_test(predicates_and_operators_follow_theirs),
        cmocka_unit_test(functions_reach_no_other_memory),
        cmocka_unit_test(a_status_word_collects_until_it_is_cleared),
        cmocka_unit_test(only_plans_of_one_problem_are_one),
        registry_test(scalars_may_be_negative_or_floats),
    };
    return RUN_ON_DEVICE(tests);
}
