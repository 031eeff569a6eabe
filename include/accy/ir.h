/* The IR builder: describe a kernel once, then run it as PTX or on the oracle.
 *
 * - Values are pred, u32, i32, u64, i64, f32 or f64. Operands must agree in type; nothing converts by itself.
 *   A C integer of up to 32 bits may stand for any operand, and takes the type of the others (else u32).
 * - An op means what PTX says. Integers wrap, floats round to nearest and never fuse. The host's
 *   floating-point mode changes no result, and is left as it was.
 * - Constants fold and equal arithmetic is shared, so unroll with C loops. Loops in the IR stay loops.
 *   Unsigned division and remainder by a constant become shifts, masks and multiplications.
 * - The first error sticks, later calls do nothing, and accy_builder_finish reports it with its source line.
 * - C leaves the order of arguments open. Arithmetic may nest freely, but for the same PTX from every C
 *   compiler, let at most one argument of a call touch memory or the warp, declare anything or open a region.
 * - Grids and blocks have one dimension. A builder belongs to one thread at a time.
 *
 * The macros only add the source line and convert integers: other languages call the functions under them. */
#ifndef ACCY_IR_H
#define ACCY_IR_H

#include "accy.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    ACCY_MAX_INSTRUCTIONS = 1 << 18,
    ACCY_MAX_NESTING = 32,
    ACCY_MAX_PARAMS = 64,
    ACCY_MAX_SHARED_ARRAYS = 32,
    ACCY_MAX_SHARED_BYTES = 227 << 10, /* a device may allow less; every one allows 64 KiB */
    ACCY_MAX_PREFETCH_BYTES = 128 << 10,
    ACCY_MAX_PARAMETER_BYTES = 64 << 10,
    ACCY_MAX_NAME = 160 /* names are C identifiers */
};

/* Where an op was built. `file` must outlive the kernel, or be NULL. */
typedef struct accy_site {
    const char *file;
    uint64_t line;
} accy_site;

/* An integer operand that takes its type from its use. */
ACCY_API accy_val accy_literal(int64_t value);

