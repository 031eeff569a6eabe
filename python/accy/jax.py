"""JAX's sorting functions, with its signatures, as XLA calls of accy's kernels. The CPU runs the oracle."""

import functools
import operator
from typing import Any

import jax
import jax.numpy as jnp

from . import _core, _jax_operators
from ._sorting import Arrangement

__all__ = ["argsort", "cumsum", "sort", "top_k"]


def _refuse(**unsupported: Any) -> None:
    for name, value in unsupported.items():
        if value is not None:
            raise TypeError(f"as in jax.numpy, {name} must be None")


@functools.partial(jax.jit, static_argnames=("axis", "kind", "order", "stable", "descending"))
def sort(
    a: Any,
    axis: int | None = -1,
    *,
    kind: None = None,
    order: None = None,
    stable: bool = True,
    descending: bool = False,
) -> Any:
    _refuse(kind=kind, order=order)
    return _jax_operators.arrange(a, axis, Arrangement(descending, False, True, False))


@functools.partial(jax.jit, static_argnames=("axis", "kind", "order", "stable", "descending", "dtype"))
def argsort(
    a: Any,
    axis: int | None = -1,
    *,
    kind: None = None,
    order: None = None,
    stable: bool = True,
    descending: bool = False,
    dtype: Any = None,
) -> Any:
    _refuse(kind=kind, order=order)
    is_native = dtype is None or jnp.dtype(dtype).itemsize >= 4
    indices = _jax_operators.arrange(
        a, axis, Arrangement(descending, False, False, True, dtype if is_native else None)
    )
    return indices if is_native else indices.astype(dtype)


@functools.partial(jax.jit, static_argnames=("k", "axis"))
def top_k(operand: Any, k: int, *, axis: int = -1) -> Any:
    """As in jax.lax.top_k, and unlike a sort, -NaN is the least float, and -0 is below 0."""
    if not operand.ndim or jnp.iscomplexobj(operand):
        raise TypeError("top_k takes real numbers, in at least one dimension")
    how = Arrangement(True, False, True, True, jnp.dtype(jnp.int32), selects=True)
    operand, axis = _jax_operators.along(operand, operator.index(axis))
    return _jax_operators.along_axis(operand, axis, how, operator.index(k), _core.TOTAL_ORDER)


@functools.partial(jax.jit, static_argnames=("axis", "dtype", "out"))
def cumsum(a: Any, axis: int | None = None, dtype: Any = None, out: None = None) -> Any:
    _refuse(out=out)
    result = jax.eval_shape(functools.partial(jnp.cumsum, axis=axis, dtype=dtype), a).dtype
    total = jnp.dtype(jnp.float32) if result.itemsize == 1 and result.kind not in "iu" else result
    if a.dtype != bool:  # The kernel's own conversion spares a pass over a mask.
        a = a.astype(result)
    return _jax_operators.sums_along_axis(*_jax_operators.along(a, axis), total).astype(result)
