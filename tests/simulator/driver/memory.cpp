// Allocation, pointer queries, copies and fills.
#include "driver/api.h"

using namespace sim;

namespace {

u64 memory_in_use(int device) {
    u64 total = 0;
    for (auto &[base, a] : memory().all)
        if (a.on_device() && static_cast<CUcontext>(a.context)->device == device)
            total += align_up(a.size, 512);
    return total;
}

u64 free_memory() {
    return config().memory - std::min(config().memory, memory_in_use(current()->device));
}

u64 allocate(Allocation::Kind kind, size_t size) {
    require(size, "zero bytes");
    if (size > free_memory())
        finish_all(); // Pending work may free some.
    require(kind > Allocation::Pool || size <= free_memory(), "", CUDA_ERROR_OUT_OF_MEMORY);
    return memory().allocate(kind, size, current()).base;
}

void check_start(u64 pointer, const std::set<Allocation::Kind> &kinds,
                 CUresult code = CUDA_ERROR_INVALID_VALUE) {
    Allocation *a = memory().find(pointer);
    require(a && a->base == pointer && kinds.count(a->kind),
            "not the start of a live allocation of this kind", code);
}

void allocate_async(CUdeviceptr *result, size_t size, CUstream stream) {
    Capture *capture = capture_of(stream);
    CUdeviceptr &pointer = out(result);
    pointer = size ? allocate(Allocation::Pool, size) : 0;
    if (!capture || !size)
        return;
    captured_allocations(*capture).insert(pointer);
    submit(stream, [pointer] {
        if (Allocation *a = memory().find(pointer))
            fill_garbage(a->host, a->size);
    });
}

u8 *device_span(u64 pointer, u64 bytes) {
    Allocation *a = memory().find(pointer);
    if (!a || !a->contains(pointer, bytes))
        throw Error{CUDA_ERROR_INVALID_VALUE,
                    format("%lu bytes at 0x%lx: %s", bytes, pointer, memory().describe(pointer).c_str())};
    return a->host + (pointer - a->base);
}

bool is_device_pointer(u64 pointer) {
    return pointer >= DEVICE_BASE;
}

u8 *span(u64 pointer, u64 bytes, bool device) {
    require(pointer, "null pointer");
    require(device || !is_device_pointer(pointer), "a device pointer where a host pointer belongs");
    return device || memory().find(pointer) ? device_span(pointer, bytes) : reinterpret_cast<u8 *>(pointer);
}

void copy(u64 to, bool to_device, u64 from, bool from_device, u64 bytes, CUstream stream) {
    if (!bytes)
        return;
    span(to, bytes, to_device), span(from, bytes, from_device);
    submit(stream, [=] {
        memmove(span(to, bytes, to_device), span(from, bytes, from_device), bytes);
        record_transfer("memcpy",
                        from_device ? (to_device ? "DtoD" : "DtoH")
                        : to_device ? "HtoD"
                                    : "HtoH",
                        bytes);
    });
    // Only pinned memory is copied while the host goes on.
    if ((!memory().find(to) || !memory().find(from)) && !capture_of(stream))
        finish(stream);
}

void copy_now(u64 to, bool to_device, u64 from, bool from_device, u64 bytes) {
    copy(to, to_device, from, from_device, bytes, nullptr);
    finish(nullptr);
}

void fill(u64 to, u32 value, u32 width, u64 count, CUstream stream) {
    if (!count)
        return;
    require(to % width == 0 && count < 1ull << 60, "misaligned pointer or huge count");
    device_span(to, count * width);
    if (config().idle)
        return;
    submit(stream, [=] {
        u8 *p = device_span(to, count * width);
        memcpy(p, &value, width);
        for (u64 done = width, all = count * width; done < all; done *= 2)
            memcpy(p + done, p, std::min(done, all - done));
        record_transfer("memset", "D", count * width);
    });
}

// An unknown pointer gives the defaults that cuPointerGetAttributes documents.
void pointer_attribute(void *data, int attribute, u64 pointer) {
    require(data, "null pointer argument");
    Allocation *a = memory().find(pointer);
    auto put = [&](auto value) { memcpy(data, &value, sizeof value); };
    auto context = static_cast<CUcontext>(a ? a->context : nullptr);
    bool managed = a && a->kind == Allocation::Managed;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return put(a && a->kind != Allocation::Pool ? context : nullptr);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return put(u32(!a ? 0 : a->on_device() || managed ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST));
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return put(a ? pointer : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: return put(a && !a->on_device() ? pointer : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return put(u32(managed));
    case CU_POINTER_ATTRIBUTE_MAPPED: return put(u32(a != nullptr));
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return put(a ? context->device : int(CU_DEVICE_INVALID));
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: return put(a ? a->id : 0);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return put(a ? a->base : 0);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return put(a ? a->size : 0);
    default: require(false, "this attribute is not modelled", CUDA_ERROR_NOT_SUPPORTED);
    }
}

CUmemoryPool default_pool(CUdevice device) {
    static auto &pools = *new std::map<int, CUmemPoolHandle_st>;
    check_device(device);
    return &pools[device];
}

} // namespace

EXPORT CUresult cuMemGetInfo_v2(size_t *free, size_t *total) {
    return enter(__func__, Need::Context, [&] {
        if (free)
            *free = free_memory();
        if (total)
            *total = config().memory;
    });
}

EXPORT CUresult cuMemAlloc_v2(CUdeviceptr *p, size_t size) {
    return enter(__func__, Need::Context,
                 [&] { out(p), refuse_during_capture(), *p = allocate(Allocation::Device, size); });
}

EXPORT CUresult cuMemAllocManaged(CUdeviceptr *p, size_t size, unsigned flags) {
    return enter(__func__, Need::Context, [&] {
        require(p && (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST),
                "null pointer or bad flags");
        refuse_during_capture();
        *p = allocate(Allocation::Managed, size);
    });
}

EXPORT CUresult cuMemFree_v2(CUdeviceptr p) {
    return enter(__func__, Need::Context, [&] {
        if (!p)
            return;
        refuse_during_capture();
        check_start(p, {Allocation::Device, Allocation::Pool, Allocation::Managed});
        finish_all();
        memory().release(p);
    });
}

EXPORT CUresult cuMemHostAlloc(void **p, size_t size, unsigned flags) {
    return enter(__func__, Need::Context, [&] {
        require(p && flags < 8, "null pointer or bad flags");
        refuse_during_capture();
        *p = size ? reinterpret_cast<void *>(allocate(Allocation::Pinned, size)) : nullptr;
    });
}

EXPORT CUresult cuMemAllocHost_v2(void **p, size_t size) {
    return enter(__func__, Need::Context, [&] {
        out(p), refuse_during_capture();
        *p = size ? reinterpret_cast<void *>(allocate(Allocation::Pinned, size)) : nullptr;
    });
}

EXPORT CUresult cuMemFreeHost(void *p) {
    return enter(__func__, Need::Context, [&] {
        if (!p)
            return;
        refuse_during_capture();
        check_start(u64(p), {Allocation::Pinned});
        finish_all();
        memory().release(u64(p));
    });
}

EXPORT CUresult cuMemHostRegister_v2(void *p, size_t size, unsigned) {
    return enter(__func__, Need::Context, [&] {
        require(p && size && !is_device_pointer(u64(p)), "not a host range");
        auto above = memory().all.lower_bound(u64(p));
        require(!memory().find(u64(p)) && (above == memory().all.end() || above->first >= u64(p) + size),
                "overlap", CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
        refuse_during_capture();
        memory().allocate(Allocation::Registered, size, current(), p);
    });
}

EXPORT CUresult cuMemHostUnregister(void *p) {
    return enter(__func__, Need::Context, [&] {
        check_start(u64(p), {Allocation::Registered}, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
        memory().release(u64(p));
    });
}

EXPORT CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *result, void *p, unsigned flags) {
    return enter(__func__, Need::Context, [&] {
        require(!flags && !is_device_pointer(u64(p)) && memory().find(u64(p)), "not pinned host memory");
        out(result) = u64(p);
    });
}

EXPORT CUresult cuMemAllocAsync(CUdeviceptr *p, size_t size, CUstream s) {
    return enter(__func__, Need::Context, [&] { allocate_async(p, size, s); });
}

EXPORT CUresult cuMemAllocFromPoolAsync(CUdeviceptr *p, size_t size, CUmemoryPool pool, CUstream s) {
    return enter(__func__, Need::Context, [&] { valid(pool), allocate_async(p, size, s); });
}

EXPORT CUresult cuMemFreeAsync(CUdeviceptr p, CUstream s) {
    return enter(__func__, Need::Context, [&] {
        Capture *capture = capture_of(s);
        if (!p)
            return;
        check_start(p, {Allocation::Device, Allocation::Pool});
        if (!capture)
            return submit(s, [p] { memory().release(p); });
        require(captured_allocations(*capture).erase(p), "a capture can free only what it allocated");
        std::shared_ptr<void> owner(nullptr,
                                    [p](void *) { // the memory lives as long as any copy of the graph
                                        if (memory().find(p))
                                            memory().release(p);
                                    });
        submit(s, [owner] {});
    });
}

EXPORT CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice d) {
    return enter(__func__, Need::Init, [&] { out(pool) = default_pool(d); });
}

EXPORT CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice d) {
    return enter(__func__, Need::Init, [&] { out(pool) = default_pool(d); });
}

