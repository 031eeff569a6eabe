#include "timing.h"

#include "engine/engine.h"

#include <stdlib.h>

enum { LEAST_SAMPLES = 3, MOST_SAMPLES = 101 };

static int compare_doubles(const void *x, const void *y) {
    return (*(const double *)x > *(const double *)y) - (*(const double *)x < *(const double *)y);
}

double median(double *samples, uint32_t count) {
    qsort(samples, count, sizeof *samples, compare_doubles);
    return samples[count / 2];
}

static accy_status take_samples(struct device *device, accy_status (*work)(void *user, accy_error *error),
                                void *user, double budget, struct timing *timing, accy_error *error) {
    double samples[MOST_SAMPLES];
    /* The first run compiles kernels, and the next ones raise an idle GPU's clock. */
    TRY(device->ops->time(device, NULL, work, user, samples, error));
    for (double end = wall_seconds() + budget / 4; wall_seconds() < end;)
        TRY(device->ops->time(device, NULL, work, user, samples, error));
    uint32_t count = 0;
    for (double end = wall_seconds() + budget;
         count < LEAST_SAMPLES || (count < MOST_SAMPLES && wall_seconds() < end); count++)
        TRY(device->ops->time(device, NULL, work, user, &samples[count], error));
    *timing = (struct timing){median(samples, count), count};
    return ACCY_OK;
}

accy_status time_work(accy_context *context, accy_status (*work)(void *user, accy_error *error), void *user,
                      double budget, struct timing *timing, accy_error *error) {
    struct device *device = context->device;
    TRY(device->ops->enter(device, error));
    accy_status status = take_samples(device, work, user, budget, timing, error);
    device->ops->leave(device);
    return status;
}

accy_status trial_time(struct trial *trial, const char *structure, double budget, struct timing *timing,
                       accy_error *error) {
    TRY(trial_plan(trial, structure, error));
    TRY(trial_clear(trial, error));
    return time_work(trial->context, trial_run, trial, budget, timing, error);
}

struct copy {
    struct device *device;
    void *to, *from;
    uint64_t bytes;
};

static accy_status fill_source(void *user, accy_error *error) {
    const struct copy *copy = user;
    return copy->device->ops->fill(copy->device, copy->from, 0x5a, copy->bytes, NULL, error);
}

static accy_status enqueue_copy(void *user, accy_error *error) {
    const struct copy *copy = user;
    return copy->device->ops->copy(copy->device, COPY_ON_DEVICE, copy->to, copy->from, copy->bytes, NULL,
                                   error);
}

accy_status time_copy(accy_context *context, uint64_t traffic, double budget, struct timing *timing,
                      accy_error *error) {
    struct copy copy = {context->device, .bytes = ceil_div(traffic, 2)};
    accy_status status = accy_alloc(context, copy.bytes, &copy.from, error);
    status = status ? status : accy_alloc(context, copy.bytes, &copy.to, error);
    status = status ? status : time_work(context, fill_source, &copy, 0, timing, error);
    status = status ? status : time_work(context, enqueue_copy, &copy, budget, timing, error);
    accy_free(context, copy.from);
    accy_free(context, copy.to);
    return status;
}
