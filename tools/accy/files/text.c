/* A table's cells as numbers, and numbers as text. One pass finds the decimal mark, one the type, and the
 * last converts. */
#include "accy/files/table.h"

#include <float.h>
#include <math.h>

/* ---- The decimal mark ---- */

/* The only mark with which the cell is a number; DECIMAL_AUTO if both or neither will do. */
static enum decimal_mark mark_shown(struct cell cell) {
    struct number number;
    bool point = parse_number(cell.text, DECIMAL_POINT, &number);
    bool comma = parse_number(cell.text, DECIMAL_COMMA, &number);
    return point == comma ? DECIMAL_AUTO : point ? DECIMAL_POINT : DECIMAL_COMMA;
}

/* 1,234 may have a decimal mark or a mark of thousands. So may 1.234 among semicolons, and 1.230 beside 250,
 * since what pads one number would pad the other. In a list of numbers, a comma may also separate them. */
static accy_status find_mark(const struct table *table, enum decimal_mark *mark, accy_error *error) {
    struct walk walk = {table, table->body};
    bool in_doubt = false, padded = false, bare = false;
    bool list = table->body.separator == BLANKS && !table->has_header && table->guessed && !*mark;
    for (struct cell cell; (!*mark || list) && next_value(&walk, &cell);) {
        bool marked = holds_any(cell, ",."), comma = marked && holds_any(cell, ",");
        if (comma && list && !cell.quoted)
            return line_error(&walk.row, error,
                              "a comma may separate '%s' or lie within it; give --separator or --decimal",
                              EXCERPT(cell.text));
        bare |= !bare && !marked && holds_any(cell, "123456789") && is_number(cell);
        if (*mark || !marked || (*mark = mark_shown(cell)) || !is_number(cell))
            continue;
        if (!in_doubt && !padded)
            (void)line_error(&walk.row, error, "the mark in '%s' may be decimal or may group thousands; %s",
                             EXCERPT(cell.text), "give --decimal point or --decimal comma");
        in_doubt |= comma || table->body.separator == ';';
        padded |= cell.text.data[cell.text.size - 1] == '0';
    }
    *mark = *mark || in_doubt || (padded && bare) ? *mark : DECIMAL_POINT;
    return *mark ? ACCY_OK : ACCY_ERR_FILE;
}

/* ---- The numbers ---- */

static accy_type guess_type(const struct table *table, enum decimal_mark mark) {
    struct walk walk = {table, table->body};
    struct number number;
    uint64_t magnitude = 0;
    bool negatives = false, past_i64 = false;
    for (struct cell cell; next_value(&walk, &cell);) {
        if (is_missing(cell, table->options) || !parse_number(cell.text, mark, &number))
            continue;
        if (!number.is_integer || !number_magnitude(&number, &magnitude) || (number.negative && !magnitude))
            return ACCY_F64;
        negatives |= number.negative;
        past_i64 |= magnitude > (uint64_t)INT64_MAX + number.negative;
    }
    return !past_i64 ? ACCY_I64 : negatives ? ACCY_F64 : ACCY_U64;
}

static bool rounds_an_integer(const struct number *number) {
    uint64_t magnitude = 0;
    return number->is_integer && (!number_magnitude(number, &magnitude) ||
                                  (magnitude && magnitude >> __builtin_ctzll(magnitude) >> DBL_MANT_DIG));
}

/* Whether the value gives back each digit of the cell, and so no zero that leads a code such as 00501. */
static bool keeps_digits(struct cell cell, const struct number *number, accy_type type, uint64_t bits) {
    char text[MAX_DIGITS + NUMBER_TEXT];
    if (cell.text.size > 1 && *cell.text.data == '0' && is_digit(cell.text.data[1]))
        return false;
    if (!number->count || !is_float_type(type))
        return true;
    (void)snprintf(text, sizeof text, "%#.*e", (int)number->count - 1, fabs(bits_to_double(type, bits)));
    text[1] = text[0];
    return !memcmp(text + 1, number->digits, number->count);
}

static accy_status convert_cell(const struct walk *walk, struct cell cell, enum decimal_mark mark,
                                const struct ndarray *array, uint64_t *bits, accy_error *error) {
    const struct read_options *options = walk->table->options;
    struct number number;
    if (!parse_number(cell.text, mark, &number))
        return line_error(&walk->row, error, "'%s' is not a number%s", EXCERPT(cell.text),
                          is_number(cell) ? " with the decimal mark of the others; --decimal sets the mark"
                          : walk->rows == 1 && !walk->table->has_header
                              ? "; --header or --skip passes it, and --missing names a word for a null"
                              : "; --missing names a word for a null, and --skip-last passes footnotes");
    if (array->type_guessed && array->type == ACCY_F64 && rounds_an_integer(&number))
        return line_error(&walk->row, error,
                          "no integer type holds all the values, and f64 would round %s; %s f64 allows that",
                          EXCERPT(cell.text), options->type_flag);
    if (!number_bits(&number, array->type, bits))
        return line_error(&walk->row, error, "%s does not fit %s", EXCERPT(cell.text),
                          accy_type_name(array->type));
    if (options->whole && !keeps_digits(cell, &number, array->type, *bits))
        return would_lose(error, "digits of its numbers, which --by would keep");
    return ACCY_OK;
}

