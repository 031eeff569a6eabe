/* What the commands that work on files share: their options, inputs, device and outputs. */
#ifndef ACCY_JOB_H
#define ACCY_JOB_H

#include "accy/files/files.h"

/* A command fills in what is its own of `problem` and `args`, runs the job, and writes the results. */
struct job {
    accy_problem problem;
    accy_args args;
    accy_key keys[ACCY_MAX_KEYS];
    accy_column columns[ACCY_MAX_KEYS];
    struct ndarray inputs[ACCY_MAX_KEYS];
    struct ndarray values; /* has no data without --values */
    struct arena arena;
    accy_context *context;
};

/* ---- inputs.c ---- */

extern const struct cli_option input_options[], segment_options[], direction_options[], order_options[],
    key_list_options[], value_options[];

/* Reads the keys, values and offsets, and describes them in the job's problem and arguments. */
accy_status read_inputs(struct job *job, char **paths, uint32_t most_keys, accy_error *error);

struct stretch {
    uint64_t first, end;
};
/* The elements of a row or segment. A flat array is one row. */
struct stretch job_row(const struct job *job, uint64_t row);
/* The shape of a result that has `length` elements for each row or segment. Allocate it next. */
struct ndarray job_rows_of(const struct job *job, accy_type type, uint64_t length);

/* ---- job.c ---- */

enum output_kind { OUT_RESULTS, OUT_VALUES, OUT_INDICES, OUT_COUNTS, OUTPUT_KINDS };
extern const char *output_paths[OUTPUT_KINDS];
extern const struct cli_option output_options[], structure_options[];

/* Opens the outputs, reads the inputs, opens the device, and does the work. */
accy_status with_job(accy_operation operation, char **paths, uint32_t most_keys,
                     accy_status (*work)(struct job *, accy_error *), accy_error *error);
/* Whether the library would refuse the job's problem as past a limit of its structure. */
bool job_is_refused(const struct job *job);
accy_status job_run(struct job *job, accy_error *error);
/* Does nothing for an output that was not asked for. `lengths` is as for write_file. */
void job_write(enum output_kind kind, const struct ndarray *array, const uint64_t *lengths);

#endif
