/* Works out a text's header, and where the wanted numbers lie below it. */
#include "accy/files/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

/* NumPy writes the header as a comment, whose mark is no column. */
static struct record without_comment_mark(struct record record) {
    struct cursor cursor = record.start;
    struct record rest;
    if (!has_comment_mark(&record))
        return record;
    cursor.at++;
    return next_record(&cursor, 0, &rest) && rest.start.line == record.start.line ? rest : record;
}

static void start_below(const struct record *header, struct table *table) {
    struct record again;
    table->body = header->start;
    (void)next_record(&table->body, 0, &again);
}

/* ---- A header that is known by a column's name ---- */

static bool is_filler(char c) {
    return c == ' ' || c == '_' || c == '"' || (c >= '\t' && c <= '\r');
}

/* 2 for the same name, 1 if only letter case, spaces and underscores differ, else 0. */
static int likeness(struct bytes cell, const char *name) {
    if (cell.size == strlen(name) && !memcmp(cell.data, name, cell.size))
        return 2;
    for (const char *at = cell.data, *end = at + cell.size;; at++, name++) {
        while (at < end && is_filler(*at))
            at++;
        while (is_filler(*name))
            name++;
        if (at == end || !*name)
            return at == end && !*name;
        if (tolower((unsigned char)*at) != tolower((unsigned char)*name))
            return 0;
    }
}

/* Gives how many cells are the best match. */
static uint64_t match_name(const struct record *record, const char *name, uint64_t *column) {
    struct cursor cursor = record->start;
    struct cell cell;
    uint64_t matches = 0;
    int best = 1;
    for (uint64_t i = 0; next_cell(&cursor, &cell); i++) {
        int like = likeness(cell.text, name);
        if (like >= best)
            matches = like > best ? 1 : matches + 1, best = like, *column = i;
    }
    return matches;
}

/* A title may repeat the name, so a record as wide as the table is preferred. */
static bool find_named(struct cursor cursor, const char *name, uint64_t reach, struct record *header) {
    struct record record;
    uint64_t column = 0;
    bool found = false;
    for (uint32_t seen = 0; seen < SAMPLE_RECORDS && next_record(&cursor, 0, &record); seen++) {
        struct record bare = without_comment_mark(record);
        bool bare_matches = match_name(&bare, name, &column);
        if (!bare_matches && !match_name(&record, name, &column))
            continue;
        struct record match = bare_matches ? bare : record;
        if (!found || match.reach > header->reach)
            *header = match, found = true;
        if (match.reach >= reach && !has_comment_mark(&record))
            break;
    }
    return found;
}

/* Below a name that has its line to itself, spaces and commas belong to the numbers. */
static bool find_lone_name(struct cursor cursor, const char *name, const struct sample *sample,
                           struct table *table) {
    struct record header, first;
    struct table lone = {.width = 1};
    cursor.separator = WHOLE_LINES;
    if (!find_named(cursor, name, 1, &header))
        return false;
    start_below(&header, &lone);
    cursor = lone.body;
    if (sample->cells > 1 && next_record(&cursor, 0, &first) && !is_number(first.wanted))
        return false;
    *table = lone;
    return true;
}

/* ---- A header that is known by its look ---- */

/* Unlike a mistyped number, or what programs write for a value that they lack. */
static bool is_word(struct cell cell, const struct read_options *options) {
    static const char *const placeholders[] = {"na", "n/a", "#n/a", "null", "none"};
    for (size_t i = 0; i < COUNT(placeholders); i++)
        if (likeness(cell.text, placeholders[i]))
            return false;
    size_t signs = 0;
    while (signs < cell.text.size && is_one_of(cell.text.data[signs], "+-.,"))
        signs++;
    return signs < cell.text.size && !is_digit(cell.text.data[signs]) && !is_number(cell) &&
           !is_missing(cell, options);
}

/* A record is a heading if it has words and no number, or a word where the next record has a number. One that
 * starts with a number is data. */
