/* Sorts by several keys, or one with nulls, as a series of plain sorts. From the lowest word of the compound
 * key to the highest, each is gathered in the order so far and sorted with that order as its payload. The
 * outputs are gathered last. */
#include "families/blocks/codec.h"
#include "families/blocks/ports.h"
#include "families/sort/multi_key/gather.h"

#include <inttypes.h>
/* The steps for one width of position. */
struct series {
    accy_pipeline *p;
    const accy_problem *problem;
    accy_type position_type;
    uint32_t word_bits;
    bool order_in_indices;
    /* The names of its intermediates. */
    struct port_name order, places, words, column;
};

static uint64_t widest_column(const accy_problem *problem) {
    uint64_t bytes = problem->value_bytes;
    for (uint32_t i = 0; writes_keys(problem) && i < problem->key_count; i++)
        bytes = max_u64(bytes, key_bytes(&problem->keys[i]));
    return bytes;
}

/* Wide words take fewer gathers, but are used only if they leave the workspace within what any sort may
 * take: a copy of the outputs, and two of keys that are not written. */
static uint32_t word_bits(const struct series *s) {
    const accy_problem *problem = s->problem;
    uint32_t allowed = problem->value_bytes + accy_type_size(problem->index_type);
    for (uint32_t i = 0; i < problem->key_count; i++)
        allowed += key_bytes(&problem->keys[i]) * (writes_keys(problem) ? 1 : 2);
    uint32_t position_arrays = 1 + !s->order_in_indices + (problem->layout == ACCY_SEGMENTS);
    return 2 * sizeof(uint64_t) + position_arrays * accy_type_size(s->position_type) <= allowed ? 64 : 32;
}

static struct port_name declare(const struct series *s, const char *name, accy_type type, uint64_t width) {
    struct port_name numbered = numbered_name(name, 8 * accy_type_size(s->position_type));
    accy_pipeline_buffer(s->p, ACCY_INTERMEDIATE, numbered.text, type, "%s * %" PRIu64,
                         s->position_type == ACCY_U32 ? "narrow_total" : "wide_total", width);
    return numbered;
}

static struct series declare_series(accy_pipeline *p, const accy_problem *problem, accy_type position_type) {
    struct series s = {p, problem, position_type};
    s.order_in_indices =
        problem->layout != ACCY_ROWS && accy_type_size(problem->index_type) == accy_type_size(position_type);
    s.word_bits = word_bits(&s);
    pipeline_optional_name(p, "order");
    pipeline_optional_name(p, "places");
    struct word widest = {0, (uint32_t)min_u64(s.word_bits, compound_bits(problem))};
    s.order = s.order_in_indices ? port_name(PORT_INDICES, 0) : declare(&s, "order", position_type, 1);
    s.places = declare(&s, "places", position_type, problem->layout == ACCY_SEGMENTS);
    s.words = declare(&s, "words", word_type(widest), 1);
    s.column = declare(&s, "column", ACCY_U8, problem->flags & ACCY_IN_PLACE ? widest_column(problem) : 0);
    return s;
}

/* A sort of the same rows by an unsigned key. */
static accy_problem plain_sort(const accy_problem *problem, const accy_key *key) {
    return (accy_problem){sizeof *problem,
                          ACCY_SORT,
                          key,
                          .layout = problem->layout,
                          .offset_type = problem->offset_type,
                          .count_type = problem->count_type};
}

static void gather(const struct series *s, const accy_family *family, const accy_problem *problem,
                   struct gather options, const char *arguments) {
    options.position_type = s->position_type;
    accy_pipeline_stage(s->p, family, ACCY_STRUCT(accy_instance, .problem = problem, SETTINGS(options)),
                        "order ?= view(%s), places ?= %s%s", s->order.text, s->places.text, arguments);
}

/* An argsort by no bits numbers each segment's elements, and spreads that work over the GPU whatever the
 * lengths. With the places known, all else is one thread for each element. */
static void number_places(const struct series *s) {
    accy_problem numbering = plain_sort(s->problem, ACCY_STRUCT(accy_key, .type = ACCY_U8, .has_bits = 1));
    numbering.flags = ACCY_NO_KEYS_OUT;
    numbering.index_type = s->position_type;
    accy_pipeline_fill(s->p, 0xff, "%s", s->places.text);
    call_structure(s->p, &numbering, NULL, "keys_in = view(keys_in), indices = %s", s->places.text);
}

