"""GPU sort, top-k and scan for NumPy, PyTorch, CuPy, JAX and any other DLPack array.

Every function returns the kind of array that it was given, on the same device, and takes:

    stream  for a GPU array: the CUDA stream, or its handle. The default is the library's current one.
    device  for a host array: "auto", "cuda", "cuda:N" or "oracle", the CPU interpreter.

Ties keep their input order. NaN is the greatest value, and the two zeros tie.
"""

import operator
from typing import Any

from . import _core, _dtypes, _native
from ._call import begin as _begin
from ._core import Error
from ._kinds import Array
from ._native import Problem as _Problem

__all__ = ["Array", "Error", "argsort", "cumsum", "device_name", "sort", "topk", "trim", "unique"]
__version__ = _core.VERSION


def _ordering(operation: int, dtype: _dtypes.DType, descending: bool, nan_last: bool) -> _Problem:
    order = _core.NAN_LAST if nan_last and descending and dtype.is_float else _core.NAN_GREATEST
    return _Problem(operation, dtype.accy_type, bool(descending), order)


def sort(
    x: Any,
    axis: int | None = -1,
    *,
    descending: bool = False,
    stable: bool = True,
    nan_last: bool = False,
    out: Any = None,
    stream: Any = None,
    device: str = "auto",
) -> Any:
    """The values in order along the axis. `out=x` sorts in place.

    The sort is stable whatever `stable` says. `nan_last` puts NaN last in a descending sort too.
    """
    with _begin(x, stream, device) as call:
        keys, axis = call.input_along(axis)
        values = call.output(out, keys.shape, keys.dtype)
        call.run_along(_ordering(_core.SORT, keys.dtype, descending, nan_last), keys, axis, keys_out=values)
        return call.result(out, values)


def argsort(
    x: Any,
    axis: int | None = -1,
    *,
    descending: bool = False,
    stable: bool = True,
    nan_last: bool = False,
    out: Any = None,
    stream: Any = None,
    device: str = "auto",
) -> Any:
    """The indices along the axis that give `sort` with the same keywords."""
    with _begin(x, stream, device) as call:
        keys, axis = call.input_along(axis)
        indices = call.output(out, keys.shape, call.index_dtype)
        problem = _ordering(_core.SORT, keys.dtype, descending, nan_last)
        problem = problem._replace(flags=_core.NO_KEYS_OUT, index_type=indices.dtype.accy_type)
        call.run_along(problem, keys, axis, indices=indices)
        return call.result(out, indices)


def topk(
    x: Any,
    k: int,
    axis: int | None = -1,
    *,
    largest: bool = True,
    sorted: bool = True,
    nan_last: bool = False,
    out: tuple[Any, Any] | None = None,
    stream: Any = None,
    device: str = "auto",
) -> tuple[Any, Any]:
    """The values and indices of the first k of the stable sort along the axis.

    With `sorted=False` they are the same k, in any order. `nan_last` keeps NaN from counting as largest.
    """
    if out is not None and not (isinstance(out, tuple | list) and len(out) == 2):
        raise TypeError("out must be a pair of arrays, for the values and the indices")
    values_out, indices_out = out or (None, None)
    with _begin(x, stream, device) as call:
        keys, axis = call.input_along(axis)
        k = operator.index(k)
        if not 0 <= k <= keys.shape[axis]:
            raise ValueError(f"k is {k}; it must be from 0 to {keys.shape[axis]}, the length of the axis")
        shape = (*keys.shape[:axis], k, *keys.shape[axis + 1 :])
        values = call.output(values_out, shape, keys.dtype)
        indices = call.output(indices_out, shape, call.index_dtype)
        problem = _ordering(_core.TOP_K, keys.dtype, largest, nan_last)
        problem = problem._replace(flags=0 if sorted else _core.UNSORTED, index_type=indices.dtype.accy_type)
        call.run_along(problem, keys, axis, k, keys_out=values, indices=indices)
        return call.result(values_out, values), call.result(indices_out, indices)


def cumsum(
    x: Any,
    axis: int | None = None,
    *,
    dtype: Any = None,
    out: Any = None,
    stream: Any = None,
    device: str = "auto",
) -> Any:
    """The running sums along the axis, or over the flattened array.

    They are accumulated in `dtype`. By default floats keep their type, and integers widen to 64 bits.
    """
    with _begin(x, stream, device) as call:
        keys, axis = call.input_along(axis)
        if dtype is None and out is not None:
            dtype = getattr(out, "dtype", None)
        if dtype is not None:
            total = _dtypes.from_user(dtype)
        elif keys.dtype.is_float:
            total = keys.dtype
        else:
            total = call.kind.widest(_dtypes.DTYPES["uint64" if keys.dtype.is_unsigned else "int64"])
        if total.name == "bool":
            raise TypeError("sums cannot be accumulated in bool")
        sums = call.output(out, keys.shape, total)
        problem = _Problem(_core.SCAN, keys.dtype.accy_type, result_type=total.accy_type)
        call.run_along(problem, keys, axis, keys_out=sums)
        return call.result(out, sums)


def unique(
    x: Any,
    *,
    return_inverse: bool = False,
    return_counts: bool = False,
    stream: Any = None,
    device: str = "auto",
) -> Any:
    """The distinct values in order, with all NaNs as one. It waits for the stream, to learn how many.

    It gives a tuple if asked for more: where each element of x is among them, then how often each occurs.
    """
    with _begin(x, stream, device) as call:
        keys = call.flat_input()
        n, key_type, int64 = keys.size, keys.dtype.accy_type, _dtypes.DTYPES["int64"]
        ordered, firsts = call.empty((n,), keys.dtype), call.empty((n,), keys.dtype)
        lengths, count = call.empty((n if return_counts else 0,), int64), call.empty((1,), int64)
        call.run_along(_Problem(_core.SORT, key_type), keys, 0, keys_out=ordered)
        call.run(
            _Problem(_core.UNIQUE, key_type, flags=_core.RUN_LENGTHS if return_counts else 0),
            n=n,
            keys=ordered.address,
            keys_out=firsts.address,
            run_lengths=lengths.address,
            count_out=count.address,
        )
        distinct = call.read_count(count)

        views = [call.dense_copy(firsts.reshaped((distinct,)))]
        if return_inverse:
            inverse = call.empty(call.input.shape, call.index_dtype)
            search = _Problem(_core.SEARCH, key_type, index_type=inverse.dtype.accy_type)
            call.run(
                search, n=distinct, keys=firsts.address, k=n, needles=keys.address, indices=inverse.address
            )
            views.append(inverse)
        if return_counts:
            # A narrower index type takes the low half of each count.
            views.append(call.dense_copy(lengths.reshaped((distinct,))._replace(dtype=call.index_dtype)))
        results = tuple(call.result(None, view) for view in views)
        return results if len(results) > 1 else results[0]


def device_name(device: str = "auto") -> str:
    """The name of the GPU that host arrays go to, or "oracle"."""
    return _native.context(str(device)).name


def trim() -> None:
    """Waits for the GPUs in use, and gives their pooled scratch memory back to the driver."""
    _native.trim()
