/* Selection by narrowing: count the scores of a window in buckets, and take the bucket of the wanted one as
 * the next window. A block does so for itself, and radix.c for the whole device. */
#ifndef ACCY_WINDOW_H
#define ACCY_WINDOW_H

#include "families/topk/score.h"

/* The scores from `low` to `high`, with both. */
struct window {
    struct score low, high;
};
struct window whole_window(accy_builder *b, uint32_t words);
accy_val in_window(accy_builder *b, const struct window *window, const struct score *score);

/* The greatest that each word has been, and its complement; all zeros at first. Cutting a window to it skips
 * the bits that the scores share, so equal and close keys cost little. */
struct box {
    struct score_variable greatest, complement;
};
struct box empty_box(accy_builder *b, uint32_t words);
void widen_box(accy_builder *b, const struct box *box, struct score score);
/* The window around the boxes of all threads. It passes a barrier, and needs another before it runs again. */
struct window block_window(accy_builder *b, const struct box *box);

/* Buckets of equal width over a window, by the pair of words in which its ends first differ. */
struct scale {
    accy_val word, base, shift;
};
struct scale scale_of(accy_builder *b, const struct window *window, uint32_t buckets);
accy_val bucket_of(accy_builder *b, const struct scale *scale, const struct score *score);
/* What a bucket has in common with its window and with another. */
struct window narrow_window(accy_builder *b, const struct window *window, const struct scale *scale,
                            accy_val bucket, const struct window *other);

/* A bucket of a histogram, the elements in earlier ones, and its own. */
struct bucket {
    accy_val index, before, size;
};
/* The bucket of the `wanted`th element, from 1, given `count` neighbouring sizes in each thread. All fields
 * have the type of `wanted`. It passes two barriers, and needs another before it runs again. */
struct bucket find_bucket(accy_builder *b, const accy_val *sizes, uint32_t count, accy_val wanted);

/* ---- In one block, whose threads are a power of two from FINALISTS up ---- */

enum { MOST_OWN_BUCKETS = 8, FINALISTS = 64 };

static inline uint32_t block_bucket_count(uint32_t threads) {
    return (uint32_t)min_u64((uint64_t)threads * MOST_OWN_BUCKETS, 4096);
}
/* A histogram in shared memory. */
accy_val block_buckets(accy_builder *b);
void clear_buckets(accy_builder *b);
/* Gives their number. The thread's buckets are neighbours. */
uint32_t load_own_buckets(accy_builder *b, accy_val *sizes);

/* `count` distinct scores; both the count and the index are u32. */
struct source {
    accy_val count;
    struct score (*score_at)(accy_builder *b, const void *context, accy_val index);
    const void *context;
};

/* Shares the scores in the window among the threads. */
typedef void (*visitor)(accy_builder *b, const void *context, const struct score *score);
void visit_window(accy_builder *b, const struct source *source, const struct window *window, visitor visit,
                  const void *context);

/* Scores that follow each other in the order, after `skipped` others. Both are u32. */
struct finalists {
    accy_val skipped, count;
};
/* Those around the `wanted`th, from 1, of the window's scores, which number `size` at most. */
struct finalists find_finalists(accy_builder *b, const struct source *source, struct window window,
                                accy_val size, accy_val wanted);
struct score finalist(accy_builder *b, uint32_t words, accy_val index);
/* The wanted one itself. */
struct score nth_score(accy_builder *b, const struct source *source, struct window window, accy_val size,
                       accy_val wanted);

#endif
