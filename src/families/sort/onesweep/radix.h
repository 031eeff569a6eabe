/* Onesweep: a least-significant-digit radix sort that reads and writes each key once for each 8-bit digit.
 *
 * It sorts spans: a flat array, rows, or the segments above some length. Spans are cut into tiles, which are
 * numbered through all spans. One histogram counts every digit and notes which digits vary. Then each pass
 * sorts by the next of those: a block draws a tile, ranks its keys, and looks back through the earlier
 * tiles' counts for where each digit's run goes.
 *
 * Wide keys may be sorted by their top digits alone, and finished on chip: see finish.c. */
#ifndef ACCY_RADIX_H
#define ACCY_RADIX_H

#include "families/blocks/codec.h"
#include "families/blocks/collective.h"
#include "families/sort/sort.h"

enum {
    DIGIT_BITS = 8,
    RADIX = 1 << DIGIT_BITS,
    MAX_DIGITS = 8,
    MAX_TOP_DIGITS = 4,
    MAX_TILE_ITEMS = 32,
    MAX_LOOK_BACK = 8
};

/* The u32 words of `control`, which is zero at the start. */
enum {
    CONTROL_SPANS = 0,      /* a u64: segments above tiles, 32 bits each */
    CONTROL_OVERFLOW = 2,   /* the segments overlap, and have more tiles than there is room for */
    CONTROL_VARYING = 3,    /* a bit for each digit that varies within some span, and HAS_TWINS */
    CONTROL_TOP = 4,        /* the digits to sort by before finishing on chip; 0 to sort by all */
    CONTROL_UNFINISHED = 5, /* some bucket of the top digits did not fit on chip */
    CONTROL_BARRIER = 6,
    CONTROL_TICKETS = 8, /* one for each pass */
    CONTROL_WORDS = 32,

    HAS_TWINS = 1 << MAX_DIGITS
};

/* A warp finds the lanes that share a digit by ballots, which load the integer pipe, or by masks, which load
 * shared memory. So many items in every MASK_PERIOD take masks. */
enum { MASK_PERIOD = 4 };

struct radix_settings {
    uint32_t masked, look_back;
    uint32_t blocks;  /* that a multiprocessor should hold */
    uint32_t wide;    /* positions within a span are 64-bit */
    uint32_t hybrid;  /* MAX_TOP_DIGITS passes on the top digits come first */
    uint32_t ordered; /* keep the input order even where it cannot be seen */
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
/* Shared bytes for each element of a tile, which holds one column at a time. */
uint32_t staged_bytes(const accy_problem *problem);

/* ---- tiles.c ---- */

struct tile {
    accy_val span;           /* u32 */
    accy_val in, out, spare; /* u64: where the span starts in the inputs, outputs and spare copies */
    accy_val length;         /* of the span; this and `first` are positions */
    accy_val first;          /* the tile's place in it */
    accy_val count;          /* u32: its elements */
};
accy_val tile_count(const struct radix *r);
struct tile tile_at(const struct radix *r, accy_val index);
void onesweep_spans_body(accy_builder *b, const accy_instance *instance);

/* A warp holds consecutive elements, 32 to an item. This is the thread's element `item`. */
accy_val held_index(const struct radix *r, uint32_t item);

/* Loads the thread's elements of a tile, each `width` units of `from`, and takes the first `taken` units into
 * values[item * taken + unit]. Past `count`, the last element is repeated. */
void load_held(const struct radix *r, accy_val from, accy_val count, uint32_t width, uint32_t taken,
               accy_val *values);
void load_held_keys(const struct radix *r, accy_val from, accy_val count, struct raw_key *keys);
/* The digit of a key's code at a u32 index. */
accy_val digit_of(const struct radix *r, accy_val code, accy_val index);

/* ---- histogram.c ---- */

accy_val histograms(const struct radix *r);
accy_val look_back_words(const struct radix *r);
/* With BANKED_COPIES of each counter, no two lanes meet in a bank; with 1, the counters take little room. */
enum { BANKED_COPIES = 8 };
void count_digits(const struct radix *r, uint32_t copies);

/* ---- rank.c ---- */

/* A warp's part of a pass. */
struct ranking {
    const struct raw_key *keys; /* held */
    const accy_val *digits;
    accy_val count;       /* of the tile */
    accy_val sorted_bits; /* of the code: the digits that this round has sorted by so far */
    accy_val may_reorder; /* no key has twins */
    accy_val counters;    /* the warp's own; they end up with its count of each digit */
};
/* Gives each key's rank among its warp's keys with that digit. */
void rank_in_warp(const struct radix *r, const struct ranking *w, accy_val *ranks);

/* ---- move.c ---- */

/* The three homes of a column's span. Keys that are not returned have a second spare copy as `out`, and
 * indices have no `in`. */
struct column {
    accy_val in, out, spare;
};
struct column key_column(const struct radix *r, const struct tile *tile);

/* How a tile's elements move: from the held ones, through shared memory, and out one for each thread in turn.
 */
struct route {
    struct tile tile;
    accy_val from_input, from_spare, to_spare; /* predicates; otherwise it is the output */
    accy_val places[MAX_TILE_ITEMS];           /* in the staged tile, of each held element */
    accy_val shifts[MAX_TILE_ITEMS];           /* from each of the thread's staged elements to its place */
};
accy_val staged_tile(const struct radix *r, accy_type type);
accy_val source_of(const struct radix *r, const struct route *route, struct column column);
accy_val target_of(const struct radix *r, const struct route *route, struct column column);
/* Stores the thread's staged elements in their places. Each is `units` units, at the start of
 * an element of `width` units in `to`. */
void scatter(const struct radix *r, const struct route *route, const struct raw_key *elements, uint32_t units,
             accy_val to, uint32_t width);
/* Sends one unit of each held element to its destination, among elements of `width` units. Other threads
 * may still be reading the staged tile, before and after. */
void send_column(const struct radix *r, const struct route *route, const accy_val *held, accy_val to,
                 uint32_t width);
/* Likewise for the values and indices. */
void move_payload(const struct radix *r, const struct route *route);

/* ---- pass.c ---- */

/* Runs the pass with this u32 number, and tells whether there was one to run. */
accy_val run_pass(const struct radix *r, accy_val number);

/* ---- finish.c ---- */

enum { FINISH_THREADS = 512, FINISH_ITEMS = 8, FINISH_WINDOW = FINISH_THREADS * FINISH_ITEMS * 3 / 4 };
static inline bool can_finish_on_chip(const accy_problem *problem) {
    const accy_key *key = problem->keys;
    return problem->layout == ACCY_FLAT && code_type(key) == ACCY_U64 && key->fields == 1 &&
           key_bytes(key) == 8;
}
void onesweep_depth_body(accy_builder *b, const accy_instance *instance);
void onesweep_bounds_body(accy_builder *b, const accy_instance *instance);
void onesweep_finish_body(accy_builder *b, const accy_instance *instance);

extern const accy_family onesweep_spans_family, onesweep_histogram_family, onesweep_pass_family,
    onesweep_fused_family, onesweep_depth_family, onesweep_bounds_family, onesweep_finish_family;
extern const struct structure onesweep_structure, fused_structure;
/* The steps of "onesweep", but of segments only those longer than `above`. */
void sort_by_passes(accy_pipeline *p, const accy_problem *problem, uint32_t above);

#endif
