"""torch.ops.accy, with their rules, and the plain functions in terms of them for a traced tensor."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from . import _core, _dtypes, _routes, _sorting, _statistics, _sums, _traced, _unique
from ._call import OWN_DEVICE, Call, axis_index
from ._kinds import Torch
from ._replay import Recording, Replay
from ._sorting import Arrangement

_library = torch.library.Library("accy", "DEF")
_kernels: dict[str, Callable[..., Any]] = {}
_replays: dict[Any, Replay] = {}
_MOST_REPLAYS = 1024
ops = torch.ops.accy
is_traced = _traced.tracing_test(torch)


def _call(x: Tensor) -> Call:
    return Call(x, device=OWN_DEVICE, in_operator=True)


def _define(schema: str, fake: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    def register(kernel: Callable[..., Any]) -> None:
        name = _library.define(schema, tags=[torch.Tag.pt2_compliant_tag])
        _library.impl(name, kernel, "CompositeExplicitAutograd")
        torch.library.register_fake(f"accy::{name}", fake, lib=_library)
        _kernels[name] = kernel

    return register


# Each operator along a dimension begins with the tensor and the dimension, which is counted from 0.


def _new(x: Tensor, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    # PyTorch reads separate lengths sooner than a tuple.
    return x.new_empty(*shape, dtype=dtype) if shape else x.new_empty((), dtype=dtype)


def _like(x: Tensor, dim: int, dtype: torch.dtype) -> Tensor:
    """Contiguous, unless the input's own layout spares a copy."""
    if dim < x.dim() - 1 and x.stride(dim) == 1:
        return torch.empty_like(x, dtype=dtype)
    return _new(x, x.shape, dtype)


def _sorted(x: Tensor, dim: int, *options: bool) -> tuple[Tensor, Tensor]:
    return _like(x, dim, x.dtype), _like(x, dim, torch.int64)


def _order(x: Tensor, dim: int, *options: bool) -> Tensor:
    return _like(x, dim, torch.int64)


def _selected(x: Tensor, dim: int, k: int = 1, *options: bool) -> tuple[Tensor, Tensor]:
    shape = [k if axis == dim else n for axis, n in enumerate(x.shape)]
    return _new(x, shape, x.dtype), _new(x, shape, torch.int64)


def _layout(x: Tensor) -> tuple[Any, ...]:
    return x.shape, x.stride(), x.dtype, x.get_device(), x.data_ptr() % x.element_size()


def _fill(x: Tensor, others: Sequence[Tensor], work: Callable[[Call], Any], *options: Any) -> None:
    """`work` reads or writes the others in turn. The options and x's layout decide its launches."""
    if not x.is_cuda or x.is_complex() or _core.is_preparing():  # A complex tensor may be lazily conjugated.
        work(_call(x))
    elif replay := _replays.get(key := (_layout(x), options)):
        replay([x, *others])
    else:
        work(recording := Recording(x, device=OWN_DEVICE, in_operator=True))
        if len(_replays) >= _MOST_REPLAYS:
            _replays.clear()
        if not recording.is_ambiguous():
            _replays[key] = Replay(recording)


def _arrange(x: Tensor, dim: int, how: Arrangement, k: int, make: Callable[[], Sequence[Tensor]]) -> Any:
    if dim >= x.dim() - 1:
        result = _core.direct(_routes.routes(_sorting.describe, OWN_DEVICE, *how), x, dim, k)
        if result is not None:
            return result
    outs = make()
    _fill(x, outs, lambda call: _sorting.arrange(call, dim, how, k, [outs[0], outs[-1]]), dim, how, k)
    return outs if how.values else outs[0]


def _element_at(x: Tensor, dim: int, rank: int, nan_wins: bool) -> Any:
    outs = _selected(x, dim)
    _fill(x, outs, lambda call: _statistics.element_at(call, dim, rank, nan_wins, outs), dim, rank, nan_wins)
    return outs


