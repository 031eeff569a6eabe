#include "families/sort/on_chip/columns.h"
#include "families/blocks/bin_sort.h"

/* Where the element of a slot lies, from the start of the tile's first row. Rows take 32-bit offsets,
 * and one row's are constants from the thread's first slot. */
struct element {
    accy_val exists, in, out;
};

accy_val segment_begins(accy_builder *b) {
    return accy_shared(b, "segment_begins", ACCY_U64, TILE_THREADS);
}

accy_val segment_lengths(accy_builder *b) {
    return accy_shared(b, "segment_lengths", ACCY_U16, TILE_THREADS);
}

static accy_val place_in_row(accy_builder *b, const struct tile *tile, accy_val slot) {
    if (tile->is_one_row)
        return slot;
    return accy_and(b, slot, accy_not(b, accy_shl(b, accy_u32(b, UINT32_MAX), tile->bits)));
}

static struct element element_of(accy_builder *b, const struct tile *tile, uint32_t item) {
    accy_val length = accy_cast(b, ACCY_U32, tile->first.length);
    if (tile->is_one_row) {
        accy_val at = accy_u32(b, item * accy_builder_threads(b));
        return (struct element){has_slot(b, accy_thread(b), item, length), at, at};
    }
    accy_val slot = held_slot(b, item), run = accy_shr(b, slot, tile->bits),
             place = place_in_row(b, tile, slot);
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
    if (tile->is_one_row)
        copy.first.length = accy_shuffle(b, accy_cast(b, ACCY_U32, tile->first.length), 0);
    else
        copy.bits = accy_shuffle(b, tile->bits, 0);
    return copy;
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
    if (tile->is_one_row)
        first = accy_add(b, first, accy_cast(b, ACCY_U64, renewed_thread(b)));
    if (which <= PORT_KEYS_OUT)
        return (struct column){raw_keys(b, problem->keys, buffer, first), problem->keys->fields};
    uint32_t width = which == PORT_INDICES ? 1 : value_units(problem);
    return (struct column){accy_slice(b, buffer, accy_mul(b, first, width)), width};
}

void load_codes(accy_builder *b, const struct tile *tile, accy_val *codes, accy_val *fields) {
    const accy_key *key = tile->problem->keys;
    accy_val in = column_of(b, tile, PORT_KEYS_IN).units, exists[TILE_ITEMS];
    struct raw_key keys[TILE_ITEMS];
    for (uint32_t i = 0; i < tile->items; i++) {
        struct element element = element_of(b, tile, i);
        for (uint32_t field = 0; field < key->fields; field++)
            keys[i].field[field] = accy_const(b, value_type(raw_type(key)), 0);
        exists[i] = element.exists;
        ACCY_GUARD_WITH (b, element.exists, keys[i].field, key->fields) {
            keys[i] = load_key(b, key, in, element.in, input_ordering(tile->problem));
        }
    }
    for (uint32_t i = 0; i < tile->items; i++) {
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
    for (uint32_t i = 0; i < tile->items; i++) {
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
    for (uint32_t i = 0; i < tile->items; i++) {
        struct element element = element_of(b, &same, i);
        ACCY_GUARD_DO (b, element.exists) {
            accy_store(b, out.units, accy_mul(b, element.out, out.width), units[i]);
        }
    }
}

static void store_in_order(accy_builder *b, const struct tile *tile, struct column out, accy_val *units) {
    accy_val staged = accy_view(b, tile->stage, accy_type_of(b, out.units));
    accy_barrier(b);
    for (uint32_t i = 0; i < tile->items; i++)
        accy_store(b, accy_slice(b, staged, accy_thread(b)), i * accy_builder_threads(b), units[i]);
    accy_barrier(b);
    for (uint32_t i = 0; i < tile->items; i++)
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

void write_columns(accy_builder *b, const struct tile *tile, const accy_val *fields) {
    const accy_problem *problem = tile->problem;
    accy_val units[TILE_ITEMS];
    if (writes_keys(problem) && fields && problem->keys->fields == 1) {
        memcpy(units, fields, tile->items * sizeof *units);
        store_in_order(b, tile, column_of(b, tile, PORT_KEYS_OUT), units);
    } else if (writes_keys(problem)) {
        move_column(b, tile, PORT_KEYS_IN, PORT_KEYS_OUT);
    }
    if (problem->value_bytes)
        move_column(b, tile, PORT_VALUES_IN, PORT_VALUES_OUT);
    if (!problem->index_type)
        return;
    for (uint32_t i = 0; i < tile->items; i++)
        units[i] = accy_cast(b, problem->index_type, place_in_row(b, tile, tile->sources[i]));
    store_units(b, tile, column_of(b, tile, PORT_INDICES), units);
}
