/* The text of the PTX, where running it on one device cannot tell: targets, versions and memory orderings. */
#include "ptx/ptx.h"
#include "support.h"

static accy_builder *start(uint32_t threads, accy_val *data) {
    accy_builder *b = accy_builder_create("kernel", threads);
    *data = accy_param(b, "data", ACCY_U32, ACCY_UPDATE);
    return b;
}

static accy_kernel *finish(accy_builder *b) {
    accy_kernel *kernel = NULL;
    assert_ok(accy_builder_finish(b, &kernel, &error));
    return kernel;
}

static void assert_ptx(const accy_kernel *kernel, uint32_t arch, bool present, const char *part) {
    char *text = NULL;
    assert_ok(accy_kernel_ptx(kernel, arch, &text, &error));
    if ((strstr(text, part) != NULL) != present)
        fail_msg("\"%s\" is %s:\n%s", part, present ? "missing from" : "in", text);
    accy_text_free(text);
}

/* The versions are those in which the PTX manual says that each target came. */
static void each_target_gets_its_lowest_version(void **state) {
    (void)state;
    static const struct {
        uint32_t arch;
        const char *header;
    } targets[] = {{70, ".version 6.0\n.target sm_70\n"},   {72, ".version 6.0\n.target sm_70\n"},
                   {75, ".version 6.3\n.target sm_75\n"},   {80, ".version 7.0\n.target sm_80\n"},
                   {86, ".version 7.1\n.target sm_86\n"},   {87, ".version 7.4\n.target sm_87\n"},
                   {89, ".version 7.8\n.target sm_89\n"},   {90, ".version 8.0\n.target sm_90\n"},
                   {100, ".version 8.6\n.target sm_100\n"}, {103, ".version 8.8\n.target sm_103\n"},
                   {110, ".version 9.0\n.target sm_110\n"}, {120, ".version 8.7\n.target sm_120\n"},
                   {121, ".version 8.8\n.target sm_121\n"}, {200, ".version 8.8\n.target sm_121\n"}};
    accy_kernel *kernel = finish(accy_builder_create("empty", 32));
    for (size_t i = 0; i < COUNT(targets); i++)
        assert_ptx(kernel, targets[i].arch, true, targets[i].header);
    char *text = NULL;
    assert_status(accy_kernel_ptx(kernel, 61, &text, &error), ACCY_ERR_LIMIT, "sm_70 or later, not sm_61");
    assert_status(accy_kernel_ptx(NULL, 90, &text, &error), ACCY_ERR_ARGUMENT, "NULL");
    assert_status(accy_kernel_ir(kernel, NULL, &error), ACCY_ERR_ARGUMENT, "NULL");
    accy_kernel_destroy(kernel);
}

static void an_older_driver_gets_a_target_that_it_loads(void **state) {
    (void)state;
    static const uint32_t cases[][3] = {{90, 11080, 90},   {89, 11070, 87},   {90, 11000, 80},
                                        {120, 12070, 100}, {121, 12080, 120}, {75, 9000, 70}};
    const struct ptx_target *target = NULL;
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_ok(ptx_target_for(cases[i][0], cases[i][1], &target, &error));
        assert_int_equal(target->arch, cases[i][2]);
    }
    assert_status(ptx_target_for(70, 8000, &target, &error), ACCY_ERR_VERSION,
                  "serves CUDA 8.0, and accy's PTX needs CUDA 9.0");
}

static void warp_reductions_use_redux_where_there_is_one(void **state) {
    (void)state;
    accy_val data;
    accy_builder *b = start(32, &data);
    accy_store(b, data, 0, accy_warp_min(b, accy_thread(b)));
    accy_kernel *kernel = finish(b);
    assert_ptx(kernel, 75, false, "redux");
    assert_ptx(kernel, 75, true, "shfl.sync.bfly.b32");
    assert_ptx(kernel, 80, true, "redux.sync.min.u32");
    accy_kernel_destroy(kernel);
}

static void copies_and_prefetches_use_what_the_target_has(void **state) {
    (void)state;
    accy_val data, pair[2];
    accy_builder *b = start(32, &data);
    accy_val tile = accy_shared(b, "tile", ACCY_U32, 8);
    accy_prefetch_range(b, data, 0, 96);
    accy_copy_async(b, tile, 0, data, 4, 4);
    accy_copy_async(b, tile, 4, data, 8, 2);
    accy_await_copies(b);
    accy_load_vector(b, data, 0, pair, 2, ACCY_RELAXED);
    accy_store_vector_as(b, data, 2, pair, 2, ACCY_RELAXED);
    accy_kernel *kernel = finish(b);
    assert_ptx(kernel, 75, false, "cp.async");
    assert_ptx(kernel, 75, true, "st.shared.v4.u32");
    assert_ptx(kernel, 75, true, "ld.relaxed.gpu.global.v2.u32");
    assert_ptx(kernel, 75, true, "st.relaxed.gpu.global.v2.u32");
    assert_ptx(kernel, 75, false, "relaxed.gpu.global.u32");
    assert_ptx(kernel, 80, true, "cp.async.cg.shared.global [%r1], [%rd0+16], 16;\n\tcp.async.ca.");
    assert_ptx(kernel, 80, false, "ld.global");
    assert_ptx(kernel, 89, true, "prefetch.global.L2 [%rd0+256];");
    assert_ptx(kernel, 100, true, "cp.async.bulk.prefetch.L2.global [a], 384;");
    accy_kernel_destroy(kernel);
}

