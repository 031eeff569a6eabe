/* The workloads and sizes that a command line asks for. */
#ifndef ACCY_SELECTION_H
#define ACCY_SELECTION_H

#include "cli/cli.h"
#include "timing.h"

extern const struct cli_option workload_options[];

struct selection {
    char **names; /* ends with NULL */
    /* With no names, these, or all workloads for NULL. */
    const char *const *defaults;
    bool counts;  /* on the oracle, which may then stand in for a missing GPU and take larger sizes */
    bool sweeps;  /* over a range of sizes, unless the options give one size */
    bool untuned; /* the context follows no table */
    /* Optional: called once, with the device open. */
    accy_status (*begin)(const accy_device_info *device, accy_error *error);
    accy_status (*visit)(struct trial *trial, accy_error *error);
};

/* Opens the device, which is the oracle only on request, and visits a trial for each workload and size. A
 * workload that fails is reported, and the others still run. */
accy_status visit_selection(const struct selection *selection, accy_error *error);

/* "4194304", or "32 x 131072" with rows. */
struct size_text {
    char text[48];
};
struct size_text size_text(const struct workload *workload);

#endif