EXPORT CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *props) {
    return enter(__func__, Need::Init, [&] {
        require(pool && out(props).alloc_type == CU_MEM_ALLOCATION_TYPE_PINNED &&
                    props->location.type == CU_MEM_LOCATION_TYPE_DEVICE,
                "bad properties");
        check_device(props->location.id);
        *pool = new CUmemPoolHandle_st;
    });
}

EXPORT CUresult cuMemPoolDestroy(CUmemoryPool pool) {
    return enter(__func__, Need::Init, [&] {
        for (int d = 0; d < config().devices; d++)
            require(pool != default_pool(d), "a default pool");
        delete &valid(pool);
    });
}

EXPORT CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t) {
    return enter(__func__, Need::Init, [&] { valid(pool); });
}

EXPORT CUresult cuMemPoolSetAttribute(CUmemoryPool pool, int a, void *value) {
    return enter(__func__, Need::Init, [&] {
        require(value, "null pointer argument");
        memcpy(&valid(pool).attributes[a], value, a < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? 4 : 8);
    });
}

EXPORT CUresult cuMemPoolGetAttribute(CUmemoryPool pool, int a, void *value) {
    return enter(__func__, Need::Init, [&] {
        require(value, "null pointer argument");
        require(a <= CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, "pool usage is not modelled",
                CUDA_ERROR_NOT_SUPPORTED);
        memcpy(value, &valid(pool).attributes[a], a < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? 4 : 8);
    });
}

