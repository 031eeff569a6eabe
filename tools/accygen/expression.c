/* Writes a pipeline's expressions, for JSON and for C. */
#include "accygen.h"

#include <inttypes.h>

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

void read_expressions(struct expressions *e, const accy_pipeline *p, const struct syntax *syntax, FILE *out) {
    *e = (struct expressions){out, syntax, p};
    for (uint32_t i = 0; listed_buffer(p, i); i++)
        use(e, listed_buffer(p, i)->extent);
    for (const struct step *step = p->steps; step < p->steps + p->step_count; step++) {
        const struct links *links = step->links;
        use(e, links && links->grid >= 0 ? (uint32_t)links->grid : step->node);
        for (uint32_t i = 0; links && i < links->count; i++)
            use(e, links->bindings[i].node);
    }
    for (uint32_t id = 0; id < p->node_count; id++)
        if (can_define(e, id) && e->uses[id] > 1)
            e->definition[id] = "value";
    adopt_names(e, p->scope);
    for (uint32_t i = 0; i < p->step_count; i++)
        adopt_names(e, p->steps[i].scope);
}

void write_name(const struct expressions *e, const char *name) {
    fprintf(e->out, "%s%s%s", e->syntax->before_name, name, e->syntax->after_name);
}

static void write_number(const struct expressions *e, uint64_t number) {
    fprintf(e->out, "%" PRIu64 "%s", number, e->syntax->after_number);
}

static void open_call(const struct expressions *e, const char *function) {
    fprintf(e->out, "%s%s%s", e->syntax->before_function, function, e->syntax->after_function);
}

/* A slice's last argument is the size of its elements. */
static void write_call(const struct expressions *e, const struct node *node) {
    open_call(e, node->kind == NODE_SELECT && node->roots ? e->syntax->choose_buffer : functions[node->kind]);
    for (uint32_t i = 0; i < operand_count(node); i++) {
        fputs(i ? ", " : "", e->out);
        write_node(e, operand(node, i));
    }
    if (node->kind == NODE_SLICE) {
        fputs(", ", e->out);
        write_number(e, accy_type_size(node->type));
    }
    fputs(e->syntax->after_arguments, e->out);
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
    fputs(", ", e->out);
    write_number(e, UINT64_C(1) << middle);
    fprintf(e->out, "%s, ", e->syntax->after_arguments);
    write_log2(e, x, low, middle - 1);
    fputs(", ", e->out);
    write_log2(e, x, middle, high);
    fputs(e->syntax->after_arguments, e->out);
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

/* The node's number tells apart the definitions of one name in different scopes. */
void write_node(const struct expressions *e, uint32_t id) {
    char name[ACCY_MAX_NAME + 16];
    if (!e->definition[id]) {
        write_meaning(e, id);
        return;
    }
    (void)snprintf(name, sizeof name, "%s_%u", e->definition[id], id);
    write_name(e, name);
}

void write_grid(const struct expressions *e, const struct links *links) {
    if (links->grid >= 0) {
        write_node(e, (uint32_t)links->grid);
    } else if (links->extent < 0) {
        write_number(e, 1);
    } else {
        open_call(e, functions[NODE_CEIL]);
        write_node(e, links->bindings[links->extent].node);
        fputs(", ", e->out);
        write_number(e, links->artifact->member.extent_per_block);
        fputs(e->syntax->after_arguments, e->out);
    }
}

/* Two question marks could start a trigraph in C. */
void write_string(FILE *out, const struct syntax *syntax, const char *text, size_t length) {
    fputc('"', out);
    for (const char *c = text; c < text + length; c++) {
        if (strchr("\"\\\n\t", *c))
            fprintf(out, "\\%c", *c == '\n' ? 'n' : *c == '\t' ? 't' : *c);
        else if (*c < ' ' || *c > '~' || (*c == '?' && c > text && c[-1] == '?'))
            fprintf(out, syntax->escape, (unsigned char)*c);
        else
            fputc(*c, out);
    }
    fputc('"', out);
}
