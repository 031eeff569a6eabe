// Exact conversion between IEEE formats.
#pragma once
#include "common.h"

namespace sim {

using Exact = long double; // holds every double and every 64-bit integer

enum class Format : u8 { F16, BF16, F32, F64 };
enum Rounding : u8 { NEAREST, TO_ZERO, DOWN, UP };

Exact decode_real(u64 bits, Format, bool flush_subnormal = false);
// NaN becomes the canonical NaN, every bit set but the sign.
u64 encode_real(Exact, Format, Rounding = NEAREST, bool flush_subnormal = false);
Exact round_to_integer(Exact, Rounding);

} // namespace sim
