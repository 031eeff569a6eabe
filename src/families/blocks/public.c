/* accy/blocks.h: checks a user's arguments, and hands them to the blocks that the families use. */
#include "families/blocks/bitonic.h"
#include "families/blocks/codec.h"
#include "families/blocks/collective.h"
#include "families/blocks/look_back.h"
#include "ir/builder.h"

/* Fails the builder at the user's line, unless the value is in one of these spaces and of one of these types.
 */
static bool expect(accy_builder *b, accy_site site, accy_val value, uint32_t spaces, uint32_t types,
                   const char *rule) {
    uint32_t id = builder_resolve(b, site, value, ACCY_U32);
    if (id && !((spaces >> b->kernel->insts[id].space & 1) && type_in(b->kernel->insts[id].type, types)))
        builder_misuse(b, site, "%s", rule);
    return !builder_failed(b);
}
enum { VALUE = 1 << SPACE_NONE, GLOBAL = 1 << SPACE_GLOBAL, BUFFER = GLOBAL | 1 << SPACE_SHARED };

static bool read_operator(accy_builder *b, accy_site site, const accy_operator *theirs, accy_val x,
                          struct monoid *m) {
    accy_operator op = {0};
    accy_error cause;
    if (theirs && read_sized(&op, sizeof op, theirs, "accy_operator", &cause))
        builder_misuse(b, site, "%s", cause.message);
    if (op.combine > ACCY_MAX || (op.function.build ? op.combine : op.identity))
        builder_misuse(b, site, "an operator has either a valid combine, or a function and its identity");
    if (!expect(b, site, x, VALUE, accy_type_of(b, x) ? NUMBERS : 0, "only typed numbers can be combined"))
        return false;
    *m = exact_monoid(b, accy_type_of(b, x), op.combine);
    m->function = op.function;
    if (op.function.build)
        m->identity = accy_const(b, m->type, op.identity);
    return true;
}

static accy_val nothing(accy_val *also) {
    if (also)
        *also = (accy_val){0};
    return (accy_val){0};
}

accy_val accy_warp_reduce_at(accy_builder *b, accy_site site, const accy_operator *op, accy_val x) {
    struct monoid m;
    return read_operator(b, site, op, x, &m) ? total_of_lanes(&m, x, WARP_SIZE) : nothing(NULL);
}

accy_val accy_warp_scan_at(accy_builder *b, accy_site site, const accy_operator *op, accy_val x,
                           accy_val *total) {
    struct monoid m;
    if (!read_operator(b, site, op, x, &m))
        return nothing(total);
    accy_val before = total_before_lane(&m, x, WARP_SIZE);
    if (total)
        *total = accy_shuffle(b, combine_two(&m, before, x), WARP_SIZE - 1);
    return before;
}

/* Each use has its own, so that a reduce and a scan need no barrier between them. */
static accy_val scratch_for(const struct monoid *m, const char *use) {
    return shared_for(m, use, accy_builder_threads(m->b) / WARP_SIZE);
}

accy_val accy_block_reduce_at(accy_builder *b, accy_site site, const accy_operator *op, accy_val x) {
    struct monoid m;
    return read_operator(b, site, op, x, &m) ? total_of_block(&m, x, scratch_for(&m, "reduce"))
                                             : nothing(NULL);
}

accy_val accy_block_scan_at(accy_builder *b, accy_site site, const accy_operator *op, accy_val x,
                            accy_val *total) {
    struct monoid m;
    return read_operator(b, site, op, x, &m) ? total_before_thread(&m, x, scratch_for(&m, "scan"), total)
                                             : nothing(total);
}

/* The keys and perhaps the values of a sort, as raw bits. */
struct columns {
    accy_val raw[2];
    accy_key order[2];
    uint32_t count;
};

static void order_elements(accy_builder *b, const void *context, accy_val lower, accy_val upper) {
    const struct columns *c = context;
    struct raw_key low[2], high[2];
    accy_val falls = accy_const(b, ACCY_PRED, 0);
    for (uint32_t i = c->count; i--;) {
        low[i] = load_key(b, &c->order[i], c->raw[i], lower, ACCY_PLAIN);
        high[i] = load_key(b, &c->order[i], c->raw[i], upper, ACCY_PLAIN);
        accy_val x = key_code(b, &c->order[i], low[i]), y = key_code(b, &c->order[i], high[i]);
        falls = accy_or(b, accy_gt(b, x, y), accy_and(b, accy_eq(b, x, y), falls));
    }
    ACCY_GUARD_DO (b, falls) {
        for (uint32_t i = 0; i < c->count; i++) {
            store_key(b, &c->order[i], c->raw[i], lower, high[i]);
            store_key(b, &c->order[i], c->raw[i], upper, low[i]);
        }
    }
}

static void sort_columns(accy_builder *b, accy_site site, accy_sync among, accy_val keys,
                         const accy_val *values, accy_val count) {
    struct columns c = {.count = values ? 2 : 1};
    for (uint32_t i = 0; i < c.count; i++) {
        accy_val buffer = i ? *values : keys;
        if (!expect(b, site, buffer, BUFFER, UINT32_MAX, "a sort's keys and values are buffers"))
            return;
        accy_type type = accy_type_of(b, buffer);
        c.order[i] = (accy_key){.type = type,
                                .float_order = ACCY_TOTAL_ORDER,
                                .end_bit = 8 * accy_type_size(type),
                                .fields = 1,
                                .function_type = type};
        c.raw[i] = raw_keys(b, &c.order[i], buffer, accy_u32(b, 0));
    }
    if (!expect(b, site, count, VALUE, TYPE_BIT(ACCY_U32), "a sort's count is a u32"))
        return;
    accy_sync_at(b, site, among);
    bitonic_sort_among(b, among, count, order_elements, &c);
}

void accy_warp_sort_at(accy_builder *b, accy_site site, accy_val keys, const accy_val *values,
                       accy_val count) {
    sort_columns(b, site, ACCY_SYNC_WARP, keys, values, count);
}

void accy_block_sort_at(accy_builder *b, accy_site site, accy_val keys, const accy_val *values,
                        accy_val count) {
    sort_columns(b, site, ACCY_SYNC_BLOCK, keys, values, count);
}

static bool is_chain(accy_builder *b, accy_site site, accy_val chain) {
    return expect(b, site, chain, GLOBAL, TYPE_BIT(ACCY_U64), "a chain is a buffer of u64 in global memory");
}

accy_val accy_draw_tile_at(accy_builder *b, accy_site site, accy_val chain) {
    return is_chain(b, site, chain) ? draw_ticket(b, accy_view(b, chain, ACCY_U32), ACCY_RELAXED)
                                    : nothing(NULL);
}

accy_val accy_look_back_at(accy_builder *b, accy_site site, const accy_operator *op, accy_val chain,
                           accy_val tile, accy_val warp_total, accy_val *through) {
    struct monoid m;
    if (!is_chain(b, site, chain) || !read_operator(b, site, op, warp_total, &m) ||
        !expect(b, site, tile, VALUE, TYPE_BIT(ACCY_U32), "a tile's number is a u32"))
        return nothing(through);
    struct link link = {&m, accy_slice(b, chain, CHAIN_HEADER_WORDS), SLOT_WORDS, tile,
                        accy_const(b, ACCY_PRED, 0)};
    accy_val before = total_before_warp(&link, warp_total);
    if (through)
        *through = total_through_tile(&link);
    return before;
}
