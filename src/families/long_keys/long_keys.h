/* Problems with strings or 128-bit keys.
 *
 * One flat column is sorted by each element's leading word, and the ties are then settled by comparing. In
 * any other problem each such column is first replaced by its ranks, which the other families take as u32
 * keys. */
#ifndef ACCY_LONG_KEYS_H
#define ACCY_LONG_KEYS_H

#include "families/blocks/long_key.h"
#include "families/families.h"

/* Up to this many elements with one word are settled by comparing each with all the others. */
enum { SMALL_TIE = 16 };
/* A member of a larger tie, for the merge sort: the two halves of its word, and its position. */
enum { MEMBER_FIELDS = 3 };

/* Their instance's problem is a flat sort of the one long key, whose `index_type` is that of `settled`. */
extern const accy_family long_skip_family, long_alphabet_family, long_words_family, long_settle_family,
    long_pack_family, long_unpack_family, long_heads_family, long_ranks_family, long_restore_family;

static inline struct long_key long_key_of(const accy_problem *problem) {
    return (struct long_key){problem->keys->type, problem->keys->descending, problem->keys->nulls};
}

#endif
