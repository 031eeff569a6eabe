/* accy topk */
#include "accy/files/number.h"
#include "accy/job.h"

#include <math.h>

static uint64_t k;
static bool k_given, smallest;

static const struct cli_option options[] = {
    {"-k", "K", "how many to take from each row or segment", .number = &k, .given = &k_given},
    {"--smallest", NULL, "take the smallest, smallest first", .given = &smallest},
    {"--indices", "FILE", "also write their indices, as i64", .text = &output_paths[OUT_INDICES]},
    {0},
};

/* Gives each segment's number of results, and makes the float keys that it leaves NaN. */
static accy_status pad_segments(struct job *job, const struct ndarray *keys, uint64_t **lengths,
                                accy_error *error) {
    uint64_t padding = is_float_type(keys->type) ? float_bits(keys->type, NAN) : 0;
    *lengths = arena_alloc(&job->arena, job->args.rows * sizeof **lengths);
    if (!*lengths)
        return out_of_memory(error);
    for (uint64_t row = 0; row < job->args.rows; row++) {
        struct stretch part = job_row(job, row);
        (*lengths)[row] = min_u64(part.end - part.first, k);
        for (uint64_t i = (*lengths)[row]; i < k; i++)
            set_element_bits(keys->data, keys->type, row * k + i, padding);
    }
    return ACCY_OK;
}

static accy_status add_values(struct job *job, struct ndarray *values, accy_error *error) {
    values->is_bool = job->values.is_bool;
    if (job->values.rank > job->inputs->rank) {
        if (values->rank == MAX_RANK)
            return fail(error, ACCY_ERR_LIMIT, "an array has at most %d axes", MAX_RANK);
        values->shape[values->rank++] = ndarray_width(&job->values);
    }
    TRY(ndarray_allocate(values, &job->arena, error));
    job->args.values_out = values->data;
    return ACCY_OK;
}

static accy_status top_k(struct job *job, accy_error *error) {
    bool segments = job->problem.layout == ACCY_SEGMENTS;
    uint64_t width = segments ? k : min_u64(k, job->args.n); /* The run refuses a k above a row's length. */
    uint64_t *lengths = NULL;
    struct ndarray keys = job_rows_of(job, job->inputs->type, width),
                   indices = job_rows_of(job, ACCY_I64, width);
    struct ndarray values = job_rows_of(job, job->values.type, width);
    TRY(ndarray_allocate(&keys, &job->arena, error));
    if (segments)
        TRY(pad_segments(job, &keys, &lengths, error));
    if (job->values.data)
        TRY(add_values(job, &values, error));
    if (output_paths[OUT_INDICES]) {
        TRY(ndarray_allocate(&indices, &job->arena, error));
        job->problem.index_type = ACCY_I64;
        job->args.indices = indices.data;
    }
    job->keys->descending = !smallest;
    job->columns->out = keys.data;
    job->args.k = k;
    job->args.fill_index = -1;
    TRY(job_run(job, error));
    job_write(OUT_RESULTS, &keys, lengths);
    job_write(OUT_INDICES, &indices, lengths);
    job_write(OUT_VALUES, &values, values.rank == keys.rank ? lengths : NULL);
    return ACCY_OK;
}

static accy_status run(char **paths, accy_error *error) {
    return k_given ? with_job(ACCY_TOP_K, paths, 1, top_k, error) : usage_error(error, "-k K is missing");
}

const struct cli_command topk_command = {
    .name = "topk",
    .operands = "IN -k K",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Give the K largest, largest first",
    .details =
        "The result is the first K of the stable sort. A K above the length of a row is an error. A shorter "
        "segment of --offsets gives a shorter line of text; in .npy, its keys are padded with NaN or 0, its "
        "values with 0 and its indices with -1.",
    .options = {options, output_options, order_options, value_options, input_options, segment_options,
                structure_options, device_options},
    .examples = "accy topk logits.npy -k 50 -o best.npy --indices tokens.npy\n"
                "accy topk readings.csv --column celsius -k 3 --smallest",
    .run = run,
};
