// The frame of every call, error names, symbol lookup and the leak report.
#include <dlfcn.h>

#include <mutex>

#include "driver/api.h"

namespace sim {
namespace {

bool initialised = false;
std::vector<std::string> &leaks = *new std::vector<std::string>;

struct ErrorName {
    CUresult code;
    const char *name, *text;
};
#define E(name, text) \
    { CUDA_ERROR_##name, "CUDA_ERROR_" #name, text }
constexpr ErrorName error_names[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    E(INVALID_VALUE, "invalid argument"),
    E(OUT_OF_MEMORY, "out of memory"),
    E(NOT_INITIALIZED, "initialization error"),
    E(DEINITIALIZED, "driver shutting down"),
    E(STUB_LIBRARY, "CUDA driver is a stub library"),
    E(NO_DEVICE, "no CUDA-capable device is detected"),
    E(INVALID_DEVICE, "invalid device ordinal"),
    E(INVALID_IMAGE, "device kernel image is invalid"),
    E(INVALID_CONTEXT, "invalid device context"),
    E(NO_BINARY_FOR_GPU, "no kernel image is available for execution on the device"),
    E(UNSUPPORTED_LIMIT, "limit is not supported on this architecture"),
    E(INVALID_PTX, "a PTX JIT compilation failed"),
    E(JIT_COMPILER_NOT_FOUND, "PTX JIT compiler library not found"),
    E(UNSUPPORTED_PTX_VERSION, "the provided PTX was compiled with an unsupported toolchain."),
    E(UNSUPPORTED_EXEC_AFFINITY, "the provided execution affinity is not supported"),
    E(INVALID_SOURCE, "device kernel source is invalid"),
    E(FILE_NOT_FOUND, "file not found"),
    E(OPERATING_SYSTEM, "OS call failed or operation not supported on this OS"),
    E(INVALID_HANDLE, "invalid resource handle"),
    E(ILLEGAL_STATE, "the operation cannot be performed in the present state"),
    E(NOT_FOUND, "named symbol not found"),
    E(NOT_READY, "device not ready"),
    E(ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    E(LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"),
    E(LAUNCH_TIMEOUT, "the launch timed out and was terminated"),
    E(CONTEXT_IS_DESTROYED, "context is destroyed"),
    E(ASSERT, "device-side assert triggered"),
    E(HOST_MEMORY_ALREADY_REGISTERED, "part or all of the requested memory range is already mapped"),
    E(HOST_MEMORY_NOT_REGISTERED, "pointer does not correspond to a registered memory region"),
    E(ILLEGAL_INSTRUCTION, "an illegal instruction was encountered"),
    E(MISALIGNED_ADDRESS, "misaligned address"),
    E(INVALID_PC, "invalid program counter"),
    E(LAUNCH_FAILED, "unspecified launch failure"),
    E(COOPERATIVE_LAUNCH_TOO_LARGE, "too many blocks in cooperative launch"),
    E(NOT_PERMITTED, "operation not permitted"),
    E(NOT_SUPPORTED, "operation not supported"),
    E(STREAM_CAPTURE_UNSUPPORTED, "operation not permitted when stream is capturing"),
    E(STREAM_CAPTURE_INVALIDATED, "operation failed due to a previous error during capture"),
    E(STREAM_CAPTURE_MERGE, "operation would result in a merge of separate capture sequences"),
    E(STREAM_CAPTURE_UNMATCHED, "capture was not ended in the same stream as it began"),
    E(STREAM_CAPTURE_UNJOINED, "capturing stream has unjoined work"),
    E(STREAM_CAPTURE_ISOLATION, "dependency created on uncaptured work in another stream"),
    E(STREAM_CAPTURE_IMPLICIT,
      "operation would make the legacy stream depend on a capturing blocking stream"),
    E(CAPTURED_EVENT, "operation not permitted on an event last recorded in a capturing stream"),
    E(STREAM_CAPTURE_WRONG_THREAD,
      "attempt to terminate a thread-local capture sequence from another thread"),
    E(UNKNOWN, "unknown error"),
};
#undef E

const ErrorName *find_error(int code) {
    for (const ErrorName &e : error_names)
        if (e.code == code)
            return &e;
    return nullptr;
}

void inject_failure(const std::string &name) {
    static u64 calls = 0;
    const std::string &wanted = config().fail_call;
    if (wanted != "any" && wanted != name && wanted != name.substr(0, name.find("_v")))
        return;
    if (++calls != config().fail_at)
        return;
    bool allocates =
        name.find("Alloc") != name.npos || name.find("Create") != name.npos || name.find("Load") != name.npos;
    throw Error{allocates ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_UNKNOWN, "injected by PTXSIM_FAIL"};
}

// The exported name that cuGetProcAddress gives for `name` to a caller built for `version`.
std::string versioned_name(const std::string &name, int version) {
    static constexpr struct {
        const char *name;
        int since;
        const char *actual;
    } revisions[] = {{"cuCtxCreate", 12050, "_v4"},
                     {"cuCtxCreate", 11040, "_v3"},
                     {"cuCtxCreate", 3020, "_v2"},
                     {"cuCtxGetDevice", 13000, "_v2"},
                     {"cuCtxSynchronize", 13000, "_v2"},
                     {"cuEventElapsedTime", 12080, "_v2"},
                     {"cuGetProcAddress", 12000, "_v2"},
                     {"cuDeviceGetUuid", 11040, "_v2"},
                     {"cuStreamGetCtx", 12050, "_v2"},
                     {"cuStreamGetCaptureInfo", 12030, "_v3"},
                     {"cuStreamGetCaptureInfo", 11030, "_v2"},
                     {"cuStreamBeginCapture", 10010, "_v2"},
                     {"cuGraphInstantiate", 11000, "_v2"},
                     {"cuDevicePrimaryCtxRelease", 11000, "_v2"},
                     {"cuDevicePrimaryCtxReset", 11000, "_v2"},
                     {"cuDevicePrimaryCtxSetFlags", 11000, "_v2"}};
    bool listed = false;
    for (auto &r : revisions) {
        if (name == r.name && version >= r.since)
            return name + r.actual;
        listed |= name == r.name;
    }
    return listed || version < 3020 ? name : name + "_v2";
}

void *find_symbol(const char *name, int version) {
    Dl_info self;
    dladdr(&initialised, &self);
    static void *library = dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD);
    if (strncmp(name, "cu", 2) != 0 || strchr(name, '_'))
        return nullptr; // only base names are looked up
    void *p = dlsym(library, versioned_name(name, version).c_str());
    return p ? p : dlsym(library, name);
}

__attribute__((destructor)) void report_leaks() {
    if (!initialised || !config().leaks)
        return;
    for (CUcontext c : CUctx_st::live()) {
        if (c->active)
            note_leak(format("a context on device %d", c->device));
        destroy_resources(c);
    }
    if (size_t n = CUgraph_st::live().size() + CUgraphExec_st::live().size())
        note_leak(format("%zu graphs", n));
    if (size_t n = CUlinkState_st::live().size())
        note_leak(format("%zu link states", n));
    for (const std::string &leak : leaks)
        fprintf(stderr, "ptxsim: leaked %s\n", leak.c_str());
    if (leaks.empty())
        fputs("ptxsim: no leaks\n", stderr);
}

} // namespace

void note_leak(const std::string &what) {
    if (config().leaks)
        leaks.push_back(what);
}

CUresult enter(const char *function, Need need, const Work &body) {
    static auto &lock = *new std::recursive_mutex;
    std::lock_guard guard(lock);
    try {
        require(need == Need::Nothing || initialised, "cuInit has not succeeded", CUDA_ERROR_NOT_INITIALIZED);
        if (config().fail_at)
            inject_failure(function);
        if (need >= Need::AnyContext) {
            require(current(), "no context is current on this thread", CUDA_ERROR_INVALID_CONTEXT);
            require(current()->active, "the current context is destroyed", CUDA_ERROR_CONTEXT_IS_DESTROYED);
            if (need == Need::Context && current()->sticky)
                return current()->sticky;
        }
        body();
        return CUDA_SUCCESS;
    } catch (const Error &e) {
        if (!e.text.empty())
            report(format("%s: %s: %s", function, find_error(e.code)->name, e.text.c_str()));
        return e.code;
    } catch (const std::bad_alloc &) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
}

} // namespace sim

using namespace sim;

EXPORT CUresult cuInit(unsigned flags) {
    return enter(__func__, Need::Nothing, [&] {
        require(!flags, "flags must be 0");
        require(config().devices, "", CUDA_ERROR_NO_DEVICE);
        initialised = true;
    });
}

EXPORT CUresult cuDriverGetVersion(int *version) {
    return enter(__func__, Need::Nothing, [&] { out(version) = config().driver_version; });
}

EXPORT CUresult cuGetErrorName(CUresult code, const char **name) {
    const ErrorName *e = find_error(code);
    if (name)
        *name = e ? e->name : nullptr;
    return e && name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
EXPORT CUresult cuGetErrorString(CUresult code, const char **text) {
    const ErrorName *e = find_error(code);
    if (text)
        *text = e ? e->text : nullptr;
    return e && text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// As on the real driver, a missing symbol is a success with a null pointer here, and an error in version 1.
EXPORT CUresult cuGetProcAddress_v2(const char *name, void **pointer, int version, u64, int *status) {
    return enter(__func__, Need::Nothing, [&] {
        require(name, "null name");
        require(version <= config().driver_version, "cudaVersion is newer than the driver");
        out(pointer) = find_symbol(name, version);
        if (status)
            *status = *pointer ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    });
}

EXPORT CUresult cuGetProcAddress(const char *name, void **pointer, int version, u64 flags) {
    CUresult r = cuGetProcAddress_v2(name, pointer, version, flags, nullptr);
    return r || *pointer ? r : CUDA_ERROR_NOT_FOUND;
}
