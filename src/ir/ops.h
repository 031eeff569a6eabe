/* The op table. The builder, verifier, printer, emitter, constant folder and oracle all read it. */
#ifndef ACCY_IR_OPS_H
#define ACCY_IR_OPS_H

/* Columns: op, name, signature, operand types, PTX for integers, PTX for floats, meaning on integers,
 * meaning on floats.
 *
 * In PTX, $d is the result and $0 to $2 the operands; $t is the operands' type, $b the same as plain bits
 * and $i the immediate.
 * In a meaning, x, y and z have the operands' type; ux, uy and uz are their unsigned bits, of width BITS. */
/* clang-format off */
#define ARITHMETIC_OPS(X) \
    X(ACCY_OP_ADD, "add", BINARY, NUMBERS, "add.$t $d, $0, $1", "add.rn.$t $d, $0, $1", ux + uy, x + y) \
    X(ACCY_OP_SUB, "sub", BINARY, NUMBERS, "sub.$t $d, $0, $1", "sub.rn.$t $d, $0, $1", ux - uy, x - y) \
    X(ACCY_OP_MUL, "mul", BINARY, NUMBERS, "mul.lo.$t $d, $0, $1", "mul.rn.$t $d, $0, $1", ux * uy, x * y) \
    X(ACCY_OP_MUL_HI, "mul_hi", BINARY, INTEGERS, "mul.hi.$t $d, $0, $1", 0, (wide)x * (wide)y >> BITS, 0) \
    X(ACCY_OP_DIV, "div", BINARY, NUMBERS, "div.$t $d, $0, $1", "div.rn.$t $d, $0, $1", DIVIDES ? x / y : 0, x / y) \
    X(ACCY_OP_REM, "rem", BINARY, INTEGERS, "rem.$t $d, $0, $1", 0, DIVIDES ? x % y : 0, 0) \
    X(ACCY_OP_MIN, "min", BINARY, NUMBERS, "min.$t $d, $0, $1", 0, x < y ? x : y, isnan(y) || below(x, y) ? x : y) \
    X(ACCY_OP_MAX, "max", BINARY, NUMBERS, "max.$t $d, $0, $1", 0, x > y ? x : y, isnan(y) || below(y, x) ? x : y) \
    X(ACCY_OP_NEG, "neg", UNARY, SIGNED | FLOATS, "neg.$t $d, $0", 0, 0 - ux, -x) \
    X(ACCY_OP_ABS, "abs", UNARY, SIGNED | FLOATS, "abs.$t $d, $0", 0, ux >> (BITS - 1) ? 0 - ux : ux, signbit(x) ? -x : x) \
    X(ACCY_OP_FMA, "fma", TERNARY, NUMBERS, "mad.lo.$t $d, $0, $1, $2", "fma.rn.$t $d, $0, $1, $2", ux * uy + uz, sizeof x == 4 ? fmaf(x, y, z) : fma(x, y, z)) \
    X(ACCY_OP_SQRT, "sqrt", UNARY, FLOATS, "sqrt.rn.$t $d, $0", 0, 0, sqrt(x)) \
    X(ACCY_OP_AND, "and", BINARY, INTEGERS | PREDICATES, "and.$b $d, $0, $1", 0, ux & uy, 0) \
    X(ACCY_OP_OR, "or", BINARY, INTEGERS | PREDICATES, "or.$b $d, $0, $1", 0, ux | uy, 0) \
    X(ACCY_OP_XOR, "xor", BINARY, INTEGERS | PREDICATES, "xor.$b $d, $0, $1", 0, ux ^ uy, 0) \
    X(ACCY_OP_NOT, "not", UNARY, INTEGERS | PREDICATES, "not.$b $d, $0", 0, ~ux, 0) \
    X(ACCY_OP_SHL, "shl", SHIFT, INTEGERS, "shl.$b $d, $0, $1", 0, uy < BITS ? ux << uy : 0, 0) \
    X(ACCY_OP_SHR, "shr", SHIFT, INTEGERS, "shr.$t $d, $0, $1", 0, uy < BITS ? x >> uy : x >> (BITS - 1) >> 1, 0) \
    X(ACCY_OP_POPCOUNT, "popcount", TO_WORD, INTEGERS, "popc.$b $d, $0", 0, __builtin_popcountll(ux), 0) \
    X(ACCY_OP_LEADING_ZEROS, "leading_zeros", TO_WORD, INTEGERS, "clz.$b $d, $0", 0, ux ? __builtin_clzll(ux) - 64 + BITS : BITS, 0) \
    X(ACCY_OP_REVERSE_BITS, "reverse_bits", UNARY, INTEGERS, "brev.$b $d, $0", 0, reverse_bits(ux) >> (64 - BITS), 0) \
    X(ACCY_OP_PERMUTE, "permute", TERNARY, WORDS, "prmt.b32 $d, $0, $1, $2", 0, permute(ux, uy, uz), 0) \
    X(OP_LOGIC3, "logic3", TERNARY, WORDS, "lop3.b32 $d, $0, $1, $2, $i", 0, logic3(imm, ux, uy, uz), 0) \
    X(ACCY_OP_EQ, "eq", COMPARE, NUMBERS, "setp.eq.$t $d, $0, $1", 0, x == y, x == y) \
    X(ACCY_OP_NE, "ne", COMPARE, NUMBERS, "setp.ne.$t $d, $0, $1", "setp.neu.$t $d, $0, $1", x != y, x != y) \
    X(ACCY_OP_LT, "lt", COMPARE, NUMBERS, "setp.lt.$t $d, $0, $1", 0, x < y, x < y) \
    X(ACCY_OP_LE, "le", COMPARE, NUMBERS, "setp.le.$t $d, $0, $1", 0, x <= y, x <= y) \
    X(ACCY_OP_FROM_F16, "from_f16", TO_F32, WORDS, "{ .reg .b16 h; cvt.u16.u32 h, $0; cvt.f32.f16 $d, h; }", 0, widen_f16((uint16_t)ux), 0) \
    X(ACCY_OP_TO_F16, "to_f16", TO_WORD, TYPE_BIT(ACCY_F32), "{ .reg .b16 h; cvt.rn.f16.f32 h, $0; cvt.u32.u16 $d, h; }", 0, 0, narrow_f16((float)x))

