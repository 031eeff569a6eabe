#include "families/blocks/compound.h"
#include "families/blocks/codec.h"
#include "families/blocks/ports.h"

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

struct compound load_compound(accy_builder *b, const accy_problem *problem, struct word bits, accy_val first,
                              accy_val offset) {
    struct compound compound = {problem};
    for (uint32_t part = 0, start = 0, end; part < 2 * problem->key_count; part += 2, start = end) {
        end = start + part_bits(problem, part) + part_bits(problem, part + 1);
        if (max_u64(start, bits.low) >= min_u64(end, bits.high))
            continue;
        uint32_t number = key_of_part(problem, part);
        const accy_key *key = &problem->keys[number];
        accy_val valid = key->nulls
                             ? validity_bit(b, number, accy_add(b, first, accy_cast(b, ACCY_U64, offset)))
                             : accy_const(b, ACCY_PRED, 1);
        accy_val raw = raw_keys(b, key, key_port(b, problem, PORT_KEYS_IN, number), first);
        accy_val *code = &compound.parts[part];
        *code = accy_const(b, code_type(key), 0);
        if (key->nulls)
            accy_guard_begin_at(b, ACCY_HERE, valid, code, 1);
        *code = key_code(b, key, load_key(b, key, raw, offset, ACCY_READ_ONLY));
        if (key->nulls)
            accy_end_at(b, ACCY_HERE);
        compound.parts[part + 1] =
            accy_cast(b, ACCY_U32, key->nulls == ACCY_NULLS_FIRST ? valid : accy_not(b, valid));
    }
    return compound;
}

accy_val compound_word(accy_builder *b, const struct compound *key, struct word word) {
    accy_type type = value_type(word_type(word));
    accy_val result = accy_const(b, type, 0);
    for (uint32_t part = 0, start = 0, end; part < 2 * key->problem->key_count; part++, start = end) {
        uint32_t low = (uint32_t)max_u64(start, word.low);
        end = start + part_bits(key->problem, part);
        if (low >= min_u64(end, word.high))
            continue;
        accy_val bits = accy_cast(b, type, accy_shr(b, key->parts[part], low - start));
        if (end > word.high)
            bits = accy_and(b, bits, accy_const(b, type, low_bits(word.high - low)));
        result = accy_or(b, result, accy_shl(b, bits, low - word.low));
    }
    return result;
}
