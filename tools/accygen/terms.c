/* The end of a run's workspace as one formula, with every call unfolded, in the terms of sizing.h. */
#include "accygen.h"
#include "runtime.h"
#include "sizing.h"

#include <inttypes.h>
#include <stdlib.h>

/* Term 0 is the number 0. */
struct formula {
    const struct bundle *bundle;
    struct text terms; /* of accygen_term */
    uint32_t count;
};

/* One activation of a pipeline. */
struct scope {
    const accy_pipeline *pipeline;
    const struct scope *caller;
    const struct step *call;
    uint32_t *terms; /* of the nodes, plus one, once they have one */
    uint32_t ends[MAX_BUFFERS];
};

static uint32_t term(struct formula *f, accygen_term wanted) {
    const accygen_term *terms = (const void *)f->terms.data;
    for (uint32_t i = 0; i < f->count; i++)
        if (terms[i].op == wanted.op && terms[i].x == wanted.x && terms[i].y == wanted.y &&
            terms[i].z == wanted.z && terms[i].value == wanted.value)
            return i;
    text_append(&f->terms, (const char *)&wanted, sizeof wanted);
    return f->terms.failed ? 0 : f->count++;
}

static uint32_t number(struct formula *f, uint64_t value) {
    return term(f, (accygen_term){'#', .value = value});
}

static uint32_t larger(struct formula *f, uint32_t x, uint32_t y) {
    return !x || x == y ? y : !y ? x : term(f, (accygen_term){'M', x, y});
}

static uint32_t term_of(struct formula *f, const struct scope *scope, uint32_t id);

static uint32_t translate(struct formula *f, const struct scope *scope, const struct node *node) {
    static const char ops[] = {[NODE_ADD] = '+', [NODE_SUB] = '-',  [NODE_MUL] = '*',  [NODE_DIV] = '/',
                               [NODE_REM] = '%', [NODE_CEIL] = 'c', [NODE_LOG2] = 'l', [NODE_MIN] = 'm',
                               [NODE_MAX] = 'M', [NODE_LT] = '<',   [NODE_EQ] = '=',   [NODE_SELECT] = '?'};
    switch (node->kind) {
    case NODE_NUMBER: return number(f, node->value);
    case NODE_MULTIPROCESSORS: return term(f, (accygen_term){'p'});
    case NODE_INDEX:
        return term(f, (accygen_term){'i', term_of(f, scope, scope->pipeline->steps[node->value].node)});
    case NODE_SCALAR:
        return scope->caller
                   ? term_of(f, scope->caller, scope->call->links->bindings[node->value].node)
                   : term(f, (accygen_term){'s', term(f, (accygen_term){'$', .value = node->value})});
    default: break;
    }
    uint32_t x = term_of(f, scope, node->x), y = term_of(f, scope, node->y), z = term_of(f, scope, node->z);
    return term(f, (accygen_term){ops[node->kind], x, y, z});
}

static uint32_t term_of(struct formula *f, const struct scope *scope, uint32_t id) {
    if (!scope->terms[id])
        scope->terms[id] = 1 + translate(f, scope, &scope->pipeline->nodes[id]);
    return scope->terms[id] - 1;
}

static uint32_t above(struct formula *f, const struct scope *scope, uint64_t intermediates, uint32_t base) {
    EACH_SET_BIT (i, intermediates) {
        base = larger(f, base, scope->ends[i]);
    }
    return base;
}

static uint32_t end_of_pipeline(struct formula *f, struct scope scope, uint32_t base);

static uint32_t end_of_steps(struct formula *f, const struct scope *scope, uint32_t first, uint32_t last,
                             uint32_t base) {
    const accy_pipeline *p = scope->pipeline;
    uint32_t end = 0;
    for (uint32_t at = first; at < last; at = p->steps[at].end) {
        const struct step *step = &p->steps[at];
        if (!step->takes_workspace || !is_kept(f->bundle, p, at))
            continue;
        uint32_t own = step->callee ? end_of_pipeline(f, (struct scope){step->callee, scope, step},
                                                      above(f, scope, step->living, base))
                                    : end_of_steps(f, scope, at + 1, step->end, base);
        if (!step->callee && own)
            own = term(f, (accygen_term){'?', term_of(f, scope, step->node), own});
        end = larger(f, end, own);
    }
    return end;
}

static uint32_t end_of_pipeline(struct formula *f, struct scope scope, uint32_t base) {
    const accy_pipeline *p = scope.pipeline;
    uint32_t terms[MAX_NODES] = {0}, end = 0;
    scope.terms = terms;
    for (const uint8_t *i = p->placed; i < p->placed + p->placed_count; i++) {
        const struct buffer *buffer = &p->buffers[*i];
        uint32_t elements = term_of(f, &scope, buffer->extent);
        uint32_t per_unit = number(f, WORKSPACE_ALIGNMENT / accy_type_size(buffer->type));
        uint32_t units = term(f, (accygen_term){'c', elements, per_unit});
        uint32_t bytes = term(f, (accygen_term){'*', units, number(f, WORKSPACE_ALIGNMENT)});
        scope.ends[*i] = term(f, (accygen_term){'+', above(f, &scope, buffer->above, base), bytes});
        end = larger(f, end, scope.ends[*i]);
    }
    return larger(f, end, end_of_steps(f, &scope, 0, p->step_count, base));
}

void write_terms(struct text *out, const struct bundle *bundle) {
    struct formula f = {bundle};
    number(&f, 0);
    uint32_t end = end_of_pipeline(&f, (struct scope){bundle->pipelines[bundle->pipeline_count - 1]}, 0);
    const accygen_term *terms = (const void *)f.terms.data;
    out->failed |= f.terms.failed;
    text_printf(out, "\nstatic const accygen_term %s_terms[] = {", bundle->name);
    for (uint32_t i = 0; i < f.count; i++)
        text_printf(out, "%s{'%c', %u, %u, %u, %" PRIu64 "u},", i % 4 ? " " : "\n    ", terms[i].op,
                    terms[i].x, terms[i].y, terms[i].z, terms[i].value);
    text_printf(out, "\n    {'+', %u, 0, 0, 0u}};\n", end);
    free(f.terms.data);
}
