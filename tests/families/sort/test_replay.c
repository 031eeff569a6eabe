/* Prepared sorts are captured once and replayed on new keys, offsets and counts. The oracle has no graphs,
 * so there a replay is another run. */
#include "families/host.h"
#include "sorting.h"

enum { REPLAYS = 3 };

struct recording {
    struct sorting s;
    void *graph, *executable;
};

static void prepare(struct recording *r, const accy_problem *problem, uint64_t n, uint64_t rows) {
    sorting_begin(&r->s, context, problem, n, rows);
    sorting_reserve(&r->s);
    assert_ok(accy_plan_prepare(r->s.plan, &r->s.args, &error));
    assert_ok(arrays_upload(&r->s.arrays));
    if (host.context)
        assert_driver(host.stream_create(&r->s.args.stream, STREAM_NON_BLOCKING));
}

/* All at once, each on its own stream. Work that went to any other would show in the outputs. */
static void capture(struct recording *recordings, size_t count) {
    struct recording *end = recordings + (host.context ? count : 0);
    for (struct recording *r = recordings; r < end; r++)
        assert_driver(host.capture_begin(r->s.args.stream, CAPTURE_GLOBAL));
    for (struct recording *r = recordings; r < end; r++)
        run_enqueuing_only(r->s.plan, &r->s.args);
    for (struct recording *r = recordings; r < end; r++)
        assert_driver(host.capture_end(r->s.args.stream, &r->graph));
    for (struct recording *r = recordings; r < end; r++) {
        assert_driver(host.graph_instantiate(&r->executable, r->graph, 0));
        sorting_compare(&r->s);
    }
}

static void launch(struct recording *r) {
    assert_ok(arrays_upload(&r->s.arrays));
    if (host.context)
        assert_driver(host.graph_launch(r->executable, r->s.args.stream));
    else
        run_enqueuing_only(r->s.plan, &r->s.args);
    assert_ok(accy_synchronize(context, r->s.args.stream, &error));
    sorting_expect_status(&r->s, 0);
}

/* The first segment takes none, a third and two thirds of the elements in turn, and the rest share what is
 * left. */
static uint64_t boundary(const struct sorting *s, uint64_t replay, uint64_t segment) {
    uint64_t first = s->args.n * replay / REPLAYS, others = s->args.rows - 1;
    return segment ? first + (s->args.n - first) * (segment - 1) * (segment - 1) / (others * others) : 0;
}

static void replay(struct recording *r, uint64_t number) {
    static const enum distribution distributions[REPLAYS] = {UNIFORM, ALL_EQUAL,
                                                             EDGES}; /* other passes are skipped */
    struct sorting *s = &r->s;
    bool segments = s->problem->layout == ACCY_SEGMENTS;
    uint64_t n = s->args.n, count = s->problem->count_type ? (uint64_t[REPLAYS]){n / 2, 0, n + 1}[number] : n;
    sorting_refill(s, distributions[number], number);
    set_element_bits(s->count->host, s->problem->count_type, 0, count);
    for (uint64_t i = 0; segments && i < s->args.rows; i++)
        sorting_set_segment(s, i, (int64_t)boundary(s, number, i), (int64_t)boundary(s, number, i + 1));
    launch(r);
    for (uint64_t i = 0; i < s->args.rows; i++) {
        uint64_t first = segments ? boundary(s, number, i) : i * n;
        sorting_expect_row(s, first, segments ? boundary(s, number, i + 1) - first : min_u64(count, n));
    }
    sorting_expect_status(s, count > n ? ACCY_BAD_COUNT : 0);
    sorting_compare(s);
}

static void replay_and_end(struct recording *r) {
    for (uint64_t i = 0; i < REPLAYS; i++)
        replay(r, i);
    if (host.context) {
        assert_driver(host.executable_destroy(r->executable));
        assert_driver(host.graph_destroy(r->graph));
        assert_driver(host.stream_destroy(r->s.args.stream));
    }
    sorting_end(&r->s);
}

