#include "check/gather/gather.h"

#include <inttypes.h>

enum { VALIDITY_OFFSET = 5 };

struct column {
    struct array *in, *out, *validity, *validity_out;
};

static struct column add_column(struct arrays *arrays, const struct gather_case *c, uint32_t i,
                                accy_column *given) {
    const accy_key *key = &c->columns[i];
    uint64_t fields = max_u64(key->fields, 1);
    struct column column = {array_create(arrays, key->type, c->n * fields)};
    column.out = array_create(arrays, key->type, c->k * fields);
    column.validity =
        array_create(arrays, key->nulls ? ACCY_U8 : ACCY_NONE, ceil_div(c->n + VALIDITY_OFFSET, 8));
    column.validity_out = array_create(arrays, key->nulls ? ACCY_U8 : ACCY_NONE, ceil_div(c->k, 8));
    *given = (accy_column){sizeof *given,      VALIDITY_OFFSET,         column.in->device,
                           column.out->device, column.validity->device, column.validity_out->device};
    if (!arrays->error.status) {
        generate(column.in->host, ACCY_U8, column.in->bytes, UNIFORM, c->seed + i);
        generate(column.validity->host, ACCY_U8, column.validity->bytes, UNIFORM, ~c->seed - i);
    }
    return column;
}

static void expect_element(const struct gather_case *c, struct column column, uint64_t result,
                           uint64_t position) {
    uint64_t bytes = column.out->bytes / c->k, bit = position + VALIDITY_OFFSET;
    memset(column.out->host + result * bytes, 0, bytes);
    if (position < c->n)
        memcpy(column.out->host + result * bytes, column.in->host + position * bytes, bytes);
    if (!column.validity->host)
        return;
    uint8_t *byte = &column.validity_out->host[result / 8];
    bool valid = position < c->n && (column.validity->host[bit / 8] >> bit % 8 & 1);
    *byte = (uint8_t)((result % 8 ? *byte : 0) | valid << result % 8);
}

static accy_status run_trial(struct arrays *arrays, const struct gather_case *c, accy_plan *plan) {
    const accy_problem *problem = plan->problem;
    accy_column given[ACCY_MAX_KEYS];
    struct column columns[ACCY_MAX_KEYS];
    for (uint32_t i = 0; i < problem->key_count; i++)
        columns[i] = add_column(arrays, c, i, &given[i]);
    struct array *positions = array_create(arrays, problem->index_type, c->k),
                 *count = array_create(arrays, problem->count_type, 1),
                 *status = array_create(arrays, ACCY_U32, 1);
    TRY(arrays->error.status);
    uint64_t state = c->seed, results = problem->count_type ? min_u64(c->count, c->k) : c->k;
    for (uint64_t i = 0; i < c->k; i++) {
        uint64_t random = random_next(&state);
        set_element_bits(positions->host, problem->index_type, i,
                         c->strays || !c->n ? random % (c->n + 4) - 2 : random % c->n);
    }
    if (count->host)
        set_element_bits(count->host, problem->count_type, 0, c->count);
    TRY(arrays_run(arrays, plan,
                   ACCY_STRUCT(accy_args, .n = c->n, .k = c->k, .keys = given, .positions = positions->device,
                               .count = count->device, .status = status->device)));
    uint32_t bits = problem->count_type && c->count > c->k ? ACCY_BAD_COUNT : 0;
    for (uint64_t result = 0; result < results; result++) {
        uint64_t position = element_bits(positions->host, problem->index_type, result);
        bits |= position < c->n ? 0 : ACCY_BAD_POSITION;
        for (uint32_t i = 0; i < problem->key_count; i++)
            expect_element(c, columns[i], result, position);
    }
    set_element_bits(status->host, ACCY_U32, 0, bits);
    return arrays_compare(arrays);
}

void check_gather_case(struct checker *checker, const struct gather_case *c) {
    struct gather_case sized = *c;
    struct arrays arrays = {checker->context};
    accy_plan *plan = NULL;
    accy_error error = {0};
    sized.problem.size = sizeof sized.problem;
    sized.problem.operation = ACCY_GATHER;
    sized.problem.keys = sized.columns;
    for (uint32_t i = 0; i < ACCY_MAX_KEYS; i++)
        sized.columns[i].size = sizeof *sized.columns;
    if (!accy_plan_create(checker->context, &sized.problem, &plan, &arrays.error))
        (void)run_trial(&arrays, c, plan);
    accy_plan_destroy(plan);
    check_result(checker, arrays_finish(&arrays, &error), &error,
                 "gather %" PRIu64 " of %" PRIu64 ", first column %u x %s, positions %s, seed %" PRIu64, c->k,
                 c->n, c->columns->fields, accy_type_name(c->columns->type),
                 accy_type_name(c->problem.index_type), c->seed);
}

void check_gather(struct checker *checker) {
    uint64_t state = checker->seed;
    for (uint32_t i = 0; i < (checker->effort ? 200 : 32); i++) {
        uint64_t longest = UINT64_C(1) << i % (checker->effort ? 17 : 12);
        struct gather_case c = {{.index_type = ACCY_U32 + i % 4, .count_type = i % 5 ? ACCY_NONE : ACCY_I32},
                                .strays = i % 3 == 0,
                                .seed = checker->seed + i};
        c.problem.key_count = i == 7 ? ACCY_MAX_KEYS : 1 + random_next(&state) % 2;
        c.n = random_next(&state) % (longest + 1);
        c.k = random_next(&state) % (longest + 1);
        c.count = random_next(&state) % (c.k + 2);
        for (accy_key *key = c.columns; key < c.columns + c.problem.key_count; key++) {
            key->type = random_type(&state);
            key->nulls = random_next(&state) % 2;
            key->fields = random_next(&state) % 2 ? 1 : 1 + random_next(&state) % (longest < 64 ? 3000 : 9);
        }
        check_gather_case(checker, &c);
    }
}
