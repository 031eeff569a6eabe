#include "rivals.h"

#include <cub/device/device_scan.cuh>
#include <cub/version.cuh>

int cub_scan(const trial *trial, void *temporary, size_t *bytes) {
    typed_trial<uint32_t> t(trial);
    if (trial->workload.operation != ACCY_SCAN || trial->workload.type != ACCY_U32 || t.rows > 1)
        return NOT_TAKEN;
    return cub::DeviceScan::ExclusiveSum(temporary, *bytes, t.in, t.out, t.count);
}

int cub_version(void) {
    return CUB_VERSION;
}

const char *cub_error_text(int error) {
    return cudaGetErrorString(static_cast<cudaError_t>(error));
}
