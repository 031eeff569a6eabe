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
    uint8_t *validity; /* with read_options.nulls: a bit for each value, or NULL if all are there */
};

/* The elements in all, and the product of all axes but the last. Both saturate. */
uint64_t ndarray_count(const struct ndarray *array);
uint64_t ndarray_rows(const struct ndarray *array);
static inline uint64_t ndarray_width(const struct ndarray *array) {
    return array->rank ? array->shape[array->rank - 1] : 1;
}
void ndarray_flatten(struct ndarray *array);
/* Gives it zeroed data for its type and shape. */
accy_status ndarray_allocate(struct ndarray *array, struct arena *arena, accy_error *error);
/* Floats round; any other change of a value is an error, which leaves the array as it was. */
accy_status ndarray_convert(struct ndarray *array, accy_type type, struct arena *arena, accy_error *error);

struct bytes {
    const char *data;
    size_t size;
};

enum decimal_mark { DECIMAL_AUTO, DECIMAL_POINT, DECIMAL_COMMA };

/* A zero field leaves the choice to the reader. */
struct read_options {
    const char *name; /* of the file, for notes */
    accy_type type;
    const char *column; /* a name, or a number from 1 */
    bool flat;          /* every value, as one list */
    bool rows;          /* each line of text is a row */
    char separator;     /* ' ' is any run of spaces and tabs */
    enum decimal_mark decimal;
    uint64_t skip;       /* lines of text */
    const char *missing; /* a word that stands for an empty cell */
    bool nulls;          /* a missing value is marked in `validity`, instead of being NaN */
    /* What messages call the options that give the type and the column. */
    const char *type_flag, *column_flag;
};

/* "-" is standard input. Messages start with the file's name. */
accy_status read_file(const char *path, struct read_options options, struct arena *arena,
                      struct ndarray *array, accy_error *error);
/* In the format that the name's ending asks for. Text holds only the first lengths[i] of row i, if there are
 * `lengths`. */
void write_file(FILE *stream, const char *path, const struct ndarray *array, const uint64_t *lengths);

bool is_npy(struct bytes bytes);
accy_status read_npy(struct bytes bytes, const struct read_options *options, struct arena *arena,
                     struct ndarray *array, accy_error *error);
void write_npy(FILE *stream, const struct ndarray *array);

accy_status read_text(struct bytes bytes, const struct read_options *options, struct arena *arena,
                      struct ndarray *array, accy_error *error);
/* One value to a line, or with two or more axes one row to a line. */
void write_text(FILE *stream, const struct ndarray *array, char separator, const uint64_t *lengths);

#endif
