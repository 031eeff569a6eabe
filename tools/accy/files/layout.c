/* Works out a text's separator and header, and where the wanted cells lie below it. */
#include "accy/files/table.h"

#include <ctype.h>
#include <strings.h>

/* Passes blank records. Gives one without cells at the end. */
static struct record next_filled(struct cursor *cursor, uint64_t wanted) {
    for (struct record record; next_record(cursor, wanted, &record);)
        if (record.reach)
            return record;
    return (struct record){.start.record_ended = true, .first.text.data = ""};
}

static struct record below(const struct record *record) {
    struct cursor cursor = record->start;
    (void)next_filled(&cursor, 0);
    return next_filled(&cursor, 0);
}

/* What the record's line would be with another separator. */
static struct record split_at(const struct record *record, char separator) {
    struct cursor cursor = record->start;
    cursor.separator = separator;
    return next_filled(&cursor, 0);
}

/* Visits the first records that are not blank. */
#define SAMPLE(record, cursor, wanted) \
    for (uint32_t seen = 0; seen < SAMPLE_RECORDS && ((record) = next_filled(cursor, wanted)).cells; seen++)

/* Unlike a number that is mistyped or has a unit. */
static bool is_word(struct cell cell, const struct read_options *options) {
    const unsigned char *text = (const unsigned char *)cell.text.data, *end = text + cell.text.size,
                        *at = text;
    bool letters = false;
    /* In UTF-8, 0xc2, 0xe2 and 0xef start signs, punctuation and wide digits. */
    for (; at < end && !isdigit(*at); at++)
        letters |= isalpha(*at) || (*at > 0xc2 && *at != 0xe2 && *at != 0xef);
    return letters && end[-1] != '!' &&
           (at == end || !isdigit(end[-1]) || !is_one_of((char)at[-1], " $.-")) && !is_placeholder(cell) &&
           !is_number(cell) && !is_missing(cell, options);
}

/* Whether any of its cells is a number, or else whether any is not. */
static bool has_cell(struct record record, bool number) {
    for (struct cell cell; next_cell(&record.start, &cell);)
        if (is_number(cell) == number)
            return true;
    return false;
}

static bool has_word_over_number(struct record upper, struct record lower,
                                 const struct read_options *options) {
    for (struct cell cell, under; next_cell(&upper.start, &cell) && next_cell(&lower.start, &under);)
        if (is_word(cell, options) && is_number(under))
            return true;
    return false;
}

/* How many numbers it has, if all may be years, or else if they run 0, 1, 2, as pandas names columns. */
static uint64_t count_names(struct record record, bool years) {
    struct number number;
    uint64_t count = 0, value = 0;
    for (struct cell cell; next_cell(&record.start, &cell);)
        if (parse_number(cell.text, DECIMAL_POINT, &number) &&
            (count++, !number.is_integer || !number_magnitude(&number, &value) ||
                          (years ? value < 1800 || value > 2100 : value != count - 1)))
            return 0;
    return count;
}

/* A pivot table has an empty corner above the names of its rows. */
static bool numbers_may_be_names(struct record record, struct record next) {
    return (record.cells > 1 && record.start.separator != BLANKS &&
            count_names(record, false) + record.lead == record.cells) ||
           (count_names(record, true) > 1 && count_names(next, true) < 2) ||
           (record.lead && !next.lead && record.reach == record.cells);
}

/* R names no column above its rows' names, which it quotes if they are numbers. A bare 1,250 adds a cell too.
 */
static bool lacks_first_name(const struct record *header, struct record row) {
    bool lacks = row.reach == header->cells + 1 && !row.lead && below(&row).cells == row.cells;
    struct number number;
    /* Tries the first cell as a number, and then each two neighbours. */
    for (struct cell cell, before = row.first; lacks && !row.first.quoted && next_cell(&row.start, &cell);
         before = cell) {
        size_t size = (size_t)(cell.text.data - before.text.data) + cell.text.size;
        lacks = !parse_number((struct bytes){before.text.data, size}, DECIMAL_POINT, &number);
    }
    return lacks;
}

/* ---- The header ---- */

