/* One launch and no workspace: each block reads the whole row, and picks its bucket out of it. */
#include "families/sort/small/job.h"

enum { READS = 16, READS_AT_ONCE = 4 };
enum { FOUND, BELOW, TALLIES };

/* Bit i of each mask is for the thread's read i. Masks keep branches and atomics out of the comparisons. */
static void compare_reads(const struct job *job, accy_val first, const struct entry ends[2],
                          accy_val below[2]) {
    accy_builder *b = job->b;
    const accy_key *key = job->problem->keys;
    uint32_t threads = job->sorter.threads;
    struct raw_key keys[READS];
    for (uint32_t i = 0; i < READS; i++) {
        for (uint32_t field = 0; field < key->fields; field++)
            keys[i].field[field] = accy_const(b, value_type(raw_type(key)), 0);
        /* A key's function sees only real keys, so those past the end repeat the first. */
        if (i && key->function.build)
            keys[i] = keys[0];
        ACCY_GUARD_WITH (b, accy_lt(b, i * threads, accy_sub(b, job->length, first)), keys[i].field,
                         key->fields) {
            keys[i] = load_key(b, key, raw_keys(b, key, job->keys, first), accy_u32(b, i * threads),
                               ACCY_READ_ONLY);
        }
    }
    below[0] = below[1] = accy_u32(b, 0);
    for (uint32_t group = 0; group < READS; group += READS_AT_ONCE) {
        ACCY_GUARD_WITH (b, accy_lt(b, group * threads, accy_sub(b, job->length, first)), below, 2) {
            for (uint32_t i = group; i < group + READS_AT_ONCE; i++) {
                struct entry entry =
                    make_entry(b, key_code(b, key, keys[i]), accy_add(b, first, i * threads));
                for (uint32_t end = 0; end < 2; end++)
                    below[end] = accy_select(b, entry_before(b, entry, ends[end]),
                                             accy_or(b, below[end], 1u << i), below[end]);
            }
        }
    }
    accy_val reads = accy_div(b, accy_add(b, accy_sub(b, job->length, first), threads - 1), threads);
    for (uint32_t end = 0; end < 2; end++)
        below[end] = accy_and(b, below[end], accy_not(b, accy_shl(b, UINT32_MAX, reads)));
}

/* Counts the entries below the first end, and those from there to the second. Lists the positions of as many
 * of the latter as fit. */
static void collect(const struct job *job, const struct entry ends[2], accy_val list, accy_val tallies) {
    accy_builder *b = job->b;
    uint32_t threads = job->sorter.threads, capacity = threads * job->sorter.items;
    accy_val smaller = accy_u32(b, 0), below[2];
    ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), TALLIES)) {
        accy_store(b, tallies, accy_thread(b), 0);
    }
    accy_barrier(b);
    ACCY_FOLD (b, first, accy_thread(b), job->length, READS * threads, &smaller, 1) {
        compare_reads(job, first, ends, below);
        smaller = accy_add(b, smaller, accy_popcount(b, below[0]));
        accy_val own = accy_xor(b, below[0], below[1]);
        ACCY_GUARD_DO (b, accy_ne(b, own, 0)) {
            accy_val next[] = {own, accy_atomic(b, ACCY_ATOMIC_ADD, tallies, FOUND, accy_popcount(b, own))};
            ACCY_LOOP (b, next, COUNT(next)) {
                accy_while(b, accy_and(b, accy_ne(b, next[0], 0), accy_lt(b, next[1], capacity)));
                accy_val read = accy_sub(b, 31, accy_leading_zeros(b, next[0]));
                accy_store(b, list, next[1], accy_fma(b, read, threads, first));
                next[0] = accy_xor(b, next[0], accy_shl(b, accy_u32(b, 1), read));
                next[1] = accy_add(b, next[1], 1);
            }
        }
    }
    smaller = accy_warp_sum(b, smaller);
    ACCY_GUARD_DO (b, accy_eq(b, accy_lane(b), 0)) {
        accy_atomic(b, ACCY_ATOMIC_ADD, tallies, BELOW, smaller);
    }
    accy_barrier(b);
}

/* Writes the results for the entries from `low` up to `end`. A range that overfills the block is cut at the
 * median of those that fit, which leaves half a block or more on each side, and read again. */
static void sort_range(struct job *job, struct entry_var low, struct entry end) {
    accy_builder *b = job->b;
    struct sorter *s = &job->sorter;
    uint32_t capacity = s->threads * s->items;
    accy_val list = accy_view(b, s->placed.parts[0], ACCY_U32);
    accy_val tallies = accy_shared(b, "tallies", ACCY_U32, TALLIES);
    struct entries median = shared_entries(b, "median", end.wide, 1);
    struct entry_var high = entry_variable(b, end);
    ACCY_LOOP (b, NULL, 0) {
        collect(job, (struct entry[]){get_entry(b, low), get_entry(b, high)}, list, tallies);
        accy_val found = accy_load(b, tallies, FOUND), start = accy_load(b, tallies, BELOW);
        accy_val fits = accy_le(b, found, capacity);
        hold_entries(s, accy_min(b, found, capacity));
        EACH_HELD (s, it) {
            set_entry(b, s->held[it.item], entry_at(job, accy_load(b, list, it.slot)));
        }
        group_entries(s);
        EACH_PLACED (s, slot) {
            accy_val rank;
            struct entry entry = rank_entry(s, slot, &rank);
            ACCY_GUARD_DO (b, fits) {
                write_sorted(job, accy_add(b, start, rank), entry);
                accy_else(b);
                ACCY_GUARD_DO (b, accy_eq(b, rank, capacity / 2)) {
                    store_entry(b, median, accy_u32(b, 0), entry);
                }
            }
        }
        accy_while(b, accy_or(b, accy_not(b, fits), entry_before(b, get_entry(b, high), end)));
        accy_barrier(b);
        ACCY_GUARD_DO (b, fits) {
            set_entry(b, low, get_entry(b, high));
            set_entry(b, high, end);
            accy_else(b);
            set_entry(b, high, load_entry(b, median, accy_u32(b, 0)));
        }
    }
}

static void filter_bucket(accy_builder *b, const accy_instance *instance) {
    accy_val bucket;
    struct job job = bucket_job_begin(b, instance, &bucket);
    ACCY_GUARD_DO (b, accy_lt(b, bucket, bucket_count(&job))) {
        struct entries tree = choose_splitters(&job, MAX_FILTER_BUCKETS);
        struct entry first = make_entry(b, accy_const(b, code_type(job.problem->keys), 0), accy_u32(b, 0));
        struct entry_var ends[2];
        for (uint32_t end = 0; end < 2; end++) {
            accy_val next = accy_and(b, accy_add(b, bucket, end), accy_sub(b, bucket_count(&job), 1));
            ends[end] = entry_variable(b, end ? last_entry(b, tree.wide) : first);
            ACCY_GUARD_DO (b, accy_ne(b, next, 0)) {
                set_entry(b, ends[end], load_entry(b, tree, splitter_of(&job, next)));
            }
        }
        sort_range(&job, ends[0], get_entry(b, ends[1]));
    }
}

static void filter_buckets_body(accy_builder *b, const accy_instance *instance) {
    accy_builder_min_blocks(b, 1);
    ACCY_GUARD_DO (b, may_have_work(b, instance->problem)) {
        filter_bucket(b, instance);
    }
}

TUNED_FAMILY(sort, filter_buckets, ACCY_TAKES_ITEMS,
             "each block picks a bucket out of the row, and sorts it");
