/* A plan is one pipeline that serves every shape of its problem. */
#include "engine/tuning.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

static accy_status describe(accy_plan *plan, const accy_tuning *tuning, accy_error *error) {
    plan->pipeline = start_solution(plan->registry, plan->problem, "plan");
    describe_solution(plan->pipeline, plan->problem);
    TRY(pipeline_seal(plan->pipeline, error));
    if (!tuning || plan->problem->structure)
        return ACCY_OK;
    accy_pipeline *tuned = start_solution(plan->registry, plan->problem, "plan");
    if (call_winners(tuned, tuning, plan->problem)) {
        plan->untuned = plan->pipeline;
        plan->pipeline = tuned;
    }
    return pipeline_seal(tuned, error);
}

accy_status plan_create(struct device *device, const struct policy *policy, const accy_tuning *tuning,
                        const accy_problem *problem, accy_plan **plan, accy_error *error) {
    if (!plan)
        return fail(error, ACCY_ERR_ARGUMENT, "the place for the plan is NULL");
    *plan = NULL;
    accy_plan *made = calloc(1, sizeof *made);
    if (!made)
        return out_of_memory(error);
    accy_status status = registry_create(device, &made->registry, error);
    if (!status)
        made->registry->policy = policy;
    status = status ? status : problem_resolve(problem, &made->registry->arena, &made->problem, error);
    status = status ? status : describe(made, tuning, error);
    if (status)
        accy_plan_destroy(made);
    else
        *plan = made;
    return status;
}

accy_status plan_create_once(struct device *device, const struct policy *policy, const accy_problem *problem,
                             accy_plan *_Atomic *plan, accy_error *error) {
    accy_plan *made = NULL, *none = NULL;
    if (!*plan)
        TRY(plan_create(device, policy, NULL, problem, &made, error));
    if (made && !atomic_compare_exchange_strong(plan, &none, made))
        accy_plan_destroy(made);
    return ACCY_OK;
}

accy_status accy_plan_create(accy_context *context, const accy_problem *problem, accy_plan **plan,
                             accy_error *error) {
    if (!context)
        return plan_create(NULL, NULL, NULL, problem, plan, error);
    TRY(plan_create(context->device, policy_for(context->device->info.arch), context->tuning, problem, plan,
                    error));
    accy_plan *made = *plan;
    if ((*plan = share_plan(context, made)) != made)
        accy_plan_destroy(made);
    return ACCY_OK;
}

void accy_plan_destroy(accy_plan *plan) {
    if (!plan || !release_plan(plan))
        return;
    accy_plan_destroy(plan->anywhere);
    accy_plan_destroy(plan->for_pieces);
    accy_registry_destroy(plan->registry);
    free(plan);
}

/* Copies the arguments, and fills in the shape's defaults. */
static accy_status read_shape(const accy_plan *plan, const accy_args *theirs, accy_args *args,
                              accy_error *error) {
    if (!plan)
        return fail(error, ACCY_ERR_ARGUMENT, "the plan is NULL");
    TRY(read_sized(args, sizeof *args, theirs, "accy_args", error));
    if (args->reserved)
        return fail(error, ACCY_ERR_ARGUMENT, "accy_args.reserved must be 0");
    const accy_problem *problem = plan->problem;
    if (problem->layout == ACCY_FLAT && args->rows > 1)
        return fail(error, ACCY_ERR_ARGUMENT, "a flat problem has one row, not %" PRIu64 ": set its layout",
                    args->rows);
    args->rows = problem->layout == ACCY_FLAT ? 1 : args->rows;
    args->k = has_trait(problem, HAS_K) ? args->k : 0;
    if (problem->flags & ACCY_CLAMP_K)
        args->k = min_u64(args->k, args->n);
    args->stride = args->stride ? args->stride : args->n;
    args->out_stride = args->out_stride                 ? args->out_stride
                       : has_trait(problem, GIVES_K)    ? args->k
                       : problem->flags & ACCY_IN_PLACE ? args->stride
                                                        : args->n;
    return ACCY_OK;
}

static accy_status tie_in_place(const void *in, void **out, const char *what, accy_error *error) {
    if (*out && *out != in)
        return fail(error, ACCY_ERR_ARGUMENT, "in place, the output %s must be NULL or the input", what);
    *out = (void *)in;
    return ACCY_OK;
}

accy_status plan_arguments(const accy_plan *plan, const accy_args *args, struct port_values *values,
                           accy_error *error) {
    accy_args ours;
    accy_column columns[ACCY_MAX_KEYS] = {{0}};
    TRY(read_shape(plan, args, &ours, error));
    const accy_problem *problem = plan->problem;
    bool in_place = problem->flags & ACCY_IN_PLACE;
    if (ours.memory_limit)
        return fail(error, ACCY_ERR_ARGUMENT, "memory_limit is only for a run on host arrays");
    for (uint32_t i = 0; ours.keys && i < problem->key_count; i++) {
        TRY(read_sized(&columns[i], sizeof *columns, sized_element(ours.keys, i), "accy_column", error));
        if (in_place && writes_keys(problem))
            TRY(tie_in_place(columns[i].in, &columns[i].out, "keys", error));
    }
    if (in_place && problem->value_bytes)
        TRY(tie_in_place(ours.values_in, &ours.values_out, "values", error));
    return port_values(problem, &ours, columns, values, error);
}

