/* Sorts in place, the size of their workspace, and far addresses: test_sort_limits [thorough]. */
#include "sorting.h"

#include <malloc.h>
#include <stdio.h>

static bool thorough;

static const accy_key one_key[] = {{sizeof(accy_key), ACCY_U32}};
static const accy_key two_keys[] = {{sizeof(accy_key), ACCY_U8},
                                    {sizeof(accy_key), ACCY_U32, .nulls = ACCY_NULLS_LAST}};

/* A size and keys for each way that a sort can go. */
static const struct path {
    uint64_t n;
    const char *structure;
    uint32_t key_count;
} paths[] = {{100, NULL, 1},
             {PAST_ON_CHIP, NULL, 1},
             {PAST_ON_CHIP, AS_IF_LARGE, 1},
             {100, NULL, 2},
             {PAST_ON_CHIP, NULL, 2}};
#define FOR_EACH_PATH(path) for (const struct path *path = paths; (path) < paths + COUNT(paths); (path)++)

static accy_problem problem_of(const struct path *path, accy_layout layout) {
    return (accy_problem){sizeof(accy_problem),
                          ACCY_SORT,
                          path->key_count == 1 ? one_key : two_keys,
                          path->key_count,
                          .index_type = ACCY_I32,
                          .layout = layout,
                          .structure = path->structure};
}

static void begin_flat(struct sorting *s, const struct path *path) {
    accy_problem problem = problem_of(path, ACCY_FLAT);
    sorting_begin(s, context, &problem, path->n, 1);
    assert_ok(arrays_upload(&s->arrays));
}

static void overlapping_buffers_are_refused(void **state) {
    (void)state;
    FOR_EACH_PATH(path) {
        struct sorting s;
        begin_flat(&s, path);
        accy_column *column = &s.columns[path->key_count - 1];
        void *out = column->out;
        column->out = (void *)column->in;
        assert_status(accy_plan_run(s.plan, &s.args, &error), ACCY_ERR_ARGUMENT, "not ACCY_IN_PLACE");
        column->out = (uint32_t *)column->in + path->n - 1;
        assert_status(accy_plan_run(s.plan, &s.args, &error), ACCY_ERR_ARGUMENT, "overlaps");
        column->out = s.args.indices = out;
        assert_status(accy_plan_run(s.plan, &s.args, &error), ACCY_ERR_ARGUMENT, "indices overlaps keys_out");
        sorting_compare(&s);
        sorting_end(&s);
    }
}

static void in_place_sorts_at_every_size(void **state) {
    (void)state;
    struct sort_case c = {{.flags = ACCY_IN_PLACE}, {{.type = ACCY_U32}, {.type = ACCY_U8}}};
    FOR_EACH_PATH(path) {
        c.problem.structure = path->structure;
        c.problem.key_count = path->key_count;
        c.n = thorough && path->structure ? 2000000 : path->n;
        assert_ok(sort_case_run(context, &c, &error));
    }
}

static void check_smaller_counts(const char *structure, uint32_t key_count, uint64_t greatest,
                                 uint64_t step) {
    struct sorting s;
    begin_flat(&s, &(struct path){greatest, structure, key_count});
    sorting_reserve(&s);
    for (s.args.n = greatest % step; s.args.n <= greatest; s.args.n += step) {
        sorting_refill(&s, UNIFORM, s.args.n);
        sorting_run(&s);
        sorting_expect_row(&s, 0, s.args.n);
        sorting_compare(&s);
    }
    sorting_end(&s);
}

static void one_workspace_serves_smaller_counts(void **state) {
    (void)state;
    check_smaller_counts(NULL, 1, 2560, thorough ? 1 : 256);
    check_smaller_counts("auto,small_up_to=6000", 1, 8200, thorough ? 41 : 1025);
    check_smaller_counts(NULL, 2, 5000, thorough ? 250 : 1250);
}

/* `copy` is the bytes for each element that the workspace may take, beyond half a byte. A small sort may add
 * a code and a position, but not take more than a sort of 2^21 elements may. */
