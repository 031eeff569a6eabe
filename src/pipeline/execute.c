/* The one executor. It walks the steps twice: to check them, and then to enqueue them. */
#include "device/ranges.h"
#include "pipeline/pipeline.h"

#include <inttypes.h>

enum mode {
    CHECK, /* find all that could refuse the run, before anything is written */
    RUN
};

struct walk {
    enum mode mode;
    struct device *device; /* NULL in a rehearsal */
    void *stream;
    const struct policy *policy;
    struct observer observer;
    uint64_t steps;
    uint64_t workspace_end;
    bool blamed; /* the error names its stage */
    accy_error *error;
};

static accy_status walk_pipeline(struct walk *walk, struct frame *frame, uint64_t base);

accy_status stage_enqueue(void *stage, accy_error *error) {
    const struct stage *s = stage;
    if (s->artifact)
        return s->device->ops->launch(s->device, s->artifact->module, s->blocks, s->args, s->stream, error);
    return s->device->ops->fill(s->device, (void *)(uintptr_t)s->args->value, s->byte, s->bytes, s->stream,
                                error);
}

static bool submits(const struct walk *walk) {
    return walk->mode == RUN || walk->observer.foresee;
}

static accy_status submit(const struct walk *walk, struct stage stage) {
    const struct observer *observer = &walk->observer;
    if (walk->mode == CHECK)
        return observer->foresee(observer->user, &stage, walk->error);
    stage.device = walk->device;
    stage.stream = walk->stream;
    range_begin(stage_name(&stage));
    accy_status status = observer->run ? observer->run(observer->user, &stage, walk->error)
                                       : stage_enqueue(&stage, walk->error);
    range_end();
    return status;
}

/* Arithmetic is unsigned and saturates, so what comes out of it is no negative number, and no float. */
static bool is_computed(const struct frame *frame, uint32_t id) {
    const struct node *nodes = frame->pipeline->nodes, *node = &nodes[id];
    while (node->kind == NODE_SELECT)
        node = &nodes[frame->values[node->x].low ? node->y : node->z];
    return node->kind == NODE_SCALAR ? frame->computed >> node->value & 1 : node->kind != NODE_NUMBER;
}

static uint64_t scalar_bits(const struct frame *frame, const struct binding *binding) {
    return (frame->values[binding->node].low | binding->literal) & value_mask(binding->param.type);
}

static accy_status check_scalar(const struct frame *frame, const struct step *step,
                                const struct binding *binding, accy_error *error) {
    uint64_t value = frame->values[binding->node].low;
    accy_bound bound = binding->bound;
    bool negative = binding->takes_negative && ~value <= bound.greatest;
    if ((negative || type_in(binding->param.type, FLOATS)) && is_computed(frame, binding->node))
        return fail(error, ACCY_ERR_LIMIT, "%s: %s comes out of unsigned arithmetic, so it cannot be %s",
                    stage_text(frame->pipeline, step).text, bound.scalar, negative ? "negative" : "a float");
    if (negative)
        return ACCY_OK;
    if (value < bound.least || value > bound.greatest)
        return fail(error, ACCY_ERR_LIMIT, "%s: %s is %" PRIu64 ", and must be from %" PRIu64 " to %" PRIu64,
                    stage_text(frame->pipeline, step).text, bound.scalar, value, bound.least, bound.greatest);
    if (bound.step > 1 && value % bound.step)
        return fail(error, ACCY_ERR_LIMIT, "%s: %s is %" PRIu64 ", and must be a multiple of %" PRIu64,
                    stage_text(frame->pipeline, step).text, bound.scalar, value, bound.step);
    return ACCY_OK;
}

static uint64_t grid_of(const struct frame *frame, const struct links *links) {
    if (links->grid >= 0)
        return frame->values[links->grid].high;
    if (links->extent < 0)
        return 1;
    return ceil_div(frame->values[links->bindings[links->extent].node].high,
                    links->artifact->member.extent_per_block);
}

