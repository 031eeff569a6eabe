/* How spans are cut into tiles, and from a tile's number to its place, in each layout. */
#include "families/sort/onesweep/radix.h"

struct radix radix_begin(accy_builder *b, const accy_instance *instance) {
    const struct radix_settings *settings = instance->settings;
    return (struct radix){b,
                          instance->problem,
                          instance->problem->keys,
                          settings,
                          instance->threads,
                          instance->items,
                          settings->tile,
                          settings->wide ? ACCY_U64 : ACCY_U32};
}

accy_val control_words(const struct radix *r) {
    return accy_param(r->b, "control", ACCY_U32, ACCY_UPDATE);
}

static accy_val divide_up(accy_builder *b, accy_val x, accy_val divisor) {
    return accy_div(b, accy_add(b, x, accy_sub(b, divisor, 1)), divisor);
}

static accy_val full_tiles_in(const struct radix *r, accy_val length) {
    accy_builder *b = r->b;
    return accy_cast(b, ACCY_U32,
                     divide_up(b, accy_cast(b, r->position, length), accy_const(b, r->position, r->tile)));
}

static accy_val listed_entries(const struct radix *r) {
    return accy_param(r->b, "entries", ACCY_U64, ACCY_WRITE);
}

static accy_val listed_first_tiles(const struct radix *r) {
    return accy_param(r->b, "first_tiles", ACCY_U32, ACCY_WRITE);
}

/* One atomic hands out a span and its tiles, so both ascend. */
accy_val list_span(const struct radix *r, accy_val entry, accy_val length) {
    accy_builder *b = r->b;
    accy_val control = control_words(r), tiles = full_tiles_in(r, length);
    accy_val span_room = accy_param(b, "spans", ACCY_U32, ACCY_SCALAR);
    accy_val look_back_room = accy_param(b, "followed_tiles", ACCY_U32, ACCY_SCALAR);
    accy_val claim = accy_or(b, accy_cast(b, ACCY_U64, tiles), accy_u64(b, UINT64_C(1) << 32));
    accy_val before = accy_atomic(b, ACCY_ATOMIC_ADD, accy_view(b, control, ACCY_U64), CONTROL_LISTED, claim);
    accy_val span = accy_cast(b, ACCY_U32, accy_shr(b, before, 32)), first = accy_cast(b, ACCY_U32, before);
    accy_val followed = accy_add(b, accy_sub(b, first, span), accy_sub(b, tiles, 1));
    ACCY_GUARD_DO (b, accy_and(b, accy_lt(b, span, span_room), accy_le(b, followed, look_back_room))) {
        accy_store_as(b, listed_entries(r), span, entry, ACCY_RELAXED);
        accy_store_as(b, listed_first_tiles(r), span, first, ACCY_RELAXED);
        accy_else(b);
        accy_store_as(b, control, CONTROL_OVERFLOW, 1, ACCY_RELAXED);
        if (r->problem->layout == ACCY_SEGMENTS)
            flag_status(b, accy_const(b, ACCY_PRED, 1), ACCY_BAD_OFFSETS);
    }
    return span;
}

/* Lists the segments longer than `above`. */
void onesweep_spans_body(accy_builder *b, const accy_instance *instance) {
    struct radix r = radix_begin(b, instance);
    accy_val above = scalar(b, "above"), rows = scalar(b, "rows");
    ACCY_FOLD (b, segment, grid_thread(b), rows, grid_threads(b), NULL, 0) {
        accy_val length = row_at(b, r.problem, segment).length;
        ACCY_GUARD_DO (b, accy_gt(b, length, above)) {
            list_span(&r, segment, length);
        }
    }
}

static bool tiles_may_shorten(const struct radix *r) {
    return r->problem->layout != ACCY_SEGMENTS && !r->settings->wide && r->tile > LEAST_TILE;
}

