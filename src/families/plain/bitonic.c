/* One block's bitonic network in shared memory, and the three families made of it. */
#include "families/plain/plain.h"

/* By key, and for pairs then by value. */
static accy_val comes_before(accy_builder *b, const accy_val *x, const accy_val *y, uint32_t count) {
    accy_val less = accy_lt(b, x[0], y[0]);
    return count == 1 ? less : accy_or(b, less, accy_and(b, accy_eq(b, x[0], y[0]), accy_lt(b, x[1], y[1])));
}

/* The lower thread of each two that are `distance` apart orders both elements. Runs of `run` elements
 * ascend and descend in turn, so that two of them make one bitonic sequence. */
static void exchange(accy_builder *b, const accy_val *tiles, uint32_t count, uint32_t run,
                     uint32_t distance) {
    accy_val lower = accy_thread(b), upper = accy_or(b, lower, distance);
    ACCY_GUARD_DO (b, accy_ne(b, lower, upper)) {
        accy_val x[2] = {0}, y[2] = {0};
        for (uint32_t i = 0; i < count; i++) {
            x[i] = accy_load(b, tiles[i], lower);
            y[i] = accy_load(b, tiles[i], upper);
        }
        accy_val descends = accy_ne(b, accy_and(b, lower, run), 0);
        accy_val swaps = accy_xor(b, comes_before(b, y, x, count), descends);
        for (uint32_t i = 0; i < count; i++) {
            accy_store(b, tiles[i], lower, accy_select(b, swaps, y[i], x[i]));
            accy_store(b, tiles[i], upper, accy_select(b, swaps, x[i], y[i]));
        }
    }
    accy_barrier(b);
}

/* Writes the first k elements, or all for a k of 0. Every load comes first, so it can work in place. */
static void sort_block(accy_builder *b, const accy_instance *instance, bool pairs) {
    struct columns columns = declare_columns(b, pairs);
    struct element element = own_element(b);
    accy_val tiles[2] = {0}, thread = accy_thread(b);
    for (uint32_t i = 0; i < columns.count; i++) {
        tiles[i] = accy_shared(b, i ? "value_tile" : "key_tile", ACCY_I32, instance->threads);
        accy_store(b, tiles[i], thread, load_element(b, columns.src[i], element, INT32_MAX));
    }
    accy_barrier(b);
    for (uint32_t run = 2; run <= instance->threads; run *= 2)
        for (uint32_t distance = run / 2; distance; distance /= 2)
            exchange(b, tiles, columns.count, run, distance);
    ACCY_GUARD_DO (b, instance->k ? accy_lt(b, thread, instance->k) : element.inside) {
        for (uint32_t i = 0; i < columns.count; i++)
            accy_store(b, columns.dst[i], thread, accy_load(b, tiles[i], thread));
    }
}

static void keys_body(accy_builder *b, const accy_instance *instance) {
    sort_block(b, instance, false);
}

static void pairs_body(accy_builder *b, const accy_instance *instance) {
    sort_block(b, instance, true);
}

#define BITONIC_FAMILY(name, summary, body, takes) \
    { \
        sizeof(accy_family), 1, "sort", name, summary, body, "extent", \
            .max_blocks = 1, .flags = ACCY_POWER_OF_TWO | (takes), .type = ACCY_I32 \
    }

const accy_family bitonic_block_family =
    BITONIC_FAMILY("bitonic_block", "one block sorts its keys", keys_body, 0);
const accy_family top_k_block_family =
    BITONIC_FAMILY("top_k_block", "one block's k smallest keys, ascending", keys_body, ACCY_TAKES_K);
const accy_family top_k_block_pairs_family = BITONIC_FAMILY(
    "top_k_block_pairs", "one block's k smallest pairs, by key and then by value", pairs_body, ACCY_TAKES_K);
