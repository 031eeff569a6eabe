/* What all headers from accygen share. It is C99 and C++, and needs no CUDA header. */
#ifndef ACCYGEN_RUNTIME_1
#define ACCYGEN_RUNTIME_1

#include <stddef.h>
#include <stdint.h>

typedef struct accygen_parameter {
    const char *name, *type;
    int is_buffer;
    uint64_t least, greatest, step; /* what a scalar may be */
} accygen_parameter;

typedef struct accygen_kernel {
    const char *entry;
    uint32_t threads;
    uint32_t dynamic_shared_bytes; /* if not 0, also set the function's MAX_DYNAMIC_SHARED_SIZE_BYTES */
    int cooperative;               /* launch it with cuLaunchCooperativeKernel */
    int any_grid;                  /* cut its grid to the blocks that the device holds at once */
    const char *extent;            /* the scalar that the grid follows, or NULL */
    uint64_t extent_per_block;
    uint32_t parameter_count;
    const accygen_parameter *parameters;
} accygen_kernel;

/* The caller's device. Both functions enqueue on one stream, and give NULL or a message. `kernel` is a
 * position in the header's table, and `parameters` is as cuLaunchKernel takes it. */
typedef struct accygen_host {
    const char *(*launch)(void *user, uint32_t kernel, uint32_t blocks, void **parameters);
    const char *(*fill)(void *user, uint64_t address, uint8_t byte, uint64_t bytes);
    void *user;
    uint32_t multiprocessors;
} accygen_host;

/* ---- The rest serves the generated code. Numbers saturate, and dividing by 0 gives 0. ---- */

enum { ACCYGEN_ALIGNMENT = 256, ACCYGEN_MAX_MULTIPROCESSORS = 256, ACCYGEN_MAX_PARAMETERS = 64 };

/* clang-format off */
static inline uint64_t accygen_add(uint64_t x, uint64_t y) { return x + y < x ? UINT64_MAX : x + y; }
static inline uint64_t accygen_sub(uint64_t x, uint64_t y) { return x > y ? x - y : 0; }
static inline uint64_t accygen_mul(uint64_t x, uint64_t y) { return y && x > UINT64_MAX / y ? UINT64_MAX : x * y; }
static inline uint64_t accygen_div(uint64_t x, uint64_t y) { return y ? x / y : 0; }
static inline uint64_t accygen_rem(uint64_t x, uint64_t y) { return y ? x % y : 0; }
static inline uint64_t accygen_ceil(uint64_t x, uint64_t y) { return y ? x / y + (x % y != 0) : 0; }
static inline uint64_t accygen_min(uint64_t x, uint64_t y) { return x < y ? x : y; }
static inline uint64_t accygen_max(uint64_t x, uint64_t y) { return x > y ? x : y; }
static inline uint64_t accygen_less(uint64_t x, uint64_t y) { return x < y; }
static inline uint64_t accygen_equal(uint64_t x, uint64_t y) { return x == y; }
static inline uint64_t accygen_select(uint64_t c, uint64_t x, uint64_t y) { return c ? x : y; }
/* clang-format on */

typedef struct accygen_span {
    uint64_t address, bytes;
} accygen_span;

static inline accygen_span accygen_buffer(uint64_t address, uint64_t elements, uint64_t element_bytes) {
    accygen_span span = {address, accygen_mul(elements, element_bytes)};
    return span;
}

static inline accygen_span accygen_slice(accygen_span span, uint64_t elements, uint64_t element_bytes) {
    uint64_t skipped = accygen_min(accygen_mul(elements, element_bytes), span.bytes);
    return accygen_buffer(span.address + skipped, span.bytes - skipped, 1);
}

static inline accygen_span accygen_choose(uint64_t condition, accygen_span x, accygen_span y) {
    return condition ? x : y;
}

static inline uint64_t accygen_align(uint64_t address) {
    return accygen_mul(accygen_ceil(address, ACCYGEN_ALIGNMENT), ACCYGEN_ALIGNMENT);
}

/* The first free address from `base` on that lies above the span. */
static inline uint64_t accygen_above(accygen_span span, uint64_t base) {
    return accygen_max(base, accygen_add(span.address, accygen_align(span.bytes)));
}

/* One pass over the steps. A dry one only checks them and finds the end of the workspace. */
typedef struct accygen_walk {
    const accygen_host *host;
    const accygen_kernel *kernels;
    int dry;
    uint64_t end;
    const char *error; /* the first; after it nothing is enqueued */
} accygen_walk;

static inline void accygen_require(accygen_walk *walk, uint64_t condition, const char *message) {
    if (!condition && !walk->error)
        walk->error = message;
}

static inline accygen_span accygen_place(accygen_walk *walk, uint64_t address, uint64_t elements,
                                         uint64_t element_bytes) {
    accygen_span span = accygen_buffer(address, elements, element_bytes);
    walk->end = accygen_above(span, walk->end);
    return span;
}

static inline void accygen_fill(accygen_walk *walk, accygen_span span, uint8_t byte) {
    if (!walk->dry && !walk->error && span.bytes)
        walk->error = walk->host->fill(walk->host->user, span.address, byte, span.bytes);
}

/* CUDA's hosts are little-endian, so a 32-bit parameter is the start of its value. */
static inline void accygen_launch(accygen_walk *walk, uint32_t kernel, uint64_t blocks, uint64_t *values) {
    const accygen_kernel *k = &walk->kernels[kernel];
    void *parameters[ACCYGEN_MAX_PARAMETERS];
    for (uint32_t i = 0; i < k->parameter_count; i++) {
        const accygen_parameter *p = &k->parameters[i];
        accygen_require(walk,
                        p->is_buffer ||
                            (values[i] >= p->least && values[i] <= p->greatest && values[i] % p->step == 0),
                        "a scalar is outside its kernel's bounds");
        parameters[i] = &values[i];
    }
    accygen_require(walk, k->any_grid || blocks <= INT32_MAX, "a grid has too many blocks");
    if (!walk->dry && !walk->error && blocks)
        walk->error = walk->host->launch(walk->host->user, kernel, (uint32_t)accygen_min(blocks, INT32_MAX),
                                         parameters);
}

typedef void (*accygen_pipeline)(accygen_walk *walk, uint64_t base, const uint64_t *values);

/* A workspace may start anywhere, so its size allows for aligning it. */
static inline const char *accygen_size(accygen_pipeline pipeline, const accygen_kernel *kernels,
                                       const accygen_host *host, const uint64_t *values, uint64_t *bytes) {
    accygen_walk walk = {host, kernels, 1, 0, NULL};
    accygen_require(&walk, host->multiprocessors, "the host's multiprocessors are not set");
    pipeline(&walk, 0, values);
    *bytes = walk.end ? accygen_add(walk.end, ACCYGEN_ALIGNMENT - 1) : 0;
    return walk.error;
}

static inline const char *accygen_run(accygen_pipeline pipeline, const accygen_kernel *kernels,
                                      const accygen_host *host, const uint64_t *values, uint64_t workspace,
                                      uint64_t workspace_bytes) {
    uint64_t needed = 0;
    accygen_walk walk = {host, kernels, 0, 0, accygen_size(pipeline, kernels, host, values, &needed)};
    accygen_require(&walk, needed <= (workspace ? workspace_bytes : 0), "the workspace is too small");
    pipeline(&walk, accygen_align(workspace), values);
    return walk.error;
}

#endif
