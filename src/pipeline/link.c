/* Binds a step's arguments to the parameters of its kernel or callee, and checks their types. */
#include "pipeline/pipeline.h"

#define STAGE_ERROR(p, step, error, format, ...) \
    fail(error, ACCY_ERR_PIPELINE, "%s: " format, stage_text(p, step).text, __VA_ARGS__)

struct draft {
    accy_artifact *artifact;
    struct binding bindings[MAX_SCALARS + MAX_BUFFERS];
    uint32_t count;
};

static accy_status kernel_params(const accy_pipeline *p, const struct step *step, struct draft *draft,
                                 accy_error *error) {
    if (!(draft->artifact = accy_registry_find(p->registry, step->text, step->version))) {
        for (const accy_artifact *other = p->registry->artifacts; other; other = other->next)
            if (same_text(other->member.target, step->text))
                return STAGE_ERROR(p, step, error, "it wants version %u, and the registry has version %u",
                                   step->version, other->member.family.version);
        return STAGE_ERROR(p, step, error, "%s", "the registry has no such artifact");
    }
    TRY(artifact_build(draft->artifact, error));
    const accy_kernel *kernel = draft->artifact->kernel;
    for (uint32_t i = 0; i < kernel->param_count; i++)
        draft->bindings[draft->count++] = (struct binding){
            kernel->params[i], member_bound(&draft->artifact->member, &kernel->params[i]),
            .takes_negative = member_takes_negative(&draft->artifact->member, &kernel->params[i])};
    if (kernel->cooperative && !(draft->artifact->member.family.flags & ACCY_ANY_GRID))
        return STAGE_ERROR(p, step, error, "%s", "a family with a grid barrier needs ACCY_ANY_GRID");
    return ACCY_OK;
}

static void callee_params(const accy_pipeline *callee, struct draft *draft) {
    for (uint32_t i = 0; i < callee->scalar_count; i++)
        draft->bindings[draft->count++].param = (accy_param_info){callee->scalars[i], ACCY_U64, ACCY_SCALAR};
    for (const struct buffer *buffer = callee->buffers; buffer < callee->buffers + callee->buffer_count;
         buffer++)
        if (buffer->role != ACCY_INTERMEDIATE)
            draft->bindings[draft->count++].param = (accy_param_info){
                buffer->name, buffer->type, buffer->role == ACCY_OPERAND ? ACCY_READ : ACCY_WRITE};
}

static const struct argument *find_argument(const struct step *step, const char *name) {
    const struct argument *argument = step->arguments;
    while (argument && (argument->unknown || !same_text(argument->name, name)))
        argument = argument->next;
    return argument;
}

static int32_t find_binding(const struct draft *draft, const char *name) {
    for (uint32_t i = 0; i < draft->count; i++)
        if (same_text(draft->bindings[i].param.name, name))
            return (int32_t)i;
    return -1;
}

static const struct buffer *root_with_role(const accy_pipeline *p, uint16_t node, accy_role role) {
    for (uint32_t i = 0; i < p->buffer_count; i++)
        if ((p->nodes[node].roots >> i & 1) && p->buffers[i].role == role)
            return &p->buffers[i];
    return NULL;
}

/* Whether a call does without an optional result. That and the scalar that counts it are then node 0. */
static bool is_left_out(const struct step *step, const char *param) {
    const accy_pipeline *callee = step->callee;
    for (uint32_t i = 0; callee && i < callee->buffer_count; i++) {
        const struct buffer *buffer = &callee->buffers[i];
        const struct node *extent = &callee->nodes[buffer->extent];
        if (buffer->optional && extent->kind == NODE_SCALAR &&
            (same_text(param, buffer->name) || same_text(param, callee->scalars[extent->value])))
            return !find_argument(step, buffer->name) &&
                   !find_name(step->scope, buffer->name, strlen(buffer->name));
    }
    return false;
}

static accy_status bind_literal(const accy_pipeline *p, const struct step *step, const char *literal,
                                struct binding *binding, accy_error *error) {
    const accy_param_info *param = &binding->param;
    bool is_float = type_in(param->type, FLOATS);
    binding->node = is_float ? 0 : binding->node;
    if (is_float ? !parse_float(literal, param->type, &binding->literal) : strpbrk(literal, ".eE") != NULL)
        return STAGE_ERROR(p, step, error, "argument %s is of %s, and cannot be %s", param->name,
                           accy_type_name(param->type), literal);
    return ACCY_OK;
}

