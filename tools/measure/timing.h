/* Times work on a device. */
#ifndef ACCY_TIMING_H
#define ACCY_TIMING_H

#include "workload.h"

struct timing {
    double seconds; /* the median of the samples */
    uint32_t samples;
};
/* Warms up, then times runs by the device's events for about `budget` seconds. */
accy_status time_work(accy_context *context, accy_status (*work)(void *user, accy_error *error), void *user,
                      double budget, struct timing *timing, accy_error *error);
/* Times a copy on the device that reads and writes this many bytes in all. */
accy_status time_copy(accy_context *context, uint64_t traffic, double budget, struct timing *timing,
                      accy_error *error);
/* Plans the trial with the structure, which may be NULL, spoils its results and times its runs. */
accy_status trial_time(struct trial *trial, const char *structure, double budget, struct timing *timing,
                       accy_error *error);
/* Sorts the samples. */
double median(double *samples, uint32_t count);

#endif
