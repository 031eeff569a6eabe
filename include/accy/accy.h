/* accy: GPU sort, top-k and scan with nothing installed but the NVIDIA driver.
 *
 * Describe a problem, make a plan once, and run it for any size.
 *
 * Rules for all the headers:
 * - A function that can fail returns a status and fills `error`, which may be NULL.
 * - A struct that starts with `size` must have it set to its sizeof; ACCY_STRUCT does that. A zero field
 *   is the default. accy keeps no pointer into a struct after the call, unless the function says so.
 * - Contexts and plans may be used from several threads at once. Destroying NULL does nothing. */
#ifndef ACCY_ACCY_H
#define ACCY_ACCY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef ACCY_API
#define ACCY_API __attribute__((visibility("default")))
#endif

/* A pointer to a temporary struct with its size set (C only): ACCY_STRUCT(accy_key, .type = ACCY_F32). */
#define ACCY_STRUCT(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})

/* "major.minor.patch". The string is static. */
ACCY_API const char *accy_version(void);

/* ---- Errors ---- */

typedef uint32_t accy_status;
enum {
    ACCY_OK,
    ACCY_ERR_ARGUMENT,  /* an invalid option, pointer or shape */
    ACCY_ERR_LIMIT,     /* a valid request past a limit of accy, the structure or the device */
    ACCY_ERR_MEMORY,    /* out of host or device memory */
    ACCY_ERR_WORKSPACE, /* the caller's workspace is too small */
    ACCY_ERR_NO_DEVICE, /* no driver, or no such GPU */
    ACCY_ERR_DRIVER,    /* a driver call failed; the cause may be the host's own kernel */
    ACCY_ERR_KERNEL,    /* a misused IR builder */
    ACCY_ERR_PIPELINE,  /* an invalid pipeline */
    ACCY_ERR_FAULT,     /* the oracle caught a kernel's bug */
    ACCY_ERR_FILE,      /* a file that cannot be read, parsed or written */
    ACCY_ERR_VERSION,   /* a struct or file from a newer accy */
    ACCY_ERR_NO_MATCH   /* a look-up found nothing */
};

/* Written only on failure. */
typedef struct accy_error {
    accy_status status;
    char message[1020];
} accy_error;

/* ---- Types ---- */

typedef uint32_t accy_type;
enum {
    ACCY_NONE,
    ACCY_U8,
    ACCY_I8,
    ACCY_U16,
    ACCY_I16,
    ACCY_U32,
    ACCY_I32,
    ACCY_U64,
    ACCY_I64,
    ACCY_F16,
    ACCY_BF16,
    ACCY_F32,
    ACCY_F64,
    ACCY_PRED, /* a truth value inside a kernel; never in memory */
    /* These two are keys, but never a result_type or a function_type. */
    ACCY_F8E4M3, /* e4m3fn: no infinities, and one NaN of each sign */
    ACCY_F8E5M2,
    /* The rest are keys of a sort, top-k or nth, with no function or bit range: see docs/strings.md. */
    ACCY_U128, /* little-endian, and aligned to 8 bytes */
    ACCY_I128, /* as Arrow's decimal128 */
    /* Arrow's utf8 or binary, in byte order: `in` has an i32 offset into `bytes` for each element, and one
     * more for the end. Strings are never written, so they need ACCY_NO_KEYS_OUT. */
    ACCY_STRING,
    ACCY_LARGE_STRING /* the same with i64 offsets */
};

/* "u32" and so on; "none" for anything else. The string is static. */
ACCY_API const char *accy_type_name(accy_type type);
/* Bytes in memory; 0 for a type that is never there, and an offset's for a string. */
ACCY_API uint32_t accy_type_size(accy_type type);

/* ---- Contexts ---- */

typedef struct accy_context accy_context;

