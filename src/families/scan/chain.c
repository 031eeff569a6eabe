/* Decoupled look-back over a tree. A row's tiles form groups of 32, those form groups of 32, and so on. Each
 * tile publishes one total, once: that of the largest whole group that it ends, or else its own. What lies
 * before a tile is then at most 31 totals on each level, which a warp reads at once. No tile waits for
 * another's prefix, and the grouping of the operands does not depend on timing. */
#include "families/scan/chain.h"
#include "families/blocks/collective.h"

enum {
    LEVEL_BITS = 5,
    LEVELS = 7, /* for any u32 number of tiles */
};
/* The u64 words before the totals, which start on a cache line of their own. */
enum { CONTROL_TICKETS, CONTROL_LISTED, CONTROL_SIZE = 16 };
/* Leaves room in a u32 for the ticket that each block draws in vain. */
#define MAX_TILES 4000000000u

void begin_chain(accy_pipeline *p, const accy_problem *problem, uint32_t size, uint32_t totals,
                 uint32_t bytes) {
    pipeline_optional_name(p, "control");
    pipeline_optional_name(p, "published1");
    accy_pipeline_define(p, "tile_size", "%u", size);
    if (problem->layout == ACCY_SEGMENTS) {
        accy_pipeline_define(p, "chained", "rows && n > longest_packed");
        accy_pipeline_define(p, "tiles", "chained ? n / tile_size + min(rows, n / (longest_packed + 1)) : 0");
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "tile_rows", ACCY_U64, "tiles");
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "tile_places", ACCY_U32, "tiles");
    } else {
        accy_pipeline_define(p, "chained", "rows && n > tile_size");
        accy_pipeline_define(p, "row_tiles", "max(ceil(n, tile_size), 1)");
        accy_pipeline_define(p, "tiles", "rows * row_tiles");
    }
    accy_pipeline_define(p, "words", "tiles * %u", bytes / 4);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "state", ACCY_U64, "chained ? %u + %u * words : 0",
                         CONTROL_SIZE, totals);
    accy_pipeline_fill(p, 0, "state");
}

void stage_chain(accy_pipeline *p, const accy_family *family, const accy_problem *problem, uint32_t threads) {
    accy_pipeline_require(p, "a run takes at most 4,000,000,000 tiles", "tiles <= %u", MAX_TILES);
    accy_pipeline_stage(p, family, ACCY_STRUCT(accy_instance, .threads = threads, .problem = problem),
                        "grid = tiles, " TILE_LIST
                        ", published = state + %u, published1 ?= state + (%u + words)",
                        CONTROL_SIZE, CONTROL_SIZE);
}

static accy_val control_words(accy_builder *b) {
    return accy_param(b, "control", ACCY_U64, ACCY_UPDATE);
}

/* Only segments that overlap can outgrow the list. Those that do lose their last tiles, which no tile that
 * is listed waits for. */
void list_tiles(accy_builder *b, accy_val segment, accy_val length) {
    accy_val rows = accy_param(b, "tile_rows", ACCY_U64, ACCY_WRITE);
    accy_val places = accy_param(b, "tile_places", ACCY_U32, ACCY_WRITE);
    accy_val room = scalar(b, "tiles"), size = scalar(b, "tile_size"), first = accy_u64(b, 0);
    accy_val count = accy_add(b, accy_div(b, accy_sub(b, length, 1), size), 1);
    ACCY_GUARD_WITH (b, accy_eq(b, accy_lane(b), 0), &first, 1) {
        first = accy_atomic(b, ACCY_ATOMIC_ADD, control_words(b), CONTROL_LISTED, count);
    }
    first = accy_shuffle(b, first, 0);
    accy_val end = accy_add(b, first, count);
    flag_status(b, accy_gt(b, end, room), ACCY_BAD_OFFSETS);
    ACCY_FOLD (b, tile, accy_add(b, first, accy_cast(b, ACCY_U64, accy_lane(b))), accy_min(b, end, room),
               WARP_SIZE, NULL, 0) {
        accy_store(b, rows, tile, segment);
        accy_store(b, places, tile, accy_cast(b, ACCY_U32, accy_sub(b, tile, first)));
    }
}

/* Tiles that wait for each other go by ticket, so that all earlier ones belong to running blocks. */
static accy_val draw_index(accy_builder *b, accy_val *turn) {
    accy_val index = *turn;
    ACCY_GUARD_WITH (b, accy_ne(b, scalar(b, "chained"), 0), &index, 1) {
        index = draw_ticket(b, accy_slice(b, accy_view(b, control_words(b), ACCY_U32), CONTROL_TICKETS),
                            ACCY_RELAXED);
        accy_else(b);
        accy_barrier(b);
    }
    *turn = accy_add(b, *turn, accy_blocks(b));
    return index;
}