/* 2 for the same name, 1 if only letter case, spaces and underscores differ, else 0. */
static int likeness(struct bytes cell, const char *name) {
    static const char fillers[] = " _\"\t\n\v\f\r";
    if (cell.size == strlen(name) && !memcmp(cell.data, name, cell.size))
        return 2;
    for (const char *at = cell.data, *end = at + cell.size;; at++, name++) {
        while (at < end && is_one_of(*at, fillers))
            at++;
        name += strspn(name, fillers);
        if (at == end || !*name || tolower((unsigned char)*at) != tolower((unsigned char)*name))
            return at == end && !*name;
    }
}

/* Gives how many cells are the best match. */
static uint64_t match_name(struct record record, const char *name, uint64_t *column) {
    struct cell cell;
    uint64_t matches = 0;
    int best = 1;
    for (uint64_t i = 0; next_cell(&record.start, &cell); i++) {
        int like = likeness(cell.text, name);
        if (like >= best)
            matches = like > best ? 1 : matches + 1, best = like, *column = i;
    }
    return matches;
}

/* It has the name, if there is one to find, or else words with no number above each column of the next
 * record. Below a name that has its line to itself, spaces and commas belong to the numbers. */
static bool is_header(struct record record, const char *name, const struct table *table) {
    const struct read_options *options = table->options;
    struct record next = below(&record);
    bool lone = record.start.separator == WHOLE_LINES;
    bool spans = (record.reach >= next.reach && record.reach <= next.cells) || !next.cells ||
                 lacks_first_name(&record, next);
    bool table_follows =
        holds_any(next.first, "\t;|,") && (!is_number(next.first) || (!name && next.start.at > record.next));
    if (lone ? table->column || table_follows : record.cells < 2 && table->guessed)
        return false;
    if (name)
        return match_name(record, name, &(uint64_t){0}) &&
               (spans || (record.reach > 1 && record.start.separator != BLANKS));
    bool word = !options->may_be_text && is_word(options->column ? record.wanted : record.first, options) &&
                (next.cells || !lone) && !(lone && holds_any(next.first, " "));
    return spans && (options->header ||
                     (!has_cell(record, true) && (word || has_word_over_number(record, next, options))));
}

/* The next record, split by the first separator that makes it a header. It has no cells if none does. */
static struct record as_header(struct cursor cursor, const char *name, const char *separators,
                               const struct table *table) {
    for (struct record record; (cursor.separator = *separators); separators++) {
        struct cursor rest = cursor;
        if ((record = next_filled(&rest, table->column)).cells && is_header(record, name, table))
            return record;
    }
    return (struct record){0};
}

/* What lies above a header is a title. So is what looks like one, if a blank line and another follow. NumPy
 * writes the header as the last comment, whose mark is no column. */
static struct record find_header(struct cursor cursor, const char *name, const char *separators,
                                 const struct table *table) {
    struct record line;
    SAMPLE(line, &cursor, table->column) {
        struct record next = below(&line), header = {0};
        struct cursor bare = line.start;
        bool comment = has_comment_mark(&line);
        bare.at += comment;
        if (!comment || (name && !has_comment_mark(&next)))
            header = as_header(bare, name, separators, table);
        if (comment && name && !header.cells)
            header = as_header(line.start, name, separators, table);
        if (header.cells && (table->options->header || !(comment || next.start.at > line.next) ||
                             !as_header(cursor, name, separators, table).cells))
            return header;
        if (!name && !comment && (table->options->header || is_number(line.first) || is_number(line.wanted)))
            return table->options->header ? line : (struct record){0};
    }
    return (struct record){0};
}

static accy_status take_header(const struct record *header, const char *name, struct table *table,
                               accy_error *error) {
    bool row_names = lacks_first_name(header, below(header));
    uint64_t matches = name ? match_name(*header, name, &table->column) : 0;
    if (matches > 1)
        return fail(error, ACCY_ERR_FILE, "%" PRIu64 " columns are called '%s'; give %s a number from 1",
                    matches, name, table->options->column_flag);
    table->body.separator = header->start.separator;
    for (struct record row; table->body.at < header->next && next_record(&table->body, table->column, &row);)
        if (row.next == header->start.at && row.reach == header->reach && is_number(row.wanted) &&
            !has_comment_mark(&row))
            return line_error(&row, error, "it looks like data, and lies above the header; %s",
                              "--skip passes it");
    table->has_header = true, table->column += name && row_names;
    table->least = header->reach + row_names, table->width = header->cells + row_names;
    return ACCY_OK;
}

