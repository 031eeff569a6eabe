#include "twins.h"

enum { SEEDS = 8, MAX_TWINS = 48 };

static const struct twin *building;

void answer(const struct twin_kernel *k, accy_val value) {
    ACCY_GUARD_DO (k->b, is_first(k)) {
        accy_store(k->b, k->out, 0, value);
    }
}

static void twin_body(accy_builder *b, const accy_instance *instance) {
    struct twin_kernel k = {b, instance->variant != 0, .thread = accy_thread(b), .block = accy_block(b)};
    k.in = accy_param(b, "in", ACCY_U32, ACCY_READ);
    k.out = accy_param(b, "out", ACCY_U32, ACCY_WRITE);
    k.flags = accy_param(b, "flags", ACCY_U32, ACCY_UPDATE);
    k.scratch = accy_param(b, "scratch", ACCY_U32, ACCY_WRITE);
    k.tile = accy_shared(b, "tile", ACCY_U32, ELEMENTS);
    building->body(b, &k);
}

accy_status run_twin(accy_context *on, const struct twin *twin, bool bug, uint32_t *result) {
    accy_family family = {sizeof family, 1, .name = "twin", .body = twin_body,
                          .flags = ACCY_TAKES_VARIANT | (twin->cooperative ? ACCY_ANY_GRID : 0)};
    uint32_t in[ELEMENTS], apart[ELEMENTS] = {0}, *out = twin->in_place ? in : apart;
    for (uint32_t i = 0; i < ELEMENTS; i++)
        in[i] = i;
    accy_registry *registry = NULL;
    assert_ok(accy_registry_create(on, &registry, &error));
    accy_pipeline *p = accy_pipeline_create(registry, "test", 1);
    accy_pipeline_buffer(p, ACCY_OPERAND, "in", ACCY_U32, "%u", ELEMENTS);
    accy_pipeline_buffer(p, ACCY_PARTIAL_RESULT, "out", ACCY_U32, "%u", ELEMENTS);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "flags", ACCY_U32, "%u", ELEMENTS);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "scratch", ACCY_U32, "%u", ELEMENTS);
    accy_pipeline_fill(p, 0, "flags");
    building = twin;
    accy_pipeline_stage(p, &family, ACCY_STRUCT(accy_instance, .threads = THREADS, .variant = bug),
                        "flags, scratch, grid = %u", twin->blocks);
    accy_status status =
        accy_pipeline_run_host(p, ACCY_STRUCT(accy_pipeline_args, 0, 2, NULL, (void *[]){in, out}), &error);
    accy_registry_destroy(registry);
    *result = out[0];
    return status;
}

accy_context *open_oracle(uint64_t seed, bool unchecked) {
    accy_context *oracle = NULL;
    assert_ok(accy_context_create(ACCY_STRUCT(accy_context_options, .device = ACCY_DEVICE_ORACLE,
                                              .oracle_unchecked = unchecked, .oracle_seed = seed),
                                  &oracle, &error));
    return oracle;
}

static void assert_answers(accy_context *on, const struct twin *twin) {
    uint32_t result = 0;
    assert_ok(run_twin(on, twin, false, &result));
    assert_int_equal(result, twin->answer);
}

static void test_twin(void **state) {
    const struct twin *twin = *state;
    assert_answers(context, twin);
    for (uint64_t seed = 0; on_oracle() && seed < (twin->slow ? 1 : SEEDS); seed++) {
        accy_context *oracle = open_oracle(seed, false);
        uint32_t result = 0;
        assert_answers(oracle, twin);
        assert_status(run_twin(oracle, twin, true, &result), ACCY_ERR_FAULT, twin->report);
        accy_context_destroy(oracle);
    }
}

int test_twins(const struct twin *twins, size_t count) {
    struct CMUnitTest tests[MAX_TWINS];
    for (size_t i = 0; i < count && i < MAX_TWINS; i++)
        tests[i] = (struct CMUnitTest){twins[i].name, test_twin, .initial_state = (void *)&twins[i]};
    open_test_device();
    return close_test_device(count > MAX_TWINS || _cmocka_run_group_tests("twins", tests, count, NULL, NULL));
}
