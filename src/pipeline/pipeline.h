/* A pipeline as data: expression nodes, and a tree of steps laid out flat. */
#ifndef ACCY_PIPELINE_INTERNAL_H
#define ACCY_PIPELINE_INTERNAL_H

#include "pipeline/registry.h"

enum {
    MAX_NODES = 512,
    MAX_PIPELINE_TEXT = 2048,
    MAX_SCALARS = 64,
    MAX_BUFFERS = 64, /* each is a bit of a node's roots */
    MAX_STEP_NESTING = 16,
    MAX_CALL_DEPTH = 12,
    MAX_UNFOLDED_STEPS = 1 << 20,
    MAX_MULTIPROCESSORS = 256,
    WORKSPACE_ALIGNMENT = 256
};

enum node_kind {
    NODE_NUMBER, /* value */
    NODE_SCALAR, /* value: its position */
    NODE_INDEX,  /* the first node of a when or repeat, which counts its trips; value: its step */
    NODE_MULTIPROCESSORS,
    NODE_ADD,
    NODE_SUB,
    NODE_MUL,
    NODE_DIV,
    NODE_REM,
    NODE_CEIL,
    NODE_LOG2,
    NODE_MIN,
    NODE_MAX,
    NODE_LT,
    NODE_EQ,
    NODE_SELECT, /* of numbers or of buffers */
    NODE_BUFFER, /* value: its position */
    NODE_SLICE,
    NODE_VIEW
};

/* Operands come before their users. Node 0 is the number 0. The nodes of a when or repeat are used, and
 * evaluated, only within it. */
struct node {
    uint8_t kind;
    uint8_t type; /* of a buffer's elements; ACCY_NONE for a number or a view */
    uint16_t x, y, z;
    uint64_t value;
    uint64_t roots; /* the buffers that it may be part of, as bits; 0 for a number */
};

/* The names in scope, innermost first. */
struct name {
    const struct name *next;
    const char *text;
    uint16_t node;
};

struct buffer {
    const char *name;
    accy_role role;
    accy_type type;
    uint16_t extent;
    uint32_t first_step, last_step; /* an intermediate's life; first_step is NO_STEP if it has none */
    uint64_t above;                 /* the intermediates that lie below it in the workspace, as bits */
    const char *twin;               /* in a strict pipeline, the one operand that this result may be */
    bool optional;                  /* the status word, which need not be written, or given to a call */
    bool collects;                  /* a status word that no run clears */
    bool partial;                   /* a result that need not be written whole */
};
#define NO_STEP UINT32_MAX

struct argument {
    const struct argument *next;
    const char *name;
    uint16_t node;
    bool optional, bare;
    const char *literal; /* its text, if it is one number and nothing more */
    const char *unknown; /* a name in an optional one's expression that is not in scope */
};

enum step_kind { STEP_LAUNCH, STEP_CALL, STEP_FILL, STEP_REQUIRE, STEP_WHEN, STEP_REPEAT };

/* A launch's or call's parameter, and the node bound to it. */
struct binding {
    accy_param_info param;
    accy_bound bound; /* of a launch's scalar */
    uint16_t node;
    bool takes_negative;
    uint64_t literal; /* the bits of a float that the stage spells out; `node` is then 0 */
};

/* A call's bindings are the callee's scalars, then its operands and results. */
struct links {
    accy_artifact *artifact;
    int32_t extent; /* the binding that carries the family's extent, or -1 */
    int32_t grid;   /* the node of an explicit grid, or -1 */
    uint32_t count;
    struct binding bindings[];
};

/* The node that decides whether a launch has any blocks, or -1 if it has one. */
static inline int32_t grid_node(const struct links *links) {
    return links->grid >= 0 || links->extent < 0 ? links->grid : links->bindings[links->extent].node;
}

