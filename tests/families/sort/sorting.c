#include "sorting.h"

enum { UNWRITTEN = 0x5c };

void sorting_begin(struct sorting *s, accy_context *on, const accy_problem *problem, uint64_t n,
                   uint64_t rows) {
    *s = (struct sorting){.arrays.context = on};
    assert_ok(accy_plan_create(on, problem, &s->plan, &error));
    problem = s->problem = s->plan->problem;
    accy_args *args = &s->args;
    *args = (accy_args){sizeof *args, .n = n, .rows = problem->layout ? rows : 1, .keys = s->columns};
    uint64_t total = problem->layout == ACCY_ROWS ? n * rows : n, values = problem->value_bytes ? total : 0;
    for (uint32_t i = 0; i < problem->key_count; i++) {
        s->columns[i].size = sizeof *s->columns;
        s->columns[i].in = add_array(&s->arrays, &s->in[i], problem->keys[i].type, total);
        s->columns[i].out = add_array(&s->arrays, &s->out[i], problem->keys[i].type, total);
        s->columns[i].validity = add_array(&s->arrays, &s->validity[i], ACCY_U8, ceil_div(total, 8));
    }
    args->values_in = add_array(&s->arrays, &s->values_in, ACCY_U32, values);
    args->values_out = add_array(&s->arrays, &s->values_out, ACCY_U32, values);
    args->indices = add_array(&s->arrays, &s->indices, problem->index_type, total);
    args->begins = add_array(&s->arrays, &s->begins, problem->offset_type, rows);
    args->ends = add_array(&s->arrays, &s->ends, problem->offset_type, rows);
    args->count = add_array(&s->arrays, &s->count, problem->count_type, 1);
    args->status = add_array(&s->arrays, &s->status, ACCY_U32, 1);
    drop_undeclared(s->plan, args);
    for (uint64_t i = 0; i < values; i++)
        set_element_bits(s->values_in->host, ACCY_U32, i, i);
    sorting_refill(s, UNIFORM, 1);
}

static void erase(struct array *array) {
    if (array->host)
        memset(array->host, UNWRITTEN, array->bytes);
}

void sorting_refill(struct sorting *s, enum distribution distribution, uint64_t seed) {
    for (uint32_t i = 0; i < s->problem->key_count; i++) {
        accy_type type = s->problem->keys[i].type;
        generate(s->in[i]->host, type, s->in[i]->bytes / accy_type_size(type), distribution, seed + i);
        generate(s->validity[i]->host, ACCY_U8, s->validity[i]->bytes, UNIFORM, ~seed - i);
        erase(s->out[i]);
    }
    erase(s->values_out);
    erase(s->indices);
    erase(s->status);
}

void sorting_set_segment(struct sorting *s, uint64_t segment, int64_t begin, int64_t end) {
    set_element_bits(s->begins->host, s->problem->offset_type, segment, (uint64_t)begin);
    set_element_bits(s->ends->host, s->problem->offset_type, segment, (uint64_t)end);
}

void sorting_reserve(struct sorting *s) {
    assert_ok(accy_plan_workspace(s->plan, &s->args, &s->args.workspace_bytes, &error));
    assert_ok(accy_alloc(s->arrays.context, s->args.workspace_bytes, &s->args.workspace, &error));
}

void sorting_expect(struct sorting *s, uint64_t first, uint64_t place, uint64_t index) {
    const accy_problem *problem = s->problem;
    for (uint32_t i = 0; writes_keys(problem) && i < problem->key_count; i++) {
        accy_type type = problem->keys[i].type;
        set_element_bits(s->out[i]->host, type, first + place,
                         element_bits(s->in[i]->host, type, first + index));
    }
    if (problem->value_bytes)
        set_element_bits(s->values_out->host, ACCY_U32, first + place, first + index);
    set_element_bits(s->indices->host, problem->index_type, first + place, index);
}

void sorting_expect_row(struct sorting *s, uint64_t first, uint64_t length) {
    struct reference_key keys[SORTING_KEYS];
    for (uint32_t i = 0; i < s->problem->key_count; i++)
        keys[i] = (struct reference_key){&s->problem->keys[i], NULL, s->in[i]->host, s->validity[i]->host};
    uint64_t *order = test_calloc(length + 1, sizeof *order);
    assert_true(reference_order(keys, s->problem->key_count, first, length, order));
    for (uint64_t i = 0; i < length; i++)
        sorting_expect(s, first, i, order[i]);
    test_free(order);
}

void sorting_expect_status(struct sorting *s, uint32_t status) {
    set_element_bits(s->status->host, ACCY_U32, 0, status);
}

void sorting_run(struct sorting *s) {
    (void)arrays_upload(&s->arrays);
    assert_arrays_ok(&s->arrays);
    assert_ok(accy_plan_run(s->plan, &s->args, &error));
    assert_ok(accy_synchronize(s->arrays.context, s->args.stream, &error));
    sorting_expect_status(s, 0);
}

void sorting_compare(struct sorting *s) {
    (void)arrays_compare(&s->arrays);
    assert_arrays_ok(&s->arrays);
}

void sorting_end(struct sorting *s) {
    accy_free(s->arrays.context, s->args.workspace);
    accy_plan_destroy(s->plan);
    assert_ok(arrays_finish(&s->arrays, &error));
}
