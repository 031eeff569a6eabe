#include "plugin.h"

#include <accy/accy.h>

static const char *sort(int32_t *keys, uint64_t n) {
    static accy_context *context;
    static accy_error error;
    if (!context && accy_context_create(NULL, &context, &error))
        return error.message;
    return accy_sort(context, ACCY_I32, keys, n, &error) ? error.message : NULL;
}

const struct plugin plugin = {sort, accy_version};
