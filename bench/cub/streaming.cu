#include "calls.h"

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>
#if __has_include(<cub/device/device_segmented_scan.cuh>)
#include <cub/device/device_segmented_scan.cuh>
#define HAS_SEGMENTED_SCAN
#endif

#define WHOLE(name, Key, call) FOR_TYPE(name, Key, call(temporary, bytes, in, out, int(c.n), stream))

int scan(const Case &c, const Buffers &b, void *temporary, size_t &bytes) {
    if (c.op == "scan" && c.layout == "flat") {
        WHOLE("u32", u32, cub::DeviceScan::InclusiveSum);
        WHOLE("f32", float, cub::DeviceScan::InclusiveSum);
        WHOLE("u64", u64, cub::DeviceScan::InclusiveSum);
        WHOLE("f64", double, cub::DeviceScan::InclusiveSum);
    } else if (c.op == "scan") {
#ifdef HAS_SEGMENTED_SCAN
        FOR_TYPE("u32", u32,
                 cub::DeviceSegmentedScan::InclusiveSegmentedSum(temporary, bytes, in, out, b.offsets,
                                                                 b.offsets + 1, int(c.rows), stream));
#endif
    }
    return NOT_TAKEN;
}

int reduce(const Case &c, const Buffers &b, void *temporary, size_t &bytes) {
    if (c.op == "reduce" && c.layout == "flat") {
        WHOLE("u32", u32, cub::DeviceReduce::Sum);
        WHOLE("f32", float, cub::DeviceReduce::Sum);
    } else if (c.op == "reduce") {
        FOR_TYPE("u32", u32, cub::DeviceSegmentedReduce::Sum(temporary, bytes, in, out, SEGMENTS, stream));
    }
    return NOT_TAKEN;
}

int compact(const Case &c, const Buffers &b, void *temporary, size_t &bytes) {
    if (c.op == "select") {
        FOR_TYPE("u32", u32,
                 cub::DeviceSelect::Flagged(temporary, bytes, in, b.bytes, out, b.count, int(c.n), stream));
    } else if (c.op == "unique") {
        FOR_TYPE("u32", u32, cub::DeviceSelect::Unique(temporary, bytes, in, out, b.count, int(c.n), stream));
    }
    return NOT_TAKEN;
}
