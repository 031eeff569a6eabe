/* A vector clock: for each thread, warp and block, the time up to which its accesses are known to be over.
 *
 * It is a step function over (agent, block), so a run of blocks that are known equally far takes one step,
 * however long. Values never change and are shared by counting references. NULL knows nothing. */
#ifndef ACCY_ORACLE_KNOWLEDGE_H
#define ACCY_ORACLE_KNOWLEDGE_H

#include "ir/ir.h"

/* An agent is a thread's index, FIRST_WARP_AGENT plus a warp's, or the whole block. */
enum { FIRST_WARP_AGENT = MAX_THREADS, BLOCK_AGENT = FIRST_WARP_AGENT + MAX_THREADS / WARP_SIZE };

struct knowledge;

/* How far a block's thread, its warp and the whole block have come. */
struct progress {
    uint32_t block, thread;
    uint64_t thread_clock, warp_clock, block_clock;
};

/* These two give false when out of memory, and then leave `known` as it was. */
bool knowledge_join(struct knowledge **known, struct knowledge *more);
bool knowledge_add(struct knowledge **known, struct progress progress);
void knowledge_clear(struct knowledge **known);
/* Whether what the thread did at this time is over. */
bool knowledge_covers(const struct knowledge *known, uint32_t block, uint32_t thread, uint64_t clock);

#endif
