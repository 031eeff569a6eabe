/* The calls that describe a pipeline. */
#include "pipeline/pipeline.h"

#include <stdio.h>

void pipeline_fail(accy_pipeline *p, accy_status status, const char *format, ...) {
    if (pipeline_failed(p))
        return;
    char cause[sizeof p->error.message];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    set_error(&p->error, status, "%s: %s", p->target, cause);
}

void *pipeline_alloc(accy_pipeline *p, size_t bytes) {
    void *memory = pipeline_failed(p) ? NULL : arena_alloc(&p->registry->arena, bytes);
    if (!memory)
        pipeline_fail(p, ACCY_ERR_MEMORY, "out of host memory");
    return memory;
}

const char *pipeline_vtext(accy_pipeline *p, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0)
        pipeline_fail(p, ACCY_ERR_PIPELINE, "a text cannot be formatted");
    char *text = pipeline_alloc(p, (size_t)length + 1);
    if (text)
        (void)vsnprintf(text, (size_t)length + 1, format, args);
    return text ? text : "";
}

const char *pipeline_text(accy_pipeline *p, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *text = pipeline_vtext(p, format, args);
    va_end(args);
    return text;
}

static const char *keep_text(accy_pipeline *p, const char *text) {
    char *copy = pipeline_alloc(p, strlen(text) + 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : "";
}

static const char *push_name(accy_pipeline *p, const struct name **list, const char *text, uint16_t node) {
    struct name *name = pipeline_alloc(p, sizeof *name);
    if (!name)
        return "";
    *name = (struct name){*list, keep_text(p, text), node};
    *list = name;
    return name->text;
}

void pipeline_optional_name(accy_pipeline *p, const char *name) {
    if (p)
        push_name(p, &p->optional_names, name, 0);
}

/* The array with room for one more element, or NULL. */
static void *with_room(accy_pipeline *p, void *array, uint32_t count, uint32_t *capacity, size_t size) {
    if (count < *capacity)
        return array;
    void *larger = pipeline_alloc(p, (2 * (size_t)count + 8) * size);
    if (larger)
        *capacity = 2 * count + 8;
    return larger && count ? memcpy(larger, array, count * size) : larger;
}

uint16_t pipeline_node(accy_pipeline *p, struct node node) {
    for (uint32_t i = 0; i < p->node_count; i = node_after(p, i))
        if (!memcmp(&p->nodes[i], &node, sizeof node))
            return (uint16_t)i;
    if (p->node_count == MAX_NODES)
        pipeline_fail(p, ACCY_ERR_LIMIT, "a pipeline has at most %u expression nodes", MAX_NODES);
    struct node *nodes =
        pipeline_failed(p) ? NULL : with_room(p, p->nodes, p->node_count, &p->node_capacity, sizeof node);
    if (!nodes)
        return 0;
    p->nodes = nodes;
    nodes[p->node_count] = node;
    return (uint16_t)p->node_count++;
}

accy_pipeline *accy_pipeline_create(accy_registry *registry, const char *target, uint32_t version) {
    accy_pipeline *p = registry ? arena_alloc(&registry->arena, sizeof *p) : NULL;
    if (!p)
        return NULL;
    p->registry = registry;
    p->version = version;
    p->serial = registry->serials++;
    p->target = "pipeline";
    if (is_safe_name(target, "."))
        p->target = keep_text(p, target);
    else
        pipeline_fail(p, ACCY_ERR_PIPELINE, "its target must be C identifiers joined by dots");
    pipeline_node(p, (struct node){NODE_NUMBER});
    return p;
}

static bool can_change(accy_pipeline *p) {
    if (p && p->sealed)
        pipeline_fail(p, ACCY_ERR_PIPELINE, "it cannot change once it has been used");
    return !pipeline_failed(p);
}

accy_status pipeline_seal(accy_pipeline *p, accy_error *error) {
    if (!p)
        return fail(error, ACCY_ERR_MEMORY,
                    "the pipeline is NULL: out of host memory, or made without a registry");
    TRY(pass_error(error, &p->error));
    if (p->depth)
        return fail(error, ACCY_ERR_PIPELINE, "%s: a when or repeat is never ended", p->target);
    if (p->sealed)
        return ACCY_OK;
    pthread_mutex_lock(&p->registry->lock);
    if (!p->sealed)
        pipeline_lay_out(p);
    p->sealed = true;
    pthread_mutex_unlock(&p->registry->lock);
    return ACCY_OK;
}

struct stage_text stage_text_at(const accy_pipeline *p, uint32_t at, const char *target) {
    struct stage_text result;
    uint32_t number = 1;
    for (uint32_t earlier = 0; earlier < at; earlier++)
        number += is_stage(&p->steps[earlier]);
    (void)snprintf(result.text, sizeof result.text, "%s, stage %u (%s)", p->target, number, target);
    return result;
}

static bool format_text(accy_pipeline *p, char *text, const char *format, va_list args) {
    *text = '\0';
    if (can_change(p) && format &&
        (unsigned)vsnprintf(text, MAX_PIPELINE_TEXT, format, args) >= MAX_PIPELINE_TEXT)
        pipeline_fail(p, ACCY_ERR_LIMIT, "an expression or list of arguments is longer than %u characters",
                      MAX_PIPELINE_TEXT - 1);
    return !pipeline_failed(p);
}

/* Declares `text`, the formatted last argument, and returns from the caller if the pipeline has failed. */
#define FORMAT_OR_RETURN(p, text, format) \
    char text[MAX_PIPELINE_TEXT]; \
    va_list args; \
    va_start(args, format); \
    bool formatted = format_text(p, text, format, args); \
    va_end(args); \
    if (!formatted) \
    return

static const char *declare(accy_pipeline *p, const char *text, uint16_t node) {
    if (!is_safe_name(text, ""))
        pipeline_fail(p, ACCY_ERR_PIPELINE, "a name must be a C identifier");
    else if (find_name(p->scope, text, strlen(text)) || same_text(text, "multiprocessors"))
        pipeline_fail(p, ACCY_ERR_PIPELINE, "the name %s is taken", text);
    return push_name(p, &p->scope, text, node);
}

static bool can_declare(accy_pipeline *p, uint32_t count, uint32_t most) {
    if (can_change(p) && p->depth)
        pipeline_fail(p, ACCY_ERR_PIPELINE,
                      "scalars and buffers must be declared outside any when or repeat");
    if (count == most)
        pipeline_fail(p, ACCY_ERR_LIMIT, "a pipeline has at most %u scalars, and as many buffers", most);
    return !pipeline_failed(p);
}

void accy_pipeline_scalar(accy_pipeline *p, const char *name) {
    if (!p || !can_declare(p, p->scalar_count, MAX_SCALARS))
        return;
    p->scalars[p->scalar_count] =
        declare(p, name, pipeline_node(p, (struct node){NODE_SCALAR, .value = p->scalar_count}));
    p->scalar_count++;
}

void accy_pipeline_buffer(accy_pipeline *p, accy_role role, const char *name, accy_type type,
                          const char *extent, ...) {
    FORMAT_OR_RETURN(p, text, extent);
    if (role > ACCY_PARTIAL_RESULT || !is_element(type))
        pipeline_fail(p, ACCY_ERR_PIPELINE, "buffer %u has no valid role or type", p->buffer_count);
    if (!can_declare(p, p->buffer_count, MAX_BUFFERS))
        return;
    struct buffer buffer = {.role = role == ACCY_PARTIAL_RESULT ? ACCY_RESULT : role,
                            .type = type,
                            .extent = parse_expression(p, text, false),
                            .first_step = NO_STEP,
                            .partial = role == ACCY_PARTIAL_RESULT};
    struct node node = {NODE_BUFFER, (uint8_t)type, .value = p->buffer_count,
                        .roots = UINT64_C(1) << p->buffer_count};
    buffer.name = declare(p, name, pipeline_node(p, node));
    p->buffers[p->buffer_count++] = buffer;
    p->takes_workspace |= role == ACCY_INTERMEDIATE;
}

void accy_pipeline_define(accy_pipeline *p, const char *name, const char *expression, ...) {
    FORMAT_OR_RETURN(p, text, expression);
    declare(p, name, parse_any(p, text));
}

/* An intermediate that a repeat uses lives through all its trips. */
static void extend_lives(accy_pipeline *p, uint64_t roots) {
    uint32_t first = p->step_count - 1;
    for (uint32_t level = p->depth; level--;)
        first = p->steps[p->open[level]].kind == STEP_REPEAT ? p->open[level] : first;
    for (uint32_t i = 0; i < p->buffer_count; i++) {
        if (roots >> i & 1) {
            p->buffers[i].first_step = (uint32_t)min_u64(p->buffers[i].first_step, first);
            p->buffers[i].last_step = p->step_count - 1;
        }
    }
}

static struct step *add_step(accy_pipeline *p, struct step step) {
    struct step *steps =
        pipeline_failed(p) ? NULL : with_room(p, p->steps, p->step_count, &p->step_capacity, sizeof step);
    if (!steps)
        return NULL;
    p->steps = steps;
    step.scope = p->scope;
    step.end = p->step_count + 1;
    step.takes_workspace = step.callee && step.callee->takes_workspace;
    p->takes_workspace |= step.takes_workspace;
    for (uint32_t level = 0; level < p->depth; level++)
        steps[p->open[level]].takes_workspace |= step.takes_workspace;
    p->unfolded_steps =
        saturating_add(saturating_add(p->unfolded_steps, 1), step.callee ? step.callee->unfolded_steps : 0);
    memcpy(&steps[p->step_count++], &step, sizeof step);
    uint64_t roots = p->nodes[step.node].roots;
    for (const struct argument *argument = step.arguments; argument; argument = argument->next)
        roots |= p->nodes[argument->node].roots;
    extend_lives(p, roots);
    return &steps[p->step_count - 1];
}

static void add_stage(accy_pipeline *p, struct step stage, const char *arguments) {
    stage.arguments = parse_arguments(p, stage.text, arguments);
    add_step(p, stage);
}

void accy_pipeline_stage_by_target(accy_pipeline *p, const char *target, uint32_t version,
                                   const char *arguments, ...) {
    FORMAT_OR_RETURN(p, text, arguments);
    if (!is_safe_name(target, "."))
        pipeline_fail(p, ACCY_ERR_PIPELINE, "a stage's target must be C identifiers joined by dots");
    else
        add_stage(p, (struct step){STEP_LAUNCH, .text = keep_text(p, target), .version = version}, text);
}

void accy_pipeline_stage(accy_pipeline *p, const accy_family *family, const accy_instance *instance,
                         const char *arguments, ...) {
    FORMAT_OR_RETURN(p, text, arguments);
    accy_artifact *artifact = NULL;
    if (!accy_registry_add(p->registry, family, instance, &artifact, &p->error))
        accy_pipeline_stage_by_target(p, artifact->member.target, artifact->member.family.version, "%s",
                                      text);
}

void accy_pipeline_call(accy_pipeline *p, accy_pipeline *callee, const char *arguments, ...) {
    FORMAT_OR_RETURN(p, text, arguments);
    if (callee && (callee == p || callee->registry != p->registry))
        pipeline_fail(p, ACCY_ERR_PIPELINE, "it can call only another pipeline of its registry");
    if (pipeline_failed(p) || pipeline_seal(callee, &p->error) || !callee)
        return;
    p->call_depth = (uint32_t)max_u64(p->call_depth, callee->call_depth + 1);
    if (p->call_depth > MAX_CALL_DEPTH)
        pipeline_fail(p, ACCY_ERR_LIMIT, "calls nest at most %u deep", MAX_CALL_DEPTH);
    add_stage(p, (struct step){STEP_CALL, .text = callee->target, .callee = callee}, text);
}

void accy_pipeline_fill(accy_pipeline *p, uint8_t byte, const char *buffer, ...) {
    FORMAT_OR_RETURN(p, text, buffer);
    uint16_t node = parse_expression(p, text, true);
    for (uint32_t i = 0; i < p->buffer_count; i++)
        if ((p->nodes[node].roots >> i & 1) && p->buffers[i].role == ACCY_OPERAND)
            pipeline_fail(p, ACCY_ERR_PIPELINE, "a fill writes operand %s", p->buffers[i].name);
    add_step(p, (struct step){STEP_FILL, .node = node, .byte = byte});
}

void accy_pipeline_require(accy_pipeline *p, const char *message, const char *condition, ...) {
    FORMAT_OR_RETURN(p, text, condition);
    add_step(p, (struct step){STEP_REQUIRE, .node = parse_expression(p, text, false),
                              .text = keep_text(p, message ? message : text)});
}

static struct step *open_step(accy_pipeline *p, enum step_kind kind, const char *text) {
    if (p->depth == MAX_STEP_NESTING)
        pipeline_fail(p, ACCY_ERR_LIMIT, "steps nest at most %u deep", MAX_STEP_NESTING);
    struct step *step = add_step(
        p, (struct step){kind, .node = parse_expression(p, text, false), .source = keep_text(p, text)});
    if (!step)
        return NULL;
    p->open[p->depth++] = p->step_count - 1;
    step->index = pipeline_node(p, (struct node){NODE_INDEX, .value = p->step_count - 1});
    return step;
}

void accy_pipeline_when(accy_pipeline *p, const char *condition, ...) {
    FORMAT_OR_RETURN(p, text, condition);
    open_step(p, STEP_WHEN, text);
}

void accy_pipeline_repeat(accy_pipeline *p, const char *index, const char *count, ...) {
    FORMAT_OR_RETURN(p, text, count);
    struct step *step = open_step(p, STEP_REPEAT, text);
    if (step)
        step->text = declare(p, index, step->index);
}

void accy_pipeline_end(accy_pipeline *p) {
    if (can_change(p) && !p->depth)
        pipeline_fail(p, ACCY_ERR_PIPELINE, "there is no when or repeat to end");
    if (pipeline_failed(p))
        return;
    uint32_t at = p->open[--p->depth];
    struct step *step = &p->steps[at];
    step->end = p->step_count;
    step->end_node = (uint16_t)p->node_count;
    p->scope = step->scope;
    for (struct buffer *buffer = p->buffers; buffer < p->buffers + p->buffer_count; buffer++)
        if (step->kind == STEP_REPEAT && buffer->first_step != NO_STEP && buffer->last_step > at)
            buffer->last_step = step->end - 1;
}
