/* A GPU as a device: its context, memory and streams. */
#include "device/cuda.h"

#include <stdlib.h>

/* The pool keeps up to this share of the GPU's memory between runs. */
enum { POOL_SHARE = 8 };

static accy_status cuda_enter(struct device *device, accy_error *error) {
    TRY(driver_check_process(error));
    return driver_check(cuda_of(device)->driver->context_push(cuda_of(device)->context),
                        "entering the CUDA context", error);
}

/* The host's context must come back, so a pop that did nothing gets a second try. */
static void cuda_leave(struct device *device) {
    void *popped = NULL;
    if (cuda_of(device)->driver->context_pop(&popped) && !popped)
        (void)cuda_of(device)->driver->context_pop(&popped);
}

static accy_status cuda_trim(struct device *device, accy_error *error) {
    struct cuda_device *cuda = cuda_of(device);
    pthread_mutex_lock(&cuda->lock);
    cu_result result = cuda->driver->context_synchronize();
    if (!result)
        cuda_drop_idle_modules(cuda, 0);
    pthread_mutex_unlock(&cuda->lock);
    if (!result && cuda->pool)
        result = cuda->driver->pool_trim(cuda->pool, 0);
    return driver_check(result, "trimming", error);
}

static void cuda_destroy(struct device *device) {
    struct cuda_device *cuda = cuda_of(device);
    /* A forked child has nothing of the driver's to release. */
    bool is_parent = !driver_check_process(NULL), entered = cuda->context && !cuda_enter(device, NULL);
    if (entered && cuda->modules)
        (void)cuda->driver->context_synchronize();
    cuda_drop_idle_modules(cuda, 0);
    if (is_parent && cuda->pool)
        (void)cuda->driver->pool_destroy(cuda->pool);
    if (entered)
        cuda_leave(device);
    if (is_parent && cuda->retained)
        (void)cuda->driver->primary_release(cuda->handle);
    pthread_mutex_destroy(&cuda->lock);
    free(cuda);
}

/* Otherwise a plain allocation would break a capture on any of the host's threads. */
static accy_status cuda_alloc(struct device *device, uint64_t bytes, void **memory, accy_error *error) {
    const struct driver *driver = cuda_of(device)->driver;
    cu_pointer pointer = 0;
    int mode = CU_CAPTURE_RELAXED;
    TRY(driver_check(driver->exchange_capture_mode(&mode), "allocating device memory", error));
    cu_result result = driver->alloc(&pointer, bytes);
    (void)driver->exchange_capture_mode(&mode);
    *memory = (void *)(uintptr_t)pointer;
    return driver_check(result, "allocating device memory", error);
}

