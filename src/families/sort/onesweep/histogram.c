/* One read of the keys counts all their digits. It also clears the look-back words, so that the work
 * follows a count in device memory and not the capacity. A block has RADIX threads. */
#include "families/sort/onesweep/radix.h"

accy_val histograms(const struct radix *r) {
    return accy_param(r->b, "histograms", r->position, ACCY_UPDATE);
}

accy_val keeps_histogram(const struct radix *r, const struct tiling *tiling, const struct tile *tile) {
    accy_builder *b = r->b;
    return accy_or(b, accy_not(b, tiling->of_buckets), accy_gt(b, tile->length, r->settings->recount_up_to));
}

/* The starts of buckets that have one are too far apart to share it. */
accy_val span_histogram(const struct radix *r, const struct tiling *tiling, const struct tile *tile) {
    accy_builder *b = r->b;
    accy_val index = tile->span;
    if (r->settings->hybrid)
        index = accy_add(b, accy_div(b, accy_cast(b, ACCY_U32, tile->out), r->settings->recount_up_to),
                         accy_cast(b, ACCY_U32, tiling->of_buckets));
    return accy_slice(
        b, histograms(r),
        accy_mul(b, accy_cast(b, ACCY_U64, index), pass_count(r->problem, r->settings) * RADIX));
}

accy_val look_back_word(const struct radix *r, const struct tile *tile, accy_val index) {
    accy_builder *b = r->b;
    return accy_slice(b, accy_param(b, "look_back", r->position, ACCY_WRITE),
                      accy_fma(b, accy_cast(b, ACCY_U64, accy_sub(b, index, tile->span)), RADIX,
                               accy_cast(b, ACCY_U64, accy_thread(b))));
}

accy_val bucket_varies(const struct radix *r) {
    return accy_param(r->b, "varies", ACCY_U32, ACCY_WRITE);
}

/* What a thread has seen: the bits in which codes differ from their span's first, and any key with twins. */
enum { DIFFERENCES, TWINS, FINDINGS };

/* The block's counters lie by word of the code, digit value, digit of the word, and copy. With so many
 * copies, no two lanes meet in a bank. */
enum { WORD_DIGITS = 4, COPIES = WARP_SIZE / WORD_DIGITS };

static uint32_t counter_count(const struct radix *r) {
    return (uint32_t)round_up(digit_count(r->key), WORD_DIGITS) * RADIX;
}

static accy_val block_counters(const struct radix *r) {
    return accy_shared(r->b, "counters", ACCY_U32, counter_count(r) * COPIES);
}

/* Each run of COPIES lanes starts at another digit of the word, and so in other banks. */
static void count_word(const struct radix *r, accy_val code, uint32_t index) {
    accy_builder *b = r->b;
    uint32_t digits = (uint32_t)min_u64(digit_count(r->key) - index * WORD_DIGITS, WORD_DIGITS);
    uint32_t stride = WORD_DIGITS * COPIES;
    accy_val word = accy_cast(b, ACCY_U32, accy_shr(b, code, index * 32));
    for (uint32_t turn = 0; turn < digits; turn++) {
        accy_val slot = accy_rem(b, accy_add(b, accy_lane(b), turn * COPIES), digits * COPIES);
        accy_val value = accy_permute(b, word, 0, accy_or(b, accy_div(b, slot, COPIES), 0x4440));
        accy_val own = accy_slice(b, block_counters(r), accy_add(b, slot, index * RADIX * stride));
        accy_atomic(
            b, ACCY_ATOMIC_ADD,
            accy_view(b, accy_slice(b, accy_view(b, own, ACCY_U8), accy_mul(b, value, 4 * stride)), ACCY_U32),
            0, 1);
    }
}

static void count_key(const struct radix *r, struct raw_key element, accy_val first_code,
                      accy_val *findings) {
    accy_builder *b = r->b;
    accy_val code = key_code(b, r->key, element);
    findings[DIFFERENCES] = accy_or(b, findings[DIFFERENCES], accy_xor(b, code, first_code));
    if (order_can_be_free(r))
        findings[TWINS] = accy_or(b, findings[TWINS], key_has_twins(b, r->key, element));
    for (uint32_t word = 0; word * WORD_DIGITS < digit_count(r->key); word++)
        count_word(r, code, word);
}

