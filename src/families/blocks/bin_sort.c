/* Ranking is quadratic in the size of a bin, so there are three ways to the bins, each for when the last one
 * leaves a crowd: even steps over the whole range; even steps between sorted samples, the knots; and a
 * network, whose time does not depend on the keys. */
#include "families/blocks/bin_sort.h"
#include "families/blocks/bitonic.h"
#include "families/blocks/codec.h"
#include "families/blocks/collective.h"

enum {
    VECTOR = 4,
    MAX_OWN_BINS = 8,
    LEVEL_BITS = 18, /* of a distance, to scale it to a bin in 32 bits */
    CROWD = 32,      /* in one bin: knots cost less than ranking these */
    HOPELESS = 512,  /* and the network less than these */
    PLACE_BITS = 16, /* of a spot */
    HELD_REGISTERS = 48,
    SMALL_ARRAYS_BYTES = 1536
};

struct block_shape fit_bin_sort(struct block_shape shape, const accy_key *key, uint32_t shared_bytes,
                                uint32_t more_each) {
    uint32_t entry_bytes = accy_type_size(code_type(key)) + 4;
    uint32_t room = shared_bytes - SMALL_ARRAYS_BYTES - shape.threads * shape.bins * 4;
    uint32_t fitting = room / (shape.threads * (entry_bytes + 2 + more_each));
    shape.items = (uint32_t)min_u64(min_u64(shape.items, fitting), HELD_REGISTERS / (entry_bytes / 4 + 1));
    return shape;
}

