"""PyTorch's sorting functions, with its signatures, on accy's kernels. CPU tensors run on the oracle.

Where PyTorch leaves the indices of ties open, they are those of the stable sort.
As in PyTorch, `axis` is another name for `dim`.
"""

import operator
from typing import Any

import torch
from torch import Tensor, return_types

from . import _sorting, _sums
from ._call import OWN_DEVICE
from ._core import direct as _direct
from ._routes import routes as _routes
from ._torch_operators import is_traced as _is_traced
from ._torch_operators import run as _run
from ._traced import is_transformed as _is_transformed

__all__ = ["argsort", "cumsum", "kthvalue", "median", "searchsorted", "sort", "topk", "unique"]

_Pair = tuple[Tensor, Tensor]
_BOTH = (False, True)


def _arranging(descending: bool, values: bool, **options: Any) -> Any:
    return _routes(
        _sorting.describe, OWN_DEVICE, *_sorting.Arrangement(descending, False, values, True, **options)
    )


_SORT, _ARGSORT = ([_arranging(descending, values) for descending in _BOTH] for values in (True, False))
_TOP_K = [[_arranging(largest, True, selects=True, in_order=order) for order in _BOTH] for largest in _BOTH]
_CUMSUM = _routes(_sums.describe, OWN_DEVICE, None)


def _dimension(x: Tensor, dim: int) -> int:
    count = max(x.dim(), 1)
    if not -count <= dim < count:
        raise IndexError(f"dim is {dim}; it must be from {-count} to {count - 1}")
    return operator.index(dim) % count


def _length(x: Tensor, dim: int) -> int:
    return x.size(dim) if x.dim() else 1


def _checked_k(k: Any, least: int, x: Tensor, dim: int) -> Any:
    """To torch.jit.trace a size is a tensor, and testing one earns a warning. The kernels check again."""
    if not torch.jit.is_tracing():
        k = k if isinstance(k, (int, torch.SymInt)) else operator.index(k)
        torch._check((k >= least) & (k <= _length(x, dim)), lambda: "k is out of range for the dimension")
    return k


def _deliver(result: Tensor, out: Tensor | None) -> Tensor:
    if out is None:
        return result
    if out.dtype != result.dtype or out.device != result.device:
        raise RuntimeError(f"out must be {result.dtype} on {result.device}, not {out.dtype} on {out.device}")
    if torch.is_grad_enabled() and (result.requires_grad or out.requires_grad):
        raise RuntimeError(
            "a function with out= cannot be differentiated, but an argument requires gradients"
        )
    return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)


def _pair(results: _Pair, out: _Pair | None, squeezed: int | None = None) -> _Pair:
    values, indices = results
    if squeezed is not None:
        values, indices = values.squeeze(squeezed), indices.squeeze(squeezed)
    return (values, indices) if out is None else (_deliver(values, out[0]), _deliver(indices, out[1]))


def sort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    stable: bool = False,
    *,
    axis: int | None = None,
    out: _Pair | None = None,
) -> return_types.sort:
    dim = dim if axis is None else axis
    if out is None and not _is_traced(input) and (results := _direct(_SORT[descending], input, dim, 0)):
        return return_types.sort(results)
    return return_types.sort(_pair(_run("sort", input, _dimension(input, dim), descending, False), out))


def argsort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    stable: bool = False,
    *,
    axis: int | None = None,
    out: Tensor | None = None,
) -> Tensor:
    dim = dim if axis is None else axis
    indices = None if _is_traced(input) else _direct(_ARGSORT[descending], input, dim, 0)
    if indices is None:
        indices = _run("argsort", input, _dimension(input, dim), descending, False)
    return indices if out is None else _deliver(indices, out)


def topk(
    input: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    axis: int | None = None,
    out: _Pair | None = None,
) -> return_types.topk:
    dim = dim if axis is None else axis
    if out is None and not _is_traced(input) and (results := _direct(_TOP_K[largest][sorted], input, dim, k)):
        return return_types.topk(results)
    dim = _dimension(input, dim)
    k = _checked_k(k, 0, input, dim)
    return return_types.topk(
        _pair(_run("topk", input, dim, k if input.dim() else 1, largest, sorted, False), out)
    )