static void cuda_free(struct device *device, void *memory) {
    const struct driver *driver = cuda_of(device)->driver;
    int mode = CU_CAPTURE_RELAXED;
    bool relaxed = !driver->exchange_capture_mode(&mode);
    (void)driver->free((uintptr_t)memory);
    if (relaxed)
        (void)driver->exchange_capture_mode(&mode);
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

static const struct device_ops cuda_ops = {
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
    .time = cuda_time,
    .load = cuda_load,
    .unload = cuda_unload,
    .launch = cuda_launch,
    .trim = cuda_trim,
};

static accy_status device_of_context(struct cuda_device *cuda, accy_error *error) {
    TRY(cuda_enter(&cuda->device, error));
    cu_result result = cuda->driver->context_device(&cuda->handle);
    cuda_leave(&cuda->device);
    return driver_check(result, "finding the context's GPU", error);
}

/* Adopts the caller's context where it fits the options, and otherwise retains the primary one. */
static accy_status choose_context(struct cuda_device *cuda, const accy_context_options *options,
                                  accy_error *error) {
    const struct driver *driver = cuda->driver;
    int count = 0, wanted = 0;
    TRY(driver_check(driver->device_count(&count), "counting GPUs", error));
    if (!count)
        return fail(error, ACCY_ERR_NO_DEVICE, "the NVIDIA driver finds no GPU");
    if ((cuda->context = options->cuda_context))
        return device_of_context(cuda, error);
    if (options->ordinal >= (uint32_t)count)
        return fail(error, ACCY_ERR_NO_DEVICE, "there is no GPU %u: the driver finds %d", options->ordinal,
                    count);
    TRY(driver_check(driver->device_get(&wanted, (int)options->ordinal), "opening the GPU", error));
    TRY(driver_check(driver->context_current(&cuda->context), "finding the current context", error));
    if (cuda->context) {
        TRY(device_of_context(cuda, error));
        if (cuda->handle == wanted || (options->device == ACCY_DEVICE_AUTO && !options->ordinal))
            return ACCY_OK;
    }
    cuda->handle = wanted;
    cuda->context = NULL;
    TRY(driver_check(driver->primary_retain(&cuda->context, wanted), "opening the GPU", error));
    cuda->retained = true;
    return ACCY_OK;
}

static accy_status attribute(const struct cuda_device *cuda, int which, uint32_t *value, accy_error *error) {
    return driver_check(cuda->driver->device_attribute((int *)value, which, cuda->handle),
                        "reading the GPU's limits", error);
}

static accy_status describe(struct cuda_device *cuda, accy_error *error) {
    accy_device_info *info = &cuda->device.info;
    uint32_t major = 0, minor = 0;
    size_t memory = 0;
    TRY(attribute(cuda, CU_DEVICE_MAJOR, &major, error));
    TRY(attribute(cuda, CU_DEVICE_MINOR, &minor, error));
    TRY(attribute(cuda, CU_DEVICE_MULTIPROCESSORS, &info->multiprocessors, error));
    TRY(attribute(cuda, CU_DEVICE_THREADS_PER_MULTIPROCESSOR, &info->threads_per_multiprocessor, error));
    TRY(attribute(cuda, CU_DEVICE_SHARED_OPT_IN, &info->shared_bytes_per_block, error));
    TRY(driver_check(cuda->driver->device_name(info->name, sizeof info->name - 1, cuda->handle),
                     "reading the GPU's name", error));
    TRY(driver_check(cuda->driver->device_memory(&memory, cuda->handle), "reading the GPU's memory", error));
    info->device = ACCY_DEVICE_CUDA;
    info->ordinal = (uint32_t)cuda->handle;
    info->arch = 10 * major + minor;
    info->driver_version = (uint32_t)cuda->driver->version;
    info->memory_bytes = memory;
    return ptx_target_for(info->arch, info->driver_version, &cuda->target, error);
}

/* A private pool, because the default one and its settings are the host's. */
static accy_status create_pool(struct cuda_device *cuda, accy_error *error) {
    uint32_t supported = 0;
    if (cuda->driver->has_pools)
        TRY(attribute(cuda, CU_DEVICE_HAS_POOLS, &supported, error));
    if (!supported)
        return ACCY_OK;
    struct cu_pool_properties pinned_on_device = {
        .allocation_type = 1, .location_type = 1, .location = cuda->handle};
    uint64_t kept = cuda->device.info.memory_bytes / POOL_SHARE;
    TRY(cuda_enter(&cuda->device, error));
    cu_result result = cuda->driver->pool_create(&cuda->pool, &pinned_on_device);
    if (!result)
        result = cuda->driver->pool_set(cuda->pool, CU_POOL_RELEASE_THRESHOLD, &kept);
    cuda_leave(&cuda->device);
    return driver_check(result, "creating a memory pool", error);
}

accy_status cuda_device_open(const accy_context_options *options, struct device **device, accy_error *error) {
    const struct driver *driver = NULL;
    TRY(driver_get(&driver, error));
    struct cuda_device *cuda = calloc(1, sizeof *cuda);
    if (!cuda)
        return out_of_memory(error);
    cuda->device.ops = &cuda_ops;
    cuda->driver = driver;
    pthread_mutex_init(&cuda->lock, NULL);
    accy_status status = choose_context(cuda, options, error);
    status = status ? status : describe(cuda, error);
    status = status ? status : create_pool(cuda, error);
    if (status)
        cuda_destroy(&cuda->device);
    else
        *device = &cuda->device;
    return status;
}
