/* One pass: a stable partition of each span by one digit. */
#include "families/sort/onesweep/radix.h"

/* A look-back word is a tag above a count. The tag for an inclusive prefix alternates from pass to pass.
 * Every pass leaves one in every word, so what the last pass left reads as not ready, without clearing. */
enum { TAG_BITS = 2, TAG_TILE_COUNT = 1, TAG_PREFIX = 2 };

/* What a pass does, worked out on the device from the digits that vary. */
struct duty {
    struct route route;    /* without its tile */
    accy_val digits, step; /* the round's digits, a bit each, and how many of them are done */
    accy_val of_buckets;   /* the round is a hybrid's second */
    accy_val may_reorder, sorted_bits;
    accy_val prefix_tag;
};

/* A pass on a constant digit is a copy. One is added where the data would otherwise end in the wrong place.
 */
static accy_val digits_to_run(const struct radix *r, accy_val varying, accy_val of_buckets) {
    accy_builder *b = r->b;
    bool in_place = r->problem->flags & ACCY_IN_PLACE;
    accy_val digits = accy_and(b, varying, HAS_TWINS - 1);
    accy_val complete_as_is = accy_or(b, of_buckets, in_place && !r->problem->index_type);
    digits = accy_select(b, complete_as_is, digits, accy_max(b, digits, 1));
    accy_val odd = accy_ne(b, accy_and(b, accy_popcount(b, digits), 1), 0);
    return accy_select(b, accy_and(b, accy_or(b, of_buckets, in_place), odd),
                       accy_or(b, digits, accy_add(b, digits, 1)), digits);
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
    duty->route.digit = lowest_bit(b, found[0]);
    duty->sorted_bits = found[1];
}

/* A hybrid that has top digits runs two rounds: on those, and on the rest within its large buckets. */
static struct duty duty_of(const struct radix *r, accy_val number) {
    accy_builder *b = r->b;
    accy_val control = control_words(r), varying = accy_load(b, control, CONTROL_VARYING);
    accy_val top = r->settings->hybrid ? accy_load(b, control, CONTROL_TOP) : accy_u32(b, 0);
    accy_val of_buckets = accy_and(b, accy_ne(b, top, 0), accy_ge(b, number, MAX_TOP_DIGITS));
    accy_val on_top = accy_and(b, accy_ne(b, top, 0), accy_not(b, of_buckets));
    struct duty duty = {.step = accy_select(b, of_buckets, accy_sub(b, number, MAX_TOP_DIGITS), number),
                        .of_buckets = of_buckets,
                        .may_reorder = accy_lt(b, varying, HAS_TWINS)};
    if (r->settings->hybrid)
        varying = accy_select(b, of_buckets, accy_load(b, control, CONTROL_VARYING_IN_BUCKETS), varying);
    duty.digits = accy_select(b, on_top, top, digits_to_run(r, varying, of_buckets));
    accy_val left = accy_sub(b, accy_popcount(b, duty.digits), duty.step);
    duty.route = (struct route){.from_input = accy_eq(b, number, 0),
                                .from_spare = accy_ne(b, accy_and(b, left, 1), 0),
                                .to_spare = accy_eq(b, accy_and(b, left, 1), 0),
                                .goes_on = accy_or(b, on_top, accy_gt(b, left, 1)),
                                .is_result = accy_eq(b, left, 1)};
    duty.prefix_tag = accy_cast(b, r->position, accy_or(b, accy_and(b, duty.step, 1), TAG_PREFIX));
    return duty;
}

/* Whether no value of the digit has twice its share of the first span, which stands for them all. */
static accy_val is_even(const struct radix *r, accy_val digit) {
    accy_builder *b = r->b;
    accy_val count =
        accy_load(b, histograms(r), accy_fma(b, digit, RADIX, accy_and(b, accy_thread(b), RADIX - 1)));
    return accy_barrier_all(b, accy_le(b, count, accy_div(b, first_tile(r).length, RADIX / 2)));
}

static uint32_t tag_shift(const struct radix *r) {
    return 8 * accy_type_size(r->position) - TAG_BITS;
}

/* Tag and count share a word and publish nothing else, so relaxed accesses are enough. */
static void publish(const struct radix *r, const struct tile *tile, accy_val word, accy_val tag,
                    accy_val count) {
    ACCY_GUARD_DO (r->b, accy_not(r->b, tile->is_last)) {
        accy_store_as(r->b, word, 0, accy_or(r->b, accy_shl(r->b, tag, tag_shift(r)), count), ACCY_RELAXED);
    }
}

/* The sum over the span's earlier tiles. They drew their tickets first, so their blocks are running. Reading
 * several at once shortens the wait where all tiles start together. */
