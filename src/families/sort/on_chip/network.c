/* A bitonic network on 32-bit words, for which a comparator is just a minimum and a maximum. */
#include "families/sort/on_chip/network.h"

enum { WARP_BITS = 5, VECTOR = 4 };

/* With these gaps no step has a bank conflict. The place of x | y is the sum of theirs if they share no
 * bit, so an item's part of an address is a constant. */
static accy_val word_place(accy_builder *b, accy_val slot) {
    accy_val gaps = accy_add(b, accy_shr(b, slot, 5), accy_shl(b, accy_shr(b, slot, 8), 2));
    return accy_add(b, slot, accy_mul(b, gaps, VECTOR));
}
enum { WORD_PLACES = TILE_SLOTS + TILE_SLOTS / 8 + TILE_SLOTS / 16 };

accy_val word_at(accy_builder *b, accy_val thread_part, uint32_t item_part) {
    accy_val words = accy_shared(b, "words", ACCY_U32, WORD_PLACES);
    return accy_slice(b, words,
                      accy_add(b, word_place(b, thread_part), word_place(b, accy_u32(b, item_part))));
}

/* Up to four stages of a merge, done in registers: a thread takes the 16 slots that differ in the four bits
 * from `low` on, and compares along the lowest `stages` of those. A merge starts by comparing each slot of
 * its lower half with the mirror image in the upper half, so that every comparator points the same way. */
struct step {
    uint32_t low, stages;
    bool mirrors;
};

static void transfer(accy_builder *b, struct step step, accy_val *words, bool stores) {
    uint32_t below = (uint32_t)low_bits(step.low), width = step.low ? 1 : VECTOR;
    accy_val thread = accy_thread(b);
    accy_val own =
        accy_or(b, accy_shl(b, accy_and(b, thread, ~below), TILE_ITEM_BITS), accy_and(b, thread, below));
    for (uint32_t i = 0; i < TILE_ITEMS; i += width) {
        bool mirrored = step.mirrors && (i >> (step.stages - 1) & 1);
        accy_val at = word_at(b, accy_xor(b, own, mirrored ? below : 0), i << step.low);
        if (stores)
            accy_store_vector(b, at, 0, words + i, width);
        else
            accy_load_vector(b, at, 0, words + i, width, ACCY_PLAIN);
    }
}

static void compare(accy_builder *b, struct step step, accy_val *words) {
    for (uint32_t stage = step.stages; stage--;) {
        uint32_t distance = step.mirrors && stage + 1 == step.stages ? (2u << stage) - 1 : 1u << stage;
        for (uint32_t i = 0; i < TILE_ITEMS; i++) {
            accy_val x = words[i], y = words[i ^ distance];
            if (i < (i ^ distance)) {
                words[i] = accy_min(b, x, y);
                words[i ^ distance] = accy_max(b, x, y);
            }
        }
    }
}

void load_neighbours(accy_builder *b, accy_val words[TILE_ITEMS]) {
    transfer(b, (struct step){0}, words, false);
}

/* Runs of up to 16 slots belong to one thread. */
static void sort_in_threads(accy_builder *b, accy_val bits) {
    accy_val words[TILE_ITEMS];
    load_neighbours(b, words);
    for (uint32_t size = 1; size <= TILE_ITEM_BITS; size++) {
        ACCY_GUARD_WITH (b, accy_ge(b, bits, size), words, TILE_ITEMS) {
            compare(b, (struct step){0, size, true}, words);
        }
    }
    transfer(b, (struct step){0}, words, true);
}

/* Merges sorted runs in pairs, into runs of 2^size slots. */
static void merge(accy_builder *b, uint32_t size) {
    bool crossed_warps = false;
    for (uint32_t high = size; high;) {
        uint32_t low = (high - 1) / TILE_ITEM_BITS * TILE_ITEM_BITS;
        struct step step = {low, high - low, high == size};
        accy_val words[TILE_ITEMS];
        if (crossed_warps || low > WARP_BITS)
            accy_barrier(b);
        else
            accy_warp_barrier(b);
        transfer(b, step, words, false);
        compare(b, step, words);
        transfer(b, step, words, true);
        crossed_warps = low > WARP_BITS;
        high = low;
    }
}

void sort_words(accy_builder *b, accy_val bits) {
    accy_barrier(b);
    sort_in_threads(b, bits);
    for (uint32_t size = TILE_ITEM_BITS + 1; size <= TILE_BITS; size++) {
        ACCY_GUARD_DO (b, accy_ge(b, bits, size)) {
            merge(b, size);
        }
    }
    accy_barrier(b);
}
