/* Scan and reduce of rows of any length, a tile to a block. */
#include "families/collective.h"
#include "families/scan/chain.h"
#include "families/scan/runs.h"
#include "families/scan/scan.h"

/* Gives the row's total, as carry_into_warp does. */
static accy_val scan_tile(const struct runs *r, const struct chain_tile *tile) {
    const struct monoid *m = &r->m;
    accy_builder *b = m->b;
    accy_val first = accy_mul(b, warp_index(b), WARP_SIZE * r->length), values[LONGEST_RUN] = {{0}};
    accy_val count = accy_bitcast(b, ACCY_I32, accy_sub(b, tile->count, first));
    accy_val skipped = accy_cast(b, ACCY_U64, first);
    accy_val keys = accy_slice(b, port(b, r->problem, PORT_KEYS_IN), accy_add(b, tile->in, skipped));
    if (!writes_keys(r->problem) && takes_any_order(m))
        return carry_into_warp(m, tile, 0, total_of_warp(m, total_of_share(r, keys, count)), NULL, 0);
    stage_stretch(r, keys, count);
    accy_val own = scan_run(r, values);
    if (!writes_keys(r->problem))
        return carry_into_warp(m, tile, 0, total_of_warp(m, own), NULL, 0);

    accy_val before = total_before_lane(m, own, accy_lane(b), WARP_SIZE);
    accy_val warp_total = combine_two(m, before, own), total;
    if (m->rounds) {
        prepend_total(m, before, values, r->length);
        total = carry_into_warp(m, tile, 0, warp_total, values, r->length);
    } else {
        total = carry_into_warp(m, tile, 0, warp_total, &before, 1);
        prepend_total(m, before, values, r->length);
    }
    stage_run(r, values);
    write_stretch(r, accy_slice(b, port(b, r->problem, PORT_KEYS_OUT), accy_add(b, tile->out, skipped)),
                  count);
    return total;
}

static void scan_tiles(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    struct runs r;
    if (!runs_begin(b, problem, &r))
        return;
    accy_val turn = accy_block(b);
    ACCY_LOOP (b, &turn, 1) {
        struct chain_tile tile = draw_tile(b, problem, instance->threads * r.length, &turn);
        accy_val total = scan_tile(&r, &tile);
        write_row_total(&r, holds_row_total(b, &tile), tile.row, total);
    }
}

const accy_family scan_tiles_family = {sizeof(accy_family),
                                       .version = 1,
                                       .group = "scan",
                                       .name = "scan_tiles",
                                       .summary = "Scans or reduces rows of any length in one pass",
                                       .body = scan_tiles,
                                       .flags = SCAN_FAMILY_FLAGS};
