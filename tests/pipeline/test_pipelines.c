/* A user's own pipelines: expressions, steps, workspaces, accy's operations as steps, and threads. */
#include "fixture.h"

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>

static accy_pipeline *from_in_to_out(void) {
    accy_pipeline *p = accy_pipeline_create(registry, "mine", 1);
    accy_pipeline_scalar(p, "n");
    accy_pipeline_buffer(p, ACCY_OPERAND, "in", ACCY_I32, "n");
    accy_pipeline_buffer(p, ACCY_RESULT, "out", ACCY_I32, "n");
    return p;
}

static uint64_t extent_of(accy_pipeline *p, uint32_t buffer, const accy_pipeline_args *args) {
    accy_buffer_info info = {sizeof info};
    assert_ok(accy_pipeline_describe_buffer(p, buffer, args, &info, &error));
    return info.extent;
}

/* Its only buffer is an intermediate of this many bytes. */
static accy_pipeline *sized_by(const char *expression) {
    accy_pipeline *p = accy_pipeline_create(registry, "sized", 1);
    accy_pipeline_scalar(p, "x");
    accy_pipeline_scalar(p, "y");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "bytes", ACCY_U8, "%s", expression);
    accy_pipeline_fill(p, 0, "bytes");
    return p;
}

static void expressions_have_their_values(void **state) {
    (void)state;
    static const struct {
        const char *text;
        uint64_t value;
    } cases[] = {
        {"x + y * 2", 13},
        {"(x + y) * 2", 20},
        {"x - y - 1", 3},
        {"y - x", 0},
        {"x / y", 2},
        {"x % y", 1},
        {"x / 0 + x % 0 + ceil(x, 0)", 0},
        {"ceil(x, y)", 3},
        {"min(x, y) * 10 + max(x, y)", 37},
        {"log2(0) + log2(1)", 0},
        {"log2(x) * 10 + log2(x + 1)", 23},
        {"log2(18446744073709551615)", 63},
        {"x < 7", 0},
        {"x <= 7", 1},
        {"x > y", 1},
        {"y >= x", 0},
        {"x == 7", 1},
        {"x != 7", 0},
        {"x && y", 1},
        {"x && 0", 0},
        {"0 || y", 1},
        {"1 || 1 && 0", 1},
        {"!x", 0},
        {"!!x", 1},
        {"0 ? 1 : y ? 2 : 3", 2},
        {"99999999999999999999", UINT64_MAX},
        {"18446744073709551615 + x", UINT64_MAX},
        {"4294967296 * 4294967296", UINT64_MAX},
        {"multiprocessors >= 1 && multiprocessors <= 256", 1},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_int_equal(extent_of(sized_by(cases[i].text), 0, ARGS((7, 3), (NULL))), cases[i].value);
}

static void steps_repeat_choose_and_slice(void **state) {
    (void)state;
    accy_pipeline *p = from_in_to_out();
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "spare", ACCY_I32, "n");
    accy_pipeline_require(p, "n must be even", "n %% 2 == 0");
    ACCY_REPEAT (p, "trip", "4") {
        accy_pipeline_define(p, "odd", "trip %% 2");
        accy_pipeline_stage(p, &add_family, NULL,
                            "src = odd ? spare : trip ? out : in, dst = odd ? out : spare, amount = trip, "
                            "odd ?= 1, unknown?");
    }
    ACCY_WHEN (p, "n > 2") {
        accy_pipeline_fill(p, 0xff, "out + (n - 1)");
        accy_pipeline_stage(p, &add_family, NULL, "src = in + 1, dst = out, n = 1, amount = 100");
    }
    accy_pipeline_stage(p, &add_family, NULL, "src = in, dst = out, amount = 0, grid = 0");
    int32_t in[] = {10, 20, 30, 40}, out[4] = {0};
    assert_status(accy_pipeline_run_host(p, ARGS((3), (in, out)), &error), ACCY_ERR_LIMIT, "n must be even");
    assert_ok(accy_pipeline_run_host(p, ARGS((2), (in, out)), &error));
    assert_memory_equal(out, ((int32_t[]){16, 26, 0, 0}), sizeof out);
    assert_ok(accy_pipeline_run_host(p, ARGS((4), (in, out)), &error));
    assert_memory_equal(out, ((int32_t[]){120, 26, 36, -1}), sizeof out);
}

