/* Arithmetic nested in a C argument list is recorded in whatever order the C compiler chose. Here it gets an
 * order of its own: operands come just before their first user. It stays between the two statements
 * (instructions without a result) that it was built between, so regions and live ranges are the author's. */
#include "ir/ir.h"

#include <stdlib.h>

struct schedule {
    const struct inst *insts;
    uint32_t *order, count; /* the live instructions, each after its operands */
    uint32_t *place;        /* nonzero once in the order; in the end, the new index */
    uint32_t *stack;
};

static void demand(struct schedule *s, uint32_t root) {
    uint32_t depth = 0;
    if (!s->place[root])
        s->stack[depth++] = root;
    while (depth) {
        uint32_t id = s->stack[depth - 1], i = 0;
        const struct inst *inst = &s->insts[id];
        while (i < inst->count && s->place[inst->operand[i]])
            i++;
        if (i < inst->count) {
            s->stack[depth++] = inst->operand[i];
        } else {
            s->order[s->count++] = id;
            s->place[id] = 1;
            depth--;
        }
    }
}

/* Leaves share group 0. Each statement is a group, and so is what lies between two. */
static void number_groups(const accy_kernel *kernel, uint32_t *group) {
    uint32_t current = 1;
    for (uint32_t id = 1; id < kernel->inst_count; id++) {
        const struct inst *inst = &kernel->insts[id];
        bool statement = !inst->type;
        group[id] = op_info[inst->op].kind == KIND_LEAF ? 0 : current + statement;
        current += 2 * statement;
    }
}

/* A stable counting sort of the order by group. */
static void place_by_group(struct schedule *s, const uint32_t *group, uint32_t *next, uint32_t groups) {
    for (uint32_t i = 0; i < s->count; i++)
        next[group[s->order[i]]]++;
    for (uint32_t g = 0, first = 1; g < groups; g++) {
        uint32_t size = next[g];
        next[g] = first;
        first += size;
    }
    for (uint32_t i = 0; i < s->count; i++)
        s->place[s->order[i]] = next[group[s->order[i]]]++;
}

accy_status schedule_kernel(accy_kernel *kernel, accy_error *error) {
    size_t n = kernel->inst_count;
    uint32_t *scratch = calloc(6 * n, sizeof *scratch);
    struct inst *insts = calloc(n, sizeof *insts);
    if (!scratch || !insts) {
        free(scratch);
        free(insts);
        return out_of_memory(error);
    }
    struct schedule s = {kernel->insts, scratch, 0, scratch + n, scratch + 2 * n};
    for (uint32_t id = 1; id < n; id++)
        if (op_info[kernel->insts[id].op].kind > KIND_LEAF)
            demand(&s, id);
    if (kernel->result)
        demand(&s, kernel->result);
    number_groups(kernel, scratch + 3 * n);
    place_by_group(&s, scratch + 3 * n, scratch + 4 * n, (uint32_t)(2 * n));

    for (uint32_t i = 0; i < s.count; i++) {
        struct inst *inst = &insts[s.place[s.order[i]]];
        *inst = kernel->insts[s.order[i]];
        for (uint32_t j = 0; j < inst->count; j++) {
            inst->operand[j] = s.place[inst->operand[j]];
            insts[inst->operand[j]].uses++;
        }
    }
    kernel->result = s.place[kernel->result];
    kernel->inst_count = s.count + 1;
    free(kernel->insts);
    kernel->insts = insts;
    free(scratch);
    return ACCY_OK;
}
