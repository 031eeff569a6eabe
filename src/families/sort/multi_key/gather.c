#include "families/sort/multi_key/gather.h"
#include "families/blocks/collective.h"
#include "families/blocks/ports.h"

static struct gather gather_of(const accy_instance *instance) {
    return *(const struct gather *)instance->settings;
}

/* One element of a result. All four are u64. */
struct move {
    accy_val dense;  /* its position in a dense array */
    accy_val out;    /* and in an output */
    accy_val index;  /* where it comes from: in its row */
    accy_val source; /* and in an input */
};
typedef void (*move_visitor)(accy_builder *b, const accy_instance *instance, struct move move);

static accy_val load_position(accy_builder *b, const accy_instance *instance, const char *name,
                              accy_val dense) {
    accy_val positions = accy_param(b, name, gather_of(instance).position_type, ACCY_READ);
    return accy_cast(b, ACCY_U64, accy_load_as(b, positions, dense, ACCY_READ_ONLY));
}

/* Visits the element at `place` in its row. */
static void visit_place(accy_builder *b, const accy_instance *instance, struct row row, accy_val dense,
                        accy_val place, move_visitor visit) {
    accy_val index = gather_of(instance).permutes ? load_position(b, instance, "order", dense) : place;
    accy_val source = accy_add(b, row.in, index);
    /* Where segments overlap, the place may be one segment's and the index another's. */
    if (instance->problem->layout == ACCY_SEGMENTS)
        source = accy_min(b, source, accy_sub(b, scalar(b, "n"), 1));
    visit(b, instance, (struct move){dense, accy_add(b, row.out, place), index, source});
}

static void visit_dense(accy_builder *b, const accy_instance *instance, accy_val dense, move_visitor visit) {
    accy_val zero = accy_u64(b, 0);
    if (instance->problem->layout == ACCY_FLAT) {
        visit_place(b, instance, (struct row){zero, zero}, dense, dense, visit);
    } else if (instance->problem->layout == ACCY_ROWS) {
        accy_val n = scalar(b, "n"), row = accy_div(b, dense, n);
        visit_place(b, instance, row_at(b, instance->problem, row), dense,
                    accy_sub(b, dense, accy_mul(b, row, n)), visit);
    } else {
        accy_val place = load_position(b, instance, "places", dense), begin = accy_sub(b, dense, place);
        ACCY_GUARD_DO (b, accy_le(b, place, dense)) {
            visit_place(b, instance, (struct row){begin, begin}, dense, place, visit);
        }
    }
}

static void for_each_move(accy_builder *b, const accy_instance *instance, move_visitor visit) {
    accy_val total = scalar(b, "total");
    if (instance->problem->count_type)
        total = row_at(b, instance->problem, accy_u64(b, 0)).length;
    ACCY_FOLD (b, dense, grid_thread(b), total, grid_threads(b), NULL, 0) {
        visit_dense(b, instance, dense, visit);
    }
}

static void store_word(accy_builder *b, const accy_instance *instance, struct move move) {
    struct word word = gather_of(instance).word;
    accy_val words = accy_param(b, "words", word_type(word), ACCY_WRITE);
    struct compound key = load_compound(b, instance->problem, word, move.source, accy_u32(b, 0));
    accy_store(b, words, move.dense, compound_word(b, &key, word));
}

static void copy_element(accy_builder *b, const accy_instance *instance, struct move move) {
    struct gather gather = gather_of(instance);
    accy_val from =
        accy_slice(b, accy_param(b, "from", gather.unit, ACCY_READ), accy_mul(b, move.source, gather.width));
    accy_val to =
        accy_slice(b, accy_param(b, "to", gather.unit, ACCY_WRITE), accy_mul(b, move.out, gather.width));
    accy_val units[ACCY_MAX_VALUE_BYTES];
    for (uint32_t i = 0; i < gather.width; i++)
        units[i] = accy_load_as(b, from, i, ACCY_READ_ONLY);
    for (uint32_t i = 0; i < gather.width; i++)
        accy_store(b, to, i, units[i]);
}

static void store_index(accy_builder *b, const accy_instance *instance, struct move move) {
    const accy_problem *problem = instance->problem;
    accy_store(b, port(b, problem, PORT_INDICES), move.out, accy_cast(b, problem->index_type, move.index));
}

static void gather_words_body(accy_builder *b, const accy_instance *instance) {
    for_each_move(b, instance, store_word);
}

static void gather_column_body(accy_builder *b, const accy_instance *instance) {
    for_each_move(b, instance, copy_element);
}

static void write_indices_body(accy_builder *b, const accy_instance *instance) {
    for_each_move(b, instance, store_index);
}

TUNED_FAMILY(sort, gather_words, ACCY_ANY_GRID, "a word of each compound key, through a permutation",
             .extent = "total");
TUNED_FAMILY(sort, gather_column, ACCY_ANY_GRID, "copies a column through a permutation", .extent = "total");
TUNED_FAMILY(sort, write_indices, ACCY_ANY_GRID, "writes a permutation as a sort's indices",
             .extent = "total");
