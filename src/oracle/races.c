/* Two accesses to a byte race if one writes, one is plain, and neither happens before the other.
 *
 * A cell remembers its last write, and the two other accesses that lie furthest apart in the hierarchy of
 * threads. A write that barriers order after those two is ordered after all that lay between them. */
#include "oracle/machine.h"

/* A record is, from the top: block ordinal, clock, pc, thread, and these bits. 0 is no access. */
enum { WRITES = 1, PLAIN = 2, READ_ONLY = 4, KIND_BITS = 3, PC_SHIFT = KIND_BITS + 10 };
enum { THREAD_FIELD = (MAX_THREADS - 1) << KIND_BITS, LANE_FIELD = (WARP_SIZE - 1) << KIND_BITS };

/* What the lanes of one access have in common. */
struct checker {
    struct launch *launch;
    struct warp *warp;
    const struct access *access;
    bool shared;
    uint64_t who; /* the fields of the block and the thread */
    uint64_t first_of_block;
    /* Records from `floor` to floor + span come before the block's last barrier. In shared memory that takes
     * in the blocks that had it earlier, so nothing has to be cleared for a new one. */
    uint64_t floor, span;
    uint64_t warp_span; /* the same from first_of_block, for the warp's last barrier */
};

static uint32_t bit_width(uint32_t x) {
    return 32 - (uint32_t)__builtin_clz(x | 1);
}

struct record_layout record_layout_for(const accy_kernel *kernel, uint32_t blocks) {
    uint32_t clock_shift = PC_SHIFT + bit_width(kernel->inst_count), block_shift = 64 - bit_width(blocks);
    return (struct record_layout){clock_shift, block_shift, low_bits(block_shift - clock_shift)};
}

static uint32_t thread_in(uint64_t record) {
    return (record & THREAD_FIELD) >> KIND_BITS;
}

static const struct inst *inst_in(const struct launch *launch, uint64_t record) {
    return &launch->kernel->insts[(record & low_bits(launch->layout.clock_shift)) >> PC_SHIFT];
}

static bool is_acquired(const struct launch *launch, const struct warp *warp, uint64_t old, uint64_t now) {
    const struct record_layout *layout = &launch->layout;
    uint32_t block = (uint32_t)(old >> layout->block_shift), thread = thread_in(old);
    uint64_t clock = old >> layout->clock_shift & layout->last_clock;
    return knowledge_covers(warp->block->known, block, thread, clock) ||
           knowledge_covers(warp->threads[thread_in(now) % WARP_SIZE].known, block, thread, clock);
}

SPECIALISED bool is_ordered(const struct checker *c, uint64_t old, uint64_t now) {
    if (old - c->floor <= c->span || !old)
        return true;
    uint64_t apart = (old ^ now) & c->who;
    if (apart <= (old - c->first_of_block <= c->warp_span ? LANE_FIELD : 0))
        return true;
    return c->warp->threads && is_acquired(c->launch, c->warp, old, now);
}

/* Whether no later access by any thread can race with it. */
SPECIALISED bool is_over(const struct checker *c, uint64_t old) {
    return c->shared && old <= c->span;
}

/* No ordering excuses a write to what is loaded as read-only. */
SPECIALISED bool conflicts(const struct checker *c, uint64_t old, uint64_t now) {
    uint64_t kinds = old | now;
    return (kinds & WRITES) && (kinds & PLAIN) && ((kinds & READ_ONLY) || !is_ordered(c, old, now));
}

/* Whether a loop tests its condition after the instruction. A counted loop tests it first. */
static bool precedes_loop_test(const accy_kernel *kernel, const struct inst *inst) {
    for (const struct inst *test = inst; test < kernel->insts + kernel->inst_count; test++)
        if (test->op == OP_WHILE && &kernel->insts[test->imm] < inst)
            return true;
    return false;
}

static accy_status report_race(const struct launch *launch, const struct warp *warp,
                               const struct access *access, uint64_t old, uint64_t now) {
    uint64_t read = old & WRITES ? now : old, write = old & WRITES ? old : now;
    bool polls =
        !(read & WRITES) && !(write & PLAIN) && precedes_loop_test(launch->kernel, inst_in(launch, read));
    const char *relation = read & READ_ONLY ? "is both written and loaded as read-only: see"
                           : polls          ? "is polled through a plain load: it races with"
                                            : "races with";
    return report_access(launch, warp, access, thread_in(now) % WARP_SIZE, "%s the %s by block %u, thread %u",
                         relation, op_text(inst_in(launch, old)).text,
                         block_index(launch, (uint32_t)(old >> launch->layout.block_shift)), thread_in(old));
}

