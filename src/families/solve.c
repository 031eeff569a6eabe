/* From a problem to the pipeline that solves it. */
#include "families/families.h"

static void describe(accy_pipeline *p, const accy_problem *problem, const struct structure *structure) {
    if (problem->count_type && problem->layout == ACCY_SEGMENTS && !has_trait(problem, TAKES_COMBINE))
        describe_counted_segments(p, problem);
    else
        (has_long_keys(problem) ? describe_long_keys : structure->describe)(p, problem);
}

static void call_resolved(accy_pipeline *p, const accy_problem *problem, const char *arguments) {
    const struct structure *structure = NULL;
    if (pipeline_failed(p) || structure_for(problem, &structure, &p->error))
        return;
    accy_pipeline *callee = problem_pipeline(p->registry, problem, structure->name);
    if (!pipeline_failed(callee))
        describe(callee, problem, structure);
    accy_pipeline_call(p, callee, "%s", arguments);
}

void call_structure(accy_pipeline *p, const accy_problem *problem, const char *structure,
                    const char *arguments, ...) {
    accy_problem named = *problem;
    va_list args;
    va_start(args, arguments);
    const char *text = pipeline_vtext(p, arguments, args);
    va_end(args);
    named.structure = structure;
    if (!pipeline_failed(p) && !problem_resolve(&named, &p->registry->arena, &problem, &p->error))
        call_resolved(p, problem, text);
}

accy_pipeline *start_solution(accy_registry *registry, const accy_problem *problem, const char *name) {
    accy_pipeline *p = problem_pipeline(registry, problem, name);
    if (p) {
        p->strict = true;
        p->writes_whole_results = writes_whole_results(problem);
    }
    require_shape(p, problem);
    if (!(problem->flags & ACCY_KEEP_STATUS))
        accy_pipeline_fill(p, 0, "status");
    return p;
}

void describe_solution(accy_pipeline *p, const accy_problem *problem) {
    const struct structure *structure = NULL;
    if (pipeline_failed(p) || structure_for(problem, &structure, &p->error))
        return;
    /* In place where it can be, since each level of calls costs every run some time. */
    if (policy_of(p)) {
        describe(p, problem, structure);
        return;
    }
    for (uint32_t i = 0; (p->registry->policy = policy_at(i)); i++) {
        call_resolved(p, problem, "");
        if (!pipeline_failed(p))
            p->steps[p->step_count - 1].policy = policy_at(i);
    }
}

accy_status accy_pipeline_for_problem(accy_registry *registry, const accy_problem *problem,
                                      accy_pipeline **pipeline, accy_error *error) {
    if (!registry || !pipeline)
        return fail(error, ACCY_ERR_ARGUMENT, "the registry or the place for the pipeline is NULL");
    *pipeline = NULL;
    TRY(problem_resolve(problem, &registry->arena, &problem, error));
    accy_pipeline *p = start_solution(registry, problem, "problem");
    if (problem->flags & ACCY_CLAMP_K) {
        accy_pipeline *clamped = problem_pipeline(registry, problem, "clamped");
        describe_solution(clamped, problem);
        accy_pipeline_call(p, clamped, "k = min(k, n)");
    } else {
        describe_solution(p, problem);
    }
    TRY(pipeline_seal(p, error));
    *pipeline = p;
    return ACCY_OK;
}
