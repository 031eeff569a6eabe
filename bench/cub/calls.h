// CUB's calls for the duel, in several files so that they compile side by side. Sizes are ints, for which
// CUB has its fastest kernels.
#pragma once
#include "../duel/case.h"

#include <cuda_runtime.h>

Call radix_keys, radix_pairs, merge_sort, merge, segmented_sort, segmented_radix, top_k, scan, reduce,
    compact;

// Returns the call if the keys have this type. It sees them as `in` and `out`.
#define FOR_TYPE(name, Key, ...) \
    if (c.type == (name)) { \
        auto *in = static_cast<const Key *>(b.in); \
        auto *out = static_cast<Key *>(b.out); \
        auto stream = static_cast<cudaStream_t>(b.stream); \
        return __VA_ARGS__; \
    }
#define VALUES(Value) static_cast<const Value *>(b.values_in), static_cast<Value *>(b.values_out)
#define SEGMENTS int(c.rows), b.offsets, b.offsets + 1
