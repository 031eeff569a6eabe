/* The host's time for a run of a prepared plan, on a device that does nothing: all but the driver's share. */
#include "check/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { RUNS = 2000, ROUNDS = 9, KEYS = 1 << 28 };

static uint64_t launches;

static accy_status enter(struct device *device, accy_error *error) {
    (void)device, (void)error;
    return ACCY_OK;
}

static void leave(struct device *device) {
    (void)device;
}

static accy_status discard(struct device *device, void *memory, uint64_t bytes, accy_error *error) {
    (void)device, (void)memory, (void)bytes, (void)error;
    return ACCY_OK;
}

static accy_status fill(struct device *device, void *memory, uint8_t byte, uint64_t bytes, void *stream,
                        accy_error *error) {
    (void)device, (void)memory, (void)byte, (void)bytes, (void)stream, (void)error;
    return ACCY_OK;
}

static accy_status launch(struct device *device, struct module *module, uint32_t blocks,
                          const struct launch_arg *args, void *stream, accy_error *error) {
    (void)device, (void)module, (void)blocks, (void)args, (void)stream, (void)error;
    launches++;
    return ACCY_OK;
}

static const struct run {
    const char *name;
    accy_problem problem;
    uint64_t n, rows, k;
} runs[] = {
    {"sort, 1000 keys", {.operation = ACCY_SORT}, 1000},
    {"sort, 10^5 keys", {.operation = ACCY_SORT}, 100000},
    {"sort, 2^22 pairs", {.operation = ACCY_SORT, .value_bytes = 4}, 1 << 22},
    {"sort, 2^28 keys", {.operation = ACCY_SORT}, KEYS},
    {"sort, 4096 segments", {.operation = ACCY_SORT, .layout = ACCY_SEGMENTS}, 1 << 22, 4096},
    {"top-k, 8 of 4096 x 256", {.operation = ACCY_TOP_K, .layout = ACCY_ROWS}, 256, 4096, 8},
    {"top-k, 100 of 2^22", {.operation = ACCY_TOP_K}, 1 << 22, 0, 100},
    {"radix_digit, 10^5 keys", {.structure = "radix_digit"}, 100000},
};

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Nothing follows these pointers. They only lie far apart. */
static void *address(uint64_t index) {
    return (void *)(uintptr_t)(index << 40);
}

static accy_status time_run(accy_plan *plan, const struct run *run, accy_error *error) {
    accy_args args = {sizeof args,
                      .n = run->n,
                      .rows = run->rows,
                      .k = run->k,
                      .keys = ACCY_STRUCT(accy_column, .in = address(1), .out = address(2)),
                      .values_in = address(3),
                      .values_out = address(4),
                      .begins = address(5),
                      .ends = address(6),
                      .workspace = address(7)};
    double least = 1;
    TRY(accy_plan_prepare(plan, &args, error));
    TRY(accy_plan_workspace(plan, &args, &args.workspace_bytes, error));
    launches = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double start = cpu_seconds();
        for (int i = 0; i < RUNS; i++)
            TRY(accy_plan_run(plan, &args, error));
        double each = (cpu_seconds() - start) / RUNS;
        least = each < least ? each : least;
    }
    double count = (double)launches / (RUNS * ROUNDS);
    printf("| %s | %.0f | %.2f | %.2f |\n", run->name, count, 1e6 * least, 1e6 * least / count);
    return ACCY_OK;
}

static accy_status time_runs(accy_context *context, accy_error *error) {
    printf("CPU time, least of %d rounds of %d runs\n\n| f32 keys, or i32 for radix_digit | launches | "
           "microseconds a run | a launch |\n"
           "| --- | --- | --- | --- |\n",
           ROUNDS, RUNS);
    for (const struct run *run = runs; run < runs + COUNT(runs); run++) {
        accy_problem problem = run->problem;
        accy_plan *plan = NULL;
        problem.size = sizeof problem;
        problem.keys = ACCY_STRUCT(accy_key, .type = problem.structure ? ACCY_I32 : ACCY_F32);
        TRY(accy_plan_create(context, &problem, &plan, error));
        accy_status status = time_run(plan, run, error);
        accy_plan_destroy(plan);
        TRY(status);
    }
    return ACCY_OK;
}

int main(void) {
    accy_error error = {0};
    accy_context *context = NULL;
    struct device_ops idle;
    if (!accy_context_create(ACCY_STRUCT(accy_context_options, .device = ACCY_DEVICE_ORACLE), &context,
                             &error)) {
        idle = *context->device->ops;
        idle.enter = enter, idle.leave = leave, idle.discard = discard, idle.fill = fill,
        idle.launch = launch;
        context->device->ops = &idle;
        (void)time_runs(context, &error);
    }
    accy_context_destroy(context);
    if (error.status)
        (void)fprintf(stderr, "%s\n", error.message);
    return error.status ? EXIT_FAILURE : EXIT_SUCCESS;
}
