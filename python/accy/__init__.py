"""GPU sort, top-k and scan for NumPy, PyTorch, CuPy, JAX and any other DLPack array.

Every function returns the kind of array that it was given, on the same device, and takes:

    stream  for a GPU array: the CUDA stream, or its handle. The default is the library's current one.
    device  for a host array: "auto", "cuda", "cuda:N" or "oracle", the CPU interpreter.

Some also take:

    index_dtype  a 32- or 64-bit integer, for the indices.
    offsets      m + 1 numbers that rise from 0 to the length of x, and cut it into m segments.
    check        False trusts the offsets or indices, and so does not wait for the stream to read them.
    key          a function of an element, compiled into the kernels, whose result orders it.
    less         such a function of two elements, which tells whether the first comes strictly before.
    memory_limit the most bytes of the GPU that a sort of a host array may use.

Ties keep their input order. NaN is the greatest value, and the two zeros tie. accy.torch and accy.jax have
those libraries' own signatures, accy.arrow orders tables, and accy.distributed sorts across GPUs.
"""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import _core, _groups, _native, _sorting, _statistics, _sums, _unique
from ._call import Call as _Call
from ._core import Error
from ._core import direct as _direct
from ._ir import where
from ._kinds import Array
from ._routes import routes as _routes_for
from ._sorting import Arrangement as _Arrangement
from ._traced import operators as _operators
from ._traced import outside_graphs as _outside_graphs

__all__ = [
    "Array",
    "Error",
    "argsort",
    "cumsum",
    "device_name",
    "get_include",
    "get_library_dir",
    "group_reduce",
    "groups",
    "lexsort",
    "median",
    "merge",
    "prepare",
    "quantile",
    "reduce",
    "searchsorted",
    "sort",
    "take",
    "topk",
    "trim",
    "unique",
    "where",
]
__version__ = _core.VERSION


def __getattr__(name: str) -> Any:
    if name not in ("arrow", "distributed", "jax", "torch"):
        raise AttributeError(f"module 'accy' has no attribute {name!r}")
    return importlib.import_module(f"accy.{name}")


@_outside_graphs
def _eagerly(function: Callable[..., Any], x: Any, stream: Any, device: str, *args: Any) -> Any:
    return function(_Call(x, stream, device), *args)


def _arrange(
    x: Any,
    axis: Any,
    how: tuple[Any, ...],
    k: Any,
    out: Any,
    stream: Any,
    device: str,
    offsets: Any,
    check: bool,
    memory_limit: int | None = None,
) -> Any:
    """`how` has the fields of an Arrangement, the last two of which are the caller's functions."""
    outs = (None, None)
    if out is not None:
        if how[2] and how[3] and not (isinstance(out, tuple | list) and len(out) == 2):
            raise TypeError("out must be a pair of arrays, for the values and the indices")
        outs = tuple(out) if how[2] and how[3] else (out, None) if how[2] else (None, out)
    if offsets is stream is memory_limit is how[-2] is how[-1] is None:
        if operators := _operators(x):
            return operators.arrange(x, axis, _Arrangement(*how), k, outs)
        if (
            out is None
            and (result := _direct(_routes_for(_sorting.describe, device, *how), x, axis, k)) is not None
        ):
            return result
    options = (axis, _Arrangement(*how), k, outs, offsets, check, memory_limit)
    return _eagerly(_sorting.arrange, x, stream, device, *options)


def sort(
    x: Any,
    axis: int | None = -1,
    *,
    descending: bool = False,
    stable: bool = True,
    nan_last: bool = False,
    key: Callable[[Any], Any] | None = None,
    less: Callable[[Any, Any], Any] | None = None,
    return_indices: bool = False,
    index_dtype: Any = None,
    offsets: Any = None,
    check: bool = True,
    memory_limit: int | None = None,
    out: Any = None,
    stream: Any = None,
    device: str = "auto",
) -> Any:
    """The values in order along the axis, and with `return_indices` where each was. `out=x` sorts in place.

    The sort is stable whatever `stable` says. `nan_last` puts NaN last in a descending sort too.
    """
    how = (descending, nan_last, True, return_indices, index_dtype, False, True, key, less)
    return _arrange(x, axis, how, 0, out, stream, device, offsets, check, memory_limit)


