#include "families/sort/onesweep/radix.h"

static const accy_family *const families[] = {
    &onesweep_spans_family, &onesweep_histogram_family, &onesweep_pass_family,   &onesweep_fused_family,
    &onesweep_depth_family, &onesweep_bounds_family,    &onesweep_finish_family, NULL};
static const struct structure *const structures[] = {&sort_auto_structure, &onesweep_structure,
                                                     &fused_structure, NULL};

const struct catalogue sort_catalogue = {families, structures};
