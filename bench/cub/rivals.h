/* CUB's calls, on the buffers of a trial. */
#ifndef ACCY_RIVALS_H
#define ACCY_RIVALS_H

#include "workload.h"

#ifdef __cplusplus
extern "C" {
#endif

/* With a NULL `temporary`, a call only sets its size. It returns a cudaError_t, or NOT_TAKEN. */
typedef int rival_call(const struct trial *trial, void *temporary, size_t *bytes);
enum { NOT_TAKEN = -1 };

rival_call cub_sort_keys, cub_sort_pairs, cub_segmented_sort, cub_segmented_radix_sort, cub_sort_and_slice,
    cub_scan;
/* It gives only keys, in any order. It takes nothing before CCCL 3.2. */
rival_call cub_top_k;

/* 100000 * major + 100 * minor + patch. */
int cub_version(void);
const char *cub_error_text(int error);

#ifdef __cplusplus
}

/* A workload's positions are u32 for every rival. */
static inline bool is_sort(const workload &w, bool has_rows, bool has_positions) {
    return w.operation == ACCY_SORT && (w.rows > 0) == has_rows &&
           (w.positions != NO_POSITIONS) == has_positions && !w.wide_positions;
}

/* Counts are 32-bit, for which CUB has its fastest kernels. */
template <class Key> struct typed_trial {
    const Key *in;
    Key *out;
    const uint32_t *positions_in;
    uint32_t *positions_out;
    const int *offsets;
    int rows, n, count, k;

    explicit typed_trial(const trial *t)
        : in(static_cast<const Key *>(t->keys_in)), out(static_cast<Key *>(t->keys_out)),
          positions_in(static_cast<const uint32_t *>(t->positions_in)),
          positions_out(static_cast<uint32_t *>(t->positions_out)),
          offsets(static_cast<const int *>(t->offsets)), rows(t->workload.rows ? int(t->workload.rows) : 1),
          n(int(t->workload.n)), count(rows * n), k(int(t->workload.k)) {
    }
};
#endif
#endif
