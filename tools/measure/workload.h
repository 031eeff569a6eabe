/* The named problems and inputs that `accy bench`, `accy tune` and the programs of bench/ measure. */
#ifndef ACCY_WORKLOAD_H
#define ACCY_WORKLOAD_H

#include <accy/accy.h>
#include <stdbool.h>

/* How a run tells where each result came from. A payload is its element's position in the row. */
enum positions { NO_POSITIONS, AS_VALUES, AS_INDICES, ONLY_INDICES };

struct workload {
    const char *name;
    /* A top-k is of the largest, a scan is an exclusive sum, a merge is of the array's halves, and an nth is
     * the element at n / 2. */
    accy_operation operation;
    accy_type type;
    uint32_t distribution;
    enum positions positions;
    uint64_t n;
    uint64_t rows; /* 0 for a flat array */
    uint64_t k;
    bool as_segments;    /* only the device knows where the rows start */
    bool wide_positions; /* 64 bits, not 32 */
    bool by_comparator;
    /* A key's bytes are letters. Its string has `prefix` shared bytes, those letters, and up to 8 more. */
    bool as_strings;
    uint32_t prefix;
};
enum { LONGEST_TAIL = 8 };

/* NULL past the last, or if there is none. */
const struct workload *workload_at(uint32_t index);
const struct workload *workload_find(const char *name);
/* With about `factor` times the elements: more rows if it has rows, else a longer array. */
struct workload workload_scaled(const struct workload *workload, double factor);
uint64_t workload_rows(const struct workload *workload);
uint64_t workload_elements(const struct workload *workload);
/* In each row. */
uint64_t workload_results(const struct workload *workload);
/* An upper bound on the bytes of all strings. */
uint64_t workload_text_bytes(const struct workload *workload);
/* ACCY_NONE without positions. */
accy_type workload_position_type(const struct workload *workload);
/* The problem points to `key`. */
accy_problem workload_problem(const struct workload *workload, accy_key *key);
/* The sizes of a run, without its buffers. */
accy_args workload_shape(const struct workload *workload);
/* The bytes of one read of the inputs and one write of the results. */
uint64_t workload_traffic(const struct workload *workload);

/* A workload's buffers on a device. */
struct trial {
    struct workload workload;
    accy_context *context;
    void *host_keys;
    void *keys_in, *keys_out, *positions_in, *positions_out;
    void *offsets;        /* the rows + 1 boundaries, as i32 */
    void *extra;          /* the text of strings, or the rank of an nth */
    uint64_t input_bytes; /* of the keys, or of that text */
    accy_plan *plan;
    void *workspace;
    uint64_t workspace_bytes;
};

/* Destroy the trial whether or not this fails. */
accy_status trial_create(accy_context *context, const struct workload *workload, struct trial *trial,
                         accy_error *error);
void trial_destroy(struct trial *trial);
/* Makes the plan and its workspace, in place of any earlier one. `structure` may be NULL. */
accy_status trial_plan(struct trial *trial, const char *structure, accy_error *error);
/* Enqueues one run of the plan; `user` is a struct trial. */
accy_status trial_run(void *user, accy_error *error);
/* Those of that run. They point to `keys`. */
accy_args trial_arguments(const struct trial *trial, accy_column *keys);
/* Spoils the results, so that a run that writes nothing cannot pass on those of the last. */
accy_status trial_clear(struct trial *trial, accy_error *error);
/* Checks the results in linear time. */
accy_status trial_verify(const struct trial *trial, accy_error *error);

/* Calls `work` on consecutive parts of [0, count), from several threads, and adds up what it returns. The
 * parts are the same on every machine. */
uint64_t sum_in_parallel(uint64_t count, uint64_t (*work)(const void *user, uint64_t first, uint64_t end),
                         const void *user);

#endif
