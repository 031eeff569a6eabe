/* The state of a launch, shared by the oracle's files. */
#ifndef ACCY_ORACLE_MACHINE_H
#define ACCY_ORACLE_MACHINE_H

#include "oracle/oracle.h"
#include "oracle/shadow.h"
#include "oracle/written.h"

#define ALL_LANES UINT32_MAX
#define EACH_ACTIVE_LANE(lane, mask) \
    for (uint32_t rest = (mask), lane = 0; rest && ((lane) = (uint32_t)__builtin_ctz(rest), 1); \
         rest &= rest - 1)
#define EACH_WARP(warp, launch, block) \
    for (struct warp *warp = (block)->warps; (warp) < (block)->warps + (launch)->warps_per_block; (warp)++)

/* For the hot paths that their callers specialise. */
#define SPECIALISED static inline __attribute__((always_inline))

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
    uint32_t
        drift_end; /* past the last of several atomic accesses from here that lanes need not do in step */
    uint8_t kind;
    bool counts; /* as an instruction that a GPU would issue */
};

struct program {
    const accy_kernel *kernel;
    struct program_step *steps; /* one for each instruction */
    uint32_t slots, uniform_slots;
    bool releases; /* it has a release or a fence, so threads can be ordered other than by barriers */
};

/* What a thread has learnt of others since its block's last barrier. */
struct thread_order {
    struct knowledge *known;
    struct knowledge *observed; /* by relaxed reads: its next fence acquires this */
    struct knowledge *fenced;   /* at its last fence: its relaxed writes release this */
};

/* An open guard or loop. */
struct scope {
    uint32_t outer_mask;
    uint32_t mask;    /* a guard's other branch, or the lanes that began a loop's trip */
    uint64_t changes; /* of the warp and of memory, when the trip began */
};

enum warp_state {
    WARP_READY,
    WARP_SPINNING, /* a trip of its loop changed nothing, and neither will the next until memory changes */
    WARP_AT_BARRIER,
    WARP_DONE
};

struct warp {
    struct block *block;
    uint32_t index, pc, mask;
    enum warp_state state;
    uint32_t depth;
    struct scope scopes[ACCY_MAX_NESTING];
    uint64_t changes;  /* to its carried values, and barriers passed */
    uint64_t stuck_at; /* the launch's changes when it began to spin */
    lanes *slots;
    /* Accesses are stamped with `clock`. Those up to `settled` are ordered before all the warp's lanes. */
    uint64_t clock, settled;
    struct thread_order *threads;   /* only where the program releases */
    struct pending_access *pending; /* the halves of its asynchronous copies, latest first */
};

/* A parameter's memory or a shared array. */
struct region {
    const char *name;
    const char *buffer; /* the pipeline's name for it, or NULL */
    unsigned char *data;
    uint64_t bytes;
    struct written *written; /* NULL where reads need no check */
    struct page page;        /* of a shared array; global memory is in the launch's table */
    bool writable;
    bool watched; /* for races, which memory that the launch cannot write is free of */
};

struct block {
    uint32_t ordinal, index; /* in the order of starting, and in the grid */
    uint32_t running;        /* warps that are not done; 0 in a free block */
    uint32_t waiting;
    struct warp *warps;
    struct region regions[FIRST_SHARED_REGION + ACCY_MAX_SHARED_ARRAYS];
    unsigned char *shared;
    struct written written;
    uint64_t settled; /* accesses up to this clock are ordered before all its threads */
    struct knowledge *known;
};

/* Where the fields of a race check's record lie. The clock has the bits that the others leave. */
struct record_layout {
    uint32_t clock_shift, block_shift;
    uint64_t last_clock;
};

struct launch {
    const struct program *program;
    const accy_kernel *kernel;
    uint32_t blocks, warps_per_block, resident;
    struct block *in_flight;
    lanes *uniform;
    lanes *spare; /* slots for a warp whose lanes drift apart */
    struct pending_access *unused_pending;
    struct arena arena;
    accy_error *error;

    bool seeded;
    uint64_t random;
    uint64_t first_block, block_stride;
    uint64_t changes; /* to memory */
    uint64_t signals; /* atomic accesses to global memory, by which alone blocks may talk */