static void check_workspace_growth(const accy_problem *problem, uint64_t rows, uint64_t copy) {
    enum { FIXED_BYTES = 1 << 16, BYTES_PER_ROW = 1 << 14 };
    accy_plan *plan = NULL;
    assert_ok(accy_plan_create(NULL, problem, &plan, &error));
    uint64_t before = 0, bytes = 0;
    for (uint64_t n = 0; n < UINT64_C(1) << 34; n += n < 5000 ? 1 : n / 50) {
        assert_ok(accy_plan_workspace(plan, ACCY_STRUCT(accy_args, .n = n, .rows = rows), &bytes, &error));
        uint64_t total = problem->layout == ACCY_ROWS ? rows * n : n;
        uint64_t large = max_u64(total, PAST_SMALL - 1), small = total * (copy + 12) + total / 2;
        assert_in_range(bytes, before,
                        min_u64(small, large * copy + large / 2) + rows * BYTES_PER_ROW + FIXED_BYTES);
        before = bytes;
    }
    accy_plan_destroy(plan);
}

static void workspace_grows_and_is_one_copy(void **state) {
    (void)state;
    static const accy_key wide[] = {{sizeof(accy_key), ACCY_I64},
                                    {sizeof(accy_key), ACCY_F64, .nulls = ACCY_NULLS_LAST}};
    check_workspace_growth(ACCY_STRUCT(accy_problem, .keys = one_key), 1, 4);
    check_workspace_growth(
        ACCY_STRUCT(accy_problem, .keys = one_key, .flags = ACCY_IN_PLACE, .value_bytes = 4), 1, 4 + 4);
    check_workspace_growth(ACCY_STRUCT(accy_problem, .keys = wide, .value_bytes = 4), 1, 8 + 4);
    check_workspace_growth(ACCY_STRUCT(accy_problem, .keys = one_key, .value_bytes = 16, .layout = ACCY_ROWS),
                           32, 4 + 16);
    check_workspace_growth(ACCY_STRUCT(accy_problem, .keys = one_key, .layout = ACCY_SEGMENTS), 100, 4);
    accy_problem argsort = {sizeof argsort, ACCY_SORT, wide, 1, ACCY_NO_KEYS_OUT, .index_type = ACCY_I64};
    check_workspace_growth(&argsort, 1, 2 * 8 + 8);
    argsort.key_count = 2;
    check_workspace_growth(&argsort, 1, 2 * 16 + 8);
}

/* Only the two rows are touched, so the memory between them costs the CPU nothing. */
static void check_distant_rows(unsigned char *keys, uint64_t stride, const char *structure) {
    static const unsigned char rows[2][3] = {{3, 1, 2}, {9, 8, 7}}, sorted[2][3] = {{1, 2, 3}, {7, 8, 9}};
    accy_plan *plan = NULL;
    assert_ok(accy_plan_create(context,
                               ACCY_STRUCT(accy_problem, .keys = two_keys, .flags = ACCY_IN_PLACE,
                                           .layout = ACCY_ROWS, .structure = structure),
                               &plan, &error));
    for (uint64_t row = 0; row < 2; row++)
        assert_ok(accy_upload(context, keys + row * stride, rows[row], 3, NULL, &error));
    assert_ok(accy_plan_run(plan,
                            ACCY_STRUCT(accy_args, .n = 3, .rows = 2, .stride = stride,
                                        .keys = ACCY_STRUCT(accy_column, .in = keys)),
                            &error));
    for (uint64_t row = 0; row < 2; row++) {
        unsigned char got[3];
        assert_ok(accy_download(context, got, keys + row * stride, 3, NULL, &error));
        assert_memory_equal(got, sorted[row], 3);
    }
    accy_plan_destroy(plan);
}

static void rows_may_lie_past_32_bits(void **state) {
    (void)state;
    static const char *const structures[] = {"on_chip", "sample", "onesweep", "multi_key"};
    uint64_t stride = (UINT64_C(1) << 32) + 5;
    void *keys = NULL;
    mallopt(M_PERTURB, 0); /* Meson has malloc fill what it gives, which here takes many seconds */
    if (accy_alloc(context, stride + 3, &keys, &error) == ACCY_ERR_MEMORY) {
        printf("skipped: %s\n", error.message);
        skip();
    }
    for (size_t i = 0; i < COUNT(structures); i++)
        check_distant_rows(keys, stride, structures[i]);
    accy_free(context, keys);
}

int main(int argc, char **argv) {
    thorough = argc > 1 && same_text(argv[1], "thorough");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlapping_buffers_are_refused),
        cmocka_unit_test(in_place_sorts_at_every_size),
        cmocka_unit_test(one_workspace_serves_smaller_counts),
        cmocka_unit_test(workspace_grows_and_is_one_copy),
        cmocka_unit_test(rows_may_lie_past_32_bits),
    };
    return RUN_ON_DEVICE(tests);
}
