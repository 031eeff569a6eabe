/* Checks what a caller passes to a pipeline. */
#include "pipeline/pipeline.h"

#include <inttypes.h>
#include <stdlib.h>

accy_status pipeline_enter(accy_pipeline *p, struct device **device, accy_error *error) {
    TRY(pipeline_seal(p, error));
    if (!(*device = p->registry->device))
        return fail(error, ACCY_ERR_ARGUMENT,
                    "it was made without a context, so it cannot be prepared or run");
    return (*device)->ops->enter(*device, error);
}

accy_status read_arguments(accy_pipeline *p, const accy_pipeline_args *theirs, accy_pipeline_args *args,
                           accy_error *error) {
    TRY(pipeline_seal(p, error));
    TRY(read_sized(args, sizeof *args, theirs, "accy_pipeline_args", error));
    uint32_t given = args->scalars ? args->scalar_count : 0;
    if (given != p->scalar_count)
        return fail(error, ACCY_ERR_ARGUMENT, "%s takes %u scalars, not %u", p->target, p->scalar_count,
                    given);
    return ACCY_OK;
}

accy_status read_scalars(accy_pipeline *p, const accy_pipeline_args *theirs, const struct device *device,
                         accy_pipeline_args *args, struct frame *frame, accy_error *error) {
    TRY(read_arguments(p, theirs, args, error));
    uint64_t count = device ? min_u64(device->info.multiprocessors, MAX_MULTIPROCESSORS) : 0;
    frame->pipeline = p;
    frame->computed = 0;
    frame->multiprocessors = device ? (struct range){count, count} : (struct range){1, MAX_MULTIPROCESSORS};
    for (uint32_t i = 0; i < p->scalar_count; i++)
        frame->scalars[i] = (struct range){args->scalars[i], args->scalars[i]};
    return ACCY_OK;
}

accy_status check_requirement(const struct frame *frame, const struct step *step, accy_error *error) {
    if (frame->values[step->node].low)
        return ACCY_OK;
    const accy_pipeline *p = frame->pipeline;
    bool tested[MAX_NODES] = {false};
    struct text scalars = {0};
    tested[step->node] = true;
    for (const struct node *node = &p->nodes[step->node]; node > p->nodes; node--)
        if (tested[node - p->nodes])
            tested[node->x] = tested[node->y] = tested[node->z] = true;
    for (uint32_t i = 1; i <= step->node; i++)
        if (tested[i] && p->nodes[i].kind == NODE_SCALAR)
            text_printf(&scalars, "%s%s = %" PRIu64, scalars.length ? ", " : ": ",
                        p->scalars[p->nodes[i].value], frame->values[i].low);
    accy_status status = fail(error, step->refusal ? step->refusal : ACCY_ERR_LIMIT, "%s%s", step->text,
                              scalars.length ? scalars.data : "");
    free(scalars.data);
    return status;
}

static bool overlap(struct area x, struct area y) {
    return x.bytes && y.bytes && x.address < y.address + y.bytes && y.address < x.address + x.bytes;
}

static bool may_be(const accy_pipeline *p, const struct buffer *result, const struct buffer *operand) {
    return result->role == ACCY_RESULT && operand->role == ACCY_OPERAND &&
           (!p->strict || (result->twin && same_text(result->twin, operand->name)));
}

static accy_status check_pair(const struct frame *frame, uint32_t i, uint32_t j, accy_error *error) {
    const accy_pipeline *p = frame->pipeline;
    const struct buffer *buffer = &p->buffers[i], *other = &p->buffers[j];
    bool same = frame->buffers[i].address == frame->buffers[j].address;
    if (!same && p->strict && buffer->twin && frame->buffers[i].bytes && may_be(p, buffer, other))
        return fail(error, ACCY_ERR_ARGUMENT, "in place, %s must be %s", buffer->name, other->name);
    if (!overlap(frame->buffers[i], frame->buffers[j]) || (same && may_be(p, buffer, other)))
        return ACCY_OK;
    return fail(error, ACCY_ERR_ARGUMENT, "%s overlaps %s%s", buffer->name, other->name,
                same && other->role == ACCY_OPERAND ? ", and the work is not ACCY_IN_PLACE on them" : "");
}

