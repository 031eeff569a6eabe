#include "families/sort/multi_key/words.h"
#include "families/blocks/codec.h"
#include "families/blocks/ports.h"

/* Counted from the lowest, part 2i is the code of the i-th key from the last, and part 2i + 1 its flag. */
static uint32_t key_of_part(const accy_problem *problem, uint32_t part) {
    return problem->key_count - 1 - part / 2;
}

static uint32_t part_bits(const accy_problem *problem, uint32_t part) {
    const accy_key *key = &problem->keys[key_of_part(problem, part)];
    return part % 2 ? key->nulls != ACCY_NO_NULLS : code_bits(key);
}

uint32_t compound_bits(const accy_problem *problem) {
    uint32_t bits = 0;
    for (uint32_t part = 0; part < 2 * problem->key_count; part++)
        bits += part_bits(problem, part);
    return bits;
}

struct word next_word(const accy_problem *problem, uint32_t low, uint32_t width) {
    uint32_t end = 0;
    for (uint32_t part = 0; part < 2 * problem->key_count; part++) {
        uint32_t bits = part_bits(problem, part);
        if (end + bits > low + width)
            return (struct word){low, end > low ? end : low + width};
        end += bits;
    }
    return (struct word){low, end};
}

accy_val key_is_valid(accy_builder *b, const accy_problem *problem, uint32_t key, accy_val position) {
    if (!problem->keys[key].nulls)
        return accy_const(b, ACCY_PRED, 1);
    accy_val bit = accy_add(b, position, scalar(b, numbered_name("validity_offset", key).text));
    accy_val byte =
        accy_load_as(b, key_port(b, problem, PORT_VALIDITY, key), accy_shr(b, bit, 3), ACCY_READ_ONLY);
    return accy_ne(b, accy_and(b, accy_shr(b, byte, accy_and(b, accy_cast(b, ACCY_U32, bit), 7)), 1), 0);
}

static accy_val load_part(accy_builder *b, const accy_problem *problem, uint32_t part, accy_val position) {
    uint32_t number = key_of_part(problem, part);
    const accy_key *key = &problem->keys[number];
    accy_val valid = key_is_valid(b, problem, number, position), code = accy_const(b, code_type(key), 0);
    if (part % 2)
        return accy_cast(b, ACCY_U32, key->nulls == ACCY_NULLS_FIRST ? valid : accy_not(b, valid));
    accy_val raw = raw_keys(b, key, key_port(b, problem, PORT_KEYS_IN, number), accy_u64(b, 0));
    ACCY_GUARD_WITH (b, valid, &code, 1) {
        code = key_code(b, key, load_key(b, key, raw, position, ACCY_READ_ONLY));
    }
    return code;
}

accy_val load_word(accy_builder *b, const accy_problem *problem, struct word word, accy_val position) {
    accy_type type = value_type(word_type(word));
    accy_val result = accy_const(b, type, 0);
    for (uint32_t part = 0, start = 0; part < 2 * problem->key_count; start += part_bits(problem, part++)) {
        uint32_t low = (uint32_t)max_u64(start, word.low);
        if (low >= min_u64(start + part_bits(problem, part), word.high))
            continue;
        accy_val bits = accy_cast(b, type, accy_shr(b, load_part(b, problem, part, position), low - start));
        result = accy_or(b, result, accy_shl(b, bits, low - word.low));
    }
    return accy_and(b, result, accy_const(b, type, low_bits(word.high - word.low)));
}
