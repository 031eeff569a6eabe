/* A table's rows: which records are data, and whether they have one reading. */
#include "accy/files/table.h"

/* A row of a CSV may start with '#' too. */
static bool is_comment(const struct table *table, const struct record *record) {
    return has_comment_mark(record) &&
           (table->body.separator == BLANKS || table->width < 2 || record->cells != table->width);
}

/* A cell that is such a word, or a label that starts or ends with one. The label is the first cell of text.
 */
static bool is_total(struct record row) {
    static const char totals[] =
        u8"total|totals|subtotal|totale|totaal|totalt|summe|gesamt|Итого|合計|合计|总计|";
    bool label = true;
    for (struct cell cell; row.cells > 1 && next_cell(&row.start, &cell);) {
        struct bytes text = cell.text, head = {text.data}, tail = {text.data + text.size};
        if (!text.size || (is_digit(tail.data[-1]) && (is_digit(*text.data) || *text.data == '-')))
            continue;
        while (head.size < text.size && !is_one_of(head.data[head.size], " :"))
            head.size++;
        while (tail.size < text.size && !is_one_of(tail.data[-1], " -"))
            tail.data--, tail.size++;
        if (is_among(label ? head : text, totals) ||
            (label && (is_among(tail, totals) ||
                       (head.size + 1 >= text.size && is_among(head, "sum|all|average|mean|")))))
            return true;
        label = false;
    }
    return false;
}

bool next_value(struct walk *walk, struct cell *cell) {
    const struct table *table = walk->table;
    const struct read_options *options = table->options;
    for (uint64_t blank_line = 0; !walk->cells_left;) {
        struct record record;
        if (!next_record(&walk->cursor, table->column, &record))
            return false;
        if (!record.reach && (record.cells < table->width || options->blank_rows != KEEP)) {
            blank_line = record.cells < table->width || blank_line ? blank_line : record.start.line;
        } else if (!walk->cursor.open_quote &&
                   (is_comment(table, &record) || (options->totals == SKIP && is_total(record)))) {
            walk->passed_text = true;
        } else {
            walk->row = record, walk->cells = record.start, walk->blank_line = blank_line, walk->rows++;
            walk->cells_left = table->takes == ONE_COLUMN ? 1
                               : table->least             ? table->width
                                              : max_u64(record.reach, min_u64(record.cells, table->width));
        }
    }
    walk->cells_left--;
    *cell = walk->row.wanted;
    if (table->takes != ONE_COLUMN && !next_cell(&walk->cells, cell))
        *cell = (struct cell){{""}};
    return true;
}

static accy_status check_row(const struct walk *walk, accy_error *error) {
    const struct table *table = walk->table;
    const struct record *row = &walk->row;
    if (walk->blank_line && !table->options->blank_rows)
        return fail(error, ACCY_ERR_FILE,
                    "line %" PRIu64 ": a blank row may be a null or only spacing, which shifts "
                    "the later rows; give --blank-rows null or skip",
                    walk->blank_line);
    if (!table->options->totals && is_total(*row))
        return line_error(row, error,
                          "the row '%s' may be a total of the others; give --totals skip or --totals keep",
                          EXCERPT(row->first.text));
    if (!table->least ||
        (row->reach <= table->width && (row->cells >= table->least || table->options->ragged)))
        return ACCY_OK;
    return line_error(row, error, "it has %" PRIu64 " cell%s, and the table has %" PRIu64 "; %s", row->cells,
                      row->cells == 1 ? "" : "s", table->width,
                      row->cells < table->least
                          ? "--ragged takes the last ones as empty, and --skip-last passes footnotes"
                          : "quote cells that hold the separator, or give --separator, or --skip titles");
}

accy_status open_table(struct bytes bytes, const struct read_options *options, struct arena *arena,
                       struct table *table, accy_error *error) {
    *table = (struct table){options, bytes, options->encoding};
    TRY(decode_text(&table->text, &table->encoding, arena, error));
    const char *top = table->text.data, *end = top + table->text.size;
    while (end - top >= 3 && !memcmp(top, u8"\ufeff", 3))
        top += 3;
    table->body = (struct cursor){top, end, options->separator, .line = 1};
    if (find_layout(table, error)) {
        bool foreign = !table->encoding && transcode(&bytes, "UTF-8", "UTF-8", arena, NULL);
        return fail(error, ACCY_ERR_FILE, "%s%s", foreign ? "it is not UTF-8, so may need --encoding; " : "",
                    error->message);
    }
    struct walk walk = {table, table->body};
    for (struct cell cell; next_value(&walk, &cell) && !walk.cursor.open_quote; table->values++) {
        TRY(table->rows < walk.rows ? check_row(&walk, error) : ACCY_OK);
        table->rows = walk.rows;
        table->missing += is_missing(cell, options);
    }
    if (walk.cursor.open_quote)
        return fail(error, ACCY_ERR_FILE, "line %" PRIu64 ": a quote is not closed", walk.cursor.open_quote);
    table->has_more =
        walk.passed_text || table->body.at != top || table->body.end != end ||
        (table->takes != LINES_AS_ROWS && table->width > 1 && (table->takes == ONE_COLUMN || walk.rows > 1));
    return ACCY_OK;
}
