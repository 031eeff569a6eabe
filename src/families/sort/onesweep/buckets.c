/* Wide keys that are well spread need only their top few digits sorted globally. That leaves buckets, which
 * should be small.
 *
 * `depth` chooses those digits from the histograms, taking them to be independent. `bounds` cuts the array
 * between buckets, about a window apart, into pieces that `finish` sorts on chip. A bucket that is too large
 * for that is listed as a span. A second histogram reads those, and the passes sort the ones whose keys
 * differ.
 */
#include "families/sort/onesweep/radix.h"

enum {
    SLACK = FINISH_CAPACITY - FINISH_WINDOW,
    EXPECTED_BUCKET = SLACK * 5 / 8, /* leaves room for chance */
    LEAST_SAVED_PASSES = 3           /* finishing costs about as much as two */
};
_Static_assert(SLACK == WARP_SIZE * WARP_SIZE, "two rounds of search cover it");

void onesweep_depth_body(accy_builder *b, const accy_instance *instance) {
    struct radix r = radix_begin(b, instance);
    accy_val varying = accy_and(b, accy_load(b, control_words(&r), CONTROL_VARYING), HAS_TWINS - 1);
    accy_val length = first_tile(&r).length, n = accy_cast(b, ACCY_F32, length);
    accy_val bucket = n, top = accy_u32(b, 0);
    for (uint32_t digit = digit_count(r.key); digit--;) {
        accy_val most = accy_u32(b, 0);
        for (uint32_t first = 0; first < RADIX; first += WARP_SIZE)
            most = accy_max(b, most,
                            accy_load(b, accy_slice(b, histograms(&r), accy_lane(b)), digit * RADIX + first));
        accy_val share = accy_div(b, accy_cast(b, ACCY_F32, accy_warp_max(b, most)), n);
        /* One is never enough, and in place passes come in pairs. */
        accy_val counted = accy_and(b, accy_popcount(b, top), r.problem->flags & ACCY_IN_PLACE ? 1 : 15);
        accy_val unpaired = accy_eq(b, counted, 1);
        accy_val needed = accy_or(b, accy_gt(b, bucket, EXPECTED_BUCKET), unpaired);
        top = accy_or(b, top, accy_select(b, needed, accy_and(b, varying, 1u << digit), 0));
        bucket = accy_mul(b, bucket, share);
    }
    accy_val depth = accy_popcount(b, top);
    accy_val pays = accy_and(b, accy_le(b, depth, MAX_TOP_DIGITS),
                             accy_le(b, accy_add(b, depth, LEAST_SAVED_PASSES), accy_popcount(b, varying)));
    ACCY_GUARD_DO (b, accy_and(b, accy_and(b, pays, accy_ne(b, top, 0)), accy_eq(b, accy_thread(b), 0))) {
        accy_store(b, control_words(&r), CONTROL_TOP, top);
        accy_store(b, control_words(&r), CONTROL_WINDOWS,
                   accy_div(b, accy_add(b, length, FINISH_WINDOW - 1), FINISH_WINDOW));
    }
}

struct route route_in_output(const struct radix *r) {
    accy_val no = accy_const(r->b, ACCY_PRED, 0);
    return (struct route){first_tile(r), no, no, no, no, accy_not(r->b, no), .stays = true};
}

struct buckets {
    accy_val keys, length;
    accy_val shift; /* from a code to its bucket */
};

static accy_val bucket_at(const struct radix *r, const struct buckets *array, accy_val index) {
    return accy_shr(r->b, key_code(r->b, r->key, load_key(r->b, r->key, array->keys, index, ACCY_PLAIN)),
                    array->shift);
}

/* The first place from `from` on whose bucket is not below this one. A warp searches 32 ways at once, over
 * 32 steps of a power of 32. */
