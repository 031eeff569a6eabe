/* A family of your own, a histogram of bytes, run on the oracle and then on a GPU if there is one. */
#include <accy/pipeline.h>
#include <stdio.h>
#include <string.h>

enum { BINS = 256, THREADS = 128, ITEMS = 16, N = 100000 };

/* Each block counts its tile in shared memory, then adds those counts to the result. */
static void histogram_body(accy_builder *b, const accy_instance *instance) {
    accy_val counts = accy_param(b, "counts", ACCY_U32, ACCY_UPDATE);
    accy_val bytes = accy_param(b, "bytes", ACCY_U8, ACCY_READ);
    accy_val n = accy_param(b, "n", ACCY_U64, ACCY_SCALAR);
    accy_val bins = accy_shared(b, "bins", ACCY_U32, BINS);
    accy_val thread = accy_thread(b);

    ACCY_FOLD (b, bin, thread, BINS, instance->threads, NULL, 0) {
        accy_store(b, bins, bin, 0);
    }
    accy_barrier(b); /* No thread counts before all bins are zero. */

    accy_val tile = accy_mul(b, accy_cast(b, ACCY_U64, accy_block(b)), instance->threads * instance->items);
    accy_val first = accy_add(b, tile, accy_cast(b, ACCY_U64, thread));
    for (uint32_t item = 0; item < instance->items; item++) {
        accy_val i = accy_add(b, first, item * instance->threads);
        ACCY_GUARD_DO (b, accy_lt(b, i, n)) {
            accy_atomic(b, ACCY_ATOMIC_ADD, bins, accy_load(b, bytes, i), 1);
        }
    }
    accy_barrier(b); /* No thread reads a bin before all have counted. */

    ACCY_FOLD (b, bin, thread, BINS, instance->threads, NULL, 0) {
        accy_atomic(b, ACCY_ATOMIC_ADD, counts, bin, accy_load(b, bins, bin));
    }
}

static const accy_family histogram_family = {
    .size = sizeof(accy_family),
    .group = "example",
    .name = "histogram",
    .body = histogram_body,
    .extent = "n",
    .flags = ACCY_TAKES_ITEMS,
};

static accy_pipeline *describe_histogram(accy_registry *registry) {
    accy_pipeline *p = accy_pipeline_create(registry, "example.histogram", 1);
    accy_pipeline_scalar(p, "n");
    accy_pipeline_buffer(p, ACCY_OPERAND, "bytes", ACCY_U8, "n");
    accy_pipeline_buffer(p, ACCY_RESULT, "counts", ACCY_U32, "%d", BINS);
    accy_pipeline_fill(p, 0, "counts");
    accy_pipeline_stage(p, &histogram_family, ACCY_STRUCT(accy_instance, .threads = THREADS, .items = ITEMS),
                        "counts, bytes, n");
    return p;
}

static accy_status count_on(accy_device device, void *bytes, void *counts, accy_error *error) {
    accy_context_options options = {.size = sizeof options, .device = device, .oracle_seed = 1};
    accy_pipeline_args args = {.size = sizeof args,
                               .scalar_count = 1,
                               .scalars = (uint64_t[]){N},
                               .buffer_count = 2,
                               .buffers = (void *[]){bytes, counts}};
    accy_context *context = NULL;
    accy_registry *registry = NULL;
    accy_status status = accy_context_create(&options, &context, error);
    if (!status)
        status = accy_registry_create(context, &registry, error);
    if (!status)
        status = accy_pipeline_run_host(describe_histogram(registry), &args, error);
    accy_registry_destroy(registry);
    accy_context_destroy(context);
    return status;
}

/* Gives 0 unless the device fails or miscounts. */
static int try_device(accy_device device, const char *name) {
    static uint8_t bytes[N];
    uint32_t counts[BINS], expected[BINS] = {0};
    for (uint32_t i = 0; i < N; i++)
        expected[bytes[i] = (uint8_t)(i * i / 7)]++;

    accy_error error;
    accy_status status = count_on(device, bytes, counts, &error);
    if (status) {
        printf("%s: %s%s\n", name, status == ACCY_ERR_NO_DEVICE ? "skipped: " : "", error.message);
        return status != ACCY_ERR_NO_DEVICE;
    }
    int wrong = memcmp(counts, expected, sizeof counts) != 0;
    printf("%s: %d bytes counted %s\n", name, N, wrong ? "wrongly" : "correctly");
    return wrong;
}

int main(void) {
    return try_device(ACCY_DEVICE_ORACLE, "oracle") || try_device(ACCY_DEVICE_CUDA, "GPU");
}
