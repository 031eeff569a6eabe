/* Sorts as another language's runtime calls them: with its own context, streams and allocator, and from
 * whichever thread it happens to be on. test_sort_runtime [thorough]. */
#include "families/host.h"
#include "sorting.h"

#include <pthread.h>
#include <stdlib.h>

static bool thorough;

static void every_type_sorts_in_every_shape(void **state) {
    (void)state;
    const uint64_t shapes[][2] = {{thorough ? 100000 : 600, 8}, {1, thorough ? PAST_SMALL : PAST_ON_CHIP}};
    EACH_TYPE (type) {
        for (size_t i = 0; i < 2 * COUNT(shapes); i++) {
            bool argsort = i % 2;
            struct sort_case c = {{.layout = ACCY_ROWS,
                                   .flags = argsort ? ACCY_NO_KEYS_OUT : 0,
                                   .index_type = argsort ? ACCY_I64 : ACCY_NONE},
                                  {{.type = type}},
                                  .distributions = {EDGES},
                                  .rows = shapes[i / 2][0],
                                  .n = shapes[i / 2][1],
                                  .seed = type};
            assert_ok(sort_case_run(context, &c, &error));
        }
    }
}

static void *host_alloc(uint64_t bytes) {
    cu_pointer memory = 0;
    if (!host.context)
        return malloc(bytes);
    assert_driver(host.driver->alloc(&memory, bytes));
    return (void *)(uintptr_t)memory;
}

static void host_free(void *memory) {
    if (host.context)
        assert_driver(host.driver->free((uintptr_t)memory));
    else
        free(memory);
}

enum { N = 5000, TASKS = 3 };

struct task {
    accy_plan *plan;
    accy_args args;
    accy_column column;
    uint32_t keys[N];
    accy_error error;
    void *context_afterwards;
    pthread_t thread;
};

/* The new thread has no CUDA context, and must be left with none. */
static void *run_task(void *user) {
    struct task *task = user;
    void *keys = task->column.out, *stream = task->args.stream;
    if (!accy_upload(context, keys, task->keys, sizeof task->keys, stream, &task->error) &&
        !accy_plan_run(task->plan, &task->args, &task->error))
        (void)accy_download(context, task->keys, keys, sizeof task->keys, stream, &task->error);
    if (host.context)
        (void)host.driver->context_current(&task->context_afterwards);
    return NULL;
}

static void begin_task(struct task *task, accy_plan *plan, uint32_t first) {
    void *keys = host_alloc(sizeof task->keys);
    *task = (struct task){plan,
                          {sizeof(accy_args), .n = N, .keys = &task->column},
                          {sizeof(accy_column), .in = keys, .out = keys}};
    for (uint32_t i = 0; i < N; i++)
        task->keys[i] = first + i * 7919 % N;
    assert_ok(accy_plan_workspace(plan, &task->args, &task->args.workspace_bytes, &error));
    task->args.workspace = host_alloc(task->args.workspace_bytes);
    if (host.context)
        assert_driver(host.stream_create(&task->args.stream, STREAM_NON_BLOCKING));
}

static void end_task(struct task *task, uint32_t first) {
    error = task->error;
    assert_ok(error.status);
    assert_null(task->context_afterwards);
    for (uint32_t i = 0; i < N; i++)
        assert_int_equal(task->keys[i], first + N - 1 - i);
    host_free(task->column.out);
    host_free(task->args.workspace);
    if (host.context)
        assert_driver(host.stream_destroy(task->args.stream));
}

/* A collector may move or reuse the problem's memory as soon as the call returns. */
static accy_plan *plan_from_temporaries(void) {
    static struct {
        accy_problem problem;
        accy_key key;
        char structure[sizeof AS_IF_LARGE];
    } held = {
        {sizeof held.problem, ACCY_SORT, &held.key, .flags = ACCY_IN_PLACE, .structure = held.structure},
        {sizeof held.key, ACCY_U32, .descending = 1},
        AS_IF_LARGE};
    accy_plan *plan = NULL;
    assert_ok(accy_plan_create(context, &held.problem, &plan, &error));
    memset(&held, 0xff, sizeof held);
    return plan;
}

static void threads_share_a_plan(void **state) {
    (void)state;
    static struct task tasks[TASKS];
    accy_plan *plan = plan_from_temporaries();
    for (uint32_t i = 0; i < TASKS; i++)
        begin_task(&tasks[i], plan, i * N);
    for (uint32_t i = 0; i < TASKS; i++)
        assert_int_equal(pthread_create(&tasks[i].thread, NULL, run_task, &tasks[i]), 0);
    for (uint32_t i = 0; i < TASKS; i++)
        assert_int_equal(pthread_join(tasks[i].thread, NULL), 0);
    for (uint32_t i = 0; i < TASKS; i++)
        end_task(&tasks[i], i * N);
    accy_plan_destroy(plan);
}

int main(int argc, char **argv) {
    thorough = argc > 1 && same_text(argv[1], "thorough");
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_type_sorts_in_every_shape),
                                       cmocka_unit_test(threads_share_a_plan)};
    return RUN_AS_HOST(tests);
}
