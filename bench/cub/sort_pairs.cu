#include "rivals.h"

#include <cub/device/device_radix_sort.cuh>

template <class Key> static int sort_pairs(const trial *trial, void *temporary, size_t *bytes) {
    typed_trial<Key> t(trial);
    return cub::DeviceRadixSort::SortPairs(temporary, *bytes, t.in, t.out, t.positions_in, t.positions_out,
                                           t.count);
}

int cub_sort_pairs(const trial *trial, void *temporary, size_t *bytes) {
    switch (is_sort(trial->workload, false, true) ? trial->workload.type : ACCY_NONE) {
    case ACCY_U32: return sort_pairs<uint32_t>(trial, temporary, bytes);
    case ACCY_U64: return sort_pairs<uint64_t>(trial, temporary, bytes);
    default: return NOT_TAKEN;
    }
}
