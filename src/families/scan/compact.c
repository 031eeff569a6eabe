/* Select and unique. A warp reads its part of a tile in stripes of 32, and gathers what it keeps in shared
 * memory. Once the chain has told it how many were kept before, it writes them out in whole lines. */
#include "families/blocks/codec.h"
#include "families/blocks/collective.h"
#include "families/scan/chain.h"
#include "families/scan/scan.h"

enum { MAX_STRIPES = 16 }; /* in one turn; and the registers that their keys may take */
enum { REGISTERS = 64, WRITTEN_AT_ONCE = 8 };
enum { KEPT_TOTAL, HEAD_TOTAL };

struct sieve {
    accy_builder *b;
    const accy_problem *problem;
    const accy_key *key;
    const struct chain_tile *tile;
    uint32_t stripes;
    accy_val keys, sources; /* shared: the raw keys that the warp keeps, and their u16 places in the tile */
    accy_val kept;          /* u32: by the warp */
    accy_val before;        /* u64: kept by earlier warps and tiles */
};

/* The stripes of one turn. */
struct stripes {
    accy_val first; /* u32: in the tile */
    struct raw_key keys[MAX_STRIPES];
    accy_val keeps[MAX_STRIPES];
};

static uint32_t stripes_for(const accy_key *key) {
    return MAX_STRIPES / (key->fields * (accy_type_size(key->type) == 8 ? 2 : 1));
}

static bool needs_sources(const accy_problem *problem) {
    return problem->index_type || problem->value_bytes || (problem->flags & ACCY_RUN_LENGTHS);
}

static accy_val position_of(const struct sieve *s, accy_val in_tile) {
    return accy_add(s->b, s->tile->first, accy_cast(s->b, ACCY_U64, in_tile));
}

static accy_val input_keys(const struct sieve *s, accy_val first) {
    return raw_keys(s->b, s->key, port(s->b, s->problem, PORT_KEYS_IN), first);
}

/* Where the stripes are not whole, lanes past the end read the last element again, so that a user's function
 * sees only real keys. */
static void read_stripes(const struct sieve *s, struct stripes *t, bool whole) {
    accy_builder *b = s->b;
    bool has_mask = port_type(s->problem, PORT_MASK, 0);
    accy_val own = accy_add(b, t->first, accy_lane(b)), start = whole ? position_of(s, own) : s->tile->first;
    for (uint32_t i = 0; i < s->stripes; i++) {
        accy_val at = whole ? accy_u32(b, i * WARP_SIZE)
                            : accy_min(b, accy_add(b, own, i * WARP_SIZE), accy_sub(b, s->tile->count, 1));
        if (has_mask)
            t->keeps[i] = accy_ne(
                b, accy_load_as(b, accy_slice(b, port(b, s->problem, PORT_MASK), start), at, ACCY_READ_ONLY),
                0);
        if (!has_mask || writes_keys(s->problem))
            t->keys[i] = load_key(b, s->key, input_keys(s, start), at, ACCY_READ_ONLY);
    }
}

static void test_keys(const struct sieve *s, struct stripes *t) {
    for (uint32_t i = 0; i < s->stripes; i++) {
        accy_val number = number_from_bits(s->b, s->key->type, t->keys[i].field[0]);
        t->keeps[i] = s->problem->function.build(s->b, &number, s->problem->function.user);
    }
}

static void test_heads(const struct sieve *s, struct stripes *t) {
    accy_builder *b = s->b;
    accy_val lane = accy_lane(b), start = position_of(s, t->first);
    accy_val just_before = input_keys(s, accy_sub(b, accy_max(b, start, 1), 1));
    accy_val above = key_code(b, s->key, load_key(b, s->key, just_before, accy_u32(b, 0), ACCY_READ_ONLY));
    for (uint32_t i = 0; i < s->stripes; i++) {
        accy_val code = key_code(b, s->key, t->keys[i]);
        accy_val handed_on = accy_select(b, accy_eq(b, lane, WARP_SIZE - 1), above, code);
        t->keeps[i] = accy_ne(b, code, accy_shuffle(b, handed_on, accy_add(b, lane, WARP_SIZE - 1)));
        above = code;
    }
    t->keeps[0] = accy_or(b, t->keeps[0], accy_and(b, accy_eq(b, start, 0), accy_eq(b, lane, 0)));
}

