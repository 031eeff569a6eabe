/* The driver is loaded once for a process, so each story about it is played out in a child. */
#ifndef ACCY_TEST_CHILD_H
#define ACCY_TEST_CHILD_H

#include "support.h"

/* In a child, in place of cmocka's assertions, which would go on to run the parent's tests. */
#define expect(condition) expect_at(condition, #condition, __LINE__)
#define expect_ok(call) expect((call) == ACCY_OK)
#define expect_status(call, status, text) expect((call) == (status) && strstr(error.message, text))
void expect_at(bool holds, const char *condition, int line);

/* Runs the story with one more variable, unless `name` is NULL, in its environment. It must exit with 0.
 * Gives what it wrote to stderr, until the next call. */
const char *in_child(void (*story)(void), const char *name, const char *value);

/* Faults are injected only into the simulator. Without it, this says so and exits with the status for a skip.
 */
void need_simulator(void);

/* A test that tells the story in a child, closes the context, and finds nothing leaked. */
struct story {
    void (*tell)(void);
    const char *variable, *value;
};
void story_holds(void **state);
/* clang-format off */
#define STORY(function, ...) {#function, story_holds, .initial_state = &(struct story){function, __VA_ARGS__}}
/* clang-format on */

/* In a child. */
void *driver_symbol(const char *name);
#define DRIVER(name, ...) ((int (*)(__VA_ARGS__))driver_symbol(#name))
accy_status open_context(accy_device device);
void expect_working_context(void);

#endif
