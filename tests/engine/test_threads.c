/* Contexts, plans and pipelines used from many threads at once. All threads start together on objects that
 * have built nothing yet, so that they meet in whatever is done on first use. */
#include "device/driver.h"
#include "support.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

enum { WORKERS = 6, ROUNDS = 3, MOST_KEYS = 9000, NON_BLOCKING = 1 };

struct worker {
    uint32_t index;
    accy_status (*work)(struct worker *worker);
    pthread_t thread;
    accy_error error;
    uint32_t keys[MOST_KEYS], results[MOST_KEYS];
    uint64_t order[MOST_KEYS];
};

static pthread_barrier_t start;
static accy_plan *shared_plan;
static accy_pipeline *shared_pipeline;
static accy_context *devices[2];
static void *streams[WORKERS];

static void *run_worker(void *user) {
    struct worker *worker = user;
    pthread_barrier_wait(&start);
    worker->error.status = worker->work(worker);
    return NULL;
}

static void run_together(accy_status (*work)(struct worker *worker)) {
    static struct worker workers[WORKERS];
    assert_int_equal(pthread_barrier_init(&start, NULL, WORKERS), 0);
    for (uint32_t i = 0; i < WORKERS; i++) {
        workers[i].index = i;
        workers[i].work = work;
        assert_int_equal(pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]), 0);
    }
    for (uint32_t i = 0; i < WORKERS; i++)
        assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
    pthread_barrier_destroy(&start);
    for (uint32_t i = 0; i < WORKERS; i++)
        assert_ok(pass_error(&error, &workers[i].error));
}

static accy_status complain(struct worker *worker, const char *complaint) {
    set_error(&worker->error, ACCY_ERR_FAULT, "worker %u %s", worker->index, complaint);
    return ACCY_ERR_FAULT;
}

/* Makes keys that no other worker or round has. Their number picks one of the plan's three structures. */
static uint64_t draw_keys(struct worker *worker, uint32_t round) {
    static const uint64_t sizes[] = {700, 5000, MOST_KEYS - WORKERS};
    uint64_t n = sizes[(worker->index + round) % COUNT(sizes)] + worker->index;
    generate(worker->keys, ACCY_U32, n, UNIFORM, (uint64_t)round * WORKERS + worker->index);
    return n;
}

static accy_status check_sorted(struct worker *worker, accy_type type, uint64_t n) {
    accy_key key = {sizeof key, type, .fields = 1, .function_type = type, .end_bit = 32};
    if (!reference_order(&(struct reference_key){&key, .elements = worker->keys}, 1, 0, n, worker->order))
        return complain(worker, "has no memory for the reference");
    for (uint64_t i = 0; i < n; i++)
        if (worker->results[i] != worker->keys[worker->order[i]])
            return complain(worker, "has a wrong key");
    return ACCY_OK;
}

static accy_status sort_in_context(struct worker *worker, accy_context *on, accy_type type, uint64_t n) {
    memcpy(worker->results, worker->keys, n * sizeof *worker->keys);
    TRY(accy_sort(on, type, worker->results, n, &worker->error));
    return check_sorted(worker, type, n);
}

static accy_status open_own_context(struct worker *worker) {
    accy_context *own = NULL;
    TRY(accy_context_create(NULL, &own, &worker->error));
    draw_keys(worker, 0);
    accy_status status = sort_in_context(worker, own, ACCY_U32, 100);
    accy_context_destroy(own);
    return status;
}

static void threads_load_the_driver(void **state) {
    (void)state;
    run_together(open_own_context);
}

/* ---- A device that pauses, so that the threads overlap even on one processor ---- */

static const struct device_ops *real_ops;
static atomic_int modules; /* counted without ordering, which would hide races from the sanitizer */

