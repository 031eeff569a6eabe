/* Families, artifacts and pipelines: turn kernel bodies into launches, and chain them.
 *
 * - A family is a kernel body and the rule for its launch. An instance holds its build-time choices.
 * - An artifact is a built instance, known by its target (a dotted name) and version.
 * - A pipeline chains artifacts and other pipelines. Even a single kernel is run as one.
 * - A registry owns artifacts and pipelines, and they live as long as it does. */
#ifndef ACCY_PIPELINE_H
#define ACCY_PIPELINE_H

#include "ir.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Families ---- */

/* A family's build-time choices. Those that the family does not take are ignored. */
typedef struct accy_instance {
    uint32_t size;
    uint32_t threads;            /* default: the fewest that cover `extent`, or 256 without one */
    uint32_t items;              /* elements per thread, default 1 */
    uint32_t k;                  /* results of a top-k */
    accy_type type;              /* default: the family's */
    uint32_t inclusive;          /* a scan counts each element in its own total */
    uint64_t variant;            /* for the body to interpret */
    uint64_t extent;             /* that it must cover; default: the greatest that it can */
    const char *axis;            /* the extent's name in the shape profile, default "e" */
    const accy_problem *problem; /* for a body that depends on one; the registry keeps a copy */
    /* A variant of any size: the registry keeps a copy, and tells two apart by their bytes, so allow no
     * padding. */
    const void *settings;
    uint64_t settings_bytes;
} accy_instance;

/* A family's flags. Every family takes `threads`, `extent` and `axis`. */
enum {
    ACCY_TAKES_ITEMS = 1 << 0,
    ACCY_TAKES_K = 1 << 1, /* 1 <= k <= extent */
    ACCY_TAKES_TYPE = 1 << 2,
    ACCY_TAKES_INCLUSIVE = 1 << 3,
    ACCY_TAKES_VARIANT = 1 << 4, /* and settings */
    ACCY_TAKES_PROBLEM = 1 << 5, /* the body sees it with every default filled in */
    ACCY_POWER_OF_TWO = 1 << 6,  /* of threads */
    ACCY_ANY_GRID = 1 << 7       /* right on any grid, so a launch is cut to the blocks that fit at once */
};

/* A launch is refused unless the scalar, if the kernel has it, is a multiple of `step` (default 1) from
 * `least` to `greatest`. A signed scalar with no bound, other than the extent, may be negative. */
typedef struct accy_bound {
    const char *scalar;
    uint64_t least, greatest, step;
} accy_bound;

/* A registry keeps pointers to a family's strings and bounds. */
typedef struct accy_family {
    uint32_t size;
    uint32_t version; /* default 1 */
    /* C identifiers: the target starts accy.kernel.<group>.<name>_family. The default group is "user". */
    const char *group, *name;
    const char *summary; /* optional */
    /* Declares the parameters and builds the kernel, once for each artifact, on the thread that first needs
     * it. The instance has its defaults filled in. It must not use the registry, nor depend on the instance's
     * extent or axis: instances that differ only in those share the first one's artifact. */
    void (*body)(accy_builder *b, const accy_instance *instance);
    /* The scalar that carries the extent, which a launch needs to be at least 1. The grid is
     * ceil(extent / (threads * items)). Without one, a stage gives the grid, which is 1 by default. */
    const char *extent;
    const accy_bound *bounds; /* NULL, or ended by one with no scalar */
    uint32_t max_blocks;      /* limits the extent; default 2^31 - 1 */
    uint32_t flags;
    accy_type type; /* default u32 */
    uint32_t reserved;
} accy_family;

/* One of accy's plain families, or NULL. It is static. Only structures launch the other kernels. */
ACCY_API const accy_family *accy_family_find(const char *name);
/* Succeeds if the instance is valid and can cover this extent, which replaces its own, and then gives its
 * threads. `instance` and `threads` may be NULL. */
ACCY_API accy_status accy_family_covers(const accy_family *family, const accy_instance *instance,
                                        uint64_t extent, uint32_t *threads, accy_error *error);

typedef uint32_t accy_specialization_operation;
enum { ACCY_RADIX_ASCENDING, ACCY_TOP_K_SMALLEST };

