/* accy sort and accy argsort */
#include "accy/job.h"

static bool narrow(struct ndarray *array, struct arena *arena) {
    return array->type_guessed && array->type == ACCY_I64 &&
           !ndarray_convert(array, ACCY_I32, true, arena, NULL);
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
        TRY(ndarray_convert(job->inputs, ACCY_I64, true, &job->arena, error));
    return values ? ndarray_convert(&job->values, ACCY_I64, true, &job->arena, error) : ACCY_OK;
}

static accy_status find_order(struct job *job, struct ndarray *indices, accy_error *error) {
    *indices = *job->inputs;
    TRY(job_ask_indices(job, indices, error));
    for (uint64_t i = 0; job->problem.layout == ACCY_SEGMENTS && i < job->args.n; i++)
        set_element_bits(indices->data, ACCY_I64, i, i);
    job->problem.flags = ACCY_NO_KEYS_OUT;
    return job_run(job, error);
}

static accy_status sort_table(struct job *job, accy_error *error) {
    struct ndarray indices;
    if (names_npy(output_paths[OUT_RESULTS]))
        return usage_error(error, "--by writes rows of text, which a .npy file cannot hold");
    TRY(find_order(job, &indices, error));
    return write_table(job_stream(OUT_RESULTS), indices.data, &job->arena, error);
}

/* In place, what lies outside the segments stays as it is. */
static accy_status sort(struct job *job, accy_error *error) {
    if (job->whole_rows)
        return sort_table(job, error);
    struct ndarray indices = *job->inputs;
    job->problem.flags = ACCY_IN_PLACE;
    if (job->inputs->validity || job->values.validity)
        TRY(job_ask_indices(job, &indices, error));
    TRY(job_is_refused(job) && !job->keys->has_bits ? sort_narrowed(job, error) : job_run(job, error));
    TRY(job_move_nulls(job, *job->inputs, &indices, job->inputs, error));
    TRY(job_move_nulls(job, job->values, &indices, &job->values, error));
    TRY(job_write(job, OUT_RESULTS, *job->inputs, NULL, error));
    return job_write(job, OUT_VALUES, job->values, NULL, error);
}

static accy_status argsort(struct job *job, accy_error *error) {
    struct ndarray indices;
    TRY(find_order(job, &indices, error));
    return job_write(job, OUT_RESULTS, indices, NULL, error);
}

static accy_status run_sort(char **paths, accy_error *error) {
    return with_job(&(struct job_command){ACCY_SORT, sort, .only_reorders = true}, paths, error);
}

static accy_status run_argsort(char **paths, accy_error *error) {
    return with_job(&(struct job_command){ACCY_SORT, argsort, .several_keys = true, .gives_positions = true},
                    paths, error);
}

const struct cli_command sort_command = {
    .name = "sort",
    .operands = "IN",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Sort numbers and values with them, or the rows of a table",
    .details =
        "Keys that tie keep their order. What lies outside the segments of --offsets is passed through.\n"
        "With --by, each row keeps its text, and all that is not a row keeps its place. A column in which "
        "most cells are not numbers is ordered by its bytes, as is one whose --type is text.",
    .options = {output_options, by_options, direction_options, key_list_options, order_options, value_options,
                input_options, segment_options, structure_options, memory_options, device_options},
    .examples = "accy sort readings.csv --column celsius\n"
                "accy sort sales.csv --by year:desc --by shop -o sales.csv\n"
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
                segment_options, structure_options, memory_options, device_options},
    .examples = "accy argsort scores.npy --descending -o order.npy\n"
                "accy argsort sales.csv --column year --column price --descending-key 2 --nulls first",
    .run = run_argsort,
};
