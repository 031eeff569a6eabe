/* Runs one workload once on the GPU, for a simulator or profiler to count. */
#include "workload.h"

#include "base/base.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static int usage(void) {
    (void)fputs("usage: run_once WORKLOAD [--verify] [--structure NAME[,OPTION=N...]] [--n N] [--rows R] "
                "[--k K]\nworkloads:",
                stderr);
    for (uint32_t i = 0; workload_at(i); i++)
        (void)fprintf(stderr, " %s", workload_at(i)->name);
    (void)fputs("\n", stderr);
    return 2;
}

static accy_status run(struct job *job, const char *structure, bool verify, accy_error *error) {
    TRY(job_plan(job, structure, error));
    TRY(job_run(job, error));
    TRY(verify ? job_verify(job, false, error) : accy_synchronize(job->context, NULL, error));
    printf("{\"elements\": %" PRIu64 ", \"key_bytes\": %u, \"workspace_bytes\": %" PRIu64 "}\n",
           workload_elements(&job->workload), accy_type_size(job->workload.type), job->workspace_bytes);
    return ACCY_OK;
}

static bool read_size(const char *flag, const char *text, struct workload *workload) {
    uint64_t *size = same_text(flag, "--n")      ? &workload->n
                     : same_text(flag, "--rows") ? &workload->rows
                     : same_text(flag, "--k")    ? &workload->k
                                                 : NULL;
    char *end = NULL;
    if (size)
        *size = strtoull(text, &end, 10);
    return size && end != text && !*end;
}

int main(int argc, char **argv) {
    if (argc < 2 || !workload_find(argv[1]))
        return usage();
    struct workload workload = *workload_find(argv[1]);
    const char *structure = NULL;
    bool verify = false;
    for (int i = 2; i < argc; i++) {
        if (same_text(argv[i], "--verify"))
            verify = true;
        else if (i + 1 < argc && same_text(argv[i], "--structure"))
            structure = argv[++i];
        else if (i + 1 < argc && read_size(argv[i], argv[i + 1], &workload))
            i++;
        else
            return usage();
    }

    accy_context *context = NULL;
    accy_error error = {0};
    struct job job = {0};
    if (!accy_context_create(ACCY_STRUCT(accy_context_options, .device = ACCY_DEVICE_CUDA), &context,
                             &error) &&
        !job_create(context, &workload, &job, &error))
        (void)run(&job, structure, verify, &error);
    job_destroy(&job);
    accy_context_destroy(context);
    if (error.status)
        (void)fprintf(stderr, "run_once: %s\n", error.message);
    return error.status != ACCY_OK;
}
