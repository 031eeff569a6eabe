/* Moves a tile's columns. Staging them in sorted order in shared memory makes the stores coalesce. */
#include "families/sort/onesweep/radix.h"

uint32_t staged_bytes(const accy_problem *problem) {
    uint64_t payload = max_u64(accy_type_size(value_unit(problem)), accy_type_size(problem->index_type));
    return (uint32_t)max_u64(key_bytes(problem->keys), payload);
}

accy_val staged_tile(const struct radix *r, accy_type type) {
    uint64_t masks = r->settings->masked ? sizeof(uint32_t) * RADIX * r->threads / WARP_SIZE : 0;
    uint64_t bytes = max_u64((uint64_t)r->tile * staged_bytes(r->problem), masks);
    return accy_view(r->b, accy_shared(r->b, "staged", ACCY_U8, (uint32_t)bytes), type);
}

static accy_val span_of(accy_builder *b, accy_val buffer, accy_val first, uint32_t width) {
    accy_type raw = unsigned_type(accy_type_size(accy_type_of(b, buffer)));
    return accy_slice(b, accy_view(b, buffer, raw), accy_mul(b, first, width));
}

static accy_val spare_span(const struct radix *r, const struct tile *tile, const char *name, accy_type type,
                           uint32_t width) {
    return span_of(r->b, accy_param(r->b, name, type, ACCY_WRITE), tile->spare, width);
}

static accy_val port_span(const struct radix *r, enum port which, accy_val first, uint32_t width) {
    return span_of(r->b, port(r->b, r->problem, which), first, width);
}

struct column key_column(const struct radix *r, const struct tile *tile) {
    struct column column = {port_span(r, PORT_KEYS_IN, tile->in, r->key->fields)};
    column.spare = spare_span(r, tile, "spare_keys", r->key->type, r->key->fields);
    column.out = writes_keys(r->problem) ? port_span(r, PORT_KEYS_OUT, tile->out, r->key->fields)
                                         : spare_span(r, tile, "other_keys", r->key->type, r->key->fields);
    return column;
}

accy_val source_of(const struct radix *r, const struct route *route, struct column column) {
    accy_builder *b = r->b;
    return accy_select(b, route->from_input, column.in,
                       accy_select(b, route->from_spare, column.spare, column.out));
}

accy_val target_of(const struct radix *r, const struct route *route, struct column column) {
    return accy_select(r->b, route->to_spare, column.spare, column.out);
}

/* In this order the address is one multiply-add, and a constant in the store. */
static void store_staged(const struct radix *r, const struct route *route, uint32_t item,
                         const accy_val *values, uint32_t units, accy_val to, uint32_t width) {
    accy_builder *b = r->b;
    accy_val shift = accy_bitcast(b, r->position == ACCY_U64 ? ACCY_I64 : ACCY_I32, route->shifts[item]);
    accy_val own = accy_slice(b, to, accy_mul(b, accy_thread(b), width));
    accy_val at = accy_slice(b, own, width > 1 ? accy_mul(b, accy_cast(b, ACCY_I64, shift), width) : shift);
    for (uint32_t unit = 0; unit < units; unit++)
        accy_store(b, at, item * r->threads * width + unit, values[unit]);
}

/* Segments that overlap can change under a pass, and their counts then no longer bound its stores. */
static accy_val stays_in_span(const struct radix *r, const struct route *route, uint32_t item) {
    accy_builder *b = r->b;
    if (r->problem->layout != ACCY_SEGMENTS)
        return accy_const(b, ACCY_PRED, 1);
    accy_val staged = accy_cast(b, r->position, accy_add(b, accy_thread(b), item * r->threads));
    return accy_lt(b, accy_add(b, route->shifts[item], staged), route->tile.length);
}

