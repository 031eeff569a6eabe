/* Onesweep's families, and the two structures made of them. */
#include "families/sort/onesweep/radix.h"

#include <inttypes.h>

enum {
    PASS_THREADS = 384,
    PASS_BLOCKS = 2,
    HELD_REGISTERS = 60,        /* of the 80 that a thread has when two such blocks share a multiprocessor */
    MORE_WORKING_REGISTERS = 5, /* for the place of a row, or a costly code */
    STAGED_BYTES = 45 << 10,
    FUSED_THREADS = 256,
    FUSED_ITEMS = 8,
    HYBRID_FROM = 1 << 20
};
/* Counts share a 32-bit look-back word with a 2-bit tag, and the last tile's includes its padding. */
#define WIDE_FROM ((UINT64_C(1) << 30) - (uint64_t)MAX_THREADS * MAX_TILE_ITEMS)

static void histogram_body(accy_builder *b, const accy_instance *instance) {
    struct radix r = radix_begin(b, instance);
    count_digits(&r, BANKED_COPIES);
}

static void pass_body(accy_builder *b, const accy_instance *instance) {
    struct radix r = radix_begin(b, instance);
    run_pass(&r, accy_param(b, "pass", ACCY_U32, ACCY_SCALAR));
}

static void fused_body(accy_builder *b, const accy_instance *instance) {
    struct radix r = radix_begin(b, instance);
    count_digits(&r, 1);
    ACCY_FOLD (b, pass, 0, pass_count(r.problem, r.variant), 1, NULL, 0) {
        accy_grid_barrier(b, accy_slice(b, control_words(&r), CONTROL_BARRIER));
        accy_while(b, run_pass(&r, pass));
    }
}

#define RADIX_FAMILY(id, function, more_flags, text) \
    const accy_family id##_family = {sizeof(accy_family), \
                                     1, \
                                     "sort", \
                                     #id, \
                                     text, \
                                     function, \
                                     .flags = ACCY_TAKES_ITEMS | ACCY_TAKES_VARIANT | ACCY_TAKES_PROBLEM | \
                                              (more_flags)}

RADIX_FAMILY(onesweep_spans, onesweep_spans_body, ACCY_ANY_GRID, "lists the long segments and their tiles");
RADIX_FAMILY(onesweep_histogram, histogram_body, ACCY_ANY_GRID, "counts every digit in one read");
RADIX_FAMILY(onesweep_pass, pass_body, ACCY_ANY_GRID, "a stable partition by one 8-bit digit");
RADIX_FAMILY(onesweep_fused, fused_body, ACCY_ANY_GRID,
             "the histogram and all passes, with grid barriers between");
RADIX_FAMILY(onesweep_depth, onesweep_depth_body, 0,
             "chooses the top digits to sort before finishing on chip");
RADIX_FAMILY(onesweep_bounds, onesweep_bounds_body, 0, "cuts the array between buckets of the top digits");
RADIX_FAMILY(onesweep_finish, onesweep_finish_body, ACCY_ANY_GRID, "sorts pieces of whole buckets on chip");

static uint32_t registers_for(uint32_t bytes) {
    return bytes > 4 ? 2 : 1;
}

/* A thread holds each key with its digit and rank, and later each key or unit with its place and shift. */
static uint32_t fitting_items(const accy_problem *problem, uint32_t threads, bool wide) {
    const accy_key *key = problem->keys;
    uint32_t own = key->fields * registers_for(accy_type_size(key->type));
    uint32_t each = (uint32_t)max_u64(own, registers_for(staged_bytes(problem))) + 2 + wide;
    bool is_plain = problem->layout == ACCY_FLAT && !key->function.build && key->function_type != ACCY_F64;
    return (uint32_t)min_u64((HELD_REGISTERS - (is_plain ? 0 : MORE_WORKING_REGISTERS)) / each,
                             STAGED_BYTES / (threads * staged_bytes(problem)));
}

static uint32_t option_within(const accy_problem *problem, const char *name, uint64_t fallback,
                              uint32_t least, uint32_t most) {
    return (uint32_t)min_u64(max_u64(structure_option(problem, name, fallback), least), most);
}

/* The defaults of the options. */
struct tiling {
    uint32_t threads, most_items, look_back;
};

static accy_instance read_instance(const accy_problem *problem, struct tiling tiling, uint64_t variant) {
    uint32_t threads = option_within(problem, "threads", tiling.threads, 1, UINT16_MAX);
    uint64_t items = min_u64(fitting_items(problem, threads, variant & VARIANT_WIDE), tiling.most_items);
    variant |= option_within(problem, "masks", 0, 0, MASK_PERIOD);
    variant |= structure_option(problem, "ordered", 0) ? VARIANT_ORDERED : 0;
    variant |= (option_within(problem, "look_back", tiling.look_back, 1, MAX_LOOK_BACK) - 1)
               << VARIANT_LOOK_BACK_SHIFT;
    variant |= option_within(problem, "blocks", PASS_BLOCKS, 0, 8) << VARIANT_BLOCKS_SHIFT;
    return (accy_instance){sizeof(accy_instance), threads,
                           option_within(problem, "items", items, 1, UINT16_MAX), .variant = variant,
                           .problem = problem};
}

#define STATE \
    "control = view(state), histograms ?= view(state + control_size), segments?, first_tiles?, look_back?"
#define SPARES "spare_keys?, other_keys?, spare_values?, spare_indices?"

