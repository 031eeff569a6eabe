/* Two launches. The first groups each tile's entries by bucket, into runs. A tile stays where it is, so there
 * are no global counters and no padding. In the second, a block gathers its bucket's runs and sorts them. */
#include "families/sort/small/job.h"

/* The workspace of the job's row. */
struct tiles {
    accy_val size, count; /* u32 */
    struct entries runs;
    accy_val offsets; /* for each tile, where each bucket's run starts in it, and then its end */
};

static accy_val row_in_workspace(const struct job *job, const char *name, accy_type type, uint32_t width,
                                 accy_access access) {
    accy_builder *b = job->b;
    accy_val first = accy_mul(b, accy_mul(b, job->number, job->row.length), width);
    return accy_slice(b, accy_param(b, name, type, access), first);
}

static struct tiles tiles_of(const struct job *job, accy_access access) {
    accy_builder *b = job->b;
    struct tiles tiles = {accy_param(b, "tile", ACCY_U32, ACCY_SCALAR),
                          accy_param(b, "tiles", ACCY_U32, ACCY_SCALAR),
                          .runs.wide = job->sorter.placed.wide};
    tiles.runs.parts[0] = row_in_workspace(job, "runs", ACCY_U64, 1, access);
    if (tiles.runs.wide)
        tiles.runs.parts[1] = row_in_workspace(job, "positions", ACCY_U32, 1, access);
    accy_val in_row = accy_mul(b, tiles.count, accy_add(b, bucket_count(job), 1));
    tiles.offsets = accy_slice(b, accy_param(b, "offsets", ACCY_U16, access),
                               accy_mul(b, job->number, accy_cast(b, ACCY_U64, in_row)));
    if (job->problem->count_type)
        tiles.count = accy_div(b, accy_add(b, job->length, accy_sub(b, tiles.size, 1)), tiles.size);
    return tiles;
}

static accy_val offsets_of_tile(const struct job *job, const struct tiles *tiles, accy_val tile) {
    return accy_slice(job->b, tiles->offsets, accy_mul(job->b, tile, accy_add(job->b, bucket_count(job), 1)));
}

/* In place, the second launch reads the elements from copies that the first makes. */
static struct job with_copies(const struct job *job, accy_access access) {
    const accy_problem *problem = job->problem;
    struct job copy = *job;
    if (!(problem->flags & ACCY_IN_PLACE))
        return copy;
    if (reads_keys_again(problem))
        copy.keys = row_in_workspace(job, "key_copy", raw_type(problem->keys), problem->keys->fields, access);
    if (problem->value_bytes)
        copy.values = row_in_workspace(job, "value_copy", value_unit(problem), value_units(problem), access);
    return copy;
}

/* Of the tile whose entries are held. */
static void copy_units(const struct sorter *s, accy_val to, accy_val from, accy_val first, uint32_t width) {
    accy_builder *b = s->b;
    accy_val units[MAX_HELD], end = accy_mul(b, accy_add(b, first, s->count), width);
    ACCY_FOLD (b, start, accy_fma(b, first, width, accy_thread(b)), end, s->threads * s->items, NULL, 0) {
        for (uint32_t i = 0; i < s->items; i++)
            units[i] =
                accy_load(b, from, accy_min(b, accy_add(b, start, i * s->threads), accy_sub(b, end, 1)));
        for (uint32_t i = 0; i < s->items; i++) {
            ACCY_GUARD_DO (b, accy_lt(b, accy_add(b, start, i * s->threads), end)) {
                accy_store(b, accy_slice(b, to, start), i * s->threads, units[i]);
            }
        }
    }
}

