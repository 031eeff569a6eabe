#include "ptx/ptx.h"

/* A later row of one target has a version with more of its instructions. Only plain targets are
 * here: those ending in a or f do not carry forward to later GPUs. */
static const struct ptx_target targets[] = {
    {70, 60, 9000, 2048, 96},    {75, 63, 10000, 1024, 64},   {80, 70, 11000, 2048, 163},
    {86, 71, 11010, 1536, 99},   {87, 74, 11040, 1536, 163},  {89, 78, 11080, 1536, 99},
    {90, 78, 11080, 2048, 227},  {90, 80, 12000, 2048, 227},  {100, 86, 12070, 2048, 227},
    {103, 88, 12090, 2048, 227}, {110, 90, 13000, 1536, 227}, {120, 87, 12080, 1536, 99},
    {121, 88, 12090, 1536, 99},
};

accy_status ptx_target_for(uint32_t arch, uint32_t driver, const struct ptx_target **target,
                           accy_error *error) {
    if (arch < targets[0].arch)
        return fail(error, ACCY_ERR_LIMIT, "accy needs sm_%u or later, not sm_%u", targets[0].arch, arch);
    for (size_t i = COUNT(targets); i--;) {
        if (targets[i].arch <= arch && (!driver || targets[i].driver <= driver)) {
            *target = &targets[i];
            return ACCY_OK;
        }
    }
    return fail(error, ACCY_ERR_VERSION, "the driver serves CUDA %u.%u, and accy's PTX needs CUDA %u.0",
                driver / 1000, driver % 1000 / 10, targets[0].driver / 1000);
}

uint32_t shared_bytes_of(uint32_t arch) {
    for (size_t i = 0; i < COUNT(targets); i++)
        if (targets[i].arch == arch)
            return targets[i].shared_kib << 10;
    return (arch < 80 ? 64 : 99) << 10;
}
