/* In all of them `words` are the leading words, and once those are sorted, `order` has their positions. */
#include "families/blocks/collective.h"
#include "families/long_keys/long_keys.h"

enum {
    BYTES_BY_THREAD = 32, /* of a common prefix; a whole warp compares the rest */
    LONGEST_SKIP = 1 << 30,
    SAMPLES = 4 * LETTERS
};

#define EACH_BELOW(b, i, count) ACCY_FOLD (b, i, grid_thread(b), count, grid_threads(b), NULL, 0)

static accy_val elements(accy_builder *b, const accy_instance *instance) {
    return live_count(b, instance->problem, scalar(b, "n"));
}

static accy_val read_at(accy_builder *b, const char *name, accy_type type, accy_val index) {
    return accy_load_as(b, accy_param(b, name, type, ACCY_READ), index, ACCY_READ_ONLY);
}

static void write_at(accy_builder *b, const char *name, accy_type type, accy_val index, accy_val value) {
    accy_store(b, accy_param(b, name, type, ACCY_WRITE), index, accy_cast(b, value_type(type), value));
}

static struct long_value value_at(accy_builder *b, const accy_instance *instance, const char *positions,
                                  accy_val index) {
    return load_long(b, long_key_of(instance->problem),
                     accy_cast(b, ACCY_U64, read_at(b, positions, ACCY_U32, index)));
}

/* ---- What all keys share ---- */

static struct long_value from_lane(accy_builder *b, struct long_value string, accy_val lane) {
    string.start = accy_shuffle(b, string.start, lane);
    string.length = accy_shuffle(b, string.length, lane);
    return string;
}

/* Lowers the u32 `common` to the first byte in which the word at this u32 offset differs. */
static accy_val compare_word(accy_builder *b, struct long_value x, struct long_value y, accy_val offset,
                             accy_val common) {
    accy_val at = accy_cast(b, ACCY_U64, offset), left = string_word(b, x, at);
    accy_val different = accy_xor(b, left, string_word(b, y, at));
    return accy_select(
        b, accy_eq(b, different, 0), common,
        accy_min(b, common, accy_add(b, offset, accy_shr(b, accy_leading_zeros(b, different), 3))));
}

/* The least of `limit` and of the bytes that the warp's valid strings share with the model. */
static accy_val common_prefix(accy_builder *b, struct long_value string, struct long_value model,
                              accy_val limit) {
    accy_val common = accy_cast(
        b, ACCY_U32, accy_min(b, accy_min(b, string.length, model.length), accy_cast(b, ACCY_U64, limit)));
    common = accy_warp_min(b, accy_select(b, string.valid, common, limit));
    ACCY_FOLD (b, offset, 0, BYTES_BY_THREAD, 8, &common, 1) {
        accy_while(b, accy_and(b, string.valid, accy_lt(b, offset, common)));
        common = compare_word(b, string, model, offset, common);
    }
    common = accy_warp_min(b, common);
    accy_val valid_lanes = accy_ballot(b, string.valid);
    ACCY_FOLD (b, lane, 0, WARP_SIZE, 1, &common, 1) {
        accy_while(b, accy_gt(b, common, BYTES_BY_THREAD));
        struct long_value other = from_lane(b, string, lane);
        accy_val own = common, end = accy_mul(b, common, accy_and(b, accy_shr(b, valid_lanes, lane), 1));
        ACCY_FOLD (b, offset, accy_fma(b, accy_lane(b), 8, BYTES_BY_THREAD), end, 8 * WARP_SIZE, &own, 1) {
            own = compare_word(b, other, model, offset, own);
            accy_while(b, accy_gt(b, own, offset));
        }
        common = accy_warp_min(b, own);
    }
    return common;
}

/* The leading zeros of an unsigned number's upper half, or its repeats of the sign. */
static accy_val idle_bits(accy_builder *b, struct long_key key, struct long_value number) {
    if (key.type == ACCY_U128)
        return accy_leading_zeros(b, number.high);
    accy_val high = accy_xor(b, number.high, accy_u64(b, UINT64_C(1) << 63));
    return accy_leading_zeros(
        b, accy_xor(b, high, accy_or(b, accy_shl(b, high, 1), accy_shr(b, number.low, 63))));
}