/* ---- A table without a header ---- */

/* The first record that is no comment, split as its own look suggests. Commas come last, since they may be
 * decimal marks between other separators. */
static struct record first_record(struct table *table, const char *separators) {
    for (struct cursor cursor = table->body;; table->body = cursor) {
        struct record line = next_filled(&cursor, 0), spaced = split_at(&line, BLANKS), record = line;
        struct bytes word = spaced.first.text;
        bool marks = table->guessed && holds_any(line.first, ",") && !has_cell(spaced, false) &&
                     (table->options->decimal == DECIMAL_COMMA ||
                      (spaced.cells > 1 && word.data[word.size - 1] != ','));
        for (const char *each = separators; *each && record.cells < 2 && record.start.separator != BLANKS;
             each++)
            record = *each == ',' && marks ? record : split_at(&line, *each);
        table->body.separator = record.cells ? record.start.separator : BLANKS;
        if (!has_comment_mark(&line) ||
            (table->body.separator != BLANKS && record.cells > 1 && has_cell(record, true)))
            return record;
    }
}

/* Whether each line may be one number, as 1 000 and 1,250 are. Numbers typed on one line are a list, unless
 * one starts with a needless zero; and to ask for columns is to say that commas are not decimal marks. */
static bool may_split_numbers(const struct table *table, const struct record *first) {
    const struct read_options *options = table->options;
    struct cursor cursor = table->body;
    struct record record;
    struct number number;
    bool splits = false, comma = cursor.separator == ',', columns = options->flat || options->column;
    SAMPLE(record, &cursor, 1) {
        struct cell line = split_at(&record, WHOLE_LINES).first;
        if (has_comment_mark(&record) || is_missing(line, options))
            continue;
        if (comma && columns ? !parse_number(line.text, DECIMAL_POINT, &number) : !is_number(line))
            return false;
        splits |= !splits && record.reach - record.lead > 1 &&
                  (comma || *record.wanted.text.data == '0' || below(first).cells);
    }
    return splits;
}

/* With no header to settle them, the first record and the separator must each have one reading. */
static accy_status check_headless(const struct table *table, const struct record *first, accy_error *error) {
    const struct read_options *options = table->options;
    struct record second = below(first);
    bool may_be_header = has_cell(*first, true)
                             ? numbers_may_be_names(*first, second) ||
                                   (options->column && has_word_over_number(*first, second, options))
                             : options->may_be_text;
    if (may_be_header && second.cells && !options->no_header)
        return line_error(first, error, "it may be a header or data; give %s", "--header or --no-header");
    if (!table->guessed || options->rows || table->column || !is_one_of(table->body.separator, ", ") ||
        !may_split_numbers(table, first))
        return ACCY_OK;
    return fail(
        error, ACCY_ERR_FILE, "its %s, or --separator none for one number to a line",
        table->body.separator == BLANKS
            ? "spaces may separate numbers or group digits; give --separator space"
            : "commas may separate numbers or lie within them; give --decimal comma, --separator comma");
}

/* ---- The choice of cells ---- */

/* Ends a message with the names of the columns, or with the one that is near a mistyped name. */
static accy_status list_columns(struct record header, const char *name, accy_error *error) {
    struct suggestion suggestion = {name ? name : ""};
    const char *before = ". The columns are: ";
    for (struct cell cell; header.cells && next_cell(&header.start, &cell); before = ", ") {
        const char *shown = EXCERPT(cell.text);
        suggestion_offer(&suggestion, shown, strlen(shown));
        set_error(error, ACCY_ERR_FILE, "%s%s%s", error->message, before, shown);
    }
    if (name && *suggestion.nearest)
        set_error(error, ACCY_ERR_FILE, "there is no column '%s'; did you mean '%s'?", name,
                  suggestion.nearest);
    return ACCY_ERR_FILE;
}