static bool is_heading(const struct record *record, struct cursor next, const struct read_options *options) {
    struct cursor cursor = record->start;
    struct record below;
    if (is_number(record->wanted))
        return false;
    bool has_below = next_record(&next, 0, &below), has_words = false, has_numbers = false;
    for (struct cell cell, under; next_cell(&cursor, &cell);) {
        bool word = is_word(cell, options);
        if (has_below && next_cell(&below.start, &under) && word && is_number(under))
            return true;
        has_words |= word;
        has_numbers |= is_number(cell);
    }
    return has_words && !has_numbers;
}

/* Whether a heading has a cell above each of the table's columns, as a title does not. */
static bool spans_table(const struct record *record, const struct sample *sample) {
    return sample->separator == BLANKS ? record->cells == sample->cells : record->reach >= sample->reach;
}

static bool is_title(const struct record *record, const struct sample *sample,
                     const struct read_options *options) {
    return !spans_table(record, sample) && record->cells != sample->cells && is_word(record->wanted, options);
}

/* Passes comments, titles and the header, and leaves the table's body below them. Gives the last of them,
 * which has no cells if there was none. */
static struct record pass_headings(const struct sample *sample, const struct read_options *options,
                                   struct table *table) {
    struct cursor cursor = table->body;
    struct record last = {0};
    for (struct record record; next_record(&cursor, 0, &record);) {
        if (record.cells == 1 && !record.wanted.text.size)
            continue;
        bool comment = has_comment_mark(&record);
        /* What follows a header is data. Only a blank line and another header show it to be a title. */
        if (last.cells && !has_comment_mark(&last) && spans_table(&last, sample) &&
            (record.start.line == table->body.line || !spans_table(&record, sample)))
            break;
        if (!comment && !is_title(&record, sample, options) && !is_heading(&record, cursor, options))
            break;
        last = record;
        table->body = cursor;
    }
    return last;
}

/* ---- The choice of cells ---- */

/* Ends a message with the names of the columns. */
static accy_status list_columns(const struct record *header, accy_status status, accy_error *error) {
    struct cursor cursor = header->start;
    const char *before = ". The columns are: ";
    for (struct cell cell; header->cells && next_cell(&cursor, &cell); before = ", ") {
        bool full = strlen(error->message) > sizeof error->message / 2;
        set_error(error, status, "%s%s%s", error->message, before, full ? "..." : excerpt_of(cell.text).text);
        if (full)
            break;
    }
    return status;
}

static accy_status no_such_column(const struct record *header, const char *name, accy_error *error) {
    struct suggestion suggestion = {name};
    struct cursor cursor = header->start;
    if (!header->cells)
        return fail(error, ACCY_ERR_FILE, "it has no header, and so no column '%s'; give a number from 1",
                    name);
    for (struct cell cell; next_cell(&cursor, &cell);) {
        struct excerpt excerpt = excerpt_of(cell.text);
        suggestion_offer(&suggestion, excerpt.text, strlen(excerpt.text));
    }
    (void)unknown_name(&suggestion, "column", error);
    return *suggestion.nearest ? ACCY_ERR_FILE : list_columns(header, ACCY_ERR_FILE, error);
}

static accy_status take_named(const struct record *header, const struct read_options *options,
                              struct table *table, accy_error *error) {
    uint64_t matches = match_name(header, options->column, &table->column);
    if (matches > 1)
        return fail(error, ACCY_ERR_FILE, "%" PRIu64 " columns are called '%s'; give %s a number from 1",
                    matches, options->column, options->column_flag);
    start_below(header, table);
    table->width = header->cells;
    return ACCY_OK;
}

