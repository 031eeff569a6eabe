/* The stable order of a tile's codes, from sorts of words. A word is a digit of the code above the slot's
 * place in its run.
 *
 * The top digit of the range that the codes cover nearly always decides. So the tile is sorted by that, and
 * the few ties are settled by exchanges between neighbours. Where those do not die down, it is sorted again
 * by every digit, from the lowest. */
#include "families/blocks/collective.h"
#include "families/sort/on_chip/network.h"

enum {
    WARPS = TILE_THREADS / WARP_SIZE,
    /* The exchanges that a round may make start at one for each slot and halve, so the last may make none. */
    EXCHANGE_ROUNDS = TILE_BITS + 2
};

struct runs {
    accy_val bits, place_mask, digit_bits;
    accy_val codes; /* shared, by their first slots, less the least of them */
};

/* The bits of x within a run's places, and of y above them. */
static accy_val with_place(accy_builder *b, const struct runs *runs, accy_val x, accy_val y) {
    return accy_logic3(b, (0xF0 & 0xCC) | (~0xF0 & 0xAA), runs->place_mask, x, y);
}

static void store_word(accy_builder *b, const struct runs *runs, uint32_t item, accy_val code,
                       accy_val shift) {
    accy_val digit = accy_cast(b, ACCY_U32, accy_shr(b, code, shift));
    accy_store(b, word_at(b, accy_thread(b), item * TILE_THREADS), 0,
               with_place(b, runs, tile_slot(b, item), accy_shl(b, digit, runs->bits)));
}

/* Where each item's word was before the sort. */
static void load_slots(accy_builder *b, const struct runs *runs, accy_val *slots) {
    for (uint32_t i = 0; i < TILE_ITEMS; i++) {
        accy_val word = accy_load(b, word_at(b, accy_thread(b), i * TILE_THREADS), 0);
        slots[i] = with_place(b, runs, word, tile_slot(b, i));
    }
}

/* The least of the tile's codes and, in `spread`, how far above it the others reach. Padding does not count.
 */
static accy_val code_range(accy_builder *b, const accy_val *codes, accy_val *spread) {
    accy_type type = accy_type_of(b, codes[0]);
    accy_val partial = accy_shared(b, "ranges", type, 2 * WARPS), top = accy_const(b, type, UINT64_MAX - 1);
    /* The least code, and the least distance below the top, which wraps for padding. */
    accy_val least[] = {codes[0], accy_sub(b, top, codes[0])};
    for (uint32_t i = 1; i < TILE_ITEMS; i++) {
        least[0] = accy_min(b, least[0], codes[i]);
        least[1] = accy_min(b, least[1], accy_sub(b, top, codes[i]));
    }
    for (uint32_t i = 0; i < COUNT(least); i++) {
        least[i] = least_of_lanes(b, least[i], WARP_SIZE);
        ACCY_GUARD_DO (b, accy_eq(b, accy_lane(b), 0)) {
            accy_store(b, partial, accy_add(b, warp_index(b), i * WARPS), least[i]);
        }
    }
    accy_barrier(b);
    for (uint32_t i = 0; i < COUNT(least); i++)
        least[i] = least_of_lanes(
            b, accy_load(b, partial, accy_add(b, accy_and(b, accy_lane(b), WARPS - 1), i * WARPS)),
            WARP_SIZE);
    *spread = accy_sub(b, accy_sub(b, top, least[1]), least[0]);
    return least[0];
}

/* Where the top digit starts. Only padding gets a digit of all ones, so its ties need no look. */
static accy_val top_shift(accy_builder *b, const struct runs *runs, accy_val spread) {
    accy_val width = accy_sub(b, 8 * accy_type_size(accy_type_of(b, spread)), accy_leading_zeros(b, spread));
    accy_val shift = accy_sub(b, accy_max(b, width, runs->digit_bits), runs->digit_bits);
    accy_val digit = accy_cast(b, ACCY_U32, accy_shr(b, spread, shift));
    return accy_add(b, shift, accy_cast(b, ACCY_U32, accy_eq(b, digit, accy_shr(b, UINT32_MAX, runs->bits))));
}

static accy_val first_neighbour(accy_builder *b) {
    return accy_mul(b, accy_thread(b), TILE_ITEMS);
}

/* Bit i tells whether the thread's i-th neighbour has the digit of the next slot. */
static accy_val find_ties(accy_builder *b, const struct runs *runs) {
    accy_val words[TILE_ITEMS + 1], ties = accy_u32(b, 0), digit_mask = accy_not(b, runs->place_mask);
    load_neighbours(b, words);
    accy_val next = accy_and(b, accy_add(b, first_neighbour(b), TILE_ITEMS), TILE_SLOTS - 1);
    words[TILE_ITEMS] = accy_load(b, word_at(b, next, 0), 0);
    for (uint32_t i = 0; i < TILE_ITEMS; i++) {
        accy_val same = accy_eq(b, accy_and(b, accy_xor(b, words[i], words[i + 1]), digit_mask), 0);
        ACCY_GUARD_WITH (b, accy_and(b, same, accy_lt(b, words[i], digit_mask)), &ties, 1) {
            ties = accy_or(b, ties, 1u << i);
        }
    }
    return ties;
}

