/* Strings with known answers, bad offsets, and what a long key refuses. */
#include "support.h"

static accy_status argsort(const int32_t *offsets, uint64_t n, const char *bytes, const uint8_t *validity,
                           int32_t *indices) {
    accy_plan *plan = NULL;
    const accy_key key = {sizeof key, ACCY_STRING, .nulls = validity ? ACCY_NULLS_FIRST : ACCY_NO_NULLS};
    const accy_column column = {sizeof column, .in = offsets, .validity = validity,
                                .bytes = (const uint8_t *)bytes, .byte_count = bytes ? 7 : 0};
    assert_ok(accy_plan_create(
        context, ACCY_STRUCT(accy_problem, .keys = &key, .flags = ACCY_NO_KEYS_OUT, .index_type = ACCY_I32),
        &plan, &error));
    accy_status status =
        accy_plan_run_host(plan, ACCY_STRUCT(accy_args, .n = n, .keys = &column, .indices = indices), &error);
    accy_plan_destroy(plan);
    return status;
}

static void bytes_are_unsigned_and_a_prefix_comes_first(void **state) {
    (void)state;
    int32_t indices[5];
    assert_ok(argsort((int32_t[]){0, 1, 3, 4, 4, 7}, 5,
                      "\xe9"
                      "a\0"
                      "a"
                      "a\0\0",
                      NULL, indices));
    assert_memory_equal(indices, ((int32_t[]){3, 2, 1, 4, 0}), sizeof indices);
    assert_ok(argsort((int32_t[]){0, 0, 0, 0, 0, 0}, 5, NULL, (uint8_t[]){0x0d}, indices));
    assert_memory_equal(indices, ((int32_t[]){1, 4, 0, 2, 3}), sizeof indices);
}

static void bad_offsets_are_an_error_unless_null(void **state) {
    (void)state;
    static const int32_t bad[][4] = {{0, 3, 2, 7}, {0, 3, 8, 7}, {0, 3, -1, 7}};
    int32_t indices[3];
    for (size_t i = 0; i < COUNT(bad); i++) {
        assert_status(argsort(bad[i], 3, "abcdefg", NULL, indices), ACCY_ERR_ARGUMENT,
                      "a string ends before");
        assert_ok(argsort(bad[i], 3, "abcdefg", (uint8_t[]){1}, indices));
        assert_memory_equal(indices, ((int32_t[]){1, 2, 0}), sizeof indices);
    }
}

static void wide_numbers_sort_in_one_call(void **state) {
    (void)state;
    uint64_t numbers[][2] = {{0, 1}, {5, UINT64_MAX}, {UINT64_MAX, 0}, {4, UINT64_MAX}};
    assert_ok(accy_sort(context, ACCY_I128, numbers, COUNT(numbers), &error));
    assert_memory_equal(numbers, ((uint64_t[][2]){{4, UINT64_MAX}, {5, UINT64_MAX}, {UINT64_MAX, 0}, {0, 1}}),
                        sizeof numbers);
}

static void what_a_long_key_cannot_do_is_refused(void **state) {
    (void)state;
    const struct {
        const char *cause;
        accy_operation operation;
        accy_key key;
    } cases[] = {{"need ACCY_NO_KEYS_OUT", ACCY_SORT, {.type = ACCY_STRING}},
                 {"no function, comparator or bit range",
                  ACCY_SORT,
                  {.type = ACCY_U128, .has_bits = 1, .end_bit = 64}},
                 {"scan takes no keys of type i128", ACCY_SCAN, {.type = ACCY_I128}},
                 {"gather takes no keys of type string", ACCY_GATHER, {.type = ACCY_STRING}}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        accy_plan *plan = NULL;
        accy_key key = cases[i].key;
        key.size = sizeof key;
        assert_status(
            accy_plan_create(context, ACCY_STRUCT(accy_problem, cases[i].operation, &key), &plan, &error),
            ACCY_ERR_ARGUMENT, cases[i].cause);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(bytes_are_unsigned_and_a_prefix_comes_first),
                                       cmocka_unit_test(bad_offsets_are_an_error_unless_null),
                                       cmocka_unit_test(wide_numbers_sort_in_one_call),
                                       cmocka_unit_test(what_a_long_key_cannot_do_is_refused)};
    return RUN_ON_DEVICE(tests);
}
