/* One small run of each thing that the library does, for the fault sweeps. */
#ifndef ACCY_TEST_OPERATIONS_H
#define ACCY_TEST_OPERATIONS_H

#include "support.h"

enum { OPERATION_ELEMENTS = 300 };

/* All that an operation reads and writes. */
struct operation_memory {
    struct {
        uint64_t keys[2][OPERATION_ELEMENTS], values[OPERATION_ELEMENTS];
    } in, out;
    uint64_t indices[OPERATION_ELEMENTS], totals[4], count;
};

/* NULL past the last. */
const char *operation_title(uint32_t index);
void operation_inputs(struct operation_memory *memory);
/* Starts from operation_inputs. It leaves a plan, or NULL, for the caller to destroy. */
accy_status operation_run(uint32_t index, accy_context *on, struct operation_memory *memory,
                          accy_plan **plan);
/* What it gives on the oracle when nothing fails. */
void operation_results(uint32_t index, struct operation_memory *memory);
/* Whether the inputs are as they were or, for work in place, complete. */
bool lost_nothing(const struct operation_memory *memory, const struct operation_memory *results);

#endif
