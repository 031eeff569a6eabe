/* Onesweep: a least-significant-digit radix sort that reads and writes each key once for each 8-bit digit.
 *
 * It sorts spans: a flat array, rows, or the segments above some length. Spans are cut into tiles, which are
 * numbered through all spans. One histogram counts every digit and notes which digits vary. Then each pass
 * sorts by the next of those: a block draws a tile, ranks its keys, and looks back through the earlier
 * tiles' counts for where each digit's run goes.
 *
 * A hybrid sorts wide keys by their top digits alone, and then each bucket by itself: see buckets.c. */
#ifndef ACCY_RADIX_H
#define ACCY_RADIX_H

#include "families/blocks/codec.h"
#include "families/blocks/collective.h"
#include "families/sort/sort.h"

enum {
    DIGIT_BITS = 8,
    RADIX = 1 << DIGIT_BITS,
    MAX_DIGITS = 8,
    LEAST_TOP_DIGITS = 2,
    MAX_TOP_DIGITS = 4,
    MAX_TILE_ITEMS = 64,
    MAX_LOOK_BACK = 8,
    LEAST_TILE = 4096 /* to which a tile is shortened so that more blocks get one */
};

/* The u32 words of `control`, which is zero at the start. */
enum {
    CONTROL_LISTED = 0,   /* a u64: the listed spans above their tiles, 32 bits each */
    CONTROL_OVERFLOW = 2, /* the segments overlap, and have more tiles than there is room for */
    CONTROL_TOP = 3,      /* the digits that a hybrid sorts by first; 0 to sort by all */
    CONTROL_VARYING = 4,  /* a bit for each digit that varies within some span, and HAS_TWINS */
    CONTROL_VARYING_IN_BUCKETS = 5,
    CONTROL_WINDOWS = 6, /* in which a hybrid has pieces to finish */

    CONTROL_TILES = 8, /* these three are the latest histogram's struct tiling */
    CONTROL_TILE_LENGTH,
    CONTROL_ROW_TILES,
    CONTROL_TICKETS = 12, /* for each pass: the tiles that are drawn */
    CONTROL_DONE = 22,    /* and, if it is chained to the next, those that are stored */
    CONTROL_WORDS = 32,

    HAS_TWINS = 1 << MAX_DIGITS
};

/* A warp finds the lanes that share a digit by ballots, which load the integer pipe, or by masks, which load
 * shared memory. So many items in every MASK_PERIOD take masks. */
enum { MASK_PERIOD = 4 };

struct radix_settings {
    uint32_t tile, warp_share; /* the most elements in a pass's tile, and in one of its warps */
    uint32_t blocks;           /* that a multiprocessor should hold */
    uint32_t masked, look_back;
    uint32_t together;      /* the payload is staged with the keys, not after them */
    uint32_t runs;          /* a warp stores a digit's run, in whole lines */
    uint32_t ahead;         /* elements from a tile to the keys that it prefetches; 0 for no prefetch */
    uint32_t chained;       /* one launch runs several passes */
    uint32_t wide;          /* positions within a span are 64-bit */
    uint32_t wide_indices;  /* and so are indices on their way */
    uint32_t hybrid;        /* MAX_TOP_DIGITS passes on the top digits come first */
    uint32_t recount_up_to; /* the longest bucket that keeps no histogram */
    uint32_t ordered;       /* keep the input order even where it cannot be seen */
};

/* What the parts of a kernel share. */
struct radix {
    accy_builder *b;
    const accy_problem *problem;
    const accy_key *key;
    const struct radix_settings *settings;
    uint32_t threads, items, tile;
    accy_type position; /* u32 or u64 */
};
struct radix radix_begin(accy_builder *b, const accy_instance *instance);
accy_val control_words(const struct radix *r);

