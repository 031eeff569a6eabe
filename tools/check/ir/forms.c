#include "check/ir/forms.h"

#include <math.h>

const accy_type value_types[VALUE_TYPES] = {ACCY_U32, ACCY_I32, ACCY_U64, ACCY_I64,
                                            ACCY_F32, ACCY_F64, ACCY_PRED};

static accy_type result_type(accy_op op, accy_type type) {
    switch (op_info[op].signature) {
    case SIGNATURE_COMPARE: return ACCY_PRED;
    case SIGNATURE_TO_WORD: return ACCY_U32;
    case SIGNATURE_TO_F32: return ACCY_F32;
    default: return type;
    }
}

static struct form *list_memory_forms(accy_type type, enum space space, struct form *next) {
    EACH_TYPE (element)
        for (uint8_t width = 1; value_type(element) == type && width <= 4; width *= 2)
            if (width * accy_type_size(element) <= MAX_VECTOR_BYTES)
                *next++ = (struct form){OP_LOAD, type, type, .space = space, element, width};
    uint32_t atomics = type_in(type, INTEGERS) ? ATOMIC_COMPARE_SWAP + 1 : type_in(type, FLOATS);
    for (uint32_t i = 0; i < 2 * atomics; i++)
        *next++ = (struct form){OP_ATOMIC, type, type, .space = space, type, 1, (uint8_t)(i / 2), i % 2};
    return next;
}

uint32_t list_forms(accy_type type, struct form forms[MAX_FORMS]) {
    static const uint8_t tables[] = {0x96, 0xca, 0x2b};
    struct form *next = forms;
    for (accy_op op = ACCY_OP_ADD; op < OP_LOGIC3; op++)
        if ((type_in(type, op_info[op].types) && op_info[op].kind != KIND_BARRIER) || op == ACCY_OP_SELECT)
            *next++ = (struct form){(uint8_t)op, type, result_type(op, type)};
    for (size_t i = 0; type_in(type, op_info[OP_LOGIC3].types) && i < COUNT(tables); i++)
        *next++ = (struct form){OP_LOGIC3, type, type, tables[i]};
    for (const accy_type *to = value_types; to < value_types + VALUE_TYPES; to++) {
        *next++ = (struct form){OP_CAST, type, *to};
        if (*to != type && value_mask(*to) == value_mask(type))
            *next++ = (struct form){OP_BITCAST, type, *to};
    }
    next = list_memory_forms(type, SPACE_GLOBAL, next);
    return (uint32_t)(list_memory_forms(type, SPACE_SHARED, next) - forms);
}

uint32_t form_arity(const struct form *form) {
    return form->space ? 3 : signature_arity(op_info[form->op].signature);
}

accy_type operand_type(const struct form *form, uint32_t position) {
    if (op_info[form->op].signature == SIGNATURE_SHIFT && position == 1)
        return ACCY_U32;
    return form->op == ACCY_OP_SELECT && position == 0 ? ACCY_PRED : form->type;
}

/* Shift counts around each width, divisors of each kind, selectors, and values that conversions round. */
static uint64_t integer_edge(accy_type type, uint32_t index) {
    uint64_t all = value_mask(type), sign = all / 2 + 1;
    const uint64_t edges[EDGE_VALUES] = {
        0,    1,        2,        3,       7,       10,     31,        32,
        33,   63,       64,       256,     0x7c00,  0x83ff, 0x1000001, 0xfedcba98,
        sign, sign - 1, sign + 1, all - 6, all - 1, all,    all / 3,   sign + (UINT64_C(1) << 39) + 1};
    return edges[index] & all;
}

/* Beside the extremes: ties of rounding, and the limits of halves and of each integer. */
static uint64_t float_edge(accy_type type, uint32_t index) {
    static const double numbers[] = {0,           -0.0,    1,      -1,       0.5,      -2.5,
                                     1 + 0x1p-11, 0x1p-25, 65520,  1.0 / 3,  0x1p31,   -0x1p31,
                                     0x1p32,      -0x1p63, 0x1p64, INFINITY, -INFINITY};
    uint64_t infinity = double_to_bits(type, INFINITY), sign = value_mask(type) / 2 + 1;
    uint64_t least_normal = infinity & (0 - infinity);
    const uint64_t patterns[EDGE_VALUES - COUNT(numbers)] = {
        1,        sign | (least_normal - 1), least_normal, infinity - 1, double_to_bits(type, 1) + 1,
        sign - 1, sign | (infinity + 1)};
    return index < COUNT(numbers) ? double_to_bits(type, numbers[index]) : patterns[index - COUNT(numbers)];
}

uint64_t edge_value(accy_type type, uint32_t index) {
    if (type == ACCY_PRED)
        return index >= EDGE_VALUES / 2;
    return type_in(type, FLOATS) ? float_edge(type, index) : integer_edge(type, index);
}

uint64_t random_value(accy_type type, uint64_t *state) {
    uint64_t kind = random_next(state) % 3, bits = random_next(state);
    if (kind == 0)
        return edge_value(type, (uint32_t)(bits % EDGE_VALUES));
    if (kind == 1 && type_in(type, FLOATS))
        return double_to_bits(type, (double)(int64_t)bits * 0x1p-61);
    return (kind == 1 ? bits >> bits % 64 : bits) & value_mask(type);
}

