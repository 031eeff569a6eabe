/* Benchmarks trust trial_verify, so it must pass right results and find wrong ones. */
#include "support.h"
#include "workload.h"

/* On the oracle, the trial's buffers are host memory. */
static void assert_spoiling_shows(const struct trial *trial, void *results, accy_type type) {
    uint64_t count = workload_rows(&trial->workload) * workload_results(&trial->workload);
    for (uint64_t i = 0; i<count; i += count> 3 ? count / 2 - 1 : 1) {
        uint64_t right = element_bits(results, type, i);
        set_element_bits(results, type, i, right ^ 1);
        assert_status(trial_verify(trial, &error), ACCY_ERR_FAULT, trial->workload.name);
        set_element_bits(results, type, i, right);
    }
}

static void check_workload(struct workload w) {
    struct trial trial;
    w.n = 150;
    w.rows = w.rows ? 3 : 0;
    assert_ok(trial_create(context, &w, &trial, &error));
    assert_ok(trial_plan(&trial, NULL, &error));
    assert_ok(trial_run(&trial, &error));
    assert_ok(trial_verify(&trial, &error));
    if (w.positions != ONLY_INDICES)
        assert_spoiling_shows(&trial, trial.keys_out, w.type);
    if (w.positions)
        assert_spoiling_shows(&trial, trial.positions_out, workload_position_type(&w));
    assert_ok(trial_clear(&trial, &error));
    assert_status(trial_verify(&trial, &error), ACCY_ERR_FAULT, w.name);
    trial_destroy(&trial);
}

static void verification_tells_right_from_wrong(void **state) {
    (void)state;
    for (uint32_t i = 0; workload_at(i); i++) {
        struct workload w = *workload_at(i);
        w.wide_positions = i % 2;
        check_workload(w);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(verification_tells_right_from_wrong)};
    return RUN_ON_DEVICE(tests);
}
