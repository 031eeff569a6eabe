/* Arrays of numbers, and the files that hold them: NumPy's .npy, plain numbers and CSV. */
#ifndef ACCY_FILES_H
#define ACCY_FILES_H

#include "check/check.h"
#include "cli/cli.h"

enum { MAX_RANK = 64 };

/* In C order and the host's byte order. */
struct ndarray {
    accy_type type;
    bool is_bool;      /* u8 that holds 0 and 1, and is written back as bool */
    bool type_guessed; /* it was text, and no type was asked for */
    uint32_t rank;     /* 0 only for a result that is one number */
    uint64_t shape[MAX_RANK];
    void *data;
    uint8_t *validity; /* a bit for each value, 0 for a null; NULL if all are there */
};

/* The elements in all, and the product of all axes but the last. Both saturate. */
uint64_t ndarray_count(const struct ndarray *array);
uint64_t ndarray_rows(const struct ndarray *array);
static inline uint64_t ndarray_width(const struct ndarray *array) {
    return array->rank ? array->shape[array->rank - 1] : 1;
}
static inline bool ndarray_has(const struct ndarray *array, uint64_t index) {
    return !array->validity || array->validity[index / 8] >> index % 8 & 1;
}
static inline void ndarray_mark(const struct ndarray *array, uint64_t index, bool there) {
    array->validity[index / 8] ^= (ndarray_has(array, index) != there) << index % 8;
}
/* Gives it a validity in which all are there. */
accy_status ndarray_allow_nulls(struct ndarray *array, struct arena *arena, accy_error *error);
void ndarray_flatten(struct ndarray *array);
/* Gives it zeroed data for its type and shape. */
accy_status ndarray_allocate(struct ndarray *array, struct arena *arena, accy_error *error);
/* Floats round unless it is `exact`; any other change of a value is an error, which leaves the array as it
 * was. */
accy_status ndarray_convert(struct ndarray *array, accy_type type, bool exact, struct arena *arena,
                            accy_error *error);

struct bytes {
    const char *data;
    size_t size;
};

enum decimal_mark { DECIMAL_AUTO, DECIMAL_POINT, DECIMAL_COMMA };

enum { BLANKS = ' ', WHOLE_LINES = '\n' }; /* as separators; BLANKS is any run of spaces and tabs */
enum doubtful_rows { REFUSE, SKIP, KEEP };

/* A zero field leaves the choice to the reader, which refuses a file that has two readings. */
struct read_options {
    const char *name; /* of the file, for notes */
    accy_type type;
    const char *column; /* a name, or a number from 1 */
    bool flat;          /* every value, as one list */
    bool rows;          /* each line of text is a row */
    const char *encoding;
    char separator;
    enum decimal_mark decimal;
    bool header, no_header;
    uint64_t skip, skip_last; /* lines of text */
    const char *missing;      /* a word that stands for an empty cell */
    bool ragged;              /* a short row lacks its last cells */
    enum doubtful_rows blank_rows, totals;
    bool may_be_text; /* the column, so that a word at its top is no sign of a header */
    bool is_text;
    bool whole; /* the file will be replaced, so the array must hold all of it */
    /* What messages call the options that give the type and the column. Without them, it is a plain list. */
    const char *type_flag, *column_flag;
};

#define would_lose(error, what) \
    fail(error, ACCY_ERR_FILE, "an output would replace it, and lose %s; name another file", what)

typedef accy_status file_reader(struct bytes bytes, const struct read_options *options, struct arena *arena,
                                struct ndarray *array, accy_error *error);
file_reader read_npy, read_text;
/* "-" is standard input. A NULL reader is chosen by the format. Messages start with the file's name. Each
 * file is read once, and its bytes are kept until they are released. */
accy_status read_file(const char *path, file_reader *reader, struct read_options options, struct arena *arena,
                      struct ndarray *array, accy_error *error);
void release_files(void);

struct stretch {
    uint64_t first, end;
};
bool names_npy(const char *path);
/* In the format that the name's ending asks for; .npy has no nulls. With `lines`, text holds those elements
 * of each row. */
void write_file(FILE *stream, const char *path, const struct ndarray *array, const struct stretch *lines);

bool is_npy(struct bytes bytes);
void write_npy(FILE *stream, const struct ndarray *array);
/* One value to a line, or with two or more axes one row to a line. */
void write_text(FILE *stream, const struct ndarray *array, char separator, const struct stretch *lines);

#endif
