/* The whole device searches a row for the element at a rank. A sample suggests the first window. Each pass
 * counts the scores before the window and those in its buckets, and its last block narrows it, or moves it if
 * the sample misled. Once few scores are inside, a pass lists them too. One block then settles the search
 * among those, or among scores that all tie. That mostly takes two passes, and the others leave at once. */
#ifndef ACCY_SEARCH_H
#define ACCY_SEARCH_H

#include "families/topk/topk.h"

enum {
    SEARCH_THREADS = 256,
    SEARCH_ITEMS = 8,
    SEARCH_TILE = SEARCH_THREADS * SEARCH_ITEMS,
    LEAST_PART_TILES = 2,
    BUCKET_BITS = 11,
    BUCKETS = 1 << BUCKET_BITS,
    MOST_SEARCHES = 4
};

/* 2^32 over the golden ratio: its multiples spread evenly, and in no order that an input is likely to share.
 */
#define GOLDEN_RATIO 0x9e3779b9u

/* The ranks of a row that share their passes. */
static inline uint32_t searches_at_once(const accy_problem *problem) {
    return problem->operation == ACCY_NTH && score_words(problem) <= 2 ? MOST_SEARCHES : 1;
}

/* A search is an array of u64. It starts with the census, which is zero before each pass. */
enum {
    BEFORE = BUCKETS, /* how many scores come before the window */
    INSIDE,
    BOX /* the greatest of each word inside, and then of each complement */
};
/* After the census. */
enum {
    ARRIVALS, /* the parts that have added their counts, in a row's first search */
    STAGE,
    WANTED,     /* its place in the row's order, from 1 */
    WITHIN,     /* and in the window's */
    SIZE,       /* of the window */
    CANDIDATES, /* how many are listed, each as its score, its part and its offset in that */
    WINDOW      /* the low end, then the high one; a top-k leaves its last winner here, like a candidate */
};
enum search_stage { COUNTING, LISTING, FOUND_LISTED, FOUND_TIED, NOT_WANTED };

static inline uint32_t census_cells(const accy_problem *problem) {
    return BOX + 2 * score_words(problem);
}
static inline uint32_t search_cells(const accy_problem *problem) {
    return census_cells(problem) + WINDOW + 2 * score_words(problem) + 2;
}

struct search {
    const accy_problem *problem;
    accy_val number, census, state; /* the number is a u64: the seat's first search, and so many more */
};
struct search search_at(accy_builder *b, const accy_problem *problem, accy_val number, accy_access access);
accy_val search_stage(accy_builder *b, const struct search *search);
struct window search_window(accy_builder *b, const struct search *search);
/* The searches share `candidates` equally. Gives one's room, which is below 2^31, and its list. */
accy_val candidate_room(accy_builder *b, const accy_instance *instance);
accy_val candidates_of(accy_builder *b, const accy_instance *instance, const struct search *search,
                       accy_access access);

/* Parts are runs of whole tiles; those past the row's end are not used. */
struct part {
    accy_val start, size, used; /* a u64 position, and two u32 */
};
struct part part_of(accy_builder *b, const accy_instance *instance, const struct top_row *row,
                    accy_val number);
/* Two u32 for each part, from the search's last pass: its scores before the window, and inside it. Settling a
 * top-k turns the first into its winners. */
accy_val tallies_of(accy_builder *b, const accy_instance *instance, const struct search *search,
                    accy_access access);

/* A thread's elements of a tile. A warp has neighbouring ones, 32 at a time. */
struct tile {
    struct score scores[SEARCH_ITEMS];
    accy_val offsets[SEARCH_ITEMS], present[SEARCH_ITEMS];
};
void load_search_tile(accy_builder *b, const accy_problem *problem, const struct top_row *row,
                      const struct part *part, accy_val first, struct tile *tile);

#endif