SPECIALISED uint64_t record_at(const struct page *page, enum plane plane, size_t cell) {
    return page->planes[plane] ? page->planes[plane][cell] : 0;
}

SPECIALISED accy_status keep(const struct checker *c, struct page *page, enum plane plane, size_t cell,
                             uint64_t record) {
    if (!page->planes[plane] && !page_add_plane(page, plane, &c->launch->arena))
        return out_of_memory(c->launch->error);
    page->planes[plane][cell] = record;
    return ACCY_OK;
}

SPECIALISED accy_status meet(const struct checker *c, uint64_t old, uint64_t now) {
    return conflicts(c, old, now) ? report_race(c->launch, c->warp, c->access, old, now) : ACCY_OK;
}

/* Whether `now` can meet all that `old` can: plain accesses meet more than atomic ones. */
SPECIALISED bool is_as_strict(uint64_t now, uint64_t old) {
    return !(old & ~now & (PLAIN | READ_ONLY));
}

SPECIALISED accy_status check_read(const struct checker *c, struct page *page, size_t cell, uint64_t now) {
    uint64_t near = record_at(page, NEAR_ACCESS, cell);
    TRY(meet(c, record_at(page, LAST_WRITE, cell), now));
    if (!(now & PLAIN))
        TRY(meet(c, record_at(page, FAR_ACCESS, cell), now));
    if (near & READ_ONLY)
        return ACCY_OK;
    if ((now & READ_ONLY) || (is_as_strict(now, near) && is_ordered(c, near, now)))
        return keep(c, page, NEAR_ACCESS, cell, now);
    uint64_t far = record_at(page, FAR_ACCESS, cell);
    bool better = is_as_strict(now, far) &&
                  (!is_as_strict(far, now) || ((now ^ near) & c->who) > ((far ^ near) & c->who));
    return better || is_over(c, far) || (!(far & WRITES) && is_ordered(c, far, now))
               ? keep(c, page, FAR_ACCESS, cell, now)
               : ACCY_OK;
}

SPECIALISED accy_status check_write(const struct checker *c, struct page *page, size_t cell, uint64_t now) {
    uint64_t write = record_at(page, LAST_WRITE, cell);
    TRY(meet(c, write, now));
    TRY(meet(c, record_at(page, NEAR_ACCESS, cell), now));
    TRY(meet(c, record_at(page, FAR_ACCESS, cell), now));
    /* Atomics do not race with each other, so each must still meet the plain write that came before them. */
    if (!is_as_strict(now, write) && !is_over(c, write))
        TRY(keep(c, page, FAR_ACCESS, cell, write));
    return keep(c, page, LAST_WRITE, cell, now);
}

SPECIALISED accy_status check_cell(const struct checker *c, struct page *page, size_t cell, uint64_t now) {
    return now & WRITES ? check_write(c, page, cell, now) : check_read(c, page, cell, now);
}

/* Any lane's access. An atomic one acquires before it is checked and releases after, so that both take in
 * the access itself. */
static accy_status check_lane(const struct checker *c, struct page *page, size_t offset, uint64_t now) {
    const struct access *access = c->access;
    struct launch *launch = c->launch;
    uint32_t lane = thread_in(now) % WARP_SIZE;
    bool synchronizes = c->warp->threads && !(now & PLAIN);
    if (synchronizes && !page->released && !page_add_releases(page, &launch->arena))
        return out_of_memory(launch->error);
    struct knowledge **released = synchronizes ? &page->released[offset / RELEASE_BYTES] : NULL;
    if (released && access->inst->op != OP_STORE && !order_read(c->warp, lane, access->inst, *released))
        return out_of_memory(launch->error);
    for (size_t cell = offset >> page->cell_shift; cell < (offset + access->bytes) >> page->cell_shift;
         cell++)
        TRY(check_cell(c, page, cell, now));
    if (!released)
        return ACCY_OK;
    /* A store ends the earlier releases, unless they may be a neighbour's. An update carries them on. */
    if (access->inst->op == OP_STORE && access->bytes >= RELEASE_BYTES)
        knowledge_clear(released);
    return !(now & WRITES) || order_write(c->warp, lane, access->inst, released)
               ? ACCY_OK
               : out_of_memory(launch->error);
}

