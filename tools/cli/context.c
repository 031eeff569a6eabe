/* Opens the device that the command line names, with its tuning table. */
#include "cli/cli.h"
#include "device/driver.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static const char *device_name = "auto", *tuning_name;

const struct cli_option device_options[] = {
    {"--device", "auto|oracle|cuda[:N]",
     "where to run; auto, the default, is GPU 0 if there is one, else the oracle, a slow CPU interpreter",
     .text = &device_name},
    {"--tuning", "FILE|none", "the table of `accy tune`; default ~/.cache/accy/tuning.txt, if it exists",
     .text = &tuning_name},
    {0},
};

const char cli_no_tuning[] = "";

const char *cli_tuning_path(void) {
    static char path[PATH_MAX];
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (tuning_name)
        return same_text(tuning_name, "none") ? NULL : tuning_name;
    if (cache && *cache == '/')
        (void)snprintf(path, sizeof path, "%s/accy/tuning.txt", cache);
    else if (home && *home)
        (void)snprintf(path, sizeof path, "%s/.cache/accy/tuning.txt", home);
    return *path ? path : NULL;
}

static accy_status create_with_table(accy_context_options *options, accy_context **context,
                                     accy_error *error) {
    const char *path = options->tuning_path == cli_no_tuning ? NULL : cli_tuning_path();
    accy_error cause;
    options->tuning_path = path && (tuning_name || !access(path, F_OK)) ? path : NULL;
    accy_status status = accy_context_create(options, context, &cause);
    if (!tuning_name && (status == ACCY_ERR_FILE || status == ACCY_ERR_VERSION))
        return fail(error, status, "%s; remove the file, or give --tuning none", cause.message);
    return status ? pass_error(error, &cause) : ACCY_OK;
}

static accy_status read_device_name(accy_context_options *options, accy_error *error) {
    uint64_t ordinal = 0;
    if (same_text(device_name, "auto"))
        return ACCY_OK;
    if (same_text(device_name, "oracle"))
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
    ours.progress = isatty(STDERR_FILENO) ? cli_run_progress : NULL;
    TRY(read_device_name(&ours, error));
    TRY(create_with_table(&ours, context, error));
    if (ours.device == ACCY_DEVICE_AUTO && !accy_context_info(*context, &info, NULL) &&
        info.device == ACCY_DEVICE_ORACLE)
        note_fallback();
    return ACCY_OK;
}
