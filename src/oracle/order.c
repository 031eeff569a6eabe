/* Happens-before. Barriers order the threads of a warp or block, which takes only a clock. Releases,
 * acquires and fences order any threads, which takes knowledge. */
#include "oracle/machine.h"

/* A clock that runs out stops. Later accesses look ordered: a race may be missed, but none is made up. */
void order_tick(const struct launch *launch, struct warp *warp) {
    warp->clock += warp->clock < launch->layout.last_clock;
}

void order_reset(const struct launch *launch, struct block *block) {
    block->settled = 0;
    knowledge_clear(&block->known);
    for (uint32_t i = 0; i < launch->kernel->shared_count; i++)
        page_forget_releases(&block->regions[FIRST_SHARED_REGION + i].page);
    EACH_WARP (warp, launch, block) {
        warp->settled = 0;
        warp->clock = 1;
        for (uint32_t lane = 0; warp->threads && lane < WARP_SIZE; lane++) {
            knowledge_clear(&warp->threads[lane].known);
            knowledge_clear(&warp->threads[lane].observed);
            knowledge_clear(&warp->threads[lane].fenced);
        }
    }
}

/* Moves what the warp's lanes know into `all`. */
static bool gather(struct warp *warp, struct knowledge **all) {
    if (!warp->threads)
        return true;
    EACH_LANE (lane) {
        struct knowledge *known = warp->threads[lane].known;
        if ((lane == 0 || known != warp->threads[lane - 1].known) && !knowledge_join(all, known))
            return false;
    }
    EACH_LANE (lane)
        knowledge_clear(&warp->threads[lane].known);
    return true;
}

bool order_barrier(const struct launch *launch, struct block *block) {
    EACH_WARP (warp, launch, block) {
        block->settled = max_u64(block->settled, warp->clock);
        if (!gather(warp, &block->known))
            return false;
    }
    EACH_WARP (warp, launch, block) {
        warp->settled = warp->clock = block->settled;
        order_tick(launch, warp);
    }
    for (uint32_t i = 0; i < launch->kernel->shared_count; i++)
        page_settle(&block->regions[FIRST_SHARED_REGION + i].page);
    return true;
}

bool order_warp_barrier(const struct launch *launch, struct warp *warp) {
    warp->settled = warp->clock;
    order_tick(launch, warp);
    struct knowledge *all = NULL;
    bool done = gather(warp, &all);
    for (uint32_t lane = 0; done && all && lane < WARP_SIZE; lane++)
        done = knowledge_join(&warp->threads[lane].known, all);
    knowledge_clear(&all);
    return done;
}

/* Adds all that is ordered before the thread. */
static bool release(const struct warp *warp, uint32_t lane, struct knowledge **into) {
    const struct block *block = warp->block;
    struct progress progress = {block->ordinal, thread_of(warp, lane), warp->clock, warp->settled,
                                block->settled};
    return knowledge_join(into, block->known) && knowledge_join(into, warp->threads[lane].known) &&
           knowledge_add(into, progress);
}

bool order_fence(const struct launch *launch, struct warp *warp) {
    if (!warp->threads)
        return true;
    EACH_ACTIVE_LANE (lane, warp->mask) {
        struct thread_order *thread = &warp->threads[lane];
        knowledge_clear(&thread->fenced);
        if (!knowledge_join(&thread->known, thread->observed) || !release(warp, lane, &thread->fenced))
            return false;
        knowledge_clear(&thread->observed);
    }
    order_tick(launch, warp);
    return true;
}

bool order_read(struct warp *warp, uint32_t lane, const struct inst *inst, struct knowledge *released) {
    struct thread_order *thread = &warp->threads[lane];
    bool acquires = inst->ordering == ACCY_ACQUIRE || inst->ordering == ACCY_ACQ_REL;
    return knowledge_join(acquires ? &thread->known : &thread->observed, released);
}

bool order_write(struct warp *warp, uint32_t lane, const struct inst *inst, struct knowledge **released) {
    return inst->ordering >= ACCY_RELEASE ? release(warp, lane, released)
                                          : knowledge_join(released, warp->threads[lane].fenced);
}
