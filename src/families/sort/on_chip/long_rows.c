/* A block sorts one row or segment at a time through bins, which takes no padding. */
#include "families/blocks/bin_sort.h"
#include "families/blocks/collective.h"
#include "families/sort/on_chip/classes.h"
#include "families/sort/on_chip/columns.h"
#include "families/sort/on_chip/on_chip.h"

enum { LINE_BYTES = 128 };

/* Few blocks share a multiprocessor, so nothing else would hide the wait for the values. */
static void prefetch_values(accy_builder *b, const accy_problem *problem, struct row row) {
    uint32_t width = value_units(problem), line = LINE_BYTES / accy_type_size(value_unit(problem));
    accy_val values = accy_slice(b, port(b, problem, PORT_VALUES_IN), accy_mul(b, row.in, width));
    accy_val units = accy_mul(b, accy_cast(b, ACCY_U32, row.length), width);
    ACCY_FOLD (b, unit, accy_mul(b, accy_thread(b), line), units, accy_builder_threads(b) * line, NULL, 0) {
        accy_prefetch(b, values, unit);
    }
}

static void sort_row(accy_builder *b, const accy_instance *instance, struct row row) {
    const accy_problem *problem = instance->problem;
    accy_val length = accy_cast(b, ACCY_U32, row.length), codes[TILE_ITEMS], fields[TILE_ITEMS];
    accy_val sources = accy_shared(b, "sources", ACCY_U16, instance->threads * instance->items);
    struct sorter s = sorter_begin(
        b, problem->keys, (struct block_shape){instance->threads, instance->items, ROW_BINS}, length);
    struct tile tile = {problem, s.items, true, row, .stage = s.placed.parts[0]};
    load_codes(b, &tile, codes, fields);
    if (problem->value_bytes)
        prefetch_values(b, problem, row);
    hold_codes(&s, codes);
    group_entries(&s);
    EACH_PLACED (&s, slot) {
        accy_val rank, position = entry_position(b, rank_entry(&s, slot, &rank));
        accy_store(b, sources, rank, position);
    }
    accy_barrier(b);
    accy_val thread = renewed_thread(b);
    for (uint32_t i = 0; i < s.items; i++) {
        tile.sources[i] = accy_u32(b, 0);
        ACCY_GUARD_WITH (b, has_slot(b, thread, i, length), &tile.sources[i], 1) {
            tile.sources[i] = accy_load(b, accy_slice(b, sources, thread), i * s.threads);
        }
    }
    write_columns(b, &tile, NULL);
}

static void sort_long_rows_body(accy_builder *b, const accy_instance *instance) {
    accy_builder_min_blocks(b, 1024 / instance->threads);
    sort_row(b, instance, row_at(b, instance->problem, accy_cast(b, ACCY_U64, accy_block(b))));
}

/* Without a list, the first of the block's segments from `next` on that is not tiny, or one past the last.
 * Each warp finds it by itself. */
static accy_val skip_tiny(accy_builder *b, const accy_problem *problem, accy_val next) {
    accy_val blocks = accy_cast(b, ACCY_U64, accy_blocks(b)), rows = scalar(b, "rows");
    ACCY_LOOP (b, &next, 1) {
        accy_val own = accy_fma(b, accy_cast(b, ACCY_U64, accy_lane(b)), blocks, next);
        accy_val stops = accy_ge(b, own, rows);
        ACCY_GUARD_WITH (b, accy_not(b, stops), &stops, 1) {
            stops = accy_gt(b, row_at(b, problem, own).length, LONGEST_UNLISTED_TINY);
        }
        accy_val skipped = lowest_bit(b, accy_ballot(b, stops));
        next = accy_fma(b, accy_cast(b, ACCY_U64, skipped), blocks, next);
        accy_while(b, accy_eq(b, skipped, WARP_SIZE));
    }
    return next;
}

static void sort_long_segments_body(accy_builder *b, const accy_instance *instance) {
    const uint32_t *class = instance->settings;
    const accy_problem *problem = instance->problem;
    accy_val next = accy_cast(b, ACCY_U64, accy_block(b));
    accy_builder_min_blocks(b, 1024 / instance->threads);
    ACCY_LOOP (b, &next, 1) {
        enum { NEXT, SEGMENT };
        accy_val found[] = {next, scalar(b, "rows")}, first;
        ACCY_GUARD_WITH (b, is_listed(b), found, COUNT(found)) {
            ACCY_GUARD_WITH (b, accy_lt(b, next, class_size(b, *class, &first)), &found[SEGMENT], 1) {
                accy_val members = accy_param(b, "members", ACCY_U64, ACCY_READ);
                found[SEGMENT] = accy_load_as(b, members, accy_add(b, first, next), ACCY_READ_ONLY);
            }
            accy_else(b);
            found[NEXT] = found[SEGMENT] = skip_tiny(b, problem, next);
        }
        accy_while(b, accy_lt(b, found[SEGMENT], scalar(b, "rows")));
        sort_row(b, instance, row_at(b, problem, found[SEGMENT]));
        next = accy_add(b, found[NEXT], accy_cast(b, ACCY_U64, accy_blocks(b)));
    }
}

TUNED_FAMILY(sort, sort_long_rows, ACCY_TAKES_ITEMS, "sorts a row in each block, through bins");
TUNED_FAMILY(sort, sort_long_segments, ACCY_TAKES_ITEMS | ACCY_ANY_GRID, "likewise for segments");
