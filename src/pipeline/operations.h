/* The operations: what each takes and gives. Everything else about a problem's form follows from its row. */
#ifndef ACCY_OPERATIONS_H
#define ACCY_OPERATIONS_H

#include "base/base.h"

#define MAX_ELEMENTS (UINT64_C(1) << 40)

/* The buffers of a problem. families/blocks/ports.c says how each is named, typed and sized. */
enum port {
    PORT_KEYS_IN, /* these five exist for each key */
    PORT_KEYS_OUT,
    PORT_VALIDITY_OUT,
    PORT_BYTES,
    PORT_VALIDITY,
    PORT_VALUES_IN,
    PORT_VALUES_OUT,
    PORT_INDICES,
    PORT_BEGINS,
    PORT_ENDS,
    PORT_COUNT,
    PORT_ROW_K,
    PORT_MASK,
    PORT_NEEDLES,
    PORT_TOTALS,
    PORT_COUNT_OUT,
    PORT_RUN_LENGTHS,
    PORT_PARAMETERS,
    PORT_SECOND,
    PORT_SECOND_VALUES,
    PORT_POSITIONS,
    PORT_RANKS,
    PORT_STATUS,
    PORT_KINDS
};
#define PORT_BIT(port) (UINT64_C(1) << (port))

enum trait {
    TAKES_COMPOUND = 1 << 0, /* several keys, and nulls */
    TAKES_ROWS = 1 << 1,     /* and segments */
    TAKES_VALUES = 1 << 2,
    TAKES_INDICES = 1 << 3,
    TAKES_ORDER = 1 << 4,     /* a key's direction, float order, bit range and function */
    TAKES_COMBINE = 1 << 5,   /* result_type, and combine or a function */
    TAKES_PREDICATE = 1 << 6, /* a function of the key, in place of the mask */
    GIVES_K = 1 << 7,         /* k results for each row, not one for each element */
    GIVES_FEWER = 1 << 8,     /* only the device knows how many */
    GIVES_GAPS = 1 << 9,      /* an index is a place between elements, from 0 to n */
    PICKS_K = 1 << 10,        /* its k results are elements of the row, so a short one gets fill_index */
    TAKES_COMPARATOR = 1 << 11,
    TAKES_SECOND = 1 << 12,    /* k more elements, so it gives n + k */
    TAKES_POSITIONS = 1 << 13, /* of index_type; its keys are columns of any width */
    HAS_K = GIVES_K | TAKES_SECOND
};

struct operation_info {
    const char *name, *word; /* in prose and tuning tables; in commands and targets */
    uint32_t flags, traits;
    uint64_t ports; /* beyond those that a problem's flags and types bring */
};

/* NULL past the last. */
const struct operation_info *operation_at(accy_operation operation);

static inline const char *operation_name(accy_operation operation) {
    return operation_at(operation)->name;
}
static inline const struct operation_info *operation_of(const accy_problem *problem) {
    return operation_at(problem->operation);
}
static inline bool has_trait(const accy_problem *problem, uint32_t traits) {
    return operation_of(problem)->traits & traits;
}

static inline bool has_comparator(const accy_problem *problem) {
    return has_trait(problem, TAKES_COMPARATOR) && problem->function.build;
}

#endif
