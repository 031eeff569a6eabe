/* The builder's state, shared by the files that implement accy/ir.h. */
#ifndef ACCY_IR_BUILDER_H
#define ACCY_IR_BUILDER_H

#include "ir/ir.h"

enum { SHARING_BUCKETS = 4096 };

struct region {
    uint32_t opener; /* its instruction, which also tells it from other regions at this depth */
    accy_val *carried;
    uint32_t count;
    uint32_t *copies;
    accy_val *first_values;
    uint32_t counter; /* of a fold: its copy, its value in this trip, and the step */
    accy_val index, step;
};

struct place {
    uint32_t depth, opener; /* of a region */
};

/* What the builder knows of each instruction. */
struct note {
    struct place place;
    uint32_t next_in_bucket;
};

/* A call that gave the caller a value. The value belongs to the region of that call, even if it folded to a
 * constant or to an instruction from outside: else a forgotten carried value would go unseen. */
struct handout {
    uint32_t id;
    struct place place;
    accy_site site;
};

struct accy_builder {
    accy_kernel *kernel;
    accy_error error;
    uint32_t first_owner; /* a value's owner is this plus the index of its handout */
    struct handout *handouts;
    uint32_t handout_count, handout_capacity;
    uint32_t statements; /* instructions without a result, so far */
    uint32_t capacity;
    struct note *notes;
    uint32_t buckets[SHARING_BUCKETS];
    struct region regions[ACCY_MAX_NESTING + 1];
    uint32_t depth;
    struct arena scratch;
};

static inline bool builder_failed(const accy_builder *b) {
    return !b || b->error.status;
}
/* The caller's value for an instruction. */
accy_val builder_value(accy_builder *b, accy_site site, uint32_t id);

/* Keeps the first error. Like everything that gives an instruction's index, it gives 0 on failure. */
uint32_t builder_misuse(accy_builder *b, accy_site site, const char *format, ...) PRINTF(3);
uint32_t builder_out_of_memory(accy_builder *b);
/* The instruction behind a caller's value. A literal becomes a constant of `literal_type`. */
uint32_t builder_resolve(accy_builder *b, accy_site site, accy_val value, accy_type literal_type);
/* The same for the instruction that holds a variable. */
uint32_t builder_resolve_variable(accy_builder *b, accy_site site, accy_var variable);
/* Verifies, simplifies, shares and appends an instruction, and opens or closes its region. */
uint32_t builder_emit(accy_builder *b, struct inst inst);
/* An existing value equal to a verified pure instruction, or 0; the instruction may be rewritten. */
uint32_t simplify(accy_builder *b, struct inst *inst);

#endif