static accy_status launch(const struct walk *walk, const struct frame *frame, struct step *step) {
    const struct links *links = NULL;
    TRY(step_links(frame->pipeline, step, &links, walk->error));
    accy_artifact *artifact = links->artifact;
    for (uint32_t i = 0; walk->mode == CHECK && i < links->count; i++)
        if (links->bindings[i].param.access == ACCY_SCALAR)
            TRY(check_scalar(frame, step, &links->bindings[i], walk->error));
    uint64_t blocks = grid_of(frame, links), bytes = 0;
    if (!blocks)
        return ACCY_OK;
    if (walk->device)
        TRY(artifact_load(artifact, walk->error));
    if (artifact->member.family.flags & ACCY_ANY_GRID)
        blocks =
            min_u64(blocks, !walk->device ? MAX_GRID
                                          : artifact->module->resident_blocks * frame->multiprocessors.high /
                                                walk->device->info.multiprocessors);
    if (walk->mode == CHECK && blocks > MAX_GRID)
        return fail(walk->error, ACCY_ERR_LIMIT, "%s: a grid has at most %u blocks, not %" PRIu64,
                    stage_text(frame->pipeline, step).text, MAX_GRID, blocks);
    if (!submits(walk))
        return ACCY_OK;

    struct launch_arg args[ACCY_MAX_PARAMS];
    for (uint32_t i = 0; i < links->count; i++) {
        const struct binding *binding = &links->bindings[i];
        struct area area = binding->param.access ? frame_area(frame, binding->node)
                                                 : (struct area){scalar_bits(frame, binding), 0};
        args[i] = (struct launch_arg){area.address, area.bytes};
        if (walk->mode == RUN && walk->device->ops->watch)
            args[i].buffer = frame_buffer_name(frame, binding->node, area.address);
        bytes += area.bytes;
    }
    return submit(walk, (struct stage){artifact, args, (uint32_t)blocks, .bytes = bytes});
}

static accy_status fill(const struct walk *walk, const struct frame *frame, const struct step *step) {
    struct area area = frame_area(frame, step->node);
    struct launch_arg filled = {area.address, area.bytes};
    return area.bytes ? submit(walk, (struct stage){NULL, &filled, 0, step->byte, area.bytes}) : ACCY_OK;
}

static accy_status call(struct walk *walk, const struct frame *frame, struct step *step, uint64_t base) {
    const accy_pipeline *p = step->callee;
    const struct links *links = NULL;
    TRY(step_links(frame->pipeline, step, &links, walk->error));
    const struct binding *binding = links->bindings;
    struct frame callee;
    accy_error cause;
    callee.pipeline = p;
    callee.multiprocessors = frame->multiprocessors;
    callee.computed = 0;
    for (uint32_t i = 0; i < p->scalar_count; i++, binding++) {
        callee.scalars[i] = frame->values[binding->node];
        callee.computed |= (uint64_t)is_computed(frame, binding->node) << i;
    }
    frame_evaluate(&callee, 1, p->node_count);
    for (uint32_t i = 0; i < p->buffer_count; i++) {
        if (p->buffers[i].role == ACCY_INTERMEDIATE)
            continue;
        struct area given = frame_area(frame, binding++->node);
        callee.buffers[i] = (struct area){given.address, frame_buffer_bytes(&callee, &p->buffers[i])};
        if (given.bytes < callee.buffers[i].bytes)
            return fail(walk->error, ACCY_ERR_PIPELINE,
                        "%s: argument %s has %" PRIu64 " bytes, and needs %" PRIu64,
                        stage_text(frame->pipeline, step).text, p->buffers[i].name, given.bytes,
                        callee.buffers[i].bytes);
    }
    if (walk->mode == CHECK && p->strict && check_overlaps(&callee, &cause))
        return fail(walk->error, cause.status, "%s: %s", stage_text(frame->pipeline, step).text,
                    cause.message);
    if (walk->mode == RUN)
        excuse_results(walk->device, &callee);
    return walk_pipeline(walk, &callee, base);
}

static accy_status begin_lives(const struct walk *walk, const struct frame *frame, const struct step *step) {
    EACH_SET_BIT (i, step->born) {
        struct area area = frame->buffers[i];
        if (area.bytes)
            TRY(walk->device->ops->discard(walk->device, (void *)(uintptr_t)area.address, area.bytes,
                                           walk->error));
    }
    return ACCY_OK;
}

static accy_status walk_steps(struct walk *walk, struct frame *frame, uint32_t first, uint32_t end,
                              uint64_t base);

/* A when is a repeat of at most one trip. */
static accy_status repeat(struct walk *walk, struct frame *frame, uint32_t at, uint64_t base) {
    const struct step *step = &frame->pipeline->steps[at];
    uint64_t count = frame->values[step->node].high, trips = step->kind == STEP_REPEAT ? count : count > 0;
    for (uint64_t trip = 0; trip < trips; trip++) {
        frame->values[step->index] = (struct range){trip, trip};
        frame_evaluate(frame, step->index + 1u, step->end_node);
        TRY(walk_steps(walk, frame, at + 1, step->end, base));
    }
    return ACCY_OK;
}

/* The oracle runs a stage at once, so a fault is that stage's. It names the innermost that a user wrote. */
static accy_status blame(struct walk *walk, const struct frame *frame, const struct step *step,
                         accy_status status) {
    if (status != ACCY_ERR_FAULT || walk->mode != RUN || !walk->error || walk->blamed ||
        !walk->device->ops->watch || is_accys_own(frame->pipeline))
        return status;
    accy_error cause = *walk->error;
    walk->blamed = true;
    return fail(walk->error, status, "%s: %s", stage_text(frame->pipeline, step).text, cause.message);
}