static accy_val look_back(const struct radix *r, const struct duty *duty, const struct tile *tile,
                          accy_val word) {
    accy_builder *b = r->b;
    accy_val walk[2] = {accy_const(b, r->position, 0), accy_u32(b, 1)}; /* the sum, and the tiles back */
    ACCY_LOOP (b, walk, 2) {
        accy_val seen[MAX_LOOK_BACK], done = accy_const(b, ACCY_PRED, 0), ready = accy_not(b, done);
        for (uint32_t i = 0; i < r->settings->look_back; i++) {
            accy_val back = i ? accy_min(b, accy_add(b, walk[1], i), tile->number) : walk[1];
            seen[i] =
                accy_load_as(b, word, accy_mul(b, accy_bitcast(b, ACCY_I32, back), -RADIX), ACCY_RELAXED);
        }
        for (uint32_t i = 0; i < r->settings->look_back; i++) {
            accy_val tag = accy_shr(b, seen[i], tag_shift(r)), is_prefix = accy_eq(b, tag, duty->prefix_tag);
            accy_val count = accy_and(b, seen[i], accy_const(b, r->position, low_bits(tag_shift(r))));
            ready = accy_and(b, accy_and(b, ready, accy_not(b, done)),
                             accy_or(b, is_prefix, accy_eq(b, tag, TAG_TILE_COUNT)));
            done = accy_or(b, done, accy_and(b, ready, is_prefix));
            walk[0] = accy_select(b, ready, accy_add(b, walk[0], count), walk[0]);
            walk[1] = accy_select(b, ready, accy_add(b, walk[1], 1), walk[1]);
        }
        accy_while(b, accy_not(b, done));
    }
    return walk[0];
}

/* Small buckets can be too many to keep a histogram each, so every pass counts its digit in them anew. */
static accy_val recount(const struct radix *r, const struct route *route) {
    enum { AT_ONCE = 8 };
    accy_builder *b = r->b;
    accy_val keys = source_keys(r, route), last = accy_sub(b, route->tile.length, 1);
    accy_val counts = accy_shared(b, "recounts", ACCY_U32, RADIX);
    ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), RADIX)) {
        accy_store(b, counts, accy_thread(b), 0);
    }
    accy_barrier(b);
    ACCY_FOLD (b, first, accy_thread(b), route->tile.length, AT_ONCE * r->threads, NULL, 0) {
        struct raw_key held[AT_ONCE];
        for (uint32_t i = 0; i < AT_ONCE; i++)
            held[i] =
                load_key(b, r->key, keys, accy_min(b, accy_add(b, first, i * r->threads), last), ACCY_PLAIN);
        for (uint32_t i = 0; i < AT_ONCE; i++) {
            ACCY_GUARD_DO (b, accy_le(b, accy_add(b, first, i * r->threads), last)) {
                accy_atomic(b, ACCY_ATOMIC_ADD, counts,
                            digit_of(r, key_code(b, r->key, held[i]), route->digit), 1);
            }
        }
    }
    accy_barrier(b);
    return accy_load(b, counts, accy_and(b, accy_thread(b), RADIX - 1));
}

/* Where each digit starts in the span. Its first tile works that out, and look-back hands it on. Until then
 * it waits among the shifts, to leave the registers to the keys. */
static void start_span(const struct radix *r, const struct tiling *tiling, const struct route *route) {
    accy_builder *b = r->b;
    accy_val count = accy_const(b, r->position, 0);
    ACCY_GUARD_WITH (b, keeps_histogram(r, tiling, &route->tile), &count, 1) {
        count = accy_load(b, span_histogram(r, tiling, &route->tile),
                          accy_fma(b, route->digit, RADIX, accy_and(b, accy_thread(b), RADIX - 1)));
        if (r->settings->hybrid) {
            accy_else(b);
            count = recount(r, route);
        }
    }
    accy_val start =
        block_exclusive_sum(b, count, accy_shared(b, "span_totals", r->position, WARP_SIZE), NULL);
    ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), RADIX)) {
        accy_store(b, route->shifts, accy_thread(b), start);
    }
}

/* Keys that agree in every digit sorted so far lie side by side, and may trade places, since only their bits
 * can be seen. Lanes with one digit take turns at an atomic, which is slow if they are many. */
static accy_val may_rank_freely(const struct radix *r, const struct duty *duty, const accy_val *held,
                                accy_val is_full) {
    enum { MOST_LANES_IN_TURN = 4 };
    accy_builder *b = r->b;
    accy_val code = key_code(b, r->key, held_key(r, held, 0)), first = accy_shuffle(b, code, 0);
    accy_val last = key_code(b, r->key, held_key(r, held, r->items - 1));
    accy_val is_one_group = accy_eq(b, accy_and(b, accy_xor(b, first, last), duty->sorted_bits), 0);
    accy_val alike = accy_ballot(b, accy_eq(b, digit_of(r, accy_xor(b, code, first), duty->route.digit), 0));
    accy_val is_spread = accy_le(b, accy_popcount(b, alike), MOST_LANES_IN_TURN);
    return accy_all(
        b, accy_and(b, accy_and(b, duty->may_reorder, is_full), accy_and(b, is_one_group, is_spread)));
}

