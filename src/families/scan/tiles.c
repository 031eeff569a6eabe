/* Scan and reduce of rows of any length, a tile to a block. */
#include "families/blocks/collective.h"
#include "families/scan/chain.h"
#include "families/scan/runs.h"
#include "families/scan/scan.h"

/* Totals of 32 bits wait for the look-back in registers. Wider ones are parked in shared memory, where more
 * bytes fit, and so is the first of two stretches that round, whose folds need the registers. */
enum { REGISTERS = 64, REGISTERS_WHEN_PARKED = 40 };

/* What a warp takes of a tile in one turn. */
struct stretch {
    struct runs r;
    accy_val in, out; /* u64 */
    accy_val count;   /* an i32, which may be past either end of the stretch */
    accy_val busy;
    bool parked;
};

struct share {
    struct stretch of[MOST_TURNS];
    uint32_t turns;
    struct link link;
};

static struct stretch stretch_of_warp(struct runs r, const struct chain_tile *tile, uint32_t turn,
                                      uint32_t turns) {
    accy_builder *b = r.m.b;
    uint32_t earlier_turns = turn * accy_builder_threads(b) * r.length;
    accy_val first = accy_mul(b, warp_index(b), WARP_SIZE * r.length),
             skipped = accy_cast(b, ACCY_U64, first);
    accy_val count = accy_sub(b, accy_bitcast(b, ACCY_I32, accy_sub(b, tile->count, first)), earlier_turns);
    /* A flat array has too few idle warps to be worth a test. */
    return (struct stretch){r,
                            accy_add(b, accy_add(b, tile->in, skipped), earlier_turns),
                            accy_add(b, accy_add(b, tile->out, skipped), earlier_turns),
                            count,
                            accy_or(b, accy_gt(b, count, 0), r.problem->layout == ACCY_FLAT),
                            total_bytes(r.problem) == 8 || (r.m.rounds && turn + 1 < turns)};
}

#define EACH_STRETCH(s, share) \
    for (const struct stretch *s = (share)->of; s < (share)->of + (share)->turns; s++)

static void stage_share(accy_builder *b, const struct share *share) {
    EACH_STRETCH (s, share) {
        ACCY_GUARD_DO (b, s->busy) {
            stage_stretch(&s->r, s->in, s->count);
        }
    }
    accy_await_copies(b);
}

static void reduce_tile(accy_builder *b, const struct share *share) {
    const struct monoid *m = share->link.m;
    accy_val totals[MOST_TURNS] = {m->identity, m->identity}, values[LONGEST_RUN];
    if (takes_any_order(m)) {
        EACH_STRETCH (s, share) {
            ACCY_GUARD_WITH (b, s->busy, totals, 1) {
                *totals = combine_two(m, *totals, total_of_share(&s->r, s->in, s->count));
            }
        }
        *totals = total_of_lanes(m, *totals, WARP_SIZE);
        look_back(&share->link, totals, 1, false);
        return;
    }
    stage_share(b, share);
    for (uint32_t turn = 0; turn < share->turns; turn++) {
        ACCY_GUARD_WITH (b, share->of[turn].busy, &totals[turn], 1) {
            totals[turn] = total_of_lanes(m, read_run(&share->of[turn].r, values), WARP_SIZE);
        }
    }
    look_back(&share->link, totals, share->turns, false);
}

/* What a lane keeps of a stretch while it waits. */
enum { WARP_TOTAL, BEFORE_RUN, VALUES, HELD = VALUES + LONGEST_RUN };

static void read_stretch(accy_builder *b, const struct stretch *s, accy_val *held) {
    const struct monoid *m = &s->r.m;
    for (uint32_t i = 0; i < HELD; i++)
        held[i] = m->identity;
    ACCY_GUARD_WITH (b, s->busy, held, VALUES + (s->parked ? 0 : s->r.length)) {
        accy_val run_total = read_run(&s->r, held + VALUES);
        held[BEFORE_RUN] = total_before_lane(m, run_total, WARP_SIZE);
        held[WARP_TOTAL] = combine_two(m, held[BEFORE_RUN], run_total);
        if (m->rounds && !s->parked)
            scan_run(&s->r, held[BEFORE_RUN], held + VALUES);
    }
}

/* Where totals round, each element takes the levels one at a time. Otherwise `before` is all of them. */
static void finish_stretch(accy_builder *b, const struct share *share, const struct stretch *s,
                           accy_val before, accy_val *held) {
    const struct monoid *m = share->link.m;
    accy_val *values = held + VALUES;
    ACCY_GUARD_DO (b, s->busy) {
        if (s->parked)
            read_run(&s->r, values);
        if (!m->rounds)
            scan_run(&s->r, combine_two(m, before, held[BEFORE_RUN]), values);
        else if (s->parked)
            scan_run(&s->r, held[BEFORE_RUN], values);
        if (m->rounds) {
            prepend_total(m, before, values, s->r.length);
            prepend_earlier_tiles(&share->link, values, s->r.length);
        }
        write_stretch(&s->r, s->out, s->count, values);
    }
}

static void scan_tile(accy_builder *b, const struct share *share) {
    accy_val held[MOST_TURNS][HELD], totals[MOST_TURNS];
    stage_share(b, share);
    for (uint32_t turn = 0; turn < share->turns; turn++) {
        read_stretch(b, &share->of[turn], held[turn]);
        totals[turn] = held[turn][WARP_TOTAL];
    }
    look_back(&share->link, totals, share->turns, true);
    for (uint32_t turn = 0; turn < share->turns; turn++)
        totals[turn] = total_before_part(&share->link, turn);
    if (!share->link.m->rounds)
        prepend_earlier_tiles(&share->link, totals, share->turns);
    for (uint32_t turn = 0; turn < share->turns; turn++)
        finish_stretch(b, share, &share->of[turn], totals[turn], held[turn]);
}

static void work_on_tile(accy_builder *b, const accy_instance *instance, const struct chain_tile *tile) {
    const accy_problem *problem = instance->problem;
    struct share share = {.turns = instance->items / run_length(problem)};
    for (uint32_t turn = 0; turn < share.turns; turn++)
        share.of[turn] = stretch_of_warp(runs_begin(b, problem, turn, share.turns), tile, turn, share.turns);
    share.link = link_of(&share.of->r.m, problem, tile, 0);
    (writes_keys(problem) ? scan_tile : reduce_tile)(b, &share);
    if (port_type(problem, PORT_TOTALS, 0)) {
        ACCY_GUARD_DO (b, holds_row_total(b, tile)) {
            write_row_total(&share.of->r, tile->row, total_through_tile(&share.link));
        }
    }
}

static void scan_tiles_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    bool is_lean = total_bytes(problem) == 8 && instance->threads > MOST_THREADS_FOR_TWO_TURNS &&
                   !problem->function.build;
    limit_registers(b, is_lean ? REGISTERS_WHEN_PARKED : REGISTERS);
    each_tile(b, instance, work_on_tile);
}

TUNED_FAMILY(scan, scan_tiles, ACCY_TAKES_ITEMS, "scans or reduces rows of any length in one pass");