/* Consecutive turns of an access that fall in one page. */
struct run {
    struct page *page;
    uintptr_t base;
    const struct turn *first, *end;
};

/* The usual case, where each lane has one cell and synchronises nothing. */
SPECIALISED accy_status check_simple_run(struct checker c, struct run run, uint64_t stamp, uint64_t kind) {
    uint32_t shift = run.page->cell_shift;
    stamp = (stamp & ~low_bits(KIND_BITS)) | kind;
    for (const struct turn *turn = run.first; turn < run.end; turn++)
        TRY(check_cell(&c, run.page, (turn->address - run.base) >> shift,
                       stamp | (uint64_t)turn->lane << KIND_BITS));
    return ACCY_OK;
}

static accy_status check_run(const struct checker *c, struct run run, uint64_t stamp) {
    const struct access *access = c->access;
    struct page *page = run.page;
    if (!page || ((!page->cell_bytes || page->cell_bytes > access->bytes) &&
                  !page_refine(page, access->bytes, &c->launch->arena)))
        return out_of_memory(c->launch->error);
    if (page->cell_bytes == access->bytes) {
        uint64_t kind = stamp & low_bits(KIND_BITS);
        if (kind == PLAIN)
            return check_simple_run(*c, run, stamp, PLAIN);
        if (kind == (PLAIN | WRITES))
            return check_simple_run(*c, run, stamp, PLAIN | WRITES);
        if (kind == WRITES && !c->warp->threads)
            return check_simple_run(*c, run, stamp, WRITES);
    }
    for (const struct turn *turn = run.first; turn < run.end; turn++)
        TRY(check_lane(c, page, turn->address - run.base, stamp | turn->lane << KIND_BITS));
    return ACCY_OK;
}

/* Scattered stores miss the cache in the data and in its records. Asking for all first overlaps the waits. */
static uint32_t split_into_runs(struct launch *launch, const struct access *access, struct run *runs) {
    uint32_t count = 0;
    struct run *run = NULL;
    EACH_TURN (turn, access) {
        if (!run || turn->address - run->base >= GLOBAL_PAGE_BYTES) {
            run = &runs[count++];
            *run = (struct run){page_at(&launch->pages, turn->address),
                                turn->address / GLOBAL_PAGE_BYTES * GLOBAL_PAGE_BYTES, turn};
        }
        run->end = turn + 1;
        __builtin_prefetch((const void *)turn->address);
        if (run->page && run->page->planes[LAST_WRITE])
            __builtin_prefetch(run->page->planes[LAST_WRITE] +
                               ((turn->address - run->base) >> run->page->cell_shift));
    }
    return count;
}

static struct checker checker_for(struct launch *launch, struct warp *warp, const struct access *access) {
    bool shared = access->buffer->space == SPACE_SHARED;
    uint32_t shift = launch->layout.clock_shift;
    uint64_t first = (uint64_t)warp->block->ordinal << launch->layout.block_shift;
    uint64_t span = warp->block->settled << shift | low_bits(shift);
    return (struct checker){.launch = launch,
                            .warp = warp,
                            .access = access,
                            .shared = shared,
                            .who = ~low_bits(launch->layout.block_shift) | THREAD_FIELD,
                            .first_of_block = first,
                            .floor = shared ? 0 : first,
                            .span = shared ? first + span : span,
                            .warp_span = warp->settled << shift | low_bits(shift)};
}

static uint64_t kind_of(const struct inst *inst) {
    return (inst->op != OP_LOAD ? WRITES : 0) | (inst->ordering < ACCY_RELAXED ? PLAIN : 0) |
           (inst->ordering == ACCY_READ_ONLY ? READ_ONLY : 0);
}

accy_status check_races(struct launch *launch, struct warp *warp, const struct access *access) {
    const struct checker c = checker_for(launch, warp, access);
    uint64_t stamp = c.first_of_block | warp->clock << launch->layout.clock_shift |
                     (uint64_t)warp->pc << PC_SHIFT | thread_of(warp, 0) << KIND_BITS | kind_of(access->inst);
    struct run runs[WARP_SIZE];
    uint32_t count = c.shared ? 1 : split_into_runs(launch, access, runs);
    if (c.shared)
        runs[0] = (struct run){&access->region->page, (uintptr_t)access->region->data, access->turns,
                               access->turns + access->count};
    for (uint32_t i = 0; i < count; i++)
        TRY(check_run(&c, runs[i], stamp));
    return ACCY_OK;
}
