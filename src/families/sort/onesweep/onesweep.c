/* Onesweep's families, and the two structures made of them. */
#include "families/sort/onesweep/radix.h"

#include <inttypes.h>

enum {
    WORKING_REGISTERS = 20,     /* of a thread, beside those that hold its elements */
    MORE_WORKING_REGISTERS = 5, /* for the place of a row, or a costly code */
    STAGED_BYTES = 45 << 10,
    FUSED_ITEMS = 8
};

static void onesweep_histogram_body(accy_builder *b, const accy_instance *instance) {
    struct radix r = radix_begin(b, instance);
    count_digits(&r, BANKED_COPIES);
}

static void onesweep_pass_body(accy_builder *b, const accy_instance *instance) {
    struct radix r = radix_begin(b, instance);
    run_pass(&r, accy_param(b, "pass", ACCY_U32, ACCY_SCALAR));
}

static void onesweep_fused_body(accy_builder *b, const accy_instance *instance) {
    struct radix r = radix_begin(b, instance);
    count_digits(&r, 1);
    ACCY_FOLD (b, pass, 0, pass_count(r.problem, r.settings), 1, NULL, 0) {
        accy_grid_barrier(b, accy_slice(b, control_words(&r), CONTROL_BARRIER));
        accy_while(b, run_pass(&r, pass));
    }
}

TUNED_FAMILY(sort, onesweep_spans, ACCY_TAKES_ITEMS | ACCY_ANY_GRID,
             "lists the long segments and their tiles");
TUNED_FAMILY(sort, onesweep_histogram, ACCY_TAKES_ITEMS | ACCY_ANY_GRID, "counts every digit in one read");
TUNED_FAMILY(sort, onesweep_pass, ACCY_TAKES_ITEMS | ACCY_ANY_GRID, "a stable partition by one 8-bit digit");
TUNED_FAMILY(sort, onesweep_fused, ACCY_TAKES_ITEMS | ACCY_ANY_GRID,
             "the histogram and all passes, with grid barriers between");
TUNED_FAMILY(sort, onesweep_depth, ACCY_TAKES_ITEMS,
             "chooses the top digits to sort before finishing on chip");
TUNED_FAMILY(sort, onesweep_bounds, ACCY_TAKES_ITEMS, "cuts the array between buckets of the top digits");
TUNED_FAMILY(sort, onesweep_finish, ACCY_TAKES_ITEMS | ACCY_ANY_GRID,
             "sorts pieces of whole buckets on chip");

static uint32_t registers_for(uint32_t bytes) {
    return bytes > 4 ? 2 : 1;
}

/* A thread holds each key with its digit and rank, and later each key or unit with its place and shift. */
static uint32_t fitting_items(const accy_problem *problem, uint32_t threads,
                              const struct radix_settings *settings) {
    const accy_key *key = problem->keys;
    uint32_t own = key->fields * registers_for(accy_type_size(key->type));
    uint32_t each = (uint32_t)max_u64(own, registers_for(staged_bytes(problem))) + 2 + settings->wide;
    uint32_t registers = 65536 / (threads * settings->blocks) / 8 * 8;
    bool is_plain = problem->layout == ACCY_FLAT && !key->function.build && key->function_type != ACCY_F64;
    uint32_t working = WORKING_REGISTERS + (is_plain ? 0 : MORE_WORKING_REGISTERS);
    uint64_t fitting = min_u64((max_u64(registers, working) - working) / each,
                               STAGED_BYTES / (threads * staged_bytes(problem)));
    return (uint32_t)max_u64(fitting, 1);
}

