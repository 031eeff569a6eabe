/* Moves a tile's columns. Staging them in sorted order in shared memory makes the stores coalesce. */
#include "families/sort/onesweep/radix.h"

enum { MAX_BATCH = 8 }; /* elements that a thread stores at once */

/* ---- Where columns lie ---- */

static bool goes_first(const accy_problem *problem, const struct radix_settings *settings,
                       enum column column) {
    return settings->together &&
           (column == VALUES ? problem->value_bytes && value_units(problem) == 1 : problem->index_type != 0);
}

static void add_part(struct cargo *cargo, enum column column, accy_type type, accy_val unit) {
    cargo->parts[cargo->count++] = (struct part){column, type, unit};
    cargo->bytes += accy_type_size(type);
}

struct cargo first_cargo(accy_builder *b, const accy_problem *problem,
                         const struct radix_settings *settings) {
    struct cargo cargo = {0};
    for (uint32_t field = 0; field < problem->keys->fields; field++)
        add_part(&cargo, KEYS, raw_type(problem->keys), accy_u32(b, field));
    if (goes_first(problem, settings, VALUES))
        add_part(&cargo, VALUES, value_unit(problem), accy_u32(b, 0));
    if (goes_first(problem, settings, INDICES))
        add_part(&cargo, INDICES, carried_index(settings), accy_u32(b, 0));
    return cargo;
}

uint32_t later_bytes(const accy_problem *problem, const struct radix_settings *settings) {
    bool values = problem->value_bytes && !goes_first(problem, settings, VALUES);
    bool indices = problem->index_type && !goes_first(problem, settings, INDICES);
    return (uint32_t)max_u64(values ? accy_type_size(value_unit(problem)) : 0,
                             indices ? accy_type_size(carried_index(settings)) : 0);
}

static uint32_t width_of(const struct radix *r, enum column column) {
    return column == KEYS ? r->key->fields : column == VALUES ? value_units(r->problem) : 1;
}

static accy_val from_element(accy_builder *b, accy_val buffer, accy_val element, uint32_t width) {
    accy_type raw = unsigned_type(accy_type_size(accy_type_of(b, buffer)));
    if (width > 1)
        element = accy_mul(b, accy_cast(b, ACCY_I64, element), width);
    return accy_slice(b, accy_view(b, buffer, raw), element);
}

/* Whether the column's results are as it travels. If not, it has a second spare in the output's place. */
static bool lives_in_output(const struct radix *r, enum column column) {
    return column == KEYS ? writes_keys(r->problem)
           : column == INDICES
               ? accy_type_size(r->problem->index_type) == accy_type_size(carried_index(r->settings))
               : true;
}

struct homes {
    accy_val in, out, spare;
};

static struct homes homes_of(const struct radix *r, const struct tile *tile, enum column column) {
    static const struct {
        enum port in, out;
        const char *spare, *other;
    } names[] = {{PORT_KEYS_IN, PORT_KEYS_OUT, "spare_keys", "other_keys"},
                 {PORT_VALUES_IN, PORT_VALUES_OUT, "spare_values"},
                 {.out = PORT_INDICES, "spare_indices", "other_indices"}};
    accy_builder *b = r->b;
    uint32_t width = width_of(r, column);
    accy_type type = column == KEYS     ? r->key->type
                     : column == VALUES ? value_unit(r->problem)
                                        : carried_index(r->settings);
    struct homes homes;
    homes.spare = from_element(b, accy_param(b, names[column].spare, type, ACCY_WRITE), tile->spare, width);
    homes.in = column == INDICES ? homes.spare
                                 : from_element(b, port(b, r->problem, names[column].in), tile->in, width);
    homes.out =
        lives_in_output(r, column)
            ? from_element(b, port(b, r->problem, names[column].out), tile->out, width)
            : from_element(b, accy_param(b, names[column].other, type, ACCY_WRITE), tile->spare, width);
    return homes;
}

