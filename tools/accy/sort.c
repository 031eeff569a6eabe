/* accy sort and accy argsort */
#include "accy/job.h"

static bool narrow(struct ndarray *array, struct arena *arena) {
    return array->type_guessed && array->type == ACCY_I64 && !ndarray_convert(array, ACCY_I32, arena, NULL);
}

/* Some structures take only i32, and the integers of a text have no width of their own. */
static accy_status sort_narrowed(struct job *job, accy_error *error) {
    bool keys = narrow(job->inputs, &job->arena), values = narrow(&job->values, &job->arena);
    job->keys->type = job->inputs->type;
    job->columns->in = job->inputs->data;
    job->problem.value_bytes /= values ? 2 : 1;
    job->args.values_in = job->values.data;
    TRY(job_run(job, error));
    if (keys)
        TRY(ndarray_convert(job->inputs, ACCY_I64, &job->arena, error));
    return values ? ndarray_convert(&job->values, ACCY_I64, &job->arena, error) : ACCY_OK;
}

/* In place, what lies outside the segments stays as it is. */
static accy_status sort(struct job *job, accy_error *error) {
    job->problem.flags = ACCY_IN_PLACE;
    TRY(job_is_refused(job) && !job->keys->has_bits ? sort_narrowed(job, error) : job_run(job, error));
    job_write(OUT_RESULTS, job->inputs, NULL);
    job_write(OUT_VALUES, &job->values, NULL);
    return ACCY_OK;
}

static accy_status argsort(struct job *job, accy_error *error) {
    struct ndarray indices = *job->inputs;
    indices.type = ACCY_I64, indices.is_bool = false;
    TRY(ndarray_allocate(&indices, &job->arena, error));
    for (uint64_t i = 0; job->problem.layout == ACCY_SEGMENTS && i < job->args.n; i++)
        set_element_bits(indices.data, ACCY_I64, i, i);
    job->problem.flags = ACCY_NO_KEYS_OUT;
    job->problem.index_type = ACCY_I64;
    job->args.indices = indices.data;
    TRY(job_run(job, error));
    job_write(OUT_RESULTS, &indices, NULL);
    return ACCY_OK;
}

static accy_status run_sort(char **paths, accy_error *error) {
    return with_job(ACCY_SORT, paths, 1, sort, error);
}

static accy_status run_argsort(char **paths, accy_error *error) {
    return with_job(ACCY_SORT, paths, ACCY_MAX_KEYS, argsort, error);
}

const struct cli_command sort_command = {
    .name = "sort",
    .operands = "IN",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Sort numbers, and values with them",
    .details =
        "Keys that tie keep their order. What lies outside the segments of --offsets is passed through.",
    .options = {output_options, direction_options, order_options, value_options, input_options,
                segment_options, structure_options, device_options},
    .examples = "accy sort readings.csv --column celsius\n"
                "accy sort keys.npy --descending -o sorted.npy\n"
                "accy sort keys.npy --values ids.npy -o sorted.npy --values-out sorted_ids.npy\n"
                "echo 3 1 2 | accy sort - --type i32 --structure bitonic_block",
    .run = run_sort,
};

const struct cli_command argsort_command = {
    .name = "argsort",
    .operands = "IN [IN2 ...]",
    .least_operands = 1,
    .most_operands = UINT32_MAX,
    .summary = "Give the indices that would sort the input",
    .details =
        "Indices are i64, and count from 0 at the start of their row or segment. An element outside the "
        "segments of --offsets gets its own position.\n"
        "Several inputs, or several --column of one input, are keys: it orders by the first, and ties by "
        "the next. Give --column, --type and --bits once for all keys, or once for each.",
    .options = {output_options, direction_options, key_list_options, order_options, input_options,
                segment_options, structure_options, device_options},
    .examples = "accy argsort scores.npy --descending -o order.npy\n"
                "accy argsort sales.csv --column year --column price --descending-key 2 --nulls last",
    .run = run_argsort,
};
