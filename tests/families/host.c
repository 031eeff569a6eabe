#include "host.h"
#include "support.h"

#include <dlfcn.h>

struct host host;

static void bind(void *library, const char *symbol, void *field) {
    void *address = dlsym(library, symbol);
    assert_non_null(address);
    memcpy(field, &address, sizeof address);
}

int host_open(void **state) {
    (void)state;
    if (on_oracle())
        return 0;
    assert_ok(driver_get(&host.driver, &error));
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
#define BIND(field, symbol, parameters) bind(library, #symbol, (void *)&host.field);
    HOST_CALLS(BIND)
    int device = 0;
    assert_driver(host.driver->device_get(&device, 0));
    assert_driver(host.context_create(&host.context, 0, device));
    host.default_context = context;
    assert_ok(accy_context_create(
        ACCY_STRUCT(accy_context_options, .device = ACCY_DEVICE_CUDA, .cuda_context = host.context), &context,
        &error));
    return 0;
}

int host_close(void **state) {
    (void)state;
    if (!host.context)
        return 0;
    accy_context_destroy(context);
    context = host.default_context;
    return host.context_destroy(host.context);
}

void run_enqueuing_only(accy_plan *plan, const accy_args *args) {
    const struct device_ops *all = context->device->ops;
    struct device_ops few = *all;
    few.load = NULL, few.alloc = NULL, few.borrow = NULL, few.synchronize = NULL;
    context->device->ops = &few;
    accy_status status = accy_plan_run(plan, args, &error);
    context->device->ops = all;
    assert_ok(status);
}

void recording_add(struct recording *r, accy_plan *plan, accy_args *args) {
    assert_true(r->count < COUNT(r->plans));
    r->plans[r->count] = plan;
    r->args[r->count++] = args;
}

static void run_steps(const struct recording *r) {
    for (uint32_t i = 0; i < r->count; i++) {
        r->args[i]->stream = r->stream;
        run_enqueuing_only(r->plans[i], r->args[i]);
    }
}

void recording_capture(struct recording *r) {
    void *graph = NULL;
    if (on_oracle())
        return;
    assert_driver(host.stream_create(&r->stream, STREAM_NON_BLOCKING));
    assert_driver(host.capture_begin(r->stream, CAPTURE_GLOBAL));
    run_steps(r);
    assert_driver(host.capture_end(r->stream, &graph));
    assert_driver(host.graph_instantiate(&r->executable, graph, 0));
    assert_driver(host.graph_destroy(graph));
}

void recording_replay(const struct recording *r) {
    if (on_oracle())
        run_steps(r);
    else
        assert_driver(host.graph_launch(r->executable, r->stream));
    assert_ok(accy_synchronize(context, r->stream, &error));
}

void recording_discard(const struct recording *r) {
    if (on_oracle())
        return;
    assert_driver(host.executable_destroy(r->executable));
    assert_driver(host.stream_destroy(r->stream));
}
