/* Sorts from the headers that accygen writes, with Driver API calls alone. It does not link libaccy. */
#include "digit.h"
#include "tuned.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum { MOST = 30000, MOST_KERNELS = 32, EXIT_SKIP = 77 };
enum { CU_MULTIPROCESSOR_COUNT = 16, CU_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8 };

static void *driver;
static int multiprocessors;

/* Calls a function of the driver, given the types of its parameters. */
#define DRIVER(name, types) ((int(*) types)dlsym(driver, #name))
#define CU(name, types, ...) assert_int_equal(DRIVER(name, types)(__VA_ARGS__), 0)

struct module {
    const accygen_kernel *kernels;
    void *handle, *functions[MOST_KERNELS];
    uint32_t resident_blocks[MOST_KERNELS];
    uint32_t enqueued;
};

static const char *launch(void *user, uint32_t index, uint32_t blocks, void **parameters) {
    struct module *module = user;
    const accygen_kernel *kernel = &module->kernels[index];
    if (kernel->any_grid && blocks > module->resident_blocks[index])
        blocks = module->resident_blocks[index];
    if (kernel->cooperative)
        CU(cuLaunchCooperativeKernel,
           (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **),
           module->functions[index], blocks, 1, 1, kernel->threads, 1, 1, kernel->dynamic_shared_bytes, NULL,
           parameters);
    else
        CU(cuLaunchKernel,
           (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **,
            void **),
           module->functions[index], blocks, 1, 1, kernel->threads, 1, 1, kernel->dynamic_shared_bytes, NULL,
           parameters, NULL);
    module->enqueued++;
    return NULL;
}

static const char *fill(void *user, uint64_t address, uint8_t byte, uint64_t bytes) {
    CU(cuMemsetD8Async, (uint64_t, unsigned char, size_t, void *), address, byte, bytes, NULL);
    ((struct module *)user)->enqueued++;
    return NULL;
}

static accygen_host load(struct module *module, const char *ptx, const accygen_kernel *kernels,
                         uint32_t count) {
    assert_in_range(count, 1, MOST_KERNELS);
    module->kernels = kernels;
    CU(cuModuleLoadData, (void **, const void *), &module->handle, ptx);
    for (uint32_t i = 0; i < count; i++) {
        int blocks = 0, shared = (int)kernels[i].dynamic_shared_bytes;
        CU(cuModuleGetFunction, (void **, void *, const char *), &module->functions[i], module->handle,
           kernels[i].entry);
        if (shared)
            CU(cuFuncSetAttribute, (void *, int, int), module->functions[i], CU_MAX_DYNAMIC_SHARED_SIZE_BYTES,
               shared);
        CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *, void *, int, size_t), &blocks,
           module->functions[i], (int)kernels[i].threads, (size_t)shared);
        module->resident_blocks[i] = (uint32_t)(blocks * multiprocessors);
    }
    return (accygen_host){launch, fill, module, (uint32_t)multiprocessors};
}

/* Of exactly this size, so that a simulator sees any access past it. `contents` may be NULL. */
static uint64_t allocate(uint64_t bytes, const void *contents) {
    uint64_t address = 0;
    if (bytes)
        CU(cuMemAlloc_v2, (uint64_t *, size_t), &address, bytes);
    if (contents)
        CU(cuMemcpyHtoD_v2, (uint64_t, const void *, size_t), address, contents, bytes);
    return address;
}

static void release(uint64_t address, void *contents, uint64_t bytes) {
    if (contents)
        CU(cuMemcpyDtoH_v2, (void *, uint64_t, size_t), contents, address, bytes);
    if (address)
        CU(cuMemFree_v2, (uint64_t), address);
}

/* Keys of both signs with many ties. Each value is its key's position. */
static int32_t keys[MOST], values[MOST];

static void draw_input(void) {
    for (uint32_t i = 0; i < MOST; i++) {
        keys[i] = (int32_t)((i * i % 1009) * 2654435761u);
        values[i] = (int32_t)i;
    }
}

