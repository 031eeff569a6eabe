/* What accy.h promises about options, shapes, sized structs and NULL. */
#include "support.h"

static accy_val itself(accy_builder *b, const accy_val *args, void *user) {
    (void)b, (void)user;
    return args[0];
}

static accy_status create(accy_problem problem, accy_key key, accy_plan **plan) {
    problem.size = sizeof problem;
    problem.keys = &key;
    key.size = sizeof key;
    key.type = key.type ? key.type : ACCY_U32;
    return accy_plan_create(context, &problem, plan, &error);
}

static void invalid_problems_are_refused_by_name(void **state) {
    (void)state;
    static const struct {
        const char *cause;
        accy_problem problem;
        accy_key key;
    } cases[] = {
        {"no operation 99", {.operation = 99}},
        {"reserved", {.reserved = 1}},
        {"at most 8 keys, not 9", {.key_count = 9}},
        {"scan takes at most 1", {.operation = ACCY_SCAN, .key_count = 2}},
        {"no valid type", .key = {.type = ACCY_PRED}},
        {"function_type is not valid", .key = {.function_type = 77}},
        {"no float order 4", .key = {.float_order = 4}},
        {"nulls 3", .key = {.nulls = 3}},
        {"unique takes no nulls", {.operation = ACCY_UNIQUE}, {.nulls = ACCY_NULLS_LAST}},
        {"at most 4 fields", .key = {.fields = 5, .function = {itself}}},
        {"need a function", .key = {.fields = 2}},
        {"needs has_bits", .key = {.end_bit = 8}},
        {"[0, 33)", .key = {.has_bits = 1, .end_bit = 33}},
        {"[9, 8)", .key = {.has_bits = 1, .begin_bit = 9, .end_bit = 8}},
        {"does not order", {.operation = ACCY_REDUCE}, {.descending = 1}},
        {"no layout 3", {.layout = 3}},
        {"only the flat layout", {.operation = ACCY_SELECT, .layout = ACCY_ROWS}},
        {"offset_type needs", {.offset_type = ACCY_I32}},
        {"offsets must be", {.layout = ACCY_SEGMENTS, .offset_type = ACCY_F32}},
        {"a count must be", {.count_type = ACCY_U16}},
        {"needs the flat layout", {.layout = ACCY_ROWS, .count_type = ACCY_U32}},
        {"does not take flags", {.flags = ACCY_EXCLUSIVE}},
        {"does not take flags", {.flags = 1u << 31}},
        {"takes no values", {.operation = ACCY_SCAN, .value_bytes = 4}},
        {"not 17", {.value_bytes = 17}},
        {"writes no indices", {.operation = ACCY_REDUCE, .index_type = ACCY_U32}},
        {"indices must be", {.index_type = ACCY_U8}},
        {"needs an index_type", {.operation = ACCY_SEARCH}},
        {"nothing to write", {.flags = ACCY_NO_KEYS_OUT}},
        {"only scan and reduce", {.combine = ACCY_MAX}},
        {"its function in the key", {.operation = ACCY_TOP_K, .function = {itself}}},
        {"result_type is not valid", {.operation = ACCY_SCAN, .result_type = ACCY_PRED}},
        {"no way to combine", {.operation = ACCY_SCAN, .combine = 3}},
        {"either combine", {.operation = ACCY_SCAN, .identity = 1}},
        {"as wide as", {.operation = ACCY_SCAN, .flags = ACCY_IN_PLACE, .result_type = ACCY_U64}},
        {"quicksort", {.structure = "quicksort"}},
        {"colour", {.structure = "onesweep,colour=1"}},
        {"items", {.structure = "onesweep,items=many"}},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        accy_plan *plan = (accy_plan *)&plan;
        assert_status(create(cases[i].problem, cases[i].key, &plan), ACCY_ERR_ARGUMENT, cases[i].cause);
        assert_null(plan);
    }
}

static void invalid_shapes_are_refused_by_name(void **state) {
    (void)state;
    const uint64_t too_many = (UINT64_C(1) << 40) + 1;
    const struct {
        const char *cause;
        accy_status status;
        accy_problem problem;
        accy_args args;
    } cases[] = {
        {"reserved", ACCY_ERR_ARGUMENT, .args = {.reserved = 1}},
        {"set its layout", ACCY_ERR_ARGUMENT, .args = {.n = 2, .rows = 2}},
        {"keys_in is NULL", ACCY_ERR_ARGUMENT, .args = {.n = 2}},
        {"2^40", ACCY_ERR_LIMIT, .args = {.n = too_many}},
        {"2^40", ACCY_ERR_LIMIT, {.layout = ACCY_ROWS}, {.n = UINT64_C(1) << 32, .rows = UINT64_C(1) << 32}},
        {"n = 3, rows = 2, stride = 2",
         ACCY_ERR_ARGUMENT,
         {.layout = ACCY_ROWS},
         {.n = 3, .rows = 2, .stride = 2}},
        {"out_stride is less",
         ACCY_ERR_ARGUMENT,
         {.layout = ACCY_ROWS},
         {.n = 3, .rows = 2, .out_stride = 2}},
        {"must equal",
         ACCY_ERR_ARGUMENT,
         {.layout = ACCY_ROWS, .flags = ACCY_IN_PLACE},
         {.n = 3, .rows = 2, .out_stride = 4}},
        {"index type cannot hold", ACCY_ERR_LIMIT, {.index_type = ACCY_I32}, {.n = (UINT64_C(1) << 31) + 1}},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        accy_plan *plan = NULL;
        accy_args args = cases[i].args;
        args.size = sizeof args;
        assert_ok(create(cases[i].problem, (accy_key){0}, &plan));
        assert_status(accy_plan_run(plan, &args, &error), cases[i].status, cases[i].cause);
        assert_int_equal(accy_plan_run_host(plan, &args, NULL), cases[i].status);
        accy_plan_destroy(plan);
    }
}

