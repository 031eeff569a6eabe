"""Running sums of arrays that no framework is tracing."""

import functools
from typing import Any

from . import _core, _dtypes, _ir, _kernels
from ._call import Call
from ._dtypes import DTYPES, FLOAT32, UINT8, DType
from ._kinds import Kind
from ._native import Key, Problem
from ._view import View

_NOT_A_TIME = -(2**63)


@functools.cache
def _add_times() -> bytes:
    def add(x: _ir.Value, y: _ir.Value) -> _ir.Value:
        return _ir.where((x == _NOT_A_TIME) | (y == _NOT_A_TIME), _NOT_A_TIME, x + y)

    return _ir.function(add, [_dtypes.INT64] * 2)[0]


def total_type(kind: Kind, source: DType, dtype: Any, out_dtype: Any = None) -> DType:
    """`out` may widen the sums. Only `dtype` may narrow them."""
    if dtype is not None:
        total = _dtypes.from_user(dtype)
    elif source.kind in "biu":
        total = kind.widest(DTYPES["uint64" if source.kind == "u" else "int64"])
    else:
        total = FLOAT32 if source.size == 1 else source
    if dtype is None and out_dtype is not None and (given := _dtypes.from_user(out_dtype)) != total:
        if given.kind != total.kind or given.size <= total.size:
            raise TypeError(
                f"out has type {given.name}, but the sums have {total.name}: give dtype to convert"
            )
        total = given
    is_fp8 = total.kind == "f" and total.size == 1
    changes_kind = "c" in (source.kind, total.kind) and source.kind != total.kind
    changes_unit = {source.kind, total.kind} & {"m", "M"} and (source != total or source.kind == "M")
    if total.kind == "b" or is_fp8 or changes_kind or changes_unit:
        raise TypeError(f"sums of {source.name} cannot be accumulated in {total.name}")
    return total


def summing(operation: int, source: DType, total: DType) -> Problem:
    function = _add_times() if total.kind == "m" else b""
    return Problem(operation, (Key(source.accy_type),), result_type=total.accy_type, function=function)


def describe(kind: Kind, source: DType, dtype: Any) -> tuple[Problem, DType, None] | None:
    total = total_type(kind, source, dtype)
    return None if source.kind == "b" else (summing(_core.SCAN, source, total), total, None)


def as_numbers(call: Call, view: View) -> View:
    """A true bool may be any byte but 0, and a scan has no key function to make it 1."""
    if view.dtype.kind != "b":
        return view
    ones = call.empty(view.shape, UINT8)
    call.launch(_kernels.truth, view.size, ones, call.dense(view).words(), view.size)
    return ones


def cumsum(
    call: Call, axis: int | None, dtype: Any, out: Any, offsets: Any = None, check: bool = True
) -> Any:
    keys, axis = call.along(call.input, axis)
    total = total_type(call.kind, keys.dtype, dtype, getattr(out, "dtype", None))
    problem = summing(_core.SCAN, keys.dtype, total)
    args: dict[str, int] = {}
    if offsets is not None:
        offset_type, args = call.segments(offsets, keys, check)
        problem = problem._replace(layout=_core.SEGMENTS, offset_type=offset_type)
    sums = call.output(out, keys.shape, total, keys, axis)
    keys = as_numbers(call, keys)
    if total.kind == "c" and sums.size and sums.overlaps(keys):
        keys = call.dense_copy(keys)
    for part in range(total.parts):
        source, target = (
            view._replace(address=view.address + part * view.dtype.part.size, dtype=view.dtype.part)
            for view in (keys, sums)
        )
        call.run_along(problem, [source], axis, {"out": target}, **args)
    return call.result(sums, out)
