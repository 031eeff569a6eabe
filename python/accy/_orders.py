"""The order of each type: as the keys of a plan, and as arithmetic for the package's own kernels."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from . import _core, _ir
from ._dtypes import DType
from ._ir import UINT32, UINT64, Value, where
from ._native import Key


def _sign(dtype: DType) -> int:
    return 1 << 8 * dtype.word.size - 1


def is_nan(dtype: DType, words: Sequence[Any]) -> Any:
    """For a type that has NaN or NaT, from the bits of an element's parts, as values or as integers."""
    if dtype.kind in "mM":
        return words[0] == _sign(dtype)
    return functools.reduce(operator.or_, [word & _sign(dtype) - 1 > dtype.part.greatest for word in words])


def codes(dtype: DType, words: Sequence[Value]) -> list[Value]:
    """Unsigned numbers whose order, by the first and then the second, is that of the elements."""
    word, sign = words[0], _sign(dtype)
    nan = sign + dtype.part.greatest + 1
    if dtype.kind == "f":
        return [where(is_nan(dtype, words), nan, where(word < sign, sign + word, sign - (word - sign)))]
    if dtype.kind == "c":  # NumPy's order: x + yj, x + NaN j, NaN + yj, NaN + NaN j
        real, imaginary = (codes(dtype.part, [part])[0] for part in words)
        no_real, no_imaginary = real == nan, imaginary == nan
        first = where(no_real, no_imaginary.astype(word.dtype) + (nan + 1), where(no_imaginary, nan, real))
        return [first, where(no_imaginary, real, imaginary)]
    if dtype.kind in "mM":
        return [word - 1 ^ sign]
    return [(word != 0).astype(UINT32) if dtype.kind == "b" else word ^ sign if dtype.kind == "i" else word]


def _complex_keys(dtype: DType, descending: bool, nan_last: bool) -> tuple[Key, ...]:
    def code(*words: Value, part: int) -> Value:
        both = codes(dtype, words)
        if descending and nan_last:
            reverse = (_sign(dtype) + dtype.part.greatest - both[0], ~both[1])
            both = [where(is_nan(dtype, words), *pair) for pair in zip(both, reverse, strict=True)]
        return both[0].astype(UINT64) << 32 | both[1].astype(UINT64) if dtype.size == 8 else both[part]

    key = Key(dtype.word.accy_type, descending and not nan_last, fields=2, function_type=_core.U64)
    bodies = [functools.partial(code, part=part) for part in range(dtype.size // 8)]
    return tuple(key._replace(function=_ir.function(body, [dtype.word] * 2)[0]) for body in bodies)


@functools.cache
def keys(dtype: DType, descending: bool = False, nan_last: bool = False) -> tuple[Key, ...]:
    """Only complex128 has more than one, and both read the whole element."""
    nan_last = nan_last and descending
    if dtype.kind == "c":
        return _complex_keys(dtype, descending, nan_last)
    if dtype.kind == "b" or (dtype.kind in "mM" and not nan_last):  # NaT is the least int64.
        program = _ir.function(lambda word: codes(dtype, [word])[0], [dtype.word])[0]
        bits = dtype.kind == "b"
        return (Key(dtype.word.accy_type, descending, has_bits=bits, end_bit=bits, function=program),)
    return (Key(dtype.accy_type, descending, _core.NAN_LAST if nan_last and dtype.kind == "f" else 0),)


def _user_function(body: Callable[..., Any], dtype: DType, count: int) -> tuple[bytes, DType]:
    """The program of a caller's function of `count` elements, and its result's type."""
    if dtype.kind not in "biuf":
        raise TypeError(f"a function takes bools, integers or floats, not {dtype.name}")
    return _ir.function(lambda *xs: body(*[x != 0 if dtype.kind == "b" else x for x in xs]), [dtype] * count)


def user_key(body: Callable[[Any], Any], dtype: DType, descending: bool, nan_last: bool) -> Key:
    def as_number(x: Value) -> Any:
        result = body(x)
        return result.astype(UINT32) if getattr(result, "dtype", None) is _ir.BOOL else result

    program, result = _user_function(as_number, dtype, 1)
    order = keys(result, descending, nan_last)[0]
    return order._replace(type=dtype.accy_type, function_type=result.accy_type, function=program)


def user_comparator(less: Callable[[Any, Any], Any], dtype: DType, descending: bool) -> bytes:
    program, result = _user_function(lambda x, y: less(y, x) if descending else less(x, y), dtype, 2)
    if result is not _ir.BOOL:
        raise TypeError(f"less must return a bool, not {result.name}")
    return program