/* Adds `links` + 1 to each element, through as many intermediates. */
static accy_pipeline *chain(int links) {
    accy_pipeline *p = from_in_to_out();
    char from[16] = "in", to[16];
    for (int i = 0; i < links; i++) {
        (void)snprintf(to, sizeof to, "link%d", i);
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, to, ACCY_I32, "n");
        accy_pipeline_stage(p, &add_family, NULL, "src = %s, dst = %s, amount = 1", from, to);
        memcpy(from, to, sizeof from);
    }
    accy_pipeline_stage(p, &add_family, NULL, "src = %s, dst = out, amount = 1", from);
    return p;
}

static void intermediates_that_never_meet_share_space(void **state) {
    (void)state;
    uint64_t bytes = 0;
    assert_ok(accy_pipeline_workspace(chain(6), ARGS((1024), (NULL)), &bytes, &error));
    assert_int_equal(bytes, 2 * 4096 + 255);
}

static void runs_on_device_memory_check_their_arguments(void **state) {
    (void)state;
    enum { N = 100 };
    struct arrays arrays = {context};
    struct array *in = array_create(&arrays, ACCY_I32, N), *out = array_create(&arrays, ACCY_I32, N);
    accy_pipeline *p = chain(3);
    uint64_t bytes = 0;
    void *space = NULL, *src = in->device, *dst = out->device;
    for (uint32_t i = 0; i < N; i++)
        set_element_bits(in->host, ACCY_I32, i, i);
    assert_ok(arrays_upload(&arrays));
    assert_ok(accy_pipeline_prepare(p, ARGS((N), (NULL)), &error));
    assert_ok(accy_pipeline_workspace(p, ARGS((N), (NULL)), &bytes, &error));
    assert_ok(accy_alloc(context, bytes + 1, &space, &error));
    const struct {
        const accy_pipeline_args *args;
        accy_status status;
        const char *cause;
    } refused[] = {
        {ARGS((N, 1), (src, dst)), ACCY_ERR_ARGUMENT, "takes 1 scalars, not 2"},
        {ARGS((N), (src)), ACCY_ERR_ARGUMENT, "takes 2 buffers, not 1"},
        {ARGS((N), (NULL, dst)), ACCY_ERR_ARGUMENT, "in is NULL"},
        {ARGS((N), (src, (char *)dst + 1)), ACCY_ERR_ARGUMENT, "out is not aligned"},
        {ARGS((N), ((char *)dst + 4, dst)), ACCY_ERR_ARGUMENT, "out overlaps in"},
        {ARGS((N), (src, dst), dst, bytes), ACCY_ERR_ARGUMENT, "overlaps the workspace"},
        {ARGS((N), (src, dst), space, bytes - 1), ACCY_ERR_WORKSPACE, "this shape needs"},
        {ARGS((1), (src, dst), space, 1), ACCY_ERR_WORKSPACE, "this shape needs 767"},
        {ARGS((N), (src, dst), space, 767), ACCY_ERR_WORKSPACE, "this shape needs 1279"},
        {ARGS((UINT64_MAX), (src, dst)), ACCY_ERR_LIMIT, "larger than memory"},
    };
    for (size_t i = 0; i < COUNT(refused); i++)
        assert_status(accy_pipeline_run(p, refused[i].args, &error), refused[i].status, refused[i].cause);
    assert_ok(arrays_compare(&arrays));
    assert_ok(accy_pipeline_run(p, ARGS((N), (src, dst), (char *)space + 1, bytes), &error));
    for (uint32_t i = 0; i < N; i++)
        set_element_bits(out->host, ACCY_I32, i, i + 4);
    (void)arrays_compare(&arrays);
    accy_free(context, space);
    assert_ok(arrays_finish(&arrays, &error));
}

