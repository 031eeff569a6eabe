/* For `accy sort --by`: a table's columns as keys, and its rows in their new order. */
#include "accy/files/table.h"
#include "accy/job.h"

#include <ctype.h>

static struct read_options options;
static struct table table; /* as it was read for the last key */

/* With any sign of currency, percent sign or bracket around it. */
static bool looks_numeric(struct cell cell) {
    while (cell.text.size && !isalnum((unsigned char)*cell.text.data))
        cell.text.data++, cell.text.size--;
    while (cell.text.size && !isalnum((unsigned char)cell.text.data[cell.text.size - 1]))
        cell.text.size--;
    return is_number(cell);
}

/* A few words among numbers are an error, since as text 10 would come before 9. */
static bool is_mostly_text(void) {
    struct walk walk = {&table, table.body};
    uint64_t words = 0, numbers = 0;
    for (struct cell cell; next_value(&walk, &cell);)
        if (!is_missing(cell, &options) && !is_placeholder(cell))
            *(looks_numeric(cell) ? &numbers : &words) += 1;
    return words > numbers;
}

/* In Arrow's layout, with the bytes right after the offsets. */
static accy_status read_strings(struct arena *arena, struct ndarray *array, accy_error *error) {
    struct walk walk = {&table, table.body};
    uint64_t *offsets = arena_alloc(arena, (table.values + 1) * sizeof *offsets + table.text.size), size = 0;
    if (!offsets)
        return out_of_memory(error);
    char *bytes = (char *)(offsets + table.values + 1);
    *array = (struct ndarray){ACCY_LARGE_STRING, .rank = 1, .shape = {table.values}, .data = offsets};
    TRY(table.missing ? ndarray_allow_nulls(array, arena, error) : ACCY_OK);
    for (struct cell cell; next_value(&walk, &cell); offsets[walk.rows] = size) {
        if (is_missing(cell, &options))
            ndarray_mark(array, walk.rows - 1, false);
        for (size_t i = 0; i < cell.text.size; i += 1 + (cell.quoted && cell.text.data[i] == '"'))
            bytes[size++] = cell.text.data[i];
    }
    return ACCY_OK;
}

void add_string_bytes(accy_column *column, uint64_t count) {
    const uint64_t *offsets = column->in;
    column->bytes = (const uint8_t *)(offsets + count + 1), column->byte_count = offsets[count];
}

accy_status read_table_key(struct bytes bytes, const struct read_options *given, struct arena *arena,
                           struct ndarray *array, accy_error *error) {
    if (is_npy(bytes))
        return fail(error, ACCY_ERR_FILE, "it is a .npy file, and --by orders rows of text");
    options = *given;
    options.column_flag = "--by", options.whole = false; /* The output holds all that the table does. */
    TRY(open_table(bytes, &options, arena, &table, error));
    if (options.is_text || (options.may_be_text && is_mostly_text()))
        return read_strings(arena, array, error);
    if (!read_numbers(&table, arena, array, error))
        return ACCY_OK;
    return fail(error, ACCY_ERR_FILE, "%s; --type text orders the column as text", error->message);
}

accy_status write_table(FILE *stream, const uint64_t *order, struct arena *arena, accy_error *error) {
    struct walk walk = {&table, table.body};
    struct bytes *rows = arena_alloc(arena, (table.rows + 1) * sizeof *rows);
    char *sorted = arena_alloc(arena, table.text.size + 1), *out = sorted;
    if (!rows || !sorted)
        return out_of_memory(error);
    /* A line end belongs to its place, since the last row may have none. */
    for (struct cell cell; next_value(&walk, &cell);) {
        const char *first = walk.row.start.at, *end = walk.row.next;
        end -= end > first && end[-1] == '\n';
        end -= end > first && end[-1] == '\r';
        rows[walk.rows - 1] = (struct bytes){first, (size_t)(end - first)};
    }
    const char *at = table.text.data;
    for (uint64_t i = 0; i < table.rows; at = rows[i].data + rows[i].size, i++) {
        out = (char *)memcpy(out, at, (size_t)(rows[i].data - at)) + (rows[i].data - at);
        out = (char *)memcpy(out, rows[order[i]].data, rows[order[i]].size) + rows[order[i]].size;
    }
    memcpy(out, at, table.text.size - (size_t)(out - sorted));
    struct bytes text = {sorted, table.text.size};
    TRY(table.encoding ? transcode(&text, "UTF-8", table.encoding, arena, error) : ACCY_OK);
    (void)fwrite(text.data, 1, text.size, stream);
    return ACCY_OK;
}
