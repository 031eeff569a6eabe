/* A sort and a top-k of keys spread over the ranks of MPI_COMM_WORLD. Every rank makes each call.
 * The arrays are on the host, so any MPI will do. A failure aborts the job, as MPI's own do. */
#ifndef RANKS_H
#define RANKS_H

#include <accy/accy.h>
#include <mpi.h>

/* One rank's keys. MPI counts in int, which limits them to 2^31 - 1. */
struct share {
    int64_t *keys;
    int n;
};

/* Replaces `mine`, which is from malloc, so that the shares are in order and of nearly equal size. */
void sample_sort(accy_context *context, struct share *mine);

/* Gives every rank the k largest keys, and their positions in the shares laid end to end. Among equal keys
 * the lower position wins. Returns how many there are, which is less than k if the keys run out. */
int top_k(accy_context *context, struct share mine, int k, int64_t *keys, int64_t *positions);

/* ---- Helpers ---- */

_Noreturn void die(const char *message);
/* Zeroed. */
void *allocate(size_t count, size_t size);
/* Plans the problem, runs it on host arrays and drops the plan. A program that repeats it would keep that. */
void run(accy_context *context, const accy_problem *problem, const accy_args *args);
int rank_count(void);
/* The sum of `n` over the ranks before this one. */
int64_t sum_before(int64_t n);
/* Fills `starts` with the sums of the ranks' earlier counts, and returns the sum of all. */
int starts_of(const int *counts, int *starts);
/* Every rank's numbers, in the order of the ranks. The caller frees them. */
struct share gather(const int64_t *numbers, int n);

#endif