@_define("sort(Tensor x, int dim, bool descending, bool nan_last) -> (Tensor, Tensor)", _sorted)
def _(x: Tensor, dim: int, descending: bool, nan_last: bool) -> Any:
    return _arrange(x, dim, Arrangement(descending, nan_last, True, True), 0, lambda: _sorted(x, dim))


@_define("argsort(Tensor x, int dim, bool descending, bool nan_last) -> Tensor", _order)
def _(x: Tensor, dim: int, descending: bool, nan_last: bool) -> Any:
    return _arrange(x, dim, Arrangement(descending, nan_last, False, True), 0, lambda: [_order(x, dim)])


@_define(
    "topk(Tensor x, int dim, SymInt k, bool largest, bool sorted, bool nan_last) -> (Tensor, Tensor)",
    _selected,
)
def _(x: Tensor, dim: int, k: int, largest: bool, in_order: bool, nan_last: bool) -> Any:
    how = Arrangement(largest, nan_last, True, True, selects=True, in_order=in_order)
    return _arrange(x, dim, how, k, lambda: _selected(x, dim, k))


@_define("kthvalue(Tensor x, int dim, SymInt k) -> (Tensor, Tensor)", lambda x, dim, k: _selected(x, dim))
def _(x: Tensor, dim: int, k: int) -> Any:
    return _element_at(x, dim, k - 1, nan_wins=False)


