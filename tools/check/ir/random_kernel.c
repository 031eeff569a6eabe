/* Draws a random kernel, and hands it to the builder. */
#include "check/ir/random_kernel.h"

enum { DEEPEST = 4, OUTER_STATEMENTS = 14, INNER_STATEMENTS = 6 };

struct drawing {
    struct random_kernel *kernel;
    uint64_t *state;
};

static uint32_t pick(const struct drawing *d, uint32_t choices) {
    return (uint32_t)(random_next(d->state) % choices);
}

static uint32_t pick_variable(const struct drawing *d, accy_type type) {
    uint32_t variable = CHECKSUM;
    while (variable == CHECKSUM || d->kernel->types[variable] != type)
        variable = pick(d, VARIABLES);
    return variable;
}

static struct statement *append(const struct drawing *d, struct statement statement) {
    statement.end = d->kernel->count + 1;
    d->kernel->statements[d->kernel->count] = statement;
    return &d->kernel->statements[d->kernel->count++];
}

static struct operand draw_operand(const struct drawing *d, accy_type type) {
    uint64_t constant = random_value(type, d->state);
    return pick(d, 4) || is_nan(type, constant) ? (struct operand){false, pick_variable(d, type)}
                                                : (struct operand){true, constant};
}

/* Raises an operand of a division to at least `least`, with a statement of its own. */
static void raise_operand(const struct drawing *d, accy_type type, struct operand *operand, uint64_t least) {
    if (operand->is_constant)
        operand->value = max_u64(operand->value & value_mask(type) >> type_in(type, SIGNED), least);
    else
        append(d,
               (struct statement){COMPUTE, .target = (uint32_t)operand->value,
                                  .form = {ACCY_OP_MAX, type, type}, .operands = {*operand, {true, least}}});
}

static void draw_computation(const struct drawing *d, enum level level) {
    struct form forms[MAX_FORMS];
    struct statement s = {COMPUTE};
    uint32_t count = list_forms(value_types[pick(d, VALUE_TYPES)], forms);
    /* Most forms are accesses, and few need the warp. */
    uint32_t wish = pick(d, 6), kind = wish == 0 ? KIND_MEMORY : wish == 1 ? KIND_WARP : KIND_PURE;
    kind = (kind == KIND_WARP && level == BY_THREAD) || (kind == KIND_MEMORY && forms->type == ACCY_PRED)
               ? KIND_PURE
               : kind;
    do
        s.form = forms[pick(d, count)];
    while (op_info[s.form.op].kind != kind);
    s.target = pick_variable(d, s.form.result);
    for (uint32_t i = 0; i < form_arity(&s.form); i++)
        s.operands[i] = draw_operand(d, operand_type(&s.form, i));
    if (divides_integers(&s.form)) {
        raise_operand(d, s.form.type, &s.operands[0], 0);
        raise_operand(d, s.form.type, &s.operands[1], 1);
    }
    append(d, s);
}

static void draw_statements(const struct drawing *d, const struct statement *region, uint32_t depth);

static void draw_region(const struct drawing *d, struct statement s, uint32_t depth) {
    s.target = pick_variable(d, s.kind == GUARD ? ACCY_PRED : ACCY_U32);
    s.carried = 1 + pick(d, VARIABLES);
    struct statement *region = append(d, s);
    draw_statements(d, region, depth + 1);
    region->middle = d->kernel->count;
    if (s.kind == GUARD && pick(d, 2))
        draw_statements(d, region, depth + 1);
    region->end = d->kernel->count;
}

static void draw_statements(const struct drawing *d, const struct statement *region, uint32_t depth) {
    enum level level = region->level;
    uint32_t count = depth ? 1 + pick(d, INNER_STATEMENTS) : OUTER_STATEMENTS;
    /* A computation takes up to three statements. */
    while (count-- && d->kernel->count + 3 <= MAX_STATEMENTS) {
        uint32_t choice = pick(d, 12), salt = pick(d, WARP_SIZE), variable = 1 + pick(d, VARIABLES - 1);
        enum level narrower = max_u64(level, pick(d, BY_THREAD + 1));
        if (choice < 3 && depth < DEEPEST)
            draw_region(d, (struct statement){choice ? GUARD : FOLD, narrower, .salt = salt}, depth);
        else if (choice == 3 && level != BY_THREAD)
            append(d, (struct statement){EXCHANGE, min_u64(narrower, BY_WARP), variable, salt});
        else if (choice == 4)
            append(d, (struct statement){TALLY, BY_THREAD});
        else if (choice < 7 && region->kind == FOLD)
            append(d, (struct statement){LEAVE, level, .salt = salt});
        else
            draw_computation(d, level);
    }
}

void random_kernel_draw(struct random_kernel *kernel, uint64_t seed) {
    struct drawing d = {kernel, &seed};
    *kernel = (struct random_kernel){.types[CHECKSUM] = ACCY_U64};
    uint32_t first_type = pick(&d, VALUE_TYPES);
    for (uint32_t i = 1; i < VARIABLES; i++)
        kernel->types[i] = value_types[(first_type + i) % VALUE_TYPES];
    draw_statements(&d, &(struct statement){GUARD, BY_BLOCK}, 0);
}

/* ---- Building ---- */

struct building {
    const struct random_kernel *kernel;
    struct form_kernel k;
    accy_val tallies;
};

static void absorb(accy_builder *b, accy_val *variables, accy_val value) {
    variables[CHECKSUM] = accy_mul(b, accy_add(b, variables[CHECKSUM], bits_from_value(b, value)),
                                   accy_u64(b, CHECKSUM_FACTOR));
}

