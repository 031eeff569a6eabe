/* The tile sort of a Gaussian-splat renderer. Each frame scans the splats' tile counts, writes a pair of
 * (tile and depth, splat) for each tile that a splat covers, and sorts the pairs. The number of pairs stays
 * in device memory, so a frame only enqueues work. */
#include <accy/pipeline.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { SPLATS = 3000, CAPACITY = 16384, TILES = 8160, KEY_BITS = 32 + 13, FRAMES = 3 };

/* Everything that lives on the device, in one allocation. */
struct frame {
    int32_t counts[SPLATS]; /* a splat covers this many tiles, from its first tile on */
    uint32_t first_tiles[SPLATS];
    float depths[SPLATS];
    int64_t offsets[SPLATS], total;
    uint64_t keys[CAPACITY];
    uint32_t splats[CAPACITY], status;
};

struct renderer {
    accy_context *context;
    accy_registry *registry;
    accy_plan *scan, *sort;
    accy_pipeline *emit;
    struct frame *device;
    void *workspace;
    uint64_t workspace_bytes;
};

static accy_error error;

static void check(accy_status status) {
    if (status) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

/* A renderer would have this kernel already. Depths are positive, so their bits are in their order. */
static void emit_pairs(accy_builder *b, const accy_instance *instance) {
    accy_val splat = accy_add(b, accy_mul(b, accy_block(b), instance->threads), accy_thread(b));
    ACCY_GUARD_DO (b, accy_lt(b, splat, accy_param(b, "n", ACCY_U32, ACCY_SCALAR))) {
        accy_val count = accy_load(b, accy_param(b, "counts", ACCY_I32, ACCY_READ), splat);
        accy_val tile = accy_load(b, accy_param(b, "first_tiles", ACCY_U32, ACCY_READ), splat);
        accy_val depth = accy_load(b, accy_param(b, "depths", ACCY_F32, ACCY_READ), splat);
        accy_val first = accy_load(b, accy_param(b, "offsets", ACCY_I64, ACCY_READ), splat);
        accy_val end = accy_min(b, accy_add(b, first, accy_cast(b, ACCY_I64, count)), CAPACITY);
        accy_val key = accy_or(b, accy_shl(b, accy_cast(b, ACCY_U64, tile), 32),
                               accy_cast(b, ACCY_U64, accy_bitcast(b, ACCY_U32, depth)));
        ACCY_FOLD (b, pair, first, end, 1, &key, 1) {
            accy_store(b, accy_param(b, "keys", ACCY_U64, ACCY_WRITE), pair, key);
            accy_store(b, accy_param(b, "splats", ACCY_U32, ACCY_WRITE), pair, splat);
            key = accy_add(b, key, accy_u64(b, UINT64_C(1) << 32));
        }
    }
}

static accy_pipeline *emit_pipeline(accy_registry *registry) {
    static const accy_family family = {sizeof family, .name = "emit_pairs", .body = emit_pairs,
                                       .extent = "n"};
    accy_pipeline *p = accy_pipeline_create(registry, "splats.emit", 1);
    accy_pipeline_define(p, "n", "%d", SPLATS);
    accy_pipeline_buffer(p, ACCY_OPERAND, "counts", ACCY_I32, "n");
    accy_pipeline_buffer(p, ACCY_OPERAND, "first_tiles", ACCY_U32, "n");
    accy_pipeline_buffer(p, ACCY_OPERAND, "depths", ACCY_F32, "n");
    accy_pipeline_buffer(p, ACCY_OPERAND, "offsets", ACCY_I64, "n");
    accy_pipeline_buffer(p, ACCY_PARTIAL_RESULT, "keys", ACCY_U64, "%d", CAPACITY);
    accy_pipeline_buffer(p, ACCY_PARTIAL_RESULT, "splats", ACCY_U32, "%d", CAPACITY);
    accy_pipeline_stage(p, &family, NULL, "n");
    return p;
}

/* Compiles the plan's kernels, and widens the workspace that the plans take turns in. */
static accy_plan *prepared_plan(struct renderer *r, const accy_problem *problem, uint64_t n) {
    accy_plan *plan = NULL;
    uint64_t bytes = 0;
    check(accy_plan_create(r->context, problem, &plan, &error));
    check(accy_plan_prepare(plan, ACCY_STRUCT(accy_args, .n = n), &error));
    check(accy_plan_workspace(plan, ACCY_STRUCT(accy_args, .n = n), &bytes, &error));
    r->workspace_bytes = bytes > r->workspace_bytes ? bytes : r->workspace_bytes;
    return plan;
}

static void open_renderer(struct renderer *r) {
    const accy_key count = {sizeof count, ACCY_I32};
    const accy_problem scan = {sizeof scan, ACCY_SCAN, &count, .flags = ACCY_EXCLUSIVE | ACCY_TOTALS,
                               .result_type = ACCY_I64};
    const accy_key key = {sizeof key, ACCY_U64, .has_bits = 1, .end_bit = KEY_BITS};
    const accy_problem sort = {
        sizeof sort, ACCY_SORT, &key, .flags = ACCY_IN_PLACE, .value_bytes = 4, .count_type = ACCY_I64};
    void *memory = NULL;
    check(accy_context_create(NULL, &r->context, &error));
    check(accy_registry_create(r->context, &r->registry, &error));
    r->scan = prepared_plan(r, &scan, SPLATS);
    r->sort = prepared_plan(r, &sort, CAPACITY);
    r->emit = emit_pipeline(r->registry);
    check(accy_pipeline_prepare(r->emit, &(accy_pipeline_args){.size = sizeof(accy_pipeline_args)}, &error));
    check(accy_alloc(r->context, r->workspace_bytes, &r->workspace, &error));
    check(accy_alloc(r->context, sizeof *r->device, &memory, &error));
    r->device = memory;
}

static void close_renderer(struct renderer *r) {
    accy_free(r->context, r->device);
    accy_free(r->context, r->workspace);
    accy_plan_destroy(r->scan);
    accy_plan_destroy(r->sort);
    accy_registry_destroy(r->registry);
    accy_context_destroy(r->context);
}

static void enqueue_frame(const struct renderer *r) {
    struct frame *f = r->device;
    accy_args scan = {sizeof scan,
                      .n = SPLATS,
                      .keys = ACCY_STRUCT(accy_column, .in = f->counts, .out = f->offsets),
                      .totals = &f->total,
                      .workspace = r->workspace,
                      .workspace_bytes = r->workspace_bytes};
    void *const buffers[] = {f->counts, f->first_tiles, f->depths, f->offsets, f->keys, f->splats};
    accy_args sort = {sizeof sort,
                      .n = CAPACITY,
                      .keys = ACCY_STRUCT(accy_column, .in = f->keys),
                      .values_in = f->splats,
                      .count = &f->total,
                      .status = &f->status,
                      .workspace = r->workspace,
                      .workspace_bytes = r->workspace_bytes};
    check(accy_plan_run(r->scan, &scan, &error));
    check(accy_pipeline_run(r->emit, ACCY_STRUCT(accy_pipeline_args, .buffer_count = 6, .buffers = buffers),
                            &error));
    check(accy_plan_run(r->sort, &sort, &error));
}

/* Nothing is in view in frame 0, and frame 2 has more pairs than fit. Gives their number. */
static int64_t make_scene(struct frame *f, uint32_t number) {
    int64_t total = 0;
    for (uint32_t i = 0; i < SPLATS; i++) {
        uint32_t random = (i + number) * 2654435761u;
        total += f->counts[i] = (int32_t)((random >> 8) % (7 * number + 1));
        f->first_tiles[i] = (random >> 12) % (TILES / 100) * 100;
        f->depths[i] = 1 + (float)(random >> 28);
    }
    return total;
}

/* Pairs of equal depth must stay in the order of their splats, or the image would flicker. */
static int is_drawable(const struct frame *f, int64_t total) {
    int right = f->total == total && f->status == (total > CAPACITY ? ACCY_BAD_COUNT : 0);
    for (int64_t i = 0; right && i < total && i < CAPACITY; i++) {
        uint32_t splat = f->splats[i];
        right =
            splat < SPLATS && (f->keys[i] >> 32) - f->first_tiles[splat] < (uint64_t)f->counts[splat] &&
            (!i || f->keys[i - 1] < f->keys[i] || (f->keys[i - 1] == f->keys[i] && f->splats[i - 1] < splat));
    }
    return right;
}

int main(void) {
    static struct frame frame;
    struct renderer r = {0};
    int right = 1;
    open_renderer(&r);
    for (uint32_t number = 0; right && number < FRAMES; number++) {
        int64_t total = make_scene(&frame, number);
        check(accy_upload(r.context, r.device, &frame, sizeof frame, NULL, &error));
        enqueue_frame(&r);
        check(accy_download(r.context, &frame, r.device, sizeof frame, NULL, &error)); /* only to check it */
        right = is_drawable(&frame, total);
        printf("frame %" PRIu32 ": %" PRId64 " pairs%s, %s\n", number, frame.total,
               frame.status & ACCY_BAD_COUNT ? " cut to the capacity" : "", right ? "in order" : "WRONG");
    }
    close_renderer(&r);
    return !right;
}
