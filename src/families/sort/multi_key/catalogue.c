#include "families/sort/multi_key/gather.h"

static const accy_family *const families[] = {&gather_words_family, &gather_column_family,
                                              &write_indices_family, NULL};
static const struct structure *const structures[] = {&multi_key_structure, NULL};

const struct catalogue keys_catalogue = {families, structures};