/* Declares the intermediates, clears the state and lists the spans. */
static void begin_sort(accy_pipeline *p, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    const accy_key *key = problem->keys;
    accy_type position = instance->variant & VARIANT_WIDE ? ACCY_U64 : ACCY_U32;
    uint32_t tile = instance->threads * instance->items;
    if (problem->layout == ACCY_SEGMENTS) {
        accy_pipeline_define(p, "above", "%" PRIu64, structure_option(problem, "above", 0));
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
                         pass_count(problem, instance->variant) * RADIX);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "look_back", position, "tiles * %u", RADIX);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "spare_keys", key->type, "total * %u", key->fields);
    if (!writes_keys(problem))
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "other_keys", key->type, "total * %u", key->fields);
    if (problem->value_bytes)
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "spare_values", value_unit(problem), "total * %u",
                             value_units(problem));
    if (problem->index_type)
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "spare_indices", problem->index_type, "total");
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
    accy_instance small = {sizeof small, RADIX, .variant = VARIANT_HYBRID, .problem = instance->problem};
    accy_instance finish = {sizeof finish, FINISH_THREADS, FINISH_ITEMS,
                            .variant = PASS_BLOCKS << VARIANT_BLOCKS_SHIFT, .problem = instance->problem};
    accy_pipeline_define(p, "windows", "ceil(n, %u)", FINISH_WINDOW);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "bounds", ACCY_U32, "windows + 1");
    accy_pipeline_stage(p, &onesweep_depth_family, &small, STATE);
    run_passes(p, instance, 0, MAX_TOP_DIGITS);
    accy_pipeline_stage(p, &onesweep_bounds_family, &small,
                        "bounds, grid = ceil(windows + 1, %u), " STATE ", " SPARES, RADIX / WARP_SIZE);
    accy_pipeline_stage(p, &onesweep_finish_family, &finish, "bounds, grid = windows, " STATE ", " SPARES);
}

static void describe_passes(accy_pipeline *p, const accy_problem *problem, uint64_t variant) {
    accy_instance instance =
        read_instance(problem, (struct tiling){PASS_THREADS, MAX_TILE_ITEMS, 1}, variant);
    begin_sort(p, &instance);
    /* Each block adds all its counts to the totals, so there are only enough to keep memory busy. */
    accy_pipeline_stage(p, &onesweep_histogram_family, &instance,
                        "grid = min(max(tiles, 1), 3 * multiprocessors), " STATE);
    if (variant & VARIANT_HYBRID)
        finish_on_chip(p, &instance);
    run_passes(p, &instance, variant & VARIANT_HYBRID ? MAX_TOP_DIGITS : 0, pass_count(problem, variant));
}

/* Runs one variant on the lengths from `least` up to, and not including, `end`. */
static void for_lengths(accy_pipeline *p, const accy_problem *problem, uint64_t variant, uint64_t least,
                        uint64_t end) {
    if (least >= end || pipeline_failed(p))
        return;
    accy_pipeline *passes = problem_pipeline(p->registry, problem,
                                             variant & VARIANT_WIDE ? "onesweep_wide"
                                             : variant              ? "onesweep_hybrid"
                                                                    : "onesweep_narrow",
                                             1);
    describe_passes(passes, problem, variant);
    ACCY_WHEN (p, "n >= %" PRIu64 " && n < %" PRIu64, least, end) {
        accy_pipeline_call(p, passes, "n = min(n, %" PRIu64 ")", end - 1);
    }
}

static void describe_onesweep(accy_pipeline *p, const accy_problem *problem) {
    uint64_t wide = min_u64(structure_option(problem, "wide_from", WIDE_FROM), WIDE_FROM);
    uint64_t hybrid = can_finish_on_chip(problem)
                          ? min_u64(structure_option(problem, "hybrid_from", HYBRID_FROM), wide)
                          : wide;
    ACCY_WHEN (p, problem->count_type ? "1" : problem->layout == ACCY_SEGMENTS ? "rows" : "total") {
        for_lengths(p, problem, 0, 0, hybrid);
        for_lengths(p, problem, VARIANT_HYBRID, hybrid, wide);
        for_lengths(p, problem, VARIANT_WIDE, wide, UINT64_MAX);
    }
}

static void describe_fused(accy_pipeline *p, const accy_problem *problem) {
    accy_instance instance =
        read_instance(problem, (struct tiling){FUSED_THREADS, FUSED_ITEMS, MAX_LOOK_BACK}, 0);
    accy_pipeline_require(p, "structure onesweep_fused takes rows of fewer than 2^30 - 2^15 elements",
                          "n < %" PRIu64, WIDE_FROM);
    begin_sort(p, &instance);
    accy_pipeline_stage(p, &onesweep_fused_family, &instance, TILE_GRID ", " STATE ", " SPARES);
}

static const char *refuses(const accy_problem *problem) {
    return problem->key_count > 1 || problem->keys->nulls ? "one key, without nulls" : NULL;
}

#define TILE_OPTIONS "threads items blocks masks look_back ordered above"

const struct structure onesweep_structure = {
    "onesweep",
    "radix sort with one launch for each 8-bit digit that varies; any size",
    ACCY_SORT,
    1,
    TILE_OPTIONS " hybrid_from wide_from",
    refuses,
    describe_onesweep};
const struct structure fused_structure = {
    "onesweep_fused", "the same in one cooperative launch, with small tiles; below 2^30 - 2^15",
    ACCY_SORT,        1,
    TILE_OPTIONS,     refuses,
    describe_fused};
