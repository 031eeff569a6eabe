#include "families/scan/runs.h"
#include "families/blocks/collective.h"

/* A spare vector follows each row of banks, so that no access by run or by stripe meets a bank twice. */
enum { BANK_ROW_BYTES = 128, PADDED_ROW_BYTES = BANK_ROW_BYTES + MAX_VECTOR_BYTES };

static uint32_t padded(uint32_t elements) {
    return elements * PADDED_ROW_BYTES / BANK_ROW_BYTES;
}

struct runs runs_begin(accy_builder *b, const accy_problem *problem, uint32_t turn, uint32_t turns) {
    struct runs r = {monoid_of_problem(b, problem), problem, run_length(problem)};
    uint32_t all = padded(accy_builder_threads(b) * r.length);
    accy_val staged = accy_shared(b, "staged", r.m.type, turns * all);
    r.staged = accy_slice(b, staged, accy_mul(b, warp_index(b), padded(WARP_SIZE * r.length)));
    r.staged = accy_slice(b, r.staged, turn * all);
    return r;
}

static uint32_t vector_width(const struct runs *r) {
    return MAX_VECTOR_BYTES / total_bytes(r->problem);
}

/* The staged elements from the lane's first on, if each lane has `step` in a row. */
static accy_val staged_for_lane(const struct runs *r, uint32_t step) {
    accy_builder *b = r->m.b;
    accy_val first = accy_mul(b, accy_lane(b), step);
    accy_val bank_row = accy_div(b, accy_lane(b), BANK_ROW_BYTES / total_bytes(r->problem) / step);
    return accy_slice(b, r->staged, accy_fma(b, bank_row, vector_width(r), first));
}

/* The elements that a lane moves one by one: number 32 * i + lane of the warp's, for each i. */
struct stripes {
    accy_val elements;
    accy_val left;  /* of a stretch: an i32, from the lane's first element on */
    accy_val table; /* of scattered runs: the first and count of each */
    bool scattered;
};

static struct stripes stripes_of_stretch(const struct runs *r, accy_val buffer, accy_val count) {
    accy_builder *b = r->m.b;
    return (struct stripes){accy_slice(b, buffer, accy_lane(b)),
                            accy_sub(b, count, accy_bitcast(b, ACCY_I32, accy_lane(b)))};
}

static accy_val column_in_run(const struct runs *r) {
    return accy_rem(r->m.b, accy_lane(r->m.b), r->length);
}

static struct stripes stripes_of_scattered(const struct runs *r, enum port which, accy_val first,
                                           accy_val count) {
    accy_builder *b = r->m.b;
    accy_val table = accy_slice(b, accy_shared(b, "runs", ACCY_U64, 2 * accy_builder_threads(b)),
                                accy_mul(b, warp_index(b), 2 * WARP_SIZE));
    accy_val run[2] = {first, accy_cast(b, ACCY_U64, count)};
    accy_warp_barrier(b);
    accy_store_vector(b, table, accy_mul(b, accy_lane(b), 2), run, 2);
    accy_warp_barrier(b);
    return (struct stripes){accy_slice(b, port(b, r->problem, which), column_in_run(r)),
                            .table =
                                accy_slice(b, table, accy_mul(b, accy_div(b, accy_lane(b), r->length), 2)),
                            .scattered = true};
}

/* Gives whether the lane has an element in stripe i, and in `at`, where. */
static accy_val find_element(const struct runs *r, const struct stripes *s, uint32_t i, accy_val *at) {
    accy_builder *b = r->m.b;
    if (!s->scattered) {
        *at = accy_slice(b, s->elements, i * WARP_SIZE);
        return accy_gt(b, s->left, i * WARP_SIZE);
    }
    accy_val run[2];
    accy_load_vector(b, s->table, 2 * i * WARP_SIZE / r->length, run, 2, ACCY_PLAIN);
    *at = accy_slice(b, s->elements, run[0]);
    return accy_lt(b, column_in_run(r), accy_cast(b, ACCY_U32, run[1]));
}

/* Stages operands that were loaded `width` to a lane, or if there is a `total`, adds them to that. */
static void deposit(const struct runs *r, const accy_val *operands, uint32_t width, accy_val *total) {
    for (uint32_t i = 0; total && i < r->length; i++)
        *total = combine_two(&r->m, *total, operands[i]);
    for (uint32_t i = 0; !total && i < r->length; i += width)
        accy_store_vector(r->m.b, staged_for_lane(r, width), padded(i * WARP_SIZE), operands + i, width);
}

/* All loads come before the first use of one, so that they are in flight together. More of them can be where
 * some key stands for the identity, which spares a predicate for each. */
static void load_stripes(const struct runs *r, struct stripes stripes, accy_val *total) {
    const struct monoid *m = &r->m;
    accy_builder *b = m->b;
    accy_type key = r->problem->keys->type;
    bool pads = key == m->result || (m->combine == ACCY_SUM && !m->function.build);
    accy_val values[LONGEST_RUN] = {{0}}, present[LONGEST_RUN] = {{0}}, at;
    for (uint32_t i = 0; i < r->length; i++) {
        present[i] = find_element(r, &stripes, i, &at);
        values[i] = key == m->result ? stored_total(m, m->identity) : accy_const(b, value_type(key), 0);
        ACCY_GUARD_WITH (b, present[i], &values[i], 1) {
            values[i] = accy_load_as(b, at, 0, input_ordering(r->problem));
        }
    }
    for (uint32_t i = 0; i < r->length; i++)
        values[i] =
            accy_select(b, accy_or(b, present[i], pads), operand_from_key(m, key, values[i]), m->identity);
    deposit(r, values, 1, total);
}

