#include "families/plain/plain.h"

static const accy_family *const families[] = {&radix_split_flags_family,
                                              &radix_split_scatter_family,
                                              &radix_digit_histogram_family,
                                              &radix_digit_rank_scatter_family,
                                              &radix_digit_rank_scatter_pairs_family,
                                              &bitonic_block_family,
                                              &top_k_block_family,
                                              &top_k_block_pairs_family,
                                              &device_scan_block_scan_family,
                                              &prefix_sum_family,
                                              &device_scan_add_base_family,
                                              NULL};
static const struct structure *const structures[] = {&radix_split_structure, &radix_digit_structure,
                                                     &bitonic_block_structure, NULL};

const struct catalogue plain_catalogue = {families, structures};
