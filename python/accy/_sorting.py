"""Sorts, top-k and searches of arrays that no framework is tracing."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import _core, _dtypes, _exact, _kernels, _orders
from ._call import Call
from ._dtypes import DType
from ._kinds import Kind, adopt
from ._native import Key, Problem
from ._view import View


class Arrangement(NamedTuple):
    """The options of a sort, or with `selects` of a top-k."""

    descending: bool
    nan_last: bool
    values: bool
    indices: bool
    index_dtype: Any = None
    selects: bool = False
    in_order: bool = True
    key: Callable[[Any], Any] | None = None
    less: Callable[[Any, Any], Any] | None = None


def _index_dtype(kind: Kind, index_dtype: Any) -> DType:
    return kind.widest(_dtypes.INT64) if index_dtype is None else _dtypes.for_indices(index_dtype)


def describe(kind: Kind, dtype: DType, *options: Any) -> tuple[Problem, DType | None, DType | None]:
    """The problem for the fields of an Arrangement, and the types of its results."""
    how = Arrangement(*options)
    order = (dtype, bool(how.descending), bool(how.nan_last))
    keys = (_orders.user_key(how.key, *order),) if how.key else _orders.keys(*order)
    comparator = b""
    if how.less:
        if how.key or how.nan_last:
            raise ValueError("less is the whole order, and takes neither key nor nan_last")
        keys, comparator = (
            (Key(dtype.accy_type),),
            _orders.user_comparator(how.less, dtype, bool(how.descending)),
        )
    as_payload = how.values and len(keys) > 1
    index_dtype = _index_dtype(kind, how.index_dtype) if how.indices else None
    problem = Problem(
        _core.TOP_K if how.selects else _core.SORT,
        keys,
        (0 if how.values and not as_payload else _core.NO_KEYS_OUT) | (0 if how.in_order else _core.UNSORTED),
        dtype.size if as_payload else 0,
        index_dtype.accy_type if index_dtype else 0,
        function=comparator,
    )
    return problem, dtype if how.values else None, index_dtype


def arrange(
    call: Call,
    axis: int | None,
    how: Arrangement,
    k: int = 0,
    outs: Sequence[Any] = (None, None),
    offsets: Any = None,
    check: bool = True,
    memory_limit: int | None = None,
) -> Any:
    """The values, the indices, or both as a tuple."""
    keys, axis = call.along(call.input, axis)
    problem, *dtypes = describe(call.kind, keys.dtype, *how)
    shape, k = keys.shape, operator.index(k)
    args: dict[str, int] = {}
    if offsets is not None:
        offset_type, args = call.segments(offsets, keys, check)
        problem = problem._replace(layout=_core.SEGMENTS, offset_type=offset_type)
    args |= call.within(memory_limit)
    if how.selects:
        n = keys.shape[axis] if keys.shape else 1
        if k < 0 or (k > n and offsets is None):
            raise ValueError(f"k is {k}; it must be from 0 to {n}, the length of the axis")
        shape = (*shape[:axis], k, *shape[axis + 1 :]) if shape or not k else ()
        args["k"] = k
    names = ("values_out" if problem.value_bytes else "out", "indices")
    wanted = [each for each in zip(names, outs, dtypes, strict=True) if each[2]]
    inputs = [keys] * (len(problem.keys) + bool(problem.value_bytes))
    if how.selects and offsets is not None:
        shape = (args["rows"], k)
        views = {name: call.output(out, shape, dtype) for name, out, dtype in wanted if dtype}
        slots = {name: call.zeros((view.size,), view.dtype) for name, view in views.items()}
        call.run_along(problem, inputs, 0, slots, fill_index=-1, **args)
        for name, view in views.items():
            call.copy(view, slots[name].reshaped(shape))
    else:
        views = {name: call.output(out, shape, dtype, keys, axis) for name, out, dtype in wanted if dtype}
        if len(views) > 1 and outs[0] is not None and _shares_elements(*views.values()):
            raise ValueError("the two arrays of out overlap")
        call.run_along(problem, inputs, axis, views, **args)
    results = tuple([call.result(views[name], out) for name, out, _ in wanted])
    return results if len(results) > 1 else results[0]


def _shares_elements(x: View, y: View) -> bool:
    return bool(x.size) and x.is_dense() and y.is_dense() and x.overlaps(y)


def take_along_rows(call: Call, rows: View, order: View) -> View:
    """Both are dense, and have one shape."""
    taken = call.empty(rows.shape, rows.dtype)
    arguments = (taken.words(), rows.words(), order, rows.size, rows.shape[-1])
    call.launch(_kernels.take_along_rows, rows.size, *arguments, parts=rows.dtype.parts)
    return taken


def order_by(call: Call, columns: Sequence[tuple[View, Key]], axis: int, indices: View) -> None:
    """Writes the order by the first column, then the next. Past a plan's limit, the last are sorted first."""
    order: list[View] = []
    axes = indices.axes_ending_in(axis)
    for end in range(len(columns), 0, -_core.MAX_KEYS):
        views, keys = zip(*columns[max(end - _core.MAX_KEYS, 0) : end], strict=True)
        inputs = [view.transposed(axes) for view in views]
        target = indices.transposed(axes)
        if end > _core.MAX_KEYS:
            target = call.empty(target.shape, target.dtype)
        problem = Problem(_core.SORT, keys, _core.NO_KEYS_OUT)
        if order:
            inputs = [take_along_rows(call, call.dense(view), order[0]) for view in inputs] + order
            problem, name = problem._replace(value_bytes=indices.dtype.size), "values_out"
        else:
            problem, name = problem._replace(index_type=indices.dtype.accy_type), "indices"
        call.run_along(problem, inputs, len(axes) - 1, {name: target})
        order = [target]


