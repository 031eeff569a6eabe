/* accy/blocks.h as a user has it, against plain loops. */
#include "check/ir/forms.h"
#include "support.h"

#include <accy/blocks.h>

/* Enough tiles for two levels of look-back. */
enum { THREADS = FORM_THREADS, BLOCKS = 35, N = BLOCKS * THREADS };
enum {
    WARP_TOTAL,
    IN_WARP,
    WARP_SCANNED,
    BLOCK_TOTAL,
    IN_BLOCK,
    BLOCK_SCANNED,
    BEFORE_WARP,
    THROUGH,
    RESULTS
};
enum { CHAIN = RESULTS * N, OUT_WORDS = CHAIN + ACCY_CHAIN_WORDS(BLOCKS) };

static uint64_t in[N], out[OUT_WORDS];

static void run(struct form_kernel k, uint32_t blocks) {
    accy_kernel *kernel = NULL;
    memset(out, 0, sizeof out);
    assert_ok(accy_builder_finish(k.b, &kernel, &error));
    assert_ok(form_kernel_run(context, kernel, &(struct form_launch){blocks, in, out, N, OUT_WORDS}, &error));
    accy_kernel_destroy(kernel);
}

/* Maps x to ax + b, with a in the high half and b in the low. It does not commute. */
static uint64_t compose(uint64_t f, uint64_t g) {
    return (f >> 32) * (g >> 32) << 32 | (uint32_t)((g >> 32) * f + g);
}

static accy_val build_compose(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    accy_val scale = accy_shr(b, args[1], 32);
    accy_val high = accy_shl(b, accy_mul(b, accy_shr(b, args[0], 32), scale), 32);
    return accy_or(b, high, accy_and(b, accy_fma(b, scale, args[0], args[1]), UINT32_MAX));
}

static uint64_t add_words(uint64_t x, uint64_t y) {
    return (uint32_t)(x + y);
}

static uint64_t least_signed(uint64_t x, uint64_t y) {
    return (int64_t)x < (int64_t)y ? x : y;
}

static uint64_t add_floats(uint64_t x, uint64_t y) {
    return double_to_bits(ACCY_F32, bits_to_double(ACCY_F32, x) + bits_to_double(ACCY_F32, y));
}

static const struct combining {
    accy_type type;
    uint64_t (*twin)(uint64_t x, uint64_t y);
    uint64_t identity;
    accy_operator op;
} combinings[] = {
    {ACCY_U32, add_words},
    {ACCY_F32, add_floats, 0, {sizeof(accy_operator)}},
    {ACCY_I64, least_signed, INT64_MAX, {sizeof(accy_operator), ACCY_MIN}},
    {ACCY_U64, compose, UINT64_C(1) << 32, {sizeof(accy_operator), 0, {build_compose}, UINT64_C(1) << 32}}};

static uint64_t total_of(const struct combining *c, uint32_t first, uint32_t end) {
    uint64_t total = c->identity;
    while (first < end)
        total = c->twin(total, in[first++]);
    return total;
}

static void combine_every_way(const struct combining *c) {
    struct form_kernel k = form_kernel_create("combine");
    accy_builder *b = k.b;
    const accy_operator *op = c->op.size ? &c->op : NULL;
    accy_val chain = accy_slice(b, k.out, CHAIN), tile = accy_draw_tile(b, chain), results[RESULTS];
    accy_val i = accy_fma(b, tile, THREADS, accy_thread(b));
    accy_val x = value_from_bits(b, c->type, accy_load(b, k.in, i));
    results[WARP_TOTAL] = accy_warp_reduce(b, op, x);
    results[IN_WARP] = accy_warp_scan(b, op, x, &results[WARP_SCANNED]);
    results[BLOCK_TOTAL] = accy_block_reduce(b, op, x);
    results[IN_BLOCK] = accy_block_scan(b, op, x, &results[BLOCK_SCANNED]);
    results[BEFORE_WARP] = accy_look_back(b, op, chain, tile, results[WARP_TOTAL], &results[THROUGH]);
    for (uint32_t r = 0; r < RESULTS; r++)
        accy_store(b, k.out, accy_fma(b, i, RESULTS, r), bits_from_value(b, results[r]));
    run(k, BLOCKS);
}

static void totals_match_a_loop(void **state) {
    (void)state;
    uint64_t random = 1;
    for (const struct combining *c = combinings; c < combinings + COUNT(combinings); c++) {
        /* Small whole floats add exactly in any grouping, and an odd scale never becomes 0. */
        for (uint32_t i = 0; i < N; i++)
            in[i] = c->type == ACCY_F32 ? double_to_bits(ACCY_F32, (double)(random_next(&random) % 1000))
                                        : (random_next(&random) | UINT64_C(1) << 32) & value_mask(c->type);
        combine_every_way(c);
        for (uint32_t i = 0; i < N; i += i < THREADS ? 1 : 29) {
            uint32_t warp = i - i % WARP_SIZE, block = i - i % THREADS;
            const uint32_t ranges[RESULTS][2] = {{warp, warp + WARP_SIZE},
                                                 {warp, i},
                                                 {warp, warp + WARP_SIZE},
                                                 {block, block + THREADS},
                                                 {block, i},
                                                 {block, block + THREADS},
                                                 {0, warp},
                                                 {0, block + THREADS}};
            for (uint32_t r = 0; r < RESULTS; r++)
                assert_int_equal(out[i * RESULTS + r], total_of(c, ranges[r][0], ranges[r][1]));
        }
    }
}