bool is_nan(accy_type type, uint64_t bits) {
    return type_in(type, FLOATS | NARROW_FLOATS) && isnan(bits_to_double(type, bits));
}

/* ---- In a kernel ---- */

struct form_kernel form_kernel_create(const char *name) {
    struct form_kernel k = {accy_builder_create(name, FORM_THREADS)};
    k.in = accy_param(k.b, "in", ACCY_U64, ACCY_READ);
    k.out = accy_param(k.b, "out", ACCY_U64, ACCY_UPDATE);
    accy_param(k.b, "cells", ACCY_U8, ACCY_WRITE);
    k.thread = accy_fma(k.b, accy_block(k.b), FORM_THREADS, accy_thread(k.b));
    return k;
}

static accy_val build_access(const struct form_kernel *k, const struct form *form, const accy_val *x) {
    accy_builder *b = k->b;
    bool global = form->space == SPACE_GLOBAL;
    accy_val cells = global ? accy_param(b, "cells", ACCY_U8, ACCY_WRITE)
                            : accy_shared(b, "cells", ACCY_U8, FORM_THREADS * MAX_VECTOR_BYTES);
    accy_val own = accy_mul(b, global ? k->thread : accy_thread(b), MAX_VECTOR_BYTES);
    accy_val cell = accy_view(b, accy_slice(b, cells, own), form->element), old = {0};
    accy_val elements[] = {x[0], x[1], x[2], x[0]};
    accy_store_vector(b, cell, 0, elements, form->width);
    if (form->op == OP_ATOMIC)
        old = form->atomic == ATOMIC_COMPARE_SWAP ? accy_compare_swap(b, cell, 0, x[2], x[1], ACCY_RELAXED)
                                                  : accy_atomic(b, form->atomic, cell, 0, x[1]);
    accy_load_vector(b, cell, 0, elements, form->width, ACCY_PLAIN);
    return form->gives_old ? old : elements[form->width / 2];
}

accy_val build_form(const struct form_kernel *k, const struct form *form, const accy_val *operands) {
    accy_val x = operands[0], y = operands[1], z = operands[2];
    switch (form->op) {
    case OP_LOAD:
    case OP_ATOMIC: return build_access(k, form, operands);
    case OP_LOGIC3: return accy_logic3(k->b, form->table, x, y, z);
    case OP_CAST: return accy_cast(k->b, form->result, x);
    case OP_BITCAST: return accy_bitcast(k->b, form->result, x);
    default:
        return form_arity(form) == 1   ? accy_op1(k->b, form->op, x)
               : form_arity(form) == 2 ? accy_op2(k->b, form->op, x, y)
                                       : accy_op3(k->b, form->op, x, y, z);
    }
}

accy_val value_from_bits(accy_builder *b, accy_type type, accy_val bits) {
    if (type == ACCY_PRED)
        return accy_ne(b, bits, 0);
    return accy_bitcast(b, type, accy_cast(b, unsigned_type(accy_type_size(type)), bits));
}

accy_val bits_from_value(accy_builder *b, accy_val value) {
    uint32_t size = accy_type_size(accy_type_of(b, value));
    return accy_cast(b, ACCY_U64, size ? accy_bitcast(b, unsigned_type(size), value) : value);
}

accy_status launch_kernel(accy_context *context, const accy_kernel *kernel, uint32_t blocks,
                          const struct launch_arg *args, accy_error *error) {
    struct device *device = context->device;
    struct module *module = NULL;
    TRY(device->ops->enter(device, error));
    accy_status status = device->ops->load(device, kernel, &module, error);
    if (!status) {
        status = device->ops->launch(device, module, blocks, args, NULL, error);
        status = status ? status : device->ops->synchronize(device, NULL, error);
        device->ops->unload(device, module);
    }
    device->ops->leave(device);
    return status;
}

accy_status form_kernel_run(accy_context *context, const accy_kernel *kernel,
                            const struct form_launch *launch, accy_error *error) {
    enum { IN, OUT, CELLS, BUFFERS };
    struct launch_arg args[BUFFERS] = {{.bytes = launch->in_count * sizeof(uint64_t)},
                                       {.bytes = launch->out_count * sizeof(uint64_t)},
                                       {.bytes = launch->blocks * FORM_THREADS * MAX_VECTOR_BYTES}};
    const void *contents[BUFFERS] = {launch->in, launch->out};
    void *memory[BUFFERS] = {NULL};
    accy_status status = ACCY_OK;
    for (int i = 0; i < BUFFERS && !status; i++) {
        status = accy_alloc(context, args[i].bytes, &memory[i], error);
        args[i].value = (uintptr_t)memory[i];
        if (!status && contents[i])
            status = accy_upload(context, memory[i], contents[i], args[i].bytes, NULL, error);
    }
    status = status ? status : launch_kernel(context, kernel, launch->blocks, args, error);
    status = status ? status : accy_download(context, launch->out, memory[OUT], args[OUT].bytes, NULL, error);
    for (int i = 0; i < BUFFERS; i++)
        accy_free(context, memory[i]);
    return status;
}
