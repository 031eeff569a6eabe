/* accygen: finds what a command line names, and writes it out for other runtimes. */
#ifndef ACCY_ACCYGEN_H
#define ACCY_ACCYGEN_H

#include "cli/cli.h"
#include "export/export.h"
#include "families/families.h"

/* ---- problem.c ---- */

/* A problem with its keys. Those of a copy are still the original's: use problem_of. */
struct draft {
    accy_problem problem;
    accy_key keys[ACCY_MAX_KEYS];
};
const accy_problem *problem_of(struct draft *draft);

extern const struct cli_option problem_options[];
/* What those options say. The operation and the key's type are left for the caller to default. */
struct wishes {
    struct draft draft;
    bool has_operation;
    const char *first_option; /* beyond the type; NULL if none was given */
};
accy_status read_wishes(struct wishes *wishes, accy_error *error);
bool find_operation(const char *word, accy_operation *operation);
/* Fills in what the operation cannot do without, and the key's type. */
void complete_draft(struct draft *draft, accy_operation operation);
/* Gives the problem one more feature: none for 0, and another for each index until it returns false. */
bool vary_draft(struct draft *draft, uint32_t index);

/* ---- select.c ---- */

extern const struct cli_option selection_options[];
/* The name that --family or --kernel gave, or NULL. */
const char *selected_name(void);
/* One of the two. */
struct selection {
    char name[ACCY_MAX_NAME + 1];
    accy_artifact *kernel;
    accy_pipeline *pipeline;
};
/* Adds what the command line names to the registry. */
accy_status select_subject(accy_registry *registry, struct selection *selection, accy_error *error);

/* ---- shape.c ---- */

extern const struct cli_option shape_options[];
/* Whether the command line gives a shape, and whether that is one run's. */
bool has_shape(void);
bool is_one_run(void);
/* Where --k goes when it is no choice of a kernel's. */
void set_shape_k(uint64_t value);
/* Adds the selection to a bundle that has started, for the shape if there is one. */
accy_status add_selection(struct bundle *bundle, const struct selection *selection, accy_error *error);

/* ---- header.c, terms.c, dot.c, list.c ---- */

void write_header(struct text *out, const struct bundle *bundle);
/* The table from which a header's sizing.h works out the workspace. */
void write_terms(struct text *out, const struct bundle *bundle);
void write_dot(struct text *out, const struct bundle *bundle);
/* Everything, or only what has this name. */
accy_status write_list(FILE *out, const char *name, accy_error *error);
/* A usage error with the nearest name. */
accy_status unknown_family(const char *name, accy_error *error);

#endif
