#include "families/blocks/merge_path.h"

static accy_val break_tie(accy_builder *b, struct long_key key, accy_val ties, accy_val x, accy_val y,
                          accy_val before) {
    ACCY_GUARD_WITH (b, accy_and(b, ties, accy_ne(b, x, y)), &before, 1) {
        struct long_value left = load_long(b, key, accy_cast(b, ACCY_U64, x));
        struct long_value right = load_long(b, key, accy_cast(b, ACCY_U64, y));
        before = accy_lt(b, compare_long(b, key, left, right, load_skip(b)), 0);
    }
    return before;
}

accy_val comes_before(accy_builder *b, struct order order, struct raw_key x, struct raw_key y) {
    const accy_problem *problem = order.problem;
    const accy_key *key = problem->keys;
    accy_val args[2 * ACCY_MAX_FIELDS];
    if (!problem->function.build) {
        accy_val left = key_code(b, key, x), right = key_code(b, key, y), before = accy_lt(b, left, right);
        return order.ties.type ? break_tie(b, order.ties, accy_eq(b, left, right), x.field[key->fields - 1],
                                           y.field[key->fields - 1], before)
                               : before;
    }
    for (uint32_t i = 0; i < key->fields; i++) {
        args[i] = argument_from_bits(b, key->type, x.field[i]);
        args[key->fields + i] = argument_from_bits(b, key->type, y.field[i]);
    }
    return problem->function.build(b, args, problem->function.user);
}

struct raw_key select_key(accy_builder *b, const accy_key *key, accy_val condition, struct raw_key x,
                          struct raw_key y) {
    for (uint32_t i = 0; i < key->fields; i++)
        x.field[i] = accy_select(b, condition, x.field[i], y.field[i]);
    return x;
}

accy_val merge_split(accy_builder *b, struct order order, const accy_val runs[2], const accy_val lengths[2],
                     accy_val diagonal, accy_ordering ordering) {
    enum { LOW, HIGH };
    accy_val last = accy_sub(b, diagonal, 1);
    accy_val range[2] = {accy_sub(b, diagonal, accy_min(b, diagonal, lengths[1])),
                         accy_min(b, diagonal, lengths[0])};
    ACCY_LOOP (b, range, 2) {
        accy_while(b, accy_lt(b, range[LOW], range[HIGH]));
        accy_val middle = accy_shr(b, accy_add(b, range[LOW], range[HIGH]), 1);
        struct raw_key first = load_key(b, order.problem->keys, runs[0], middle, ordering);
        struct raw_key second =
            load_key(b, order.problem->keys, runs[1], accy_sub(b, last, middle), ordering);
        accy_val fewer = comes_before(b, order, second, first);
        range[LOW] = accy_select(b, fewer, range[LOW], accy_add(b, middle, 1));
        range[HIGH] = accy_select(b, fewer, middle, range[HIGH]);
    }
    return range[LOW];
}

static struct raw_key key_at(accy_builder *b, const accy_key *key, accy_val bytes, accy_val place) {
    return load_key(b, key, accy_view(b, accy_slice(b, bytes, place), raw_type(key)), accy_u32(b, 0),
                    ACCY_PLAIN);
}

struct heads start_heads(accy_builder *b, const accy_key *key, accy_val keys, const accy_val first[2],
                         const accy_val end[2]) {
    struct heads heads = {accy_view(b, keys, ACCY_U8)};
    for (int run = 0; run < 2; run++) {
        heads.place[run] = accy_mul(b, first[run], key_bytes(key));
        heads.end[run] = accy_mul(b, end[run], key_bytes(key));
        heads.key[run] = key_at(b, key, heads.bytes, heads.place[run]);
    }
    return heads;
}

/* A guard for each run, which ptxas turns into two predicated instructions. */
static void advance(accy_builder *b, const accy_key *key, struct heads *heads, int run, accy_val condition) {
    accy_val carried[1 + ACCY_MAX_FIELDS] = {heads->place[run]};
    memcpy(carried + 1, heads->key[run].field, sizeof heads->key[run].field);
    ACCY_GUARD_WITH (b, condition, carried, 1 + key->fields) {
        carried[0] = accy_add(b, carried[0], key_bytes(key));
        struct raw_key next = key_at(b, key, heads->bytes, carried[0]);
        memcpy(carried + 1, next.field, sizeof next.field);
    }
    heads->place[run] = carried[0];
    memcpy(heads->key[run].field, carried + 1, sizeof heads->key[run].field);
}

struct raw_key take_head(accy_builder *b, struct order order, struct heads *heads, accy_val *from) {
    const accy_key *key = order.problem->keys;
    accy_val overtakes = comes_before(b, order, heads->key[1], heads->key[0]);
    accy_val second = accy_and(b, accy_lt(b, heads->place[1], heads->end[1]),
                               accy_or(b, accy_ge(b, heads->place[0], heads->end[0]), overtakes));
    struct raw_key taken = select_key(b, key, second, heads->key[1], heads->key[0]);
    *from = accy_div(b, accy_select(b, second, heads->place[1], heads->place[0]), key_bytes(key));
    advance(b, key, heads, 1, second);
    advance(b, key, heads, 0, accy_not(b, second));
    return taken;
}
