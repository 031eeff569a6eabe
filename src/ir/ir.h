/* A kernel is a flat array of instructions; a value is the index of the one that makes it.
 *
 * Regions are bracketed by GUARD [ELSE] END and LOOP END. A carried value is a COPY made before its region
 * and rewritten by ASSIGN, as a VARIABLE is; everything else is written once. */
#ifndef ACCY_IR_INTERNAL_H
#define ACCY_IR_INTERNAL_H

#include "base/base.h"

#include <accy/ir.h>
#include <fenv.h>

enum { WARP_SIZE = 32, MAX_THREADS = 1024, MAX_OPERANDS = 5, MAX_VECTOR_BYTES = 16 };

/* A value's owner is one of these, or its builder's number. */
enum { NO_OWNER, POSITIVE_LITERAL, NEGATIVE_LITERAL, WIDE_LITERAL, FIRST_OWNER };

/* The families hold thousands of literals, which take less room as constants than as calls. */
static inline __attribute__((always_inline)) accy_val literal_value(int64_t value) {
    uint32_t owner = value < INT32_MIN || value > UINT32_MAX ? WIDE_LITERAL
                     : value < 0                             ? NEGATIVE_LITERAL
                                                             : POSITIVE_LITERAL;
    return (accy_val){(uint32_t)value, owner};
}
#define accy_literal literal_value

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

#define EACH_LANE(lane) for (uint32_t lane = 0; (lane) < WARP_SIZE; (lane)++)

/* The ops that users reach only through functions of their own. */
enum {
    OP_LOGIC3 = ACCY_OP_SQRT + 1, /* imm: the truth table */
    OP_CAST,
    OP_BITCAST,
    OP_SLICE, /* buffer, index */
    OP_VIEW,
    OP_MISALIGNMENT,
    OP_CONST,  /* imm: the bits */
    OP_PARAM,  /* imm: its position */
    OP_SHARED, /* imm: its position */
    OP_LOAD,   /* buffer; imm: a signed offset in bytes. Followed by a PART for each element past the first */
    OP_PART,
    OP_STORE,  /* buffer, elements; imm as for LOAD */
    OP_ATOMIC, /* buffer, value, and for a compare-swap the expected one; imm as for LOAD */
    OP_AWAIT_COPIES,
    OP_PREFETCH,       /* buffer; imm as for LOAD */
    OP_PREFETCH_RANGE, /* buffer, a constant count of bytes; imm as for LOAD */
    OP_BARRIER,
    OP_WARP_BARRIER,
    OP_FENCE,
    OP_COPY,
    OP_VARIABLE, /* its first value */
    OP_GET,      /* variable; imm: tells it from those on the other side of a statement */
    OP_ASSIGN,   /* copy or variable, value */
    OP_GUARD,    /* condition; imm: the index of its ELSE or END */
    OP_ELSE,     /* imm: the index of its END */
    OP_LOOP,     /* imm: the index of its END */
    OP_WHILE,    /* condition; imm: the index of its LOOP */
    OP_END,      /* imm: the index of its GUARD, ELSE or LOOP */
    OP_COUNT
};
enum { ATOMIC_COMPARE_SWAP = ACCY_ATOMIC_EXCHANGE + 1 };

enum op_kind {
    KIND_PURE, /* a function of its operands: folded, shared and dropped if unused */
    KIND_LEAF, /* the same throughout a thread: lives outside all regions */
    KIND_WARP,
    KIND_BARRIER, /* of the block */
    KIND_MEMORY,
    KIND_CONTROL
};

enum signature {
    SIGNATURE_NULLARY, /* -> u32 */
    SIGNATURE_UNARY,   /* T -> T */
    SIGNATURE_BINARY,
    SIGNATURE_TERNARY,
    SIGNATURE_SHIFT,   /* T, u32 -> T */
    SIGNATURE_COMPARE, /* T, T -> pred */
    SIGNATURE_CHOICE,  /* pred, T, T -> T */
    SIGNATURE_TO_WORD, /* T -> u32 */
    SIGNATURE_TO_F32,
    SIGNATURE_CUSTOM
};

enum { TYPE_COUNT = ACCY_LARGE_STRING + 1 };
#define EACH_TYPE(type) for (accy_type type = next_element(0); type < TYPE_COUNT; type = next_element(type))

#define TYPE_BIT(type) (1u << (type))
enum {
    WORDS = TYPE_BIT(ACCY_U32) | TYPE_BIT(ACCY_I32),
    INTEGERS = WORDS | TYPE_BIT(ACCY_U64) | TYPE_BIT(ACCY_I64),
    SIGNED = TYPE_BIT(ACCY_I8) | TYPE_BIT(ACCY_I16) | TYPE_BIT(ACCY_I32) | TYPE_BIT(ACCY_I64),
    FLOATS = TYPE_BIT(ACCY_F32) | TYPE_BIT(ACCY_F64),
    FP8 = TYPE_BIT(ACCY_F8E4M3) | TYPE_BIT(ACCY_F8E5M2),
    NARROW_FLOATS = TYPE_BIT(ACCY_F16) | TYPE_BIT(ACCY_BF16) | FP8, /* moved as bits, and computed as f32 */
    STRINGS = TYPE_BIT(ACCY_STRING) | TYPE_BIT(ACCY_LARGE_STRING),
    LONG_KEYS = STRINGS | TYPE_BIT(ACCY_U128) | TYPE_BIT(ACCY_I128),
    NUMBERS = INTEGERS | FLOATS,
    PREDICATES = TYPE_BIT(ACCY_PRED)
};

