/* Reads a table's cells as numbers. One pass finds their decimal mark, one their count and type, and the
 * last converts them. */
#include "accy/files/table.h"

#include <float.h>
#include <inttypes.h>
#include <strings.h>

/* ---- The cells that a table takes ---- */

struct walk {
    const struct table *table;
    struct cursor cursor, cells;
    struct record record;
    uint64_t cells_left, rows;
    accy_error error;
};

#define line_error(walk, error, format, ...) \
    fail(error, ACCY_ERR_FILE, "line %" PRIu64 ": " format, (walk)->record.start.line, __VA_ARGS__)

/* A row of a CSV may start with '#' too. */
static bool is_comment(const struct table *table, const struct record *record) {
    return has_comment_mark(record) &&
           (table->body.separator == BLANKS || table->width < 2 || record->cells != table->width);
}

/* Within one column of a CSV, a record may leave out the empty cells at its end. */
static accy_status check_record(struct walk *walk) {
    const struct table *table = walk->table;
    uint64_t cells = walk->record.cells;
    bool must_be_full = table->body.separator == BLANKS || table->takes != ONE_COLUMN;
    if (walk->cursor.open_quote)
        return fail(&walk->error, ACCY_ERR_FILE, "line %" PRIu64 ": a quote is not closed",
                    walk->cursor.open_quote);
    if (!table->width || (walk->record.reach <= table->width && (cells >= table->width || !must_be_full)))
        return ACCY_OK;
    const char *advice = table->takes == LINES_AS_ROWS
                             ? "for rows of several lengths, give --flat and --offsets"
                         : table->body.separator == ','
                             ? "quote cells that hold commas, or give --separator or --decimal comma"
                             : "--separator says what lies between cells";
    return line_error(walk, &walk->error, "it has %" PRIu64 " cell%s, and the table has %" PRIu64 "; %s",
                      cells, cells == 1 ? "" : "s", table->width, advice);
}

/* False at the end, or with the walk's error set at a record that does not fit the table. */
static bool next_value(struct walk *walk, struct cell *cell) {
    const struct table *table = walk->table;
    while (!walk->cells_left) {
        struct record record;
        if (!next_record(&walk->cursor, table->column, &record))
            return false;
        if (!walk->cursor.open_quote && is_comment(table, &record))
            continue;
        walk->record = record;
        if (check_record(walk))
            return false;
        walk->cells_left = table->takes == ONE_COLUMN ? 1 : table->width ? table->width : walk->record.reach;
        walk->cells = walk->record.start;
        walk->rows++;
    }
    walk->cells_left--;
    *cell = walk->record.wanted;
    return table->takes == ONE_COLUMN || walk->record.cells == 1 || next_cell(&walk->cells, cell);
}

/* ---- The decimal mark ---- */

/* The only mark with which the cell is a number; DECIMAL_AUTO if both or neither will do. */
static enum decimal_mark mark_shown(struct cell cell) {
    struct number number;
    bool point = parse_number(cell.text, DECIMAL_POINT, &number);
    bool comma = parse_number(cell.text, DECIMAL_COMMA, &number);
    return point == comma ? DECIMAL_AUTO : point ? DECIMAL_POINT : DECIMAL_COMMA;
}

static bool holds(struct cell cell, char c) {
    return memchr(cell.text.data, c, cell.text.size);
}

static enum decimal_mark mark_of_other_columns(struct cursor cursor) {
    enum decimal_mark mark = DECIMAL_AUTO;
    struct record record;
    for (uint32_t seen = 0; !mark && seen < SAMPLE_RECORDS && next_record(&cursor, 0, &record); seen++)
        for (struct cell cell; !mark && next_cell(&record.start, &cell);)
            mark = mark_shown(cell);
    return mark;
}