static accy_val source_of(const struct radix *r, const struct route *route, enum column column) {
    struct homes homes = homes_of(r, &route->tile, column);
    return accy_select(r->b, route->from_input, homes.in,
                       accy_select(r->b, route->from_spare, homes.spare, homes.out));
}

accy_val source_keys(const struct radix *r, const struct route *route) {
    return source_of(r, route, KEYS);
}

/* ---- Loading ---- */

/* A warp whose elements are all there tests none. */
static void load_held(const struct radix *r, const struct route *route, const struct part *part,
                      accy_val *held) {
    accy_builder *b = r->b;
    uint32_t width = width_of(r, part->column);
    accy_val from = accy_slice(
        b, from_element(b, source_of(r, route, part->column), route->tile.first, width), part->unit);
    accy_val own = accy_slice(b, from, accy_mul(b, held_index(r, 0), width));
    ACCY_GUARD_WITH (b, warp_holds_all(r, route->tile.count), held, r->items) {
        for (uint32_t item = 0; item < r->items; item++)
            held[item] = accy_load(b, own, item * WARP_SIZE * width);
        accy_else(b);
        ACCY_GUARD_WITH (b, warp_holds_any(r, route->tile.count), held, r->items) {
            /* A key's function is given only keys that exist. */
            accy_val padding = part->column == KEYS ? accy_load(b, from, 0) : held[0];
            for (uint32_t item = 0; item < r->items; item++) {
                held[item] = padding;
                ACCY_GUARD_WITH (b, holds_item(r, route->tile.count, item), &held[item], 1) {
                    held[item] = accy_load(b, own, item * WARP_SIZE * width);
                }
            }
        }
    }
}

/* The pass that reads the input makes the indices. */
void load_part(const struct radix *r, const struct route *route, const struct part *part, accy_val *held) {
    accy_builder *b = r->b;
    for (uint32_t item = 0; item < r->items; item++)
        held[item] = accy_const(b, value_type(part->type), 0);
    if (part->column != INDICES) {
        load_held(r, route, part, held);
        return;
    }
    ACCY_GUARD_WITH (b, route->from_input, held, r->items) {
        accy_val own = accy_add(b, accy_cast(b, part->type, route->tile.first),
                                accy_cast(b, part->type, held_index(r, 0)));
        for (uint32_t item = 0; item < r->items; item++)
            held[item] = accy_add(b, own, item * WARP_SIZE);
        accy_else(b);
        load_held(r, route, part, held);
    }
}

struct raw_key held_key(const struct radix *r, const accy_val *held, uint32_t item) {
    struct raw_key key = {0};
    for (uint32_t field = 0; field < r->key->fields; field++)
        key.field[field] = held[field * r->items + item];
    return key;
}

static void prefetch_lines(const struct radix *r, const struct route *route, enum column column,
                           accy_val first, accy_val count) {
    accy_builder *b = r->b;
    uint32_t width = width_of(r, column);
    accy_val from = from_element(b, source_of(r, route, column), first, width);
    uint32_t line = 128 / accy_type_size(accy_type_of(b, from));
    for (uint32_t done = 0; done < r->tile * width; done += r->threads * line) {
        accy_val unit = accy_fma(b, accy_thread(b), line, done);
        ACCY_GUARD_DO (b, accy_lt(b, unit, accy_mul(b, count, width))) {
            accy_prefetch(b, from, unit);
        }
    }
}

/* The keys of a tile that is soon to start, in whichever span, and this tile's payload, which arrives while
 * it ranks. */
void prefetch_tiles(const struct radix *r, const struct route *route) {
    accy_builder *b = r->b;
    const struct tile *tile = &route->tile;
    if (!r->settings->ahead)
        return;
    accy_val first = accy_add(b, tile->first, r->settings->ahead);
    accy_val end = accy_add(b, first, accy_cast(b, r->position, tile->count));
    accy_val exists = r->problem->layout ? accy_le(b, accy_add(b, tile->spare, accy_cast(b, ACCY_U64, end)),
                                                   scalar(b, "total"))
                                         : accy_le(b, end, tile->length);
    prefetch_lines(r, route, KEYS, first, accy_select(b, exists, tile->count, 0));
    if (r->problem->value_bytes)
        prefetch_lines(r, route, VALUES, tile->first, tile->count);
    if (r->problem->index_type)
        prefetch_lines(r, route, INDICES, tile->first, accy_select(b, route->from_input, 0, tile->count));
}

