/* Writes a pipeline's expressions, for JSON and for C. */
#include "export/export.h"

#include <inttypes.h>
#include <stdio.h>

enum { LONGEST_BUFFER = 64 }; /* in nodes; beyond it, choices among choices would double in length */

static const char *const functions[] = {
    [NODE_ADD] = "add", [NODE_SUB] = "sub",   [NODE_MUL] = "mul",       [NODE_DIV] = "div",
    [NODE_REM] = "rem", [NODE_CEIL] = "ceil", [NODE_MIN] = "min",       [NODE_MAX] = "max",
    [NODE_LT] = "less", [NODE_EQ] = "equal",  [NODE_SELECT] = "select", [NODE_SLICE] = "slice"};

static uint32_t operand_count(const struct node *node) {
    switch (node->kind) {
    case NODE_SELECT: return 3;
    case NODE_LOG2:
    case NODE_VIEW: return 1;
    default: return node->kind < COUNT(functions) && functions[node->kind] ? 2 : 0;
    }
}

static uint32_t operand(const struct node *node, uint32_t index) {
    return index == 0 ? node->x : index == 1 ? node->y : node->z;
}

static void use(struct expressions *e, uint32_t id) {
    const struct node *node = &e->pipeline->nodes[id];
    if (!e->uses[id]++)
        for (uint32_t i = 0; i < operand_count(node); i++)
            use(e, operand(node, i));
    e->uses[node->x] += node->kind == NODE_LOG2; /* which is written with many uses of its operand */
}

static bool can_define(const struct expressions *e, uint32_t id) {
    const struct node *node = &e->pipeline->nodes[id];
    return e->uses[id] && operand_count(node) && !node->roots;
}

static void adopt_names(struct expressions *e, const struct name *scope) {
    for (; scope; scope = scope->next)
        if (can_define(e, scope->node))
            e->definition[scope->node] = scope->text;
}

static void define_long_buffers(struct expressions *e) {
    uint32_t lengths[MAX_NODES];
    for (uint32_t id = 0; id < e->pipeline->node_count; id++) {
        const struct node *node = &e->pipeline->nodes[id];
        lengths[id] = 1;
        for (uint32_t i = 0; node->roots && i < operand_count(node); i++)
            lengths[id] += lengths[operand(node, i)];
        if (lengths[id] > LONGEST_BUFFER) {
            e->definition[id] = e->uses[id] ? "buffer" : NULL;
            lengths[id] = 1;
        }
    }
}

void read_expressions(struct expressions *e, const struct bundle *bundle, const accy_pipeline *p,
                      const struct syntax *syntax, struct text *out) {
    *e = (struct expressions){out, syntax, bundle, p};
    for (uint32_t i = 0; listed_buffer(p, i); i++)
        use(e, listed_buffer(p, i)->extent);
    for (uint32_t at = 0; at < p->step_count; at++) {
        const struct links *links = p->steps[at].links;
        if (!is_kept(bundle, p, at))
            continue;
        use(e, links && links->grid >= 0 ? (uint32_t)links->grid : p->steps[at].node);
        for (uint32_t i = 0; links && i < links->count; i++)
            use(e, links->bindings[i].node);
    }
    for (uint32_t id = 0; id < p->node_count; id++)
        if (can_define(e, id) && e->uses[id] > 1)
            e->definition[id] = "value";
    define_long_buffers(e);
    adopt_names(e, p->scope);
    for (uint32_t i = 0; i < p->step_count; i++)
        if (p->steps[i].scope != p->scope)
            adopt_names(e, p->steps[i].scope);
}

static void write_name(const struct expressions *e, const char *name) {
    text_printf(e->out, "%s%s%s", e->syntax->before_name, name, e->syntax->after_name);
}

static void write_number(const struct expressions *e, uint64_t number) {
    text_printf(e->out, "%" PRIu64 "%s", number, e->syntax->after_number);
}

static void open_call(const struct expressions *e, const char *function) {
    text_printf(e->out, "%s%s%s", e->syntax->before_function, function, e->syntax->after_function);
}