static accy_status walk_step(struct walk *walk, struct frame *frame, uint32_t at, uint64_t base) {
    struct step *step = &frame->pipeline->steps[at];
    if (walk->mode == RUN)
        TRY(begin_lives(walk, frame, step));
    switch (step->kind) {
    case STEP_LAUNCH: return blame(walk, frame, step, launch(walk, frame, step));
    case STEP_CALL:
        return blame(walk, frame, step, call(walk, frame, step, frame_above(frame, step->living, base)));
    case STEP_FILL: return submits(walk) ? fill(walk, frame, step) : ACCY_OK;
    case STEP_REQUIRE: return walk->mode == CHECK ? check_requirement(frame, step, walk->error) : ACCY_OK;
    default: return repeat(walk, frame, at, base);
    }
}

static accy_status walk_steps(struct walk *walk, struct frame *frame, uint32_t first, uint32_t end,
                              uint64_t base) {
    if (!walk->device && (walk->steps += 1 + end - first) > MAX_UNFOLDED_STEPS)
        return fail(walk->error, ACCY_ERR_LIMIT, "%s: a run that is listed takes at most %u steps",
                    frame->pipeline->target, MAX_UNFOLDED_STEPS);
    for (uint32_t at = first; at < end; at = frame->pipeline->steps[at].end)
        if (is_for(&frame->pipeline->steps[at], walk->policy))
            TRY(walk_step(walk, frame, at, base));
    return ACCY_OK;
}

static accy_status walk_pipeline(struct walk *walk, struct frame *frame, uint64_t base) {
    walk->workspace_end = max_u64(walk->workspace_end, frame_place_intermediates(frame, base));
    return walk_steps(walk, frame, 0, frame->pipeline->step_count, base);
}

static accy_status run_entered(struct walk *walk, accy_pipeline *p, const accy_pipeline_args *theirs) {
    struct device *device = walk->device;
    accy_pipeline_args args;
    struct frame frame;
    TRY(read_scalars(p, theirs, device, &args, &frame, walk->error));
    frame.multiprocessors.low = frame.multiprocessors.high =
        min_u64(frame.multiprocessors.high, device->ops->share(device, args.stream));
    TRY(read_buffers(&args, device, &frame, walk->error));
    bool borrows = !args.workspace && !args.workspace_bytes;
    uint64_t used = 0;
    walk->stream = args.stream;
    TRY(walk_pipeline(walk, &frame, NOWHERE));
    TRY(with_slack(walk->workspace_end - NOWHERE, &used, walk->error));

    if (borrows)
        args.workspace_bytes = used;
    else
        TRY(check_workspace(p, &args, used, walk->error));
    TRY(watch_results(device, &frame, walk->error));
    if (borrows && args.workspace_bytes)
        TRY(device->ops->borrow(device, args.workspace_bytes, args.stream, &args.workspace, walk->error));
    walk->mode = RUN;
    accy_status status =
        walk_pipeline(walk, &frame, round_up((uintptr_t)args.workspace, WORKSPACE_ALIGNMENT));
    if (borrows && args.workspace)
        device->ops->give_back(device, args.workspace, args.stream);
    device->ops->launched(device, args.stream);
    return status ? status : check_watched_results(device, &frame, walk->error);
}

accy_status pipeline_run(accy_pipeline *p, const accy_pipeline_args *args, const struct observer *observer,
                         accy_error *error) {
    struct walk walk = {.mode = CHECK, .observer = *observer, .error = error};
    TRY(pipeline_enter(p, &walk.device, error));
    accy_status status = run_entered(&walk, p, args);
    walk.device->ops->leave(walk.device);
    return status;
}

accy_status accy_pipeline_run(accy_pipeline *p, const accy_pipeline_args *args, accy_error *error) {
    struct run_progress progress;
    struct observer observer = progress_observer(&progress, p ? p->registry->device : NULL);
    return pipeline_run(p, args, &observer, error);
}

accy_status pipeline_rehearse(struct frame *frame, const struct policy *policy,
                              const struct observer *observer, uint64_t *bytes, accy_error *error) {
    struct walk walk = {.mode = CHECK, .policy = policy, .observer = *observer, .error = error};
    TRY(walk_pipeline(&walk, frame, NOWHERE));
    TRY(with_slack(walk.workspace_end - NOWHERE, bytes, error));
    *bytes = walk.workspace_end - NOWHERE;
    return ACCY_OK;
}
