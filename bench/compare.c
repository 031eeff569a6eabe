/* Times accy beside CUB, on the same buffers, and prints a Markdown table. */
#include "cub/rivals.h"
#include "selection.h"

static uint64_t milliseconds = 100;

static const struct cli_option options[] = {
    {"--milliseconds", "N", "how long to repeat each run; default 100", .number = &milliseconds},
    {0},
};

static const struct rival {
    const char *name;
    rival_call *call;
    bool loose; /* see trial_verify */
} rivals[] = {
    {"DeviceRadixSort", cub_sort_keys},
    {"DeviceRadixSort", cub_sort_pairs},
    {"DeviceSegmentedSort", cub_segmented_sort},
    {"DeviceSegmentedRadixSort", cub_segmented_radix_sort},
    {"DeviceTopK", cub_top_k, true},
    {"sort and slice", cub_sort_and_slice},
    {"DeviceScan", cub_scan},
};

struct attempt {
    const struct rival *rival;
    struct trial *trial;
    void *temporary;
    size_t bytes;
};

static accy_status check_call(const struct rival *rival, int result, accy_error *error) {
    return result ? fail(error, ACCY_ERR_DRIVER, "%s: %s", rival->name, cub_error_text(result)) : ACCY_OK;
}

static accy_status enqueue_rival(void *user, accy_error *error) {
    struct attempt *a = user;
    return check_call(a->rival, a->rival->call(a->trial, a->temporary, &a->bytes), error);
}

/* ACCY_ERR_NO_MATCH if the rival does not take the trial. */
static accy_status time_rival(const struct rival *rival, struct trial *trial, double budget,
                              struct timing *timing, accy_error *error) {
    struct attempt attempt = {rival, trial};
    accy_error cause;
    int result = workload_elements(&trial->workload) > INT32_MAX ? NOT_TAKEN
                                                                 : rival->call(trial, NULL, &attempt.bytes);
    if (result == NOT_TAKEN)
        return ACCY_ERR_NO_MATCH;
    TRY(check_call(rival, result, error));
    TRY(trial_clear(trial, error));
    TRY(accy_alloc(trial->context, max_u64(attempt.bytes, 1), &attempt.temporary, error));
    accy_status status = time_work(trial->context, enqueue_rival, &attempt, budget, timing, error);
    accy_free(trial->context, attempt.temporary);
    TRY(status);
    return trial_verify(trial, rival->loose, &cause)
               ? fail(error, cause.status, "%s: %s", rival->name, cause.message)
               : ACCY_OK;
}

#define HEADING "| %-14s | %16s | %10s | %10s | %-24s | %10s | %8s |\n"
#define ROW "| %-14s | %16s | %10.1f | %10.1f | %-24s | %10.1f | %8.2f |\n"

static accy_status print_heading(const accy_device_info *device, accy_error *error) {
    (void)error;
    printf("%s, driver for CUDA %u.%u, CUB %d.%d.%d. Median times in microseconds.\n\n", device->name,
           device->driver_version / 1000, device->driver_version % 1000 / 10, cub_version() / 100000,
           cub_version() / 100 % 1000, cub_version() % 100);
    printf(HEADING, "workload", "size", "copy", "accy", "rival", "its time", "speed-up");
    printf(HEADING, "---", "---:", "---:", "---:", "---", "---:", "---:");
    return ACCY_OK;
}

static accy_status compare_trial(struct trial *trial, accy_error *error) {
    const struct workload *w = &trial->workload;
    double budget = (double)milliseconds / 1e3;
    struct timing ours, copy, theirs;
    bool compared = false;
    TRY(trial_time(trial, NULL, budget, &ours, error));
    TRY(trial_verify(trial, false, error));
    TRY(time_copy(trial->context, workload_traffic(w), budget, &copy, error));
    for (const struct rival *rival = rivals; rival < rivals + COUNT(rivals); rival++) {
        accy_status status = time_rival(rival, trial, budget, &theirs, error);
        if (status == ACCY_ERR_NO_MATCH)
            continue;
        TRY(status);
        printf(ROW, w->name, size_text(w).text, 1e6 * copy.seconds, 1e6 * ours.seconds, rival->name,
               1e6 * theirs.seconds, theirs.seconds / ours.seconds);
        compared = true;
    }
    if (!compared)
        cli_note("%s: no call of CUB's is built for this workload", w->name);
    return ACCY_OK;
}

static accy_status run(char **names, accy_error *error) {
    return visit_selection(&(struct selection){names, .begin = print_heading, .visit = compare_trial}, error);
}

int main(int argc, char **argv) {
    static const struct cli_command command = {
        NULL,      "[WORKLOAD ...]", 0, UINT32_MAX, .options = {options, workload_options, device_options},
        .run = run};
    static const struct cli_command *const commands[] = {&command, NULL};
    return cli_main(&(struct cli_program){"compare", "Time accy beside CUB", .commands = commands}, argc,
                    argv);
}
