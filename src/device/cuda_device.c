/* A GPU as a device: its context, memory and streams. */
#include "device/cuda.h"

#include <stdlib.h>

/* How often the thread has entered, and its capture mode before that. */
static _Thread_local struct {
    uint32_t depth;
    int mode;
} entered;

/* The host's context must come back, so a pop that did nothing gets a second try. */
static void pop_context(const struct driver *driver) {
    void *popped = NULL;
    if (driver->context_pop(&popped) && !popped)
        (void)driver->context_pop(&popped);
}

/* In any but the relaxed mode, allocating or waiting would break a capture on any of the host's threads. */
static accy_status cuda_enter(struct device *device, accy_error *error) {
    const struct driver *driver = cuda_of(device)->driver;
    TRY(driver_check_process(error));
    cu_result result = driver->context_push(cuda_of(device)->context);
    if (!result && !entered.depth) {
        entered.mode = CU_CAPTURE_RELAXED;
        if ((result = driver->exchange_capture_mode(&entered.mode)))
            pop_context(driver);
    }
    entered.depth += !result;
    return driver_check(result, "entering the CUDA context", error);
}

static void cuda_leave(struct device *device) {
    if (!--entered.depth)
        (void)cuda_of(device)->driver->exchange_capture_mode(&entered.mode);
    pop_context(cuda_of(device)->driver);
}

static accy_status cuda_trim(struct device *device, accy_error *error) {
    struct cuda_device *cuda = cuda_of(device);
    cu_result result = cuda_drop_idle_modules(cuda, 0);
    if (!result && cuda->pool)
        result = cuda->driver->pool_trim(cuda->pool, 0);
    return driver_check(result, "trimming", error);
}

static void cuda_destroy(struct device *device) {
    struct cuda_device *cuda = cuda_of(device);
    /* A forked child has nothing of the driver's to release. */
    bool is_parent = !driver_check_process(NULL), is_entered = cuda->context && !cuda_enter(device, NULL);
    (void)cuda_drop_idle_modules(cuda, 0);
    cuda_drop_marks(cuda);
    if (is_parent && cuda->pool)
        (void)cuda->driver->pool_destroy(cuda->pool);
    if (is_entered)
        cuda_leave(device);
    if (is_parent && cuda->retained)
        (void)cuda->driver->primary_release(cuda->handle);
    pthread_mutex_destroy(&cuda->lock);
    free(cuda);
}

static accy_status cuda_alloc(struct device *device, uint64_t bytes, void **memory, accy_error *error) {
    cu_pointer pointer = 0;
    TRY(driver_check(cuda_of(device)->driver->alloc(&pointer, bytes), "allocating device memory", error));
    *memory = (void *)(uintptr_t)pointer;
    return ACCY_OK;
}

static void cuda_free(struct device *device, void *memory) {
    (void)cuda_of(device)->driver->free((uintptr_t)memory);
}

static accy_status cuda_borrow(struct device *device, uint64_t bytes, void *stream, void **memory,
                               accy_error *error) {
    struct cuda_device *cuda = cuda_of(device);
    if (!cuda->pool)
        return cuda_alloc(device, bytes, memory, error);
    cu_pointer pointer = 0;
    TRY(driver_check(cuda->driver->pool_alloc(&pointer, bytes, cuda->pool, stream),
                     "allocating device memory", error));
    *memory = (void *)(uintptr_t)pointer;
    return ACCY_OK;
}

static void cuda_give_back(struct device *device, void *memory, void *stream) {
    struct cuda_device *cuda = cuda_of(device);
    if (cuda->pool && !cuda->driver->pool_free((uintptr_t)memory, stream))
        return;
    (void)cuda->driver->stream_synchronize(stream);
    cuda_free(device, memory);
}

/* With unified memory a GPU can reach any address, so there is nothing to refuse. */
static bool cuda_reaches(struct device *device, const void *memory) {
    (void)device, (void)memory;
    return true;
}

static accy_status cuda_discard(struct device *device, void *memory, uint64_t bytes, accy_error *error) {
    (void)device, (void)memory, (void)bytes, (void)error;
    return ACCY_OK;
}

static accy_status cuda_copy(struct device *device, enum copy_kind kind, void *dst, const void *src,
                             uint64_t bytes, void *stream, accy_error *error) {
    const struct driver *driver = cuda_of(device)->driver;
    cu_result result = kind == COPY_TO_DEVICE ? driver->copy_to_device((uintptr_t)dst, src, bytes, stream)
                       : kind == COPY_TO_HOST
                           ? driver->copy_to_host(dst, (uintptr_t)src, bytes, stream)
                           : driver->copy_on_device((uintptr_t)dst, (uintptr_t)src, bytes, stream);
    return driver_check(result, "copying", error);
}

