/* Tiles are numbered through all rows, `tiles` to a row. A pass of a sort merges each two neighbouring runs
 * of 2^`pass` tiles. `splits` holds, for each tile, how many elements the first run has given by its end;
 * `disorder` is set if those cannot all be true. */
#include "families/blocks/collective.h"
#include "families/merge/merge.h"

/* A tile's place in its merge. All are u64. */
struct place {
    accy_val row, begin, count;   /* the tile's first result in its row, and its results: 0 past a count */
    accy_val start[2], length[2]; /* of the runs, in their inputs */
    accy_val diagonal;            /* results of the merge before the tile's */
};

static bool is_sort(const accy_problem *problem) {
    return problem->operation == ACCY_SORT;
}

static struct place place_in_row(accy_builder *b, const accy_problem *problem, accy_val tile, uint32_t size,
                                 accy_val *length) {
    struct place place = {accy_u64(b, 0)};
    if (problem->layout == ACCY_ROWS) {
        accy_val tiles = accy_cast(b, ACCY_U32, scalar(b, "tiles")), row = accy_div(b, tile, tiles);
        tile = accy_sub(b, tile, accy_mul(b, row, tiles));
        place.row = accy_cast(b, ACCY_U64, row);
    }
    *length = is_sort(problem) ? row_at(b, problem, place.row).length : scalar(b, "total");
    place.begin = accy_min(b, accy_mul(b, accy_cast(b, ACCY_U64, tile), size), *length);
    place.count = accy_min(b, accy_sub(b, *length, place.begin), size);
    return place;
}

static accy_val in_row(accy_builder *b, const accy_problem *problem, struct place place, const char *stride,
                       accy_val position) {
    return problem->layout == ACCY_ROWS ? accy_fma(b, place.row, scalar(b, stride), position) : position;
}

static struct place place_in_merge(accy_builder *b, const accy_problem *problem, accy_val tile,
                                   uint32_t size) {
    accy_val length = {0};
    struct place place = place_in_row(b, problem, tile, size, &length);
    if (!is_sort(problem)) {
        place.start[0] = place.start[1] = accy_u64(b, 0);
        place.length[0] = scalar(b, "n");
        place.length[1] = accy_sub(b, length, place.length[0]);
        place.diagonal = place.begin;
        return place;
    }
    accy_val run_tiles = accy_shl(b, accy_u64(b, 1), accy_cast(b, ACCY_U32, scalar(b, "pass"))),
             width = accy_mul(b, run_tiles, size);
    accy_val first =
        accy_mul(b, accy_and(b, accy_div(b, place.begin, size), accy_mul(b, run_tiles, -2)), size);
    place.length[0] = accy_min(b, width, accy_sub(b, length, first));
    place.length[1] = accy_min(b, width, accy_sub(b, accy_sub(b, length, first), place.length[0]));
    place.start[0] = in_row(b, problem, place, "from_stride", first);
    place.start[1] = accy_add(b, place.start[0], place.length[0]);
    place.diagonal = accy_sub(b, place.begin, first);
    return place;
}

/* A warp serves 31 tiles, and its first lane repeats the tile before those, to check the second's against. */
static void merge_splits_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    const struct merge_settings *settings = instance->settings;
    const accy_key *key = problem->keys;
    accy_val number = accy_cast(b, ACCY_U32, grid_thread(b));
    accy_val tile = accy_sub(b, accy_sub(b, number, accy_shr(b, number, 5)), 1);
    accy_val tiles = accy_cast(b, ACCY_U32, scalar(b, "all_tiles"));
    struct place place =
        place_in_merge(b, problem, accy_min(b, tile, accy_sub(b, tiles, 1)), settings->tile_size);
    accy_val runs[2];
    for (int run = 0; run < 2; run++)
        runs[run] =
            raw_keys(b, key, accy_param(b, run ? "second_keys" : "from_keys", raw_type(key), ACCY_READ),
                     place.start[run]);
    accy_val split = merge_split(b, (struct order){problem, settings->ties}, runs, place.length,
                                 accy_add(b, place.diagonal, place.count), ACCY_READ_ONLY);
    accy_val before = accy_shuffle_up(b, split, 1);
    before = accy_select(b, accy_eq(b, place.diagonal, 0), 0, before);
    ACCY_GUARD_DO (b, accy_and(b, accy_ne(b, accy_lane(b), 0), accy_lt(b, tile, tiles))) {
        accy_store(b, accy_param(b, "splits", ACCY_U64, ACCY_WRITE), tile, split);
        ACCY_GUARD_DO (
            b, accy_and(b, accy_ne(b, place.count, 0), accy_gt(b, accy_sub(b, split, before), place.count))) {
            accy_store_as(b, accy_param(b, "disorder", ACCY_U32, ACCY_UPDATE), 0, 1, ACCY_RELAXED);
        }
    }
}

static struct tile tile_at(accy_builder *b, const accy_instance *instance, struct place place) {
    const accy_problem *problem = instance->problem;
    return (struct tile){b,
                         problem,
                         instance->threads,
                         instance->items,
                         {problem, ((const struct merge_settings *)instance->settings)->ties},
                         .inputs = {"from"},
                         .writes_keys = is_sort(problem) || writes_keys(problem),
                         .to = in_row(b, problem, place, "to_stride", place.begin),
                         .count = accy_cast(b, ACCY_U32, place.count)};
}

