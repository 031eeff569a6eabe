#include "accy/job.h"

#include "engine/tuning.h"

#include <inttypes.h>

const char *output_paths[OUTPUT_KINDS] = {[OUT_RESULTS] = "-"};
static FILE *streams[OUTPUT_KINDS];
static const char *structure;
static uint64_t memory_limit;

const struct cli_option output_options[] = {
    {"-o, --output", "FILE",
     "where the results go, as .npy if the name ends so, else as text; default standard output",
     .text = &output_paths[OUT_RESULTS]},
    {0},
};

const struct cli_option memory_options[] = {
    {"--memory-limit", "BYTES",
     "the most device memory to take, such as 2^30; by default, what is free. Larger input is sorted in "
     "pieces",
     .number = &memory_limit},
    {0},
};

const struct cli_option structure_options[] = {
    {"--structure", "NAME", "force an algorithm; 'accygen --list' names them", .text = &structure},
    {0},
};

/* Before the work, so that a bad name wastes none of it. */
static accy_status open_outputs(accy_error *error) {
    for (enum output_kind kind = 0; kind < OUTPUT_KINDS; kind++)
        if (output_paths[kind])
            TRY(output_open(output_paths[kind], &streams[kind], error));
    return ACCY_OK;
}

FILE *job_stream(enum output_kind kind) {
    cli_progress_clear();
    return streams[kind];
}

enum output_effect job_effect_on(enum output_kind kind, const struct stat *file) {
    return streams[kind] ? output_effect_on(streams[kind], file) : KEEPS;
}

static accy_status check_structure(accy_operation operation, accy_error *error) {
    char name[64];
    struct suggestion suggestion = {name};
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(structure, ","), structure);
    for (uint32_t i = 0; structure_at(i); i++) {
        const struct structure *each = structure_at(i);
        if (each->operation != operation)
            continue;
        if (same_text(each->name, name))
            return ACCY_OK;
        suggestion_offer(&suggestion, each->name, strlen(each->name));
    }
    char what[32];
    (void)snprintf(what, sizeof what, "%s structure", operation_name(operation));
    return unknown_name(&suggestion, what, error);
}

static accy_status start(struct job *job, char **paths, accy_error *error) {
    if (structure)
        TRY(check_structure(job->problem.operation, error));
    TRY(open_outputs(error));
    TRY(read_inputs(job, paths, error));
    if (!job->whole_rows)
        release_files();
    /* The oracle's search for races is for testing kernels, and costs time and memory. */
    return cli_open_context(ACCY_STRUCT(accy_context_options, .oracle_unchecked = 1), &job->context, error);
}

accy_status with_job(const struct job_command *command, char **paths, accy_error *error) {
    struct job job = {{sizeof job.problem, command->operation, job.keys, .structure = structure},
                      {sizeof job.args, .keys = job.columns, .memory_limit = memory_limit},
                      .command = command};
    accy_status status = start(&job, paths, error);
    status = status ? status : command->work(&job, error);
    status = status ? status : check_replaced_inputs(error);
    release_files();
    accy_context_destroy(job.context);
    arena_free(&job.arena);
    return status;
}

bool job_is_refused(const struct job *job) {
    accy_plan *plan = NULL;
    accy_status status = accy_plan_create(NULL, &job->problem, &plan, NULL);
    accy_plan_destroy(plan);
    return status == ACCY_ERR_LIMIT;
}

accy_status job_run(struct job *job, accy_error *error) {
    accy_plan *plan = NULL;
    cli_progress("%s of %" PRIu64 " values", operation_name(job->problem.operation),
                 ndarray_count(job->inputs));
    TRY(accy_plan_create(job->context, &job->problem, &plan, error));
    accy_error stale;
    if (has_stale_winner(plan, job->context->tuning, &job->args, &stale))
        cli_note("%s", stale.message);
    accy_status status = accy_plan_run_host(plan, &job->args, error);
    accy_plan_destroy(plan);
    return status;
}

accy_status job_ask_indices(struct job *job, struct ndarray *indices, accy_error *error) {
    indices->type = ACCY_I64, indices->is_bool = false, indices->validity = NULL;
    TRY(ndarray_allocate(indices, &job->arena, error));
    job->problem.index_type = ACCY_I64;
    job->args.indices = indices->data;
    return ACCY_OK;
}

accy_status job_write(struct job *job, enum output_kind kind, struct ndarray array,
                      const struct stretch *lines, accy_error *error) {
    if (names_npy(output_paths[kind]))
        TRY(nulls_to_nan(&array, &job->arena, error));
    if (streams[kind])
        write_file(job_stream(kind), output_paths[kind], &array, lines);
    return ACCY_OK;
}
