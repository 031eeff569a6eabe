/* What every test program shares. Those that need a device run once for each value of ACCY_TEST_DEVICE. */
#ifndef ACCY_TEST_SUPPORT_H
#define ACCY_TEST_SUPPORT_H

#include "check/check.h"

#include <setjmp.h>

/* The library's `fail` and cmocka's share a name; tests use cmocka's. */
#undef fail
#include <cmocka.h>

/* The device under test, and the place for each call's error. */
extern accy_context *context;
extern accy_error error;

#define assert_ok(call) assert_status(call, ACCY_OK, NULL)
/* The call must fail in this way, with this text somewhere in its message. */
#define assert_status(call, status, text) assert_status_at(call, status, text, __FILE__, __LINE__)
void assert_status_at(accy_status got, accy_status want, const char *text, const char *file, int line);

void assert_arrays_ok(const struct arrays *arrays);
/* Creates the array or fails the test, and gives its place on the device. */
void *add_array(struct arrays *arrays, struct array **array, accy_type type, uint64_t count);

bool on_oracle(void);
/* Opens the device. Where it is CUDA and there is none, it says so and exits with the status for a skip. */
void open_test_device(void);
/* Closes it, and passes on the number of failures as an exit status. */
int close_test_device(int failures);

#define RUN_ON_DEVICE(tests) \
    (open_test_device(), close_test_device(cmocka_run_group_tests(tests, NULL, NULL)))

#endif
