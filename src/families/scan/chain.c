#include "families/scan/chain.h"
#include "families/blocks/collective.h"

enum { TICKETS, LISTED_TILES }; /* in the chain's header */
enum { CACHE_LINE_BYTES = 128 };

/* Most tiles of segments are short or unused, and so are their waits. */
static uint32_t slot_words(const accy_problem *problem) {
    return problem->layout != ACCY_SEGMENTS ? SLOT_WORDS : accy_type_size(problem->result_type) == 8 ? 2 : 1;
}

static bool device_counts_tiles(const accy_problem *problem) {
    return problem->count_type || problem->layout == ACCY_SEGMENTS;
}

void begin_chain(accy_pipeline *p, const accy_problem *problem, uint32_t size) {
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
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "chain", ACCY_U64, "chained ? %u + %u * tiles : 0",
                         CHAIN_HEADER_WORDS, slot_words(problem));
    accy_pipeline_fill(p, 0, "chain");
}

/* Each tile has a block, unless few of them might have work. Then the blocks that fit take turns. */
void stage_chain(accy_pipeline *p, const accy_family *family, const accy_problem *problem, uint32_t threads,
                 uint32_t items) {
    accy_family launched = *family;
    launched.flags |= device_counts_tiles(problem) ? ACCY_ANY_GRID : 0;
    accy_pipeline_require(p, "a run takes fewer than 2^31 tiles", "tiles <= %u", MAX_GRID);
    accy_pipeline_stage(p, &launched,
                        ACCY_STRUCT(accy_instance, .threads = threads, .items = items, .problem = problem,
                                    .variant = policy_of(p)->scan.prefetches_in_bulk),
                        "grid = tiles, " TILE_LIST);
}

static accy_val chain_words(accy_builder *b) {
    return accy_param(b, "chain", ACCY_U64, ACCY_UPDATE);
}

/* Only segments that overlap can outgrow the list. Those that do lose their last tiles, which no tile that
 * is listed waits for. */
