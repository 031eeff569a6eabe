/* The CPU time that accy itself takes for a first large sort, and for each later launch. It needs no GPU: the
 * device here emits each kernel's PTX, as the CUDA one does, and calls no driver. */
#include "cli/cli.h"
#include "engine/engine.h"
#include "ptx/ptx.h"
#include "workload.h"

#include <limits.h>
#include <stdlib.h>
#include <time.h>

enum { ARCH = 90, MULTIPROCESSORS = 132, LATER_RUNS = 20000 };

static const char *ptx_folder;
static bool prepare;

static const struct cli_option options[] = {
    {"--ptx", "FOLDER", "also write each kernel's text there", .text = &ptx_folder},
    {"--prepare", NULL, "also build the kernels of every smaller size", .given = &prepare},
    {0},
};

static struct {
    uint32_t kernels, operations;
    uintptr_t next_address;
} tally = {.next_address = (uintptr_t)1 << 40};

static accy_status write_ptx(const char *text, accy_error *error) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%u.ptx", ptx_folder, tally.kernels++);
    FILE *file = fopen(path, "w");
    bool written = file && fputs(text, file) >= 0;
    return file && !fclose(file) && written ? ACCY_OK : fail(error, ACCY_ERR_FILE, "cannot write %s", path);
}

static accy_status emit(struct device *device, const accy_kernel *kernel, struct module **module,
                        accy_error *error) {
    static struct module loaded = {2 * MULTIPROCESSORS};
    const struct ptx_target *target = NULL;
    char *text = NULL;
    TRY(ptx_target_for(device->info.arch, 0, &target, error));
    TRY(ptx_module(&kernel, 1, target, &text, error));
    accy_status status = ptx_folder ? write_ptx(text, error) : ACCY_OK;
    free(text);
    *module = &loaded;
    return status;
}

/* NOLINTBEGIN(misc-unused-parameters) */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
static accy_status enter(struct device *device, accy_error *error) {
    return ACCY_OK;
}
static void leave(struct device *device) {
}
static accy_status reserve(struct device *device, uint64_t bytes, void **memory, accy_error *error) {
    *memory = (void *)tally.next_address;
    tally.next_address += round_up(bytes, WORKSPACE_ALIGNMENT);
    return ACCY_OK;
}
static void release(struct device *device, void *memory) {
}
static bool reaches(struct device *device, const void *memory) {
    return true;
}
static accy_status discard(struct device *device, void *memory, uint64_t bytes, accy_error *error) {
    return ACCY_OK;
}
static accy_status fill(struct device *device, void *memory, uint8_t byte, uint64_t bytes, void *stream,
                        accy_error *error) {
    tally.operations++;
    return ACCY_OK;
}
static void unload(struct device *device, struct module *module) {
}
static accy_status launch(struct device *device, struct module *module, uint32_t blocks,
                          const struct launch_arg *args, void *stream, accy_error *error) {
    tally.operations++;
    return ACCY_OK;
}
static void launched(struct device *device, void *stream) {
}
static uint32_t share(struct device *device, void *stream) {
    return MULTIPROCESSORS;
}
#pragma GCC diagnostic pop
/* NOLINTEND(misc-unused-parameters) */

static const struct device_ops idle_ops = {.enter = enter,
                                           .leave = leave,
                                           .alloc = reserve,
                                           .free = release,
                                           .reaches = reaches,
                                           .discard = discard,
                                           .fill = fill,
                                           .load = emit,
                                           .unload = unload,
                                           .launch = launch,
                                           .launched = launched,
                                           .share = share};

static double cpu_seconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static accy_status measure(struct trial *trial, accy_error *error) {
    accy_args shape = workload_shape(&trial->workload);
    double start = cpu_seconds();
    TRY(trial_plan(trial, NULL, error));
    TRY(prepare ? accy_plan_prepare(trial->plan, &shape, error) : ACCY_OK);
    TRY(trial_run(trial, error));
    double first = cpu_seconds();
    tally.operations = 0;
    for (int i = 0; i < LATER_RUNS; i++)
        TRY(trial_run(trial, error));
    printf("{\"first_seconds\": %g, \"seconds_per_run\": %g, \"operations\": %u}\n", first - start,
           (cpu_seconds() - first) / LATER_RUNS, tally.operations / LATER_RUNS);
    return ACCY_OK;
}

static accy_status run(char **names, accy_error *error) {
    struct device device = {
        &idle_ops, {sizeof device.info, ACCY_DEVICE_CUDA, .arch = ARCH, .multiprocessors = MULTIPROCESSORS}};
    accy_context context = {&device};
    if (!workload_find(*names))
        return usage_error(error, "there is no workload '%s'", *names);
    struct trial trial = {*workload_find(*names), &context};
    void **buffers[] = {&trial.keys_in,       &trial.keys_out, &trial.positions_in,
                        &trial.positions_out, &trial.offsets,  &trial.extra};
    for (size_t i = 0; i < COUNT(buffers); i++)
        TRY(accy_alloc(&context, workload_elements(&trial.workload) * sizeof(uint64_t), buffers[i], error));
    accy_status status = measure(&trial, error);
    trial_destroy(&trial);
    return status;
}

int main(int argc, char **argv) {
    static const struct cli_command command = {NULL, "WORKLOAD", 1, 1, .options = {options}, .run = run};
    static const struct cli_command *const commands[] = {&command, NULL};
    return cli_main(
        &(struct cli_program){"host_costs", "Time accy's own work on the host", .commands = commands}, argc,
        argv);
}