/* 1,234 may have a decimal mark or a mark of thousands, and among semicolons so may 1.234. */
static accy_status find_mark(const struct table *table, enum decimal_mark *mark, accy_error *error) {
    struct walk walk = {table, table->body};
    bool in_doubt = false;
    for (struct cell cell; !*mark && next_value(&walk, &cell);) {
        bool comma = holds(cell, ',');
        if (comma || holds(cell, '.'))
            *mark = mark_shown(cell);
        if (!*mark && !in_doubt && (comma || (table->body.separator == ';' && holds(cell, '.'))) &&
            is_number(cell)) {
            in_doubt = true;
            (void)line_error(
                &walk, error,
                "the mark in '%s' may be decimal or may group thousands; give --decimal point or "
                "--decimal comma",
                excerpt_of(cell.text).text);
        }
    }
    if (!*mark)
        *mark = in_doubt ? mark_of_other_columns(table->body) : DECIMAL_POINT;
    return *mark ? ACCY_OK : ACCY_ERR_FILE;
}

/* ---- The numbers ---- */

struct reader {
    const struct read_options *options;
    struct table table;
    enum decimal_mark mark;
    uint64_t missing, first_missing_line;
};

static accy_status read_number(const struct reader *reader, const struct walk *walk, struct cell cell,
                               struct number *number, accy_error *error) {
    if (parse_number(cell.text, reader->mark, number))
        return ACCY_OK;
    struct excerpt excerpt = excerpt_of(cell.text);
    if (is_number(cell))
        return line_error(walk, error, "'%s' is not a number with a decimal %s; --decimal sets the mark",
                          excerpt.text, reader->mark == DECIMAL_COMMA ? "comma" : "point");
    return line_error(
        walk, error, "'%s' is not a number; %s", excerpt.text,
        walk->rows > 1
            ? "--missing names a word that means no value"
            : "--skip passes lines above the data, and --missing names a word that means no value");
}

/* A spreadsheet's last row is often a sum. It may as well be data, so it is only pointed out. */
static void note_totals(const struct reader *reader, struct record last) {
    struct cell label;
    if (reader->table.column && last.cells && next_cell(&last.start, &label) && label.text.size >= 5 &&
        !strncasecmp(label.text.data, "total", 5))
        cli_note("%s: the last row, '%s', is read like the others", reader->options->name,
                 excerpt_of(label.text).text);
}

/* Gives the array its shape, and a type unless it has one. */
static accy_status survey(struct reader *reader, struct ndarray *array, accy_error *error) {
    struct walk walk = {&reader->table, reader->table.body};
    struct number number;
    uint64_t count = 0, magnitude = 0;
    bool floats = false, negatives = false, past_i64 = false;
    for (struct cell cell; next_value(&walk, &cell); count++) {
        if (is_missing(cell, reader->options)) {
            reader->first_missing_line =
                reader->missing++ ? reader->first_missing_line : walk.record.start.line;
            floats |= !reader->options->nulls;
        } else if (!floats && !array->type) {
            TRY(read_number(reader, &walk, cell, &number, error));
            floats = !number.is_integer || !number_magnitude(&number, &magnitude) ||
                     (number.negative && !magnitude);
            negatives |= number.negative;
            past_i64 |= magnitude > (uint64_t)INT64_MAX + number.negative;
        }
    }
    array->type_guessed = !array->type;
    if (!array->type)
        array->type = floats || (past_i64 && negatives) ? ACCY_F64 : past_i64 ? ACCY_U64 : ACCY_I64;
    array->rank = reader->table.takes == LINES_AS_ROWS ? 2 : 1;
    array->shape[0] = array->rank == 2 ? walk.rows : count;
    array->shape[1] = reader->table.width;
    return pass_error(error, &walk.error);
}

static bool rounds_an_integer(const struct number *number) {
    uint64_t magnitude = 0;
    return number->is_integer && (!number_magnitude(number, &magnitude) ||
                                  (magnitude && magnitude >> __builtin_ctzll(magnitude) >> DBL_MANT_DIG));
}

