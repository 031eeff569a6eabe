#include "workload.h"

#include "check/check.h"

#include <stdlib.h>

enum { SEED = 1, LONGEST_PATTERN = 1 << 22 };

static uint64_t generate_part(const void *user, uint64_t first, uint64_t end) {
    const struct trial *trial = user;
    const struct workload *w = &trial->workload;
    generate((char *)trial->host_keys + first * accy_type_size(w->type), w->type, end - first,
             w->distribution, SEED + first);
    return 0;
}

struct pattern {
    const struct trial *trial;
    void *keys;
    uint64_t length;
};

static uint64_t stretch_pattern(const void *user, uint64_t first, uint64_t end) {
    const struct pattern *pattern = user;
    const struct workload *w = &pattern->trial->workload;
    for (uint64_t i = first, count = workload_elements(w); i < end; i++)
        set_element_bits(pattern->trial->host_keys, w->type, i,
                         element_bits(pattern->keys, w->type, i * pattern->length / count));
    return 0;
}

/* Random keys are drawn part by part. A pattern must hold across the parts, so a short one is stretched. */
static accy_status generate_keys(const struct trial *trial, accy_error *error) {
    const struct workload *w = &trial->workload;
    uint64_t count = workload_elements(w), length = min_u64(count, LONGEST_PATTERN);
    if (w->distribution != ASCENDING && w->distribution != ALL_EQUAL) {
        (void)sum_in_parallel(count, generate_part, trial);
        return ACCY_OK;
    }
    struct pattern pattern = {trial, malloc(length * accy_type_size(w->type)), length};
    if (!pattern.keys)
        return out_of_memory(error);
    generate(pattern.keys, w->type, length, w->distribution, SEED);
    (void)sum_in_parallel(count, stretch_pattern, &pattern);
    free(pattern.keys);
    return ACCY_OK;
}

struct ramp {
    void *elements;
    accy_type type;
    uint64_t step, period;
};

static uint64_t write_ramp(const void *user, uint64_t first, uint64_t end) {
    const struct ramp *ramp = user;
    for (uint64_t i = first; i < end; i++)
        set_element_bits(ramp->elements, ramp->type, i, i % ramp->period * ramp->step);
    return 0;
}

/* Makes a device array of the multiples of `step`, starting again after each `period` of them. */
static accy_status upload_ramp(const struct trial *trial, accy_type type, uint64_t count, uint64_t step,
                               uint64_t period, void **device, accy_error *error) {
    uint64_t bytes = count * accy_type_size(type);
    TRY(accy_alloc(trial->context, bytes, device, error));
    void *host = malloc(bytes);
    if (!host)
        return out_of_memory(error);
    struct ramp ramp = {host, type, step, period};
    (void)sum_in_parallel(count, write_ramp, &ramp);
    accy_status status = accy_upload(trial->context, *device, host, bytes, NULL, error);
    free(host);
    return status;
}

/* Rivals count in 32 bits. They need offsets and positions as inputs, and sort all keys to find the top k. */
static bool suits_rivals(const struct workload *w) {
    return workload_elements(w) <= INT32_MAX;
}

static uint64_t result_capacity(const struct workload *w) {
    return w->k && !suits_rivals(w) ? workload_rows(w) * w->k : workload_elements(w);
}

static accy_status check_size(const struct workload *w, accy_error *error) {
    if (workload_elements(w) > (w->as_segments ? INT32_MAX : MAX_ELEMENTS))
        return fail(error, ACCY_ERR_LIMIT, "a workload has at most 2^40 elements, or 2^31 - 1 in segments");
    if (w->positions && w->n - 1 > value_mask(workload_position_type(w)))
        return fail(error, ACCY_ERR_LIMIT, "positions past 2^32 need --wide");
    return ACCY_OK;
}

