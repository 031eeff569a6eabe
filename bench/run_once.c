/* Runs workloads once on the GPU, for a simulator or profiler to count. */
#include "selection.h"

#include <inttypes.h>

static const char *structure;
static bool verify;

static const struct cli_option options[] = {
    {"--structure", "NAME[,OPTION=N...]", "run this structure", .text = &structure},
    {"--verify", NULL, "check the results", .given = &verify},
    {0},
};

static accy_status run_trial(struct trial *trial, accy_error *error) {
    TRY(trial_plan(trial, structure, error));
    TRY(trial_run(trial, error));
    TRY(verify ? trial_verify(trial, error) : accy_synchronize(trial->context, NULL, error));
    printf("{\"elements\": %" PRIu64 ", \"input_bytes\": %" PRIu64 ", \"workspace_bytes\": %" PRIu64 "}\n",
           workload_elements(&trial->workload), trial->input_bytes, trial->workspace_bytes);
    return ACCY_OK;
}

static accy_status run(char **names, accy_error *error) {
    return visit_selection(&(struct selection){names, .untuned = true, .visit = run_trial}, error);
}

int main(int argc, char **argv) {
    static const struct cli_command command = {
        NULL, "WORKLOAD ...", 1, UINT32_MAX, .options = {options, workload_options}, .run = run};
    static const struct cli_command *const commands[] = {&command, NULL};
    return cli_main(&(struct cli_program){"run_once", "Run workloads once on the GPU", .commands = commands},
                    argc, argv);
}
