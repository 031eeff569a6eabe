/* What the oracle says of a user's pipeline. */
#include "twins.h"

static void count_body(accy_builder *b, const accy_instance *instance) {
    (void)instance;
    accy_val dst = accy_param(b, "dst", ACCY_U32, ACCY_WRITE), n = accy_param(b, "n", ACCY_U32, ACCY_SCALAR);
    ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), n)) {
        accy_store(b, dst, accy_thread(b), accy_thread(b));
    }
}

/* A pipeline of two stages writes this many of its result's 20 elements, and another calls it. */
static accy_status write_some(accy_context *on, accy_role inner_role, uint32_t count) {
    static const accy_family family = {sizeof family, 1, .name = "count", .body = count_body};
    const accy_instance *instance = ACCY_STRUCT(accy_instance, .threads = WARP_SIZE);
    accy_registry *registry = NULL;
    uint32_t result[20] = {0};
    assert_ok(accy_registry_create(on, &registry, &error));
    accy_pipeline *inner = accy_pipeline_create(registry, "inner", 1);
    accy_pipeline_buffer(inner, inner_role, "numbers", ACCY_U32, "20");
    accy_pipeline_stage(inner, &family, instance, "dst = numbers, n = 1");
    accy_pipeline_stage(inner, &family, instance, "dst = numbers, n = %u", count);
    accy_pipeline *outer = accy_pipeline_create(registry, "outer", 1);
    accy_pipeline_buffer(outer, ACCY_RESULT, "answer", ACCY_U32, "20");
    accy_pipeline_call(outer, inner, "numbers = answer");
    accy_status status = accy_pipeline_run_host(
        outer, ACCY_STRUCT(accy_pipeline_args, 0, 1, NULL, (void *[]){result}), &error);
    accy_registry_destroy(registry);
    accy_context_destroy(on);
    return status;
}

static void a_fault_names_its_stage_and_buffer(void **state) {
    (void)state;
    assert_status(write_some(open_oracle(0, false), ACCY_RESULT, 21), ACCY_ERR_FAULT,
                  "dst[20], in the buffer numbers, is outside its 20 elements");
    assert_ptr_equal(strstr(error.message, "inner, stage 2 ("), error.message);
}

static void a_result_must_be_written_whole(void **state) {
    (void)state;
    assert_ok(write_some(open_oracle(0, false), ACCY_RESULT, 20));
    assert_status(write_some(open_oracle(0, false), ACCY_RESULT, 19), ACCY_ERR_FAULT,
                  "outer: answer[19] is left unwritten");
    assert_ok(write_some(open_oracle(0, false), ACCY_PARTIAL_RESULT, 19));
    assert_ok(write_some(open_oracle(0, true), ACCY_RESULT, 19));
}

/* A list would take minutes over this, oldest first. An oracle that stands in for a GPU knows its own memory.
 */
static void many_allocations_are_told_apart(void **state) {
    (void)state;
    enum { MANY = 100000, BYTES = 3 };
    static void *memory[MANY];
    struct device *device = NULL;
    assert_ok(
        oracle_device_open(ACCY_STRUCT(accy_context_options, .device = ACCY_DEVICE_AUTO), &device, &error));
    for (uint32_t i = 0; i < MANY; i++)
        assert_ok(device->ops->alloc(device, BYTES, &memory[i], &error));
    for (uint32_t i = 0; i < MANY; i++) {
        assert_true(device->ops->reaches(device, (char *)memory[i] + BYTES - 1));
        assert_false(device->ops->reaches(device, (char *)memory[i] + BYTES));
        device->ops->free(device, memory[i]);
        assert_false(device->ops->reaches(device, memory[i]));
    }
    device->ops->destroy(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_fault_names_its_stage_and_buffer),
                                       cmocka_unit_test(a_result_must_be_written_whole),
                                       cmocka_unit_test(many_allocations_are_told_apart)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
