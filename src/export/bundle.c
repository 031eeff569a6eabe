/* Gathers the kernels and pipelines that one output holds. */
#include "export/export.h"

#include <stdlib.h>

accy_status bundle_start(struct bundle *bundle, accy_error *error) {
    size_t count = bundle->registry->serials;
    bundle->artifacts = arena_alloc(&bundle->arena, count * sizeof(accy_artifact *));
    bundle->pipelines = arena_alloc(&bundle->arena, count * sizeof(accy_pipeline *));
    bundle->positions = arena_alloc(&bundle->arena, count * sizeof *bundle->positions);
    bundle->reached = arena_alloc(&bundle->arena, count * sizeof *bundle->reached);
    return bundle->artifacts && bundle->pipelines && bundle->positions && bundle->reached
               ? ACCY_OK
               : out_of_memory(error);
}

void bundle_free(struct bundle *bundle) {
    free(bundle->ptx);
    free(bundle->launches.data);
    arena_free(&bundle->arena);
}

accy_status bundle_add_artifact(struct bundle *bundle, accy_artifact *artifact, accy_error *error) {
    if (bundle->positions[artifact->serial])
        return ACCY_OK;
    TRY(artifact_build(artifact, error));
    uint32_t arch = bundle->target->arch;
    if (artifact->kernel->shared_bytes > shared_bytes_of(arch))
        return fail(error, ACCY_ERR_LIMIT, "%s needs %u bytes of shared memory, and sm_%u allows %u",
                    artifact->member.target, artifact->kernel->shared_bytes, arch, shared_bytes_of(arch));
    bundle->artifacts[bundle->artifact_count++] = artifact;
    bundle->positions[artifact->serial] = bundle->artifact_count;
    return ACCY_OK;
}

static accy_status make_marks(struct bundle *bundle, const accy_pipeline *p, accy_error *error) {
    bool **marks = &bundle->reached[p->serial];
    return *marks || (*marks = arena_alloc(&bundle->arena, p->step_count + 1)) ? ACCY_OK
                                                                               : out_of_memory(error);
}

static accy_status mark_step(struct survey *survey, const accy_pipeline *p, const struct step *step) {
    struct bundle *bundle = survey->user;
    bundle->reached[p->serial][step - p->steps] = true;
    return step->callee                ? make_marks(bundle, step->callee, survey->error)
           : step->kind == STEP_LAUNCH ? bundle_add_artifact(bundle, step->links->artifact, survey->error)
                                       : ACCY_OK;
}

/* A when or repeat is kept for what it encloses. */
static void list_pipelines(struct bundle *bundle, accy_pipeline *p) {
    bool *reached = bundle->reached[p->serial];
    if (bundle->positions[p->serial])
        return;
    for (uint32_t at = 0; at < p->step_count; at++) {
        if (reached[at] && p->steps[at].callee)
            list_pipelines(bundle, p->steps[at].callee);
        for (uint32_t inner = at + 1; inner < p->steps[at].end; inner++)
            reached[at] |= reached[inner];
    }
    bundle->pipelines[bundle->pipeline_count++] = p;
    bundle->positions[p->serial] = bundle->pipeline_count;
}

accy_status bundle_add_pipeline(struct bundle *bundle, accy_pipeline *p, const accy_pipeline_args *greatest,
                                accy_error *error) {
    struct survey survey = {.policy = bundle->policy, .reach = mark_step, .user = bundle, .error = error};
    accy_pipeline_args args = {sizeof args, (uint16_t)p->scalar_count, .scalars = bundle->greatest};
    TRY(accy_pipeline_validate(p, error));
    memset(bundle->greatest, UINT8_MAX, sizeof bundle->greatest);
    if (greatest)
        TRY(read_arguments(p, greatest, &args, error));
    for (uint32_t i = 0; i < p->scalar_count; i++)
        bundle->greatest[i] = args.scalars[i];
    TRY(make_marks(bundle, p, error));
    TRY(survey_shapes(&survey, p, &args));
    list_pipelines(bundle, p);
    bundle->bounded = greatest != NULL;
    return greatest ? with_slack(survey.workspace, &bundle->workspace_bytes, error) : ACCY_OK;
}

accy_status bundle_finish(struct bundle *bundle, accy_error *error) {
    const accy_kernel **kernels =
        arena_alloc(&bundle->arena, (bundle->artifact_count + 1) * sizeof(const accy_kernel *));
    if (!kernels || bundle->launches.failed)
        return out_of_memory(error);
    for (uint32_t i = 0; i < bundle->artifact_count; i++)
        kernels[i] = bundle->artifacts[i]->kernel;
    return ptx_module(kernels, bundle->artifact_count, bundle->target, &bundle->ptx, error);
}

const struct buffer *listed_buffer(const accy_pipeline *p, uint32_t index) {
    for (const struct buffer *buffer = p->buffers; buffer < p->buffers + p->buffer_count; buffer++)
        if (buffer->role != ACCY_INTERMEDIATE && index-- == 0)
            return buffer;
    return index < p->placed_count ? &p->buffers[p->placed[index]] : NULL;
}

/* Describing a built artifact cannot fail. */
accy_artifact_info artifact_info(accy_artifact *artifact) {
    accy_artifact_info info = {sizeof info};
    (void)accy_artifact_describe(artifact, &info, NULL);
    return info;
}
