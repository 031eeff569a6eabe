#include "families/scan/monoid.h"
#include "families/blocks/codec.h"
#include "families/blocks/collective.h"
#include "pipeline/problem.h"

#include <math.h>

enum { FOLDED_AT_ONCE = 4 };

static bool is_narrow_integer(accy_type type) {
    return accy_type_size(type) < 4 && !type_in(type, HALVES);
}

static accy_val constant_of(accy_builder *b, accy_type type, uint64_t bits) {
    accy_type word = value_type(unsigned_type(accy_type_size(type)));
    return number_from_bits(b, type, accy_const(b, word, bits & value_mask(type)));
}

static accy_val extreme_of(accy_builder *b, accy_type type, bool greatest) {
    if (type_in(type, FLOATS | HALVES))
        return accy_float(b, function_value_type(type), greatest ? INFINITY : -INFINITY);
    uint64_t most = value_mask(type) >> type_in(type, SIGNED);
    return constant_of(b, type, greatest ? most : ~most);
}

struct monoid builtin_monoid(accy_builder *b, accy_type result, accy_combine combine) {
    accy_type type = function_value_type(result);
    return (struct monoid){b,
                           result,
                           type,
                           combine,
                           .identity = combine == ACCY_SUM ? accy_const(b, type, 0)
                                                           : extreme_of(b, result, combine == ACCY_MIN),
                           .rounds = combine == ACCY_SUM && type_in(type, FLOATS)};
}

struct monoid monoid_of_problem(accy_builder *b, const accy_problem *problem) {
    struct monoid m = builtin_monoid(b, problem->result_type, problem->combine);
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
    accy_val number = type_in(key, HALVES) ? number_from_bits(b, key, loaded) : loaded;
    accy_val operand = accy_cast(b, m->type, number);
    if (key == m->result || type_in(m->type, FLOATS))
        return operand;
    if (!type_in(key, FLOATS | HALVES))
        return wrapped(m, operand);
    if (is_narrow_integer(m->result))
        operand = accy_min(b, accy_max(b, operand, extreme_of(b, m->result, false)),
                           extreme_of(b, m->result, true));
    /* What a cast makes of NaN depends on the two widths. */
    return accy_select(b, accy_ne(b, number, number), 0, operand);
}

accy_val stored_total(const struct monoid *m, accy_val total) {
    return type_in(m->result, HALVES) ? bits_from_number(m->b, m->result, total) : total;
}

static accy_val combine_in(accy_builder *b, const void *monoid, accy_val left, accy_val right) {
    (void)b;
    return combine_two(monoid, left, right);
}

static accy_val scan_by_doubling(const struct monoid *m, accy_val value, accy_val rank, uint32_t lanes) {
    accy_builder *b = m->b;
    value = scan_lanes(b, (struct combiner){combine_in, m}, value, rank, lanes);
    return accy_select(b, accy_ge(b, rank, 1), accy_shuffle_up(b, value, 1), m->identity);
}

/* A fold from left to right is cheapest in one lane, which reads the others' values as vectors. */
static accy_val scan_in_one_lane(const struct monoid *m, accy_val value, uint32_t lanes) {
    accy_builder *b = m->b;
    uint32_t width = MAX_VECTOR_BYTES / accy_type_size(m->type);
    accy_val slots = accy_slice(b, accy_shared(b, "lane_totals", m->type, accy_builder_threads(b)),
                                accy_mul(b, warp_index(b), WARP_SIZE));
    accy_store(b, slots, accy_lane(b), value);
    accy_warp_barrier(b);
    ACCY_GUARD_DO (b, accy_eq(b, accy_lane(b), 0)) {
        accy_val total = m->identity, vector[4];
        for (uint32_t first = 0; first < lanes; first += width) {
            accy_load_vector(b, slots, first, vector, width, ACCY_PLAIN);
            for (uint32_t i = 0; i < width; i++) {
                accy_val before = total;
                total = combine_two(m, before, vector[i]);
                vector[i] = before;
            }
            accy_store_vector(b, slots, first, vector, width);
        }
    }
    accy_warp_barrier(b);
    return accy_load(b, slots, accy_lane(b));
}

accy_val total_before_lane(const struct monoid *m, accy_val value, uint32_t lanes) {
    return m->rounds ? scan_in_one_lane(m, value, lanes) : scan_by_doubling(m, value, accy_lane(m->b), lanes);
}

accy_val total_before_rank(const struct monoid *m, accy_val value, accy_val rank) {
    accy_builder *b = m->b;
    if (!m->rounds)
        return scan_by_doubling(m, value, rank, WARP_SIZE);
    accy_val total = m->identity;
    ACCY_FOLD (b, done, 0, accy_warp_max(b, rank), FOLDED_AT_ONCE, &total, 1) {
        accy_val left = accy_bitcast(b, ACCY_I32, accy_sub(b, rank, done));
        accy_val next = accy_sub(b, accy_add(b, accy_lane(b), done), rank);
        for (uint32_t i = 0; i < FOLDED_AT_ONCE; i++) {
            accy_val longer = combine_two(m, total, accy_shuffle(b, value, accy_add(b, next, i)));
            total = accy_select(b, accy_gt(b, left, i), longer, total);
        }
    }
    return total;
}

accy_val total_of_warp(const struct monoid *m, accy_val value) {
    static const accy_op at_once[] = {
        [ACCY_SUM] = ACCY_OP_WARP_SUM, [ACCY_MIN] = ACCY_OP_WARP_MIN, [ACCY_MAX] = ACCY_OP_WARP_MAX};
    accy_builder *b = m->b;
    if (takes_any_order(m) && type_in(m->type, WORDS))
        return accy_op1(b, at_once[m->combine], value);
    if (m->rounds)
        return accy_shuffle(b, combine_two(m, scan_in_one_lane(m, value, WARP_SIZE), value), WARP_SIZE - 1);
    for (uint32_t distance = 1; distance < WARP_SIZE; distance *= 2)
        value = combine_two(m, value, accy_shuffle_down(b, value, distance));
    return accy_shuffle(b, value, 0);
}