/* The elements that the first run gives before the tile and by its end. Without splits that can be trusted,
 * the runs are simply joined, which is also right for a merge of one tile. */
static void find_splits(accy_builder *b, accy_val tile, struct place place, accy_val splits[2]) {
    splits[0] = accy_min(b, place.diagonal, place.length[0]);
    splits[1] = accy_min(b, accy_add(b, place.diagonal, place.count), place.length[0]);
    ACCY_GUARD_WITH (b, accy_gt(b, scalar(b, "all_tiles"), 1), splits, 2) {
        accy_val found = accy_param(b, "splits", ACCY_U64, ACCY_READ);
        accy_val disorder =
            accy_load_as(b, accy_param(b, "disorder", ACCY_U32, ACCY_READ), 0, ACCY_READ_ONLY);
        accy_val before = accy_load_as(b, found, accy_sub(b, accy_max(b, tile, 1), 1), ACCY_READ_ONLY);
        accy_val after = accy_load_as(b, found, tile, ACCY_READ_ONLY), trusted = accy_eq(b, disorder, 0);
        splits[0] = accy_select(b, accy_and(b, trusted, accy_ne(b, place.diagonal, 0)), before, splits[0]);
        splits[1] = accy_select(b, trusted, after, splits[1]);
    }
}

static void merge_tile(accy_builder *b, const accy_instance *instance, accy_val tile) {
    const accy_problem *problem = instance->problem;
    struct place place = place_in_merge(b, problem, tile, instance->threads * instance->items);
    ACCY_GUARD_DO (b, accy_ne(b, place.count, 0)) {
        accy_val splits[2];
        find_splits(b, tile, place, splits);
        struct tile t = tile_at(b, instance, place);
        t.makes_indices = !is_sort(problem);
        t.ordering = ACCY_READ_ONLY;
        t.inputs[1] = is_sort(problem) ? "from" : "second";
        t.from[0] = t.first_index[0] = accy_add(b, place.start[0], splits[0]);
        t.from[1] = accy_add(b, place.start[1], accy_sub(b, place.diagonal, splits[0]));
        t.first_index[1] = accy_add(b, place.length[0], t.from[1]);
        t.first_count = accy_cast(b, ACCY_U32, accy_sub(b, splits[1], splits[0]));
        tile_load(&t);
        tile_merge(&t, accy_u32(b, 0), t.first_count, t.count, false);
        tile_store(&t);
    }
}

static void sort_tile(accy_builder *b, const accy_instance *instance, accy_val tile) {
    accy_val length = {0};
    struct place place =
        place_in_row(b, instance->problem, tile, instance->threads * instance->items, &length);
    ACCY_GUARD_DO (b, accy_ne(b, place.count, 0)) {
        struct tile t = tile_at(b, instance, place);
        t.makes_indices = true;
        t.ordering = input_ordering(t.problem);
        t.from[0] = in_row(b, t.problem, place, "stride", place.begin);
        t.first_index[0] = place.begin;
        tile_load(&t);
        tile_sort_items(&t);
        accy_val run_threads = accy_u32(b, 1);
        ACCY_LOOP (b, &run_threads, 1) {
            accy_val width = accy_mul(b, run_threads, t.items);
            accy_while(b, accy_lt(b, width, t.count));
            run_threads = accy_shl(b, run_threads, 1);
            accy_val begin = accy_min(
                b, accy_mul(b, accy_and(b, accy_thread(b), accy_sub(b, 0, run_threads)), t.items), t.count);
            accy_val middle = accy_min(b, accy_add(b, begin, width), t.count);
            tile_merge(&t, begin, middle, accy_min(b, accy_add(b, middle, width), t.count), true);
        }
        tile_store(&t);
    }
}

/* Each tile has a block. With a count on the device few of them may have work, so fewer blocks take turns. */
static void each_tile(accy_builder *b, const accy_instance *instance,
                      void (*visit)(accy_builder *b, const accy_instance *instance, accy_val tile)) {
    uint32_t size = instance->threads * instance->items;
    if (!instance->problem->count_type) {
        visit(b, instance, accy_block(b));
        return;
    }
    accy_val count = live_count(b, instance->problem, scalar(b, "n"));
    ACCY_FOLD (b, tile, accy_block(b), accy_cast(b, ACCY_U32, scalar(b, "all_tiles")), accy_blocks(b), NULL,
               0) {
        accy_while(b, accy_lt(b, accy_mul(b, accy_cast(b, ACCY_U64, tile), size), count));
        visit(b, instance, tile);
        accy_barrier(b);
    }
}

static void merge_tiles_body(accy_builder *b, const accy_instance *instance) {
    each_tile(b, instance, merge_tile);
}

static void merge_first_body(accy_builder *b, const accy_instance *instance) {
    each_tile(b, instance, sort_tile);
}

TUNED_FAMILY(merge, merge_splits, 0, "finds where each tile of a merge ends in its two runs");
TUNED_FAMILY(merge, merge_tiles, ACCY_TAKES_ITEMS, "merges a tile of two sorted runs");
TUNED_FAMILY(merge, merge_first, ACCY_TAKES_ITEMS, "sorts each tile by merging, in shared memory");
