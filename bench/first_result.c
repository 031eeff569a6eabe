#include "first_result.h"

#include <accy/accy.h>
#include <stdio.h>

static uint32_t keys[KEY_COUNT];

int main(void) {
    accy_context *context = NULL;
    accy_error error = {.message = "the keys are not sorted"};
    make_keys(keys);
    if (!accy_context_create(ACCY_STRUCT(accy_context_options, .device = ACCY_DEVICE_CUDA), &context, &error))
        (void)accy_sort(context, ACCY_U32, keys, KEY_COUNT, &error);
    accy_context_destroy(context);
    if (are_sorted(keys))
        return 0;
    (void)fprintf(stderr, "first_result: %s\n", error.message);
    return 1;
}
