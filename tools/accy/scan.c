/* accy scan and accy reduce */
#include "accy/files/number.h"
#include "accy/job.h"

static uint32_t combine = ACCY_SUM;
static bool exclusive;

static const struct cli_option combine_options[] = {
    {"--op", "sum|min|max", "how to combine; default sum", .choice = &combine},
    {0},
};

static const struct cli_option scan_options[] = {
    {"--exclusive", NULL, "leave each element out of its own total", .given = &exclusive},
    {0},
};

/* Whether any sum that the job writes is outside the integer type. */
static bool sums_wrap(const struct job *job) {
    const struct ndarray *input = job->inputs;
    __extension__ typedef __int128 wide;
    wide span = (wide)value_mask(input->type) + 1, least = type_in(input->type, SIGNED) ? -span / 2 : 0;
    for (uint64_t row = 0; job->args.n && row < job->args.rows; row++) {
        struct stretch part = job_row(job, row);
        wide sum = 0;
        for (uint64_t i = part.first; i + exclusive < part.end; i++) {
            wide value = element_bits(input->data, input->type, i);
            sum += value < least + span ? value : value - span;
            if ((job->problem.operation == ACCY_SCAN || i + 1 == part.end) &&
                (sum < least || sum >= least + span))
                return true;
        }
    }
    return false;
}

static accy_status prepare_sums(struct job *job, accy_error *error) {
    struct ndarray *input = job->inputs;
    if (input->is_bool) {
        TRY(ndarray_convert(input, ACCY_I64, &job->arena, error));
        job->keys->type = input->type;
        job->columns->in = input->data;
    }
    if (!is_float_type(input->type) && sums_wrap(job))
        cli_note("a sum wraps around in %s; --type converts the input to a wider type",
                 accy_type_name(input->type));
    return ACCY_OK;
}

/* In place, what lies outside the segments stays as it is. */
static accy_status scan(struct job *job, accy_error *error) {
    job->problem.flags = ACCY_IN_PLACE | (exclusive ? ACCY_EXCLUSIVE : 0);
    job->problem.combine = combine;
    if (combine == ACCY_SUM)
        TRY(prepare_sums(job, error));
    TRY(job_run(job, error));
    job_write(OUT_RESULTS, job->inputs, NULL);
    return ACCY_OK;
}

static accy_status reduce(struct job *job, accy_error *error) {
    job->problem.combine = combine;
    if (combine == ACCY_SUM)
        TRY(prepare_sums(job, error));
    struct ndarray totals = job_rows_of(job, job->inputs->type, 1);
    totals.rank--;
    TRY(ndarray_allocate(&totals, &job->arena, error));
    job->args.totals = totals.data;
    TRY(job_run(job, error));
    job_write(OUT_RESULTS, &totals, NULL);
    return ACCY_OK;
}

static accy_status run_scan(char **paths, accy_error *error) {
    return with_job(ACCY_SCAN, paths, 1, scan, error);
}

static accy_status run_reduce(char **paths, accy_error *error) {
    return with_job(ACCY_REDUCE, paths, 1, reduce, error);
}

#define TOTALS_DETAILS \
    "Totals have the type of the input, which --type can widen; a sum of bool is i64. Integer sums wrap " \
    "around, " \
    "with a warning. A total that includes NaN is NaN. The total of nothing is 0 for sum, and the type's " \
    "greatest " \
    "or least value for min or max."

const struct cli_command scan_command = {
    .name = "scan",
    .operands = "IN",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Give running sums, minima or maxima",
    .details = TOTALS_DETAILS " What lies outside the segments of --offsets is passed through.",
    .options = {output_options, combine_options, scan_options, input_options, segment_options,
                structure_options, device_options},
    .examples = "accy scan counts.npy --exclusive --type i64 -o starts.npy\n"
                "accy scan readings.csv --column celsius --op max",
    .run = run_scan,
};

const struct cli_command reduce_command = {
    .name = "reduce",
    .operands = "IN",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Give the sum, minimum or maximum of each row",
    .details = TOTALS_DETAILS,
    .options = {output_options, combine_options, input_options, segment_options, structure_options,
                device_options},
    .examples = "accy reduce readings.csv --column celsius --op min\n"
                "accy reduce prices.npy --offsets baskets.npy -o totals.npy",
    .run = run_reduce,
};
