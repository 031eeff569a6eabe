/* accy scan and accy reduce */
#include "accy/files/number.h"
#include "accy/job.h"

#include <inttypes.h>
#include <math.h>

static uint32_t combine = ACCY_SUM;
static bool exclusive, allow_empty;

static const struct cli_option combine_options[] = {
    {"--op", "sum|min|max", "how to combine; default sum", .choice = &combine},
    {0},
};

static const struct cli_option scan_options[] = {
    {"--exclusive", NULL, "leave each element out of its own total", .given = &exclusive},
    {0},
};

static const struct cli_option reduce_options[] = {
    {"--allow-empty", NULL, "with no values, min gives the type's greatest value, and max its least",
     .given = &allow_empty},
    {0},
};

/* Whether any sum that the job writes is outside the type. */
static bool sums_wrap(const struct job *job, accy_type type) {
    const struct ndarray *input = job->inputs;
    __extension__ typedef __int128 wide;
    wide span = (wide)value_mask(input->type) + 1, most = type == ACCY_I64 ? INT64_MAX : UINT64_MAX;
    bool is_signed = type_in(input->type, SIGNED);
    for (uint64_t row = 0; job->args.n && row < job->args.rows; row++) {
        struct stretch part = job_row(job, row);
        wide sum = 0;
        for (uint64_t i = part.first; i + exclusive < part.end; i++) {
            wide value = element_bits(input->data, input->type, i);
            sum += is_signed && value >= span / 2 ? value - span : value;
            if ((job->problem.operation == ACCY_SCAN || i + 1 == part.end) && (sum < INT64_MIN || sum > most))
                return true;
        }
    }
    return false;
}

/* What changes no total. */
static uint64_t neutral_bits(accy_type type) {
    uint64_t mask = value_mask(type), greatest = type_in(type, SIGNED) ? mask / 2 : mask;
    if (is_float_type(type))
        return float_bits(type, combine == ACCY_SUM ? 0 : combine == ACCY_MIN ? INFINITY : -INFINITY);
    return combine == ACCY_SUM ? 0 : combine == ACCY_MIN ? greatest : mask - greatest;
}

/* Leaves the nulls out, and widens sums of integers as NumPy does. */
static accy_status prepare(struct job *job, accy_type *type, accy_error *error) {
    const struct ndarray *input = job->inputs;
    for (uint64_t i = 0, count = ndarray_count(input); input->validity && i < count; i++)
        if (!ndarray_has(input, i))
            set_element_bits(input->data, input->type, i, neutral_bits(input->type));
    job->keys->nulls = ACCY_NO_NULLS, job->columns->validity = NULL;
    job->problem.combine = combine;
    *type = input->type;
    if (combine != ACCY_SUM || is_float_type(*type))
        return ACCY_OK;
    *type = input->is_bool || type_in(*type, SIGNED) ? ACCY_I64 : ACCY_U64;
    if (sums_wrap(job, *type))
        return fail(error, ACCY_ERR_LIMIT, "a sum does not fit %s; --type f64 gives it rounded",
                    accy_type_name(*type));
    return ACCY_OK;
}

static bool is_all_finite(const struct ndarray *array) {
    for (uint64_t i = 0, count = ndarray_count(array); is_float_type(array->type) && i < count; i++)
        if (!isfinite(bits_to_double(array->type, element_bits(array->data, array->type, i))))
            return false;
    return true;
}

/* Refuses a sum of finite floats that is not. */
static accy_status run_totals(struct job *job, const struct ndarray *totals, accy_error *error) {
    bool finite = combine == ACCY_SUM && is_all_finite(job->inputs);
    TRY(job_run(job, error));
    if (finite && !is_all_finite(totals))
        return fail(error, ACCY_ERR_LIMIT, "a sum does not fit %s%s", accy_type_name(totals->type),
                    totals->type == ACCY_F64 ? "" : "; --type f64 widens it");
    return ACCY_OK;
}

/* A null gets the total so far. Only a minimum or maximum that has met no value yet stays null. */
static void fill_nulls(const struct job *job) {
    for (uint64_t row = 0; job->inputs->validity && row < job->args.rows; row++) {
        struct stretch part = job_row(job, row);
        bool met = combine == ACCY_SUM;
        for (uint64_t i = part.first; i < part.end; i++) {
            bool there = ndarray_has(job->inputs, i);
            ndarray_mark(job->inputs, i, met || (exclusive ? i == part.first : there));
            met |= there;
        }
    }
}

/* In place, what lies outside the segments stays as it is. */
static accy_status scan(struct job *job, accy_error *error) {
    struct ndarray *input = job->inputs;
    TRY(prepare(job, &job->keys->type, error));
    if (job->keys->type != input->type)
        TRY(ndarray_convert(input, job->keys->type, true, &job->arena, error));
    job->columns->in = input->data;
    job->problem.flags = ACCY_IN_PLACE | (exclusive ? ACCY_EXCLUSIVE : 0);
    TRY(run_totals(job, input, error));
    fill_nulls(job);
    if (job_present(job, (struct stretch){0, ndarray_count(input)}) == ndarray_count(input))
        input->validity = NULL;
    return job_write(job, OUT_RESULTS, *input, NULL, error);
}

static accy_status reduce(struct job *job, accy_error *error) {
    for (uint64_t row = 0; combine != ACCY_SUM && !allow_empty && row < job->args.rows; row++)
        if (!job_present(job, job_row(job, row))) {
            set_error(error, ACCY_ERR_FILE,
                      "there are no values, and so no %s; --allow-empty gives the type's %s value",
                      combine == ACCY_MIN ? "min" : "max", combine == ACCY_MIN ? "greatest" : "least");
            return job->args.rows == 1
                       ? ACCY_ERR_FILE
                       : fail(error, ACCY_ERR_FILE, "in the row or segment at index %" PRIu64 ", %s", row,
                              error->message);
        }
    TRY(prepare(job, &job->problem.result_type, error));
    struct ndarray totals = job_rows_of(job, job->problem.result_type, 1);
    totals.rank--;
    TRY(ndarray_allocate(&totals, &job->arena, error));
    job->args.totals = totals.data;
    TRY(run_totals(job, &totals, error));
    return job_write(job, OUT_RESULTS, totals, NULL, error);
}

static accy_status run_scan(char **paths, accy_error *error) {
    return with_job(&(struct job_command){ACCY_SCAN, scan, .gives_positions = true}, paths, error);
}

static accy_status run_reduce(char **paths, accy_error *error) {
    return with_job(&(struct job_command){ACCY_REDUCE, reduce}, paths, error);
}

#define TOTALS_DETAILS \
    "A sum of integers is i64 or u64, and other totals have the type of the input. A sum past its type is " \
    "refused. Nulls are left out, and a total that includes NaN is NaN."

const struct cli_command scan_command = {
    .name = "scan",
    .operands = "IN",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Give running sums, minima or maxima",
    .details = TOTALS_DETAILS " What lies outside the segments of --offsets is passed through.",
    .options = {output_options, combine_options, scan_options, input_options, segment_options,
                structure_options, device_options},
    .examples = "accy scan counts.npy --exclusive -o starts.npy\n"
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
    .options = {output_options, combine_options, reduce_options, input_options, segment_options,
                structure_options, device_options},
    .examples = "accy reduce readings.csv --column celsius --op min\n"
                "accy reduce prices.npy --offsets baskets.npy -o totals.npy",
    .run = run_reduce,
};
