/* Runs a pipeline one stage at a time, and says what each cost. */
#include "pipeline/pipeline.h"

struct profiler {
    void (*see)(void *user, const accy_stage_profile *stage);
    void *user;
};

static accy_status profile_stage(void *user, struct stage *stage, accy_error *error) {
    const struct profiler *profiler = user;
    struct device *device = stage->device;
    bool counts = device->info.device == ACCY_DEVICE_ORACLE;
    struct oracle_counters c = {.stored_bytes = counts && !stage->artifact ? stage->bytes : 0};
    double seconds = 0;
    if (counts)
        oracle_device_count(device, &c);
    accy_status status = device->ops->time(device, stage->stream, stage_enqueue, stage, &seconds, error);
    if (counts)
        oracle_device_count(device, NULL);
    TRY(status);
    profiler->see(profiler->user,
                  &(accy_stage_profile){sizeof(accy_stage_profile), stage->blocks, stage_name(stage),
                                        stage->artifact ? stage->artifact->member.target : NULL, stage->bytes,
                                        seconds, c.instructions, c.loaded_bytes, c.stored_bytes, c.sectors,
                                        c.bank_conflicts, c.global_atomics, c.shared_atomics, c.barriers});
    return ACCY_OK;
}

accy_status accy_pipeline_profile(accy_pipeline *p, const accy_pipeline_args *args,
                                  void (*see)(void *user, const accy_stage_profile *stage), void *user,
                                  accy_error *error) {
    if (!see)
        return fail(error, ACCY_ERR_ARGUMENT, "the function that sees each stage is NULL");
    return pipeline_run(p, args, &(struct observer){.run = profile_stage, &(struct profiler){see, user}},
                        error);
}
