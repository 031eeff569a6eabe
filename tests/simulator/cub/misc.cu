// CUB's other device algorithms against the standard library. Usage: cub_misc N...
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/device/device_select.cuh>

#include "util.cuh"

struct Odd {
    __host__ __device__ bool operator()(uint32_t x) const {
        return x & 1;
    }
};
struct Less {
    __host__ __device__ bool operator()(double a, double b) const {
        return a < b;
    }
};

void scans(int n) {
    auto h = uniform<uint32_t>(n), want = h;
    Dev<uint32_t> in(h), out(n);
    CUB(DeviceScan::ExclusiveSum, in.p, out.p, n);
    std::exclusive_scan(h.begin(), h.end(), want.begin(), 0u);
    expect(out.get() == want, "ExclusiveSum u32", n);

    auto wide = uniform<uint64_t>(n);
    Dev<uint64_t> win(wide), wout(n);
    CUB(DeviceScan::InclusiveSum, win.p, wout.p, n);
    std::partial_sum(wide.begin(), wide.end(), wide.begin());
    expect(wout.get() == wide, "InclusiveSum u64", n);
}

void reductions(int n) {
    auto h = uniform<uint32_t>(n);
    Dev<uint32_t> in(h), sum(1);
    CUB(DeviceReduce::Sum, in.p, sum.p, n);
    expect(sum.get()[0] == std::accumulate(h.begin(), h.end(), 0u), "Reduce::Sum u32", n);

    auto f = uniform<float>(n);
    Dev<float> fin(f), least(1);
    CUB(DeviceReduce::Min, fin.p, least.p, n);
    expect(least.get()[0] == *std::min_element(f.begin(), f.end()), "Reduce::Min f32", n);
}

void selectOdd(int n) {
    std::vector<uint32_t> h = uniform<uint32_t>(n), want;
    Dev<uint32_t> in(h), out(n);
    Dev<int> count(1);
    CUB(DeviceSelect::If, in.p, out.p, count.p, n, Odd());
    std::copy_if(h.begin(), h.end(), std::back_inserter(want), Odd());
    auto got = out.get();
    got.resize(count.get()[0]);
    expect(got == want, "Select::If", n);
}

void mergeSort(int n) {
    auto h = uniform<double>(n);
    Dev<double> keys(h);
    CUB(DeviceMergeSort::StableSortKeys, keys.p, n, Less());
    std::sort(h.begin(), h.end());
    expect(keys.get() == h, "MergeSort f64", n);
}

void histogram(int n) {
    auto h = uniform<float>(n);
    std::vector<int> want(64);
    for (float x : h)
        want[std::min(63, int((x + 1024.f) / 32))]++;
    Dev<float> in(h);
    Dev<int> bins(64);
    CUB(DeviceHistogram::HistogramEven, in.p, bins.p, 65, -1024.f, 1024.f, n);
    expect(bins.get() == want, "HistogramEven f32", n);
}

// Segment lengths spread over 0..16383, which reaches the small, medium and large kernels.
void segmented(int n) {
    std::mt19937 rng(n);
    std::vector<int> at{0};
    while (at.back() < n)
        at.push_back(std::min<int>(n, at.back() + rng() % (2u << rng() % 14)));
    int segments = at.size() - 1;
    auto h = uniform<float>(n);
    auto order = indices(n);
    Dev<float> in(h);
    Dev<uint32_t> vin(order);
    Dev<int> offsets(at);
    for (int s = 0; s < segments; s++)
        std::stable_sort(order.begin() + at[s], order.begin() + at[s + 1],
                         [&](uint32_t a, uint32_t b) { return h[a] < h[b]; });
    std::vector<float> sorted;
    for (uint32_t i : order)
        sorted.push_back(h[i]);

    Dev<float> k1(n), k2(n);
    Dev<uint32_t> v1(n), v2(n);
    CUB(DeviceSegmentedSort::StableSortPairs, in.p, k1.p, vin.p, v1.p, n, segments, offsets.p, offsets.p + 1);
    expect(k1.get() == sorted && v1.get() == order,
           "SegmentedSort, " + std::to_string(segments) + " segments", n);
    CUB(DeviceSegmentedRadixSort::SortPairs, in.p, k2.p, vin.p, v2.p, n, segments, offsets.p, offsets.p + 1);
    expect(k2.get() == sorted && v2.get() == order, "SegmentedRadixSort", n);
}

int main(int argc, char **argv) {
    for (int n : sizes(argc, argv))
        for (auto test : {scans, reductions, selectOdd, mergeSort, histogram, segmented})
            test(n);
    return failures != 0;
}
