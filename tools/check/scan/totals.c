/* The suites of scan and reduce. */
#include "check/scan/scan_case.h"

/* Small tiles, so that small inputs have many. */
#define ONE_WARP "auto,threads=32"

/* Composes maps x -> scale * x + shift on 16 bits: any change of order shows. Scales are made odd, so that no
 * operand is ever forgotten. */
static accy_val compose(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    accy_val first = accy_or(b, args[0], 0x10000), second = accy_or(b, args[1], 0x10000);
    accy_val scale = accy_shr(b, second, 16), shift = accy_and(b, accy_fma(b, first, scale, second), 0xffff);
    return accy_fma(b, accy_and(b, first, 0xffff0000u), scale, shift);
}

static uint64_t compose_twin(const uint64_t *args) {
    uint64_t scale = args[1] >> 16 | 1;
    return ((args[0] >> 16 | 1) * scale & 0xffff) << 16 | ((args[0] * scale + args[1]) & 0xffff);
}

/* For any type, with a region inside. Bit patterns that are zero, or -0, are passed over. */
static accy_val latest(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    accy_val result = args[0];
    ACCY_GUARD_WITH (b, accy_ne(b, args[1], 0), &result, 1) {
        result = args[1];
    }
    return result;
}

static uint64_t latest_integer(const uint64_t *args) {
    return args[1] ? args[1] : args[0];
}

static uint64_t latest_f32(const uint64_t *args) {
    return bits_to_double(ACCY_F32, args[1]) != 0 ? args[1] : args[0];
}

static uint64_t latest_f64(const uint64_t *args) {
    return bits_to_double(ACCY_F64, args[1]) != 0 ? args[1] : args[0];
}

static void use_function(struct scan_case *c) {
    accy_type type = function_value_type(c->problem.result_type);
    bool composes = c->problem.result_type == ACCY_U32;
    c->problem.function.build = composes ? compose : latest;
    c->problem.identity = composes ? 0x10000 : 0;
    c->twin = composes           ? compose_twin
              : type == ACCY_F32 ? latest_f32
              : type == ACCY_F64 ? latest_f64
                                 : latest_integer;
}

static void draw_problem(struct scan_case *c, uint64_t *state) {
    static const char *const structures[] = {NULL, ONE_WARP, "auto,threads=96,packed_up_to=20"};
    accy_problem *problem = &c->problem;
    c->key.type = random_type(state);
    problem->result_type = draw_below(state, 2) ? c->key.type : random_type(state);
    if (type_in(problem->result_type, FP8))
        problem->result_type = ACCY_F32;
    problem->structure = structures[draw_below(state, COUNT(structures))];
    if (!draw_below(state, 4))
        use_function(c);
    else if (draw_below(state, 2))
        problem->combine = ACCY_MIN + draw_below(state, 2);
    c->distribution = draw_below(state, 4) ? draw_below(state, DISTRIBUTIONS) : EDGES;
    if (problem->operation == ACCY_REDUCE)
        return;
    problem->flags = draw_below(state, UINT32_MAX) & (ACCY_EXCLUSIVE | ACCY_TOTALS | ACCY_IN_PLACE);
    if (accy_type_size(problem->result_type) != accy_type_size(c->key.type))
        problem->flags &= ~(uint32_t)ACCY_IN_PLACE;
}

/* Around the ends of runs, warps and tiles, or anywhere up to twice that. */
static uint64_t draw_length(uint64_t *state, uint32_t scales) {
    static const uint32_t edges[] = {1, 8, 16, 64, 256, 512, 1024, 2048, 4096, 8192, 16384};
    uint32_t edge = edges[draw_below(state, scales)];
    return draw_below(state, 2) ? edge - 1 + draw_below(state, 3) : draw_below(state, 2 * edge);
}

enum { MOST_SEGMENTS = 70 };

static void draw_shape(struct scan_case *c, uint64_t *lengths, uint64_t *state) {
    c->problem.layout = draw_below(state, 3);
    c->n = draw_length(state, c->problem.layout ? 9 : 11);
    c->rows = c->problem.layout == ACCY_ROWS ? 1 + draw_below(state, 3 + 5000 / (c->n + 16)) : 1;
    c->padding = draw_below(state, 5);
    c->aligned = draw_below(state, 2);
    if (c->problem.layout == ACCY_SEGMENTS)
        c->rows = 1 + draw_below(state, MOST_SEGMENTS);
    draw_device_count(c, state);
    if (c->problem.layout != ACCY_SEGMENTS)
        return;
    c->problem.offset_type = ACCY_U32 + draw_below(state, 4);
    c->lengths = lengths;
    for (uint32_t i = 0, scales = 2 + draw_below(state, 4); i < c->rows; i++)
        lengths[i] = draw_length(state, draw_below(state, 8) ? scales : 9);
}

static void check_random_cases(struct checker *checker, accy_operation operation, uint32_t cases) {
    uint64_t state = checker->seed + operation, lengths[MOST_SEGMENTS];
    for (uint32_t i = 0; i < (checker->effort ? 10 * cases : cases); i++) {
        struct scan_case c = {{.operation = operation}, .seed = draw_below(&state, 1000000)};
        draw_problem(&c, &state);
        draw_shape(&c, lengths, &state);
        check_scan_case(checker, &c);
    }
}

/* Enough tiles for three levels of look-back, or when thorough, four. */
static void check_levels(struct checker *checker, accy_operation operation) {
    uint64_t tiles = checker->effort ? 32 * 32 * 32 + 33 : 32 * 32 + 33;
    struct scan_case c = {{.operation = operation, .structure = ONE_WARP},
                          {.type = ACCY_F64},
                          .n = tiles * 512 + 5,
                          .aligned = true,
                          .seed = checker->seed};
    c.problem.flags = operation == ACCY_SCAN ? ACCY_TOTALS : 0;
    check_scan_case(checker, &c);
    c.key.type = c.problem.result_type = ACCY_U32;
    c.problem.layout = ACCY_ROWS;
    c.rows = 2;
    c.n = checker->effort ? 1 << 22 : 67 * 1024;
    use_function(&c);
    check_scan_case(checker, &c);
}

static void check_totals(struct checker *checker, accy_operation operation, uint32_t random_cases) {
    EACH_TYPE (type)
        check_scan_case(checker, &(struct scan_case){{.operation = operation},
                                                     {.type = type},
                                                     .n = checker->effort ? (1 << 20) + 1 : 9001,
                                                     .aligned = true,
                                                     .seed = checker->seed});
    for (accy_layout layout = ACCY_FLAT; layout <= ACCY_SEGMENTS; layout++)
        for (uint64_t rows = 0; rows <= 2; rows += 2)
            check_scan_case(
                checker, &(struct scan_case){{.operation = operation, .layout = layout, .combine = ACCY_MIN},
                                             {.type = ACCY_I16},
                                             .rows = rows,
                                             .lengths = (uint64_t[]){0, 0}});
    check_levels(checker, operation);
    check_huge_cases(checker, operation);
    check_random_cases(checker, operation, random_cases);
}

void check_scan(struct checker *checker) {
    check_totals(checker, ACCY_SCAN, 36);
}

void check_reduce(struct checker *checker) {
    check_totals(checker, ACCY_REDUCE, 24);
}
