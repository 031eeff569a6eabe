#include "ir/ir.h"
#include "ir/ops.h"

static const struct {
    char name[13];
    uint8_t size, value, fraction_bits;
} types[TYPE_COUNT] = {
    [ACCY_NONE] = {"none", 0, ACCY_NONE},
    [ACCY_U8] = {"u8", 1, ACCY_U32},
    [ACCY_I8] = {"i8", 1, ACCY_I32},
    [ACCY_U16] = {"u16", 2, ACCY_U32},
    [ACCY_I16] = {"i16", 2, ACCY_I32},
    [ACCY_U32] = {"u32", 4, ACCY_U32},
    [ACCY_I32] = {"i32", 4, ACCY_I32},
    [ACCY_U64] = {"u64", 8, ACCY_U64},
    [ACCY_I64] = {"i64", 8, ACCY_I64},
    [ACCY_F16] = {"f16", 2, ACCY_U32, 10},
    [ACCY_BF16] = {"bf16", 2, ACCY_U32, 7},
    [ACCY_F32] = {"f32", 4, ACCY_F32, 23},
    [ACCY_F64] = {"f64", 8, ACCY_F64, 52},
    [ACCY_PRED] = {"pred", 0, ACCY_PRED},
    [ACCY_F8E4M3] = {"f8e4m3", 1, ACCY_U32, 3},
    [ACCY_F8E5M2] = {"f8e5m2", 1, ACCY_U32, 2},
    [ACCY_U128] = {"u128", 16},
    [ACCY_I128] = {"i128", 16},
    [ACCY_STRING] = {"string", 4},
    [ACCY_LARGE_STRING] = {"large_string", 8},
};

static accy_type known(accy_type type) {
    return type < TYPE_COUNT ? type : ACCY_NONE;
}

const char *accy_type_name(accy_type type) {
    return types[known(type)].name;
}

uint32_t accy_type_size(accy_type type) {
    return types[known(type)].size;
}

accy_type value_type(accy_type element) {
    return types[known(element)].value;
}

accy_type storage_type(accy_type key) {
    return key == ACCY_STRING         ? ACCY_I32
           : key == ACCY_LARGE_STRING ? ACCY_I64
           : type_in(key, LONG_KEYS)  ? ACCY_U64
                                      : key;
}

uint32_t fraction_bits(accy_type type) {
    return types[known(type)].fraction_bits;
}

accy_type unsigned_type(uint32_t bytes) {
    return bytes == 1 ? ACCY_U8 : bytes == 2 ? ACCY_U16 : bytes == 4 ? ACCY_U32 : ACCY_U64;
}

accy_type type_named(const char *name) {
    for (accy_type type = 0; type < TYPE_COUNT; type++)
        if (types[type].size && same_text(name, types[type].name))
            return type;
    return ACCY_NONE;
}

uint64_t value_mask(accy_type type) {
    return type == ACCY_PRED ? 1 : low_bits(8 * accy_type_size(type));
}

#define ARITHMETIC_INFO(op, name, signature, types, ptx, float_ptx, on_integers, on_floats) \
    [op] = {name, ptx, float_ptx, KIND_PURE, SIGNATURE_##signature, types},
#define OTHER_INFO(op, name, kind, signature, types, ptx) \
    [op] = {name, ptx, NULL, KIND_##kind, SIGNATURE_##signature, types},

const struct op_info op_info[OP_COUNT] = {ARITHMETIC_OPS(ARITHMETIC_INFO) OTHER_OPS(OTHER_INFO)};

uint32_t signature_arity(enum signature signature) {
    switch (signature) {
    case SIGNATURE_NULLARY: return 0;
    case SIGNATURE_BINARY:
    case SIGNATURE_SHIFT:
    case SIGNATURE_COMPARE: return 2;
    case SIGNATURE_TERNARY:
    case SIGNATURE_CHOICE: return 3;
    default: return 1;
    }
}