/* ---- Staging ---- */

accy_val staged_tile(const struct radix *r, accy_type type) {
    uint64_t masks = r->settings->masked ? sizeof(uint32_t) * RADIX * r->threads / WARP_SIZE : 0;
    uint64_t each =
        max_u64(first_cargo(NULL, r->problem, r->settings).bytes, later_bytes(r->problem, r->settings));
    uint64_t bytes = max_u64(staged_slots(r->tile) * each, masks);
    return accy_view(r->b, accy_shared(r->b, "staged", ACCY_U8, (uint32_t)bytes), type);
}

/* A staged element. Its parts have an array each, but two of one type share a vector. */
struct staged {
    uint32_t count;
    struct {
        accy_val at;
        uint32_t lanes;
    } arrays[MAX_PARTS];
};

/* The gaps keep ascending keys, whose runs are all as long, in different banks. */
static struct staged staged_at(const struct radix *r, const struct cargo *cargo, accy_val place) {
    accy_builder *b = r->b;
    accy_val slot = accy_add(b, place, accy_shr(b, place, 5)), array = staged_tile(r, ACCY_U8);
    struct staged staged = {0};
    for (uint32_t p = 0; p < cargo->count; p += staged.arrays[staged.count++].lanes) {
        accy_type type = cargo->parts[p].type;
        uint32_t size = accy_type_size(type);
        uint32_t lanes = 1 + (p + 1 < cargo->count && cargo->parts[p + 1].type == type && size >= 4);
        staged.arrays[staged.count].at =
            accy_view(b, accy_slice(b, array, accy_mul(b, slot, size * lanes)), type);
        staged.arrays[staged.count].lanes = lanes;
        array = accy_slice(b, array, staged_slots(r->tile) * size * lanes);
    }
    return staged;
}

/* Loads or stores the element that lies `later` places on, a multiple of 32. */
static void access_staged(accy_builder *b, const struct staged *staged, uint32_t later, accy_val *values,
                          bool stores) {
    for (uint32_t i = 0; i < staged->count; values += staged->arrays[i++].lanes) {
        uint32_t lanes = staged->arrays[i].lanes, index = (later + later / WARP_SIZE) * lanes;
        if (stores)
            accy_store_vector(b, staged->arrays[i].at, index, values, lanes);
        else
            accy_load_vector(b, staged->arrays[i].at, index, values, lanes, ACCY_PLAIN);
    }
}

void stage_cargo(const struct radix *r, const struct route *route, const struct cargo *cargo,
                 const accy_val *held) {
    for (uint32_t item = 0; item < r->items; item++) {
        accy_val values[MAX_PARTS];
        for (uint32_t p = 0; p < cargo->count; p++)
            values[p] = held[p * r->items + item];
        struct staged staged = staged_at(r, cargo, route->places[item]);
        access_staged(r->b, &staged, 0, values, true);
    }
}

/* ---- Storing ---- */

/* Where a cargo's parts go. An index that the result widens has two places. */
struct outlets {
    uint32_t count;
    struct outlet {
        uint32_t part, width;
        accy_val to, is_used;
    } of[MAX_PARTS + 1];
};

