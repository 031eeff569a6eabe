// cub::DeviceRadixSort against std::stable_sort. Usage: cub_radix N...
#include <cuda_fp16.h>

#include <cub/device/device_radix_sort.cuh>

#include "util.cuh"

template <class K> void keys(const char *type, int n) {
    auto h = uniform<K>(n);
    Dev<K> in(h), out(n);
    CUB(DeviceRadixSort::SortKeys, in.p, out.p, n);
    std::stable_sort(h.begin(), h.end());
    expect(sameBits(out.get(), h), std::string("SortKeys ") + type, n);
}

// Stability shows in the values: a narrow bit range makes many ties.
void descendingPairs(int n, int begin, int end) {
    auto h = uniform<uint32_t>(n);
    auto order = indices(n);
    Dev<uint32_t> in(h), out(n), vin(order), vout(n);
    CUB(DeviceRadixSort::SortPairsDescending, in.p, out.p, vin.p, vout.p, n, begin, end);
    auto field = [&](uint32_t i) { return (h[i] >> begin) & (~0u >> (32 - (end - begin))); };
    std::stable_sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) { return field(a) > field(b); });
    std::vector<uint32_t> sorted;
    for (uint32_t i : order)
        sorted.push_back(h[i]);
    expect(out.get() == sorted && vout.get() == order,
           "SortPairsDescending bits " + std::to_string(begin) + ".." + std::to_string(end), n);
}

int main(int argc, char **argv) {
    for (int n : sizes(argc, argv)) {
        keys<uint32_t>("u32", n);
        descendingPairs(n, 0, 32);
        descendingPairs(n, 5, 16);
#ifndef FEW_TYPES
        keys<int32_t>("i32", n);
        keys<float>("f32", n);
        keys<uint64_t>("u64", n);
        keys<double>("f64", n);
        keys<uint16_t>("u16", n);
        keys<uint8_t>("u8", n);
        keys<__half>("f16", n);
#endif
    }
    return failures != 0;
}
