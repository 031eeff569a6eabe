// Devices and contexts.
#include <algorithm>

#include "driver/api.h"

namespace sim {
namespace {

// Never freed: exit handlers call the driver after thread-local destructors have run.
std::vector<CUcontext> &stack() {
    thread_local std::vector<CUcontext> *mine = nullptr;
    static auto &all = *new std::vector<std::vector<CUcontext> *>;
    if (!mine)
        all.push_back(mine = new std::vector<CUcontext>);
    return *mine;
}

// MPS limits every context of a process.
int process_multiprocessors() {
    const Config &c = config();
    return std::clamp((c.multiprocessors * (c.mps_percentage ? c.mps_percentage : 100) + 99) / 100, 1,
                      c.multiprocessors);
}

CUctx_st &primary(CUdevice device) {
    check_device(device);
    for (CUcontext c : CUctx_st::live())
        if (c->primary && c->device == device)
            return *c;
    auto *c = new CUctx_st;
    c->primary = true, c->device = device, c->multiprocessors = process_multiprocessors();
    return *c;
}

void activate(CUctx_st &c) {
    static u64 ids = 0;
    if (!c.active)
        c.active = true, c.id = ++ids;
}

// The object stays, so that a thread that still has it current gets an error.
void deactivate(CUctx_st &c) {
    destroy_resources(&c);
    c.active = false, c.sticky = CUDA_SUCCESS;
}

CUctx_st &valid_context(CUcontext c) {
    return valid(c, CUDA_ERROR_INVALID_CONTEXT);
}

template <class T> void destroy_all(CUcontext c, const char *what) {
    for (T *object : std::set(T::live()))
        if (object->context == c)
            note_leak(what), delete object;
}

int attribute(int a, CUdevice device) {
    const Config &c = config();
    switch (a) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH: return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return 65535;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return 48 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return c.shared_opt_in;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return c.shared_per_sm;
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK: return c.shared_reserved;
    case CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: return 65536;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return 32;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return process_multiprocessors();
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return c.threads_per_sm;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: return c.blocks_per_sm;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return c.sm / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return c.sm % 10;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return c.l2_bytes;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return 1980000;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return 2619000;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return 5120;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT: return 512;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: return device + 1;
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT: return 3;
    case CU_DEVICE_ATTRIBUTE_GPU_OVERLAP:
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM: return 1;
    default: return require(a > 0 && a < CU_DEVICE_ATTRIBUTE_MAX, "unknown attribute"), 0;
    }
}

void create_context(CUcontext *result, const CUctxCreateParams &params, unsigned flags, CUdevice device) {
    check_device(device);
    require(!params.affinity_count || config().mps_percentage, "only MPS has affinities",
            CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY);
    CUcontext &c = out(result);
    c = new CUctx_st;
    c->device = device, c->flags = flags, c->multiprocessors = process_multiprocessors();
    if (params.affinity_count)
        c->multiprocessors = std::clamp<int>(params.affinities->sm_count, 1, c->multiprocessors);
    activate(*c);
    stack().push_back(c);
}

} // namespace

CUcontext current_share() {
    return stack().empty() ? nullptr : stack().back();
}

CUcontext current() {
    CUcontext top = current_share();
    return top && top->green_of ? top->green_of : top;
}

void check_device(CUdevice d) {
    require(d >= 0 && d < config().devices, "no such device", CUDA_ERROR_INVALID_DEVICE);
}

CUcontext retain_primary(CUdevice d) {
    activate(primary(d));
    primary(d).retains++;
    return &primary(d);
}

void release_primary(CUdevice d) {
    require(primary(d).retains, "the primary context is not retained", CUDA_ERROR_INVALID_CONTEXT);
    if (!--primary(d).retains)
        deactivate(primary(d));
}

void destroy_resources(CUcontext c) {
    finish_all();
    destroy_all<CUmod_st>(c, "a module");
    for (CUstream s : std::set(CUstream_st::live()))
        if (s->context == c && s->implicit)
            delete s;
    destroy_all<CUstream_st>(c, "a stream");
    destroy_all<CUevent_st>(c, "an event");
    for (auto it = memory().all.begin(); it != memory().all.end();) {
        const Allocation &a = it++->second;
        if (a.context != c)
            continue;
        note_leak(format("%lu bytes of %s memory", a.size, a.on_device() ? "device" : "host"));
        memory().release(a.base);
    }
}

} // namespace sim

using namespace sim;

EXPORT CUresult cuDeviceGetCount(int *count) {
    return enter(__func__, Need::Init, [&] { out(count) = config().devices; });
}

EXPORT CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    return enter(__func__, Need::Init, [&] { check_device(ordinal), out(device) = ordinal; });
}

EXPORT CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice d) {
    return enter(__func__, Need::Init, [&] { check_device(d), out(bytes) = config().memory; });
}

EXPORT CUresult cuDeviceGetAttribute(int *value, int a, CUdevice d) {
    return enter(__func__, Need::Init, [&] { check_device(d), out(value) = attribute(a, d); });
}

