/* Comparisons of a device with plain C references. The tests, `accy check` and the benchmarks share them. */
#ifndef ACCY_CHECK_H
#define ACCY_CHECK_H

#include "engine/engine.h"

enum effort {
    EFFORT_QUICK,    /* a few seconds a suite on the oracle */
    EFFORT_THOROUGH, /* millions of elements */
    EFFORT_HUGE      /* past 2^32 elements: for a GPU with the memory */
};

struct checker {
    accy_context *context;
    enum effort effort;
    uint64_t seed;
    /* Hears of each case; `failure` is NULL for one that passed. */
    void (*report)(void *user, const char *name, const char *failure);
    void *user;
    uint32_t passed, failed;
};

struct suite {
    const char *name;
    void (*run)(struct checker *checker);
};
/* NULL past the last. */
const struct suite *suite_at(uint32_t index);

/* Counts and reports one case. `error` is read only if the status is a failure. */
void check_result(struct checker *checker, accy_status status, const accy_error *error, const char *name, ...)
    PRINTF(4);
#define mismatch(error, ...) fail(error, ACCY_ERR_FAULT, __VA_ARGS__)

/* ---- generate.c ---- */

enum distribution {
    UNIFORM, /* all bit patterns of an integer; floats in (-1000, 1000) */
    NORMAL,
    ZIPF,
    FEW_DISTINCT,
    SMALL_VALUES, /* below 2^24 */
    ASCENDING,
    DESCENDING,
    ALL_EQUAL,
    EDGES,      /* extremes, zeros, infinities and NaNs of both signs, among random bits */
    CLUSTERED,  /* neighbouring bit patterns */
    CORRELATED, /* each byte is uniform, but the upper four are equal */
    DISTRIBUTIONS
};
const char *distribution_name(enum distribution distribution);
void generate(void *elements, accy_type type, uint64_t count, enum distribution distribution, uint64_t seed);
accy_type random_type(uint64_t *state);

/* Elements as zero-extended bits, and bits as numbers. Conversions round to nearest, or wrap. */
uint64_t element_bits(const void *elements, accy_type type, uint64_t index);
void set_element_bits(void *elements, accy_type type, uint64_t index, uint64_t bits);
double bits_to_double(accy_type type, uint64_t bits);
uint64_t double_to_bits(accy_type type, double value);

/* ---- arrays.c ---- */

/* A host array and its copy on the device, where it is aligned to its element and no more. */
struct array {
    unsigned char *host;
    void *device;
    uint64_t bytes;
    void *allocation;
};

/* The arrays of one case. The first failure sticks, and later calls do nothing. */
struct arrays {
    accy_context *context;
    accy_error error;
    struct arena arena;
    struct array of[64];
    uint32_t count;
    bool aligned; /* as an allocation is, instead */
};
/* Filled with a pattern that shows what was never written. After a failure its `host` is NULL, and for
 * ACCY_NONE its `device` too. */
struct array *array_create(struct arrays *arrays, accy_type type, uint64_t count);
/* Zeroed host memory that lives as long as the arrays; NULL after a failure. */
void *arrays_scratch(struct arrays *arrays, uint64_t bytes);
/* Places args->rows segments, the last one first, with a gap after every third. Sets the offsets and n in
 * `args`, and gives the begins. */
struct array *lay_out_segments(struct arrays *arrays, accy_type type, const uint64_t *lengths, uint64_t gap,
                               accy_args *args);
/* Uploads all arrays, and runs the plan with a workspace of exactly the size that it asks for. */
accy_status arrays_run(struct arrays *arrays, accy_plan *plan, accy_args *args);
accy_status arrays_upload(struct arrays *arrays);
/* Compares each array on the device, and the bytes around it, with its host side: so after the run, write
 * the expected results there. Inputs are thereby checked to be unchanged. */
accy_status arrays_compare(struct arrays *arrays);
/* Frees them, and hands on the first failure. */
accy_status arrays_finish(struct arrays *arrays, accy_error *error);
/* Takes the buffers that the plan's problem lacks out of the arguments, and out of their columns. */
void drop_undeclared(const accy_plan *plan, accy_args *args);

/* ---- order.c ---- */

/* The plain C twin of a key's function: from its fields' bits to the result's. */
typedef uint64_t (*reference_function)(const uint64_t *fields);

struct reference_key {
    const accy_key *key; /* resolved */
    reference_function function;
    const void *elements;
    const uint8_t *validity;
    uint32_t validity_offset;
};
/* Negative, zero or positive as the value with bits x comes before, ties with or comes after y. */
int reference_compare(const accy_key *key, uint64_t x, uint64_t y);
/* The positions, from 0, of elements [first, first + count) in stable order. False if out of memory. */
bool reference_order(const struct reference_key *keys, uint32_t key_count, uint64_t first, uint64_t count,
                     uint64_t *order);

/* ---- long_column.c ---- */

/* All strings start with `shared` bytes, and go on with one of three stems of `stem` bytes. A 128-bit number
 * has `shared` idle bits at its top and, with a stem, one of three upper halves. */
struct long_shape {
    uint32_t shared, stem;
};
/* Each element is made from one of `values`. These two give the elements' ranks, or NULL after a failure. */
const uint32_t *add_strings(struct arrays *arrays, accy_type type, uint64_t count, const uint64_t *values,
                            struct long_shape shape, accy_column *column);
const uint32_t *rank_wide_numbers(struct arrays *arrays, accy_type type, uint64_t count, const void *numbers);
void make_wide_numbers(uint64_t *halves, accy_type type, uint64_t count, const uint64_t *values,
                       struct long_shape shape);

/* ---- sort_case.c ---- */

/* A sort, top-k or merge, on generated input. */
struct sort_case {
    accy_problem problem; /* its size, and its keys, are filled in */
    accy_key keys[ACCY_MAX_KEYS];
    reference_function functions[ACCY_MAX_KEYS];
    enum distribution distributions[ACCY_MAX_KEYS];
    const void *elements; /* the first key's, instead of generated ones */
    uint64_t n, rows, k;
    uint64_t padding, out_padding; /* elements between rows */
    const uint64_t *lengths;       /* of the segments, which get gaps between them; n is then worked out */
    uint64_t count;                /* for a count_type */
    struct long_shape long_shape;
    const int64_t *ranks; /* of an nth, instead of chosen ones */
    bool aligned;
    uint64_t seed;
};
accy_status sort_case_run(accy_context *context, const struct sort_case *c, accy_error *error);
/* Runs it and reports it under a name that says what it is. */
void check_sort_case(struct checker *checker, const struct sort_case *c);
/* Draws one key with any type and order, a payload, indices, and whether keys are written and in place. */
void random_sort_case(struct sort_case *c, accy_operation operation, uint64_t *state);

#endif
