/* Fails each host allocation of each operation in turn. The linker sends the library's calls here. */
#include "operations.h"

#include <inttypes.h>

static uint64_t allocations, failing;
static int64_t live;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names. */
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes);
void __real_free(void *memory);

static bool must_fail(void) {
    return ++allocations == failing;
}

static void *counted(void *memory) {
    live += memory != NULL;
    return memory;
}

void *__wrap_malloc(size_t bytes) {
    return must_fail() ? NULL : counted(__real_malloc(bytes));
}

void *__wrap_calloc(size_t count, size_t bytes) {
    return must_fail() ? NULL : counted(__real_calloc(count, bytes));
}

void *__wrap_realloc(void *memory, size_t bytes) {
    if (!memory)
        return __wrap_malloc(bytes);
    return must_fail() ? NULL : __real_realloc(memory, bytes);
}

void __wrap_free(void *memory) {
    live -= memory != NULL;
    __real_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static accy_status create_and_run(uint32_t operation, struct operation_memory *memory) {
    const accy_context_options options = {sizeof options,
                                          on_oracle() ? ACCY_DEVICE_ORACLE : ACCY_DEVICE_CUDA};
    accy_plan *plan = NULL;
    operation_inputs(memory);
    if (!context)
        TRY(accy_context_create(&options, &context, &error));
    accy_status status = operation_run(operation, context, memory, &plan);
    accy_plan_destroy(plan);
    return status;
}

/* Tells whether the operation got as far as that allocation. */
static bool fail_allocation(uint32_t operation, uint64_t which, const struct operation_memory *results) {
    struct operation_memory memory;
    int64_t live_before = live;
    allocations = 0;
    failing = which;
    accy_status status = create_and_run(operation, &memory);
    bool reached = allocations >= which;
    failing = 0;
    if (status != (reached ? ACCY_ERR_MEMORY : ACCY_OK))
        fail_msg("%s, allocation %" PRIu64 ": status %u, %s", operation_title(operation), which, status,
                 status ? error.message : "");
    assert_true(lost_nothing(&memory, results));
    if (reached)
        assert_ok(create_and_run(operation, &memory));
    assert_memory_equal(&memory, results, sizeof memory);
    accy_context_destroy(context);
    context = NULL;
    assert_int_equal(live, live_before);
    return reached;
}

static void each_failure_is_reported_and_leaves_the_context_working(void **state) {
    (void)state;
    /* The CUDA device's own allocations are the same for every operation, so one with several kernels will
     * do. */
    for (uint32_t operation = 0; operation_title(operation); operation++) {
        if (!on_oracle() && !same_text(operation_title(operation), "onesweep"))
            continue;
        struct operation_memory results;
        operation_results(operation, &results);
        uint64_t which = 1;
        while (fail_allocation(operation, which, &results))
            which++;
        print_message("%s: %" PRIu64 " allocations\n", operation_title(operation), which - 1);
        assert_true(which > 3);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failure_is_reported_and_leaves_the_context_working)};
    open_test_device();
    accy_context_destroy(context);
    context = NULL;
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
