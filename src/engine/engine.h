/* Contexts and plans. */
#ifndef ACCY_ENGINE_H
#define ACCY_ENGINE_H

#include "families/families.h"

struct accy_context {
    struct device *device;
    accy_tuning *tuning;               /* NULL without a table */
    pthread_mutex_t lock;              /* of the next two */
    accy_plan *sort_plans[TYPE_COUNT]; /* accy_sort's, by type */
    uint32_t sorts_running;
    pthread_mutex_t plans_lock; /* of the next, and of their `users` */
    void *plans;                /* a tree, for tsearch */
};

struct accy_plan {
    accy_registry *registry;
    const accy_problem *problem;
    accy_pipeline *pipeline;
    /* With a tuned pipeline, the one without the table: a winner's limit may lie inside its bucket. */
    accy_pipeline *untuned;
    accy_context *context; /* that shares it out, or NULL */
    uint64_t users;
    accy_plan *_Atomic anywhere;   /* the same for every policy, once a workspace has been asked for */
    accy_plan *_Atomic for_pieces; /* once a sort has not fitted the device */
};

/* All but the problem may be NULL; no policy stands for them all. */
accy_status plan_create(struct device *device, const struct policy *policy, const accy_tuning *tuning,
                        const accy_problem *problem, accy_plan **plan, accy_error *error);
/* Gives the context's plan for the same problem, which may be this new one, and counts one more user. */
accy_plan *share_plan(accy_context *context, accy_plan *made);
/* Counts one less, and gives whether the plan is now to be freed. */
bool release_plan(accy_plan *plan);
/* Leaves a plan that is already there, or that another thread puts there meanwhile. */
accy_status plan_create_once(struct device *device, const struct policy *policy, const accy_problem *problem,
                             accy_plan *_Atomic *plan, accy_error *error);

/* Larger batches would be no faster, and pinning their memory takes time. */
#define MOST_BYTES_FOR_PIECES (UINT64_C(1) << 30)
bool sorts_in_pieces(const accy_problem *problem);
/* On host arrays, with at most `limit` bytes on the device. The arguments must have been checked. */
accy_status sort_in_pieces(accy_plan *plan, const accy_args *args, uint64_t limit, accy_error *error);

/* Of segments whose offsets are on the host. Bad offsets are left for the device to find. */
accy_status check_disjoint(const accy_problem *problem, const accy_args *args, accy_error *error);

/* Checks a run's shape and buffers, and turns them into the arguments of the plan's pipeline. */
accy_status plan_arguments(const accy_plan *plan, const accy_args *args, struct port_values *values,
                           accy_error *error);

#endif
