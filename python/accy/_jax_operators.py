"""accy's XLA call, with its derivatives, and the plain functions in terms of it for a tracer."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from . import _core, _dtypes, _sorting, _sums
from ._call import axis_index
from ._kinds import Jax
from ._sorting import Arrangement

for _platform, _handler in _core.xla_handlers().items():
    jax.ffi.register_ffi_target("accy", _handler, platform=_platform)


def _launch(
    x: Any,
    length: int,
    values: Any,
    indices: Any,
    operation: int,
    descending: bool = False,
    float_order: int = 0,
    flags: int = 0,
) -> Any:
    """One plan along the last axis. `values` and `indices` are the types of those results, or None."""
    key_type, result_type, index_type = (
        0 if each is None else _dtypes.from_user(each).accy_type for each in (x.dtype, values, indices)
    )
    flags |= _core.NO_KEYS_OUT if values is None else 0
    result_type = result_type if operation == _core.SCAN else 0
    float_order = float_order if jnp.issubdtype(x.dtype, jnp.floating) else 0
    request = np.array(
        [operation, key_type, result_type, index_type, descending, float_order, flags], np.uint32
    )
    results = [
        jax.ShapeDtypeStruct((*x.shape[:-1], length), each) for each in (values, indices) if each is not None
    ]
    return jax.ffi.ffi_call("accy", results, vmap_method="expand_dims")(x, request=request)


@functools.partial(jax.custom_jvp, nondiff_argnums=(1, 2, 3))
def _arranged(x: Any, how: Arrangement, k: int, float_order: int) -> Any:
    """A list of the values, the indices or both."""
    operation, length = (_core.TOP_K, k) if how.selects else (_core.SORT, x.shape[-1])
    types = (x.dtype if how.values else None, how.index_dtype if how.indices else None)
    return _launch(
        x, length, *types, operation, how.descending, float_order, 0 if how.in_order else _core.UNSORTED
    )


@_arranged.defjvp  # type: ignore[untyped-decorator]
def _(how: Arrangement, k: int, float_order: int, primals: Any, tangents: Any) -> Any:
    *values, indices = _arranged(primals[0], how._replace(indices=True), k, float_order)
    moved = [jnp.take_along_axis(tangents[0], indices, -1) for _ in values]
    none = np.zeros(indices.shape, jax.dtypes.float0)
    return [*values, *[indices] * how.indices], [*moved, *[none] * how.indices]


def _complex_order(x: Any, how: Arrangement) -> Any:
    """By the real parts, then the imaginary ones; those with NaN come apart, as in NumPy."""
    nans = 2 * jnp.isnan(x.real).astype(jnp.uint8) + jnp.isnan(x.imag)
    directions = [how.descending, how.descending, how.descending and not how.nan_last]
    return lexsort([x.imag, x.real, nans], -1, directions, False, how.index_dtype)


@functools.partial(jax.jit, static_argnums=(1, 2, 3, 4))
def along_axis(x: Any, axis: int, how: Arrangement, k: int, float_order: int) -> Any:
    """`how` has its index type, and the axis is counted from 0."""
    rows = jnp.moveaxis(jnp.atleast_1d(x), axis, -1)
    if how.selects and isinstance(rows.shape[-1], int) and not 0 <= k <= rows.shape[-1]:
        raise ValueError(f"k is {k}; it must be from 0 to {rows.shape[-1]}, the length of the axis")
    if jnp.iscomplexobj(x):
        order = _complex_order(rows, how)[..., : k if how.selects else None]
        results = [jnp.take_along_axis(rows, order, -1)] * how.values + [order] * how.indices
    else:
        results = _arranged(rows, how, k, float_order)
    results = [jnp.moveaxis(each, -1, axis) if x.ndim or not each.size else each[0] for each in results]
    return tuple(results) if len(results) > 1 else results[0]


# A sum is a primitive so that JAX can transpose it.
_scan = Primitive("accy_cumsum")


def _run_scan(x: Any, *, total: Any) -> Any:
    return _launch(x, x.shape[-1], total, None, _core.SCAN)[0]


def _transposed_scan(cotangent: Any, x: Any, *, total: Any) -> Any:
    sums = _scan.bind(ad.instantiate_zeros(cotangent)[..., ::-1], total=total)
    return [sums[..., ::-1].astype(x.aval.dtype)]


_scan.def_impl(jax.jit(_run_scan, static_argnames="total"))
_scan.def_abstract_eval(lambda x, *, total: x.update(dtype=total, weak_type=False))
mlir.register_lowering(_scan, mlir.lower_fun(_run_scan, multiple_results=False))
ad.deflinear2(_scan, _transposed_scan)
batching.primitive_batchers[_scan] = lambda xs, axes, *, total: (
    _scan.bind(jnp.moveaxis(xs[0], axes[0], 0), total=total),
    0,
)


@functools.partial(jax.jit, static_argnums=(1, 2))
def sums_along_axis(x: Any, axis: int, total: Any) -> Any:
    if jnp.issubdtype(total, jnp.complexfloating):
        parts = [sums_along_axis(part, axis, jnp.finfo(total).dtype) for part in (x.real, x.imag)]
        return jax.lax.complex(*parts)
    if jnp.issubdtype(x.dtype, jnp.inexact) and not jnp.issubdtype(total, jnp.floating):
        x = jax.lax.stop_gradient(x)
    sums = _scan.bind(jnp.moveaxis(jnp.atleast_1d(x), axis, -1), total=total)
    return jnp.moveaxis(sums, -1, axis).reshape(x.shape)


def index_type(index_dtype: Any) -> Any:
    return jax.dtypes.canonicalize_dtype(
        int if index_dtype is None else _dtypes.for_indices(index_dtype).name
    )


def along(x: Any, axis: int | None) -> tuple[Any, int]:
    return (x.ravel(), 0) if axis is None else (x, axis_index(axis, x.shape))


# The rest is what _traced.operators gives to the plain functions.


def _refuse_out(*outs: Any) -> None:
    if any(out is not None for out in outs):
        raise ValueError("out cannot be written: a JAX array is read-only")


def arrange(x: Any, axis: int | None, how: Arrangement, k: int = 0, outs: Sequence[Any] = ()) -> Any:
    _refuse_out(*outs)
    how = Arrangement(*map(bool, how[:4]), index_type(how.index_dtype), how.selects, bool(how.in_order))  # type: ignore[arg-type,call-arg]
    return along_axis(*along(x, axis), how, k, _core.NAN_LAST if how.nan_last and how.descending else 0)


def lexsort(keys: Any, axis: int, directions: list[bool], nan_last: bool, index_dtype: Any) -> Any:
    hows = [_sorting.Arrangement(down, nan_last, False, True, index_dtype) for down in directions]
    order = arrange(jnp.asarray(keys[0]), axis, hows[0])
    for i, how in enumerate(hows[1:], 1):
        order = jnp.take_along_axis(
            order, arrange(jnp.take_along_axis(keys[i], order, axis), axis, how), axis
        )
    return order


def cumsum(x: Any, axis: int | None, dtype: Any, out: Any) -> Any:
    _refuse_out(out)
    total = _sums.total_type(Jax(None), _dtypes.from_user(x.dtype), dtype)
    return sums_along_axis(*along(x, axis), jax.dtypes.canonicalize_dtype(total.name))


def searchsorted(*args: Any) -> None:
    raise TypeError("accy.searchsorted cannot be traced by JAX: use jax.numpy.searchsorted")


def unique(*args: Any) -> None:
    raise TypeError("accy.unique cannot be traced by JAX, since the size of its result depends on the data")