static const accy_key keys[] = {{sizeof(accy_key), ACCY_F32},
                                {sizeof(accy_key), ACCY_U64, .nulls = ACCY_NULLS_LAST}};

static void check_replay(accy_problem problem, uint64_t n, uint64_t rows) {
    struct recording r;
    problem.size = sizeof problem;
    problem.keys = problem.keys ? problem.keys : keys;
    problem.index_type = ACCY_I32;
    prepare(&r, &problem, n, rows);
    capture(&r, 1);
    replay_and_end(&r);
}

static void flat_sorts_replay(void **state) {
    (void)state;
    check_replay((accy_problem){0}, 1000, 1);
    check_replay((accy_problem){0}, 9000, 1);
    check_replay((accy_problem){.structure = AS_IF_LARGE}, 9000, 1);
    check_replay((accy_problem){.keys = ACCY_STRUCT(accy_key, .type = ACCY_U64),
                                .structure = "onesweep,hybrid_from=0"},
                 9000, 1);
}

static void rows_replay(void **state) {
    (void)state;
    check_replay((accy_problem){.layout = ACCY_ROWS}, 128, 501);
    check_replay((accy_problem){.layout = ACCY_ROWS}, PAST_ON_CHIP, 2);
    check_replay((accy_problem){.layout = ACCY_ROWS, .structure = AS_IF_LARGE}, PAST_ON_CHIP, 2);
}

static void ragged_segments_replay(void **state) {
    (void)state;
    check_replay((accy_problem){.layout = ACCY_SEGMENTS}, 4000, 30);
    check_replay((accy_problem){.layout = ACCY_SEGMENTS}, 15000, 501);
}

static void device_counts_replay(void **state) {
    (void)state;
    check_replay((accy_problem){.count_type = ACCY_U64}, 1000, 1);
    check_replay((accy_problem){.count_type = ACCY_U64}, 9000, 1);
    check_replay((accy_problem){.count_type = ACCY_U64, .structure = AS_IF_LARGE}, 9000, 1);
}

static void several_keys_replay(void **state) {
    (void)state;
    check_replay((accy_problem){.key_count = 2, .layout = ACCY_SEGMENTS}, 3000, 10);
}

static void two_sorts_keep_to_their_streams(void **state) {
    (void)state;
    const accy_problem problem = {sizeof problem, ACCY_SORT, keys, .index_type = ACCY_I32,
                                  .structure = AS_IF_LARGE};
    struct recording recordings[2];
    prepare(&recordings[0], &problem, 1000, 1);
    prepare(&recordings[1], &problem, PAST_ON_CHIP, 1);
    capture(recordings, COUNT(recordings));
    replay_and_end(&recordings[1]);
    replay_and_end(&recordings[0]);
}

static void new_sizes_compile_nothing(void **state) {
    (void)state;
    struct sorting s;
    sorting_begin(
        &s, context,
        ACCY_STRUCT(accy_problem, .keys = keys, .index_type = ACCY_I32, .structure = "auto,fused_up_to=6000"),
        8000, 1);
    sorting_reserve(&s);
    assert_ok(accy_plan_prepare(s.plan, &s.args, &error));
    for (s.args.n = 2000; s.args.n <= 8000; s.args.n += 3000) {
        assert_ok(arrays_upload(&s.arrays));
        run_enqueuing_only(s.plan, &s.args);
        sorting_expect_row(&s, 0, s.args.n);
        sorting_expect_status(&s, 0);
        sorting_compare(&s);
        sorting_refill(&s, UNIFORM, s.args.n);
    }
    sorting_end(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flat_sorts_replay),         cmocka_unit_test(rows_replay),
        cmocka_unit_test(ragged_segments_replay),    cmocka_unit_test(device_counts_replay),
        cmocka_unit_test(several_keys_replay),       cmocka_unit_test(two_sorts_keep_to_their_streams),
        cmocka_unit_test(new_sizes_compile_nothing),
    };
    return RUN_AS_HOST(tests);
}