EXPORT CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice d) {
    return enter(__func__, Need::Init, [&] {
        check_device(d);
        out(major) = config().sm / 10, out(minor) = config().sm % 10;
    });
}

EXPORT CUresult cuDeviceGetName(char *name, int size, CUdevice d) {
    return enter(__func__, Need::Init, [&] {
        check_device(d);
        require(name && size > 0, "no room for the name");
        snprintf(name, size, "ptxsim sm_%d", config().sm);
    });
}

EXPORT CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice d) {
    return enter(__func__, Need::Init, [&] {
        check_device(d);
        const u64 id[2] = {mix(config().sm), mix(d + 1)};
        memcpy(out(uuid).bytes, id, sizeof id);
    });
}

EXPORT CUresult cuDevicePrimaryCtxRetain(CUcontext *result, CUdevice d) {
    return enter(__func__, Need::Init, [&] { out(result), *result = retain_primary(d); });
}

EXPORT CUresult cuDevicePrimaryCtxRelease_v2(CUdevice d) {
    return enter(__func__, Need::Init, [&] { release_primary(d); });
}

EXPORT CUresult cuDevicePrimaryCtxReset_v2(CUdevice d) {
    return enter(__func__, Need::Init, [&] { deactivate(primary(d)); });
}

EXPORT CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice d, unsigned flags) {
    return enter(__func__, Need::Init, [&] { primary(d).flags = flags; });
}

EXPORT CUresult cuDevicePrimaryCtxGetState(CUdevice d, unsigned *flags, int *active) {
    return enter(__func__, Need::Init,
                 [&] { out(flags) = primary(d).flags, out(active) = primary(d).active; });
}

EXPORT CUresult cuCtxCreate_v4(CUcontext *c, CUctxCreateParams *params, unsigned flags, CUdevice d) {
    return enter(__func__, Need::Init,
                 [&] { create_context(c, params ? *params : CUctxCreateParams{}, flags, d); });
}

EXPORT CUresult cuCtxCreate_v3(CUcontext *c, CUexecAffinityParam *affinities, int count, unsigned flags,
                               CUdevice d) {
    return enter(__func__, Need::Init, [&] { create_context(c, {affinities, count}, flags, d); });
}

EXPORT CUresult cuCtxCreate_v2(CUcontext *c, unsigned flags, CUdevice d) {
    return enter(__func__, Need::Init, [&] { create_context(c, {}, flags, d); });
}

EXPORT CUresult cuCtxDestroy_v2(CUcontext c) {
    return enter(__func__, Need::Init, [&] {
        require(!valid_context(c).primary && c->active, "a primary or destroyed context",
                CUDA_ERROR_INVALID_CONTEXT);
        deactivate(*c);
        if (current() == c)
            stack().pop_back();
    });
}

EXPORT CUresult cuCtxPushCurrent_v2(CUcontext c) {
    return enter(__func__, Need::Init, [&] { stack().push_back(&valid_context(c)); });
}

EXPORT CUresult cuCtxPopCurrent_v2(CUcontext *c) {
    return enter(__func__, Need::Init, [&] {
        require(current(), "the context stack is empty", CUDA_ERROR_INVALID_CONTEXT);
        if (c)
            *c = current_share();
        stack().pop_back();
    });
}

EXPORT CUresult cuCtxSetCurrent(CUcontext c) {
    return enter(__func__, Need::Init, [&] {
        if (c)
            valid_context(c);
        if (current())
            stack().pop_back();
        if (c)
            stack().push_back(c);
    });
}

EXPORT CUresult cuCtxGetCurrent(CUcontext *c) {
    return enter(__func__, Need::Init, [&] { out(c) = current_share(); });
}

EXPORT CUresult cuCtxGetDevice(CUdevice *d) {
    return enter(__func__, Need::AnyContext, [&] { out(d) = current()->device; });
}

EXPORT CUresult cuCtxGetDevice_v2(CUdevice *d, CUcontext c) {
    return enter(__func__, Need::Init, [&] { out(d) = valid_context(c ? c : current()).device; });
}

EXPORT CUresult cuCtxGetFlags(unsigned *flags) {
    return enter(__func__, Need::AnyContext, [&] { out(flags) = current()->flags; });
}

EXPORT CUresult cuCtxGetId(CUcontext c, unsigned long long *id) {
    return enter(__func__, Need::Init, [&] { out(id) = valid_context(c ? c : current()).id; });
}

EXPORT CUresult cuCtxGetApiVersion(CUcontext c, unsigned *version) {
    return enter(__func__, Need::Init, [&] { valid_context(c ? c : current()), out(version) = 3020; });
}

EXPORT CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    return enter(__func__, Need::Context, [&] {
        if (least)
            *least = 0;
        if (greatest)
            *greatest = -5;
    });
}

EXPORT CUresult cuCtxSynchronize() {
    return enter(__func__, Need::Context, [&] { synchronise_context(); });
}

EXPORT CUresult cuCtxSynchronize_v2(CUcontext c) {
    return enter(__func__, Need::Init, [&] {
        CUresult fault = valid_context(c ? c : current()).sticky;
        require(!fault, "", fault);
        if (!c || c == current())
            synchronise_context();
    });
}
