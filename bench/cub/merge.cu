#include "calls.h"

#include <cub/device/device_merge.cuh>
#include <cub/device/device_merge_sort.cuh>
#include <cuda/std/functional>

#define SORT(name, Key) \
    FOR_TYPE(name, Key, \
             cub::DeviceMergeSort::SortKeysCopy(temporary, bytes, in, out, int(c.n), cuda::std::less<Key>{}, \
                                                stream))

// It also beats the radix sort on small arrays.
int merge_sort(const Case &c, const Buffers &b, void *temporary, size_t &bytes) {
    bool small = c.op == "sort" && c.n <= 1 << 22;
    if (!(small || c.op == "comparator") || c.layout != "flat" || c.payload != "none")
        return NOT_TAKEN;
    SORT("u32", u32);
    SORT("u64", u64);
    return NOT_TAKEN;
}

int merge(const Case &c, const Buffers &b, void *temporary, size_t &bytes) {
    if (c.op != "merge" || c.payload != "none")
        return NOT_TAKEN;
    FOR_TYPE("u32", u32,
             cub::DeviceMerge::MergeKeys(temporary, bytes, in, int(c.n), in + c.n, int(c.n), out,
                                         cuda::std::less<u32>{}, stream));
    return NOT_TAKEN;
}