static void a_call_needs_buffers_that_are_large_enough(void **state) {
    (void)state;
    int32_t in[4] = {0}, out[4] = {0};
    accy_pipeline *p = from_in_to_out();
    accy_pipeline_call(p, chain(1), "out = out + 1");
    assert_status(accy_pipeline_run_host(p, ARGS((4), (in, out)), &error), ACCY_ERR_PIPELINE,
                  "mine, stage 1 (mine): argument out has 12 bytes, and needs 16");
}

/* The user's kernel, accy's default sort, the user's kernel again and a plain family. */
static void a_pipeline_mixes_accys_families_with_its_own(void **state) {
    (void)state;
    enum { N = 6000, K = 8 };
    static int32_t in[N], out[N], best[K];
    static struct pair want[N];
    accy_pipeline *p = from_in_to_out(), *sort = NULL;
    assert_ok(accy_pipeline_for_problem(
        registry, ACCY_STRUCT(accy_problem, .keys = ACCY_STRUCT(accy_key, .type = ACCY_I32, .descending = 1)),
        &sort, &error));
    accy_pipeline_buffer(p, ACCY_RESULT, "best", ACCY_I32, "%d", K);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "raised", ACCY_I32, "n");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "sorted", ACCY_I32, "n");
    accy_pipeline_stage(p, &add_family, NULL, "src = in, dst = raised, amount = 5");
    accy_pipeline_call(p, sort, "keys_in = raised, keys_out = sorted");
    accy_pipeline_stage(p, &add_family, NULL, "src = sorted, dst = out, amount = 2");
    accy_pipeline_stage(p, accy_family_find("top_k_block"), INSTANCE(.threads = 64, .k = K),
                        "dst = best, keys = out + (n - 45), extent = 45");
    assert_ok(accy_pipeline_validate(p, &error));
    for (uint32_t n = 60; n <= N; n *= 100) {
        signed_keys(in, n, n);
        for (uint32_t i = 0; i < n; i++)
            want[i].key = (in[i] /= 2) + 7;
        sort_pairs(want, n);
        assert_ok(accy_pipeline_run_host(p, ARGS((n), (in, out, best)), &error));
        for (uint32_t i = 0; i < n; i++)
            assert_int_equal(out[n - 1 - i], want[i].key);
        for (uint32_t i = 0; i < K; i++)
            assert_int_equal(best[i], want[i].key);
    }
}

