/* Nulls in the results of a job. */
#include "accy/files/number.h"
#include "accy/job.h"

#include <math.h>

uint64_t job_present(const struct job *job, struct stretch part) {
    uint64_t count = part.end - part.first;
    for (uint64_t i = part.first; job->inputs->validity && i < part.end; i++)
        count -= !ndarray_has(job->inputs, i);
    return count;
}

accy_status job_move_nulls(struct job *job, struct ndarray source, const struct ndarray *indices,
                           struct ndarray *moved, accy_error *error) {
    if (!source.validity)
        return ACCY_OK;
    const int64_t *index = indices->data;
    uint64_t parts = source.rank > job->inputs->rank ? ndarray_width(&source) : 1,
             width = ndarray_width(indices);
    TRY(ndarray_allow_nulls(moved, &job->arena, error));
    /* A sort passes through what lies outside its segments. */
    bool sorted = job->problem.operation == ACCY_SORT;
    for (uint64_t i = 0, count = ndarray_count(&source); sorted && i < count; i++)
        ndarray_mark(moved, i, ndarray_has(&source, i));
    for (uint64_t row = 0; row < job->args.rows; row++) {
        struct stretch from = job_row(job, row),
                       to = sorted ? from : (struct stretch){row * width, (row + 1) * width};
        for (uint64_t i = to.first * parts; i < to.end * parts && index[i / parts] >= 0; i++)
            ndarray_mark(moved, i,
                         ndarray_has(&source, (from.first + (uint64_t)index[i / parts]) * parts + i % parts));
    }
    return ACCY_OK;
}

accy_status nulls_to_nan(struct ndarray *array, struct arena *arena, accy_error *error) {
    if (array->validity && !is_float_type(array->type) &&
        ndarray_convert(array, ACCY_F64, true, arena, error))
        return fail(error, error->status,
                    "NaN stands for a null only among floats, and %s; --type f64 rounds it", error->message);
    for (uint64_t i = 0, count = ndarray_count(array); array->validity && i < count; i++)
        if (!ndarray_has(array, i))
            set_element_bits(array->data, array->type, i, float_bits(array->type, NAN));
    array->validity = NULL;
    return ACCY_OK;
}
