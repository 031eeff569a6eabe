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
    bool shared;
    uint64_t block_field, first_of_block;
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

static bool is_acquired(const struct checker *c, uint64_t old, uint64_t now) {
    const struct record_layout *layout = &c->launch->layout;
    uint32_t block = (uint32_t)(old >> layout->block_shift), thread = thread_in(old);
    uint64_t clock = old >> layout->clock_shift & layout->last_clock;
    return knowledge_covers(c->warp->block->known, block, thread, clock) ||
           knowledge_covers(c->warp->threads[thread_in(now) % WARP_SIZE].known, block, thread, clock);
}

static inline bool is_ordered(const struct checker *c, uint64_t old, uint64_t now) {
    if (old - c->floor <= c->span || !old)
        return true;
    uint64_t apart = (old ^ now) & (c->block_field | THREAD_FIELD);
    if (!apart || (apart <= LANE_FIELD && old - c->first_of_block <= c->warp_span))
        return true;
    return c->warp->threads && is_acquired(c, old, now);
}

/* No ordering excuses a write to what is loaded as read-only. */
static inline bool conflicts(const struct checker *c, uint64_t old, uint64_t now) {
    uint64_t kinds = old | now;
    return (kinds & WRITES) && (kinds & PLAIN) && ((kinds & READ_ONLY) || !is_ordered(c, old, now));
}

static bool is_in_loop(const accy_kernel *kernel, const struct inst *inst) {
    for (const struct inst *loop = inst; loop > kernel->insts; loop--)
        if (loop->op == OP_LOOP && &kernel->insts[loop->imm] > inst)
            return true;
    return false;
}

static accy_status report_race(const struct checker *c, uint64_t old, uint64_t now) {
    const struct launch *launch = c->launch;
    uint64_t read = old & WRITES ? now : old, write = old & WRITES ? old : now;
    bool polls = !(read & WRITES) && !(write & PLAIN) && is_in_loop(launch->kernel, inst_in(launch, read));
    const char *relation = read & READ_ONLY ? "is both written and loaded as read-only: see"
                           : polls          ? "is polled through a plain load: it races with"
                                            : "races with";
    return report_access(launch, c->warp, thread_in(now) % WARP_SIZE, "%s the %s by block %u, thread %u",
                         relation, op_text(inst_in(launch, old)).text,
                         block_index(launch, (uint32_t)(old >> launch->layout.block_shift)), thread_in(old));
}

static inline uint64_t record_at(const struct page *page, enum plane plane, uint32_t cell) {
    return page->planes[plane] ? page->planes[plane][cell] : 0;
}

static inline accy_status keep(const struct checker *c, struct page *page, enum plane plane, uint32_t cell,
                               uint64_t record) {
    if (!page->planes[plane] && !page_add_plane(page, plane, &c->launch->arena))
        return out_of_memory(c->launch->error);
    page->planes[plane][cell] = record;
    return ACCY_OK;
}

/* Whether `now` can meet all that `old` can: plain accesses meet more than atomic ones. */
static inline bool is_as_strict(uint64_t now, uint64_t old) {
    return !(old & ~now & (PLAIN | READ_ONLY));
}

static inline accy_status check_read(const struct checker *c, struct page *page, uint32_t cell,
                                     uint64_t now) {
    uint64_t write = record_at(page, LAST_WRITE, cell), near = record_at(page, NEAR_ACCESS, cell);
    if (conflicts(c, write, now))
        return report_race(c, write, now);
    if (!(now & PLAIN) && conflicts(c, record_at(page, FAR_ACCESS, cell), now))
        return report_race(c, record_at(page, FAR_ACCESS, cell), now);
    if (near & READ_ONLY)
        return ACCY_OK;
    if ((now & READ_ONLY) || (is_as_strict(now, near) && is_ordered(c, near, now)))
        return keep(c, page, NEAR_ACCESS, cell, now);
    uint64_t far = record_at(page, FAR_ACCESS, cell), who = c->block_field | THREAD_FIELD;
    bool better =
        is_as_strict(now, far) && (!is_as_strict(far, now) || ((now ^ near) & who) > ((far ^ near) & who));
    return better || (!(far & WRITES) && is_ordered(c, far, now)) ? keep(c, page, FAR_ACCESS, cell, now)
                                                                  : ACCY_OK;
}