def lexsort(
    call: Call, keys: Sequence[Any] | None, axis: int, descending: Any, nan_last: bool, index_dtype: Any
) -> Any:
    """With no keys, they are the rows of the call's input."""
    if keys is not None:
        views = [call.input, *[call.read(key, "each key") for key in keys[1:]]]
    elif call.input.shape and call.input.shape[0]:
        views = [call.input.slice(i) for i in range(call.input.shape[0])]
    else:
        raise TypeError("lexsort needs at least one key")
    if any(view.shape != views[0].shape for view in views):
        raise ValueError("the keys must have one shape")
    columns = [
        (view if view.shape else view.reshaped((1,)), key)
        for view, down in reversed(list(zip(views, directions(descending, len(views)), strict=True)))
        for key in _orders.keys(view.dtype, down, bool(nan_last))
    ]
    axis = call.along(views[0], operator.index(axis))[1]
    indices = call.empty(views[0].shape, _index_dtype(call.kind, index_dtype))
    order_by(call, columns, axis, indices if indices.shape else indices.reshaped((1,)))
    return call.result(indices)


def directions(descending: Any, count: int) -> list[bool]:
    each = list(descending) if isinstance(descending, list | tuple) else [descending] * count
    if len(each) != count:
        raise ValueError(f"there are {count} keys, but descending has {len(each)} entries")
    return [bool(down) for down in each]


def read_alike(call: Call, array: Any, name: str) -> tuple[View, View]:
    """The input and another operand in one type. One on the host is converted, if no element changes."""
    first, (kind, array) = call.input, adopt(array)
    if kind.gpu is None and (view := kind.view(array, 0)).dtype != first.dtype:
        if (converted := _exact.as_type(view.as_numpy(), first.dtype.name)) is not None:
            array = converted
        elif call.on_host and (converted := _exact.as_type(first.as_numpy(), view.dtype.name)) is not None:
            first = call.read(converted, "the input")
    second = call.read(array, name)
    if second.dtype != first.dtype:
        raise TypeError(f"the input is {first.dtype.name} and {name} is {second.dtype.name}: convert one")
    return first, second


