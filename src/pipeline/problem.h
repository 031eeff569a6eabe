/* A caller's problem, checked and with every default filled in. */
#ifndef ACCY_PROBLEM_H
#define ACCY_PROBLEM_H

#include "ir/ir.h"
#include "pipeline/operations.h"

/* Copies a problem into the arena, with its functions recorded. In the copy each key has its `fields`,
 * `function_type` and bit range, and `offset_type` and `result_type` are set where they apply. */
accy_status problem_resolve(const accy_problem *problem, struct arena *arena, const accy_problem **resolved,
                            accy_error *error);
/* The u32 of a run's `parameters` that its functions reach. */
uint32_t parameter_words(const accy_problem *problem);
bool has_long_keys(const accy_problem *problem);
/* Of all in a resolved problem that a kernel may depend on. */
uint64_t problem_hash(const accy_problem *problem);

/* The type in which a user's function sees and gives a value. */
static inline accy_type function_value_type(accy_type type) {
    return type_in(type, NARROW_FLOATS) ? ACCY_F32 : value_type(type);
}

#endif
