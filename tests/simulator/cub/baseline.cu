// Runs one CUB call on uniform random input, verifies it and prints its temporary bytes.
// Usage: cub_baseline CASE N [ARG], where ARG is the row count (segmented) or k (topk).
// Built against CCCL 3.2 or later it also has the topk and merge cases; -DONLY_NEWER leaves out the rest.
#include <functional>
#include <map>

#include "util.cuh"

#ifndef ONLY_NEWER
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/device/device_select.cuh>

template <class K> size_t sortKeys(std::vector<K> h) {
    int n = h.size();
    Dev<K> in(h), out(n);
    size_t temp = CUB(DeviceRadixSort::SortKeys, in.p, out.p, n);
    std::sort(h.begin(), h.end());
    failures += out.get() != h;
    return temp;
}

template <class K> std::vector<uint32_t> stableOrder(const std::vector<K> &h, int rows) {
    auto order = indices(h.size());
    size_t len = h.size() / rows;
    for (auto row = order.begin(); row != order.end(); row += len)
        std::stable_sort(row, row + len, [&](uint32_t a, uint32_t b) { return h[a] < h[b]; });
    return order;
}

template <class K> size_t sortPairs(int n, int) {
    auto h = uniform<K>(n);
    Dev<K> in(h), out(n);
    Dev<uint32_t> vin(indices(n)), vout(n);
    size_t temp = CUB(DeviceRadixSort::SortPairs, in.p, out.p, vin.p, vout.p, n);
    failures += vout.get() != stableOrder(h, 1);
    return temp;
}

template <bool Radix> size_t segmented(int n, int rows) {
    if (rows < 1 || n % rows) {
        fputs("the row count must divide N\n", stderr);
        exit(2);
    }
    auto h = uniform<float>(n);
    std::vector<int> at;
    for (int r = 0; r <= rows; r++)
        at.push_back(r * (n / rows));
    Dev<float> in(h), out(n);
    Dev<uint32_t> vin(indices(n)), vout(n);
    Dev<int> off(at);
    size_t temp = Radix ? CUB(DeviceSegmentedRadixSort::SortPairs, in.p, out.p, vin.p, vout.p, n, rows, off.p,
                              off.p + 1)
                        : CUB(DeviceSegmentedSort::StableSortPairs, in.p, out.p, vin.p, vout.p, n, rows,
                              off.p, off.p + 1);
    failures += vout.get() != stableOrder(h, rows);
    return temp;
}

size_t scan(int n, int) {
    auto h = uniform<uint32_t>(n), want = h;
    Dev<uint32_t> in(h), out(n);
    size_t temp = CUB(DeviceScan::ExclusiveSum, in.p, out.p, n);
    std::exclusive_scan(h.begin(), h.end(), want.begin(), 0u);
    failures += out.get() != want;
    return temp;
}

size_t reduce(int n, int) {
    auto h = uniform<uint32_t>(n);
    Dev<uint32_t> in(h), out(1);
    size_t temp = CUB(DeviceReduce::Sum, in.p, out.p, n);
    failures += out.get()[0] != std::accumulate(h.begin(), h.end(), 0u);
    return temp;
}

struct Odd {
    __host__ __device__ bool operator()(uint32_t x) const {
        return x & 1;
    }
};

size_t selectOdd(int n, int) {
    std::vector<uint32_t> h = uniform<uint32_t>(n), want;
    Dev<uint32_t> in(h), out(n);
    Dev<int> count(1);
    size_t temp = CUB(DeviceSelect::If, in.p, out.p, count.p, n, Odd());
    std::copy_if(h.begin(), h.end(), std::back_inserter(want), Odd());
    auto got = out.get();
    got.resize(count.get()[0]);
    failures += got != want;
    return temp;
}
#endif

#if __has_include(<cub/device/device_topk.cuh>)
#define HAVE_NEWER
#include <cub/device/device_merge.cuh>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_topk.cuh>

// A merge of the two halves, or else a merge sort.
template <bool Halves> size_t merging(int n, int) {
    auto h = uniform<uint32_t>(n);
    if (Halves)
        std::sort(h.begin(), h.begin() + n / 2), std::sort(h.begin() + n / 2, h.end());
    Dev<uint32_t> in(h), out(n);
    cuda::std::less<uint32_t> less;
    size_t temp = Halves ? CUB(DeviceMerge::MergeKeys, in.p, n / 2, in.p + n / 2, n - n / 2, out.p, less)
                         : CUB(DeviceMergeSort::SortKeysCopy, in.p, out.p, n, less);
    std::sort(h.begin(), h.end());
    failures += out.get() != h;
    return temp;
}

// The k largest keys, in no particular order.
size_t topk(int n, int k) {
    namespace ex = cuda::execution;
    auto h = uniform<float>(n);
    Dev<float> in(h), out(k);
    auto env = cuda::std::execution::env{
        ex::require(ex::determinism::not_guaranteed, ex::output_ordering::unsorted)};
    size_t temp = CUB(DeviceTopK::MaxKeys, in.p, out.p, n, k, env);
    auto got = out.get();
    std::sort(got.begin(), got.end(), std::greater<>());
    std::partial_sort(h.begin(), h.begin() + k, h.end(), std::greater<>());
    h.resize(k);
    failures += got != h;
    return temp;
}
#endif

int main(int argc, char **argv) {
    const std::map<std::string, std::function<size_t(int, int)>> cases = {
#ifndef ONLY_NEWER
        {"keys-u32", [](int n, int) { return sortKeys(uniform<uint32_t>(n)); }},
        {"keys-f32", [](int n, int) { return sortKeys(uniform<float>(n)); }},
        {"keys-u64", [](int n, int) { return sortKeys(uniform<uint64_t>(n)); }},
        {"keys-i64-24bit",
         [](int n, int) {
             auto h = uniform<int64_t>(n);
             for (auto &x : h)
                 x &= 0xffffff;
             return sortKeys(h);
         }},
        {"pairs-u32", sortPairs<uint32_t>},
        {"pairs-u64", sortPairs<uint64_t>},
        {"segmented", segmented<false>},
        {"segmented-radix", segmented<true>},
        {"scan", scan},
        {"reduce", reduce},
        {"select", selectOdd},
#endif
#ifdef HAVE_NEWER
        {"topk", topk},
        {"merge", merging<true>},
        {"merge-sort", merging<false>},
#endif
    };
    if (argc < 3 || !cases.count(argv[1])) {
        fprintf(stderr, "usage: %s CASE N [ROWS|K]\ncases:", argv[0]);
        for (auto &c : cases)
            fprintf(stderr, " %s", c.first.c_str());
        fputs("\n", stderr);
        return 2;
    }
    size_t temp = cases.at(argv[1])(atoi(argv[2]), argc > 3 ? atoi(argv[3]) : 1);
    printf("%s temp_bytes %zu\n", failures ? "WRONG" : "ok", temp);
    return failures != 0;
}
