// Shares of a GPU: green contexts, and the affinities of MPS.
#include <algorithm>

#include "driver/api.h"

using namespace sim;

struct CUdevResourceDesc_st : Tracked<CUdevResourceDesc_st> {
    unsigned multiprocessors = 0;
};

namespace {

void describe_share(CUdevResource *resource, int type, unsigned multiprocessors) {
    require(type == CU_DEV_RESOURCE_TYPE_SM, "only multiprocessors are modelled");
    out(resource) = {type, {}, multiprocessors, {}};
}

CUctx_st &valid_green(CUgreenCtx green) {
    require(valid(green, CUDA_ERROR_INVALID_CONTEXT).green_of && green->active, "not a live green context",
            CUDA_ERROR_INVALID_CONTEXT);
    return *green;
}

} // namespace

EXPORT CUresult cuCtxGetExecAffinity(CUexecAffinityParam *affinity, int type) {
    return enter(__func__, Need::Context, [&] {
        require(config().mps_percentage, "", CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY);
        out(affinity) = {type, unsigned(current()->multiprocessors)};
    });
}

EXPORT CUresult cuDeviceGetDevResource(CUdevice d, CUdevResource *resource, int type) {
    return enter(__func__, Need::Init,
                 [&] { check_device(d), describe_share(resource, type, config().multiprocessors); });
}

// Only a green context is known to report its own share here.
EXPORT CUresult cuCtxGetDevResource(CUcontext c, CUdevResource *resource, int type) {
    return enter(__func__, Need::Init, [&] {
        bool green = valid(c, CUDA_ERROR_INVALID_CONTEXT).green_of;
        describe_share(resource, type, green ? c->multiprocessors : config().multiprocessors);
    });
}

EXPORT CUresult cuGreenCtxGetDevResource(CUgreenCtx green, CUdevResource *resource, int type) {
    return enter(__func__, Need::Init,
                 [&] { describe_share(resource, type, valid_green(green).multiprocessors); });
}

// A real GPU rounds `least` up, to a multiple of 8 on sm_90. Smaller shares make smaller tests.
EXPORT CUresult cuDevSmResourceSplitByCount(CUdevResource *groups, unsigned *count,
                                            const CUdevResource *whole, CUdevResource *remaining, unsigned,
                                            unsigned least) {
    return enter(__func__, Need::Init, [&] {
        unsigned all = out(whole).sm_count;
        require(least && least <= all, "no such share");
        out(count) = groups ? std::min(*count, all / least) : all / least;
        for (unsigned k = 0; groups && k < *count; k++)
            describe_share(groups + k, whole->type, least);
        if (remaining)
            describe_share(remaining, whole->type, all - *count * least);
    });
}

EXPORT CUresult cuDevResourceGenerateDesc(CUdevResourceDesc *result, CUdevResource *resources,
                                          unsigned count) {
    return enter(__func__, Need::Init, [&] {
        require(result && resources && count, "no resources");
        *result = new CUdevResourceDesc_st;
        for (unsigned k = 0; k < count; k++)
            (*result)->multiprocessors += resources[k].sm_count;
    });
}

EXPORT CUresult cuGreenCtxCreate(CUgreenCtx *result, CUdevResourceDesc description, CUdevice d,
                                 unsigned flags) {
    return enter(__func__, Need::Init, [&] {
        require(result && valid(description).multiprocessors && flags == CU_GREEN_CTX_DEFAULT_STREAM,
                "null pointer or bad flags");
        CUcontext owner = retain_primary(d);
        CUcontext green = *result = new CUctx_st;
        green->device = d, green->active = true, green->green_of = owner;
        green->multiprocessors = description->multiprocessors;
    });
}

EXPORT CUresult cuGreenCtxDestroy(CUgreenCtx green) {
    return enter(__func__, Need::Init, [&] {
        valid_green(green).active = false;
        release_primary(green->device);
    });
}

EXPORT CUresult cuCtxFromGreenCtx(CUcontext *c, CUgreenCtx green) {
    return enter(__func__, Need::Init, [&] { out(c) = &valid_green(green); });
}

EXPORT CUresult cuGreenCtxStreamCreate(CUstream *s, CUgreenCtx green, unsigned flags, int priority) {
    return enter(__func__, Need::Init, [&] {
        require(flags == CU_STREAM_NON_BLOCKING, "it must not block");
        create_stream(s, &valid_green(green), flags, priority);
    });
}

EXPORT CUresult cuStreamGetGreenCtx(CUstream s, CUgreenCtx *green) {
    return enter(__func__, Need::Init, [&] {
        out(green) = valid(share_of(s), CUDA_ERROR_INVALID_CONTEXT).green_of ? share_of(s) : nullptr;
    });
}