/* Padding takes the last digit, and comes after the real keys there because it is ranked after them. */
static void rank_keys(const struct radix *r, const struct duty *duty, const struct tile *tile,
                      accy_val counters, const accy_val *held, accy_val *tags) {
    accy_builder *b = r->b;
    accy_val is_full = warp_holds_all(r, tile->count);
    accy_val freely = order_can_be_free(r) ? may_rank_freely(r, duty, held, is_full) : is_full;
    for (uint32_t item = 0; item < r->items; item++)
        tags[item] = digit_of(r, key_code(b, r->key, held_key(r, held, item)), duty->route.digit);
    ACCY_GUARD_WITH (b, accy_not(b, is_full), tags, r->items) {
        for (uint32_t item = 0; item < r->items; item++)
            tags[item] = accy_select(b, holds_item(r, tile->count, item), tags[item], RADIX - 1);
    }
    rank_in_warp(r, counters, order_can_be_free(r) ? &freely : NULL, tags);
}

/* Fills `held` with the tags and then the cargo. The payload is loaded last, which leaves registers to rank
 * in. */
static void load_and_rank(const struct radix *r, const struct duty *duty, const struct route *route,
                          const struct cargo *cargo, accy_val counters, accy_val *held) {
    accy_builder *b = r->b;
    clear_counters(r, counters);
    for (size_t p = 0; p < r->key->fields; p++)
        load_part(r, route, &cargo->parts[p], held + (1 + p) * r->items);
    prefetch_tiles(r, route);
    for (uint32_t item = 0; item < r->items; item++)
        held[item] = accy_u32(b, 0);
    ACCY_GUARD_WITH (b, warp_holds_any(r, route->tile.count), held, r->items) {
        rank_keys(r, duty, &route->tile, counters, held + r->items, held);
    }
    for (size_t p = r->key->fields; p < cargo->count; p++)
        load_part(r, route, &cargo->parts[p], held + (1 + p) * r->items);
}

/* Gives each digit its shift and its start, and passes a barrier. With one long run, storing by runs would
 * leave all the work to one warp; with short ones, most lanes would be idle. */
static void find_shifts(const struct radix *r, const struct duty *duty, struct route *route, accy_val word,
                        accy_val staged, accy_val count) {
    accy_builder *b = r->b;
    const struct tile *tile = &route->tile;
    ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), RADIX)) {
        accy_val start = accy_const(b, r->position, 0);
        ACCY_GUARD_WITH (b, accy_eq(b, tile->number, 0), &start, 1) {
            start = accy_load(b, route->shifts, accy_thread(b));
            accy_else(b);
            start = look_back(r, duty, tile, word);
            publish(r, tile, word, duty->prefix_tag, accy_add(b, start, accy_cast(b, r->position, count)));
        }
        accy_store(b, route->shifts, accy_thread(b), accy_sub(b, start, accy_cast(b, r->position, staged)));
    }
    if (!r->settings->runs) {
        accy_barrier(b);
        return;
    }
    accy_val end = accy_min(b, accy_add(b, staged, count), tile->count);
    route->starts = accy_shared(b, "starts", ACCY_U32, RADIX + 1);
    ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), RADIX)) {
        accy_store(b, accy_slice(b, route->starts, 1), accy_thread(b), end);
    }
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        accy_store(b, route->starts, 0, 0);
    }
    accy_val is_short = accy_le(b, end, accy_add(b, staged, 4 * r->tile / RADIX));
    route->by_runs = accy_barrier_all(b, accy_and(b, is_short, accy_ge(b, tile->count, r->tile / 2)));
}