static accy_status convert_cell(const struct reader *reader, const struct walk *walk, struct cell cell,
                                const struct ndarray *array, uint64_t *bits, accy_error *error) {
    const char *type = accy_type_name(array->type), *type_flag = reader->options->type_flag;
    struct number number;
    if (is_missing(cell, reader->options)) {
        if (!is_float_type(array->type))
            return line_error(walk, error, "a value is missing, and %s has no NaN to stand for it", type);
        cell.text = (struct bytes){"nan", 3};
    }
    TRY(read_number(reader, walk, cell, &number, error));
    if (array->type_guessed && array->type == ACCY_F64 && rounds_an_integer(&number))
        return line_error(
            walk, error, "no integer type holds all the values%s, and f64 would round %s; %s f64 allows that",
            reader->missing ? ", as some are missing" : "", excerpt_of(cell.text).text, type_flag);
    if (!number_bits(&number, array->type, bits))
        return line_error(walk, error, "%s does not fit %s", excerpt_of(cell.text).text, type);
    return ACCY_OK;
}

static accy_status convert(const struct reader *reader, const struct ndarray *array, accy_error *error) {
    struct walk walk = {&reader->table, reader->table.body};
    struct cell cell;
    for (uint64_t i = 0, count = ndarray_count(array); i < count && next_value(&walk, &cell); i++) {
        uint64_t bits = 0;
        if (array->validity && is_missing(cell, reader->options))
            continue;
        if (array->validity)
            array->validity[i / 8] |= 1 << i % 8;
        TRY(convert_cell(reader, &walk, cell, array, &bits, error));
        set_element_bits(array->data, array->type, i, bits);
    }
    note_totals(reader, walk.record);
    return ACCY_OK;
}

accy_status read_text(struct bytes bytes, const struct read_options *options, struct arena *arena,
                      struct ndarray *array, accy_error *error) {
    struct reader reader = {options, .mark = options->decimal};
    *array = (struct ndarray){options->type};
    TRY(decode_text(&bytes, arena, error));
    TRY(find_table(bytes, options, &reader.table, error));
    TRY(find_mark(&reader.table, &reader.mark, error));
    TRY(survey(&reader, array, error));
    TRY(ndarray_allocate(array, arena, error));
    if (options->nulls && reader.missing &&
        !(array->validity = arena_alloc(arena, ceil_div(ndarray_count(array), 8))))
        return out_of_memory(error);
    TRY(convert(&reader, array, error));
    if (!options->decimal && reader.mark == DECIMAL_COMMA && reader.table.body.separator == BLANKS)
        cli_note("%s: taking commas as decimal marks", options->name);
    if (reader.missing && !options->nulls)
        cli_note("%s: %" PRIu64 " missing %s read as NaN, the first on line %" PRIu64, options->name,
                 reader.missing, reader.missing == 1 ? "value is" : "values are", reader.first_missing_line);
    return ACCY_OK;
}

void write_text(FILE *stream, const struct ndarray *array, char separator, const uint64_t *lengths) {
    char block[1 << 14], *at = block;
    uint64_t width = array->rank > 1 ? ndarray_width(array) : 1;
    uint64_t lines = lengths ? ndarray_rows(array) : ndarray_count(array) / max_u64(width, 1);
    for (uint64_t line = 0; line < lines && !ferror(stream); line++) {
        uint64_t length = lengths ? lengths[line] : width;
        for (uint64_t i = 0; i < max_u64(length, 1); i++) {
            if (i < length)
                at +=
                    format_number(array->type, element_bits(array->data, array->type, line * width + i), at);
            *at++ = i + 1 < length ? separator : '\n';
            if (block + sizeof block - at <= NUMBER_TEXT)
                (void)fwrite(block, 1, (size_t)(at - block), stream), at = block;
        }
    }
    (void)fwrite(block, 1, (size_t)(at - block), stream);
}
