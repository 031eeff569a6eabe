/* A block fills a tile with as many rows as fit, each padded to a power of two. It orders their codes, then
 * moves each column through shared memory, so global accesses are coalesced and in place is safe. */
#include "families/blocks/codec.h"
#include "families/blocks/ports.h"
#include "families/sort/on_chip/classes.h"
#include "families/sort/on_chip/on_chip.h"

struct tile {
    const accy_problem *problem;
    accy_val bits;    /* of a run, which holds one row */
    struct row first; /* the row of the first run; segments are in a shared table instead */
    accy_val rows;    /* how many runs have a row */
    accy_val sources[TILE_ITEMS];
};

/* Where the element of a slot lies, from the start of the tile's first row. Rows take 32-bit offsets. */
struct element {
    accy_val exists, in, out;
};

static accy_val segment_begins(accy_builder *b) {
    return accy_shared(b, "segment_begins", ACCY_U64, TILE_THREADS);
}

static accy_val segment_lengths(accy_builder *b) {
    return accy_shared(b, "segment_lengths", ACCY_U16, TILE_THREADS);
}

static accy_val place_in_row(accy_builder *b, const struct tile *tile, accy_val slot) {
    return accy_and(b, slot, accy_not(b, accy_shl(b, accy_u32(b, UINT32_MAX), tile->bits)));
}

static struct element element_of(accy_builder *b, const struct tile *tile, uint32_t item) {
    accy_val slot = tile_slot(b, item), length = accy_cast(b, ACCY_U32, tile->first.length);
    if (tile->problem->layout == ACCY_FLAT) {
        accy_val at = accy_add(b, accy_cast(b, ACCY_U64, accy_thread(b)), item * TILE_THREADS);
        return (struct element){accy_lt(b, slot, length), at, at};
    }
    accy_val run = accy_shr(b, slot, tile->bits), place = place_in_row(b, tile, slot);
    if (tile->problem->layout == ACCY_SEGMENTS) {
        accy_val at = accy_add(b, accy_load(b, segment_begins(b), run), accy_cast(b, ACCY_U64, place));
        return (struct element){accy_lt(b, place, accy_load(b, segment_lengths(b), run)), at, at};
    }
    accy_val in = accy_add(b, accy_mul(b, run, accy_cast(b, ACCY_U32, scalar(b, "stride"))), place);
    accy_val out = accy_add(b, accy_mul(b, run, accy_cast(b, ACCY_U32, scalar(b, "out_stride"))), place);
    return (struct element){accy_and(b, accy_lt(b, place, length), accy_lt(b, run, tile->rows)), in, out};
}

/* The same tile, as far as the compiler can tell another. So it works out each column's addresses afresh,
 * instead of spilling those of the last. */
static struct tile renewed(accy_builder *b, const struct tile *tile) {
    struct tile copy = *tile;
    copy.bits = accy_shuffle(b, tile->bits, 0);
    return copy;
}

/* Codes and columns take turns in one array, of the widest among them. */
static accy_val stage(accy_builder *b, const accy_problem *problem, accy_type type) {
    uint64_t bytes = max_u64(accy_type_size(code_type(problem->keys)), accy_type_size(value_unit(problem)));
    bytes = max_u64(bytes, writes_keys(problem) ? accy_type_size(problem->keys->type) : 0);
    return accy_view(b, accy_shared(b, "stage", ACCY_U8, (uint32_t)bytes * TILE_SLOTS), type);
}

/* An array whose elements are `width` unsigned units, from the tile's first row on. */
struct column {
    accy_val units;
    uint32_t width;
};

static struct column column_of(accy_builder *b, const struct tile *tile, enum port which) {
    const accy_problem *problem = tile->problem;
    accy_val buffer = port(b, problem, which);
    accy_val first = which == PORT_KEYS_IN || which == PORT_VALUES_IN ? tile->first.in : tile->first.out;
    if (which <= PORT_KEYS_OUT)
        return (struct column){raw_keys(b, problem->keys, buffer, first), problem->keys->fields};
    uint32_t width = which == PORT_INDICES ? 1 : value_units(problem);
    return (struct column){accy_slice(b, buffer, accy_mul(b, first, width)), width};
}

/* Padding gets the greatest code, and stays last because the sort is stable. Gives each key's first field. */
static void load_codes(accy_builder *b, const struct tile *tile, accy_val *codes, accy_val *fields) {
    const accy_key *key = tile->problem->keys;
    accy_val in = column_of(b, tile, PORT_KEYS_IN).units, exists[TILE_ITEMS];
    struct raw_key keys[TILE_ITEMS];
    for (uint32_t i = 0; i < TILE_ITEMS; i++) {
        struct element element = element_of(b, tile, i);
        for (uint32_t field = 0; field < key->fields; field++)
            keys[i].field[field] = accy_const(b, value_type(raw_type(key)), 0);
        exists[i] = element.exists;
        ACCY_GUARD_WITH (b, element.exists, keys[i].field, key->fields) {
            keys[i] = load_key(b, key, in, element.in, input_ordering(tile->problem));
        }
    }
    for (uint32_t i = 0; i < TILE_ITEMS; i++) {
        accy_val code = accy_const(b, code_type(key), UINT64_MAX);
        /* A user's function sees only real keys. */
        if (key->function.build) {
            ACCY_GUARD_WITH (b, exists[i], &code, 1) {
                code = key_code(b, key, keys[i]);
            }
        } else {
            code = accy_select(b, exists[i], key_code(b, key, keys[i]), code);
        }
        codes[i] = code;
        fields[i] = keys[i].field[0];
    }
}

