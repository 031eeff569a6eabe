#include "ranks.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

void die(const char *message) {
    fprintf(stderr, "%s\n", message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        die("out of memory");
    return memory;
}

void run(accy_context *context, const accy_problem *problem, const accy_args *args) {
    accy_plan *plan;
    accy_error error;
    if (accy_plan_create(context, problem, &plan, &error) || accy_plan_run_host(plan, args, &error))
        die(error.message);
    accy_plan_destroy(plan);
}

int rank_count(void) {
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    return ranks;
}

int64_t sum_before(int64_t n) {
    int64_t sum;
    MPI_Scan(&n, &sum, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    return sum - n;
}

int starts_of(const int *counts, int *starts) {
    int sum = 0;
    for (int rank = 0; rank < rank_count(); rank++) {
        if (counts[rank] > INT_MAX - sum)
            die("a rank would receive more keys than MPI can count");
        starts[rank] = sum;
        sum += counts[rank];
    }
    return sum;
}

struct share gather(const int64_t *numbers, int n) {
    int *counts = allocate(rank_count(), sizeof *counts), *starts = allocate(rank_count(), sizeof *starts);
    MPI_Allgather(&n, 1, MPI_INT, counts, 1, MPI_INT, MPI_COMM_WORLD);
    struct share all = {.n = starts_of(counts, starts)};
    all.keys = allocate(all.n, sizeof *all.keys);
    MPI_Allgatherv(numbers, n, MPI_INT64_T, all.keys, counts, starts, MPI_INT64_T, MPI_COMM_WORLD);
    free(counts);
    free(starts);
    return all;
}
