#include "device/device.h"

accy_status device_open(const accy_context_options *options, struct device **device, accy_error *error) {
    if (options->device > ACCY_DEVICE_ORACLE)
        return fail(error, ACCY_ERR_ARGUMENT, "there is no kind of device %u", options->device);
    if (options->primary && options->cuda_context)
        return fail(error, ACCY_ERR_ARGUMENT, "give either primary or a cuda_context");
    if (options->device != ACCY_DEVICE_ORACLE) {
        accy_error cause = {0};
        bool named = options->device == ACCY_DEVICE_CUDA || options->cuda_context || options->ordinal;
        /* A GPU that is there but fails must not pass for a slow one. */
        if (cuda_device_open(options, device, &cause) != ACCY_ERR_NO_DEVICE || named)
            return pass_error(error, &cause);
    }
    return oracle_device_open(options, device, error);
}
