/* Guards, loops and folds, the values that they carry, and variables. */
#include "ir/builder.h"

static uint32_t emit(accy_builder *b, accy_site site, uint8_t op, uint32_t x, uint32_t y) {
    return builder_emit(
        b, (struct inst){.op = op, .count = (x != 0) + (y != 0), .operand = {x, y}, .site = site});
}

/* Makes a copy of each carried value, then opens the region with `op`. NULL on failure. */
static struct region *open_region(accy_builder *b, accy_site site, uint8_t op, uint32_t condition,
                                  accy_val *carried, uint32_t count) {
    if (count && !carried) {
        builder_misuse(b, site, "the array of carried values is NULL");
        return NULL;
    }
    if (builder_failed(b))
        return NULL;
    uint32_t *copies = arena_alloc(&b->scratch, count * sizeof *copies);
    accy_val *first_values = arena_alloc(&b->scratch, count * sizeof *first_values);
    if (!copies || !first_values) {
        builder_out_of_memory(b);
        return NULL;
    }
    for (uint32_t i = 0; i < count; i++) {
        first_values[i] = builder_value(b, site, builder_resolve(b, site, carried[i], ACCY_U32));
        copies[i] = emit(b, site, OP_COPY, first_values[i].id, 0);
    }
    uint32_t opener = emit(b, site, op, condition, 0);
    if (!opener)
        return NULL;
    b->regions[b->depth] = (struct region){opener, carried, count, copies, first_values, 0, {0}, {0}};
    return &b->regions[b->depth];
}

static void assign_carried(accy_builder *b, accy_site site, const struct region *region) {
    for (uint32_t i = 0; i < region->count && !builder_failed(b); i++) {
        accy_type type = b->kernel->insts[region->copies[i]].type;
        emit(b, site, OP_ASSIGN, region->copies[i], builder_resolve(b, site, region->carried[i], type));
    }
}

static void restore_first_values(const struct region *region) {
    for (uint32_t i = 0; i < region->count; i++)
        region->carried[i] = region->first_values[i];
}

/* The innermost region, if `op` (or any, for 0) opened it. */
static struct region *innermost(accy_builder *b, accy_site site, uint8_t op, const char *misuse) {
    if (builder_failed(b))
        return NULL;
    struct region *region = &b->regions[b->depth];
    if (b->depth && (!op || b->kernel->insts[region->opener].op == op))
        return region;
    builder_misuse(b, site, "%s", misuse);
    return NULL;
}

void accy_guard_begin_at(accy_builder *b, accy_site site, accy_val condition, accy_val *carried,
                         uint32_t count) {
    struct region *region =
        open_region(b, site, OP_GUARD, builder_resolve(b, site, condition, ACCY_PRED), carried, count);
    if (region)
        restore_first_values(region);
}

void accy_else_at(accy_builder *b, accy_site site) {
    struct region *region = innermost(b, site, OP_GUARD, "an else must stand directly in a guard, once");
    if (!region)
        return;
    assign_carried(b, site, region);
    emit(b, site, OP_ELSE, 0, 0);
    restore_first_values(region);
}

/* The body works on copies of its own, so assigning one carried value cannot disturb another. */
void accy_loop_begin_at(accy_builder *b, accy_site site, accy_val *carried, uint32_t count) {
    struct region *region = open_region(b, site, OP_LOOP, 0, carried, count);
    for (uint32_t i = 0; region && i < count; i++)
        carried[i] = builder_value(b, site, emit(b, site, OP_COPY, region->copies[i], 0));
}

void accy_while_at(accy_builder *b, accy_site site, accy_val condition) {
    struct region *region = innermost(b, site, OP_LOOP, "a while must stand directly in a loop or fold");
    if (!region)
        return;
    assign_carried(b, site, region);
    emit(b, site, OP_WHILE, builder_resolve(b, site, condition, ACCY_PRED), 0);
}

accy_val accy_fold_begin_at(accy_builder *b, accy_site site, accy_val first, accy_val limit, accy_val step,
                            accy_val *carried, uint32_t count) {
    accy_type type = accy_type_of(b, first) ? accy_type_of(b, first) : accy_type_of(b, limit);
    type = type ? type : accy_type_of(b, step);
    if (type && !type_in(type, INTEGERS))
        builder_misuse(b, site, "a fold counts in integers, not %s", accy_type_name(type));
    uint32_t counter = emit(b, site, OP_COPY, builder_resolve(b, site, first, type), 0);
    accy_loop_begin_at(b, site, carried, count);
    accy_val index = builder_value(b, site, emit(b, site, OP_COPY, counter, 0));
    emit(b, site, OP_WHILE, accy_op2_at(b, site, ACCY_OP_LT, index, limit).id, 0);
    if (!builder_failed(b)) {
        struct region *region = &b->regions[b->depth];
        region->counter = counter;
        region->index = index;
        region->step = step;
    }
    return index;
}

void accy_end_at(accy_builder *b, accy_site site) {
    struct region *region = innermost(b, site, 0, "there is no region to end");
    if (!region)
        return;
    assign_carried(b, site, region);
    if (region->counter)
        emit(b, site, OP_ASSIGN, region->counter,
             accy_op2_at(b, site, ACCY_OP_ADD, region->index, region->step).id);
    emit(b, site, OP_END, 0, 0);
    for (uint32_t i = 0; i < region->count; i++)
        region->carried[i] = builder_value(b, site, region->copies[i]);
}

void accy_abandon_at(accy_builder *b, accy_site site) {
    builder_misuse(b, site, "the region is left before its end, by a break, return or goto");
}

accy_var accy_variable_at(accy_builder *b, accy_site site, accy_val first) {
    uint32_t cell = emit(b, site, OP_VARIABLE, builder_resolve(b, site, first, ACCY_U32), 0);
    return (accy_var){builder_value(b, site, cell)};
}

/* Between two statements a variable cannot change, so there its value is like any arithmetic. */
accy_val accy_get_at(accy_builder *b, accy_site site, accy_var variable) {
    uint32_t cell = builder_resolve_variable(b, site, variable);
    struct inst inst = {
        .op = OP_GET, .count = 1, .operand = {cell}, .imm = cell ? b->statements : 0, .site = site};
    return builder_value(b, site, builder_emit(b, inst));
}

void accy_set_at(accy_builder *b, accy_site site, accy_var variable, accy_val value) {
    uint32_t cell = builder_resolve_variable(b, site, variable);
    emit(b, site, OP_ASSIGN, cell, builder_resolve(b, site, value, accy_type_of(b, variable.cell)));
}