/* Strings are held against the first valid one of the first 32. `skip` starts as all ones. */
static void long_skip_body(accy_builder *b, const accy_instance *instance) {
    struct long_key key = long_key_of(instance->problem);
    accy_val count = elements(b, instance), last = accy_sub(b, count, 1),
             lane = accy_cast(b, ACCY_U64, accy_lane(b));
    accy_val skip = accy_param(b, "skip", ACCY_U32, ACCY_UPDATE);
    ACCY_FOLD (b, first, accy_sub(b, grid_thread(b), lane), count, grid_threads(b), NULL, 0) {
        accy_val known = accy_warp_min(b, accy_load_as(b, skip, 0, ACCY_RELAXED)), found = {0};
        accy_while(b, accy_ne(b, known, 0));
        struct long_value value = load_long(b, key, accy_min(b, accy_add(b, first, lane), last));
        if (type_in(key.type, STRINGS)) {
            struct long_value model = load_long(b, key, accy_min(b, lane, last));
            model = from_lane(b, model, lowest_bit(b, accy_ballot(b, model.valid)));
            found = common_prefix(b, value, model, accy_min(b, known, LONGEST_SKIP));
        } else {
            found = accy_warp_min(b, accy_select(b, value.valid, idle_bits(b, key, value), 64));
        }
        ACCY_GUARD_DO (b, accy_and(b, accy_eq(b, lane, 0), accy_lt(b, found, known))) {
            accy_atomic(b, ACCY_ATOMIC_MIN, skip, 0, found);
        }
    }
}

/* One block, with a thread for each letter, counts the leading bytes of a sample. */
static void long_alphabet_body(accy_builder *b, const accy_instance *instance) {
    accy_val counts = accy_shared(b, "counts", ACCY_U32, LETTERS), letter = accy_thread(b);
    accy_val count = elements(b, instance), skip = accy_cast(b, ACCY_U64, load_skip(b));
    accy_store(b, counts, letter, 0);
    accy_barrier(b);
    ACCY_FOLD (b, sample, letter, accy_select(b, accy_eq(b, count, 0), 0, SAMPLES), LETTERS, NULL, 0) {
        accy_val position = accy_div(b, accy_mul(b, accy_cast(b, ACCY_U64, sample), count), SAMPLES);
        accy_val bytes = string_word(b, load_long(b, long_key_of(instance->problem), position), skip);
        for (uint32_t i = 0; i < 8; i++)
            accy_atomic(b, ACCY_ATOMIC_ADD, counts,
                        accy_and(b, accy_cast(b, ACCY_U32, accy_shr(b, bytes, 8 * i)), 0xff), 1);
    }
    accy_barrier(b);
    accy_val share = accy_add(
        b, accy_div(b, accy_mul(b, accy_load(b, counts, letter), (1 << SHARE_BITS) - LETTERS), 8 * SAMPLES),
        1);
    accy_val start =
        block_exclusive_sum(b, share, accy_shared(b, "warp_shares", ACCY_U32, LETTERS / WARP_SIZE), NULL);
    write_at(b, "alphabet", ACCY_U32, letter, accy_fma(b, start, 1 << 16, share));
}

static void long_words_body(accy_builder *b, const accy_instance *instance) {
    struct long_key key = long_key_of(instance->problem);
    accy_val skip = load_skip(b), alphabet = {0};
    if (type_in(key.type, STRINGS)) {
        alphabet = accy_shared(b, "letters", ACCY_U32, LETTERS);
        accy_store(b, alphabet, accy_thread(b), read_at(b, "alphabet", ACCY_U32, accy_thread(b)));
        accy_barrier(b);
    }
    EACH_BELOW (b, i, elements(b, instance)) {
        struct long_value value = load_long(b, key, i);
        flag_status(b, value.has_bad_offsets, ACCY_BAD_OFFSETS);
        write_at(b, "words", ACCY_U64, i, leading_word(b, key, value, skip, alphabet));
    }
}

/* ---- Ties ---- */