typedef uint32_t accy_device;
enum {
    /* The thread's current CUDA context, else GPU 0, else the oracle. Having fallen back on the oracle, it
     * runs plans only on host arrays and on memory from accy_alloc. */
    ACCY_DEVICE_AUTO,
    /* GPU `ordinal`: the thread's current context if it is on that GPU, else the primary one. */
    ACCY_DEVICE_CUDA,
    /* The CPU interpreter. Its device pointers are host pointers, and work is done when a call returns. */
    ACCY_DEVICE_ORACLE
};

typedef struct accy_context_options {
    uint32_t size;
    accy_device device;
    uint32_t ordinal;
    uint32_t oracle_unchecked; /* skip the oracle's race and initialisation checks; bounds stay checked */
    uint64_t oracle_seed;      /* decides the order of blocks and warps; 0 is index order */
    void *cuda_context;        /* a CUcontext to use, whatever `ordinal`; it must outlive the accy context */
    const char *tuning_path;   /* a table written by `accy tune` */
    uint32_t oracle_arch;      /* the GPU whose kernels and limits the oracle takes, such as 75; default 90 */
    uint32_t primary;          /* take the GPU's primary context, even where another is current */
    /* The oracle calls it as a run advances, on the run's thread, with estimates: the share that is done,
     * which rises to 1, and the time left. It must not use the context. A GPU's runs do not call it. */
    void (*progress)(void *user, double share, double seconds_left);
    void *progress_user;
} accy_context_options;

typedef struct accy_device_info {
    uint32_t size;
    accy_device device; /* CUDA or ORACLE */
    uint32_t ordinal;
    uint32_t arch;            /* compute capability, such as 90; for the oracle, `oracle_arch` as given */
    uint32_t driver_version;  /* 1000 * major + 10 * minor */
    uint32_t multiprocessors; /* those that the context may use */
    uint32_t threads_per_multiprocessor;
    uint32_t shared_bytes_per_block;
    uint64_t memory_bytes;
    char name[256];
} accy_device_info;

/* `options` may be NULL. */
ACCY_API accy_status accy_context_create(const accy_context_options *options, accy_context **context,
                                         accy_error *error);
/* Waits for the context's own runs. First destroy its plans and registries, and free its memory. */
ACCY_API void accy_context_destroy(accy_context *context);
/* Tells which device the context got. Set info->size first. */
ACCY_API accy_status accy_context_info(const accy_context *context, accy_device_info *info,
                                       accy_error *error);
/* Waits for the context's own runs, then releases pooled memory and the kernels that no plan uses. */
ACCY_API accy_status accy_context_trim(accy_context *context, accy_error *error);

/* Device memory, for hosts with no CUDA bindings of their own. Zero bytes give NULL. A `stream` is a
 * CUstream, and NULL is the legacy default stream. Both copies wait for the stream. */
ACCY_API accy_status accy_alloc(accy_context *context, uint64_t bytes, void **memory, accy_error *error);
ACCY_API void accy_free(accy_context *context, void *memory);
ACCY_API accy_status accy_upload(accy_context *context, void *device_dst, const void *host_src,
                                 uint64_t bytes, void *stream, accy_error *error);
ACCY_API accy_status accy_download(accy_context *context, void *host_dst, const void *device_src,
                                   uint64_t bytes, void *stream, accy_error *error);
ACCY_API accy_status accy_synchronize(accy_context *context, void *stream, accy_error *error);

/* ---- Problems ---- */

typedef struct accy_builder accy_builder;

/* A value in a kernel under construction: see accy/ir.h. */
typedef struct accy_val {
    uint32_t id, owner;
} accy_val;

/* A user's function, compiled into the kernels. `build` runs once, while the plan is made, and describes
 * the result with the arithmetic, guards and loops of accy/ir.h. It has no memory or warp operations,
 * but accy_load_parameter reads values that may change from run to run, or between replays of a graph.
 * Arguments have the types that a load gives, except that narrow floats come, and return, as f32. */
