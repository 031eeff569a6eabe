/* Select and unique: each tile marks the elements that it keeps, learns from the chain how many were kept
 * before it, and writes them out. A warp holds its elements in stripes of 32. */
#include "families/blocks/codec.h"
#include "families/blocks/collective.h"
#include "families/scan/chain.h"
#include "families/scan/scan.h"

enum { MAX_STRIPES = 16 }; /* and the registers that a thread's keys may take */
enum { REGISTERS = 64, REGISTERS_WITH_VALUES = 80 };
enum { KEPT_TOTAL, HEAD_TOTAL };
#define DROPPED UINT32_MAX

struct sieve {
    accy_builder *b;
    const accy_problem *problem;
    const accy_key *key;
    uint32_t stripes;
    struct chain_tile tile;
    accy_val first; /* u32: the warp's first element in the tile */
    struct raw_key keys[MAX_STRIPES];
    accy_val places[MAX_STRIPES]; /* u32: among those that the warp keeps, or DROPPED */
    accy_val kept;                /* u32: by the warp */
    accy_val before;              /* u64: kept by earlier warps and tiles */
};

static uint32_t stripes_for(const accy_key *key) {
    return MAX_STRIPES / (key->fields * (accy_type_size(key->type) == 8 ? 2 : 1));
}

static accy_val element_in_tile(const struct sieve *s, uint32_t stripe) {
    return accy_add(s->b, accy_add(s->b, s->first, accy_lane(s->b)), stripe * WARP_SIZE);
}

/* Lanes past the end read the last element again, so a user's function sees only real keys. */
static accy_val element_to_read(const struct sieve *s, uint32_t stripe) {
    return accy_min(s->b, element_in_tile(s, stripe), accy_sub(s->b, s->tile.count, 1));
}

static accy_val position_of(const struct sieve *s, accy_val in_tile) {
    return accy_add(s->b, s->tile.first, accy_cast(s->b, ACCY_U64, in_tile));
}

static accy_val input_keys(const struct sieve *s, accy_val first) {
    return raw_keys(s->b, s->key, port(s->b, s->problem, PORT_KEYS_IN), first);
}

static void test_selected(const struct sieve *s, accy_val *keeps) {
    accy_builder *b = s->b;
    accy_function test = s->problem->function;
    for (uint32_t i = 0; i < s->stripes; i++) {
        if (test.build) {
            accy_val number = number_from_bits(b, s->key->type, s->keys[i].field[0]);
            keeps[i] = test.build(b, &number, test.user);
        } else {
            accy_val mask = accy_slice(b, port(b, s->problem, PORT_MASK), s->tile.first);
            keeps[i] = accy_ne(b, accy_load_as(b, mask, element_to_read(s, i), ACCY_READ_ONLY), 0);
        }
    }
}

static void test_heads(const struct sieve *s, accy_val *keeps) {
    accy_builder *b = s->b;
    accy_val lane = accy_lane(b), start = position_of(s, accy_min(b, s->first, s->tile.count));
    accy_val just_before = input_keys(s, accy_sub(b, accy_max(b, start, 1), 1));
    accy_val above = key_code(b, s->key, load_key(b, s->key, just_before, accy_u32(b, 0), ACCY_READ_ONLY));
    for (uint32_t i = 0; i < s->stripes; i++) {
        accy_val code = key_code(b, s->key, s->keys[i]);
        accy_val handed_on = accy_select(b, accy_eq(b, lane, WARP_SIZE - 1), above, code);
        keeps[i] = accy_ne(b, code, accy_shuffle(b, handed_on, accy_add(b, lane, WARP_SIZE - 1)));
        above = code;
    }
    keeps[0] = accy_or(b, keeps[0], accy_eq(b, position_of(s, element_in_tile(s, 0)), 0));
}

