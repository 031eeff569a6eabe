#include "calls.h"

#include <cub/device/device_radix_sort.cuh>

#define KEYS(name, Key) \
    FOR_TYPE( \
        name, Key, \
        cub::DeviceRadixSort::SortKeys(temporary, bytes, in, out, int(c.n), 0, 8 * sizeof(Key), stream))

int radix_keys(const Case &c, const Buffers &b, void *temporary, size_t &bytes) {
    if (c.op != "sort" || c.layout != "flat" || c.payload != "none")
        return NOT_TAKEN;
    KEYS("u8", u8);
    KEYS("u16", u16);
    KEYS("u32", u32);
    KEYS("f32", float);
    KEYS("u64", u64);
    KEYS("f64", double);
    return NOT_TAKEN;
}
