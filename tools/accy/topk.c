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

/* Gives each row's results: `width` apart, or else where the row is. No null is among them. */
static accy_status find_lines(struct job *job, const uint64_t *width, struct stretch **lines,
                              accy_error *error) {
    if (!(*lines = arena_alloc(&job->arena, max_u64(job->args.rows, 1) * sizeof **lines)))
        return out_of_memory(error);
    for (uint64_t row = 0; row < job->args.rows; row++) {
        struct stretch part = job_row(job, row);
        uint64_t first = width ? row * *width : part.first;
        (*lines)[row] = (struct stretch){first, first + min_u64(job_present(job, part), k)};
    }
    return ACCY_OK;
}

/* Fills the slots past each line's end. Each holds `parts` elements. */
static void pad(const struct job *job, const struct stretch *lines, const struct ndarray *array,
                uint64_t parts, uint64_t bits) {
    for (uint64_t row = 0; lines && row < job->args.rows; row++)
        for (uint64_t i = lines[row].end * parts; i < (lines[row].first + job->args.k) * parts; i++)
            set_element_bits(array->data, array->type, i, bits);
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

static accy_status write_results(struct job *job, struct ndarray keys, struct ndarray indices,
                                 struct ndarray values, const struct stretch *lines, accy_error *error) {
    TRY(job_move_nulls(job, job->values, &indices, &values, error));
    TRY(job_write(job, OUT_RESULTS, keys, lines, error));
    TRY(job_write(job, OUT_INDICES, indices, lines, error));
    return job_write(job, OUT_VALUES, values, values.rank == keys.rank ? lines : NULL, error);
}

static bool writes_ragged_lines(const struct job *job) {
    for (enum output_kind kind = 0; kind < OUTPUT_KINDS; kind++)
        if (names_npy(output_paths[kind]))
            return false;
    return job->problem.layout == ACCY_SEGMENTS && job->values.rank < 2;
}

static accy_status sort_segments(struct job *job, accy_error *error) {
    struct stretch *lines = NULL;
    struct ndarray keys = *job->inputs, indices = keys, values = job->values;
    TRY(find_lines(job, NULL, &lines, error));
    TRY(job_ask_indices(job, &indices, error));
    job->problem.operation = ACCY_SORT, job->problem.flags = ACCY_IN_PLACE;
    TRY(job_run(job, error));
    TRY(job_move_nulls(job, values, &indices, &values, error));
    job->values.validity = keys.validity = NULL;
    keys.rank = indices.rank = values.rank = 2;
    keys.shape[0] = indices.shape[0] = values.shape[0] = job->args.rows;
    keys.shape[1] = indices.shape[1] = values.shape[1] = k;
    return write_results(job, keys, indices, values, lines, error);
}

static accy_status top_k(struct job *job, accy_error *error) {
    bool segments = job->problem.layout == ACCY_SEGMENTS, list = !segments && job->inputs->rank == 1;
    job->keys->descending = !smallest;
    /* Lines of text need no padding, so a sort serves where K slots for each would outgrow the input. */
    if (writes_ragged_lines(job)) {
        k = min_u64(k, job->args.n);
        if (!job->problem.structure && saturating_mul(job->args.rows, k) > 2 * job->args.n)
            return sort_segments(job, error);
    }
    /* The run refuses a k above a row's length. */
    job->args.k = list && k <= job->args.n ? min_u64(k, job_present(job, job_row(job, 0))) : k;
    uint64_t width = segments ? k : min_u64(job->args.k, job->args.n);
    struct stretch *lines = NULL;
    struct ndarray keys = job_rows_of(job, job->inputs->type, width), indices = keys;
    struct ndarray values = job_rows_of(job, job->values.type, width);
    TRY(ndarray_allocate(&keys, &job->arena, error));
    if (segments || (!list && job->inputs->validity))
        TRY(find_lines(job, &width, &lines, error));
    if (job->values.data)
        TRY(add_values(job, &values, error));
    if (output_paths[OUT_INDICES] || job->values.validity)
        TRY(job_ask_indices(job, &indices, error));
    job->columns->out = keys.data;
    job->args.fill_index = -1;
    TRY(job_run(job, error));
    pad(job, lines, &keys, 1, is_float_type(keys.type) ? float_bits(keys.type, NAN) : 0);
    if (job->args.indices)
        pad(job, lines, &indices, 1, UINT64_MAX);
    if (job->values.data)
        pad(job, lines, &values, job->problem.value_bytes / accy_type_size(values.type), 0);
    return write_results(job, keys, indices, values, lines, error);
}

static accy_status run(char **paths, accy_error *error) {
    return k_given ? with_job(&(struct job_command){ACCY_TOP_K, top_k}, paths, error)
                   : usage_error(error, "-k K is missing");
}

const struct cli_command topk_command = {
    .name = "topk",
    .operands = "IN -k K",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Give the K largest, largest first",
    .details =
        "The result is the first K of the stable sort, without nulls. A K above the length of a row is an "
        "error. A shorter "
        "segment of --offsets gives a shorter line of text; in .npy, its keys are padded with NaN or 0, its "
        "values with 0 and its indices with -1.",
    .options = {options, output_options, order_options, value_options, input_options, segment_options,
                structure_options, device_options},
    .examples = "accy topk logits.npy -k 50 -o best.npy --indices tokens.npy\n"
                "accy topk readings.csv --column celsius -k 3 --smallest",
    .run = run,
};
