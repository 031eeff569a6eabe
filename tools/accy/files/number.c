#include "accy/files/number.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

static bool take(struct bytes *text, const char *word) {
    if (!text->size || *text->data != *word)
        return false;
    size_t length = strlen(word);
    if (length > text->size || memcmp(text->data, word, length))
        return false;
    text->data += length;
    text->size -= length;
    return true;
}

static bool take_sign(struct bytes *text) {
    return !take(text, "+") && (take(text, "-") || take(text, u8"\u2212"));
}

bool is_among(struct bytes text, const char *words) {
    for (const char *end = NULL; (end = strchr(words, '|')); words = end + 1)
        if ((size_t)(end - words) == text.size && !strncasecmp(words, text.data, text.size))
            return true;
    return false;
}

static size_t take_digits(struct bytes *text, struct number *number) {
    size_t taken = 0;
    for (; taken < text->size && is_digit(text->data[taken]); taken++) {
        char digit = text->data[taken];
        if (number->count == MAX_DIGITS) {
            number->digits[MAX_DIGITS - 1] |= digit != '0';
            number->exponent++;
        } else if (number->count || digit != '0') {
            number->digits[number->count++] = digit;
        }
    }
    text->data += taken;
    text->size -= taken;
    return taken;
}

static bool take_groups(struct bytes *text, const char *other_mark, struct number *number) {
    const char *const marks[] = {other_mark, " ", "'", u8"\u00a0", u8"\u2009", u8"\u202f", u8"\u2019"};
    for (size_t i = 0, before = text->size; i < COUNT(marks) && text->size == before; i++)
        while (take(text, marks[i])) {
            if (take_digits(text, number) != 3)
                return false;
        }
    return true;
}

static bool take_exponent(struct bytes *text, struct number *number) {
    bool negative = take_sign(text);
    size_t before = text->size;
    int64_t exponent = 0;
    for (; text->size && is_digit(*text->data); text->data++, text->size--)
        exponent = (int64_t)min_u64((uint64_t)(exponent * 10 + *text->data - '0'), UINT64_C(1) << 56);
    number->exponent += negative ? -exponent : exponent;
    number->is_integer = false;
    return text->size < before;
}

bool parse_number(struct bytes text, enum decimal_mark mark, struct number *number) {
    memset(number, 0, offsetof(struct number, digits));
    number->negative = take_sign(&text);
    number->kind = text.size < 3 || is_digit(*text.data) ? FINITE
                   : is_among(text, "nan|")              ? NOT_A_NUMBER
                   : is_among(text, "inf|infinity|")     ? INFINITE
                                                         : FINITE;
    if (number->kind != FINITE)
        return true;
    size_t digits = take_digits(&text, number);
    bool may_group = digits && digits <= 3 && digits == number->count;
    if (may_group && text.size && !take_groups(&text, mark == DECIMAL_COMMA ? "." : ",", number))
        return false;
    bool grouped = may_group && number->count > digits;
    number->is_integer = !take(&text, mark == DECIMAL_COMMA ? "," : ".");
    if (!number->is_integer) {
        size_t fraction = take_digits(&text, number);
        number->exponent -= (int64_t)fraction;
        digits += fraction;
    }
    if ((take(&text, "e") || take(&text, "E")) && (grouped || !take_exponent(&text, number)))
        return false;
    return digits && !text.size;
}

bool number_magnitude(const struct number *number, uint64_t *magnitude) {
    int64_t whole = number->count + number->exponent;
    *magnitude = 0;
    for (int64_t i = 0; number->count && (i < whole || i < number->count); i++) {
        uint64_t digit = i < number->count ? (uint64_t)(number->digits[i] - '0') : 0;
        if (i >= whole ? digit != 0
                       : __builtin_mul_overflow(*magnitude, 10, magnitude) ||
                             __builtin_add_overflow(*magnitude, digit, magnitude))
            return false;
    }
    return number->kind == FINITE;
}

static uint64_t sign_bit(accy_type type) {
    return value_mask(type) / 2 + 1;
}

static bool integer_bits(bool negative, uint64_t magnitude, accy_type type, uint64_t *bits) {
    *bits = (negative ? -magnitude : magnitude) & value_mask(type);
    if (type_in(type, SIGNED))
        return magnitude <= sign_bit(type) - !negative;
    return magnitude <= (negative ? 0 : value_mask(type));
}