EXPORT CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr p) {
    return enter(__func__, Need::Context, [&] {
        Allocation *a = memory().find(p);
        require(a, "", CUDA_ERROR_NOT_FOUND);
        if (base)
            *base = a->base;
        if (size)
            *size = a->size;
    });
}

EXPORT CUresult cuPointerGetAttribute(void *data, int attribute, CUdeviceptr p) {
    return enter(__func__, Need::Init, [&] {
        require(memory().find(p) && !(attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && is_device_pointer(p)),
                "");
        pointer_attribute(data, attribute, p);
    });
}

EXPORT CUresult cuPointerGetAttributes(unsigned n, int *attributes, void **data, CUdeviceptr p) {
    return enter(__func__, Need::Init, [&] {
        require(n && attributes && data, "no attributes");
        for (unsigned k = 0; k < n; k++)
            pointer_attribute(data[k], attributes[k], p);
    });
}

EXPORT CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t n) {
    return enter(__func__, Need::Context,
                 [&] { copy_now(to, is_device_pointer(to), from, is_device_pointer(from), n); });
}

EXPORT CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t n, CUstream s) {
    return enter(__func__, Need::Context,
                 [&] { copy(to, is_device_pointer(to), from, is_device_pointer(from), n, s); });
}

EXPORT CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t n) {
    return enter(__func__, Need::Context, [&] { copy_now(to, true, u64(from), false, n); });
}

EXPORT CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t n) {
    return enter(__func__, Need::Context, [&] { copy_now(u64(to), false, from, true, n); });
}

EXPORT CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t n) {
    return enter(__func__, Need::Context, [&] { copy(to, true, from, true, n, nullptr); });
}

EXPORT CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t n, CUstream s) {
    return enter(__func__, Need::Context, [&] { copy(to, true, u64(from), false, n, s); });
}

EXPORT CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t n, CUstream s) {
    return enter(__func__, Need::Context, [&] { copy(u64(to), false, from, true, n, s); });
}

EXPORT CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t n, CUstream s) {
    return enter(__func__, Need::Context, [&] { copy(to, true, from, true, n, s); });
}

EXPORT CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char v, size_t n) {
    return enter(__func__, Need::Context, [&] { fill(to, v, 1, n, nullptr); });
}

EXPORT CUresult cuMemsetD16_v2(CUdeviceptr to, unsigned short v, size_t n) {
    return enter(__func__, Need::Context, [&] { fill(to, v, 2, n, nullptr); });
}

EXPORT CUresult cuMemsetD32_v2(CUdeviceptr to, unsigned v, size_t n) {
    return enter(__func__, Need::Context, [&] { fill(to, v, 4, n, nullptr); });
}

EXPORT CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char v, size_t n, CUstream s) {
    return enter(__func__, Need::Context, [&] { fill(to, v, 1, n, s); });
}

EXPORT CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short v, size_t n, CUstream s) {
    return enter(__func__, Need::Context, [&] { fill(to, v, 2, n, s); });
}

EXPORT CUresult cuMemsetD32Async(CUdeviceptr to, unsigned v, size_t n, CUstream s) {
    return enter(__func__, Need::Context, [&] { fill(to, v, 4, n, s); });
}