static struct outlets outlets_of(const struct radix *r, const struct route *route,
                                 const struct cargo *cargo) {
    accy_builder *b = r->b;
    struct outlets outlets = {0};
    for (uint32_t p = 0; p < cargo->count; p++) {
        enum column column = cargo->parts[p].column;
        struct homes homes = homes_of(r, &route->tile, column);
        outlets.of[outlets.count++] = (struct outlet){
            p, width_of(r, column),
            accy_slice(b, accy_select(b, route->to_spare, homes.spare, homes.out), cargo->parts[p].unit),
            accy_or(b, route->goes_on, lives_in_output(r, column))};
        if (column == INDICES && !lives_in_output(r, INDICES))
            outlets.of[outlets.count++] =
                (struct outlet){p, 1, from_element(b, port(b, r->problem, PORT_INDICES), route->tile.out, 1),
                                route->is_result};
    }
    return outlets;
}

static accy_val as_offset(accy_builder *b, accy_val x) {
    return accy_bitcast(b, accy_type_size(accy_type_of(b, x)) == 8 ? ACCY_I64 : ACCY_I32, x);
}

static struct outlets moved_by(accy_builder *b, struct outlets outlets, accy_val elements) {
    for (struct outlet *outlet = outlets.of; outlet < outlets.of + outlets.count; outlet++)
        outlet->to = from_element(b, outlet->to, as_offset(b, elements), outlet->width);
    return outlets;
}

static void store_element(accy_builder *b, const struct outlets *outlets, uint32_t later,
                          const accy_val *values) {
    for (const struct outlet *outlet = outlets->of; outlet < outlets->of + outlets->count; outlet++) {
        ACCY_GUARD_DO (b, outlet->is_used) {
            accy_store(b, outlet->to, later * outlet->width,
                       accy_cast(b, value_type(accy_type_of(b, outlet->to)), values[outlet->part]));
        }
    }
}

/* Segments that overlap can change under a pass, and their counts then no longer bound its stores. */
static accy_val stays_in_span(const struct radix *r, const struct route *route, accy_val shift,
                              accy_val place) {
    accy_builder *b = r->b;
    return accy_or(b, accy_lt(b, accy_add(b, shift, accy_cast(b, r->position, place)), route->tile.length),
                   r->problem->layout != ACCY_SEGMENTS);
}

/* Later cargoes overwrite the keys, so each element's digit is kept for them. */
static accy_val shift_of(const struct radix *r, const struct route *route, const struct cargo *cargo,
                         const accy_val *values, accy_val place) {
    accy_builder *b = r->b;
    if (route->stays)
        return route->tile.first;
    if (cargo->parts->column != KEYS)
        return accy_load(b, route->shifts, accy_load(b, accy_shared(b, "digits", ACCY_U8, r->tile), place));
    struct raw_key key = {0};
    memcpy(key.field, values, r->key->fields * sizeof *values);
    accy_val digit = digit_of(r, key_code(b, r->key, key), route->digit);
    if (later_bytes(r->problem, r->settings))
        accy_store(b, accy_shared(b, "digits", ACCY_U8, r->tile), place, digit);
    return accy_load(b, route->shifts, digit);
}

/* Whole batches test no element, and what they leave goes one at a time. An address is one multiply-add, and
 * a constant in the store. */
static void store_in_order(const struct radix *r, const struct route *route, const struct cargo *cargo,
                           const struct outlets *outlets) {
    accy_builder *b = r->b;
    accy_val place = accy_thread(b);
    uint32_t most = r->items <= MAX_BATCH ? 2 : r->items % MAX_BATCH || cargo->bytes > 8 ? 4 : MAX_BATCH;
    for (uint32_t count = most; count; count /= most) {
        ACCY_LOOP (b, &place, 1) {
            accy_while(b, accy_lt(b, accy_add(b, place, (count - 1) * r->threads), route->tile.count));
            accy_val values[MAX_BATCH][MAX_PARTS], shifts[MAX_BATCH];
            struct staged staged = staged_at(r, cargo, place);
            struct outlets own = moved_by(b, *outlets, place);
            for (uint32_t i = 0; i < count; i++)
                access_staged(b, &staged, i * r->threads, values[i], false);
            for (uint32_t i = 0; i < count; i++)
                shifts[i] = shift_of(r, route, cargo, values[i], accy_add(b, place, i * r->threads));
            for (uint32_t i = 0; i < count; i++) {
                struct outlets shifted = moved_by(b, own, shifts[i]);
                ACCY_GUARD_DO (b, stays_in_span(r, route, shifts[i], accy_add(b, place, i * r->threads))) {
                    store_element(b, &shifted, i * r->threads, values[i]);
                }
            }
            place = accy_add(b, place, count * r->threads);
        }
    }
}

