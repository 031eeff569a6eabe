/* From a tile's number to its place, in each layout, and loading it. */
#include "families/sort/onesweep/radix.h"

struct radix radix_begin(accy_builder *b, const accy_instance *instance) {
    const struct radix_settings *settings = instance->settings;
    accy_builder_min_blocks(b, settings->blocks);
    return (struct radix){b,
                          instance->problem,
                          instance->problem->keys,
                          settings,
                          instance->threads,
                          instance->items,
                          instance->threads * instance->items,
                          settings->wide ? ACCY_U64 : ACCY_U32};
}

accy_val control_words(const struct radix *r) {
    return accy_param(r->b, "control", ACCY_U32, ACCY_UPDATE);
}

static accy_val tiles_in(const struct radix *r, accy_val length) {
    return accy_cast(
        r->b, ACCY_U32,
        accy_div(r->b, accy_add(r->b, accy_cast(r->b, r->position, length), r->tile - 1), r->tile));
}

/* Lists the segments longer than `above`. One atomic hands out a span and its tiles, so both ascend. */
void onesweep_spans_body(accy_builder *b, const accy_instance *instance) {
    struct radix r = radix_begin(b, instance);
    accy_val control = control_words(&r);
    accy_val segments = accy_param(b, "segments", ACCY_U64, ACCY_WRITE);
    accy_val first_tiles = accy_param(b, "first_tiles", ACCY_U32, ACCY_WRITE);
    accy_val span_room = accy_param(b, "spans", ACCY_U32, ACCY_SCALAR);
    accy_val tile_room = accy_param(b, "tiles", ACCY_U32, ACCY_SCALAR);
    accy_val above = scalar(b, "above"), rows = scalar(b, "rows");
    ACCY_FOLD (b, segment, grid_thread(b), rows, grid_threads(b), NULL, 0) {
        accy_val length = row_at(b, r.problem, segment).length;
        ACCY_GUARD_DO (b, accy_gt(b, length, above)) {
            accy_val tiles = tiles_in(&r, length);
            accy_val claim = accy_or(b, accy_cast(b, ACCY_U64, tiles), accy_u64(b, UINT64_C(1) << 32));
            accy_val before =
                accy_atomic(b, ACCY_ATOMIC_ADD, accy_view(b, control, ACCY_U64), CONTROL_SPANS, claim);
            accy_val span = accy_cast(b, ACCY_U32, accy_shr(b, before, 32)),
                     first_tile = accy_cast(b, ACCY_U32, before);
            accy_val fits = accy_and(b, accy_lt(b, span, span_room),
                                     accy_le(b, first_tile, accy_sub(b, tile_room, tiles)));
            flag_status(b, accy_not(b, fits), ACCY_BAD_OFFSETS);
            ACCY_GUARD_DO (b, fits) {
                accy_store_as(b, segments, span, segment, ACCY_RELAXED);
                accy_store_as(b, first_tiles, span, first_tile, ACCY_RELAXED);
                accy_else(b);
                accy_store_as(b, control, CONTROL_OVERFLOW, 1, ACCY_RELAXED);
            }
        }
    }
}

accy_val tile_count(const struct radix *r) {
    accy_builder *b = r->b;
    if (r->problem->layout == ACCY_SEGMENTS) {
        accy_val overflow = accy_load(b, control_words(r), CONTROL_OVERFLOW);
        return accy_select(b, accy_ne(b, overflow, 0), 0, accy_load(b, control_words(r), CONTROL_SPANS));
    }
    accy_val tiles = tiles_in(r, row_at(b, r->problem, accy_u64(b, 0)).length);
    return r->problem->layout == ACCY_ROWS ? accy_mul(b, tiles, accy_cast(b, ACCY_U32, scalar(b, "rows")))
                                           : tiles;
}

/* The last span that starts at or before the tile. */
static accy_val search_spans(const struct radix *r, accy_val first_tiles, accy_val index) {
    accy_builder *b = r->b;
    accy_val range[2] = {accy_u32(b, 0), accy_load(b, control_words(r), CONTROL_SPANS + 1)};
    ACCY_LOOP (b, range, 2) {
        accy_val middle = accy_shr(b, accy_add(b, range[0], range[1]), 1);
        accy_while(b, accy_gt(b, middle, range[0]));
        accy_val starts_before = accy_le(b, accy_load_as(b, first_tiles, middle, ACCY_READ_ONLY), index);
        range[0] = accy_select(b, starts_before, middle, range[0]);
        range[1] = accy_select(b, starts_before, range[1], middle);
    }
    return range[0];
}