static void store_present(const struct radix *r, const struct route *route, const struct raw_key *elements,
                          uint32_t units, accy_val to, uint32_t width, bool is_full) {
    accy_builder *b = r->b;
    accy_val left = accy_bitcast(b, ACCY_I32, accy_sub(b, route->tile.count, accy_thread(b)));
    for (uint32_t item = 0; item < r->items; item++) {
        accy_val is_present = accy_or(b, accy_gt(b, left, item * r->threads), is_full);
        ACCY_GUARD_DO (b, accy_and(b, is_present, stays_in_span(r, route, item))) {
            store_staged(r, route, item, elements[item].field, units, to, width);
        }
    }
}

/* A full tile gets its own copy of the stores, which tests no element. */
void scatter(const struct radix *r, const struct route *route, const struct raw_key *elements, uint32_t units,
             accy_val to, uint32_t width) {
    ACCY_GUARD_DO (r->b, accy_eq(r->b, route->tile.count, r->tile)) {
        store_present(r, route, elements, units, to, width, true);
        accy_else(r->b);
        store_present(r, route, elements, units, to, width, false);
    }
}

void send_column(const struct radix *r, const struct route *route, const accy_val *held, accy_val to,
                 uint32_t width) {
    accy_builder *b = r->b;
    accy_val staged = staged_tile(r, accy_type_of(b, to));
    struct raw_key units[MAX_TILE_ITEMS] = {0};
    accy_barrier(b);
    for (uint32_t item = 0; item < r->items; item++)
        accy_store(b, staged, route->places[item], held[item]);
    accy_barrier(b);
    for (uint32_t item = 0; item < r->items; item++)
        units[item].field[0] = accy_load(b, staged, accy_add(b, accy_thread(b), item * r->threads));
    scatter(r, route, units, 1, to, width);
}

static void move_unit(const struct radix *r, const struct route *route, struct column column, accy_val unit) {
    accy_builder *b = r->b;
    uint32_t width = value_units(r->problem);
    accy_val held[MAX_TILE_ITEMS] = {{0}};
    accy_val from = span_of(b, source_of(r, route, column), accy_cast(b, ACCY_U64, route->tile.first), width);
    load_held(r, accy_slice(b, from, unit), route->tile.count, width, 1, held);
    send_column(r, route, held, accy_slice(b, target_of(r, route, column), unit), width);
}

static void move_values(const struct radix *r, const struct route *route) {
    uint32_t width = value_units(r->problem);
    struct column column = {port_span(r, PORT_VALUES_IN, route->tile.in, width)};
    column.out = port_span(r, PORT_VALUES_OUT, route->tile.out, width);
    column.spare = spare_span(r, &route->tile, "spare_values", value_unit(r->problem), width);
    if (width == 1) {
        move_unit(r, route, column, accy_u32(r->b, 0));
        return;
    }
    ACCY_FOLD (r->b, unit, 0, width, 1, NULL, 0) {
        move_unit(r, route, column, unit);
    }
}

/* The pass that reads the input makes the indices. */
static void move_indices(const struct radix *r, const struct route *route) {
    accy_builder *b = r->b;
    struct column column = {.out = port_span(r, PORT_INDICES, route->tile.out, 1)};
    column.in = column.spare = spare_span(r, &route->tile, "spare_indices", r->problem->index_type, 1);
    accy_type type = accy_type_of(b, column.out);
    accy_val held[MAX_TILE_ITEMS] = {{0}};
    accy_val own = accy_add(b, accy_cast(b, type, route->tile.first), accy_cast(b, type, held_index(r, 0)));
    for (uint32_t item = 0; item < r->items; item++)
        held[item] = accy_add(b, own, item * WARP_SIZE);
    ACCY_GUARD_WITH (b, accy_not(b, route->from_input), held, r->items) {
        load_held(r, accy_slice(b, source_of(r, route, column), route->tile.first), route->tile.count, 1, 1,
                  held);
    }
    send_column(r, route, held, target_of(r, route, column), 1);
}

void move_payload(const struct radix *r, const struct route *route) {
    if (r->problem->value_bytes)
        move_values(r, route);
    if (r->problem->index_type)
        move_indices(r, route);
}
