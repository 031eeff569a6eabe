/* The three radix pipelines: one pass, and all passes of a signed sort. */
#include "pipeline/fixture.h"

enum { MOST = 32 * 1024 }; /* the top of the profile with 32 threads */

static const struct pass {
    const char *name;
    uint32_t bits;
    bool pairs;
} passes[] = {{"radix_split", 1}, {"radix_digit", 4}, {"radix_digit_pairs", 4, true}};

/* Two sides, for the passes to alternate between. */
static int32_t keys[2][MOST + 1], values[2][MOST + 1];
static struct pair want[MOST];

static accy_pipeline *pass_with(const char *name, uint32_t threads) {
    accy_pipeline *p = NULL;
    assert_ok(accy_pipeline_for_radix_pass(registry, name, INSTANCE(.threads = threads), &p, &error));
    assert_ok(accy_pipeline_validate(p, &error));
    return p;
}

static accy_status run_pass(accy_pipeline *p, const struct pass *pass, const uint64_t *s, uint32_t from) {
    return accy_pipeline_run_host(
        p,
        pass->pairs ? ARGS((s[0], s[1], s[2]), (keys[from], values[from], keys[!from], values[!from]))
                    : ARGS((s[0], s[1], s[2]), (keys[from], keys[!from])),
        &error);
}

/* Each value is its key's position, so ordering `want` by key and value is a stable sort. */
static void draw_input(uint32_t n) {
    signed_keys(keys[0], n, n);
    for (uint32_t i = 0; i < n; i++) {
        values[0][i] = (int32_t)i;
        want[i] = (struct pair){keys[0][i], (int32_t)i};
    }
}

static void scalars_of_a_signed_sort(void **state) {
    (void)state;
    static const struct {
        const char *pass;
        uint64_t scalars[3];
    } cases[] = {{"radix_split", {5000, 31, 1}},
                 {"radix_split", {5000, 7, 0}},
                 {"radix_digit", {5000, 28, 8}},
                 {"radix_digit_pairs", {5000, 24, 0}}};
    uint64_t scalars[3];
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_ok(
            accy_radix_pass_scalars(cases[i].pass, 5000, (uint32_t)cases[i].scalars[1], scalars, &error));
        assert_memory_equal(scalars, cases[i].scalars, sizeof scalars);
    }
    assert_status(accy_radix_pass_scalars("radix_split", 5000, 32, scalars, &error), ACCY_ERR_LIMIT,
                  "bit from 0 to 31");
    assert_status(accy_radix_pass_scalars("radix_digit", 5000, 32, scalars, &error), ACCY_ERR_LIMIT,
                  "shift from 0 to 28");
    assert_status(accy_radix_pass_scalars("radix_digit", 5000, 6, scalars, &error), ACCY_ERR_LIMIT,
                  "steps of 4");
    assert_status(accy_radix_pass_scalars("radix", 5000, 0, scalars, &error), ACCY_ERR_NO_MATCH, "not radix");
}

static void shapes_of_the_pipelines(void **state) {
    (void)state;
    static const uint64_t intermediates[][4] = {{5000, 79, 79, 5000}, {1264, 2, 2, 1264}, {1264, 2, 2, 1264}};
    const accy_pipeline_args *args = ARGS((5000, 0, 0), (NULL));
    for (size_t i = 0; i < COUNT(passes); i++) {
        accy_pipeline *p = pass_with(passes[i].name, 64);
        accy_pipeline_info info = {sizeof info};
        accy_buffer_info buffer = {sizeof buffer};
        uint32_t columns = passes[i].pairs ? 2 : 1;
        assert_ok(accy_pipeline_describe(p, &info, &error));
        assert_true(info.version == 1 && info.scalar_count == 3 && info.stage_count == 5);
        assert_string_equal(info.scalars[1], i ? "shift" : "bit");
        assert_string_equal(info.scalars[2], i ? "bias" : "polarity");
        assert_int_equal(info.buffer_count, 2 * columns + 4);
        for (uint32_t j = 0; j < info.buffer_count; j++) {
            bool intermediate = j >= 2 * columns;
            assert_ok(accy_pipeline_describe_buffer(p, j, args, &buffer, &error));
            assert_int_equal(buffer.role, intermediate  ? ACCY_INTERMEDIATE
                                          : j < columns ? ACCY_OPERAND
                                                        : ACCY_RESULT);
            assert_int_equal(buffer.type, intermediate ? ACCY_F32 : ACCY_I32);
            assert_int_equal(buffer.extent, intermediate ? intermediates[i][j - 2 * columns] : 5000);
        }
    }
}

