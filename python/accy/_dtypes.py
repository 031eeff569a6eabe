"""The element types, as NumPy, DLPack and accy name them."""

from typing import Any, NamedTuple

import numpy as np

from . import _core

_INT, _UINT, _FLOAT, _BFLOAT, _BOOL = 0, 1, 2, 4, 6  # DLPack's codes


class DType(NamedTuple):
    name: str
    code: int
    size: int
    accy_type: int

    @property
    def is_float(self) -> bool:
        return self.code in (_FLOAT, _BFLOAT)

    @property
    def is_unsigned(self) -> bool:
        return self.code == _UINT


DTYPES = {
    dtype.name: dtype
    for dtype in (
        DType("bool", _BOOL, 1, _core.U8),
        DType("uint8", _UINT, 1, _core.U8),
        DType("uint16", _UINT, 2, _core.U16),
        DType("uint32", _UINT, 4, _core.U32),
        DType("uint64", _UINT, 8, _core.U64),
        DType("int8", _INT, 1, _core.I8),
        DType("int16", _INT, 2, _core.I16),
        DType("int32", _INT, 4, _core.I32),
        DType("int64", _INT, 8, _core.I64),
        DType("float16", _FLOAT, 2, _core.F16),
        DType("bfloat16", _BFLOAT, 2, _core.BF16),
        DType("float32", _FLOAT, 4, _core.F32),
        DType("float64", _FLOAT, 8, _core.F64),
    )
}
_BY_DLPACK = {(dtype.code, 8 * dtype.size, 1): dtype for dtype in DTYPES.values()}


def _unsupported(what: str) -> TypeError:
    return TypeError(f"accy does not take {what}; it takes {', '.join(DTYPES)}")


def from_user(dtype: Any) -> DType:
    """From a name, or from a type of NumPy, PyTorch, CuPy or JAX."""
    name = str(dtype)
    if name.startswith("torch."):
        name = name.removeprefix("torch.")
    elif name not in DTYPES:
        name = np.dtype(dtype).name
    if name not in DTYPES:
        raise _unsupported(name)
    return DTYPES[name]


def from_dlpack(code_bits_lanes: tuple[int, int, int]) -> DType:
    if code_bits_lanes not in _BY_DLPACK:
        raise _unsupported("the DLPack type with code {}, {} bits and {} lanes".format(*code_bits_lanes))
    return _BY_DLPACK[code_bits_lanes]
