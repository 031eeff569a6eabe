#include "families/sort/on_chip/rows.h"

static const accy_family *const families[] = {&sort_rows_family, &classify_segments_family,
                                              &sort_segments_family, NULL};
static const struct structure *const structures[] = {&on_chip_structure, NULL};

const struct catalogue rows_catalogue = {families, structures};
