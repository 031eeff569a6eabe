/* The k largest of all are among the k largest of each rank, so only those travel. */
#include "ranks.h"

#include <stdlib.h>

static const accy_key largest = {.size = sizeof largest, .type = ACCY_I64, .descending = 1};

int top_k(accy_context *context, struct share mine, int k, int64_t *keys, int64_t *positions) {
    int kept = k < mine.n ? k : mine.n;
    run(context, ACCY_STRUCT(accy_problem, .operation = ACCY_TOP_K, .keys = &largest, .index_type = ACCY_I64),
        ACCY_STRUCT(accy_args, .n = mine.n, .k = kept,
                    .keys = ACCY_STRUCT(accy_column, .in = mine.keys, .out = keys), .indices = positions));
    int64_t first = sum_before(mine.n);
    for (int i = 0; i < kept; i++)
        positions[i] += first;

    /* Equal candidates arrive in the order of their positions, and top-k prefers the earlier. */
    struct share candidates = gather(keys, kept), where = gather(positions, kept);
    kept = k < candidates.n ? k : candidates.n;
    run(context,
        ACCY_STRUCT(accy_problem, .operation = ACCY_TOP_K, .keys = &largest, .value_bytes = sizeof(int64_t)),
        ACCY_STRUCT(accy_args, .n = candidates.n, .k = kept,
                    .keys = ACCY_STRUCT(accy_column, .in = candidates.keys, .out = keys),
                    .values_in = where.keys, .values_out = positions));
    free(candidates.keys);
    free(where.keys);
    return kept;
}