static inline accy_status check_write(const struct checker *c, struct page *page, uint32_t cell,
                                      uint64_t now) {
    for (enum plane plane = 0; plane < PLANES; plane++) {
        uint64_t old = record_at(page, plane, cell);
        if (conflicts(c, old, now))
            return report_race(c, old, now);
    }
    /* Atomics do not race with each other, so each must still meet the plain write that came before them. */
    uint64_t write = record_at(page, LAST_WRITE, cell);
    if (!is_as_strict(now, write) && !(c->shared && write <= c->span))
        TRY(keep(c, page, FAR_ACCESS, cell, write));
    return keep(c, page, LAST_WRITE, cell, now);
}

static inline accy_status check_cells(const struct checker *c, struct page *page, uint32_t offset,
                                      uint32_t bytes, uint64_t record) {
    uint32_t cell = offset >> page->cell_shift, end = (offset + bytes) >> page->cell_shift;
    for (; cell < end; cell++)
        TRY(record & WRITES ? check_write(c, page, cell, record) : check_read(c, page, cell, record));
    return ACCY_OK;
}

/* An atomic access acquires before it is checked and releases after, so both take in the access itself. */
static accy_status check_atomic(const struct checker *c, const struct access *access, struct page *page,
                                uint32_t offset, uint64_t record) {
    struct launch *launch = c->launch;
    uint32_t lane = thread_in(record) % WARP_SIZE;
    if (!page->released)
        page->released = arena_alloc(&launch->arena, PAGE_BYTES / RELEASE_BYTES * sizeof(struct knowledge *));
    if (!page->released)
        return out_of_memory(launch->error);
    struct knowledge **released = &page->released[offset / RELEASE_BYTES];
    if (access->inst->op != OP_STORE && !order_read(c->warp, lane, access->inst, *released))
        return out_of_memory(launch->error);
    TRY(check_cells(c, page, offset, access->bytes, record));
    /* A store ends the earlier releases, unless they may be a neighbour's. An update carries them on. */
    if (access->inst->op == OP_STORE && access->bytes >= RELEASE_BYTES)
        knowledge_clear(released);
    if ((record & WRITES) && !order_write(c->warp, lane, access->inst, released))
        return out_of_memory(launch->error);
    return ACCY_OK;
}

static struct checker checker_for(struct launch *launch, struct warp *warp, bool shared) {
    uint32_t shift = launch->layout.clock_shift;
    uint64_t first = (uint64_t)warp->block->ordinal << launch->layout.block_shift;
    uint64_t span = warp->block->settled << shift | low_bits(shift);
    return (struct checker){.launch = launch,
                            .warp = warp,
                            .shared = shared,
                            .block_field = ~low_bits(launch->layout.block_shift),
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
    const struct checker c = checker_for(launch, warp, access->buffer->space == SPACE_SHARED);
    uint64_t common = c.first_of_block | warp->clock << launch->layout.clock_shift |
                      (uint64_t)warp->pc << PC_SHIFT | thread_of(warp, 0) << KIND_BITS |
                      kind_of(access->inst);
    bool synchronizes = warp->threads && !(common & PLAIN);
    uintptr_t base = c.shared ? (uintptr_t)warp->block->shared : 0, page_number = UINTPTR_MAX;
    uint32_t bytes = access->bytes;
    struct page *page = NULL;
    for (const struct lane_access *each = access->lanes; each < access->lanes + access->count; each++) {
        if (!each->region->watched)
            continue;
        uintptr_t address = (uintptr_t)each->at - base;
        if (c.shared)
            page = &warp->block->pages[address / PAGE_BYTES];
        else if (address / PAGE_BYTES != page_number)
            page = page_at(&launch->pages, address, &launch->arena);
        page_number = address / PAGE_BYTES;
        if (!page || (page->cell_bytes - 1 >= bytes && !page_refine(page, bytes, &launch->arena)))
            return out_of_memory(launch->error);
        uint64_t record = common | each->lane << KIND_BITS;
        TRY(synchronizes ? check_atomic(&c, access, page, address % PAGE_BYTES, record)
                         : check_cells(&c, page, address % PAGE_BYTES, bytes, record));
    }
    if (access->inst->ordering >= ACCY_RELEASE)
        order_tick(launch, warp);
    return ACCY_OK;
}
