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


def is_traced_tensor(torch: Any, x: Any, merely_unusual: bool = True) -> Any:
    """Whether PyTorch's dispatcher must see the call. Every call pays for this, so it calls no helper.

    The first test comes first because torch.compile cannot follow the others. A subclass, a pending negation
    or a mode that only watches, as torch.set_default_device does, is merely unusual: its memory can be read.
    """
    state = torch._C
    return (
        torch.compiler.is_dynamo_compiling()
        or (
            merely_unusual
            and (
                (type(x) is not torch.Tensor and type(x) is not torch.nn.Parameter)
                or state._has_torch_function_unary(x)
                or x.is_neg()
            )
        )
        or (x.requires_grad and state.is_grad_enabled())
        or state._len_torch_dispatch_stack()
        or state._is_tracing()
        or state._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
    )


def operators(x: Any) -> Any:
    """The module that serves the plain functions for a traced array, or None for any other."""
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    if torch is not None and isinstance(x, torch.Tensor):
        if is_traced_tensor(torch, x) or x.is_meta:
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
        traced = is_wrapper or is_traced_tensor(torch, x, merely_unusual=False)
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