def argsort(
    x: Any,
    axis: int | None = -1,
    *,
    descending: bool = False,
    stable: bool = True,
    nan_last: bool = False,
    key: Callable[[Any], Any] | None = None,
    less: Callable[[Any, Any], Any] | None = None,
    index_dtype: Any = None,
    offsets: Any = None,
    check: bool = True,
    memory_limit: int | None = None,
    out: Any = None,
    stream: Any = None,
    device: str = "auto",
) -> Any:
    """The indices along the axis, or within each segment, that give `sort` with the same keywords."""
    how = (descending, nan_last, False, True, index_dtype, False, True, key, less)
    return _arrange(x, axis, how, 0, out, stream, device, offsets, check, memory_limit)


def topk(
    x: Any,
    k: int,
    axis: int | None = -1,
    *,
    largest: bool = True,
    sorted: bool = True,
    nan_last: bool = False,
    key: Callable[[Any], Any] | None = None,
    index_dtype: Any = None,
    offsets: Any = None,
    check: bool = True,
    out: tuple[Any, Any] | None = None,
    stream: Any = None,
    device: str = "auto",
) -> tuple[Any, Any]:
    """The values and indices of the first k of the stable sort along the axis.

    With `sorted=False` they are the same k, in any order. `nan_last` keeps NaN from counting as largest.
    Each segment gives a row, and one shorter than k fills the rest with the value 0 and the index -1.
    """
    how = (largest, nan_last, True, True, index_dtype, True, sorted, key, None)
    return _arrange(x, axis, how, k, out, stream, device, offsets, check)  # type: ignore[no-any-return]


def lexsort(
    keys: Any,
    axis: int = -1,
    *,
    descending: bool | list[bool] | tuple[bool, ...] = False,
    nan_last: bool = False,
    index_dtype: Any = None,
    stream: Any = None,
    device: str = "auto",
) -> Any:
    """The indices that order by the last key, ties by the one before it, and so on, as in NumPy.

    `keys` is a sequence of arrays of one shape, or an array of them. `descending` may be given for each.
    """
    several = isinstance(keys, list | tuple) and len(keys) > 0
    first = keys[0] if several else keys
    if stream is None and (operators := _operators(first)):
        directions = _sorting.directions(descending, len(keys))
        return operators.lexsort(keys, axis, directions, nan_last, index_dtype)
    options = (axis, descending, nan_last, index_dtype)
    return _eagerly(_sorting.lexsort, first, stream, device, keys if several else None, *options)


def merge(
    a: Any,
    b: Any,
    *,
    descending: bool = False,
    nan_last: bool = False,
    key: Callable[[Any], Any] | None = None,
    less: Callable[[Any, Any], Any] | None = None,
    return_indices: bool = False,
    index_dtype: Any = None,
    stream: Any = None,
    device: str = "auto",
) -> Any:
    """What `sort` gives for a and b end to end, where each has one axis and is already in that order."""
    how = _Arrangement(descending, nan_last, True, return_indices, index_dtype, key=key, less=less)
    return _eagerly(_sorting.merge, a, stream, device, b, how)


def take(
    x: Any,
    indices: Any,
    axis: int | None = None,
    *,
    check: bool = True,
    stream: Any = None,
    device: str = "auto",
) -> Any:
    """The elements of the flattened array, or the slices along the axis, at these indices, from 0 up."""
    return _eagerly(_sorting.take, x, stream, device, indices, axis, check)


def quantile(
    x: Any,
    q: Any,
    axis: int | tuple[int, ...] | None = None,
    *,
    keepdims: bool = False,
    stream: Any = None,
    device: str = "auto",
) -> Any:
    """The quantiles q, from 0 to 1, by linear interpolation as in NumPy. Any NaN gives NaN."""
    return _eagerly(_statistics.quantile, x, stream, device, q, axis, keepdims)


def median(
    x: Any,
    axis: int | tuple[int, ...] | None = None,
    *,
    keepdims: bool = False,
    stream: Any = None,
    device: str = "auto",
) -> Any:
    """The middle value, or the mean of the middle two, as in NumPy. Any NaN gives NaN."""
    return _eagerly(_statistics.quantile, x, stream, device, 0.5, axis, keepdims, True)