/* Ordered keys send a whole warp to one bucket, where its atomics would take turns. */
static accy_val claim_in_bucket(const struct sorter *s, accy_val bucket, accy_val slot) {
    accy_builder *b = s->b;
    accy_val spot = accy_u32(b, 0), alike = accy_const(b, ACCY_PRED, 0);
    ACCY_GUARD_WITH (b, accy_lt(b, accy_or(b, slot, WARP_SIZE - 1), s->count), &alike, 1) {
        alike = accy_all(b, accy_eq(b, bucket, accy_shuffle(b, bucket, 0)));
    }
    ACCY_GUARD_WITH (b, alike, &spot, 1) {
        ACCY_GUARD_WITH (b, accy_eq(b, accy_lane(b), 0), &spot, 1) {
            spot = claim_spots(s, bucket, WARP_SIZE);
        }
        spot = accy_add(b, accy_shuffle(b, spot, 0), accy_lane(b));
        accy_else(b);
        spot = claim_spots(s, bucket, 1);
    }
    return spot;
}

static void partition_tile(struct job *job, const struct tiles *tiles, struct entries tree, accy_val tile) {
    accy_builder *b = job->b;
    struct sorter *s = &job->sorter;
    accy_val first = accy_mul(b, tile, tiles->size), nodes[MAX_HELD];
    hold_entries(s, accy_min(b, tiles->size, accy_sub(b, job->length, first)));
    /* Absent items are searched for too: a branch around each would keep the probes from overlapping. */
    for (uint32_t i = 0; i < s->items; i++) {
        accy_val slot = accy_min(b, held_slot(b, i), accy_sub(b, s->count, 1));
        set_entry(b, s->held[i], entry_at(job, accy_add(b, first, slot)));
        nodes[i] = accy_u32(b, 1);
    }
    clear_bins(s);
    accy_barrier(b);
    ACCY_FOLD (b, level, 0, job->bucket_bits, 1, nodes, s->items) {
        for (uint32_t i = 0; i < s->items; i++) {
            accy_val left = entry_before(b, get_entry(b, s->held[i]), load_entry(b, tree, nodes[i]));
            nodes[i] = accy_fma(b, nodes[i], 2, accy_cast(b, ACCY_U32, accy_not(b, left)));
        }
    }
    EACH_HELD (s, it) {
        accy_set(b, s->spots[it.item],
                 claim_in_bucket(s, accy_sub(b, nodes[it.item], bucket_count(job)), it.slot));
    }
    accy_barrier(b);
    place_entries(s, false);
    EACH_HELD (s, it) {
        store_entry(b, tiles->runs, accy_add(b, first, it.slot), load_entry(b, s->placed, it.slot));
    }
    ACCY_FOLD (b, bucket, accy_thread(b), accy_add(b, bucket_count(job), 1), s->threads, NULL, 0) {
        accy_store(b, offsets_of_tile(job, tiles, tile), bucket, accy_load(b, s->bins, bucket));
    }
    if (job->problem->flags & ACCY_IN_PLACE) {
        struct job copy = with_copies(job, ACCY_WRITE);
        if (reads_keys_again(job->problem))
            copy_units(s, copy.keys, job->keys, first, job->problem->keys->fields);
        if (job->problem->value_bytes)
            copy_units(s, copy.values, job->values, first, value_units(job->problem));
    }
    accy_barrier(b);
}

static void partition_tiles(accy_builder *b, const accy_instance *instance) {
    accy_val blocks = accy_param(b, "row_blocks", ACCY_U32, ACCY_SCALAR), row = accy_u32(b, 0);
    if (instance->problem->layout == ACCY_ROWS)
        row = accy_div(b, accy_block(b), blocks);
    struct job job = job_begin(b, instance, row);
    struct tiles tiles = tiles_of(&job, ACCY_WRITE);
    accy_val own = accy_sub(b, accy_block(b), accy_mul(b, row, blocks));
    ACCY_GUARD_DO (b, accy_lt(b, own, tiles.count)) {
        struct entries tree = choose_splitters(&job, MAX_BUCKETS);
        ACCY_FOLD (b, tile, own, tiles.count, blocks, NULL, 0) {
            partition_tile(&job, &tiles, tree, tile);
        }
    }
}

