/* Segments that overlap would race. The device sees that only if they outgrow its lists; the host can be
 * sure. */
#include "engine/engine.h"

#include <inttypes.h>
#include <stdlib.h>

struct segment {
    uint64_t begin, end, index;
};

/* An empty one if it is bad or past the count. A negative offset reads as one past any buffer that its type
 * can reach. */
static struct segment segment_at(const accy_problem *problem, const accy_args *args, uint64_t index) {
    struct segment segment = {.index = index};
    size_t size = accy_type_size(problem->offset_type);
    uint64_t count = 0;
    if (args->count)
        memcpy(&count, args->count, accy_type_size(problem->count_type));
    if (problem->count_type && index >= count)
        return (struct segment){0};
    memcpy(&segment.begin, (const char *)args->begins + index * size, size);
    memcpy(&segment.end, (const char *)args->ends + index * size, size);
    return segment.begin < segment.end && segment.end <= args->n ? segment : (struct segment){0};
}

static bool ascend(const accy_problem *problem, const accy_args *args) {
    for (uint64_t i = 0, reached = 0; i < args->rows; i++) {
        struct segment segment = segment_at(problem, args, i);
        if (segment.end && segment.begin < reached)
            return false;
        reached = max_u64(reached, segment.end);
    }
    return true;
}

static int by_begin(const void *left, const void *right) {
    const struct segment *x = left, *y = right;
    return x->begin != y->begin ? (x->begin > y->begin) - (x->begin < y->begin)
                                : (x->end > y->end) - (x->end < y->end);
}

accy_status check_disjoint(const accy_problem *problem, const accy_args *args, accy_error *error) {
    bool writes_segments =
        (operation_of(problem)->ports & PORT_BIT(PORT_KEYS_OUT)) && !has_trait(problem, GIVES_K);
    if (problem->layout != ACCY_SEGMENTS || !writes_segments || !args->begins || !args->ends ||
        args->rows > MAX_ELEMENTS || ascend(problem, args))
        return ACCY_OK;
    struct segment *segments = calloc(args->rows, sizeof *segments);
    if (!segments)
        return out_of_memory(error);
    for (uint64_t i = 0; i < args->rows; i++)
        segments[i] = segment_at(problem, args, i);
    qsort(segments, args->rows, sizeof *segments, by_begin);
    accy_status status = ACCY_OK;
    for (const struct segment *next = segments + 1; !status && next < segments + args->rows; next++)
        if (next->begin < next[-1].end)
            status = fail(error, ACCY_ERR_ARGUMENT, "segments %" PRIu64 " and %" PRIu64 " overlap",
                          next[-1].index, next->index);
    free(segments);
    return status;
}
