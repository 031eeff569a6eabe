/* Merging two sorted runs by the merge path: each thread finds where its results begin in both, and merges
 * from there by itself. The order is the problem's comparator, or else its key's. Ties go to the first run.
 */
#ifndef ACCY_MERGE_PATH_H
#define ACCY_MERGE_PATH_H

#include "families/blocks/codec.h"
#include "families/blocks/long_key.h"

struct order {
    const accy_problem *problem;
    struct long_key ties; /* with a type, it orders keys that tie: their last field is a position in it */
};

/* Whether x comes strictly before y. */
accy_val comes_before(accy_builder *b, struct order order, struct raw_key x, struct raw_key y);
struct raw_key select_key(accy_builder *b, const accy_key *key, accy_val condition, struct raw_key x,
                          struct raw_key y);

/* How many of the first `diagonal` results come from the first run, of two buffers of raw keys. The diagonal
 * and the lengths have one unsigned type. Whatever the keys, the answer leaves neither run. */
accy_val merge_split(accy_builder *b, struct order order, const accy_val runs[2], const accy_val lengths[2],
                     accy_val diagonal, accy_ordering ordering);

/* A thread's two heads in one shared array of raw keys. Places and ends are u32 offsets in bytes. */
struct heads {
    accy_val bytes, place[2], end[2];
    struct raw_key key[2];
};
/* `first` and `end` count elements. A head may rest on the element after its run, and the first one moves on
 * once both runs are spent, so those elements must hold keys too. */
struct heads start_heads(accy_builder *b, const accy_key *key, accy_val keys, const accy_val first[2],
                         const accy_val end[2]);
/* Takes the next result, and gives the element where it lay. */
struct raw_key take_head(accy_builder *b, struct order order, struct heads *heads, accy_val *from);

#endif
