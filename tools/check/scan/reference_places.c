/* Select, unique and search in plain C. */
#include "check/scan/scan_case.h"

static uint64_t element_bytes(const struct scan_trial *t) {
    return (uint64_t)t->problem->keys->fields * accy_type_size(t->c->key.type);
}

/* What the twin makes of the element, or without one, its bits. */
static uint64_t value_of(const struct scan_trial *t, const struct array *array, uint64_t index) {
    const accy_key *key = t->problem->keys;
    uint64_t fields[ACCY_MAX_FIELDS] = {0};
    for (uint32_t i = 0; i < key->fields; i++)
        fields[i] = element_bits(array->host, key->type, index * key->fields + i);
    return t->c->twin ? t->c->twin(fields) & value_mask(key->function_type) : fields[0];
}

static int compare_with_key(const struct scan_trial *t, uint64_t value, uint64_t index) {
    return reference_compare(t->problem->keys, value, value_of(t, t->keys, index));
}

static accy_status sort_keys(struct scan_trial *t) {
    uint64_t *order = arrays_scratch(&t->arrays, t->length * sizeof *order), bytes = element_bytes(t);
    unsigned char *copy = arrays_scratch(&t->arrays, t->keys->bytes);
    TRY(t->arrays.error.status);
    memcpy(copy, t->keys->host, t->keys->bytes);
    if (!reference_order(&(struct reference_key){t->problem->keys, t->c->twin, copy}, 1, 0, t->length, order))
        return out_of_memory(&t->arrays.error);
    for (uint64_t i = 0; i < t->length; i++)
        memcpy(t->keys->host + i * bytes, copy + order[i] * bytes, bytes);
    return ACCY_OK;
}

/* An array of `width` values for each of the n elements, or an empty one if the problem lacks the port. */
static struct array *port_array(struct scan_trial *t, enum port port, uint64_t width) {
    return array_create(&t->arrays, port_type(t->problem, port, 0), t->args.n * width);
}

static bool is_kept(const struct scan_trial *t, const struct array *mask, uint64_t index) {
    if (t->problem->operation == ACCY_UNIQUE)
        return !index || compare_with_key(t, value_of(t, t->keys, index), index - 1);
    return t->c->twin ? value_of(t, t->keys, index) != 0 : mask->host[index] != 0;
}

accy_status try_compaction(struct scan_trial *t) {
    const accy_problem *problem = t->problem;
    accy_args *args = &t->args;
    struct array *keys = port_array(t, PORT_KEYS_OUT, problem->keys->fields);
    struct array *mask = port_array(t, PORT_MASK, 1);
    bool as_offsets = problem->flags & ACCY_RUN_OFFSETS;
    struct array *indices = array_create(&t->arrays, problem->index_type, args->n + as_offsets);
    struct array *values_in = port_array(t, PORT_VALUES_IN, value_units(problem));
    struct array *values_out = port_array(t, PORT_VALUES_OUT, value_units(problem));
    struct array *lengths = port_array(t, PORT_RUN_LENGTHS, 1),
                 *count = array_create(&t->arrays, ACCY_U64, 1);
    TRY(t->c->sorted ? sort_keys(t) : t->arrays.error.status);
    generate(values_in->host, ACCY_U8, values_in->bytes, UNIFORM, random_next(&t->state));
    for (uint64_t i = 0; i < mask->bytes; i++) {
        bool keeps = t->c->keeps_one_in && random_next(&t->state) % t->c->keeps_one_in == 0;
        mask->host[i] = (unsigned char)(keeps << i % 8);
    }
    t->column.out = keys->device;
    args->mask = mask->device;
    args->indices = indices->device;
    args->values_in = values_in->device;
    args->values_out = values_out->device;
    args->run_lengths = lengths->device;
    args->count_out = count->device;
    TRY(arrays_run(&t->arrays, t->plan, args));

    uint64_t kept = 0, head = 0, bytes = writes_keys(problem) ? element_bytes(t) : 0,
             payload = problem->value_bytes;
    for (uint64_t i = 0; i < t->length; i++) {
        if (is_kept(t, mask, i)) {
            if (bytes)
                memcpy(keys->host + kept * bytes, t->keys->host + i * bytes, bytes);
            if (payload)
                memcpy(values_out->host + kept * payload, values_in->host + i * payload, payload);
            set_element_bits(indices->host, problem->index_type, kept++, head = i);
        }
        if (lengths->bytes)
            set_element_bits(lengths->host, ACCY_U64, kept - 1, i + 1 - head);
    }
    if (as_offsets)
        set_element_bits(indices->host, problem->index_type, kept, t->length);
    set_element_bits(count->host, ACCY_U64, 0, kept);
    return ACCY_OK;
}

accy_status try_search(struct scan_trial *t) {
    const accy_problem *problem = t->problem;
    uint64_t k = t->args.k, bytes = element_bytes(t);
    struct array *needles = array_create(&t->arrays, t->c->key.type, k * problem->keys->fields);
    struct array *indices = array_create(&t->arrays, problem->index_type, k);
    TRY(sort_keys(t));
    generate(needles->host, t->c->key.type, k * problem->keys->fields, EDGES, random_next(&t->state));
    for (uint64_t i = 0; t->length && i < k; i += 2)
        memcpy(needles->host + i * bytes, t->keys->host + random_next(&t->state) % t->length * bytes, bytes);
    t->args.needles = needles->device;
    t->args.indices = indices->device;
    TRY(arrays_run(&t->arrays, t->plan, &t->args));

    int least_to_pass = problem->flags & ACCY_RIGHT ? 0 : 1;
    for (uint64_t i = 0; i < k; i++) {
        uint64_t place = 0, needle = value_of(t, needles, i);
        /* Strides only spare time: the keys are in order. */
        for (uint64_t stride = 4096; stride; stride /= 64)
            while (place + stride <= t->length &&
                   compare_with_key(t, needle, place + stride - 1) >= least_to_pass)
                place += stride;
        set_element_bits(indices->host, problem->index_type, i, place);
    }
    return ACCY_OK;
}