/* A radix, bitonic or top-k instance in terms that belong to no family. */
typedef struct accy_specialization {
    uint32_t size;
    accy_specialization_operation operation;
    accy_type type;
    uint32_t threads;
    uint64_t blocks;
    uint64_t input_extent, output_extent;
    const char *axis;      /* the instance's own string, not a copy */
    const char *structure; /* the family's name; NULL for the radix kernels, which share one instance */
} accy_specialization;

/* Each undoes the other, and gives ACCY_ERR_NO_MATCH where no such family fits. Set the size of the output
 * first. The second one's `family` may be NULL; for the radix kernels it is set to NULL. */
ACCY_API accy_status accy_specialization_from_instance(const accy_family *family,
                                                       const accy_instance *instance,
                                                       accy_specialization *specialization,
                                                       accy_error *error);
ACCY_API accy_status accy_specialization_to_instance(const accy_specialization *specialization,
                                                     const accy_family **family, accy_instance *instance,
                                                     accy_error *error);

/* ---- Artifacts and registries ----
 *
 * Add its artifacts and pipelines from one thread; then any number of threads may use them. A registry
 * grows only with each new artifact and pipeline, and frees them all when it is destroyed. */

typedef struct accy_registry accy_registry;
typedef struct accy_artifact accy_artifact;

/* All that a host needs to launch an artifact. The pointers live as long as the registry. */
typedef struct accy_artifact_info {
    uint32_t size;
    uint32_t version;
    const char *target, *entry;
    const accy_kernel *kernel; /* the code in both formats: the oracle runs it, accy_kernel_ptx prints it */
    const accy_param_info *params;
    uint32_t param_count, scalar_count;
    uint32_t threads;
    uint32_t dynamic_shared_bytes;
    uint32_t cooperative; /* it has a grid barrier */
    uint32_t any_grid;    /* its family has ACCY_ANY_GRID */
    const char *axis;
    const char *extent;        /* the scalar on that axis, or NULL */
    uint64_t extent_per_block; /* the grid is the extent over this, rounded up */
    uint64_t least_extent, greatest_extent;
    uint64_t fingerprint; /* of the family's name, parameters and extents; the same on every machine */
} accy_artifact_info;

/* With a NULL context, its pipelines can be validated, sized and described but not run. Those of accy's
 * operations then hold the steps of every class of GPU, so that their workspace serves any. */
ACCY_API accy_status accy_registry_create(accy_context *context, accy_registry **registry, accy_error *error);
ACCY_API void accy_registry_destroy(accy_registry *registry);
/* Adds an instance, or finds it there. Its kernel is built when first needed. `instance` and `artifact`
 * may be NULL. */
ACCY_API accy_status accy_registry_add(accy_registry *registry, const accy_family *family,
                                       const accy_instance *instance, accy_artifact **artifact,
                                       accy_error *error);
/* NULL if there is none. */
ACCY_API accy_artifact *accy_registry_find(const accy_registry *registry, const char *target,
                                           uint32_t version);
/* Builds the kernel if need be. Set info->size first. */
ACCY_API accy_status accy_artifact_describe(accy_artifact *artifact, accy_artifact_info *info,
                                            accy_error *error);

/* ---- Pipelines ----
 *
 * A pipeline is a tree of steps over named scalars and buffers. Its expressions are text, formatted as by
 * printf (so write %% for %) and parsed at once:
 *
 *     numbers   + - * / %  < <= > >= == !=  ! && ||  c ? x : y  min(x, y)  max(x, y)  ceil(x, divisor)
 *               log2(x), rounded down; all on unsigned 64-bit integers, which saturate instead of wrapping.
 *               x / 0, x % 0 and log2(0) are 0.
 *               `multiprocessors` is the device's count, up to 256.
 *     buffers   name   buffer + elements   c ? buffer : buffer   view(buffer), which fits any element type
 *
 * Arguments are "parameter = expression, ...", and a bare name stands for `name = name`. A parameter that is
 * not listed takes the scalar, operand, result or definition of the same name; intermediates must be listed.
 * `name?` is dropped unless there are both such a parameter and such a name. `parameter ?= expression` is
 * dropped if there is no such parameter; then, so that a misspelling shows, it must be a name in scope, or
 * one that the callee defines or would take for another accy_problem. A launch also takes `grid`; a grid of 0
 * is skipped. NULL is an empty list.
 *
 * An argument that is one number may be negative, or for a kernel's float a decimal such as 1.5e-3. A scalar
 * may hold a negative number, extended to 64 bits, or a float's bits. Pass those on by name or by `?:`: a run
 * that does arithmetic on them on their way to a kernel is refused.
 *
 * The first error sticks. Validating, describing, sizing, preparing or running reports it, and closes the
 * pipeline to changes. A pipeline holds up to 512 expression nodes and 64 scalars and buffers each; an
 * expression or argument list has up to 2047 characters; steps nest 16 deep, and calls 12. To be sized,
 * prepared or exported it has at most 2^20 steps, counting a callee's at every call. */

