/* Text as a table: its encoding, its cells, its layout and its rows. */
#ifndef ACCY_TABLE_H
#define ACCY_TABLE_H

#include "accy/files/number.h"

#include <inttypes.h>

/* ---- encoding.c ---- */

accy_status transcode(struct bytes *text, const char *from, const char *to, struct arena *arena,
                      accy_error *error);
/* Gives UTF-8, and refuses what is not text. A byte-order mark stays, and overrules `encoding`. With neither,
 * the bytes stay as they are, since numbers are the same in most encodings. */
accy_status decode_text(struct bytes *text, const char **encoding, struct arena *arena, accy_error *error);

/* Text for a message: escaped, and cut short. */
#define EXCERPT(bytes) cli_escape((bytes).data, (bytes).size, (char[64]){""}, 64)

/* ---- cells.c ---- */

struct cursor {
    const char *at, *end;
    char separator;
    uint64_t line;
    bool record_ended;
    uint64_t open_quote; /* the line of the first quote that was not closed */
};

struct cell {
    struct bytes text; /* without its quotes and the spaces around it */
    bool quoted;
};

/* A line, or several where a quoted cell spans them. */
struct record {
    struct cursor start;
    const char *next; /* past its line end */
    uint64_t cells;
    uint64_t lead;             /* the empty cells before the first that is not */
    uint64_t reach;            /* the cells up to the last that is not empty; 0 in a blank record */
    struct cell first, wanted; /* the first that is not empty, and the one asked for, if it is there */
};

#define line_error(record, error, format, ...) \
    fail(error, ACCY_ERR_FILE, "line %" PRIu64 ": " format, (record)->start.line, __VA_ARGS__)

/* False once the record has ended. */
bool next_cell(struct cursor *cursor, struct cell *cell);
/* Keeps cell number `wanted`. False at the end of the text. */
bool next_record(struct cursor *cursor, uint64_t wanted, struct record *record);
void skip_line(struct cursor *cursor);
bool holds_any(struct cell cell, const char *characters);
/* With either decimal mark. */
bool is_number(struct cell cell);
bool is_missing(struct cell cell, const struct read_options *options);
bool is_placeholder(struct cell cell); /* such as NA, which programs write for a value that they lack */
/* Whether it starts with a lone '#'. */
bool has_comment_mark(const struct record *record);

/* ---- layout.c ---- */

enum { SAMPLE_RECORDS = 1000 }; /* in which the separator and the header show */

struct table {
    const struct read_options *options;
    struct bytes text;    /* the whole file, decoded */
    const char *encoding; /* of the file; NULL if it was not decoded */
    struct cursor body;
    enum { ONE_COLUMN, ALL_CELLS, LINES_AS_ROWS } takes;
    uint64_t column;
    uint64_t least, width;    /* the cells of a row; any number will do if `least` is 0 */
    bool has_header, guessed; /* guessed: no option or line named the separator */
    bool has_more;            /* than the cells that it takes */
    uint64_t rows, values, missing;
};
accy_status find_layout(struct table *table, accy_error *error);

/* ---- rows.c ---- */

accy_status open_table(struct bytes bytes, const struct read_options *options, struct arena *arena,
                       struct table *table, accy_error *error);

/* Visits the cells that a table takes. Start it as {table, table->body}. */
struct walk {
    const struct table *table;
    struct cursor cursor, cells;
    struct record row;
    uint64_t cells_left, rows;
    uint64_t blank_line; /* of a row, since the one before this, that may be a null or may be spacing */
    bool passed_text;
};
bool next_value(struct walk *walk, struct cell *cell);

/* ---- text.c ---- */

accy_status read_numbers(const struct table *table, struct arena *arena, struct ndarray *array,
                         accy_error *error);

#endif
