"""accy.jax against JAX's own functions, under its transforms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import accy
import accy.jax


class Theirs:
    sort, argsort, cumsum, top_k = map(staticmethod, (jnp.sort, jnp.argsort, jnp.cumsum, jax.lax.top_k))


def same(transform, *args):
    got, want = (jax.tree.leaves(jax.jit(transform(module))(*args)) for module in (accy.jax, Theirs))
    for ours, theirs in zip(got, want, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        np.testing.assert_array_equal(np.asarray(ours, complex), np.asarray(theirs, complex))


def everything(m):
    def function(x):
        orders = [m.sort(x, 0), m.argsort(x, descending=True), m.argsort(x, None), m.sort(x, descending=True)]
        top = [] if jnp.iscomplexobj(x) else [m.top_k(x, min(2, x.shape[-1]))]
        return *orders, *top, m.cumsum(x, 0), m.cumsum(x[:2])

    return function


@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "int32", "bfloat16", "float32", "float8_e5m2", "complex64"]
)
def test_types(dtype):
    x = np.random.default_rng(1).integers(2 if dtype == "float8_e5m2" else 5, size=(3, 4))
    same(everything, jnp.asarray(x + 1j * x[::-1] if dtype == "complex64" else x).astype(dtype))


def test_wide_types_and_empty_shapes():
    with jax.enable_x64():
        same(everything, jnp.arange(24).reshape(2, 3, 4) % 5)
        same(everything, jnp.zeros((3, 0)))


def test_nans_and_zeros_are_in_jaxs_orders():
    x = np.array([1, -np.nan, -0.0, 0.0, np.nan, -np.inf, 1, np.inf], np.float32)
    same(lambda m: lambda x: (m.argsort(x), m.argsort(x, descending=True), m.top_k(x, 8)[1]), x)


X = np.random.default_rng(1).permutation(24).reshape(2, 3, 4).astype(np.float32)


def test_vmap():
    same(lambda m: jax.vmap(everything(m), 1), X)


def test_derivatives():
    def loss(m):
        return lambda x: (m.cumsum(m.top_k(m.sort(x, 0) * X[0], 3)[0], 0) ** 2).sum()

    same(lambda m: jax.vmap(jax.grad(loss(m))), X)
    same(lambda m: jax.hessian(loss(m)), X[0])


def test_there_is_no_host_callback():
    text = jax.jit(everything(accy.jax)).lower(X).as_text()
    assert "@accy" in text
    assert "callback" not in text
    assert "stablehlo.sort" not in text


def test_plain_functions_take_tracers():
    def plain(x):
        return (
            *accy.topk(x, 2, 1, largest=False),
            *accy.sort(x, None, return_indices=True),
            accy.cumsum(x > 3, 0),
            accy.lexsort([x, x // 4], descending=[True, False]),
        )

    for got, want in zip(jax.jit(plain)(X), plain(jnp.asarray(X)), strict=True):
        assert isinstance(want, jax.Array)
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: accy.jax.top_k(x, 5), ValueError, "from 0 to 4"),
        (lambda x: accy.jax.sort(x, 3), ValueError, "axis 3"),
        (lambda x: accy.jax.sort(x, kind="quick"), TypeError, "kind"),
        (lambda x: accy.sort(x, out=x), ValueError, "read-only"),
        (accy.unique, TypeError, "traced"),
        (accy.median, TypeError, "traced"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        jax.jit(call)(X)