static void sift_stripes(struct sieve *s, accy_val first, bool whole) {
    accy_builder *b = s->b;
    struct stripes t = {first};
    read_stripes(s, &t, whole);
    if (s->problem->operation == ACCY_UNIQUE)
        test_heads(s, &t);
    else if (s->problem->function.build)
        test_keys(s, &t);
    for (uint32_t i = 0; i < s->stripes; i++) {
        accy_val source = accy_add(b, accy_add(b, first, accy_lane(b)), i * WARP_SIZE);
        accy_val keep = whole ? t.keeps[i] : accy_and(b, t.keeps[i], accy_lt(b, source, s->tile->count));
        accy_val ballot = accy_ballot(b, keep);
        accy_val place = accy_add(b, s->kept, accy_popcount(b, accy_and(b, ballot, accy_lanes_below(b))));
        ACCY_GUARD_DO (b, keep) {
            if (writes_keys(s->problem))
                store_key(b, s->key, s->keys, place, t.keys[i]);
            if (needs_sources(s->problem))
                accy_store(b, s->sources, place, source);
        }
        s->kept = accy_add(b, s->kept, accy_popcount(b, ballot));
    }
}

static void sift(struct sieve *s, uint32_t items) {
    accy_builder *b = s->b;
    uint32_t size = accy_builder_threads(b) * items, step = s->stripes * WARP_SIZE;
    accy_val begin = accy_mul(b, warp_index(b), items * WARP_SIZE);
    accy_val end = accy_min(b, accy_add(b, begin, items * WARP_SIZE), s->tile->count);
    if (writes_keys(s->problem))
        s->keys = raw_keys(b, s->key, accy_shared(b, "kept", s->key->type, size * s->key->fields), begin);
    if (needs_sources(s->problem))
        s->sources = accy_slice(b, accy_shared(b, "sources", ACCY_U16, size), begin);
    s->kept = accy_u32(b, 0);
    ACCY_FOLD (b, first, begin, end, step, &s->kept, 1) {
        ACCY_GUARD_WITH (b, accy_le(b, accy_add(b, first, step), end), &s->kept, 1) {
            sift_stripes(s, first, true);
            accy_else(b);
            sift_stripes(s, first, false);
        }
    }
}

/* Each gives unit `from + offset` of what the warp writes to one port. `from` is an i32. */
typedef accy_val (*fetcher)(const struct sieve *s, accy_val from, uint32_t offset);

static accy_val fetch_key(const struct sieve *s, accy_val from, uint32_t offset) {
    return accy_load(s->b, accy_slice(s->b, s->keys, from), offset);
}

static accy_val fetch_source(const struct sieve *s, accy_val from, uint32_t offset) {
    return accy_load(s->b, accy_slice(s->b, s->sources, from), offset);
}

static accy_val fetch_index(const struct sieve *s, accy_val from, uint32_t offset) {
    return accy_cast(s->b, s->problem->index_type, position_of(s, fetch_source(s, from, offset)));
}

static accy_val fetch_value(const struct sieve *s, accy_val from, uint32_t offset) {
    accy_builder *b = s->b;
    uint32_t units = value_units(s->problem);
    accy_val unit = accy_bitcast(b, ACCY_U32, accy_add(b, from, offset));
    accy_val source = fetch_source(s, accy_div(b, unit, units), 0);
    accy_val values = accy_slice(b, port(b, s->problem, PORT_VALUES_IN), accy_mul(b, s->tile->first, units));
    return accy_load_as(b, values, accy_fma(b, source, units, accy_rem(b, unit, units)), ACCY_READ_ONLY);
}

/* The first lanes may stand before the start, so that each store begins at a multiple of 32 units. */
static void write_kept(const struct sieve *s, accy_val output, uint32_t units, fetcher fetch) {
    accy_builder *b = s->b;
    accy_val start = accy_mul(b, s->before, units), count = accy_mul(b, s->kept, units);
    accy_val skew = accy_and(b, accy_cast(b, ACCY_U32, start), WARP_SIZE - 1),
             to = accy_slice(b, output, start);
    ACCY_FOLD (b, from, accy_bitcast(b, ACCY_I32, accy_sub(b, accy_lane(b), skew)),
               accy_bitcast(b, ACCY_I32, count), WRITTEN_AT_ONCE * WARP_SIZE, NULL, 0) {
        accy_val values[WRITTEN_AT_ONCE], present[WRITTEN_AT_ONCE];
        accy_val left = accy_sub(b, accy_bitcast(b, ACCY_I32, count), from);
        for (uint32_t i = 0; i < WRITTEN_AT_ONCE; i++) {
            present[i] = i ? accy_gt(b, left, i * WARP_SIZE) : accy_ge(b, from, 0);
            values[i] = accy_const(b, value_type(accy_type_of(b, output)), 0);
            ACCY_GUARD_WITH (b, present[i], &values[i], 1) {
                values[i] = fetch(s, from, i * WARP_SIZE);
            }
        }
        accy_val own = accy_slice(b, to, from);
        for (uint32_t i = 0; i < WRITTEN_AT_ONCE; i++) {
            ACCY_GUARD_DO (b, present[i]) {
                accy_store(b, own, i * WARP_SIZE, values[i]);
            }
        }
    }
}

