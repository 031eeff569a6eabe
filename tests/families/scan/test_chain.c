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

/* One graph serves any number of groups. Key i % groups has the value i. */
static void a_group_by_is_one_graph(void **state) {
    (void)state;
    enum { N = 3000, MOST_GROUPS = 500, BYTES = N * sizeof(uint32_t) };
    uint32_t *drawn = host_array(BYTES), *offsets = device_array(NULL, BYTES + sizeof *offsets);
    void *keys = device_array(NULL, BYTES), *sorted = device_array(NULL, BYTES),
         *values = device_array(NULL, BYTES);
    void *sums = device_array(NULL, BYTES), *least = device_array(NULL, BYTES),
         *count = device_array(NULL, 8);
    struct recording r = {0};
    add_step(&r, PLAN(ACCY_U32, .operation = ACCY_SORT, .index_type = ACCY_U32),
             ARGS(keys, sorted, .n = N, .indices = values));
    add_step(&r,
             PLAN(ACCY_U32, .operation = ACCY_UNIQUE, .index_type = ACCY_U32,
                  .flags = ACCY_RUN_OFFSETS | ACCY_NO_KEYS_OUT),
             ARGS(sorted, NULL, .n = N, .indices = offsets, .count_out = count));
    add_step(&r,
             PLAN(ACCY_U32, .operation = ACCY_REDUCE, .layout = ACCY_SEGMENTS, .offset_type = ACCY_U32,
                  .count_type = ACCY_U64),
             ARGS(values, NULL, .n = N, .rows = MOST_GROUPS, .count = count, .begins = offsets,
                  .ends = offsets + 1, .totals = sums));
    add_step(&r,
             PLAN(ACCY_U32, .operation = ACCY_TOP_K, .layout = ACCY_SEGMENTS, .offset_type = ACCY_U32,
                  .count_type = ACCY_U64),
             ARGS(values, least, .n = N, .rows = MOST_GROUPS, .k = 1, .count = count, .begins = offsets,
                  .ends = offsets + 1));
    recording_capture(&r);
    static const uint32_t numbers[] = {MOST_GROUPS, 1, 30};
    for (const uint32_t *groups = numbers; groups < numbers + COUNT(numbers); groups++) {
        for (uint32_t i = 0; i < N; i++)
            drawn[i] = i % *groups;
        assert_ok(accy_upload(context, keys, drawn, BYTES, NULL, &error));
        recording_replay(&r);
        assert_array(downloaded(count, 8), uint64_t, *groups);
        const uint32_t *sum = downloaded(sums, BYTES), *first = downloaded(least, BYTES), each = N / *groups;
        for (uint32_t group = 0; group < *groups; group++) {
            assert_int_equal(sum[group], each * group + *groups * each * (each - 1) / 2);
            assert_int_equal(first[group], group);
        }
    }
    recording_discard(&r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCAN_TEST(counts_pass_from_one_operation_to_the_next),
        SCAN_TEST(a_group_by_is_one_graph),
    };
    return RUN_AS_HOST(tests);
}
