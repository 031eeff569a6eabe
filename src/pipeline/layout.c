/* Which intermediates share space in the workspace. */
#include "pipeline/pipeline.h"

static uint64_t living_within(const accy_pipeline *p, uint32_t first, uint32_t last) {
    uint64_t living = 0;
    for (uint32_t i = 0; i < p->buffer_count; i++) {
        const struct buffer *buffer = &p->buffers[i];
        if (buffer->role == ACCY_INTERMEDIATE && buffer->first_step <= last && first <= buffer->last_step)
            living |= UINT64_C(1) << i;
    }
    return living;
}

/* The workspace is built up in layers. Each takes, in the order of their declaration, the intermediates that
 * meet none of those already in it. */
void pipeline_lay_out(accy_pipeline *p) {
    uint64_t waiting = living_within(p, 0, p->step_count), below = 0;
    while (waiting) {
        uint64_t layer = 0;
        EACH_SET_BIT (i, waiting) {
            struct buffer *buffer = &p->buffers[i];
            uint64_t met = living_within(p, buffer->first_step, buffer->last_step);
            if (met & layer)
                continue;
            layer |= UINT64_C(1) << i;
            buffer->above = met & below;
            p->steps[buffer->first_step].born |= UINT64_C(1) << i;
            p->placed[p->placed_count++] = (uint8_t)i;
        }
        below |= layer;
        waiting &= ~layer;
    }
    for (uint32_t at = 0; at < p->step_count; at++)
        p->steps[at].living = living_within(p, at, at);
}
