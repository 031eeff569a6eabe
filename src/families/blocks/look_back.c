/* The look-back is over a tree. A row's tiles form groups of 32, those form groups of 32, and so on. Each
 * tile publishes one total, once: that of the largest whole group that it ends, or else its own. What lies
 * before a tile is then at most 31 totals on each level, and a warp for each level reads them all at once. No
 * tile waits for another's prefix, and the grouping of the operands does not depend on timing. */
#include "families/blocks/look_back.h"
#include "families/blocks/collective.h"

enum {
    LEVEL_BITS = 5,
    LEVELS = 7, /* for any u32 number of tiles */
};
/* In shared memory: each part's total and then what lies before it, the tile's total, and each level's. */
enum { TILE_TOTAL = WARP_SIZE, LEVEL_TOTALS, SHARED_TOTALS = LEVEL_TOTALS + LEVELS };

static accy_val shared_totals(const struct link *link) {
    return shared_for(link->m, numbered_name("chain", link->which).text, SHARED_TOTALS);
}

static uint32_t warps_in(accy_builder *b) {
    return accy_builder_threads(b) / WARP_SIZE;
}

/* A total is published 32 bits to a word, each with a bit above them that says so. A word vouches for
 * nothing but itself, so relaxed accesses are enough. */
static uint32_t words_in(const struct monoid *m) {
    return accy_type_size(m->type) == 8 ? 2 : 1;
}

static accy_val slot_at(const struct link *link, accy_val place) {
    accy_builder *b = link->m->b;
    return accy_slice(b, link->slots, accy_mul(b, accy_cast(b, ACCY_U64, place), link->slot_words));
}

static void publish(const struct monoid *m, accy_val slot, accy_val total) {
    accy_builder *b = m->b;
    accy_val bits = accy_bitcast(b, unsigned_type(accy_type_size(m->type)), total), words[2];
    for (uint32_t i = 0; i < words_in(m); i++) {
        accy_val part = accy_cast(b, ACCY_U64, accy_cast(b, ACCY_U32, accy_shr(b, bits, 32 * i)));
        words[i] = accy_or(b, part, accy_u64(b, UINT64_C(1) << 32));
    }
    accy_store_vector_as(b, slot, 0, words, words_in(m), ACCY_RELAXED);
}

static accy_val await(const struct monoid *m, accy_val slot) {
    accy_builder *b = m->b;
    accy_type bits_type = unsigned_type(accy_type_size(m->type));
    accy_val total = m->identity, words[2];
    ACCY_LOOP (b, &total, 1) {
        accy_val bits = accy_const(b, bits_type, 0), missing = accy_const(b, ACCY_PRED, 0);
        accy_load_vector(b, slot, 0, words, words_in(m), ACCY_RELAXED);
        for (uint32_t i = 0; i < words_in(m); i++) {
            accy_val part = accy_cast(b, bits_type, accy_cast(b, ACCY_U32, words[i]));
            bits = accy_or(b, bits, accy_shl(b, part, 32 * i));
            missing = accy_or(b, missing, accy_eq(b, words[i], 0));
        }
        total = accy_bitcast(b, m->type, bits);
        accy_while(b, missing);
    }
    return total;
}

static accy_val group_on(const struct link *link, accy_val level) {
    return accy_shr(link->m->b, link->place, accy_mul(link->m->b, level, LEVEL_BITS));
}

/* The total of the groups on this level that lie before the tile's, within the next larger group. */
static accy_val await_level(const struct link *link, accy_val level) {
    const struct monoid *m = link->m;
    accy_builder *b = m->b;
    accy_val group = group_on(link, level), earlier = accy_and(b, group, WARP_SIZE - 1), total = m->identity;
    ACCY_GUARD_WITH (b, accy_lt(b, accy_lane(b), earlier), &total, 1) {
        accy_val awaited = accy_add(b, accy_sub(b, group, earlier), accy_lane(b));
        accy_val its_end = accy_shl(b, accy_add(b, awaited, 1), accy_mul(b, level, LEVEL_BITS));
        total = await(m, slot_at(link, accy_sub(b, its_end, 1)));
    }
    return total_of_lanes(m, total, WARP_SIZE);
}

