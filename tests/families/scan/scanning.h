/* What the tests of scan and its companions share. */
#ifndef ACCY_TEST_SCANNING_H
#define ACCY_TEST_SCANNING_H

#include "check/scan/scan_case.h"
#include "support.h"

/* A plan for one key of this type, and the problem's other fields. */
#define PLAN(key_type, ...) \
    plan_for(ACCY_STRUCT(accy_problem, .keys = ACCY_STRUCT(accy_key, .type = (key_type)), __VA_ARGS__))
/* Arguments with one column. */
#define ARGS(from, to, ...) \
    ACCY_STRUCT(accy_args, .keys = ACCY_STRUCT(accy_column, .in = (from), .out = (to)), __VA_ARGS__)
#define assert_array(got, type, ...) \
    assert_memory_equal(got, ((const type[]){__VA_ARGS__}), sizeof((const type[]){__VA_ARGS__}))
#define assert_case(...) assert_ok(scan_case_run(context, &(struct scan_case){__VA_ARGS__}, &error))

/* These three live until the end of the test, which must be a SCAN_TEST. Host memory starts as zeros. */
accy_plan *plan_for(const accy_problem *problem);
void *host_array(uint64_t bytes);
void *device_array(const void *contents, uint64_t bytes); /* `contents` may be NULL */
int release_all(void **state);
#define SCAN_TEST(test) cmocka_unit_test_teardown(test, release_all)

void *downloaded(const void *device, uint64_t bytes);

#endif
