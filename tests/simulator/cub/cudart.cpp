// The part of the CUDA runtime that CUB and simple programs use, on top of the Driver API.
// The two APIs number the errors that occur here alike, so results pass through unchanged.
#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace {

struct Binary {
    const char *ptx;
    std::map<unsigned long long, CUmodule> modules; // by context id
};
struct Symbol {
    Binary *binary;
    std::string name;
};
struct State {
    std::recursive_mutex lock;
    std::map<const void *, Symbol> symbols; // by host address
    std::map<int, CUcontext> primaries;
};
State &state() {
    static State &s = *new State;
    return s;
}

struct Configuration {
    dim3 grid, block;
    size_t shared;
    cudaStream_t stream;
};
thread_local std::vector<Configuration> configurations;
thread_local cudaError_t last_error = cudaSuccess;

#define TRY(call) \
    if (CUresult result_ = (call)) \
    return result_

CUresult initialise() {
    static CUresult result = cuInit(0);
    return result;
}

CUresult retain_primary(int device, CUcontext &context) {
    std::lock_guard guard(state().lock);
    TRY(initialise());
    if (!state().primaries.count(device)) {
        TRY(cuDevicePrimaryCtxRetain(&context, device));
        state().primaries[device] = context;
    }
    context = state().primaries[device];
    return CUDA_SUCCESS;
}

CUresult use_primary(int device) {
    CUcontext context;
    TRY(retain_primary(device, context));
    return cuCtxSetCurrent(context);
}

// Like the real runtime, it adopts the thread's current context and otherwise binds device 0.
CUresult bind_context() {
    CUcontext context;
    TRY(initialise());
    TRY(cuCtxGetCurrent(&context));
    if (!context)
        return use_primary(0);
    CUdevice device;
    TRY(cuCtxGetDevice(&device));
    return retain_primary(device, context);
}

cudaError_t remember(CUresult r) {
    return r ? last_error = cudaError_t(r) : cudaSuccess;
}
template <class F> cudaError_t in_context(F body) {
    CUresult r = bind_context();
    return remember(r ? r : body());
}
#define IN_CONTEXT(...) in_context([&] { return __VA_ARGS__; })

// Loads a symbol's module into the current context at first use.
CUresult locate(const void *host, CUmodule &module, const char *&name) {
    std::lock_guard guard(state().lock);
    auto it = state().symbols.find(host);
    if (it == state().symbols.end())
        return CUDA_ERROR_INVALID_HANDLE;
    Binary &binary = *it->second.binary;
    if (!binary.ptx)
        return fputs("ptxsim: the program embeds no plain PTX; build it with nvcc-sim\n", stderr),
               CUDA_ERROR_NO_BINARY_FOR_GPU;
    unsigned long long id;
    TRY(cuCtxGetId(nullptr, &id));
    if (!binary.modules[id])
        TRY(cuModuleLoadData(&binary.modules[id], binary.ptx));
    module = binary.modules[id], name = it->second.name.c_str();
    return CUDA_SUCCESS;
}

template <class F> CUresult with_function(const void *host, F body) {
    CUmodule module;
    CUfunction function;
    const char *name;
    TRY(locate(host, module, name));
    TRY(cuModuleGetFunction(&function, module, name));
    return body(function);
}
#define WITH_FUNCTION(host, ...) IN_CONTEXT(with_function(host, [&](CUfunction f) { return __VA_ARGS__; }))

CUresult variable(CUdeviceptr *address, const void *host) {
    CUmodule module;
    const char *name;
    TRY(locate(host, module, name));
    return cuModuleGetGlobal(address, nullptr, module, name);
}

template <class T> T field(const char *p, size_t offset) {
    T x;
    memcpy(&x, p + offset, sizeof x);
    return x;
}

// A fatbin is a header and a run of entries, each with a kind, a header size and a payload size.
const char *find_ptx(const char *fatbin) {
    const char *entry = fatbin + field<uint16_t>(fatbin, 6), *end = entry + field<uint64_t>(fatbin, 8);
    while (entry < end) {
        const char *payload = entry + field<uint32_t>(entry, 4);
        size_t size = field<uint64_t>(entry, 8);
        if (field<uint16_t>(entry, 0) == 1 && memmem(payload, size, "\n.address_size", 14) &&
            !field<uint32_t>(entry, 16))
            return payload;
        entry = payload + size;
    }
    return nullptr;
}

