/* The named problems and inputs that `accy bench`, `accy tune` and the programs of bench/ measure. */
#ifndef ACCY_WORKLOAD_H
#define ACCY_WORKLOAD_H

#include <accy/accy.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Where each result came from, as a u32. A payload is its element's position in the row. */
enum positions { NO_POSITIONS, AS_VALUES, AS_INDICES, ONLY_INDICES };

struct workload {
    const char *name;
    accy_operation operation; /* a top-k is of the largest, and a scan is an exclusive sum */
    accy_type type;
    uint32_t distribution;
    enum positions positions;
    uint64_t n;
    uint64_t rows; /* 0 for a flat array */
    uint64_t k;
};

/* NULL past the last, or if there is none. */
const struct workload *workload_at(uint32_t index);
const struct workload *workload_find(const char *name);
/* With about `factor` times the elements: more rows if it has rows, else a longer array. */
struct workload workload_scaled(const struct workload *workload, double factor);
uint64_t workload_rows(const struct workload *workload);
uint64_t workload_elements(const struct workload *workload);
/* The bytes of one read of the inputs and one write of the results. */
uint64_t workload_traffic(const struct workload *workload);

/* A workload's buffers on a device. Rivals run on the same ones. */
struct job {
    struct workload workload;
    accy_context *context;
    void *host_keys;
    void *keys_in, *keys_out, *positions_in, *positions_out;
    accy_plan *plan;
    void *workspace;
    uint64_t workspace_bytes;
};

/* Destroy the job whether or not this fails. */
accy_status job_create(accy_context *context, const struct workload *workload, struct job *job,
                       accy_error *error);
void job_destroy(struct job *job);
/* Makes the plan and its workspace, in place of any earlier one. `structure` may be NULL. */
accy_status job_plan(struct job *job, const char *structure, accy_error *error);
/* Enqueues one run of the plan; `job` is a struct job. */
accy_status job_run(void *job, accy_error *error);
/* Spoils the results, so that a run that writes nothing cannot pass on those of the last. */
accy_status job_clear(struct job *job, accy_error *error);
/* Checks the results in linear time. With `loosely`, a top-k is only its keys, in any order. */
accy_status job_verify(const struct job *job, bool loosely, accy_error *error);

/* Calls `work` on consecutive parts of [0, count), from several threads, and adds up what it returns. The
 * parts are the same on every machine. */
uint64_t sum_in_parallel(uint64_t count, uint64_t (*work)(const void *user, uint64_t first, uint64_t end),
                         const void *user);

/* ---- timing.c ---- */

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
double wall_seconds(void);

#ifdef __cplusplus
}
#endif
#endif
