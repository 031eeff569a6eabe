#include "calls.h"

#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

static bool takes(const Case &c) {
    return c.op == "sort" && c.layout != "flat" && c.payload == "pairs";
}

int segmented_sort(const Case &c, const Buffers &b, void *temporary, size_t &bytes) {
    if (!takes(c))
        return NOT_TAKEN;
    FOR_TYPE("f32", float,
             cub::DeviceSegmentedSort::StableSortPairs(temporary, bytes, in, out, VALUES(u32), int(c.total),
                                                       SEGMENTS, stream));
    return NOT_TAKEN;
}

// It gives each row a block, so millions of short ones would only use up the time.
int segmented_radix(const Case &c, const Buffers &b, void *temporary, size_t &bytes) {
    if (!takes(c) || c.n < 2048)
        return NOT_TAKEN;
    FOR_TYPE("f32", float,
             cub::DeviceSegmentedRadixSort::SortPairs(temporary, bytes, in, out, VALUES(u32), int(c.total),
                                                      SEGMENTS, 0, 32, stream));
    return NOT_TAKEN;
}
