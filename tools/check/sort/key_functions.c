/* Users' key functions, compiled into each structure that sorts. */
#include "check/check.h"

#include <accy/ir.h>

enum { MORTON_BITS = 10, AXES = 3, LONG_ROW = 4500 };

static accy_val magnitude(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    return accy_abs(b, args[0]);
}

static uint64_t f32_magnitude(const uint64_t *fields) {
    return fields[0] & 0x7fffffff;
}

static uint64_t f16_magnitude(const uint64_t *fields) {
    return fields[0] & 0x7fff;
}

static accy_val second_field(accy_builder *b, const accy_val *args, void *user) {
    (void)b, (void)user;
    return args[1];
}

static uint64_t plain_second_field(const uint64_t *fields) {
    return fields[1];
}

static accy_val morton(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    static const uint32_t masks[] = {0x030000ff, 0x0300f00f, 0x030c30c3, 0x09249249};
    accy_val code = accy_u32(b, 0);
    for (uint32_t axis = 0; axis < AXES; axis++) {
        accy_val spread = accy_and(b, args[axis], (1u << MORTON_BITS) - 1);
        for (uint32_t i = 0; i < COUNT(masks); i++)
            spread = accy_and(b, accy_or(b, spread, accy_shl(b, spread, 16u >> i)), masks[i]);
        code = accy_or(b, code, accy_shl(b, spread, axis));
    }
    return code;
}

static uint64_t plain_morton(const uint64_t *fields) {
    uint64_t code = 0;
    for (uint32_t bit = 0; bit < AXES * MORTON_BITS; bit++)
        code |= (fields[bit % AXES] >> bit / AXES & 1) << bit;
    return code;
}

static const struct {
    accy_key key;
    reference_function reference;
} functions[] = {
    {{.type = ACCY_F32, .function = {magnitude}}, f32_magnitude},
    {{.type = ACCY_F16, .descending = 1, .function = {magnitude}}, f16_magnitude},
    {{.type = ACCY_I64, .fields = 4, .function = {second_field}}, plain_second_field},
    {{.type = ACCY_U16,
      .fields = AXES,
      .function_type = ACCY_U32,
      .has_bits = 1,
      .end_bit = AXES * MORTON_BITS,
      .function = {morton}},
     plain_morton},
};

/* Short rows, one long row, segments of both kinds, and the second of two keys. */
static void check_function(struct checker *checker, uint32_t function, uint32_t shape, uint64_t *state) {
    uint64_t long_row = checker->effort == EFFORT_QUICK ? LONG_ROW : 100 * LONG_ROW;
    const uint64_t lengths[] = {70, 0, long_row, 1, 300};
    uint32_t at = shape == 3;
    struct sort_case c;
    random_sort_case(&c, ACCY_SORT, state);
    c.problem.layout = shape == 1 ? ACCY_FLAT : shape == 2 ? ACCY_SEGMENTS : ACCY_ROWS;
    c.problem.key_count = at + 1;
    c.keys[at] = functions[function].key;
    c.keys[at].nulls = at ? ACCY_NULLS_LAST : ACCY_NO_NULLS;
    c.functions[at] = functions[function].reference;
    c.distributions[0] = FEW_DISTINCT;
    c.distributions[at] = EDGES;
    c.n = shape == 1 ? long_row : 200;
    c.rows = COUNT(lengths);
    c.lengths = lengths;
    check_sort_case(checker, &c);
}

void check_key_functions(struct checker *checker) {
    uint64_t state = checker->seed;
    for (uint32_t function = 0; function < COUNT(functions); function++)
        for (uint32_t shape = 0; shape < 4; shape++)
            check_function(checker, function, shape, &state);
}