static void mark(struct sieve *s) {
    accy_builder *b = s->b;
    bool unique = s->problem->operation == ACCY_UNIQUE;
    accy_val keeps[MAX_STRIPES] = {{0}};
    for (uint32_t i = 0; i < s->stripes && (writes_keys(s->problem) || s->problem->function.build); i++)
        s->keys[i] = load_key(b, s->key, input_keys(s, s->tile.first), element_to_read(s, i), ACCY_READ_ONLY);
    (unique ? test_heads : test_selected)(s, keeps);
    s->kept = accy_u32(b, 0);
    for (uint32_t i = 0; i < s->stripes; i++) {
        accy_val keep = accy_and(b, keeps[i], accy_lt(b, element_in_tile(s, i), s->tile.count));
        accy_val ballot = accy_ballot(b, keep),
                 lower = accy_popcount(b, accy_and(b, ballot, accy_lanes_below(b)));
        s->places[i] = accy_select(b, keep, accy_add(b, s->kept, lower), DROPPED);
        s->kept = accy_add(b, s->kept, accy_popcount(b, ballot));
    }
}

static accy_val is_kept(const struct sieve *s, uint32_t stripe) {
    return accy_ne(s->b, s->places[stripe], DROPPED);
}

static void write_kept(const struct sieve *s, accy_val to, uint32_t stride, const accy_val *values) {
    for (uint32_t i = 0; i < s->stripes; i++) {
        ACCY_GUARD_DO (s->b, is_kept(s, i)) {
            accy_store(s->b, to, accy_mul(s->b, s->places[i], stride), values[i]);
        }
    }
}

static void write_keys(const struct sieve *s) {
    accy_val to = raw_keys(s->b, s->key, port(s->b, s->problem, PORT_KEYS_OUT), s->before);
    accy_val values[MAX_STRIPES] = {{0}};
    for (uint32_t field = 0; field < s->key->fields; field++) {
        for (uint32_t i = 0; i < s->stripes; i++)
            values[i] = s->keys[i].field[field];
        write_kept(s, accy_slice(s->b, to, field), s->key->fields, values);
    }
}

static void write_values(const struct sieve *s) {
    accy_builder *b = s->b;
    uint32_t units = value_units(s->problem);
    accy_val from = accy_slice(b, port(b, s->problem, PORT_VALUES_IN), accy_mul(b, s->tile.first, units));
    accy_val to = accy_slice(b, port(b, s->problem, PORT_VALUES_OUT), accy_mul(b, s->before, units));
    ACCY_FOLD (b, unit, 0, units, 1, NULL, 0) {
        accy_val own = accy_slice(b, from, accy_fma(b, element_in_tile(s, 0), units, unit));
        accy_val values[MAX_STRIPES] = {{0}};
        for (uint32_t i = 0; i < s->stripes; i++) {
            values[i] = accy_const(b, value_type(value_unit(s->problem)), 0);
            ACCY_GUARD_WITH (b, is_kept(s, i), &values[i], 1) {
                values[i] = accy_load_as(b, own, i * WARP_SIZE * units, ACCY_READ_ONLY);
            }
        }
        write_kept(s, accy_slice(b, to, unit), units, values);
    }
}

static void write_indices(const struct sieve *s) {
    accy_val indices[MAX_STRIPES] = {{0}};
    for (uint32_t i = 0; i < s->stripes; i++)
        indices[i] = accy_cast(s->b, s->problem->index_type, position_of(s, element_in_tile(s, i)));
    write_kept(s, accy_slice(s->b, port(s->b, s->problem, PORT_INDICES), s->before), 1, indices);
}

/* The first key of a run, its head, ends the run before it, and so does the end of the input. A second total
 * in the chain is the position of the last head. */
