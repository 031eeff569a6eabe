/* Follows the flow of data through the steps. Conditions and choices count in the pipeline's favour: what
 * depends on the scalars' values is the oracle's to catch. */
#include "pipeline/pipeline.h"

static const char *first_name(const accy_pipeline *p, uint64_t roots) {
    return p->buffers[__builtin_ctzll(roots)].name;
}

static accy_status validate_stage(accy_pipeline *p, struct step *step, uint64_t *written, accy_error *error) {
    const struct links *links = NULL;
    uint64_t writes = 0;
    if (step->callee)
        TRY(accy_pipeline_validate(step->callee, error));
    TRY(step_links(p, step, &links, error));
    for (const struct binding *binding = links->bindings; binding < links->bindings + links->count;
         binding++) {
        uint64_t roots = p->nodes[binding->node].roots;
        accy_access access = binding->param.access;
        if ((access == ACCY_READ || access == ACCY_UPDATE) && !(roots & *written))
            return fail(error, ACCY_ERR_PIPELINE, "%s: argument %s reads %s before it is written",
                        stage_text(p, step).text, binding->param.name, first_name(p, roots));
        writes |= access >= ACCY_WRITE ? roots : 0;
    }
    *written |= writes;
    return ACCY_OK;
}

accy_status accy_pipeline_validate(accy_pipeline *p, accy_error *error) {
    TRY(pipeline_seal(p, error));
    if (p->valid)
        return ACCY_OK;
    uint64_t written = 0, results = 0;
    for (uint32_t i = 0; i < p->buffer_count; i++) {
        written |= (uint64_t)(p->buffers[i].role == ACCY_OPERAND) << i;
        results |= (uint64_t)(p->buffers[i].role == ACCY_RESULT && !p->buffers[i].optional) << i;
    }
    for (uint32_t at = 0; at < p->step_count; at++) {
        struct step *step = &p->steps[at];
        if (step->kind == STEP_FILL)
            written |= p->nodes[step->node].roots;
        else if (is_stage(step))
            TRY(validate_stage(p, step, &written, error));
    }
    if (results & ~written)
        return fail(error, ACCY_ERR_PIPELINE, "%s: result %s is never written", p->target,
                    first_name(p, results & ~written));
    p->valid = true;
    return ACCY_OK;
}
