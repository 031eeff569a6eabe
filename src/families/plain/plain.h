/* The plain families: one element for each thread, i32 keys and f32 counts. */
#ifndef ACCY_PLAIN_H
#define ACCY_PLAIN_H

#include "families/families.h"

enum {
    PLAIN_MAX_BLOCKS = MAX_THREADS, /* so that one block can scan their totals */
    PLAIN_KEY_BITS = 32,
    PLAIN_DIGIT_BITS = 4,
    PLAIN_DIGITS = 1 << PLAIN_DIGIT_BITS
};

extern const accy_family radix_split_flags_family, radix_split_scatter_family, radix_digit_histogram_family,
    radix_digit_rank_scatter_family, radix_digit_rank_scatter_pairs_family;
extern const accy_family bitonic_block_family, top_k_block_family, top_k_block_pairs_family;
extern const accy_family device_scan_block_scan_family, prefix_sum_family, device_scan_add_base_family;

extern const struct structure radix_split_structure, radix_digit_structure, bitonic_block_structure;

/* One stable partition by some bits of the key: count, scan the counts, scatter. */
struct radix_pass {
    const char *name, *summary;
    const char *structure; /* the whole sort that repeats it */
    const accy_family *count, *scatter;
    uint32_t bits;
    bool pairs;
    /* The scalars after the extent: the lowest of the bits, and what the digit is xored with. */
    const char *position, *flip;
};
/* NULL past the last. */
const struct radix_pass *radix_pass_at(uint32_t index);
const struct radix_pass *radix_pass_find(const char *name);

/* Inverting the last digit's top bit puts negative keys first. */
static inline uint32_t last_position(const struct radix_pass *pass) {
    return PLAIN_KEY_BITS - pass->bits;
}
static inline uint32_t last_flip(const struct radix_pass *pass) {
    return 1u << (pass->bits - 1);
}

/* ---- In a kernel ---- */

/* An i32 parameter, which its bounds keep from being negative, as a u32. */
static inline accy_val plain_scalar(accy_builder *b, const char *name) {
    return accy_bitcast(b, ACCY_U32, accy_param(b, name, ACCY_I32, ACCY_SCALAR));
}

/* Keys, and for pairs their values. */
struct columns {
    accy_val dst[2], src[2];
    uint32_t count;
};

static inline struct columns declare_columns(accy_builder *b, bool pairs) {
    struct columns columns = {.count = pairs ? 2 : 1};
    for (uint32_t i = 0; i < columns.count; i++)
        columns.dst[i] = accy_param(b, i ? "dst_values" : "dst", ACCY_I32, ACCY_WRITE);
    for (uint32_t i = 0; i < columns.count; i++)
        columns.src[i] = accy_param(b, i ? "values" : "keys", ACCY_I32, ACCY_READ);
    return columns;
}

/* The thread's element, and whether it lies within the extent. */
struct element {
    accy_val index, inside;
};

static inline struct element own_element(accy_builder *b) {
    accy_val index = accy_fma(b, accy_block(b), accy_builder_threads(b), accy_thread(b));
    return (struct element){index, accy_lt(b, index, plain_scalar(b, "extent"))};
}

/* Past the extent, the value with the bits of `padding`. */
static inline accy_val load_element(accy_builder *b, accy_val buffer, struct element element,
                                    uint64_t padding) {
    accy_val value = accy_const(b, accy_type_of(b, buffer), padding);
    ACCY_GUARD_WITH (b, element.inside, &value, 1) {
        value = accy_load(b, buffer, element.index);
    }
    return value;
}

#endif