@_define("median(Tensor x, int dim) -> (Tensor, Tensor)", _selected)
def _(x: Tensor, dim: int) -> Any:
    return _element_at(x, dim, (x.size(dim) - 1) // 2 if x.dim() else 0, nan_wins=True)


def _summed(x: Tensor, dim: int, dtype: torch.dtype) -> Tensor:
    return _new(x, x.shape, dtype)


@_define("cumsum(Tensor x, int dim, ScalarType dtype) -> Tensor", _summed)
def _(x: Tensor, dim: int, dtype: torch.dtype) -> Any:
    sums = _core.direct(_routes.routes(_sums.describe, OWN_DEVICE, dtype), x, dim, 0)
    if sums is None:
        sums = _summed(x, dim, dtype)
        _fill(x, [sums], lambda call: _sums.cumsum(call, dim, dtype, sums), dim, dtype)
    return sums


def _distinct(
    x: Tensor, dim: int | None, index: bool, inverse: bool, counts: bool, equal_nan: bool
) -> list[Tensor]:
    source = x.reshape(-1) if dim is None or not x.dim() else x
    length = source.size(dim or 0)
    count = torch.library.get_ctx().new_dynamic_size() if not isinstance(length, int) or length else 0
    values = x.new_empty([count if axis == (dim or 0) else n for axis, n in enumerate(source.shape)])
    shapes = [(count,)] * index + [x.shape if dim is None else (length,)] * inverse + [(count,)] * counts
    return [values, *[x.new_empty(shape, dtype=torch.int64) for shape in shapes]]


@_define(
    "unique(Tensor x, int? dim, bool index, bool inverse, bool counts, bool equal_nan) -> Tensor[]", _distinct
)
def _(x: Tensor, dim: int | None, index: bool, inverse: bool, counts: bool, equal_nan: bool) -> Any:
    return _unique.unique(_call(x), dim, _unique.Wanted(index, inverse, counts), equal_nan)


def _places(rows: Tensor, needles: Tensor, right: bool, descending: bool, dtype: torch.dtype) -> Tensor:
    return _new(needles, needles.shape, dtype)


@_define(
    "searchsorted(Tensor rows, Tensor needles, bool right, bool descending, ScalarType dtype) -> Tensor",
    _places,
)
def _(rows: Tensor, needles: Tensor, right: bool, descending: bool, dtype: torch.dtype) -> Any:
    places, options = _places(rows, needles, right, descending, dtype), (right, descending, dtype)
    if needles.dtype != rows.dtype or needles.get_device() != rows.get_device():
        raise TypeError("the two tensors must have one type and one device")
    _fill(
        rows,
        [needles, places],
        lambda call: _sorting.searchsorted(call, needles, *options, places),
        _layout(needles),
        options,
    )
    return places


def _note_indices(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(output[1])
    ctx.shape, ctx.dim, ctx.options = inputs[0].shape, inputs[1], len(inputs) - 1


def _scatter_back(ctx: Any, gradient: Tensor, _: Tensor | None) -> tuple[Tensor | None, ...]:
    return gradient.new_zeros(ctx.shape).scatter_(ctx.dim, ctx.saved_tensors[0], gradient), *[
        None
    ] * ctx.options


class _Cumsum(torch.autograd.Function):  # type: ignore[misc]
    """The operator's derivatives, in the only form that torch.func takes."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor, dim: int, dtype: torch.dtype) -> Any:
        return ops.cumsum(x, dim, dtype)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.source, ctx.dim, ctx.total = inputs[0].dtype, inputs[1], inputs[2]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        if gradient.dim():
            gradient = run("cumsum", gradient.flip(ctx.dim), ctx.dim, ctx.total).flip(ctx.dim)
        return gradient.to(ctx.source), None, None


class _ForwardCumsum(_Cumsum):
    """Apart, because torch.compile cannot follow a function with this rule."""

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *options: None) -> Any:
        return run("cumsum", tangent, ctx.dim, ctx.total)


class _Eager(torch.autograd.Function):  # type: ignore[misc]
    """An operator that moves elements, where only autograd is watching. It spares the dispatcher's time."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, *args: Any) -> Any:
        results = _kernels[args[-1]](x, *args[:-1])
        _note_indices(ctx, (x, *args), results)
        ctx.set_materialize_grads(False)
        return results

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None, _: None) -> Any:
        return (None,) * (1 + ctx.options) if gradient is None else _scatter_back(ctx, gradient, None)


def _no_derivative(ctx: Any, gradients: list[Tensor]) -> None:
    raise NotImplementedError("unique has no derivative")


def _batched_along(name: str) -> Callable[..., Any]:
    def rule(info: Any, dims: tuple[Any, ...], x: Tensor, dim: int, *options: Any) -> Any:
        x = x.movedim(dims[0], 0)
        results = getattr(ops, name)(x if x.dim() > 1 else x[:, None], dim + 1, *options)
        if isinstance(results, Tensor):
            return results if x.dim() > 1 else results[:, 0], 0
        return tuple(each if x.dim() > 1 else each[:, 0] for each in results), (0, 0)

    return rule


def _batched_search(info: Any, dims: tuple[Any, ...], rows: Tensor, needles: Tensor, *options: Any) -> Any:
    if dims[0] is None and rows.dim() == 1:
        return ops.searchsorted(rows, needles, *options), dims[1]
    rows, needles = (
        each.expand(info.batch_size, *each.shape) if dim is None else each.movedim(dim, 0)
        for each, dim in zip((rows, needles), dims, strict=False)
    )
    in_rows = needles.reshape(info.batch_size, needles.shape[1:].numel()) if rows.dim() == 2 else needles
    return ops.searchsorted(rows, in_rows, *options).view(needles.shape), 0


_MOVING = ("sort", "topk", "kthvalue", "median")
for _name in _MOVING:
    torch.library.register_autograd(
        f"accy::{_name}", _scatter_back, setup_context=_note_indices, lib=_library
    )
torch.library.register_autograd(
    "accy::cumsum", _Cumsum.backward, setup_context=_Cumsum.setup_context, lib=_library
)
torch.library.register_autograd("accy::unique", _no_derivative, lib=_library)
for _name in ("argsort", "searchsorted"):
    _library.impl(_name, torch.library.fallthrough_kernel, "Autograd")
for _name in (*_MOVING, "argsort", "cumsum"):
    torch.library.register_vmap(f"accy::{_name}", _batched_along(_name), lib=_library)
torch.library.register_vmap("accy::searchsorted", _batched_search, lib=_library)


def run(name: str, x: Tensor, *args: Any) -> Any:
    """Calls an operator, or where nothing would notice, its kernel."""
    traced = is_traced(x) or x.is_meta
    if not traced and not (name == "searchsorted" and is_traced(args[0])):
        return _kernels[name](x, *args)
    if _traced.is_transformed(torch) and (x.is_floating_point() or x.is_complex()):
        if name in _MOVING:
            indices = getattr(ops, name)(x.detach(), *args)[1]
            return x.gather(args[0], indices), indices
        if name == "cumsum":
            return (_Cumsum if torch.compiler.is_dynamo_compiling() else _ForwardCumsum).apply(x, *args)
    if name in _MOVING and x.requires_grad and not (is_traced(x.detach()) or x.is_meta):
        return _Eager.apply(x, *args, name)
    return getattr(ops, name)(x, *args)


def deliver(result: Tensor, out: Tensor | None) -> Tensor:
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the result has {tuple(result.shape)}")
    if out.dtype != result.dtype:
        raise TypeError(f"out has type {out.dtype}, but the result has {result.dtype}")
    return out.copy_(result)


# The rest is what _traced.operators gives to the plain functions.


def _along(x: Tensor, axis: int | None) -> tuple[Tensor, int]:
    return (x.reshape(-1), 0) if axis is None else (x, axis_index(axis, x.shape))


def _constant(function: Callable[..., Any]) -> Callable[..., Any]:
    """What torch.compiler.assume_constant_result does, without its slow import of the compiler."""
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


@_constant
def _index_type(index_dtype: Any) -> Any:
    return torch.int64 if index_dtype is None else getattr(torch, _dtypes.for_indices(index_dtype).name)


@_constant
def _total_type(source: torch.dtype, dtype: Any, out_dtype: torch.dtype | None) -> Any:
    return getattr(torch, _sums.total_type(Torch(None), _dtypes.from_user(source), dtype, out_dtype).name)


def arrange(x: Tensor, axis: int | None, how: Arrangement, k: int, outs: Sequence[Tensor | None]) -> Any:
    x, dim = _along(x, axis)
    if how.selects:
        values, indices = run("topk", x, dim, k, bool(how.descending), bool(how.in_order), bool(how.nan_last))
    elif how.values:
        values, indices = run("sort", x, dim, bool(how.descending), bool(how.nan_last))
    else:
        indices = run("argsort", x, dim, bool(how.descending), bool(how.nan_last))
    if not how.indices:
        return deliver(values, outs[0])
    indices = deliver(indices.to(_index_type(how.index_dtype)), outs[1])
    return (deliver(values, outs[0]), indices) if how.values else indices


def lexsort(keys: Any, axis: int, directions: list[bool], nan_last: bool, index_dtype: Any) -> Any:
    dim = axis_index(axis, keys[0].shape)
    order = run("argsort", keys[0], dim, directions[0], bool(nan_last))
    for i in range(1, len(directions)):
        order = order.gather(
            dim, run("argsort", keys[i].gather(dim, order), dim, directions[i], bool(nan_last))
        )
    return order.to(_index_type(index_dtype))


def searchsorted(a: Any, v: Any, right: bool, descending: bool, index_dtype: Any) -> Any:
    if not isinstance(a, Tensor) or not isinstance(v, Tensor):
        raise TypeError("beside a traced tensor, the other operand must be a tensor too")
    return run("searchsorted", a, v, right, bool(descending), _index_type(index_dtype))


def cumsum(x: Tensor, axis: int | None, dtype: Any, out: Tensor | None) -> Tensor:
    x, dim = _along(x, axis)
    return deliver(
        run("cumsum", x, dim, _total_type(x.dtype, dtype, None if out is None else out.dtype)), out
    )


def unique(x: Tensor, axis: int | None, wanted: _unique.Wanted, equal_nan: bool) -> Any:
    return run("unique", x, None if axis is None else axis_index(axis, x.shape), *wanted, bool(equal_nan))
