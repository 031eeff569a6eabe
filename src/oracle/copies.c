/* An asynchronous copy may happen at any time from its start to its thread's wait. So each half is checked
 * at both ends, and in between the target holds garbage and counts as unwritten. */
#include "oracle/machine.h"

struct pending_access {
    struct pending_access *next;
    struct access access;
    lanes places;
    unsigned char data[WARP_SIZE][MAX_VECTOR_BYTES];
};

accy_status defer_access(struct launch *launch, struct warp *warp, const struct access *access) {
    if (access->inst->op == OP_LOAD && !access->region->watched)
        return ACCY_OK;
    struct pending_access *pending = launch->unused_pending;
    if (pending)
        launch->unused_pending = pending->next;
    else if (!(pending = arena_alloc(&launch->arena, sizeof *pending)))
        return out_of_memory(launch->error);
    pending->next = warp->pending;
    warp->pending = pending;
    pending->access = *access;
    pending->access.places = memcpy(pending->places, access->places, sizeof(lanes));
    if (access->inst->op == OP_STORE) {
        EACH_TURN (turn, access) {
            memcpy(pending->data[turn->lane], (void *)turn->address, access->bytes);
            memset((void *)turn->address, GARBAGE, access->bytes);
            *written_line(access->region->written, turn->address) &=
                (uint16_t)~written_bits(turn->address, access->bytes);
        }
    }
    return ACCY_OK;
}

/* Ends the access in the warp's active lanes, and leaves it pending in the rest. */
static accy_status complete(struct launch *launch, struct warp *warp, struct pending_access *pending) {
    struct access all = pending->access, done = all, *left = &pending->access;
    done.count = left->count = 0;
    EACH_TURN (turn, &all) {
        struct access *share = warp->mask >> turn->lane & 1 ? &done : left;
        share->turns[share->count++] = *turn;
    }
    if (done.inst->op == OP_STORE) {
        EACH_TURN (turn, &done)
            memcpy((void *)turn->address, pending->data[turn->lane], done.bytes);
        launch->changes++;
    }
    /* Reports name the copy's line. */
    uint32_t wait = warp->pc;
    warp->pc = (uint32_t)(done.inst - launch->kernel->insts);
    accy_status status = done.count ? check_access(launch, warp, &done) : ACCY_OK;
    warp->pc = wait;
    return status;
}

static void recycle(struct launch *launch, struct pending_access **link) {
    struct pending_access *pending = *link;
    *link = pending->next;
    pending->next = launch->unused_pending;
    launch->unused_pending = pending;
}

accy_status await_copies(struct launch *launch, struct warp *warp) {
    for (struct pending_access **link = &warp->pending; *link;) {
        TRY(complete(launch, warp, *link));
        if ((*link)->access.count)
            link = &(*link)->next;
        else
            recycle(launch, link);
    }
    return ACCY_OK;
}

void forget_copies(struct launch *launch, struct warp *warp) {
    while (warp->pending)
        recycle(launch, &warp->pending);
}
