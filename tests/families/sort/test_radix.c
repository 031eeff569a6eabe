/* What onesweep must do beyond the suites of `accy check`. */
#include "families/sort/sort.h"
#include "support.h"

/* Each is compared with one reference, byte for byte. */
static void every_structure_gives_the_same_bytes(void **state) {
    (void)state;
    for (uint32_t value_bytes = 0; value_bytes <= 4; value_bytes += 4) {
        struct sort_case c = {
            {.value_bytes = value_bytes}, {{.type = ACCY_I32}}, .distributions = {EDGES}, .n = 200};
        accy_problem problem = {sizeof problem, .keys = ACCY_STRUCT(accy_key, ACCY_I32),
                                .value_bytes = value_bytes};
        uint32_t accepted = 0;
        for (uint32_t i = 0; structure_at(i); i++) {
            accy_plan *plan = NULL;
            problem.structure = c.problem.structure = structure_at(i)->name;
            if (structure_at(i)->operation != ACCY_SORT || accy_plan_create(NULL, &problem, &plan, NULL))
                continue;
            accy_plan_destroy(plan);
            assert_ok(sort_case_run(context, &c, &error));
            accepted++;
        }
        assert_true(accepted >= (value_bytes ? 5 : 7));
    }
}

static void every_candidate_for_tuning_sorts(void **state) {
    (void)state;
    const accy_problem problem = {.keys = &(accy_key){0}, .key_count = 1};
    struct sort_case c = {.keys = {{.type = ACCY_U16}}, .n = 17000};
    for (uint32_t i = 0; (c.problem.structure = sort_candidate(&problem, i)); i++)
        assert_ok(sort_case_run(context, &c, &error));
}

static void invalid_tiles_are_refused(void **state) {
    (void)state;
    static const char *const structures[] = {"onesweep,threads=128", "onesweep,items=33",
                                             "onesweep,threads=1000", "onesweep_fused,threads=2048",
                                             "onesweep,threads=1024,items=32"};
    for (size_t i = 0; i < COUNT(structures); i++) {
        struct sort_case c = {{.structure = structures[i]}, {{.type = ACCY_U64}}, .n = 10};
        accy_status status = sort_case_run(context, &c, &error);
        assert_true(status == ACCY_ERR_ARGUMENT || status == ACCY_ERR_LIMIT || status == ACCY_ERR_KERNEL);
        assert_true(strstr(error.message, "threads") || strstr(error.message, "shared memory"));
    }
}

/* Their order means nothing, and the oracle would rightly call it a race, so it checks only bounds here. */
static void overlapping_segments_stay_within_the_buffers(void **state) {
    (void)state;
    enum { N = 30000, SEGMENTS = 8 };
    accy_context *unchecked = NULL;
    accy_plan *plan = NULL;
    assert_ok(accy_context_create(ACCY_STRUCT(accy_context_options, context->device->info.device,
                                              .oracle_unchecked = 1, .oracle_seed = 1),
                                  &unchecked, &error));
    assert_ok(
        accy_plan_create(unchecked,
                         ACCY_STRUCT(accy_problem, .keys = ACCY_STRUCT(accy_key, ACCY_U32),
                                     .flags = ACCY_IN_PLACE, .layout = ACCY_SEGMENTS, .index_type = ACCY_U32),
                         &plan, &error));
    for (uint64_t rows = 3; rows <= SEGMENTS; rows += SEGMENTS - 3) {
        static uint32_t keys[N], indices[N];
        int64_t begins[SEGMENTS], ends[SEGMENTS];
        uint32_t status = 0;
        generate(keys, ACCY_U32, N, UNIFORM, rows);
        for (int64_t i = 0; i < SEGMENTS; i++) {
            begins[i] = N - 9000 - 1000 * i;
            ends[i] = N - 10 * i;
        }
        assert_ok(accy_plan_run_host(
            plan,
            ACCY_STRUCT(accy_args, .n = N, .rows = rows, .keys = ACCY_STRUCT(accy_column, .in = keys),
                        .indices = indices, .begins = begins, .ends = ends, .status = &status),
            &error));
        assert_int_equal(status, rows == SEGMENTS ? ACCY_BAD_OFFSETS : 0);
    }
    accy_plan_destroy(plan);
    accy_context_destroy(unchecked);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_structure_gives_the_same_bytes),
                                       cmocka_unit_test(every_candidate_for_tuning_sorts),
                                       cmocka_unit_test(invalid_tiles_are_refused),
                                       cmocka_unit_test(overlapping_segments_stay_within_the_buffers)};
    return RUN_ON_DEVICE(tests);
}
