/* Scan and reduce of rows of any length, a tile to a block. */
#include "families/blocks/collective.h"
#include "families/scan/chain.h"
#include "families/scan/runs.h"
#include "families/scan/scan.h"

enum { REGISTERS = 64 };

/* A warp's part of a tile. */
struct stretch {
    accy_val in, out; /* u64 */
    accy_val count;   /* an i32, which may be past either end of the part */
    accy_val busy;
};

static struct stretch stretch_of_warp(const struct runs *r, const struct chain_tile *tile) {
    accy_builder *b = r->m.b;
    accy_val first = accy_mul(b, warp_index(b), WARP_SIZE * r->length),
             skipped = accy_cast(b, ACCY_U64, first);
    accy_val count = accy_bitcast(b, ACCY_I32, accy_sub(b, tile->count, first));
    /* A flat array has too few idle warps to be worth a test. */
    return (struct stretch){accy_add(b, tile->in, skipped), accy_add(b, tile->out, skipped), count,
                            accy_or(b, accy_gt(b, count, 0), r->problem->layout == ACCY_FLAT)};
}

/* Both give the row's total, as carry_into_warp does. */
static accy_val reduce_tile(const struct runs *r, const struct chain_tile *tile) {
    const struct monoid *m = &r->m;
    accy_builder *b = m->b;
    struct stretch own = stretch_of_warp(r, tile);
    accy_val warp_total = m->identity, values[LONGEST_RUN];
    ACCY_GUARD_WITH (b, own.busy, &warp_total, 1) {
        if (takes_any_order(m)) {
            warp_total = total_of_warp(m, total_of_share(r, own.in, own.count));
        } else {
            stage_stretch(r, own.in, own.count);
            warp_total = total_of_warp(m, read_run(r, values));
        }
    }
    return carry_into_warp(m, tile, 0, warp_total, NULL, 0);
}

static accy_val scan_tile(const struct runs *r, const struct chain_tile *tile) {
    const struct monoid *m = &r->m;
    accy_builder *b = m->b;
    struct stretch own = stretch_of_warp(r, tile);
    enum { WARP_TOTAL, BEFORE_RUN, VALUES };
    accy_val held[VALUES + LONGEST_RUN], *values = held + VALUES;
    for (uint32_t i = 0; i < COUNT(held); i++)
        held[i] = m->identity;
    ACCY_GUARD_WITH (b, own.busy, held, VALUES + r->length) {
        stage_stretch(r, own.in, own.count);
        accy_val run_total = read_run(r, values);
        held[BEFORE_RUN] = total_before_lane(m, run_total, WARP_SIZE);
        held[WARP_TOTAL] = combine_two(m, held[BEFORE_RUN], run_total);
        if (m->rounds)
            scan_run(r, held[BEFORE_RUN], values);
    }
    accy_val total = m->rounds ? carry_into_warp(m, tile, 0, held[WARP_TOTAL], values, r->length)
                               : carry_into_warp(m, tile, 0, held[WARP_TOTAL], &held[BEFORE_RUN], 1);
    ACCY_GUARD_DO (b, own.busy) {
        if (!m->rounds)
            scan_run(r, held[BEFORE_RUN], values);
        write_stretch(r, own.out, own.count, values);
    }
    return total;
}

static void scan_tiles_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    struct runs r = runs_begin(b, problem);
    if (r.m.rounds)
        limit_registers(b, REGISTERS);
    accy_val turn = accy_block(b);
    ACCY_LOOP (b, &turn, 1) {
        struct chain_tile tile = draw_tile(b, problem, instance->threads * r.length, &turn);
        accy_val total = writes_keys(problem) ? scan_tile(&r, &tile) : reduce_tile(&r, &tile);
        write_row_total(&r, holds_row_total(b, &tile), tile.row, total);
    }
}

TUNED_FAMILY(scan, scan_tiles, ACCY_ANY_GRID, "scans or reduces rows of any length in one pass");
