/* What the kernels of the small sorts share: a row, its splitters and its results. */
#ifndef ACCY_SMALL_JOB_H
#define ACCY_SMALL_JOB_H

#include "families/blocks/bin_sort.h"
#include "families/blocks/codec.h"
#include "families/blocks/collective.h"
#include "families/sort/small/small.h"

enum {
    SAMPLE_BITS = 3, /* 8 for each bucket */
    BINS = 4,        /* of a thread */
    MAX_FILTER_BUCKETS = 128,
    MAX_BUCKETS = 512,
    MAX_TILES = 256
};

struct job {
    accy_builder *b;
    const accy_problem *problem;
    accy_val number; /* of the row, as a u64 */
    struct row row;
    accy_val length, bucket_bits; /* u32 */
    accy_val keys, values;        /* where the row's elements are read */
    struct sorter sorter;
};
/* A quick test with which most blocks that a count on the device leaves idle can go. */
accy_val may_have_work(accy_builder *b, const accy_problem *problem);
/* For the row with this u32 number. A count on the device may leave it fewer buckets than the launch has. */
struct job job_begin(accy_builder *b, const accy_instance *instance, accy_val row);
/* For a launch with a block for each bucket of each row. */
struct job bucket_job_begin(accy_builder *b, const accy_instance *instance, accy_val *bucket);
static inline accy_val bucket_count(const struct job *job) {
    return accy_shl(job->b, accy_u32(job->b, 1), job->bucket_bits);
}

struct entry entry_at(const struct job *job, accy_val position);
/* Writes all results for the entry with this rank in its row. */
void write_sorted(const struct job *job, accy_val rank, struct entry entry);

/* Gives the splitters, after a barrier, as a search tree in breadth-first order from index 1. In a sorted
 * array, each level's probes would meet in one bank. */
struct entries choose_splitters(const struct job *job, uint32_t most_buckets);
/* The index in that tree of the least entry of a bucket after the first. */
accy_val splitter_of(const struct job *job, accy_val bucket);

/* Whether results need the key itself, and not just its code. */
static inline bool reads_keys_again(const accy_problem *problem) {
    return writes_keys(problem) && !code_tells_key(problem->keys);
}

#endif
