/* Ranking is quadratic in the size of a bin, so there are three ways to the bins, each for when the last one
 * leaves a crowd: even steps over the whole range; even steps between sorted samples, the knots; and a
 * network, whose time does not depend on the keys. */
#include "families/blocks/bin_sort.h"
#include "families/blocks/bitonic.h"
#include "families/blocks/codec.h"
#include "families/blocks/collective.h"

#include <stdio.h>

enum {
    MAX_KNOTS = 64,
    CROWD = 32,      /* in one bin: knots cost less than ranking these */
    HOPELESS = 512,  /* and the network less than these */
    PLACE_BITS = 16, /* of a spot */
    HELD_REGISTERS = 48,
    SMALL_ARRAYS_BYTES = 2560
};

struct entry make_entry(accy_builder *b, accy_val code, accy_val position) {
    if (accy_type_of(b, code) == ACCY_U64)
        return (struct entry){{code, position}, true};
    accy_val high = accy_shl(b, accy_cast(b, ACCY_U64, code), 32);
    return (struct entry){{accy_or(b, high, accy_cast(b, ACCY_U64, position))}};
}

accy_val entry_code(accy_builder *b, struct entry entry) {
    return entry.wide ? entry.parts[0] : accy_cast(b, ACCY_U32, accy_shr(b, entry.parts[0], 32));
}

accy_val entry_position(accy_builder *b, struct entry entry) {
    return accy_cast(b, ACCY_U32, entry.parts[entry.wide]);
}

accy_val entry_before(accy_builder *b, struct entry x, struct entry y) {
    accy_val less = accy_lt(b, x.parts[0], y.parts[0]);
    if (!x.wide)
        return less;
    return accy_or(b, less,
                   accy_and(b, accy_eq(b, x.parts[0], y.parts[0]), accy_lt(b, x.parts[1], y.parts[1])));
}

struct entries shared_entries(accy_builder *b, const char *name, bool wide, uint32_t count) {
    struct entries entries = {{accy_shared(b, name, ACCY_U64, count)}, wide};
    char second[ACCY_MAX_NAME];
    (void)snprintf(second, sizeof second, "%s_positions", name);
    if (wide)
        entries.parts[1] = accy_shared(b, second, ACCY_U32, count);
    return entries;
}

#define EACH_PART(of, part) for (uint32_t part = 0; (part) <= (of).wide; (part)++)

struct entry load_entry(accy_builder *b, struct entries from, accy_val index) {
    struct entry entry = {.wide = from.wide};
    EACH_PART (from, part)
        entry.parts[part] = accy_load(b, from.parts[part], index);
    return entry;
}

void store_entry(accy_builder *b, struct entries to, accy_val index, struct entry entry) {
    EACH_PART (to, part)
        accy_store(b, to.parts[part], index, entry.parts[part]);
}

struct entry_var entry_variable(accy_builder *b, struct entry first) {
    struct entry_var variable = {.wide = first.wide};
    EACH_PART (first, part)
        variable.parts[part] = accy_variable(b, first.parts[part]);
    return variable;
}

struct entry get_entry(accy_builder *b, struct entry_var variable) {
    struct entry entry = {.wide = variable.wide};
    EACH_PART (variable, part)
        entry.parts[part] = accy_get(b, variable.parts[part]);
    return entry;
}

void set_entry(accy_builder *b, struct entry_var variable, struct entry entry) {
    EACH_PART (variable, part)
        accy_set(b, variable.parts[part], entry.parts[part]);
}

struct block_shape fit_bin_sort(struct block_shape shape, const accy_key *key, uint32_t shared_bytes,
                                uint32_t more_each) {
    uint32_t entry_bytes = accy_type_size(code_type(key)) + 4;
    uint32_t room = shared_bytes - SMALL_ARRAYS_BYTES - shape.threads * BINS_PER_THREAD * 4;
    uint32_t fitting = room / (shape.threads * (entry_bytes + 2 + more_each));
    shape.items = (uint32_t)min_u64(min_u64(shape.items, fitting), HELD_REGISTERS / (entry_bytes / 4 + 1));
    return shape;
}

struct sorter sorter_begin(accy_builder *b, const accy_key *key, uint32_t items, accy_val length) {
    struct sorter s = {b, key, accy_builder_threads(b), items, length};
    s.placed = shared_entries(b, "placed", code_type(key) == ACCY_U64, s.threads * items);
    s.bins = accy_shared(b, "bins", ACCY_U32, s.threads * BINS_PER_THREAD + 1);
    s.bin_of = accy_shared(b, "bin_of", ACCY_U16, s.threads * items);
    return s;
}

