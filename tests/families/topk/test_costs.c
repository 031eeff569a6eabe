/* Which kernels `auto` launches, what forces each fallback, and how often the keys are read, by the oracle's
 * counters. */
#include "families/topk/search.h"
#include "oracle/oracle.h"
#include "selecting.h"

static const accy_key largest = {sizeof largest, ACCY_F32, .descending = 1};

/* The bytes of keys that each launch of the last run loaded. */
static struct launch {
    const struct module *module;
    uint64_t loaded;
} launches[64];
static uint32_t launch_count;
static struct oracle_counters counters = {.only_from = "keys_in"};
static const struct device_ops *real;

static accy_status trace_launch(struct device *device, struct module *module, uint32_t blocks,
                                const struct launch_arg *args, void *stream, accy_error *cause) {
    uint64_t before = counters.loaded_bytes;
    accy_status status = real->launch(device, module, blocks, args, stream, cause);
    assert_true(launch_count < COUNT(launches));
    launches[launch_count++] = (struct launch){module, counters.loaded_bytes - before};
    return status;
}

/* Runs it, and checks the results. */
static void trace(struct selecting *s) {
    launch_count = 0;
    selecting_run(s);
    for (uint64_t row = 0; row < s->args.rows; row++) {
        bool segments = s->problem->layout == ACCY_SEGMENTS;
        uint64_t first = segments ? element_bits(s->begins->host, ACCY_I64, row) : row * s->args.n;
        uint64_t end = segments ? element_bits(s->ends->host, ACCY_I64, row) : first + s->args.n;
        selecting_expect_row(s, row, first, end - first, s->args.k);
    }
    selecting_compare(s);
}

/* What the family's launches loaded, or those of all, in hundredths of the keys' bytes. */
static uint64_t reads(const struct selecting *s, const accy_family *family) {
    uint64_t loaded = 0;
    for (const accy_artifact *artifact = s->plan->registry->artifacts; artifact; artifact = artifact->next)
        for (const struct launch *launch = launches; launch < launches + launch_count; launch++)
            if (launch->module == artifact->module &&
                (!family || same_text(artifact->member.family.name, family->name)))
                loaded += launch->loaded;
    return 100 * loaded / s->keys[0]->bytes;
}

static void begin(struct selecting *s, const char *structure, accy_layout layout, uint64_t rows, uint64_t n,
                  uint64_t k) {
    selecting_begin(
        s, selecting_plan((accy_problem){.keys = &largest, .layout = layout, .structure = structure}),
        (accy_args){.n = n, .rows = rows, .k = k});
}

static void end(struct selecting *s) {
    selecting_end(s);
    accy_plan_destroy(s->plan);
}

static void set_key(struct selecting *s, uint64_t at, double value) {
    set_element_bits(s->keys[0]->host, ACCY_F32, at, double_to_bits(ACCY_F32, value));
}

static void each_branch_reads_the_keys_once(void **state) {
    (void)state;
    static const struct {
        uint64_t rows, n, k, launches;
        const accy_family *reader;
    } branches[] = {{4, 500, 16, 1, &warp_select_family},     {3, 500, 17, 1, &block_select_family},
                    {1, 32768, 100, 1, &block_select_family}, {1, 20000, 4096, 1, &block_select_family},
                    {1, 32769, 100, 4, &part_select_family},  {1, 50000, 4096, 4, &part_select_family}};
    for (size_t i = 0; i < COUNT(branches); i++) {
        struct selecting s;
        begin(&s, NULL, ACCY_ROWS, branches[i].rows, branches[i].n, branches[i].k);
        trace(&s);
        assert_int_equal(launch_count, branches[i].launches);
        assert_int_equal(reads(&s, branches[i].reader), 100);
        assert_int_equal(reads(&s, &group_best_family), 0);
        end(&s);
    }
}

/* Too long to run, but preparing loads the kernels that such a shape would launch. */
static void rows_too_long_to_sample_take_the_groups(void **state) {
    (void)state;
    for (uint64_t more = 0; more < 2; more++) {
        accy_plan *plan = selecting_plan((accy_problem){.keys = &largest});
        bool loaded = false;
        assert_ok(accy_plan_prepare(
            plan, ACCY_STRUCT(accy_args, .n = policy_for(0)->select->split_up_to + more, .k = 1), &error));
        for (const accy_artifact *artifact = plan->registry->artifacts; artifact; artifact = artifact->next)
            loaded |= artifact->module && same_text(artifact->member.family.name, group_best_family.name) &&
                      !(artifact->member.instance.variant & LISTED);
        assert_int_equal(loaded, more);
        accy_plan_destroy(plan);
    }
}

/* Too many equal keys pass the threshold, and too few if the sample holds all the best. */
static void a_misled_block_reads_its_row_again(void **state) {
    (void)state;
    struct selecting s;
    begin(&s, "block", ACCY_FLAT, 1, 24576, 1000);
    for (int too_few = 0; too_few < 2; too_few++) {
        selecting_refill(&s, ALL_EQUAL, 1);
        for (uint64_t at = 0; too_few && at < s.args.n; at++)
            set_key(&s, at, (double)(at % 1536 < 128 && at % 4 == 0) - (double)at / 1e6);
        trace(&s);
        assert_in_range(reads(&s, NULL), 150, 201);
    }
    end(&s);
}