struct step {
    enum step_kind kind;
    uint32_t end;             /* the step after this one and those that it encloses */
    uint16_t node;            /* the buffer, condition or count */
    uint16_t index, end_node; /* the nodes of a when or repeat; end_node is 0 while it is open */
    uint64_t living, born;    /* the intermediates that live at this step, and those that start to, as bits */
    uint8_t byte;
    accy_status refusal;  /* of a requirement; 0 for ACCY_ERR_LIMIT */
    bool takes_workspace; /* it is, or encloses, a call that has intermediates at some depth */
    const char *text;     /* the target, a requirement's message or a repeat's index */
    const char *source;   /* the condition or count as it was written */
    uint32_t version;
    accy_pipeline *callee;
    const struct policy *policy; /* the one that it is for, in a registry that serves all; else NULL */
    const struct argument *arguments;
    const struct name *scope;
    const struct links *_Atomic links; /* made on first use, since a launch's need its kernel */
};

/* No policy stands for them all. */
static inline bool is_for(const struct step *step, const struct policy *policy) {
    return !step->policy || !policy || step->policy == policy;
}

static inline bool is_stage(const struct step *step) {
    return step->kind == STEP_LAUNCH || step->kind == STEP_CALL;
}

/* A workspace of this size serves all scalars up to these. */
struct sizing {
    bool known;
    uint64_t bytes, greatest[MAX_SCALARS];
};

struct accy_pipeline {
    accy_registry *registry;
    const char *target;
    uint32_t version, serial;
    accy_error error;
    struct node *nodes;
    struct step *steps;
    uint32_t node_count, node_capacity, step_count, step_capacity;
    const char *scalars[MAX_SCALARS];
    struct buffer buffers[MAX_BUFFERS];
    uint32_t scalar_count, buffer_count;
    uint8_t placed[MAX_BUFFERS]; /* the intermediates in use, each after those that it lies above */
    uint32_t placed_count;
    const struct name *scope;
    const struct name *optional_names;
    uint32_t open[MAX_STEP_NESTING], depth;
    uint32_t call_depth;
    uint64_t unfolded_steps; /* with each call replaced by its callee's */
    bool takes_workspace;
    _Atomic bool valid;
    struct sizing sized;       /* the latest, under the registry's lock */
    _Atomic bool sealed;       /* it has been used, and can no longer change */
    bool strict;               /* a result must be its twin if it has one, and otherwise no operand */
    bool writes_whole_results; /* so a run on host arrays need not upload them */
};

static inline bool is_accys_own(const accy_pipeline *p) {
    return strncmp(p->target, "accy.", strlen("accy.")) == 0;
}

/* The next node, past the whole of a when or repeat that starts here and has ended. */
static inline uint32_t node_after(const accy_pipeline *p, uint32_t node) {
    return p->nodes[node].kind == NODE_INDEX
               ? (uint32_t)max_u64(p->steps[p->nodes[node].value].end_node, node + 1)
               : node + 1;
}

/* Visits the positions of the bits that are set, from the lowest. */
#define EACH_SET_BIT(position, bits) \
    for (uint64_t rest = (bits), position; rest && (position = (uint64_t)__builtin_ctzll(rest), true); \
         rest &= rest - 1)

/* ---- describe.c ---- */

static inline bool pipeline_failed(const accy_pipeline *p) {
    return !p || p->error.status;
}
/* Keeps the first error, after the pipeline's target. */
void pipeline_fail(accy_pipeline *p, accy_status status, const char *format, ...) PRINTF(3);
/* Memory of the registry; on failure the pipeline fails too. */
void *pipeline_alloc(accy_pipeline *p, size_t bytes);
/* Text of any length, which lives as long as the registry; on failure it is "", and the pipeline fails. Build
 * expressions, arguments and messages with these, never in a buffer that could cut them short. */