static void sort_tile(const struct radix *r, const struct duty *duty, const struct tiling *tiling,
                      const struct tile *tile, accy_val index) {
    accy_builder *b = r->b;
    struct route route = duty->route;
    struct cargo cargo = first_cargo(b, r->problem, r->settings);
    accy_val counters = accy_shared(b, "counters", ACCY_U32, r->threads / WARP_SIZE * RADIX);
    accy_val held[(1 + MAX_PARTS) * MAX_TILE_ITEMS], is_first = accy_eq(b, tile->number, 0);
    route.shifts = accy_shared(b, "shifts", r->position, RADIX);
    route.places = held;
    route.tile = *tile;
    ACCY_GUARD_DO (b, is_first) {
        start_span(r, tiling, &route);
    }
    load_and_rank(r, duty, &route, &cargo, counters, held);

    accy_val count = count_in_tile(r, counters), word = look_back_word(r, tile, index);
    ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), RADIX)) {
        accy_val sum = accy_cast(b, r->position, count);
        ACCY_GUARD_WITH (b, is_first, &sum, 1) {
            sum = accy_add(b, sum, accy_load(b, route.shifts, accy_thread(b)));
        }
        publish(r, tile, word, accy_select(b, is_first, duty->prefix_tag, TAG_TILE_COUNT), sum);
    }
    accy_val staged = place_digits(r, counters, count);
    accy_barrier(b);
    bool places_last = later_bytes(r->problem, r->settings);
    ACCY_GUARD_WITH (b, warp_holds_any(r, tile->count), held, places_last ? r->items : 0) {
        for (uint32_t item = 0; item < r->items; item++)
            held[item] = place_of(r, counters, held[item]);
        stage_cargo(r, &route, &cargo, held + r->items);
    }
    find_shifts(r, duty, &route, word, staged, count);
    deliver(r, &route, &cargo);
}

/* A bucket of equal keys is in order already. */
static accy_val needs_sorting(const struct radix *r, const struct duty *duty, const struct tile *tile) {
    accy_builder *b = r->b;
    accy_val needed = accy_const(b, ACCY_PRED, 1);
    if (!r->settings->hybrid)
        return needed;
    ACCY_GUARD_WITH (b, duty->of_buckets, &needed, 1) {
        needed = accy_barrier_any(b, accy_ne(b, accy_load(b, bucket_varies(r), tile->span), 0));
    }
    return needed;
}

/* Gives the number of tiles that this block took. Its stores come before its last ticket's barrier. */
static accy_val sort_tiles(const struct radix *r, struct duty *duty, accy_val number) {
    accy_builder *b = r->b;
    struct tiling tiling = chosen_tiling(r, duty->of_buckets);
    accy_val taken = accy_u32(b, 0);
    pick_digit(r, duty);
    if (order_can_be_free(r))
        duty->may_reorder = accy_and(b, duty->may_reorder, is_even(r, duty->route.digit));
    ACCY_LOOP (b, &taken, 1) {
        accy_val counter = accy_slice(b, control_words(r), accy_add(b, number, CONTROL_TICKETS));
        accy_val index = draw_ticket(b, counter, ACCY_RELAXED);
        accy_while(b, accy_lt(b, index, tiling.tiles));
        struct tile tile = tile_at(r, &tiling, index);
        ACCY_GUARD_DO (b, needs_sorting(r, duty, &tile)) {
            sort_tile(r, duty, &tiling, &tile, index);
        }
        taken = accy_add(b, taken, 1);
    }
    return taken;
}

/* It waits for tiles, not for blocks. Only running blocks hold tiles, so the launch need not be cooperative.
 */
static void await_pass(const struct radix *r, accy_val number, accy_val taken) {
    accy_builder *b = r->b;
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        accy_val done = accy_slice(b, control_words(r), accy_add(b, number, CONTROL_DONE));
        accy_val tiles = accy_load(b, control_words(r), CONTROL_TILES);
        accy_atomic_as(b, ACCY_ATOMIC_ADD, done, 0, taken, ACCY_RELEASE);
        ACCY_LOOP (b, NULL, 0) {
            accy_while(b, accy_lt(b, accy_load_as(b, done, 0, ACCY_ACQUIRE), tiles));
        }
    }
    accy_barrier(b);
}

/* Runs the passes from `pass` up to `end`, as far as their round goes. The grid is for the capacity, so
 * blocks that a count in device memory leaves without a tile end at once. */
void onesweep_pass_body(accy_builder *b, const accy_instance *instance) {
    struct radix r = radix_begin(b, instance);
    accy_builder_min_blocks(b, r.settings->blocks);
    accy_val number = accy_param(b, "pass", ACCY_U32, ACCY_SCALAR),
             end = accy_param(b, "end", ACCY_U32, ACCY_SCALAR);
    ACCY_GUARD_DO (b, accy_lt(b, accy_block(b), accy_load(b, control_words(&r), CONTROL_TILES))) {
        ACCY_LOOP (b, &number, r.settings->chained) {
            struct duty duty = duty_of(&r, number);
            accy_val passes = accy_popcount(b, duty.digits);
            accy_while(b, accy_lt(b, duty.step, passes));
            accy_val taken = sort_tiles(&r, &duty, number), next = accy_add(b, number, 1);
            accy_val goes_on =
                accy_and(b, accy_lt(b, next, end), accy_lt(b, accy_add(b, duty.step, 1), passes));
            accy_while(b, accy_and(b, goes_on, r.settings->chained));
            if (r.settings->chained) {
                await_pass(&r, number, taken);
                number = next;
            }
        }
    }
}
