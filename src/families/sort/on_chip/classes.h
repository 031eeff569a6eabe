/* Segments are sorted by classes of length. Tiny ones need no list. The network has a class for each power of
 * two, and the longer ones a class for each shape of block. */
#ifndef ACCY_CLASSES_H
#define ACCY_CLASSES_H

#include "families/sort/on_chip/network.h"

enum {
    ROW_BINS = 8, /* of a thread, in the long classes */
    TINY_BITS = 4,
    LONGEST_TINY = 1 << TINY_BITS,
    LEAST_CLASS_BITS = TINY_BITS + 1,
    NETWORK_CLASSES = TILE_BITS - TINY_BITS,
    LONG_CLASSES = 2,
    CLASSES = NETWORK_CLASSES + LONG_CLASSES
};

/* sort_tiny_segments counts each class in `class_sizes`. Then list_segments lists the segments by class in
 * `members`, and counts again in `class_sizes + CLASSES`. */
struct classes {
    uint32_t longest[1 + LONG_CLASSES]; /* for the network, and in each long class */
    uint32_t longer_is_error;
};

/* A small input is not listed: one shape of block looks through it for the segments that are not tiny. Since
 * each of those takes the whole block, more count as tiny. */
enum { LONGEST_UNLISTED_TINY = 64, TINY_THREADS = 256 };
static inline accy_val is_listed(accy_builder *b) {
    return accy_ne(b, accy_param(b, "listed", ACCY_U32, ACCY_SCALAR), 0);
}

/* CLASSES for a length, a u64, that is tiny or too long. */
accy_val class_of(accy_builder *b, const struct classes *classes, accy_val length);
/* The size of a class, as a u64, and where its members start. */
accy_val class_size(accy_builder *b, uint32_t class, accy_val *first);

/* The bits of the shortest run that holds this u64 length, which is at most a tile's. */
static inline accy_val run_bits(accy_builder *b, accy_val length, uint32_t least) {
    accy_val last = accy_sub(b, accy_max(b, accy_cast(b, ACCY_U32, length), 1u << least), 1);
    return accy_sub(b, 32, accy_leading_zeros(b, last));
}

#endif
