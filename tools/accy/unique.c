/* accy unique */
#include "accy/job.h"

static const struct cli_option options[] = {
    {"--counts", "FILE", "also write how often each occurs, as i64", .text = &output_paths[OUT_COUNTS]},
    {0},
};

static accy_status unique(struct job *job, accy_error *error) {
    ndarray_flatten(job->inputs);
    job->problem.layout = ACCY_FLAT, job->args.rows = 1, job->args.n = ndarray_count(job->inputs);
    job->problem.flags = ACCY_IN_PLACE;
    TRY(job_run(job, error));

    struct ndarray keys = *job->inputs, counts = job_rows_of(job, ACCY_I64, job->args.n);
    TRY(ndarray_allocate(&keys, &job->arena, error));
    if (output_paths[OUT_COUNTS]) {
        TRY(ndarray_allocate(&counts, &job->arena, error));
        job->args.run_lengths = counts.data;
    }
    job->problem.operation = ACCY_UNIQUE;
    job->problem.flags = output_paths[OUT_COUNTS] ? ACCY_RUN_LENGTHS : 0;
    job->columns->out = keys.data;
    job->args.count_out = &keys.shape[0];
    TRY(job_run(job, error));
    counts.shape[0] = keys.shape[0];
    job_write(OUT_RESULTS, &keys, NULL);
    job_write(OUT_COUNTS, &counts, NULL);
    return ACCY_OK;
}

static accy_status run(char **paths, accy_error *error) {
    return with_job(ACCY_SORT, paths, 1, unique, error);
}

const struct cli_command unique_command = {
    .name = "unique",
    .operands = "IN",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Give the distinct values, sorted",
    .details =
        "As in NumPy, an array of several axes is taken whole. Of keys that tie, such as NaNs or the two "
        "zeros, the first stands for all.",
    .options = {output_options, options, direction_options, order_options, input_options, device_options},
    .examples = "accy unique labels.npy -o classes.npy --counts sizes.npy",
    .run = run,
};
