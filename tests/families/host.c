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
    struct device_ops few = {.enter = all->enter,
                             .leave = all->leave,
                             .reaches = all->reaches,
                             .discard = all->discard,
                             .fill = all->fill,
                             .launch = all->launch};
    context->device->ops = &few;
    accy_status status = accy_plan_run(plan, args, &error);
    context->device->ops = all;
    assert_ok(status);
}