accy_status check_overlaps(const struct frame *frame, accy_error *error) {
    const accy_pipeline *p = frame->pipeline;
    for (uint32_t i = 0; i < p->buffer_count; i++)
        for (uint32_t j = 0; p->buffers[i].role == ACCY_RESULT && j < p->buffer_count; j++)
            if (p->buffers[j].role == ACCY_OPERAND || (p->buffers[j].role == ACCY_RESULT && j < i))
                TRY(check_pair(frame, i, j, error));
    return ACCY_OK;
}

static accy_status check_pointer(const struct buffer *buffer, struct area area, struct device *device,
                                 accy_error *error) {
    uint32_t size = accy_type_size(buffer->type);
    if (!area.address)
        return fail(error, ACCY_ERR_ARGUMENT, "%s is NULL, and must hold %" PRIu64 " bytes", buffer->name,
                    area.bytes);
    if (saturating_add(area.address, area.bytes) == UINT64_MAX)
        return fail(error, ACCY_ERR_LIMIT, "%s would be larger than memory can be", buffer->name);
    if (device && area.address % size)
        return fail(error, ACCY_ERR_ARGUMENT, "%s is not aligned to %u bytes", buffer->name, size);
    if (device && !device->ops->reaches(device, (void *)(uintptr_t)area.address))
        return fail(error, ACCY_ERR_NO_DEVICE, "%s is not from accy_alloc, and the context has no GPU",
                    buffer->name);
    return ACCY_OK;
}

accy_status read_buffers(const accy_pipeline_args *args, struct device *device, struct frame *frame,
                         accy_error *error) {
    const accy_pipeline *p = frame->pipeline;
    uint32_t given = args->buffers ? args->buffer_count : 0, wanted = 0;
    for (uint32_t i = 0; i < p->buffer_count; i++)
        wanted += p->buffers[i].role != ACCY_INTERMEDIATE;
    if (given != wanted)
        return fail(error, ACCY_ERR_ARGUMENT, "%s takes %u buffers, not %u", p->target, wanted, given);
    frame_evaluate(frame, 1, p->node_count);
    /* The buffers' extents mean nothing for a shape that is refused. */
    for (const struct step *step = p->steps; step < p->steps + p->step_count && step->kind == STEP_REQUIRE;
         step++)
        TRY(check_requirement(frame, step, error));
    struct area workspace = {(uintptr_t)args->workspace, args->workspace ? args->workspace_bytes : 0};
    for (uint32_t i = 0, next = 0; i < p->buffer_count && next < given; i++) {
        if (p->buffers[i].role == ACCY_INTERMEDIATE)
            continue;
        frame->buffers[i] =
            (struct area){(uintptr_t)args->buffers[next++], frame_buffer_bytes(frame, &p->buffers[i])};
        if (frame->buffers[i].bytes)
            TRY(check_pointer(&p->buffers[i], frame->buffers[i], device, error));
        if (overlap(frame->buffers[i], workspace))
            return fail(error, ACCY_ERR_ARGUMENT, "%s overlaps the workspace", p->buffers[i].name);
    }
    return check_overlaps(frame, error);
}

accy_status accy_pipeline_describe(accy_pipeline *p, accy_pipeline_info *info, accy_error *error) {
    TRY(pipeline_seal(p, error));
    accy_pipeline_info ours = {
        .version = p->version, p->target, p->scalars, p->scalar_count, p->buffer_count};
    for (uint32_t i = 0; i < p->step_count; i++)
        ours.stage_count += is_stage(&p->steps[i]);
    return write_sized(info, &ours, sizeof ours, "accy_pipeline_info", error);
}

accy_status accy_pipeline_describe_buffer(accy_pipeline *p, uint32_t index, const accy_pipeline_args *args,
                                          accy_buffer_info *info, accy_error *error) {
    TRY(pipeline_seal(p, error));
    if (index >= p->buffer_count)
        return fail(error, ACCY_ERR_ARGUMENT, "%s has %u buffers, so there is no buffer %u", p->target,
                    p->buffer_count, index);
    const struct buffer *buffer = &p->buffers[index];
    accy_buffer_info ours = {.role = buffer->role, .type = buffer->type, .name = buffer->name};
    if (args) {
        accy_pipeline_args given;
        struct frame frame;
        TRY(read_scalars(p, args, p->registry->device, &given, &frame, error));
        frame_evaluate(&frame, 1, p->node_count);
        ours.extent = frame.values[buffer->extent].high;
    }
    return write_sized(info, &ours, sizeof ours, "accy_buffer_info", error);
}