/* Each warp, or the block, sorts `count` f32 keys of its own with their positions. */
static void sort_in_shared_memory(uint32_t group, uint32_t count) {
    enum { EACH = 4 };
    struct form_kernel k = form_kernel_create("sort");
    accy_builder *b = k.b;
    accy_val first = accy_mul(b, accy_div(b, accy_thread(b), group), group * EACH);
    accy_val keys = accy_slice(b, accy_shared(b, "keys", ACCY_F32, THREADS * EACH), first);
    accy_val places = accy_slice(b, accy_shared(b, "places", ACCY_U16, THREADS * EACH), first);
    ACCY_FOLD (b, i, accy_rem(b, accy_thread(b), group), count, group, NULL, 0) {
        accy_store(b, keys, i, value_from_bits(b, ACCY_F32, accy_load(b, k.in, accy_add(b, first, i))));
        accy_store(b, places, i, i);
    }
    (group == WARP_SIZE ? accy_warp_sort_at : accy_block_sort_at)(b, ACCY_HERE, keys, &places,
                                                                  accy_u32(b, count));
    ACCY_FOLD (b, i, accy_rem(b, accy_thread(b), group), count, group, NULL, 0) {
        accy_val place = accy_shl(b, accy_cast(b, ACCY_U64, accy_load(b, places, i)), 32);
        accy_store(b, k.out, accy_add(b, first, i),
                   accy_or(b, place, bits_from_value(b, accy_load(b, keys, i))));
    }
    run(k, 1);
    const accy_key key = {.type = ACCY_F32,
                          .float_order = ACCY_TOTAL_ORDER,
                          .end_bit = 32,
                          .fields = 1,
                          .function_type = ACCY_F32};
    uint32_t elements[THREADS * EACH];
    uint64_t order[THREADS * EACH];
    for (uint32_t i = 0; i < COUNT(elements); i++)
        elements[i] = (uint32_t)in[i];
    for (uint32_t start = 0; start < COUNT(elements); start += group * EACH) {
        assert_true(
            reference_order(&(struct reference_key){&key, .elements = elements}, 1, start, count, order));
        for (uint32_t i = 0; i < count; i++)
            assert_int_equal(out[start + i], order[i] << 32 | elements[start + order[i]]);
    }
}

static void sorts_are_stable_with_positions(void **state) {
    (void)state;
    uint64_t random = 1;
    for (uint32_t i = 0; i < N; i++)
        in[i] = random_value(ACCY_F32, &random);
    static const uint32_t cases[][2] = {
        {WARP_SIZE, 1}, {WARP_SIZE, 33}, {WARP_SIZE, 128}, {THREADS, 0}, {THREADS, 301}};
    for (size_t i = 0; i < COUNT(cases); i++)
        sort_in_shared_memory(cases[i][0], cases[i][1]);
}

static void assert_refused(accy_builder *b, const char *cause) {
    accy_kernel *kernel = NULL;
    assert_status(accy_builder_finish(b, &kernel, &error), ACCY_ERR_KERNEL, cause);
    assert_ptr_equal(strstr(error.message, "test_blocks.c:"), error.message);
}
#define REFUSED(cause, call) (k = form_kernel_create("misused"), (void)(call), assert_refused(k.b, cause))

static void mistakes_name_the_users_line(void **state) {
    (void)state;
    struct form_kernel k;
    accy_val total;
    REFUSED("only typed numbers", accy_warp_reduce(k.b, NULL, k.in));
    REFUSED("only typed numbers", accy_block_scan(k.b, NULL, accy_eq(k.b, k.thread, 0), &total));
    REFUSED("a valid combine", accy_warp_scan(k.b, ACCY_STRUCT(accy_operator, .combine = 3), k.thread, NULL));
    REFUSED("accy_operator", accy_block_reduce(k.b, &(accy_operator){0}, k.thread));
    REFUSED("are buffers", accy_block_sort(k.b, k.thread, NULL, 1));
    REFUSED("count is a u32", accy_warp_sort(k.b, k.out, NULL, accy_u64(k.b, 1)));
    REFUSED("u64 in global memory", accy_draw_tile(k.b, accy_view(k.b, k.out, ACCY_U32)));
    REFUSED("number is a u32", accy_look_back(k.b, NULL, k.out, k.in, k.thread, &total));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(totals_match_a_loop),
                                       cmocka_unit_test(sorts_are_stable_with_positions),
                                       cmocka_unit_test(mistakes_name_the_users_line)};
    return RUN_ON_DEVICE(tests);
}