uint64_t float_bits(accy_type type, double value) {
    uint64_t bits = 0;
    if (isnan(value)) /* The usual quiet NaN has the bits of 1.5 and of infinity. */
        return double_to_bits(type, copysign(1.5, value)) | double_to_bits(type, INFINITY);
    if (type != ACCY_F64)
        return double_to_bits(type, value);
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static bool round_to(accy_type type, double value, uint64_t *bits) {
    *bits = float_bits(type, value);
    return *bits != float_bits(type, copysign(INFINITY, value)) && (*bits & ~sign_bit(type));
}

static char *put_integer(char *text, bool negative, uint64_t magnitude) {
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (negative)
        *text++ = '-';
    memcpy(text, digits + first, sizeof digits - first);
    return text + sizeof digits - first;
}

/* Appends the exponent to the digits at [digits, end). With no decimal mark, the locale has no say. */
static double decimal_value(char *digits, char *end, int64_t exponent, accy_type type) {
    *end++ = 'e';
    *put_integer(end, exponent < 0, (uint64_t)llabs(exponent)) = '\0';
    if (!type_in(type, NARROW_FLOATS))
        return type == ACCY_F32 ? strtof(digits, NULL) : strtod(digits, NULL);
    /* Of the two doubles around it, the odd one is no tie, and rounds again as the decimal itself would. */
    (void)fesetround(FE_DOWNWARD);
    double below = strtod(digits, NULL);
    (void)fesetround(FE_UPWARD);
    double above = strtod(digits, NULL);
    (void)fesetround(FE_TONEAREST);
    return float_bits(ACCY_F64, below) & 1 ? below : above;
}

bool number_bits(struct number *number, accy_type type, uint64_t *bits) {
    uint64_t magnitude = 0;
    if (!is_float_type(type))
        return number_magnitude(number, &magnitude) && integer_bits(number->negative, magnitude, type, bits);
    double value = number->kind == NOT_A_NUMBER ? NAN
                   : number->kind == INFINITE   ? INFINITY
                                              : decimal_value(number->digits, number->digits + number->count,
                                                              number->exponent, type);
    return round_to(type, number->negative ? -value : value, bits) || !number->count;
}

static bool is_negative(accy_type type, uint64_t bits) {
    return (is_float_type(type) || type_in(type, SIGNED)) && (bits & sign_bit(type));
}

static uint64_t integer_magnitude(accy_type type, uint64_t bits) {
    return is_negative(type, bits) ? -bits & value_mask(type) : bits;
}

bool convert_bits(accy_type from, uint64_t bits, accy_type to, uint64_t *converted) {
    double value = bits_to_double(from, bits);
    if (from == to) {
        *converted = bits;
        return true;
    }
    if (!is_float_type(from) && to != ACCY_F64 && fabs(value) >= 0x1p53) {
        /* Cut to the digits of a double and made odd if that loses any, so that it rounds only once. */
        uint64_t magnitude = integer_magnitude(from, bits), low = low_bits(64 - DBL_MANT_DIG);
        value = copysign((double)((magnitude | ((magnitude & low) + low)) & ~low), value);
    }
    if (is_float_type(to))
        return round_to(to, value, converted) || isinf(value) || value == 0;
    if (!is_float_type(from))
        return integer_bits(is_negative(from, bits), integer_magnitude(from, bits), to, converted);
    return value == trunc(value) && fabs(value) < 0x1p64 &&
           integer_bits(value < 0, (uint64_t)fabs(value), to, converted);
}

/* digits * 10^exponent */
struct decimal {
    uint64_t digits;
    int exponent;
};

static bool reads_back(struct decimal decimal, accy_type type, uint64_t bits) {
    char text[2 * NUMBER_TEXT];
    char *end = put_integer(text, false, decimal.digits);
    return float_bits(type, decimal_value(text, end, decimal.exponent, type)) == bits;
}

/* For a positive, finite value. At each length only its two neighbours can read back, and the farther one
 * may do so alone, since the gap below a power of two is the narrower. */
static struct decimal shortest_decimal(accy_type type, uint64_t bits, double value) {
    enum { LONGEST = 19 };
    char text[2 * NUMBER_TEXT], *at = text;
    struct decimal full = {0};
    (void)snprintf(text, sizeof text, "%.*e", LONGEST - 1, value);
    for (; *at != 'e'; at++)
        full.digits = is_digit(*at) ? 10 * full.digits + (uint64_t)(*at - '0') : full.digits;
    full.exponent = (int)strtol(at + 1, NULL, 10) - (LONGEST - 1);

    /* Up to these lengths, a decimal that reads back is the only one, with its trailing zeros. */
    int length = type == ACCY_F64 && isnormal(value)          ? 15
                 : type == ACCY_F32 && isnormal((float)value) ? 6
                                                              : 1;
    uint64_t unit = 1;
    for (int i = length; i < LONGEST; i++)
        unit *= 10;
    for (; length < LONGEST; length++, unit /= 10) {
        uint64_t below = full.digits / unit;
        bool up = full.digits % unit + below % 2 > unit / 2;
        struct decimal nearer = {below + up, full.exponent + LONGEST - length};
        struct decimal farther = {below + !up, nearer.exponent};
        if (reads_back(nearer, type, bits))
            return nearer;
        if (!up && reads_back(farther, type, bits))
            return farther;
    }
    return full;
}

static char *put_decimal(char *text, struct decimal decimal) {
    char digits[NUMBER_TEXT];
    for (; decimal.digits % 10 == 0; decimal.digits /= 10)
        decimal.exponent++;
    int count = (int)(put_integer(digits, false, decimal.digits) - digits),
        leading = count + decimal.exponent - 1;
    bool scientific = leading < -4 || leading >= 16;
    int whole = scientific ? 1 : leading + 1;
    for (int i = whole > 0 ? 0 : whole - 1; i < count || i < whole; i++) {
        if (i == whole)
            *text++ = '.';
        *text++ = i >= 0 && i < count ? digits[i] : '0';
    }
    return scientific ? text + snprintf(text, sizeof "e+308", "e%+03d", leading) : text;
}

size_t format_number(accy_type type, uint64_t bits, char text[NUMBER_TEXT]) {
    bool negative = is_negative(type, bits);
    if (!is_float_type(type))
        return (size_t)(put_integer(text, negative, integer_magnitude(type, bits)) - text);
    uint64_t magnitude = bits & ~sign_bit(type);
    double value = bits_to_double(type, magnitude);
    *text = '-';
    char *end = isfinite(value) && value != 0
                    ? put_decimal(text + negative, shortest_decimal(type, magnitude, value))
                    : stpcpy(text + negative, isnan(value)   ? "nan"
                                              : isinf(value) ? "inf"
                                                             : "0");
    return (size_t)(end - text);
}