/* The first key of a run, its head, ends the run before it, and so does the end of the input. A second total
 * in the chain is the position of the last head. */
static void write_run_lengths(const struct sieve *s, const struct link *runs) {
    accy_builder *b = s->b;
    struct monoid latest = exact_monoid(b, ACCY_U64, ACCY_MAX);
    struct link heads = link_of(&latest, s->problem, s->tile, HEAD_TOTAL);
    accy_val last_in_warp = latest.identity;
    ACCY_GUARD_WITH (b, accy_ne(b, s->kept, 0), &last_in_warp, 1) {
        last_in_warp = position_of(s, fetch_source(s, accy_sub(b, s->kept, 1), 0));
    }
    accy_val last_before = total_before_warp(&heads, last_in_warp);

    accy_val lengths = port(b, s->problem, PORT_RUN_LENGTHS), own = accy_slice(b, lengths, s->before);
    ACCY_FOLD (b, head, accy_add(b, accy_lane(b), 1), s->kept, WARP_SIZE, NULL, 0) {
        accy_val end = fetch_source(s, head, 0), start = fetch_source(s, accy_sub(b, head, 1), 0);
        accy_store(b, own, accy_sub(b, head, 1), accy_cast(b, ACCY_U64, accy_sub(b, end, start)));
    }
    accy_val ends_earlier_run = accy_and(b, accy_ne(b, s->kept, 0), accy_ne(b, s->before, 0));
    ACCY_GUARD_DO (b, accy_and(b, ends_earlier_run, accy_eq(b, accy_lane(b), 0))) {
        accy_store(b, own, -1, accy_sub(b, position_of(s, accy_load(b, s->sources, 0)), last_before));
    }
    ACCY_GUARD_DO (b, accy_and(b, holds_row_total(b, s->tile), accy_ne(b, s->tile->count, 0))) {
        accy_val last_head = total_through_tile(&heads);
        accy_val length = accy_sub(b, position_of(s, s->tile->count), last_head);
        accy_store(b, lengths, accy_sub(b, total_through_tile(runs), 1), length);
    }
}

static void compact_tile(accy_builder *b, const accy_instance *instance, const struct chain_tile *tile) {
    const accy_problem *problem = instance->problem;
    struct sieve s = {b, problem, problem->keys, tile, stripes_for(problem->keys)};
    struct monoid sum = exact_monoid(b, ACCY_U64, ACCY_SUM);
    struct link link = link_of(&sum, problem, tile, KEPT_TOTAL);
    sift(&s, instance->items);
    s.before = total_before_warp(&link, accy_cast(b, ACCY_U64, s.kept));

    if (writes_keys(problem))
        write_kept(&s, raw_keys(b, s.key, port(b, problem, PORT_KEYS_OUT), accy_u32(b, 0)), s.key->fields,
                   fetch_key);
    if (problem->index_type)
        write_kept(&s, port(b, problem, PORT_INDICES), 1, fetch_index);
    if (problem->value_bytes)
        write_kept(&s, port(b, problem, PORT_VALUES_OUT), value_units(problem), fetch_value);
    if (problem->flags & ACCY_RUN_LENGTHS)
        write_run_lengths(&s, &link);
    ACCY_GUARD_DO (b, holds_row_total(b, tile)) {
        accy_val total = total_through_tile(&link);
        accy_store(b, port(b, problem, PORT_COUNT_OUT), 0, total);
        if (problem->flags & ACCY_RUN_OFFSETS)
            accy_store(b, port(b, problem, PORT_INDICES), total,
                       accy_cast(b, problem->index_type, position_of(&s, tile->count)));
    }
}

static void compact_tiles_body(accy_builder *b, const accy_instance *instance) {
    limit_registers(b, REGISTERS);
    each_tile(b, instance, compact_tile);
}

TUNED_FAMILY(scan, compact_tiles, ACCY_TAKES_ITEMS, "keeps the selected elements, or the first of each run");

static void describe(accy_pipeline *p, const accy_problem *problem) {
    uint32_t threads = (uint32_t)option_or(problem, OPTION_SCAN_THREADS, MOST_THREADS_FOR_TWO_TURNS);
    uint32_t items = stripes_for(problem->keys) * (threads > MOST_THREADS_FOR_TWO_TURNS ? 1 : MOST_TURNS);
    begin_chain(p, problem, threads * items);
    stage_chain(p, &compact_tiles_family, problem, threads, items);
}

#define SUMMARY "one pass with look-back between tiles"

const struct structure select_structure = {"auto", SUMMARY, ACCY_SELECT, describe,
                                           TAKES(OPTION_SCAN_THREADS)};
const struct structure unique_structure = {"auto", SUMMARY, ACCY_UNIQUE, describe,
                                           TAKES(OPTION_SCAN_THREADS)};
