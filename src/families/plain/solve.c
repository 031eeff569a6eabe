/* accy's own operations as steps of a user's pipeline. */
#include "families/blocks/ports.h"
#include "families/families.h"

#include <inttypes.h>

/* What a plan checks of a run's shape. */
static void require_shape(accy_pipeline *p, const accy_problem *problem) {
    bool top_k = problem->operation == ACCY_TOP_K;
    accy_pipeline_require(p, "a run takes at most 2^40 elements, rows and results",
                          "max(max(total, rows), %s) <= %" PRIu64, top_k ? "rows * k" : "k",
                          UINT64_C(1) << 40);
    if (top_k && problem->layout != ACCY_SEGMENTS && !(problem->flags & ACCY_CLAMP_K))
        accy_pipeline_require(p, "k is more than a row's elements", "k <= n");
    if (problem->layout != ACCY_FLAT)
        accy_pipeline_require(p, "a stride is less than its row",
                              "rows < 2 || (stride >= n && out_stride >= k)");
    if (problem->layout == ACCY_ROWS && (problem->flags & ACCY_IN_PLACE))
        accy_pipeline_require(p, "in place, out_stride must equal the stride",
                              "rows < 2 || out_stride == stride");
    if (problem->index_type)
        accy_pipeline_require(p, "the index type cannot hold the indices of so many elements",
                              "n - %d <= %" PRIu64, problem->operation != ACCY_SEARCH,
                              value_mask(problem->index_type) >> type_in(problem->index_type, SIGNED));
}

accy_status accy_pipeline_for_problem(accy_registry *registry, const accy_problem *problem,
                                      accy_pipeline **pipeline, accy_error *error) {
    if (!registry || !pipeline)
        return fail(error, ACCY_ERR_ARGUMENT, "the registry or the place for the pipeline is NULL");
    *pipeline = NULL;
    TRY(problem_resolve(problem, &registry->arena, &problem, error));
    accy_pipeline *p = problem_pipeline(registry, problem, "problem", 1);
    if (!p)
        return out_of_memory(error);
    p->strict = true;
    require_shape(p, problem);
    accy_pipeline_fill(p, 0, "status");
    call_structure(p, problem, problem->structure, problem->flags & ACCY_CLAMP_K ? "k = min(k, n)" : "");
    TRY(pipeline_seal(p, error));
    *pipeline = p;
    return ACCY_OK;
}