/* Puts the words of this slot and the next in the order of their codes, and counts an exchange. */
static void order_pair(accy_builder *b, const struct runs *runs, accy_val slot, accy_val count) {
    accy_val next = accy_add(b, slot, 1);
    ACCY_GUARD_DO (b, accy_ne(b, accy_and(b, next, runs->place_mask), 0)) {
        accy_val at[] = {word_at(b, slot, 0), word_at(b, next, 0)}, words[2], codes[2];
        for (uint32_t i = 0; i < 2; i++) {
            words[i] = accy_load(b, at[i], 0);
            codes[i] = accy_load(b, runs->codes, with_place(b, runs, words[i], slot));
        }
        ACCY_GUARD_DO (b, accy_gt(b, codes[0], codes[1])) {
            accy_store(b, at[0], 0, words[1]);
            accy_store(b, at[1], 0, words[0]);
            accy_atomic(b, ACCY_ATOMIC_ADD, count, 0, 1);
        }
    }
}

static void order_pairs(accy_builder *b, const struct runs *runs, accy_val pairs, accy_val count) {
    ACCY_LOOP (b, &pairs, 1) {
        accy_while(b, accy_ne(b, pairs, 0));
        accy_val item = accy_sub(b, 31, accy_leading_zeros(b, pairs));
        order_pair(b, runs, accy_add(b, first_neighbour(b), item), count);
        pairs = accy_xor(b, pairs, accy_shl(b, accy_u32(b, 1), item));
    }
    accy_barrier(b);
}

/* An odd-even transposition sort among the words that tie. Tells whether it ran to its end. */
static accy_val settle_ties(accy_builder *b, const struct runs *runs) {
    accy_val counts = accy_shared(b, "exchanges", ACCY_U32, EXCHANGE_ROUNDS), ties = find_ties(b, runs);
    ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), EXCHANGE_ROUNDS)) {
        accy_store(b, counts, accy_thread(b), 0);
    }
    accy_barrier(b);
    accy_val exchanges = accy_u32(b, 0);
    ACCY_FOLD (b, round, 0, EXCHANGE_ROUNDS, 1, &exchanges, 1) {
        order_pairs(b, runs, accy_and(b, ties, 0x5555), accy_slice(b, counts, round));
        order_pairs(b, runs, accy_and(b, ties, 0xaaaa), accy_slice(b, counts, round));
        exchanges = accy_load(b, counts, round);
        accy_val allowed = accy_shr(b, TILE_SLOTS, round);
        accy_while(b, accy_and(b, accy_ne(b, exchanges, 0), accy_le(b, exchanges, allowed)));
    }
    return accy_eq(b, exchanges, 0);
}

/* Sorts the words of the top digit, and then, if need be, those of each digit from bit 0 up. */
static void sort_by_digits(accy_builder *b, const struct runs *runs, accy_val top, accy_val *sources) {
    accy_val earlier = accy_shared(b, "sources", ACCY_U16, TILE_SLOTS), carried[TILE_ITEMS + 1];
    for (uint32_t i = 0; i < COUNT(carried); i++)
        carried[i] = accy_u32(b, 0);
    ACCY_LOOP (b, carried, COUNT(carried)) {
        accy_val shift = carried[TILE_ITEMS], first = accy_eq(b, shift, 0);
        accy_val done =
            accy_select(b, first, accy_eq(b, top, 0), accy_ge(b, shift, accy_add(b, top, runs->digit_bits)));
        sort_words(b, runs->bits);
        ACCY_GUARD_WITH (b, accy_and(b, first, accy_not(b, done)), &done, 1) {
            done = settle_ties(b, runs);
        }
        load_slots(b, runs, carried);
        ACCY_GUARD_WITH (b, accy_not(b, first), carried, TILE_ITEMS) {
            for (uint32_t i = 0; i < TILE_ITEMS; i++)
                carried[i] = accy_load(b, earlier, carried[i]);
        }
        accy_while(b, accy_not(b, done));
        accy_barrier(b);
        for (uint32_t i = 0; i < TILE_ITEMS; i++) {
            store_word(b, runs, i, accy_load(b, runs->codes, carried[i]), shift);
            accy_store(b, earlier, tile_slot(b, i), carried[i]);
        }
        carried[TILE_ITEMS] = accy_add(b, shift, runs->digit_bits);
    }
    memcpy(sources, carried, TILE_ITEMS * sizeof *sources);
}

void order_tile(accy_builder *b, const accy_val codes[TILE_ITEMS], uint32_t code_bits, accy_val bits,
                accy_val scratch, accy_val sources[TILE_ITEMS]) {
    struct runs runs = {bits, accy_not(b, accy_shl(b, UINT32_MAX, bits)), accy_sub(b, 32, bits), scratch};
    if (code_bits + TILE_BITS <= 32) {
        for (uint32_t i = 0; i < TILE_ITEMS; i++)
            store_word(b, &runs, i, codes[i], accy_u32(b, 0));
        sort_words(b, bits);
        load_slots(b, &runs, sources);
        return;
    }
    accy_val spread, least = code_range(b, codes, &spread), top = top_shift(b, &runs, spread);
    accy_val padding = accy_const(b, accy_type_of(b, least), UINT64_MAX);
    for (uint32_t i = 0; i < TILE_ITEMS; i++) {
        accy_val code = accy_select(b, accy_eq(b, codes[i], padding), padding, accy_sub(b, codes[i], least));
        accy_store(b, scratch, tile_slot(b, i), code);
        store_word(b, &runs, i, code, top);
    }
    sort_by_digits(b, &runs, top, sources);
}
