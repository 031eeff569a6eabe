/* Each rank sorts its share, all agree on splitters from a sample, and each key goes to the rank between its
 * two splitters. Keys are told apart by their position as well, so a mass of equal keys is split too. */
#include "ranks.h"

#include <stdlib.h>

/* A share ends up within about 1 / OVERSAMPLING of the mean. */
enum { OVERSAMPLING = 16 };

static const accy_key int64_key = {.size = sizeof int64_key, .type = ACCY_I64};

static void sort(accy_context *context, struct share share) {
    accy_error error;
    if (accy_sort(context, ACCY_I64, share.keys, share.n, &error))
        die(error.message);
}

/* Splitter r is the first key of rank r, with its position among the sorted shares laid end to end. */
static void choose_splitters(accy_context *context, struct share mine, int64_t first, int64_t total,
                             int64_t *keys, int64_t *positions) {
    /* One step for all ranks, so that each has a say in proportion to its share. */
    int64_t ranks = rank_count(), step = total / (ranks * ranks * OVERSAMPLING) + 1;
    int n = (int)((mine.n + step - 1) / step);
    int64_t *my_keys = allocate(n, sizeof *my_keys), *my_positions = allocate(n, sizeof *my_positions);
    for (int i = 0; i < n; i++) {
        my_keys[i] = mine.keys[i * step];
        my_positions[i] = first + i * step;
    }
    struct share sample = gather(my_keys, n), where = gather(my_positions, n);

    /* The sort is stable, so equal keys stay in the order of their positions. */
    run(context,
        ACCY_STRUCT(accy_problem, .keys = &int64_key, .value_bytes = sizeof(int64_t), .flags = ACCY_IN_PLACE),
        ACCY_STRUCT(accy_args, .n = sample.n, .keys = ACCY_STRUCT(accy_column, .in = sample.keys),
                    .values_in = where.keys));
    for (int rank = 0; rank < ranks; rank++) {
        keys[rank] = sample.keys[rank * (int64_t)sample.n / ranks];
        positions[rank] = where.keys[rank * (int64_t)sample.n / ranks];
    }
    free(my_keys);
    free(my_positions);
    free(sample.keys);
    free(where.keys);
}

/* For each rank's splitter, how many of my keys are less than it or, with ACCY_RIGHT, no greater. */
static int64_t *search(accy_context *context, struct share mine, const int64_t *splitters, uint32_t flags) {
    int64_t *places = allocate(rank_count(), sizeof *places);
    run(context,
        ACCY_STRUCT(accy_problem, .operation = ACCY_SEARCH, .keys = &int64_key, .index_type = ACCY_I64,
                    .flags = flags),
        ACCY_STRUCT(accy_args, .n = mine.n, .keys = ACCY_STRUCT(accy_column, .in = mine.keys),
                    .k = rank_count(), .needles = splitters, .indices = places));
    return places;
}

/* Where each rank's part of my sorted share starts. */
static void cut(accy_context *context, struct share mine, int64_t total, int *starts) {
    int ranks = rank_count();
    int64_t first = sum_before(mine.n);
    int64_t *keys = allocate(ranks, sizeof *keys), *positions = allocate(ranks, sizeof *positions);
    choose_splitters(context, mine, first, total, keys, positions);
    int64_t *low = search(context, mine, keys, 0), *high = search(context, mine, keys, ACCY_RIGHT);
    for (int rank = 0; rank < ranks; rank++) {
        int64_t place = positions[rank] - first;
        starts[rank] = (int)(place < low[rank] ? low[rank] : place > high[rank] ? high[rank] : place);
    }
    free(keys);
    free(positions);
    free(low);
    free(high);
}

/* Sends each rank its part. `starts` has one more entry, for the end of the last. */
static struct share exchange(struct share mine, const int *starts) {
    int ranks = rank_count();
    int *counts = allocate(ranks, sizeof *counts), *their_counts = allocate(ranks, sizeof *their_counts);
    int *their_starts = allocate(ranks, sizeof *their_starts);
    for (int rank = 0; rank < ranks; rank++)
        counts[rank] = starts[rank + 1] - starts[rank];
    MPI_Alltoall(counts, 1, MPI_INT, their_counts, 1, MPI_INT, MPI_COMM_WORLD);
    struct share received = {.n = starts_of(their_counts, their_starts)};
    received.keys = allocate(received.n, sizeof *received.keys);
    MPI_Alltoallv(mine.keys, counts, starts, MPI_INT64_T, received.keys, their_counts, their_starts,
                  MPI_INT64_T, MPI_COMM_WORLD);
    free(counts);
    free(their_counts);
    free(their_starts);
    return received;
}

void sample_sort(accy_context *context, struct share *mine) {
    int64_t total = mine->n;
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (!total)
        return;
    int *starts = allocate(rank_count() + 1, sizeof *starts);
    sort(context, *mine);
    cut(context, *mine, total, starts);
    starts[rank_count()] = mine->n;
    struct share received = exchange(*mine, starts);
    sort(context, received);
    free(starts);
    free(mine->keys);
    *mine = received;
}
