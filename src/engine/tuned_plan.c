/* Turns a table's winners into branches of a plan's pipeline, so that a run looks nothing up. */
#include "engine/tuning.h"
#include "families/sort/sort.h"

#include <inttypes.h>

enum {
    NODES_PER_BRANCH = 64,     /* at most, with those that the last branch needs */
    WORKSPACE_SLACK = 64 << 10 /* for counters and tables that do not grow with n */
};

static const char *const extent_names[EXTENTS] = {"rows", "k", "n"};

/* Neighbouring buckets of n that have one winner. */
struct branch {
    const struct record *first, *last;
};

static accy_status workspace_of(const accy_problem *problem, const char *structure, const uint64_t *extents,
                                uint64_t *bytes, accy_error *error) {
    accy_problem named = *problem;
    accy_args shape = {sizeof shape, .n = extents[EXTENT_N], .rows = extents[EXTENT_ROWS],
                       .k = extents[EXTENT_K]};
    accy_plan *plan = NULL;
    named.structure = structure;
    TRY(accy_plan_create(NULL, &named, &plan, error));
    accy_status status = accy_plan_workspace(plan, &shape, bytes, error);
    accy_plan_destroy(plan);
    return status;
}

/* What the API promises for a sort: a copy of keys and payload, and half a byte for each key. */
static uint64_t promised_workspace(const accy_problem *problem, const uint64_t *extents) {
    uint64_t elements =
        saturating_mul(extents[EXTENT_N], problem->layout == ACCY_ROWS ? extents[EXTENT_ROWS] : 1);
    return problem->operation == ACCY_SORT ? saturating_mul(elements, 2 * spare_bytes(problem) + 1) / 2 : 0;
}

accy_status check_frugal(const accy_problem *problem, const char *structure, const uint64_t *extents,
                         accy_error *error) {
    uint64_t needed = 0, by_default = 0;
    TRY(workspace_of(problem, structure, extents, &needed, error));
    if (needed <= promised_workspace(problem, extents) + WORKSPACE_SLACK)
        return ACCY_OK;
    TRY(workspace_of(problem, "auto", extents, &by_default, error));
    return needed <= by_default + WORKSPACE_SLACK
               ? ACCY_OK
               : fail(error, ACCY_ERR_LIMIT, "it needs more workspace than a plan may ask for");
}

/* A winner is followed only if it is current, takes this very problem, and is frugal. */
static accy_status check_usable(struct stamps *known, const accy_problem *problem,
                                const struct record *winner) {
    for (int i = 0; i < EXTENTS; i++)
        if (!has_extent(problem, i) && winner->extents[i] != (i == EXTENT_ROWS))
            return ACCY_ERR_NO_MATCH;
    TRY(check_current(known, problem, winner, NULL));
    return check_frugal(problem, winner->structure, winner->extents, NULL);
}

static bool extends(const struct branch *branch, const struct record *winner) {
    struct record next = *branch->last;
    next.extents[EXTENT_N] *= 2;
    return !compare_keys(&next, winner) && same_text(next.structure, winner->structure);
}

static void add_branch(accy_pipeline *p, const accy_problem *problem, const struct branch *branch,
                       uint32_t number) {
    const char *condition = "";
    for (int i = 0; i < EXTENTS; i++)
        if (has_extent(problem, i))
            condition = pipeline_text(
                p, "%s%s%s > %" PRIu64 " && %s <= %" PRIu64, condition, *condition ? " && " : "",
                extent_names[i], branch->first->extents[i] / 2, extent_names[i], branch->last->extents[i]);
    accy_pipeline_define(p, numbered_name("in_branch", number).text, "%s", condition);
    accy_pipeline_define(p, numbered_name("tuned", number).text, "%s + in_branch%u",
                         number > 1 ? numbered_name("tuned", number - 1).text : "0", number);
    ACCY_WHEN (p, "in_branch%u", number) {
        call_structure(p, problem, branch->last->structure, "");
    }
}

static bool has_room(const accy_pipeline *p) {
    return !pipeline_failed(p) && p->node_count + 2 * NODES_PER_BRANCH <= MAX_NODES;
}

bool call_winners(accy_pipeline *p, const accy_tuning *tuning, const accy_problem *problem) {
    struct subject subject;
    struct branch branch = {0};
    struct stamps known = {0};
    uint32_t branches = 0;
    if (pipeline_failed(p))
        return false;
    name_subject(&p->registry->device->info, problem, &subject);
    for (const struct record *winner = tuning->winners; winner && has_room(p); winner = winner->next) {
        if (!same_text(winner->device, subject.device) || !same_text(winner->problem, subject.problem) ||
            same_text(winner->structure, "auto") || (branch.last && !compare_keys(branch.last, winner)))
            continue;
        accy_status status = check_usable(&known, problem, winner);
        if (status == ACCY_ERR_MEMORY)
            pipeline_fail(p, status, "out of host memory");
        if (status)
            continue;
        if (branch.last && !extends(&branch, winner)) {
            add_branch(p, problem, &branch, ++branches);
            branch.first = NULL;
        }
        branch = (struct branch){branch.first ? branch.first : winner, winner};
    }
    if (!branch.last)
        return false;
    add_branch(p, problem, &branch, ++branches);
    ACCY_WHEN (p, "!tuned%u", branches) {
        call_structure(p, problem, NULL, "");
    }
    return true;
}