static void partition_tiles_body(accy_builder *b, const accy_instance *instance) {
    accy_builder_min_blocks(b, 1);
    ACCY_GUARD_DO (b, may_have_work(b, instance->problem)) {
        partition_tiles(b, instance);
    }
}

/* A bucket is its runs end to end. */
struct bucket {
    accy_val size, rank;      /* u32; the second is its least entry's */
    accy_val starts, sources; /* shared: each run's first index in it, and what takes that into the runs */
};

static struct bucket measure_bucket(const struct job *job, const struct tiles *tiles, accy_val number) {
    accy_builder *b = job->b;
    accy_val tile = accy_thread(b), run[] = {accy_u32(b, 0), accy_u32(b, 0)};
    accy_val earlier = accy_shared(b, "earlier", ACCY_U32, WARP_SIZE);
    struct bucket bucket = {.starts = accy_shared(b, "starts", ACCY_U32, MAX_TILES)};
    bucket.sources = accy_shared(b, "sources", ACCY_U32, MAX_TILES);
    ACCY_GUARD_WITH (b, accy_lt(b, tile, tiles->count), run, COUNT(run)) {
        for (uint32_t end = 0; end < 2; end++)
            run[end] = accy_load(b, accy_slice(b, offsets_of_tile(job, tiles, tile), number), end);
    }
    accy_val sum = accy_warp_sum(b, run[0]);
    ACCY_GUARD_DO (b, accy_eq(b, accy_lane(b), 0)) {
        accy_store(b, earlier, warp_index(b), sum);
    }
    accy_val start = block_exclusive_sum(b, accy_sub(b, run[1], run[0]),
                                         accy_shared(b, "warp_sums", ACCY_U32, WARP_SIZE), &bucket.size);
    sum = accy_load(b, earlier, accy_and(b, accy_lane(b), MAX_TILES / WARP_SIZE - 1));
    bucket.rank = accy_div(b, accy_warp_sum(b, sum), WARP_SIZE * WARP_SIZE / MAX_TILES);
    ACCY_GUARD_DO (b, accy_lt(b, tile, MAX_TILES)) {
        accy_store(b, bucket.starts, tile, start);
        accy_store(b, bucket.sources, tile, accy_sub(b, accy_fma(b, tile, tiles->size, run[0]), start));
    }
    accy_barrier(b);
    return bucket;
}

static accy_val place_in_runs(accy_builder *b, const struct bucket *bucket, accy_val index) {
    accy_val tile = accy_u32(b, 0);
    for (uint32_t step = MAX_TILES / 2; step; step /= 2) {
        accy_val start = accy_load(b, accy_slice(b, bucket->starts, tile), step);
        tile = accy_select(b, accy_lt(b, index, start), tile, accy_add(b, tile, step));
    }
    return accy_add(b, accy_load(b, bucket->sources, tile), index);
}

/* The part of a bucket that one sort takes: `count` entries from `first` on, `step` apart. */
enum { FIRST, STEP, PIECE_COUNT, IN_LAST_PASS, IS_LAST, PIECE_VALUES };

/* A bucket of c blockfuls takes a columnsort. One pass sorts each blockful, and the next each c-th entry,
 * which leaves all within c^2 of their places. Later passes sort blockfuls again, shifted by a half every
 * other time, and each moves strays by that half. */
