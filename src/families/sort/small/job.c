#include "families/sort/small/job.h"

/* Of a tile or bucket, but for the first. A launch gives each over 128 elements, and live_bits a quarter. */
enum { LEAST_LIVE_MEAN = 32 };

static accy_val launched_bits(accy_builder *b) {
    return accy_param(b, "bucket_bits", ACCY_U32, ACCY_SCALAR);
}

/* Each halving of the capacity but the first halves the buckets, so their mean size never grows. */
static accy_val live_bits(const struct job *job) {
    accy_builder *b = job->b;
    accy_val capacity = accy_cast(b, ACCY_U32, scalar(b, "n"));
    accy_val halvings = accy_sub(b, accy_leading_zeros(b, job->length), accy_leading_zeros(b, capacity));
    accy_val fewer = accy_sub(b, accy_max(b, halvings, 1), 1);
    return accy_sub(b, accy_max(b, launched_bits(b), fewer), fewer);
}

accy_val may_have_work(accy_builder *b, const accy_problem *problem) {
    if (!problem->count_type)
        return accy_const(b, ACCY_PRED, 1);
    accy_val count = accy_load_as(b, port(b, problem, PORT_COUNT), 0, ACCY_READ_ONLY);
    return accy_le(b, accy_cast(b, ACCY_U64, accy_mul(b, accy_block(b), LEAST_LIVE_MEAN)),
                   accy_cast(b, ACCY_U64, count));
}

struct job job_begin(accy_builder *b, const accy_instance *instance, accy_val row) {
    const accy_problem *problem = instance->problem;
    struct job job = {b, problem,
                      problem->layout == ACCY_FLAT ? accy_u64(b, 0) : accy_cast(b, ACCY_U64, row)};
    job.row = row_at(b, problem, job.number);
    job.length = accy_cast(b, ACCY_U32, job.row.length);
    job.bucket_bits = problem->count_type ? live_bits(&job) : launched_bits(b);
    job.keys = raw_keys(b, problem->keys, port(b, problem, PORT_KEYS_IN), job.row.in);
    if (problem->value_bytes)
        job.values =
            accy_slice(b, port(b, problem, PORT_VALUES_IN), accy_mul(b, job.row.in, value_units(problem)));
    job.sorter = sorter_begin(b, problem->keys,
                              (struct block_shape){instance->threads, instance->items, BINS}, job.length);
    return job;
}

struct job bucket_job_begin(accy_builder *b, const accy_instance *instance, accy_val *bucket) {
    accy_val bits = launched_bits(b), row = accy_u32(b, 0);
    if (instance->problem->layout == ACCY_ROWS)
        row = accy_shr(b, accy_block(b), bits);
    *bucket = accy_sub(b, accy_block(b), accy_shl(b, row, bits));
    return job_begin(b, instance, row);
}

struct entry entry_at(const struct job *job, accy_val position) {
    const accy_key *key = job->problem->keys;
    struct raw_key element = load_key(job->b, key, job->keys, position, input_ordering(job->problem));
    return make_entry(job->b, key_code(job->b, key, element), position);
}

static struct raw_key key_of(const struct job *job, struct entry entry) {
    accy_builder *b = job->b;
    const accy_key *key = job->problem->keys;
    accy_val position = entry_position(b, entry), lost = accy_const(b, ACCY_PRED, 0);
    if (!code_is_whole(key))
        return load_key(b, key, job->keys, position, ACCY_READ_ONLY);
    struct raw_key element = {{key_from_code(b, key, entry_code(b, entry), &lost)}};
    if (!code_tells_key(key)) {
        ACCY_GUARD_WITH (b, lost, element.field, 1) {
            element = load_key(b, key, job->keys, position, ACCY_READ_ONLY);
        }
    }
    return element;
}

void write_sorted(const struct job *job, accy_val rank, struct entry entry) {
    accy_builder *b = job->b;
    const accy_problem *problem = job->problem;
    accy_val position = entry_position(b, entry), units[ACCY_MAX_VALUE_BYTES];
    uint32_t width = value_units(problem);
    for (uint32_t i = 0; i < width; i++)
        units[i] =
            accy_load_as(b, accy_slice(b, job->values, accy_mul(b, position, width)), i, ACCY_READ_ONLY);
    if (writes_keys(problem)) {
        accy_val out = raw_keys(b, problem->keys, port(b, problem, PORT_KEYS_OUT), job->row.out);
        store_key(b, problem->keys, out, rank, key_of(job, entry));
    }
    if (problem->index_type)
        accy_store(b, accy_slice(b, port(b, problem, PORT_INDICES), job->row.out), rank,
                   accy_cast(b, problem->index_type, position));
    for (uint32_t i = 0; i < width; i++) {
        accy_val out = accy_slice(b, port(b, problem, PORT_VALUES_OUT), accy_mul(b, job->row.out, width));
        accy_store(b, accy_slice(b, out, accy_mul(b, rank, width)), i, units[i]);
    }
}

/* One from each of 2^bits strata, at a scattered place in it, so that periodic keys do not mislead. */
static accy_val sample_position(const struct job *job, accy_val stratum, accy_val bits) {
    accy_builder *b = job->b;
    accy_val hash = accy_mul(b, accy_add(b, stratum, 1), 0x9e3779b9);
    hash = accy_mul(b, accy_xor(b, hash, accy_shr(b, hash, 15)), 0x85ebca6b);
    accy_val scaled = accy_mul(b, accy_cast(b, ACCY_U64, stratum), accy_cast(b, ACCY_U64, job->length));
    return accy_add(b, accy_cast(b, ACCY_U32, accy_shr(b, scaled, bits)),
                    accy_mul_hi(b, hash, accy_shr(b, job->length, bits)));
}

accy_val splitter_of(const struct job *job, accy_val bucket) {
    accy_builder *b = job->b;
    return accy_shr(b, accy_add(b, bucket_count(job), bucket), accy_add(b, lowest_bit(b, bucket), 1));
}

struct entries choose_splitters(const struct job *job, uint32_t most_buckets) {
    accy_builder *b = job->b;
    struct sorter s = job->sorter;
    struct entries tree = shared_entries(b, "splitters", s.placed.wide, most_buckets);
    s.items = (uint32_t)min_u64(s.items, ceil_div(most_buckets << SAMPLE_BITS, s.threads));
    ACCY_GUARD_DO (b, accy_ne(b, job->bucket_bits, 0)) {
        accy_val bits = accy_add(b, job->bucket_bits, SAMPLE_BITS);
        hold_entries(&s, accy_shl(b, accy_u32(b, 1), bits));
        EACH_HELD (&s, it) {
            set_entry(b, s.held[it.item], entry_at(job, sample_position(job, it.slot, bits)));
        }
        group_entries(&s);
        EACH_PLACED (&s, slot) {
            accy_val rank;
            struct entry entry = rank_entry(&s, slot, &rank);
            /* The least of all lands at index 0, which is no node. */
            ACCY_GUARD_DO (b, accy_eq(b, accy_and(b, rank, (1 << SAMPLE_BITS) - 1), 0)) {
                store_entry(b, tree, splitter_of(job, accy_shr(b, rank, SAMPLE_BITS)), entry);
            }
        }
        accy_barrier(b);
    }
    return tree;
}
