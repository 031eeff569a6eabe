#include "rivals.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#if __has_include(<cub/device/device_topk.cuh>)
#include <cub/device/device_topk.cuh>
#define HAS_DEVICE_TOP_K
#endif

static bool takes(const workload &w) {
    return w.operation == ACCY_TOP_K && w.type == ACCY_F32 && !w.wide_positions;
}

static __global__ void slice(typed_trial<float> t, const float *keys, const uint32_t *positions) {
    for (int i = threadIdx.x; i < t.k; i += blockDim.x) {
        t.out[blockIdx.x * t.k + i] = keys[blockIdx.x * t.n + i];
        t.positions_out[blockIdx.x * t.k + i] = positions[blockIdx.x * t.n + i];
    }
}

/* The sorted rows lie at the start of the temporary memory, before CUB's own. */
static int sort_rows_and_slice(const typed_trial<float> &t, char *temporary, size_t *bytes) {
    size_t column = (size_t(t.count) * sizeof(float) + 255) / 256 * 256;
    size_t own = temporary ? *bytes - 2 * column : 0;
    auto *keys = reinterpret_cast<float *>(temporary);
    auto *positions = reinterpret_cast<uint32_t *>(temporary ? temporary + column : nullptr);
    cudaError_t error = cub::DeviceSegmentedRadixSort::SortPairsDescending(
        temporary ? temporary + 2 * column : nullptr, own, t.in, keys, t.positions_in, positions, t.count,
        t.rows, t.offsets, t.offsets + 1);
    *bytes = own + 2 * column;
    if (error || !temporary)
        return error;
    slice<<<t.rows, 128>>>(t, keys, positions);
    return cudaGetLastError();
}

/* One row needs no slicing: its first k results are in place. */
int cub_sort_and_slice(const trial *trial, void *temporary, size_t *bytes) {
    typed_trial<float> t(trial);
    if (!takes(trial->workload))
        return NOT_TAKEN;
    if (t.rows > 1)
        return sort_rows_and_slice(t, static_cast<char *>(temporary), bytes);
    return cub::DeviceRadixSort::SortPairsDescending(temporary, *bytes, t.in, t.out, t.positions_in,
                                                     t.positions_out, t.count);
}

int cub_top_k(const trial *trial, void *temporary, size_t *bytes) {
#ifdef HAS_DEVICE_TOP_K
    namespace execution = cuda::execution;
    typed_trial<float> t(trial);
    cuda::std::execution::env any_order{
        execution::require(execution::determinism::not_guaranteed, execution::output_ordering::unsorted)};
    if (takes(trial->workload) && t.rows == 1)
        return cub::DeviceTopK::MaxKeys(temporary, *bytes, t.in, t.out, t.count, t.k, any_order);
#endif
    return NOT_TAKEN;
}
