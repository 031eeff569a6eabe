/* A plan is prepared and sized once, for its greatest shape. Each smaller shape is then captured, and
 * replayed on new keys, offsets, counts and ks. The oracle has no graphs, so there a replay is another run.
 */
#include "families/host.h"
#include "selecting.h"

enum { REPLAYS = 2, GREATEST_N = GROUPED + 100, GREATEST_K = PAST_BLOCK_K + 50 };

static const accy_key key = {sizeof key, ACCY_BF16, .descending = 1, .float_order = ACCY_NAN_LAST};

static void *capture(struct selecting *s) {
    void *graph = NULL, *executable = NULL;
    selecting_refill(s, UNIFORM, 0);
    assert_ok(arrays_upload(&s->arrays));
    assert_driver(host.capture_begin(s->args.stream, CAPTURE_GLOBAL));
    run_enqueuing_only(s->plan, &s->args);
    assert_driver(host.capture_end(s->args.stream, &graph));
    assert_driver(host.graph_instantiate(&executable, graph, 0));
    assert_driver(host.graph_destroy(graph));
    /* Work that went to another stream would show. */
    selecting_compare(s);
    return executable;
}

/* The first replay has a shorter count, first segment and k than the second. */
static void replay(struct selecting *s, void *executable, uint64_t number) {
    uint64_t n = s->args.n, part = number ? n : n / 3, kept = number ? s->args.k : s->args.k / 2;
    selecting_refill(s, number ? ALL_EQUAL : EDGES, n + number);
    set_element_bits(s->count->host, ACCY_I64, 0, part);
    for (uint64_t row = 0; row < s->args.rows; row++) {
        selecting_set_segment(s, row, (int64_t)(row ? part : 0), (int64_t)(row ? n : part));
        set_element_bits(s->row_k->host, ACCY_I32, row, kept);
    }
    assert_ok(arrays_upload(&s->arrays));
    if (executable)
        assert_driver(host.graph_launch(executable, s->args.stream));
    else
        run_enqueuing_only(s->plan, &s->args);
    assert_ok(accy_synchronize(context, s->args.stream, &error));
    for (uint64_t row = 0; row < s->args.rows; row++) {
        if (s->problem->layout == ACCY_ROWS)
            selecting_expect_row(s, row, row * s->args.stride, n, kept);
        else
            selecting_expect_row(s, row, row ? part : 0, row ? n - part : part, kept);
    }
    selecting_compare(s);
}

static void check_replays(accy_problem problem, uint64_t rows, uint64_t greatest_n) {
    const uint64_t shapes[][2] = {{7, 3},
                                  {100, 16},
                                  {PAST_WARP, 17},
                                  {3000, 1024},
                                  {greatest_n, 1},
                                  {greatest_n, 50},
                                  {PAST_BLOCK_K, PAST_BLOCK_K},
                                  {greatest_n, GREATEST_K}};
    struct selecting s;
    problem.keys = &key;
    problem.flags = ACCY_ROW_K;
    selecting_begin(&s, selecting_plan(problem), (accy_args){.n = greatest_n, .rows = rows, .k = GREATEST_K});
    assert_ok(accy_plan_prepare(s.plan, &s.args, &error));
    if (host.context)
        assert_driver(host.stream_create(&s.args.stream, STREAM_NON_BLOCKING));
    for (size_t i = 0; i < COUNT(shapes); i++) {
        s.args.n = shapes[i][0];
        s.args.k = shapes[i][1];
        void *executable = host.context ? capture(&s) : NULL;
        for (uint64_t number = 0; number < REPLAYS; number++)
            replay(&s, executable, number);
        if (executable)
            assert_driver(host.executable_destroy(executable));
    }
    if (host.context)
        assert_driver(host.stream_destroy(s.args.stream));
    selecting_end(&s);
    accy_plan_destroy(s.plan);
}

static void device_counts_replay(void **state) {
    (void)state;
    check_replays((accy_problem){.count_type = ACCY_I64}, 1, GREATEST_N);
}

static void rows_replay(void **state) {
    (void)state;
    check_replays((accy_problem){.layout = ACCY_ROWS}, 2, GREATEST_N);
}

static void segments_replay(void **state) {
    (void)state;
    check_replays((accy_problem){.layout = ACCY_SEGMENTS}, 2, 2 * GREATEST_N);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(device_counts_replay), cmocka_unit_test(rows_replay),
                                       cmocka_unit_test(segments_replay)};
    return RUN_AS_HOST(tests);
}
