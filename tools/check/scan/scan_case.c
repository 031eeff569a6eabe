/* What all five operations share: the layout, the keys, the count and the status word. */
#include "check/scan/scan_case.h"

#include <inttypes.h>

static accy_status run_trial(struct scan_trial *t) {
    const struct scan_case *c = t->c;
    const accy_problem *problem = t->problem;
    accy_args *args = &t->args;
    *args = (accy_args){sizeof *args,
                        .n = c->n,
                        .rows = problem->layout ? c->rows : 1,
                        .stride = c->n + c->padding,
                        .out_stride = c->n + (problem->flags & ACCY_IN_PLACE ? c->padding : c->padding / 2),
                        .k = c->k,
                        .keys = &t->column};
    if (problem->layout == ACCY_SEGMENTS)
        t->begins = lay_out_segments(&t->arrays, problem->offset_type, c->lengths, c->padding, args);
    uint64_t values =
        (problem->layout == ACCY_ROWS ? args->rows * args->stride : args->n) * problem->keys->fields;
    t->keys = array_create(&t->arrays, c->key.type, values);
    struct array *count = array_create(&t->arrays, problem->count_type, 1);
    struct array *status = array_create(&t->arrays, ACCY_U32, 1);
    TRY(t->arrays.error.status);
    if (c->elements)
        memcpy(t->keys->host, c->elements, t->keys->bytes);
    else
        generate(t->keys->host, c->key.type, values, c->distribution, random_next(&t->state));
    set_element_bits(count->host, problem->count_type, 0, (uint64_t)c->count);
    t->column = (accy_column){sizeof t->column, .in = t->keys->device};
    args->count = count->device;
    args->status = status->device;
    uint64_t capacity = problem->layout ? args->rows : args->n;
    uint64_t live = !problem->count_type ? capacity
                    : c->count < 0       ? 0
                                         : min_u64((uint64_t)c->count, capacity);
    t->length = problem->layout ? args->n : live;
    t->rows = problem->layout ? live : 1;

    TRY(problem->result_type                ? try_totals(t)
        : problem->operation == ACCY_SEARCH ? try_search(t)
                                            : try_compaction(t));
    set_element_bits(status->host, ACCY_U32, 0,
                     problem->count_type && (uint64_t)c->count > capacity ? ACCY_BAD_COUNT : 0);
    return arrays_compare(&t->arrays);
}

accy_status scan_case_run(accy_context *context, const struct scan_case *c, accy_error *error) {
    struct scan_case sized = *c;
    sized.problem.size = sizeof sized.problem;
    sized.problem.keys = &sized.key;
    sized.key.size = sizeof sized.key;
    struct scan_trial t = {.c = c, .arrays = {.context = context, .aligned = c->aligned}, .state = c->seed};
    TRY(accy_plan_create(context, &sized.problem, &t.plan, error));
    t.problem = t.plan->problem;
    (void)run_trial(&t);
    accy_plan_destroy(t.plan);
    return arrays_finish(&t.arrays, error);
}

void check_scan_case(struct checker *checker, const struct scan_case *c) {
    static const char *const layouts[] = {"flat", "rows", "segments"};
    const accy_problem *problem = &c->problem;
    accy_error error = {0};
    check_result(checker, scan_case_run(checker->context, c, &error), &error,
                 "%s %s: %s %s%s, %s n=%" PRIu64 " rows=%" PRIu64
                 ", result %s, combine %u, count %s, values %u, "
                 "indices %s, flags %#x, seed %" PRIu64,
                 operation_name(problem->operation), problem->structure ? problem->structure : "auto",
                 distribution_name(c->distribution), accy_type_name(c->key.type), c->twin ? " function" : "",
                 layouts[problem->layout], c->n, c->rows, accy_type_name(problem->result_type),
                 problem->combine, accy_type_name(problem->count_type), problem->value_bytes,
                 accy_type_name(problem->index_type), problem->flags, c->seed);
}

void draw_device_count(struct scan_case *c, uint64_t *state) {
    uint64_t capacity = c->problem.layout ? c->rows : c->n;
    if (c->problem.layout == ACCY_ROWS || draw_below(state, 3))
        return;
    c->problem.count_type = ACCY_U32 + draw_below(state, 4);
    c->count = (int64_t)(random_next(state) % (capacity + capacity / 4 + 2));
    if (!draw_below(state, 4))
        c->count = type_in(c->problem.count_type, SIGNED) ? -1 : 0;
}
