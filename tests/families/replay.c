/* Each case is prepared for a greater shape, captured in a graph, and replayed on other data before its own.
 */
#include "harness.h"
#include "host.h"

/* A forced structure may not reach the greater shape. */
static void prepare(struct run *run) {
    accy_args greatest = {sizeof greatest, .n = 4 * run->args.n + 1, .rows = run->args.rows,
                          .k = 2 * run->args.k};
    accy_status status = accy_plan_prepare(run->plan, &greatest, &error);
    if (status == ACCY_ERR_LIMIT && run->plan->problem->structure) {
        greatest = run->args;
        status = accy_plan_prepare(run->plan, &greatest, &error);
    }
    assert_ok(status);
    uint64_t bytes = 0;
    assert_ok(accy_plan_workspace(run->plan, &greatest, &bytes, &error));
    use_workspace(run, bytes);
}

/* Equal keys, empty segments and counts of zero. */
static void clear_arrays(const struct run *run) {
    for (const struct array *array = run->arrays->of; array < run->arrays->of + run->arrays->count; array++)
        assert_ok(accy_upload(context, array->device, arrays_scratch(run->arrays, array->bytes), array->bytes,
                              NULL, &error));
}

/* The case's own offsets and counts, with keys that skip other passes. */
static void reverse_first_key(const struct run *run) {
    const struct array *keys = array_at(run, run->columns->in);
    assert_ok(arrays_upload(run->arrays));
    if (!keys)
        return;
    unsigned char *reversed = arrays_scratch(run->arrays, keys->bytes);
    for (uint64_t i = 0; i < keys->bytes; i++)
        reversed[i] = keys->host[keys->bytes - 1 - i];
    assert_ok(accy_upload(context, keys->device, reversed, keys->bytes, NULL, &error));
}

static void capture_and_replay(struct run *run) {
    struct recording recording = {0};
    prepare(run);
    recording_add(&recording, run->plan, &run->args);
    recording_capture(&recording);
    assert_untouched(run); /* work that went to another stream would show */
    clear_arrays(run);
    recording_replay(&recording);
    reverse_first_key(run);
    recording_replay(&recording);
    assert_ok(arrays_upload(run->arrays));
    recording_replay(&recording);
    recording_discard(&recording);
}

static void every_path_replays(void **state) {
    (void)state;
    harness_each_path(context, capture_and_replay);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_path_replays)};
    return RUN_AS_HOST(tests);
}
