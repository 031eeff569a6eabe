"""The distinct elements or slices of an array that no framework is tracing."""

from typing import Any, NamedTuple

from . import _core, _kernels, _orders
from ._call import Call, axis_index
from ._dtypes import INT64, UINT8
from ._native import Key, Problem
from ._sorting import gather, order_by, search
from ._view import View


class Wanted(NamedTuple):
    firsts: bool
    inverse: bool
    counts: bool


class _Runs(NamedTuple):
    size: int
    keys: View
    firsts: View | None  # the payload of each run's first element
    lengths: View | None


def _find_runs(call: Call, key: Key, ordered: View, payload: View | None, lengths: bool) -> _Runs:
    n, count = ordered.size, call.empty((1,), INT64)
    runs = _Runs(
        0,
        call.empty((n,), ordered.dtype),
        payload and call.empty((n,), payload.dtype),
        call.empty((n,), INT64) if lengths else None,
    )
    if not n:
        return runs
    problem = Problem(
        _core.UNIQUE, (key,), _core.RUN_LENGTHS if lengths else 0, payload.dtype.size if payload else 0
    )
    buffers = {
        "values_in": payload,
        "values_out": runs.firsts,
        "run_lengths": runs.lengths,
        "count_out": count,
    }
    addresses = {name: view.address for name, view in buffers.items() if view}
    call.run(problem, [{"in": ordered.address, "out": runs.keys.address}], n=n, **addresses)
    return runs._replace(size=int(call.download(count)[0]))


def _ends_in_nan(call: Call, ordered: View) -> bool:
    dtype = ordered.dtype
    words = call.download(ordered.slice(ordered.size - 1)).reshape(-1).tolist()
    return bool(_orders.is_nan(dtype, words))


def _of_elements(call: Call, wanted: Wanted, equal_nan: bool) -> tuple[View, _Runs, View | None] | None:
    """A sort and one pass. It gives up if NaNs must stay apart and it finds one."""
    keys = call.flat(call.input)
    key = _orders.keys(keys.dtype)[0]
    outputs = {"out": call.empty(keys.shape, keys.dtype)}
    if wanted.firsts:
        outputs["indices"] = call.empty(keys.shape, call.index_dtype)
    problem = Problem(_core.SORT, (key,), index_type=call.index_dtype.accy_type if wanted.firsts else 0)
    call.run_along(problem, [keys], 0, outputs)
    runs = _find_runs(call, key, outputs["out"], outputs.get("indices"), wanted.counts)
    if keys.dtype.has_nan and not equal_nan and keys.size and _ends_in_nan(call, outputs["out"]):
        return None
    inverse = None
    if wanted.inverse:
        inverse = call.empty(call.input.shape, call.index_dtype)
        search(call, runs.keys.reshaped((runs.size,)), keys, inverse, right=False)
    return call.head(runs.keys, runs.size), runs, inverse


def _of_slices(
    call: Call, axis: int | None, wanted: Wanted, equal_nan: bool
) -> tuple[View, _Runs, View | None]:
    """Orders the slices as the rows of a table, and numbers the runs of equal ones."""
    source = call.flat(call.input) if axis is None or not call.input.shape else call.input
    along = axis_index(axis or 0, source.shape)
    n, dtype = source.shape[along], source.dtype
    axes = [*range(along), *range(along + 1, len(source.shape)), along]
    width = source.size // n if n else 0
    table = call.dense(source.transposed(axes)).reshaped((width, n))

    order, marks, numbers = (call.empty((n,), each) for each in (call.index_dtype, UINT8, call.index_dtype))
    columns = [(table.slice(i), key) for i in range(width) for key in _orders.keys(dtype)]
    order_by(call, columns or [(call.zeros((n,), UINT8), Key(_core.U8))], 0, order)
    arguments = (marks, table.words(), order, n, width)
    call.launch(_kernels.mark_changes, n, *arguments, dtype=dtype, nans_differ=not equal_nan)
    scan = Problem(_core.SCAN, (Key(_core.U8),), result_type=numbers.dtype.accy_type)
    call.run_along(scan, [marks], 0, {"out": numbers})
    runs = _find_runs(call, Key(numbers.dtype.accy_type), numbers, order, wanted.counts)

    inverse = None
    if wanted.inverse:
        inverse = call.empty(call.input.shape if axis is None else (n,), call.index_dtype)
        call.launch(_kernels.scatter, n, inverse, numbers, order, n)
    assert runs.firsts
    return gather(call, source, runs.firsts.reshaped((runs.size,)), along), runs, inverse


def unique(call: Call, axis: int | None, wanted: Wanted, equal_nan: bool) -> list[Any]:
    """The distinct values, then what was wanted."""
    dtype = call.input.dtype
    # Complex NaNs differ in the order, but are one value here.
    found = _of_elements(call, wanted, equal_nan) if axis is None and dtype.kind != "c" else None
    values, runs, inverse = found or _of_slices(call, axis, wanted, equal_nan)
    views = [values]
    if wanted.firsts and runs.firsts:
        views.append(call.head(runs.firsts, runs.size))
    if inverse:
        views.append(inverse)
    if runs.lengths and call.index_dtype == INT64:
        views.append(call.head(runs.lengths, runs.size))
    elif runs.lengths:  # A narrower index type takes the low half of each count.
        views.append(call.dense_copy(runs.lengths.reshaped((runs.size,))._replace(dtype=call.index_dtype)))
    return [call.result(view) for view in views]