accy_status trial_create(accy_context *context, const struct workload *w, struct trial *trial,
                         accy_error *error) {
    *trial = (struct trial){*w, context};
    uint64_t count = workload_elements(w), bytes = count * accy_type_size(w->type);
    accy_type position = workload_position_type(w);
    TRY(check_size(w, error));
    TRY(accy_alloc(context, bytes, &trial->keys_in, error));
    TRY(accy_alloc(context, result_capacity(w) * accy_type_size(w->type), &trial->keys_out, error));
    TRY(accy_alloc(context, result_capacity(w) * accy_type_size(position), &trial->positions_out, error));
    if (w->positions == AS_VALUES || (position && suits_rivals(w)))
        TRY(upload_ramp(trial, position, count, 1, w->n, &trial->positions_in, error));
    if (w->rows && suits_rivals(w))
        TRY(upload_ramp(trial, ACCY_I32, w->rows + 1, w->n, UINT64_MAX, &trial->offsets, error));
    if (!(trial->host_keys = malloc(bytes)))
        return out_of_memory(error);
    TRY(generate_keys(trial, error));
    return accy_upload(context, trial->keys_in, trial->host_keys, bytes, NULL, error);
}

static void drop_plan(struct trial *trial) {
    accy_plan_destroy(trial->plan);
    accy_free(trial->context, trial->workspace);
    trial->plan = NULL;
    trial->workspace = NULL;
}

void trial_destroy(struct trial *trial) {
    drop_plan(trial);
    void *buffers[] = {trial->keys_in, trial->keys_out, trial->positions_in, trial->positions_out,
                       trial->offsets};
    for (size_t i = 0; i < COUNT(buffers); i++)
        accy_free(trial->context, buffers[i]);
    free(trial->host_keys);
}

accy_status trial_plan(struct trial *trial, const char *structure, accy_error *error) {
    accy_key key;
    accy_problem problem = workload_problem(&trial->workload, &key);
    accy_args shape = workload_shape(&trial->workload);
    problem.structure = structure;
    drop_plan(trial);
    TRY(accy_plan_create(trial->context, &problem, &trial->plan, error));
    TRY(accy_plan_workspace(trial->plan, &shape, &trial->workspace_bytes, error));
    return accy_alloc(trial->context, trial->workspace_bytes, &trial->workspace, error);
}

accy_args trial_arguments(const struct trial *trial, accy_column *keys) {
    accy_args args = workload_shape(&trial->workload);
    *keys = (accy_column){sizeof *keys, .in = trial->keys_in,
                          .out = writes_keys(trial->plan->problem) ? trial->keys_out : NULL};
    args.keys = keys;
    const accy_problem *problem = trial->plan->problem;
    if (problem->value_bytes) {
        args.values_in = trial->positions_in;
        args.values_out = trial->positions_out;
    }
    args.indices = problem->index_type ? trial->positions_out : NULL;
    if (problem->offset_type) {
        args.begins = trial->offsets;
        args.ends = (const int32_t *)trial->offsets + 1;
    }
    args.workspace = trial->workspace;
    args.workspace_bytes = trial->workspace_bytes;
    return args;
}

accy_status trial_run(void *user, accy_error *error) {
    const struct trial *trial = user;
    accy_column keys;
    accy_args args = trial_arguments(trial, &keys);
    return accy_plan_run(trial->plan, &args, error);
}

accy_status trial_clear(struct trial *trial, accy_error *error) {
    struct device *device = trial->context->device;
    uint64_t count = result_capacity(&trial->workload);
    TRY(device->ops->enter(device, error));
    accy_status status = device->ops->fill(device, trial->keys_out, 0x5a,
                                           count * accy_type_size(trial->workload.type), NULL, error);
    if (!status && trial->positions_out)
        status =
            device->ops->fill(device, trial->positions_out, 0xff,
                              count * accy_type_size(workload_position_type(&trial->workload)), NULL, error);
    device->ops->leave(device);
    return status;
}