static accy_status bind(const accy_pipeline *p, const struct step *step, struct binding *binding,
                        accy_error *error) {
    const accy_param_info *param = &binding->param;
    const struct argument *argument = find_argument(step, param->name);
    const struct name *name = find_name(step->scope, param->name, strlen(param->name));
    if (!argument && !name && is_left_out(step, param->name))
        return ACCY_OK;
    if (!argument && (!name || root_with_role(p, name->node, ACCY_INTERMEDIATE)))
        return STAGE_ERROR(p, step, error, "argument %s is missing", param->name);
    binding->node = argument ? argument->node : name->node;

    const struct node *node = &p->nodes[binding->node];
    const struct buffer *operand = root_with_role(p, binding->node, ACCY_OPERAND);
    if ((param->access != ACCY_SCALAR) != (node->roots != 0))
        return STAGE_ERROR(p, step, error, "argument %s must be a %s", param->name,
                           param->access ? "buffer" : "scalar");
    if (node->type && node->type != param->type)
        return STAGE_ERROR(p, step, error, "argument %s must be a buffer of %s, not of %s", param->name,
                           accy_type_name(param->type), accy_type_name(node->type));
    if (operand && param->access != ACCY_READ)
        return STAGE_ERROR(p, step, error, "argument %s is written, and %s is an operand", param->name,
                           operand->name);
    return argument && argument->literal ? bind_literal(p, step, argument->literal, binding, error) : ACCY_OK;
}

static bool is_known(const accy_pipeline *p, const struct name *scope, const char *name) {
    return find_name(scope, name, strlen(name)) || find_name(p->optional_names, name, strlen(name));
}

/* A misspelt `name?` needs no check: it binds nothing, so its parameter is missing or bound the same. */
static accy_status check_name(const accy_pipeline *p, const struct step *step, const struct draft *draft,
                              const struct argument *argument, accy_error *error) {
    bool is_grid = draft->artifact && same_text(argument->name, "grid");
    bool exists = is_grid || find_binding(draft, argument->name) >= 0;
    if (is_grid &&
        (p->nodes[argument->node].roots || (argument->literal && strpbrk(argument->literal, "-.eE"))))
        return STAGE_ERROR(p, step, error, "argument %s must be a scalar that counts blocks", "grid");
    if (!exists && !argument->optional)
        return STAGE_ERROR(p, step, error, "argument %s is one too many: it has no such parameter",
                           argument->name);
    if (!exists && !argument->bare && !is_known(p, step->scope, argument->name) &&
        !(step->callee && is_known(step->callee, step->callee->scope, argument->name)))
        return STAGE_ERROR(p, step, error, "argument %s is no parameter, and no name that is declared",
                           argument->name);
    if (exists && !argument->bare && argument->unknown)
        return STAGE_ERROR(p, step, error, "argument %s has the unknown name %s", argument->name,
                           argument->unknown);
    return ACCY_OK;
}

static accy_status check_names(const accy_pipeline *p, const struct step *step, const struct draft *draft,
                               accy_error *error) {
    for (const struct argument *argument = step->arguments; argument; argument = argument->next)
        TRY(check_name(p, step, draft, argument, error));
    const char *extent = draft->artifact ? draft->artifact->member.family.extent : NULL;
    if (extent &&
        (find_binding(draft, extent) < 0 || draft->bindings[find_binding(draft, extent)].param.access))
        return STAGE_ERROR(p, step, error, "its family's extent, %s, is not a scalar parameter", extent);
    return ACCY_OK;
}

static accy_status link_step(const accy_pipeline *p, struct step *step, accy_error *error) {
    struct draft draft = {0};
    if (step->kind == STEP_LAUNCH)
        TRY(kernel_params(p, step, &draft, error));
    else
        callee_params(step->callee, &draft);
    TRY(check_names(p, step, &draft, error));
    for (uint32_t i = 0; i < draft.count; i++)
        TRY(bind(p, step, &draft.bindings[i], error));

    pthread_mutex_lock(&p->registry->lock);
    struct links *links =
        arena_alloc(&p->registry->arena, sizeof *links + draft.count * sizeof *links->bindings);
    pthread_mutex_unlock(&p->registry->lock);
    if (!links)
        return out_of_memory(error);
    const struct argument *grid = find_argument(step, "grid");
    const char *extent = draft.artifact ? draft.artifact->member.family.extent : NULL;
    *links = (struct links){draft.artifact, extent ? find_binding(&draft, extent) : -1,
                            grid ? grid->node : -1, draft.count};
    memcpy(links->bindings, draft.bindings, draft.count * sizeof *links->bindings);
    step->links = links;
    return ACCY_OK;
}

accy_status step_links(const accy_pipeline *p, struct step *step, const struct links **links,
                       accy_error *error) {
    if (!step->links)
        TRY(link_step(p, step, error));
    *links = step->links;
    return ACCY_OK;
}
