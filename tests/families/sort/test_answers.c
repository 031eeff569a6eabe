/* Inputs that other GPU sorts have got wrong, with the answers written out: test_sort_answers [thorough].
 *
 * Each also runs with every element repeated until the row takes the radix sort. Repeats tie, so a stable
 * sort gives the same answer with every index repeated in turn. */
#include "sorting.h"

#include <math.h>
#include <stdlib.h>

static bool thorough;

/* Lists hold numbers, "null", and ranges of integers such as 9:0, both ends included. */
struct answer {
    const char *name;
    accy_key keys[SORTING_KEYS];
    const char *inputs[SORTING_KEYS], *order;
};

#define PROBE "1 -nan -0 0 nan -inf 1 inf"
#define FLOAT_ORDER(order, is_descending) \
    { \
        { .type = ACCY_F32, .descending = (is_descending), .float_order = (order) } \
    }

static accy_val itself(accy_builder *b, const accy_val *args, void *user) {
    (void)b, (void)user;
    return args[0];
}
#define THROUGH_A_FUNCTION(narrow) \
    {{.type = (narrow), .float_order = ACCY_TOTAL_ORDER, .function = {itself}}}, {"1 -nan nan 0 -2"}, \
        "1 4 3 0 2"

static const struct answer answers[] = {
    {"a function keeps the sign of an f16 NaN", THROUGH_A_FUNCTION(ACCY_F16)},
    {"a function keeps the sign of a bf16 NaN", THROUGH_A_FUNCTION(ACCY_BF16)},
    {"a function keeps the sign of an e4m3 NaN", THROUGH_A_FUNCTION(ACCY_F8E4M3)},
    {"a function keeps the sign of an e5m2 NaN", THROUGH_A_FUNCTION(ACCY_F8E5M2)},
    {"e4m3 has numbers where infinity would be",
     {{.type = ACCY_F8E4M3}},
     {"448 nan 256 -448 0.25"},
     "3 4 2 0 1"},
    {"a negative NaN is last at every length",
     {{.type = ACCY_F32}},
     {"-nan -nan -nan -nan -nan -nan 6:128"},
     "6:128 0:5"},
    {"a NaN does not split the data", {{.type = ACCY_F32}}, {"7 0 nan 5 9"}, "1 3 0 4 2"},
    {"plus zero ties with minus zero", {{.type = ACCY_F32}}, {"0 -0"}, "0 1"},
    {"minus zero ties with plus zero", {{.type = ACCY_F64}}, {"-0 0"}, "0 1"},
    {"ties keep their order", {{.type = ACCY_I32}}, {"4 6 9 9 6 4"}, "0 5 1 4 2 3"},
    {"descending ties keep their order", {{.type = ACCY_I32, .descending = 1}}, {"2 5 2 5"}, "1 3 0 2"},
    {"the greatest key is not padding", {{.type = ACCY_I32}}, {"5 2147483647 7"}, "0 2 1"},
    {"a length need not be a power of two", {{.type = ACCY_I32}}, {"30 10 50 20 40"}, "1 3 0 4 2"},
    {"a row may outnumber a block's threads", {{.type = ACCY_I32}}, {"1024:0"}, "1024:0"},
    {"a row may outgrow shared memory", {{.type = ACCY_I32}}, {"31999:0"}, "31999:0"},
    {"an empty bit range changes nothing", {{.type = ACCY_U32, .has_bits = 1}}, {"3 1 2"}, "0 1 2"},
    {"only the bits in range count", {{.type = ACCY_I64, .has_bits = 1, .end_bit = 2}}, {"0 1 -1"}, "0 1 2"},
    {"nulls stay last when descending",
     {{.type = ACCY_I32, .descending = 1, .nulls = ACCY_NULLS_LAST}},
     {"3 null 9 null 1"},
     "2 0 4 1 3"},
    {"a null is not a NaN",
     {{.type = ACCY_F32, .nulls = ACCY_NULLS_FIRST}},
     {"nan null -inf null"},
     "1 3 2 0"},
    {"ORDER BY a DESC, b NULLS LAST",
     {{.type = ACCY_I64, .descending = 1}, {.type = ACCY_F64, .nulls = ACCY_NULLS_LAST}},
     {"5 7 5 7 7", "null 2 1 null -1"},
     "4 1 3 2 0"},
    {"the default order", FLOAT_ORDER(ACCY_NAN_GREATEST, 0), {PROBE}, "5 2 3 0 6 7 1 4"},
    {"the default order, descending", FLOAT_ORDER(ACCY_NAN_GREATEST, 1), {PROBE}, "1 4 7 0 6 2 3 5"},
    {"NumPy's order, descending", FLOAT_ORDER(ACCY_NAN_LAST, 1), {PROBE}, "7 0 6 2 3 5 1 4"},
    {"CUB's order", FLOAT_ORDER(ACCY_NAN_BY_SIGN, 0), {PROBE}, "1 5 2 3 0 6 7 4"},
    {"the total order, descending", FLOAT_ORDER(ACCY_TOTAL_ORDER, 1), {PROBE}, "4 7 0 6 3 2 5 1"},
};

enum { LONGEST_LIST = 32000 };

struct list {
    uint32_t count;
    double numbers[LONGEST_LIST];
    bool null[LONGEST_LIST];
};

static void parse(const char *text, struct list *list) {
    for (list->count = 0; *text; text += strspn(text, " ")) {
        char *end = NULL;
        double number = strtod(text, &end);
        bool null = end == text;
        int64_t reach = *end == ':' ? (int64_t)(strtod(end + 1, NULL) - number) : 0;
        for (int64_t i = 0; i <= llabs(reach); i++) {
            list->null[list->count] = null;
            list->numbers[list->count++] = i ? number + (double)(reach < 0 ? -i : i) : number;
        }
        text += strcspn(text, " ");
    }
}

