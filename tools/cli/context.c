/* Opens the device that the command line names. */
#include "cli/cli.h"
#include "device/driver.h"

static const char *device_name = "auto";

const struct cli_option device_options[] = {
    {"--device", "auto|oracle|cuda[:N]",
     "where to run; auto, the default, is GPU 0 if there is one, else the oracle, a slow CPU interpreter",
     .text = &device_name},
    {0},
};

static accy_status read_device_name(accy_context_options *options, accy_error *error) {
    uint64_t ordinal = 0;
    if (same_text(device_name, "auto"))
        options->device = ACCY_DEVICE_AUTO;
    else if (same_text(device_name, "oracle"))
        options->device = ACCY_DEVICE_ORACLE;
    else if (same_text(device_name, "cuda") ||
             (!strncmp(device_name, "cuda:", 5) && cli_number(device_name + 5, &ordinal) &&
              ordinal <= INT32_MAX))
        options->device = ACCY_DEVICE_CUDA;
    else
        return usage_error(error, "--device takes auto, oracle, cuda or cuda:N, not '%s'", device_name);
    options->ordinal = (uint32_t)ordinal;
    return ACCY_OK;
}

static void note_fallback(void) {
    const struct driver *driver = NULL;
    accy_error cause = {.message = "the driver shows no GPU"};
    (void)driver_get(&driver, &cause);
    cli_note("using the oracle, on the CPU: %s", cause.message);
}

accy_status cli_open_context(const accy_context_options *options, accy_context **context, accy_error *error) {
    accy_context_options ours = options ? *options : (accy_context_options){0};
    accy_device_info info = {sizeof info};
    ours.size = sizeof ours;
    TRY(read_device_name(&ours, error));
    TRY(accy_context_create(&ours, context, error));
    if (ours.device == ACCY_DEVICE_AUTO && !accy_context_info(*context, &info, NULL) &&
        info.device == ACCY_DEVICE_ORACLE)
        note_fallback();
    return ACCY_OK;
}
