/* What the commands that work on files share: their options, inputs, device and outputs. */
#ifndef ACCY_JOB_H
#define ACCY_JOB_H

#include "accy/files/files.h"

struct job;
struct job_command {
    accy_operation operation;
    accy_status (*work)(struct job *job, accy_error *error);
    bool several_keys;
    bool only_reorders;   /* so its outputs may replace its inputs */
    bool gives_positions; /* a result names a row of the input, or pairs with one */
};

enum output_kind { OUT_RESULTS, OUT_VALUES, OUT_INDICES, OUT_COUNTS, OUTPUT_KINDS };

/* A command fills in what is its own of `problem` and `args`, runs the job, and writes the results. */
struct job {
    accy_problem problem;
    accy_args args;
    accy_key keys[ACCY_MAX_KEYS];
    accy_column columns[ACCY_MAX_KEYS];
    struct ndarray inputs[ACCY_MAX_KEYS];
    struct ndarray values; /* has no data without --values */
    const struct job_command *command;
    bool whole_rows; /* --by */
    struct arena arena;
    accy_context *context;
};

/* ---- inputs.c ---- */

extern const struct cli_option input_options[], segment_options[], direction_options[], order_options[],
    key_list_options[], by_options[], value_options[];

/* Reads the keys, values and offsets, and describes them in the job's problem and arguments. */
accy_status read_inputs(struct job *job, char **paths, accy_error *error);

/* Fails if an input that an output will replace has changed since it was read. */
accy_status check_replaced_inputs(accy_error *error);

/* The elements of a row or segment. A flat array is one row. */
struct stretch job_row(const struct job *job, uint64_t row);
/* The shape of a result that has `length` elements for each row or segment. Allocate it next. */
struct ndarray job_rows_of(const struct job *job, accy_type type, uint64_t length);

/* ---- job.c ---- */

extern const char *output_paths[OUTPUT_KINDS];
extern const struct cli_option output_options[], structure_options[], memory_options[];

/* Opens the outputs, reads the inputs, opens the device, and does the work. */
accy_status with_job(const struct job_command *command, char **paths, accy_error *error);
enum output_effect job_effect_on(enum output_kind kind, const struct stat *file);
/* Whether the library would refuse the job's problem as past a limit of its structure. */
bool job_is_refused(const struct job *job);
accy_status job_run(struct job *job, accy_error *error);
/* Has the run write each result's position in its row, as i64. Give `indices` its shape first. */
accy_status job_ask_indices(struct job *job, struct ndarray *indices, accy_error *error);
/* Does nothing for an output that was not asked for. `lines` is as for write_file. In .npy, a null is NaN. */
accy_status job_write(struct job *job, enum output_kind kind, struct ndarray array,
                      const struct stretch *lines, accy_error *error);
FILE *job_stream(enum output_kind kind);

/* ---- nulls.c ---- */

/* How many of these keys are not null. */
uint64_t job_present(const struct job *job, struct stretch part);
/* Gives `moved` the nulls of `source`, whose elements the run has moved by `indices`. */
accy_status job_move_nulls(struct job *job, struct ndarray source, const struct ndarray *indices,
                           struct ndarray *moved, accy_error *error);
/* Integers become f64, and one that this would round is an error. */
accy_status nulls_to_nan(struct ndarray *array, struct arena *arena, accy_error *error);

/* ---- table_sort.c ---- */

/* Reads a column of numbers or of text, and keeps its table for write_table. The data of text are its
 * offsets. */
file_reader read_table_key;
/* Completes the column of `count` strings whose offsets it has. */
void add_string_bytes(accy_column *column, uint64_t count);
/* Writes the table with its rows in this order. All else keeps its bytes and its place. */
accy_status write_table(FILE *stream, const uint64_t *order, struct arena *arena, accy_error *error);

#endif
