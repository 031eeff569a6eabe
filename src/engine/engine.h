/* Contexts and plans. */
#ifndef ACCY_ENGINE_H
#define ACCY_ENGINE_H

#include "families/blocks/ports.h"
#include "families/families.h"

#define MAX_ELEMENTS (UINT64_C(1) << 40)

struct accy_context {
    struct device *device;
    accy_tuning *tuning;              /* NULL without a table */
    pthread_mutex_t lock;             /* of the next two */
    accy_plan *sort_plans[ACCY_PRED]; /* accy_sort's, by type */
    uint32_t sorts_running;
};

struct accy_plan {
    accy_registry *registry;
    const accy_problem *problem;
    accy_pipeline *pipeline;
    /* With a tuned pipeline, the one without the table: a winner's limit may lie inside its bucket. */
    accy_pipeline *untuned;
};

/* Checks a run's shape and buffers, and turns them into the arguments of the plan's pipeline. */
accy_status plan_arguments(const accy_plan *plan, const accy_args *args, struct port_values *values,
                           accy_error *error);

#endif
