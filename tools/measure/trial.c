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

static accy_status upload_new(const struct trial *trial, void **device, const void *host, uint64_t bytes,
                              accy_error *error) {
    if (!host)
        return out_of_memory(error);
    TRY(accy_alloc(trial->context, bytes, device, error));
    return accy_upload(trial->context, *device, host, bytes, NULL, error);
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
    void *host = malloc(bytes);
    struct ramp ramp = {host, type, step, period};
    (void)sum_in_parallel(host ? count : 0, write_ramp, &ramp);
    accy_status status = upload_new(trial, device, host, bytes, error);
    free(host);
    return status;
}

static uint64_t result_count(const struct workload *w) {
    return workload_rows(w) * workload_results(w);
}

static accy_status sort_halves(const struct trial *trial, accy_error *error) {
    const struct workload *w = &trial->workload;
    accy_key key = {sizeof key, w->type, .end_bit = 8 * accy_type_size(w->type), .fields = 1,
                    .function_type = w->type};
    struct reference_key reference = {&key, .elements = trial->host_keys};
    uint64_t first = workload_shape(w).n, *order = malloc(w->n * sizeof *order);
    bool sorted = order && reference_order(&reference, 1, 0, first, order) &&
                  reference_order(&reference, 1, first, w->n - first, order + first);
    for (uint64_t i = 0; sorted && i < w->n; i++)
        order[i] = element_bits(trial->host_keys, w->type, order[i] + (i < first ? 0 : first));
    for (uint64_t i = 0; sorted && i < w->n; i++)
        set_element_bits(trial->host_keys, w->type, i, order[i]);
    free(order);
    return sorted ? ACCY_OK : out_of_memory(error);
}

/* Turns the key into letters. Its tail follows from them, so that strings are in the order of their keys. */
static uint64_t spell(const struct trial *trial, uint64_t index, unsigned char *text) {
    const struct workload *w = &trial->workload;
    uint64_t bits = element_bits(trial->host_keys, w->type, index), letters = 0, length = w->prefix;
    memset(text, 'x', length);
    for (uint32_t i = 0; i < accy_type_size(w->type); i++, bits /= 26)
        letters = letters << 8 | (text[length++] = (unsigned char)('a' + bits % 26));
    set_element_bits(trial->host_keys, w->type, index, letters);
    for (uint64_t tail = random_next(&letters) % (LONGEST_TAIL + 1); tail > 0; tail--)
        text[length++] = (unsigned char)('a' + random_next(&letters) % 26);
    return length;
}

static accy_status upload_strings(struct trial *trial, accy_error *error) {
    const struct workload *w = &trial->workload;
    accy_type type = workload_text_bytes(w) > INT32_MAX ? ACCY_I64 : ACCY_I32;
    uint64_t count = workload_elements(w), end = 0;
    unsigned char *text = malloc(workload_text_bytes(w));
    void *ends = text ? calloc(count + 1, accy_type_size(type)) : NULL;
    for (uint64_t i = 0; ends && i < count; i++)
        set_element_bits(ends, type, i + 1, end += spell(trial, i, text + end));
    trial->input_bytes = end;
    accy_status status = upload_new(trial, &trial->keys_in, ends, (count + 1) * accy_type_size(type), error);
    status = status ? status : upload_new(trial, &trial->extra, text, end, error);
    free(text);
    free(ends);
    return status;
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
    TRY(accy_alloc(context, result_count(w) * accy_type_size(w->type), &trial->keys_out, error));
    TRY(accy_alloc(context, result_count(w) * accy_type_size(position), &trial->positions_out, error));
    if (w->positions == AS_VALUES)
        TRY(upload_ramp(trial, position, count, 1, w->n, &trial->positions_in, error));
    if (w->as_segments)
        TRY(upload_ramp(trial, ACCY_I32, w->rows + 1, w->n, UINT64_MAX, &trial->offsets, error));
    if (w->operation == ACCY_NTH)
        TRY(upload_new(trial, &trial->extra, &(uint64_t){w->n / 2}, sizeof(uint64_t), error));
    if (!(trial->host_keys = malloc(bytes)))
        return out_of_memory(error);
    TRY(generate_keys(trial, error));
    TRY(w->operation == ACCY_MERGE ? sort_halves(trial, error) : ACCY_OK);
    trial->input_bytes = bytes;
    return w->as_strings ? upload_strings(trial, error)
                         : upload_new(trial, &trial->keys_in, trial->host_keys, bytes, error);
}

static void drop_plan(struct trial *trial) {
    accy_plan_destroy(trial->plan);
    accy_free(trial->context, trial->workspace);
    trial->plan = NULL;
    trial->workspace = NULL;
}

void trial_destroy(struct trial *trial) {
    drop_plan(trial);
    void *buffers[] = {trial->keys_in,       trial->keys_out, trial->positions_in,
                       trial->positions_out, trial->offsets,  trial->extra};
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
    if (trial->workload.as_strings) {
        keys->bytes = trial->extra;
        keys->byte_count = trial->input_bytes;
    }
    if (problem->operation == ACCY_MERGE)
        args.second_keys = (const char *)trial->keys_in + args.n * accy_type_size(trial->workload.type);
    args.ranks = problem->operation == ACCY_NTH ? trial->extra : NULL;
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
    uint64_t count = result_count(&trial->workload);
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
