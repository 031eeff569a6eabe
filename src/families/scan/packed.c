/* Scan and reduce of short rows and segments. A row takes one lane for each of its runs, and a warp takes as
 * many whole rows at a time as its lanes hold. */
#include "families/blocks/collective.h"
#include "families/scan/chain.h"
#include "families/scan/runs.h"
#include "families/scan/scan.h"

enum { REGISTERS = 80 };

/* Up to 32 rows, one in each lane. */
struct batch {
    accy_val first, size; /* the u64 index of its first row, and the u32 number of them */
    accy_val in, out;     /* u64 */
    accy_val length;      /* u32, and 0 for a segment that is left to tiles */
    accy_val long_ones;   /* the mask of those */
    accy_val begin, end;  /* its lanes, if those of all rows were in one line */
};

static void list_long_segments(accy_builder *b, const struct batch *batch, accy_val length) {
    accy_val left = batch->long_ones;
    ACCY_LOOP (b, &left, 1) {
        accy_while(b, accy_ne(b, left, 0));
        accy_val lane = lowest_bit(b, left);
        list_tiles(b, accy_add(b, batch->first, accy_cast(b, ACCY_U64, lane)), accy_shuffle(b, length, lane));
        left = accy_and(b, left, accy_sub(b, left, 1));
    }
}

static struct batch read_batch(const struct runs *r, accy_val first, accy_val size) {
    accy_builder *b = r->m.b;
    accy_val zero = accy_u64(b, 0), found[3] = {zero, zero, zero};
    ACCY_GUARD_WITH (b, accy_lt(b, accy_lane(b), size), found, 3) {
        struct row row = row_at(b, r->problem, accy_add(b, first, accy_cast(b, ACCY_U64, accy_lane(b))));
        found[0] = row.in;
        found[1] = row.out;
        found[2] = row.length;
    }
    struct batch batch = {first, size, found[0], found[1], accy_cast(b, ACCY_U32, found[2]), accy_u32(b, 0)};
    if (r->problem->layout == ACCY_SEGMENTS) {
        accy_val is_long = accy_gt(b, found[2], scalar(b, "longest_packed"));
        batch.long_ones = accy_ballot(b, is_long);
        batch.length = accy_select(b, is_long, 0, batch.length);
        list_long_segments(b, &batch, found[2]);
    }
    /* Even an empty row has a lane, to write its total. */
    accy_val lanes = accy_max(b, accy_div(b, accy_add(b, batch.length, r->length - 1), r->length), 1);
    batch.end = warp_inclusive_sum(b, lanes);
    batch.begin = accy_sub(b, batch.end, lanes);
    return batch;
}

/* Takes the rows that fit, from number `done` of the batch on. Gives how many are done then. */
static accy_val scan_round(const struct runs *r, const struct batch *batch, accy_val done) {
    const struct monoid *m = &r->m;
    accy_builder *b = m->b;
    accy_val lane = accy_lane(b), origin = accy_shuffle(b, batch->begin, done), values[LONGEST_RUN] = {{0}};
    accy_val waits = accy_and(b, accy_ge(b, lane, done), accy_lt(b, lane, batch->size));
    accy_val fits = accy_and(b, waits, accy_le(b, accy_sub(b, batch->end, origin), WARP_SIZE));
    accy_val heads =
        accy_warp_sum(b, accy_select(b, fits, accy_shl(b, 1, accy_sub(b, batch->begin, origin)), 0));
    /* Spare lanes go on with the last row, past its end. */
    accy_val heads_so_far = accy_shl(b, heads, accy_sub(b, WARP_SIZE - 1, lane));
    accy_val row = accy_sub(b, accy_add(b, done, accy_popcount(b, heads_so_far)), 1);
    accy_val rank = accy_leading_zeros(b, heads_so_far), skipped = accy_mul(b, rank, r->length);
    accy_val length = accy_shuffle(b, batch->length, row),
             left = accy_sub(b, length, accy_min(b, skipped, length));
    accy_val in = accy_add(b, accy_shuffle(b, batch->in, row), accy_cast(b, ACCY_U64, skipped));

    stage_scattered(r, in, left);
    accy_val own = read_run(r, values);
    /* Spare lanes would only prolong a fold. */
    accy_val before = total_before_rank(m, own, accy_select(b, accy_ne(b, left, 0), rank, 0));
    accy_val is_short = accy_eq(b, accy_and(b, accy_shr(b, batch->long_ones, row), 1), 0);
    accy_val ends_row = accy_and(b, accy_le(b, left, r->length), accy_lt(b, skipped, accy_max(b, length, 1)));
    if (port_type(r->problem, PORT_TOTALS, 0)) {
        ACCY_GUARD_DO (b, accy_and(b, ends_row, is_short)) {
            write_row_total(r, accy_add(b, batch->first, accy_cast(b, ACCY_U64, row)),
                            combine_two(m, before, own));
        }
    }
    if (writes_keys(r->problem)) {
        accy_val out = accy_add(b, accy_shuffle(b, batch->out, row), accy_cast(b, ACCY_U64, skipped));
        scan_run(r, before, values);
        write_scattered(r, out, left, values);
    }
    return accy_add(b, done, accy_popcount(b, heads));
}

static void scan_packed_body(accy_builder *b, const accy_instance *instance) {
    struct runs r = runs_begin(b, instance->problem, 0, 1);
    limit_registers(b, REGISTERS);
    uint32_t warps = instance->threads / WARP_SIZE;
    accy_val rows = live_count(b, instance->problem, scalar(b, "rows")), batch_rows = scalar(b, "batch_rows");
    /* The host knew only the capacity, and so took the segments for shorter than they are. */
    if (instance->problem->count_type) {
        accy_val warps_full = accy_add(b, accy_div(b, scalar(b, "n"), WARP_SIZE * r.length), 1);
        batch_rows = accy_min(b, accy_max(b, accy_div(b, rows, warps_full), 1), WARP_SIZE);
    }
    accy_val warp = accy_cast(b, ACCY_U64, accy_fma(b, accy_block(b), warps, warp_index(b)));
    accy_val step = accy_mul(b, accy_cast(b, ACCY_U64, accy_mul(b, accy_blocks(b), warps)), batch_rows);
    ACCY_FOLD (b, first, accy_mul(b, warp, batch_rows), rows, step, NULL, 0) {
        accy_val size = accy_cast(b, ACCY_U32, accy_min(b, accy_sub(b, rows, first), batch_rows));
        struct batch batch = read_batch(&r, first, size);
        /* Long segments at the start need no round. */
        accy_val done = lowest_bit(b, accy_not(b, batch.long_ones));
        ACCY_LOOP (b, &done, 1) {
            accy_while(b, accy_lt(b, done, size));
            done = scan_round(&r, &batch, done);
        }
    }
}

TUNED_FAMILY(scan, scan_packed, ACCY_ANY_GRID, "scans or reduces several short rows in each warp");
