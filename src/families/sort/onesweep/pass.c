/* One pass: a stable partition of each span by one digit. */
#include "families/sort/onesweep/radix.h"

/* A look-back word is a tag above a count. The tag for an inclusive prefix alternates from pass to pass.
 * Every pass leaves one in every word, so what the last pass left reads as not ready, without clearing. */
enum { TAG_BITS = 2, TAG_TILE_COUNT = 1, TAG_PREFIX = 2 };

/* What a pass does, worked out on the device from the digits that vary. */
struct duty {
    accy_val runs, from_input, from_spare, to_spare, writes_keys, may_reorder; /* predicates */
    accy_val digits, step; /* the round's digits, a bit each, and how many of them are done */
    accy_val digit, sorted_bits;
    accy_val prefix_tag;
};

/* A pass on a constant digit is a copy. One is added where the data would otherwise end in the wrong place.
 */
static accy_val digits_to_run(const struct radix *r, accy_val varying, accy_val from_output) {
    accy_builder *b = r->b;
    bool complete_as_is = (r->problem->flags & ACCY_IN_PLACE) && !r->problem->index_type;
    accy_val digits = accy_and(b, varying, HAS_TWINS - 1);
    digits = complete_as_is ? digits : accy_max(b, digits, 1);
    accy_val odd = accy_ne(b, accy_and(b, accy_popcount(b, digits), 1), 0);
    return accy_select(b, accy_and(b, from_output, odd), accy_or(b, digits, accy_add(b, digits, 1)), digits);
}

static void pick_digit(const struct radix *r, struct duty *duty) {
    accy_builder *b = r->b;
    accy_val found[2] = {duty->digits, accy_const(b, code_type(r->key), 0)};
    ACCY_FOLD (b, earlier, 0, duty->step, 1, found, 2) {
        accy_val lowest = lowest_bit(b, found[0]);
        found[1] = accy_or(
            b, found[1],
            accy_shl(b, accy_const(b, code_type(r->key), RADIX - 1), accy_mul(b, lowest, DIGIT_BITS)));
        found[0] = accy_and(b, found[0], accy_sub(b, found[0], 1));
    }
    duty->digit = lowest_bit(b, found[0]);
    duty->sorted_bits = found[1];
}

/* A hybrid has two rounds. The second runs if there is no first, or if finishing on chip failed. */
static struct duty duty_of(const struct radix *r, accy_val number) {
    accy_builder *b = r->b;
    accy_val control = control_words(r), varying = accy_load(b, control, CONTROL_VARYING),
             zero = accy_u32(b, 0);
    accy_val top = zero, unfinished = zero, step = number, on_top = accy_const(b, ACCY_PRED, 0);
    if (r->settings->hybrid) {
        top = accy_load(b, control, CONTROL_TOP);
        unfinished = accy_load(b, control, CONTROL_UNFINISHED);
        on_top = accy_lt(b, number, MAX_TOP_DIGITS);
        step = accy_select(b, on_top, number, accy_sub(b, number, MAX_TOP_DIGITS));
    }
    accy_val earlier = accy_select(b, on_top, 0, accy_popcount(b, top)), resumes = accy_ne(b, earlier, 0);
    accy_val all = digits_to_run(r, varying, accy_or(b, resumes, (r->problem->flags & ACCY_IN_PLACE) != 0));
    accy_val digits =
        accy_select(b, on_top, top, accy_select(b, accy_and(b, resumes, accy_eq(b, unfinished, 0)), 0, all));
    accy_val passes = accy_popcount(b, digits), left = accy_sub(b, passes, step);
    struct duty duty = {.runs = accy_lt(b, step, passes),
                        .from_input = accy_eq(b, accy_add(b, earlier, step), 0),
                        .from_spare = accy_ne(b, accy_and(b, left, 1), 0),
                        .writes_keys =
                            accy_or(b, accy_or(b, on_top, accy_gt(b, left, 1)), writes_keys(r->problem)),
                        .may_reorder = accy_lt(b, varying, HAS_TWINS),
                        .digits = digits,
                        .step = step};
    duty.to_spare = accy_not(b, duty.from_spare);
    duty.prefix_tag =
        accy_cast(b, r->position, accy_or(b, accy_and(b, accy_add(b, earlier, step), 1), TAG_PREFIX));
    return duty;
}

static uint32_t tag_shift(const struct radix *r) {
    return 8 * accy_type_size(r->position) - TAG_BITS;
}

/* Tag and count share a word and publish nothing else, so relaxed accesses are enough. */
static void publish(const struct radix *r, accy_val word, accy_val tag, accy_val count) {
    accy_store_as(r->b, word, 0, accy_or(r->b, accy_shl(r->b, tag, tag_shift(r)), count), ACCY_RELAXED);
}

/* The sum over the span's earlier tiles. They drew their tickets first, so their blocks are running. Reading
 * several at once shortens the wait where all tiles start together. */
