/* Onesweep's families, and the structure made of them. */
#include "families/sort/onesweep/radix.h"

#include <inttypes.h>

enum {
    WORKING_REGISTERS = 32, /* of a thread, beside those that hold its elements */
    WIDE_REGISTERS = 8,     /* more, for 64-bit positions */
    LARGE_TILE = 8192,      /* from which runs are long enough to be stored one by one */
    HISTOGRAM_ITEMS = 16
};

/* For a shape that is not the policy's. Prefetching does harm to such small tiles. */
static const struct pass_policy small_tiles = {.most_items = 20, .look_back = 1};

TUNED_FAMILY(sort, onesweep_spans, ACCY_TAKES_ITEMS | ACCY_ANY_GRID,
             "lists the long segments and their tiles");
TUNED_FAMILY(sort, onesweep_histogram, ACCY_TAKES_ITEMS | ACCY_ANY_GRID, "counts every digit in one read");
TUNED_FAMILY(sort, onesweep_pass, ACCY_TAKES_ITEMS | ACCY_ANY_GRID, "a stable partition by one 8-bit digit");
TUNED_FAMILY(sort, onesweep_depth, ACCY_TAKES_ITEMS,
             "chooses the top digits to sort before finishing on chip");
TUNED_FAMILY(sort, onesweep_bounds, ACCY_TAKES_ITEMS, "cuts the array between buckets of the top digits");
TUNED_FAMILY(sort, onesweep_finish, ACCY_TAKES_ITEMS | ACCY_ANY_GRID,
             "sorts pieces of whole buckets on chip");

static uint32_t registers_for(uint32_t bytes) {
    return bytes > 4 ? 2 : 1;
}

/* The bytes of a block's share of shared memory that are left for its tile. */
static uint32_t room_for_tile(const struct policy *policy, uint32_t threads, uint32_t blocks) {
    enum { RESERVED = 1024, TABLES = 5120 };
    uint32_t share = (policy->shared_bytes + RESERVED) / blocks;
    uint32_t taken = RESERVED + TABLES + threads / WARP_SIZE * RADIX * (uint32_t)sizeof(uint32_t);
    return share > taken ? share - taken : 0;
}

/* A thread holds each element's first cargo with its tag, and later each other part with its place. */
static uint64_t items_in_registers(const accy_problem *problem, uint32_t threads,
                                   const struct radix_settings *settings) {
    struct cargo cargo = first_cargo(NULL, problem, settings);
    uint64_t held = 0, registers = min_u64(65536 / (threads * settings->blocks) / 8 * 8, 255);
    for (uint32_t p = 0; p < cargo.count; p++)
        held += registers_for(accy_type_size(cargo.parts[p].type));
    held = max_u64(held, registers_for(later_bytes(problem, settings)));
    uint64_t working = WORKING_REGISTERS + (settings->wide ? WIDE_REGISTERS : 0);
    return (max_u64(registers, working) - working) / (held + 1);
}

/* Later cargoes take the first one's place, but need a byte for each element's digit. */
static uint64_t items_in_room(const accy_problem *problem, uint32_t threads, uint32_t room,
                              const struct radix_settings *settings) {
    uint64_t later = later_bytes(problem, settings);
    uint64_t each = max_u64(first_cargo(NULL, problem, settings).bytes, later);
    return room / max_u64((threads + threads / WARP_SIZE) * each + (later ? threads : 0), 1);
}

static uint32_t choose_items(const accy_problem *problem, const struct policy *policy, uint32_t threads,
                             uint32_t most, const struct radix_settings *settings) {
    uint64_t items = min_u64(items_in_registers(problem, threads, settings), most);
    items = min_u64(
        items, items_in_room(problem, threads, room_for_tile(policy, threads, settings->blocks), settings));
    items = min_u64(option_or(problem, OPTION_PASS_ITEMS, items),
                    items_in_room(problem, threads, room_for_tile(policy, threads, 1), settings));
    return (uint32_t)max_u64(items, 1);
}