/* Completes the settings, to which the instance points. */
static accy_instance read_instance(const accy_problem *problem, struct pass_policy policy,
                                   uint32_t most_items, struct radix_settings *settings) {
    uint32_t threads = (uint32_t)option_or(problem, OPTION_PASS_THREADS, policy.threads);
    settings->masked = (uint32_t)option_or(problem, OPTION_PASS_MASKS, policy.masks);
    settings->look_back = (uint32_t)option_or(problem, OPTION_PASS_LOOK_BACK, policy.look_back);
    settings->blocks = (uint32_t)option_or(problem, OPTION_PASS_BLOCKS, policy.blocks);
    settings->ordered = (uint32_t)option_value(problem, OPTION_PASS_ORDERED);
    uint64_t items = min_u64(fitting_items(problem, threads, settings), most_items);
    return (accy_instance){sizeof(accy_instance), threads,
                           (uint32_t)option_or(problem, OPTION_PASS_ITEMS, items), .problem = problem,
                           SETTINGS(*settings)};
}

#define STATE \
    "control = view(state), histograms ?= view(state + control_size), segments?, first_tiles?, look_back?"
#define SPARES "spare_keys?, other_keys?, spare_values?, spare_indices?"

/* Declares the intermediates, clears the state and lists the spans. */
static void begin_sort(accy_pipeline *p, const accy_instance *instance, uint32_t above) {
    const struct radix_settings *settings = instance->settings;
    const accy_problem *problem = instance->problem;
    const accy_key *key = problem->keys;
    accy_type position = settings->wide ? ACCY_U64 : ACCY_U32;
    uint32_t tile = instance->threads * instance->items;
    if (problem->layout == ACCY_SEGMENTS) {
        accy_pipeline_define(p, "above", "%u", above);
        accy_pipeline_define(p, "spans", "min(rows, n / (above + 1))");
        accy_pipeline_define(p, "tiles", "n / %u + spans", tile);
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "segments", ACCY_U64, "spans");
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "first_tiles", ACCY_U32, "spans");
    } else {
        accy_pipeline_define(p, "spans", "rows");
        accy_pipeline_define(p, "tiles", "rows * ceil(n, %u)", tile);
    }
    accy_pipeline_require(p, "onesweep takes at most 2^31 tiles", "tiles <= %u", MAX_GRID);
    accy_pipeline_define(p, "control_size", "%u", CONTROL_WORDS * 4 / accy_type_size(position));
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "state", position, "control_size + spans * %u",
                         pass_count(problem, settings) * RADIX);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "look_back", position, "tiles * %u", RADIX);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "spare_keys", key->type, "total * %u", key->fields);
    if (!writes_keys(problem))
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "other_keys", key->type, "total * %u", key->fields);
    if (problem->value_bytes)
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "spare_values", value_unit(problem), "total * %u",
                             value_units(problem));
    if (problem->index_type)
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "spare_indices", problem->index_type, "total");
    pipeline_optional_name(p, "histograms");
    accy_pipeline_fill(p, 0, "state");
    if (problem->layout == ACCY_SEGMENTS)
        accy_pipeline_stage(p, &onesweep_spans_family, instance,
                            "control = view(state), segments, first_tiles, grid = ceil(rows, %u)",
                            instance->threads);
}

/* Even with no tiles, a block has to look at a count in device memory to flag it. */
#define TILE_GRID "grid = max(tiles, 1)"

static void run_passes(accy_pipeline *p, const accy_instance *instance, uint32_t first, uint32_t count) {
    ACCY_REPEAT (p, "step", "%u", count) {
        accy_pipeline_stage(p, &onesweep_pass_family, instance,
                            "pass = step + %u, " TILE_GRID ", " STATE ", " SPARES, first);
    }
}

static void finish_on_chip(accy_pipeline *p, const accy_instance *instance) {
    const struct radix_settings hybrid = {.hybrid = true}, two_blocks = {.blocks = 2};
    accy_instance small = {sizeof small, RADIX, .problem = instance->problem, SETTINGS(hybrid)};
    accy_instance finish = {sizeof finish, FINISH_THREADS, FINISH_ITEMS, .problem = instance->problem,
                            SETTINGS(two_blocks)};
    accy_pipeline_define(p, "windows", "ceil(n, %u)", FINISH_WINDOW);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "bounds", ACCY_U32, "windows + 1");
    accy_pipeline_stage(p, &onesweep_depth_family, &small, STATE);
    run_passes(p, instance, 0, MAX_TOP_DIGITS);
    accy_pipeline_stage(p, &onesweep_bounds_family, &small,
                        "bounds, grid = ceil(windows + 1, %u), " STATE ", " SPARES, RADIX / WARP_SIZE);
    accy_pipeline_stage(p, &onesweep_finish_family, &finish, "bounds, grid = windows, " STATE ", " SPARES);
}