static accy_val look_back(const struct radix *r, const struct duty *duty, const struct tile *tile,
                          accy_val word) {
    accy_builder *b = r->b;
    accy_val span_first = accy_mul(b, accy_cast(b, ACCY_I64, accy_div(b, tile->first, r->tile)), -RADIX);
    accy_val walk[2] = {accy_const(b, r->position, 0), accy_const(b, ACCY_I32, (uint64_t)-RADIX)};
    ACCY_LOOP (b, walk, 2) {
        accy_val seen[MAX_LOOK_BACK], done = accy_const(b, ACCY_PRED, 0), ready = accy_not(b, done);
        for (uint32_t i = 0; i < r->settings->look_back; i++) {
            accy_val at = i ? accy_max(b, accy_cast(b, ACCY_I64, accy_sub(b, walk[1], i * RADIX)), span_first)
                            : walk[1];
            seen[i] = accy_load_as(b, word, at, ACCY_RELAXED);
        }
        for (uint32_t i = 0; i < r->settings->look_back; i++) {
            accy_val tag = accy_shr(b, seen[i], tag_shift(r)), is_prefix = accy_eq(b, tag, duty->prefix_tag);
            accy_val count = accy_and(b, seen[i], accy_const(b, r->position, low_bits(tag_shift(r))));
            ready = accy_and(b, accy_and(b, ready, accy_not(b, done)),
                             accy_or(b, is_prefix, accy_eq(b, tag, TAG_TILE_COUNT)));
            done = accy_or(b, done, accy_and(b, ready, is_prefix));
            walk[0] = accy_select(b, ready, accy_add(b, walk[0], count), walk[0]);
            walk[1] = accy_select(b, ready, accy_sub(b, walk[1], RADIX), walk[1]);
        }
        accy_while(b, accy_not(b, done));
    }
    return walk[0];
}

/* Where each digit starts in the span. Its first tile works that out, and look-back hands it on. */
static accy_val span_start(const struct radix *r, const struct duty *duty, const struct tile *tile) {
    accy_builder *b = r->b;
    accy_val start = accy_const(b, r->position, 0);
    ACCY_GUARD_WITH (b, accy_eq(b, tile->first, 0), &start, 1) {
        accy_val histogram =
            accy_fma(b, accy_cast(b, ACCY_U64, tile->span), pass_count(r->problem, r->settings),
                     accy_cast(b, ACCY_U64, duty->digit));
        accy_val count = accy_load(b, accy_slice(b, histograms(r), accy_mul(b, histogram, RADIX)),
                                   accy_and(b, accy_thread(b), RADIX - 1));
        start = block_exclusive_sum(b, count, accy_shared(b, "span_totals", r->position, WARP_SIZE), NULL);
    }
    return start;
}

/* Padding takes the last digit, and comes after the real keys there because it is ranked after them. */
static void find_digits(const struct radix *r, const struct duty *duty, const struct tile *tile,
                        const struct raw_key *keys, accy_val *digits) {
    accy_builder *b = r->b;
    for (uint32_t item = 0; item < r->items; item++)
        digits[item] = digit_of(r, key_code(b, r->key, keys[item]), duty->digit);
    ACCY_GUARD_WITH (b, accy_lt(b, tile->count, r->tile), digits, r->items) {
        accy_val left = accy_bitcast(b, ACCY_I32, accy_sub(b, tile->count, held_index(r, 0)));
        for (uint32_t item = 0; item < r->items; item++)
            digits[item] = accy_select(b, accy_gt(b, left, item * WARP_SIZE), digits[item], RADIX - 1);
    }
}

/* The first RADIX threads each look after one digit. */
struct digit_run {
    accy_val word;          /* its look-back word for this tile */
    accy_val count, staged; /* its keys in the tile, and where they start there */
    accy_val start;         /* in the span; known at first only in its first tile */
};

/* Publishes the tile's counts, and turns each warp's count of a digit into where those keys are staged. */
static void place_digits(const struct radix *r, const struct duty *duty, const struct tile *tile,
                         accy_val counters, struct digit_run *run) {
    accy_builder *b = r->b;
    uint32_t warps = r->threads / WARP_SIZE;
    accy_val owns_digit = accy_lt(b, accy_thread(b), RADIX), below[WARP_SIZE + 1];
    for (uint32_t warp = 0; warp <= warps; warp++)
        below[warp] = accy_u32(b, 0);
    accy_barrier(b);
    ACCY_GUARD_WITH (b, owns_digit, below + 1, warps) {
        for (uint32_t warp = 0; warp < warps; warp++)
            below[warp + 1] =
                accy_add(b, below[warp], accy_load(b, counters, accy_add(b, accy_thread(b), warp * RADIX)));
        accy_val tag = accy_select(b, accy_eq(b, tile->first, 0), duty->prefix_tag, TAG_TILE_COUNT);
        publish(r, run->word, tag, accy_add(b, run->start, accy_cast(b, r->position, below[warps])));
    }
    run->count = below[warps];
    run->staged =
        block_exclusive_sum(b, run->count, accy_shared(b, "tile_totals", ACCY_U32, WARP_SIZE), NULL);
    ACCY_GUARD_DO (b, owns_digit) {
        for (uint32_t warp = 0; warp < warps; warp++)
            accy_store(b, counters, accy_add(b, accy_thread(b), warp * RADIX),
                       accy_add(b, run->staged, below[warp]));
    }
    accy_barrier(b);
}

