/* A plan is one pipeline that serves every shape of its problem. */
#include "engine/tuning.h"

#include <inttypes.h>
#include <stdlib.h>

static accy_pipeline *start_pipeline(const accy_plan *plan) {
    const accy_problem *problem = plan->problem;
    accy_pipeline *p = problem_pipeline(plan->registry, problem, "plan", 1);
    if (p) {
        p->strict = true;
        p->writes_whole_results = problem->layout == ACCY_FLAT && !problem->count_type &&
                                  !(problem->flags & ACCY_ROW_K) && problem->operation != ACCY_SELECT &&
                                  problem->operation != ACCY_UNIQUE;
    }
    accy_pipeline_fill(p, 0, "status");
    return p;
}

static accy_status describe(accy_plan *plan, const accy_tuning *tuning, accy_error *error) {
    const struct structure *structure = NULL;
    TRY(structure_for(plan->problem, &structure, error));
    /* Described in place, since each level of calls costs every run some time. */
    plan->pipeline = start_pipeline(plan);
    if (!pipeline_failed(plan->pipeline))
        structure->describe(plan->pipeline, plan->problem);
    TRY(pipeline_seal(plan->pipeline, error));
    if (!tuning || plan->problem->structure)
        return ACCY_OK;
    accy_pipeline *tuned = start_pipeline(plan);
    if (call_winners(tuned, tuning, plan->problem)) {
        plan->untuned = plan->pipeline;
        plan->pipeline = tuned;
    }
    return pipeline_seal(tuned, error);
}

accy_status accy_plan_create(accy_context *context, const accy_problem *problem, accy_plan **plan,
                             accy_error *error) {
    if (!plan)
        return fail(error, ACCY_ERR_ARGUMENT, "the place for the plan is NULL");
    *plan = NULL;
    accy_plan *made = calloc(1, sizeof *made);
    if (!made)
        return out_of_memory(error);
    accy_status status = accy_registry_create(context, &made->registry, error);
    status = status ? status : problem_resolve(problem, &made->registry->arena, &made->problem, error);
    status = status ? status : describe(made, context ? context->tuning : NULL, error);
    if (status)
        accy_plan_destroy(made);
    else
        *plan = made;
    return status;
}

void accy_plan_destroy(accy_plan *plan) {
    if (plan)
        accy_registry_destroy(plan->registry);
    free(plan);
}

/* Copies the arguments, fills in the shape's defaults and checks its limits. */
static accy_status read_shape(const accy_plan *plan, const accy_args *theirs, accy_args *args,
                              accy_error *error) {
    if (!plan)
        return fail(error, ACCY_ERR_ARGUMENT, "the plan is NULL");
    TRY(read_sized(args, sizeof *args, theirs, "accy_args", error));
    if (args->reserved)
        return fail(error, ACCY_ERR_ARGUMENT, "accy_args.reserved must be 0");
    const accy_problem *problem = plan->problem;
    bool top_k = problem->operation == ACCY_TOP_K, rows = problem->layout == ACCY_ROWS;
    if (problem->layout == ACCY_FLAT && args->rows > 1)
        return fail(error, ACCY_ERR_ARGUMENT, "a flat problem has one row, not %" PRIu64 ": set its layout",
                    args->rows);
    args->rows = problem->layout == ACCY_FLAT ? 1 : args->rows;
    args->k = has_k(problem) ? args->k : 0;
    if (problem->flags & ACCY_CLAMP_K)
        args->k = min_u64(args->k, args->n);
    args->stride = args->stride ? args->stride : args->n;
    args->out_stride = args->out_stride                 ? args->out_stride
                       : top_k                          ? args->k
                       : problem->flags & ACCY_IN_PLACE ? args->stride
                                                        : args->n;
    uint64_t inputs = saturating_mul(args->n, rows ? max_u64(args->rows, 1) : 1);
    if (inputs > MAX_ELEMENTS || args->rows > MAX_ELEMENTS ||
        saturating_mul(args->k, max_u64(args->rows, 1)) > MAX_ELEMENTS)
        return fail(error, ACCY_ERR_LIMIT, "a run takes at most 2^40 elements, rows and results");
    return ACCY_OK;
}

