/* The part of the CUDA Driver API that accy calls, declared here so that building needs no toolkit. */
#ifndef ACCY_DRIVER_H
#define ACCY_DRIVER_H

#include "base/base.h"

typedef int cu_result;
typedef unsigned long long cu_pointer;

enum {
    CU_OUT_OF_MEMORY = 2,
    CU_STUB_LIBRARY = 34,
    CU_NO_DEVICE = 100,

    CU_DEVICE_MULTIPROCESSORS = 16,
    CU_DEVICE_THREADS_PER_MULTIPROCESSOR = 39,
    CU_DEVICE_MAJOR = 75,
    CU_DEVICE_MINOR = 76,
    CU_DEVICE_SHARED_OPT_IN = 97,
    CU_DEVICE_HAS_POOLS = 115,
    CU_FUNCTION_DYNAMIC_SHARED = 8,
    CU_JIT_ERROR_LOG = 5,
    CU_JIT_ERROR_LOG_SIZE = 6,
    CU_POOL_RELEASE_THRESHOLD = 4,
    CU_CAPTURE_RELAXED = 2,
    CU_STREAM_NON_BLOCKING = 1,
    CU_EVENT_UNTIMED = 2,
    CU_AFFINITY_MULTIPROCESSORS = 0,
    CU_RESOURCE_MULTIPROCESSORS = 1
};

struct cu_pool_properties {
    int allocation_type, handle_types, location_type, location;
    unsigned char rest[72];
};

struct cu_affinity {
    int type;
    uint32_t multiprocessors;
};

struct cu_resource {
    _Alignas(void *) unsigned char header[96];
    uint32_t multiprocessors;
    unsigned char rest[44];
};

/* Field, exact symbol and parameters. Without its _v2, a name would resolve to the 32-bit ABI. */
/* clang-format off */
#define DRIVER_CALLS(X) \
    X(init, cuInit, (unsigned)) \
    X(get_version, cuDriverGetVersion, (int *)) \
    X(error_name, cuGetErrorName, (cu_result, const char **)) \
    X(error_string, cuGetErrorString, (cu_result, const char **)) \
    X(device_count, cuDeviceGetCount, (int *)) \
    X(device_get, cuDeviceGet, (int *, int)) \
    X(device_name, cuDeviceGetName, (char *, int, int)) \
    X(device_attribute, cuDeviceGetAttribute, (int *, int, int)) \
    X(device_memory, cuDeviceTotalMem_v2, (size_t *, int)) \
    X(primary_retain, cuDevicePrimaryCtxRetain, (void **, int)) \
    X(primary_release, cuDevicePrimaryCtxRelease_v2, (int)) \
    X(primary_state, cuDevicePrimaryCtxGetState, (int, unsigned *, int *)) \
    X(context_current, cuCtxGetCurrent, (void **)) \
    X(context_device, cuCtxGetDevice, (int *)) \
    X(context_push, cuCtxPushCurrent_v2, (void *)) \
    X(context_pop, cuCtxPopCurrent_v2, (void **)) \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, (int *)) \
    X(module_load, cuModuleLoadDataEx, (void **, const void *, unsigned, int *, void **)) \
    X(module_unload, cuModuleUnload, (void *)) \
    X(module_function, cuModuleGetFunction, (void **, void *, const char *)) \
    X(function_set, cuFuncSetAttribute, (void *, int, int)) \
    X(occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *, void *, int, size_t)) \
    X(launch, cuLaunchKernel, (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **)) \
    X(launch_cooperative, cuLaunchCooperativeKernel, (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **)) \
    X(alloc, cuMemAlloc_v2, (cu_pointer *, size_t)) \
    X(free, cuMemFree_v2, (cu_pointer)) \
    X(pinned_alloc, cuMemHostAlloc, (void **, size_t, unsigned)) \
    X(pinned_free, cuMemFreeHost, (void *)) \
    X(copy_to_device, cuMemcpyHtoDAsync_v2, (cu_pointer, const void *, size_t, void *)) \
    X(copy_to_host, cuMemcpyDtoHAsync_v2, (void *, cu_pointer, size_t, void *)) \
    X(copy_on_device, cuMemcpyDtoDAsync_v2, (cu_pointer, cu_pointer, size_t, void *)) \
    X(fill, cuMemsetD8Async, (cu_pointer, unsigned char, size_t, void *)) \
    X(stream_create, cuStreamCreate, (void **, unsigned)) \
    X(stream_destroy, cuStreamDestroy_v2, (void *)) \
    X(stream_context, cuStreamGetCtx, (void *, void **)) \
    X(stream_is_capturing, cuStreamIsCapturing, (void *, int *)) \
    X(stream_wait, cuStreamWaitEvent, (void *, void *, unsigned)) \
    X(stream_synchronize, cuStreamSynchronize, (void *)) \
    X(event_create, cuEventCreate, (void **, unsigned)) \
    X(event_destroy, cuEventDestroy_v2, (void *)) \
    X(event_record, cuEventRecord, (void *, void *)) \
    X(event_query, cuEventQuery, (void *)) \
    X(event_synchronize, cuEventSynchronize, (void *)) \
    X(event_elapsed, cuEventElapsedTime, (float *, void *, void *))

/* In the order in which they came, from CUDA 11.2 to 12.4. An older driver leaves the rest NULL. */
#define LATER_CALLS(X) \
    X(pool_create, cuMemPoolCreate, (void **, const struct cu_pool_properties *)) \
    X(pool_destroy, cuMemPoolDestroy, (void *)) \
    X(pool_set, cuMemPoolSetAttribute, (void *, int, void *)) \
    X(pool_trim, cuMemPoolTrimTo, (void *, size_t)) \
    X(pool_alloc, cuMemAllocFromPoolAsync, (cu_pointer *, size_t, void *, void *)) \
    X(pool_free, cuMemFreeAsync, (cu_pointer, void *)) \
    X(context_affinity, cuCtxGetExecAffinity, (struct cu_affinity *, int)) \
    X(stream_id, cuStreamGetId, (void *, unsigned long long *)) \
    X(context_resource, cuCtxGetDevResource, (void *, struct cu_resource *, int))
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration. */
#define DRIVER_FIELD(field, symbol, parameters) cu_result(*field) parameters;

struct driver {
    DRIVER_CALLS(DRIVER_FIELD)
    LATER_CALLS(DRIVER_FIELD)
    int version;
};

/* Loads and initialises the driver on first use. It stays loaded for the life of the process. */
accy_status driver_get(const struct driver **driver, accy_error *error);
/* Fails in a child forked after that, where the driver cannot be used. */
accy_status driver_check_process(accy_error *error);
/* Turns a call's result into a status, and a message that starts with what was being done. */
accy_status driver_check(cu_result result, const char *doing, accy_error *error);

#endif