static void pause_briefly(void) {
    (void)nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

static accy_status load_slowly(struct device *device, const accy_kernel *kernel, struct module **module,
                               accy_error *cause) {
    pause_briefly();
    TRY(real_ops->load(device, kernel, module, cause));
    atomic_fetch_add_explicit(&modules, 1, memory_order_relaxed);
    return ACCY_OK;
}

static void unload_counted(struct device *device, struct module *module) {
    atomic_fetch_sub_explicit(&modules, 1, memory_order_relaxed);
    real_ops->unload(device, module);
}

static accy_status launch_slowly(struct device *device, struct module *module, uint32_t blocks,
                                 const struct launch_arg *args, void *stream, accy_error *cause) {
    pause_briefly();
    return real_ops->launch(device, module, blocks, args, stream, cause);
}

static int slow_the_device(void **state) {
    (void)state;
    static struct device_ops slow_ops;
    real_ops = context->device->ops;
    slow_ops = *real_ops;
    slow_ops.load = load_slowly;
    slow_ops.unload = unload_counted;
    slow_ops.launch = launch_slowly;
    context->device->ops = &slow_ops;
    return 0;
}

/* A kernel that two threads both loaded is unloaded only once. */
static int check_all_is_unloaded(void **state) {
    (void)state;
    assert_ok(accy_context_trim(context, &error));
    context->device->ops = real_ops;
    assert_int_equal(modules, 0);
    return 0;
}

/* ---- One plan ---- */

static const accy_key u32_key = {sizeof u32_key, ACCY_U32};
static const accy_problem sort_problem = {sizeof sort_problem, ACCY_SORT, &u32_key,
                                          .structure = "auto,small_up_to=6000"};

/* Odd workers prepare the plan and bring a workspace. The others share the pool, and trim it. */
static accy_status sort_on_stream(struct worker *worker, uint32_t round, void **memory) {
    accy_error *cause = &worker->error;
    accy_column column = {sizeof column};
    accy_args args = {sizeof args, .n = draw_keys(worker, round), .keys = &column,
                      .stream = streams[worker->index]};
    uint64_t bytes = args.n * sizeof *worker->keys;
    if (worker->index % 2) {
        TRY(accy_plan_prepare(shared_plan, &args, cause));
        TRY(accy_plan_workspace(shared_plan, &args, &args.workspace_bytes, cause));
    }
    TRY(accy_alloc(context, 2 * bytes + args.workspace_bytes, memory, cause));
    column.in = *memory;
    column.out = (char *)*memory + bytes;
    args.workspace = args.workspace_bytes ? (char *)column.out + bytes : NULL;
    TRY(accy_upload(context, *memory, worker->keys, bytes, args.stream, cause));
    TRY(accy_plan_run(shared_plan, &args, cause));
    TRY(worker->index % 2 ? ACCY_OK : accy_context_trim(context, cause));
    TRY(accy_download(context, worker->results, column.out, bytes, args.stream, cause));
    return check_sorted(worker, ACCY_U32, args.n);
}

static accy_status run_shared_plan(struct worker *worker) {
    for (uint32_t round = 0; round < ROUNDS; round++) {
        void *memory = NULL;
        accy_status status = sort_on_stream(worker, round, &memory);
        accy_free(context, memory);
        TRY(status);
    }
    return ACCY_OK;
}

/* accy makes no streams, so its table of driver calls lacks these. */
static void make_streams(bool make) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    int (*create)(void **, unsigned) = NULL, (*destroy)(void *) = NULL;
    *(void **)&create = dlsym(library, "cuStreamCreate");
    *(void **)&destroy = dlsym(library, "cuStreamDestroy_v2");
    assert_ok(context->device->ops->enter(context->device, &error));
    for (uint32_t i = 0; i < WORKERS; i++)
        assert_int_equal(make ? create(&streams[i], NON_BLOCKING) : destroy(streams[i]), 0);
    context->device->ops->leave(context->device);
    dlclose(library);
}

static void one_plan_on_many_streams(void **state) {
    (void)state;
    if (!on_oracle())
        make_streams(true);
    assert_ok(accy_plan_create(context, &sort_problem, &shared_plan, &error));
    run_together(run_shared_plan);
    accy_plan_destroy(shared_plan);
    if (!on_oracle())
        make_streams(false);
}

/* ---- One pipeline ---- */