/* How many of the next SMALL_TIE elements in this direction have the word, as a u64. */
static accy_val ties_beside(accy_builder *b, accy_val i, accy_val word, int direction, accy_val room) {
    accy_val ties = accy_u64(b, 0);
    ACCY_LOOP (b, &ties, 1) {
        accy_while(b, accy_lt(b, ties, accy_min(b, room, SMALL_TIE)));
        accy_val further = accy_add(b, ties, 1);
        accy_while(b, accy_eq(b, read_at(b, "words", ACCY_U64, accy_fma(b, further, direction, i)), word));
        ties = further;
    }
    return ties;
}

/* Gives the place of an element whose word ties. In a small tie it counts those that come before it. In a
 * large one it stays, and only checks its neighbour, since equal keys are in order already. If they are not,
 * `unsettled` gets the count. */
static accy_val settle_tie(accy_builder *b, const accy_instance *instance, accy_val i, accy_val word,
                           accy_val count, accy_val *is_large) {
    struct long_key key = long_key_of(instance->problem);
    accy_val before = ties_beside(b, i, word, -1, i);
    accy_val after = ties_beside(b, i, word, 1, accy_sub(b, accy_sub(b, count, i), 1));
    *is_large = accy_ge(b, accy_add(b, before, after), SMALL_TIE);
    accy_val first = accy_sub(b, i, accy_select(b, *is_large, accy_min(b, before, 1), before)), place = first;
    accy_val skip = load_skip(b);
    struct long_value own = value_at(b, instance, "order", i);
    ACCY_FOLD (b, step, first, accy_select(b, *is_large, i, accy_add(b, i, after)), 1, &place, 1) {
        accy_val is_earlier = accy_lt(b, step, i),
                 other = accy_select(b, is_earlier, step, accy_add(b, step, 1));
        accy_val sign = compare_long(b, key, value_at(b, instance, "order", other), own, skip);
        place =
            accy_add(b, place, accy_cast(b, ACCY_U64, accy_lt(b, sign, accy_cast(b, ACCY_I32, is_earlier))));
    }
    ACCY_GUARD_DO (b, accy_and(b, *is_large, accy_ne(b, place, i))) {
        accy_store_as(b, accy_param(b, "unsettled", ACCY_U64, ACCY_UPDATE), 0, count, ACCY_RELAXED);
    }
    return accy_select(b, *is_large, i, place);
}

/* The ends of the array are their own neighbours, and so pass for ties. */
static void long_settle_body(accy_builder *b, const accy_instance *instance) {
    enum { PLACE, IS_LARGE };
    accy_val count = elements(b, instance), last = accy_cast(b, ACCY_U32, accy_sub(b, count, 1));
    accy_builder_min_blocks(b, 4); /* else ptxas spills, to fit 8 */
    EACH_BELOW (b, i, count) {
        accy_val at = accy_cast(b, ACCY_U32, i), word = read_at(b, "words", ACCY_U64, at);
        accy_val previous = read_at(b, "words", ACCY_U64, accy_sub(b, accy_max(b, at, 1), 1));
        accy_val next = read_at(b, "words", ACCY_U64, accy_min(b, accy_add(b, at, 1), last));
        accy_val position = read_at(b, "order", ACCY_U32, at), found[] = {i, accy_const(b, ACCY_PRED, 0)};
        ACCY_GUARD_WITH (b, accy_or(b, accy_eq(b, word, previous), accy_eq(b, word, next)), found, 2) {
            found[PLACE] = settle_tie(b, instance, i, word, count, &found[IS_LARGE]);
        }
        write_at(b, "in_large_tie", ACCY_U8, at, found[IS_LARGE]);
        write_at(b, "settled", instance->problem->index_type, found[PLACE], position);
    }
}

/* `places` lists where the members of large ties lie, in order, and sorting them moves none out of its tie.
 */
static void long_pack_body(accy_builder *b, const accy_instance *instance) {
    (void)instance;
    EACH_BELOW (b, i, read_at(b, "member_count", ACCY_U64, accy_u32(b, 0))) {
        accy_val place = read_at(b, "places", ACCY_U32, i), word = read_at(b, "words", ACCY_U64, place);
        const accy_val fields[MEMBER_FIELDS] = {word, accy_shr(b, word, 32),
                                                read_at(b, "order", ACCY_U32, place)};
        for (int field = 0; field < MEMBER_FIELDS; field++)
            write_at(b, "members", ACCY_U32, accy_fma(b, i, MEMBER_FIELDS, field), fields[field]);
    }
}

