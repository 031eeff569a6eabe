/* accy devices */
#include "cli/cli.h"
#include "device/driver.h"

#include <inttypes.h>

static accy_status print_gpu(uint32_t ordinal, accy_error *error) {
    accy_context *context = NULL;
    accy_device_info info = {sizeof info};
    TRY(accy_context_create(ACCY_STRUCT(accy_context_options, .device = ACCY_DEVICE_CUDA, .ordinal = ordinal),
                            &context, error));
    accy_status status = accy_context_info(context, &info, error);
    accy_context_destroy(context);
    TRY(status);
    printf("cuda:%u  %s\n", ordinal, info.name);
    printf("        compute capability %u.%u, driver for CUDA %u.%u, %" PRIu64 " MiB of memory\n",
           info.arch / 10, info.arch % 10, info.driver_version / 1000, info.driver_version % 1000 / 10,
           info.memory_bytes >> 20);
    printf("        %u multiprocessors of %u threads, %u KiB of shared memory for a block\n",
           info.multiprocessors, info.threads_per_multiprocessor, info.shared_bytes_per_block >> 10);
    return ACCY_OK;
}

static accy_status count_gpus(int *count, accy_error *error) {
    const struct driver *driver = NULL;
    TRY(driver_get(&driver, error));
    TRY(driver_check(driver->device_count(count), "counting GPUs", error));
    return *count ? ACCY_OK : fail(error, ACCY_ERR_NO_DEVICE, "the driver shows no GPU");
}

static accy_status run(char **operands, accy_error *error) {
    (void)operands, (void)error;
    accy_error cause;
    int count = 0;
    if (count_gpus(&count, &cause))
        printf("cuda    none: %s\n", cause.message);
    for (int i = 0; i < count; i++)
        if (print_gpu((uint32_t)i, &cause))
            printf("cuda:%d  unusable: %s\n", i, cause.message);
    puts("oracle  the CPU interpreter");
    return ACCY_OK;
}

const struct cli_command devices_command = {
    .name = "devices",
    .summary = "List each GPU and its limits, or say why there is none",
    .examples = "accy devices",
    .run = run,
};