/* With no column named, a table has only one or gives all its cells. */
static accy_status take_unnamed(const struct record *header, bool several, struct table *table,
                                accy_error *error) {
    const struct read_options *options = table->options;
    struct cursor cursor = table->body;
    bool list = !header->cells && (is_one_of(cursor.separator, " \t") || !several);
    uint64_t lead = header->cells ? header->lead : table->width, reach = header->cells ? table->least : 0;
    for (struct record row; cursor.separator != BLANKS && (row = next_filled(&cursor, 0)).cells;)
        if (!has_comment_mark(&row))
            lead = min_u64(lead, row.lead), reach = header->cells ? reach : max_u64(reach, row.reach);
    if (cursor.separator == BLANKS || !reach)
        lead = 0, reach = table->width;
    table->takes = options->rows ? LINES_AS_ROWS : options->flat || (list && !lead) ? ALL_CELLS : ONE_COLUMN;
    table->least = table->takes == ALL_CELLS && !header->cells ? 0 : reach;
    table->column = lead, table->width = reach;
    if (table->takes != ONE_COLUMN || reach - lead < 2)
        return ACCY_OK;
    set_error(error, ACCY_ERR_FILE,
              "it has %" PRIu64 " columns: choose one with %s, or take all with --rows or --flat",
              reach - lead, options->column_flag);
    return list_columns(*header, NULL, error);
}

/* Passes the lines that the options name, and a first line such as "sep=;", from which Excel takes the
 * separator. */
static void find_bounds(struct cursor *cursor, const struct read_options *options) {
    for (uint64_t i = 0; i < options->skip && cursor->at < cursor->end; i++)
        skip_line(cursor);
    for (uint64_t i = 0; i < options->skip_last && cursor->at < cursor->end; i++) {
        while (cursor->at < cursor->end && is_one_of(cursor->end[-1], "\r\n"))
            cursor->end--;
        while (cursor->at < cursor->end && !is_one_of(cursor->end[-1], "\r\n"))
            cursor->end--;
    }
    const char *line = cursor->at;
    if (cursor->end - line < 6 || strncasecmp(line, "sep=", 4) || !is_one_of(line[5], "\r\n") ||
        !(line[4] == '\t' || (ispunct((unsigned char)line[4]) && line[4] != '"')))
        return;
    cursor->separator = cursor->separator ? cursor->separator : line[4];
    skip_line(cursor);
}

accy_status find_layout(struct table *table, accy_error *error) {
    const struct read_options *options = table->options;
    find_bounds(&table->body, options);
    const char given[] = {table->body.separator, '\0'}, *separators = *given ? given : "\t;|, \n";
    table->guessed = !*given;
    uint64_t number = 0;
    const char *name = options->column && !cli_number(options->column, &number) ? options->column : NULL;
    table->body.separator = *given ? *given : WHOLE_LINES, table->column = name ? 0 : number - (number > 0);
    struct record header =
        name && !options->no_header ? find_header(table->body, name, separators, table) : (struct record){0};
    if (header.cells)
        return take_header(&header, name, table, error);
    struct record first = first_record(table, separators);
    header = options->no_header ? header : find_header(table->body, NULL, separators, table);
    first = header.cells ? header : first;
    /* A number past the last column may be a column's name, such as a year. */
    if (options->column && !options->no_header && (!number || number > first.cells) &&
        match_name(first, options->column, &(uint64_t){0}))
        return take_header(&first, options->column, table, error);
    table->least = table->width = first.cells;
    TRY(header.cells ? take_header(&header, NULL, table, error) : ACCY_OK);
    if (options->column && first.cells && (name || !number || number > table->width)) {
        set_error(error, ACCY_ERR_FILE, "there is no column '%s'%s: they count from 1 to %" PRIu64,
                  options->column, header.cells ? "" : ", and no header", table->width);
        return list_columns(header, options->column, error);
    }
    if (first.cells && !header.cells && options->column_flag)
        TRY(check_headless(table, &first, error));
    if (header.cells && !options->header)
        cli_note("%s: taking line %" PRIu64 " as a header", options->name, header.start.line);
    return options->column ? ACCY_OK : take_unnamed(&header, below(&first).cells, table, error);
}