static accy_status check_shape(const accy_problem *problem, const accy_args *args, accy_error *error) {
    bool top_k = problem->operation == ACCY_TOP_K, rows = problem->layout == ACCY_ROWS && args->rows > 1;
    uint64_t out_length = top_k ? args->k : args->n;
    if (top_k && args->k > args->n && problem->layout != ACCY_SEGMENTS)
        return fail(error, ACCY_ERR_ARGUMENT, "k is %" PRIu64 ", and a row has only %" PRIu64 " elements",
                    args->k, args->n);
    if (rows && args->stride < args->n)
        return fail(error, ACCY_ERR_ARGUMENT,
                    "the stride, %" PRIu64 ", is less than a row's %" PRIu64 " elements", args->stride,
                    args->n);
    if ((top_k ? args->rows > 1 : rows) && args->out_stride < out_length)
        return fail(error, ACCY_ERR_ARGUMENT,
                    "out_stride, %" PRIu64 ", is less than a row's %" PRIu64 " results", args->out_stride,
                    out_length);
    if (rows && (problem->flags & ACCY_IN_PLACE) && args->out_stride != args->stride)
        return fail(error, ACCY_ERR_ARGUMENT, "in place, out_stride must equal the stride");
    uint64_t greatest_index = problem->operation == ACCY_SEARCH || !args->n ? args->n : args->n - 1;
    if (problem->index_type &&
        greatest_index > value_mask(problem->index_type) >> type_in(problem->index_type, SIGNED))
        return fail(error, ACCY_ERR_LIMIT, "%s cannot hold the indices of %" PRIu64 " elements",
                    accy_type_name(problem->index_type), args->n);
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
    TRY(check_shape(problem, &ours, error));
    for (uint32_t i = 0; ours.keys && i < problem->key_count; i++) {
        TRY(read_sized(&columns[i], sizeof *columns, sized_element(ours.keys, i), "accy_column", error));
        if (in_place && writes_keys(problem))
            TRY(tie_in_place(columns[i].in, &columns[i].out, "keys", error));
    }
    if (in_place && problem->value_bytes)
        TRY(tie_in_place(ours.values_in, &ours.values_out, "values", error));
    port_values(problem, &ours, columns, values);
    return ACCY_OK;
}

static accy_status shape_arguments(const accy_plan *plan, const accy_args *greatest,
                                   struct port_values *values, accy_error *error) {
    accy_args ours;
    TRY(read_shape(plan, greatest, &ours, error));
    port_values(plan->problem, &ours, NULL, values);
    return ACCY_OK;
}

accy_status accy_plan_workspace(accy_plan *plan, const accy_args *greatest, uint64_t *bytes,
                                accy_error *error) {
    struct port_values values;
    TRY(shape_arguments(plan, greatest, &values, error));
    return accy_pipeline_workspace(plan->pipeline, &values.args, bytes, error);
}

accy_status accy_plan_prepare(accy_plan *plan, const accy_args *greatest, accy_error *error) {
    struct port_values values;
    TRY(shape_arguments(plan, greatest, &values, error));
    if (plan->untuned)
        TRY(accy_pipeline_prepare(plan->untuned, &values.args, error));
    return accy_pipeline_prepare(plan->pipeline, &values.args, error);
}

/* A run past a limit is refused before it writes anything, so it can be tried again without the table. */
static accy_status run(accy_plan *plan, const accy_args *args,
                       accy_status (*run_pipeline)(accy_pipeline *, const accy_pipeline_args *, accy_error *),
                       accy_error *error) {
    struct port_values values;
    TRY(plan_arguments(plan, args, &values, error));
    if (!plan->untuned)
        return run_pipeline(plan->pipeline, &values.args, error);
    accy_error cause;
    accy_status status = run_pipeline(plan->pipeline, &values.args, &cause);
    if (status == ACCY_ERR_LIMIT)
        return run_pipeline(plan->untuned, &values.args, error);
    return status ? pass_error(error, &cause) : ACCY_OK;
}

accy_status accy_plan_run(accy_plan *plan, const accy_args *args, accy_error *error) {
    return run(plan, args, accy_pipeline_run, error);
}

accy_status accy_plan_run_host(accy_plan *plan, const accy_args *args, accy_error *error) {
    return run(plan, args, accy_pipeline_run_host, error);
}
