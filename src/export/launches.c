/* One run as a flat list. The executor walks it with made-up addresses, whose top byte tells the buffer. */
#include "export/export.h"

#include <inttypes.h>

enum { OFFSET_WIDTH = 56 };

struct listing {
    struct bundle *bundle;
    uint32_t workspace; /* its position among the buffers */
    uint64_t count;
};

static void write_place(const struct listing *listing, uint64_t address) {
    uint64_t buffer = address >= NOWHERE ? listing->workspace : (address >> OFFSET_WIDTH) - 1;
    uint64_t offset = address >= NOWHERE ? address - NOWHERE : address & low_bits(OFFSET_WIDTH);
    text_printf(&listing->bundle->launches, "{\"buffer\": %" PRIu64 ", \"offset\": %" PRIu64 "}", buffer,
                offset);
}

static accy_status list_stage(void *user, const struct stage *stage, accy_error *error) {
    struct listing *listing = user;
    struct text *out = &listing->bundle->launches;
    next_line(out, listing->count++ == 0, 4);
    if (!stage->artifact) {
        text_put(out, "{\"fill\": ");
        write_place(listing, stage->args->value);
        text_printf(out, ", \"byte\": %u, \"bytes\": %" PRIu64 "}", stage->byte, stage->args->bytes);
        return ACCY_OK;
    }
    TRY(bundle_add_artifact(listing->bundle, stage->artifact, error));
    const accy_kernel *kernel = stage->artifact->kernel;
    text_printf(out, "{\"launch\": %u, \"grid\": %u, \"arguments\": [",
                position_of(listing->bundle, stage->artifact->serial), stage->blocks);
    for (uint32_t i = 0; i < kernel->param_count; i++) {
        text_put(out, i ? ", " : "");
        if (kernel->params[i].access && stage->args[i].value)
            write_place(listing, stage->args[i].value);
        else
            text_number(out, stage->args[i].value);
    }
    text_put(out, "]}");
    return ACCY_OK;
}

/* Gives each operand and result its address, and counts them. */
static accy_status list_buffers(struct text *out, const struct frame *frame, void **addresses,
                                uint16_t *count, accy_error *error) {
    const accy_pipeline *p = frame->pipeline;
    const struct buffer *buffer = NULL;
    for (; (buffer = listed_buffer(p, *count)) && buffer->role != ACCY_INTERMEDIATE; ++*count) {
        uint64_t bytes = frame_buffer_bytes(frame, buffer);
        uint32_t home = buffer->twin ? 0 : *count;
        if (bytes >> OFFSET_WIDTH)
            return fail(error, ACCY_ERR_LIMIT, "%s would be larger than memory can be", buffer->name);
        while (buffer->twin && !same_text(listed_buffer(p, home)->name, buffer->twin))
            home++;
        addresses[*count] = (void *)((uintptr_t)(home + 1) << OFFSET_WIDTH);
        next_line(out, *count == 0, 4);
        begin_buffer(out, buffer);
        text_printf(out, ", \"bytes\": %" PRIu64 "}", bytes);
    }
    return ACCY_OK;
}

accy_status bundle_add_run(struct bundle *bundle, accy_pipeline *p, const accy_pipeline_args *shape,
                           uint32_t multiprocessors, accy_error *error) {
    struct text *out = &bundle->launches;
    void *addresses[MAX_BUFFERS];
    accy_pipeline_args args;
    struct frame frame;
    TRY(accy_pipeline_validate(p, error));
    TRY(read_scalars(p, shape, NULL, &args, &frame, error));
    frame.multiprocessors.low = frame.multiprocessors.high = min_u64(multiprocessors, MAX_MULTIPROCESSORS);
    frame_evaluate(&frame, 1, p->node_count);
    text_printf(out, "\"multiprocessors\": %u,\n  \"scalars\": {", multiprocessors);
    for (uint32_t i = 0; i < p->scalar_count; i++)
        text_printf(out, "%s\"%s\": %" PRIu64, i ? ", " : "", p->scalars[i], args.scalars[i]);
    text_put(out, "},\n  \"buffers\": [");
    args = (accy_pipeline_args){sizeof args, .buffers = addresses};
    TRY(list_buffers(out, &frame, addresses, &args.buffer_count, error));
    TRY(read_buffers(&args, NULL, &frame, error));

    struct listing listing = {bundle, args.buffer_count};
    uint64_t bytes = 0;
    TRY(pipeline_rehearse(&frame, bundle->policy, &(struct observer){0}, &bytes, error));
    next_line(out, !args.buffer_count, 4);
    text_printf(out,
                "{\"name\": \"workspace\", \"role\": \"intermediate\", \"type\": \"u8\", \"bytes\": %" PRIu64
                "}\n  ],\n  \"launches\": [",
                bytes);
    TRY(pipeline_rehearse(&frame, bundle->policy, &(struct observer){list_stage, .user = &listing}, &bytes,
                          error));
    text_put(out, "\n  ]");
    return ACCY_OK;
}
