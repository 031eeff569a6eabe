/* What onesweep must do beyond the suites of `accy check`. */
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
        struct arrays arrays = {.context = unchecked};
        struct array *keys = NULL, *indices = NULL, *begins = NULL, *ends = NULL, *status = NULL;
        accy_column column = {sizeof column, .in = add_array(&arrays, &keys, ACCY_U32, N)};
        accy_args args = {sizeof args, .n = N, .rows = rows, .keys = &column};
        args.indices = add_array(&arrays, &indices, ACCY_U32, N);
        args.begins = add_array(&arrays, &begins, ACCY_I64, SEGMENTS);
        args.ends = add_array(&arrays, &ends, ACCY_I64, SEGMENTS);
        args.status = add_array(&arrays, &status, ACCY_U32, 1);
        generate(keys->host, ACCY_U32, N, UNIFORM, rows);
        for (uint64_t i = 0; i < SEGMENTS; i++) {
            set_element_bits(begins->host, ACCY_I64, i, N - 9000 - 1000 * i);
            set_element_bits(ends->host, ACCY_I64, i, N - 10 * i);
        }
        uint32_t bits = 0;
        assert_ok(arrays_upload(&arrays));
        assert_ok(accy_plan_run(plan, &args, &error));
        assert_ok(accy_download(unchecked, &bits, args.status, sizeof bits, NULL, &error));
        assert_int_equal(bits, rows == SEGMENTS ? ACCY_BAD_OFFSETS : 0);
        assert_ok(arrays_finish(&arrays, &error));
    }
    accy_plan_destroy(plan);
    accy_context_destroy(unchecked);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_structure_gives_the_same_bytes),

                                       cmocka_unit_test(overlapping_segments_stay_within_the_buffers)};
    return RUN_ON_DEVICE(tests);
}
