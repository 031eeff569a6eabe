#include "rivals.h"

#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

static bool takes(const workload &w) {
    return is_sort(w, true, true) && w.type == ACCY_F32;
}

int cub_segmented_sort(const trial *trial, void *temporary, size_t *bytes) {
    typed_trial<float> t(trial);
    if (!takes(trial->workload))
        return NOT_TAKEN;
    return cub::DeviceSegmentedSort::StableSortPairs(temporary, *bytes, t.in, t.out, t.positions_in,
                                                     t.positions_out, t.count, t.rows, t.offsets,
                                                     t.offsets + 1);
}

int cub_segmented_radix_sort(const trial *trial, void *temporary, size_t *bytes) {
    typed_trial<float> t(trial);
    if (!takes(trial->workload))
        return NOT_TAKEN;
    return cub::DeviceSegmentedRadixSort::SortPairs(temporary, *bytes, t.in, t.out, t.positions_in,
                                                    t.positions_out, t.count, t.rows, t.offsets,
                                                    t.offsets + 1);
}
