/* Keeps several blocks in flight, and gives their warps turns in the order that the seed decides. */
#include "oracle/machine.h"

#include <math.h>

enum {
    LONGEST_BURST = 6,       /* stretches that one block may have in a row */
    LONGEST_STRETCH = 256,   /* rounds */
    DEADLOCK_TURNS = 1 << 22 /* without a change to memory, for waits that count their trips */
};

struct scheduler {
    struct launch *launch;
    uint32_t started;
    uint64_t turns, last_progress; /* the turn in which memory last changed or a warp finished */
};

/* Seed 0 always draws 0. */
static uint32_t draw(struct launch *launch, uint32_t limit) {
    return launch->seeded ? (uint32_t)(random_next(&launch->random) % limit) : 0;
}

/* A step that visits all of `count` places before it repeats one. */
static uint32_t draw_stride(struct launch *launch, uint32_t count) {
    for (uint32_t stride = 1 + draw(launch, count);; stride++) {
        uint32_t x = stride, y = count;
        for (uint32_t rest = 0; y; x = y, y = rest)
            rest = x % y;
        if (x == 1)
            return stride;
    }
}

uint32_t block_index(const struct launch *launch, uint32_t ordinal) {
    return (uint32_t)((launch->first_block + ordinal * launch->block_stride) % launch->blocks);
}

static void start_block(const struct launch *launch, struct block *block, uint32_t ordinal) {
    block->ordinal = ordinal;
    block->index = block_index(launch, ordinal);
    block->running = launch->warps_per_block;
    memset(block->shared, GARBAGE, launch->kernel->shared_bytes);
    memset(block->written.lines, 0, written_size(&block->written));
    order_reset(launch, block);
    EACH_WARP (warp, launch, block) {
        warp->pc = 1;
        warp->mask = ALL_LANES;
        warp->state = WARP_READY;
    }
}

/* Once no warp of the block can go on, all must be at one barrier. */
static accy_status release_barrier(const struct launch *launch, struct block *block) {
    struct warp *waiter = block->warps;
    while (waiter->state != WARP_AT_BARRIER)
        waiter++;
    uint32_t barrier = waiter->pc;
    EACH_WARP (warp, launch, block)
        if (warp->state == WARP_DONE || warp->pc != barrier)
            return report(launch, waiter, 0, "thread %u does not reach it", thread_of(warp, 0));
    if (launch->kernel->insts[barrier].op != OP_BARRIER)
        run_vote(launch, block);
    EACH_WARP (warp, launch, block) {
        warp->state = WARP_READY;
        warp->pc++;
    }
    block->waiting = 0;
    if (launch->counters)
        launch->counters->barriers++;
    return order_barrier(launch, block) ? ACCY_OK : out_of_memory(launch->error);
}

static accy_status report_deadlock(const struct launch *launch, struct warp *warp) {
    uint32_t loop = warp->pc;
    while (loop > 1 &&
           (launch->kernel->insts[loop].op != OP_LOOP || launch->kernel->insts[loop].imm < warp->pc))
        loop--;
    warp->pc = loop > 1 ? loop : warp->pc;
    return report(launch, warp, (uint32_t)__builtin_ctz(warp->mask),
                  "deadlock: it waits, and no thread of the %u blocks in flight changes memory any more",
                  launch->resident);
}

static accy_status take_turn(struct scheduler *s, struct warp *warp) {
    struct launch *launch = s->launch;
    struct block *block = warp->block;
    uint64_t changes = launch->changes;
    warp->state = WARP_READY;
    TRY(run_warp(launch, warp));
    block->waiting += warp->state == WARP_AT_BARRIER;
    block->running -= warp->state == WARP_DONE;
    s->turns++;
    if (warp->state == WARP_DONE || launch->changes != changes)
        s->last_progress = s->turns;
    if (s->turns - s->last_progress > DEADLOCK_TURNS)
        return report_deadlock(launch, warp);
    return block->waiting && block->waiting == block->running ? release_barrier(launch, block) : ACCY_OK;
}

/* A turn for each warp of the block that can use one. */
static accy_status run_round(struct scheduler *s, struct block *block) {
    struct launch *launch = s->launch;
    if (!block->running && s->started < launch->blocks)
        start_block(launch, block, s->started++);
    uint32_t count = launch->warps_per_block, first = draw(launch, count),
             stride = draw_stride(launch, count);
    for (uint32_t i = 0; block->running && i < count; i++) {
        struct warp *warp = &block->warps[(first + i * stride) % count];
        if (warp->state == WARP_READY || (warp->state == WARP_SPINNING && warp->stuck_at != launch->changes))
            TRY(take_turn(s, warp));
    }
    return ACCY_OK;
}

/* Rounds up to one in which the block may have talked to others. A race is found whatever the order, so
 * changing blocks any sooner would only empty the caches. */
static accy_status run_stretch(struct scheduler *s, struct block *block) {
    uint64_t signals = s->launch->signals;
    for (uint32_t round = 0; round < LONGEST_STRETCH; round++) {
        uint64_t turns = s->turns;
        TRY(run_round(s, block));
        if (s->launch->signals != signals || s->turns == turns || !block->running)
            break;
    }
    return ACCY_OK;
}

/* Called when no warp can run: either all are done, or some spin for ever. */
static accy_status check_finished(const struct launch *launch) {
    for (struct block *block = launch->in_flight; block < launch->in_flight + launch->resident; block++)
        EACH_WARP (warp, launch, block)
            if (warp->state == WARP_SPINNING)
                return report_deadlock(launch, warp);
    return ACCY_OK;
}

/* Blocks that all stay resident loop over their work, and most go once through each of their large buffers.
 * With grid barriers they go through them an unknown number of times. */
static double share_done(const struct scheduler *s) {
    const struct launch *launch = s->launch;
    const struct region *buffers = launch->in_flight->regions;
    if (launch->blocks > launch->resident)
        return (double)(s->started - min_u64(s->started, launch->resident)) / launch->blocks;
    uint64_t largest = 1;
    double share = 0;
    for (uint32_t i = 0; i < launch->kernel->param_count; i++)
        largest = max_u64(largest, buffers[i].bytes);
    for (uint32_t i = 0; i < launch->kernel->param_count; i++)
        if (buffers[i].bytes > largest / 4)
            share = fmax(share, (double)max_u64(launch->moved[i][0], launch->moved[i][1]) /
                                    (double)buffers[i].bytes);
    return launch->kernel->cooperative ? share / (share + 2) : fmin(share, 0.99);
}

/* Bursts of uneven length let later blocks overtake earlier ones. */
accy_status run_grid(struct launch *launch) {
    struct scheduler s = {.launch = launch};
    launch->first_block = draw(launch, launch->blocks);
    launch->block_stride = draw_stride(launch, launch->blocks);
    for (uint64_t turns = UINT64_MAX; turns != s.turns;) {
        turns = s.turns;
        uint32_t first = draw(launch, launch->resident);
        for (uint32_t i = 0; i < launch->resident; i++)
            for (uint32_t left = 1 + draw(launch, 1 + draw(launch, LONGEST_BURST)); left; left--)
                TRY(run_stretch(&s, &launch->in_flight[(first + i) % launch->resident]));
        if (launch->follower.see)
            launch->follower.see(launch->follower.user, share_done(&s));
    }
    return check_finished(launch);
}
