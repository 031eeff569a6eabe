#include "selecting.h"

enum { UNWRITTEN = 0x5c };

accy_plan *selecting_plan(accy_problem problem) {
    problem.size = sizeof problem;
    problem.operation = ACCY_TOP_K;
    problem.flags |= ACCY_NO_KEYS_OUT;
    problem.index_type = ACCY_I32;
    accy_plan *plan = NULL;
    assert_ok(accy_plan_create(context, &problem, &plan, &error));
    return plan;
}

void selecting_begin(struct selecting *s, accy_plan *plan, accy_args shape) {
    *s = (struct selecting){.arrays.context = context, .plan = plan, .problem = plan->problem, .args = shape};
    accy_args *args = &s->args;
    args->size = sizeof *args;
    args->keys = s->columns;
    args->fill_index = FILL;
    args->stride = max_u64(args->stride, args->n);
    uint64_t total = s->problem->layout == ACCY_ROWS ? args->rows * args->stride : args->n;
    for (uint32_t i = 0; i < s->problem->key_count; i++) {
        s->columns[i].size = sizeof *s->columns;
        s->columns[i].in = add_array(&s->arrays, &s->keys[i], s->problem->keys[i].type, total);
        s->columns[i].validity = add_array(&s->arrays, &s->validity[i], ACCY_U8, ceil_div(total, 8));
    }
    args->indices = add_array(&s->arrays, &s->indices, ACCY_I32, args->rows * args->k);
    args->begins = add_array(&s->arrays, &s->begins, ACCY_I64, args->rows);
    args->ends = add_array(&s->arrays, &s->ends, ACCY_I64, args->rows);
    args->count = add_array(&s->arrays, &s->count, ACCY_I64, 1);
    args->row_k = add_array(&s->arrays, &s->row_k, ACCY_I32, args->rows);
    args->status = add_array(&s->arrays, &s->status, ACCY_U32, 1);
    drop_undeclared(plan, args);
    assert_ok(accy_plan_workspace(plan, args, &args->workspace_bytes, &error));
    assert_ok(accy_alloc(context, args->workspace_bytes, &args->workspace, &error));
    selecting_refill(s, UNIFORM, 1);
}

void selecting_refill(struct selecting *s, enum distribution distribution, uint64_t seed) {
    for (uint32_t i = 0; i < s->problem->key_count; i++) {
        accy_type type = s->problem->keys[i].type;
        generate(s->keys[i]->host, type, s->keys[i]->bytes / accy_type_size(type), distribution, seed + i);
        generate(s->validity[i]->host, ACCY_U8, s->validity[i]->bytes, UNIFORM, ~seed - i);
    }
    memset(s->indices->host, UNWRITTEN, s->indices->bytes);
    selecting_expect_status(s, 0);
}

void selecting_set_segment(struct selecting *s, uint64_t row, int64_t begin, int64_t end) {
    set_element_bits(s->begins->host, ACCY_I64, row, (uint64_t)begin);
    set_element_bits(s->ends->host, ACCY_I64, row, (uint64_t)end);
}

void selecting_expect(struct selecting *s, uint64_t row, uint64_t slot, int64_t index) {
    set_element_bits(s->indices->host, ACCY_I32, row * s->args.k + slot, (uint64_t)index);
}

void selecting_order(const struct selecting *s, uint64_t first, uint64_t length, uint64_t *order) {
    struct reference_key keys[SELECTING_KEYS];
    for (uint32_t i = 0; i < s->problem->key_count; i++)
        keys[i] = (struct reference_key){&s->problem->keys[i], NULL, s->keys[i]->host, s->validity[i]->host};
    assert_true(reference_order(keys, s->problem->key_count, first, length, order));
}

void selecting_expect_row(struct selecting *s, uint64_t row, uint64_t first, uint64_t length, uint64_t kept) {
    uint64_t *order = test_calloc(length + 1, sizeof *order);
    selecting_order(s, first, length, order);
    for (uint64_t i = 0; i < s->args.k; i++)
        selecting_expect(s, row, i, i < min_u64(kept, length) ? (int64_t)order[i] : FILL);
    test_free(order);
}

void selecting_expect_status(struct selecting *s, uint32_t status) {
    set_element_bits(s->status->host, ACCY_U32, 0, status);
}

void selecting_run(struct selecting *s) {
    (void)arrays_upload(&s->arrays);
    assert_arrays_ok(&s->arrays);
    assert_ok(accy_plan_run(s->plan, &s->args, &error));
    assert_ok(accy_synchronize(context, s->args.stream, &error));
}

void selecting_compare(struct selecting *s) {
    (void)arrays_compare(&s->arrays);
    assert_arrays_ok(&s->arrays);
}

void selecting_end(struct selecting *s) {
    accy_free(context, s->args.workspace);
    assert_ok(arrays_finish(&s->arrays, &error));
}
