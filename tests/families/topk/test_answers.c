/* Inputs that other GPU top-ks have got wrong, with the answers written out: test_top_k_answers [thorough].
 *
 * Each runs in every structure, and grown in two ways that keep its answer: with a tail of keys that lose,
 * and with every element repeated, which repeats each index in turn. */
#include "selecting.h"

#include <malloc.h>
#include <math.h>

static bool thorough;

enum { MOST_ROWS = 2, LONGEST = 8 };
#define NULL_KEY 0.125

/* Between rows lies a key that would win. */
struct answer {
    const char *name;
    accy_key keys[SELECTING_KEYS];
    accy_layout layout;
    uint32_t flags;
    uint64_t k, lengths[MOST_ROWS];
    double inputs[SELECTING_KEYS][MOST_ROWS][LONGEST];
    int64_t indices[MOST_ROWS][LONGEST];
};

/* clang-format off */
#define LARGEST(type, ...) {sizeof(accy_key), type, .descending = 1, __VA_ARGS__}
#define FLAT_F32(k, n) {LARGEST(ACCY_F32)}, ACCY_FLAT, 0, k, {n}
#define PROBE(order) {LARGEST(ACCY_F32, .float_order = (order))}, ACCY_FLAT, 0, 7, {8}, \
    {{{1, -NAN, -0.0, 0, NAN, -INFINITY, 1, INFINITY}}}

static const struct answer answers[] = {
    {"of two that tie, k = 1 takes the first", FLAT_F32(1, 5), {{{1, 2, 7, 4, 7}}}, {{2}}},
    {"ties keep their order at k = 2", FLAT_F32(2, 5), {{{1, 2, 7, 4, 7}}}, {{2, 4}}},
    {"ties keep their order at k = n", FLAT_F32(5, 5), {{{1, 2, 7, 4, 7}}}, {{2, 4, 3, 1, 0}}},
    {"k = 0 writes nothing", FLAT_F32(0, 3), {{{1, 2, 3}}}},
    {"k need not be a power of two", FLAT_F32(3, 8), {{{3, 8, 1, 6, 0, 9, 2, 5}}}, {{5, 1, 3}}},
    {"infinities are keys like any other", FLAT_F32(3, 5),
     {{{2, -INFINITY, -INFINITY, -INFINITY, -INFINITY}}}, {{0, 1, 2}}},
    {"the default order", PROBE(ACCY_NAN_GREATEST), {{1, 4, 7, 0, 6, 2, 3}}},
    {"NaNs can be made to lose", PROBE(ACCY_NAN_LAST), {{7, 0, 6, 2, 3, 5, 1}}},
    {"the total order", PROBE(ACCY_TOTAL_ORDER), {{4, 7, 0, 6, 3, 2, 5}}},
    {"the worst key is not padding", {{sizeof(accy_key), ACCY_I32}}, ACCY_FLAT, 0, 3, {3},
     {{{5, INT32_MAX, 7}}}, {{0, 2, 1}}},
    {"rows need not be aligned", {LARGEST(ACCY_F32)}, ACCY_ROWS, 0, 2, {3, 3},
     {{{1, 3, 2}, {6, 4, 5}}}, {{1, 2}, {0, 2}}},
    {"what lies between rows is not read", {LARGEST(ACCY_F32)}, ACCY_ROWS, 0, 1, {3, 3},
     {{{1, 5, 2}, {7, 3, 4}}}, {{1}, {0}}},
    {"short and empty segments are filled", {{sizeof(accy_key), ACCY_F32}}, ACCY_SEGMENTS, 0, 3, {2, 0},
     {{{4, 2}}}, {{1, 0, FILL}, {FILL, FILL, FILL}}},
    {"nulls stay last when descending", {LARGEST(ACCY_I32, .nulls = ACCY_NULLS_LAST)}, ACCY_FLAT, 0, 4, {5},
     {{{3, NULL_KEY, 9, NULL_KEY, 1}}}, {{2, 0, 4, 1}}},
    {"ORDER BY a DESC, b NULLS LAST LIMIT 4",
     {LARGEST(ACCY_I64), {sizeof(accy_key), ACCY_F64, .nulls = ACCY_NULLS_LAST}}, ACCY_FLAT, ACCY_CLAMP_K, 4, {5},
     {{{5, 7, 5, 7, 7}}, {{NULL_KEY, 2, 1, NULL_KEY, -1}}}, {{4, 1, 3, 2}}},
};
/* clang-format on */

static void set_key(struct selecting *s, uint32_t key, uint64_t at, double value) {
    accy_type type = s->problem->keys[key].type;
    uint64_t sign = isnan(value) && signbit(value) ? value_mask(type) / 2 + 1 : 0;
    set_element_bits(s->keys[key]->host, type, at,
                     double_to_bits(type, value == NULL_KEY ? 99 : value) | sign);
    s->validity[key]->host[at / 8] &= ~(1 << at % 8);
    s->validity[key]->host[at / 8] |= (value != NULL_KEY) << at % 8;
}

