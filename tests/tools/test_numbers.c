/* Numbers to text and back, against the C library. */
#include "accy/files/number.h"
#include "support.h"

#include <math.h>
#include <stdlib.h>

struct printed {
    char text[NUMBER_TEXT + 1];
};

static struct printed printed(accy_type type, uint64_t bits) {
    struct printed result = {""};
    (void)format_number(type, bits, result.text);
    return result;
}

static bool reads_as(const char *text, accy_type type, uint64_t bits) {
    struct number number;
    uint64_t got = 0;
    return parse_number((struct bytes){text, strlen(text)}, DECIMAL_POINT, &number) &&
           number_bits(&number, type, &got) && got == bits;
}

static int significant_digits(const char *text) {
    int count = 0, zeros = 0;
    for (; *text && *text != 'e'; text++) {
        if (*text == '0')
            zeros += count > 0;
        else if (is_digit(*text))
            count += zeros + 1, zeros = 0;
    }
    return count;
}

static void assert_shortest(accy_type type, uint64_t bits) {
    double value = bits_to_double(type, bits);
    struct printed ours = printed(type, bits);
    if (isnan(value)) {
        assert_non_null(strstr(ours.text, "nan"));
        return;
    }
    if (!reads_as(ours.text, type, bits))
        fail_msg("%s does not read back as %s %#llx", ours.text, accy_type_name(type),
                 (unsigned long long)bits);
    if (type == ACCY_F64 || type == ACCY_F32)
        assert_true((type == ACCY_F64 ? strtod(ours.text, NULL) : strtof(ours.text, NULL)) == value);
    char shorter[64];
    int digits = significant_digits(ours.text);
    (void)snprintf(shorter, sizeof shorter, "%.*e", digits - 2, value);
    if (digits > 1 && reads_as(shorter, type, bits))
        fail_msg("%s is shorter than %s", shorter, ours.text);
}

static void floats_print_in_the_fewest_digits(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (uint64_t bits = 0; bits < 1 << 15; bits++) {
        assert_shortest(ACCY_F16, bits);
        assert_shortest(ACCY_BF16, bits | 1 << 15);
        assert_shortest(ACCY_F32, (uint32_t)random_next(&seed));
        assert_shortest(ACCY_F64, random_next(&seed));
    }
    for (uint64_t exponent = 1; exponent < 2048; exponent++) {
        assert_shortest(ACCY_F64, exponent << 52);
        assert_shortest(ACCY_F64, (exponent << 52) - 1);
        assert_shortest(ACCY_F32, exponent % 256 << 23);
    }
}

static void floats_print_as_people_write_them(void **state) {
    (void)state;
    static const char *const texts[] = {
        "0.1",   "100",    "-0",      "0.0001", "1e-05", "1234567890123456",
        "1e+16", "5e-324", "123.456", "1e+23",  "-inf",  "1.7976931348623157e+308"};
    for (size_t i = 0; i < COUNT(texts); i++)
        assert_string_equal(printed(ACCY_F64, float_bits(ACCY_F64, strtod(texts[i], NULL))).text, texts[i]);
}

/* 2^53 + 1 lies halfway between two doubles, so any later digit decides. */
static void a_far_digit_breaks_a_tie(void **state) {
    (void)state;
    char text[2 * MAX_DIGITS];
    (void)snprintf(text, sizeof text, "9007199254740993.%0*d", MAX_DIGITS + 100, 0);
    assert_true(reads_as(text, ACCY_F64, float_bits(ACCY_F64, 0x1p53)));
    text[strlen(text) - 1] = '1';
    assert_true(reads_as(text, ACCY_F64, float_bits(ACCY_F64, 0x1p53 + 2)));
}

/* Each lies so near a tie in its type that the nearest double is the tie. */
static void numbers_round_once(void **state) {
    (void)state;
    uint64_t bits = 0;
    assert_true(reads_as("1.00048828125000000000001", ACCY_F16, 0x3c01));
    assert_true(reads_as("1.00146484374999999999999", ACCY_F16, 0x3c01));
    assert_true(reads_as("1.00048828125", ACCY_F16, 0x3c00));
    assert_true(reads_as("-1.00390625000000000000001", ACCY_BF16, 0xbf81));
    assert_true(convert_bits(ACCY_U64, (UINT64_C(0x101) << 55) + 1, ACCY_BF16, &bits));
    assert_int_equal(bits, 0x5f01);
    assert_true(convert_bits(ACCY_I64, -((UINT64_C(0x1000001) << 29) + 1), ACCY_F32, &bits));
    assert_int_equal(bits, 0xda000001);
    assert_true(convert_bits(ACCY_I64, (UINT64_C(0x1000001) << 29) - 1, ACCY_F32, &bits));
    assert_int_equal(bits, 0x5a000000);
}

static void integers_keep_their_extremes(void **state) {
    (void)state;
    for (accy_type type = ACCY_U8; type <= ACCY_I64; type++) {
        uint64_t mask = value_mask(type), extremes[] = {0, 1, mask / 2, mask / 2 + 1, mask};
        for (size_t i = 0; i < COUNT(extremes); i++)
            assert_true(reads_as(printed(type, extremes[i]).text, type, extremes[i]));
    }
    assert_string_equal(printed(ACCY_I8, 0x80).text, "-128");
    assert_false(reads_as("128", ACCY_I8, 0x80));
    assert_false(reads_as("-129", ACCY_I8, 0x7f));
    assert_false(reads_as("18446744073709551616", ACCY_U64, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_print_in_the_fewest_digits),
        cmocka_unit_test(floats_print_as_people_write_them),
        cmocka_unit_test(a_far_digit_breaks_a_tie),
        cmocka_unit_test(numbers_round_once),
        cmocka_unit_test(integers_keep_their_extremes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