/* Warps take whole batches in turn, and then the threads share out the rest. */
static void count_tile(const struct radix *r, const struct route *route, accy_val *findings) {
    accy_builder *b = r->b;
    uint32_t batch = WARP_SIZE * r->items;
    accy_val span = r->settings->hybrid
                        ? source_keys(r, route)
                        : raw_keys(b, r->key, port(b, r->problem, PORT_KEYS_IN), route->tile.in);
    accy_val first_code = key_code(b, r->key, load_key(b, r->key, span, accy_u32(b, 0), ACCY_PLAIN));
    accy_val keys = raw_keys(b, r->key, span, accy_cast(b, ACCY_U64, route->tile.first));
    accy_val whole = accy_mul(b, accy_div(b, route->tile.count, batch), batch);
    ACCY_FOLD (b, i, held_index(r, 0), whole, r->threads * r->items, findings, FINDINGS) {
        struct raw_key held[MAX_TILE_ITEMS];
        for (uint32_t item = 0; item < r->items; item++)
            held[item] = load_key(b, r->key, raw_keys(b, r->key, keys, i),
                                  accy_u32(b, (uint64_t)item * WARP_SIZE), ACCY_PLAIN);
        for (uint32_t item = 0; item < r->items; item++)
            count_key(r, held[item], first_code, findings);
    }
    ACCY_FOLD (b, i, accy_add(b, whole, accy_thread(b)), route->tile.count, r->threads, findings, FINDINGS) {
        count_key(r, load_key(b, r->key, keys, i, ACCY_PLAIN), first_code, findings);
    }
}

static void clear_counts(const struct radix *r) {
    accy_builder *b = r->b;
    ACCY_FOLD (b, i, accy_mul(b, accy_thread(b), 4), counter_count(r) * COPIES, 4 * r->threads, NULL, 0) {
        store_zeros(b, block_counters(r), i);
    }
    accy_barrier(b);
}

/* Adds the block's counts to the span's. */
static void flush_counts(const struct radix *r, accy_val totals) {
    accy_builder *b = r->b;
    enum { WIDTH = 4 };
    accy_barrier(b);
    ACCY_FOLD (b, i, accy_thread(b), counter_count(r), r->threads, NULL, 0) {
        accy_val count = accy_u32(b, 0), parts[WIDTH];
        for (uint32_t copy = 0; copy < COPIES; copy++) {
            if (copy % WIDTH == 0)
                accy_load_vector(b, accy_slice(b, block_counters(r), accy_mul(b, i, COPIES)), copy, parts,
                                 WIDTH, ACCY_PLAIN);
            count = accy_add(b, count, parts[copy % WIDTH]);
        }
        accy_val digit =
            accy_fma(b, accy_div(b, i, WORD_DIGITS * RADIX), WORD_DIGITS, accy_rem(b, i, WORD_DIGITS));
        accy_val value = accy_rem(b, accy_div(b, i, WORD_DIGITS), RADIX);
        ACCY_GUARD_DO (b, accy_ne(b, count, 0)) {
            accy_atomic(b, ACCY_ATOMIC_ADD, totals, accy_fma(b, digit, RADIX, value),
                        accy_cast(b, r->position, count));
        }
    }
}

static void publish_findings(const struct radix *r, const accy_val *findings, accy_val of_buckets) {
    accy_builder *b = r->b;
    accy_val bits = accy_select(b, accy_any(b, findings[TWINS]), HAS_TWINS, 0);
    for (uint32_t digit = 0; digit < digit_count(r->key); digit++) {
        accy_val varies = accy_any(b, accy_ne(b, digit_of(r, findings[DIFFERENCES], accy_u32(b, digit)), 0));
        bits = accy_or(b, bits, accy_select(b, varies, 1u << digit, 0));
    }
    ACCY_GUARD_DO (b, accy_and(b, accy_eq(b, accy_lane(b), 0), accy_ne(b, bits, 0))) {
        accy_atomic(b, ACCY_ATOMIC_OR, control_words(r),
                    accy_select(b, of_buckets, CONTROL_VARYING_IN_BUCKETS, CONTROL_VARYING), bits);
    }
}

