/* What is known of a pipeline's numbers over all shapes up to a greatest one, given the conditions of the
 * whens that enclose a step. */
#ifndef ACCY_PIPELINE_BOUNDS_H
#define ACCY_PIPELINE_BOUNDS_H

#include "pipeline/pipeline.h"

enum { MAX_FACTS = 256 }; /* any more are forgotten, which only loosens bounds */

/* A symbol is a hash of a number's meaning in terms of the outermost pipeline's scalars. So a fact about
 * `rows * n` holds for that product in every callee too, whatever they call its factors. */
struct fact {
    uint64_t symbol;
    struct range range;
};

/* A stack. Whoever leaves a when pops its facts, and clears `contradict`. */
struct facts {
    uint32_t count;
    bool contradict; /* no shape reaches this step */
    struct fact of[MAX_FACTS];
};

/* One activation. Its numbers are evaluated on demand. */
struct bounds {
    struct frame frame;
    struct facts *facts;
    uint64_t scalar_symbols[MAX_SCALARS], symbols[MAX_NODES];
    uint64_t evaluated[MAX_NODES / 64];
    uint16_t conditions[MAX_STEP_NESTING]; /* of the open whens and repeats */
    uint32_t depth;
};

/* The frame must have its pipeline, multiprocessors and scalars. */
void bounds_start(struct bounds *bounds, struct facts *facts);
void bounds_start_call(struct bounds *callee, struct bounds *caller, const struct step *call);
struct range bounds_of(struct bounds *bounds, uint32_t id);
/* Adds what follows from a when or repeat being entered, and gives the mark for bounds_leave. */
uint32_t bounds_enter(struct bounds *bounds, const struct step *step);
void bounds_leave(struct bounds *bounds, uint32_t mark);

#endif