typedef struct accy_function {
    accy_val (*build)(accy_builder *b, const accy_val *args, void *user);
    void *user;
} accy_function;

typedef uint32_t accy_float_order;
enum {
    ACCY_NAN_GREATEST, /* NaNs tie, above infinity; the zeros tie */
    ACCY_NAN_LAST,     /* NaNs tie, last in both directions; the zeros tie */
    ACCY_NAN_BY_SIGN,  /* NaNs by their bits, negative ones least; the zeros tie. CUB's order */
    ACCY_TOTAL_ORDER   /* IEEE totalOrder: as BY_SIGN, with -0 below +0 */
};

typedef uint32_t accy_nulls;
enum { ACCY_NO_NULLS, ACCY_NULLS_FIRST, ACCY_NULLS_LAST }; /* whatever the direction */

enum { ACCY_MAX_KEYS = 8, ACCY_MAX_FIELDS = 4, ACCY_MAX_GATHER_FIELDS = 1 << 20, ACCY_MAX_VALUE_BYTES = 16 };

/* One input column and its order. Ties always keep their input order, and output bits equal input bits. */
typedef struct accy_key {
    uint32_t size;
    accy_type type;
    uint32_t descending; /* for top-k: largest first */
    accy_float_order float_order;
    accy_nulls nulls; /* sort, top-k, nth and gather: the column has a validity bitmap */
    /* With `has_bits`, only bits [begin_bit, end_bit) of the order-preserving unsigned key count. */
    uint32_t has_bits, begin_bit, end_bit;
    /* With a function, an element is `fields` (default 1) values of `type`, which are its arguments, and
     * elements are ordered by its result, of `function_type` (default `type`; f32 for fp8). A
     * comparator takes fields too. A gather's element is any `fields` up to ACCY_MAX_GATHER_FIELDS. */
    uint32_t fields;
    accy_type function_type;
    accy_function function;
} accy_key;

typedef uint32_t accy_operation;
enum {
    ACCY_SORT,   /* keys to keys, values and indices */
    ACCY_TOP_K,  /* the first k of that sort, for each row */
    ACCY_SCAN,   /* running totals of each row, to keys->out */
    ACCY_REDUCE, /* the total of each row, to `totals` */
    ACCY_SELECT, /* the keys, values and indices that pass `function`, or else `mask`, in order; flat */
    ACCY_UNIQUE, /* the first of each run of keys that tie, and optionally the runs' lengths; flat */
    ACCY_SEARCH, /* where each needle would go among sorted keys, to `indices`; flat */
    /* n sorted keys and k more in `second_keys`, as the sort of both end to end; flat. Keys that are not
     * sorted give some permutation. */
    ACCY_MERGE,
    ACCY_GATHER, /* the elements at k `positions` of each key's column of n, with their validity; flat */
    ACCY_NTH     /* the elements at k `ranks` of each row's sort, laid out as a top-k's */
};

typedef uint32_t accy_layout;
enum {
    ACCY_FLAT, /* n elements */
    ACCY_ROWS, /* `rows` rows of n elements, `stride` apart */
    /* `rows` ranges [begins[i], ends[i]) of n elements; the rest is not written. Only those of a top-k or
     * an nth may overlap. */
    ACCY_SEGMENTS
};

typedef uint32_t accy_combine;
enum { ACCY_SUM, ACCY_MIN, ACCY_MAX };

