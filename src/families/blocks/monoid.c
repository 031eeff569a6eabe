#include "families/blocks/monoid.h"
#include "families/blocks/codec.h"
#include "pipeline/problem.h"

#include <math.h>
#include <stdio.h>

static bool is_narrow_integer(accy_type type) {
    return accy_type_size(type) < 4 && !type_in(type, NARROW_FLOATS);
}

static accy_val constant_of(accy_builder *b, accy_type type, uint64_t bits) {
    accy_type word = value_type(unsigned_type(accy_type_size(type)));
    return number_from_bits(b, type, accy_const(b, word, bits & value_mask(type)));
}

static accy_val extreme_of(accy_builder *b, accy_type type, bool greatest) {
    if (type_in(type, FLOATS | NARROW_FLOATS))
        return accy_float(b, function_value_type(type), greatest ? INFINITY : -INFINITY);
    uint64_t most = value_mask(type) >> type_in(type, SIGNED);
    return constant_of(b, type, greatest ? most : ~most);
}

struct monoid exact_monoid(accy_builder *b, accy_type result, accy_combine combine) {
    accy_type type = function_value_type(result);
    return (struct monoid){b, result, type, combine,
                           .identity = combine == ACCY_SUM ? accy_const(b, type, 0)
                                                           : extreme_of(b, result, combine == ACCY_MIN)};
}

struct monoid monoid_of_problem(accy_builder *b, const accy_problem *problem) {
    struct monoid m = exact_monoid(b, problem->result_type, problem->combine);
    m.rounds = totals_round(problem);
    m.function = problem->function;
    if (m.function.build)
        m.identity = constant_of(b, m.result, problem->identity);
    return m;
}

static accy_val wrapped(const struct monoid *m, accy_val number) {
    if (!is_narrow_integer(m->result))
        return number;
    return number_from_bits(m->b, m->result, bits_from_number(m->b, m->result, number));
}

accy_val combine_two(const struct monoid *m, accy_val left, accy_val right) {
    accy_builder *b = m->b;
    if (m->function.build)
        return wrapped(m, m->function.build(b, (accy_val[]){left, right}, m->function.user));
    if (m->combine == ACCY_SUM)
        return accy_add(b, left, right);
    accy_val best = accy_op2(b, m->combine == ACCY_MIN ? ACCY_OP_MIN : ACCY_OP_MAX, left, right);
    if (!type_in(m->type, FLOATS))
        return best;
    accy_val has_nan = accy_or(b, accy_ne(b, left, left), accy_ne(b, right, right));
    return accy_select(b, has_nan, accy_float(b, m->type, NAN), best);
}

void prepend_total(const struct monoid *m, accy_val before, accy_val *values, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        values[i] = combine_two(m, before, values[i]);
}

accy_val operand_from_key(const struct monoid *m, accy_type key, accy_val loaded) {
    accy_builder *b = m->b;
    accy_val number = type_in(key, NARROW_FLOATS) ? number_from_bits(b, key, loaded) : loaded;
    accy_val operand = accy_cast(b, m->type, number);
    if (key == m->result || type_in(m->type, FLOATS))
        return operand;
    if (!type_in(key, FLOATS | NARROW_FLOATS))
        return wrapped(m, operand);
    if (is_narrow_integer(m->result))
        operand = accy_min(b, accy_max(b, operand, extreme_of(b, m->result, false)),
                           extreme_of(b, m->result, true));
    /* What a cast makes of NaN depends on the two widths. */
    return accy_select(b, accy_ne(b, number, number), 0, operand);
}

accy_val stored_total(const struct monoid *m, accy_val total) {
    return type_in(m->result, NARROW_FLOATS) ? bits_from_number(m->b, m->result, total) : total;
}

accy_val shared_for(const struct monoid *m, const char *use, uint32_t count) {
    char name[ACCY_MAX_NAME];
    (void)snprintf(name, sizeof name, "accy_%s_%s", use, accy_type_name(m->type));
    return accy_shared(m->b, name, m->type, count);
}