const char *pipeline_text(accy_pipeline *p, const char *format, ...) PRINTF(2);
const char *pipeline_vtext(accy_pipeline *p, const char *format, va_list args);
/* Lets `?=` use a name that is not in scope, in the pipeline's stages and in calls of it. */
void pipeline_optional_name(accy_pipeline *p, const char *name);
/* An equal node that is in scope, or else a new one. */
uint16_t pipeline_node(accy_pipeline *p, struct node node);
/* Reports the pipeline's error or an open step, and otherwise closes it to changes. */
accy_status pipeline_seal(accy_pipeline *p, accy_error *error);
/* "pipeline, stage 3 (target)": launches and calls count from 1. */
struct stage_text {
    char text[2 * ACCY_MAX_NAME + 32];
};
struct stage_text stage_text_at(const accy_pipeline *p, uint32_t at, const char *target);
static inline struct stage_text stage_text(const accy_pipeline *p, const struct step *step) {
    return stage_text_at(p, (uint32_t)(step - p->steps), step->text);
}

/* ---- layout.c ---- */

/* From the intermediates' lives, decides which lie above which. That order holds for every shape, so no
 * offset falls as a size grows. */
void pipeline_lay_out(accy_pipeline *p);

/* ---- parse.c ---- */

const struct name *find_name(const struct name *scope, const char *text, size_t length);
uint16_t parse_any(accy_pipeline *p, const char *text);
uint16_t parse_expression(accy_pipeline *p, const char *text, bool of_buffer);
/* Of the next stage, which errors name by its target. */
const struct argument *parse_arguments(accy_pipeline *p, const char *target, const char *text);

/* The bits of the f32 or f64 nearest to an argument's literal. False if it is out of the type's range. */
bool parse_float(const char *literal, accy_type type, uint64_t *bits);

/* ---- link.c ---- */

/* Binds every parameter of a launch or call, building the kernel if need be. */
accy_status step_links(const accy_pipeline *p, struct step *step, const struct links **links,
                       accy_error *error);

/* ---- frame.c ---- */

/* Sizing and preparing serve every shape up to a greatest one, so numbers are intervals. A run's are points.
 */
struct range {
    uint64_t low, high;
};

static inline struct range join(struct range x, struct range y) {
    return (struct range){min_u64(x.low, y.low), max_u64(x.high, y.high)};
}

static inline uint64_t saturating_sub(uint64_t x, uint64_t y) {
    return x > y ? x - y : 0;
}

struct area {
    uint64_t address, bytes;
};

/* One activation of a pipeline. */
struct frame {
    const accy_pipeline *pipeline;
    struct range scalars[MAX_SCALARS], multiprocessors;
    uint64_t computed; /* the scalars that came out of a caller's arithmetic, as bits */
    struct range values[MAX_NODES];
    struct area buffers[MAX_BUFFERS];
};

/* The range of a number other than a constant or an index, from those of its operands. */
struct range frame_apply(const struct frame *frame, const struct node *node);
/* Evaluates the numbers among nodes [first, end), but not those of a when or repeat that starts there. */
void frame_evaluate(struct frame *frame, uint32_t first, uint32_t end);
uint64_t frame_buffer_bytes(const struct frame *frame, const struct buffer *buffer);
/* Places the intermediates from `base` on, and gives their end. */
uint64_t frame_place_intermediates(struct frame *frame, uint64_t base);
/* The first aligned address from `base` on that lies above these intermediates, given as bits. */
uint64_t frame_above(const struct frame *frame, uint64_t intermediates, uint64_t base);
/* Where a check places the workspace, which may not exist yet: above any memory of the caller's. */
#define NOWHERE (UINT64_C(1) << 63)
/* The size of a workspace that holds `used` bytes wherever it starts. */
accy_status with_slack(uint64_t used, uint64_t *bytes, accy_error *error);
/* A slice past its buffer's end is empty, and so is node 0. */
struct area frame_area(const struct frame *frame, uint32_t node);

/* ---- survey.c ---- */

struct survey {
    struct device *device;       /* or NULL for any */
    const struct policy *policy; /* likewise */
    /* Optional. Sees each step, other than a when or repeat, that some shape may reach, perhaps many times.
     */
    accy_status (*reach)(struct survey *survey, const accy_pipeline *p, const struct step *step);
    void *user;
    accy_error *error;
    uint64_t workspace; /* the result, in bytes from an aligned start */
};
accy_status survey_shapes(struct survey *survey, accy_pipeline *p, const accy_pipeline_args *greatest);
/* The caller's workspace must be as large as sizing says, and as the run uses. */
accy_status check_workspace(accy_pipeline *p, const accy_pipeline_args *args, uint64_t used,
                            accy_error *error);

