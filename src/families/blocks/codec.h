/* Key codecs: the only place that knows about signs, floats, NaN, direction and bit ranges. */
#ifndef ACCY_CODEC_H
#define ACCY_CODEC_H

#include "ir/ir.h"

/* An element as it lies in memory: each field's bits, zero-extended to a u32 or u64. Kernels move these. */
struct raw_key {
    accy_val field[ACCY_MAX_FIELDS];
};

/* The unsigned type of a field in memory. */
static inline accy_type raw_type(const accy_key *key) {
    return unsigned_type(accy_type_size(key->type));
}
static inline uint32_t key_bytes(const accy_key *key) {
    return key->fields * accy_type_size(key->type);
}
static inline uint32_t code_bits(const accy_key *key) {
    return key->end_bit - key->begin_bit;
}
static inline accy_type code_type(const accy_key *key) {
    return code_bits(key) > 32 ? ACCY_U64 : ACCY_U32;
}
/* Whether the code depends on all the key's bits, so that keys tie only if equal or key_has_twins. */
bool code_is_whole(const accy_key *key);

/* The raw elements of a buffer of the key's type, from element `first` on. */
accy_val raw_keys(accy_builder *b, const accy_key *key, accy_val buffer, accy_val first);
struct raw_key load_key(accy_builder *b, const accy_key *key, accy_val raw, accy_val index,
                        accy_ordering ordering);
void store_key(accy_builder *b, const accy_key *key, accy_val raw, accy_val index, struct raw_key element);

/* An unsigned number of code_type, below 2^code_bits, whose ascending order is the one wanted. It may be
 * all ones, so padding must lose ties by its position. */
accy_val key_code(accy_builder *b, const accy_key *key, struct raw_key element);

/* Undoes key_code, for a key whose code is whole. Where several keys may share the code, `lost` is true and
 * the result is of no use. That never happens if code_tells_key. */
accy_val key_from_code(accy_builder *b, const accy_key *key, accy_val code, accy_val *lost);
bool code_tells_key(const accy_key *key);

/* Of a key whose code is whole: whether it is -0 or a NaN, in an order where those tie with other bits. */
accy_val key_has_twins(accy_builder *b, const accy_key *key, struct raw_key element);

/* Between raw bits and the number that arithmetic works on: narrow integers are 32-bit, and narrow floats
 * f32. There is no way back to fp8. */
accy_val number_from_bits(accy_builder *b, accy_type type, accy_val bits);
accy_val bits_from_number(accy_builder *b, accy_type type, accy_val number);

/* As number_from_bits, for a user's function: a NaN keeps its sign and payload. */
accy_val argument_from_bits(accy_builder *b, accy_type type, accy_val bits);

#endif