static accy_status run_shared_pipeline(struct worker *worker) {
    uint64_t n = draw_keys(worker, 0);
    if (worker->index % 2)
        TRY(accy_pipeline_validate(shared_pipeline, &worker->error));
    TRY(accy_pipeline_run_host(
        shared_pipeline, ACCY_STRUCT(accy_pipeline_args, 1, 2, &n, (void *[]){worker->keys, worker->results}),
        &worker->error));
    return check_sorted(worker, ACCY_U32, n);
}

static void one_pipeline_of_the_users(void **state) {
    (void)state;
    accy_registry *registry = NULL;
    accy_pipeline *sort = NULL;
    assert_ok(accy_registry_create(context, &registry, &error));
    assert_ok(accy_pipeline_for_problem(registry, &sort_problem, &sort, &error));
    accy_pipeline *p = shared_pipeline = accy_pipeline_create(registry, "test.threads", 1);
    accy_pipeline_scalar(p, "n");
    accy_pipeline_buffer(p, ACCY_OPERAND, "keys_in", ACCY_U32, "n");
    accy_pipeline_buffer(p, ACCY_RESULT, "keys_out", ACCY_U32, "n");
    accy_pipeline_call(p, sort, "");
    run_together(run_shared_pipeline);
    accy_registry_destroy(registry);
}

/* ---- One context ---- */

/* Plans come and go with the kernels that they share, while trimming drops those that none uses. */
static accy_status share_context(struct worker *worker) {
    for (uint32_t round = 0; round < ROUNDS; round++) {
        struct sort_case c = {{.operation = round % 2 ? ACCY_TOP_K : ACCY_SORT, .index_type = ACCY_U32},
                              {{.type = ACCY_F32}},
                              .n = 300,
                              .k = 7,
                              .seed = worker->index};
        TRY(sort_in_context(worker, context, worker->index % 2 ? ACCY_U32 : ACCY_I32,
                            draw_keys(worker, round) / 8));
        TRY(sort_case_run(context, &c, &worker->error));
        TRY(worker->index % 3 ? ACCY_OK : accy_context_trim(context, &worker->error));
    }
    return ACCY_OK;
}

static void one_context_with_many_plans(void **state) {
    (void)state;
    run_together(share_context);
}

/* ---- Two devices ---- */

static accy_status alternate_devices(struct worker *worker) {
    const struct driver *driver = NULL;
    void *current = NULL;
    for (uint32_t round = 0; round < 2; round++)
        TRY(sort_in_context(worker, devices[(worker->index + round) % 2], ACCY_U32,
                            draw_keys(worker, round)));
    if (!driver_get(&driver, NULL) && (driver->context_current(&current) || current))
        return complain(worker, "is left with a current CUDA context");
    return ACCY_OK;
}

/* Two GPUs where there are two; else an oracle beside the device under test. */
static void two_devices(void **state) {
    (void)state;
    accy_context_options options = {sizeof options, on_oracle() ? ACCY_DEVICE_ORACLE : ACCY_DEVICE_CUDA,
                                    .ordinal = !on_oracle()};
    accy_device_info info = {sizeof info};
    accy_status status = accy_context_create(&options, &devices[1], &error);
    if (status == ACCY_ERR_NO_DEVICE) {
        printf("skipped: a second GPU, for which the oracle stands in: %s\n", error.message);
        options = (accy_context_options){sizeof options, ACCY_DEVICE_ORACLE};
        status = accy_context_create(&options, &devices[1], &error);
    }
    assert_ok(status);
    assert_ok(accy_context_info(devices[1], &info, &error));
    assert_int_equal(info.ordinal, options.ordinal);
    devices[0] = context;
    run_together(alternate_devices);
    accy_context_destroy(devices[1]);
}

#define SLOWED(test) cmocka_unit_test_setup_teardown(test, slow_the_device, check_all_is_unloaded)

int main(void) {
    const struct CMUnitTest first[] = {cmocka_unit_test(threads_load_the_driver)};
    const struct CMUnitTest tests[] = {SLOWED(one_plan_on_many_streams), SLOWED(one_pipeline_of_the_users),
                                       SLOWED(one_context_with_many_plans), SLOWED(two_devices)};
    return cmocka_run_group_tests(first, NULL, NULL) ? 1 : RUN_ON_DEVICE(tests);
}