    bool checked;
    struct record_layout layout;
    struct page_table pages;
    struct oracle_counters *counters;
    struct follower follower;
    uint64_t moved[ACCY_MAX_PARAMS][2]; /* for it: the bytes of each buffer that were loaded, and stored */
};

/* The lanes of a warp's load, store or atomic that reach one region, in the order of their turns. */
struct access {
    const struct inst *inst;
    const struct inst *buffer;
    const uint64_t *places; /* the buffer's value in each lane */
    struct region *region;
    uint32_t bytes; /* of each lane */
    uint32_t count;
    struct turn {
        uintptr_t address;
        uint32_t lane;
    } turns[WARP_SIZE];
};
#define EACH_TURN(turn, access) \
    for (const struct turn *turn = (access)->turns, *end = (turn) + (access)->count; (turn) < end; (turn)++)

static inline uint64_t *slot_of(const struct launch *launch, const struct warp *warp, uint32_t slot) {
    return slot & UNIFORM_SLOT ? launch->uniform[slot & ~UNIFORM_SLOT] : warp->slots[slot];
}

static inline uint32_t thread_of(const struct warp *warp, uint32_t lane) {
    return warp->index * WARP_SIZE + lane;
}

/* schedule.c */
accy_status run_grid(struct launch *launch);
uint32_t block_index(const struct launch *launch, uint32_t ordinal);

/* warp.c: runs the warp until it reaches a barrier, finishes, or should let others have a turn. */
accy_status run_warp(struct launch *launch, struct warp *warp);
/* collective.c */
uint32_t true_lanes(const uint64_t *predicate);
void broadcast(uint64_t *out, uint64_t value);
void run_collective(struct operation operation, uint64_t *out, const uint64_t *x, const uint64_t *y);
/* For a block whose warps are all at a barrier that votes. */
void run_vote(const struct launch *launch, struct block *block);

/* memory.c: the load, store, atomic or prefetch at the warp's pc. */
accy_status run_access(struct launch *launch, struct warp *warp);
accy_status check_access(struct launch *launch, struct warp *warp, const struct access *access);
void run_slice(const struct inst *inst, accy_type index_type, uint64_t *restrict out, const uint64_t *buffer,
               const uint64_t *index);

/* copies.c: keeps a half of an asynchronous copy, which has just been run, until its threads await it. */
accy_status defer_access(struct launch *launch, struct warp *warp, const struct access *access);
accy_status await_copies(struct launch *launch, struct warp *warp);
void forget_copies(struct launch *launch, struct warp *warp);

/* races.c */
struct record_layout record_layout_for(const accy_kernel *kernel, uint32_t blocks);
accy_status check_races(struct launch *launch, struct warp *warp, const struct access *access);

/* order.c: what synchronisation tells each thread. False means out of memory. */
void order_reset(const struct launch *launch, struct block *block);
bool order_barrier(const struct launch *launch, struct block *block);
bool order_warp_barrier(const struct launch *launch, struct warp *warp);
bool order_fence(const struct launch *launch, struct warp *warp);
/* The two halves of a lane's atomic access, where `released` belongs to its address. */
bool order_read(struct warp *warp, uint32_t lane, const struct inst *inst, struct knowledge *released);
bool order_write(struct warp *warp, uint32_t lane, const struct inst *inst, struct knowledge **released);
/* Ends the time that a release or barrier has covered. */
void order_tick(const struct launch *launch, struct warp *warp);

/* counters.c */
void count_access(struct oracle_counters *counters, const struct access *access);

/* report.c: a bug of the instruction at the warp's pc. */
accy_status report(const struct launch *launch, const struct warp *warp, uint32_t lane, const char *format,
                   ...) PRINTF(4);
/* The same, going on from the name of the element that the lane accesses. */
accy_status report_access(const struct launch *launch, const struct warp *warp, const struct access *access,
                          uint32_t lane, const char *format, ...) PRINTF(5);
/* Such as "relaxed load at scan.c:40". */
struct op_text {
    char text[128];
};
struct op_text op_text(const struct inst *inst);

static inline uint64_t offset_mask(enum space space) {
    return low_bits(space == SPACE_SHARED ? 32 : OFFSET_BITS);
}

#endif