void hold_entries(struct sorter *s, accy_val count) {
    accy_builder *b = s->b;
    s->count = count;
    for (uint32_t i = 0; i < s->items; i++) {
        s->held[i] = entry_variable(b, make_entry(b, accy_const(b, code_type(s->key), 0), accy_u32(b, 0)));
        s->spots[i] = accy_variable(b, 0);
    }
}

bool next_held(const struct sorter *s, uint32_t item) {
    if (item < s->items) {
        accy_guard_begin_at(s->b, ACCY_HERE, accy_lt(s->b, held_slot(s, item), s->count), NULL, 0);
        return true;
    }
    while (item--)
        accy_end_at(s->b, ACCY_HERE);
    return false;
}

void clear_bins(const struct sorter *s) {
    store_zeros(s->b, s->bins, accy_mul(s->b, accy_thread(s->b), BINS_PER_THREAD));
}

accy_val claim_spots(const struct sorter *s, accy_val bin, uint32_t count) {
    return accy_fma(s->b, bin, 1 << PLACE_BITS, accy_atomic(s->b, ACCY_ATOMIC_ADD, s->bins, bin, count));
}

void place_entries(const struct sorter *s, bool for_ranking) {
    accy_builder *b = s->b;
    accy_val own = accy_mul(b, accy_thread(b), BINS_PER_THREAD), sum = accy_u32(b, 0);
    accy_val counts[BINS_PER_THREAD], firsts[BINS_PER_THREAD];
    accy_load_vector(b, s->bins, own, counts, BINS_PER_THREAD, ACCY_PLAIN);
    for (uint32_t i = 0; i < BINS_PER_THREAD; i++)
        sum = accy_add(b, sum, counts[i]);
    firsts[0] = block_exclusive_sum(b, sum, accy_shared(b, "warp_sums", ACCY_U32, WARP_SIZE), NULL);
    for (uint32_t i = 1; i < BINS_PER_THREAD; i++)
        firsts[i] = accy_add(b, firsts[i - 1], counts[i - 1]);
    accy_store_vector(b, s->bins, own, firsts, BINS_PER_THREAD);
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        accy_store(b, s->bins, s->threads * BINS_PER_THREAD, s->count);
    }
    accy_barrier(b);
    EACH_HELD (s, i) {
        accy_val spot = accy_get(b, s->spots[i]), bin = accy_shr(b, spot, PLACE_BITS);
        accy_val slot = accy_add(b, accy_load(b, s->bins, bin), accy_and(b, spot, (1 << PLACE_BITS) - 1));
        store_entry(b, s->placed, slot, get_entry(b, s->held[i]));
        if (for_ranking)
            accy_store(b, s->bin_of, slot, bin);
    }
    accy_barrier(b);
}

/* The least or greatest of a warp's u32 or u64. */
static accy_val warp_extreme(accy_builder *b, accy_val x, bool greatest) {
    accy_op op = greatest ? ACCY_OP_WARP_MAX : ACCY_OP_WARP_MIN;
    if (accy_type_of(b, x) == ACCY_U32)
        return accy_op1(b, op, x);
    accy_val upper = accy_cast(b, ACCY_U32, accy_shr(b, x, 32)), best = accy_op1(b, op, upper);
    accy_val lower =
        accy_select(b, accy_eq(b, upper, best), accy_cast(b, ACCY_U32, x), greatest ? 0 : UINT32_MAX);
    return make_entry(b, best, accy_op1(b, op, lower)).parts[0];
}

/* Codes and positions apart, which takes only 32-bit reductions. */
static struct entry warp_bound(accy_builder *b, struct entry entry, bool greatest) {
    accy_val code = warp_extreme(b, entry_code(b, entry), greatest);
    return make_entry(b, code, warp_extreme(b, entry_position(b, entry), greatest));
}

/* Gives a lower and an upper bound on the held entries, and passes a barrier. */
static void find_bounds(const struct sorter *s, struct entry bounds[2]) {
    accy_builder *b = s->b;
    struct entries of_warps = shared_entries(b, "warp_bounds", s->placed.wide, 2 * WARP_SIZE);
    accy_var codes[2], positions[2];
    for (uint32_t end = 0; end < 2; end++) {
        codes[end] = accy_variable(b, accy_const(b, code_type(s->key), end ? 0 : UINT64_MAX));
        positions[end] = accy_variable(b, end ? 0 : UINT32_MAX);
    }
    EACH_HELD (s, i) {
        struct entry entry = get_entry(b, s->held[i]);
        for (uint32_t end = 0; end < 2; end++) {
            accy_op op = end ? ACCY_OP_MAX : ACCY_OP_MIN;
            accy_set(b, codes[end], accy_op2(b, op, accy_get(b, codes[end]), entry_code(b, entry)));
            accy_set(b, positions[end],
                     accy_op2(b, op, accy_get(b, positions[end]), entry_position(b, entry)));
        }
    }
    for (uint32_t end = 0; end < 2; end++)
        bounds[end] = warp_bound(b, make_entry(b, accy_get(b, codes[end]), accy_get(b, positions[end])), end);
    ACCY_GUARD_DO (b, accy_eq(b, accy_lane(b), 0)) {
        for (uint32_t end = 0; end < 2; end++)
            store_entry(b, of_warps, accy_fma(b, warp_index(b), 2, end), bounds[end]);
    }
    accy_barrier(b);
    accy_val warp = accy_min(b, accy_lane(b), s->threads / WARP_SIZE - 1);
    for (uint32_t end = 0; end < 2; end++)
        bounds[end] = warp_bound(b, load_entry(b, of_warps, accy_fma(b, warp, 2, end)), end);
}