static inline bool type_in(accy_type type, uint32_t set) {
    return type < TYPE_COUNT && (set & TYPE_BIT(type));
}
/* Whether a buffer may have this type. EACH_TYPE visits those. */
static inline bool is_element(accy_type type) {
    return accy_type_size(type) && !type_in(type, LONG_KEYS);
}
static inline accy_type next_element(accy_type type) {
    while (++type < TYPE_COUNT && !is_element(type))
        continue;
    return type;
}
/* The type of the buffer that holds a column of keys. */
accy_type storage_type(accy_type key);
/* The type in which an element is loaded and stored. */
accy_type value_type(accy_type element);
/* 0 for an integer. */
uint32_t fraction_bits(accy_type type);
accy_type unsigned_type(uint32_t bytes);
/* ACCY_NONE for an unknown name. */
accy_type type_named(const char *name);
/* The bits that a value of this type has. */
uint64_t value_mask(accy_type type);

struct op_info {
    const char *name, *ptx, *float_ptx;
    uint8_t kind, signature;
    uint16_t types;
};
extern const struct op_info op_info[OP_COUNT];
uint32_t signature_arity(enum signature signature);

enum space { SPACE_NONE, SPACE_GLOBAL, SPACE_SHARED };

struct inst {
    uint8_t op;
    uint8_t type;     /* of the result, or its elements; ACCY_NONE without one */
    uint8_t space;    /* the result is a buffer there */
    uint8_t count;    /* of operands */
    uint8_t width;    /* elements in an access */
    uint8_t ordering; /* of an access */
    uint8_t atomic;
    /* The elements of a relaxed vector are separate accesses, in a row. In the first, their number. */
    uint8_t vector;
    bool async; /* it is the LOAD of an asynchronous copy, or the STORE of all that this gives */
    uint32_t operand[MAX_OPERANDS];
    uint32_t uses; /* set when the kernel is finished */
    uint64_t imm;
    accy_site site;
};

struct shared_array {
    const char *name;
    uint32_t offset, bytes;
};

struct accy_kernel {
    struct arena arena;
    const char *name;
    struct inst *insts; /* index 0 is no value */
    uint32_t inst_count;
    accy_param_info params[ACCY_MAX_PARAMS];
    struct shared_array shared[ACCY_MAX_SHARED_ARRAYS];
    uint32_t param_count, shared_count, shared_bytes;
    uint32_t threads, min_blocks;
    bool cooperative;
    uint32_t result; /* of a fragment */
};

static inline const struct inst *operand_of(const accy_kernel *kernel, const struct inst *inst, uint32_t i) {
    return &kernel->insts[inst->operand[i]];
}

static inline bool is_prefetch(const struct inst *inst) {
    return inst->op == OP_PREFETCH || inst->op == OP_PREFETCH_RANGE;
}

/* The type on which an op of the table works. */
static inline accy_type working_type(const accy_kernel *kernel, const struct inst *inst) {
    return inst->count ? operand_of(kernel, inst, inst->op == ACCY_OP_SELECT)->type : inst->type;
}

/* A pure op other than those on buffers, reduced to what its meaning depends on. */
struct operation {
    uint8_t op, from, to; /* its working and result types */
    uint64_t imm;
};
/* Puts the thread in the default floating-point mode, and gives what it had, for fesetenv. */
static inline fenv_t enter_default_float_mode(void) {
    fenv_t hosts;
    (void)fegetenv(&hosts);
    (void)fesetenv(FE_DFL_ENV);
    return hosts;
}
/* The one definition of arithmetic, on a warp's lanes. Values are zero-extended bits. `out` is no input.
 * Floats need the default mode. */
void evaluate(struct operation operation, uint64_t *restrict out, const uint64_t *x, const uint64_t *y,
              const uint64_t *z);
/* The same on one value. */
uint64_t evaluate_one(struct operation operation, uint64_t x, uint64_t y, uint64_t z);
/* Why PTX leaves the result open for these operands, or NULL. */
const char *undefined_result(struct operation operation, uint64_t x, uint64_t y);

/* Checks an instruction against its operands and fills in its result type, where they decide it. Gives the
 * rule that it breaks, or NULL. */
const char *verify_inst(const accy_kernel *kernel, struct inst *inst);
/* Checks types, scopes and nesting, and links each region's instructions to each other. */
accy_status verify_kernel(accy_kernel *kernel, accy_error *error);
/* Drops unused arithmetic, and orders the rest in a way that no C compiler's argument order affects. */
accy_status schedule_kernel(accy_kernel *kernel, accy_error *error);

/* "file.c:12", without the folders. */
struct site_text {
    char text[96];
};
struct site_text site_text(accy_site site);

/* A user's function, recorded once and replayed into each kernel that calls it. */
struct function_type {
    accy_type args[2 * ACCY_MAX_FIELDS], result;
    uint32_t count;
};
/* Runs the function and replaces it with a replay of its record, which lives in the arena. One that is
 * already a replay, or absent, is left as it is. */
accy_status function_record(accy_function *function, const struct function_type *type, struct arena *arena,
                            accy_error *error);
/* Of a recorded function's arithmetic; 0 for none. */
uint64_t function_hash(accy_function function);
/* The buffer behind accy_load_parameter, and how many of its u32 a recorded function reaches. */
#define PARAMETERS "parameters"
uint32_t function_parameter_words(accy_function function);

#endif
