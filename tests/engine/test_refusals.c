/* What a run could ignore, or only flag, is refused, and the caller's arrays stay as they were. */
#include "support.h"

static const uint32_t unsorted[] = {5, 4, 3, 2, 1};
static uint32_t keys[COUNT(unsorted)], spare[COUNT(unsorted)];

static void assert_refused(accy_problem problem, accy_args args, accy_column column, const char *cause) {
    accy_plan *plan = NULL;
    problem.size = sizeof problem;
    problem.keys = ACCY_STRUCT(accy_key, ACCY_U32);
    problem.flags = ACCY_IN_PLACE;
    column.size = sizeof column;
    column.in = memcpy(keys, unsorted, sizeof keys);
    args.size = sizeof args;
    args.n = COUNT(keys);
    args.keys = &column;
    assert_ok(accy_plan_create(context, &problem, &plan, &error));
    assert_status(accy_plan_run_host(plan, &args, &error), ACCY_ERR_ARGUMENT, cause);
    assert_memory_equal(keys, unsorted, sizeof keys);
    accy_plan_destroy(plan);
}

static void a_run_that_waits_fails_on_a_status_bit(void **state) {
    (void)state;
    static const int64_t offsets[] = {0, 3, 7}, begins[] = {0, 2}, ends[] = {3, 5}, counts[] = {-1, 6};
    const accy_column none = {0};
    for (accy_operation operation = ACCY_SORT; operation <= ACCY_SCAN; operation += ACCY_SCAN) {
        const accy_problem segments = {.operation = operation, .layout = ACCY_SEGMENTS};
        assert_refused(segments, (accy_args){.rows = 2, .begins = offsets, .ends = offsets + 1}, none,
                       "leaves the buffer");
        assert_refused(segments, (accy_args){.rows = 2, .begins = begins, .ends = ends}, none, "overlap");
        for (size_t i = 0; i < COUNT(counts); i++)
            assert_refused((accy_problem){.operation = operation, .count_type = ACCY_I64},
                           (accy_args){.count = &counts[i]}, none, "the count is negative, or above n");
    }
}

static void a_buffer_that_the_problem_lacks_is_refused(void **state) {
    (void)state;
    for (enum port port = PORT_VALIDITY_OUT; port < PORT_STATUS; port++) {
        accy_args args = {0};
        accy_column column = {0};
        memcpy(port_field(&args, &column, port, 0), &(void *){spare}, sizeof(void *));
        assert_refused((accy_problem){0}, args, column, port_name(port, 0).text);
    }
}

static void an_option_past_its_range_is_refused_with_the_range(void **state) {
    (void)state;
    static const char *const wrong[] = {"threads=1056", "threads=48",  "threads=",
                                        "threads=-32",  "threads=64x", "threads=18446744073709551680"};
    for (size_t i = 0; i < COUNT(wrong); i++) {
        accy_plan *plan = NULL;
        char structure[64] = "radix_digit,";
        assert_status(accy_plan_create(context,
                                       ACCY_STRUCT(accy_problem, .keys = ACCY_STRUCT(accy_key, ACCY_I32),
                                                   .structure = strncat(structure, wrong[i], 40)),
                                       &plan, &error),
                      ACCY_ERR_ARGUMENT, "32 to 1024 by 32");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_run_that_waits_fails_on_a_status_bit),
                                       cmocka_unit_test(a_buffer_that_the_problem_lacks_is_refused),
                                       cmocka_unit_test(an_option_past_its_range_is_refused_with_the_range)};
    return RUN_ON_DEVICE(tests);
}
