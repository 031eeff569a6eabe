/* Any table that is read must survive a round trip, and must not keep a plan from being made. */
#include "engine/tuning.h"

#include <stdlib.h>

static const accy_device_info gpu = {sizeof gpu, ACCY_DEVICE_CUDA, .arch = 90, .multiprocessors = 132,
                                     .name = "Test GPU"};
static const accy_key key = {sizeof key, ACCY_I32};

static void require(bool invariant) {
    if (!invariant)
        abort();
}

static void check_round_trip(const accy_tuning *tuning) {
    accy_tuning again = {0};
    char *first = NULL, *second = NULL;
    require(!tuning_encode(tuning, &first, NULL));
    require(!tuning_decode(&again, first, strlen(first), "again", NULL));
    require(!tuning_encode(&again, &second, NULL) && same_text(first, second));
    arena_free(&again.arena);
    free(first);
    free(second);
}

static void check_plan(accy_tuning *tuning, const accy_problem *problem) {
    static struct device *device;
    accy_plan *plan = NULL;
    uint64_t bytes = 0;
    require(device || !device_open(ACCY_STRUCT(accy_context_options, ACCY_DEVICE_ORACLE), &device, NULL));
    device->info = gpu;
    require(!accy_plan_create(&(accy_context){device, tuning}, problem, &plan, NULL));
    require(!accy_plan_workspace(plan, ACCY_STRUCT(accy_args, .n = 5000, .rows = 1, .k = 5), &bytes, NULL));
    accy_plan_destroy(plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    accy_tuning tuning = {0};
    accy_error error = {0};
    accy_status status = tuning_decode(&tuning, (const char *)data, size, "table", &error);
    require(!status || ((status == ACCY_ERR_FILE || status == ACCY_ERR_VERSION) && *error.message));
    if (!status) {
        check_round_trip(&tuning);
        check_plan(&tuning, ACCY_STRUCT(accy_problem, ACCY_SORT, &key));
        check_plan(&tuning, ACCY_STRUCT(accy_problem, ACCY_TOP_K, &key, .layout = ACCY_ROWS));
    }
    arena_free(&tuning.arena);
    return 0;
}
