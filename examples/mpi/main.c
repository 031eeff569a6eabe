/* Runs the sort and the top-k on awkward inputs, and compares them with qsort on the gathered keys. */
#include "ranks.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { KEYS_PER_RANK = 5000, K = 100 };
enum input { UNIFORM, SKEWED, ALL_EQUAL, EMPTY_RANK, FEW, NONE, INPUTS };
static const char *const input_names[] = {"uniform", "skewed", "all equal", "an empty rank", "few", "none"};

static struct share generate(enum input input, int rank) {
    const int sizes[INPUTS] = {
        [UNIFORM] = KEYS_PER_RANK,
        [SKEWED] = KEYS_PER_RANK * 3 / (rank * rank + 1),
        [ALL_EQUAL] = KEYS_PER_RANK,
        [EMPTY_RANK] = rank == 1 ? 0 : KEYS_PER_RANK,
        [FEW] = rank % 2,
    };
    struct share share = {allocate(sizes[input], sizeof *share.keys), sizes[input]};
    uint64_t state = rank;
    for (int i = 0; i < share.n; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        int64_t power_law = 1000 / (int64_t)((state >> 40) % 1000 + 1);
        share.keys[i] = input == ALL_EQUAL ? 7 : input == SKEWED ? power_law : (int64_t)state;
    }
    return share;
}

struct entry {
    int64_t key, position;
};

static int largest_first(const void *left, const void *right) {
    const struct entry *x = left, *y = right;
    return x->key != y->key ? (x->key < y->key ? 1 : -1) : (x->position < y->position ? -1 : 1);
}

static struct entry *reference(struct share all) {
    struct entry *entries = allocate(all.n, sizeof *entries);
    for (int i = 0; i < all.n; i++)
        entries[i] = (struct entry){all.keys[i], i};
    qsort(entries, all.n, sizeof *entries, largest_first);
    return entries;
}

static void require(bool holds, const char *otherwise) {
    if (!holds)
        die(otherwise);
}

static void check(accy_context *context, enum input input, int rank) {
    struct share mine = generate(input, rank), all = gather(mine.keys, mine.n);
    struct entry *want = reference(all);

    int64_t keys[K], positions[K];
    int found = top_k(context, mine, K, keys, positions);
    require(found == (all.n < K ? all.n : K), "top-k found too many or too few");
    for (int i = 0; i < found; i++)
        require(keys[i] == want[i].key && positions[i] == want[i].position, "top-k differs from qsort");

    sample_sort(context, &mine);
    struct share sorted = gather(mine.keys, mine.n);
    require(sorted.n == all.n, "the sort lost or gained keys");
    for (int i = 0; i < all.n; i++)
        require(sorted.keys[i] == want[all.n - 1 - i].key, "the sort differs from qsort");
    int most;
    MPI_Allreduce(&mine.n, &most, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    require(most <= 1.1 * all.n / rank_count() + 1, "the shares are uneven");
    if (!rank)
        printf("%-14s %6d keys, at most %d on a rank: right\n", input_names[input], all.n, most);
    free(mine.keys);
    free(all.keys);
    free(sorted.keys);
    free(want);
}

/* Each rank takes its first GPU, so give each its own through CUDA_VISIBLE_DEVICES or the job scheduler. */
int main(int argc, char **argv) {
    int rank;
    accy_context *context;
    accy_error error;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (accy_context_create(NULL, &context, &error))
        die(error.message);
    for (enum input input = UNIFORM; input < INPUTS; input++)
        check(context, input, rank);
    accy_context_destroy(context);
    MPI_Finalize();
}
