/* A problem's ports: the scalars and buffers that all its pipelines and kernels know by the same names.
 *
 * Scalars: n, rows, stride, out_stride, k, fill_index, has_status, validity_offset for a key with nulls,
 * and byte_count for strings.
 * Those that a problem lacks are defined all the same (a flat one has 1 row), and so are
 *   total       the elements in all rows, or the capacity
 *   in_extent   the elements that an input array spans
 *   out_extent  likewise for an output array
 * The ports of keys after the first end in their number: keys_in1. */
#ifndef ACCY_PORTS_H
#define ACCY_PORTS_H

#include "pipeline/pipeline.h"

struct port_name {
    char text[24];
};
struct port_name numbered_name(const char *name, uint32_t key);
struct port_name port_name(enum port port, uint32_t key);
/* ACCY_NONE if the problem lacks the port. */
accy_type port_type(const accy_problem *problem, enum port port, uint32_t key);

/* A payload moves as 1 to 15 units of the widest unsigned type that divides it. */
accy_type value_unit(const accy_problem *problem);
uint32_t value_units(const accy_problem *problem);

static inline bool writes_keys(const accy_problem *problem) {
    return port_type(problem, PORT_KEYS_OUT, 0) != ACCY_NONE;
}

/* Whether a run writes every element of every result. */
bool writes_whole_results(const accy_problem *problem);
/* Whether the device may find fault with the input, and say so in the status word. */
static inline bool may_flag(const accy_problem *problem) {
    return problem->offset_type || problem->count_type || has_trait(problem, TAKES_POSITIONS) ||
           has_long_keys(problem) || port_type(problem, PORT_ROW_K, 0) || port_type(problem, PORT_RANKS, 0);
}

/* A pipeline with the ports and no steps. */
accy_pipeline *problem_pipeline(accy_registry *registry, const accy_problem *problem, const char *name);
/* Adds the rules that a shape must keep. The first is the limit on its size. */
void require_shape(accy_pipeline *p, const accy_problem *problem);

/* Where a caller gives the port's buffer: in the key's column, or in the arguments. */
void *port_field(const accy_args *args, const accy_column *columns, enum port port, uint32_t key);
static inline uint32_t port_copies(const accy_problem *problem, enum port port) {
    return port <= PORT_VALIDITY ? problem->key_count : 1;
}

/* The values of a problem's ports in one run. */
struct port_values {
    uint64_t scalars[8 + 2 * ACCY_MAX_KEYS];
    void *buffers[PORT_KINDS + PORT_VALUES_IN * ACCY_MAX_KEYS];
    accy_pipeline_args args;
};
/* Takes the shape from `args`, with its defaults filled in, and the buffers too unless `columns` is NULL.
 * A buffer that the problem lacks is an error. */
accy_status port_values(const accy_problem *problem, const accy_args *args, const accy_column *columns,
                        struct port_values *values, accy_error *error);

/* ---- In a kernel ---- */

accy_val key_port(accy_builder *b, const accy_problem *problem, enum port port, uint32_t key);
static inline accy_val port(accy_builder *b, const accy_problem *problem, enum port which) {
    return key_port(b, problem, which, 0);
}
/* A u64 parameter. */
accy_val scalar(accy_builder *b, const char *name);
/* Read-only, unless the problem is in place. */
accy_ordering input_ordering(const accy_problem *problem);
/* Sets bits of the status word, if there is one, in the threads whose condition holds. */
void flag_status(accy_builder *b, accy_val condition, uint32_t bits);

/* Whether the element at this u64 position is not null, in a key that has nulls. */
accy_val validity_bit(accy_builder *b, uint32_t key, accy_val position);
/* The count in device memory, clamped to a u64 capacity and flagged; without one, the capacity. */
accy_val live_count(accy_builder *b, const accy_problem *problem, accy_val capacity);

/* In elements, as u64: where a row starts in the inputs and the outputs, and its length. */
struct row {
    accy_val in, out, length;
};
/* The row or segment with this u64 index, below `rows`, in any layout. Bad offsets give an empty row and a
 * bad count is clamped; both are flagged. */
struct row row_at(accy_builder *b, const accy_problem *problem, accy_val index);

#endif
