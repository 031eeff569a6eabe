/* accy profile */
#include "engine/engine.h"
#include "selection.h"

#include <inttypes.h>
#include <stdlib.h>

enum { TIMED_RUNS = 11, MAX_STAGES = 1024 };
#define COPY_SECONDS 0.05

static const char *structure;

static const struct cli_option options[] = {
    {"--structure", "NAME", "profile this structure", .text = &structure},
    {0},
};

struct stage_record {
    accy_stage_profile cost;
    double seconds[TIMED_RUNS];
};

/* Every run of a trial has the same stages, and writes over the records of the last. */
struct profile {
    uint32_t run, count;
    struct stage_record stages[MAX_STAGES];
};

static void record_stage(void *user, const accy_stage_profile *cost) {
    struct profile *profile = user;
    if (profile->count++ >= MAX_STAGES)
        return;
    struct stage_record *record = &profile->stages[profile->count - 1];
    record->cost = *cost;
    record->seconds[profile->run] = cost->seconds;
}

static accy_status record_runs(struct trial *trial, struct profile *profile, uint32_t runs,
                               accy_error *error) {
    accy_column keys;
    accy_args args = trial_arguments(trial, &keys);
    struct port_values values;
    TRY(plan_arguments(trial->plan, &args, &values, error));
    for (profile->run = 0; profile->run < runs; profile->run++) {
        profile->count = 0;
        TRY(accy_pipeline_profile(trial->plan->pipeline, &values.args, record_stage, profile, error));
        if (profile->count > MAX_STAGES)
            return fail(error, ACCY_ERR_ARGUMENT, "a profile holds at most %d stages", MAX_STAGES);
    }
    return trial_verify(trial, error);
}

static void print_title(const struct trial *trial) {
    cli_progress_clear();
    printf("%s, %s elements, on %s\n", trial->workload.name, size_text(&trial->workload).text,
           trial->context->device->info.name);
}

/* ---- On the oracle ---- */

#define COLUMN(heading, field) \
    { heading, offsetof(accy_stage_profile, field) }
static const struct column {
    const char *heading;
    size_t offset;
} columns[] = {
    COLUMN("instructions", instructions),     COLUMN("bytes loaded", loaded_bytes),
    COLUMN("bytes stored", stored_bytes),     COLUMN("   sectors", sectors),
    COLUMN("conflicts", bank_conflicts),      COLUMN("global atomics", global_atomics),
    COLUMN("shared atomics", shared_atomics), COLUMN("barriers", barriers),
};

static void print_counts(const char *name, uint64_t blocks, const uint64_t *counts) {
    printf("%-30s %6" PRIu64, name, blocks);
    for (size_t i = 0; i < COUNT(columns); i++)
        printf("  %*" PRIu64, (int)strlen(columns[i].heading), counts[i]);
    printf("\n");
}

static accy_status count_stages(struct trial *trial, struct profile *profile, accy_error *error) {
    uint64_t counts[COUNT(columns)], totals[COUNT(columns)] = {0}, blocks = 0;
    TRY(record_runs(trial, profile, 1, error));
    print_title(trial);
    printf("%-30s %6s", "stage", "blocks");
    for (size_t i = 0; i < COUNT(columns); i++)
        printf("  %s", columns[i].heading);
    printf("\n");
    for (const struct stage_record *stage = profile->stages; stage < profile->stages + profile->count;
         stage++) {
        for (size_t i = 0; i < COUNT(columns); i++) {
            memcpy(&counts[i], (const char *)&stage->cost + columns[i].offset, sizeof *counts);
            totals[i] += counts[i];
        }
        blocks += stage->cost.blocks;
        print_counts(stage->cost.name, stage->cost.blocks, counts);
    }
    print_counts("total", blocks, totals);
    return ACCY_OK;
}

/* ---- On a GPU ---- */

/* A stage is taken to move its buffers, but no more than one read and one write of every key and position. */
static uint64_t estimated_bytes(const struct workload *w, const struct stage_record *stage) {
    uint64_t element = accy_type_size(w->type) + accy_type_size(workload_position_type(w));
    return min_u64(stage->cost.buffer_bytes, 2 * element * workload_elements(w));
}

static accy_status time_stages(struct trial *trial, struct profile *profile, accy_error *error) {
    const struct workload *w = &trial->workload;
    struct stage_record *end = NULL;
    struct timing copy;
    /* The copies also raise an idle GPU's clock, after the first run has compiled the kernels. */
    TRY(trial_run(trial, error));
    TRY(time_copy(trial->context, workload_traffic(w), COPY_SECONDS, &copy, error));
    TRY(record_runs(trial, profile, TIMED_RUNS, error));
    double bandwidth = (double)workload_traffic(w) / copy.seconds, total = 0;
    for (end = profile->stages; end < profile->stages + profile->count; end++)
        total += median(end->seconds, TIMED_RUNS);

    print_title(trial);
    printf("%-30s %8s %12s %8s %10s %10s\n", "stage", "blocks", "time (us)", "of run", "GB/s", "of copy");
    for (struct stage_record *stage = profile->stages; stage < end; stage++) {
        double seconds = median(stage->seconds, TIMED_RUNS);
        double rate = seconds > 0 ? (double)estimated_bytes(w, stage) / seconds : 0;
        printf("%-30s %8u %12.1f %7.1f%% %10.1f %9.1f%%\n", stage->cost.name, stage->cost.blocks,
               1e6 * seconds, 100 * seconds / total, rate / 1e9, 100 * rate / bandwidth);
    }
    printf("%-39s %12.1f\n", "total", 1e6 * total);
    printf("%-39s %12.1f %19.1f\n", "a copy of the inputs and results", 1e6 * copy.seconds, bandwidth / 1e9);
    return ACCY_OK;
}

static accy_status profile_trial(struct trial *trial, accy_error *error) {
    cli_progress("%s", trial->workload.name);
    TRY(trial_plan(trial, structure, error));
    struct profile *profile = calloc(1, sizeof *profile);
    if (!profile)
        return out_of_memory(error);
    accy_status status = trial->context->device->info.device == ACCY_DEVICE_ORACLE
                             ? count_stages(trial, profile, error)
                             : time_stages(trial, profile, error);
    free(profile);
    return status;
}

static accy_status run(char **names, accy_error *error) {
    static const char *const defaults[] = {"u32", NULL};
    return visit_selection(&(struct selection){names, defaults, .counts = true, .visit = profile_trial},
                           error);
}

const struct cli_command profile_command = {
    .name = "profile",
    .operands = "[WORKLOAD ...]",
    .most_operands = UINT32_MAX,
    .summary = "Show what each stage of a workload costs",
    .details =
        "Runs the workloads of 'accy bench', u32 by default, one stage at a time, and checks the results.\n"
        "On the oracle it counts each stage's warp instructions, the bytes and 32-byte sectors that it asks "
        "of global memory, its bank conflicts in shared memory, its atomics and its barriers. There a "
        "workload is cut to 2^20 elements, unless an option gives its size.\n"
        "On a GPU it shows each stage's median time, launch included, and its share of copy bandwidth. That "
        "share is an estimate: a stage is taken to move its buffers, up to one read and one write of every "
        "element, so one that finds nothing to do shows far above 100%.",
    .options = {options, workload_options, device_options},
    .examples = "accy profile\n"
                "accy profile u64-pairs topk --n 10^5 --device oracle\n"
                "accy profile u32 --times 16 --structure onesweep,items=16",
    .run = run,
};