static accy_val row_tiles(accy_builder *b) {
    return accy_param(b, "row_tiles", ACCY_U32, ACCY_SCALAR);
}

struct chain_tile draw_tile(accy_builder *b, const accy_problem *problem, uint32_t size, accy_val *turn) {
    accy_val index = draw_index(b, turn), tiles = scalar(b, "tiles");
    struct chain_tile tile = {index, index, accy_u64(b, 0)};
    if (problem->layout == ACCY_SEGMENTS)
        tiles = accy_min(b, tiles, accy_load(b, control_words(b), CONTROL_LISTED));
    accy_while(b, accy_lt(b, index, accy_cast(b, ACCY_U32, tiles)));
    if (problem->layout == ACCY_SEGMENTS) {
        tile.row = accy_load_as(b, accy_param(b, "tile_rows", ACCY_U64, ACCY_READ), index, ACCY_READ_ONLY);
        tile.place =
            accy_load_as(b, accy_param(b, "tile_places", ACCY_U32, ACCY_READ), index, ACCY_READ_ONLY);
    } else if (problem->layout == ACCY_ROWS) {
        accy_val row = accy_div(b, index, row_tiles(b));
        tile.row = accy_cast(b, ACCY_U64, row);
        tile.place = accy_sub(b, index, accy_mul(b, row, row_tiles(b)));
    }
    struct row row = row_at(b, problem, tile.row);
    tile.first = accy_mul(b, accy_cast(b, ACCY_U64, tile.place), size);
    if (problem->count_type)
        accy_while(b, accy_lt(b, tile.first, accy_max(b, row.length, 1)));
    accy_val left = accy_sub(b, row.length, tile.first);
    tile.in = accy_add(b, row.in, tile.first);
    tile.out = accy_add(b, row.out, tile.first);
    /* Where the host knows the length, 32 bits decide. */
    tile.last = problem->count_type || problem->offset_type
                    ? accy_le(b, left, size)
                    : accy_eq(b, accy_add(b, tile.place, 1), row_tiles(b));
    tile.count = accy_select(b, tile.last, accy_cast(b, ACCY_U32, left), size);
    return tile;
}

/* A total is published 32 bits to a word, each with a bit above them that says so. A word vouches for
 * nothing but itself, so relaxed accesses are enough. */
static uint32_t words_in(const struct monoid *m) {
    return accy_type_size(m->type) / 4;
}

static accy_val words_of_tile(const struct monoid *m, uint32_t which, accy_val index) {
    accy_val all = accy_param(m->b, numbered_name("published", which).text, ACCY_U64, ACCY_UPDATE);
    return accy_slice(m->b, all, accy_mul(m->b, accy_cast(m->b, ACCY_U64, index), words_in(m)));
}

static void publish(const struct monoid *m, accy_val words, accy_val total) {
    accy_builder *b = m->b;
    accy_val bits = accy_bitcast(b, unsigned_type(accy_type_size(m->type)), total);
    for (uint32_t i = 0; i < words_in(m); i++) {
        accy_val part = accy_cast(b, ACCY_U64, accy_cast(b, ACCY_U32, accy_shr(b, bits, 32 * i)));
        accy_store_as(b, words, i, accy_or(b, part, accy_u64(b, UINT64_C(1) << 32)), ACCY_RELAXED);
    }
}

static accy_val await(const struct monoid *m, accy_val words) {
    accy_builder *b = m->b;
    accy_type bits_type = unsigned_type(accy_type_size(m->type));
    accy_val total = m->identity;
    ACCY_LOOP (b, &total, 1) {
        accy_val bits = accy_const(b, bits_type, 0), missing = accy_const(b, ACCY_PRED, 0);
        for (uint32_t i = 0; i < words_in(m); i++) {
            accy_val word = accy_load_as(b, words, i, ACCY_RELAXED);
            accy_val part = accy_cast(b, bits_type, accy_cast(b, ACCY_U32, word));
            bits = accy_or(b, bits, accy_shl(b, part, 32 * i));
            missing = accy_or(b, missing, accy_eq(b, word, 0));
        }
        total = accy_bitcast(b, m->type, bits);
        accy_while(b, missing);
    }
    return total;
}