static void choose_piece(accy_builder *b, accy_val size, uint32_t capacity, accy_val turn, accy_val *piece) {
    accy_val columns = accy_div(b, accy_add(b, size, capacity - 1), capacity),
             turns = accy_add(b, columns, 1);
    accy_val pass = accy_div(b, turn, turns), number = accy_sub(b, turn, accy_mul(b, pass, turns));
    accy_val last_pass = accy_add(b, accy_div(b, accy_mul(b, columns, columns), capacity / 2), 3);
    accy_val end =
        accy_sub(b, accy_fma(b, number, capacity, capacity), accy_mul(b, accy_and(b, pass, 1), capacity / 2));
    piece[FIRST] = accy_min(b, accy_sub(b, accy_max(b, end, capacity), capacity), size);
    piece[PIECE_COUNT] = accy_sub(b, accy_min(b, end, size), piece[FIRST]);
    ACCY_GUARD_WITH (b, accy_eq(b, pass, 1), piece, IN_LAST_PASS) {
        accy_val rows = accy_div(b, accy_add(b, accy_sub(b, size, number), accy_sub(b, columns, 1)), columns);
        piece[FIRST] = number;
        piece[STEP] = columns;
        piece[PIECE_COUNT] = accy_select(b, accy_lt(b, number, columns), rows, 0);
    }
    piece[IN_LAST_PASS] = accy_eq(b, pass, last_pass);
    piece[IS_LAST] = accy_and(b, piece[IN_LAST_PASS], accy_eq(b, number, columns));
}

static void sort_piece(struct job *job, struct entries runs, const struct bucket *bucket,
                       const accy_val *piece) {
    accy_builder *b = job->b;
    struct sorter *s = &job->sorter;
    hold_entries(s, piece[PIECE_COUNT]);
    /* The searches stay a loop, for the time to compile, and the loads are unrolled, so that they overlap. */
    accy_val places = accy_view(b, s->placed.parts[0], ACCY_U32);
    EACH_PLACED (s, slot) {
        accy_store(b, places, slot, place_in_runs(b, bucket, accy_fma(b, slot, piece[STEP], piece[FIRST])));
    }
    EACH_HELD (s, it) {
        set_entry(b, s->held[it.item], load_entry(b, runs, accy_load(b, places, it.slot)));
    }
    group_entries(s);
    EACH_PLACED (s, slot) {
        accy_val rank;
        struct entry entry = rank_entry(s, slot, &rank);
        accy_val index = accy_fma(b, rank, piece[STEP], piece[FIRST]);
        ACCY_GUARD_DO (b, piece[IN_LAST_PASS]) {
            write_sorted(job, accy_add(b, bucket->rank, index), entry);
            accy_else(b);
            store_entry(b, runs, place_in_runs(b, bucket, index), entry);
        }
    }
}

static void sort_bucket(accy_builder *b, const accy_instance *instance) {
    uint32_t capacity = instance->threads * instance->items;
    accy_val number;
    struct job job = bucket_job_begin(b, instance, &number);
    job = with_copies(&job, ACCY_READ);
    ACCY_GUARD_DO (b, accy_lt(b, number, bucket_count(&job))) {
        struct tiles tiles = tiles_of(&job, ACCY_UPDATE);
        struct bucket bucket = measure_bucket(&job, &tiles, number);
        accy_val turn = accy_u32(b, 0), yes = accy_const(b, ACCY_PRED, 1);
        ACCY_LOOP (b, &turn, 1) {
            accy_val piece[PIECE_VALUES] = {accy_u32(b, 0), accy_u32(b, 1), bucket.size, yes, yes};
            ACCY_GUARD_WITH (b, accy_gt(b, bucket.size, capacity), piece, PIECE_VALUES) {
                choose_piece(b, bucket.size, capacity, turn, piece);
            }
            sort_piece(&job, tiles.runs, &bucket, piece);
            accy_while(b, accy_not(b, piece[IS_LAST]));
            accy_barrier(b);
            turn = accy_add(b, turn, 1);
        }
    }
}

static void sort_buckets_body(accy_builder *b, const accy_instance *instance) {
    accy_builder_min_blocks(b, 1024 / instance->threads);
    ACCY_GUARD_DO (b, may_have_work(b, instance->problem)) {
        sort_bucket(b, instance);
    }
}

TUNED_FAMILY(sort, partition_tiles, ACCY_TAKES_ITEMS, "groups each tile by the buckets of a sample");
TUNED_FAMILY(sort, sort_buckets, ACCY_TAKES_ITEMS,
             "each block gathers a bucket from the tiles, and sorts it");