/* Completes the settings, to which the pass's instance points. */
static accy_instance pass_instance(const accy_problem *problem, const struct policy *policy,
                                   struct radix_settings *settings) {
    settings->together = true;
    uint32_t bytes = first_cargo(NULL, problem, settings).bytes;
    bool is_light = bytes + later_bytes(problem, settings) <= 4;
    struct pass_policy shape = is_light ? policy->light_pass : policy->heavy_pass;
    uint32_t threads = (uint32_t)option_or(problem, OPTION_PASS_THREADS, shape.threads);
    settings->blocks =
        (uint32_t)option_or(problem, OPTION_PASS_BLOCKS, threads == shape.threads ? shape.blocks : 2);
    if (threads != shape.threads || settings->blocks != shape.blocks)
        shape = small_tiles;
    uint32_t room = room_for_tile(policy, threads, settings->blocks);
    bool is_alone = settings->blocks == 1;
    settings->together = (uint32_t)option_or(problem, OPTION_PASS_TOGETHER,
                                             is_alone && staged_slots(LARGE_TILE) * bytes <= room);
    uint32_t items = choose_items(problem, policy, threads, shape.most_items, settings);
    settings->tile = threads * items;
    settings->warp_share = WARP_SIZE * items;
    settings->runs =
        (uint32_t)option_or(problem, OPTION_PASS_RUNS, is_alone && !is_light && settings->tile >= LARGE_TILE);
    settings->ahead = (uint32_t)option_or(problem, OPTION_PASS_AHEAD, shape.ahead);
    settings->look_back = (uint32_t)option_or(problem, OPTION_PASS_LOOK_BACK, shape.look_back);
    /* Where passes may have little or nothing to do, their launches are much of the cost. */
    settings->chained =
        (uint32_t)option_or(problem, OPTION_PASS_CHAINED, settings->hybrid || problem->count_type);
    settings->masked = (uint32_t)option_value(problem, OPTION_PASS_MASKS);
    settings->ordered = (uint32_t)option_value(problem, OPTION_PASS_ORDERED);
    settings->recount_up_to = (uint32_t)option_value(problem, OPTION_PASS_RECOUNT_UP_TO);
    return (accy_instance){sizeof(accy_instance), threads, items, .problem = problem, SETTINGS(*settings)};
}

#define BUFFERS \
    "control = view(state), histograms ?= view(state + control_size), entries?, first_tiles?, varies?, " \
    "look_back?, spare_keys?, other_keys?, spare_values?, spare_indices?, other_indices?"

/* Defines bounds: on listed `spans`, on `tiles`, and on `followed_tiles`, which are not a span's last. */
static void count_tiles(accy_pipeline *p, const accy_problem *problem, const struct radix_settings *settings,
                        uint32_t above) {
    uint32_t tile = settings->tile;
    if (problem->layout == ACCY_SEGMENTS) {
        accy_pipeline_define(p, "above", "%u", above);
        accy_pipeline_define(p, "spans", "min(rows, n / (above + 1))");
        accy_pipeline_define(p, "followed_tiles", "n / %u", tile);
        accy_pipeline_define(p, "tiles", "followed_tiles + spans");
    } else {
        accy_pipeline_define(p, "wave", "multiprocessors");
        accy_pipeline_define(p, "spans", "n / %u", FINISH_CAPACITY);
        accy_pipeline_define(p, "followed_tiles", "min(total / %u + wave, total / %u)", tile,
                             (uint32_t)min_u64(tile, LEAST_TILE));
        accy_pipeline_define(p, "tiles", "followed_tiles + rows");
    }
    accy_pipeline_require(p, "onesweep takes at most 2^31 tiles", "tiles <= %u", MAX_GRID);
}

static void declare_spares(accy_pipeline *p, const accy_problem *problem,
                           const struct radix_settings *settings) {
    const accy_key *key = problem->keys;
    accy_type index = carried_index(settings);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "spare_keys", key->type, "total * %u", key->fields);
    if (!writes_keys(problem))
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "other_keys", key->type, "total * %u", key->fields);
    if (problem->value_bytes)
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "spare_values", value_unit(problem), "total * %u",
                             value_units(problem));
    if (problem->index_type)
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "spare_indices", index, "total");
    if (accy_type_size(problem->index_type) > accy_type_size(index))
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "other_indices", index, "total");
}

/* Declares the intermediates, clears the state and lists the segments. */
static void begin_sort(accy_pipeline *p, const accy_instance *instance, uint32_t above) {
    const struct radix_settings *settings = instance->settings;
    const accy_problem *problem = instance->problem;
    accy_type position = settings->wide ? ACCY_U64 : ACCY_U32;
    bool has_segments = problem->layout == ACCY_SEGMENTS;
    count_tiles(p, problem, settings, above);
    if (has_segments || settings->hybrid) {
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "entries", ACCY_U64, "spans");
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "first_tiles", ACCY_U32, "spans");
    }
    if (settings->hybrid)
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "varies", ACCY_U32, "spans");
    accy_pipeline_define(p, "control_size", "%u", CONTROL_WORDS * 4 / accy_type_size(position));
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "state", position, "control_size + (%s) * %u",
                         settings->hybrid ? pipeline_text(p, "1 + n / %u", settings->recount_up_to)
                         : has_segments   ? "spans"
                                          : "rows",
                         pass_count(problem, settings) * RADIX);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "look_back", position, "followed_tiles * %u", RADIX);
    declare_spares(p, problem, settings);
    pipeline_optional_name(p, "histograms");
    pipeline_optional_name(p, "of_buckets");
    accy_pipeline_fill(p, 0, "state");
    if (has_segments)
        accy_pipeline_stage(p, &onesweep_spans_family, instance, BUFFERS ", grid = ceil(rows, %u)",
                            instance->threads);
}

