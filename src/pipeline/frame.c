/* The values of a pipeline's expressions, and the layout of its intermediates. */
#include "pipeline/pipeline.h"

static bool is_point(struct range x) {
    return x.low == x.high;
}

static struct range divide(struct range x, struct range y, bool rounds_up) {
    if (!y.high)
        return (struct range){0, 0};
    uint64_t least = max_u64(y.low, 1);
    uint64_t low = rounds_up ? ceil_div(x.low, y.high) : x.low / y.high;
    return (struct range){y.low ? low : 0, rounds_up ? ceil_div(x.high, least) : x.high / least};
}

static struct range choose(struct range condition, struct range x, struct range y) {
    if (condition.low || !condition.high)
        return condition.low ? x : y;
    return join(x, y);
}

static uint64_t floor_log2(uint64_t x) {
    return 63 - (uint64_t)__builtin_clzll(x | 1);
}

/* Inlined, since a run evaluates every node twice. */
static inline __attribute__((always_inline)) struct range evaluate_node(const struct frame *frame,
                                                                        const struct node *node) {
    struct range x = frame->values[node->x], y = frame->values[node->y];
    switch (node->kind) {
    case NODE_SCALAR: return frame->scalars[node->value];
    case NODE_MULTIPROCESSORS: return frame->multiprocessors;
    case NODE_ADD: return (struct range){saturating_add(x.low, y.low), saturating_add(x.high, y.high)};
    case NODE_SUB: return (struct range){saturating_sub(x.low, y.high), saturating_sub(x.high, y.low)};
    case NODE_MUL: return (struct range){saturating_mul(x.low, y.low), saturating_mul(x.high, y.high)};
    case NODE_DIV: return divide(x, y, false);
    case NODE_CEIL: return divide(x, y, true);
    case NODE_REM:
        if (is_point(x) && is_point(y) && y.low)
            return (struct range){x.low % y.low, x.low % y.low};
        return (struct range){0, min_u64(x.high, saturating_sub(y.high, 1))};
    case NODE_LOG2: return (struct range){floor_log2(x.low), floor_log2(x.high)};
    case NODE_MIN: return (struct range){min_u64(x.low, y.low), min_u64(x.high, y.high)};
    case NODE_MAX: return (struct range){max_u64(x.low, y.low), max_u64(x.high, y.high)};
    case NODE_LT: return (struct range){x.high < y.low, x.low < y.high};
    case NODE_EQ:
        return (struct range){x.high == y.low && x.low == y.high, x.low <= y.high && y.low <= x.high};
    default: return choose(x, y, frame->values[node->z]);
    }
}

struct range frame_apply(const struct frame *frame, const struct node *node) {
    return evaluate_node(frame, node);
}

void frame_evaluate(struct frame *frame, uint32_t first, uint32_t end) {
    const struct node *nodes = frame->pipeline->nodes;
    frame->values[0] = (struct range){0, 0};
    for (uint32_t i = first; i < end; i++) {
        if (nodes[i].kind == NODE_NUMBER) /* first, since it is the commonest and has no operands to load */
            frame->values[i] = (struct range){nodes[i].value, nodes[i].value};
        else if (nodes[i].kind == NODE_INDEX)
            i = node_after(frame->pipeline, i) - 1;
        else if (!nodes[i].roots)
            frame->values[i] = evaluate_node(frame, &nodes[i]);
    }
}

uint64_t frame_buffer_bytes(const struct frame *frame, const struct buffer *buffer) {
    return saturating_mul(frame->values[buffer->extent].high, accy_type_size(buffer->type));
}

uint64_t frame_above(const struct frame *frame, uint64_t intermediates, uint64_t base) {
    EACH_SET_BIT (i, intermediates) {
        const struct area *area = &frame->buffers[i];
        base = max_u64(base, saturating_add(area->address, round_up(area->bytes, WORKSPACE_ALIGNMENT)));
    }
    return base;
}

uint64_t frame_place_intermediates(struct frame *frame, uint64_t base) {
    const accy_pipeline *p = frame->pipeline;
    uint64_t placed = 0;
    for (const uint8_t *i = p->placed; i < p->placed + p->placed_count; i++) {
        const struct buffer *buffer = &p->buffers[*i];
        frame->buffers[*i] =
            (struct area){frame_above(frame, buffer->above, base), frame_buffer_bytes(frame, buffer)};
        placed |= UINT64_C(1) << *i;
    }
    return frame_above(frame, placed, base);
}

accy_status with_slack(uint64_t used, uint64_t *bytes, accy_error *error) {
    if (used >= UINT64_MAX - NOWHERE)
        return fail(error, ACCY_ERR_LIMIT, "the workspace would be larger than memory can be");
    *bytes = used ? used + WORKSPACE_ALIGNMENT - 1 : 0;
    return ACCY_OK;
}

struct area frame_area(const struct frame *frame, uint32_t node) {
    uint64_t skipped = 0;
    const struct node *at = &frame->pipeline->nodes[node];
    if (!at->roots)
        return (struct area){0, 0};
    while (at->kind != NODE_BUFFER) {
        if (at->kind == NODE_SLICE)
            skipped =
                saturating_add(skipped, saturating_mul(frame->values[at->y].low, accy_type_size(at->type)));
        at = &frame->pipeline->nodes[at->kind != NODE_SELECT    ? at->x
                                     : frame->values[at->x].low ? at->y
                                                                : at->z];
    }
    struct area whole = frame->buffers[at->value];
    skipped = min_u64(skipped, whole.bytes);
    return (struct area){whole.address + skipped, whole.bytes - skipped};
}
