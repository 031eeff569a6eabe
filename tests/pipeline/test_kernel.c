/* A user's kernel through the whole stack: builder, registry, pipeline and device. */
#include "families/blocks/collective.h"
#include "support.h"

static void tile_sums_body(accy_builder *b, const accy_instance *instance) {
    accy_val dst = accy_param(b, "dst", instance->type, ACCY_WRITE);
    accy_val src = accy_param(b, "src", instance->type, ACCY_READ);
    accy_val n = accy_param(b, "n", ACCY_U32, ACCY_SCALAR);
    accy_val i = accy_fma(b, accy_block(b), instance->threads, accy_thread(b));
    accy_val value = accy_const(b, instance->type, 0);
    ACCY_GUARD_WITH (b, accy_lt(b, i, n), &value, 1) {
        ACCY_FOLD (b, trip, 0, accy_and(b, i, 3), 1, &value, 1) {
            value = accy_add(b, value, accy_load_as(b, src, i, ACCY_READ_ONLY));
        }
    }
    accy_val sum = block_exclusive_sum(b, value, accy_shared(b, "totals", instance->type, 32), NULL);
    ACCY_GUARD_DO (b, accy_lt(b, i, n)) {
        accy_store(b, dst, i, sum);
    }
}

static const accy_family tile_sums = {sizeof tile_sums,    1,
                                      .name = "tile_sums", .body = tile_sums_body,
                                      .extent = "n",       .flags = ACCY_TAKES_TYPE};

static void guards_folds_and_warp_operations_run(void **state) {
    (void)state;
    enum { N = 300, THREADS = 96 };
    static const accy_type types[] = {ACCY_U32, ACCY_I64, ACCY_F32};
    for (size_t t = 0; t < COUNT(types); t++) {
        uint64_t src[N], dst[N];
        for (uint64_t i = 0; i < N; i++)
            set_element_bits(src, types[t], i, double_to_bits(types[t], (double)i));
        accy_registry *registry = NULL;
        assert_ok(accy_registry_create(context, &registry, &error));
        accy_pipeline *p = accy_pipeline_create(registry, "test", 1);
        accy_pipeline_scalar(p, "n");
        accy_pipeline_buffer(p, ACCY_OPERAND, "src", types[t], "n");
        accy_pipeline_buffer(p, ACCY_RESULT, "dst", types[t], "n");
        accy_pipeline_stage(p, &tile_sums, ACCY_STRUCT(accy_instance, .threads = THREADS, .type = types[t]),
                            "");
        assert_ok(accy_pipeline_validate(p, &error));
        assert_ok(accy_pipeline_run_host(
            p, ACCY_STRUCT(accy_pipeline_args, 1, 2, (uint64_t[]){N}, (void *[]){src, dst}), &error));
        for (uint64_t i = 0, sum = 0; i < N; sum += i * (i & 3), i++) {
            sum = i % THREADS ? sum : 0;
            assert_int_equal(element_bits(dst, types[t], i), double_to_bits(types[t], (double)sum));
        }
        accy_registry_destroy(registry);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(guards_folds_and_warp_operations_run)};
    return RUN_ON_DEVICE(tests);
}