struct tile tile_at(const struct radix *r, accy_val index) {
    accy_builder *b = r->b;
    accy_val span = accy_u32(b, 0), row_index = accy_u64(b, 0), first_tile = span;
    if (r->problem->layout == ACCY_ROWS) {
        accy_val per_row = tiles_in(r, scalar(b, "n"));
        span = accy_div(b, index, per_row);
        row_index = accy_cast(b, ACCY_U64, span);
        first_tile = accy_mul(b, span, per_row);
    } else if (r->problem->layout == ACCY_SEGMENTS) {
        accy_val first_tiles = accy_param(b, "first_tiles", ACCY_U32, ACCY_READ);
        span = search_spans(r, first_tiles, index);
        row_index = accy_load_as(b, accy_param(b, "segments", ACCY_U64, ACCY_READ), span, ACCY_READ_ONLY);
        first_tile = accy_load_as(b, first_tiles, span, ACCY_READ_ONLY);
    }
    struct row row = row_at(b, r->problem, row_index);
    struct tile tile = {span, row.in, row.out,
                        r->problem->layout == ACCY_ROWS ? accy_mul(b, row_index, row.length) : row.in,
                        accy_cast(b, r->position, row.length)};
    tile.first = accy_mul(b, accy_cast(b, r->position, accy_sub(b, index, first_tile)), r->tile);
    tile.count = accy_cast(b, ACCY_U32, accy_min(b, accy_sub(b, tile.length, tile.first), r->tile));
    return tile;
}

accy_val held_index(const struct radix *r, uint32_t item) {
    accy_builder *b = r->b;
    return accy_add(b, accy_fma(b, warp_index(b), WARP_SIZE * r->items, accy_lane(b)), item * WARP_SIZE);
}

/* A warp whose elements are all there loads them at constant offsets from one address. */
void load_held(const struct radix *r, accy_val from, accy_val count, uint32_t width, uint32_t taken,
               accy_val *values) {
    accy_builder *b = r->b;
    for (uint32_t i = 0; i < r->items * taken; i++)
        values[i] = accy_const(b, value_type(accy_type_of(b, from)), 0);
    accy_val warp_end = accy_mul(b, accy_add(b, warp_index(b), 1), WARP_SIZE * r->items);
    ACCY_GUARD_WITH (b, accy_le(b, warp_end, count), values, r->items * taken) {
        accy_val own = accy_slice(b, from, accy_mul(b, held_index(r, 0), width));
        for (uint32_t i = 0; i < r->items * taken; i++)
            values[i] = accy_load(b, own, i / taken * WARP_SIZE * width + i % taken);
        accy_else(b);
        for (uint32_t i = 0; i < r->items * taken; i++) {
            accy_val element = accy_min(b, held_index(r, i / taken), accy_sub(b, count, 1));
            values[i] = accy_load(b, accy_slice(b, from, accy_mul(b, element, width)), i % taken);
        }
    }
}

void load_held_keys(const struct radix *r, accy_val from, accy_val count, struct raw_key *keys) {
    accy_val values[MAX_TILE_ITEMS * ACCY_MAX_FIELDS] = {{0}};
    load_held(r, from, count, r->key->fields, r->key->fields, values);
    for (size_t item = 0; item < r->items; item++)
        memcpy(keys[item].field, values + item * r->key->fields, r->key->fields * sizeof *values);
}

accy_val digit_of(const struct radix *r, accy_val code, accy_val index) {
    accy_builder *b = r->b;
    if (code_type(r->key) == ACCY_U32)
        return accy_permute(b, code, 0, accy_or(b, index, 0x4440));
    accy_val high = accy_cast(b, ACCY_U32, accy_shr(b, code, 32));
    return accy_and(b, accy_permute(b, accy_cast(b, ACCY_U32, code), high, index), RADIX - 1);
}