/* Ops whose meaning is a case in the evaluator or the oracle. Columns: op, name, kind, signature, operand
 * types, and PTX, unless that too is a case. */
#define OTHER_OPS(X) \
    X(ACCY_OP_SELECT, "select", PURE, CHOICE, NUMBERS, "selp.$b $d, $1, $2, $0") \
    X(OP_CAST, "cast", PURE, CUSTOM, 0, 0) \
    X(OP_BITCAST, "bitcast", PURE, CUSTOM, 0, "mov.$b $d, $0") \
    X(OP_SLICE, "slice", PURE, CUSTOM, 0, 0) \
    X(OP_VIEW, "view", PURE, CUSTOM, 0, "mov.$b $d, $0") \
    X(OP_MISALIGNMENT, "misalignment", PURE, CUSTOM, 0, 0) \
    X(OP_CONST, "const", LEAF, CUSTOM, 0, 0) \
    X(OP_PARAM, "param", LEAF, CUSTOM, 0, 0) \
    X(OP_SHARED, "shared", LEAF, CUSTOM, 0, 0) \
    X(ACCY_OP_THREAD, "thread", LEAF, NULLARY, 0, "mov.u32 $d, %tid.x") \
    X(ACCY_OP_BLOCK, "block", LEAF, NULLARY, 0, "mov.u32 $d, %ctaid.x") \
    X(ACCY_OP_BLOCKS, "blocks", LEAF, NULLARY, 0, "mov.u32 $d, %nctaid.x") \
    X(ACCY_OP_LANE, "lane", LEAF, NULLARY, 0, "mov.u32 $d, %laneid") \
    X(ACCY_OP_LANES_BELOW, "lanes_below", LEAF, NULLARY, 0, "mov.u32 $d, %lanemask_lt") \
    X(ACCY_OP_BALLOT, "ballot", WARP, TO_WORD, PREDICATES, "vote.sync.ballot.b32 $d, $0, -1") \
    X(ACCY_OP_ANY, "any", WARP, UNARY, PREDICATES, "vote.sync.any.pred $d, $0, -1") \
    X(ACCY_OP_ALL, "all", WARP, UNARY, PREDICATES, "vote.sync.all.pred $d, $0, -1") \
    X(ACCY_OP_MATCH, "match", WARP, TO_WORD, INTEGERS, "match.any.sync.$b $d, $0, -1") \
    X(ACCY_OP_SHUFFLE, "shuffle", WARP, SHIFT, NUMBERS, "shfl.sync.idx.b32 $d, $0, $1, 31, -1") \
    X(ACCY_OP_SHUFFLE_UP, "shuffle_up", WARP, SHIFT, NUMBERS, "shfl.sync.up.b32 $d, $0, $1, 0, -1") \
    X(ACCY_OP_SHUFFLE_DOWN, "shuffle_down", WARP, SHIFT, NUMBERS, "shfl.sync.down.b32 $d, $0, $1, 31, -1") \
    X(ACCY_OP_SHUFFLE_XOR, "shuffle_xor", WARP, SHIFT, NUMBERS, "shfl.sync.bfly.b32 $d, $0, $1, 31, -1") \
    X(ACCY_OP_WARP_SUM, "warp_sum", WARP, UNARY, WORDS, "redux.sync.add.$t $d, $0, -1") \
    X(ACCY_OP_WARP_MIN, "warp_min", WARP, UNARY, WORDS, "redux.sync.min.$t $d, $0, -1") \
    X(ACCY_OP_WARP_MAX, "warp_max", WARP, UNARY, WORDS, "redux.sync.max.$t $d, $0, -1") \
    X(OP_LOAD, "load", MEMORY, CUSTOM, 0, 0) \
    X(OP_PART, "part", MEMORY, CUSTOM, 0, "") \
    X(OP_STORE, "store", MEMORY, CUSTOM, 0, 0) \
    X(OP_ATOMIC, "atomic", MEMORY, CUSTOM, 0, 0) \
    X(OP_AWAIT_COPIES, "await_copies", MEMORY, CUSTOM, 0, "cp.async.wait_all") \
    X(OP_PREFETCH, "prefetch", MEMORY, CUSTOM, 0, "prefetch.global.L2 $a") \
    X(OP_PREFETCH_RANGE, "prefetch_range", MEMORY, CUSTOM, 0, "{ .reg .b64 a; add.s64 a, $0, $i; and.b64 a, a, -16; cp.async.bulk.prefetch.L2.global [a], $1; }") \
    X(OP_BARRIER, "barrier", BARRIER, CUSTOM, 0, "bar.sync 0") \
    X(ACCY_OP_BARRIER_ANY, "barrier_any", BARRIER, UNARY, PREDICATES, "bar.red.or.pred $d, 0, $0") \
    X(ACCY_OP_BARRIER_ALL, "barrier_all", BARRIER, UNARY, PREDICATES, "bar.red.and.pred $d, 0, $0") \
    X(ACCY_OP_BARRIER_COUNT, "barrier_count", BARRIER, TO_WORD, PREDICATES, "bar.red.popc.u32 $d, 0, $0") \
    X(OP_WARP_BARRIER, "warp_barrier", MEMORY, CUSTOM, 0, "bar.warp.sync -1") \
    X(OP_FENCE, "fence", MEMORY, CUSTOM, 0, "fence.acq_rel.gpu") \
    X(OP_COPY, "copy", CONTROL, CUSTOM, 0, "mov.$b $d, $0") \
    X(OP_VARIABLE, "variable", CONTROL, CUSTOM, 0, "mov.$b $d, $0") \
    X(OP_GET, "get", PURE, CUSTOM, 0, "mov.$b $d, $0") \
    X(OP_ASSIGN, "assign", CONTROL, CUSTOM, 0, "mov.$b $0, $1") \
    X(OP_GUARD, "guard", CONTROL, CUSTOM, 0, 0) \
    X(OP_ELSE, "else", CONTROL, CUSTOM, 0, 0) \
    X(OP_LOOP, "loop", CONTROL, CUSTOM, 0, 0) \
    X(OP_WHILE, "while", CONTROL, CUSTOM, 0, 0) \
    X(OP_END, "end", CONTROL, CUSTOM, 0, 0)

/* Each op's least architecture is sm_70, unless it is here. Columns: op, the least architecture and PTX version
 * that have its instruction, and the emitter's function that does the same without it. */
#define LATER_OPS(X) \
    X(ACCY_OP_WARP_SUM, 80, 70, emit_butterfly) \
    X(ACCY_OP_WARP_MIN, 80, 70, emit_butterfly) \
    X(ACCY_OP_WARP_MAX, 80, 70, emit_butterfly) \
    X(OP_AWAIT_COPIES, 80, 70, emit_nothing) \
    X(OP_PREFETCH_RANGE, 90, 80, emit_line_prefetches)
/* clang-format on */

#endif
