/* The catalogue of kernel families and structures, and how pipelines for problems are made from it. */
#ifndef ACCY_FAMILIES_H
#define ACCY_FAMILIES_H

#include "pipeline/pipeline.h"

/* One algorithm for an operation. A problem names it as "name" or "name,option=number,...". Each operation
 * has one called "auto", which picks among the others by the shape. */
struct structure {
    const char *name, *summary;
    accy_operation operation;
    uint32_t version;    /* raised when earlier timings of it no longer hold */
    const char *options; /* their names, with spaces between; NULL for none */
    /* What it cannot do of the problem, as in "it takes ...", or NULL. May itself be NULL. */
    const char *(*refuses)(const accy_problem *problem);
    /* Adds the steps to a pipeline that has the problem's ports. */
    void (*describe)(accy_pipeline *p, const accy_problem *problem);
};

/* A folder's contribution. Both lists end with NULL. */
struct catalogue {
    const accy_family *const *families;
    const struct structure *const *structures;
};
extern const struct catalogue plain_catalogue, sort_catalogue, rows_catalogue, keys_catalogue, topk_catalogue,
    scan_catalogue;

/* Both give NULL past the last. */
const accy_family *family_at(uint32_t index);
const struct structure *structure_at(uint32_t index);
/* The one that a resolved problem names, or "auto", if it takes the problem and those options. */
accy_status structure_for(const accy_problem *problem, const struct structure **structure, accy_error *error);
uint64_t structure_option(const accy_problem *problem, const char *name, uint64_t fallback);

/* Resolves a problem that a structure has derived from its own. On failure the pipeline fails, and the
 * result is still a valid problem. */
const accy_problem *derive_problem(accy_pipeline *p, const accy_problem *derived);
/* Calls the pipeline that solves the problem with the named structure, or with "auto" for NULL. Ports that
 * the arguments do not rebind are the caller's. */
void call_structure(accy_pipeline *p, const accy_problem *problem, const char *structure,
                    const char *arguments, ...) PRINTF(4);

#endif
