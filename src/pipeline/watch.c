/* What the oracle needs to know of a pipeline, in order to report on it in the user's words. */
#include "pipeline/pipeline.h"

#include <inttypes.h>

const char *frame_buffer_name(const struct frame *frame, uint32_t node, uint64_t address) {
    const accy_pipeline *p = frame->pipeline;
    EACH_SET_BIT (i, p->nodes[node].roots)
        if (is_power_of_two(p->nodes[node].roots) ||
            address - frame->buffers[i].address < frame->buffers[i].bytes)
            return p->buffers[i].name;
    return NULL;
}

static void *start_of(const struct frame *frame, uint32_t i) {
    return (void *)(uintptr_t)frame->buffers[i].address;
}

static bool is_result(const struct frame *frame, uint32_t i) {
    return frame->pipeline->buffers[i].role == ACCY_RESULT && frame->buffers[i].bytes;
}

/* accy's own operations say in their documents what they leave unwritten. */
static bool may_be_partial(const struct frame *frame, uint32_t i) {
    return frame->pipeline->buffers[i].partial || is_accys_own(frame->pipeline);
}

static bool is_in_place(const struct frame *frame, uint32_t result) {
    for (uint32_t i = 0; i < frame->pipeline->buffer_count; i++)
        if (frame->pipeline->buffers[i].role == ACCY_OPERAND && start_of(frame, i) == start_of(frame, result))
            return true;
    return false;
}

accy_status watch_results(struct device *device, const struct frame *frame, accy_error *error) {
    for (uint32_t i = 0; device->ops->watch && i < frame->pipeline->buffer_count; i++)
        if (is_result(frame, i) && !may_be_partial(frame, i) && !is_in_place(frame, i))
            TRY(device->ops->watch(device, start_of(frame, i), frame->buffers[i].bytes, error));
    return ACCY_OK;
}

void excuse_results(struct device *device, const struct frame *callee) {
    for (uint32_t i = 0; device->ops->watch && i < callee->pipeline->buffer_count; i++)
        if (is_result(callee, i) && may_be_partial(callee, i))
            (void)device->ops->settle(device, start_of(callee, i), callee->buffers[i].bytes);
}

accy_status check_watched_results(struct device *device, const struct frame *frame, accy_error *error) {
    const accy_pipeline *p = frame->pipeline;
    for (uint32_t i = 0; device->ops->watch && i < p->buffer_count; i++) {
        uint64_t bytes = frame->buffers[i].bytes;
        uint64_t gap = is_result(frame, i) ? device->ops->settle(device, start_of(frame, i), bytes) : bytes;
        if (gap < bytes)
            return fail(error, ACCY_ERR_FAULT,
                        "%s: %s[%" PRIu64
                        "] is left unwritten; if that is meant, declare it ACCY_PARTIAL_RESULT",
                        p->target, p->buffers[i].name, gap / accy_type_size(p->buffers[i].type));
    }
    return ACCY_OK;
}
