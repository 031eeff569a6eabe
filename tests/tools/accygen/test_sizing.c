/* A header's workspace serves every smaller shape, and is no larger than the library's. */
#include "support.h"

#include "bounded.h"
#include "pairs.h"
#include "top.h"

static const char *launch(void *user, uint32_t kernel, uint32_t blocks, void **parameters) {
    (void)user, (void)kernel, (void)blocks, (void)parameters;
    return NULL;
}

static const char *fill(void *user, uint64_t address, uint8_t byte, uint64_t bytes) {
    (void)user, (void)address, (void)byte, (void)bytes;
    return NULL;
}

static const accygen_host host = {launch, fill, NULL, 132};

/* Of any magnitude from 1 up to `most`. */
static uint64_t draw(uint64_t most, uint64_t *seed) {
    uint64_t bits = random_next(seed);
    return max_u64(bits & 1 ? most - (bits >> 8) % (most / 4 + 1) : (bits >> 8) % (most + 1) >> bits / 2 % 16,
                   1);
}

static uint64_t librarys(accy_problem problem, uint64_t n, uint64_t rows, uint64_t k) {
    accy_plan *plan = NULL;
    uint64_t bytes = 0;
    problem.size = sizeof problem;
    problem.keys = ACCY_STRUCT(accy_key, .type = ACCY_U32);
    assert_ok(accy_plan_create(NULL, &problem, &plan, &error));
    assert_ok(
        accy_plan_workspace(plan, ACCY_STRUCT(accy_args, .n = n, .rows = rows, .k = k), &bytes, &error));
    accy_plan_destroy(plan);
    return bytes;
}

static void a_sort_fits_where_a_longer_one_does(void **state) {
    (void)state;
    for (uint64_t round = 0, seed = 1; round < 100; round++) {
        pairs_args args = {.n = round ? draw(1 << 30, &seed) : 540000, .workspace = 1};
        uint64_t greatest = args.n;
        assert_null(pairs_workspace(&host, &args, &args.workspace_bytes));
        assert_true(args.workspace_bytes <= librarys((accy_problem){.value_bytes = 4}, greatest, 1, 0));
        for (uint32_t i = 0; i < 64; i++) {
            args.n = i < 32 ? min_u64(UINT64_C(1) << i, greatest) : draw(greatest, &seed);
            assert_null(pairs_run(&host, &args));
        }
    }
}

static void a_top_k_fits_where_a_larger_one_does(void **state) {
    (void)state;
    for (uint64_t round = 0, seed = 1; round < 40; round++) {
        uint64_t n = draw(1 << 24, &seed), rows = draw(4096, &seed), k = draw(min_u64(n, 8192), &seed),
                 bytes = 0;
        assert_null(top_workspace(
            &host, &(top_args){.n = n, .rows = rows, .stride = n, .k = k, .out_stride = k}, &bytes));
        uint64_t theirs = librarys((accy_problem){.operation = ACCY_TOP_K, .layout = ACCY_ROWS}, n, rows, k);
        assert_in_range(bytes, 0, theirs + theirs / 4 + 16384);
        for (uint32_t i = 0; i < 200; i++) {
            top_args args = {
                .n = draw(n, &seed), .rows = draw(rows, &seed), .workspace = 1, .workspace_bytes = bytes};
            args.stride = args.n;
            args.out_stride = args.k = draw(min_u64(k, args.n), &seed);
            assert_null(top_run(&host, &args));
        }
    }
}

static void a_bound_drops_kernels_and_fixes_the_workspace(void **state) {
    (void)state;
    bounded_args args = {.workspace = 1, .workspace_bytes = bounded_max_workspace};
    assert_in_range(bounded_kernel_count, 1, pairs_kernel_count - 1);
    assert_true(bounded_max_workspace <= librarys((accy_problem){.value_bytes = 4}, 540000, 1, 0));
    for (args.n = 540000 % 512; args.n <= 540000; args.n += 512)
        assert_null(bounded_run(&host, &args));
    args.n = 524288;
    assert_null(bounded_run(&host, &args));
    args.n = 540001;
    assert_string_equal(bounded_run(&host, &args), "it was exported for n up to 540000");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_sort_fits_where_a_longer_one_does),
                                       cmocka_unit_test(a_top_k_fits_where_a_larger_one_does),
                                       cmocka_unit_test(a_bound_drops_kernels_and_fixes_the_workspace)};
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