static void accys_pipelines_refuse_what_a_plan_would(void **state) {
    (void)state;
    static int32_t in[64], out[64];
    const struct {
        accy_problem problem;
        const accy_pipeline_args *args;
        const char *cause;
    } cases[] = {
        {{.operation = ACCY_TOP_K}, ARGS((4, 5, 0, 0), (in, out, NULL)), "k is more than a row's elements"},
        {{.layout = ACCY_ROWS}, ARGS((4, 2, 3, 4, 0), (in, out, NULL)), "the stride is less"},
        {{.layout = ACCY_ROWS, .flags = ACCY_IN_PLACE},
         ARGS((4, 2, 4, 5, 0), (in, in, NULL)),
         "must equal the stride"},
        {{.structure = "bitonic_block,threads=32"}, ARGS((33, 0), (in, out, NULL)), "takes at most 32 keys"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        accy_problem problem = cases[i].problem;
        accy_pipeline *p = NULL;
        problem.size = sizeof problem;
        problem.keys = ACCY_STRUCT(accy_key, .type = ACCY_I32);
        assert_ok(accy_pipeline_for_problem(registry, &problem, &p, &error));
        assert_status(accy_pipeline_run_host(p, cases[i].args, &error),
                      problem.structure ? ACCY_ERR_LIMIT : ACCY_ERR_ARGUMENT, cases[i].cause);
    }
}

static _Atomic int builds;

static void counted_body(accy_builder *b, const accy_instance *instance) {
    builds++;
    add_family.body(b, instance);
}

static pthread_barrier_t start;

/* Gives NULL if the result is wrong. */
static void *run_once(void *p) {
    int32_t in[] = {1, 2, 3}, out[3] = {0};
    pthread_barrier_wait(&start);
    return !accy_pipeline_run_host(p, ARGS((3), (in, out)), NULL) && out[0] == 10 && out[2] == 12 ? p : NULL;
}

static void threads_that_race_to_a_first_run_build_each_kernel_once(void **state) {
    (void)state;
    accy_family counted = add_family;
    counted.body = counted_body;
    accy_pipeline *p = from_in_to_out();
    for (uint32_t i = 1; i <= 3; i++)
        accy_pipeline_stage(p, &counted, INSTANCE(.threads = 32 * i), "src = %s, dst = out, amount = 3",
                            i > 1 ? "out" : "in");
    assert_int_equal(builds, 0);
    pthread_t threads[8];
    void *results[COUNT(threads)];
    pthread_barrier_init(&start, NULL, COUNT(threads));
    for (size_t i = 0; i < COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_once, p), 0);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], &results[i]);
    pthread_barrier_destroy(&start);
    for (size_t i = 0; i < COUNT(threads); i++)
        assert_non_null(results[i]);
    assert_int_equal(builds, 3);
}

/* 0 where it is not known, as under a sanitizer. */
static size_t heap_in_use(void) {
#if __GLIBC__ * 100 + __GLIBC_MINOR__ >= 233
    return mallinfo2().uordblks;
#else
    return 0;
#endif
}

static void a_registry_does_not_grow_with_use(void **state) {
    (void)state;
    accy_pipeline *p = chain(2), *invalid = from_in_to_out();
    accy_pipeline_stage(invalid, &add_family, NULL, "");
    size_t before = 0;
    for (uint64_t n = 1; n <= 2000; n++) {
        uint64_t bytes = 0;
        assert_ok(accy_registry_add(registry, &add_family, NULL, NULL, &error));
        assert_ok(accy_pipeline_prepare(p, ARGS((n), (NULL)), &error));
        assert_ok(accy_pipeline_workspace(p, ARGS((n), (NULL)), &bytes, &error));
        assert_status(accy_pipeline_validate(invalid, &error), ACCY_ERR_PIPELINE, "missing");
        before = n == 10 ? heap_in_use() : before;
    }
    if (!before) {
        print_message("skipped: this allocator does not tell how much is in use\n");
        skip();
    }
    assert_true(heap_in_use() <= before);
}

struct costs {
    accy_stage_profile of[4];
    uint32_t count;
};

static void keep_cost(void *user, const accy_stage_profile *stage) {
    struct costs *costs = user;
    assert_in_range(costs->count, 0, COUNT(costs->of) - 1);
    costs->of[costs->count++] = *stage;
}

static void a_profile_gives_each_stage_its_cost(void **state) {
    (void)state;
    enum { N = 600, BYTES = 4 * N };
    accy_pipeline *p = from_in_to_out();
    struct costs costs = {0};
    void *in = NULL, *out = NULL;
    int32_t last = 0;
    accy_pipeline_fill(p, 0, "out");
    accy_pipeline_stage(p, &add_family, NULL, "src = out, dst = out, amount = -3");
    assert_ok(accy_alloc(context, BYTES, &in, &error));
    assert_ok(accy_alloc(context, BYTES, &out, &error));
    assert_ok(accy_pipeline_profile(p, ARGS((N), (in, out)), keep_cost, &costs, &error));
    assert_ok(accy_download(context, &last, (int32_t *)out + N - 1, sizeof last, NULL, &error));
    assert_int_equal(last, -3);
    assert_int_equal(costs.count, 2);
    assert_string_equal(costs.of[0].name, "fill");
    assert_int_equal(costs.of[0].buffer_bytes, BYTES);
    assert_string_equal(costs.of[1].target, "accy.kernel.user.add_family_256_u32");
    assert_int_equal(costs.of[1].blocks, 3);
    assert_true(costs.of[1].seconds > 0);
    assert_int_equal(costs.of[1].loaded_bytes, on_oracle() ? BYTES : 0);
    assert_int_equal(costs.of[1].sectors, on_oracle() ? 2 * BYTES / 32 : 0);
    accy_free(context, in);
    accy_free(context, out);
}