static void assign(accy_builder *b, accy_val *variables, uint32_t target, accy_val value) {
    if (type_in(accy_type_of(b, value), FLOATS))
        value = accy_select(b, accy_eq(b, value, value), value, 1);
    absorb(b, variables, variables[target] = value);
}

static accy_val control_value(accy_builder *b, const struct statement *s, const accy_val *variables) {
    if (s->level == BY_BLOCK)
        return accy_add(b, accy_block(b), s->salt);
    accy_val own = accy_cast(b, ACCY_U32, accy_shr(b, variables[CHECKSUM], CONTROL_SHIFT));
    return s->level == BY_WARP ? accy_shuffle(b, own, s->salt) : own;
}

static void build_computation(const struct building *g, const struct statement *s, accy_val *variables) {
    accy_val operands[3];
    for (uint32_t i = 0; i < 3; i++)
        operands[i] = s->operands[i].is_constant
                          ? accy_const(g->k.b, operand_type(&s->form, i), s->operands[i].value)
                          : variables[s->operands[i].value];
    assign(g->k.b, variables, s->target, build_form(&g->k, &s->form, operands));
}

/* Each kind of exchange has its own array, as a warp may start one while another warp is still in the last.
 */
static void build_exchange(accy_builder *b, const struct statement *s, accy_val *variables) {
    bool block = s->level == BY_BLOCK;
    accy_val slots = accy_shared(b, block ? "block_slots" : "warp_slots", ACCY_U64, FORM_THREADS);
    accy_val thread = accy_thread(b), place = block ? thread : accy_lane(b);
    accy_val other = accy_rem(b, accy_add(b, place, s->salt), block ? FORM_THREADS : WARP_SIZE);
    accy_store(b, slots, thread, bits_from_value(b, variables[s->target]));
    accy_sync_at(b, ACCY_HERE, block ? ACCY_SYNC_BLOCK : ACCY_SYNC_WARP);
    accy_val bits = accy_load(b, slots, accy_add(b, accy_sub(b, thread, place), other));
    accy_sync_at(b, ACCY_HERE, block ? ACCY_SYNC_BLOCK : ACCY_SYNC_WARP);
    assign(b, variables, s->target, value_from_bits(b, accy_type_of(b, variables[s->target]), bits));
}

static void build_statements(const struct building *g, uint32_t first, uint32_t end, accy_val *variables);

static void build_region(const struct building *g, const struct statement *s, accy_val *variables) {
    accy_builder *b = g->k.b;
    accy_val control = control_value(b, s, variables), inner[VARIABLES];
    uint32_t first = (uint32_t)(s - g->kernel->statements) + 1;
    memcpy(inner, variables, sizeof inner);
    if (s->kind == FOLD) {
        ACCY_FOLD (b, index, 1, accy_and(b, control, 7), fold_step(s), inner, s->carried) {
            assign(b, inner, s->target, index);
            build_statements(g, first, s->end, inner);
        }
    } else {
        accy_val odd = accy_ne(b, accy_and(b, control, 1), 0);
        ACCY_GUARD_WITH (b, s->level == BY_THREAD ? accy_xor(b, odd, variables[s->target]) : odd, inner,
                         s->carried) {
            build_statements(g, first, s->middle, inner);
            if (s->middle < s->end) {
                accy_else(b);
                memcpy(inner + s->carried, variables + s->carried, (VARIABLES - s->carried) * sizeof *inner);
                build_statements(g, s->middle, s->end, inner);
            }
        }
    }
    memcpy(variables, inner, s->carried * sizeof *inner);
}

static void build_statements(const struct building *g, uint32_t first, uint32_t end, accy_val *variables) {
    accy_builder *b = g->k.b;
    for (uint32_t at = first; at < end; at = g->kernel->statements[at].end) {
        const struct statement *s = &g->kernel->statements[at];
        if (s->kind == COMPUTE) {
            build_computation(g, s, variables);
        } else if (s->kind == EXCHANGE) {
            build_exchange(b, s, variables);
        } else if (s->kind == TALLY) {
            accy_val control = control_value(b, s, variables);
            accy_atomic(b, ACCY_ATOMIC_ADD, g->tallies, accy_rem(b, control, TALLIES), control);
        } else if (s->kind == LEAVE) {
            accy_while(b, accy_ne(b, accy_and(b, control_value(b, s, variables), 3), 0));
        } else {
            build_region(g, s, variables);
        }
    }
}

accy_status random_kernel_build(const struct random_kernel *kernel, accy_kernel **built, accy_error *error) {
    struct building g = {kernel, form_kernel_create("random")};
    accy_builder *b = g.k.b;
    accy_val in = accy_slice(b, g.k.in, g.k.thread), out = accy_slice(b, g.k.out, g.k.thread);
    accy_val variables[VARIABLES];
    for (uint32_t i = 0; i < VARIABLES; i++)
        variables[i] =
            value_from_bits(b, kernel->types[i], accy_load_as(b, in, i * RANDOM_THREADS, ACCY_READ_ONLY));
    g.tallies = accy_shared(b, "tallies", ACCY_U32, TALLIES);
    ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), TALLIES)) {
        accy_store(b, g.tallies, accy_thread(b), 0);
    }
    accy_barrier(b);
    build_statements(&g, 0, kernel->count, variables);
    accy_barrier(b);
    absorb(b, variables, accy_load(b, g.tallies, accy_rem(b, accy_thread(b), TALLIES)));
    for (uint32_t i = 0; i < VARIABLES; i++)
        accy_store(b, out, i * RANDOM_THREADS, bits_from_value(b, variables[i]));
    return accy_builder_finish(b, built, error);
}
