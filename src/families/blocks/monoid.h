/* A way to combine numbers, with its neutral element: what a scan or reduce accumulates with. */
#ifndef ACCY_MONOID_H
#define ACCY_MONOID_H

#include "families/blocks/ports.h"

#include <accy/blocks.h>

struct monoid {
    accy_builder *b;
    accy_type result, type; /* in memory, and in a register */
    accy_combine combine;
    accy_function function;
    accy_val identity;
    /* Whether the grouping shows in the result. If so, each level of the hierarchy (run, warp, tile, 32 tiles
     * and so on) is folded from left to right, and an element takes what lies before it one level at a time,
     * from the inside out. Its total then depends on its row alone, and a sum never steps against the sign
     * of what is added. */
    bool rounds;
};

static inline bool totals_round(const accy_problem *problem) {
    return problem->combine == ACCY_SUM && type_in(problem->result_type, FLOATS | NARROW_FLOATS);
}
struct monoid monoid_of_problem(accy_builder *b, const accy_problem *problem);
/* One that is grouped in the fastest way, as if it did not round. */
struct monoid exact_monoid(accy_builder *b, accy_type result, accy_combine combine);
/* Whether no order or grouping changes the result. */
static inline bool takes_any_order(const struct monoid *m) {
    return !m->rounds && !m->function.build;
}

accy_val combine_two(const struct monoid *m, accy_val left, accy_val right);
void prepend_total(const struct monoid *m, accy_val before, accy_val *values, uint32_t count);
/* From what a load of `key` gives, and to what a store of the result takes. */
accy_val operand_from_key(const struct monoid *m, accy_type key, accy_val loaded);
accy_val stored_total(const struct monoid *m, accy_val total);

/* A shared array of totals, whose name meets no other's. */
accy_val shared_for(const struct monoid *m, const char *use, uint32_t count);

#endif
