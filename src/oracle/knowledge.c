#include "oracle/knowledge.h"

#include <stdlib.h>

/* The clock holds from this key to the next step's. */
struct clock_step {
    uint64_t key, clock;
};

struct knowledge {
    size_t references, count;
    struct clock_step steps[];
};

static uint64_t key_of(uint32_t agent, uint32_t block) {
    return (uint64_t)agent << 32 | block;
}

static struct knowledge *allocate(size_t capacity) {
    struct knowledge *known = malloc(sizeof *known + capacity * sizeof *known->steps);
    if (known)
        *known = (struct knowledge){.references = 1};
    return known;
}

void knowledge_clear(struct knowledge **known) {
    if (*known && --(*known)->references == 0)
        free(*known);
    *known = NULL;
}

static void share(struct knowledge **known, struct knowledge *other) {
    other->references++;
    knowledge_clear(known);
    *known = other;
}

static void append(struct knowledge *known, uint64_t key, uint64_t clock) {
    if (clock != (known->count ? known->steps[known->count - 1].clock : 0))
        known->steps[known->count++] = (struct clock_step){key, clock};
}

static void merge(struct knowledge *out, const struct knowledge *x, const struct knowledge *y) {
    uint64_t x_clock = 0, y_clock = 0;
    for (size_t i = 0, j = 0; i < x->count || j < y->count;) {
        uint64_t x_key = i < x->count ? x->steps[i].key : UINT64_MAX;
        uint64_t y_key = j < y->count ? y->steps[j].key : UINT64_MAX;
        if (x_key <= y_key)
            x_clock = x->steps[i++].clock;
        if (y_key <= x_key)
            y_clock = y->steps[j++].clock;
        append(out, min_u64(x_key, y_key), max_u64(x_clock, y_clock));
    }
}

static bool equal(const struct knowledge *x, const struct knowledge *y) {
    return x->count == y->count && memcmp(x->steps, y->steps, x->count * sizeof *x->steps) == 0;
}

bool knowledge_join(struct knowledge **known, struct knowledge *more) {
    if (!more || more == *known)
        return true;
    if (!*known) {
        share(known, more);
        return true;
    }
    struct knowledge *both = allocate((*known)->count + more->count);
    if (!both)
        return false;
    merge(both, *known, more);
    /* Keeping an equal operand makes the next join of the two a comparison of pointers. */
    share(known, equal(both, more) ? more : equal(both, *known) ? *known : both);
    knowledge_clear(&both);
    return true;
}

static void append_one(struct knowledge *known, uint32_t agent, uint32_t block, uint64_t clock) {
    append(known, key_of(agent, block), clock);
    append(known, key_of(agent, block) + 1, 0);
}

bool knowledge_add(struct knowledge **known, struct progress progress) {
    struct knowledge *own = allocate(6);
    if (!own)
        return false;
    append_one(own, progress.thread, progress.block, progress.thread_clock);
    if (progress.warp_clock > progress.block_clock)
        append_one(own, FIRST_WARP_AGENT + progress.thread / WARP_SIZE, progress.block, progress.warp_clock);
    append_one(own, BLOCK_AGENT, progress.block, progress.block_clock);
    bool joined = knowledge_join(known, own);
    knowledge_clear(&own);
    return joined;
}

static uint64_t clock_of(const struct knowledge *known, uint32_t agent, uint32_t block) {
    size_t low = 0, high = known->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (known->steps[middle].key <= key_of(agent, block))
            low = middle + 1;
        else
            high = middle;
    }
    return low ? known->steps[low - 1].clock : 0;
}

bool knowledge_covers(const struct knowledge *known, uint32_t block, uint32_t thread, uint64_t clock) {
    return known &&
           (clock <= clock_of(known, BLOCK_AGENT, block) || clock <= clock_of(known, thread, block) ||
            clock <= clock_of(known, FIRST_WARP_AGENT + thread / WARP_SIZE, block));
}