enum {
    ACCY_IN_PLACE = 1 << 0,    /* sort, scan: each output is its input */
    ACCY_NO_KEYS_OUT = 1 << 1, /* write only values and indices, where an operation has both */
    ACCY_UNSORTED = 1 << 2,    /* top-k: the same set, in any order */
    ACCY_ROW_K = 1 << 3,       /* top-k: row i takes row_k[i] <= k, and is filled like a short row */
    ACCY_CLAMP_K = 1 << 4,     /* top-k: a k above n means n, like SQL's LIMIT, instead of an error */
    ACCY_EXCLUSIVE = 1 << 5,   /* scan: element i is left out of total i */
    ACCY_TOTALS = 1 << 6,      /* scan: also write each row's total to `totals` */
    ACCY_RUN_LENGTHS = 1 << 7, /* unique: also write `run_lengths` */
    ACCY_RIGHT = 1 << 8,       /* search: after the keys that tie with the needle, not before */
    ACCY_KEEP_STATUS = 1 << 9, /* runs only set bits of `status`, so one check serves many; you clear it */
    ACCY_ROW_RANKS = 1 << 10,  /* nth: `ranks` has k for each row in turn, not k for all */
    ACCY_RUN_OFFSETS = 1 << 11 /* unique: `indices` holds n + 1, and ends with where the last run does */
};

typedef struct accy_problem {
    uint32_t size;
    accy_operation operation;
    /* Sort, top-k and nth take up to ACCY_MAX_KEYS: by the first, ties by the next. A gather takes as
     * many columns, and the others one. */
    const accy_key *keys;
    uint32_t key_count; /* default 1 */
    uint32_t flags;
    /* The size of the payload that moves with each key. Its arrays are aligned to the greatest power of two
     * that divides it, up to 8. */
    uint32_t value_bytes;
    /* A 32- or 64-bit integer: write each result's position within its input row. For a gather, the type of
     * `positions`. */
    accy_type index_type;
    accy_layout layout;
    accy_type offset_type; /* of begins and ends: a 32- or 64-bit integer, default i64 */
    /* Read `count`, of this type, from device memory. Flat: the elements, under the capacity n. Segments:
     * their number, under the capacity `rows`; those past it are empty, and get no total. Not for rows or a
     * merge. */
    accy_type count_type;
    /* Scan, reduce: the type to accumulate and write, default the key's, or f32 for fp8. f16 and
     * bf16 accumulate in f32. */
    accy_type result_type;
    /* Scan and reduce combine with `function` (left, right) if there is one, else with `combine`. The
     * function must be associative, and `identity` holds the bits of its neutral element. For select,
     * `function` takes a key and gives a predicate. For a sort or a merge it is a comparator, in place of the
     * key's order: it takes the fields of one element, then of another, and gives whether the first comes
     * strictly before. One that is no order gives some permutation. */
    accy_combine combine;
    uint32_t reserved;
    accy_function function;
    uint64_t identity;
    const char *structure; /* forces an algorithm: `accygen --list` names them */
} accy_problem;

/* ---- Plans ---- */

typedef struct accy_plan accy_plan;

/* The buffers of one key. Like all buffers, they need only be aligned to their element. */
typedef struct accy_column {
    uint32_t size;
    uint32_t validity_offset; /* the bit of `validity` that belongs to in[0] */
    const void *in;
    void *out;
    const uint8_t *validity; /* Arrow's layout: least significant bit first, 0 is null */
    uint8_t *validity_out;   /* gather: from bit 0; the last byte's spare bits are 0 */
    const uint8_t *bytes;    /* of a column of strings */
    uint64_t byte_count;
} accy_column;

/* Bits of the status word. The work stays within its buffers. */
enum {
    ACCY_BAD_OFFSETS = 1 << 0, /* a segment or a string fell or left its buffer, and was taken as empty */
    ACCY_BAD_COUNT = 1 << 1,   /* the count was negative or above its capacity, and was clamped */
    ACCY_BAD_K = 1 << 2,       /* a row's k was negative or above k, and was clamped */
    ACCY_TOO_LONG = 1 << 3, /* a segment was too long for the structure that was forced, and is unwritten */
    ACCY_BAD_POSITION =
        1 << 4,            /* a gather's position was negative or not below n, and gave zeros and a null */
    ACCY_BAD_RANK = 1 << 5 /* a rank was negative, or not below the n of fixed rows, and gave fill_index */
};