typedef struct accy_pipeline accy_pipeline;

#define ACCY_PRINTF_(position) __attribute__((format(printf, position, (position) + 1)))

/* `target` is C identifiers joined by dots. Out of memory gives NULL, which every pipeline call accepts. */
ACCY_API accy_pipeline *accy_pipeline_create(accy_registry *registry, const char *target, uint32_t version);

typedef uint32_t accy_role;
enum {
    ACCY_OPERAND,       /* the caller's, only read */
    ACCY_RESULT,        /* the caller's, written whole; ACCY_DEVICE_ORACLE reports an element that is not */
    ACCY_INTERMEDIATE,  /* in the workspace; those whose lifetimes do not overlap share space */
    ACCY_PARTIAL_RESULT /* a result of which a run may leave some elements as they were */
};

/* Names are C identifiers. A buffer's extent is an expression, in elements. */
ACCY_API void accy_pipeline_scalar(accy_pipeline *p, const char *name);
ACCY_API void accy_pipeline_buffer(accy_pipeline *p, accy_role role, const char *name, accy_type type,
                                   const char *extent, ...) ACCY_PRINTF_(5);
/* Names an expression, until the end of the enclosing step. */
ACCY_API void accy_pipeline_define(accy_pipeline *p, const char *name, const char *expression, ...)
    ACCY_PRINTF_(3);

/* Adds the instance, which may be NULL, to the registry and launches it. */
ACCY_API void accy_pipeline_stage(accy_pipeline *p, const accy_family *family, const accy_instance *instance,
                                  const char *arguments, ...) ACCY_PRINTF_(4);
/* Launches an artifact that is added apart from the pipeline, at any time before its first use. */
ACCY_API void accy_pipeline_stage_by_target(accy_pipeline *p, const char *target, uint32_t version,
                                            const char *arguments, ...) ACCY_PRINTF_(4);
/* Runs another pipeline of the registry, which can no longer change; its scalars, operands and results are
 * the parameters. */
ACCY_API void accy_pipeline_call(accy_pipeline *p, accy_pipeline *callee, const char *arguments, ...)
    ACCY_PRINTF_(3);
/* Sets every byte of a buffer. */
ACCY_API void accy_pipeline_fill(accy_pipeline *p, uint8_t byte, const char *buffer, ...) ACCY_PRINTF_(3);
/* Unless the condition holds, the run is refused with ACCY_ERR_LIMIT before anything is written. */
ACCY_API void accy_pipeline_require(accy_pipeline *p, const char *message, const char *condition, ...)
    ACCY_PRINTF_(3);
/* These two enclose the steps up to accy_pipeline_end. `index` counts from 0. Sizing and preparing take the
 * condition into account, in callees too. */
ACCY_API void accy_pipeline_when(accy_pipeline *p, const char *condition, ...) ACCY_PRINTF_(2);
ACCY_API void accy_pipeline_repeat(accy_pipeline *p, const char *index, const char *count, ...)
    ACCY_PRINTF_(3);
ACCY_API void accy_pipeline_end(accy_pipeline *p);

#define ACCY_WHEN(p, ...) ACCY_SCOPE_(accy_pipeline_when(p, __VA_ARGS__), accy_pipeline_end(p))
#define ACCY_REPEAT(p, ...) ACCY_SCOPE_(accy_pipeline_repeat(p, __VA_ARGS__), accy_pipeline_end(p))