/* A u64 that never falls as the entry rises from `low` to `high`. Positions fill the gaps between codes, so
 * that ties spread out. Wide codes that lie far apart leave them no room. */
static accy_val distance(const struct sorter *s, struct entry entry, struct entry low, struct entry high) {
    accy_builder *b = s->b;
    accy_val codes = accy_sub(b, entry_code(b, entry), entry_code(b, low));
    accy_val fine =
        accy_fma(b, accy_cast(b, ACCY_U64, accy_cast(b, ACCY_U32, codes)), accy_cast(b, ACCY_U64, s->length),
                 accy_cast(b, ACCY_U64, entry_position(b, entry)));
    fine = accy_sub(b, fine, accy_cast(b, ACCY_U64, entry_position(b, low)));
    if (!entry.wide)
        return fine;
    accy_val spread = accy_sub(b, entry_code(b, high), entry_code(b, low));
    return accy_select(b, accy_eq(b, accy_shr(b, spread, 32), 0), fine, codes);
}

static uint32_t log2_of(uint32_t x) {
    return 31 - (uint32_t)__builtin_clz(x);
}

/* What takes a distance between the two to its top `bits`. */
static accy_val shift_for(const struct sorter *s, struct entry low, struct entry high, uint32_t bits) {
    accy_builder *b = s->b;
    return accy_sub(b, 64 - bits,
                    accy_min(b, accy_leading_zeros(b, distance(s, high, low, high)), 64 - bits));
}

static accy_val step_of(const struct sorter *s, struct entry entry, struct entry low, struct entry high,
                        accy_val shift) {
    return accy_cast(s->b, ACCY_U32, accy_shr(s->b, distance(s, entry, low, high), shift));
}

static void claim_for(const struct sorter *s, uint32_t item, accy_val bin, accy_var all_spots) {
    accy_val spot = claim_spots(s, bin, 1);
    accy_set(s->b, s->spots[item], spot);
    accy_set(s->b, all_spots, accy_or(s->b, accy_get(s->b, all_spots), spot));
}

/* A barrier that tells whether some bin has more than `most`, a power of two. */
static accy_val some_bin_exceeds(accy_builder *b, accy_var all_spots, uint32_t most) {
    return accy_barrier_any(b, accy_ne(b, accy_and(b, accy_get(b, all_spots), (1u << PLACE_BITS) - most), 0));
}

static accy_val count_evenly(const struct sorter *s, const struct entry bounds[2]) {
    accy_builder *b = s->b;
    accy_val shift = shift_for(s, bounds[0], bounds[1], log2_of(s->threads * BINS_PER_THREAD));
    accy_var all_spots = accy_variable(b, 0);
    EACH_HELD (s, i) {
        claim_for(s, i, step_of(s, get_entry(b, s->held[i]), bounds[0], bounds[1], shift), all_spots);
    }
    return some_bin_exceeds(b, all_spots, CROWD);
}

/* Sorts evenly spaced entries by counting. The bounds take the place of the least, and follow the greatest.
 */
static struct entries sort_knots(const struct sorter *s, const struct entry bounds[2], uint32_t count) {
    accy_builder *b = s->b;
    struct entries knots = shared_entries(b, "knots", s->placed.wide, MAX_KNOTS + 1);
    struct entry others[MAX_KNOTS / WARP_SIZE];
    EACH_HELD (s, i) {
        store_entry(b, s->placed, held_slot(s, i), get_entry(b, s->held[i]));
    }
    clear_bins(s);
    accy_barrier(b);
    for (uint32_t i = 0; i < count / WARP_SIZE; i++) {
        accy_val knot = accy_add(b, accy_lane(b), i * WARP_SIZE);
        others[i] = load_entry(b, s->placed, accy_div(b, accy_mul(b, knot, s->count), count));
    }
    ACCY_FOLD (b, knot, warp_index(b), count, s->threads / WARP_SIZE, NULL, 0) {
        struct entry own = load_entry(b, s->placed, accy_div(b, accy_mul(b, knot, s->count), count));
        accy_val rank = accy_u32(b, 0);
        for (uint32_t i = 0; i < count / WARP_SIZE; i++)
            rank = accy_add(b, rank, accy_popcount(b, accy_ballot(b, entry_before(b, others[i], own))));
        ACCY_GUARD_DO (b, accy_and(b, accy_eq(b, accy_lane(b), 0), accy_ne(b, rank, 0))) {
            store_entry(b, knots, rank, own);
        }
    }
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        for (uint32_t end = 0; end < 2; end++)
            store_entry(b, knots, accy_u32(b, end * count), bounds[end]);
    }
    accy_barrier(b);
    return knots;
}