/* ---- execute.c ---- */

/* One launch or fill of a run. */
struct stage {
    accy_artifact *artifact; /* NULL for a fill of the first argument */
    const struct launch_arg *args;
    uint32_t blocks;
    uint8_t byte;
    uint64_t bytes; /* of all its buffers */
    struct device *device;
    void *stream;
};
accy_status stage_enqueue(void *stage, accy_error *error);

/* Either may be NULL. */
struct observer {
    /* Sees every stage while the run is checked, with the workspace at NOWHERE. */
    accy_status (*foresee)(void *user, const struct stage *stage, accy_error *error);
    /* Then takes the place of stage_enqueue, which it must call once. */
    accy_status (*run)(void *user, struct stage *stage, accy_error *error);
    void *user;
};
accy_status pipeline_run(accy_pipeline *p, const accy_pipeline_args *args, const struct observer *observer,
                         accy_error *error);
/* Only checks a run, with no device, and gives the bytes of workspace that it uses. The frame must have its
 * buffers. Grids are not cut to what is resident. */
accy_status pipeline_rehearse(struct frame *frame, const struct policy *policy,
                              const struct observer *observer, uint64_t *bytes, accy_error *error);

static inline const char *stage_name(const struct stage *stage) {
    return stage->artifact ? stage->artifact->member.family.name : "fill";
}

/* ---- progress.c ---- */

struct run_progress {
    const struct device *device;
    double total, done, current; /* costs: of the run, of its finished stages and of this one */
    double start, reported;
};
/* For one run. It does nothing unless the device, which may be NULL, reports progress. */
struct observer progress_observer(struct run_progress *progress, const struct device *device);

/* ---- watch.c ---- */

/* The name of the buffer that holds an address, among those that a node may be part of. */
const char *frame_buffer_name(const struct frame *frame, uint32_t node, uint64_t address);
/* Around a run of a user's pipeline, on a device that can watch: a result must be written whole. */
accy_status watch_results(struct device *device, const struct frame *frame, accy_error *error);
accy_status check_watched_results(struct device *device, const struct frame *frame, accy_error *error);
/* What a callee need not write whole, its caller need not either. */
void excuse_results(struct device *device, const struct frame *callee);

/* ---- arguments.c ---- */

/* Seals the pipeline and enters its device, which the caller must leave. */
accy_status pipeline_enter(accy_pipeline *p, struct device **device, accy_error *error);
/* Seals the pipeline, copies the caller's arguments and counts their scalars. */
accy_status read_arguments(accy_pipeline *p, const accy_pipeline_args *theirs, accy_pipeline_args *args,
                           accy_error *error);
/* Likewise, and starts a frame with the scalars. `device` may be NULL. */
accy_status read_scalars(accy_pipeline *p, const accy_pipeline_args *theirs, const struct device *device,
                         accy_pipeline_args *args, struct frame *frame, accy_error *error);
/* Of a step of an evaluated frame. The message gives the scalars that it depends on. */
accy_status check_requirement(const struct frame *frame, const struct step *step, accy_error *error);
/* What a run on the device can only flag, as the error of a run that waits. */
accy_status status_error(uint32_t bits, accy_error *error);
/* Checks the arguments of a run on host arrays, and gives the most device memory that it would take. */
accy_status pipeline_host_bytes(accy_pipeline *p, const accy_pipeline_args *theirs, uint64_t *bytes,
                                accy_error *error);
/* Of the operands and results among the frame's buffers. */
accy_status check_overlaps(const struct frame *frame, accy_error *error);
/* Evaluates the frame, checks its opening requirements, and binds its operands and results. With no device
 * they are host arrays. */
accy_status read_buffers(const accy_pipeline_args *args, struct device *device, struct frame *frame,
                         accy_error *error);

#endif