/* A wave is a tile for each multiprocessor. Tiles lose whole warps until they fill the last wave. */
static struct tiling tile_rows(const struct radix *r) {
    accy_builder *b = r->b;
    accy_val length = accy_cast(b, r->position, row_at(b, r->problem, accy_u64(b, 0)).length);
    accy_val rows = r->problem->layout ? accy_cast(b, ACCY_U32, scalar(b, "rows")) : accy_u32(b, 1);
    struct tiling tiling = {.length = accy_u32(b, r->tile), .row_tiles = full_tiles_in(r, length)};
    if (tiles_may_shorten(r)) {
        accy_val wave = accy_param(b, "wave", ACCY_U32, ACCY_SCALAR);
        accy_val share = accy_u32(b, r->settings->warp_share);
        accy_val waves = divide_up(b, accy_mul(b, accy_max(b, tiling.row_tiles, 1), rows), wave);
        accy_val even = divide_up(b, length, accy_div(b, accy_mul(b, waves, wave), rows));
        tiling.length = accy_mul(b, divide_up(b, accy_max(b, even, LEAST_TILE), share), share);
        tiling.row_tiles = divide_up(b, length, tiling.length);
    }
    tiling.tiles = accy_mul(b, tiling.row_tiles, rows);
    return tiling;
}

struct tiling choose_tiling(const struct radix *r, accy_val of_buckets) {
    accy_builder *b = r->b;
    accy_val control = control_words(r);
    struct tiling tiling = {.length = accy_u32(b, r->tile), .row_tiles = accy_u32(b, 0)};
    if (r->problem->layout == ACCY_SEGMENTS) {
        accy_val overflow = accy_load(b, control, CONTROL_OVERFLOW);
        tiling.tiles = accy_select(b, accy_ne(b, overflow, 0), 0, accy_load(b, control, CONTROL_LISTED));
    } else {
        tiling = tile_rows(r);
    }
    if (r->settings->hybrid) {
        tiling.tiles = accy_select(b, of_buckets, accy_load(b, control, CONTROL_LISTED), tiling.tiles);
        tiling.length = accy_select(b, of_buckets, r->tile, tiling.length);
    }
    tiling.of_buckets = of_buckets;
    ACCY_GUARD_DO (b, accy_eq(b, accy_or(b, accy_block(b), accy_thread(b)), 0)) {
        accy_store(b, control, CONTROL_TILES, tiling.tiles);
        accy_store(b, control, CONTROL_TILE_LENGTH, tiling.length);
        accy_store(b, control, CONTROL_ROW_TILES, tiling.row_tiles);
    }
    return tiling;
}

struct tiling chosen_tiling(const struct radix *r, accy_val of_buckets) {
    accy_builder *b = r->b;
    struct tiling tiling = {accy_load(b, control_words(r), CONTROL_TILES), .of_buckets = of_buckets};
    tiling.length =
        tiles_may_shorten(r) ? accy_load(b, control_words(r), CONTROL_TILE_LENGTH) : accy_u32(b, r->tile);
    if (r->problem->layout == ACCY_ROWS)
        tiling.row_tiles = accy_load(b, control_words(r), CONTROL_ROW_TILES);
    return tiling;
}

/* The last listed span that starts at or before the tile. Gives its entry. */
static accy_val search_spans(const struct radix *r, accy_val index, accy_val *span, accy_val *number) {
    accy_builder *b = r->b;
    accy_val first_tiles = listed_first_tiles(r);
    accy_val range[2] = {accy_u32(b, 0), accy_load(b, control_words(r), CONTROL_LISTED + 1)};
    ACCY_LOOP (b, range, 2) {
        accy_val middle = accy_shr(b, accy_add(b, range[0], range[1]), 1);
        accy_while(b, accy_gt(b, middle, range[0]));
        accy_val starts_before = accy_le(b, accy_load_as(b, first_tiles, middle, ACCY_READ_ONLY), index);
        range[0] = accy_select(b, starts_before, middle, range[0]);
        range[1] = accy_select(b, starts_before, range[1], middle);
    }
    *span = range[0];
    *number = accy_sub(b, index, accy_load_as(b, first_tiles, *span, ACCY_READ_ONLY));
    return accy_load_as(b, listed_entries(r), *span, ACCY_READ_ONLY);
}