/* Each block adds all its counts to the totals, so there are only enough to keep memory busy, and fewer
 * where a count in device memory may leave them idle. Even with no tiles, one has to look at it to flag it.
 */
static void run_histogram(accy_pipeline *p, accy_instance instance, bool of_buckets) {
    instance.threads = RADIX;
    instance.items = HISTOGRAM_ITEMS;
    accy_pipeline_stage(p, &onesweep_histogram_family, &instance,
                        "of_buckets ?= %d, grid = min(max(tiles, 1), %d * multiprocessors), " BUFFERS,
                        of_buckets, instance.problem->count_type ? 2 : 4);
}

static void run_passes(accy_pipeline *p, const accy_instance *instance, uint32_t first, uint32_t count) {
    const struct radix_settings *settings = instance->settings;
    uint32_t each = settings->chained ? count : 1;
    ACCY_REPEAT (p, "step", "%u", count / each) {
        accy_pipeline_stage(p, &onesweep_pass_family, instance,
                            "pass = step + %u, end = step + %u, grid = tiles, " BUFFERS, first, first + each);
    }
}

/* Without top digits, the passes of both rounds make up one. */
static void run_hybrid(accy_pipeline *p, const accy_instance *pass) {
    const struct radix_settings on_chip = {FINISH_CAPACITY, .ordered = true};
    accy_instance small = *pass;
    accy_instance finish = {sizeof finish, FINISH_THREADS, FINISH_ITEMS, .problem = pass->problem,
                            SETTINGS(on_chip)};
    small.threads = RADIX;
    small.items = 1;
    accy_pipeline_define(p, "windows", "ceil(n, %u)", FINISH_WINDOW);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "bounds", ACCY_U32, "2 * (windows + 1)");
    accy_pipeline_stage(p, &onesweep_depth_family, &small, BUFFERS);
    run_passes(p, pass, 0, MAX_TOP_DIGITS);
    accy_pipeline_stage(p, &onesweep_bounds_family, &small, "bounds, grid = ceil(windows, %u), " BUFFERS,
                        RADIX / WARP_SIZE);
    accy_pipeline_stage(p, &onesweep_finish_family, &finish, "bounds, grid = windows, " BUFFERS);
    run_histogram(p, *pass, true);
    run_passes(p, pass, MAX_TOP_DIGITS, pass_count(pass->problem, pass->settings) - LEAST_TOP_DIGITS);
}

static void describe_passes(accy_pipeline *p, const accy_problem *problem, struct radix_settings settings,
                            uint32_t above) {
    accy_instance instance = pass_instance(problem, policy_of(p), &settings);
    begin_sort(p, &instance, above);
    run_histogram(p, instance, false);
    if (settings.hybrid)
        run_hybrid(p, &instance);
    else
        run_passes(p, &instance, 0, pass_count(problem, &settings));
}

void sort_by_passes(accy_pipeline *p, const accy_problem *problem, uint32_t above) {
    uint64_t wide = option_value(problem, OPTION_PASS_WIDE_FROM), hybrid = wide;
    if (can_finish_on_chip(problem))
        hybrid = min_u64(option_or(problem, OPTION_PASS_HYBRID_FROM, policy_of(p)->hybrid_from), wide);
    /* Tags take two bits of a position, so 32-bit indices reach four times as far. */
    uint64_t wide_indices = accy_type_size(problem->index_type) == 8 ? 4 * wide : UINT64_MAX;
    const struct {
        const char *name;
        uint64_t least, end; /* of the lengths */
        struct radix_settings settings;
    } forms[] = {{"onesweep_narrow", 0, hybrid},
                 {"onesweep_hybrid", hybrid, wide, {.hybrid = true}},
                 {"onesweep_wide", wide, wide_indices, {.wide = true}},
                 {"onesweep_wide_indices", wide_indices, UINT64_MAX, {.wide = true, .wide_indices = true}}};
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

const struct structure onesweep_structure = {
    "onesweep",
    "radix sort with one pass for each 8-bit digit that varies; any size",
    ACCY_SORT,
    describe_onesweep,
    refuses_compound_keys,
    TAKES(OPTION_PASS_THREADS, OPTION_PASS_ITEMS, OPTION_PASS_BLOCKS, OPTION_PASS_MASKS,
          OPTION_PASS_LOOK_BACK, OPTION_PASS_ORDERED, OPTION_PASS_TOGETHER, OPTION_PASS_RUNS,
          OPTION_PASS_AHEAD, OPTION_PASS_CHAINED, OPTION_PASS_HYBRID_FROM, OPTION_PASS_RECOUNT_UP_TO,
          OPTION_PASS_WIDE_FROM)};