void list_tiles(accy_builder *b, accy_val segment, accy_val length) {
    accy_val rows = accy_param(b, "tile_rows", ACCY_U64, ACCY_WRITE);
    accy_val places = accy_param(b, "tile_places", ACCY_U32, ACCY_WRITE);
    accy_val room = scalar(b, "tiles"), size = scalar(b, "tile_size"), first = accy_u64(b, 0);
    accy_val count = accy_add(b, accy_div(b, accy_sub(b, length, 1), size), 1);
    ACCY_GUARD_WITH (b, accy_eq(b, accy_lane(b), 0), &first, 1) {
        first = accy_atomic(b, ACCY_ATOMIC_ADD, chain_words(b), LISTED_TILES, count);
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

static accy_val row_tiles(accy_builder *b) {
    return accy_param(b, "row_tiles", ACCY_U32, ACCY_SCALAR);
}

static uint32_t tile_size(const accy_instance *instance) {
    return instance->threads * instance->items;
}

static struct chain_tile tile_at(accy_builder *b, const accy_instance *instance, accy_val index) {
    const accy_problem *problem = instance->problem;
    struct chain_tile tile = {index, index, accy_u64(b, 0)};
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
    tile.first = accy_mul(b, accy_cast(b, ACCY_U64, tile.place), tile_size(instance));
    accy_val left = accy_sub(b, row.length, tile.first);
    tile.in = accy_add(b, row.in, tile.first);
    tile.out = accy_add(b, row.out, tile.first);
    /* Where the host knows the length, 32 bits decide. */
    tile.last = device_counts_tiles(problem) ? accy_le(b, left, tile_size(instance))
                                             : accy_eq(b, accy_add(b, tile.place, 1), row_tiles(b));
    tile.count = accy_select(b, tile.last, accy_cast(b, ACCY_U32, left), tile_size(instance));
    return tile;
}

static void prefetch_input(accy_builder *b, const accy_instance *instance, enum port which, accy_val first) {
    const accy_problem *problem = instance->problem;
    uint32_t width = which == PORT_KEYS_IN ? problem->keys->fields : 1, count = tile_size(instance) * width;
    uint32_t line = CACHE_LINE_BYTES / accy_type_size(port_type(problem, which, 0));
    accy_val elements = accy_slice(b, port(b, problem, which), accy_mul(b, first, width));
    if (instance->variant) {
        accy_prefetch_range(b, elements, 0, count);
        return;
    }
    ACCY_FOLD (b, at, accy_mul(b, accy_thread(b), line), count, instance->threads * line, NULL, 0) {
        accy_prefetch(b, elements, at);
    }
}

static void prefetch_tile(accy_builder *b, const accy_instance *instance, accy_val index) {
    const accy_problem *problem = instance->problem;
    ACCY_GUARD_DO (b, accy_or(b, accy_eq(b, accy_thread(b), instance->threads - 1), !instance->variant)) {
        struct chain_tile tile = tile_at(b, instance, index);
        ACCY_GUARD_DO (b, accy_eq(b, tile.count, tile_size(instance))) {
            if (port_type(problem, PORT_MASK, 0))
                prefetch_input(b, instance, PORT_MASK, tile.in);
            if (!port_type(problem, PORT_MASK, 0) || writes_keys(problem))
                prefetch_input(b, instance, PORT_KEYS_IN, tile.in);
        }
    }
}

/* Tiles that wait for each other go by ticket, so that all earlier ones belong to running blocks. While a
 * block waits for its ticket, some block is about to draw the tile that has its own number. */
static accy_val draw_index(accy_builder *b, const accy_instance *instance, accy_val index) {
    ACCY_GUARD_WITH (b, accy_ne(b, scalar(b, "chained"), 0), &index, 1) {
        if (!device_counts_tiles(instance->problem))
            prefetch_tile(b, instance, index);
        index = draw_ticket(b, accy_view(b, accy_slice(b, chain_words(b), TICKETS), ACCY_U32), ACCY_RELAXED);
    }
    return index;
}

static accy_val counted_tiles(accy_builder *b, const accy_instance *instance) {
    if (instance->problem->layout == ACCY_SEGMENTS) {
        accy_val listed = accy_load(b, chain_words(b), LISTED_TILES);
        return accy_min(b, scalar(b, "tiles"), listed);
    }
    accy_val length = accy_max(b, row_at(b, instance->problem, accy_u64(b, 0)).length, 1);
    return accy_add(b, accy_div(b, accy_sub(b, length, 1), tile_size(instance)), 1);
}

void each_tile(accy_builder *b, const accy_instance *instance,
               void (*work)(accy_builder *b, const accy_instance *instance, const struct chain_tile *tile)) {
    if (!device_counts_tiles(instance->problem)) {
        struct chain_tile tile = tile_at(b, instance, draw_index(b, instance, accy_block(b)));
        work(b, instance, &tile);
        return;
    }
    accy_val tiles = accy_cast(b, ACCY_U32, counted_tiles(b, instance)), turn = accy_block(b);
    /* A block that is not needed draws no ticket, and without a chain the only tile is drawn once. */
    ACCY_LOOP (b, &turn, 1) {
        accy_while(b, accy_lt(b, turn, tiles));
        accy_val index = draw_index(b, instance, turn);
        accy_while(b, accy_lt(b, index, tiles));
        if (instance->problem->layout == ACCY_FLAT)
            prefetch_tile(b, instance, index);
        struct chain_tile tile = tile_at(b, instance, index);
        work(b, instance, &tile);
        turn = accy_add(b, index, 1);
    }
}

struct link link_of(const struct monoid *m, const accy_problem *problem, const struct chain_tile *tile,
                    uint32_t which) {
    accy_builder *b = m->b;
    accy_val row_start = problem->layout == ACCY_FLAT
                             ? accy_u64(b, 0)
                             : accy_cast(b, ACCY_U64, accy_sub(b, tile->index, tile->place));
    accy_val slots = accy_fma(b, row_start, slot_words(problem), CHAIN_HEADER_WORDS + which * SLOT_WORDS / 2);
    return (struct link){
        m, accy_slice(b, chain_words(b), slots), slot_words(problem), tile->place, tile->last, which};
}

accy_val holds_row_total(accy_builder *b, const struct chain_tile *tile) {
    return accy_and(b, tile->last, accy_eq(b, accy_thread(b), 0));
}
