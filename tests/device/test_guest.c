/* accy in a share of a GPU, and in a process whose other threads use CUDA too. */
#include "child.h"
#include "device/cuda.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

enum { SHARE = 8, THREADS = 1024, BLOCKS_IN_A_MULTIPROCESSOR = 2, NON_BLOCKING = 1, CAPTURE_GLOBAL = 0 };

static cu_result (*load_module)(void **, const void *, unsigned, int *, void **);
static _Thread_local bool compiles_slowly;
static sem_t compiling, may_finish;
static const char *hidden_symbol; /* NULL until main, since a sanitizer looks up symbols as it starts */

static cu_result load_when_allowed(void **module, const void *text, unsigned count, int *options,
                                   void **values) {
    if (compiles_slowly)
        expect(!sem_post(&compiling) && !sem_wait(&may_finish));
    compiles_slowly = false;
    return load_module(module, text, count, options, values);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names. */
void *__real_dlsym(void *library, const char *name);

void *__wrap_dlsym(void *library, const char *name) {
    if (!hidden_symbol)
        return __real_dlsym(library, name);
    void *address = same_text(name, hidden_symbol) ? NULL : __real_dlsym(library, name);
    if (!same_text(name, "cuModuleLoadDataEx"))
        return address;
    memcpy((void *)&load_module, (void *)&address, sizeof address);
    return (void *)load_when_allowed;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static const struct driver *driver(void) {
    const struct driver *loaded = NULL;
    expect_ok(driver_get(&loaded, &error));
    return loaded;
}

static void *enter_primary(void) {
    void *primary = NULL;
    expect(!driver()->primary_retain(&primary, 0) && !driver()->context_push(primary));
    return primary;
}

/* ---- Shares ---- */

static void *create_green(void) {
    struct cu_resource whole, part;
    unsigned groups = 1;
    void *description = NULL, *green = NULL;
    driver();
    expect(!DRIVER(cuDeviceGetDevResource, int, void *, int)(0, &whole, CU_RESOURCE_MULTIPROCESSORS));
    expect(!DRIVER(cuDevSmResourceSplitByCount, void *, unsigned *, void *, void *, unsigned,
                   unsigned)(&part, &groups, &whole, NULL, 0, SHARE));
    expect(!DRIVER(cuDevResourceGenerateDesc, void **, void *, unsigned)(&description, &part, 1));
    expect(!DRIVER(cuGreenCtxCreate, void **, void *, int, unsigned)(&green, description, 0, 1));
    return green;
}

static void tell_grid(accy_builder *b, const accy_instance *instance) {
    (void)instance;
    accy_val seen = accy_param(b, "seen", ACCY_U32, ACCY_WRITE);
    accy_grid_barrier(b, accy_param(b, "counter", ACCY_U32, ACCY_WRITE));
    accy_store(b, seen, 0, accy_blocks(b));
    accy_store(b, seen, 1, accy_param(b, "count", ACCY_U32, ACCY_SCALAR));
}

/* A cooperative launch of any more blocks would be refused. */
static void expect_grid_for(uint32_t multiprocessors, void *stream) {
    static const accy_family family = {sizeof family, .name = "tell_grid", .body = tell_grid,
                                       .flags = ACCY_ANY_GRID};
    accy_registry *registry = NULL;
    uint32_t seen[2] = {0};
    expect_ok(accy_registry_create(context, &registry, &error));
    accy_pipeline *p = accy_pipeline_create(registry, "test.grid", 1);
    accy_pipeline_buffer(p, ACCY_RESULT, "seen", ACCY_U32, "2");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "counter", ACCY_U32, "1");
    accy_pipeline_fill(p, 0, "counter");
    accy_pipeline_stage(p, &family, ACCY_STRUCT(accy_instance, .threads = THREADS),
                        "grid = 1000, counter, count = multiprocessors");
    expect_ok(accy_pipeline_run_host(
        p, ACCY_STRUCT(accy_pipeline_args, .buffer_count = 1, .buffers = (void *[]){seen}, .stream = stream),
        &error));
    expect(seen[0] == multiprocessors * BLOCKS_IN_A_MULTIPROCESSOR && seen[1] == multiprocessors);
    accy_registry_destroy(registry);
}

static void in_a_share(void) {
    expect_ok(open_context(ACCY_DEVICE_AUTO));
    expect(context->device->info.multiprocessors == SHARE);
    expect_grid_for(SHARE, NULL);
}

static void close_context(void) {
    accy_context_destroy(context);
    context = NULL;
}

static void in_a_green_context(void) {
    void *green = create_green(), *current = NULL;
    expect(!DRIVER(cuCtxFromGreenCtx, void **, void *)(&current, green) && !driver()->context_push(current));
    in_a_share();
    const struct sort_case argsort = {{.index_type = ACCY_U32}, {{.type = ACCY_U16}}, .n = 500000};
    expect_ok(sort_case_run(context, &argsort, &error));
    close_context();
    expect_status(
        accy_context_create(ACCY_STRUCT(accy_context_options, .cuda_context = current, .primary = 1),
                            &context, &error),
        ACCY_ERR_ARGUMENT, "either");
    expect_ok(accy_context_create(ACCY_STRUCT(accy_context_options, .primary = 1), &context, &error));
    expect(context->device->info.multiprocessors > SHARE);
    expect(!DRIVER(cuGreenCtxDestroy, void *)(green));
    expect_working_context();
}

static void on_a_green_stream(void) {
    void *green = create_green(), *stream = NULL;
    expect(!DRIVER(cuGreenCtxStreamCreate, void **, void *, unsigned, int)(&stream, green, NON_BLOCKING, 0));
    expect_ok(open_context(ACCY_DEVICE_AUTO));
    expect_grid_for(SHARE, stream);
    expect_grid_for(2 * SHARE, NULL);
    expect(!driver()->stream_destroy(stream) && !DRIVER(cuGreenCtxDestroy, void *)(green));
}

static void with_an_affinity_of_mps(void) {
    struct cu_affinity affinity = {CU_AFFINITY_MULTIPROCESSORS, SHARE};
    void *own = NULL;
    driver();
    expect(!DRIVER(cuCtxCreate_v3, void **, void *, int, unsigned, int)(&own, &affinity, 1, 0, 0));
    in_a_share();
    close_context();
    expect(!DRIVER(cuCtxDestroy_v2, void *)(own));
}

/* ---- The host's context and threads ---- */

static void after_the_host_releases_its_primary_context(void) {
    for (int named = 0; named < 2; named++) {
        void *primary = enter_primary(), *popped = NULL;
        close_context();
        expect_ok(accy_context_create(
            ACCY_STRUCT(accy_context_options, .cuda_context = named ? primary : NULL), &context, &error));
        expect(!driver()->context_pop(&popped) && !driver()->primary_release(0));
        expect_working_context();
    }
}

static void *use_and_close(void *unused) {
    expect_ok(open_context(ACCY_DEVICE_CUDA));
    expect_working_context();
    expect_ok(accy_context_trim(context, &error));
    expect_working_context();
    close_context();
    return unused;
}

static void while_another_thread_captures(void) {
    void *stream = NULL, *graph = NULL;
    pthread_t other;
    enter_primary();
    expect(!driver()->stream_create(&stream, NON_BLOCKING));
    expect(!DRIVER(cuStreamBeginCapture_v2, void *, int)(stream, CAPTURE_GLOBAL));
    expect(!pthread_create(&other, NULL, use_and_close, NULL) && !pthread_join(other, NULL));
    expect(!DRIVER(cuStreamEndCapture, void *, void **)(stream, &graph) &&
           !DRIVER(cuGraphDestroy, void *)(graph));
    expect(!driver()->stream_destroy(stream) && !driver()->primary_release(0));
}

/* The simulator runs nothing until it is awaited, and keeps a module whose launch is pending. */
static void trimming_awaits_its_own_runs_alone(void) {
    enum { STREAMS = 3, N = 2 };
    void *streams[STREAMS], *hosts = NULL;
    uint32_t *keys = NULL;
    accy_plan *plan = NULL;
    enter_primary();
    expect_ok(open_context(ACCY_DEVICE_CUDA));
    expect(!driver()->pinned_alloc((void **)&keys, sizeof(uint32_t[STREAMS + 1][N]), 0));
    expect_ok(accy_plan_create(
        context, ACCY_STRUCT(accy_problem, .keys = ACCY_STRUCT(accy_key, ACCY_U32), .flags = ACCY_IN_PLACE),
        &plan, &error));
    for (int i = 0; i < STREAMS; i++) {
        keys[N * i] = 2, keys[N * i + 1] = 1;
        expect(!driver()->stream_create(&streams[i], NON_BLOCKING));
        const accy_args args = {sizeof args, .n = N, .keys = ACCY_STRUCT(accy_column, .in = keys + N * i),
                                .stream = streams[i]};
        expect_ok(accy_plan_run(plan, &args, &error));
        expect_ok(accy_plan_run(plan, &args, &error));
        expect(!driver()->stream_destroy(streams[i]));
    }
    keys[N * STREAMS] = 2;
    expect(!driver()->stream_create(&hosts, NON_BLOCKING));
    expect(!driver()->fill((uintptr_t)&keys[N * STREAMS], 0, sizeof *keys, hosts));
    accy_plan_destroy(plan);
    expect(keys[0] == 2);
    expect_ok(accy_context_trim(context, &error));
    for (int i = 0; i <= STREAMS; i++)
        expect(keys[N * i] == (i < STREAMS ? 1 : 2));
    expect(!driver()->stream_destroy(hosts) && !driver()->pinned_free(keys) && !driver()->primary_release(0));
}

static void trimming_where_streams_have_no_ids(void) {
    hidden_symbol = "cuStreamGetId";
    trimming_awaits_its_own_runs_alone();
}

static void *sort_floats(void *unused) {
    compiles_slowly = true;
    expect_ok(accy_sort(context, ACCY_F32, (float[]){2, 1}, 2, NULL));
    return unused;
}

static void while_another_thread_compiles(void) {
    pthread_t other;
    alarm(60);
    expect_ok(open_context(ACCY_DEVICE_CUDA));
    expect(!sem_init(&compiling, 0, 0) && !sem_init(&may_finish, 0, 0));
    expect(!pthread_create(&other, NULL, sort_floats, NULL) && !sem_wait(&compiling));
    expect_working_context();
    expect_ok(accy_context_trim(context, &error));
    expect(!sem_post(&may_finish) && !pthread_join(other, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORY(in_a_green_context, NULL),
        STORY(on_a_green_stream, "PTXSIM_SMS", "16"),
        STORY(with_an_affinity_of_mps, "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "50"),
        STORY(in_a_share, "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "6"),
        STORY(in_a_share, "PTXSIM_SMS", "8"),
        STORY(after_the_host_releases_its_primary_context, NULL),
        STORY(while_another_thread_captures, NULL),
        STORY(trimming_awaits_its_own_runs_alone, "PTXSIM_DEFER", "1"),
        STORY(trimming_where_streams_have_no_ids, "PTXSIM_DEFER", "1"),
        STORY(while_another_thread_compiles, NULL)};
    hidden_symbol = "";
    need_simulator();
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
