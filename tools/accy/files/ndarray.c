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

static accy_status convert_elements(const struct ndarray *from, const struct ndarray *to, accy_error *error) {
    for (uint64_t i = 0, count = ndarray_count(from); i < count; i++) {
        uint64_t bits = element_bits(from->data, from->type, i), converted = 0;
        if (!convert_bits(from->type, bits, to->type, &converted)) {
            char text[NUMBER_TEXT];
            int length = (int)format_number(from->type, bits, text);
            return fail(error, ACCY_ERR_FILE, "%.*s, at index %" PRIu64 ", does not fit %s", length, text, i,
                        accy_type_name(to->type));
        }
        set_element_bits(to->data, to->type, i, converted);
    }
    return ACCY_OK;
}

accy_status ndarray_convert(struct ndarray *array, accy_type type, struct arena *arena, accy_error *error) {
    struct ndarray converted = *array;
    converted.type = type;
    converted.is_bool = false;
    if (type != array->type) {
        TRY(ndarray_allocate(&converted, arena, error));
        TRY(convert_elements(array, &converted, error));
    }
    *array = converted;
    return ACCY_OK;
}
