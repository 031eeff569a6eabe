/* accy bench */
#include "selection.h"

static const char *structure;
static uint64_t milliseconds = 200;

static const struct cli_option options[] = {
    {"--structure", "NAME", "time this structure; auto is the default choice, without the tuning table",
     .text = &structure},
    {"--milliseconds", "N", "how long to repeat each run; default 200", .number = &milliseconds},
    {0},
};

static accy_status print_heading(const accy_device_info *device, accy_error *error) {
    (void)error;
    printf("%s\n%-16s %16s %12s %14s %12s %10s %8s\n", device->name, "workload", "size", "time (us)",
           "M elements/s", "copy (us)", "copy GB/s", "copies");
    return ACCY_OK;
}

static accy_status time_trial(struct trial *trial, accy_error *error) {
    const struct workload *w = &trial->workload;
    double budget = (double)milliseconds / 1e3;
    struct timing ours, copy;
    cli_progress("%s", w->name);
    TRY(trial_time(trial, structure, budget, &ours, error));
    TRY(trial_verify(trial, error));
    TRY(time_copy(trial->context, workload_traffic(w), budget, &copy, error));
    cli_progress_clear();
    printf("%-16s %16s %12.1f %14.1f %12.1f %10.1f %8.2f\n", w->name, size_text(w).text, 1e6 * ours.seconds,
           (double)workload_elements(w) / ours.seconds / 1e6, 1e6 * copy.seconds,
           (double)workload_traffic(w) / copy.seconds / 1e9, ours.seconds / copy.seconds);
    return ACCY_OK;
}

static accy_status run(char **names, accy_error *error) {
    return visit_selection(&(struct selection){names, .begin = print_heading, .visit = time_trial}, error);
}

const struct cli_command bench_command = {
    .name = "bench",
    .operands = "[WORKLOAD ...]",
    .most_operands = UINT32_MAX,
    .summary = "Time sorts, top-k and scan against the GPU's copy bandwidth",
    .details =
        "Times the named workloads, or all of them, on data that is already on the GPU, and checks the "
        "results. A time is the median of the runs after a warm-up. The copy moves as many bytes as one "
        "read of the inputs and one write of the results, which is the floor. It needs a GPU, or "
        "--device oracle.",
    .options = {options, workload_options, device_options},
    .examples = "accy bench\n"
                "accy bench u32 u32-pairs --times 64\n"
                "accy bench topk-rows --n 50000 --rows 256 -k 20",
    .run = run,
};
