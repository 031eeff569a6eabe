#include "support.h"

#include <stdio.h>
#include <stdlib.h>

enum { EXIT_SKIP = 77 };

accy_context *context;
accy_error error;

void assert_status_at(accy_status got, accy_status want, const char *text, const char *file, int line) {
    if (got == want && (!text || strstr(error.message, text)))
        return;
    print_error("status %u, wanted %u with \"%s\": %s\n", got, want, text ? text : "",
                got ? error.message : "");
    _fail(file, line);
}

void assert_arrays_ok(const struct arrays *arrays) {
    error = arrays->error;
    assert_ok(error.status);
}

void *add_array(struct arrays *arrays, struct array **array, accy_type type, uint64_t count) {
    *array = array_create(arrays, type, count);
    assert_arrays_ok(arrays);
    return (*array)->device;
}

bool on_oracle(void) {
    const char *device = getenv("ACCY_TEST_DEVICE");
    return !device || !same_text(device, "cuda");
}

void open_test_device(void) {
    const char *seed = getenv("ACCY_TEST_SEED"), *arch = getenv("ACCY_TEST_ARCH");
    accy_context_options options = {sizeof options, on_oracle() ? ACCY_DEVICE_ORACLE : ACCY_DEVICE_CUDA,
                                    .oracle_seed = seed ? strtoull(seed, NULL, 10) : 1,
                                    .oracle_arch = arch ? (uint32_t)strtoul(arch, NULL, 10) : 0};
    accy_status status = accy_context_create(&options, &context, &error);
    if (!status)
        return;
    printf("%s: %s\n", status == ACCY_ERR_NO_DEVICE ? "skipped" : "failed", error.message);
    exit(status == ACCY_ERR_NO_DEVICE ? EXIT_SKIP : EXIT_FAILURE);
}

int close_test_device(int failures) {
    accy_context_destroy(context);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
