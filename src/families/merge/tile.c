/* A tile in shared memory. Only keys move there; the other columns follow at the end, by each key's source.
 */
#include "families/merge/merge.h"

#include <stdio.h>

enum { MAX_ITEMS = 17 };

struct column column_at(const accy_problem *problem, int which) {
    const struct column columns[] = {{"keys", raw_type(problem->keys), problem->keys->fields},
                                     {"values", value_unit(problem), value_units(problem)},
                                     {"indices", problem->index_type, 1}};
    return columns[which];
}

static bool has_payload(const struct tile *t) {
    return t->problem->value_bytes || t->problem->index_type;
}

static accy_val column_from(const struct tile *t, struct column column, const char *role, accy_access access,
                            accy_val first) {
    char name[ACCY_MAX_NAME];
    (void)snprintf(name, sizeof name, "%s_%s", role, column.name);
    return accy_slice(t->b, accy_param(t->b, name, column.unit, access), accy_mul(t->b, first, column.width));
}

/* The column's input in which the element at this place of the tile has that index. */
static accy_val input_of(const struct tile *t, struct column column, accy_val place) {
    accy_builder *b = t->b;
    accy_val first = column_from(t, column, t->inputs[0], ACCY_READ, t->from[0]);
    if (!t->inputs[1])
        return first;
    accy_val second = column_from(t, column, t->inputs[1], ACCY_READ,
                                  accy_sub(b, t->from[1], accy_cast(b, ACCY_U64, t->first_count)));
    return accy_select(b, accy_lt(b, place, t->first_count), first, second);
}

static struct raw_key input_key(const struct tile *t, accy_val place) {
    return load_key(t->b, t->problem->keys, input_of(t, column_at(t->problem, COLUMN_KEYS), place), place,
                    t->ordering);
}

static accy_val striped(const struct tile *t, uint32_t item) {
    return accy_add(t->b, accy_thread(t->b), item * t->threads);
}

static accy_val own_items(const struct tile *t) {
    return accy_mul(t->b, accy_thread(t->b), t->items);
}

/* Places past the count repeat the last element, so that a comparator sees only real keys. */
static accy_val clamped(const struct tile *t, accy_val place) {
    return accy_min(t->b, place, accy_sub(t->b, t->count, 1));
}

void tile_load(struct tile *t) {
    accy_builder *b = t->b;
    const accy_key *key = t->problem->keys;
    uint32_t size = t->threads * t->items;
    struct raw_key keys[MAX_ITEMS];
    /* Plain keys fit 40 registers, and other blocks then cover each one's barriers. */
    if (!t->order.ties.type)
        accy_builder_min_blocks(b,
                                (has_payload(t) || key_bytes(key) > 4 || key->function.build ? 1024 : 1536) /
                                    (uint32_t)max_u64(t->threads, 256));
    t->keys = accy_shared(b, "keys", raw_type(key), (size + 1) * key->fields);
    t->splits = accy_shared(b, "tile_splits", ACCY_U16, t->threads + 1);
    if (has_payload(t))
        t->sources = accy_shared(b, "sources", ACCY_U16, size);
    t->misled = accy_variable(b, accy_const(b, ACCY_PRED, 0));
    for (uint32_t i = 0; i < t->items; i++)
        keys[i] = input_key(t, clamped(t, striped(t, i)));
    for (uint32_t i = 0; i < t->items; i++)
        store_key(b, key, t->keys, striped(t, i), keys[i]);
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        store_key(b, key, t->keys, accy_u32(b, size), keys[0]);
    }
}

static void put_items(const struct tile *t, const struct raw_key *keys, const accy_val *sources) {
    for (uint32_t i = 0; i < t->items; i++) {
        store_key(t->b, t->problem->keys, t->keys, accy_add(t->b, own_items(t), i), keys[i]);
        if (has_payload(t))
            accy_store(t->b, t->sources, accy_add(t->b, own_items(t), i), sources[i]);
    }
}

/* Exchanges only neighbours, which keeps ties in order. */
void tile_sort_items(struct tile *t) {
    accy_builder *b = t->b;
    const accy_key *key = t->problem->keys;
    struct raw_key keys[MAX_ITEMS];
    accy_val sources[MAX_ITEMS];
    accy_barrier(b);
    for (uint32_t i = 0; i < t->items; i++) {
        sources[i] = accy_add(b, own_items(t), i);
        keys[i] = load_key(b, key, t->keys, sources[i], ACCY_PLAIN);
    }
    for (uint32_t round = 0; round < t->items; round++) {
        for (uint32_t i = 1 + round % 2; i < t->items; i += 2) {
            accy_val is_real = accy_lt(b, accy_add(b, own_items(t), i), t->count), source = sources[i];
            accy_val swaps = accy_and(b, is_real, comes_before(b, t->order, keys[i], keys[i - 1]));
            struct raw_key later = keys[i];
            keys[i] = select_key(b, key, swaps, keys[i - 1], later);
            keys[i - 1] = select_key(b, key, swaps, later, keys[i - 1]);
            sources[i] = accy_select(b, swaps, sources[i - 1], source);
            sources[i - 1] = accy_select(b, swaps, source, sources[i - 1]);
        }
    }
    put_items(t, keys, sources);
}