/* Copies of the row's worst element, which lose their ties with it. */
static void add_tail(struct selecting *s, const struct answer *a, uint64_t row, uint64_t first) {
    uint64_t order[LONGEST], length = a->lengths[row];
    selecting_order(s, first, length, order);
    for (uint32_t key = 0; key < s->problem->key_count; key++)
        for (uint64_t i = length; i < s->args.n; i++)
            set_key(s, key, first + i, a->inputs[key][row][order[length - 1]]);
}

static void check_grown(const struct answer *a, accy_plan *plan, uint64_t repeats, uint64_t tail) {
    uint64_t rows = a->layout ? MOST_ROWS : 1, n = a->lengths[0] * repeats + tail, stride = n + 1;
    struct selecting s;
    selecting_begin(&s, plan,
                    (accy_args){.n = a->layout == ACCY_SEGMENTS ? rows * stride : n,
                                .rows = rows,
                                .stride = stride,
                                .k = a->k * repeats});
    for (uint64_t row = 0; row < rows; row++) {
        uint64_t first = row * stride, length = a->lengths[row] * repeats;
        selecting_set_segment(&s, row, (int64_t)first, (int64_t)(first + length));
        for (uint32_t key = 0; key < plan->problem->key_count; key++)
            for (uint64_t i = 0; i < length; i++)
                set_key(&s, key, first + i, a->inputs[key][row][i / repeats]);
        if (tail && a->layout != ACCY_SEGMENTS)
            add_tail(&s, a, row, first);
        if (a->layout)
            set_key(&s, 0, first + n, a->keys->descending ? 99 : -99);
    }
    selecting_run(&s);
    for (uint64_t row = 0; row < rows; row++) {
        for (uint64_t slot = 0; slot < s.args.k; slot++) {
            int64_t index = a->indices[row][slot / repeats];
            selecting_expect(&s, row, slot,
                             index == FILL ? FILL : (int64_t)(index * repeats + slot % repeats));
        }
    }
    selecting_compare(&s);
    selecting_end(&s);
}

/* Each size is just past that of a chunk, a part or a tile of its structure. */
static void check_answer(void **state) {
    static const struct {
        const char *structure;
        uint64_t repeats, tail;
    } ways[] = {{"warp", 1, 0},   {"block", 1, PAST_WARP}, {"split", 1, 1100},
                {"radix", 20, 0}, {NULL, 1, 1 << 22},      {NULL, 100000, 0}};
    const struct answer *a = *state;
    for (size_t i = 0; i < COUNT(ways) && (ways[i].structure || thorough); i++) {
        accy_plan *plan = selecting_plan((accy_problem){.keys = a->keys,
                                                        .key_count = a->keys[1].type ? 2 : 1,
                                                        .flags = a->flags,
                                                        .layout = a->layout,
                                                        .structure = ways[i].structure});
        check_grown(a, plan, ways[i].repeats, ways[i].tail);
        accy_plan_destroy(plan);
    }
}

static accy_val sixty_over(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    return accy_div(b, 60, args[0]);
}

/* A zero lies under the null, and the oracle reports a division by it. */
static void a_function_does_not_run_on_a_null(void **state) {
    (void)state;
    static const char *const structures[] = {"warp", "block", "split", "groups", "radix"};
    const accy_key key = {sizeof key, ACCY_I32, .nulls = ACCY_NULLS_LAST, .function = {sixty_over}};
    for (size_t i = 0; i < COUNT(structures); i++) {
        struct selecting s;
        selecting_begin(&s, selecting_plan((accy_problem){.keys = &key, .structure = structures[i]}),
                        (accy_args){.n = 3, .rows = 1, .k = 3});
        memcpy(s.keys[0]->host, (int32_t[]){3, 0, 20}, s.keys[0]->bytes);
        s.validity[0]->host[0] = 5;
        selecting_run(&s);
        memcpy(s.indices->host, (int32_t[]){2, 0, 1}, s.indices->bytes);
        selecting_compare(&s);
        selecting_end(&s);
        accy_plan_destroy(s.plan);
    }
}

/* Nor may it see the zeros in the registers of a warp that has no keys. */
static void a_function_sees_only_keys(void **state) {
    (void)state;
    static const char *const structures[] = {"block", "split", "groups", "radix"};
    const accy_key key = {sizeof key, ACCY_I32, .function = {sixty_over}};
    for (size_t i = 0; i < COUNT(structures); i++) {
        struct selecting s;
        selecting_begin(&s, selecting_plan((accy_problem){.keys = &key, .structure = structures[i]}),
                        (accy_args){.n = 1001, .rows = 1, .k = 1});
        for (size_t at = 0; at < s.args.n; at++)
            ((int32_t *)s.keys[0]->host)[at] = at == 700 ? 61 : 1;
        selecting_run(&s);
        memcpy(s.indices->host, &(int32_t){700}, s.indices->bytes);
        selecting_compare(&s);
        selecting_end(&s);
        accy_plan_destroy(s.plan);
    }
}

