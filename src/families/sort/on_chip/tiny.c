/* A warp takes up to 32 segments at a time, and packs the tiny ones end to end into windows, with no padding.
 * An element's rank is then the count of those before it in its segment. */
#include "families/blocks/bin_sort.h"
#include "families/blocks/collective.h"
#include "families/sort/on_chip/classes.h"
#include "families/sort/on_chip/on_chip.h"

enum { SLOT_BITS = 7, WINDOW = 1 << SLOT_BITS, ITEMS = WINDOW / WARP_SIZE };
/* A segment's entry in its warp's table: the halves of its begin, and its slots in the window. */
enum { BEGIN_LOW, BEGIN_HIGH, START, END, SEGMENT_WORDS };

struct element {
    accy_val begin, start, end; /* of its segment */
    accy_val slot;
    struct raw_key key;
    accy_val units[ACCY_MAX_VALUE_BYTES];
};

static accy_val warps_part(accy_builder *b, const char *name, accy_type type, uint32_t count) {
    accy_val all = accy_shared(b, name, type, accy_builder_threads(b) / WARP_SIZE * count);
    return accy_slice(b, all, accy_mul(b, warp_index(b), count));
}

/* Lanes that have a segment in the window give its slots. Slots past the last repeat it, and so its loads. */
static void find_segments(accy_builder *b, accy_val has_one, accy_val begin, accy_val start, accy_val end,
                          struct element *elements) {
    accy_val table = warps_part(b, "segments", ACCY_U32, WARP_SIZE * SEGMENT_WORDS);
    accy_val number = accy_popcount(b, accy_and(b, accy_ballot(b, has_one), accy_lanes_below(b)));
    accy_val words[] = {accy_cast(b, ACCY_U32, begin), accy_cast(b, ACCY_U32, accy_shr(b, begin, 32)), start,
                        end};
    ACCY_GUARD_DO (b, has_one) {
        accy_store_vector(b, table, accy_mul(b, number, SEGMENT_WORDS), words, SEGMENT_WORDS);
    }
    accy_warp_barrier(b);
    accy_val one = accy_cast(b, ACCY_U32, has_one), earlier = accy_u32(b, UINT32_MAX);
    for (uint32_t i = 0; i < ITEMS; i++) {
        /* A shift by 32 or more gives 0, and no two segments start in one slot. */
        accy_val starts = accy_warp_sum(b, accy_shl(b, one, accy_sub(b, start, i * WARP_SIZE)));
        number = accy_add(b, earlier, accy_popcount(b, accy_shl(b, starts, accy_sub(b, 31, accy_lane(b)))));
        earlier = accy_add(b, earlier, accy_popcount(b, starts));
        accy_load_vector(b, table, accy_mul(b, number, SEGMENT_WORDS), words, SEGMENT_WORDS, ACCY_PLAIN);
        elements[i] = (struct element){make_entry(b, words[BEGIN_HIGH], words[BEGIN_LOW]).parts[0],
                                       words[START], words[END], accy_add(b, accy_lane(b), i * WARP_SIZE)};
    }
}

static accy_val at_place(accy_builder *b, const struct element *element, accy_val place) {
    return accy_add(b, element->begin, accy_cast(b, ACCY_U64, place));
}

static accy_val value_at(accy_builder *b, const accy_problem *problem, enum port which, accy_val at) {
    return accy_slice(b, port(b, problem, which), accy_mul(b, at, value_units(problem)));
}

static void load_element(accy_builder *b, const accy_problem *problem, struct element *element) {
    const accy_key *key = problem->keys;
    accy_val slot = accy_min(b, element->slot, accy_sub(b, element->end, 1));
    accy_val at = at_place(b, element, accy_sub(b, slot, element->start));
    element->key = load_key(b, key, raw_keys(b, key, port(b, problem, PORT_KEYS_IN), at), accy_u32(b, 0),
                            input_ordering(problem));
    for (uint32_t i = 0; i < value_units(problem); i++)
        element->units[i] =
            accy_load_as(b, value_at(b, problem, PORT_VALUES_IN, at), i, input_ordering(problem));
}

static void store_element(accy_builder *b, const accy_problem *problem, const struct element *element,
                          accy_val rank) {
    const accy_key *key = problem->keys;
    accy_val at = at_place(b, element, rank);
    if (writes_keys(problem))
        store_key(b, key, raw_keys(b, key, port(b, problem, PORT_KEYS_OUT), at), accy_u32(b, 0),
                  element->key);
    for (uint32_t i = 0; i < value_units(problem); i++)
        accy_store(b, value_at(b, problem, PORT_VALUES_OUT, at), i, element->units[i]);
    if (problem->index_type)
        accy_store(b, port(b, problem, PORT_INDICES), at,
                   accy_cast(b, problem->index_type, accy_sub(b, element->slot, element->start)));
}

static struct entries window_of(accy_builder *b, const accy_key *key) {
    uint32_t each = WINDOW + RANKED_AT_ONCE, warps = accy_builder_threads(b) / WARP_SIZE;
    struct entries all = shared_entries(b, "windows", code_type(key) == ACCY_U64, warps * each);
    return entries_from(b, all, accy_mul(b, warp_index(b), each));
}