static void write_key(struct sorting *s, uint32_t key, const char *text, uint64_t repeats) {
    static struct list list;
    parse(text, &list);
    accy_type type = s->problem->keys[key].type;
    memset(s->validity[key]->host, 0, s->validity[key]->bytes);
    for (uint64_t i = 0; i < s->in[key]->bytes / accy_type_size(type); i++) {
        uint64_t at = i / repeats % list.count;
        double number = list.numbers[at];
        uint64_t nan_sign = isnan(number) && signbit(number) ? value_mask(type) / 2 + 1 : 0;
        if (list.null[at]) /* it keeps its random bits */
            continue;
        set_element_bits(s->in[key]->host, type, i, double_to_bits(type, number) | nan_sign);
        s->validity[key]->host[i / 8] |= 1 << i % 8;
    }
}

/* On `rows` equal rows, each of at least `least` elements. */
static void check_answer(const struct answer *answer, const char *structure, uint64_t least, uint64_t rows) {
    static struct list order;
    parse(answer->order, &order);
    uint64_t repeats = ceil_div(least, order.count), n = repeats * order.count;
    accy_key keys[] = {answer->keys[0], answer->keys[1]};
    keys[0].size = keys[1].size = sizeof *keys;
    struct sorting s;
    sorting_begin(&s, context,
                  ACCY_STRUCT(accy_problem, .keys = keys, .key_count = answer->inputs[1] ? 2 : 1,
                              .value_bytes = 4, .index_type = ACCY_I32,
                              .layout = rows > 1 ? ACCY_ROWS : ACCY_FLAT, .structure = structure),
                  n, rows);
    for (uint32_t key = 0; key < s.problem->key_count; key++)
        write_key(&s, key, answer->inputs[key], repeats);
    sorting_run(&s);
    for (uint64_t i = 0; i < rows * n; i++)
        sorting_expect(&s, i - i % n, i % n,
                       (uint64_t)order.numbers[i % n / repeats] * repeats + i % repeats);
    sorting_compare(&s);
    sorting_end(&s);
}

static void has_its_answer_at_every_size(void **state) {
    check_answer(*state, NULL, 1, 1);
    check_answer(*state, NULL, PAST_ON_CHIP, 1);
    if (thorough)
        check_answer(*state, NULL, 1000000, 1);
    else
        check_answer(*state, AS_IF_LARGE, PAST_ON_CHIP, 1);
}

static void rows_may_outnumber_a_grid_dimension(void **state) {
    (void)state;
    const struct answer answer = {NULL, {{.type = ACCY_U8}}, {"2 0 1"}, "1 2 0"};
    check_answer(&answer, NULL, 1, 70000);
    check_answer(&answer, AS_IF_LARGE, PAST_ON_CHIP, 3);
    if (thorough)
        check_answer(&answer, "onesweep,threads=256,items=1", 1, 70000);
}

static void check_gaps(const char *structure, int64_t repeats) {
    static const uint32_t keys[] = {3, 1, 8, 8, 9, 4};
    static const int64_t begins[] = {0, 2, 4}, ends[] = {2, 2, 6};
    struct sorting s;
    sorting_begin(&s, context,
                  ACCY_STRUCT(accy_problem, .keys = ACCY_STRUCT(accy_key, .type = ACCY_U32),
                              .index_type = ACCY_I32, .layout = ACCY_SEGMENTS, .structure = structure),
                  COUNT(keys) * repeats, COUNT(begins));
    for (uint64_t i = 0; i < s.args.n; i++)
        set_element_bits(s.in[0]->host, ACCY_U32, i, keys[i / repeats]);
    for (size_t i = 0; i < COUNT(begins); i++)
        sorting_set_segment(&s, i, begins[i] * repeats, ends[i] * repeats);
    sorting_run(&s);
    for (int64_t i = 0; i < 2 * repeats; i++) { /* both pairs change places */
        sorting_expect(&s, 0, i, (i + repeats) % (2 * repeats));
        sorting_expect(&s, 4 * repeats, i, (i + repeats) % (2 * repeats));
    }
    sorting_compare(&s);
    sorting_end(&s);
}

static void gaps_between_segments_are_not_written(void **state) {
    (void)state;
    check_gaps(NULL, 1);
    check_gaps(NULL, thorough ? PAST_SMALL : PAST_ON_CHIP);
    check_gaps("multi_key", 1);
}

/* A GPU picks its own order on each run. */
static void order_of_blocks_does_not_matter(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < (thorough ? 16 : 3); seed++) {
        accy_context *seeded = NULL;
        assert_ok(accy_context_create(
            ACCY_STRUCT(accy_context_options, .device = context->device->info.device, .oracle_seed = seed),
            &seeded, &error));
        struct sort_case c = {{.structure = seed % 2 ? NULL : AS_IF_LARGE}, {{.type = ACCY_F32}}, .n = 65665};
        assert_ok(sort_case_run(seeded, &c, &error));
        accy_context_destroy(seeded);
    }
}

int main(int argc, char **argv) {
    thorough = argc > 1 && same_text(argv[1], "thorough");
    struct CMUnitTest tests[COUNT(answers) + 3] = {[COUNT(answers)] =
                                                       cmocka_unit_test(rows_may_outnumber_a_grid_dimension),
                                                   cmocka_unit_test(gaps_between_segments_are_not_written),
                                                   cmocka_unit_test(order_of_blocks_does_not_matter)};
    for (size_t i = 0; i < COUNT(answers); i++)
        tests[i] = (struct CMUnitTest){answers[i].name, has_its_answer_at_every_size,
                                       .initial_state = (void *)&answers[i]};
    return RUN_ON_DEVICE(tests);
}
