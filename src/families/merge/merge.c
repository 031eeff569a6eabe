/* The steps of a merge, and of a merge sort. */
#include "families/merge/merge.h"
#include "families/sort/sort.h"

enum { SPLIT_THREADS = 128, SPLITS_PER_BLOCK = SPLIT_THREADS / 32 * 31 };

/* An odd number of items keeps them in different banks, and a tile fits the shared memory of every GPU.
 * Completes the settings, to which the instance points. */
static accy_instance tile_of(const accy_problem *problem, uint32_t threads, struct merge_settings *settings) {
    uint32_t items = (uint32_t)min_u64(64 / key_bytes(problem->keys), 16) | 1;
    settings->tile_size = threads * items;
    return (accy_instance){sizeof(accy_instance), threads, items, .problem = problem, SETTINGS(*settings)};
}

static accy_instance full_tile(const accy_problem *problem, struct merge_settings *settings) {
    return tile_of(problem, (uint32_t)option_value(problem, OPTION_MERGE_THREADS), settings);
}

static void declare_splits(accy_pipeline *p, accy_instance tile, const char *row, const char *merges) {
    accy_pipeline_define(p, "tiles", "max(ceil(%s, %u), 1)", row, tile.threads * tile.items);
    accy_pipeline_define(p, "all_tiles", "rows * tiles");
    accy_pipeline_define(p, "merges", "%s", merges);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "splits", ACCY_U64, "merges ? all_tiles : 0");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "disorder", ACCY_U32, "merges");
    accy_pipeline_fill(p, 0, "disorder");
}

static void find_splits(accy_pipeline *p, accy_instance tile, const char *arguments) {
    tile.threads = SPLIT_THREADS;
    accy_pipeline_stage(p, &merge_splits_family, &tile, "grid = merges ? ceil(all_tiles, %u) : 0, splits, %s",
                        SPLITS_PER_BLOCK, arguments);
}

static void describe_merge(accy_pipeline *p, const accy_problem *problem) {
    static const char inputs[] = "from_keys = view(keys_in), second_keys = view(second_keys), disorder";
    struct merge_settings settings = {0};
    accy_instance tile = full_tile(problem, &settings);
    declare_splits(p, tile, "total", "tiles > 1");
    find_splits(p, tile, inputs);
    accy_pipeline_stage(p, &merge_tiles_family, &tile, "grid = total ? tiles : 0, splits, %s%s%s%s", inputs,
                        writes_keys(problem) ? ", to_keys = view(keys_out)" : "",
                        problem->value_bytes ? ", from_values = values_in, to_values = values_out" : "",
                        problem->index_type ? ", to_indices = indices" : "");
}

/* Each pass writes the outputs or their spares, so that the last one writes the outputs. */
static const char *bind_columns(accy_pipeline *p, const accy_problem *problem, const char *role,
                                const char *is_spare) {
    const char *outputs[COLUMNS] = {writes_keys(problem) ? "keys_out" : "unwanted_keys", "values_out",
                                    "indices"};
    const char *text =
        problem->layout ? pipeline_text(p, ", %s_stride = %s ? n : out_stride", role, is_spare) : "";
    for (int which = 0; which < COLUMNS; which++) {
        struct column column = column_at(problem, which);
        if (column.unit)
            text = pipeline_text(p, "%s, %s_%s = %s ? view(spare_%s) : view(%s)", text, role, column.name,
                                 is_spare, column.name, outputs[which]);
    }
    return text;
}

static void sort_tiles(accy_pipeline *p, accy_instance tile) {
    const accy_problem *problem = tile.problem;
    accy_pipeline_stage(p, &merge_first_family, &tile,
                        "grid = n || %u ? blocks : 0, from_keys = view(keys_in)%s%s", problem->count_type,
                        problem->value_bytes ? ", from_values = values_in" : "",
                        bind_columns(p, problem, "to", "merges % 2"));
}

void describe_merge_sort(accy_pipeline *p, const accy_problem *problem, struct long_key ties) {
    struct merge_settings settings = {.ties = ties}, short_settings = settings;
    accy_instance tile = full_tile(problem, &settings), short_tile = tile_of(problem, 32, &short_settings);
    struct column keys = column_at(problem, COLUMN_KEYS);
    declare_splits(p, tile, "n", "log2(2 * tiles - 1)");
    accy_pipeline_define(p, "blocks",
                         problem->count_type ? "min(all_tiles, 2 * multiprocessors)" : "all_tiles");
    for (int which = 0; which < COLUMNS; which++) {
        struct column column = column_at(problem, which);
        if (column.unit)
            accy_pipeline_buffer(p, ACCY_INTERMEDIATE, pipeline_text(p, "spare_%s", column.name), column.unit,
                                 "merges ? total * %u : 0", column.width);
    }
    if (!writes_keys(problem))
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "unwanted_keys", keys.unit, "out_extent * %u", keys.width);
    ACCY_WHEN (p, "n <= %u", short_settings.tile_size) {
        sort_tiles(p, short_tile);
    }
    ACCY_WHEN (p, "n > %u", short_settings.tile_size) {
        sort_tiles(p, tile);
    }
    ACCY_REPEAT (p, "pass", "merges") {
        accy_pipeline_define(p, "from_spare", "(merges - pass) %% 2");
        const char *from_keys = pipeline_text(p, "from_spare ? view(spare_keys) : view(%s)",
                                              writes_keys(problem) ? "keys_out" : "unwanted_keys");
        find_splits(p, tile,
                    pipeline_text(p, "pass, disorder = disorder + pass, from_keys = %s, second_keys = %s%s",
                                  from_keys, from_keys,
                                  problem->layout ? ", from_stride = from_spare ? n : out_stride" : ""));
        accy_pipeline_stage(
            p, &merge_tiles_family, &tile, "grid = blocks, splits, pass, disorder = disorder + pass%s%s",
            bind_columns(p, problem, "from", "from_spare"), bind_columns(p, problem, "to", "!from_spare"));
    }
}

static void describe_sort(accy_pipeline *p, const accy_problem *problem) {
    describe_merge_sort(p, problem, (struct long_key){0});
}

static const char *sort_refuses(const accy_problem *problem) {
    return problem->layout == ACCY_SEGMENTS ? "a flat array or rows, not segments"
                                            : refuses_compound_keys(problem);
}

static const struct structure merge_structure = {
    "auto",
    "finds each tile's ends in both inputs, then merges the tiles",
    ACCY_MERGE,
    describe_merge,
    TAKES(OPTION_MERGE_THREADS),
    .compares = true};
static const struct structure sort_structure = {
    "merge_sort",    "sorts tiles, then merges them in pairs; the only one for a comparator",
    ACCY_SORT,       describe_sort,
    sort_refuses,    TAKES(OPTION_MERGE_THREADS),
    .untuned = true, .compares = true};

static const accy_family *const families[] = {&merge_first_family, &merge_splits_family, &merge_tiles_family,
                                              NULL};
static const struct structure *const structures[] = {&sort_structure, &merge_structure, NULL};
const struct catalogue merge_catalogue = {families, structures};
