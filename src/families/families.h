/* The catalogue of kernel families and structures, and how pipelines for problems are made from it. */
#ifndef ACCY_FAMILIES_H
#define ACCY_FAMILIES_H

#include "families/blocks/ports.h"
#include "families/options.h"
#include "families/policy.h"

/* One algorithm for an operation. A problem names it as "name" or "name,option=number,...". Each operation
 * has one called "auto", which picks among the others by the shape. */
struct structure {
    const char *name, *summary;
    accy_operation operation;
    /* Adds the steps to a pipeline that has the problem's ports. */
    void (*describe)(accy_pipeline *p, const accy_problem *problem);
    /* What it cannot do of the problem, as in "it takes ...", or NULL. May itself be NULL. */
    const char *(*refuses)(const accy_problem *problem);
    const enum option *options;
    bool untuned;  /* no candidate for `accy tune`, since it is never the fastest */
    bool compares; /* it takes a comparator */
};

/* Defines NAME_family, with the body NAME_body, for a kernel that only structures launch. The body may trust
 * its instance, whose problem and settings are always there. */
#define TUNED_FAMILY(in_group, id, more_flags, ...) \
    const accy_family id##_family = {sizeof(accy_family), \
                                     .group = #in_group, \
                                     .name = #id, \
                                     .body = id##_body, \
                                     .flags = ACCY_TAKES_PROBLEM | ACCY_TAKES_VARIANT | (more_flags), \
                                     .summary = __VA_ARGS__}
/* Among an instance's fields: a struct with no padding, which the body finds at instance->settings. */
#define SETTINGS(value) .settings = &(value), .settings_bytes = sizeof(value)

/* A folder's contribution. Both lists end with NULL. */
struct catalogue {
    const accy_family *const *families;
    const struct structure *const *structures;
};
extern const struct catalogue plain_catalogue, sort_catalogue, topk_catalogue, scan_catalogue,
    merge_catalogue, gather_catalogue, long_keys_catalogue;

/* Both give NULL past the last. */
const accy_family *family_at(uint32_t index);
const struct structure *structure_at(uint32_t index);
/* The one that a resolved problem names, or "auto", if it takes the problem and those options. */
accy_status structure_for(const accy_problem *problem, const struct structure **structure, accy_error *error);
/* Writes one of the structures, with options, that are worth timing for a problem. False past the last. */
bool tuning_candidate(const accy_problem *problem, uint32_t index, struct candidate *candidate);

static inline const struct policy *policy_of(const accy_pipeline *p) {
    return p->registry->policy;
}

/* A pipeline for a caller's own problem: it has the ports, checks the shape and clears the status word. */
accy_pipeline *start_solution(accy_registry *registry, const accy_problem *problem, const char *name);
/* Adds the steps of the problem's structure. A registry that has no policy gets those of every policy in
 * turn, so that its workspace serves them all. */
void describe_solution(accy_pipeline *p, const accy_problem *problem);
/* For a problem with strings or 128-bit keys, in place of its structure's `describe`. */
void describe_long_keys(accy_pipeline *p, const accy_problem *problem);
/* The steps for segments whose number is in device memory, around those for a number that the host knows. */
void describe_counted_segments(accy_pipeline *p, const accy_problem *problem);
/* Calls the pipeline that solves the problem with the named structure, or with "auto" for NULL. Ports that
 * the arguments do not rebind are the caller's. */
void call_structure(accy_pipeline *p, const accy_problem *problem, const char *structure,
                    const char *arguments, ...) PRINTF(4);

#endif
