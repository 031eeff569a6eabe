/* Prepared plans are captured in a graph and replayed on new data. The oracle runs them again instead. */
#include "families/host.h"
#include "scanning.h"

enum { CAPACITY = 30000, SEGMENTS = 501, MOST_STEPS = 5 };

struct recording {
    accy_plan *plans[MOST_STEPS];
    accy_args *args[MOST_STEPS];
    uint32_t count;
    void *stream, *graph, *executable;
};

static void add_step(struct recording *r, accy_plan *plan, accy_args *args) {
    assert_ok(accy_plan_prepare(plan, args, &error));
    assert_ok(accy_plan_workspace(plan, args, &args->workspace_bytes, &error));
    args->workspace = device_array(NULL, args->workspace_bytes);
    r->plans[r->count] = plan;
    r->args[r->count++] = args;
}

static void run_steps(const struct recording *r) {
    for (uint32_t i = 0; i < r->count; i++) {
        r->args[i]->stream = r->stream;
        assert_ok(accy_plan_run(r->plans[i], r->args[i], &error));
    }
}

static void capture(struct recording *r) {
    if (on_oracle())
        return;
    assert_driver(host.stream_create(&r->stream, STREAM_NON_BLOCKING));
    assert_driver(host.capture_begin(r->stream, CAPTURE_GLOBAL));
    run_steps(r);
    assert_driver(host.capture_end(r->stream, &r->graph));
    assert_driver(host.graph_instantiate(&r->executable, r->graph, 0));
}

static void replay(const struct recording *r) {
    if (on_oracle())
        run_steps(r);
    else
        assert_driver(host.graph_launch(r->executable, r->stream));
    assert_ok(accy_synchronize(context, r->stream, &error));
}

static void discard(const struct recording *r) {
    if (on_oracle())
        return;
    assert_driver(host.executable_destroy(r->executable));
    assert_driver(host.graph_destroy(r->graph));
    assert_driver(host.stream_destroy(r->stream));
}

/* From one replay to the next, a segment changes between short and long. */
static void segments_follow_new_offsets(void **state) {
    (void)state;
    enum { BYTES = CAPACITY * sizeof(uint32_t) };
    uint32_t bounds[SEGMENTS + 1] = {0}, *keys = host_array(BYTES),
                               *offsets = device_array(NULL, sizeof bounds);
    uint32_t *in = device_array(NULL, BYTES), *out = device_array(NULL, BYTES);
    struct recording r = {0};
    add_step(&r, PLAN(ACCY_U32, .operation = ACCY_SCAN, .layout = ACCY_SEGMENTS, .offset_type = ACCY_U32),
             ARGS(in, out, .n = CAPACITY, .rows = SEGMENTS, .begins = offsets, .ends = offsets + 1));
    capture(&r);
    for (uint64_t round = 0, random = 1; round < 3; round++) {
        for (uint32_t i = 0; i < SEGMENTS; i++)
            bounds[i + 1] = bounds[i] + (i == round ? 9000 : draw_below(&random, 40));
        generate(keys, ACCY_U32, CAPACITY, UNIFORM, round);
        assert_ok(accy_upload(context, in, keys, BYTES, NULL, &error));
        assert_ok(accy_upload(context, offsets, bounds, sizeof bounds, NULL, &error));
        replay(&r);
        const uint32_t *got = downloaded(out, BYTES);
        for (uint32_t i = 0; i < SEGMENTS; i++)
            for (uint32_t at = bounds[i], sum = 0; at < bounds[i + 1]; at++)
                assert_int_equal(got[at], sum += keys[at]);
    }
    discard(&r);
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
    capture(&r);
    static const uint64_t kept[] = {CAPACITY, 0, 7001};
    for (const uint64_t *count = kept; count < kept + COUNT(kept); count++) {
        assert_ok(
            accy_upload(context, mask, memset(host_array(CAPACITY), 1, *count), CAPACITY, NULL, &error));
        replay(&r);
        uint64_t runs = ceil_div(*count, RUN);
        assert_array(downloaded(counts, 3 * sizeof *counts), uint64_t, *count, runs, *count);
        const uint64_t *summed = downloaded(starts, runs * sizeof *summed);
        for (uint64_t i = 0; i < runs; i++)
            assert_int_equal(summed[i], i * RUN);
        assert_memory_equal(downloaded(places, BYTES), summed, runs * sizeof *summed);
    }
    discard(&r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCAN_TEST(segments_follow_new_offsets),
        SCAN_TEST(counts_pass_from_one_operation_to_the_next),
    };
    return RUN_AS_HOST(tests);
}
