/* Search: a binary search for each needle. */
#include "families/blocks/codec.h"
#include "families/blocks/collective.h"
#include "families/blocks/ports.h"
#include "families/scan/scan.h"

enum { SEARCH_THREADS = 256 };

static accy_val code_at(accy_builder *b, const accy_problem *problem, enum port which, accy_val index) {
    accy_val raw = raw_keys(b, problem->keys, port(b, problem, which), index);
    return key_code(b, problem->keys, load_key(b, problem->keys, raw, accy_u32(b, 0), ACCY_READ_ONLY));
}

/* The answer lies in [low, low + width]. The width does not depend on the keys, so lanes stay together. */
static accy_val find_place(accy_builder *b, const accy_problem *problem, accy_val length, accy_val needle) {
    enum { LOW, WIDTH };
    accy_val range[2] = {accy_u64(b, 0), length};
    ACCY_LOOP (b, range, 2) {
        accy_while(b, accy_ne(b, range[WIDTH], 0));
        accy_val half = accy_shr(b, range[WIDTH], 1),
                 upper = accy_add(b, range[LOW], accy_sub(b, range[WIDTH], half));
        accy_val code = code_at(b, problem, PORT_KEYS_IN, accy_add(b, range[LOW], half));
        accy_val goes_after =
            accy_op2(b, problem->flags & ACCY_RIGHT ? ACCY_OP_LE : ACCY_OP_LT, code, needle);
        range[LOW] = accy_select(b, goes_after, upper, range[LOW]);
        range[WIDTH] = half;
    }
    return range[LOW];
}

static void binary_search_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    accy_val length = row_at(b, problem, accy_u64(b, 0)).length;
    ACCY_FOLD (b, needle, grid_thread(b), scalar(b, "k"), grid_threads(b), NULL, 0) {
        accy_val place = find_place(b, problem, length, code_at(b, problem, PORT_NEEDLES, needle));
        accy_store(b, port(b, problem, PORT_INDICES), needle, accy_cast(b, problem->index_type, place));
    }
}

TUNED_FAMILY(scan, binary_search, ACCY_ANY_GRID, "finds where each needle would go among sorted keys");

/* A count in device memory is checked even with no needles. */
static void describe(accy_pipeline *p, const accy_problem *problem) {
    accy_pipeline_stage(p, &binary_search_family,
                        ACCY_STRUCT(accy_instance, .threads = SEARCH_THREADS, .problem = problem),
                        "grid = max(ceil(k, %u), %u)", SEARCH_THREADS, problem->count_type != ACCY_NONE);
}

const struct structure search_structure = {"auto", "a binary search for each needle", ACCY_SEARCH, describe};