/* A slice's last argument is the size of its elements. */
static void write_call(const struct expressions *e, const struct node *node) {
    open_call(e, node->kind == NODE_SELECT && node->roots ? e->syntax->choose_buffer : functions[node->kind]);
    for (uint32_t i = 0; i < operand_count(node); i++) {
        text_put(e->out, i ? ", " : "");
        write_node(e, operand(node, i));
    }
    if (node->kind == NODE_SLICE) {
        text_put(e->out, ", ");
        write_number(e, accy_type_size(node->type));
    }
    text_put(e->out, e->syntax->after_arguments);
}

/* Version 1 of the JSON has no logarithm, so it is a binary search among the answers from `low` to `high`. */
static void write_log2(const struct expressions *e, uint32_t x, uint32_t low, uint32_t high) {
    uint32_t middle = (low + high + 1) / 2;
    if (low == high) {
        write_number(e, low);
        return;
    }
    open_call(e, functions[NODE_SELECT]);
    open_call(e, functions[NODE_LT]);
    write_node(e, x);
    text_put(e->out, ", ");
    write_number(e, UINT64_C(1) << middle);
    text_printf(e->out, "%s, ", e->syntax->after_arguments);
    write_log2(e, x, low, middle - 1);
    text_put(e->out, ", ");
    write_log2(e, x, middle, high);
    text_put(e->out, e->syntax->after_arguments);
}

void write_meaning(const struct expressions *e, uint32_t id) {
    const accy_pipeline *p = e->pipeline;
    const struct node *node = &p->nodes[id];
    switch (node->kind) {
    case NODE_NUMBER: write_number(e, node->value); break;
    case NODE_SCALAR: write_name(e, p->scalars[node->value]); break;
    case NODE_INDEX: write_name(e, p->steps[node->value].text); break;
    case NODE_MULTIPROCESSORS: write_name(e, "multiprocessors"); break;
    case NODE_BUFFER: write_name(e, p->buffers[node->value].name); break;
    case NODE_LOG2: write_log2(e, node->x, 0, 63); break;
    case NODE_VIEW: write_node(e, node->x); break;
    default: write_call(e, node);
    }
}

/* Whether a scalar, buffer or index is called this. */
static bool is_declared(const accy_pipeline *p, const char *name) {
    for (const struct node *node = p->nodes; node < p->nodes + p->node_count; node++) {
        const char *own = node->kind == NODE_SCALAR   ? p->scalars[node->value]
                          : node->kind == NODE_BUFFER ? p->buffers[node->value].name
                          : node->kind == NODE_INDEX  ? p->steps[node->value].text
                                                      : NULL;
        if (own && same_text(own, name))
            return true;
    }
    return false;
}

/* The node's number tells apart the definitions of one name in different scopes. Zeros before it tell them
 * from the pipeline's own names, which are never as long as the room here. */
void write_node(const struct expressions *e, uint32_t id) {
    char name[2 * ACCY_MAX_NAME];
    int digits = 1;
    if (!e->definition[id]) {
        write_meaning(e, id);
        return;
    }
    do
        (void)snprintf(name, sizeof name, "%s_%.*u", e->definition[id], digits++, id);
    while (is_declared(e->pipeline, name));
    write_name(e, name);
}

void write_argument(const struct expressions *e, const struct binding *binding) {
    if (binding->literal)
        write_number(e, binding->literal);
    else
        write_node(e, binding->node);
}

void write_grid(const struct expressions *e, const struct links *links) {
    if (links->grid >= 0) {
        write_node(e, (uint32_t)links->grid);
    } else if (links->extent < 0) {
        write_number(e, 1);
    } else {
        open_call(e, functions[NODE_CEIL]);
        write_node(e, links->bindings[links->extent].node);
        text_put(e->out, ", ");
        write_number(e, links->artifact->member.extent_per_block);
        text_put(e->out, e->syntax->after_arguments);
    }
}

void write_bound(const struct expressions *e, uint32_t scalar, const char *between) {
    const char *name = e->pipeline->scalars[scalar];
    open_call(e, functions[NODE_LT]);
    write_name(e, name);
    text_put(e->out, ", ");
    write_number(e, e->bundle->greatest[scalar] + 1);
    text_printf(e->out, "%s, %s\"it was exported for %s up to %" PRIu64 "\"", e->syntax->after_arguments,
                between, name, e->bundle->greatest[scalar]);
}
