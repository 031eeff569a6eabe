"""Order statistics of arrays that no framework is tracing."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core, _exact, _kernels, _orders, _sums
from ._call import Call, axis_index
from ._dtypes import FLOAT32, FLOAT64, INT64, DType
from ._kinds import adopt
from ._native import Problem
from ._view import View

_MOST_RANKS = 16  # For more, a sort is cheaper than selection.


def _select(call: Call, keys: View, axis: int, ranks: Sequence[int], outputs: dict[str, View]) -> None:
    index_type = INT64.accy_type if "indices" in outputs else 0
    problem = Problem(_core.NTH, _orders.keys(keys.dtype), index_type=index_type)
    call.run_along(problem, [keys], axis, outputs, k=len(ranks), ranks=call.numbers(ranks).address)


def _real_input(call: Call) -> View:
    if call.input.dtype.kind not in "biuf":
        raise TypeError(f"order statistics take bools, integers or floats, not {call.input.dtype.name}")
    return call.input


def element_at(call: Call, axis: int, rank: int, nan_wins: bool, outs: Sequence[Any]) -> None:
    """Writes the value and index at one rank of each line to two dense arrays, which keep the axis."""
    keys = _real_input(call)
    shape = tuple(1 if each == axis else n for each, n in enumerate(keys.shape))
    n = keys.shape[axis] if keys.shape else 1
    if not 0 <= rank < n:
        raise ValueError(f"there is no element {rank} among {n}")
    values, indices = call.output(outs[0], shape, keys.dtype), call.output(outs[1], shape, INT64)
    if nan_wins and keys.dtype.has_nan and rank < n - 1:
        axes = [*range(axis), *range(axis + 1, len(shape)), axis]
        pairs = [call.empty((*keys.transposed(axes).shape[:-1], 2), each) for each in (keys.dtype, INT64)]
        _select(
            call, keys.transposed(axes), len(axes) - 1, [rank, n - 1], {"out": pairs[0], "indices": pairs[1]}
        )
        arguments = (values.words(), indices, pairs[0].words(), pairs[1], values.size)
        call.launch(_kernels.prefer_nan, values.size, *arguments, dtype=keys.dtype)
    else:
        _select(call, keys, axis, [rank], {"out": values, "indices": indices})


def _is_narrow_float(dtype: DType) -> bool:
    return dtype.kind == "f" and dtype.size < 4


def _converted(call: Call, view: View, dtype: DType) -> View:
    """The sums of rows of one element, which spares the kernels here the narrow floats."""
    result, column = call.empty(view.shape, dtype), (view.size, 1)
    problem = _sums.summing(_core.SCAN, view.dtype, dtype)
    call.run_along(problem, [view.reshaped(column)], 1, {"out": result.reshaped(column)})
    return result


def _fractions(q: Any) -> np.ndarray[Any, Any]:
    kind, q = adopt(q)
    if kind.gpu is not None:
        raise ValueError("q must be on the host")
    fractions = _exact.as_type(kind.view(q, 0).as_numpy(), "float64")
    if fractions is None or not np.all((fractions >= 0) & (fractions <= 1)):
        raise ValueError("q must be from 0 to 1")
    return fractions


def _lines(call: Call, keys: View, reduced: list[int]) -> View:
    """The reduced axes as one, at the end."""
    kept = [axis for axis in range(len(keys.shape)) if axis not in reduced]
    lines = keys.transposed([*kept, *reduced])
    if len(reduced) == 1:
        return lines
    return call.dense(lines).reshaped((*lines.shape[: len(kept)], math.prod(lines.shape[len(kept) :])))


def quantile(
    call: Call, q: Any, axis: int | tuple[int, ...] | None, keepdims: bool, mean: bool = False
) -> Any:
    keys, fractions = _real_input(call), _fractions(q)
    named = range(len(keys.shape)) if axis is None else axis if isinstance(axis, tuple | list) else [axis]
    reduced = sorted(axis_index(each, keys.shape) for each in named)
    if len(set(reduced)) < len(reduced):
        raise ValueError("an axis is given twice")
    lines = _lines(call, keys, reduced if keys.shape else [])
    *others, n = lines.shape
    if not n:
        raise ValueError("an empty axis has no quantiles")

    places = (n - 1) * fractions.ravel()
    lows, highs = (rounded(places).astype(np.int64).tolist() for rounded in (np.floor, np.ceil))
    ranks = sorted({*lows, *highs, *[n - 1] * keys.dtype.has_nan} or {0})
    if len(ranks) > _MOST_RANKS:
        ordered = call.empty(lines.shape, keys.dtype)
        call.run_along(Problem(_core.SORT, _orders.keys(keys.dtype)), [lines], len(others), {"out": ordered})
    else:
        ordered = call.empty((*others, len(ranks)), keys.dtype)
        _select(call, lines, len(others), ranks, {"out": ordered})
        lows, highs = ([ranks.index(rank) for rank in each] for each in (lows, highs))
    ordered = (
        _converted(call, ordered, FLOAT32)
        if _is_narrow_float(keys.dtype)
        else _sums.as_numbers(call, ordered)
    )

    # As in NumPy, a Python number leaves a float type as it is.
    keeps_type = keys.dtype.kind == "f" and type(q) in (int, float)
    dtype = call.kind.widest(FLOAT64) if not keeps_type else keys.dtype if keys.dtype.size > 1 else FLOAT32
    shape = [1 if axis in reduced else n for axis, n in enumerate(keys.shape)] if keepdims else others
    results = call.empty((*fractions.shape, *shape), FLOAT32 if _is_narrow_float(dtype) else dtype)
    weights = (places - np.floor(places)).view(np.int64).tolist()
    points = call.numbers([number for point in zip(lows, highs, weights, strict=True) for number in point])
    arguments = (results, ordered, points, results.size, math.prod(others), ordered.shape[-1])
    call.launch(_kernels.interpolate, results.size, *arguments, mean=mean)
    return call.result(_converted(call, results, dtype) if _is_narrow_float(dtype) else results)