static void sort_by_word(const struct series *s, struct word word) {
    const char *words = pipeline_text(s->p, ", words = view(%s)", s->words.text);
    ACCY_WHEN (s->p, "total") {
        gather(s, &gather_words_family, s->problem, (struct gather){.permutes = word.low > 0, .word = word},
               words);
    }
    accy_problem sort = plain_sort(s->problem, ACCY_STRUCT(accy_key, .type = word_type(word), .has_bits = 1,
                                                           .end_bit = word.high - word.low));
    sort.flags = ACCY_IN_PLACE;
    if (word.low)
        sort.value_bytes = accy_type_size(s->position_type);
    else
        sort.index_type = s->position_type;
    call_structure(
        s->p, &sort, NULL,
        "stride ?= n, out_stride ?= n, keys_in = view(%s), keys_out = view(%s), indices ?= view(%s), "
        "values_in ?= view(%s), values_out ?= view(%s)",
        s->words.text, s->words.text, s->order.text, s->order.text, s->order.text);
}

static void copy_column(const struct series *s, struct gather options, const char *from, const char *to,
                        const char *strides) {
    const char *arguments = pipeline_text(s->p, ", from = view(%s), to = view(%s)%s", from, to, strides);
    /* Only the shape matters, so columns of one size share a kernel. */
    accy_problem shape = plain_sort(s->problem, ACCY_STRUCT(accy_key, .type = ACCY_U32));
    gather(s, &gather_column_family, &shape, options, arguments);
}

static void move_column(const struct series *s, struct port_name in, struct port_name out, accy_type unit,
                        uint32_t width) {
    struct gather options = {.permutes = true, .unit = unit, .width = width};
    if (!(s->problem->flags & ACCY_IN_PLACE)) {
        copy_column(s, options, in.text, out.text, "");
        return;
    }
    copy_column(s, options, in.text, s->column.text, ", out_stride ?= n");
    options.permutes = false;
    copy_column(s, options, s->column.text, out.text, ", stride ?= n");
}

static void write_outputs(const struct series *s) {
    const accy_problem *problem = s->problem;
    for (uint32_t i = 0; writes_keys(problem) && i < problem->key_count; i++)
        move_column(s, port_name(PORT_KEYS_IN, i), port_name(PORT_KEYS_OUT, i), raw_type(&problem->keys[i]),
                    problem->keys[i].fields);
    if (problem->value_bytes)
        move_column(s, port_name(PORT_VALUES_IN, 0), port_name(PORT_VALUES_OUT, 0), value_unit(problem),
                    value_units(problem));
    if (problem->index_type && !s->order_in_indices)
        gather(s, &write_indices_family, problem, (struct gather){.permutes = true}, "");
}

static void run_series(const struct series *s) {
    if (s->problem->layout == ACCY_SEGMENTS)
        number_places(s);
    struct word word = {0};
    do {
        word = next_word(s->problem, word.high, s->word_bits);
        sort_by_word(s, word);
    } while (word.high < compound_bits(s->problem));
    ACCY_WHEN (s->p, "total") {
        write_outputs(s);
    }
}

static void describe(accy_pipeline *p, const accy_problem *problem) {
    /* All ones is not a position, since it marks the gaps between segments. */
    uint64_t longest_narrow = option_value(problem, OPTION_MULTI_KEY_NARROW);
    accy_pipeline_define(p, "wide", "n > %" PRIu64, longest_narrow);
    accy_pipeline_define(p, "narrow_total", "wide ? 0 : total");
    accy_pipeline_define(p, "wide_total", "wide ? total : 0");
    struct series narrow = declare_series(p, problem, ACCY_U32), wide = declare_series(p, problem, ACCY_U64);
    ACCY_WHEN (p, "!wide") {
        run_series(&narrow);
    }
    ACCY_WHEN (p, "wide") {
        run_series(&wide);
    }
}

const struct structure multi_key_structure = {
    "multi_key",
    "several keys, or nulls: one plain sort for each word of the compound key",
    ACCY_SORT,
    describe,
    TAKES(OPTION_MULTI_KEY_NARROW),
    .untuned = true};
