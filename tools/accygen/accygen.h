/* accygen: finds what a command line names, and writes it out for other runtimes. */
#ifndef ACCY_ACCYGEN_H
#define ACCY_ACCYGEN_H

#include "cli/cli.h"
#include "families/families.h"
#include "ptx/ptx.h"

/* Of the JSON and of the header's interface. */
enum { FORMAT_VERSION = 1 };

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

/* ---- subject.c ---- */

enum { MAX_SUBJECT_PARTS = 256 };

/* A kernel, or a pipeline with all that it launches and calls. */
struct subject {
    char name[ACCY_MAX_NAME + 1]; /* a C identifier */
    accy_registry *registry;
    accy_artifact *artifacts[MAX_SUBJECT_PARTS]; /* built, in the order of their first launch */
    accy_pipeline *pipelines[MAX_SUBJECT_PARTS]; /* linked; callees come first, and the main one last */
    uint32_t artifact_count, pipeline_count;
    const struct ptx_target *target;
    char *ptx;
};
accy_status add_artifact(struct subject *subject, accy_artifact *artifact, accy_error *error);
accy_status add_pipeline(struct subject *subject, accy_pipeline *p, accy_error *error);
/* Validates the main pipeline, and makes the PTX, which the caller frees. */
accy_status finish_subject(struct subject *subject, accy_error *error);
uint32_t artifact_index(const struct subject *subject, const accy_artifact *artifact);
uint32_t pipeline_index(const struct subject *subject, const accy_pipeline *p);
/* The operands and results as declared, and then the intermediates as placed. NULL past the last. */
const struct buffer *listed_buffer(const accy_pipeline *p, uint32_t index);
accy_artifact_info artifact_info(accy_artifact *artifact);

/* ---- select.c ---- */

extern const struct cli_option selection_options[];
/* The name that --family or --kernel gave, or NULL. */
const char *selected_name(void);
/* Fills the subject, which has its registry, from the command line. */
accy_status select_subject(struct subject *subject, accy_error *error);

/* ---- expression.c ---- */

/* How a format writes expressions: each operation as a call of a named function. */
struct syntax {
    const char *before_function, *after_function, *after_arguments;
    const char *before_name, *after_name, *after_number;
    const char *choose_buffer;
    const char *escape; /* formats a byte within a string */
};

/* A pipeline's nodes, ready to be written. Those that it named or uses twice become definitions. */
struct expressions {
    FILE *out;
    const struct syntax *syntax;
    const accy_pipeline *pipeline;
    uint32_t uses[MAX_NODES];
    const char *definition[MAX_NODES]; /* the stem of its name, or NULL */
};
void read_expressions(struct expressions *e, const accy_pipeline *p, const struct syntax *syntax, FILE *out);
void write_name(const struct expressions *e, const char *name);
/* The node's name if it has one, and otherwise its meaning. */
void write_node(const struct expressions *e, uint32_t id);
void write_meaning(const struct expressions *e, uint32_t id);
/* A launch's blocks, before any cut to those that are resident. */
void write_grid(const struct expressions *e, const struct links *links);
/* In quotes, as printable ASCII. */
void write_string(FILE *out, const struct syntax *syntax, const char *text, size_t length);

/* ---- json.c, header.c, dot.c, list.c ---- */

void write_json(FILE *out, const struct subject *subject);
void write_header(FILE *out, const struct subject *subject);
void write_dot(FILE *out, const struct subject *subject);
/* Everything, or only what has this name. */
accy_status write_list(FILE *out, const char *name, accy_error *error);
/* A usage error with the nearest name. */
accy_status unknown_family(const char *name, accy_error *error);

#endif
