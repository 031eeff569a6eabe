/* Choosing a CUDA context, and finding what it has. */
#include "device/cuda.h"

#include <stdlib.h>

/* The pool keeps up to this share of the GPU's memory between runs. */
enum { POOL_SHARE = 8 };

static accy_status device_of_context(struct cuda_device *cuda, accy_error *error) {
    TRY(cuda_ops.enter(&cuda->device, error));
    cu_result result = cuda->driver->context_device(&cuda->handle);
    cuda_ops.leave(&cuda->device);
    return driver_check(result, "finding the context's GPU", error);
}

/* A primary context ends at its last release, which may be the host's. Only retaining it tells which it is.
 */
static accy_status retain_if_primary(struct cuda_device *cuda, accy_error *error) {
    unsigned flags = 0;
    int active = 0;
    void *primary = NULL;
    TRY(driver_check(cuda->driver->primary_state(cuda->handle, &flags, &active), "opening the GPU", error));
    if (!active)
        return ACCY_OK;
    TRY(driver_check(cuda->driver->primary_retain(&primary, cuda->handle), "opening the GPU", error));
    cuda->retained = primary == cuda->context;
    return cuda->retained
               ? ACCY_OK
               : driver_check(cuda->driver->primary_release(cuda->handle), "opening the GPU", error);
}

/* Adopts the caller's context where it fits the options, and otherwise retains the primary one. */
static accy_status choose_context(struct cuda_device *cuda, const accy_context_options *options,
                                  accy_error *error) {
    const struct driver *driver = cuda->driver;
    int count = 0, wanted = 0;
    TRY(driver_check(driver->device_count(&count), "counting GPUs", error));
    if (!count)
        return fail(error, ACCY_ERR_NO_DEVICE, "the NVIDIA driver finds no GPU");
    if ((cuda->context = options->cuda_context)) {
        TRY(device_of_context(cuda, error));
        return retain_if_primary(cuda, error);
    }
    if (options->ordinal >= (uint32_t)count)
        return fail(error, ACCY_ERR_NO_DEVICE, "there is no GPU %u: the driver finds %d", options->ordinal,
                    count);
    TRY(driver_check(driver->device_get(&wanted, (int)options->ordinal), "opening the GPU", error));
    TRY(driver_check(driver->context_current(&cuda->context), "finding the current context", error));
    if (cuda->context) {
        TRY(device_of_context(cuda, error));
        if (options->device == ACCY_DEVICE_AUTO && !options->ordinal)
            wanted = cuda->handle;
        if (cuda->handle == wanted && !options->primary)
            return retain_if_primary(cuda, error);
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

/* MIG and a limit of MPS show in the attribute; an affinity and a green context are asked for. A driver that
 * refuses those questions has no such limit. */
static accy_status count_multiprocessors(struct cuda_device *cuda, accy_error *error) {
    uint32_t count = 0;
    struct cu_affinity affinity = {0};
    TRY(attribute(cuda, CU_DEVICE_MULTIPROCESSORS, &count, error));
    if (cuda->driver->context_affinity &&
        !cuda->driver->context_affinity(&affinity, CU_AFFINITY_MULTIPROCESSORS) && affinity.multiprocessors)
        count = (uint32_t)min_u64(count, affinity.multiprocessors);
    cuda->device.info.multiprocessors = cuda_multiprocessors(cuda, cuda->context, count);
    return ACCY_OK;
}

static accy_status describe(struct cuda_device *cuda, accy_error *error) {
    accy_device_info *info = &cuda->device.info;
    uint32_t major = 0, minor = 0;
    size_t memory = 0;
    TRY(attribute(cuda, CU_DEVICE_MAJOR, &major, error));
    TRY(attribute(cuda, CU_DEVICE_MINOR, &minor, error));
    TRY(count_multiprocessors(cuda, error));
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
    if (cuda->driver->pool_free)
        TRY(attribute(cuda, CU_DEVICE_HAS_POOLS, &supported, error));
    if (!supported)
        return ACCY_OK;
    struct cu_pool_properties pinned_on_device = {
        .allocation_type = 1, .location_type = 1, .location = cuda->handle};
    uint64_t kept = cuda->device.info.memory_bytes / POOL_SHARE;
    cu_result result = cuda->driver->pool_create(&cuda->pool, &pinned_on_device);
    if (!result)
        result = cuda->driver->pool_set(cuda->pool, CU_POOL_RELEASE_THRESHOLD, &kept);
    return driver_check(result, "creating a memory pool", error);
}

static accy_status start(struct cuda_device *cuda, const accy_context_options *options, accy_error *error) {
    TRY(choose_context(cuda, options, error));
    TRY(cuda_ops.enter(&cuda->device, error));
    accy_status status = describe(cuda, error);
    status = status ? status : create_pool(cuda, error);
    status = status ? status : cuda_add_mark(cuda, error);
    cuda_ops.leave(&cuda->device);
    return status;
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
    accy_status status = start(cuda, options, error);
    if (status)
        cuda_ops.destroy(&cuda->device);
    else
        *device = &cuda->device;
    return status;
}