void tile_merge(struct tile *t, accy_val begin, accy_val middle, accy_val end, bool again) {
    accy_builder *b = t->b;
    const accy_key *key = t->problem->keys;
    struct raw_key keys[MAX_ITEMS];
    accy_val sources[MAX_ITEMS];
    accy_barrier(b);
    accy_val diagonal = accy_sub(b, accy_min(b, own_items(t), end), begin);
    accy_val runs[] = {accy_slice(b, t->keys, accy_mul(b, begin, key->fields)),
                       accy_slice(b, t->keys, accy_mul(b, middle, key->fields))};
    accy_val lengths[] = {accy_sub(b, middle, begin), accy_sub(b, end, middle)};
    accy_val split = merge_split(b, t->order, runs, lengths, diagonal, ACCY_PLAIN);
    accy_val first[] = {accy_add(b, begin, split), accy_add(b, middle, accy_sub(b, diagonal, split))};
    accy_store(b, t->splits, accy_thread(b), first[0]);
    struct heads heads = start_heads(b, key, t->keys, first, (accy_val[]){middle, end});
    for (uint32_t i = 0; i < t->items; i++) {
        keys[i] = take_head(b, t->order, &heads, &sources[i]);
        if (again && has_payload(t))
            sources[i] = accy_load(b, t->sources, sources[i]);
    }
    accy_barrier(b);
    put_items(t, keys, sources);
    /* The next thread must start where this one stopped. The last of a merge can only stop at its end. */
    ACCY_GUARD_DO (b, accy_lt(b, accy_add(b, own_items(t), t->items), end)) {
        accy_val next = accy_load(b, t->splits, accy_add(b, accy_thread(b), 1));
        accy_set(b, t->misled,
                 accy_or(b, accy_get(b, t->misled),
                         accy_ne(b, accy_mul(b, next, key_bytes(key)), heads.place[0])));
    }
}

static void restore_input(const struct tile *t) {
    accy_builder *b = t->b;
    ACCY_FOLD (b, place, accy_thread(b), t->count, t->threads, NULL, 0) {
        store_key(b, t->problem->keys, t->keys, place, input_key(t, place));
        if (has_payload(t))
            accy_store(b, t->sources, place, place);
    }
    accy_barrier(b);
}

static accy_val made_index(const struct tile *t, accy_val source) {
    accy_builder *b = t->b;
    accy_type type = t->problem->index_type;
    accy_val first = accy_cast(b, type, t->first_index[0]);
    if (t->inputs[1])
        first = accy_select(
            b, accy_lt(b, source, t->first_count), first,
            accy_sub(b, accy_cast(b, type, t->first_index[1]), accy_cast(b, type, t->first_count)));
    return accy_add(b, first, accy_cast(b, type, source));
}

/* In place, the block reads a unit of every element before it writes one. */
static void move_unit(const struct tile *t, int which, const accy_val *sources, accy_val unit) {
    accy_builder *b = t->b;
    struct column column = column_at(t->problem, which);
    accy_val units[MAX_ITEMS], to = column_from(t, column, "to", ACCY_WRITE, t->to);
    for (uint32_t i = 0; i < t->items; i++)
        units[i] = which == COLUMN_INDICES && t->makes_indices
                       ? made_index(t, sources[i])
                       : accy_load_as(b, input_of(t, column, sources[i]),
                                      accy_fma(b, sources[i], column.width, unit), t->ordering);
    if (t->ordering == ACCY_PLAIN)
        accy_barrier(b);
    for (uint32_t i = 0; i < t->items; i++) {
        ACCY_GUARD_DO (b, accy_lt(b, striped(t, i), t->count)) {
            accy_store(b, to, accy_fma(b, striped(t, i), column.width, unit), units[i]);
        }
    }
}

void tile_store(struct tile *t) {
    accy_builder *b = t->b;
    const accy_key *key = t->problem->keys;
    accy_val sources[MAX_ITEMS] = {{0}};
    ACCY_GUARD_DO (b, accy_barrier_any(b, accy_get(b, t->misled))) {
        restore_input(t);
    }
    for (uint32_t i = 0; t->writes_keys && i < t->items; i++) {
        accy_val to =
            accy_slice(b, column_from(t, column_at(t->problem, COLUMN_KEYS), "to", ACCY_WRITE, t->to),
                       accy_mul(b, accy_thread(b), key->fields));
        struct raw_key element = load_key(b, key, t->keys, striped(t, i), ACCY_PLAIN);
        ACCY_GUARD_DO (b, accy_lt(b, striped(t, i), t->count)) {
            store_key(b, key, to, accy_u32(b, i * t->threads), element);
        }
    }
    for (uint32_t i = 0; has_payload(t) && i < t->items; i++)
        sources[i] = accy_load(b, t->sources, clamped(t, striped(t, i)));
    for (int which = COLUMN_VALUES; which < COLUMNS; which++) {
        struct column column = column_at(t->problem, which);
        if (column.unit && column.width == 1) {
            move_unit(t, which, sources, accy_u32(b, 0));
        } else if (column.unit) {
            ACCY_FOLD (b, unit, 0, column.width, 1, NULL, 0) {
                move_unit(t, which, sources, unit);
            }
        }
    }
}
