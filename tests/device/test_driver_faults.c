/* Fails each driver call of each operation in turn. */
#include "child.h"
#include "device/driver.h"
#include "operations.h"

#include <stdio.h>

#define INJECTED "injected by PTXSIM_FAIL"
/* What comes after this gives things back, and has no way to report. */
#define RELEASING "releasing\n"

static uint32_t operation;
static struct operation_memory results;

/* The injected failure may land on this call too. */
static bool has_current_context(void) {
    cu_result (*get_current)(void **) = DRIVER(cuCtxGetCurrent, void **);
    void *current = NULL;
    expect(!get_current(&current) || !get_current(&current));
    return current != NULL;
}

/* Either it works, or it says why not and then works. */
static void settle(accy_status status, accy_status (*again)(void)) {
    if (!status)
        return;
    expect((status == ACCY_ERR_DRIVER || status == ACCY_ERR_MEMORY) && *error.message);
    (void)fputs("reported\n", stderr);
    expect_ok(again());
}

static struct operation_memory memory;
static accy_plan *plan;
static void *allocation;

static accy_status create(void) {
    return open_context(ACCY_DEVICE_CUDA);
}

static accy_status run(void) {
    accy_plan_destroy(plan);
    accy_status status = operation_run(operation, context, &memory, &plan);
    expect(status ? lost_nothing(&memory, &results) : !memcmp(&memory, &results, sizeof memory));
    return status;
}

static accy_status round_trip(void) {
    uint64_t sent = 0x1234, received = 0;
    if (!allocation)
        TRY(accy_alloc(context, sizeof sent, &allocation, &error));
    TRY(accy_upload(context, allocation, &sent, sizeof sent, NULL, &error));
    TRY(accy_synchronize(context, NULL, &error));
    TRY(accy_download(context, &received, allocation, sizeof sent, NULL, &error));
    expect(received == sent);
    return ACCY_OK;
}

static void life(void) {
    accy_status (*work)(void) = operation_title(operation) ? run : round_trip;
    settle(create(), create);
    (void)fputs("created\n", stderr);
    settle(work(), work);
    expect(!has_current_context());
    (void)fputs(RELEASING, stderr);
    accy_plan_destroy(plan);
    accy_free(context, allocation);
    accy_context_destroy(context);
    expect(!has_current_context());
}

static bool fails_in(const char *said, const char *const *calls) {
    for (; *calls; calls++)
        if (strstr(said, *calls))
            return true;
    return false;
}

/* A call that gives something back either has a way round, or leaves that thing with the driver. So do the
 * questions about a share of the GPU, and the marks of runs. */
static void judge(const char *said, unsigned call) {
    static const char *const harmless[] = {"cuCtxGetCurrent",      "cuCtxPopCurrent",
                                           "cuMemFreeAsync",       "cuThreadExchangeStreamCaptureMode",
                                           "cuCtxGetExecAffinity", "cuCtxGetDevResource",
                                           "cuStreamIsCapturing",  "cuStreamGetId",
                                           "cuEventQuery",         "cuEventCreate",
                                           "cuEventRecord",        NULL};
    /* Trimming releases the plans of accy_sort. */
    bool trims = operation_title(operation) && same_text(operation_title(operation), "accy_sort");
    if (strstr(said, INJECTED) > strstr(said, RELEASING) || (trims && strstr(said, "cuModuleUnload")))
        return;
    bool may_pass = fails_in(said, harmless) || (trims && strstr(said, "cuCtxPushCurrent"));
    if (!strstr(said, "no leaks") || !(strstr(said, "reported") || may_pass))
        fail_msg("operation %u, call %u:\n%s", operation, call, said);
}

/* Gives the first call after those that create the context, which are the same for every operation. */
static unsigned sweep(unsigned first) {
    unsigned after_creation = first;
    for (unsigned call = first;; call++) {
        char setting[32];
        (void)snprintf(setting, sizeof setting, "any:%u", call);
        const char *said = in_child(life, "PTXSIM_FAIL", setting);
        if (!strstr(said, INJECTED)) {
            assert_true(call > first && strstr(said, "no leaks"));
            print_message("operation %u: %u calls\n", operation, call - 1);
            return after_creation;
        }
        judge(said, call);
        after_creation += strstr(said, INJECTED) < strstr(said, "created");
    }
}

static void each_failure_is_reported_and_leaves_the_context_working(void **state) {
    (void)state;
    unsigned first = 1;
    for (operation = 0; operation_title(operation); operation++) {
        operation_results(operation, &results);
        first = sweep(first);
    }
    sweep(first);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failure_is_reported_and_leaves_the_context_working)};
    need_simulator();
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