static void check_partition(accy_pipeline *p, const struct pass *pass, uint32_t n, uint32_t position) {
    uint64_t scalars[3];
    draw_input(n);
    assert_ok(accy_radix_pass_scalars(pass->name, n, position, scalars, &error));
    assert_ok(run_pass(p, pass, scalars, 0));
    for (uint32_t i = 0; i < n; i++)
        want[i].key = (int32_t)((((uint32_t)keys[0][i] ^ 0x80000000u) >> position) & low_bits(pass->bits));
    sort_pairs(want, n);
    for (uint32_t i = 0; i < n; i++) {
        assert_int_equal(keys[1][i], keys[0][want[i].value]);
        if (pass->pairs)
            assert_int_equal(values[1][i], want[i].value);
    }
}

static void one_pass_is_a_stable_partition(void **state) {
    (void)state;
    for (const struct pass *pass = passes; pass < passes + COUNT(passes); pass++) {
        accy_pipeline *one_warp = pass_with(pass->name, 32), *two_warps = pass_with(pass->name, 64);
        for (uint32_t position = 0; position < 32; position += 32 - pass->bits) {
            check_partition(one_warp, pass, 90, position);
            check_partition(two_warps, pass, 150, position);
        }
    }
}

static void check_sort(accy_pipeline *p, const struct pass *pass, uint32_t n) {
    uint64_t scalars[3];
    draw_input(n);
    for (uint32_t i = 0; i < 32 / pass->bits; i++) {
        assert_ok(accy_radix_pass_scalars(pass->name, n, i * pass->bits, scalars, &error));
        assert_ok(run_pass(p, pass, scalars, i % 2));
    }
    sort_pairs(want, n);
    for (uint32_t i = 0; i < n; i++) {
        assert_int_equal(keys[0][i], want[i].key);
        if (pass->pairs)
            assert_int_equal(values[0][i], want[i].value);
    }
}

static void one_pipeline_sorts_every_extent(void **state) {
    (void)state;
    static const uint32_t extents[] = {1, 31, 32, 33, 63, 64, 65, 200};
    for (const struct pass *pass = passes; pass < passes + COUNT(passes); pass++) {
        accy_pipeline *one_warp = pass_with(pass->name, 32), *two_warps = pass_with(pass->name, 64);
        for (size_t i = 0; i < COUNT(extents); i++) {
            check_sort(one_warp, pass, extents[i]);
            check_sort(two_warps, pass, extents[i]);
        }
        check_sort(one_warp, pass, MOST);
    }
}

static void scalars_outside_the_profile_are_refused(void **state) {
    (void)state;
    static const struct {
        uint32_t pass;
        uint64_t scalars[3];
        const char *cause;
    } cases[] = {
        {0, {0, 0, 0}, "extent is 0"},
        {0, {MOST + 1, 0, 0}, "extent is 32769, and must be from 1 to 32768"},
        {0, {8, 32, 0}, "stage 1 (accy.kernel.sort.radix_split_flags_family_32_i32): bit is 32"},
        {0, {8, 0, 2}, "polarity is 2"},
        {1, {8, 32, 0}, "shift is 32"},
        {2, {8, 6, 0}, "shift is 6, and must be a multiple of 4"},
        {2, {8, 0, 16}, "bias is 16"},
    };
    keys[1][0] = 7;
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct pass *pass = &passes[cases[i].pass];
        assert_status(run_pass(pass_with(pass->name, 32), pass, cases[i].scalars, 0), ACCY_ERR_LIMIT,
                      cases[i].cause);
        assert_int_equal(keys[1][0], 7);
    }
    assert_status(
        accy_pipeline_run_host(pass_with("radix_digit", 32), ARGS((8, 0, 0), (keys[0], keys[0])), &error),
        ACCY_ERR_ARGUMENT, "dst overlaps keys");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_of_a_signed_sort),
        registry_test(shapes_of_the_pipelines),
        registry_test(one_pass_is_a_stable_partition),
        registry_test(one_pipeline_sorts_every_extent),
        registry_test(scalars_outside_the_profile_are_refused),
    };
    return RUN_ON_DEVICE(tests);
}
