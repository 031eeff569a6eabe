#include "accy/job.h"

#include <inttypes.h>

const char *output_paths[OUTPUT_KINDS] = {[OUT_RESULTS] = "-"};
static FILE *streams[OUTPUT_KINDS];
static const char *structure;

const struct cli_option output_options[] = {
    {"-o, --output", "FILE",
     "where the results go, as .npy if the name ends so, else as text; default standard output",
     .text = &output_paths[OUT_RESULTS]},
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

static accy_status start(struct job *job, char **paths, uint32_t most_keys, accy_error *error) {
    if (structure)
        TRY(check_structure(job->problem.operation, error));
    TRY(open_outputs(error));
    TRY(read_inputs(job, paths, most_keys, error));
    /* The oracle's search for races is for testing kernels, and costs time and memory. */
    return cli_open_context(ACCY_STRUCT(accy_context_options, .oracle_unchecked = 1), &job->context, error);
}

accy_status with_job(accy_operation operation, char **paths, uint32_t most_keys,
                     accy_status (*work)(struct job *, accy_error *), accy_error *error) {
    struct job job = {{sizeof job.problem, operation, job.keys, .structure = structure},
                      {sizeof job.args, .keys = job.columns}};
    accy_status status = start(&job, paths, most_keys, error);
    status = status ? status : work(&job, error);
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
    accy_status status = accy_plan_run_host(plan, &job->args, error);
    accy_plan_destroy(plan);
    return status;
}

void job_write(enum output_kind kind, const struct ndarray *array, const uint64_t *lengths) {
    cli_progress_clear();
    if (streams[kind])
        write_file(streams[kind], output_paths[kind], array, lengths);
}