/* Pairs that strictly ascend and all come from the input are its stable sort. */
static void check_and_release(uint64_t device_keys, uint64_t device_values, uint32_t n) {
    static int32_t sorted[MOST], positions[MOST];
    release(device_keys, sorted, n * sizeof *sorted);
    release(device_values, positions, n * sizeof *positions);
    for (uint32_t i = 0; i < n; i++) {
        assert_in_range(positions[i], 0, n - 1);
        assert_int_equal(sorted[i], keys[positions[i]]);
        assert_true(!i || sorted[i - 1] < sorted[i] ||
                    (sorted[i - 1] == sorted[i] && positions[i - 1] < positions[i]));
    }
}

static void the_plain_sort_runs_and_refuses_what_it_cannot(void **state) {
    (void)state;
    enum { N = 5000, BYTES = 4 * N };
    struct module module = {0};
    accygen_host host = load(&module, digit_ptx, digit_kernels, digit_kernel_count);
    digit_args args = {.n = N,
                       .keys_in = allocate(BYTES, keys),
                       .values_in = allocate(BYTES, values),
                       .keys_out = allocate(BYTES, NULL),
                       .values_out = allocate(BYTES, NULL)};
    assert_null(digit_workspace(&host, &args, &args.workspace_bytes));
    args.workspace = allocate(args.workspace_bytes, NULL);

    digit_args too_many = args, too_small = args;
    too_many.n = 64 * 1024 + 1;
    too_small.workspace_bytes--;
    assert_string_equal(digit_run(&host, &too_many),
                        "structure radix_digit with 64 threads takes at most 65536 keys");
    assert_string_equal(digit_run(&host, &too_small), "the workspace is too small");
    assert_int_equal(module.enqueued, 0);

    assert_null(digit_run(&host, &args));
    assert_int_equal(module.enqueued, 8 * 5);
    check_and_release(args.keys_out, args.values_out, N);
    release(args.keys_in, NULL, 0);
    release(args.values_in, NULL, 0);
    release(args.workspace, NULL, 0);
    CU(cuModuleUnload, (void *), module.handle);
}

/* The sizes take it on chip, through one cooperative launch, and through a launch for each pass. */
static void the_default_sort_runs_in_place_at_every_size(void **state) {
    (void)state;
    static const uint32_t sizes[] = {1, 1000, 10000, MOST};
    struct module module = {0};
    accygen_host host = load(&module, tuned_ptx, tuned_kernels, tuned_kernel_count);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        tuned_args args = {.n = sizes[i]};
        args.keys_out = args.keys_in = allocate(4 * args.n, keys);
        args.values_out = args.values_in = allocate(4 * args.n, values);
        assert_null(tuned_workspace(&host, &args, &args.workspace_bytes));
        uint64_t space = allocate(args.workspace_bytes + 1, NULL);
        args.workspace = space + 1;
        assert_null(tuned_run(&host, &args));
        check_and_release(args.keys_out, args.values_out, sizes[i]);
        release(space, NULL, 0);
    }
    CU(cuModuleUnload, (void *), module.handle);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_plain_sort_runs_and_refuses_what_it_cannot),
                                       cmocka_unit_test(the_default_sort_runs_in_place_at_every_size)};
    int device = 0;
    void *context = NULL;
    if (!(driver = dlopen("libcuda.so.1", RTLD_NOW)) || DRIVER(cuInit, (unsigned))(0) ||
        DRIVER(cuDeviceGet, (int *, int))(&device, 0)) {
        puts("skipped: there is no NVIDIA driver, or no GPU");
        return EXIT_SKIP;
    }
    CU(cuDevicePrimaryCtxRetain, (void **, int), &context, device);
    CU(cuCtxSetCurrent, (void *), context);
    CU(cuDeviceGetAttribute, (int *, int, int), &multiprocessors, CU_MULTIPROCESSOR_COUNT, device);
    draw_input();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    CU(cuDevicePrimaryCtxRelease_v2, (int), device);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
