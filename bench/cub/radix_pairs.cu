#include "calls.h"

#include <cub/device/device_radix_sort.cuh>

#define PAIRS(name, Key, Value) \
    FOR_TYPE(name, Key, \
             cub::DeviceRadixSort::SortPairs(temporary, bytes, in, out, VALUES(Value), int(c.n), 0, \
                                             8 * sizeof(Key), stream))

// For an argsort the positions are filled beforehand, which is not timed.
int radix_pairs(const Case &c, const Buffers &b, void *temporary, size_t &bytes) {
    if (c.op != "sort" || c.layout != "flat" || c.payload == "none")
        return NOT_TAKEN;
    if (c.payload == "index64") {
        PAIRS("f32", float, u64);
        PAIRS("u64", u64, u64);
        return NOT_TAKEN;
    }
    PAIRS("u16", u16, u32);
    PAIRS("u32", u32, u32);
    PAIRS("f32", float, u32);
    PAIRS("u64", u64, u32);
    return NOT_TAKEN;
}
