// Devices and contexts.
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

CUctx_st &primary(CUdevice device) {
    check_device(device);
    for (CUcontext c : CUctx_st::live())
        if (c->primary && c->device == device)
            return *c;
    auto *c = new CUctx_st;
    c->primary = true, c->device = device;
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
#define A(name) case CU_DEVICE_ATTRIBUTE_##name:
    switch (a) {
        A(MAX_THREADS_PER_BLOCK) A(MAX_BLOCK_DIM_X) A(MAX_BLOCK_DIM_Y) return 1024;
        A(MAX_BLOCK_DIM_Z) return 64;
        A(MAX_GRID_DIM_X) A(MAX_PITCH) return INT32_MAX;
        A(MAX_GRID_DIM_Y) A(MAX_GRID_DIM_Z) return 65535;
        A(MAX_SHARED_MEMORY_PER_BLOCK) return 48 << 10;
        A(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) return c.shared_opt_in;
        A(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) return c.shared_per_sm;
        A(RESERVED_SHARED_MEMORY_PER_BLOCK) return c.shared_reserved;
        A(TOTAL_CONSTANT_MEMORY) A(MAX_REGISTERS_PER_BLOCK) A(MAX_REGISTERS_PER_MULTIPROCESSOR) return 65536;
        A(WARP_SIZE) return 32;
        A(MULTIPROCESSOR_COUNT) return c.multiprocessors;
        A(MAX_THREADS_PER_MULTIPROCESSOR) return c.threads_per_sm;
        A(MAX_BLOCKS_PER_MULTIPROCESSOR) return c.blocks_per_sm;
        A(COMPUTE_CAPABILITY_MAJOR) return c.sm / 10;
        A(COMPUTE_CAPABILITY_MINOR) return c.sm % 10;
        A(L2_CACHE_SIZE) return c.l2_bytes;
        A(CLOCK_RATE) return 1980000;
        A(MEMORY_CLOCK_RATE) return 2619000;
        A(GLOBAL_MEMORY_BUS_WIDTH) return 5120;
        A(TEXTURE_ALIGNMENT) return 512;
        A(PCI_BUS_ID) return device + 1;
        A(ASYNC_ENGINE_COUNT) return 3;
        A(GPU_OVERLAP)
        A(CAN_MAP_HOST_MEMORY) A(CONCURRENT_KERNELS) A(UNIFIED_ADDRESSING) A(MANAGED_MEMORY)
            A(CONCURRENT_MANAGED_ACCESS) A(COOPERATIVE_LAUNCH) A(MEMORY_POOLS_SUPPORTED)
                A(STREAM_PRIORITIES_SUPPORTED) A(GLOBAL_L1_CACHE_SUPPORTED) A(LOCAL_L1_CACHE_SUPPORTED)
                    A(HOST_REGISTER_SUPPORTED) A(COMPUTE_PREEMPTION_SUPPORTED)
                        A(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) return 1;
    default: return require(a > 0 && a < CU_DEVICE_ATTRIBUTE_MAX, "unknown attribute"), 0;
    }
#undef A
}

void create_context(CUcontext *result, unsigned flags, CUdevice device) {
    check_device(device);
    CUcontext &c = out(result);
    c = new CUctx_st;
    c->device = device, c->flags = flags;
    activate(*c);
    stack().push_back(c);
}

} // namespace

CUcontext current() {
    return stack().empty() ? nullptr : stack().back();
}
void check_device(CUdevice d) {
    require(d >= 0 && d < config().devices, "no such device", CUDA_ERROR_INVALID_DEVICE);
}

void destroy_resources(CUcontext c) {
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
    return enter(__func__, Need::Init, [&] {
        out(result) = &primary(d);
        activate(**result);
        (*result)->retains++;
    });
}

EXPORT CUresult cuDevicePrimaryCtxRelease_v2(CUdevice d) {
    return enter(__func__, Need::Init, [&] {
        require(primary(d).retains, "the primary context is not retained", CUDA_ERROR_INVALID_CONTEXT);
        if (!--primary(d).retains)
            deactivate(primary(d));
    });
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

EXPORT CUresult cuCtxCreate_v4(CUcontext *c, void *, unsigned flags, CUdevice d) {
    return enter(__func__, Need::Init, [&] { create_context(c, flags, d); });
}

EXPORT CUresult cuCtxCreate_v3(CUcontext *c, void *, int, unsigned flags, CUdevice d) {
    return enter(__func__, Need::Init, [&] { create_context(c, flags, d); });
}

EXPORT CUresult cuCtxCreate_v2(CUcontext *c, unsigned flags, CUdevice d) {
    return enter(__func__, Need::Init, [&] { create_context(c, flags, d); });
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
            *c = current();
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
    return enter(__func__, Need::Init, [&] { out(c) = current(); });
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
