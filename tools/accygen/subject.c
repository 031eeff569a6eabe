/* Gathers the kernels and pipelines that one output holds. */
#include "accygen.h"

uint32_t artifact_index(const struct subject *subject, const accy_artifact *artifact) {
    uint32_t index = 0;
    while (index < subject->artifact_count && subject->artifacts[index] != artifact)
        index++;
    return index;
}

uint32_t pipeline_index(const struct subject *subject, const accy_pipeline *p) {
    uint32_t index = 0;
    while (index < subject->pipeline_count && subject->pipelines[index] != p)
        index++;
    return index;
}

static accy_status check_room(uint32_t count, accy_error *error) {
    if (count < MAX_SUBJECT_PARTS)
        return ACCY_OK;
    return fail(error, ACCY_ERR_LIMIT, "an output holds at most %u kernels, and as many pipelines",
                MAX_SUBJECT_PARTS);
}

accy_status add_artifact(struct subject *subject, accy_artifact *artifact, accy_error *error) {
    if (artifact_index(subject, artifact) < subject->artifact_count)
        return ACCY_OK;
    TRY(check_room(subject->artifact_count, error));
    TRY(artifact_build(artifact, error));
    subject->artifacts[subject->artifact_count++] = artifact;
    return ACCY_OK;
}

accy_status add_pipeline(struct subject *subject, accy_pipeline *p, accy_error *error) {
    if (pipeline_index(subject, p) < subject->pipeline_count)
        return ACCY_OK;
    for (struct step *step = p->steps; step < p->steps + p->step_count; step++) {
        const struct links *links = NULL;
        if (!is_stage(step))
            continue;
        TRY(step_links(p, step, &links, error));
        TRY(step->callee ? add_pipeline(subject, step->callee, error)
                         : add_artifact(subject, links->artifact, error));
    }
    TRY(check_room(subject->pipeline_count, error));
    subject->pipelines[subject->pipeline_count++] = p;
    return ACCY_OK;
}

accy_status finish_subject(struct subject *subject, accy_error *error) {
    const accy_kernel *kernels[MAX_SUBJECT_PARTS];
    if (subject->pipeline_count)
        TRY(accy_pipeline_validate(subject->pipelines[subject->pipeline_count - 1], error));
    for (uint32_t i = 0; i < subject->artifact_count; i++)
        kernels[i] = subject->artifacts[i]->kernel;
    return ptx_module(kernels, subject->artifact_count, subject->target, &subject->ptx, error);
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
