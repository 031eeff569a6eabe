#include "workload.h"

#include "check/check.h"

#include <stdlib.h>

enum { SEED = 1 };

static uint64_t generate_part(const void *user, uint64_t first, uint64_t end) {
    const struct job *job = user;
    const struct workload *w = &job->workload;
    generate((char *)job->host_keys + first * accy_type_size(w->type), w->type, end - first, w->distribution,
             SEED + first);
    return 0;
}

static void generate_keys(const struct job *job) {
    uint32_t distribution = job->workload.distribution;
    uint64_t count = workload_elements(&job->workload);
    bool independent = distribution == UNIFORM || distribution == NORMAL || distribution == SMALL_VALUES;
    (void)(independent ? sum_in_parallel(count, generate_part, job) : generate_part(job, 0, count));
}

static accy_status upload_positions(struct job *job, accy_error *error) {
    uint64_t count = workload_elements(&job->workload), bytes = count * sizeof(uint32_t);
    TRY(accy_alloc(job->context, bytes, &job->positions_in, error));
    uint32_t *positions = malloc(bytes);
    if (!positions)
        return out_of_memory(error);
    for (uint64_t first = 0; first < count; first += job->workload.n)
        for (uint32_t i = 0; i < job->workload.n; i++)
            positions[first + i] = i;
    accy_status status = accy_upload(job->context, job->positions_in, positions, bytes, NULL, error);
    free(positions);
    return status;
}

accy_status job_create(accy_context *context, const struct workload *workload, struct job *job,
                       accy_error *error) {
    *job = (struct job){*workload, context};
    uint64_t count = workload_elements(workload), bytes = count * accy_type_size(workload->type);
    if (!count || count > INT32_MAX)
        return fail(error, ACCY_ERR_LIMIT, "a workload has from 1 to 2^31 - 1 elements");
    TRY(accy_alloc(context, bytes, &job->keys_in, error));
    TRY(accy_alloc(context, bytes, &job->keys_out, error));
    if (workload->positions) {
        TRY(accy_alloc(context, count * sizeof(uint32_t), &job->positions_out, error));
        TRY(upload_positions(job, error));
    }
    if (!(job->host_keys = malloc(bytes)))
        return out_of_memory(error);
    generate_keys(job);
    return accy_upload(context, job->keys_in, job->host_keys, bytes, NULL, error);
}

static void drop_plan(struct job *job) {
    accy_plan_destroy(job->plan);
    accy_free(job->context, job->workspace);
    job->plan = NULL;
    job->workspace = NULL;
}

void job_destroy(struct job *job) {
    drop_plan(job);
    void *buffers[] = {job->keys_in, job->keys_out, job->positions_in, job->positions_out};
    for (size_t i = 0; i < COUNT(buffers); i++)
        accy_free(job->context, buffers[i]);
    free(job->host_keys);
}

static accy_args shape_of(const struct workload *w) {
    return (accy_args){sizeof(accy_args), .n = w->n, .rows = w->rows, .k = w->k};
}

accy_status job_plan(struct job *job, const char *structure, accy_error *error) {
    const struct workload *w = &job->workload;
    accy_key key = {sizeof key, w->type, .descending = w->operation == ACCY_TOP_K};
    accy_problem problem = {sizeof problem,
                            w->operation,
                            &key,
                            .flags = (w->positions == ONLY_INDICES ? ACCY_NO_KEYS_OUT : 0) |
                                     (w->operation == ACCY_SCAN ? ACCY_EXCLUSIVE : 0),
                            .value_bytes = w->positions == AS_VALUES ? sizeof(uint32_t) : 0,
                            .index_type = w->positions >= AS_INDICES ? ACCY_U32 : ACCY_NONE,
                            .layout = w->rows ? ACCY_ROWS : ACCY_FLAT,
                            .structure = structure};
    accy_args shape = shape_of(w);
    drop_plan(job);
    TRY(accy_plan_create(job->context, &problem, &job->plan, error));
    TRY(accy_plan_workspace(job->plan, &shape, &job->workspace_bytes, error));
    return accy_alloc(job->context, job->workspace_bytes, &job->workspace, error);
}

accy_status job_run(void *user, accy_error *error) {
    const struct job *job = user;
    accy_args args = shape_of(&job->workload);
    args.keys = ACCY_STRUCT(accy_column, .in = job->keys_in, .out = job->keys_out);
    args.values_in = job->positions_in;
    args.values_out = args.indices = job->positions_out;
    args.workspace = job->workspace;
    args.workspace_bytes = job->workspace_bytes;
    return accy_plan_run(job->plan, &args, error);
}

accy_status job_clear(struct job *job, accy_error *error) {
    struct device *device = job->context->device;
    uint64_t count = workload_elements(&job->workload);
    TRY(device->ops->enter(device, error));
    accy_status status = device->ops->fill(device, job->keys_out, 0x5a,
                                           count * accy_type_size(job->workload.type), NULL, error);
    if (!status && job->positions_out)
        status = device->ops->fill(device, job->positions_out, 0xff, count * sizeof(uint32_t), NULL, error);
    device->ops->leave(device);
    return status;
}
