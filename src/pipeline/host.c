/* Runs a pipeline on host arrays, through copies on the device. */
#include "pipeline/pipeline.h"

#include <stdlib.h>

struct mirror {
    void *host;
    uint64_t bytes;
    bool is_operand, uploads, downloads;
    void *device;
    void *staged; /* where the download goes first, or NULL */
};

struct mirrors {
    struct mirror of[MAX_BUFFERS];
    uint32_t count;
    uint8_t of_argument[MAX_BUFFERS];
    const struct mirror *status;
    bool collects;
};

/* Buffers at one address share a mirror, so that work in place stays in place. */
static void plan_mirrors(const struct frame *frame, struct mirrors *mirrors) {
    const accy_pipeline *p = frame->pipeline;
    for (uint32_t i = 0, argument = 0; i < p->buffer_count; i++) {
        accy_role role = p->buffers[i].role;
        if (role == ACCY_INTERMEDIATE)
            continue;
        void *host = frame->buffers[i].bytes ? (void *)(uintptr_t)frame->buffers[i].address : NULL;
        uint32_t at = 0;
        while (at < mirrors->count && mirrors->of[at].host != host)
            at++;
        struct mirror *mirror = &mirrors->of[at];
        mirrors->count += at == mirrors->count;
        mirrors->of_argument[argument++] = (uint8_t)at;
        mirror->host = host;
        mirror->bytes = max_u64(mirror->bytes, frame->buffers[i].bytes);
        mirror->is_operand |= role == ACCY_OPERAND;
        mirror->uploads |=
            host && !p->buffers[i].optional && (role == ACCY_OPERAND || !p->writes_whole_results);
        mirror->downloads |= host && role == ACCY_RESULT && !p->buffers[i].optional;
        if (host && p->buffers[i].optional)
            mirrors->status = mirror;
        mirrors->collects |= p->buffers[i].collects;
    }
}

/* Operands that are overwritten change together or not at all: keys without their values would be lost. */
static accy_status stage_overwrites(struct mirrors *mirrors, accy_error *error) {
    uint32_t downloads = 0;
    for (uint32_t i = 0; i < mirrors->count; i++)
        downloads += mirrors->of[i].downloads;
    for (struct mirror *m = mirrors->of; downloads > 1 && m < mirrors->of + mirrors->count; m++)
        if (m->is_operand && m->downloads && !(m->staged = malloc(m->bytes)))
            return out_of_memory(error);
    return ACCY_OK;
}

accy_status status_error(uint32_t bits, accy_error *error) {
    if (bits & ACCY_BAD_OFFSETS)
        return fail(error, ACCY_ERR_ARGUMENT,
                    "a segment or a string ends before it begins, leaves the buffer or overlaps others");
    if (bits & ACCY_BAD_COUNT)
        return fail(error, ACCY_ERR_ARGUMENT,
                    "the count is negative, or above n, or for segments above rows");
    if (bits & ACCY_BAD_POSITION)
        return fail(error, ACCY_ERR_ARGUMENT, "a position is negative, or not below n");
    if (bits & ACCY_BAD_RANK)
        return fail(error, ACCY_ERR_ARGUMENT, "a rank is negative, or not below n");
    if (bits & ACCY_BAD_K)
        return fail(error, ACCY_ERR_ARGUMENT, "a row's k is negative, or above k");
    return bits ? fail(error, ACCY_ERR_LIMIT, "a segment is too long for the structure that was forced")
                : ACCY_OK;
}

static accy_status check_status(struct device *device, const struct mirrors *mirrors, void *stream,
                                accy_error *error) {
    uint32_t bits = 0, *word = mirrors->status->host;
    TRY(device->ops->copy(device, COPY_TO_HOST, &bits, mirrors->status->device, sizeof bits, stream, error));
    TRY(device->ops->synchronize(device, stream, error));
    *word = mirrors->collects ? *word | bits : bits;
    return status_error(bits, error);
}