/* A number past the last column may be a column's name, such as a year. */
static accy_status take_numbered(uint64_t number, struct record first, const struct read_options *options,
                                 struct table *table, accy_error *error) {
    if (number && (number <= table->width || !table->width)) {
        table->column = number - 1;
        return ACCY_OK;
    }
    if (first.cells && match_name(&first, options->column, &table->column))
        return take_named(&first, options, table, error);
    return fail(error, ACCY_ERR_FILE, "there is no column %" PRIu64 ": they count from 1 to %" PRIu64, number,
                table->width);
}

static accy_status take_unnamed(const struct sample *sample, const struct record *header,
                                bool several_records, const struct read_options *options, struct table *table,
                                accy_error *error) {
    uint64_t lead = header->cells ? min_u64(header->lead, sample->least_lead) : sample->least_lead;
    uint64_t columns = (header->cells ? header->reach : sample->longest_reach) - lead;
    bool blanks = sample->separator == BLANKS;
    if (options->rows) {
        table->takes = LINES_AS_ROWS;
    } else if (columns == 1 && !options->flat && (!blanks || header->cells)) {
        table->column = lead;
        table->width = lead + 1;
    } else if (options->flat ||
               (!header->cells && (blanks || sample->separator == '\t' || !several_records))) {
        table->takes = ALL_CELLS;
        table->width = blanks ? 0 : header->cells;
    } else {
        bool may_be_decimal = sample->separator == ',' && columns == 2 && !header->cells;
        set_error(error, ACCY_ERR_FILE,
                  "it has %" PRIu64 " columns: choose one with %s, or take all with --rows or --flat%s",
                  columns, options->column_flag,
                  may_be_decimal ? "; if its commas are decimal marks, give --decimal comma" : "");
        return list_columns(header, ACCY_ERR_FILE, error);
    }
    return ACCY_OK;
}

static accy_status take_by_look(struct sample sample, const struct read_options *options, struct table *table,
                                accy_error *error) {
    struct record heading = pass_headings(&sample, options, table), first = {0}, second;
    struct record header = heading.cells ? without_comment_mark(heading) : heading;
    struct cursor cursor = table->body;
    const char *below_headings = cursor.at;
    uint64_t number = 0;
    if (options->column && !cli_number(options->column, &number))
        return no_such_column(&header, options->column, error);
    bool has_records = next_record(&cursor, 0, &first), several = next_record(&cursor, 0, &second);
    if (heading.cells && !has_comment_mark(&heading) && !has_records && !options->column)
        return fail(error, ACCY_ERR_FILE, "line %" PRIu64 ": '%s' is not a number, and none follows",
                    heading.start.line, excerpt_of(heading.wanted.text).text);
    if (heading.cells && has_records)
        sample = take_sample(table->body, sample.separator);
    if (!spans_table(&header, &sample) || (has_comment_mark(&heading) && header.cells != sample.cells))
        header = (struct record){0};
    table->width = header.cells ? header.cells : has_records ? sample.cells : 0;
    if (options->column)
        TRY(take_numbered(number, header.cells ? header : first, options, table, error));
    else if (has_records)
        TRY(take_unnamed(&sample, &header, several, options, table, error));
    if (table->body.at != below_headings)
        heading = first;
    if (heading.cells && !has_comment_mark(&heading))
        cli_note("%s: taking line %" PRIu64 " as a header", options->name, heading.start.line);
    return ACCY_OK;
}

accy_status find_table(struct bytes text, const struct read_options *options, struct table *table,
                       accy_error *error) {
    struct cursor cursor = {text.data, text.data + text.size, .line = 1};
    for (uint64_t i = 0; i < options->skip && cursor.at < cursor.end; i++)
        skip_line(&cursor);
    struct sample sample = find_separator(&cursor, options);
    struct record header = {0};
    uint64_t number = 0;
    bool named = options->column && !cli_number(options->column, &number);
    *table = (struct table){cursor};
    if (named && !options->separator && find_lone_name(cursor, options->column, &sample, table))
        return ACCY_OK;
    if (named && find_named(cursor, options->column, sample.reach, &header))
        return take_named(&header, options, table, error);
    return take_by_look(sample, options, table, error);
}