def searchsorted(
    a: Any,
    v: Any,
    side: str = "left",
    *,
    descending: bool = False,
    index_dtype: Any = None,
    stream: Any = None,
    device: str = "auto",
) -> Any:
    """Where each element of v would go in the sorted a: before those that tie with it, or for "right" after.

    If a has several axes, each of its rows serves the same row of v.
    """
    if side not in ("left", "right"):
        raise ValueError(f"side is {side!r}; it must be 'left' or 'right'")
    if stream is None and (operators := _operators(a) or _operators(v)):
        return operators.searchsorted(a, v, side == "right", descending, index_dtype)
    return _eagerly(_sorting.searchsorted, a, stream, device, v, side == "right", descending, index_dtype)


def cumsum(
    x: Any,
    axis: int | None = None,
    *,
    dtype: Any = None,
    offsets: Any = None,
    check: bool = True,
    out: Any = None,
    stream: Any = None,
    device: str = "auto",
) -> Any:
    """The running sums along the axis, within each segment, or over the flattened array.

    They are accumulated in `dtype`. By default floats keep their type, and integers widen to 64 bits.
    """
    if offsets is None and stream is None:
        if operators := _operators(x):
            return operators.cumsum(x, axis, dtype, out)
        if (
            out is None
            and (sums := _direct(_routes_for(_sums.describe, device, dtype), x, axis, 0)) is not None
        ):
            return sums
    return _eagerly(_sums.cumsum, x, stream, device, axis, dtype, out, offsets, check)


def reduce(
    x: Any,
    op: str = "sum",
    axis: int | None = None,
    *,
    dtype: Any = None,
    offsets: Any = None,
    check: bool = True,
    stream: Any = None,
    device: str = "auto",
) -> Any:
    """The "sum", "min" or "max" along the axis, of each segment, or of all. Sums have the type of `cumsum`'s.

    An empty segment gives 0, the type's greatest value, or its least.
    """
    return _eagerly(_groups.reduce, x, stream, device, op, axis, dtype, offsets, check)


def groups(keys: Any, *, stream: Any = None, device: str = "auto") -> tuple[Any, Any, Any]:
    """The distinct keys in order, the indices that sort the keys, and each group's offset in those."""
    return _eagerly(_groups.groups, keys, stream, device)  # type: ignore[no-any-return]


def group_reduce(
    keys: Any, values: Any, op: str = "sum", *, dtype: Any = None, stream: Any = None, device: str = "auto"
) -> tuple[Any, Any]:
    """The distinct keys in order, and `reduce` of the values of each. It waits only at the end."""
    return _eagerly(_groups.group_reduce, keys, stream, device, values, op, dtype)  # type: ignore[no-any-return]


def unique(
    x: Any,
    *,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    equal_nan: bool = True,
    stream: Any = None,
    device: str = "auto",
) -> Any:
    """The distinct values, or slices along the axis, in order. It waits for the stream, to learn how many.

    If asked for more it gives a tuple: where each first occurs, which each element is, and their counts.
    """
    wanted = _unique.Wanted(bool(return_index), bool(return_inverse), bool(return_counts))
    if stream is None and (operators := _operators(x)):
        results = operators.unique(x, axis, wanted, equal_nan)
    else:
        results = _eagerly(_unique.unique, x, stream, device, axis, wanted, equal_nan)
    return tuple(results) if len(results) > 1 else results[0]


def prepare(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
    """Calls the function once. Each accy call in it also compiles the kernels for all smaller shapes."""
    _core.set_preparing(True)
    try:
        function(*args, **kwargs)
    finally:
        _core.set_preparing(False)


def device_name(device: str = "auto") -> str:
    """The name of the GPU that host arrays go to, or "oracle"."""
    return _native.context(str(device)).name


def trim() -> None:
    """Waits for accy's work on the GPUs, and gives their pooled scratch memory back to the driver."""
    _core.trim()


def get_include() -> str:
    """The folder that holds accy/accy.h and the other C headers."""
    return str(Path(__file__).with_name("include"))


def get_library_dir() -> str:
    """The folder that holds libaccy.so."""
    return str(Path(__file__).with_name("lib"))
