/* Numbers as text and as the bits of a type. Nothing here depends on the locale. */
#ifndef ACCY_NUMBER_H
#define ACCY_NUMBER_H

#include "accy/files/files.h"

/* The digits after these cannot change how a double rounds, beyond being zero or not. */
enum { MAX_DIGITS = 800, NUMBER_TEXT = 32 };

struct number {
    enum { FINITE, INFINITE, NOT_A_NUMBER } kind;
    bool negative;
    bool is_integer; /* as written: no fraction and no exponent */
    uint32_t count;
    int64_t exponent;             /* the value is digits * 10^exponent */
    char digits[MAX_DIGITS + 32]; /* without leading zeros; with room for the exponent */
};

static inline bool is_float_type(accy_type type) {
    return type_in(type, FLOATS | NARROW_FLOATS);
}
static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}
static inline bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}
/* Whether the text is one of the words, each of which ends with '|', whatever its letter case. */
bool is_among(struct bytes text, const char *words);

/* Reads all of the text. The other mark, a space or an apostrophe may group thousands. */
bool parse_number(struct bytes text, enum decimal_mark mark, struct number *number);
/* False unless it is a whole number below 2^64 in size. */
bool number_magnitude(const struct number *number, uint64_t *magnitude);
uint64_t float_bits(accy_type type, double value);
/* These two round floats to nearest, and give false for a value that is outside the type, or that would
 * round to zero. */
bool number_bits(struct number *number, accy_type type, uint64_t *bits);
bool convert_bits(accy_type from, uint64_t bits, accy_type to, uint64_t *converted);

/* Gives the length, without ending the text. A float gets the fewest digits that read back as its bits. */
size_t format_number(accy_type type, uint64_t bits, char text[NUMBER_TEXT]);

#endif
