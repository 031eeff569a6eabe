/* Machines whose driver is missing, a stub or too old, and hosts that are not tidy. */
#include "child.h"
#include "device/cuda.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static const char *library_instead, *replaced_symbol;
static void *replacement; /* NULL hides it */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names. */
void *__real_dlopen(const char *name, int flags);
void *__real_dlsym(void *library, const char *name);

void *__wrap_dlopen(const char *name, int flags) {
    return __real_dlopen(library_instead ? library_instead : name, flags);
}

void *__wrap_dlsym(void *library, const char *name) {
    return replaced_symbol && same_text(name, replaced_symbol) ? replacement : __real_dlsym(library, name);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static const struct driver *driver(void) {
    return cuda_of(context->device)->driver;
}

static void expect_fallback(const char *reason) {
    accy_device_info info = {sizeof info};
    expect_status(open_context(ACCY_DEVICE_CUDA), ACCY_ERR_NO_DEVICE, reason);
    expect_ok(open_context(ACCY_DEVICE_AUTO));
    expect(!accy_context_info(context, &info, &error) && info.device == ACCY_DEVICE_ORACLE);
    expect_working_context();
}

static cu_result init_of_stub(unsigned flags) {
    (void)flags;
    return CU_STUB_LIBRARY;
}

static void without_driver(void) {
    library_instead = "missing/libcuda.so.1";
    expect_fallback("no NVIDIA driver");
}

static void with_broken_driver(void) {
    library_instead = "/dev/null";
    expect_status(open_context(ACCY_DEVICE_AUTO), ACCY_ERR_DRIVER,
                  "does not load: /dev/null: file too short");
    expect_ok(open_context(ACCY_DEVICE_ORACLE));
}

/* The toolkit's stub loads, and refuses to start. */
static void with_stub(void) {
    replaced_symbol = "cuInit";
    replacement = (void *)init_of_stub;
    expect_fallback("stub");
}

static void without_gpu(void) {
    expect_fallback("finds no GPU");
}

static void with_missing_symbol(void) {
    replaced_symbol = "cuDevicePrimaryCtxRelease_v2";
    expect_status(open_context(ACCY_DEVICE_AUTO), ACCY_ERR_VERSION, "CUDA 11.0");
}

static cu_result ancient_version(int *version) {
    *version = 8000;
    return 0;
}

static void with_ancient_version(void) {
    replaced_symbol = "cuDriverGetVersion";
    replacement = (void *)ancient_version;
    expect_status(open_context(ACCY_DEVICE_AUTO), ACCY_ERR_VERSION,
                  "CUDA 8.0, and accy's PTX needs CUDA 9.0");
}

static void with_oldest_driver(void) {
    replaced_symbol = "cuMemPoolCreate";
    expect_ok(open_context(ACCY_DEVICE_CUDA));
    expect_ok(sort_case_run(context, &(struct sort_case){.keys = {{.type = ACCY_F32}}, .n = 9000}, &error));
    expect_working_context();
}

static void out_of_device_memory(void) {
    enum { N = 1 << 19 };
    static uint16_t keys[N] = {2, 1};
    uint16_t total = 0;
    void *memory = NULL;
    accy_plan *plan = NULL;
    expect_ok(open_context(ACCY_DEVICE_CUDA));
    expect_status(accy_alloc(context, 2 * sizeof keys, &memory, &error), ACCY_ERR_MEMORY, "device memory");
    expect_ok(accy_plan_create(
        context, ACCY_STRUCT(accy_problem, ACCY_REDUCE, ACCY_STRUCT(accy_key, ACCY_U16)), &plan, &error));
    const accy_args args = {sizeof args, .n = N, .keys = ACCY_STRUCT(accy_column, .in = keys),
                            .totals = &total};
    expect_status(accy_plan_run_host(plan, &args, &error), ACCY_ERR_MEMORY, "device memory");
    accy_plan_destroy(plan);
    expect_ok(accy_sort(context, ACCY_U16, keys, N, &error));
    expect(!memory && !keys[0] && !keys[N - 3] && keys[N - 2] == 1 && keys[N - 1] == 2);
    expect_working_context();
}

static void fault_in_own_kernel(void) {
    static const char ptx[] = ".version 6.0\n.target sm_70\n.address_size 64\n.entry fault() {\ntrap;\n}\n";
    void *module = NULL, *function = NULL, *popped = NULL;
    expect(!driver()->context_push(cuda_of(context->device)->context));
    expect(!driver()->module_load(&module, ptx, 0, NULL, NULL));
    expect(!driver()->module_function(&function, module, "fault"));
    expect(!driver()->launch(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    expect(!driver()->context_pop(&popped));
}

static void after_sticky_error(void) {
    int32_t keys[] = {2, 1};
    expect_ok(open_context(ACCY_DEVICE_CUDA));
    expect_working_context();
    fault_in_own_kernel();
    expect_status(accy_sort(context, ACCY_I32, keys, 2, &error), ACCY_ERR_DRIVER, "perhaps the host's own");
    expect(keys[0] == 2 && keys[1] == 1);
}

static void as_forked_child(void) {
    int32_t keys[] = {2, 1};
    expect_status(accy_sort(context, ACCY_I32, keys, 2, &error), ACCY_ERR_DRIVER, "after a fork");
    accy_context_destroy(context);
    expect_status(open_context(ACCY_DEVICE_AUTO), ACCY_ERR_DRIVER, "after a fork");
    expect_ok(open_context(ACCY_DEVICE_ORACLE));
    expect_working_context();
}

static void forking(void) {
    expect_ok(open_context(ACCY_DEVICE_CUDA));
    expect_working_context();
    in_child(as_forked_child, NULL, NULL);
    expect_working_context();
}

static void inside_hosts_context(void) {
    accy_context *first = NULL;
    void *current = NULL;
    expect_ok(accy_context_create(ACCY_STRUCT(accy_context_options, ACCY_DEVICE_CUDA, .ordinal = 1), &first,
                                  &error));
    const struct cuda_device *host = cuda_of(first->device);
    expect(!host->driver->context_push(host->context));
    for (accy_device device = ACCY_DEVICE_AUTO; device <= ACCY_DEVICE_CUDA; device++) {
        expect_ok(open_context(device));
        expect(context->device->info.ordinal == (device == ACCY_DEVICE_AUTO));
        expect_working_context();
        accy_context_destroy(context);
        expect(!host->driver->context_current(&current) && current == host->context);
    }
    expect_status(accy_context_create(ACCY_STRUCT(accy_context_options, .ordinal = 2), &context, &error),
                  ACCY_ERR_NO_DEVICE, "no GPU 2");
    accy_context_destroy(first);
}

static uint32_t idle_modules(void) {
    return cuda_of(context->device)->idle_modules;
}

static void with_many_kernels(void) {
    expect_ok(open_context(ACCY_DEVICE_CUDA));
    for (uint32_t i = 0; i < IDLE_MODULE_LIMIT + 8; i++) {
        accy_key key = {.type = ACCY_U64, .has_bits = 1, .begin_bit = i % 16, .end_bit = 20 + i / 16};
        expect_ok(sort_case_run(context, &(struct sort_case){.keys = {key}, .n = 5}, &error));
        expect(idle_modules() > 0 && idle_modules() <= IDLE_MODULE_LIMIT);
    }
    expect(idle_modules() > IDLE_MODULE_LIMIT / 2);
    expect_ok(accy_context_trim(context, &error));
    expect(idle_modules() == 0);
}

static void exiting_with_live_handles(void) {
    expect_ok(open_context(ACCY_DEVICE_CUDA));
    expect_working_context();
}

static void exit_with_live_handles_is_clean(void **state) {
    (void)state;
    assert_non_null(strstr(in_child(exiting_with_live_handles, NULL, NULL), "leaked"));
}

int main(void) {
    const struct CMUnitTest anywhere[] = {STORY(without_driver, NULL), STORY(with_broken_driver, NULL)};
    const struct CMUnitTest simulated[] = {STORY(with_stub, NULL),
                                           STORY(without_gpu, "PTXSIM_DEVICES", "0"),
                                           STORY(with_missing_symbol, NULL),
                                           STORY(with_ancient_version, NULL),
                                           STORY(with_oldest_driver, "PTXSIM_DRIVER_VERSION", "11000"),
                                           STORY(out_of_device_memory, "PTXSIM_MEM", "1M"),
                                           STORY(after_sticky_error, "PTXSIM_LEAKS", "0"),
                                           STORY(forking, NULL),
                                           STORY(inside_hosts_context, "PTXSIM_DEVICES", "2"),
                                           STORY(with_many_kernels, NULL),
                                           cmocka_unit_test(exit_with_live_handles_is_clean)};
    if (on_oracle())
        return cmocka_run_group_tests(anywhere, NULL, NULL) != 0;
    need_simulator();
    return cmocka_run_group_tests(simulated, NULL, NULL) != 0;
}
