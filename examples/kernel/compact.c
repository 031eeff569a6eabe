/* Keeps the odd numbers of an array, in order, in one pass made of accy's blocks. */
#include <accy/blocks.h>
#include <accy/pipeline.h>
#include <stdio.h>

enum { THREADS = 256, ITEMS = 16, N = 1000000, TILES = (N - 1) / (THREADS * ITEMS) + 1 };

/* A warp takes ITEMS stripes of 32 keys, and learns from the look-back where its results go. */
static void keep_odd(accy_builder *b, const accy_instance *instance) {
    accy_val chain = accy_param(b, "chain", ACCY_U64, ACCY_UPDATE), tile = accy_draw_tile(b, chain);
    accy_val warp = accy_fma(b, tile, instance->threads / 32, accy_div(b, accy_thread(b), 32));
    accy_val first = accy_fma(b, warp, 32 * ITEMS, accy_lane(b)), kept = accy_u32(b, 0), through;
    accy_val in = accy_slice(b, accy_param(b, "in", ACCY_U32, ACCY_READ), first), keys[ITEMS], places[ITEMS];
    for (int i = 0; i < ITEMS; i++) {
        keys[i] = accy_u32(b, 0);
        ACCY_GUARD_WITH (b, accy_lt(b, first, N - 32 * i), &keys[i], 1)
            keys[i] = accy_load(b, in, 32 * i);
    }
    for (int i = 0; i < ITEMS; i++) {
        accy_val odd = accy_ballot(b, accy_ne(b, accy_and(b, keys[i], 1), 0));
        places[i] = accy_add(b, kept, accy_popcount(b, accy_and(b, odd, accy_lanes_below(b))));
        kept = accy_add(b, kept, accy_popcount(b, odd));
    }
    accy_val before = accy_look_back(b, NULL, chain, tile, kept, &through);
    accy_val out = accy_slice(b, accy_param(b, "out", ACCY_U32, ACCY_WRITE), before);
    for (int i = 0; i < ITEMS; i++)
        ACCY_GUARD_DO (b, accy_ne(b, accy_and(b, keys[i], 1), 0))
            accy_store(b, out, places[i], keys[i]);
    ACCY_GUARD_DO (b, accy_and(b, accy_eq(b, tile, TILES - 1), accy_eq(b, accy_thread(b), 0)))
        accy_store(b, accy_param(b, "count", ACCY_U32, ACCY_WRITE), 0, through);
}

int main(void) {
    static const accy_family family = {sizeof family, .name = "keep_odd", .body = keep_odd};
    static uint32_t in[N], out[N], count, wrong;
    for (uint32_t i = 0; i < N; i++)
        in[i] = i;
    accy_context *context = NULL;
    accy_registry *registry = NULL;
    accy_error error;
    int failed =
        accy_context_create(NULL, &context, &error) || accy_registry_create(context, &registry, &error);
    accy_pipeline *p = accy_pipeline_create(registry, "example.compact", 1);
    accy_pipeline_buffer(p, ACCY_OPERAND, "in", ACCY_U32, "%d", N);
    accy_pipeline_buffer(p, ACCY_PARTIAL_RESULT, "out", ACCY_U32, "%d", N);
    accy_pipeline_buffer(p, ACCY_RESULT, "count", ACCY_U32, "1");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "chain", ACCY_U64, "%d", ACCY_CHAIN_WORDS(TILES));
    accy_pipeline_fill(p, 0, "chain");
    accy_pipeline_stage(p, &family, ACCY_STRUCT(accy_instance, .threads = THREADS), "chain, grid = %d",
                        TILES);
    accy_pipeline_args args = {sizeof args, .buffer_count = 3, .buffers = (void *[]){in, out, &count}};
    failed = failed || accy_pipeline_run_host(p, &args, &error);
    for (uint32_t i = 0; i < count; i++)
        wrong += out[i] != 2 * i + 1;
    failed ? puts(error.message) : printf("kept %u of %d, %u wrong\n", count, N, wrong);
    accy_registry_destroy(registry);
    accy_context_destroy(context);
    return failed || count != N / 2 || wrong;
}
