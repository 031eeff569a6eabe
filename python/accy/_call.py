"""One call: its device and stream, and the way from any layout to the rows that plans take, and back."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core, _ir, _kernels, _native, _traced
from ._dtypes import INT64, UINT8, DType
from ._kinds import Allocating, Kind, adopt
from ._native import Problem
from ._view import Shape, View, merge_axes

OWN_DEVICE = "own"  # A device that sends host arrays to the oracle, and leaves others where they are.
_MOST_COPY_AXES = 12
_MOST_NUMBERS = 48
_LEAST_TILE_SIDE = 8


def _stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or handle < 0:
        raise TypeError(f"stream is {stream!r}; it must be a CUDA stream or its handle")
    return 0 if handle == 1 else handle  # Both are the legacy default stream.


def context_for(kind: Kind, device: str) -> _native.Context:
    if kind.gpu is None:
        return _native.context("oracle" if device == OWN_DEVICE else device)
    if device not in (OWN_DEVICE, "auto", "cuda", f"cuda:{kind.gpu}"):
        raise ValueError(f"device is {device!r}, but the array is on cuda:{kind.gpu}")
    return _native.context(f"cuda:{kind.gpu}")


def axis_index(axis: int, shape: Shape) -> int:
    """As in PyTorch, an array with no axes counts as having one."""
    axis, axes = operator.index(axis), max(len(shape), 1)
    if not -axes <= axis < axes:
        raise np.exceptions.AxisError(axis, len(shape))
    return axis % axes


class Call:
    """`in_operator` says that a framework's operator makes it, and has dealt with tracing and gradients."""

    def __init__(self, x: Any, stream: Any = None, device: str = "auto", in_operator: bool = False) -> None:
        self.in_operator = in_operator
        self.kind, x = self._adopt(x)
        self.on_host = self.kind.gpu is None
        if self.on_host and stream is not None:
            raise ValueError("stream is for GPU arrays, and this one is on the host")
        self.context = context_for(self.kind, str(device))
        self.current_stream = self.kind.current_stream()
        self.stream = self.current_stream if stream is None else _stream_handle(stream)
        self.views: list[View] = []  # Their memory must outlive the call.
        self.input = self.keep(self.kind.view(x, self.stream))
        self.index_dtype = self.kind.widest(INT64)

    def _adopt(self, array: Any) -> tuple[Kind, Any]:
        if not self.in_operator:
            _traced.refuse(array)
        return adopt(array)

    def keep(self, view: View) -> View:
        self.views.append(view)
        return view

    def read(self, array: Any, name: str) -> View:
        """A further operand. One on the host is copied to the input's GPU."""
        kind, array = self._adopt(array)
        if kind.gpu not in (None, self.kind.gpu):
            raise ValueError(f"{name} must be on the same device as the input")
        view = self.keep(kind.view(array, 0 if kind.gpu is None else self.stream))
        if kind.gpu == self.kind.gpu:
            return view
        words, uploaded = view.on_host().copy(), self.empty(view.shape, view.dtype)
        _core.transfer(
            self.context.handle, True, uploaded.address, words.ctypes.data, words.nbytes, self.stream
        )
        return uploaded

    def download(self, view: View) -> np.ndarray[Any, Any]:
        """The bits of the elements. It waits for the stream."""
        if self.on_host:
            return view.on_host()
        view = self.dense(view).words()
        words = np.empty(view.shape, view.dtype.name)
        _core.transfer(self.context.handle, False, words.ctypes.data, view.address, words.nbytes, self.stream)
        return words

    def empty(self, shape: Shape, dtype: DType) -> View:
        if self.stream == self.current_stream:
            return self.keep(self.kind.empty(shape, dtype))
        with self.kind.on_stream(self.stream):
            return self.keep(self.kind.empty(shape, dtype))

    def zeros(self, shape: Shape, dtype: DType) -> View:
        view = self.empty(shape, dtype)
        self.launch(_kernels.fill_zeros, view.words().size, view.words(), view.words().size)
        return view

    def numbers(self, values: Sequence[int]) -> View:
        """64-bit integers on the device. A few go as a kernel's arguments, so that nothing waits."""
        if self.on_host or len(values) > _MOST_NUMBERS:
            return self.read(np.array(values, np.int64), "the numbers")
        view = self.empty((len(values),), INT64)
        self.launch(_kernels.store_numbers, 1, view, *values)
        return view

    def launch(
        self, body: Callable[..., None], threads: int, *arguments: View | int, **constants: Any
    ) -> None:
        """Runs a kernel of _kernels.py. A view stands for all that it spans."""
        if not threads:
            return
        views = [each for each in arguments if isinstance(each, View)]
        types = tuple([each.dtype if isinstance(each, View) else None for each in arguments])
        scalars = [
            each if isinstance(each, int) else each.size and len(each.span()) // each.dtype.size
            for each in arguments
        ]
        self.enqueue_kernel(
            _native.kernel(self.context, body, types, **constants),
            (-(-threads // _ir.THREADS), *scalars),
            tuple([view.size and view.span().start for view in views]),
        )

    def enqueue_kernel(self, kernel: int, scalars: tuple[int, ...], buffers: tuple[int, ...]) -> None:
        _core.kernel_run(kernel, self.on_host, self.stream, scalars, buffers)

    def enqueue_plan(self, plan: int, columns: list[dict[str, int]], args: dict[str, int]) -> None:
        _core.plan_run(plan, self.on_host, columns, args)

    def copy(self, dst: View, src: View) -> View:
        if src.size and self.on_host:
            np.copyto(dst.on_host(), src.on_host())
        elif src.size:
            self._copy_on_device(dst.words(), src.words())
        return dst

    def _copy_on_device(self, dst: View, src: View) -> None:
        size, order = src.dtype.size, sorted(range(len(dst.shape)), key=lambda axis: -abs(dst.strides[axis]))
        dst, src = dst.transposed(order), src.transposed(order)
        axes = [
            (n, to // size, start // size) for n, to, start in merge_axes(src.shape, dst.strides, src.strides)
        ]
        if len(axes) > _MOST_COPY_AXES:
            for index in range(src.shape[0]):
                self._copy_on_device(dst.slice(index), src.slice(index))
            return
        firsts = [(view.address - view.span().start) // size for view in (dst, src)]
        across = min(range(len(axes)), key=lambda axis: abs(axes[axis][2]), default=0)
        if across and min(axes[0][0], axes[across][0]) >= _LEAST_TILE_SIDE:
            axes.insert(1, axes.pop(across))
            tiles = math.prod([-(-n // _kernels.TILE) if i < 2 else n for i, (n, _, _) in enumerate(axes)])
            self.launch(_kernels.transposing_copy, tiles * _ir.THREADS, dst, src, *firsts, *sum(axes, ()))
        else:
            self.launch(_kernels.strided_copy, src.size, dst, src, src.size, *firsts, *sum(axes, ()))

    def dense_copy(self, view: View) -> View:
        return self.copy(self.empty(view.shape, view.dtype), view)

    def dense(self, view: View) -> View:
        return view if view.is_dense() else self.dense_copy(view)

    def flat(self, view: View) -> View:
        return self.dense(view).reshaped((view.size,))

    def along(self, view: View, axis: int | None) -> tuple[View, int]:
        """The view and its axis counted from 0. As in NumPy, None flattens it."""
        return (self.flat(view), 0) if axis is None else (view, axis_index(axis, view.shape))

    def output(self, out: Any, shape: Shape, dtype: DType, like: View | None = None, axis: int = 0) -> View:
        """The caller's `out`, checked, or a new array: laid out as `like` if that spares a copy."""
        if out is None:
            spares = like and axis < len(shape) - 1 and like.strides[axis] == like.dtype.size
            if not (like and spares and isinstance(self.kind, Allocating)):
                return self.empty(shape, dtype)
            axes = like.axes_ending_in(axis)
            view = self.empty(tuple(shape[each] for each in axes), dtype)
            return self.kind.transposed(view, [axes.index(each) for each in range(len(axes))])
        if not hasattr(out, "__dlpack__") or hasattr(out, "null_count"):
            raise TypeError(f"out must be an array, not {type(out).__name__}")
        kind = self._adopt(out)[0]
        if kind.gpu != self.kind.gpu:
            raise ValueError("out must be on the same device as the input")
        view = self.keep(kind.view(out, self.stream))
        if view.shape != shape:
            raise ValueError(f"out has shape {view.shape}, but the result has {shape}")
        if view.dtype != dtype:
            raise TypeError(f"out has type {view.dtype.name}, but the result has {dtype.name}")
        if view.read_only or not kind.mutable:
            raise ValueError("out cannot be written: it is read-only, byte-swapped or lazily negated")
        if view.size and any(n > 1 and not stride for n, stride in zip(shape, view.strides, strict=True)):
            raise ValueError("out cannot be written: it is broadcast")
        if not self.in_operator:
            kind.note_change(out)
        return view

    def head(self, view: View, count: int) -> View:
        """The first elements of a new array. A few are copied, so as not to hold on to all its memory."""
        return (
            self.kind.head(view, count)
            if 8 * count >= view.size
            else self.dense_copy(view.reshaped((count,)))
        )

    def result(self, view: View, out: Any = None) -> Any:
        # Nothing else tells the producer's allocator that the inputs are still in use.
        if not self.kind.allocates and not self.on_host:
            _core.synchronize(self.context.handle, self.stream)
        return self.kind.result(view) if out is None else out

    def run(self, problem: Problem, columns: list[dict[str, int]], **args: int) -> None:
        """The arguments are the fields of accy_column and accy_args."""
        plan = _native.plan(self.context, problem)
        # A library that caches memory may hold all of the GPU's, and leave none for accy's pool.
        if self.kind.allocates and not self.on_host and (size := _core.plan_size(plan, args)):
            args |= {"workspace": self.empty((size,), UINT8).address, "workspace_bytes": size}
        if _core.is_preparing():
            _core.plan_prepare(plan, args)
        args["stream"] = self.stream
        self.enqueue_plan(plan, columns, args)

    def run_along(
        self, problem: Problem, inputs: Sequence[View], axis: int, outputs: dict[str, View], **args: int
    ) -> None:
        """Runs on each line along the axis. What a plan cannot reach goes through a dense copy.

        Each key has an input, and then a payload does. An output is "out" or a field of accy_args.
        """
        if not all(view.size for view in outputs.values()):
            return
        inputs = [view if view.shape else view.reshaped((1,)) for view in inputs]
        targets = {name: view if view.shape else view.reshaped((1,)) for name, view in outputs.items()}
        if len(inputs[0].shape) > 1:
            axes = next(iter(targets.values())).axes_ending_in(axis)
            inputs = [view.transposed(axes) for view in inputs]
            targets = {name: view.transposed(axes) for name, view in targets.items()}
        strides = {view.row_stride() for view in inputs}
        if len(strides) > 1 or None in strides:
            copies = {view[:4]: view for view in inputs}
            copies = {place: self.dense(view) for place, view in copies.items()}
            inputs = [copies[view[:4]] for view in inputs]

        keys, direct = inputs[0], dict(targets)
        for name, view in targets.items():
            if name == "out" and problem.operation in (_core.SORT, _core.SCAN) and view.same_dense(keys):
                problem = problem._replace(flags=problem.flags | _core.IN_PLACE)
            elif not view.is_dense() or any(view.overlaps(each) for each in inputs):
                direct[name] = self.empty(view.shape, view.dtype)

        args |= {name: view.address for name, view in direct.items()}
        columns = [{"in": view.address} for view in inputs]
        if problem.value_bytes:
            args["values_in"] = columns.pop()["in"]
        if "out" in args:
            columns[0]["out"] = args.pop("out")
        n = keys.shape[-1]
        if math.prod(keys.shape[:-1]) > 1 and not problem.layout:
            if _core.is_preparing():
                _core.plan_prepare(_native.plan(self.context, problem), {"n": n, "k": args.get("k", 0)})
            problem = problem._replace(layout=_core.ROWS)
            args |= {"rows": math.prod(keys.shape[:-1]), "stride": keys.row_stride() or 0}
        self.run(problem, columns, n=n, **args)
        for name, view in targets.items():
            if direct[name] is not view:
                self.copy(view, direct[name])

    def within(self, memory_limit: int | None) -> dict[str, int]:
        """The argument that keeps a plan within so many bytes of the GPU."""
        if memory_limit is None:
            return {}
        if not self.on_host or not 0 < operator.index(memory_limit) < 2**64:
            raise ValueError("memory_limit is for host arrays, and must be a positive number of bytes")
        return {"memory_limit": memory_limit}

    def segments(self, offsets: Any, keys: View, check: bool) -> tuple[int, dict[str, int]]:
        """The type of the offsets, and the arguments that give their segments to a plan."""
        view = self.read(offsets, "offsets")
        if len(keys.shape) != 1 or len(view.shape) != 1 or not view.size:
            raise ValueError(
                "with offsets, the input and the offsets each have one axis, and there is an offset"
            )
        if view.dtype.kind not in "iu" or view.dtype.size < 4:
            raise TypeError(f"offsets must be 32- or 64-bit integers, not {view.dtype.name}")
        view = self.dense(view)
        if check:
            bounds = self.download(view)
            if bounds[0] != 0 or bounds[-1] != keys.size or np.any(bounds[1:] < bounds[:-1]):
                raise ValueError(f"offsets must rise from 0 to {keys.size}, the length of the input")
        ends = view.address + view.dtype.size
        return view.dtype.accy_type, {"rows": view.size - 1, "begins": view.address, "ends": ends}
