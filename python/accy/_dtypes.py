"""The element types, as NumPy, DLPack and accy name them."""

import functools
from typing import Any, NamedTuple

import numpy as np

from . import _core


class DType(NamedTuple):
    name: str
    kind: str  # NumPy's letter
    size: int
    accy_type: int  # of one part, for a complex number
    code: int | None  # DLPack's
    greatest: int = 0  # the bits of the greatest float that is not NaN

    @property
    def parts(self) -> int:
        return 2 if self.kind == "c" else 1

    @property
    def part(self) -> "DType":
        return DTYPES[f"float{4 * self.size}"] if self.kind == "c" else self

    @property
    def word(self) -> "DType":
        """The unsigned integer that holds the bits of one part."""
        return DTYPES[f"uint{8 * self.size // self.parts}"]

    @property
    def has_nan(self) -> bool:
        return self.kind in "fcmM"


DTYPES = {
    dtype.name: dtype
    for dtype in (
        DType("bool", "b", 1, _core.U8, _core.DL_Bool),
        DType("uint8", "u", 1, _core.U8, _core.DL_UInt),
        DType("uint16", "u", 2, _core.U16, _core.DL_UInt),
        DType("uint32", "u", 4, _core.U32, _core.DL_UInt),
        DType("uint64", "u", 8, _core.U64, _core.DL_UInt),
        DType("int8", "i", 1, _core.I8, _core.DL_Int),
        DType("int16", "i", 2, _core.I16, _core.DL_Int),
        DType("int32", "i", 4, _core.I32, _core.DL_Int),
        DType("int64", "i", 8, _core.I64, _core.DL_Int),
        DType("float8_e4m3fn", "f", 1, _core.F8E4M3, _core.DL_Float8_e4m3fn, 0x7E),
        DType("float8_e5m2", "f", 1, _core.F8E5M2, _core.DL_Float8_e5m2, 0x7C),
        DType("float16", "f", 2, _core.F16, _core.DL_Float, 0x7C00),
        DType("bfloat16", "f", 2, _core.BF16, _core.DL_Bfloat, 0x7F80),
        DType("float32", "f", 4, _core.F32, _core.DL_Float, 0xFF << 23),
        DType("float64", "f", 8, _core.F64, _core.DL_Float, 0x7FF << 52),
        DType("complex64", "c", 8, _core.F32, _core.DL_Complex),
        DType("complex128", "c", 16, _core.F64, _core.DL_Complex),
    )
}
UINT8, INT64, FLOAT32, FLOAT64 = (DTYPES[name] for name in ("uint8", "int64", "float32", "float64"))
BY_DLPACK = {(dtype.code, 8 * dtype.size, 1): dtype for dtype in DTYPES.values()}


def _unsupported(what: str) -> TypeError:
    return TypeError(f"accy does not take {what}; it takes {', '.join(DTYPES)}, datetime64 and timedelta64")


@functools.lru_cache(256, typed=True)
def from_user(dtype: Any) -> DType:
    """From a name, or from a type of NumPy, PyTorch, CuPy or JAX."""
    name = str(dtype)
    if name.startswith("torch."):
        name = name.removeprefix("torch.")
    elif name not in DTYPES:
        dtype = np.dtype(dtype)
        name = dtype.name
        if dtype.kind in "mM":
            return DType(name, dtype.kind, 8, _core.I64, None)
    if name not in DTYPES:
        raise _unsupported(name)
    return DTYPES[name]


def from_dlpack(code_bits_lanes: tuple[int, int, int]) -> DType:
    if code_bits_lanes not in BY_DLPACK:
        raise _unsupported("the DLPack type with code {}, {} bits and {} lanes".format(*code_bits_lanes))
    return BY_DLPACK[code_bits_lanes]


def for_indices(dtype: Any) -> DType:
    found = from_user(dtype)
    if found.kind not in "iu" or found.size < 4:
        raise TypeError(f"indices must be 32- or 64-bit integers, not {found.name}")
    return found