CUresult read_attributes(cudaFuncAttributes *a, CUfunction f) {
    int v[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT + 1];
    for (int k = 0; k < int(std::size(v)); k++)
        TRY(cuFuncGetAttribute(v + k, CUfunction_attribute(k), f));
    *a = {};
    a->maxThreadsPerBlock = v[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK];
    a->sharedSizeBytes = v[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES];
    a->localSizeBytes = v[CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES];
    a->numRegs = v[CU_FUNC_ATTRIBUTE_NUM_REGS];
    a->ptxVersion = v[CU_FUNC_ATTRIBUTE_PTX_VERSION];
    a->binaryVersion = v[CU_FUNC_ATTRIBUTE_BINARY_VERSION];
    a->maxDynamicSharedSizeBytes = v[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES];
    a->preferredShmemCarveout = v[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT];
    return CUDA_SUCCESS;
}

CUresult read_properties(cudaDeviceProp *p, int device) {
    *p = {};
    TRY(cuDeviceGetName(p->name, sizeof p->name, device));
    TRY(cuDeviceTotalMem(&p->totalGlobalMem, device));
    int value;
#define READ(member, name) \
    TRY(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_##name, device)); \
    p->member = value
    READ(major, COMPUTE_CAPABILITY_MAJOR);
    READ(minor, COMPUTE_CAPABILITY_MINOR);
    READ(multiProcessorCount, MULTIPROCESSOR_COUNT);
    READ(warpSize, WARP_SIZE);
    READ(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK);
    READ(l2CacheSize, L2_CACHE_SIZE);
    READ(maxThreadsPerMultiProcessor, MAX_THREADS_PER_MULTIPROCESSOR);
    READ(sharedMemPerBlock, MAX_SHARED_MEMORY_PER_BLOCK);
    READ(sharedMemPerBlockOptin, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    READ(regsPerBlock, MAX_REGISTERS_PER_BLOCK);
    READ(sharedMemPerMultiprocessor, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
    READ(memoryBusWidth, GLOBAL_MEMORY_BUS_WIDTH);
    return CUDA_SUCCESS;
}

CUdeviceptr address(const void *p) {
    return reinterpret_cast<CUdeviceptr>(p);
}
CUdeviceptr *address_out(void **p) {
    return reinterpret_cast<CUdeviceptr *>(p);
}

__attribute__((destructor)) void release_primaries() {
    for (auto [device, context] : state().primaries)
        cuDevicePrimaryCtxRelease(device);
}

} // namespace

extern "C" {

void **__cudaRegisterFatBinary(void *wrapper) {
    return reinterpret_cast<void **>(
        new Binary{find_ptx(field<const char *>(static_cast<char *>(wrapper), 8)), {}});
}
void __cudaRegisterFatBinaryEnd(void **) {
}
char __cudaInitModule(void **) {
    return 1;
}
void __cudaUnregisterFatBinary(void **handle) {
    auto *binary = reinterpret_cast<Binary *>(handle);
    CUcontext context = nullptr;
    unsigned long long id;
    if (!binary->modules.empty() && !cuCtxGetCurrent(&context) && context && !cuCtxGetId(context, &id) &&
        binary->modules[id])
        cuModuleUnload(binary->modules[id]);
}
void __cudaRegisterFunction(void **binary, const char *host, char *, const char *name, int, uint3 *, uint3 *,
                            dim3 *, dim3 *, int *) {
    state().symbols[host] = {reinterpret_cast<Binary *>(binary), name};
}
void __cudaRegisterVar(void **binary, char *host, char *, const char *name, int, size_t, int, int) {
    state().symbols[host] = {reinterpret_cast<Binary *>(binary), name};
}
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, CUstream_st *stream) {
    configurations.push_back({grid, block, shared, stream});
    return 0;
}
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void *stream) {
    Configuration c = configurations.back();
    configurations.pop_back();
    *grid = c.grid, *block = c.block, *shared = c.shared, *static_cast<cudaStream_t *>(stream) = c.stream;
    return cudaSuccess;
}
// A kernel's handle is its host address.
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *host) {
    return *kernel = cudaKernel_t(host), cudaSuccess;
}
cudaError_t __cudaLaunchKernel(cudaKernel_t k, dim3 g, dim3 b, void **args, size_t shared, cudaStream_t s) {
    return cudaLaunchKernel(k, g, b, args, shared, s);
}

