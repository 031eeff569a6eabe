#include "calls.h"

#include <cub/version.cuh>

std::vector<Rival> rivals() {
    return {{"RadixSort", radix_keys},
            {"RadixSort", radix_pairs},
            {"MergeSort", merge_sort},
            {"Merge", merge},
            {"SegmentedSort", segmented_sort, true},
            {"SegmentedRadixSort", segmented_radix},
            {"TopK", top_k},
            {"Scan", scan},
            {"Reduce", reduce},
            {"Select", compact}};
}

std::string rivals_version() {
    return "CUB " + std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION);
}