/* One run's shape and buffers. Buffers that the problem does not use must be NULL. An output may overlap
 * no other buffer, except that in place it is NULL or equal to its input. */
typedef struct accy_args {
    uint32_t size;
    uint32_t reserved;
    uint64_t n;          /* elements in all; for ACCY_ROWS, in one row. At most 2^40 in all */
    uint64_t rows;       /* rows or segments */
    uint64_t stride;     /* elements between input rows, default n */
    uint64_t out_stride; /* elements between output rows, default n; for top-k and nth, k, in segments too */
    uint64_t k; /* top-k, nth: results per row. Else the needles, positions or keys in `second_keys` */
    int64_t fill_index; /* top-k, nth: the index in slots with no result, whose keys and values stay */

    const accy_column *keys; /* one for each key of the problem */
    const void *values_in;
    void *values_out;
    void *indices;
    const void *begins, *ends;
    const void *count;
    const int32_t *row_k;
    const uint8_t *mask; /* select without a function: nonzero keeps the element */
    const void *needles; /* search: of the key's type */
    void *totals;        /* one of result_type for each row */
    uint64_t *count_out; /* select, unique: how many were written */
    uint64_t *run_lengths;
    uint32_t *status; /* optional; each run clears it first, unless ACCY_KEEP_STATUS */

    /* With NULL and 0, the run draws on the context's stream-ordered pool. */
    void *workspace;
    uint64_t workspace_bytes;
    void *stream;

    /* What the problem's functions read with accy_load_parameter. It is aligned to 4 bytes, and like any
     * input must not change during the run. */
    const void *parameters;

    const void *second_keys, *second_values; /* merge */
    const void *positions; /* gather; a count in device memory is of these, and k is its capacity */

    /* accy_plan_run_host: the most device memory to use, in bytes; by default, what the device has to spare.
     * A sort that needs more is done in pieces, unless it has strings or a forced structure. Anything else
     * fails with ACCY_ERR_MEMORY. accy_plan_run takes only 0. */
    uint64_t memory_limit;

    /* nth: from 0, in any order. One past a segment's end, or the count, gives fill_index. */
    const int64_t *ranks;
} accy_args;

/* Builds no kernel yet. With a NULL context, the plan can be sized and described but not run. While
 * a context has a plan for the same problem, it gives that one again: destroy it once for each call. */
ACCY_API accy_status accy_plan_create(accy_context *context, const accy_problem *problem, accy_plan **plan,
                                      accy_error *error);
/* Keep a plan until the last replay of a CUDA graph that captured it has ended. */
ACCY_API void accy_plan_destroy(accy_plan *plan);
/* The workspace that serves every shape up to that of `greatest` (n, rows, k, strides), on any device. */
ACCY_API accy_status accy_plan_workspace(accy_plan *plan, const accy_args *greatest, uint64_t *bytes,
                                         accy_error *error);
/* Compiles and loads the kernels for every shape up to that of `greatest`. Otherwise runs do, as needed. */
ACCY_API accy_status accy_plan_prepare(accy_plan *plan, const accy_args *greatest, accy_error *error);
/* Enqueues the work on args->stream; the buffers are device memory. A prepared plan with a workspace does
 * not allocate, compile or wait, so it can be captured. Invalid arguments leave the outputs untouched. */
ACCY_API accy_status accy_plan_run(accy_plan *plan, const accy_args *args, accy_error *error);
/* The same on host arrays: copies them in, runs, waits and copies the results out. It takes no workspace.
 * What would set a bit of the status word is an error here, and so are segments that overlap where
 * they may not; only `status` is then written. */
ACCY_API accy_status accy_plan_run_host(accy_plan *plan, const accy_args *args, accy_error *error);

/* Sorts a host array of any type but strings in place, ascending. The context keeps the plan. */
ACCY_API accy_status accy_sort(accy_context *context, accy_type type, void *keys, uint64_t n,
                               accy_error *error);

#ifdef __cplusplus
}
#endif
#endif
