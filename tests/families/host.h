/* The driver calls of a host program that has its own context, streams and graphs. */
#ifndef ACCY_TEST_HOST_H
#define ACCY_TEST_HOST_H

#include "device/driver.h"

enum { STREAM_NON_BLOCKING = 1, CAPTURE_GLOBAL = 0 };

/* clang-format off */
#define HOST_CALLS(X) \
    X(context_create, cuCtxCreate_v2, (void **, unsigned, int)) \
    X(context_destroy, cuCtxDestroy_v2, (void *)) \
    X(stream_create, cuStreamCreate, (void **, unsigned)) \
    X(stream_destroy, cuStreamDestroy_v2, (void *)) \
    X(capture_begin, cuStreamBeginCapture_v2, (void *, int)) \
    X(capture_end, cuStreamEndCapture, (void *, void **)) \
    X(graph_instantiate, cuGraphInstantiateWithFlags, (void **, void *, unsigned long long)) \
    X(graph_launch, cuGraphLaunch, (void *, void *)) \
    X(graph_destroy, cuGraphDestroy, (void *)) \
    X(executable_destroy, cuGraphExecDestroy, (void *))
/* clang-format on */

extern struct host {
    HOST_CALLS(DRIVER_FIELD)
    const struct driver *driver;
    void *context; /* the host's own, current on the main thread; NULL on the oracle */
    accy_context *default_context;
} host;

#define assert_driver(call) assert_int_equal(call, 0)

/* A group's setup and teardown. On CUDA, they put `context` in a CUDA context of the host's for its tests. */
int host_open(void **state);
int host_close(void **state);

/* Runs with a device that has none of the calls that compile, allocate or wait: any of them would crash. */
void run_enqueuing_only(accy_plan *plan, const accy_args *args);

/* Prepared runs that are captured in one graph. The oracle has no graphs, so there a replay runs them again.
 */
struct recording {
    accy_plan *plans[8];
    accy_args *args[8];
    uint32_t count;
    void *stream, *executable;
};
void recording_add(struct recording *r, accy_plan *plan, accy_args *args);
void recording_capture(struct recording *r);
/* Waits for it. */
void recording_replay(const struct recording *r);
void recording_discard(const struct recording *r);

#define RUN_AS_HOST(tests) \
    (open_test_device(), close_test_device(cmocka_run_group_tests(tests, host_open, host_close)))

#endif