static accy_val moves_as_vectors(const struct runs *r, accy_val buffer, accy_val count, uint32_t width) {
    accy_builder *b = r->m.b;
    uint32_t bytes = width * accy_type_size(accy_type_of(b, buffer));
    return accy_and(b, accy_ge(b, count, WARP_SIZE * r->length),
                    accy_eq(b, accy_and(b, accy_misalignment(b, buffer), bytes - 1), 0));
}

static void load_vectors(const struct runs *r, accy_val own, uint32_t width, accy_val *total) {
    accy_builder *b = r->m.b;
    accy_type key = r->problem->keys->type;
    accy_val values[LONGEST_RUN] = {{0}};
    if (!total && key == r->m.type && key == r->m.result) {
        for (uint32_t i = 0; i < r->length; i += width)
            accy_copy_async(b, staged_for_lane(r, width), padded(i * WARP_SIZE), own, i * WARP_SIZE, width);
        return;
    }
    for (uint32_t i = 0; i < r->length; i += width)
        accy_load_vector(b, own, i * WARP_SIZE, values + i, width, input_ordering(r->problem));
    for (uint32_t i = 0; i < r->length; i++)
        values[i] = operand_from_key(&r->m, key, values[i]);
    deposit(r, values, width, total);
}

static void load_stretch(const struct runs *r, accy_val first, accy_val count, accy_val *total) {
    accy_builder *b = r->m.b;
    accy_val keys = accy_slice(b, port(b, r->problem, PORT_KEYS_IN), first);
    uint32_t width = accy_type_size(r->problem->keys->type) == 8 ? 2 : vector_width(r);
    ACCY_GUARD_WITH (b, moves_as_vectors(r, keys, count, width), total, total != NULL) {
        load_vectors(r, accy_slice(b, keys, accy_mul(b, accy_lane(b), width)), width, total);
        accy_else(b);
        load_stripes(r, stripes_of_stretch(r, keys, count), total);
    }
}

void stage_stretch(const struct runs *r, accy_val first, accy_val count) {
    load_stretch(r, first, count, NULL);
}

void stage_scattered(const struct runs *r, accy_val first, accy_val count) {
    load_stripes(r, stripes_of_scattered(r, PORT_KEYS_IN, first, count), NULL);
}

accy_val total_of_share(const struct runs *r, accy_val first, accy_val count) {
    accy_val total = r->m.identity;
    load_stretch(r, first, count, &total);
    return total;
}

accy_val read_run(const struct runs *r, accy_val *values) {
    accy_builder *b = r->m.b;
    accy_warp_barrier(b);
    for (uint32_t i = 0; i < r->length; i += vector_width(r))
        accy_load_vector(b, staged_for_lane(r, r->length), i, values + i, vector_width(r), ACCY_PLAIN);
    accy_val total = r->m.identity;
    for (uint32_t i = 0; i < r->length; i++)
        total = combine_two(&r->m, total, values[i]);
    return total;
}

/* Where totals round, `before` must come last. The loop's sums are then read_run's, which the builder shares.
 */
void scan_run(const struct runs *r, accy_val before, accy_val *values) {
    accy_val total = r->m.rounds ? r->m.identity : before;
    for (uint32_t i = 0; i < r->length; i++) {
        accy_val through = combine_two(&r->m, total, values[i]);
        values[i] = r->problem->flags & ACCY_EXCLUSIVE ? total : through;
        total = through;
    }
    if (r->m.rounds)
        prepend_total(&r->m, before, values, r->length);
}

static void stage_run(const struct runs *r, const accy_val *values) {
    for (uint32_t i = 0; i < r->length; i += vector_width(r))
        accy_store_vector(r->m.b, staged_for_lane(r, r->length), i, values + i, vector_width(r));
    accy_warp_barrier(r->m.b);
}

static void take_results(const struct runs *r, uint32_t width, accy_val *values) {
    for (uint32_t i = 0; i < r->length; i += width)
        accy_load_vector(r->m.b, staged_for_lane(r, width), padded(i * WARP_SIZE), values + i, width,
                         ACCY_PLAIN);
    for (uint32_t i = 0; i < r->length; i++)
        values[i] = stored_total(&r->m, values[i]);
}

static void write_stripes(const struct runs *r, struct stripes stripes) {
    accy_val values[LONGEST_RUN] = {{0}}, at;
    take_results(r, 1, values);
    for (uint32_t i = 0; i < r->length; i++) {
        ACCY_GUARD_DO (r->m.b, find_element(r, &stripes, i, &at)) {
            accy_store(r->m.b, at, 0, values[i]);
        }
    }
}

void write_stretch(const struct runs *r, accy_val first, accy_val count, const accy_val *values) {
    accy_builder *b = r->m.b;
    uint32_t width = vector_width(r);
    stage_run(r, values);
    accy_val results = accy_slice(b, port(b, r->problem, PORT_KEYS_OUT), first);
    ACCY_GUARD_DO (b, moves_as_vectors(r, results, count, width)) {
        accy_val own = accy_slice(b, results, accy_mul(b, accy_lane(b), width)), striped[LONGEST_RUN] = {{0}};
        take_results(r, width, striped);
        for (uint32_t i = 0; i < r->length; i += width)
            accy_store_vector(b, own, i * WARP_SIZE, striped + i, width);
        accy_else(b);
        write_stripes(r, stripes_of_stretch(r, results, count));
    }
}

void write_scattered(const struct runs *r, accy_val first, accy_val count, const accy_val *values) {
    stage_run(r, values);
    write_stripes(r, stripes_of_scattered(r, PORT_KEYS_OUT, first, count));
}

void write_row_total(const struct runs *r, accy_val row, accy_val total) {
    accy_store(r->m.b, port(r->m.b, r->problem, PORT_TOTALS), row, stored_total(&r->m, total));
}