static void long_unpack_body(accy_builder *b, const accy_instance *instance) {
    EACH_BELOW (b, i, read_at(b, "member_count", ACCY_U64, accy_u32(b, 0))) {
        accy_val position = read_at(b, "members", ACCY_U32, accy_fma(b, i, MEMBER_FIELDS, MEMBER_FIELDS - 1));
        write_at(b, "settled", instance->problem->index_type, read_at(b, "places", ACCY_U32, i), position);
    }
}

/* ---- Ranks ---- */

/* 1 where a sorted key differs from the one before it, so that a running sum gives the ranks. */
static void long_heads_body(accy_builder *b, const accy_instance *instance) {
    accy_val skip = load_skip(b);
    EACH_BELOW (b, i, elements(b, instance)) {
        accy_val previous = accy_sub(b, accy_max(b, i, 1), 1), word = read_at(b, "words", ACCY_U64, i);
        accy_val differs = accy_ne(b, word, read_at(b, "words", ACCY_U64, previous));
        ACCY_GUARD_WITH (b, accy_not(b, differs), &differs, 1) {
            struct long_value own = value_at(b, instance, "settled", i);
            differs = accy_ne(b,
                              compare_long(b, long_key_of(instance->problem),
                                           value_at(b, instance, "settled", previous), own, skip),
                              0);
        }
        write_at(b, "heads", ACCY_U32, i, differs);
    }
}

static void copy_number(accy_builder *b, const char *to, accy_val place, const char *from,
                        accy_val position) {
    for (int half = 0; half < 2; half++)
        write_at(b, to, ACCY_U64, accy_fma(b, accy_cast(b, ACCY_U64, place), 2, half),
                 read_at(b, from, ACCY_U64, accy_fma(b, accy_cast(b, ACCY_U64, position), 2, half)));
}

/* Gives each element its rank in `indices` and, if the problem writes keys, each rank its number there. */
static void long_ranks_body(accy_builder *b, const accy_instance *instance) {
    EACH_BELOW (b, i, elements(b, instance)) {
        accy_val rank = read_at(b, "heads", ACCY_U32, i), position = read_at(b, "settled", ACCY_U32, i);
        write_at(b, "indices", ACCY_U32, position, rank);
        accy_val previous = read_at(b, "heads", ACCY_U32, accy_sub(b, accy_max(b, i, 1), 1));
        if (writes_keys(instance->problem))
            ACCY_GUARD_DO (b, accy_or(b, accy_eq(b, i, 0), accy_ne(b, rank, previous))) {
                copy_number(b, "keys_out", rank, "long_keys", position);
            }
    }
}

/* Turns ranks back into numbers. All ones is a slot that was not written. */
static void long_restore_body(accy_builder *b, const accy_instance *instance) {
    (void)instance;
    EACH_BELOW (b, i, scalar(b, "out_extent")) {
        accy_val rank = read_at(b, "ranks", ACCY_U32, i);
        ACCY_GUARD_DO (b, accy_ne(b, rank, UINT32_MAX)) {
            copy_number(b, "to", i, "numbers", rank);
        }
    }
}

TUNED_FAMILY(long, long_skip, ACCY_ANY_GRID, "finds the prefix that all strings, or 128-bit keys, share");
TUNED_FAMILY(long, long_alphabet, 0, "gives each byte a share by how often it follows that prefix");
TUNED_FAMILY(long, long_words, ACCY_ANY_GRID, "makes 64 bits of what follows the prefix");
TUNED_FAMILY(long, long_settle, ACCY_ANY_GRID, "orders small ties of those words, and checks large ones");
TUNED_FAMILY(long, long_pack, ACCY_ANY_GRID, "lists the members of large ties for a merge sort");
TUNED_FAMILY(long, long_unpack, ACCY_ANY_GRID, "puts them back in their order");
TUNED_FAMILY(long, long_heads, ACCY_ANY_GRID, "marks each sorted key that differs from the last");
TUNED_FAMILY(long, long_ranks, ACCY_ANY_GRID, "gives each element its rank among the distinct keys");
TUNED_FAMILY(long, long_restore, ACCY_ANY_GRID, "turns ranks back into 128-bit keys");