static void looping_body(accy_builder *b, const accy_instance *instance) {
    accy_val dst = accy_param(b, "dst", ACCY_I32, ACCY_WRITE), n = accy_param(b, "n", ACCY_U32, ACCY_SCALAR);
    ACCY_FOLD (b, i, accy_thread(b), n, instance->threads, NULL, 0) {
        accy_store_as(b, dst, i, 1, ACCY_RELAXED);
    }
}

struct reports {
    uint32_t count;
    double share, widest_step, seconds_left;
};

static void keep_report(void *user, double share, double seconds_left) {
    struct reports *reports = user;
    assert_true(share > reports->share && share <= 1 && seconds_left >= 0);
    double step = share - reports->share;
    *reports = (struct reports){reports->count + 1, share,
                                step > reports->widest_step ? step : reports->widest_step, seconds_left};
}

/* Each is a single launch: of more blocks than are resident, and of blocks that loop. */
static void progress_rises_within_a_launch(void **state) {
    (void)state;
    enum { N = 100000 };
    static int32_t numbers[N];
    accy_context *reporting = NULL;
    accy_registry *own = NULL;
    struct reports reports;
    const accy_context_options options = {sizeof options, on_oracle() ? ACCY_DEVICE_ORACLE : ACCY_DEVICE_CUDA,
                                          .progress = keep_report, .progress_user = &reports};
    accy_family looping = {sizeof looping, .name = "looping", .body = looping_body, .flags = ACCY_ANY_GRID};
    assert_ok(accy_context_create(&options, &reporting, &error));
    assert_ok(accy_registry_create(reporting, &own, &error));
    for (int loops = 0; loops < 2; loops++) {
        accy_pipeline *p = accy_pipeline_create(own, "long", 1);
        accy_pipeline_scalar(p, "n");
        accy_pipeline_buffer(p, ACCY_RESULT, "dst", ACCY_I32, "n");
        accy_pipeline_fill(p, 0, "dst");
        accy_pipeline_stage(p, loops ? &looping : &add_family, NULL, loops ? "" : "src = dst, amount = 1");
        reports = (struct reports){0};
        assert_ok(accy_pipeline_run_host(p, ARGS((N), (numbers)), &error));
        assert_true(on_oracle() ? reports.share == 1 && reports.seconds_left == 0 && reports.widest_step < 0.5
                                : !reports.count);
    }
    accy_registry_destroy(own);
    accy_context_destroy(reporting);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        registry_test(expressions_have_their_values),
        registry_test(steps_repeat_choose_and_slice),
        registry_test(a_profile_gives_each_stage_its_cost),
        cmocka_unit_test(progress_rises_within_a_launch),
        registry_test(intermediates_that_never_meet_share_space),
        registry_test(runs_on_device_memory_check_their_arguments),
        registry_test(a_call_needs_buffers_that_are_large_enough),
        registry_test(a_pipeline_mixes_accys_families_with_its_own),
        registry_test(accys_pipelines_refuse_what_a_plan_would),
        registry_test(threads_that_race_to_a_first_run_build_each_kernel_once),
        registry_test(a_registry_does_not_grow_with_use),
    };
    return RUN_ON_DEVICE(tests);
}