static void accesses_keep_their_orderings(void **state) {
    (void)state;
    accy_val data;
    accy_builder *b = start(32, &data);
    accy_val tile = accy_shared(b, "tile", ACCY_U32, 1);
    accy_load_as(b, data, -1, ACCY_READ_ONLY);
    accy_load_as(b, data, 0, ACCY_RELAXED);
    accy_load_as(b, data, 0, ACCY_ACQUIRE);
    accy_store_as(b, data, 0, 1, ACCY_RELEASE);
    accy_store_as(b, tile, 0, 1, ACCY_RELAXED);
    accy_fence(b);
    accy_atomic_as(b, ACCY_ATOMIC_ADD, data, 0, 1, ACCY_RELEASE);
    accy_atomic_as(b, ACCY_ATOMIC_OR, data, 0, 1, ACCY_ACQ_REL);
    accy_store(b, data, 0, accy_atomic(b, ACCY_ATOMIC_MAX, tile, 0, 1));
    accy_kernel *kernel = finish(b);
    /* Only an atomic whose result is unused, and which acquires nothing, may be a reduction. */
    static const char *const parts[] = {"ld.global.nc.u32",
                                        "+-4]",
                                        "ld.relaxed.gpu.global.u32",
                                        "ld.acquire.gpu.global.u32",
                                        "st.release.gpu.global.u32",
                                        "st.relaxed.cta.shared.u32",
                                        "fence.acq_rel.gpu",
                                        "red.release.gpu.global.add.u32",
                                        "atom.acq_rel.gpu.global.or.b32",
                                        "atom.relaxed.cta.shared.max.u32"};
    for (size_t i = 0; i < COUNT(parts); i++)
        assert_ptx(kernel, 70, true, parts[i]);
    accy_kernel_destroy(kernel);
}

static void shared_memory_past_48_kib_is_dynamic(void **state) {
    (void)state;
    for (uint32_t extra = 0; extra <= 1; extra++) {
        accy_builder *b = accy_builder_create("kernel", 32);
        accy_store(b, accy_shared(b, "tile", ACCY_U8, 49152 + extra), 0, 0);
        accy_kernel *kernel = finish(b);
        assert_ptx(kernel, 90, extra, ".extern .shared .align 16");
        assert_ptx(kernel, 90, !extra, "[49152]");
        assert_int_equal(ptx_dynamic_shared_bytes(kernel), extra ? 49168 : 0);
        accy_kernel_destroy(kernel);
    }
}

static void launch_bounds_fit_the_target(void **state) {
    (void)state;
    accy_builder *b = accy_builder_create("kernel", 512);
    accy_builder_min_blocks(b, 4);
    accy_kernel *kernel = finish(b);
    assert_ptx(kernel, 90, true, ".maxntid 512, 1, 1\n.minnctapersm 4\n");
    assert_ptx(kernel, 86, true, ".minnctapersm 3\n");
    assert_ptx(kernel, 75, true, ".minnctapersm 2\n");
    accy_kernel_destroy(kernel);
}

/* As two C compilers might evaluate the arguments of one call. */
static char *print_with_order(bool left_first) {
    accy_val data, sides[2];
    accy_builder *b = start(32, &data);
    for (int i = 0; i < 2; i++) {
        bool left = i != left_first;
        sides[!left] = left ? accy_mul(b, accy_block(b), 3) : accy_not(b, accy_lane(b));
    }
    accy_popcount(b, sides[0]);
    ACCY_GUARD_DO (b, accy_lt(b, sides[0], sides[1])) {
        accy_atomic(b, ACCY_ATOMIC_MIN, data, 2, sides[0]);
    }
    accy_kernel *kernel = finish(b);
    char *text = NULL;
    assert_ok(accy_kernel_ir(kernel, &text, &error));
    accy_kernel_destroy(kernel);
    return text;
}

static void argument_order_and_unused_arithmetic_leave_no_trace(void **state) {
    (void)state;
    char *texts[] = {print_with_order(false), print_with_order(true)};
    assert_string_equal(texts[0], texts[1]);
    assert_null(strstr(texts[0], "popcount"));
    assert_non_null(strstr(texts[0], "atomic.min.relaxed data[2], %"));
    accy_text_free(texts[0]);
    accy_text_free(texts[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_target_gets_its_lowest_version),
                                       cmocka_unit_test(an_older_driver_gets_a_target_that_it_loads),
                                       cmocka_unit_test(warp_reductions_use_redux_where_there_is_one),
                                       cmocka_unit_test(copies_and_prefetches_use_what_the_target_has),
                                       cmocka_unit_test(accesses_keep_their_orderings),
                                       cmocka_unit_test(shared_memory_past_48_kib_is_dynamic),
                                       cmocka_unit_test(launch_bounds_fit_the_target),
                                       cmocka_unit_test(argument_order_and_unused_arithmetic_leave_no_trace)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
