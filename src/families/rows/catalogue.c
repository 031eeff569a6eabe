#include "families/families.h"

static const accy_family *const families[] = {NULL};
static const struct structure *const structures[] = {NULL};

const struct catalogue rows_catalogue = {families, structures};
