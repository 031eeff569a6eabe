/* The builder's state, shared by the files that implement accy/ir.h. */
#ifndef ACCY_IR_BUILDER_H
#define ACCY_IR_BUILDER_H

#include "ir/ir.h"

enum { SHARING_BUCKETS = 4096 };

struct region {
    uint32_t opener; /* its instruction, which also tells it from other regions at this depth */
    accy_val *carried;
    uint32_t count;
    uint32_t *copies, *first_values;
    uint32_t counter; /* of a fold: its copy, its value in this trip, and the step */
    accy_val index, step;
};

/* What the builder knows of each instruction. */
struct note {
    uint32_t depth, region;
    uint32_t next_in_bucket;
};

struct accy_builder {
    accy_kernel *kernel;
    accy_error error;
    uint32_t owner; /* marks this builder's values */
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
static inline accy_val builder_value(const accy_builder *b, uint32_t id) {
    return id ? (accy_val){id, b->owner} : (accy_val){0, 0};
}

/* Keeps the first error. Like everything that gives an instruction's index, it gives 0 on failure. */
uint32_t builder_misuse(accy_builder *b, accy_site site, const char *format, ...) PRINTF(3);
uint32_t builder_out_of_memory(accy_builder *b);
/* The instruction behind a caller's value. A literal becomes a constant of `literal_type`. */
uint32_t builder_resolve(accy_builder *b, accy_site site, accy_val value, accy_type literal_type);
/* Verifies, simplifies, shares and appends an instruction, and opens or closes its region. */
uint32_t builder_emit(accy_builder *b, struct inst inst);
/* An existing value equal to a verified pure instruction, or 0; the instruction may be rewritten. */
uint32_t simplify(accy_builder *b, struct inst *inst);

#endif