static accy_status run_mirrored(accy_pipeline *p, struct device *device, accy_pipeline_args args,
                                struct mirrors *mirrors, accy_error *error) {
    const struct mirror *end = mirrors->of + mirrors->count;
    void *buffers[MAX_BUFFERS];
    TRY(stage_overwrites(mirrors, error));
    for (struct mirror *m = mirrors->of; m < end; m++)
        if (m->host)
            TRY(device->ops->borrow(device, m->bytes, args.stream, &m->device, error));
    for (const struct mirror *m = mirrors->of; m < end; m++)
        if (m->uploads)
            TRY(device->ops->copy(device, COPY_TO_DEVICE, m->device, m->host, m->bytes, args.stream, error));
    if (mirrors->status && mirrors->collects)
        TRY(device->ops->fill(device, mirrors->status->device, 0, sizeof(uint32_t), args.stream, error));
    for (uint32_t i = 0; i < args.buffer_count; i++)
        buffers[i] = mirrors->of[mirrors->of_argument[i]].device;
    args.buffers = buffers;
    TRY(accy_pipeline_run(p, &args, error));
    /* A kernel's fault must show before any of the caller's arrays changes. */
    TRY(mirrors->status ? check_status(device, mirrors, args.stream, error)
                        : device->ops->synchronize(device, args.stream, error));
    for (const struct mirror *m = mirrors->of; m < end; m++)
        if (m->downloads)
            TRY(device->ops->copy(device, COPY_TO_HOST, m->staged ? m->staged : m->host, m->device, m->bytes,
                                  args.stream, error));
    return ACCY_OK;
}

static accy_status read_host_arguments(accy_pipeline *p, const accy_pipeline_args *theirs,
                                       accy_pipeline_args *args, struct mirrors *mirrors, accy_error *error) {
    struct frame frame;
    TRY(read_scalars(p, theirs, p->registry->device, args, &frame, error));
    if (args->workspace || args->workspace_bytes)
        return fail(error, ACCY_ERR_ARGUMENT, "a run on host arrays takes no workspace");
    TRY(read_buffers(args, NULL, &frame, error));
    plan_mirrors(&frame, mirrors);
    args->buffer_count = args->buffers ? args->buffer_count : 0;
    return ACCY_OK;
}

accy_status pipeline_host_bytes(accy_pipeline *p, const accy_pipeline_args *theirs, uint64_t *bytes,
                                accy_error *error) {
    struct device *device = NULL;
    accy_pipeline_args args;
    struct mirrors mirrors = {0};
    TRY(pipeline_enter(p, &device, error));
    device->ops->leave(device);
    TRY(read_host_arguments(p, theirs, &args, &mirrors, error));
    TRY(accy_pipeline_workspace(p, &args, bytes, error));
    for (uint32_t i = 0; i < mirrors.count; i++)
        *bytes = saturating_add(*bytes, mirrors.of[i].bytes);
    return ACCY_OK;
}

static accy_status run_entered(accy_pipeline *p, struct device *device, const accy_pipeline_args *theirs,
                               accy_error *error) {
    accy_pipeline_args args;
    struct mirrors mirrors = {0};
    TRY(read_host_arguments(p, theirs, &args, &mirrors, error));
    accy_status status = run_mirrored(p, device, args, &mirrors, error);
    /* Even after a failure, no copy may still be using the caller's arrays. */
    accy_status waited = device->ops->synchronize(device, args.stream, status ? NULL : error);
    status = status ? status : waited;
    for (const struct mirror *m = mirrors.of; m < mirrors.of + mirrors.count; m++) {
        if (m->staged && !status)
            memcpy(m->host, m->staged, m->bytes);
        free(m->staged);
        if (m->device)
            device->ops->give_back(device, m->device, args.stream);
    }
    return status;
}

accy_status accy_pipeline_run_host(accy_pipeline *p, const accy_pipeline_args *args, accy_error *error) {
    struct device *device = NULL;
    TRY(pipeline_enter(p, &device, error));
    accy_status status = run_entered(p, device, args, error);
    device->ops->leave(device);
    return status;
}
