#include "../first_result.h"

#include <cstdio>
#include <cub/device/device_radix_sort.cuh>

static uint32_t keys[KEY_COUNT];

/* The runtime keeps the last error, and the process's end frees the memory. */
int main() {
    uint32_t *in = nullptr, *out = nullptr;
    void *temporary = nullptr;
    size_t bytes = 0;
    make_keys(keys);
    cudaMalloc(&in, sizeof keys);
    cudaMalloc(&out, sizeof keys);
    cudaMemcpy(in, keys, sizeof keys, cudaMemcpyHostToDevice);
    cub::DeviceRadixSort::SortKeys(nullptr, bytes, in, out, int(KEY_COUNT));
    cudaMalloc(&temporary, bytes);
    cub::DeviceRadixSort::SortKeys(temporary, bytes, in, out, int(KEY_COUNT));
    cudaMemcpy(keys, out, sizeof keys, cudaMemcpyDeviceToHost);
    if (are_sorted(keys))
        return 0;
    fprintf(stderr, "first_result_cub: the keys are not sorted: %s\n",
            cudaGetErrorString(cudaGetLastError()));
    return 1;
}