/* Builds every kernel. Finds a missing artifact or version, a wrong count or type of arguments, a write to
 * an operand, an intermediate read before it is written and a result never written, and names the stage. */
ACCY_API accy_status accy_pipeline_validate(accy_pipeline *p, accy_error *error);

/* Scalars and buffers (operands and results) are in the order of their declaration. In a pipeline of your
 * own a result may start exactly where an operand does. It must overlap nothing otherwise. */
typedef struct accy_pipeline_args {
    uint32_t size;
    uint16_t scalar_count, buffer_count;
    const uint64_t *scalars;
    void *const *buffers;
    void *workspace; /* NULL with 0 bytes draws on the context's pool */
    uint64_t workspace_bytes;
    void *stream;
} accy_pipeline_args;

/* A float as one of the scalars. */
static inline uint64_t accy_scalar_f32(float value) {
    uint32_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
}
static inline uint64_t accy_scalar_f64(double value) {
    uint64_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* As for plans. The first two read only the scalars, and serve all values from 0 up to them. */
ACCY_API accy_status accy_pipeline_workspace(accy_pipeline *p, const accy_pipeline_args *greatest,
                                             uint64_t *bytes, accy_error *error);
ACCY_API accy_status accy_pipeline_prepare(accy_pipeline *p, const accy_pipeline_args *greatest,
                                           accy_error *error);
ACCY_API accy_status accy_pipeline_run(accy_pipeline *p, const accy_pipeline_args *args, accy_error *error);
ACCY_API accy_status accy_pipeline_run_host(accy_pipeline *p, const accy_pipeline_args *args,
                                            accy_error *error);

/* What one launch or fill cost. The strings live as long as the registry. */
typedef struct accy_stage_profile {
    uint32_t size;
    uint32_t blocks;    /* 0 for a fill */
    const char *name;   /* the family's, or "fill" */
    const char *target; /* NULL for a fill */
    uint64_t buffer_bytes;
    double seconds; /* on the device, launch included */
    /* Only the oracle counts these. */
    uint64_t instructions;                   /* of the IR, once for each warp */
    uint64_t loaded_bytes, stored_bytes;     /* that threads ask of global memory */
    uint64_t sectors;                        /* of 32 bytes, once for each global access that touches one */
    uint64_t bank_conflicts;                 /* the extra passes that shared accesses take */
    uint64_t global_atomics, shared_atomics; /* once for each thread */
    uint64_t barriers;                       /* once for each block */
} accy_stage_profile;

/* As accy_pipeline_run, but waits for each stage and then calls `see`, which must not use the context. On the
 * oracle, nothing else may run in the context meanwhile. */
ACCY_API accy_status accy_pipeline_profile(accy_pipeline *p, const accy_pipeline_args *args,
                                           void (*see)(void *user, const accy_stage_profile *stage),
                                           void *user, accy_error *error);

/* Only the scalars of its two accy_pipeline_args are read. Give at most one. */
typedef struct accy_export_options {
    uint32_t size;
    uint32_t arch; /* the least GPU that is to run it; default the context's, and without one 75 */
    /* Leaves out what only greater scalars need, and gives one workspace size. UINT64_MAX is no bound. */
    const accy_pipeline_args *greatest;
    const accy_pipeline_args *exactly; /* gives that run, as a flat list of launches */
    uint32_t multiprocessors;          /* for which that list's grids are sized; default 128 */
    uint32_t reserved;
} accy_export_options;

/* The pipeline with its PTX, as the JSON of accygen, for a runtime that does not link accy. `options` may be
 * NULL. Release the text with accy_text_free. accy's own operations are shaped for the registry's context, or
 * for `arch` if it has none. */
ACCY_API accy_status accy_pipeline_export(accy_pipeline *p, const accy_export_options *options, char **json,
                                          accy_error *error);

typedef struct accy_pipeline_info {
    uint32_t size;
    uint32_t version;
    const char *target;
    const char *const *scalars; /* their names */
    uint32_t scalar_count;
    uint32_t buffer_count; /* intermediates included */
    uint32_t stage_count;  /* launches and calls, as written */
    uint32_t reserved;
} accy_pipeline_info;

typedef struct accy_buffer_info {
    uint32_t size;
    accy_role role;
    accy_type type;
    uint32_t reserved;
    const char *name;
    uint64_t extent; /* for the scalars of `args`, or 0 if that is NULL */
} accy_buffer_info;

/* Set info->size first. The pointers live as long as the registry. Buffers count from 0, as declared. */
ACCY_API accy_status accy_pipeline_describe(accy_pipeline *p, accy_pipeline_info *info, accy_error *error);
ACCY_API accy_status accy_pipeline_describe_buffer(accy_pipeline *p, uint32_t index,
                                                   const accy_pipeline_args *args, accy_buffer_info *info,
                                                   accy_error *error);

/* ---- accy's own pipelines ----
 *
 * Each call adds one to the registry. Run it, or call it from a pipeline of your own. */

/* What a plan for the problem would run. Its scalars and buffers are named as in accy_args, with keys_in and
 * keys_out for a column's, and no scalar has a default. A call may leave out both status and has_status. */
ACCY_API accy_status accy_pipeline_for_problem(accy_registry *registry, const accy_problem *problem,
                                               accy_pipeline **pipeline, accy_error *error);

/* One stable pass over i32 keys: "radix_split" and "radix_digit" from keys to dst, or "radix_digit_pairs"
 * from keys and values to dst and dst_values. */
ACCY_API accy_status accy_pipeline_for_radix_pass(accy_registry *registry, const char *name,
                                                  const accy_instance *instance, accy_pipeline **pipeline,
                                                  accy_error *error);
/* Writes the three scalars with which the pass takes its part in a signed sort: the extent, `position` (its
 * bit or shift), and its polarity or bias. */
ACCY_API accy_status accy_radix_pass_scalars(const char *name, uint64_t extent, uint32_t position,
                                             uint64_t *scalars, accy_error *error);

/* ---- Tuning ----
 *
 * A table names the fastest structure for a device, a problem and a range of sizes. A context that is given
 * its file follows it. Change a table from one thread at a time. */

typedef struct accy_tuning accy_tuning;

/* What was timed. A winner serves all extents that round up to the same powers of two. */
typedef struct accy_tuning_key {
    uint32_t size;
    uint32_t reserved;
    const accy_device_info *device;
    const accy_problem *problem; /* its `structure` is ignored */
    uint64_t n, rows, k;         /* as in accy_args */
} accy_tuning_key;

/* Reads the table at `path`, or makes an empty one for NULL. A file that is missing, corrupt, truncated or
 * over 16 MiB gives ACCY_ERR_FILE, and one of a newer version ACCY_ERR_VERSION. */
ACCY_API accy_status accy_tuning_create(const char *path, accy_tuning **tuning, accy_error *error);
ACCY_API void accy_tuning_destroy(accy_tuning *tuning);
/* Notes that a run of the structure took this long, as the mean of `samples` runs. */
ACCY_API accy_status accy_tuning_add(accy_tuning *tuning, const accy_tuning_key *key, const char *structure,
                                     uint64_t nanoseconds, uint32_t samples, accy_error *error);
/* Uses up the measurements. A key with two structures or more loses its earlier winner, and gets a new one if
 * the second fastest is slower by the margin (0 for 2%). `winners`, which may be NULL, counts the new ones.
 */
ACCY_API accy_status accy_tuning_pick(accy_tuning *tuning, double margin_percent, uint32_t *winners,
                                      accy_error *error);
/* The string lives as long as the table. ACCY_ERR_NO_MATCH if the key has no winner, or only one that was
 * timed with other kernels; the message tells which. */
ACCY_API accy_status accy_tuning_resolve(const accy_tuning *tuning, const accy_tuning_key *key,
                                         const char **structure, accy_error *error);
/* Writes the winners. The file is replaced whole, or not at all. */
ACCY_API accy_status accy_tuning_save(const accy_tuning *tuning, const char *path, accy_error *error);

#ifdef __cplusplus
}
#endif
#endif