/* Gives, for each digit, what to add to a staged key's place to get its place in the span. */
static accy_val find_shifts(const struct radix *r, const struct duty *duty, const struct tile *tile,
                            const struct digit_run *run) {
    accy_builder *b = r->b;
    accy_val shifts = accy_shared(b, "shifts", r->position, RADIX);
    ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), RADIX)) {
        accy_val start = run->start;
        ACCY_GUARD_WITH (b, accy_ne(b, tile->first, 0), &start, 1) {
            start = look_back(r, duty, tile, run->word);
            publish(r, run->word, duty->prefix_tag,
                    accy_add(b, start, accy_cast(b, r->position, run->count)));
        }
        accy_store(b, shifts, accy_thread(b), accy_sub(b, start, accy_cast(b, r->position, run->staged)));
    }
    accy_barrier(b);
    return shifts;
}

static void store_keys(const struct radix *r, const struct duty *duty, struct route *route, accy_val shifts,
                       accy_val to) {
    accy_builder *b = r->b;
    accy_val staged = raw_keys(b, r->key, staged_tile(r, raw_type(r->key)), accy_thread(b));
    struct raw_key keys[MAX_TILE_ITEMS] = {0};
    for (uint32_t item = 0; item < r->items; item++) {
        keys[item] = load_key(b, r->key, staged, accy_u32(b, (uint64_t)item * r->threads), ACCY_PLAIN);
        route->shifts[item] = accy_load(b, shifts, digit_of(r, key_code(b, r->key, keys[item]), duty->digit));
    }
    ACCY_GUARD_DO (b, duty->writes_keys) {
        scatter(r, route, keys, r->key->fields, to, r->key->fields);
    }
}

static void sort_tile(const struct radix *r, const struct duty *duty, accy_val index) {
    accy_builder *b = r->b;
    struct route route = {tile_at(r, index), duty->from_input, duty->from_spare, duty->to_spare};
    const struct tile *tile = &route.tile;
    struct digit_run run = {.start = span_start(r, duty, tile)};
    struct column column = key_column(r, tile);
    struct raw_key keys[MAX_TILE_ITEMS] = {0};
    accy_val digits[MAX_TILE_ITEMS] = {{0}}, ranks[MAX_TILE_ITEMS] = {{0}};
    load_held_keys(r, raw_keys(b, r->key, source_of(r, &route, column), accy_cast(b, ACCY_U64, tile->first)),
                   tile->count, keys);

    find_digits(r, duty, tile, keys, digits);

    accy_val counters = accy_shared(b, "counters", ACCY_U32, r->threads / WARP_SIZE * RADIX);
    accy_val own_counters = accy_slice(b, counters, accy_mul(b, warp_index(b), RADIX));
    rank_in_warp(
        r, &(struct ranking){keys, digits, tile->count, duty->sorted_bits, duty->may_reorder, own_counters},
        ranks);
    run.word =
        accy_slice(b, look_back_words(r),
                   accy_fma(b, accy_cast(b, ACCY_U64, index), RADIX, accy_cast(b, ACCY_U64, accy_thread(b))));
    place_digits(r, duty, tile, counters, &run);
    for (uint32_t item = 0; item < r->items; item++) {
        route.places[item] = accy_add(b, accy_load(b, own_counters, digits[item]), ranks[item]);
        store_key(b, r->key, staged_tile(r, raw_type(r->key)), route.places[item], keys[item]);
    }
    accy_val shifts = find_shifts(r, duty, tile, &run);
    store_keys(r, duty, &route, shifts, target_of(r, &route, column));
    move_payload(r, &route);
}

accy_val run_pass(const struct radix *r, accy_val number) {
    accy_builder *b = r->b;
    struct duty duty = duty_of(r, number);
    ACCY_GUARD_DO (b, duty.runs) {
        pick_digit(r, &duty);
        accy_val tiles = tile_count(r);
        ACCY_LOOP (b, NULL, 0) {
            accy_val counter = accy_slice(b, control_words(r), accy_add(b, number, CONTROL_TICKETS));
            accy_val index = draw_ticket(b, counter, ACCY_RELAXED);
            accy_while(b, accy_lt(b, index, tiles));
            sort_tile(r, &duty, index);
        }
    }
    return duty.runs;
}
