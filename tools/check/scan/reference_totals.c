/* Scan and reduce in plain C. A total is held as the bits of the type in which it accumulates. */
#include "check/scan/scan_case.h"

#include <math.h>

static bool is_float(accy_type type) {
    return type_in(type, FLOATS | NARROW_FLOATS);
}

static uint64_t sign_extended(accy_type type, uint64_t bits) {
    uint64_t sign = type_in(type, SIGNED) ? value_mask(type) / 2 + 1 : 0;
    return ((bits & value_mask(type)) ^ sign) - sign;
}

static accy_type total_type(const struct scan_trial *t) {
    return function_value_type(t->problem->result_type);
}

static uint64_t total_from_result(const struct scan_trial *t, uint64_t bits) {
    accy_type result = t->problem->result_type;
    return type_in(result, NARROW_FLOATS) ? double_to_bits(ACCY_F32, bits_to_double(result, bits))
                                          : sign_extended(result, bits) & value_mask(total_type(t));
}

static uint64_t truncated(accy_type type, double value) {
    uint64_t most = value_mask(type) >> type_in(type, SIGNED);
    if (isnan(value))
        return 0;
    if (value >= (double)most || value <= bits_to_double(type, ~most & value_mask(type)))
        return value > 0 ? most : ~most;
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static uint64_t total_from_key(const struct scan_trial *t, uint64_t bits) {
    accy_type key = t->c->key.type, result = t->problem->result_type;
    if (!is_float(result))
        return total_from_result(t, is_float(key) ? truncated(result, bits_to_double(key, bits))
                                                  : sign_extended(key, bits));
    /* By way of a double, a 64-bit integer would round twice. */
    if (result != ACCY_F64 && (key == ACCY_U64 || key == ACCY_I64))
        return double_to_bits(ACCY_F32, key == ACCY_U64 ? (float)bits : (float)(int64_t)bits);
    return double_to_bits(total_type(t), bits_to_double(key, bits));
}

static uint64_t neutral(const struct scan_trial *t) {
    const accy_problem *problem = t->problem;
    if (problem->combine == ACCY_SUM)
        return total_from_result(t, problem->identity);
    double extreme = problem->combine == ACCY_MIN ? INFINITY : -INFINITY;
    return is_float(problem->result_type) ? double_to_bits(total_type(t), extreme)
                                          : total_from_result(t, truncated(problem->result_type, extreme));
}

/* A double holds enough digits that rounding the sum of two floats twice changes nothing. */
static uint64_t combined(const struct scan_trial *t, uint64_t x, uint64_t y) {
    accy_type type = total_type(t);
    if (t->c->twin) {
        uint64_t total = t->c->twin((uint64_t[]){x, y});
        return is_float(type) ? total : total_from_result(t, total);
    }
    if (t->problem->combine == ACCY_SUM)
        return is_float(type) ? double_to_bits(type, bits_to_double(type, x) + bits_to_double(type, y))
                              : total_from_result(t, x + y);
    if (is_float(type) && isunordered(bits_to_double(type, x), bits_to_double(type, y)))
        return double_to_bits(type, NAN);
    accy_key order = {.function_type = type,
                      .descending = t->problem->combine == ACCY_MAX,
                      .float_order = ACCY_TOTAL_ORDER,
                      .end_bit = 8 * accy_type_size(type)};
    return reference_compare(&order, x, y) < 0 ? x : y;
}

/* Given running totals within parts of `part` elements, makes them run through wholes of `whole`. */
static void join_parts(const struct scan_trial *t, uint64_t *totals, uint64_t length, uint64_t part,
                       uint64_t whole) {
    uint64_t before = 0;
    for (uint64_t i = 0; i < length; i++) {
        if (i % part == 0)
            before = i % whole ? totals[i - 1] : neutral(t);
        totals[i] = combined(t, before, totals[i]);
    }
}

/* Float sums are grouped as docs/scan.md says. All else goes from left to right. */
static void accumulate(const struct scan_trial *t, uint64_t *totals, uint64_t length) {
    if (!is_float(t->problem->result_type) || t->problem->combine != ACCY_SUM) {
        join_parts(t, totals, length, 1, UINT64_MAX);
        return;
    }
    uint64_t run = total_type(t) == ACCY_F64 ? 8 : 16,
             threads = option_or(t->problem, OPTION_SCAN_THREADS, 256);
    uint64_t tile = run * threads * (threads <= 256 ? 2 : 1);
    join_parts(t, totals, length, 1, run);
    join_parts(t, totals, length, run, 32 * run);
    join_parts(t, totals, length, 32 * run, tile);
    for (uint64_t part = tile; part < length; part *= 32)
        join_parts(t, totals, length, part, 32 * part);
}

/* An output, and what the device wrote there. */
struct output {
    struct array *array;
    void *got;
};

static accy_status fetch(struct scan_trial *t, struct output *output) {
    output->got = arrays_scratch(&t->arrays, output->array->bytes);
    TRY(t->arrays.error.status);
    return accy_download(t->arrays.context, output->got, output->array->device, output->array->bytes, NULL,
                         &t->arrays.error);
}

/* Any NaN will do for a NaN. */
static void expect(const struct scan_trial *t, const struct output *output, uint64_t index, uint64_t total) {
    accy_type result = t->problem->result_type;
    if (!output->array->bytes)
        return;
    uint64_t got = element_bits(output->got, result, index);
    double value = bits_to_double(total_type(t), total);
    if (is_float(result))
        total = isnan(value) && isnan(bits_to_double(result, got)) ? got : double_to_bits(result, value);
    set_element_bits(output->array->host, result, index, total);
}

accy_status try_totals(struct scan_trial *t) {
    const accy_problem *problem = t->problem;
    accy_args *args = &t->args;
    uint64_t extent = problem->layout == ACCY_ROWS ? args->rows * args->out_stride : args->n;
    struct output out = {problem->flags & ACCY_IN_PLACE
                             ? t->keys
                             : array_create(&t->arrays, port_type(problem, PORT_KEYS_OUT, 0), extent)};
    struct output ends = {array_create(&t->arrays, port_type(problem, PORT_TOTALS, 0), args->rows)};
    uint64_t *totals = arrays_scratch(&t->arrays, (args->n + 1) * sizeof *totals);
    t->column.out = out.array->device;
    args->totals = ends.array->device;
    TRY(arrays_run(&t->arrays, t->plan, args));
    TRY(fetch(t, &out));
    TRY(fetch(t, &ends));
    for (uint64_t row = 0; row < t->rows; row++) {
        uint64_t from = row * args->stride, to = row * args->out_stride, length = t->length;
        if (problem->layout == ACCY_SEGMENTS) {
            from = to = element_bits(t->begins->host, problem->offset_type, row);
            length = t->c->lengths[row];
        }
        totals[0] = neutral(t);
        for (uint64_t i = 0; i < length; i++)
            totals[i + 1] = total_from_key(t, element_bits(t->keys->host, t->c->key.type, from + i));
        accumulate(t, totals + 1, length);
        for (uint64_t i = 0; i < length; i++)
            expect(t, &out, to + i, totals[i + !(problem->flags & ACCY_EXCLUSIVE)]);
        expect(t, &ends, row, totals[length]);
    }
    return ACCY_OK;
}
