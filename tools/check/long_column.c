/* Columns of strings and 128-bit keys for a case, and their ranks by memcmp and qsort. */
#include "check/check.h"

#include <stdlib.h>

enum { LONGEST_TAIL = 12, FIRST_OFFSET = 3 };

/* An element as bytes whose order is its own. */
struct spelling {
    const unsigned char *bytes;
    uint64_t length, position;
};

static int compare_spellings(const void *left, const void *right) {
    const struct spelling *x = left, *y = right;
    int order = memcmp(x->bytes, y->bytes, min_u64(x->length, y->length));
    return order ? order : (x->length > y->length) - (x->length < y->length);
}

static const uint32_t *rank_spellings(struct arrays *arrays, struct spelling *spellings, uint64_t count) {
    uint32_t *ranks = arrays_scratch(arrays, count * sizeof *ranks), rank = 0;
    if (!ranks)
        return NULL;
    qsort(spellings, count, sizeof *spellings, compare_spellings);
    for (uint64_t i = 0; i < count; i++)
        ranks[spellings[i].position] = rank += i && compare_spellings(&spellings[i - 1], &spellings[i]);
    return ranks;
}

/* Equal values give equal strings. A tail's letters are few, so that it often starts another. */
static uint64_t spell(unsigned char *out, struct long_shape shape, uint64_t value) {
    static const unsigned char letters[] = {0, 1, 'a', 0xff};
    uint64_t length = 0, random = random_next(&value), stem = random % 3;
    for (; length < shape.shared; length++)
        out[length] = (unsigned char)(length * 37);
    for (uint64_t i = 0; i < shape.stem; i++)
        out[length++] = (unsigned char)(stem * 100 + i);
    for (uint64_t i = 0; i < random / 3 % (LONGEST_TAIL + 1); i++)
        out[length++] = letters[random >> (63 - 2 * i - 1) & 3];
    return length;
}

const uint32_t *add_strings(struct arrays *arrays, accy_type type, uint64_t count, const uint64_t *values,
                            struct long_shape shape, accy_column *column) {
    struct spelling *spellings = arrays_scratch(arrays, count * sizeof *spellings);
    unsigned char *text =
        arrays_scratch(arrays, FIRST_OFFSET + count * (shape.shared + shape.stem + LONGEST_TAIL));
    struct array *offsets = array_create(arrays, storage_type(type), count + 1);
    uint64_t end = FIRST_OFFSET;
    if (arrays->error.status)
        return NULL;
    for (uint64_t i = 0; i < count; end += spellings[i++].length) {
        set_element_bits(offsets->host, storage_type(type), i, end);
        spellings[i] = (struct spelling){text + end, spell(text + end, shape, values[i]), i};
    }
    set_element_bits(offsets->host, storage_type(type), count, end);
    struct array *bytes = array_create(arrays, ACCY_U8, end);
    if (arrays->error.status)
        return NULL;
    memcpy(bytes->host, text, end);
    column->in = offsets->device;
    column->bytes = bytes->device;
    column->byte_count = end;
    return rank_spellings(arrays, spellings, count);
}

void make_wide_numbers(uint64_t *halves, accy_type type, uint64_t count, const uint64_t *values,
                       struct long_shape shape) {
    for (uint64_t i = 0; i < count; i++) {
        uint64_t state = values[i], high = shape.stem ? values[i] % 3 - 1 : random_next(&state);
        uint32_t idle = (uint32_t)min_u64(shape.shared, 64);
        bool negative = type == ACCY_I128 && (idle < 64 ? high : values[i]) >> 63;
        high = idle < 64 ? (negative ? ~high : high) >> idle : 0;
        halves[2 * i] = values[i];
        halves[2 * i + 1] = negative ? ~high : high;
    }
}

const uint32_t *rank_wide_numbers(struct arrays *arrays, accy_type type, uint64_t count,
                                  const void *numbers) {
    enum { BYTES = 16 };
    struct spelling *spellings = arrays_scratch(arrays, count * sizeof *spellings);
    unsigned char *text = arrays_scratch(arrays, count * BYTES);
    if (arrays->error.status)
        return NULL;
    for (uint64_t i = 0; i < count * BYTES; i++)
        text[i] = ((const unsigned char *)numbers)[i ^ (BYTES - 1)] ^
                  (type == ACCY_I128 && i % BYTES == 0 ? 0x80 : 0);
    for (uint64_t i = 0; i < count; i++)
        spellings[i] = (struct spelling){text + i * BYTES, BYTES, i};
    return rank_spellings(arrays, spellings, count);
}
