/* Several operations in one graph, each taking its count from the one before. */
#include "families/host.h"
#include "scanning.h"

enum { CAPACITY = 30000 };

static void add_step(struct recording *r, accy_plan *plan, accy_args *args) {
    assert_ok(accy_plan_prepare(plan, args, &error));
    assert_ok(accy_plan_workspace(plan, args, &args->workspace_bytes, &error));
    args->workspace = device_array(NULL, args->workspace_bytes);
    recording_add(r, plan, args);
}

/* Of the selected keys, the runs' lengths sum to where each run starts, and a search finds the same. */
static void counts_pass_from_one_operation_to_the_next(void **state) {
    (void)state;
    enum { RUN = 3, BYTES = CAPACITY * sizeof(uint64_t) };
    uint64_t *keys = host_array(BYTES), *counts = device_array(NULL, 3 * sizeof *counts);
    for (uint32_t i = 0; i < CAPACITY; i++)
        keys[i] = i / RUN;
    void *in = device_array(keys, BYTES), *mask = device_array(NULL, CAPACITY),
         *chosen = device_array(NULL, BYTES);
    void *distinct = device_array(keys, BYTES), *lengths = device_array(NULL, BYTES);
    void *starts = device_array(NULL, BYTES), *places = device_array(NULL, BYTES);
    struct recording r = {0};
    add_step(&r, PLAN(ACCY_U64, .operation = ACCY_SELECT),
             ARGS(in, chosen, .n = CAPACITY, .mask = mask, .count_out = counts));
    add_step(&r, PLAN(ACCY_U64, .operation = ACCY_UNIQUE, .count_type = ACCY_U64, .flags = ACCY_RUN_LENGTHS),
             ARGS(chosen, distinct, .n = CAPACITY, .count = counts, .run_lengths = lengths,
                  .count_out = counts + 1));
    add_step(&r, PLAN(ACCY_U64, .operation = ACCY_SCAN, .count_type = ACCY_U64, .flags = ACCY_EXCLUSIVE),
             ARGS(lengths, starts, .n = CAPACITY, .count = counts + 1));
    add_step(&r, PLAN(ACCY_U64, .operation = ACCY_REDUCE, .count_type = ACCY_U64),
             ARGS(lengths, NULL, .n = CAPACITY, .count = counts + 1, .totals = counts + 2));
    add_step(&r, PLAN(ACCY_U64, .operation = ACCY_SEARCH, .count_type = ACCY_U64, .index_type = ACCY_U64),
             ARGS(chosen, NULL, .n = CAPACITY, .count = counts, .k = CAPACITY / RUN, .needles = distinct,
                  .indices = places));
    recording_capture(&r);
    static const uint64_t kept[] = {CAPACITY, 0, 7001};
    for (const uint64_t *count = kept; count < kept + COUNT(kept); count++) {
        assert_ok(
            accy_upload(context, mask, memset(host_array(CAPACITY), 1, *count), CAPACITY, NULL, &error));
        recording_replay(&r);
        uint64_t runs = ceil_div(*count, RUN);
        assert_array(downloaded(counts, 3 * sizeof *counts), uint64_t, *count, runs, *count);
        const uint64_t *summed = downloaded(starts, runs * sizeof *summed);
        for (uint64_t i = 0; i < runs; i++)
            assert_int_equal(summed[i], i * RUN);
        assert_memory_equal(downloaded(places, BYTES), summed, runs * sizeof *summed);
    }
    recording_discard(&r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCAN_TEST(counts_pass_from_one_operation_to_the_next),
    };
    return RUN_AS_HOST(tests);
}
