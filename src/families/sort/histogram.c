/* One read of the keys counts all their digits. It also clears the look-back words, so that the work
 * follows a count in device memory and not the capacity. */
#include "families/sort/radix.h"

accy_val histograms(const struct radix *r) {
    return accy_param(r->b, "histograms", r->position, ACCY_UPDATE);
}

accy_val look_back_words(const struct radix *r) {
    return accy_param(r->b, "look_back", r->position, ACCY_WRITE);
}

/* What a thread has seen: the bits in which codes differ from their span's first, and any key with twins. */
enum { DIFFERENCES, TWINS, FINDINGS };

static void count_key(const struct radix *r, accy_val counts, struct raw_key element, accy_val first_code,
                      accy_val *findings) {
    accy_builder *b = r->b;
    accy_val code = key_code(b, r->key, element);
    findings[DIFFERENCES] = accy_or(b, findings[DIFFERENCES], accy_xor(b, code, first_code));
    if (order_can_be_free(r))
        findings[TWINS] = accy_or(b, findings[TWINS], key_has_twins(b, r->key, element));
    for (uint32_t digit = 0; digit < digit_count(r->key); digit++) {
        accy_val word = accy_cast(b, ACCY_U32, accy_shr(b, code, digit / 4 * 32));
        accy_val value = accy_permute(b, word, 0, 0x4440 + digit % 4);
        accy_atomic(b, ACCY_ATOMIC_ADD, counts, accy_add(b, value, digit * RADIX), 1);
    }
}

static void count_tile(const struct radix *r, const struct tile *tile, accy_val counts, accy_val *findings) {
    accy_builder *b = r->b;
    accy_val span = raw_keys(b, r->key, port(b, r->problem, PORT_KEYS_IN), tile->in);
    accy_val first_code = key_code(b, r->key, load_key(b, r->key, span, accy_u32(b, 0), ACCY_PLAIN));
    accy_val keys = raw_keys(b, r->key, span, accy_cast(b, ACCY_U64, tile->first));
    ACCY_GUARD_WITH (b, accy_eq(b, tile->count, r->tile), findings, FINDINGS) {
        struct raw_key held[MAX_TILE_ITEMS];
        for (uint32_t item = 0; item < r->items; item++)
            held[item] = load_key(b, r->key, raw_keys(b, r->key, keys, accy_thread(b)),
                                  accy_u32(b, (uint64_t)item * r->threads), ACCY_PLAIN);
        for (uint32_t item = 0; item < r->items; item++)
            count_key(r, counts, held[item], first_code, findings);
        accy_else(b);
        ACCY_FOLD (b, i, accy_thread(b), tile->count, r->threads, findings, FINDINGS) {
            count_key(r, counts, load_key(b, r->key, keys, i, ACCY_PLAIN), first_code, findings);
        }
    }
}

/* Adds the block's counts to the span's, and leaves them zero. */
static void flush_counts(const struct radix *r, accy_val span, accy_val counts) {
    accy_builder *b = r->b;
    accy_val first = accy_mul(b, accy_cast(b, ACCY_U64, span), pass_count(r->problem, r->variant) * RADIX);
    accy_val totals = accy_slice(b, histograms(r), first);
    accy_barrier(b);
    ACCY_FOLD (b, i, accy_thread(b), digit_count(r->key) * RADIX, r->threads, NULL, 0) {
        accy_val count = accy_load(b, counts, i);
        ACCY_GUARD_DO (b, accy_ne(b, count, 0)) {
            accy_atomic(b, ACCY_ATOMIC_ADD, totals, i, accy_cast(b, r->position, count));
            accy_store(b, counts, i, 0);
        }
    }
    accy_barrier(b);
}

static void publish_findings(const struct radix *r, const accy_val *findings) {
    accy_builder *b = r->b;
    accy_val bits = accy_select(b, accy_any(b, findings[TWINS]), HAS_TWINS, 0);
    for (uint32_t digit = 0; digit < digit_count(r->key); digit++) {
        accy_val varies = accy_any(b, accy_ne(b, digit_of(r, findings[DIFFERENCES], accy_u32(b, digit)), 0));
        bits = accy_or(b, bits, accy_select(b, varies, 1u << digit, 0));
    }
    ACCY_GUARD_DO (b, accy_and(b, accy_eq(b, accy_lane(b), 0), accy_ne(b, bits, 0))) {
        accy_atomic(b, ACCY_ATOMIC_OR, control_words(r), CONTROL_VARYING, bits);
    }
}

/* A block takes consecutive tiles, so it seldom changes span. */
void count_digits(const struct radix *r) {
    accy_builder *b = r->b;
    accy_val counts = accy_shared(b, "counts", ACCY_U32, digit_count(r->key) * RADIX);
    ACCY_FOLD (b, i, accy_thread(b), digit_count(r->key) * RADIX, r->threads, NULL, 0) {
        accy_store(b, counts, i, 0);
    }
    accy_barrier(b);
    accy_val tiles = tile_count(r);
    accy_val share = accy_div(b, accy_add(b, tiles, accy_sub(b, accy_blocks(b), 1)), accy_blocks(b));
    accy_val first = accy_mul(b, accy_block(b), share), end = accy_min(b, accy_add(b, first, share), tiles);
    accy_val findings[FINDINGS] = {accy_const(b, code_type(r->key), 0), accy_const(b, ACCY_PRED, 0)};
    ACCY_FOLD (b, index, first, end, 1, findings, FINDINGS) {
        struct tile tile = tile_at(r, index);
        ACCY_GUARD_DO (b, accy_lt(b, accy_thread(b), RADIX)) {
            accy_val words =
                accy_slice(b, look_back_words(r), accy_mul(b, accy_cast(b, ACCY_U64, index), RADIX));
            accy_store(b, words, accy_thread(b), 0);
        }
        count_tile(r, &tile, counts, findings);
        accy_val ends_span = accy_le(b, accy_sub(b, tile.length, tile.first), r->tile);
        ACCY_GUARD_DO (b, accy_or(b, ends_span, accy_eq(b, accy_add(b, index, 1), end))) {
            flush_counts(r, tile.span, counts);
        }
    }
    publish_findings(r, findings);
}