static const accy_key largest_f32 = LARGEST(ACCY_F32);

static void close_keys_overflow_no_buffer(void **state) {
    (void)state;
    enum { N = 16384, K = 2048 };
    static const char *const structures[] = {"block", "split", "radix"};
    for (size_t i = 0; i < COUNT(structures); i++) {
        struct selecting s;
        selecting_begin(&s, selecting_plan((accy_problem){.keys = &largest_f32, .structure = structures[i]}),
                        (accy_args){.n = N, .rows = 1, .k = K});
        for (uint64_t at = 0; at < N; at++)
            set_element_bits(s.keys[0]->host, ACCY_F32, at, 0x3f800000 + at);
        selecting_run(&s);
        for (int64_t slot = 0; slot < K; slot++)
            selecting_expect(&s, 0, (uint64_t)slot, N - 1 - slot);
        selecting_compare(&s);
        selecting_end(&s);
        accy_plan_destroy(s.plan);
    }
}

static void rows_may_outnumber_65535(void **state) {
    (void)state;
    enum { ROWS = 70000 };
    struct selecting s;
    selecting_begin(&s, selecting_plan((accy_problem){.keys = &largest_f32, .layout = ACCY_ROWS}),
                    (accy_args){.n = 3, .rows = ROWS, .k = 1});
    for (uint64_t at = 0; at < 3 * ROWS; at++)
        set_key(&s, 0, at, at % 3 == at / 3 % 3);
    selecting_run(&s);
    for (uint64_t row = 0; row < ROWS; row++)
        selecting_expect(&s, row, 0, (int64_t)(row % 3));
    selecting_compare(&s);
    selecting_end(&s);
    accy_plan_destroy(s.plan);
}

/* Rows of zeros with a 1 on the diagonal. Only the rows are touched, so the memory need not be real. */
static void check_diagonal(accy_plan *plan, uint8_t *keys, uint64_t rows, uint64_t n, uint64_t stride,
                           uint64_t k) {
    uint8_t *row = test_calloc(n, 1);
    int32_t *indices = test_calloc(rows * k, sizeof *indices);
    for (uint64_t i = 0; i < rows; i++) {
        row[i] = 1;
        assert_ok(accy_upload(context, keys + i * stride, row, n, NULL, &error));
        row[i] = 0;
    }
    accy_args args = {sizeof args,      .n = n, .rows = rows,
                      .stride = stride, .k = k, .keys = ACCY_STRUCT(accy_column, .in = keys)};
    assert_ok(accy_alloc(context, rows * k * sizeof *indices, &args.indices, &error));
    assert_ok(accy_plan_run(plan, &args, &error));
    assert_ok(accy_download(context, indices, args.indices, rows * k * sizeof *indices, NULL, &error));
    for (uint64_t i = 0; i < rows; i++)
        assert_int_equal(indices[i * k], i);
    accy_free(context, args.indices);
    test_free(indices);
    test_free(row);
}

static void rows_may_start_past_32_bits(void **state) {
    (void)state;
    const uint64_t side = 70000, stride = (UINT64_C(1) << 31) + 5;
    void *keys = NULL;
    mallopt(M_PERTURB, 0); /* Meson has malloc fill what it gives, which here takes many seconds */
    if (accy_alloc(context, side * side, &keys, &error)) {
        print_message("skipped: %s\n", error.message);
        skip();
    }
    accy_plan *plan =
        selecting_plan((accy_problem){.keys = &(accy_key)LARGEST(ACCY_U8), .layout = ACCY_ROWS});
    check_diagonal(plan, keys, 3, 3, stride, 1);
    check_diagonal(plan, keys, 3, PAST_WARP, stride, 1);
    check_diagonal(plan, keys, 3, side, stride, 1);
    check_diagonal(plan, keys, 3, PAST_BLOCK_K, stride, PAST_BLOCK_K);
    if (thorough)
        check_diagonal(plan, keys, side, side, side, 1);
    accy_plan_destroy(plan);
    accy_free(context, keys);
}

int main(int argc, char **argv) {
    thorough = argc > 1 && same_text(argv[1], "thorough");
    struct CMUnitTest tests[4 + COUNT(answers)] = {
        cmocka_unit_test(a_function_does_not_run_on_a_null), cmocka_unit_test(a_function_sees_only_keys),
        cmocka_unit_test(close_keys_overflow_no_buffer), cmocka_unit_test(rows_may_outnumber_65535),
        cmocka_unit_test(rows_may_start_past_32_bits)};
    for (size_t i = 0; i < COUNT(answers); i++)
        tests[4 + i] =
            (struct CMUnitTest){answers[i].name, check_answer, .initial_state = (void *)&answers[i]};
    return RUN_ON_DEVICE(tests);
}
