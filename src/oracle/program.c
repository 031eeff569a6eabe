/* Gives values slots, and reuses each after its last use, so that a warp's registers stay in cache. */
#include "oracle/machine.h"

#include <stdlib.h>

static bool is_uniform(const struct inst *inst) {
    return inst->op == OP_CONST || inst->op == OP_PARAM || inst->op == OP_SHARED;
}

/* The rest only name a value or mark a place. */
static bool is_issued(const struct inst *inst) {
    switch (inst->op) {
    case OP_VIEW:
    case OP_BITCAST:
    case OP_PART:
    case OP_COPY:
    case OP_VARIABLE:
    case OP_GET:
    case OP_ASSIGN:
    case OP_LOOP:
    case OP_END: return false;
    default: return !is_uniform(inst);
    }
}

/* A value used in a loop that it was made outside of lives to that loop's end. */
static void find_last_uses(const accy_kernel *kernel, uint32_t *last) {
    uint32_t loops[ACCY_MAX_NESTING] = {0}, depth = 0;
    for (uint32_t at = 1; at < kernel->inst_count; at++) {
        const struct inst *inst = &kernel->insts[at];
        last[at] = at + inst->width;
        for (uint32_t i = 0; i < inst->count; i++) {
            uint32_t id = inst->operand[i], outer = 0;
            while (outer < depth && loops[outer] < id)
                outer++;
            last[id] = (uint32_t)max_u64(last[id], outer < depth ? kernel->insts[loops[outer]].imm : at);
        }
        if (inst->op == OP_LOOP)
            loops[depth++] = at;
        else if (depth && kernel->insts[loops[depth - 1]].imm == at)
            depth--;
    }
}

struct allocator {
    uint32_t *last;
    uint32_t *first_dying, *next_dying; /* lists of the values whose last use is an instruction */
    uint32_t *free_slots, free_count;
};

static void allocate(struct program *program, struct allocator *a, uint32_t id) {
    program->steps[id].result = a->free_count ? a->free_slots[--a->free_count] : program->slots++;
    uint32_t last = a->last[id];
    if (last < program->kernel->inst_count) {
        a->next_dying[id] = a->first_dying[last];
        a->first_dying[last] = id;
    }
}

static void assign_slots(struct program *program, struct allocator *a) {
    const accy_kernel *kernel = program->kernel;
    program->uniform_slots = 1; /* zeros, for the operands that an instruction lacks */
    program->steps[0].result = UNIFORM_SLOT;
    for (uint32_t at = 1; at < kernel->inst_count; at++) {
        const struct inst *inst = &kernel->insts[at];
        struct program_step *step = &program->steps[at];
        step->operation =
            (struct operation){inst->op, (uint8_t)working_type(kernel, inst), inst->type, inst->imm};
        step->kind = op_info[inst->op].kind;
        step->counts = is_issued(inst);
        program->releases = program->releases || inst->op == OP_FENCE || inst->ordering >= ACCY_RELEASE;
        for (uint32_t i = 0; i < MAX_OPERANDS; i++)
            step->operand[i] = program->steps[inst->operand[i]].result;
        if (is_uniform(inst))
            step->result = UNIFORM_SLOT | program->uniform_slots++;
        else if (inst->type && inst->op != OP_PART)
            allocate(program, a, at);
        for (uint32_t part = 1; inst->op == OP_LOAD && part < inst->width; part++)
            allocate(program, a, at + part);
        for (uint32_t id = a->first_dying[at]; id; id = a->next_dying[id])
            a->free_slots[a->free_count++] = program->steps[id].result;
    }
}

/* Lanes keep in step only where they meet: here, at all that involves the whole warp or its mask. */
static void find_drifts(struct program *program) {
    uint32_t first = 0;
    for (uint32_t at = 1; at < program->kernel->inst_count; at++) {
        const struct inst *inst = &program->kernel->insts[at];
        uint8_t kind = program->steps[at].kind;
        if (kind == KIND_WARP || kind == KIND_CONTROL || kind == KIND_BARRIER || inst->op == OP_WARP_BARRIER)
            first = 0;
        else if (inst->ordering >= ACCY_RELAXED && first)
            program->steps[first].drift_end = at + 1;
        else if (inst->ordering >= ACCY_RELAXED)
            first = at;
    }
}

accy_status program_create(const accy_kernel *kernel, struct program **program, accy_error *error) {
    size_t n = kernel->inst_count;
    struct program *made = calloc(1, sizeof *made);
    struct program_step *steps = calloc(n, sizeof *steps);
    uint32_t *scratch = calloc(4 * n, sizeof *scratch);
    if (!made || !steps || !scratch) {
        free(made);
        free(steps);
        free(scratch);
        return out_of_memory(error);
    }
    *made = (struct program){.kernel = kernel, .steps = steps};
    find_last_uses(kernel, scratch);
    assign_slots(made, &(struct allocator){scratch, scratch + n, scratch + 2 * n, scratch + 3 * n, 0});
    find_drifts(made);
    free(scratch);
    *program = made;
    return ACCY_OK;
}

void program_destroy(struct program *program) {
    if (program)
        free(program->steps);
    free(program);
}
