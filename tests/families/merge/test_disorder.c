/* A comparator that is no order, and a merge of keys that are not sorted, still give a permutation. */
#include "support.h"

enum { N = 6000, HASH = 0x61c88647 };
static uint32_t in[N], out[N], indices[N];

static accy_val is_no_order(accy_builder *b, const accy_val *args, void *user) {
    accy_val noise = accy_mul(b, accy_xor(b, accy_mul(b, args[0], HASH), args[1]), HASH);
    switch (*(const int *)user) {
    case 0: return accy_const(b, ACCY_PRED, 1);
    case 1: return accy_le(b, accy_and(b, args[0], 7), accy_and(b, args[1], 7));
    case 2: return accy_lt(b, noise, 1u << 31);
    case 3: return accy_lt(b, accy_sub(b, args[1], args[0]), 1u << 31);                    /* a circle */
    default: return accy_xor(b, accy_lt(b, args[0], args[1]), accy_lt(b, noise, 1 << 22)); /* seldom wrong */
    }
}

static void assert_permutes(accy_problem problem, uint64_t n, uint64_t k) {
    accy_plan *plan = NULL;
    bool seen[N] = {false};
    problem.size = sizeof problem;
    problem.keys = ACCY_STRUCT(accy_key, ACCY_U32);
    problem.index_type = ACCY_U32;
    generate(in, ACCY_U32, n + k, UNIFORM, n);
    assert_ok(accy_plan_create(context, &problem, &plan, &error));
    assert_ok(accy_plan_run_host(plan,
                                 ACCY_STRUCT(accy_args, .n = n, .k = k,
                                             .keys = ACCY_STRUCT(accy_column, .in = in, .out = out),
                                             .indices = indices, .second_keys = k ? in + n : NULL),
                                 &error));
    for (uint64_t i = 0; i < n + k; i++) {
        assert_true(indices[i] < n + k && !seen[indices[i]]);
        assert_int_equal(out[i], in[indices[i]]);
        seen[indices[i]] = true;
    }
    accy_plan_destroy(plan);
}

static void any_comparator_gives_a_permutation(void **state) {
    (void)state;
    for (int kind = 0; kind < 5; kind++) {
        assert_permutes((accy_problem){.function = {is_no_order, &kind}}, 1000, 0);
        assert_permutes(
            (accy_problem){.function = {is_no_order, &kind}, .structure = "merge_sort,threads=32"}, N, 0);
    }
}

static void unsorted_inputs_merge_into_a_permutation(void **state) {
    (void)state;
    for (uint64_t n = 100; n < N; n += 1400) {
        assert_permutes((accy_problem){.operation = ACCY_MERGE}, n, N - n);
        assert_permutes((accy_problem){.operation = ACCY_MERGE, .structure = "auto,threads=32"}, n, N - n);
    }
}

static void a_comparator_stands_alone(void **state) {
    (void)state;
    accy_plan *plan = NULL;
    accy_key key = {sizeof key, ACCY_U32};
    accy_problem problem = {sizeof problem, .keys = &key, .function = {is_no_order, &(int){1}},
                            .structure = "onesweep"};
    assert_status(accy_plan_create(context, &problem, &plan, &error), ACCY_ERR_LIMIT, "takes no comparator");
    problem.structure = NULL;
    problem.layout = ACCY_SEGMENTS;
    assert_status(accy_plan_create(context, &problem, &plan, &error), ACCY_ERR_LIMIT, "not segments");
    key.descending = 1;
    assert_status(accy_plan_create(context, &problem, &plan, &error), ACCY_ERR_ARGUMENT,
                  "a comparator takes one key");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_comparator_gives_a_permutation),
                                       cmocka_unit_test(unsorted_inputs_merge_into_a_permutation),
                                       cmocka_unit_test(a_comparator_stands_alone)};
    return RUN_ON_DEVICE(tests);
}