static inline uint32_t digit_count(const accy_key *key) {
    return (uint32_t)max_u64(ceil_div(code_bits(key), DIGIT_BITS), 1);
}
/* Passes come in pairs where they start from the output. The extra digit is 0 in every key. */
static inline uint32_t pass_count(const accy_problem *problem, const struct radix_settings *settings) {
    bool paired = (problem->flags & ACCY_IN_PLACE) || settings->hybrid;
    return (uint32_t)round_up(digit_count(problem->keys), paired ? 2 : 1);
}
/* Whether keys that tie so far may trade places, as long as the input has no twins. */
static inline bool order_can_be_free(const struct radix *r) {
    return !has_payload(r->problem) && code_is_whole(r->key) && !r->settings->ordered;
}

/* ---- tiles.c ---- */

struct tiling {
    accy_val tiles, length, row_tiles; /* u32: in all spans; a tile's elements; in each row */
    accy_val of_buckets;               /* the spans are a hybrid's large buckets */
};
/* The histogram chooses, and leaves its choice for the passes. */
struct tiling choose_tiling(const struct radix *r, accy_val of_buckets);
struct tiling chosen_tiling(const struct radix *r, accy_val of_buckets);

struct tile {
    accy_val span, number;   /* u32; the second is the tile's within the span */
    accy_val in, out, spare; /* u64: where the span starts in the inputs, outputs and spare copies */
    accy_val length;         /* of the span; this and `first` are positions */
    accy_val first;          /* the tile's place in it */
    accy_val count;          /* u32: its elements */
    accy_val is_last;
};
struct tile tile_at(const struct radix *r, const struct tiling *tiling, accy_val index);
/* The first tile of the problem's own first span. */
struct tile first_tile(const struct radix *r);
/* Adds a span to the list, if there is room, and gives its number. An entry is a segment's number, or a
 * bucket's length above its start. */
accy_val list_span(const struct radix *r, accy_val entry, accy_val length);
void onesweep_spans_body(accy_builder *b, const accy_instance *instance);

/* A warp holds consecutive elements, 32 to an item. This is the thread's element `item`. */
accy_val held_index(const struct radix *r, uint32_t item);
accy_val holds_item(const struct radix *r, accy_val count, uint32_t item);
accy_val warp_holds_any(const struct radix *r, accy_val count);
accy_val warp_holds_all(const struct radix *r, accy_val count);
/* The digit of a key's code at a u32 index. */
accy_val digit_of(const struct radix *r, accy_val code, accy_val index);

/* ---- histogram.c ---- */

accy_val histograms(const struct radix *r);
/* Whether the span has a histogram, and that: the counts of each digit in turn. */
accy_val keeps_histogram(const struct radix *r, const struct tiling *tiling, const struct tile *tile);
accy_val span_histogram(const struct radix *r, const struct tiling *tiling, const struct tile *tile);
/* The thread's word of the tile. Nothing looks back at a span's last tile, so it has none. */
accy_val look_back_word(const struct radix *r, const struct tile *tile, accy_val index);
/* A u32 for each listed bucket: not 0 if its keys differ. */
accy_val bucket_varies(const struct radix *r);
void onesweep_histogram_body(accy_builder *b, const accy_instance *instance);

/* ---- rank.c ----
 *
 * `counters` is shared, and has RADIX words for each warp. The first RADIX threads each look after a digit.
 */

void clear_counters(const struct radix *r, accy_val counters);
/* Turns the digit of each held key into a tag: its rank among the warp's keys with that digit, above the
 * digit. `freely` may be NULL. */
void rank_in_warp(const struct radix *r, accy_val counters, const accy_val *freely, accy_val *tags);
/* Passes a barrier, and gives the tile's count of the thread's digit, or 0. */
accy_val count_in_tile(const struct radix *r, accy_val counters);
/* Gives where the thread's digit starts in the tile. After a barrier, tags can be turned into places. */
accy_val place_digits(const struct radix *r, accy_val counters, accy_val count);
accy_val place_of(const struct radix *r, accy_val counters, accy_val tag);

/* ---- move.c ---- */

enum column { KEYS, VALUES, INDICES };
enum { MAX_PARTS = ACCY_MAX_FIELDS + 2 };