static void structs_of_other_releases_are_understood(void **state) {
    (void)state;
    struct {
        accy_key key;
        uint64_t added;
    } newer[2] = {{{sizeof *newer, ACCY_U8}}, {{sizeof *newer, ACCY_F64}}};
    const uint32_t older[2] = {sizeof older, ACCY_I16};
    accy_problem problem = {sizeof problem, .keys = &newer->key, .key_count = 2};
    accy_plan *plan = NULL;
    assert_ok(accy_plan_create(NULL, &problem, &plan, &error));
    assert_int_equal(plan->problem->keys[1].type, ACCY_F64);
    accy_plan_destroy(plan);

    newer[1].added = 1;
    assert_status(accy_plan_create(NULL, &problem, &plan, &error), ACCY_ERR_VERSION, "accy_key");
    newer[0].key.size = 0;
    assert_status(accy_plan_create(NULL, &problem, &plan, &error), ACCY_ERR_ARGUMENT, "sizeof(accy_key)");

    assert_ok(accy_plan_create(NULL, ACCY_STRUCT(accy_problem, .keys = (const void *)older), &plan, &error));
    assert_int_equal(plan->problem->keys->end_bit, 16);
    assert_status(accy_plan_prepare(plan, ACCY_STRUCT(accy_args, .n = 1), &error), ACCY_ERR_ARGUMENT,
                  "without a context");
    accy_plan_destroy(plan);

    accy_device_info info = {offsetof(accy_device_info, ordinal), .ordinal = 99};
    assert_ok(accy_context_info(context, &info, &error));
    assert_int_equal(info.device, on_oracle() ? ACCY_DEVICE_ORACLE : ACCY_DEVICE_CUDA);
    assert_int_equal(info.ordinal, 99);
}

static void null_is_an_error_and_never_a_crash(void **state) {
    (void)state;
    accy_plan *plan = NULL;
    void *memory = NULL;
    uint64_t bytes = 0;
    assert_ok(create((accy_problem){0}, (accy_key){0}, &plan));
    const accy_args *args = ACCY_STRUCT(accy_args, .n = 1);
    const accy_status statuses[] = {
        accy_context_create(NULL, NULL, NULL),
        accy_context_info(NULL, NULL, NULL),
        accy_context_info(context, NULL, NULL),
        accy_context_trim(NULL, NULL),
        accy_alloc(NULL, 1, &memory, NULL),
        accy_alloc(context, 1, NULL, NULL),
        accy_upload(context, NULL, &bytes, 1, NULL, NULL),
        accy_download(context, &bytes, NULL, 1, NULL, NULL),
        accy_synchronize(NULL, NULL, NULL),
        accy_plan_create(context, NULL, &(accy_plan *){NULL}, NULL),
        accy_plan_create(context, ACCY_STRUCT(accy_problem, ACCY_SORT), &(accy_plan *){NULL}, NULL),
        accy_plan_create(context, plan->problem, NULL, NULL),
        accy_plan_workspace(NULL, args, &bytes, NULL),
        accy_plan_workspace(plan, args, NULL, NULL),
        accy_plan_prepare(plan, NULL, NULL),
        accy_plan_run(NULL, args, NULL),
        accy_plan_run_host(plan, NULL, NULL),
        accy_sort(NULL, ACCY_U32, &bytes, 1, NULL),
        accy_sort(context, ACCY_U32, NULL, 1, NULL),
        accy_sort(context, 1000, &bytes, 1, NULL)};
    for (size_t i = 0; i < COUNT(statuses); i++)
        assert_int_equal(statuses[i], ACCY_ERR_ARGUMENT);
    assert_ok(accy_sort(context, ACCY_U32, NULL, 0, &error));
    accy_plan_destroy(plan);
    accy_plan_destroy(NULL);
    accy_context_destroy(NULL);
    accy_free(context, NULL);
}

static void trimming_releases_the_plans_of_accy_sort(void **state) {
    (void)state;
    for (int round = 0; round < 2; round++) {
        uint32_t keys[] = {3, 1, 2};
        assert_ok(accy_sort(context, ACCY_U32, keys, 3, &error));
        assert_memory_equal(keys, ((uint32_t[]){1, 2, 3}), sizeof keys);
        assert_non_null(context->sort_plans[ACCY_U32]);
        assert_ok(accy_context_trim(context, &error));
        assert_null(context->sort_plans[ACCY_U32]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(invalid_problems_are_refused_by_name),
                                       cmocka_unit_test(invalid_shapes_are_refused_by_name),
                                       cmocka_unit_test(structs_of_other_releases_are_understood),
                                       cmocka_unit_test(trimming_releases_the_plans_of_accy_sort),
                                       cmocka_unit_test(null_is_an_error_and_never_a_crash)};
    return RUN_ON_DEVICE(tests);
}