/* Its segment's start goes above the code, so that segments ascend as bins do. An empty slot is its own. */
static struct entry entry_of(accy_builder *b, const accy_key *key, const struct element *element) {
    accy_type type = code_type(key);
    accy_val code = key_code(b, key, element->key);
    accy_val start = accy_select(b, accy_lt(b, element->slot, element->end), element->start, element->slot);
    accy_val upper = accy_shl(b, accy_cast(b, type, start), 8 * accy_type_size(type) - SLOT_BITS);
    return make_entry(b, accy_or(b, upper, accy_shr(b, code, SLOT_BITS)),
                      accy_fma(b, accy_cast(b, ACCY_U32, code), 1u << (32 - SLOT_BITS), element->slot));
}

static void sort_window(accy_builder *b, const accy_problem *problem, struct element *elements) {
    struct entries window = window_of(b, problem->keys);
    struct entry entries[ITEMS];
    for (uint32_t i = 0; i < ITEMS; i++)
        load_element(b, problem, &elements[i]);
    for (uint32_t i = 0; i < ITEMS; i++) {
        entries[i] = entry_of(b, problem->keys, &elements[i]);
        store_entry(b, window, elements[i].slot, entries[i]);
    }
    accy_warp_barrier(b);
    for (uint32_t i = 0; i < ITEMS; i++) {
        const struct element *element = &elements[i];
        ACCY_GUARD_DO (b, accy_lt(b, element->slot, element->end)) {
            accy_val rank = rank_in_bin(b, window, element->start, element->end, entries[i]);
            store_element(b, problem, element, accy_sub(b, rank, element->start));
        }
    }
    accy_warp_barrier(b);
}

/* Each lane gives a segment, with a u32 length that is tiny or 0. */
static void sort_batch(accy_builder *b, const accy_problem *problem, accy_val begin, accy_val length) {
    accy_val end = warp_inclusive_sum(b, length), total = accy_shuffle(b, end, WARP_SIZE - 1);
    accy_val done = accy_u32(b, 0);
    ACCY_LOOP (b, &done, 1) {
        accy_while(b, accy_lt(b, done, total));
        accy_val own_end = accy_sub(b, end, done);
        accy_val fits = accy_and(b, accy_lt(b, accy_sub(b, own_end, 1), WINDOW), accy_ne(b, length, 0));
        struct element elements[ITEMS];
        find_segments(b, fits, begin, accy_sub(b, own_end, length), own_end, elements);
        sort_window(b, problem, elements);
        done = accy_warp_max(b, accy_select(b, fits, end, 0));
    }
}

static void sort_tiny_segments_body(accy_builder *b, const accy_instance *instance) {
    const struct classes *classes = instance->settings;
    accy_val counts = accy_shared(b, "counts", ACCY_U32, CLASSES), thread = accy_thread(b);
    accy_val lane = accy_cast(b, ACCY_U64, accy_lane(b)), rows = scalar(b, "rows"),
             batch = scalar(b, "batch");
    accy_val longest = accy_select(b, is_listed(b), accy_u64(b, LONGEST_TINY), LONGEST_UNLISTED_TINY);
    ACCY_GUARD_DO (b, accy_lt(b, thread, CLASSES)) {
        accy_store(b, counts, thread, 0);
    }
    ACCY_GUARD_DO (b, accy_lt(b, accy_lane(b), RANKED_AT_ONCE)) {
        struct entries window = window_of(b, instance->problem->keys);
        store_entry(b, window, accy_add(b, accy_lane(b), WINDOW), last_entry(b, window.wide));
    }
    accy_barrier(b);
    ACCY_FOLD (b, first, accy_mul(b, accy_shr(b, grid_thread(b), 5), batch), rows,
               accy_mul(b, accy_shr(b, grid_threads(b), 5), batch), NULL, 0) {
        accy_val segment = accy_add(b, first, lane), found[] = {accy_u64(b, 0), accy_u64(b, 0)};
        ACCY_GUARD_WITH (b, accy_and(b, accy_lt(b, lane, batch), accy_lt(b, segment, rows)), found,
                         COUNT(found)) {
            struct row row = row_at(b, instance->problem, segment);
            found[0] = row.in;
            found[1] = row.length;
        }
        ACCY_GUARD_WITH (b, accy_gt(b, found[1], longest), &found[1], 1) {
            accy_val class = class_of(b, classes, found[1]);
            if (classes->longer_is_error)
                flag_status(b, accy_eq(b, class, CLASSES), ACCY_TOO_LONG);
            ACCY_GUARD_DO (b, accy_lt(b, class, CLASSES)) {
                accy_atomic(b, ACCY_ATOMIC_ADD, counts, class, 1);
            }
            found[1] = accy_u64(b, 0);
        }
        sort_batch(b, instance->problem, found[0], accy_cast(b, ACCY_U32, found[1]));
    }
    accy_barrier(b);
    ACCY_GUARD_DO (b, accy_and(b, is_listed(b), accy_lt(b, thread, CLASSES))) {
        accy_val count = accy_cast(b, ACCY_U64, accy_load(b, counts, thread));
        ACCY_GUARD_DO (b, accy_ne(b, count, 0)) {
            accy_atomic(b, ACCY_ATOMIC_ADD, accy_param(b, "class_sizes", ACCY_U64, ACCY_UPDATE), thread,
                        count);
        }
    }
}

TUNED_FAMILY(sort, sort_tiny_segments, ACCY_ANY_GRID, "sorts the tiny segments, and counts the others");
