#include "pipeline/problem.h"

#define REFUSE_IF(condition, ...) \
    do { \
        if (condition) \
            return fail(error, ACCY_ERR_ARGUMENT, __VA_ARGS__); \
    } while (0)

/* Nothing is ever rounded to fp8. */
static accy_type computed_type(accy_type type) {
    return type_in(type, FP8) ? ACCY_F32 : type;
}

static accy_status resolve_key(accy_key *key, const accy_problem *p, struct arena *arena, accy_error *error) {
    const char *name = operation_name(p->operation);
    REFUSE_IF(!accy_type_size(key->type), "a key has no valid type (%u)", key->type);
    REFUSE_IF(type_in(key->type, LONG_KEYS) && (!has_trait(p, TAKES_COMPOUND) || !has_trait(p, TAKES_ORDER)),
              "%s takes no keys of type %s", name, accy_type_name(key->type));
    REFUSE_IF(type_in(key->type, LONG_KEYS) &&
                  (key->function.build || has_comparator(p) || key->begin_bit ||
                   (key->has_bits && key->end_bit != 8 * accy_type_size(key->type))),
              "a key of type %s takes no function, comparator or bit range", accy_type_name(key->type));
    REFUSE_IF(type_in(key->type, STRINGS) && !(p->flags & ACCY_NO_KEYS_OUT),
              "strings are never written, so they need ACCY_NO_KEYS_OUT");
    key->descending = key->descending != 0;
    key->fields = key->fields ? key->fields : 1;
    if (!key->function_type)
        key->function_type = key->function.build ? computed_type(key->type) : key->type;
    uint32_t bits = 8 * accy_type_size(key->function_type);
    REFUSE_IF(!bits || (key->function.build && type_in(key->function_type, FP8 | LONG_KEYS)),
              "a key's function_type is not valid (%u)", key->function_type);
    REFUSE_IF(key->float_order > ACCY_TOTAL_ORDER, "there is no float order %u", key->float_order);
    REFUSE_IF(key->nulls > ACCY_NULLS_LAST, "there is no placement of nulls %u", key->nulls);
    REFUSE_IF(key->nulls && !has_trait(p, TAKES_COMPOUND), "%s takes no nulls", name);
    bool is_column = has_trait(p, TAKES_POSITIONS);
    uint32_t most_fields = is_column ? ACCY_MAX_GATHER_FIELDS : ACCY_MAX_FIELDS;
    REFUSE_IF(key->fields > most_fields, "a key has at most %u fields, not %u", most_fields, key->fields);
    REFUSE_IF(!key->function.build &&
                  ((key->fields > 1 && !is_column && !has_comparator(p)) || key->function_type != key->type),
              "a key's fields and function_type need a function");
    REFUSE_IF(!key->has_bits && (key->begin_bit || key->end_bit), "a bit range needs has_bits");
    if (!key->has_bits)
        key->end_bit = bits;
    key->has_bits = 1;
    REFUSE_IF(key->begin_bit > key->end_bit || key->end_bit > bits,
              "bits [%u, %u) are not a range of a %u-bit key", key->begin_bit, key->end_bit, bits);
    bool has_order =
        key->descending || key->float_order || key->function.build || key->end_bit - key->begin_bit < bits;
    REFUSE_IF(has_order && !has_trait(p, TAKES_ORDER),
              "%s does not order its keys, so they take no direction, float order, bit range or function",
              name);
    REFUSE_IF(has_comparator(p) && (has_order || key->nulls || p->key_count > 1),
              "a comparator takes one key, with no nulls, direction, float order, bit range or function");

    struct function_type type = {.result = function_value_type(key->function_type), .count = key->fields};
    for (uint32_t i = 0; key->function.build && i < key->fields; i++)
        type.args[i] = function_value_type(key->type);
    return function_record(&key->function, &type, arena, error);
}

static accy_status resolve_shape(accy_problem *p, accy_error *error) {
    const char *name = operation_name(p->operation);
    REFUSE_IF(p->layout > ACCY_SEGMENTS, "there is no layout %u", p->layout);
    REFUSE_IF(p->layout && !has_trait(p, TAKES_ROWS), "%s takes only the flat layout", name);
    REFUSE_IF(p->offset_type && p->layout != ACCY_SEGMENTS, "offset_type needs the layout of segments");
    if (p->layout == ACCY_SEGMENTS && !p->offset_type)
        p->offset_type = ACCY_I64;
    REFUSE_IF(p->offset_type && !type_in(p->offset_type, INTEGERS), "offsets must be 32- or 64-bit integers");
    REFUSE_IF(p->count_type && !type_in(p->count_type, INTEGERS), "a count must be a 32- or 64-bit integer");
    REFUSE_IF(p->count_type && has_trait(p, TAKES_SECOND), "%s takes no count in device memory", name);
    REFUSE_IF(p->count_type && p->layout == ACCY_ROWS,
              "a count in device memory needs the flat layout, or segments");
    return ACCY_OK;
}