/* The parts of an element that are staged at once: fields of its key, a unit of its value, its index. */
struct cargo {
    uint32_t count, bytes;
    struct part {
        enum column column;
        accy_type type;
        accy_val unit; /* u32: which of the column's */
    } parts[MAX_PARTS];
};
static inline accy_type carried_index(const struct radix_settings *settings) {
    return settings->wide_indices ? ACCY_U64 : ACCY_U32;
}
/* The keys, and what goes with them. `b` may be NULL, to learn its size. */
struct cargo first_cargo(accy_builder *b, const accy_problem *problem, const struct radix_settings *settings);
/* The bytes of the widest part that is sent after those, or 0. */
uint32_t later_bytes(const accy_problem *problem, const struct radix_settings *settings);
/* Room for a tile, with a gap after every 32 elements. */
static inline uint32_t staged_slots(uint32_t tile) {
    return (uint32_t)round_up(tile + tile / WARP_SIZE, 16);
}
accy_val staged_tile(const struct radix *r, accy_type type);

/* How a tile's elements move: from the held ones, through shared memory, and out. Besides the input, each
 * column has two homes, the output and a spare. */
struct route {
    struct tile tile;
    accy_val from_input, from_spare, to_spare; /* predicates; otherwise it is the output */
    accy_val goes_on, is_result;               /* something may read what is stored; the caller may */
    accy_val *places;                          /* in the staged tile, of each held element */
    bool stays;                                /* the tile keeps its place in the span; or else: */
    accy_val digit;                            /* the u32 index of the one that it is sorted by */
    accy_val shifts;  /* shared: for each digit, from a place in the tile to that in the span */
    accy_val starts;  /* shared: where each digit starts in the tile, and the last ends */
    accy_val by_runs; /* the same in all threads */
};
/* The span's keys where the route takes them from. */
accy_val source_keys(const struct radix *r, const struct route *route);
/* Loads a part of each of the thread's elements. Past the tile's count, it gives padding. */
void load_part(const struct radix *r, const struct route *route, const struct part *part, accy_val *held);
/* Part p of each item is held[p * items + item]. */
struct raw_key held_key(const struct radix *r, const accy_val *held, uint32_t item);
void prefetch_tiles(const struct radix *r, const struct route *route);
void stage_cargo(const struct radix *r, const struct route *route, const struct cargo *cargo,
                 const accy_val *held);
/* After a barrier: stores the first cargo, if not NULL, and then sends the rest of the payload. Other threads
 * may still be reading the staged tile afterwards. */
void deliver(const struct radix *r, const struct route *route, const struct cargo *first);

/* ---- pass.c ---- */

void onesweep_pass_body(accy_builder *b, const accy_instance *instance);

/* ---- buckets.c and finish.c ---- */

enum {
    FINISH_THREADS = 512,
    FINISH_ITEMS = 8,
    FINISH_CAPACITY = FINISH_THREADS * FINISH_ITEMS,
    FINISH_WINDOW = FINISH_CAPACITY * 3 / 4
};
static inline bool can_finish_on_chip(const accy_problem *problem) {
    const accy_key *key = problem->keys;
    return problem->layout == ACCY_FLAT && code_type(key) == ACCY_U64 && key->fields == 1 &&
           key_bytes(key) == 8;
}
/* From the output to the output, with the whole array as its span. */
struct route route_in_output(const struct radix *r);
void onesweep_depth_body(accy_builder *b, const accy_instance *instance);
void onesweep_bounds_body(accy_builder *b, const accy_instance *instance);
void onesweep_finish_body(accy_builder *b, const accy_instance *instance);

extern const accy_family onesweep_spans_family, onesweep_histogram_family, onesweep_pass_family,
    onesweep_depth_family, onesweep_bounds_family, onesweep_finish_family;
extern const struct structure onesweep_structure;
/* The steps of "onesweep", but of segments only those longer than `above`. */
void sort_by_passes(accy_pipeline *p, const accy_problem *problem, uint32_t above);

#endif
