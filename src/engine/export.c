/* A user's pipeline as JSON. It is here since it picks a policy, which the exporter knows nothing of. */
#include "export/export.h"
#include "engine/engine.h"

static accy_status gather(struct bundle *bundle, accy_pipeline *p, const accy_export_options *options,
                          accy_error *error) {
    const struct device *device = p->registry->device;
    uint32_t arch = options->arch       ? options->arch
                    : !device           ? DEFAULT_EXPORT_ARCH
                    : device->info.arch ? device->info.arch
                                        : ORACLE_ARCH;
    uint32_t multiprocessors =
        options->multiprocessors ? options->multiprocessors : DEFAULT_EXPORT_MULTIPROCESSORS;
    TRY(ptx_target_for(arch, 0, &bundle->target, error));
    bundle->policy = policy_for(bundle->target->arch);
    TRY(bundle_start(bundle, error));
    TRY(options->exactly ? bundle_add_run(bundle, p, options->exactly, multiprocessors, error)
                         : bundle_add_pipeline(bundle, p, options->greatest, error));
    return bundle_finish(bundle, error);
}

accy_status accy_pipeline_export(accy_pipeline *p, const accy_export_options *options, char **json,
                                 accy_error *error) {
    accy_export_options ours = {0};
    if (!json)
        return fail(error, ACCY_ERR_ARGUMENT, "the place for the text is NULL");
    *json = NULL;
    TRY(pipeline_seal(p, error));
    if (options)
        TRY(read_sized(&ours, sizeof ours, options, "accy_export_options", error));
    if (ours.exactly ? ours.greatest != NULL : ours.multiprocessors != 0)
        return fail(error, ACCY_ERR_ARGUMENT,
                    "an export takes `exactly` with no `greatest`, and `multiprocessors` only with it");
    if (ours.reserved)
        return fail(error, ACCY_ERR_ARGUMENT, "accy_export_options.reserved must be 0");
    struct bundle bundle = {p->target, p->registry};
    struct text text = {0};
    accy_status status = gather(&bundle, p, &ours, error);
    if (!status)
        write_json(&text, &bundle);
    bundle_free(&bundle);
    return status ? status : text_finish(&text, json, error);
}