/* The total of the groups on this level that lie before the tile's, within the next larger group. */
static accy_val await_level(const struct monoid *m, const struct chain_tile *tile, uint32_t which,
                            accy_val shift) {
    accy_builder *b = m->b;
    accy_val group = accy_shr(b, tile->place, shift), earlier = accy_and(b, group, WARP_SIZE - 1);
    accy_val total = m->identity;
    ACCY_GUARD_WITH (b, accy_lt(b, accy_lane(b), earlier), &total, 1) {
        accy_val awaited = accy_add(b, accy_sub(b, group, earlier), accy_lane(b));
        accy_val its_last = accy_sub(b, accy_shl(b, accy_add(b, awaited, 1), shift), 1);
        total =
            await(m, words_of_tile(m, which, accy_add(b, accy_sub(b, tile->index, tile->place), its_last)));
    }
    return total_of_warp(m, total);
}

static accy_val level_totals(const struct monoid *m) {
    return accy_shared(m->b, "level_totals", m->type, LEVELS);
}

/* By one warp. Turns the tile's total into the row's up to the tile's end. What lies before the tile is
 * given as one number, or where totals round, left in level_totals. Unless `wants_before`, only a last tile
 * goes on after it has published. */
static accy_val look_back(const struct monoid *m, const struct chain_tile *tile, uint32_t which,
                          bool wants_before, accy_val *total) {
    accy_builder *b = m->b;
    enum { THROUGH, BEFORE, OWES, WALKED };
    accy_val walk[WALKED] = {*total, m->identity, accy_not(b, tile->last)};
    accy_val leads = accy_eq(b, accy_lane(b), 0);
    ACCY_FOLD (b, level, 0, LEVELS, 1, walk, WALKED) {
        accy_val shift = accy_mul(b, level, LEVEL_BITS), group = accy_shr(b, tile->place, shift);
        accy_val ends_larger = accy_eq(b, accy_and(b, group, WARP_SIZE - 1), WARP_SIZE - 1);
        ACCY_GUARD_DO (b, accy_and(b, accy_and(b, walk[OWES], accy_not(b, ends_larger)), leads)) {
            publish(m, words_of_tile(m, which, tile->index), walk[THROUGH]);
        }
        walk[OWES] = accy_and(b, walk[OWES], ends_larger);
        accy_val wanted = accy_or(b, accy_or(b, walk[OWES], tile->last), wants_before);
        accy_while(b, accy_and(b, accy_ne(b, group, 0), wanted));
        accy_val earlier = await_level(m, tile, which, shift);
        walk[THROUGH] = combine_two(m, earlier, walk[THROUGH]);
        if (!m->rounds) {
            walk[BEFORE] = combine_two(m, earlier, walk[BEFORE]);
        } else if (wants_before) {
            ACCY_GUARD_DO (b, leads) {
                accy_store(b, level_totals(m), level, earlier);
            }
        }
    }
    *total = walk[THROUGH];
    return walk[BEFORE];
}

accy_val carry_into_warp(const struct monoid *m, const struct chain_tile *tile, uint32_t which,
                         accy_val warp_total, accy_val *values, uint32_t count) {
    accy_builder *b = m->b;
    uint32_t warps = accy_builder_threads(b) / WARP_SIZE;
    accy_val slots = accy_shared(b, numbered_name("warp_totals", which).text, m->type, warps);
    accy_val lane = accy_lane(b), total = m->identity;
    ACCY_GUARD_DO (b, accy_eq(b, lane, WARP_SIZE - 1)) {
        accy_store(b, slots, warp_index(b), warp_total);
    }
    accy_barrier(b);
    ACCY_GUARD_WITH (b, accy_lt(b, accy_thread(b), WARP_SIZE), &total, 1) {
        accy_val has_warp = accy_lt(b, lane, warps), own = m->identity;
        ACCY_GUARD_WITH (b, has_warp, &own, 1) {
            own = accy_load(b, slots, lane);
        }
        accy_val before_warp = total_before_lane(m, own, warps);
        total = accy_shuffle(b, combine_two(m, before_warp, own), warps - 1);
        accy_val before_tile = look_back(m, tile, which, count > 0, &total);
        ACCY_GUARD_DO (b, accy_and(b, has_warp, count > 0)) {
            accy_store(b, slots, lane, m->rounds ? before_warp : combine_two(m, before_tile, before_warp));
        }
    }
    if (!count)
        return total;
    accy_barrier(b);
    prepend_total(m, accy_load(b, slots, warp_index(b)), values, count);
    if (m->rounds) {
        ACCY_FOLD (b, level, 0, LEVELS, 1, values, count) {
            accy_while(b, accy_ne(b, accy_shr(b, tile->place, accy_mul(b, level, LEVEL_BITS)), 0));
            prepend_total(m, accy_load(b, level_totals(m), level), values, count);
        }
    }
    return total;
}

accy_val holds_row_total(accy_builder *b, const struct chain_tile *tile) {
    return accy_and(b, tile->last, accy_eq(b, accy_thread(b), 0));
}
