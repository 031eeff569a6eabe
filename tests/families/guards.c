/* Each case meets empty shapes, missing and overlapping outputs, a short workspace, and counts and offsets
 * that cannot be trusted. */
#include "harness.h"

static uint32_t launches;

static accy_status count_launch(struct device *device, struct module *module, uint32_t blocks,
                                const struct launch_arg *args, void *stream, accy_error *cause) {
    (void)device, (void)module, (void)blocks, (void)args, (void)stream, (void)cause;
    launches++;
    return ACCY_OK;
}

static accy_status run_without_kernels(const struct run *run, const accy_args *args) {
    const struct device_ops *real = context->device->ops;
    struct device_ops counting = *real;
    counting.launch = count_launch;
    launches = 0;
    context->device->ops = &counting;
    accy_status status = accy_plan_run(run->plan, args, &error);
    context->device->ops = real;
    return status;
}

/* Runs on the arrays' host side, and gives the status word. */
static uint32_t run_plainly(const struct run *run) {
    uint32_t status = 0;
    assert_ok(arrays_upload(run->arrays));
    assert_ok(accy_plan_run(run->plan, &run->args, &error));
    assert_ok(accy_download(run->arrays->context, &status, run->args.status, sizeof status, NULL, &error));
    return status;
}

static void *downloaded(const struct run *run, const struct array *array) {
    void *copy = arrays_scratch(run->arrays, array->bytes);
    assert_ok(accy_download(run->arrays->context, copy, array->device, array->bytes, NULL, &error));
    return copy;
}

static const struct array *end_of_arrays(const struct run *run) {
    return run->arrays->of + run->arrays->count;
}

/* Of every array but the status word and the two that a guard changes. */
static uint64_t hash_of_results(const struct run *run, const void *changed, const void *also_changed) {
    uint64_t hash = 0;
    for (const struct array *array = run->arrays->of; array < end_of_arrays(run); array++) {
        if (array->device == run->args.status || array->device == changed || array->device == also_changed)
            continue;
        const unsigned char *bytes = downloaded(run, array);
        for (uint64_t i = 0; i < array->bytes; i++)
            hash = hash_number(hash, bytes[i]);
    }
    return run->plan->problem->flags & ACCY_UNSORTED ? 0 : hash;
}

/* Without elements, the only work is to check values on the device and to write totals and counts. */
static void empty_shapes_launch_nothing(const struct run *run) {
    const accy_problem *problem = run->plan->problem;
    accy_args no_rows = run->args, no_elements = run->args;
    no_rows.rows = no_elements.n = no_elements.k = 0;
    if (problem->layout == ACCY_SEGMENTS)
        no_rows.n = 0;
    if (problem->layout) {
        assert_ok(run_without_kernels(run, &no_rows));
        assert_int_equal(launches, problem->count_type ? 1 : 0);
    }
    assert_ok(run_without_kernels(run, &no_elements));
    if (problem->layout != ACCY_SEGMENTS && !problem->count_type && !(problem->flags & ACCY_ROW_K) &&
        !array_at(run, run->args.totals) && !array_at(run, run->args.count_out))
        assert_int_equal(launches, 0);
}

/* A copy of the run in which every pointer to the array is another. */
static accy_status run_with_pointer(const struct run *run, const struct array *array, const void *other) {
    struct run changed = *run;
    changed.args.keys = changed.columns;
    for (char *at = (char *)&changed.args; at < (char *)(&changed + 1); at += sizeof other)
        if (!memcmp(at, (const void *)&array->device, sizeof other))
            memcpy(at, (const void *)&other, sizeof other);
    return accy_plan_run(run->plan, &changed.args, &error);
}

/* The outputs are the arrays that a run changes. */
static void bad_outputs_are_refused(const struct run *run) {
    const struct array *outputs[COUNT(run->arrays->of)], *keys = array_at(run, run->columns->in);
    uint32_t count = 0;
    run_plainly(run);
    for (const struct array *array = run->arrays->of; array < end_of_arrays(run); array++) {
        if (array->device != run->args.status && memcmp(downloaded(run, array), array->host, array->bytes))
            outputs[count++] = array;
    }
    assert_ok(arrays_upload(run->arrays));
    for (uint32_t i = 0; i < count; i++) {
        assert_status(run_with_pointer(run, outputs[i], NULL), ACCY_ERR_ARGUMENT, "NULL");
        if (keys && outputs[i] != keys) {
            assert_status(run_with_pointer(run, outputs[i], keys->device), ACCY_ERR_ARGUMENT, NULL);
            assert_status(run_with_pointer(run, outputs[i], (char *)keys->device + 8), ACCY_ERR_ARGUMENT,
                          NULL);
        }
        if (i)
            assert_status(run_with_pointer(run, outputs[i], outputs[i - 1]->device), ACCY_ERR_ARGUMENT, NULL);
    }
    assert_untouched(run);
}

/* A shape can need less than the size that serves smaller ones too, so this searches for its own need. The
 * run keeps exactly that much, so the device sees any access past it. */
