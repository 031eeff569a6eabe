"""Totals of rows, segments and groups, for arrays that no framework is tracing."""

from typing import Any, NamedTuple

from . import _core, _orders, _sums
from ._call import Call
from ._dtypes import FLOAT32, INT64, DType
from ._native import Problem
from ._view import View

_COMBINE = {"sum": _core.SUM, "min": _core.MIN, "max": _core.MAX}


def _reduction(call: Call, source: DType, op: str, dtype: Any) -> tuple[Problem, DType]:
    if op not in _COMBINE:
        raise ValueError(f"op is {op!r}; it must be 'sum', 'min' or 'max'")
    if source.kind not in "biuf":
        raise TypeError(f"totals take bools, integers or floats, not {source.name}")
    if op == "sum":
        total = _sums.total_type(call.kind, source, dtype)
    elif dtype is not None:
        raise ValueError("dtype is only for sums")
    else:
        total = FLOAT32 if source.kind == "f" and source.size == 1 else source
    return _sums.summing(_core.REDUCE, source, total)._replace(combine=_COMBINE[op]), total


def reduce(call: Call, op: str, axis: int | None, dtype: Any, offsets: Any, check: bool) -> Any:
    keys, axis = call.along(call.input, axis)
    problem, total = _reduction(call, keys.dtype, op, dtype)
    keys = _sums.as_numbers(call, keys)
    if offsets is None:
        if op != "sum" and keys.shape and not keys.shape[axis]:
            raise ValueError(f"an empty axis has no {op}")
        before, after = keys.shape[:axis], keys.shape[axis + 1 :]
        totals = call.empty((*before, *after), total)
        call.run_along(problem, [keys], axis, {"totals": totals.reshaped((*before, 1, *after))})
    else:
        offset_type, args = call.segments(offsets, keys, check)
        totals = call.empty((args["rows"],), total)
        problem = problem._replace(layout=_core.SEGMENTS, offset_type=offset_type)
        call.run_along(problem, [keys], 0, {"totals": totals}, **args)
    return call.result(totals)


class _Groups(NamedTuple):
    """Only the device knows how many there are."""

    keys: View
    offsets: View
    number: View


def _group(call: Call, moved: View, values: View | None) -> _Groups:
    """Sorts the input, and writes its values or else its order to `moved`."""
    keys, index_dtype = call.input, call.index_dtype
    order = _orders.keys(keys.dtype)
    if len(keys.shape) != 1 or (values and values.shape != keys.shape):
        raise ValueError("the keys must have one axis, and any values the same shape")
    if len(order) > 1:
        raise TypeError(f"groups do not take keys of {keys.dtype.name}")
    ordered = call.empty(keys.shape, keys.dtype)
    if values:
        problem = Problem(_core.SORT, order, value_bytes=values.dtype.size)
        call.run_along(problem, [keys, values], 0, {"out": ordered, "values_out": moved})
    else:
        problem = Problem(_core.SORT, order, index_type=index_dtype.accy_type)
        call.run_along(problem, [keys], 0, {"out": ordered, "indices": moved})

    offsets, number = call.empty((keys.size + 1,), index_dtype), call.empty((1,), INT64)
    found = _Groups(call.empty(keys.shape, keys.dtype), offsets, number)
    problem = Problem(_core.UNIQUE, order, _core.RUN_OFFSETS, index_type=index_dtype.accy_type)
    column = {"in": ordered.address, "out": found.keys.address}
    call.run(problem, [column], n=keys.size, indices=offsets.address, count_out=number.address)
    return found


def groups(call: Call) -> tuple[Any, Any, Any]:
    order = call.empty(call.input.shape, call.index_dtype)
    found = _group(call, order, None)
    number = int(call.download(found.number)[0])
    keys, offsets = call.head(found.keys, number), call.head(found.offsets, number + 1)
    return call.result(keys), call.result(order), call.result(offsets)


def group_reduce(call: Call, values: Any, op: str, dtype: Any) -> tuple[Any, Any]:
    source = call.read(values, "values")
    problem, total = _reduction(call, source.dtype, op, dtype)
    source = _sums.as_numbers(call, source)
    moved, totals = call.empty(source.shape, source.dtype), call.empty(source.shape, total)
    found = _group(call, moved, source)
    offset = found.offsets.dtype
    call.run_along(
        problem._replace(layout=_core.SEGMENTS, offset_type=offset.accy_type, count_type=_core.U64),
        [moved],
        0,
        {"totals": totals},
        rows=moved.size,
        begins=found.offsets.address,
        ends=found.offsets.address + offset.size,
        count=found.number.address,
    )
    number = int(call.download(found.number)[0])
    return call.result(call.head(found.keys, number)), call.result(call.head(totals, number))