/* Of the rules of a shape, only its limit holds for a greatest one. */
static accy_status shape_arguments(const accy_plan *plan, const accy_args *greatest,
                                   struct port_values *values, accy_error *error) {
    accy_args ours;
    accy_pipeline_args scalars;
    struct frame frame;
    TRY(read_shape(plan, greatest, &ours, error));
    TRY(port_values(plan->problem, &ours, NULL, values, error));
    TRY(read_scalars(plan->pipeline, &values->args, NULL, &scalars, &frame, error));
    frame_evaluate(&frame, 1, plan->pipeline->steps->node + 1u);
    return check_requirement(&frame, plan->pipeline->steps, error);
}

accy_status accy_plan_workspace(accy_plan *plan, const accy_args *greatest, uint64_t *bytes,
                                accy_error *error) {
    struct port_values values;
    TRY(shape_arguments(plan, greatest, &values, error));
    TRY(accy_pipeline_workspace(plan->pipeline, &values.args, bytes, error));
    if (!plan->registry->device)
        return ACCY_OK;
    uint64_t anywhere = 0;
    TRY(plan_create_once(NULL, NULL, plan->problem, &plan->anywhere, error));
    TRY(accy_pipeline_workspace(plan->anywhere->pipeline, &values.args, &anywhere, error));
    *bytes = max_u64(*bytes, anywhere);
    return ACCY_OK;
}

accy_status accy_plan_prepare(accy_plan *plan, const accy_args *greatest, accy_error *error) {
    struct port_values values;
    TRY(shape_arguments(plan, greatest, &values, error));
    if (plan->untuned)
        TRY(accy_pipeline_prepare(plan->untuned, &values.args, error));
    return accy_pipeline_prepare(plan->pipeline, &values.args, error);
}

/* A run past a limit or its workspace is refused before it writes anything, so it can be tried again without
 * the table. A workspace that was sized with no context knows of no table. */
static accy_status run(accy_plan *plan, const accy_args *args,
                       accy_status (*run_pipeline)(accy_pipeline *, const accy_pipeline_args *, accy_error *),
                       accy_error *error) {
    struct port_values values;
    TRY(plan_arguments(plan, args, &values, error));
    if (!plan->untuned)
        return run_pipeline(plan->pipeline, &values.args, error);
    accy_error cause;
    accy_status status = run_pipeline(plan->pipeline, &values.args, &cause);
    if (status == ACCY_ERR_LIMIT || status == ACCY_ERR_WORKSPACE)
        return run_pipeline(plan->untuned, &values.args, error);
    return status ? pass_error(error, &cause) : ACCY_OK;
}

accy_status accy_plan_run(accy_plan *plan, const accy_args *args, accy_error *error) {
    return run(plan, args, accy_pipeline_run, error);
}

static accy_status bytes_to_run_whole(accy_plan *plan, const accy_args *args, uint64_t *bytes,
                                      accy_error *error) {
    struct port_values values;
    TRY(plan_arguments(plan, args, &values, error));
    return pipeline_host_bytes(plan->pipeline, &values.args, bytes, error);
}

/* Only an attempt tells how much memory the device has to spare, so each failure halves the next. */
static accy_status run_within(accy_plan *plan, const accy_args *args, uint64_t limit, accy_error *error) {
    enum { LEAST_ATTEMPT = 1 << 18 };
    accy_error cause;
    uint64_t bytes = 0;
    if (limit)
        TRY(bytes_to_run_whole(plan, args, &bytes, error));
    if (bytes > limit && !sorts_in_pieces(plan->problem))
        return fail(error, ACCY_ERR_MEMORY,
                    "the memory limit is %" PRIu64 " bytes, and the run needs %" PRIu64
                    "; only a sort of fixed-width keys, with no forced structure, is done in pieces",
                    limit, bytes);
    accy_status status =
        bytes > limit ? sort_in_pieces(plan, args, bytes = min_u64(limit, MOST_BYTES_FOR_PIECES), &cause)
                      : run(plan, args, accy_pipeline_run_host, &cause);
    if (status == ACCY_ERR_MEMORY && sorts_in_pieces(plan->problem) && !limit)
        TRY(bytes_to_run_whole(plan, args, &bytes, error));
    while (status == ACCY_ERR_MEMORY && sorts_in_pieces(plan->problem) &&
           (bytes = min_u64(bytes / 2, MOST_BYTES_FOR_PIECES)) >= LEAST_ATTEMPT)
        status = sort_in_pieces(plan, args, bytes, &cause);
    return status ? pass_error(error, &cause) : ACCY_OK;
}

accy_status accy_plan_run_host(accy_plan *plan, const accy_args *args, accy_error *error) {
    accy_args ours;
    uint32_t status = 0;
    TRY(read_shape(plan, args, &ours, error));
    TRY(check_disjoint(plan->problem, &ours, error));
    if (!ours.status && may_flag(plan->problem))
        ours.status = &status;
    uint64_t limit = ours.memory_limit;
    ours.memory_limit = 0;
    return run_within(plan, &ours, limit, error);
}
