#include "ptx/ptx.h"

/* Each version also has every instruction that the emitter writes for its target. Only plain targets are
 * here: those ending in a or f do not carry forward to later GPUs. */
static const struct ptx_target targets[] = {
    {70, 60, 9000, 2048},   {75, 63, 10000, 1024},  {80, 70, 11000, 2048},  {86, 71, 11010, 1536},
    {87, 74, 11040, 1536},  {89, 78, 11080, 1536},  {90, 78, 11080, 2048},  {100, 86, 12070, 2048},
    {103, 88, 12090, 2048}, {110, 90, 13000, 1536}, {120, 87, 12080, 1536}, {121, 88, 12090, 1536},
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
