// Unversioned names. The toolkit renames each of them to a _v2, but dlsym finds them on the real driver
// too, with an older ABI.
#include <cstdio>

#define EXPORT extern "C" __attribute__((visibility("default")))

// These take 32-bit pointers or sizes, or fewer arguments, so a modern caller always misuses them.
#define REFUSE(name) \
    EXPORT int name() { \
        fputs("ptxsim: " #name " is the legacy symbol, with another ABI; use the name that cuda.h maps " \
              "it to, or cuGetProcAddress\n", \
              stderr); \
        return 201; /* CUDA_ERROR_INVALID_CONTEXT */ \
    }
REFUSE(cuDeviceTotalMem);
REFUSE(cuCtxCreate);
REFUSE(cuModuleGetGlobal);
REFUSE(cuMemGetInfo);
REFUSE(cuMemAlloc);
REFUSE(cuMemAllocPitch);
REFUSE(cuMemFree);
REFUSE(cuMemGetAddressRange);
REFUSE(cuMemAllocHost);
REFUSE(cuMemHostGetDevicePointer);
REFUSE(cuMemcpyHtoD);
REFUSE(cuMemcpyDtoH);
REFUSE(cuMemcpyDtoD);
REFUSE(cuMemcpyHtoDAsync);
REFUSE(cuMemcpyDtoHAsync);
REFUSE(cuMemcpyDtoDAsync);
REFUSE(cuMemsetD8);
REFUSE(cuMemsetD16);
REFUSE(cuMemsetD32);
REFUSE(cuStreamBeginCapture);
REFUSE(cuGraphInstantiate);
REFUSE(cuCtxDestroy);
REFUSE(cuCtxPushCurrent);
REFUSE(cuCtxPopCurrent);

// These have the same arguments as their successors.
#define FORWARD(name, parameters, arguments) \
    extern "C" int name##_v2 parameters; \
    EXPORT int name parameters { \
        return name##_v2 arguments; \
    }
FORWARD(cuDevicePrimaryCtxRelease, (int d), (d));
FORWARD(cuDevicePrimaryCtxReset, (int d), (d));
FORWARD(cuDevicePrimaryCtxSetFlags, (int d, unsigned f), (d, f));
FORWARD(cuDeviceGetUuid, (void *u, int d), (u, d));
FORWARD(cuStreamDestroy, (void *s), (s));
FORWARD(cuEventDestroy, (void *e), (e));
FORWARD(cuEventElapsedTime, (float *t, void *a, void *b), (t, a, b));
FORWARD(cuMemHostRegister, (void *p, size_t n, unsigned f), (p, n, f));
FORWARD(cuLinkCreate, (unsigned n, void *o, void *v, void *s), (n, o, v, s));
FORWARD(cuLinkAddData, (void *s, int t, void *d, size_t z, char *m, unsigned n, void *o, void *v),
        (s, t, d, z, m, n, o, v));