/* By one warp. Gives the tile's total. */
static accy_val scan_parts(const struct link *link, uint32_t parts) {
    const struct monoid *m = link->m;
    accy_builder *b = m->b;
    accy_val totals = shared_totals(link), lane = accy_lane(b), own = m->identity;
    ACCY_GUARD_WITH (b, accy_lt(b, lane, parts), &own, 1) {
        own = accy_load(b, totals, lane);
    }
    accy_val before = total_before_lane(m, own, parts);
    accy_val total = accy_shuffle(b, combine_two(m, before, own), parts - 1);
    accy_store(b, totals, lane, before);
    ACCY_GUARD_DO (b, accy_eq(b, lane, 0)) {
        accy_store(b, totals, TILE_TOTAL, total);
    }
    return total;
}

/* By one warp. It waits for nothing outside the group that it ends, or the groups would run in turn. */
static void publish_largest_group(const struct link *link, accy_val total) {
    accy_builder *b = link->m->b;
    ACCY_FOLD (b, level, 0, LEVELS, 1, &total, 1) {
        accy_while(b, accy_eq(b, accy_and(b, group_on(link, level), WARP_SIZE - 1), WARP_SIZE - 1));
        total = combine_two(link->m, await_level(link, level), total);
    }
    ACCY_GUARD_DO (b, accy_eq(b, accy_lane(b), 0)) {
        publish(link->m, slot_at(link, link->place), total);
    }
}

void look_back(const struct link *link, const accy_val *part_totals, uint32_t turns, bool wants_before) {
    accy_builder *b = link->m->b;
    uint32_t warps = warps_in(b);
    accy_val totals = shared_totals(link), warp = warp_index(b);
    ACCY_GUARD_DO (b, accy_eq(b, accy_lane(b), WARP_SIZE - 1)) {
        for (uint32_t turn = 0; turn < turns; turn++)
            accy_store(b, accy_slice(b, totals, warp), turn * warps, part_totals[turn]);
    }
    accy_barrier(b);
    /* The last warp publishes, since it is the least likely to have a level too. */
    ACCY_GUARD_DO (b, accy_eq(b, warp, warps - 1)) {
        accy_val total = scan_parts(link, turns * warps);
        ACCY_GUARD_DO (b, accy_not(b, link->last)) {
            publish_largest_group(link, total);
        }
    }
    ACCY_LOOP (b, &warp, 1) {
        accy_val wanted = accy_or(b, link->last, wants_before);
        accy_while(b, accy_and(b, accy_ne(b, group_on(link, warp), 0), wanted));
        accy_val earlier = await_level(link, warp);
        ACCY_GUARD_DO (b, accy_eq(b, accy_lane(b), 0)) {
            accy_store(b, accy_slice(b, totals, warp), LEVEL_TOTALS, earlier);
        }
        warp = accy_add(b, warp, warps);
    }
    accy_barrier(b);
}

accy_val total_before_part(const struct link *link, uint32_t turn) {
    accy_builder *b = link->m->b;
    return accy_load(b, accy_slice(b, shared_totals(link), warp_index(b)), turn * warps_in(b));
}

void prepend_earlier_tiles(const struct link *link, accy_val *values, uint32_t count) {
    accy_builder *b = link->m->b;
    accy_var level = accy_variable(b, LEVEL_TOTALS), group = accy_variable(b, link->place);
    ACCY_LOOP (b, values, count) {
        accy_while(b, accy_ne(b, accy_get(b, group), 0));
        prepend_total(link->m, accy_load(b, shared_totals(link), accy_get(b, level)), values, count);
        accy_set(b, level, accy_add(b, accy_get(b, level), 1));
        accy_set(b, group, accy_shr(b, accy_get(b, group), LEVEL_BITS));
    }
}

accy_val total_through_tile(const struct link *link) {
    accy_val total = accy_load(link->m->b, shared_totals(link), TILE_TOTAL);
    prepend_earlier_tiles(link, &total, 1);
    return total;
}

accy_val total_before_warp(const struct link *link, accy_val warp_total) {
    look_back(link, &warp_total, 1, true);
    accy_val before = total_before_part(link, 0);
    prepend_earlier_tiles(link, &before, 1);
    return before;
}
