#include "families/scan/scan.h"

static const accy_family *const families[] = {&scan_tiles_family,    &scan_packed_family,
                                              &compact_tiles_family, &binary_search_family,
                                              &live_segments_family, NULL};
static const struct structure *const structures[] = {&scan_structure,   &reduce_structure, &select_structure,
                                                     &unique_structure, &search_structure, NULL};

const struct catalogue scan_catalogue = {families, structures};