static accy_status check_outputs(const accy_problem *p, accy_error *error) {
    const char *name = operation_name(p->operation);
    uint32_t foreign = p->flags & ~(operation_of(p)->flags | ACCY_KEEP_STATUS);
    REFUSE_IF(foreign, "%s does not take flags %#x", name, foreign);
    REFUSE_IF(p->value_bytes && !has_trait(p, TAKES_VALUES), "%s takes no values", name);
    REFUSE_IF(p->value_bytes > ACCY_MAX_VALUE_BYTES, "a value is at most %u bytes, not %u",
              ACCY_MAX_VALUE_BYTES, p->value_bytes);
    REFUSE_IF(p->index_type && !has_trait(p, TAKES_INDICES), "%s writes no indices", name);
    REFUSE_IF(p->index_type && !type_in(p->index_type, INTEGERS), "indices must be 32- or 64-bit integers");
    REFUSE_IF(has_trait(p, GIVES_GAPS | TAKES_POSITIONS) && !p->index_type, "%s needs an index_type", name);
    REFUSE_IF((p->flags & ACCY_RUN_OFFSETS) && !p->index_type, "ACCY_RUN_OFFSETS needs an index_type");
    REFUSE_IF((p->flags & ACCY_NO_KEYS_OUT) && !p->value_bytes && !p->index_type,
              "with ACCY_NO_KEYS_OUT, and neither values nor indices, there is nothing to write");
    return ACCY_OK;
}

static accy_status resolve_function(accy_problem *p, struct arena *arena, accy_error *error) {
    accy_type key = p->keys->type;
    if (!has_trait(p, TAKES_COMBINE)) {
        REFUSE_IF(p->result_type || p->combine || p->identity,
                  "only scan and reduce take result_type, combine and identity");
        REFUSE_IF(p->function.build && !has_trait(p, TAKES_PREDICATE | TAKES_COMPARATOR),
                  "%s takes its function in the key", operation_name(p->operation));
        struct function_type type = {.result = ACCY_PRED,
                                     .count = has_comparator(p) ? 2 * p->keys->fields : 1};
        for (uint32_t i = 0; i < type.count; i++)
            type.args[i] = function_value_type(key);
        return function_record(&p->function, &type, arena, error);
    }
    p->result_type = p->result_type ? p->result_type : computed_type(key);
    REFUSE_IF(!is_element(p->result_type) || type_in(p->result_type, FP8), "result_type is not valid (%u)",
              p->result_type);
    REFUSE_IF(p->combine > ACCY_MAX, "there is no way to combine %u", p->combine);
    REFUSE_IF(p->function.build ? p->combine : p->identity,
              "give either combine, or a function and its identity");
    REFUSE_IF((p->flags & ACCY_IN_PLACE) && accy_type_size(p->result_type) != accy_type_size(key),
              "a scan in place needs a result_type as wide as the key");
    accy_type total = function_value_type(p->result_type);
    return function_record(&p->function, &(struct function_type){{total, total}, total, 2}, arena, error);
}

accy_status problem_resolve(const accy_problem *problem, struct arena *arena, const accy_problem **resolved,
                            accy_error *error) {
    accy_problem p;
    TRY(read_sized(&p, sizeof p, problem, "accy_problem", error));
    REFUSE_IF(!operation_at(p.operation), "there is no operation %u", p.operation);
    REFUSE_IF(p.reserved, "accy_problem.reserved must be 0");
    uint32_t most = has_trait(&p, TAKES_COMPOUND) ? ACCY_MAX_KEYS : 1;
    p.key_count = p.key_count ? p.key_count : 1;
    REFUSE_IF(p.key_count > most, "%s takes at most %u keys, not %u", operation_name(p.operation), most,
              p.key_count);

    accy_key *keys = arena_alloc(arena, p.key_count * sizeof *keys);
    if (!keys || (p.structure && !(p.structure = arena_text(arena, p.structure))))
        return out_of_memory(error);
    for (uint32_t i = 0; i < p.key_count; i++) {
        TRY(read_sized(&keys[i], sizeof *keys, sized_element(p.keys, i), "accy_key", error));
        TRY(resolve_key(&keys[i], &p, arena, error));
    }
    p.keys = keys;
    TRY(resolve_shape(&p, error));
    TRY(check_outputs(&p, error));
    TRY(resolve_function(&p, arena, error));
    *resolved = arena_copy(arena, &p, sizeof p);
    return *resolved ? ACCY_OK : out_of_memory(error);
}

uint32_t parameter_words(const accy_problem *problem) {
    uint64_t words = function_parameter_words(problem->function);
    for (uint32_t i = 0; i < problem->key_count; i++)
        words = max_u64(words, function_parameter_words(problem->keys[i].function));
    return (uint32_t)words;
}

bool has_long_keys(const accy_problem *problem) {
    for (uint32_t i = 0; i < problem->key_count; i++)
        if (type_in(problem->keys[i].type, LONG_KEYS))
            return true;
    return false;
}

static uint64_t hash_numbers(uint64_t hash, const uint64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        hash = hash_number(hash, numbers[i]);
    return hash;
}

uint64_t problem_hash(const accy_problem *p) {
    const uint64_t own[] = {p->operation,
                            p->flags & ~ACCY_KEEP_STATUS,
                            p->value_bytes,
                            p->index_type,
                            p->layout,
                            p->offset_type,
                            p->count_type,
                            p->result_type,
                            p->combine,
                            p->identity,
                            function_hash(p->function)};
    uint64_t hash = hash_numbers(HASH_START, own, COUNT(own));
    for (const accy_key *key = p->keys; key < p->keys + p->key_count; key++) {
        const uint64_t keys[] = {key->type,   key->descending,    key->float_order,
                                 key->nulls,  key->begin_bit,     key->end_bit,
                                 key->fields, key->function_type, function_hash(key->function)};
        hash = hash_numbers(hash, keys, COUNT(keys));
    }
    return hash;
}
