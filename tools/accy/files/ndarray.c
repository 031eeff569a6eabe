/* Shapes, and conversions between types. */
#include "accy/files/number.h"

#include <inttypes.h>

uint64_t ndarray_rows(const struct ndarray *array) {
    uint64_t rows = 1;
    for (uint32_t axis = 0; axis + 1 < array->rank; axis++)
        rows = saturating_mul(rows, array->shape[axis]);
    return rows;
}

uint64_t ndarray_count(const struct ndarray *array) {
    return saturating_mul(ndarray_rows(array), ndarray_width(array));
}

void ndarray_flatten(struct ndarray *array) {
    array->shape[0] = ndarray_count(array);
    array->rank = 1;
}

accy_status ndarray_allocate(struct ndarray *array, struct arena *arena, accy_error *error) {
    uint64_t count = ndarray_count(array);
    if (count > MAX_ELEMENTS)
        return fail(error, ACCY_ERR_LIMIT, "an array holds at most 2^40 values");
    array->data = arena_alloc(arena, max_u64(count, 1) * accy_type_size(array->type));
    return array->data ? ACCY_OK
                       : fail(error, ACCY_ERR_MEMORY, "out of host memory for %" PRIu64 " values", count);
}

accy_status ndarray_allow_nulls(struct ndarray *array, struct arena *arena, accy_error *error) {
    size_t size = ndarray_count(array) / 8 + 1;
    if (!(array->validity = arena_alloc(arena, size)))
        return out_of_memory(error);
    memset(array->validity, 0xff, size);
    return ACCY_OK;
}

static accy_status convert_elements(const struct ndarray *from, const struct ndarray *to, bool exact,
                                    accy_error *error) {
    for (uint64_t i = 0, count = ndarray_count(from); i < count; i++) {
        uint64_t bits = ndarray_has(from, i) ? element_bits(from->data, from->type, i) : 0, converted = 0,
                 back = 0;
        if (!convert_bits(from->type, bits, to->type, &converted) ||
            (exact && (!convert_bits(to->type, converted, from->type, &back) || back != bits))) {
            char text[NUMBER_TEXT];
            int length = (int)format_number(from->type, bits, text);
            return fail(error, ACCY_ERR_FILE, "%.*s, at index %" PRIu64 ", does not fit %s", length, text, i,
                        accy_type_name(to->type));
        }
        set_element_bits(to->data, to->type, i, converted);
    }
    return ACCY_OK;
}

accy_status ndarray_convert(struct ndarray *array, accy_type type, bool exact, struct arena *arena,
                            accy_error *error) {
    struct ndarray converted = *array;
    converted.type = type;
    converted.is_bool = false;
    if (type != array->type) {
        TRY(ndarray_allocate(&converted, arena, error));
        TRY(convert_elements(array, &converted, exact, error));
    }
    *array = converted;
    return ACCY_OK;
}