static void misled_parts_fall_back_on_the_groups(void **state) {
    (void)state;
    static const enum distribution misleading[] = {ASCENDING, DESCENDING, ALL_EQUAL, UNIFORM};
    struct selecting s;
    begin(&s, "split", ACCY_FLAT, 1, 40000, 200);
    for (size_t i = 0; i < COUNT(misleading); i++) {
        selecting_refill(&s, misleading[i], 1);
        /* A clump of winners, which one part cannot hand on. */
        for (uint64_t at = 0; misleading[i] == UNIFORM && at < s.args.k; at++)
            set_key(&s, 2100 + at, 2000 + (double)at);
        trace(&s);
        assert_in_range(reads(&s, &group_best_family), 99, 101);
        assert_in_range(reads(&s, NULL), 120, 220);
    }
    end(&s);
}

/* All that tie fall into one bucket of the counting sort, where each would meet all the others. */
static void crowded_buckets_are_not_quadratic(void **state) {
    (void)state;
    struct selecting s;
    begin(&s, "block", ACCY_FLAT, 1, 6000, 2048);
    for (uint64_t at = 0; at < s.args.n; at++)
        set_key(&s, at, at == 77 ? 2 : 1);
    uint64_t before = counters.instructions;
    trace(&s);
    assert_in_range(counters.instructions - before, 0, s.args.n * s.args.n / WARP_SIZE);
    end(&s);
}

static void segments_go_by_their_own_lengths(void **state) {
    (void)state;
    enum { SHORT = 2500, SHORT_LENGTH = 4, MEDIUM = 2000, LONG = 38000, ROWS = SHORT + 2 };
    struct selecting s;
    begin(&s, NULL, ACCY_SEGMENTS, ROWS, SHORT * SHORT_LENGTH + MEDIUM + LONG, 2);
    for (int64_t row = 0, first = 0, length; row < ROWS; row++, first += length) {
        length = row == 100 ? LONG : row == 2000 ? MEDIUM : SHORT_LENGTH;
        selecting_set_segment(&s, (uint64_t)row, first, first + length);
    }
    uint64_t barriers = counters.barriers;
    trace(&s);
    assert_in_range(counters.barriers - barriers, 1, SHORT / 10);
    assert_in_range(reads(&s, &group_best_family), 100 * LONG / s.args.n - 1, 100);
    end(&s);
}

/* In hundredths. */
static uint64_t reads_of(struct sort_case c) {
    uint64_t before = counters.loaded_bytes;
    launch_count = 0;
    assert_ok(sort_case_run(context, &c, &error));
    return 100 * (counters.loaded_bytes - before) / (c.n * accy_type_size(c.keys->type));
}

/* Many ties cost more reads of one part, which is a twelfth of a row here and a 528th on an H100. */
static void a_median_reads_the_keys_twice_and_a_large_k_three_times(void **state) {
    (void)state;
    static const enum distribution distributions[] = {NORMAL, CLUSTERED, ASCENDING, FEW_DISTINCT};
    for (size_t i = 0; i < COUNT(distributions); i++) {
        struct sort_case c = {
            {.operation = ACCY_NTH}, {largest}, .distributions = {distributions[i]}, .n = 3 << 14, .k = 3};
        uint64_t ties = distributions[i] == FEW_DISTINCT ? 3 * c.k * 100 / 12 : 0;
        assert_in_range(reads_of(c), 100, 203 + ties);
        c.problem = (accy_problem){.operation = ACCY_TOP_K, .flags = ACCY_UNSORTED, .index_type = ACCY_I32};
        c.k = PAST_BLOCK_K;
        assert_in_range(reads_of(c), 100, 310 + ties);
    }
}

/* The sampled places hold keys from one end of the order, and the others crowd each bucket in turn. */
static void a_misled_search_moves_its_window(void **state) {
    (void)state;
    enum { N = 8192, RUN = N / 256 };
    static uint64_t keys[N];
    for (int high = 0; high < 2; high++) {
        for (uint32_t i = 0; i < N; i++)
            keys[i] = UINT64_MAX / 3 + (i < 64 ? UINT64_C(1) << i % 62 : i % 2);
        for (uint32_t run = 0; run < N / RUN; run++)
            keys[run * RUN + (run * GOLDEN_RATIO >> 24) * RUN / 256] = high ? UINT64_MAX - run : run;
        assert_in_range(reads_of((struct sort_case){{.operation = ACCY_NTH, .index_type = ACCY_I32},
                                                    {{.type = ACCY_U64}},
                                                    .elements = keys,
                                                    .n = N,
                                                    .k = 1}),
                        700, 900);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_branch_reads_the_keys_once),
        cmocka_unit_test(rows_too_long_to_sample_take_the_groups),
        cmocka_unit_test(a_misled_block_reads_its_row_again),
        cmocka_unit_test(misled_parts_fall_back_on_the_groups),
        cmocka_unit_test(crowded_buckets_are_not_quadratic),
        cmocka_unit_test(segments_go_by_their_own_lengths),
        cmocka_unit_test(a_median_reads_the_keys_twice_and_a_large_k_three_times),
        cmocka_unit_test(a_misled_search_moves_its_window)};
    assert_ok(accy_context_create(ACCY_STRUCT(accy_context_options, ACCY_DEVICE_ORACLE, .oracle_seed = 1),
                                  &context, &error));
    oracle_device_count(context->device, &counters);
    struct device_ops tracing = *(real = context->device->ops);
    tracing.launch = trace_launch;
    context->device->ops = &tracing;
    return close_test_device(cmocka_run_group_tests(tests, NULL, NULL));
}
