#include "harness.h"

static void (*current_harness)(struct run *run);

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name for it. */
accy_status __wrap_arrays_run(struct arrays *arrays, accy_plan *plan, const accy_args *args) {
    struct run run = {arrays, plan, *args};
    run.args.keys = memcpy(run.columns, args->keys, plan->problem->key_count * sizeof *args->keys);
    TRY(arrays_upload(arrays));
    current_harness(&run);
    accy_free(arrays->context, run.args.workspace);
    return ACCY_OK;
}

/* A failed assertion does not come back to the case, so it is known by the name of the one before it. */
static void report(void *user, const char *name, const char *failure) {
    (void)user;
    print_message("%s: %s\n", name, failure ? failure : "passed");
}

void harness_each_path(accy_context *on, void (*harness)(struct run *run)) {
    struct checker checker = {on, EFFORT_QUICK, 1, report};
    current_harness = harness;
    check_each_path(&checker);
    assert_int_equal(checker.failed, 0);
    assert_int_not_equal(checker.passed, 0);
}

struct array *array_at(const struct run *run, const void *device) {
    for (struct array *array = run->arrays->of; array < run->arrays->of + run->arrays->count; array++)
        if (array->device == device && array->bytes)
            return array;
    return NULL;
}

void use_workspace(struct run *run, uint64_t bytes) {
    accy_free(run->arrays->context, run->args.workspace);
    run->args.workspace_bytes = bytes;
    assert_ok(accy_alloc(run->arrays->context, bytes, &run->args.workspace, &error));
}

void assert_untouched(const struct run *run) {
    (void)arrays_compare(run->arrays);
    assert_arrays_ok(run->arrays);
}
