/* Segments are sorted by classes: a class holds those whose lengths round up to the same power of two. */
#ifndef ACCY_CLASSES_H
#define ACCY_CLASSES_H

#include "families/sort/on_chip/network.h"

/* The least class has runs of a thread's items, so a tile has at most one segment for each thread. */
enum { LEAST_CLASS_BITS = TILE_ITEM_BITS, CLASSES = TILE_BITS - LEAST_CLASS_BITS + 1 };

/* classify_segments runs twice. It counts each class in `class_sizes`; and then it lists the segments by
 * class in `members`, and counts again in `class_sizes + CLASSES`. */
struct classifying {
    bool lists, longer_is_error;
};

/* The bits of the shortest run that holds this u64 length, which is at most a tile's. */
static inline accy_val run_bits(accy_builder *b, accy_val length, uint32_t least) {
    accy_val last = accy_sub(b, accy_max(b, accy_cast(b, ACCY_U32, length), 1u << least), 1);
    return accy_sub(b, 32, accy_leading_zeros(b, last));
}

#endif
