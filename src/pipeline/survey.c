/* Walks the steps that any shape up to a greatest one can reach: to size the workspace, to load the kernels,
 * or to export them. */
#include "pipeline/bounds.h"

#include <inttypes.h>

static accy_status survey_pipeline(struct survey *survey, struct bounds *bounds, uint64_t base);
static accy_status survey_steps(struct survey *survey, struct bounds *bounds, uint32_t first, uint32_t end,
                                uint64_t base);

static accy_status survey_step(struct survey *survey, struct bounds *bounds, uint32_t at, uint64_t base) {
    const accy_pipeline *p = bounds->frame.pipeline;
    struct step *step = &p->steps[at];
    const struct links *links = NULL;
    if (step->kind == STEP_WHEN || step->kind == STEP_REPEAT) {
        uint32_t mark = bounds_enter(bounds, step);
        TRY(survey_steps(survey, bounds, at + 1, step->end, base));
        bounds_leave(bounds, mark);
        return ACCY_OK;
    }
    if (is_stage(step))
        TRY(step_links(p, step, &links, survey->error));
    if (step->kind == STEP_LAUNCH && links && grid_node(links) >= 0 &&
        !bounds_of(bounds, (uint32_t)grid_node(links)).high)
        return ACCY_OK;
    if (survey->reach)
        TRY(survey->reach(survey, p, step));
    if (step->kind != STEP_CALL)
        return ACCY_OK;
    struct bounds callee;
    bounds_start_call(&callee, bounds, step);
    return survey_pipeline(survey, &callee, frame_above(&bounds->frame, step->living, base));
}

static accy_status survey_steps(struct survey *survey, struct bounds *bounds, uint32_t first, uint32_t end,
                                uint64_t base) {
    const struct step *steps = bounds->frame.pipeline->steps;
    for (uint32_t at = first; at < end && !bounds->facts->contradict; at = steps[at].end)
        if ((survey->reach || steps[at].takes_workspace) && is_for(&steps[at], survey->policy))
            TRY(survey_step(survey, bounds, at, base));
    return ACCY_OK;
}

static accy_status survey_pipeline(struct survey *survey, struct bounds *bounds, uint64_t base) {
    const accy_pipeline *p = bounds->frame.pipeline;
    for (uint32_t i = 0; i < p->placed_count; i++)
        bounds_of(bounds, p->buffers[p->placed[i]].extent);
    if (!bounds->facts->contradict)
        survey->workspace = max_u64(survey->workspace, frame_place_intermediates(&bounds->frame, base));
    return survey_steps(survey, bounds, 0, p->step_count, base);
}

static accy_status check_unfolded(const accy_pipeline *p, accy_error *error) {
    if (p->unfolded_steps > MAX_UNFOLDED_STEPS)
        return fail(error, ACCY_ERR_LIMIT,
                    "%s: with every call unfolded it has %" PRIu64
                    " steps, and at most %u can be sized, prepared or exported",
                    p->target, p->unfolded_steps, MAX_UNFOLDED_STEPS);
    return ACCY_OK;
}

accy_status survey_shapes(struct survey *survey, accy_pipeline *p, const accy_pipeline_args *greatest) {
    accy_pipeline_args args;
    struct bounds bounds;
    struct facts facts;
    TRY(read_scalars(p, greatest, survey->device, &args, &bounds.frame, survey->error));
    bounds.frame.multiprocessors.low = 1; /* a stream may have any share of them */
    TRY(check_unfolded(p, survey->error));
    for (uint32_t i = 0; i < p->scalar_count; i++)
        bounds.frame.scalars[i].low = 0;
    facts.count = 0;
    facts.contradict = false;
    bounds_start(&bounds, &facts);
    return survey_pipeline(survey, &bounds, 0);
}

/* A run trusts the latest sizing where it can. Neither waits for the lock, which another thread may hold
 * while it compiles. */
static void remember_sizing(accy_pipeline *p, const uint64_t *greatest, uint64_t bytes) {
    if (pthread_mutex_trylock(&p->registry->lock))
        return;
    p->sized.known = true;
    p->sized.bytes = bytes;
    for (uint32_t i = 0; i < p->scalar_count; i++)
        p->sized.greatest[i] = greatest[i];
    pthread_mutex_unlock(&p->registry->lock);
}

/* The latest size, if it was for these very scalars or, unless `exactly`, for greater ones. */
static bool recall_sizing(accy_pipeline *p, const uint64_t *scalars, bool exactly, uint64_t *bytes) {
    if (pthread_mutex_trylock(&p->registry->lock))
        return false;
    bool serves = p->sized.known;
    for (uint32_t i = 0; i < p->scalar_count; i++)
        serves =
            serves && (exactly ? scalars[i] == p->sized.greatest[i] : scalars[i] <= p->sized.greatest[i]);
    if (serves)
        *bytes = p->sized.bytes;
    pthread_mutex_unlock(&p->registry->lock);
    return serves;
}

accy_status accy_pipeline_workspace(accy_pipeline *p, const accy_pipeline_args *greatest, uint64_t *bytes,
                                    accy_error *error) {
    struct survey survey = {.error = error};
    accy_pipeline_args args;
    if (!bytes)
        return fail(error, ACCY_ERR_ARGUMENT, "the place for the workspace's size is NULL");
    TRY(read_arguments(p, greatest, &args, error));
    if (recall_sizing(p, args.scalars, true, bytes))
        return ACCY_OK;
    TRY(survey_shapes(&survey, p, &args));
    TRY(with_slack(survey.workspace, bytes, error));
    remember_sizing(p, args.scalars, *bytes);
    return ACCY_OK;
}

accy_status check_workspace(accy_pipeline *p, const accy_pipeline_args *args, uint64_t used,
                            accy_error *error) {
    uint64_t needed = 0, given = args->workspace ? args->workspace_bytes : 0;
    if (!recall_sizing(p, args->scalars, false, &needed) || given < needed)
        TRY(accy_pipeline_workspace(p, args, &needed, error));
    needed = max_u64(needed, used); /* so that memory is safe even if two symbols collide */
    if (given >= needed)
        return ACCY_OK;
    return fail(error, ACCY_ERR_WORKSPACE,
                "the workspace %s %" PRIu64 " bytes, and this shape needs %" PRIu64,
                args->workspace ? "has" : "is NULL, so it has", given, needed);
}

static accy_status load_kernel(struct survey *survey, const accy_pipeline *p, const struct step *step) {
    (void)p;
    return step->kind == STEP_LAUNCH ? artifact_load(step->links->artifact, survey->error) : ACCY_OK;
}

accy_status accy_pipeline_prepare(accy_pipeline *p, const accy_pipeline_args *greatest, accy_error *error) {
    struct survey survey = {.reach = load_kernel, .error = error};
    TRY(pipeline_enter(p, &survey.device, error));
    accy_status status = survey_shapes(&survey, p, greatest);
    survey.device->ops->leave(survey.device);
    return status;
}