static accy_status cuda_fill(struct device *device, void *memory, uint8_t byte, uint64_t bytes, void *stream,
                             accy_error *error) {
    return driver_check(cuda_of(device)->driver->fill((uintptr_t)memory, byte, bytes, stream),
                        "filling device memory", error);
}

static accy_status cuda_synchronize(struct device *device, void *stream, accy_error *error) {
    return driver_check(cuda_of(device)->driver->stream_synchronize(stream), "waiting for the stream", error);
}

static accy_status cuda_acquire(struct device *device, enum resource kind, uint64_t bytes, void **handle,
                                accy_error *error) {
    const struct driver *driver = cuda_of(device)->driver;
    if (kind == RESOURCE_PINNED)
        return driver_check(driver->pinned_alloc(handle, bytes, 0), "pinning host memory", error);
    if (kind == RESOURCE_EVENT)
        return driver_check(driver->event_create(handle, CU_EVENT_UNTIMED), "creating an event", error);
    return driver_check(driver->stream_create(handle, CU_STREAM_NON_BLOCKING), "creating a stream", error);
}

static void cuda_release(struct device *device, enum resource kind, void *handle) {
    const struct driver *driver = cuda_of(device)->driver;
    (void)(kind == RESOURCE_PINNED  ? driver->pinned_free(handle)
           : kind == RESOURCE_EVENT ? driver->event_destroy(handle)
                                    : driver->stream_destroy(handle));
}

static accy_status cuda_record(struct device *device, void *event, void *stream, accy_error *error) {
    return driver_check(cuda_of(device)->driver->event_record(event, stream), "recording an event", error);
}

static accy_status cuda_await(struct device *device, void *event, void *stream, accy_error *error) {
    return driver_check(cuda_of(device)->driver->stream_wait(stream, event, 0), "awaiting an event", error);
}

uint32_t cuda_multiprocessors(const struct cuda_device *cuda, void *context, uint32_t most) {
    struct cu_resource resource = {0};
    if (!cuda->driver->context_resource ||
        cuda->driver->context_resource(context, &resource, CU_RESOURCE_MULTIPROCESSORS) ||
        !resource.multiprocessors)
        return most;
    return (uint32_t)min_u64(resource.multiprocessors, most);
}

/* A stream that the driver does not know is left for the launch to report. */
static uint32_t cuda_share(struct device *device, void *stream) {
    const struct cuda_device *cuda = cuda_of(device);
    void *context = NULL;
    if (!stream || cuda->driver->stream_context(stream, &context) || context == cuda->context)
        return device->info.multiprocessors;
    return cuda_multiprocessors(cuda, context, device->info.multiprocessors);
}

static accy_status time_between(const struct driver *driver, void **events, void *stream,
                                accy_status (*work)(void *, accy_error *), void *user, double *seconds,
                                accy_error *error) {
    float milliseconds = 0;
    for (int i = 0; i < 2; i++)
        TRY(driver_check(driver->event_create(&events[i], 0), "timing", error));
    TRY(driver_check(driver->event_record(events[0], stream), "timing", error));
    TRY(work(user, error));
    TRY(driver_check(driver->event_record(events[1], stream), "timing", error));
    TRY(driver_check(driver->event_synchronize(events[1]), "timing", error));
    TRY(driver_check(driver->event_elapsed(&milliseconds, events[0], events[1]), "timing", error));
    *seconds = 1e-3 * milliseconds;
    return ACCY_OK;
}

static accy_status cuda_time(struct device *device, void *stream, accy_status (*work)(void *, accy_error *),
                             void *user, double *seconds, accy_error *error) {
    const struct driver *driver = cuda_of(device)->driver;
    void *events[2] = {0};
    accy_status status = time_between(driver, events, stream, work, user, seconds, error);
    for (int i = 0; i < 2; i++)
        if (events[i])
            (void)driver->event_destroy(events[i]);
    return status;
}

const struct device_ops cuda_ops = {
    .destroy = cuda_destroy,
    .enter = cuda_enter,
    .leave = cuda_leave,
    .alloc = cuda_alloc,
    .free = cuda_free,
    .borrow = cuda_borrow,
    .give_back = cuda_give_back,
    .reaches = cuda_reaches,
    .discard = cuda_discard,
    .copy = cuda_copy,
    .fill = cuda_fill,
    .synchronize = cuda_synchronize,
    .acquire = cuda_acquire,
    .release = cuda_release,
    .record = cuda_record,
    .await = cuda_await,
    .time = cuda_time,
    .load = cuda_load,
    .unload = cuda_unload,
    .launch = cuda_launch,
    .launched = cuda_mark,
    .share = cuda_share,
    .trim = cuda_trim,
};