/* A warp takes a digit's run, 32 aligned elements of the target at a time. A turn of the inner loop has
 * enough of those for a run of the mean length. */
static void store_by_runs(const struct radix *r, const struct route *route, const struct cargo *cargo,
                          const struct outlets *outlets) {
    accy_builder *b = r->b;
    uint32_t turn = (uint32_t)round_up(r->tile / RADIX, WARP_SIZE) + WARP_SIZE;
    accy_val target =
        accy_cast(b, ACCY_U32, accy_select(b, route->to_spare, route->tile.spare, route->tile.out));
    ACCY_FOLD (b, digit, warp_index(b), RADIX, r->threads / WARP_SIZE, NULL, 0) {
        accy_val shift = accy_load(b, route->shifts, digit), start = accy_load(b, route->starts, digit);
        accy_val end = as_offset(b, accy_load(b, accy_slice(b, route->starts, digit), 1));
        accy_val lead = accy_and(b, accy_add(b, accy_add(b, accy_cast(b, ACCY_U32, shift), target), start),
                                 WARP_SIZE - 1);
        accy_val first = as_offset(b, accy_add(b, accy_sub(b, start, lead), accy_lane(b)));
        ACCY_FOLD (b, place, first, end, turn, NULL, 0) {
            struct staged staged = staged_at(r, cargo, place);
            struct outlets own = moved_by(b, *outlets, accy_add(b, shift, accy_cast(b, r->position, place)));
            for (uint32_t later = 0; later < turn; later += WARP_SIZE) {
                accy_val values[MAX_PARTS], at = accy_add(b, place, later);
                accy_val in_run = later ? accy_lt(b, at, end) : accy_ge(b, at, as_offset(b, start));
                ACCY_GUARD_DO (b, accy_and(b, in_run, stays_in_span(r, route, shift, at))) {
                    access_staged(b, &staged, later, values, false);
                    store_element(b, &own, later, values);
                }
            }
        }
    }
}

static void store_cargo(const struct radix *r, const struct route *route, const struct cargo *cargo) {
    struct outlets outlets = outlets_of(r, route, cargo);
    if (!r->settings->runs) {
        store_in_order(r, route, cargo, &outlets);
        return;
    }
    ACCY_GUARD_DO (r->b, route->by_runs) {
        store_by_runs(r, route, cargo, &outlets);
        accy_else(r->b);
        store_in_order(r, route, cargo, &outlets);
    }
}

static void send_part(const struct radix *r, const struct route *route, struct part part) {
    accy_builder *b = r->b;
    struct cargo cargo = {1, accy_type_size(part.type), {part}};
    accy_val held[MAX_TILE_ITEMS];
    load_part(r, route, &part, held);
    accy_barrier(b);
    ACCY_GUARD_DO (b, warp_holds_any(r, route->tile.count)) {
        stage_cargo(r, route, &cargo, held);
    }
    accy_barrier(b);
    store_cargo(r, route, &cargo);
}

void deliver(const struct radix *r, const struct route *route, const struct cargo *first) {
    accy_builder *b = r->b;
    const accy_problem *problem = r->problem;
    if (first)
        store_cargo(r, route, first);
    if (problem->value_bytes && !goes_first(problem, r->settings, VALUES)) {
        ACCY_FOLD (b, unit, 0, value_units(problem), 1, NULL, 0) {
            send_part(r, route, (struct part){VALUES, value_unit(problem), unit});
        }
    }
    if (problem->index_type && !goes_first(problem, r->settings, INDICES))
        send_part(r, route, (struct part){INDICES, carried_index(r->settings), accy_u32(b, 0)});
}
