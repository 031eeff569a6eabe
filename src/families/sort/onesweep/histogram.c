/* One read of the keys counts all their digits. It also clears the look-back words, so that the work
 * follows a count in device memory and not the capacity. */
#include "families/sort/onesweep/radix.h"

accy_val histograms(const struct radix *r) {
    return accy_param(r->b, "histograms", r->position, ACCY_UPDATE);
}

accy_val look_back_words(const struct radix *r) {
    return accy_param(r->b, "look_back", r->position, ACCY_WRITE);
}

/* What a thread has seen: the bits in which codes differ from their span's first, and any key with twins. */
enum { DIFFERENCES, TWINS, FINDINGS };

/* The block's counters, by word of the code, digit value, digit of the word, and copy. */
struct counts {
    accy_val words;
    uint32_t copies, size; /* the size counts each counter once */
};
enum { WORD_DIGITS = 4 };

/* Each run of `copies` lanes starts at another digit of the word, and so in other banks. */
static void count_word(const struct radix *r, const struct counts *counts, accy_val code, uint32_t index) {
    accy_builder *b = r->b;
    uint32_t digits = (uint32_t)min_u64(digit_count(r->key) - index * WORD_DIGITS, WORD_DIGITS);
    uint32_t stride = WORD_DIGITS * counts->copies;
    accy_val word = accy_cast(b, ACCY_U32, accy_shr(b, code, index * 32));
    for (uint32_t turn = 0; turn < digits; turn++) {
        accy_val slot =
            accy_rem(b, accy_add(b, accy_lane(b), turn * counts->copies), digits * counts->copies);
        accy_val value = accy_permute(b, word, 0, accy_or(b, accy_div(b, slot, counts->copies), 0x4440));
        accy_val own = accy_slice(b, counts->words, accy_add(b, slot, index * RADIX * stride));
        accy_atomic(
            b, ACCY_ATOMIC_ADD,
            accy_view(b, accy_slice(b, accy_view(b, own, ACCY_U8), accy_mul(b, value, 4 * stride)), ACCY_U32),
            0, 1);
    }
}

static void count_key(const struct radix *r, const struct counts *counts, struct raw_key element,
                      accy_val first_code, accy_val *findings) {
    accy_builder *b = r->b;
    accy_val code = key_code(b, r->key, element);
    findings[DIFFERENCES] = accy_or(b, findings[DIFFERENCES], accy_xor(b, code, first_code));
    if (order_can_be_free(r))
        findings[TWINS] = accy_or(b, findings[TWINS], key_has_twins(b, r->key, element));
    for (uint32_t word = 0; word * WORD_DIGITS < digit_count(r->key); word++)
        count_word(r, counts, code, word);
}

static void count_tile(const struct radix *r, const struct tile *tile, const struct counts *counts,
                       accy_val *findings) {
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

static void clear_counts(const struct radix *r, const struct counts *counts) {
    accy_builder *b = r->b;
    ACCY_FOLD (b, i, accy_mul(b, accy_thread(b), 4), counts->size * counts->copies, 4 * r->threads, NULL, 0) {
        store_zeros(b, counts->words, i);
    }
    accy_barrier(b);
}

/* Adds the block's counts to the span's. */
static void flush_counts(const struct radix *r, accy_val span, const struct counts *counts) {
    accy_builder *b = r->b;
    accy_val first = accy_mul(b, accy_cast(b, ACCY_U64, span), pass_count(r->problem, r->settings) * RADIX);
    accy_val totals = accy_slice(b, histograms(r), first);
    uint32_t width = (uint32_t)min_u64(counts->copies, 4);
    accy_barrier(b);
    ACCY_FOLD (b, i, accy_thread(b), counts->size, r->threads, NULL, 0) {
        accy_val count = accy_u32(b, 0), parts[4];
        for (uint32_t copy = 0; copy < counts->copies; copy++) {
            if (copy % width == 0)
                accy_load_vector(b, accy_slice(b, counts->words, accy_mul(b, i, counts->copies)), copy, parts,
                                 width, ACCY_PLAIN);
            count = accy_add(b, count, parts[copy % width]);
        }
        accy_val digit =
            accy_fma(b, accy_div(b, i, WORD_DIGITS * RADIX), WORD_DIGITS, accy_rem(b, i, WORD_DIGITS));
        accy_val value = accy_rem(b, accy_div(b, i, WORD_DIGITS), RADIX);
        ACCY_GUARD_DO (b, accy_ne(b, count, 0)) {
            accy_atomic(b, ACCY_ATOMIC_ADD, totals, accy_fma(b, digit, RADIX, value),
                        accy_cast(b, r->position, count));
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
void count_digits(const struct radix *r, uint32_t copies) {
    accy_builder *b = r->b;
    uint32_t size = (uint32_t)round_up(digit_count(r->key), WORD_DIGITS) * RADIX;
    struct counts counts = {accy_shared(b, "counts", ACCY_U32, size * copies), copies, size};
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
        ACCY_GUARD_DO (b, accy_or(b, accy_eq(b, tile.first, 0), accy_eq(b, index, first))) {
            clear_counts(r, &counts);
        }
        count_tile(r, &tile, &counts, findings);
        accy_val ends_span = accy_le(b, accy_sub(b, tile.length, tile.first), r->tile);
        ACCY_GUARD_DO (b, accy_or(b, ends_span, accy_eq(b, accy_add(b, index, 1), end))) {
            flush_counts(r, tile.span, &counts);
        }
    }
    publish_findings(r, findings);
}