static void a_short_workspace_is_refused(struct run *run) {
    uint64_t least = 0;
    assert_ok(accy_plan_workspace(run->plan, &run->args, &least, &error));
    use_workspace(run, least);
    accy_args args = run->args;
    for (uint64_t step = UINT64_C(1) << 40; step; step /= 2)
        if (step < least && (args.workspace_bytes = least - step, !run_without_kernels(run, &args)))
            least -= step;
    use_workspace(run, least);
    if (least <= 1)
        return;
    assert_ok(arrays_upload(run->arrays));
    args = run->args;
    args.workspace_bytes--;
    assert_status(accy_plan_run(run->plan, &args, &error), ACCY_ERR_WORKSPACE, "needs");
    args.workspace_bytes++;
    args.workspace = NULL;
    assert_status(accy_plan_run(run->plan, &args, &error), ACCY_ERR_WORKSPACE, "NULL");
    assert_untouched(run);
}

static uint64_t results_with_count(const struct run *run, int64_t count, uint32_t status) {
    set_element_bits(array_at(run, run->args.count)->host, run->plan->problem->count_type, 0,
                     (uint64_t)count);
    assert_int_equal(run_plainly(run), status);
    return hash_of_results(run, run->args.count, NULL);
}

static void bad_counts_are_flagged_and_clamped(const struct run *run) {
    accy_type type = run->plan->problem->count_type;
    int64_t n = (int64_t)(run->args.positions ? run->args.k
                          : run->args.begins  ? run->args.rows
                                              : run->args.n),
            own = (int64_t)element_bits(array_at(run, run->args.count)->host, type, 0);
    uint64_t none = results_with_count(run, 0, 0), all = results_with_count(run, n, 0);
    assert_int_equal(results_with_count(run, n + 1, ACCY_BAD_COUNT), all);
    assert_int_equal(results_with_count(run, INT32_MAX, ACCY_BAD_COUNT), all);
    assert_int_equal(results_with_count(run, -1, ACCY_BAD_COUNT), type_in(type, SIGNED) ? none : all);
    set_element_bits(array_at(run, run->args.count)->host, type, 0, (uint64_t)own);
}

/* Exchanges a segment's offsets, on the host side, with `range`. */
static void swap_segment(const struct run *run, uint64_t segment, int64_t range[2]) {
    accy_type type = run->plan->problem->offset_type;
    unsigned char *offsets[] = {array_at(run, run->args.begins)->host, array_at(run, run->args.ends)->host};
    for (int i = 0; i < 2; i++) {
        uint64_t own = element_bits(offsets[i], type, segment);
        set_element_bits(offsets[i], type, segment, (uint64_t)range[i]);
        range[i] = (int64_t)own;
    }
}

static uint64_t results_with_segment(const struct run *run, int64_t begin, int64_t end, uint32_t status) {
    int64_t range[] = {begin, end};
    swap_segment(run, 0, range);
    assert_int_equal(run_plainly(run), status);
    swap_segment(run, 0, range);
    return hash_of_results(run, run->args.begins, run->args.ends);
}

static void bad_offsets_are_flagged_and_taken_as_empty(const struct run *run) {
    int64_t n = (int64_t)run->args.n;
    const int64_t bad[][2] = {{n, n - 1}, {n - 1, n + 1}, {-1, 5}, {3, -2}, {INT32_MAX - 1, INT32_MAX}};
    uint64_t empty = results_with_segment(run, 0, 0, 0);
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_int_equal(results_with_segment(run, bad[i][0], bad[i][1], ACCY_BAD_OFFSETS), empty);
}

static void guard(struct run *run) {
    empty_shapes_launch_nothing(run);
    a_short_workspace_is_refused(run);
    bad_outputs_are_refused(run);
    if (run->plan->problem->count_type)
        bad_counts_are_flagged_and_clamped(run);
    if (run->plan->problem->layout == ACCY_SEGMENTS)
        bad_offsets_are_flagged_and_taken_as_empty(run);
    run_plainly(run);
}

static void every_path_is_guarded(void **state) {
    (void)state;
    harness_each_path(context, guard);
}

/* Their outputs race and mean nothing, and together they are longer than the workspace was sized for. Both
 * devices check every access. */
static void overlap_segments(struct run *run) {
    int64_t n = (int64_t)run->args.n;
    uint64_t segments = run->plan->problem->layout == ACCY_SEGMENTS ? run->args.rows : 0;
    int64_t(*ranges)[2] = arrays_scratch(run->arrays, segments * sizeof *ranges);
    for (uint64_t i = 0; i < segments; i++) {
        ranges[i][0] = (int64_t)i % 3;
        ranges[i][1] = n - (int64_t)i % 7;
        swap_segment(run, i, ranges[i]);
    }
    if (segments) {
        run_plainly(run);
        for (const struct array *array = run->arrays->of; array < end_of_arrays(run); array++) {
            assert_ok(
                accy_upload(run->arrays->context, array->device, array->host, array->bytes, NULL, &error));
        }
        assert_untouched(run); /* around the arrays */
    }
    for (uint64_t i = 0; i < segments; i++)
        swap_segment(run, i, ranges[i]);
    run_plainly(run);
}

static void overlapping_segments_stay_within_the_buffers(void **state) {
    (void)state;
    accy_context *unchecked = NULL;
    assert_ok(accy_context_create(ACCY_STRUCT(accy_context_options, .device = context->device->info.device,
                                              .oracle_unchecked = 1, .oracle_seed = 1),
                                  &unchecked, &error));
    harness_each_path(unchecked, overlap_segments);
    accy_context_destroy(unchecked);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_path_is_guarded),
                                       cmocka_unit_test(overlapping_segments_stay_within_the_buffers)};
    return RUN_ON_DEVICE(tests);
}