static void describe_passes(accy_pipeline *p, const accy_problem *problem, struct radix_settings settings,
                            uint32_t above) {
    accy_instance instance = read_instance(problem, policy_of(p)->pass, MAX_TILE_ITEMS, &settings);
    begin_sort(p, &instance, above);
    /* Each block adds all its counts to the totals, so there are only enough to keep memory busy. */
    accy_pipeline_stage(p, &onesweep_histogram_family, &instance,
                        "grid = min(max(tiles, 1), 3 * multiprocessors), " STATE);
    if (settings.hybrid)
        finish_on_chip(p, &instance);
    run_passes(p, &instance, settings.hybrid ? MAX_TOP_DIGITS : 0, pass_count(problem, &settings));
}

void sort_by_passes(accy_pipeline *p, const accy_problem *problem, uint32_t above) {
    uint64_t wide = option_value(problem, OPTION_PASS_WIDE_FROM), hybrid = wide;
    if (can_finish_on_chip(problem))
        hybrid = min_u64(option_or(problem, OPTION_PASS_HYBRID_FROM, policy_of(p)->hybrid_from), wide);
    const struct {
        const char *name;
        uint64_t least, end; /* of the lengths */
        struct radix_settings settings;
    } forms[] = {{"onesweep_narrow", 0, hybrid},
                 {"onesweep_hybrid", hybrid, wide, {.hybrid = true}},
                 {"onesweep_wide", wide, UINT64_MAX, {.wide = true}}};
    const char *has_work = problem->count_type ? "1" : problem->layout == ACCY_SEGMENTS ? "rows" : "total";
    for (size_t i = 0; i < COUNT(forms) && !pipeline_failed(p); i++) {
        if (forms[i].least == forms[i].end)
            continue;
        accy_pipeline *passes = problem_pipeline(p->registry, problem, forms[i].name);
        if (passes)
            describe_passes(passes, problem, forms[i].settings, above);
        ACCY_WHEN (p, "%s && n >= %" PRIu64 " && n < %" PRIu64, has_work, forms[i].least, forms[i].end) {
            accy_pipeline_call(p, passes, "");
        }
    }
}

static void describe_onesweep(accy_pipeline *p, const accy_problem *problem) {
    sort_by_passes(p, problem, 0);
}

static void describe_fused(accy_pipeline *p, const accy_problem *problem) {
    struct radix_settings settings = {0};
    accy_instance instance =
        read_instance(problem, (struct pass_policy){RADIX, 2, 0, MAX_LOOK_BACK}, FUSED_ITEMS, &settings);
    accy_pipeline_require(p, "structure onesweep_fused takes rows of fewer than 2^30 - 2^15 elements",
                          "n < %u", WIDE_FROM);
    begin_sort(p, &instance, 0);
    accy_pipeline_stage(p, &onesweep_fused_family, &instance, TILE_GRID ", " STATE ", " SPARES);
}

#define TILE_OPTIONS \
    OPTION_PASS_THREADS, OPTION_PASS_ITEMS, OPTION_PASS_BLOCKS, OPTION_PASS_MASKS, OPTION_PASS_LOOK_BACK, \
        OPTION_PASS_ORDERED

const struct structure onesweep_structure = {
    "onesweep",
    "radix sort with one launch for each 8-bit digit that varies; any size",
    ACCY_SORT,
    describe_onesweep,
    refuses_compound_keys,
    TAKES(TILE_OPTIONS, OPTION_PASS_HYBRID_FROM, OPTION_PASS_WIDE_FROM)};
const struct structure fused_structure = {
    "onesweep_fused",
    "the same in one cooperative launch, with small tiles; below 2^30 - 2^15",
    ACCY_SORT,
    describe_fused,
    refuses_compound_keys,
    TAKES(TILE_OPTIONS)};