static void load_units(accy_builder *b, const struct tile *tile, struct column in, accy_val *units) {
    struct tile same = renewed(b, tile);
    for (uint32_t i = 0; i < TILE_ITEMS; i++) {
        struct element element = element_of(b, &same, i);
        units[i] = accy_const(b, value_type(accy_type_of(b, in.units)), 0);
        ACCY_GUARD_WITH (b, element.exists, &units[i], 1) {
            units[i] =
                accy_load_as(b, in.units, accy_mul(b, element.in, in.width), input_ordering(tile->problem));
        }
    }
}

static void store_units(accy_builder *b, const struct tile *tile, struct column out, const accy_val *units) {
    struct tile same = renewed(b, tile);
    for (uint32_t i = 0; i < TILE_ITEMS; i++) {
        struct element element = element_of(b, &same, i);
        ACCY_GUARD_DO (b, element.exists) {
            accy_store(b, out.units, accy_mul(b, element.out, out.width), units[i]);
        }
    }
}

static void store_in_order(accy_builder *b, const struct tile *tile, struct column out, accy_val *units) {
    accy_val staged = stage(b, tile->problem, accy_type_of(b, out.units));
    accy_barrier(b);
    for (uint32_t i = 0; i < TILE_ITEMS; i++)
        accy_store(b, staged, tile_slot(b, i), units[i]);
    accy_barrier(b);
    for (uint32_t i = 0; i < TILE_ITEMS; i++)
        units[i] = accy_load(b, staged, tile->sources[i]);
    store_units(b, tile, out, units);
}

static struct column from_unit(accy_builder *b, struct column column, accy_val unit) {
    return (struct column){accy_slice(b, column.units, unit), column.width};
}

static void move_column(accy_builder *b, const struct tile *tile, enum port from, enum port to) {
    struct column in = column_of(b, tile, from), out = column_of(b, tile, to);
    ACCY_FOLD (b, unit, 0, in.width, 1, NULL, 0) {
        accy_val units[TILE_ITEMS];
        load_units(b, tile, from_unit(b, in, unit), units);
        store_in_order(b, tile, from_unit(b, out, unit), units);
    }
}

/* A thread holds its keys while it sorts their words, and later a column's units and their addresses. */
static uint32_t resident_blocks(const accy_problem *problem) {
    uint32_t bytes = key_bytes(problem->keys);
    if (bytes > 4)
        return bytes > 8 ? 1 : 2;
    return problem->layout == ACCY_SEGMENTS || problem->value_bytes > 4 ? 3 : 4;
}

static void sort_tile(accy_builder *b, struct tile *tile) {
    const accy_problem *problem = tile->problem;
    const accy_key *key = problem->keys;
    accy_val codes[TILE_ITEMS], units[TILE_ITEMS];
    accy_builder_min_blocks(b, resident_blocks(problem));
    load_codes(b, tile, codes, units);
    order_tile(b, codes, code_bits(key), tile->bits, stage(b, problem, code_type(key)), tile->sources);
    if (writes_keys(problem) && key->fields == 1)
        store_in_order(b, tile, column_of(b, tile, PORT_KEYS_OUT), units);
    else if (writes_keys(problem))
        move_column(b, tile, PORT_KEYS_IN, PORT_KEYS_OUT);
    if (problem->value_bytes)
        move_column(b, tile, PORT_VALUES_IN, PORT_VALUES_OUT);
    if (!problem->index_type)
        return;
    for (uint32_t i = 0; i < TILE_ITEMS; i++)
        units[i] = accy_cast(b, problem->index_type, place_in_row(b, tile, tile->sources[i]));
    store_units(b, tile, column_of(b, tile, PORT_INDICES), units);
}

static void sort_rows_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    struct tile tile = {problem, .first = row_at(b, problem, accy_u64(b, 0))};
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
        sort_tile(b, &(struct tile){problem, share.bits, {zero, zero, zero}});
        number = accy_add(b, number, accy_cast(b, ACCY_U64, accy_blocks(b)));
    }
}

TUNED_FAMILY(sort, sort_rows, 0, "sorts rows of up to 4096 elements, as many to a block as fit");
TUNED_FAMILY(sort, sort_segments, ACCY_ANY_GRID, "sorts the segments that classify_segments has listed");