/* A block takes consecutive tiles, so it seldom changes span. */
static void count_digits(const struct radix *r, accy_val of_buckets) {
    accy_builder *b = r->b;
    struct tiling tiling = choose_tiling(r, of_buckets);
    accy_val share = accy_div(b, accy_add(b, tiling.tiles, accy_sub(b, accy_blocks(b), 1)), accy_blocks(b));
    accy_val first = accy_mul(b, accy_block(b), share);
    accy_val end = accy_min(b, accy_add(b, first, share), tiling.tiles);
    accy_val findings[FINDINGS] = {accy_const(b, code_type(r->key), 0), accy_const(b, ACCY_PRED, 0)};
    ACCY_FOLD (b, index, first, end, 1, findings, FINDINGS) {
        struct route route = {tile_at(r, &tiling, index), accy_not(b, of_buckets),
                              accy_const(b, ACCY_PRED, 0)};
        const struct tile *tile = &route.tile;
        accy_val found[FINDINGS] = {accy_const(b, code_type(r->key), 0), findings[TWINS]};
        ACCY_GUARD_DO (b, accy_not(b, tile->is_last)) {
            accy_store(b, look_back_word(r, tile, index), 0, 0);
        }
        ACCY_GUARD_DO (b, accy_or(b, accy_eq(b, tile->number, 0), accy_eq(b, index, first))) {
            clear_counts(r);
        }
        count_tile(r, &route, found);
        findings[DIFFERENCES] = accy_or(b, findings[DIFFERENCES], found[DIFFERENCES]);
        findings[TWINS] = found[TWINS];
        if (r->settings->hybrid) {
            ACCY_GUARD_DO (b, accy_and(b, of_buckets, accy_ne(b, found[DIFFERENCES], 0))) {
                accy_store_as(b, bucket_varies(r), tile->span, 1, ACCY_RELAXED);
            }
        }
        ACCY_GUARD_DO (b, accy_or(b, tile->is_last, accy_eq(b, accy_add(b, index, 1), end))) {
            ACCY_GUARD_DO (b, keeps_histogram(r, &tiling, tile)) {
                flush_counts(r, span_histogram(r, &tiling, tile));
            }
            accy_barrier(b);
        }
    }
    publish_findings(r, findings, of_buckets);
}

/* The grid is for the capacity. Blocks that a count in device memory leaves without a tile end at once. */
static accy_val may_have_tile(const struct radix *r) {
    accy_builder *b = r->b;
    if (!r->problem->count_type || r->settings->wide)
        return accy_const(b, ACCY_PRED, 1);
    accy_type type = unsigned_type(accy_type_size(r->problem->count_type));
    accy_val count = accy_load_as(b, port(b, r->problem, PORT_COUNT), 0, ACCY_READ_ONLY);
    accy_val first = accy_mul(b, accy_block(b), (uint32_t)min_u64(r->tile, LEAST_TILE));
    return accy_le(b, accy_cast(b, type, first), accy_bitcast(b, type, count));
}

void onesweep_histogram_body(accy_builder *b, const accy_instance *instance) {
    struct radix r = radix_begin(b, instance);
    accy_val of_buckets = accy_const(b, ACCY_PRED, 0), has_work = of_buckets;
    if (r.settings->hybrid)
        of_buckets = accy_ne(b, accy_param(b, "of_buckets", ACCY_U32, ACCY_SCALAR), 0);
    ACCY_GUARD_WITH (b, of_buckets, &has_work, 1) {
        /* Even with no buckets, a block has to tell the passes so. */
        ACCY_GUARD_WITH (b, accy_le(b, accy_block(b), accy_load(b, control_words(&r), CONTROL_LISTED)),
                         &has_work, 1) {
            has_work = accy_ne(b, accy_load(b, control_words(&r), CONTROL_TOP), 0);
        }
        accy_else(b);
        has_work = may_have_tile(&r);
    }
    ACCY_GUARD_DO (b, has_work) {
        count_digits(&r, of_buckets);
    }
}
