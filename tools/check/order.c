/* The order of keys, by comparing numbers: it shares nothing with the kernels' codec. */
#include "check/check.h"

#include <math.h>
#include <stdlib.h>

#define COMPARE(x, y) (((x) > (y)) - ((x) < (y)))

/* What a bit range selects from. */
static uint64_t ordered_bits(const accy_key *key, uint64_t bits) {
    accy_type type = key->function_type;
    uint64_t all = value_mask(type), sign = all / 2 + 1;
    if (!type_in(type, FLOATS | NARROW_FLOATS))
        return type_in(type, SIGNED) ? bits ^ sign : bits;
    double value = bits_to_double(type, bits);
    if (isnan(value) && key->float_order <= ACCY_NAN_LAST)
        return key->float_order == ACCY_NAN_LAST && key->descending ? 0 : all;
    if (value == 0 && key->float_order != ACCY_TOTAL_ORDER)
        return sign;
    return bits & sign ? all - bits : bits + sign;
}

static int compare_ascending(const accy_key *key, uint64_t x, uint64_t y) {
    accy_type type = key->function_type;
    uint64_t range = low_bits(key->end_bit) & ~low_bits(key->begin_bit), sign = value_mask(type) / 2 + 1;
    if (range != value_mask(type))
        return COMPARE(ordered_bits(key, x) & range, ordered_bits(key, y) & range);
    if (type_in(type, SIGNED))
        return COMPARE((int64_t)((x ^ sign) - sign), (int64_t)((y ^ sign) - sign));
    if (!type_in(type, FLOATS | NARROW_FLOATS))
        return COMPARE(x, y);
    double left = bits_to_double(type, x), right = bits_to_double(type, y);
    if (left != right && !isunordered(left, right))
        return COMPARE(left, right);
    if (key->float_order > ACCY_NAN_LAST)
        return COMPARE(ordered_bits(key, x), ordered_bits(key, y));
    int nan_order = COMPARE(isnan(left) != 0, isnan(right) != 0);
    return key->float_order == ACCY_NAN_LAST && key->descending ? -nan_order : nan_order;
}

int reference_compare(const accy_key *key, uint64_t x, uint64_t y) {
    return key->descending ? compare_ascending(key, y, x) : compare_ascending(key, x, y);
}

static bool is_null(const struct reference_key *key, uint64_t index) {
    uint64_t bit = index + key->validity_offset;
    return key->key->nulls && !(key->validity[bit / 8] >> bit % 8 & 1);
}

static uint64_t value_at(const struct reference_key *key, uint64_t index) {
    uint64_t fields[ACCY_MAX_FIELDS] = {0};
    for (uint32_t i = 0; i < key->key->fields; i++)
        fields[i] = element_bits(key->elements, key->key->type, index * key->key->fields + i);
    return key->function ? key->function(fields) & value_mask(key->key->function_type) : fields[0];
}

struct entry {
    uint64_t position, value;
    bool null;
};

static bool comes_before(const accy_key *key, const struct entry *x, const struct entry *y) {
    if (x->null || y->null)
        return x->null != y->null && x->null == (key->nulls == ACCY_NULLS_FIRST);
    return reference_compare(key, x->value, y->value) < 0;
}

static void merge_sort(const accy_key *key, struct entry *entries, struct entry *spare, uint64_t count) {
    uint64_t half = count / 2;
    if (!half)
        return;
    merge_sort(key, entries, spare, half);
    merge_sort(key, entries + half, spare, count - half);
    memcpy(spare, entries, half * sizeof *spare);
    for (uint64_t left = 0, right = half, out = 0; left < half; out++)
        entries[out] = right < count && comes_before(key, &entries[right], &spare[left]) ? entries[right++]
                                                                                         : spare[left++];
}

bool reference_order(const struct reference_key *keys, uint32_t key_count, uint64_t first, uint64_t count,
                     uint64_t *order) {
    struct entry *entries = calloc(count + count / 2 + 1, sizeof *entries);
    if (!entries)
        return false;
    for (uint64_t i = 0; i < count; i++)
        order[i] = i;
    for (const struct reference_key *key = keys + key_count; key-- > keys;) {
        for (uint64_t i = 0; i < count; i++)
            entries[i] =
                (struct entry){order[i], value_at(key, first + order[i]), is_null(key, first + order[i])};
        merge_sort(key->key, entries, entries + count, count);
        for (uint64_t i = 0; i < count; i++)
            order[i] = entries[i].position;
    }
    free(entries);
    return true;
}