static accy_val search(const struct radix *r, const struct buckets *array, accy_val bucket, accy_val from,
                       uint32_t step) {
    accy_builder *b = r->b;
    accy_val at[2] = {from, accy_u32(b, step)};
    ACCY_LOOP (b, at, 2) {
        accy_val probe = accy_sub(b, accy_fma(b, accy_add(b, accy_lane(b), 1), at[1], at[0]), 1);
        accy_val found = bucket_at(r, array, accy_min(b, probe, accy_sub(b, array->length, 1)));
        accy_val below = accy_and(b, accy_lt(b, found, bucket), accy_lt(b, probe, array->length));
        at[0] = accy_fma(b, accy_popcount(b, accy_ballot(b, below)), at[1], at[0]);
        at[1] = accy_div(b, at[1], WARP_SIZE);
        accy_while(b, accy_ne(b, at[1], 0));
    }
    return at[0];
}

/* A window has two cuts, both at the end of the bucket that reaches into it. If that is far, the first is at
 * the bucket's start instead, and the first window that it reaches lists it if it is too large. */
static void find_cuts(const struct radix *r, const struct buckets *array, accy_val first, accy_val *cuts) {
    enum { WHOLE_ARRAY = 1 << 25 };
    accy_builder *b = r->b;
    accy_val bucket = bucket_at(r, array, accy_sub(b, first, 1)), next = accy_add(b, bucket, 1);
    cuts[0] = cuts[1] = search(r, array, next, first, WARP_SIZE);
    ACCY_GUARD_WITH (b, accy_ge(b, accy_sub(b, cuts[1], first), SLACK), cuts, 2) {
        cuts[0] = search(r, array, bucket, accy_u32(b, 0), WHOLE_ARRAY);
        cuts[1] = search(r, array, next, accy_u32(b, 0), WHOLE_ARRAY);
        accy_val length = accy_sub(b, cuts[1], cuts[0]);
        accy_val lists = accy_and(b, accy_le(b, accy_sub(b, first, cuts[0]), FINISH_WINDOW),
                                  accy_gt(b, length, FINISH_CAPACITY));
        ACCY_GUARD_DO (b, accy_and(b, lists, accy_eq(b, accy_lane(b), 0))) {
            accy_val entry =
                accy_or(b, accy_shl(b, accy_cast(b, ACCY_U64, length), 32), accy_cast(b, ACCY_U64, cuts[0]));
            accy_val span = list_span(r, entry, length);
            accy_store(b, bucket_varies(r), span, 0);
        }
    }
}

/* A warp for each window. It makes the cuts at the window's end, and the first those at the start too. */
void onesweep_bounds_body(accy_builder *b, const accy_instance *instance) {
    struct radix r = radix_begin(b, instance);
    accy_val bounds = accy_param(b, "bounds", ACCY_U32, ACCY_WRITE), control = control_words(&r);
    accy_val window = accy_fma(b, accy_block(b), r.threads / WARP_SIZE, warp_index(b));
    ACCY_GUARD_DO (b, accy_lt(b, window, accy_load(b, control, CONTROL_WINDOWS))) {
        struct route route = route_in_output(&r);
        struct buckets array = {source_keys(&r, &route), route.tile.length,
                                accy_mul(b, lowest_bit(b, accy_load(b, control, CONTROL_TOP)), DIGIT_BITS)};
        accy_val end = accy_fma(b, window, FINISH_WINDOW, FINISH_WINDOW),
                 cuts[] = {array.length, array.length};
        ACCY_GUARD_WITH (b, accy_lt(b, end, array.length), cuts, 2) {
            find_cuts(&r, &array, end, cuts);
        }
        ACCY_GUARD_DO (b, accy_eq(b, accy_lane(b), 0)) {
            accy_store_vector(b, bounds, accy_fma(b, window, 2, 2), cuts, 2);
        }
        ACCY_GUARD_DO (b, accy_and(b, accy_eq(b, window, 0), accy_lt(b, accy_lane(b), 2))) {
            accy_store(b, bounds, accy_lane(b), 0);
        }
    }
}