static struct entries entries_from(accy_builder *b, struct entries entries, accy_val first) {
    EACH_PART (entries, part)
        entries.parts[part] = accy_slice(b, entries.parts[part], first);
    return entries;
}

static accy_val count_between_knots(const struct sorter *s, const struct entry bounds[2]) {
    accy_builder *b = s->b;
    uint32_t count = s->threads < 512 ? MAX_KNOTS / 2 : MAX_KNOTS;
    uint32_t bits = log2_of(s->threads * BINS_PER_THREAD / count);
    struct entries knots = sort_knots(s, bounds, count);
    accy_var all_spots = accy_variable(b, 0);
    EACH_HELD (s, i) {
        struct entry entry = get_entry(b, s->held[i]);
        accy_val knot = accy_u32(b, 0);
        for (uint32_t step = count / 2; step; step /= 2) {
            struct entry probe = load_entry(b, entries_from(b, knots, knot), accy_u32(b, step));
            knot = accy_select(b, entry_before(b, entry, probe), knot, accy_add(b, knot, step));
        }
        struct entry low = load_entry(b, knots, knot);
        struct entry high = load_entry(b, entries_from(b, knots, knot), accy_u32(b, 1));
        accy_val step = step_of(s, entry, low, high, shift_for(s, low, high, bits));
        claim_for(s, i, accy_fma(b, knot, 1u << bits, step), all_spots);
    }
    return some_bin_exceeds(b, all_spots, HOPELESS);
}

static void order_entries(accy_builder *b, const void *context, accy_val lower, accy_val upper) {
    const struct entries *placed = context;
    struct entry x = load_entry(b, *placed, lower), y = load_entry(b, *placed, upper);
    ACCY_GUARD_DO (b, entry_before(b, y, x)) {
        store_entry(b, *placed, lower, y);
        store_entry(b, *placed, upper, x);
    }
}

/* Floats of both signs leave most of their range empty, so even steps are not worth a try. */
static accy_val is_known_to_crowd(const struct sorter *s, const struct entry bounds[2]) {
    accy_builder *b = s->b;
    if (!type_in(s->key->function_type, FLOATS) || code_bits(s->key) < 32)
        return accy_const(b, ACCY_PRED, 0);
    accy_val spread = accy_sub(b, entry_code(b, bounds[1]), entry_code(b, bounds[0]));
    return accy_and(b, accy_ne(b, accy_shr(b, spread, code_bits(s->key) - 3), 0),
                    accy_ge(b, s->count, 8 * MAX_KNOTS));
}

void group_entries(struct sorter *s) {
    accy_builder *b = s->b;
    struct entry bounds[2];
    clear_bins(s);
    find_bounds(s, bounds);
    accy_val crowded = is_known_to_crowd(s, bounds);
    ACCY_GUARD_WITH (b, accy_not(b, crowded), &crowded, 1) {
        crowded = accy_and(b, count_evenly(s, bounds), accy_ge(b, s->count, MAX_KNOTS));
    }
    ACCY_GUARD_WITH (b, crowded, &crowded, 1) {
        crowded = count_between_knots(s, bounds);
    }
    place_entries(s, true);
    ACCY_GUARD_DO (b, crowded) {
        bitonic_sort(b, s->count, order_entries, &s->placed);
    }
    s->in_order = crowded;
}

struct entry rank_entry(const struct sorter *s, accy_val slot, accy_val *rank) {
    accy_builder *b = s->b;
    struct entry entry = load_entry(b, s->placed, slot);
    *rank = slot;
    ACCY_GUARD_WITH (b, accy_not(b, s->in_order), rank, 1) {
        accy_val bin = accy_slice(b, s->bins, accy_load(b, s->bin_of, slot));
        accy_val other = *rank = accy_load(b, bin, 0), end = accy_load(b, bin, 1), carried[] = {other, *rank};
        ACCY_LOOP (b, carried, COUNT(carried)) {
            accy_val before = entry_before(b, load_entry(b, s->placed, carried[0]), entry);
            carried[1] = accy_add(b, carried[1], accy_cast(b, ACCY_U32, before));
            carried[0] = accy_add(b, carried[0], 1);
            accy_while(b, accy_lt(b, carried[0], end));
        }
        *rank = carried[1];
    }
    return entry;
}