cudaError_t cudaLaunchKernel(const void *host, dim3 g, dim3 b, void **args, size_t shared, cudaStream_t s) {
    return WITH_FUNCTION(host, cuLaunchKernel(f, g.x, g.y, g.z, b.x, b.y, b.z, shared, s, args, nullptr));
}
cudaError_t cudaLaunchCooperativeKernel(const void *host, dim3 g, dim3 b, void **args, size_t shared,
                                        cudaStream_t s) {
    return WITH_FUNCTION(host, cuLaunchCooperativeKernel(f, g.x, g.y, g.z, b.x, b.y, b.z, shared, s, args));
}
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *c, const void *host, void **args) {
    return in_context([&]() -> CUresult {
        static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));
        CUlaunchConfig config{c->gridDim.x,
                              c->gridDim.y,
                              c->gridDim.z,
                              c->blockDim.x,
                              c->blockDim.y,
                              c->blockDim.z,
                              unsigned(c->dynamicSmemBytes),
                              c->stream,
                              reinterpret_cast<CUlaunchAttribute *>(c->attrs),
                              c->numAttrs};
        return with_function(host, [&](CUfunction f) { return cuLaunchKernelEx(&config, f, args, nullptr); });
    });
}
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *a, const void *host) {
    return WITH_FUNCTION(host, read_attributes(a, f));
}
cudaError_t cudaFuncSetAttribute(const void *host, cudaFuncAttribute a, int value) {
    return WITH_FUNCTION(host, cuFuncSetAttribute(f, CUfunction_attribute(a), value));
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *n, const void *host, int threads,
                                                          size_t shared) {
    return WITH_FUNCTION(host, cuOccupancyMaxActiveBlocksPerMultiprocessor(n, f, threads, shared));
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *n, const void *host, int threads,
                                                                   size_t shared, unsigned) {
    return WITH_FUNCTION(host, cuOccupancyMaxActiveBlocksPerMultiprocessor(n, f, threads, shared));
}

cudaError_t cudaPeekAtLastError() {
    return last_error;
}
cudaError_t cudaGetLastError() {
    cudaError_t e = last_error;
    last_error = cudaSuccess;
    return e;
}
const char *cudaGetErrorName(cudaError_t e) {
    const char *text;
    return cuGetErrorName(CUresult(e), &text) ? "unrecognized error code" : text;
}
const char *cudaGetErrorString(cudaError_t e) {
    const char *text;
    return cuGetErrorString(CUresult(e), &text) ? "unrecognized error code" : text;
}

cudaError_t cudaRuntimeGetVersion(int *version) {
    return *version = CUDART_VERSION, cudaSuccess;
}
cudaError_t cudaDriverGetVersion(int *version) {
    return remember(cuDriverGetVersion(version));
}
cudaError_t cudaGetDeviceCount(int *n) {
    return *n = 0, remember(initialise() ? initialise() : cuDeviceGetCount(n));
}
cudaError_t cudaSetDevice(int device) {
    return remember(use_primary(device));
}
cudaError_t cudaGetDevice(int *device) {
    return IN_CONTEXT(cuCtxGetDevice(device));
}
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr a, int device) {
    return IN_CONTEXT(cuDeviceGetAttribute(value, CUdevice_attribute(a), device));
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *p, int device) {
    return IN_CONTEXT(read_properties(p, device));
}
cudaError_t cudaDeviceSynchronize() {
    return IN_CONTEXT(cuCtxSynchronize());
}