static void write_run_lengths(const struct sieve *s, accy_val runs) {
    accy_builder *b = s->b;
    struct monoid latest = builtin_monoid(b, ACCY_U64, ACCY_MAX);
    accy_val heads =
        accy_slice(b, accy_shared(b, "heads", ACCY_U16, accy_builder_threads(b) * s->stripes), s->first);
    accy_val in_tile[MAX_STRIPES] = {{0}}, last_in_warp = latest.identity, last_before = latest.identity;
    for (uint32_t i = 0; i < s->stripes; i++)
        in_tile[i] = element_in_tile(s, i);
    write_kept(s, heads, 1, in_tile);
    accy_warp_barrier(b);
    ACCY_GUARD_WITH (b, accy_ne(b, s->kept, 0), &last_in_warp, 1) {
        last_in_warp = position_of(s, accy_load(b, heads, accy_sub(b, s->kept, 1)));
    }
    accy_val last_of_all = carry_into_warp(&latest, &s->tile, HEAD_TOTAL, last_in_warp, &last_before, 1);

    accy_val lengths = port(b, s->problem, PORT_RUN_LENGTHS), own = accy_slice(b, lengths, s->before);
    ACCY_FOLD (b, head, accy_add(b, accy_lane(b), 1), s->kept, WARP_SIZE, NULL, 0) {
        accy_val end = accy_load(b, heads, head), start = accy_load(b, heads, accy_sub(b, head, 1));
        accy_store(b, own, accy_sub(b, head, 1), accy_cast(b, ACCY_U64, accy_sub(b, end, start)));
    }
    accy_val ends_earlier_run = accy_and(b, accy_ne(b, s->kept, 0), accy_ne(b, s->before, 0));
    ACCY_GUARD_DO (b, accy_and(b, ends_earlier_run, accy_eq(b, accy_lane(b), 0))) {
        accy_store(b, own, -1, accy_sub(b, position_of(s, accy_load(b, heads, 0)), last_before));
    }
    ACCY_GUARD_DO (b, holds_row_total(b, &s->tile)) {
        accy_store(b, lengths, accy_sub(b, runs, 1), accy_sub(b, position_of(s, s->tile.count), last_of_all));
    }
}

/* Of a tile with elements. Gives the number kept in all, as carry_into_warp does. */
static accy_val compact_tile(struct sieve *s) {
    struct monoid sum = builtin_monoid(s->b, ACCY_U64, ACCY_SUM);
    mark(s);
    s->before = sum.identity;
    accy_val total =
        carry_into_warp(&sum, &s->tile, KEPT_TOTAL, accy_cast(s->b, ACCY_U64, s->kept), &s->before, 1);

    if (writes_keys(s->problem))
        write_keys(s);
    if (s->problem->index_type)
        write_indices(s);
    if (s->problem->value_bytes)
        write_values(s);
    if (s->problem->flags & ACCY_RUN_LENGTHS)
        write_run_lengths(s, total);
    return total;
}

static void compact_tiles_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    struct sieve s = {b, problem, problem->keys, stripes_for(problem->keys)};
    s.first = accy_mul(b, warp_index(b), WARP_SIZE * s.stripes);
    limit_registers(b, problem->value_bytes ? REGISTERS_WITH_VALUES : REGISTERS);
    accy_val turn = accy_block(b);
    ACCY_LOOP (b, &turn, 1) {
        s.tile = draw_tile(b, problem, instance->threads * s.stripes, &turn);
        accy_val total = accy_u64(b, 0);
        ACCY_GUARD_WITH (b, accy_ne(b, s.tile.count, 0), &total, 1) {
            total = compact_tile(&s);
            /* All must have seen this tile before the next is drawn. */
            accy_else(b);
            accy_barrier(b);
        }
        ACCY_GUARD_DO (b, holds_row_total(b, &s.tile)) {
            accy_store(b, port(b, problem, PORT_COUNT_OUT), 0, total);
        }
    }
}

TUNED_FAMILY(scan, compact_tiles, ACCY_ANY_GRID, "keeps the selected elements, or the first of each run");

static void describe(accy_pipeline *p, const accy_problem *problem) {
    uint32_t threads = (uint32_t)option_value(problem, OPTION_SCAN_THREADS),
             totals = problem->flags & ACCY_RUN_LENGTHS ? 2 : 1;
    begin_chain(p, problem, threads * stripes_for(problem->keys), totals, sizeof(uint64_t));
    stage_chain(p, &compact_tiles_family, problem, threads);
}

#define SUMMARY "one pass with look-back between tiles"

const struct structure select_structure = {"auto", SUMMARY, ACCY_SELECT, describe,
                                           TAKES(OPTION_SCAN_THREADS)};
const struct structure unique_structure = {"auto", SUMMARY, ACCY_UNIQUE, describe,
                                           TAKES(OPTION_SCAN_THREADS)};
