"""Tells which arrays a framework is tracing or differentiating. Those must go through its operators."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


def is_transformed(torch: Any) -> Any:
    """Whether this is inside a function of torch.func, or of forward differentiation."""
    return torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0


@functools.cache
def tracing_test(torch: Any, merely_unusual: bool = True) -> Callable[[Any], Any]:
    """Tells whether PyTorch's dispatcher must see a call. Every call runs the test, so it looks little up.

    A subclass, a pending negation, or a mode that only watches, as torch.set_default_device does, is merely
    unusual: the tensor's memory can still be read.
    """
    state, forward_ad, plain = torch._C, torch.autograd.forward_ad, (torch.Tensor, torch.nn.Parameter)
    is_compiling, is_watched = torch.compiler.is_dynamo_compiling, state._has_torch_function_unary
    modes, is_tracing, transforms = (
        state._len_torch_dispatch_stack,
        state._is_tracing,
        state._are_functorch_transforms_active,
    )

    def is_traced(x: Any) -> Any:
        return (
            is_compiling()  # First, because torch.compile cannot follow the rest.
            or (merely_unusual and (type(x) not in plain or is_watched(x) or x.is_neg()))
            or (x.requires_grad and state.is_grad_enabled())
            or modes()
            or is_tracing()
            or transforms()
            or forward_ad._current_level >= 0
        )

    return is_traced


def operators(x: Any) -> Any:
    """The module that serves the plain functions for a traced array, or None for any other."""
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    if torch is not None and isinstance(x, torch.Tensor):
        if torch.compiler.is_dynamo_compiling() or tracing_test(torch)(x) or x.is_meta:
            from . import _torch_operators

            return _torch_operators
    elif jax is not None and isinstance(x, jax.core.Tracer):
        from . import _jax_operators

        return _jax_operators
    return None


def refuse(x: Any) -> None:
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    if torch is not None and isinstance(x, torch.Tensor):
        is_wrapper = type(x).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
        traced = is_wrapper or tracing_test(torch, merely_unusual=False)(x)
    else:
        traced = jax is not None and isinstance(x, jax.core.Tracer)
    if traced:
        raise TypeError("the array is traced or needs gradients, and this call has no operator: detach it")


def outside_graphs(function: Callable[P, R]) -> Callable[P, R]:
    """Makes torch.compile break its graph around the function, and leave its insides alone."""

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            return torch.compiler.disable(function)(*args, **kwargs)  # type: ignore[no-any-return]
        return function(*args, **kwargs)

    return wrapper
