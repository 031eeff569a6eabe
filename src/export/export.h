/* Writes kernels and pipelines out, for runtimes that do not link accy. */
#ifndef ACCY_EXPORT_H
#define ACCY_EXPORT_H

#include "pipeline/pipeline.h"
#include "ptx/ptx.h"

enum { DEFAULT_EXPORT_ARCH = 75, DEFAULT_EXPORT_MULTIPROCESSORS = 128 };
/* Of the JSON. A reader of expressions is told that a flat list is not for it. */
enum { PIPELINES_VERSION = 1, LAUNCHES_VERSION = 2 };

/* ---- bundle.c ---- */

/* A kernel, or a pipeline with all that it launches and calls. Set the first four fields and start it. */
struct bundle {
    const char *name; /* C identifiers joined by dots */
    const accy_registry *registry;
    const struct ptx_target *target;
    const struct policy *policy; /* picks among the steps that a registry without one holds */

    accy_artifact **artifacts; /* built, in the order of their first launch */
    accy_pipeline **pipelines; /* linked; callees come first, and the main one last */
    uint32_t artifact_count, pipeline_count;
    uint32_t *positions; /* in those two, plus one, by serial */
    bool **reached;      /* each pipeline's steps, by serial */

    uint64_t greatest[MAX_SCALARS]; /* of the main pipeline's scalars; UINT64_MAX is no bound */
    bool bounded;
    uint64_t workspace_bytes; /* that serves them, if it is bounded */
    struct text launches;     /* of one run, as JSON; empty unless it is flat */
    char *ptx;
    struct arena arena;
};
/* The registry must already hold all that will be added. */
accy_status bundle_start(struct bundle *bundle, accy_error *error);
accy_status bundle_add_artifact(struct bundle *bundle, accy_artifact *artifact, accy_error *error);
/* Adds the main pipeline, with the steps that scalars up to `greatest`, or any for NULL, can reach. */
accy_status bundle_add_pipeline(struct bundle *bundle, accy_pipeline *p, const accy_pipeline_args *greatest,
                                accy_error *error);
/* Makes the PTX. */
accy_status bundle_finish(struct bundle *bundle, accy_error *error);
void bundle_free(struct bundle *bundle);

static inline uint32_t position_of(const struct bundle *bundle, uint32_t serial) {
    return bundle->positions[serial] - 1;
}
static inline bool is_kept(const struct bundle *bundle, const accy_pipeline *p, uint32_t step) {
    return bundle->reached[p->serial][step];
}
/* The operands and results as declared, and then the intermediates as placed. NULL past the last. */
const struct buffer *listed_buffer(const accy_pipeline *p, uint32_t index);
accy_artifact_info artifact_info(accy_artifact *artifact);

/* ---- launches.c ---- */

/* Adds the kernels of one run, and lists its launches and fills with every number worked out. */
accy_status bundle_add_run(struct bundle *bundle, accy_pipeline *p, const accy_pipeline_args *shape,
                           uint32_t multiprocessors, accy_error *error);

/* ---- expression.c ---- */

/* How a format writes expressions: each operation as a call of a named function. */
struct syntax {
    const char *before_function, *after_function, *after_arguments;
    const char *before_name, *after_name, *after_number;
    const char *choose_buffer;
};

/* A pipeline's nodes, ready to be written. Those that it named or uses twice become definitions. */
struct expressions {
    struct text *out;
    const struct syntax *syntax;
    const struct bundle *bundle;
    const accy_pipeline *pipeline;
    uint32_t uses[MAX_NODES];
    const char *definition[MAX_NODES]; /* the stem of its name, or NULL */
};
void read_expressions(struct expressions *e, const struct bundle *bundle, const accy_pipeline *p,
                      const struct syntax *syntax, struct text *out);
/* The node's name if it has one, and otherwise its meaning. */
void write_node(const struct expressions *e, uint32_t id);
void write_meaning(const struct expressions *e, uint32_t id);
void write_argument(const struct expressions *e, const struct binding *binding);
/* A launch's blocks, before any cut to those that are resident. */
void write_grid(const struct expressions *e, const struct links *links);
/* That a scalar of the main pipeline is within its bound, a comma, `between`, and the message if it is not.
 */
void write_bound(const struct expressions *e, uint32_t scalar, const char *between);

/* ---- json.c ---- */

void write_json(struct text *out, const struct bundle *bundle);
/* Starts a list's element on a line of its own. */
void next_line(struct text *out, bool first, uint32_t indent);
/* Opens a buffer's object, with the keys that both versions have. */
void begin_buffer(struct text *out, const struct buffer *buffer);

#endif