#ifdef __cplusplus
}
#define ACCY_HERE (accy_site{__FILE__, __LINE__})
inline accy_val ACCY_VAL(accy_val value) {
    return value;
}
inline accy_val ACCY_VAL(int64_t value) {
    return accy_literal(value);
}
extern "C" {
#else
#define ACCY_HERE ((accy_site){__FILE__, __LINE__})
static inline accy_val accy_val_itself(accy_val value) {
    return value;
}
/* A C float is refused by the compiler rather than truncated: use accy_float. */
#define ACCY_VAL(x) \
    _Generic((x), accy_val : accy_val_itself, float : 0, double : 0, default : accy_literal)(x)
#endif

/* ---- Kernels ---- */

typedef struct accy_kernel accy_kernel;

/* `name` is a C identifier that does not begin with __, and `threads` a multiple of 32 up to 1024. Out of
 * memory gives NULL, which every builder call accepts. */
ACCY_API accy_builder *accy_builder_create(const char *name, uint32_t threads);
/* Verifies the kernel, and frees the builder whatever the outcome. */
ACCY_API accy_status accy_builder_finish(accy_builder *b, accy_kernel **kernel, accy_error *error);
/* Fails the builder with ACCY_ERR_ARGUMENT, for a body that cannot serve its options. */
ACCY_API void accy_builder_refuse(accy_builder *b, const char *message);
/* Asks the driver to keep register use low enough for this many blocks on a multiprocessor. */
ACCY_API void accy_builder_min_blocks(accy_builder *b, uint32_t blocks);
ACCY_API uint32_t accy_builder_threads(const accy_builder *b);
ACCY_API void accy_kernel_destroy(accy_kernel *kernel);

/* The kernel as text, which the caller releases with accy_text_free. `arch` is a compute capability from
 * 70 on; one that accy does not know gets the nearest known target below it. */
ACCY_API accy_status accy_kernel_ptx(const accy_kernel *kernel, uint32_t arch, char **text,
                                     accy_error *error);
ACCY_API accy_status accy_kernel_ir(const accy_kernel *kernel, char **text, accy_error *error);
ACCY_API void accy_text_free(char *text);

/* ---- Parameters and constants ---- */

typedef uint32_t accy_access;
enum {
    ACCY_SCALAR, /* not a buffer */
    ACCY_READ,
    ACCY_WRITE, /* may be unwritten before the launch; loads are allowed too */
    ACCY_UPDATE /* must be written before the launch */
};

typedef struct accy_param_info {
    const char *name;
    accy_type type;
    accy_access access;
} accy_param_info;

/* Parameters are passed in the order of their declaration. Declaring one again gives the same value.
 * Scalars are 32- or 64-bit integers or floats. */
ACCY_API accy_val accy_param_at(accy_builder *b, accy_site site, const char *name, accy_type type,
                                accy_access access);
/* For an accy_function: the 32- or 64-bit number that lies `offset` bytes, a multiple of 4, into the run's
 * `parameters`. In a kernel of your own it declares that buffer, of u32. */
ACCY_API accy_val accy_load_parameter_at(accy_builder *b, accy_site site, accy_type type, uint64_t offset);
/* A block's array, aligned to 16 bytes and unwritten at first. Declaring one again gives the same value. */
ACCY_API accy_val accy_shared_at(accy_builder *b, accy_site site, const char *name, accy_type type,
                                 uint32_t count);
/* The constant with these bits, cut to the type's width. */
ACCY_API accy_val accy_const_at(accy_builder *b, accy_site site, accy_type type, uint64_t bits);
ACCY_API accy_val accy_float_at(accy_builder *b, accy_site site, accy_type type, double value);
/* A value's type or a buffer's element type; ACCY_NONE after an error. */
ACCY_API accy_type accy_type_of(const accy_builder *b, accy_val value);

#define accy_param(b, name, type, access) accy_param_at(b, ACCY_HERE, name, type, access)
#define accy_load_parameter(b, type, offset) accy_load_parameter_at(b, ACCY_HERE, type, offset)
#define accy_shared(b, name, type, count) accy_shared_at(b, ACCY_HERE, name, type, count)
#define accy_const(b, type, bits) accy_const_at(b, ACCY_HERE, type, bits)
#define accy_float(b, type, value) accy_float_at(b, ACCY_HERE, type, value)
#define accy_u32(b, value) accy_const(b, ACCY_U32, value)
#define accy_u64(b, value) accy_const(b, ACCY_U64, value)

/* ---- Arithmetic and warp operations ---- */

typedef uint32_t accy_op;
enum {
    ACCY_OP_ADD = 1,
    ACCY_OP_SUB,
    ACCY_OP_MUL,
    ACCY_OP_MUL_HI, /* the upper half of the full product */
    ACCY_OP_DIV,    /* the oracle reports an integer divisor of 0, and the least integer over -1 */
    ACCY_OP_REM,    /* and also negative operands, which PTX leaves open */
    ACCY_OP_MIN,    /* one NaN gives the other operand; -0 is below +0 */
    ACCY_OP_MAX,
    ACCY_OP_NEG,
    ACCY_OP_ABS,
    ACCY_OP_FMA,
    ACCY_OP_AND, /* these four take predicates too */
    ACCY_OP_OR,
    ACCY_OP_XOR,
    ACCY_OP_NOT,
    ACCY_OP_SHL, /* the count is a u32; past the width, all bits are shifted out */
    ACCY_OP_SHR,
    ACCY_OP_POPCOUNT, /* these two give a u32 */
    ACCY_OP_LEADING_ZEROS,
    ACCY_OP_REVERSE_BITS,
    ACCY_OP_PERMUTE, /* PTX's prmt: each nibble of z picks a byte of y:x */
    ACCY_OP_EQ,
    ACCY_OP_NE, /* true on NaN, as in C */
    ACCY_OP_LT,
    ACCY_OP_LE,
    ACCY_OP_SELECT,   /* x ? y : z, of values or of buffers */
    ACCY_OP_FROM_F16, /* bits in a u32 to f32, and back */
    ACCY_OP_TO_F16,
    ACCY_OP_THREAD, /* these five are u32 */
    ACCY_OP_BLOCK,
    ACCY_OP_BLOCKS,
    ACCY_OP_LANE,
    ACCY_OP_LANES_BELOW, /* the mask of lower lanes */
    /* All 32 lanes must reach a warp operation. It orders no memory. */
    ACCY_OP_BALLOT,
    ACCY_OP_ANY,
    ACCY_OP_ALL,
    ACCY_OP_MATCH,      /* the mask of lanes with the same integer */
    ACCY_OP_SHUFFLE,    /* x from lane y; only the low 5 bits of y count */
    ACCY_OP_SHUFFLE_UP, /* x from y lanes below, or the lane's own where there is none */
    ACCY_OP_SHUFFLE_DOWN,
    ACCY_OP_SHUFFLE_XOR,
    ACCY_OP_WARP_SUM, /* these three take 32-bit integers */
    ACCY_OP_WARP_MIN,
    ACCY_OP_WARP_MAX,
    /* Each is accy_barrier, and a vote on a predicate among all threads of the block. */
    ACCY_OP_BARRIER_ANY,
    ACCY_OP_BARRIER_ALL,
    ACCY_OP_BARRIER_COUNT, /* a u32 */
    ACCY_OP_SQRT           /* of a float, correctly rounded */
};

ACCY_API accy_val accy_op0_at(accy_builder *b, accy_site site, accy_op op);
ACCY_API accy_val accy_op1_at(accy_builder *b, accy_site site, accy_op op, accy_val x);
ACCY_API accy_val accy_op2_at(accy_builder *b, accy_site site, accy_op op, accy_val x, accy_val y);
ACCY_API accy_val accy_op3_at(accy_builder *b, accy_site site, accy_op op, accy_val x, accy_val y,
                              accy_val z);
/* Any bitwise function of three u32: `table` is that function of 0xF0, 0xCC and 0xAA. */
ACCY_API accy_val accy_logic3_at(accy_builder *b, accy_site site, uint8_t table, accy_val x, accy_val y,
                                 accy_val z);
/* Converts the value. Float to integer truncates and saturates; a predicate is 0 or 1, or "not zero". */
ACCY_API accy_val accy_cast_at(accy_builder *b, accy_site site, accy_type type, accy_val x);
/* Keeps the bits, between types of one width. */
ACCY_API accy_val accy_bitcast_at(accy_builder *b, accy_site site, accy_type type, accy_val x);
/* Of an f32 or f64, with the same bits on every device and at most 1 ulp (exp2) or 2 ulp (log2) from the true
 * value, subnormals included. Powers of two are exact. The special values are C's. */
ACCY_API accy_val accy_exp2_at(accy_builder *b, accy_site site, accy_val x);
ACCY_API accy_val accy_log2_at(accy_builder *b, accy_site site, accy_val x);

#define accy_op0(b, op) accy_op0_at(b, ACCY_HERE, op)
#define accy_op1(b, op, x) accy_op1_at(b, ACCY_HERE, op, ACCY_VAL(x))
#define accy_op2(b, op, x, y) accy_op2_at(b, ACCY_HERE, op, ACCY_VAL(x), ACCY_VAL(y))
#define accy_op3(b, op, x, y, z) accy_op3_at(b, ACCY_HERE, op, ACCY_VAL(x), ACCY_VAL(y), ACCY_VAL(z))
#define accy_logic3(b, table, x, y, z) \
    accy_logic3_at(b, ACCY_HERE, (uint8_t)(table), ACCY_VAL(x), ACCY_VAL(y), ACCY_VAL(z))
#define accy_cast(b, type, x) accy_cast_at(b, ACCY_HERE, type, ACCY_VAL(x))
#define accy_bitcast(b, type, x) accy_bitcast_at(b, ACCY_HERE, type, ACCY_VAL(x))

#define accy_add(b, x, y) accy_op2(b, ACCY_OP_ADD, x, y)
#define accy_sub(b, x, y) accy_op2(b, ACCY_OP_SUB, x, y)
#define accy_mul(b, x, y) accy_op2(b, ACCY_OP_MUL, x, y)
#define accy_mul_hi(b, x, y) accy_op2(b, ACCY_OP_MUL_HI, x, y)
#define accy_div(b, x, y) accy_op2(b, ACCY_OP_DIV, x, y)
#define accy_rem(b, x, y) accy_op2(b, ACCY_OP_REM, x, y)
#define accy_min(b, x, y) accy_op2(b, ACCY_OP_MIN, x, y)
#define accy_max(b, x, y) accy_op2(b, ACCY_OP_MAX, x, y)
#define accy_neg(b, x) accy_op1(b, ACCY_OP_NEG, x)
#define accy_abs(b, x) accy_op1(b, ACCY_OP_ABS, x)
#define accy_fma(b, x, y, z) accy_op3(b, ACCY_OP_FMA, x, y, z)
#define accy_sqrt(b, x) accy_op1(b, ACCY_OP_SQRT, x)
#define accy_exp2(b, x) accy_exp2_at(b, ACCY_HERE, x)
#define accy_log2(b, x) accy_log2_at(b, ACCY_HERE, x)
#define accy_and(b, x, y) accy_op2(b, ACCY_OP_AND, x, y)
#define accy_or(b, x, y) accy_op2(b, ACCY_OP_OR, x, y)
#define accy_xor(b, x, y) accy_op2(b, ACCY_OP_XOR, x, y)
#define accy_not(b, x) accy_op1(b, ACCY_OP_NOT, x)
#define accy_shl(b, x, y) accy_op2(b, ACCY_OP_SHL, x, y)
#define accy_shr(b, x, y) accy_op2(b, ACCY_OP_SHR, x, y)
#define accy_popcount(b, x) accy_op1(b, ACCY_OP_POPCOUNT, x)
#define accy_leading_zeros(b, x) accy_op1(b, ACCY_OP_LEADING_ZEROS, x)
#define accy_reverse_bits(b, x) accy_op1(b, ACCY_OP_REVERSE_BITS, x)
#define accy_permute(b, x, y, z) accy_op3(b, ACCY_OP_PERMUTE, x, y, z)
#define accy_eq(b, x, y) accy_op2(b, ACCY_OP_EQ, x, y)
#define accy_ne(b, x, y) accy_op2(b, ACCY_OP_NE, x, y)
#define accy_lt(b, x, y) accy_op2(b, ACCY_OP_LT, x, y)
#define accy_le(b, x, y) accy_op2(b, ACCY_OP_LE, x, y)
#define accy_gt(b, x, y) accy_lt(b, y, x)
#define accy_ge(b, x, y) accy_le(b, y, x)
#define accy_select(b, x, y, z) accy_op3(b, ACCY_OP_SELECT, x, y, z)
#define accy_from_f16(b, x) accy_op1(b, ACCY_OP_FROM_F16, x)
#define accy_to_f16(b, x) accy_op1(b, ACCY_OP_TO_F16, x)
#define accy_thread(b) accy_op0(b, ACCY_OP_THREAD)
#define accy_block(b) accy_op0(b, ACCY_OP_BLOCK)
#define accy_blocks(b) accy_op0(b, ACCY_OP_BLOCKS)
#define accy_lane(b) accy_op0(b, ACCY_OP_LANE)
#define accy_lanes_below(b) accy_op0(b, ACCY_OP_LANES_BELOW)
#define accy_ballot(b, x) accy_op1(b, ACCY_OP_BALLOT, x)
#define accy_any(b, x) accy_op1(b, ACCY_OP_ANY, x)
#define accy_all(b, x) accy_op1(b, ACCY_OP_ALL, x)
#define accy_match(b, x) accy_op1(b, ACCY_OP_MATCH, x)
#define accy_shuffle(b, x, y) accy_op2(b, ACCY_OP_SHUFFLE, x, y)
#define accy_shuffle_up(b, x, y) accy_op2(b, ACCY_OP_SHUFFLE_UP, x, y)
#define accy_shuffle_down(b, x, y) accy_op2(b, ACCY_OP_SHUFFLE_DOWN, x, y)
#define accy_shuffle_xor(b, x, y) accy_op2(b, ACCY_OP_SHUFFLE_XOR, x, y)
#define accy_warp_sum(b, x) accy_op1(b, ACCY_OP_WARP_SUM, x)
#define accy_warp_min(b, x) accy_op1(b, ACCY_OP_WARP_MIN, x)
#define accy_warp_max(b, x) accy_op1(b, ACCY_OP_WARP_MAX, x)
#define accy_barrier_any(b, x) accy_op1(b, ACCY_OP_BARRIER_ANY, x)
#define accy_barrier_all(b, x) accy_op1(b, ACCY_OP_BARRIER_ALL, x)
#define accy_barrier_count(b, x) accy_op1(b, ACCY_OP_BARRIER_COUNT, x)

/* ---- Memory ----
 *
 * An index is any integer and counts elements. Elements of 8 and 16 bits load as u32 (i8 and i16 as i32;
 * f16 and bf16 as their bits), and stores cut them back. */

typedef uint32_t accy_ordering;
enum {
    ACCY_PLAIN,     /* a race on it is a bug */
    ACCY_READ_ONLY, /* loads of global memory that nothing writes during the launch */
    ACCY_RELAXED,   /* these four are atomic: across the GPU in global memory, the block in shared */
    ACCY_ACQUIRE,
    ACCY_RELEASE,
    ACCY_ACQ_REL
};

/* The buffer from element `offset` on. Slice once and index with constants for the best code. */
ACCY_API accy_val accy_slice_at(accy_builder *b, accy_site site, accy_val buffer, accy_val offset);
/* The same bytes as elements of another type. */
ACCY_API accy_val accy_view_at(accy_builder *b, accy_site site, accy_val buffer, accy_type type);
/* The buffer's address modulo 16, as a u32. */
ACCY_API accy_val accy_misalignment_at(accy_builder *b, accy_site site, accy_val buffer);

ACCY_API accy_val accy_load_at(accy_builder *b, accy_site site, accy_val buffer, accy_val index,
                               accy_ordering ordering);
ACCY_API void accy_store_at(accy_builder *b, accy_site site, accy_val buffer, accy_val index, accy_val value,
                            accy_ordering ordering);
/* `width` (1, 2 or 4) elements in one access of at most 16 bytes, which must be aligned to its size.
 * With ACCY_RELAXED each element is atomic by itself: a load may see part of a store. */
ACCY_API void accy_load_vector_at(accy_builder *b, accy_site site, accy_val buffer, accy_val index,
                                  accy_val *values, uint32_t width, accy_ordering ordering);
ACCY_API void accy_store_vector_at(accy_builder *b, accy_site site, accy_val buffer, accy_val index,
                                   const accy_val *values, uint32_t width, accy_ordering ordering);

/* Starts to copy `width` (1, 2 or 4) elements from global memory to shared, past the registers. They are 4, 8
 * or 16 bytes, aligned as a vector. The thread is reading the one place and writing the other until its next
 * accy_await_copies, whatever barriers lie between. Before sm_80 it is a load and a store. */
ACCY_API void accy_copy_async_at(accy_builder *b, accy_site site, accy_val to, accy_val to_index,
                                 accy_val from, accy_val from_index, uint32_t width);
/* Asks for `count` elements of global memory to be brought into the L2 cache, and changes no result. They
 * must lie in the buffer. One element brings its line of 128 bytes. A longer range is one instruction from
 * sm_90 on; before that it is one for each line, which is better shared out among threads. */
ACCY_API void accy_prefetch_at(accy_builder *b, accy_site site, accy_val buffer, accy_val index,
                               uint32_t count);

typedef uint32_t accy_atomic_op;
enum {
    ACCY_ATOMIC_ADD, /* the only one that takes floats */
    ACCY_ATOMIC_MIN,
    ACCY_ATOMIC_MAX,
    ACCY_ATOMIC_AND,
    ACCY_ATOMIC_OR,
    ACCY_ATOMIC_XOR,
    ACCY_ATOMIC_EXCHANGE
};

/* On 32- and 64-bit elements; both give the old value. Lanes take their turns in no set order. */
ACCY_API accy_val accy_atomic_at(accy_builder *b, accy_site site, accy_atomic_op op, accy_val buffer,
                                 accy_val index, accy_val value, accy_ordering ordering);
ACCY_API accy_val accy_compare_swap_at(accy_builder *b, accy_site site, accy_val buffer, accy_val index,
                                       accy_val expected, accy_val value, accy_ordering ordering);

typedef uint32_t accy_sync;
enum {
    ACCY_SYNC_BLOCK, /* every thread of the block must reach it */
    ACCY_SYNC_WARP,  /* every lane of the warp must; lanes need it to see each other's stores */
    ACCY_SYNC_FENCE, /* acquire and release across the GPU, for the relaxed accesses around it */
    ACCY_SYNC_COPIES /* waits for the thread's own asynchronous copies; others need a barrier after it */
};
ACCY_API void accy_sync_at(accy_builder *b, accy_site site, accy_sync kind);
/* A barrier for every thread of the grid. `counter` is a global u32 that is zero at launch. The launch
 * becomes cooperative, so its grid must be resident at once: give the family ACCY_ANY_GRID. */
ACCY_API void accy_grid_barrier_at(accy_builder *b, accy_site site, accy_val counter);

#define accy_slice(b, buffer, offset) accy_slice_at(b, ACCY_HERE, buffer, ACCY_VAL(offset))
#define accy_view(b, buffer, type) accy_view_at(b, ACCY_HERE, buffer, type)
#define accy_misalignment(b, buffer) accy_misalignment_at(b, ACCY_HERE, buffer)
#define accy_load_as(b, buffer, index, ordering) accy_load_at(b, ACCY_HERE, buffer, ACCY_VAL(index), ordering)
#define accy_store_as(b, buffer, index, value, ordering) \
    accy_store_at(b, ACCY_HERE, buffer, ACCY_VAL(index), ACCY_VAL(value), ordering)
#define accy_load(b, buffer, index) accy_load_as(b, buffer, index, ACCY_PLAIN)
#define accy_store(b, buffer, index, value) accy_store_as(b, buffer, index, value, ACCY_PLAIN)
#define accy_load_vector(b, buffer, index, values, width, ordering) \
    accy_load_vector_at(b, ACCY_HERE, buffer, ACCY_VAL(index), values, width, ordering)
#define accy_store_vector_as(b, buffer, index, values, width, ordering) \
    accy_store_vector_at(b, ACCY_HERE, buffer, ACCY_VAL(index), values, width, ordering)
#define accy_store_vector(b, buffer, index, values, width) \
    accy_store_vector_as(b, buffer, index, values, width, ACCY_PLAIN)
#define accy_copy_async(b, to, to_index, from, from_index, width) \
    accy_copy_async_at(b, ACCY_HERE, to, ACCY_VAL(to_index), from, ACCY_VAL(from_index), width)
#define accy_await_copies(b) accy_sync_at(b, ACCY_HERE, ACCY_SYNC_COPIES)
#define accy_prefetch_range(b, buffer, index, count) \
    accy_prefetch_at(b, ACCY_HERE, buffer, ACCY_VAL(index), count)
#define accy_prefetch(b, buffer, index) accy_prefetch_range(b, buffer, index, 1)
#define accy_atomic_as(b, op, buffer, index, value, ordering) \
    accy_atomic_at(b, ACCY_HERE, op, buffer, ACCY_VAL(index), ACCY_VAL(value), ordering)
#define accy_atomic(b, op, buffer, index, value) accy_atomic_as(b, op, buffer, index, value, ACCY_RELAXED)
#define accy_compare_swap(b, buffer, index, expected, value, ordering) \
    accy_compare_swap_at(b, ACCY_HERE, buffer, ACCY_VAL(index), ACCY_VAL(expected), ACCY_VAL(value), ordering)
#define accy_barrier(b) accy_sync_at(b, ACCY_HERE, ACCY_SYNC_BLOCK)
#define accy_warp_barrier(b) accy_sync_at(b, ACCY_HERE, ACCY_SYNC_WARP)
#define accy_fence(b) accy_sync_at(b, ACCY_HERE, ACCY_SYNC_FENCE)
#define accy_grid_barrier(b, counter) accy_grid_barrier_at(b, ACCY_HERE, counter)

/* ---- Variables ----
 *
 * A variable is a thread's own, and keeps the type of its first value, which is no buffer. It can be set in
 * any region inside the one that made it. accy_get gives what it holds at that point, and nests like
 * arithmetic. */

typedef struct accy_var {
    accy_val cell;
} accy_var;

ACCY_API accy_var accy_variable_at(accy_builder *b, accy_site site, accy_val first);
ACCY_API accy_val accy_get_at(accy_builder *b, accy_site site, accy_var variable);
ACCY_API void accy_set_at(accy_builder *b, accy_site site, accy_var variable, accy_val value);

#define accy_variable(b, first) accy_variable_at(b, ACCY_HERE, ACCY_VAL(first))
#define accy_get(b, variable) accy_get_at(b, ACCY_HERE, variable)
#define accy_set(b, variable, value) accy_set_at(b, ACCY_HERE, variable, ACCY_VAL(value))

/* ---- Regions ----
 *
 * Whatever a call gives in a region, even a constant, is gone at its end, and the builder refuses a later
 * use. To keep a value, set a variable to it, or leave it in the array `carried`, which the builder reads and
 * rewrites until the end. On entry the array holds the first values (not buffers). Inside, assign new ones to
 * it. Afterwards it holds the results. */

ACCY_API void accy_guard_begin_at(accy_builder *b, accy_site site, accy_val condition, accy_val *carried,
                                  uint32_t count);
/* Starts the guard's other branch, and resets the array to its first values. */
ACCY_API void accy_else_at(accy_builder *b, accy_site site);
/* Gives first, first + step, and so on while below `limit`. limit + step must not overflow. */
ACCY_API accy_val accy_fold_begin_at(accy_builder *b, accy_site site, accy_val first, accy_val limit,
                                     accy_val step, accy_val *carried, uint32_t count);
ACCY_API void accy_loop_begin_at(accy_builder *b, accy_site site, accy_val *carried, uint32_t count);
/* Directly in a loop or fold: a thread whose condition is false leaves it, with the array as it is now. */
ACCY_API void accy_while_at(accy_builder *b, accy_site site, accy_val condition);
ACCY_API void accy_end_at(accy_builder *b, accy_site site);
/* Fails the builder, for a region that will never be ended. It touches no array of carried values again. */
ACCY_API void accy_abandon_at(accy_builder *b, accy_site site);

#define accy_else(b) accy_else_at(b, ACCY_HERE)
#define accy_while(b, condition) accy_while_at(b, ACCY_HERE, condition)

/* Each takes a block. Leaving it by a C `break`, `return` or `goto` fails the builder. */
#define ACCY_GUARD_DO(b, condition) ACCY_GUARD_WITH (b, condition, NULL, 0)
#define ACCY_GUARD_WITH(b, condition, carried, count) \
    ACCY_REGION_(b, accy_guard_begin_at(b, ACCY_HERE, condition, carried, count))
#define ACCY_LOOP(b, carried, count) ACCY_REGION_(b, accy_loop_begin_at(b, ACCY_HERE, carried, count))
#define ACCY_FOLD(b, i, first, limit, step, carried, count) \
    ACCY_REGION_(b, accy_val i __attribute__((unused)) = accy_fold_begin_at( \
                        b, ACCY_HERE, ACCY_VAL(first), ACCY_VAL(limit), ACCY_VAL(step), carried, count))

/* The rest serves the macros above. */
typedef struct accy_region_ {
    accy_builder *builder;
    accy_site site;
    int entered, ended;
} accy_region_;
static inline void accy_region_left(const accy_region_ *region) {
    if (!region->ended)
        accy_abandon_at(region->builder, region->site);
}
#define ACCY_REGION_(b, begin) ACCY_NAMED_REGION_(b, begin, ACCY_NAME_(__COUNTER__))
#define ACCY_NAMED_REGION_(b, begin, region) \
    for (accy_region_ region __attribute__((cleanup(accy_region_left))) = {b, ACCY_HERE, 0, 0}; \
         !region.entered; region.entered = 1) \
        for (begin; !region.ended; accy_end_at(region.builder, ACCY_HERE), region.ended = 1)

#define ACCY_PASTE_(x, y) x##y
#define ACCY_NAME_(line) ACCY_PASTE_(accy_open_, line)
#define ACCY_SCOPE_(begin, end) \
    for (int ACCY_NAME_(__LINE__) = (begin, 1); ACCY_NAME_(__LINE__); end, ACCY_NAME_(__LINE__) = 0)

#ifdef __cplusplus
}
#endif
#endif
