/* Splits text into records and cells, with RFC 4180's quotes and any kind of line end. */
#include "accy/files/table.h"

static bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static bool separates(const struct cursor *cursor, char c) {
    return c == cursor->separator || (c == '\t' && cursor->separator == BLANKS);
}

static bool at_cell_end(const struct cursor *cursor) {
    return cursor->at == cursor->end || is_line_end(*cursor->at) || separates(cursor, *cursor->at);
}

static void skip_blanks(struct cursor *cursor) {
    while (cursor->at < cursor->end && is_blank(*cursor->at) &&
           (*cursor->at != '\t' || cursor->separator != '\t'))
        cursor->at++;
}

/* Passes one character, where CRLF is one. */
static void advance(struct cursor *cursor) {
    char c = *cursor->at++;
    cursor->line += is_line_end(c);
    cursor->at += c == '\r' && cursor->at < cursor->end && *cursor->at == '\n';
}

void skip_line(struct cursor *cursor) {
    for (uint64_t line = cursor->line; cursor->at < cursor->end && cursor->line == line;)
        advance(cursor);
}

static struct bytes trimmed(const char *first, const char *end) {
    static const char no_break_space[] = u8"\u00a0";
    while (first < end && (is_blank(*first) || (end - first > 1 && !memcmp(first, no_break_space, 2))))
        first += is_blank(*first) ? 1 : 2;
    while (first < end && (is_blank(end[-1]) || (end - first > 1 && !memcmp(end - 2, no_break_space, 2))))
        end -= is_blank(end[-1]) ? 1 : 2;
    return (struct bytes){first, (size_t)(end - first)};
}

/* False if more text follows the closing quote: the quotes are then part of the cell. */
static bool read_quoted(struct cursor *cursor, struct cell *cell) {
    const char *first = ++cursor->at;
    uint64_t line = cursor->line;
    bool closed = false;
    while (!closed && cursor->at < cursor->end) {
        bool quote = *cursor->at == '"';
        advance(cursor);
        closed = quote && (cursor->at == cursor->end || *cursor->at != '"');
        cursor->at += quote && !closed;
    }
    cell->text = trimmed(first, cursor->at - closed);
    if (cursor->separator != BLANKS)
        skip_blanks(cursor);
    /* A stray quote would otherwise swallow the records up to the next one. */
    if (!cursor->open_quote && (!closed || (cursor->line > line && !at_cell_end(cursor))))
        cursor->open_quote = line;
    return at_cell_end(cursor);
}

bool next_cell(struct cursor *cursor, struct cell *cell) {
    if (cursor->record_ended)
        return false;
    skip_blanks(cursor);
    const char *first = cursor->at;
    cell->quoted = first < cursor->end && *first == '"' && read_quoted(cursor, cell);
    while (!at_cell_end(cursor))
        cursor->at++;
    if (!cell->quoted)
        cell->text = trimmed(first, cursor->at);
    if (cursor->separator == BLANKS)
        skip_blanks(cursor);
    cursor->record_ended = cursor->at == cursor->end || is_line_end(*cursor->at);
    if (cursor->at < cursor->end && (cursor->record_ended || cursor->separator != BLANKS))
        advance(cursor);
    return true;
}

bool next_record(struct cursor *cursor, uint64_t wanted, struct record *record) {
    struct cell cell = {{""}};
    if (cursor->at == cursor->end)
        return false;
    cursor->record_ended = false;
    *record = (struct record){*cursor, .first = cell, .wanted = cell};
    while (next_cell(cursor, &cell)) {
        record->first = record->reach ? record->first : cell;
        record->lead += !record->reach && !cell.text.size;
        if (record->cells++ == wanted)
            record->wanted = cell;
        record->reach = cell.text.size ? record->cells : record->reach;
    }
    /* A lone "" is how a table of one column writes an empty cell, and so is each "" between blanks. */
    if (cell.quoted && (record->cells == 1 || cursor->separator == BLANKS))
        record->lead = 0, record->reach = record->cells;
    record->next = cursor->at;
    return true;
}

bool holds_any(struct cell cell, const char *characters) {
    while (*characters && !memchr(cell.text.data, *characters, cell.text.size))
        characters++;
    return *characters;
}

bool is_number(struct cell cell) {
    struct number number;
    return parse_number(cell.text, DECIMAL_POINT, &number) || parse_number(cell.text, DECIMAL_COMMA, &number);
}

bool is_missing(struct cell cell, const struct read_options *options) {
    return !cell.text.size || (options->missing && cell.text.size == strlen(options->missing) &&
                               !memcmp(cell.text.data, options->missing, cell.text.size));
}

bool has_comment_mark(const struct record *record) {
    const char *at = record->start.at;
    while (at < record->start.end && *at == '#')
        at++;
    return at > record->start.at && (at == record->start.end || *at == ' ' || is_line_end(*at));
}

bool is_placeholder(struct cell cell) {
    return is_among(cell.text, "na|n/a|#n/a|n.a.|null|none|nil|missing|unknown|\\N|");
}