def _reduced_dimension(x: Tensor, dim: int) -> int:
    dim = _dimension(x, dim)
    if not torch.jit.is_tracing() and _length(x, dim) == 0:
        raise IndexError(f"dimension {dim} is empty")
    return dim


def kthvalue(
    input: Tensor,
    k: int,
    dim: int = -1,
    keepdim: bool = False,
    *,
    axis: int | None = None,
    out: _Pair | None = None,
) -> return_types.kthvalue:
    dim = dim if axis is None else axis
    dim = _reduced_dimension(input, dim)
    k = _checked_k(k, 1, input, dim)
    return return_types.kthvalue(_pair(_run("kthvalue", input, dim, k), out, None if keepdim else dim))


def median(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    axis: int | None = None,
    out: _Pair | None = None,
) -> Any:
    """The lower of the two middle values, or NaN if there is one. With `dim`, also its index."""
    dim = dim if axis is None else axis
    if dim is not None:
        dim = _reduced_dimension(input, dim)
        return return_types.median(_pair(_run("median", input, dim), out, None if keepdim else dim))
    if out is not None:
        raise TypeError("median takes out only with dim")
    if not torch.jit.is_tracing() and not input.numel():
        return input.new_full((), torch.nan, dtype=torch.float32).to(input.dtype)
    middle = _run("median", input.reshape(-1), 0)[0].squeeze(0)
    if input.is_floating_point() and (middle.requires_grad or _is_transformed(torch)):
        # As the greatest of the lower half, it shares its gradient evenly among the elements that tie.
        return input.masked_fill(input > middle, -torch.inf).max()
    return middle


def cumsum(
    input: Tensor,
    dim: int | None = None,
    *,
    axis: int | None = None,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    dim = dim if axis is None else axis
    if dim is None:
        raise TypeError("cumsum needs dim")
    if dtype is None and out is None and not _is_traced(input):
        sums: Tensor | None = _direct(_CUMSUM, input, dim, 0)
        if sums is not None:
            return sums
    is_integer = not (input.is_floating_point() or input.is_complex())
    if dtype is None:
        dtype = out.dtype if out is not None else torch.int64 if is_integer else input.dtype
    # PyTorch converts first. The kernel's own conversion serves where it gives the same.
    widens = dtype.is_floating_point and dtype.itemsize >= 4 and not input.is_complex()
    if not widens and not (is_integer and not dtype.is_floating_point and not dtype.is_complex):
        input = input.to(dtype)
    return _deliver(_run("cumsum", input, _dimension(input, dim), dtype), out)


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """As in PyTorch, each NaN is a value of its own, and the call waits for the stream."""
    dim = None if dim is None else _dimension(input, dim)
    results = _run("unique", input, dim, False, return_inverse, return_counts, False)
    return tuple(results) if len(results) > 1 else results[0]


def searchsorted(
    sorted_sequence: Tensor,
    input: Tensor | float,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    out: Tensor | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    if side not in (None, "left", "right") or (right and side == "left"):
        raise RuntimeError(f"side is {side!r}; it must be 'left' or 'right', and agree with right")
    rows = sorted_sequence if sorter is None else sorted_sequence.gather(-1, sorter)
    if not isinstance(input, Tensor):
        rows = rows.to((rows.new_empty(0) + input).dtype)
        input = rows.new_full((), input)
    elif input.device != rows.device:
        raise RuntimeError(f"the sequence is on {rows.device}, but the values are on {input.device}")
    elif input.dtype != rows.dtype:
        common = (rows.new_empty(0) + input.new_empty(0 if input.dim() else ())).dtype
        rows, input = rows.to(common), input.to(common)
    if not rows.dim() or (
        rows.dim() > 1 and not torch.jit.is_tracing() and rows.shape[:-1] != input.shape[:-1]
    ):
        raise RuntimeError("the sequence must have one dimension, or all but the last of the values'")
    dtype = torch.int32 if out_int32 else torch.int64
    right = right or side == "right"
    return _deliver(_run("searchsorted", rows, input, right, False, dtype), out)