def search(
    call: Call, rows: View, needles: View, places: View, right: bool, descending: bool = False
) -> None:
    """All three are dense."""
    n, keys = rows.shape[-1], _orders.keys(rows.dtype, descending)
    if n >> 8 * places.dtype.size - (places.dtype.kind == "i"):
        raise _core.Error(f"{places.dtype.name} cannot hold the indices of {n} elements")
    if places.size and n and rows.size == n and len(keys) == 1:
        problem = Problem(_core.SEARCH, keys, _core.RIGHT if right else 0, index_type=places.dtype.accy_type)
        call.run(
            problem,
            [{"in": rows.address}],
            n=n,
            k=places.size,
            needles=needles.address,
            indices=places.address,
        )
    elif places.size:
        per_row = needles.shape[-1] if len(rows.shape) > 1 else places.size
        arguments = (places, rows.words(), needles.words(), places.size, n, per_row)
        options = {"steps": n and -(-n.bit_length() // 4) * 4, "right": right, "descending": descending}
        call.launch(_kernels.search_rows, places.size, *arguments, dtype=rows.dtype, **options)


def searchsorted(call: Call, v: Any, right: bool, descending: bool, index_dtype: Any, out: Any = None) -> Any:
    rows, needles = read_alike(call, v, "v")
    if not rows.shape or (len(rows.shape) > 1 and rows.shape[:-1] != needles.shape[:-1]):
        raise ValueError(
            f"the input has shape {rows.shape}: it needs one axis, or the rows of v, {needles.shape}"
        )
    places = call.output(out, needles.shape, _index_dtype(call.kind, index_dtype))
    search(call, call.dense(rows), call.dense(needles), places, right, bool(descending))
    return call.result(places, out)


def merge(call: Call, b: Any, how: Arrangement) -> Any:
    first, second = read_alike(call, b, "b")
    if len(first.shape) != 1 or len(second.shape) != 1:
        raise ValueError(
            f"the inputs must have one axis each, not the shapes {first.shape} and {second.shape}"
        )
    problem, *dtypes = describe(call.kind, first.dtype, *how)
    if len(problem.keys) > 1:
        raise TypeError(f"merge does not take {first.dtype.name}")
    results = [call.empty((first.size + second.size,), dtype) for dtype in dtypes if dtype]
    if results[0].size:
        column = {"in": call.dense(first).address, "out": results[0].address}
        args = {
            "second_keys": call.dense(second).address,
            "indices": results[1].address if how.indices else 0,
        }
        call.run(problem._replace(operation=_core.MERGE), [column], n=first.size, k=second.size, **args)
    return tuple(map(call.result, results)) if how.indices else call.result(results[0])


def gather(call: Call, source: View, positions: View, axis: int, check: bool = False) -> View:
    """The slices along the axis at these positions, in a new array where their axes replace it."""
    before, n, after = source.shape[:axis], source.shape[axis], source.shape[axis + 1 :]
    taken = call.empty((*before, *positions.shape, *after), source.dtype)
    if not taken.size:
        return taken
    axes = [axis, *range(axis), *range(axis + 1, len(source.shape))]
    slices = call.dense(source.transposed(axes))
    target = taken.reshaped((*before, positions.size, *after)).transposed(axes)
    written = target if target.is_dense() else call.empty(target.shape, target.dtype)
    width = math.prod(target.shape[1:]) * source.dtype.size
    word = _dtypes.DTYPES[f"uint{8 * math.gcd(8, width, slices.address, written.address)}"]
    problem = Problem(
        _core.GATHER, (Key(word.accy_type, fields=width // word.size),), index_type=positions.dtype.accy_type
    )
    args = {"positions": call.dense(positions).address}
    status = call.empty((1,), _dtypes.DTYPES["uint32"]) if check else None
    if status:
        args["status"] = status.address
    call.run(problem, [{"in": slices.address, "out": written.address}], n=n, k=positions.size, **args)
    if status and call.download(status)[0]:
        raise _out_of_range(n)
    if written is not target:
        call.copy(target, written)
    return taken


def _out_of_range(n: int) -> IndexError:
    return IndexError(f"an index is negative, or not below {n}, the length of the axis")


def take(call: Call, indices: Any, axis: int | None, check: bool) -> Any:
    source, axis = call.along(call.input, axis)
    source = source if source.shape else source.reshaped((1,))
    positions = call.read(indices, "indices")
    if positions.size:
        _dtypes.for_indices(positions.dtype.name)
        if (
            call.on_host
            and not 0 <= positions.as_numpy().min() <= positions.as_numpy().max() < source.shape[axis]
        ):
            raise _out_of_range(source.shape[axis])
    return call.result(gather(call, source, positions, axis, check and not call.on_host))
