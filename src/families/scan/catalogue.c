#include "families/families.h"

static const accy_family *const families[] = {NULL};
static const struct structure *const structures[] = {NULL};

const struct catalogue scan_catalogue = {families, structures};