/* ---- Totals that show by their value ---- */

struct sum {
    double value;
    uint64_t parts, first_lead;
    struct record last_row; /* with a value, if that may be a total so long as no other follows */
};

/* Too loose to go by alone, since it fits Sumatra too. */
static bool hints_at_total(struct cell label) {
    enum { LONGEST_STEM = 7 };
    static const char stems[] = u8"total|sum|somme|overall|Σ|∑|ТОГ|тог|сег|計|计|합계|";
    for (size_t at = 0; at < label.text.size; at++)
        for (size_t size = 2; size <= LONGEST_STEM && at + size <= label.text.size; size++)
            if (is_among((struct bytes){label.text.data + at, size}, stems))
                return true;
    return label.text.size > 4 && is_among((struct bytes){label.text.data, 4}, "all |alle|tot.|");
}

static accy_status refuse_total(const struct record *row, accy_error *error) {
    return line_error(row, error, "%s is the sum of the rows above; give %s", EXCERPT(row->wanted.text),
                      "--skip-last 1 if it ends the file, or --totals keep");
}

/* A few small numbers may add up by chance, so the row must also stand apart. */
static accy_status add_part(struct sum *sum, const struct walk *walk, double value, accy_error *error) {
    const struct record *row = &walk->row;
    bool adds_up = sum->parts > 1 && fabs(sum->value - value) < FLT_EPSILON * fabs(value);
    bool labelled = adds_up && !is_number(row->first), indented = row->lead > sum->first_lead;
    if (labelled ? hints_at_total(row->first) : adds_up && indented)
        return refuse_total(row, error);
    sum->last_row.cells = 0;
    if (adds_up && (walk->blank_line || indented || (labelled && sum->parts > 2)))
        sum->last_row = *row;
    sum->first_lead = sum->parts ? sum->first_lead : row->lead;
    sum->value += value, sum->parts += value != 0;
    return ACCY_OK;
}

accy_status read_numbers(const struct table *table, struct arena *arena, struct ndarray *array,
                         accy_error *error) {
    const struct read_options *options = table->options;
    enum decimal_mark mark = options->decimal;
    if (options->whole && table->has_more)
        return would_lose(error, "its header, comments or columns, which --by would keep");
    TRY(find_mark(table, &mark, error));
    *array = (struct ndarray){options->type ? options->type : guess_type(table, mark),
                              .type_guessed = !options->type, .rank = 1, .shape = {table->values}};
    if (table->takes == LINES_AS_ROWS)
        array->rank = 2, array->shape[0] = table->rows, array->shape[1] = table->width;
    TRY(ndarray_allocate(array, arena, error));
    TRY(table->missing ? ndarray_allow_nulls(array, arena, error) : ACCY_OK);
    struct walk walk = {table, table->body};
    struct cell cell;
    struct sum sum = {0};
    for (uint64_t i = 0; next_value(&walk, &cell); i++) {
        uint64_t bits = 0;
        if (is_missing(cell, options))
            ndarray_mark(array, i, false);
        else
            TRY(convert_cell(&walk, cell, mark, array, &bits, error));
        set_element_bits(array->data, array->type, i, bits);
        if (options->totals != KEEP && table->takes == ONE_COLUMN && ndarray_has(array, i))
            TRY(add_part(&sum, &walk, bits_to_double(array->type, bits), error));
    }
    return sum.last_row.cells ? refuse_total(&sum.last_row, error) : ACCY_OK;
}

accy_status read_text(struct bytes bytes, const struct read_options *options, struct arena *arena,
                      struct ndarray *array, accy_error *error) {
    struct table table;
    TRY(open_table(bytes, options, arena, &table, error));
    return read_numbers(&table, arena, array, error);
}

void write_text(FILE *stream, const struct ndarray *array, char separator, const struct stretch *lines) {
    char block[1 << 14], *at = block;
    uint64_t width = array->rank > 1 ? ndarray_width(array) : 1;
    uint64_t count = lines ? ndarray_rows(array) : ndarray_count(array) / max_u64(width, 1);
    for (uint64_t row = 0; row < count && !ferror(stream); row++) {
        struct stretch line = lines ? lines[row] : (struct stretch){row * width, (row + 1) * width};
        for (uint64_t i = line.first; i < max_u64(line.end, line.first + 1); i++) {
            if (i < line.end && ndarray_has(array, i))
                at += format_number(array->type, element_bits(array->data, array->type, i), at);
            else if (i < line.end && (width == 1 || separator == BLANKS))
                at = stpcpy(at, "\"\"");
            *at++ = i + 1 < line.end ? separator : '\n';
            if (block + sizeof block - at <= NUMBER_TEXT)
                (void)fwrite(block, 1, (size_t)(at - block), stream), at = block;
        }
    }
    (void)fwrite(block, 1, (size_t)(at - block), stream);
}
