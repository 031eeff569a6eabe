/* A block fills a tile with as many rows as fit, each padded to a power of two, and sorts them by a network.
 * Padding stays last because the sort is stable. */
#include "families/sort/on_chip/classes.h"
#include "families/sort/on_chip/columns.h"
#include "families/sort/on_chip/on_chip.h"

/* Codes and columns take turns in one array, of the widest among them. */
static accy_val stage(accy_builder *b, const accy_problem *problem) {
    uint64_t bytes = max_u64(accy_type_size(code_type(problem->keys)), accy_type_size(value_unit(problem)));
    bytes = max_u64(bytes, writes_keys(problem) ? accy_type_size(problem->keys->type) : 0);
    return accy_shared(b, "stage", ACCY_U8, (uint32_t)bytes * TILE_SLOTS);
}

/* A thread holds its keys while it sorts their words, and later a column's units and their addresses. */
static uint32_t resident_blocks(const accy_problem *problem) {
    uint32_t bytes = key_bytes(problem->keys);
    if (bytes > 4)
        return bytes > 8 ? 1 : 2;
    return problem->layout == ACCY_SEGMENTS || problem->value_bytes > 4 ? 3 : 4;
}

static void sort_tile(accy_builder *b, struct tile *tile) {
    const accy_key *key = tile->problem->keys;
    accy_val codes[TILE_ITEMS], fields[TILE_ITEMS];
    accy_builder_min_blocks(b, resident_blocks(tile->problem));
    tile->stage = stage(b, tile->problem);
    load_codes(b, tile, codes, fields);
    order_tile(b, codes, code_bits(key), tile->bits, accy_view(b, tile->stage, code_type(key)),
               tile->sources);
    write_columns(b, tile, fields);
}

static void sort_rows_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    struct tile tile = {problem, TILE_ITEMS, problem->layout == ACCY_FLAT,
                        row_at(b, problem, accy_u64(b, 0))};
    tile.bits = run_bits(b, tile.first.length, 1);
    if (problem->layout == ACCY_ROWS) {
        accy_val most = scalar(b, "tile_rows"),
                 first = accy_mul(b, accy_cast(b, ACCY_U64, accy_block(b)), most);
        tile.first = row_at(b, problem, first);
        tile.rows = accy_cast(b, ACCY_U32, accy_min(b, accy_sub(b, scalar(b, "rows"), first), most));
    }
    sort_tile(b, &tile);
}

/* A tile's part of the list of members. Past the last tile, it is empty. */
struct share {
    accy_val bits, first, end;
};

/* Tiles are numbered class by class. */
static struct share share_of(accy_builder *b, accy_val tile) {
    accy_val sizes = accy_param(b, "class_sizes", ACCY_U64, ACCY_READ), first = accy_u64(b, 0);
    struct share share = {accy_u32(b, 0), first, first};
    for (uint32_t bits = LEAST_CLASS_BITS; bits <= TILE_BITS; bits++) {
        accy_val size = accy_load_as(b, sizes, bits - LEAST_CLASS_BITS, ACCY_READ_ONLY);
        accy_val tiles = accy_shr(b, accy_add(b, size, (TILE_SLOTS >> bits) - 1), TILE_BITS - bits);
        accy_val here = accy_lt(b, tile, tiles), end = accy_add(b, first, size);
        share.bits = accy_select(b, here, bits, share.bits);
        share.first =
            accy_select(b, here, accy_add(b, first, accy_shl(b, tile, TILE_BITS - bits)), share.first);
        share.end = accy_select(b, here, end, share.end);
        tile = accy_sub(b, tile, tiles); /* wraps once it is found, and is never found again */
        first = end;
    }
    return share;
}

static void fill_segment_table(accy_builder *b, const accy_problem *problem, struct share share) {
    accy_val thread = accy_thread(b), member = accy_add(b, share.first, accy_cast(b, ACCY_U64, thread));
    accy_val in_tile = accy_lt(b, accy_shl(b, thread, share.bits), TILE_SLOTS);
    accy_val found[] = {accy_u64(b, 0), accy_u64(b, 0)};
    ACCY_GUARD_WITH (b, accy_and(b, in_tile, accy_lt(b, member, share.end)), found, COUNT(found)) {
        accy_val members = accy_param(b, "members", ACCY_U64, ACCY_READ);
        struct row row = row_at(b, problem, accy_load_as(b, members, member, ACCY_READ_ONLY));
        found[0] = row.in;
        found[1] = row.length;
    }
    accy_barrier(b);
    accy_store(b, segment_begins(b), thread, found[0]);
    accy_store(b, segment_lengths(b), thread, accy_cast(b, ACCY_U32, found[1]));
    accy_barrier(b);
}

static void sort_segments_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    accy_val number = accy_cast(b, ACCY_U64, accy_block(b)), zero = accy_u64(b, 0);
    ACCY_LOOP (b, &number, 1) {
        struct share share = share_of(b, number);
        accy_while(b, accy_ne(b, share.bits, 0));
        fill_segment_table(b, problem, share);
        sort_tile(b, &(struct tile){problem, TILE_ITEMS, false, {zero, zero, zero}, share.bits});
        number = accy_add(b, number, accy_cast(b, ACCY_U64, accy_blocks(b)));
    }
}

TUNED_FAMILY(sort, sort_rows, 0, "sorts rows of up to 4096 elements, as many to a block as fit");
TUNED_FAMILY(sort, sort_segments, ACCY_ANY_GRID, "sorts the listed segments that a network takes");