struct sorter sorter_begin(accy_builder *b, const accy_key *key, struct block_shape shape, accy_val length) {
    struct sorter s = {b, key, shape.threads, shape.items, shape.bins, length};
    s.placed = shared_entries(b, "placed", code_type(key) == ACCY_U64, capacity_of(shape) + RANKED_AT_ONCE);
    s.bins = accy_shared(b, "bins", ACCY_U32, s.threads * s.own_bins + 1);
    s.bin_of = accy_shared(b, "bin_of", ACCY_U16, capacity_of(shape));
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

void hold_codes(struct sorter *s, const accy_val *codes) {
    hold_entries(s, s->length);
    s->codes = codes;
}

bool next_held(const struct sorter *s, struct held *it) {
    accy_builder *b = s->b;
    if (it->item == s->items) {
        while (it->item--)
            accy_end_at(b, ACCY_HERE);
        return false;
    }
    if (!it->item)
        it->thread = s->items > MAX_HELD / 2 ? renewed_thread(b) : accy_thread(b);
    accy_guard_begin_at(b, ACCY_HERE, has_slot(b, it->thread, it->item, s->count), NULL, 0);
    it->slot = accy_add(b, it->thread, it->item * s->threads);
    return true;
}

/* A code is renewed too, or ptxas would keep it in a pair of registers, ready for its position. */
static struct entry held_entry(const struct sorter *s, struct held it) {
    accy_builder *b = s->b;
    if (!s->codes)
        return get_entry(b, s->held[it.item]);
    accy_val code = s->codes[it.item];
    if (!s->placed.wide)
        code = accy_xor(b, code, accy_xor(b, it.thread, accy_thread(b)));
    return make_entry(b, code, it.slot);
}

void clear_bins(const struct sorter *s) {
    for (uint32_t i = 0; i < s->own_bins; i += VECTOR)
        store_zeros(s->b, s->bins, accy_fma(s->b, accy_thread(s->b), VECTOR, i * s->threads));
}

accy_val claim_spots(const struct sorter *s, accy_val bin, uint32_t count) {
    return accy_fma(s->b, bin, 1 << PLACE_BITS, accy_atomic(s->b, ACCY_ATOMIC_ADD, s->bins, bin, count));
}

void place_entries(const struct sorter *s, bool for_ranking) {
    accy_builder *b = s->b;
    accy_val own = accy_slice(b, s->bins, accy_mul(b, accy_thread(b), s->own_bins)), sum = accy_u32(b, 0);
    accy_val counts[MAX_OWN_BINS], firsts[MAX_OWN_BINS];
    for (uint32_t i = 0; i < s->own_bins; i++) {
        if (i % VECTOR == 0)
            accy_load_vector(b, own, i, counts + i, VECTOR, ACCY_PLAIN);
        sum = accy_add(b, sum, counts[i]);
    }
    firsts[0] = block_exclusive_sum(b, sum, accy_shared(b, "warp_sums", ACCY_U32, WARP_SIZE), NULL);
    for (uint32_t i = 1; i < s->own_bins; i++)
        firsts[i] = accy_add(b, firsts[i - 1], counts[i - 1]);
    for (uint32_t i = 0; i < s->own_bins; i += VECTOR)
        accy_store_vector(b, own, i, firsts + i, VECTOR);
    ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), RANKED_AT_ONCE)) {
        store_entry(b, s->placed, accy_add(b, s->count, accy_thread(b)), last_entry(b, s->placed.wide));
        ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
            accy_store(b, s->bins, s->threads * s->own_bins, s->count);
        }
    }
    accy_barrier(b);
    EACH_HELD (s, it) {
        accy_val spot = accy_get(b, s->spots[it.item]), bin = accy_shr(b, spot, PLACE_BITS);
        accy_val slot = accy_add(b, accy_load(b, s->bins, bin), accy_and(b, spot, (1 << PLACE_BITS) - 1));
        store_entry(b, s->placed, slot, held_entry(s, it));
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
    struct entries of_warps = shared_entries(b, "warp_bounds", s->placed.wide, 2 * s->threads / WARP_SIZE);
    accy_var codes[2], positions[2];
    for (uint32_t end = 0; end < 2; end++) {
        codes[end] = accy_variable(b, accy_const(b, code_type(s->key), end ? 0 : UINT64_MAX));
        positions[end] =
            accy_variable(b, s->codes ? accy_mul(b, s->length, end) : accy_u32(b, end ? 0 : UINT32_MAX));
    }
    EACH_HELD (s, it) {
        struct entry entry = held_entry(s, it);
        for (uint32_t end = 0; end < 2; end++) {
            accy_op op = end ? ACCY_OP_MAX : ACCY_OP_MIN;
            accy_set(b, codes[end], accy_op2(b, op, accy_get(b, codes[end]), entry_code(b, entry)));
            if (!s->codes)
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

/* What takes a u64 up to `most` to its top `bits`. */
static accy_val shift_for(accy_builder *b, accy_val most, uint32_t bits) {
    return accy_sub(b, 64 - bits, accy_min(b, accy_leading_zeros(b, most), 64 - bits));
}

static accy_val top_of(accy_builder *b, accy_val x, accy_val shift) {
    return accy_cast(b, ACCY_U32, accy_shr(b, x, shift));
}

/* The upper 32 bits of a float's code, and its exponent in them. */
static accy_val float_top(const struct sorter *s, struct entry entry) {
    accy_val code = entry_code(s->b, entry);
    return entry.wide ? top_of(s->b, code, accy_u32(s->b, 32)) : accy_shl(s->b, code, 32 - code_bits(s->key));
}

static uint32_t top_fraction_bits(const accy_key *key) {
    return fraction_bits(key->function_type) + 32 - code_bits(key);
}

/* The float in fixed point, at the scale of the greatest magnitude. It never falls as the code rises. */
static accy_val fixed_point(const struct sorter *s, accy_val top, accy_val greatest) {
    accy_builder *b = s->b;
    uint32_t fraction = top_fraction_bits(s->key);
    accy_val positive = accy_bitcast(b, ACCY_U32, accy_shr(b, accy_bitcast(b, ACCY_I32, top), 31));
    accy_val magnitude = accy_and(b, accy_xor(b, top, accy_not(b, positive)), INT32_MAX);
    accy_val digits = accy_or(b, accy_and(b, magnitude, (1u << fraction) - 1), 1u << fraction);
    accy_val lower = accy_sub(b, accy_shr(b, greatest, fraction), accy_shr(b, magnitude, fraction));
    return accy_xor(b, accy_shr(b, digits, lower), accy_not(b, positive));
}

/* Like `distance`, but between the floats themselves. */
static accy_val float_distance(const struct sorter *s, struct entry entry, struct entry low,
                               struct entry high) {
    accy_builder *b = s->b;
    accy_val greatest =
        accy_sub(b, accy_max(b, accy_not(b, float_top(s, low)), float_top(s, high)), 1u << 31);
    accy_val own = fixed_point(s, float_top(s, entry), greatest);
    return accy_cast(b, ACCY_U64, accy_sub(b, own, fixed_point(s, float_top(s, low), greatest)));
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

typedef accy_val (*measure)(const struct sorter *s, struct entry entry, struct entry low, struct entry high);

static void count_by(const struct sorter *s, measure from_low, const struct entry bounds[2],
                     accy_var all_spots) {
    accy_builder *b = s->b;
    accy_val most = from_low(s, bounds[1], bounds[0], bounds[1]), shift = shift_for(b, most, LEVEL_BITS);
    accy_val scale =
        accy_div(b, s->threads * s->own_bins << LEVEL_BITS, accy_add(b, top_of(b, most, shift), 1));
    EACH_HELD (s, it) {
        accy_val level = top_of(b, from_low(s, held_entry(s, it), bounds[0], bounds[1]), shift);
        claim_for(s, it.item, accy_shr(b, accy_mul(b, level, scale), LEVEL_BITS), all_spots);
    }
}

/* Floats that span several powers of two are seldom even in their codes, so those go by their values. */
static accy_val count_evenly(const struct sorter *s, const struct entry bounds[2]) {
    accy_builder *b = s->b;
    accy_type type = s->key->function_type;
    accy_var all_spots = accy_variable(b, 0);
    if (type_in(type, FLOATS | NARROW_FLOATS) && code_bits(s->key) == 8 * accy_type_size(type)) {
        accy_val spread = accy_sub(b, float_top(s, bounds[1]), float_top(s, bounds[0]));
        ACCY_GUARD_DO (b, accy_ge(b, spread, 4u << top_fraction_bits(s->key))) {
            count_by(s, float_distance, bounds, all_spots);
            accy_else(b);
            count_by(s, distance, bounds, all_spots);
        }
    } else {
        count_by(s, distance, bounds, all_spots);
    }
    return some_bin_exceeds(b, all_spots, CROWD);
}

/* About one for 64 entries, in a block that is mostly full or a quarter full. Ties around a knot share a bin,
 * so fewer would leave larger crowds. */
static uint32_t knot_count(const struct sorter *s) {
    return 1u << log2_of((uint32_t)max_u64(s->threads / (s->own_bins == MAX_OWN_BINS ? 4 : 16), WARP_SIZE));
}

/* Sorts evenly spaced entries by counting, into the place of the bins. The bounds stand for the least, and
 * follow the greatest. */
static struct entries sort_knots(const struct sorter *s, const struct entry bounds[2]) {
    accy_builder *b = s->b;
    uint32_t count = knot_count(s);
    struct entries knots = {{accy_view(b, s->bins, ACCY_U64), accy_slice(b, s->bins, 4 * (count + 1))},
                            s->placed.wide};
    struct entries drawn = entries_from(b, knots, accy_u32(b, count + 1));
    EACH_HELD (s, it) {
        store_entry(b, s->placed, it.slot, held_entry(s, it));
    }
    accy_barrier(b);
    ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), count)) {
        accy_val slot = accy_div(b, accy_mul(b, accy_thread(b), s->count), count);
        store_entry(b, drawn, accy_thread(b), load_entry(b, s->placed, slot));
    }
    accy_barrier(b);
    ACCY_FOLD (b, knot, warp_index(b), count, s->threads / WARP_SIZE, NULL, 0) {
        struct entry own = load_entry(b, drawn, knot);
        accy_val rank = accy_u32(b, 0);
        for (uint32_t i = 0; i < count; i += WARP_SIZE) {
            struct entry other = load_entry(b, entries_from(b, drawn, accy_lane(b)), accy_u32(b, i));
            rank = accy_add(b, rank, accy_cast(b, ACCY_U32, entry_before(b, other, own)));
        }
        rank = accy_warp_sum(b, rank);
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

/* The search is a loop over shared memory, since it is rare, and slow to compile unrolled. */
static accy_val count_between_knots(const struct sorter *s, const struct entry bounds[2]) {
    accy_builder *b = s->b;
    uint32_t bits = log2_of(s->threads * s->own_bins / knot_count(s));
    struct entries knots = sort_knots(s, bounds);
    EACH_PLACED (s, slot) {
        struct entry entry = load_entry(b, s->placed, slot);
        accy_val knot = accy_u32(b, 0);
        for (uint32_t step = knot_count(s) / 2; step; step /= 2) {
            struct entry probe = load_entry(b, entries_from(b, knots, knot), accy_u32(b, step));
            knot = accy_select(b, entry_before(b, entry, probe), knot, accy_add(b, knot, step));
        }
        struct entry low = load_entry(b, knots, knot);
        struct entry high = load_entry(b, entries_from(b, knots, knot), accy_u32(b, 1));
        accy_val shift = shift_for(b, distance(s, high, low, high), bits);
        accy_store(b, s->bin_of, slot,
                   accy_fma(b, knot, 1u << bits, top_of(b, distance(s, entry, low, high), shift)));
    }
    accy_barrier(b);
    clear_bins(s);
    accy_barrier(b);
    accy_var all_spots = accy_variable(b, 0);
    EACH_HELD (s, it) {
        claim_for(s, it.item, accy_load(b, s->bin_of, it.slot), all_spots);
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

void group_entries(struct sorter *s) {
    accy_builder *b = s->b;
    struct entry bounds[2];
    clear_bins(s);
    find_bounds(s, bounds);
    accy_val crowded = count_evenly(s, bounds);
    crowded = accy_and(b, crowded, accy_ge(b, s->count, knot_count(s)));
    ACCY_GUARD_WITH (b, crowded, &crowded, 1) {
        crowded = count_between_knots(s, bounds);
    }
    place_entries(s, true);
    ACCY_GUARD_DO (b, crowded) {
        bitonic_sort(b, s->count, order_entries, &s->placed);
    }
    s->in_order = crowded;
}

accy_val rank_in_bin(accy_builder *b, struct entries among, accy_val first, accy_val end,
                     struct entry entry) {
    enum { NEXT, RANK, PAIR = 2 };
    accy_val carried[] = {accy_and(b, first, ~1u), accy_and(b, first, ~1u)};
    ACCY_LOOP (b, carried, COUNT(carried)) {
        struct entries next = entries_from(b, among, carried[NEXT]);
        accy_val parts[2][RANKED_AT_ONCE] = {{{0}}};
        for (uint32_t i = 0; i < RANKED_AT_ONCE; i += PAIR) {
            EACH_PART (among, part)
                accy_load_vector(b, next.parts[part], i, parts[part] + i, PAIR, ACCY_PLAIN);
        }
        for (uint32_t i = 0; i < RANKED_AT_ONCE; i++) {
            struct entry other = {{parts[0][i], parts[1][i]}, among.wide};
            ACCY_GUARD_WITH (b, entry_before(b, other, entry), &carried[RANK], 1) {
                carried[RANK] = accy_add(b, carried[RANK], 1);
            }
        }
        carried[NEXT] = accy_add(b, carried[NEXT], RANKED_AT_ONCE);
        accy_while(b, accy_lt(b, carried[NEXT], end));
    }
    return carried[RANK];
}

struct entry rank_entry(const struct sorter *s, accy_val slot, accy_val *rank) {
    accy_builder *b = s->b;
    struct entry entry = load_entry(b, s->placed, slot);
    *rank = slot;
    ACCY_GUARD_WITH (b, accy_not(b, s->in_order), rank, 1) {
        accy_val bin = accy_slice(b, s->bins, accy_load(b, s->bin_of, slot));
        accy_val first = accy_load(b, bin, 0), end = accy_load(b, bin, 1);
        *rank = rank_in_bin(b, s->placed, first, end, entry);
    }
    return entry;
}
