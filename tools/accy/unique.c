/* accy unique */
#include "accy/job.h"

static const struct cli_option options[] = {
    {"--counts", "FILE", "also write how often each occurs, as i64", .text = &output_paths[OUT_COUNTS]},
    {0},
};

/* Gives how many there were. */
static uint64_t drop_nulls(struct job *job) {
    struct ndarray *input = job->inputs;
    uint64_t count = input->shape[0], kept = 0;
    if (!input->validity)
        return 0;
    for (uint64_t i = 0; i < count; i++)
        if (ndarray_has(input, i))
            set_element_bits(input->data, input->type, kept++, element_bits(input->data, input->type, i));
    job->keys->nulls = ACCY_NO_NULLS, job->columns->validity = NULL;
    return count - kept;
}

static accy_status unique(struct job *job, accy_error *error) {
    ndarray_flatten(job->inputs);
    uint64_t nulls = drop_nulls(job);
    job->problem.layout = ACCY_FLAT, job->args.rows = 1, job->args.n = ndarray_count(job->inputs) - nulls;
    job->problem.flags = ACCY_IN_PLACE;
    TRY(job_run(job, error));

    struct ndarray keys = *job->inputs, counts = job_rows_of(job, ACCY_I64, job->args.n + nulls);
    TRY(ndarray_allocate(&keys, &job->arena, error));
    TRY(nulls ? ndarray_allow_nulls(&keys, &job->arena, error) : ACCY_OK);
    if (output_paths[OUT_COUNTS]) {
        TRY(ndarray_allocate(&counts, &job->arena, error));
        job->args.run_lengths = counts.data;
    }
    job->problem.operation = ACCY_UNIQUE;
    job->problem.flags = output_paths[OUT_COUNTS] ? ACCY_RUN_LENGTHS : 0;
    job->columns->out = keys.data;
    job->args.count_out = &keys.shape[0];
    TRY(job_run(job, error));
    if (nulls) {
        ndarray_mark(&keys, keys.shape[0], false);
        if (output_paths[OUT_COUNTS])
            set_element_bits(counts.data, ACCY_I64, keys.shape[0], nulls);
    }
    counts.shape[0] = keys.shape[0] += nulls > 0;
    TRY(job_write(job, OUT_RESULTS, keys, NULL, error));
    return job_write(job, OUT_COUNTS, counts, NULL, error);
}

static accy_status run(char **paths, accy_error *error) {
    return with_job(&(struct job_command){ACCY_SORT, unique}, paths, error);
}

const struct cli_command unique_command = {
    .name = "unique",
    .operands = "IN",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Give the distinct values, sorted",
    .details =
        "As in NumPy, an array of several axes is taken whole. Of keys that tie, such as NaNs or the two "
        "zeros, the first stands for all. One null comes last, if there are any.",
    .options = {output_options, options, direction_options, order_options, input_options, device_options},
    .examples = "accy unique labels.npy -o classes.npy --counts sizes.npy",
    .run = run,
};