cudaError_t cudaMalloc(void **p, size_t n) {
    return IN_CONTEXT(n ? cuMemAlloc(address_out(p), n) : (*p = nullptr, CUDA_SUCCESS));
}
cudaError_t cudaMallocManaged(void **p, size_t n, unsigned flags) {
    return IN_CONTEXT(cuMemAllocManaged(address_out(p), n, flags));
}
cudaError_t cudaMallocAsync(void **p, size_t n, cudaStream_t s) {
    return IN_CONTEXT(cuMemAllocAsync(address_out(p), n, s));
}
cudaError_t cudaMallocHost(void **p, size_t n) {
    return IN_CONTEXT(cuMemAllocHost(p, n));
}
cudaError_t cudaHostAlloc(void **p, size_t n, unsigned flags) {
    return IN_CONTEXT(cuMemHostAlloc(p, n, flags));
}
cudaError_t cudaFree(void *p) {
    return IN_CONTEXT(cuMemFree(address(p)));
}
cudaError_t cudaFreeAsync(void *p, cudaStream_t s) {
    return IN_CONTEXT(cuMemFreeAsync(address(p), s));
}
cudaError_t cudaFreeHost(void *p) {
    return IN_CONTEXT(cuMemFreeHost(p));
}
cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    return IN_CONTEXT(cuMemGetInfo(free, total));
}
cudaError_t cudaMemcpy(void *to, const void *from, size_t n, cudaMemcpyKind) {
    return IN_CONTEXT(cuMemcpy(address(to), address(from), n));
}
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t n, cudaMemcpyKind, cudaStream_t s) {
    return IN_CONTEXT(cuMemcpyAsync(address(to), address(from), n, s));
}
cudaError_t cudaMemset(void *to, int value, size_t n) {
    return IN_CONTEXT(cuMemsetD8(address(to), value, n));
}
cudaError_t cudaMemsetAsync(void *to, int value, size_t n, cudaStream_t s) {
    return IN_CONTEXT(cuMemsetD8Async(address(to), value, n, s));
}
cudaError_t cudaGetSymbolAddress(void **p, const void *symbol) {
    return IN_CONTEXT(variable(address_out(p), symbol));
}
cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t n, size_t offset,
                               cudaMemcpyKind) {
    return in_context([&]() -> CUresult {
        CUdeviceptr to;
        TRY(variable(&to, symbol));
        return cuMemcpy(to + offset, address(from), n);
    });
}
cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t n, size_t offset, cudaMemcpyKind) {
    return in_context([&]() -> CUresult {
        CUdeviceptr from;
        TRY(variable(&from, symbol));
        return cuMemcpy(address(to), from + offset, n);
    });
}

cudaError_t cudaStreamCreate(cudaStream_t *s) {
    return IN_CONTEXT(cuStreamCreate(s, 0));
}
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *s, unsigned flags) {
    return IN_CONTEXT(cuStreamCreate(s, flags));
}
cudaError_t cudaStreamDestroy(cudaStream_t s) {
    return IN_CONTEXT(cuStreamDestroy(s));
}
cudaError_t cudaStreamSynchronize(cudaStream_t s) {
    return IN_CONTEXT(cuStreamSynchronize(s));
}
cudaError_t cudaStreamQuery(cudaStream_t s) {
    return IN_CONTEXT(cuStreamQuery(s));
}
cudaError_t cudaStreamWaitEvent(cudaStream_t s, cudaEvent_t e, unsigned flags) {
    return IN_CONTEXT(cuStreamWaitEvent(s, e, flags));
}
cudaError_t cudaEventCreate(cudaEvent_t *e) {
    return IN_CONTEXT(cuEventCreate(e, 0));
}
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *e, unsigned flags) {
    return IN_CONTEXT(cuEventCreate(e, flags));
}
cudaError_t cudaEventDestroy(cudaEvent_t e) {
    return IN_CONTEXT(cuEventDestroy(e));
}
cudaError_t cudaEventRecord(cudaEvent_t e, cudaStream_t s) {
    return IN_CONTEXT(cuEventRecord(e, s));
}
cudaError_t cudaEventQuery(cudaEvent_t e) {
    return IN_CONTEXT(cuEventQuery(e));
}
cudaError_t cudaEventSynchronize(cudaEvent_t e) {
    return IN_CONTEXT(cuEventSynchronize(e));
}
cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t a, cudaEvent_t b) {
    return IN_CONTEXT(cuEventElapsedTime(ms, a, b));
}
cudaError_t cudaStreamBeginCapture(cudaStream_t s, cudaStreamCaptureMode mode) {
    return IN_CONTEXT(cuStreamBeginCapture(s, CUstreamCaptureMode(mode)));
}
cudaError_t cudaStreamEndCapture(cudaStream_t s, cudaGraph_t *g) {
    return IN_CONTEXT(cuStreamEndCapture(s, g));
}
cudaError_t cudaStreamIsCapturing(cudaStream_t s, cudaStreamCaptureStatus *status) {
    return IN_CONTEXT(cuStreamIsCapturing(s, reinterpret_cast<CUstreamCaptureStatus *>(status)));
}
cudaError_t cudaGraphInstantiate(cudaGraphExec_t *exec, cudaGraph_t g, unsigned long long flags) {
    return IN_CONTEXT(cuGraphInstantiateWithFlags(exec, g, flags));
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t s) {
    return IN_CONTEXT(cuGraphLaunch(exec, s));
}
cudaError_t cudaGraphDestroy(cudaGraph_t g) {
    return IN_CONTEXT(cuGraphDestroy(g));
}
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t exec) {
    return IN_CONTEXT(cuGraphExecDestroy(exec));
}

} // extern "C"
