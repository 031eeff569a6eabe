#include "families/families.h"

static const accy_family *const families[] = {NULL};
static const struct structure *const structures[] = {NULL};

const struct catalogue sort_catalogue = {families, structures};
