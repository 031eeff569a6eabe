/* The options with which a caller may overrule a structure's choices, as in "onesweep,threads=256". Every
 * value in an option's range gives right results, or a refusal. */
#ifndef ACCY_OPTIONS_H
#define ACCY_OPTIONS_H

#include "base/base.h"

/* The default of an option that follows the GPU and the problem, and the greatest of one that has no bound.
 */
#define CHOSEN UINT64_MAX
#define ANY (UINT64_MAX - 1)

/* `accy tune` tries these values alone, or in every combination with the structure's other TOGETHER ones. */
#define ALONE(...) .tries = {__VA_ARGS__}, .try_count = COUNT(((uint32_t[]){__VA_ARGS__}))
#define TOGETHER(...) ALONE(__VA_ARGS__), .together = true

/* constant, name, least, greatest, step, default, meaning, and what tuning tries */
// clang-format off
#define OPTIONS(X) \
    X(PLAIN_THREADS, "threads", 32, 1024, 32, 1024, "threads in a block") \
    \
    X(SORT_SMALL_UP_TO, "small_up_to", 0, ANY, 1, CHOSEN, "the most elements to give to filter or sample") \
    X(SORT_FILTER_UP_TO, "filter_up_to", 0, 1 << 15, 1, CHOSEN, "the longest row to give to filter") \
    \
    X(SMALL_THREADS, "threads", 256, 1024, 256, CHOSEN, "threads in the block that sorts a bucket", TOGETHER(512, 1024)) \
    X(SMALL_ITEMS, "items", 4, 16, 1, CHOSEN, "the most elements in each of them", TOGETHER(4, 8, 16)) \
    X(SMALL_BUCKETS, "buckets", 1, 512, 1, 512, "the most buckets in a row") \
    \
    X(PASS_THREADS, "threads", 256, 1024, 32, CHOSEN, "threads in a tile", TOGETHER(256, 384, 512)) \
    X(PASS_BLOCKS, "blocks", 1, 8, 1, CHOSEN, "tiles that a multiprocessor should hold", TOGETHER(2, 3)) \
    X(PASS_ITEMS, "items", 1, 64, 1, CHOSEN, "elements in each thread, as far as shared memory allows") \
    X(PASS_MASKS, "masks", 0, 4, 1, 0, "of every 4 items, those ranked through shared memory, not by ballots", ALONE(2, 4)) \
    X(PASS_LOOK_BACK, "look_back", 1, 8, 1, CHOSEN, "earlier tiles that are read at once", ALONE(1, 8)) \
    X(PASS_TOGETHER, "together", 0, 1, 1, CHOSEN, "1 stages the payload with the keys, 0 after them", ALONE(0)) \
    X(PASS_RUNS, "runs", 0, 1, 1, CHOSEN, "1 stores each digit's run in whole lines", ALONE(0, 1)) \
    X(PASS_AHEAD, "ahead", 0, 1 << 24, 1, CHOSEN, "elements from a tile to the keys that it prefetches, or 0", ALONE(0, 1 << 18, 1 << 20)) \
    X(PASS_ORDERED, "ordered", 0, 1, 1, 0, "1 turns atomic ranking off", ALONE(1)) \
    X(PASS_CHAINED, "chained", 0, 1, 1, CHOSEN, "1 runs several passes in one launch", ALONE(0, 1)) \
    X(PASS_HYBRID_FROM, "hybrid_from", 0, ANY, 1, CHOSEN, "the length from which 64-bit keys finish on chip", ALONE(1u << 31)) \
    X(PASS_RECOUNT_UP_TO, "recount_up_to", 1024, 1 << 20, 1, 1 << 16, "the longest of their buckets that each pass counts anew") \
    X(PASS_WIDE_FROM, "wide_from", 0, WIDE_FROM, 1, WIDE_FROM, "the length from which positions are 64-bit") \
    \
    X(ON_CHIP_UP_TO, "on_chip_up_to", 4096, 16384, 1, CHOSEN, "the longest row to sort in shared memory, if it fits") \
    X(ON_CHIP_UNLISTED_UP_TO, "unlisted_up_to", 0, 16384, 1, 16384, "the most elements in segments that are not listed by length", ALONE(0)) \
    X(ON_CHIP_REACH, "reach", 1, 1 << 27, 1, 1 << 27, "the most elements between the first rows of two tiles") \
    \
    X(MULTI_KEY_NARROW, "narrow", 0, UINT32_MAX, 1, UINT32_MAX, "the longest row whose positions are 32-bit") \
    \
    X(SELECT_BLOCK_UP_TO, "block_up_to", 0, 1 << 30, 1, CHOSEN, "the longest row for one block; an eighth of it if rows are few", ALONE(1 << 16, 1 << 21)) \
    X(SELECT_THREADS, "threads", 512, 1024, 512, CHOSEN, "threads in a block, but for many short rows or a large k", ALONE(1024)) \
    X(SELECT_SAMPLES, "samples", 0, 1, 1, 1, "0 starts with no threshold, as when the sample has misled", ALONE(0)) \
    X(SPLIT_BLOCKS, "blocks", 1, 4, 1, 1, "parts of rows for each multiprocessor", ALONE(2)) \
    \
    X(MERGE_THREADS, "threads", 32, 512, 32, 512, "threads in a tile", ALONE(256)) \
    \
    X(SCAN_THREADS, "threads", 32, 512, 32, CHOSEN, "threads in a tile; it changes the grouping of a float sum") \
    X(SCAN_EXACT_THREADS, "exact_threads", 32, 512, 32, CHOSEN, "the same, only where no grouping shows in the result", ALONE(128, 256, 512)) \
    X(SCAN_PACKED_UP_TO, "packed_up_to", 0, 512, 1, 512, "the longest row that shares a warp, if it fits one")
// clang-format on

/* Counts share a 32-bit look-back word with a 2-bit tag, and the last tile's includes its padding. */
#define WIDE_FROM ((1u << 30) - (1u << 15))

#define OPTION_CONSTANT(constant, ...) OPTION_##constant,
enum option { NO_OPTION, OPTIONS(OPTION_CONSTANT) OPTION_COUNT };

struct option_info {
    const char *name;
    uint64_t least, greatest, step, standard;
    const char *meaning;
    uint32_t tries[4], try_count;
    bool together;
};
extern const struct option_info option_info[OPTION_COUNT];

/* A structure's options, which end with NO_OPTION. */
#define TAKES(...) \
    .options = (const enum option[]) { \
        __VA_ARGS__, NO_OPTION \
    }
#define EACH_OPTION(option, list) for (const enum option *option = (list); (option) && *(option); (option)++)

/* NO_OPTION if the list has none of this name. */
enum option find_option(const enum option *list, const char *name, size_t length);
/* "32 to 1024 by 32" */
struct range_text {
    char text[80];
};
struct range_text option_range(enum option option);
/* Checks the options in a structure's text against its list. */
accy_status check_structure_options(const enum option *list, const char *text, accy_error *error);

/* The value that a checked problem gives an option, or else what its structure has chosen, or its default. */
uint64_t option_or(const accy_problem *problem, enum option option, uint64_t chosen);
static inline uint64_t option_value(const accy_problem *problem, enum option option) {
    return option_or(problem, option, option_info[option].standard);
}

/* Appends the options of the tuning candidate with this index, where 0 has none. False past the last. */
struct candidate {
    char text[128];
};
bool append_tries(struct candidate *candidate, const enum option *list, uint32_t index);

#endif
