/* The state of a launch, shared by the oracle's files. */
#ifndef ACCY_ORACLE_MACHINE_H
#define ACCY_ORACLE_MACHINE_H

#include "oracle/oracle.h"

#define ALL_LANES UINT32_MAX
#define EACH_ACTIVE_LANE(lane, mask) \
    for (uint32_t rest = (mask), lane = 0; rest && ((lane) = (uint32_t)__builtin_ctz(rest), 1); \
         rest &= rest - 1)

/* One value in every lane of a warp, as zero-extended bits. */
typedef uint64_t lanes[WARP_SIZE];

/* A buffer is the number of its region above a byte offset, which wraps within its own bits. Parameters
 * are numbered first, then shared arrays. */
enum { OFFSET_BITS = 48, FIRST_SHARED_REGION = ACCY_MAX_PARAMS };

/* A slot with this bit is the same in all warps, and belongs to the launch. */
#define UNIFORM_SLOT UINT32_C(0x80000000)

struct program_step {
    struct operation operation;
    uint32_t result, operand[MAX_OPERANDS]; /* slots */
};

struct program {
    const accy_kernel *kernel;
    struct program_step *steps; /* one for each instruction */
    uint32_t slots, uniform_slots;
};

enum warp_state { WARP_READY, WARP_AT_BARRIER, WARP_DONE };

struct warp {
    struct block *block;
    uint32_t index, pc, mask;
    enum warp_state state;
    uint32_t depth;
    uint32_t outer_masks[ACCY_MAX_NESTING], else_masks[ACCY_MAX_NESTING];
    lanes *slots;
};

struct block {
    uint32_t index;
    uint32_t running; /* warps that are not done; 0 in a free block */
    uint32_t waiting;
    struct warp *warps;
    unsigned char *shared;
};

struct launch {
    const struct oracle_options *options;
    const struct program *program;
    const accy_kernel *kernel;
    const struct launch_arg *args;
    uint32_t blocks, warps_per_block;
    lanes *uniform;
    uint64_t idle_turns; /* since memory last changed or a warp finished */
    accy_error *error;
};

static inline uint64_t *slot_of(const struct launch *launch, const struct warp *warp, uint32_t slot) {
    return slot & UNIFORM_SLOT ? launch->uniform[slot & ~UNIFORM_SLOT] : warp->slots[slot];
}

/* Runs the warp until it reaches a barrier, finishes, or should let others have a turn. */
accy_status run_warp(struct launch *launch, struct warp *warp);
/* The load, store or atomic at the warp's pc. */
accy_status run_access(struct launch *launch, struct warp *warp);
void run_slice(const struct inst *inst, accy_type index_type, uint64_t *out, const uint64_t *buffer,
               const uint64_t *index);
uint32_t misalignment(const struct launch *launch, uint64_t buffer);

/* Reports a bug of the instruction at the warp's pc. */
accy_status report(const struct launch *launch, const struct warp *warp, uint32_t lane, const char *format,
                   ...) PRINTF(4);

#endif
