/* Kernels that read a sort's inputs through a permutation.
 *
 * Their own arrays are dense: `total` elements, with rows n apart. `order` holds for each the position in
 * its row of the element that goes there. For segments, `places` holds each element's own position in its
 * segment, or all ones between segments. */
#ifndef ACCY_GATHER_H
#define ACCY_GATHER_H

#include "families/blocks/compound.h"
#include "families/families.h"

/* The settings of the three families. */
struct gather {
    accy_type position_type; /* of `order` and `places` */
    uint32_t permutes;       /* else the order is the input's */
    struct word word;        /* for gather_words */
    accy_type unit;          /* for gather_column: an element is `width` of these */
    uint32_t width;
};

/* Write `words`; `to` from `from`, whose rows are `stride` and `out_stride` apart; and `indices`. */
extern const accy_family gather_words_family, gather_column_family, write_indices_family;

extern const struct structure multi_key_structure;

#endif