static void enter_bucket(const struct radix *r, accy_val of_buckets, accy_val index, struct tile *tile) {
    accy_builder *b = r->b;
    accy_val found[] = {tile->span, tile->number, accy_u32(b, 0), tile->length};
    ACCY_GUARD_WITH (b, of_buckets, found, COUNT(found)) {
        accy_val entry = search_spans(r, index, &found[0], &found[1]);
        found[2] = accy_cast(b, ACCY_U32, entry);
        found[3] = accy_cast(b, ACCY_U32, accy_shr(b, entry, 32));
    }
    accy_val start = accy_cast(b, ACCY_U64, found[2]);
    *tile = (struct tile){found[0], found[1], tile->in, start, start, found[3]};
}

/* `tiling` is NULL for the first tile. */
struct tile tile_at(const struct radix *r, const struct tiling *tiling, accy_val index) {
    accy_builder *b = r->b;
    accy_val span = accy_u32(b, 0), number = index, row_index = accy_u64(b, 0);
    accy_val length = accy_cast(b, r->position, tiling ? tiling->length : accy_u32(b, r->tile));
    if (r->problem->layout == ACCY_ROWS && tiling) {
        span = accy_div(b, index, tiling->row_tiles);
        number = accy_sub(b, index, accy_mul(b, span, tiling->row_tiles));
        row_index = accy_cast(b, ACCY_U64, span);
    } else if (r->problem->layout == ACCY_SEGMENTS) {
        row_index = search_spans(r, index, &span, &number);
    }
    struct row row = row_at(b, r->problem, row_index);
    struct tile tile = {span,
                        number,
                        row.in,
                        row.out,
                        r->problem->layout == ACCY_ROWS ? accy_mul(b, row_index, row.length) : row.in,
                        accy_cast(b, r->position, row.length)};
    if (r->settings->hybrid && tiling)
        enter_bucket(r, tiling->of_buckets, index, &tile);
    tile.first = accy_mul(b, accy_cast(b, r->position, tile.number), length);
    accy_val left = accy_sub(b, tile.length, tile.first);
    tile.count = accy_cast(b, ACCY_U32, accy_min(b, left, length));
    tile.is_last = accy_le(b, left, length);
    return tile;
}

struct tile first_tile(const struct radix *r) {
    return tile_at(r, NULL, accy_u32(r->b, 0));
}

accy_val held_index(const struct radix *r, uint32_t item) {
    accy_builder *b = r->b;
    return accy_add(b, accy_fma(b, warp_index(b), WARP_SIZE * r->items, accy_lane(b)), item * WARP_SIZE);
}

accy_val holds_item(const struct radix *r, accy_val count, uint32_t item) {
    accy_builder *b = r->b;
    return accy_gt(b, accy_bitcast(b, ACCY_I32, accy_sub(b, count, held_index(r, 0))), item * WARP_SIZE);
}

/* The votes tell the compiler that a warp stays together. Otherwise it guards every ballot that follows. */
accy_val warp_holds_any(const struct radix *r, accy_val count) {
    return accy_any(r->b, holds_item(r, count, 0));
}

accy_val warp_holds_all(const struct radix *r, accy_val count) {
    return accy_all(r->b, holds_item(r, count, r->items - 1));
}

accy_val digit_of(const struct radix *r, accy_val code, accy_val index) {
    accy_builder *b = r->b;
    if (code_type(r->key) == ACCY_U64) {
        code = accy_select(b, accy_lt(b, index, 4), accy_cast(b, ACCY_U32, code),
                           accy_cast(b, ACCY_U32, accy_shr(b, code, 32)));
        index = accy_and(b, index, 3);
    }
    return accy_permute(b, code, 0, accy_or(b, index, 0x4440));
}
