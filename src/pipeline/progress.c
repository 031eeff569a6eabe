/* Estimates how far a run on the oracle has got. A launch is taken to cost as much as its largest buffer. */
#include "pipeline/pipeline.h"

#define LEAST_ADVANCE 0.001

static double cost_of(const struct stage *stage) {
    uint64_t largest = 0;
    for (uint32_t i = 0; stage->artifact && i < stage->artifact->kernel->param_count; i++)
        largest = max_u64(largest, stage->args[i].bytes);
    return (double)largest;
}

static accy_status add_cost(void *user, const struct stage *stage, accy_error *error) {
    (void)error;
    ((struct run_progress *)user)->total += cost_of(stage);
    return ACCY_OK;
}

static void report(void *user, double of_stage) {
    struct run_progress *p = user;
    double share = (p->done + of_stage * p->current) / p->total;
    if (share < p->reported + LEAST_ADVANCE && (share < 1 || p->reported >= 1))
        return;
    p->reported = share;
    p->device->progress(p->device->progress_user, share, (wall_seconds() - p->start) * (1 - share) / share);
}

static accy_status follow(void *user, struct stage *stage, accy_error *error) {
    struct run_progress *p = user;
    p->start = p->done ? p->start : wall_seconds();
    if (!(p->current = cost_of(stage)))
        return stage_enqueue(stage, error);
    TRY(oracle_device_launch(stage->device, stage->artifact->module, stage->blocks, stage->args,
                             (struct follower){report, p}, error));
    report(p, 1);
    p->done += p->current;
    return ACCY_OK;
}

struct observer progress_observer(struct run_progress *progress, const struct device *device) {
    *progress = (struct run_progress){device};
    return device && device->progress ? (struct observer){add_cost, follow, progress} : (struct observer){0};
}
