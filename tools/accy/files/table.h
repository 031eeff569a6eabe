/* Text as a table: its encoding, its cells, and which of them hold the wanted numbers. */
#ifndef ACCY_TABLE_H
#define ACCY_TABLE_H

#include "accy/files/number.h"

/* ---- encoding.c ---- */

/* Drops a byte-order mark, turns UTF-16 and UTF-32 into UTF-8, and refuses what is not text. */
accy_status decode_text(struct bytes *text, struct arena *arena, accy_error *error);

/* Text for a message: cut short, and without control characters. */
struct excerpt {
    char text[64];
};
struct excerpt excerpt_of(struct bytes text);

/* ---- cells.c ---- */

enum { BLANKS = ' ', WHOLE_LINES = '\n' }; /* as separators */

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
    uint64_t cells;
    uint64_t lead;      /* the empty cells before the first that is not */
    uint64_t reach;     /* the cells up to the last that is not empty */
    struct cell wanted; /* empty if the record is too short */
};

/* False once the record has ended. */
bool next_cell(struct cursor *cursor, struct cell *cell);
/* Skips blank records, and keeps cell number `wanted`. False at the end of the text. */
bool next_record(struct cursor *cursor, uint64_t wanted, struct record *record);
void skip_line(struct cursor *cursor);
/* With either decimal mark. */
bool is_number(struct cell cell);
bool is_missing(struct cell cell, const struct read_options *options);
/* Whether it starts with a lone '#'. */
bool has_comment_mark(const struct record *record);

/* ---- separator.c ---- */

/* Guesses are made from this many records. */
enum { SAMPLE_RECORDS = 1000 };

/* How the first records split. Those that hold a number speak for all, so that titles have no say. */
struct sample {
    char separator;
    bool has_numbers;
    uint64_t cells, reach; /* the commonest of each */
    uint32_t agreeing;     /* the records with that many cells */
    uint32_t numeric;      /* the records that hold nothing but numbers */
    uint64_t least_lead, longest_reach;
};
struct sample take_sample(struct cursor cursor, char separator);
/* Takes the separator from the options, from a first line that names it, or from the look of the text. */
struct sample find_separator(struct cursor *cursor, const struct read_options *options);

/* ---- layout.c ---- */

struct table {
    struct cursor body;
    enum { ONE_COLUMN, ALL_CELLS, LINES_AS_ROWS } takes;
    uint64_t column;
    uint64_t width; /* the cells of a record; 0 if they may vary */
};
accy_status find_table(struct bytes text, const struct read_options *options, struct table *table,
                       accy_error *error);

#endif
