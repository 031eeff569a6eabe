#include "rivals.h"

#include <cub/device/device_radix_sort.cuh>

template <class Key> static int sort_keys(const trial *trial, void *temporary, size_t *bytes) {
    typed_trial<Key> t(trial);
    return cub::DeviceRadixSort::SortKeys(temporary, *bytes, t.in, t.out, t.count);
}

int cub_sort_keys(const trial *trial, void *temporary, size_t *bytes) {
    switch (is_sort(trial->workload, false, false) ? trial->workload.type : ACCY_NONE) {
    case ACCY_U32: return sort_keys<uint32_t>(trial, temporary, bytes);
    case ACCY_F32: return sort_keys<float>(trial, temporary, bytes);
    case ACCY_U64: return sort_keys<uint64_t>(trial, temporary, bytes);
    case ACCY_I64: return sort_keys<int64_t>(trial, temporary, bytes);
    case ACCY_F64: return sort_keys<double>(trial, temporary, bytes);
    default: return NOT_TAKEN;
    }
}
