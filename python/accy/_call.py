"""One call: its device and stream, and the way from any layout to the rows that plans take, and back."""

import contextlib
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _core, _native
from ._dtypes import DTYPES, DType
from ._kinds import Kind, kind_of
from ._native import Problem
from ._view import Shape, View


def _stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or handle < 0:
        raise TypeError(f"stream is {stream!r}; it must be a CUDA stream or its handle")
    return 0 if handle == 1 else handle  # Both are the legacy default stream.


class Call:
    def __init__(self, kind: Kind, stream: Any, device: str) -> None:
        self.kind = kind
        if kind.gpu is None:
            if stream is not None:
                raise ValueError("stream is for GPU arrays, and this one is on the host")
            self.stream = self.current_stream = 0
        else:
            if device not in ("auto", "cuda", f"cuda:{kind.gpu}"):
                raise ValueError(f"device is {device!r}, but the array is on cuda:{kind.gpu}")
            device = f"cuda:{kind.gpu}"
            self.current_stream = kind.current_stream()
            self.stream = self.current_stream if stream is None else _stream_handle(stream)
        self.context = _native.context(device)
        self.views: list[View] = []  # Their memory must outlive the call.
        self.input = self.keep(kind.view(kind.like, self.stream))
        self.index_dtype = kind.widest(DTYPES["int64"])

    def keep(self, view: View) -> View:
        self.views.append(view)
        return view

    def empty(self, shape: Shape, dtype: DType) -> View:
        if self.stream == self.current_stream:
            return self.keep(self.kind.empty(shape, dtype))
        with self.kind.on_stream(self.stream):
            return self.keep(self.kind.empty(shape, dtype))

    def copy(self, dst: View, src: View) -> View:
        if src.size and self.kind.gpu is None:
            np.copyto(dst.on_host(), src.on_host())
        elif src.size:
            _native.copy_on_device(self.context, self.stream, dst, src)
        return dst

    def dense_copy(self, view: View) -> View:
        return self.copy(self.empty(view.shape, view.dtype), view)

    def flat_input(self) -> View:
        view = self.input
        return (view if not view.shape or view.is_dense() else self.dense_copy(view)).reshaped((view.size,))

    def input_along(self, axis: int | None) -> tuple[View, int]:
        """The input and its axis counted from 0. As in NumPy, None flattens it."""
        if axis is None:
            return self.flat_input(), 0
        axis, axes = operator.index(axis), len(self.input.shape)
        if not -axes <= axis < axes:
            raise np.exceptions.AxisError(axis, axes)
        return self.input, axis % axes

    def output(self, out: Any, shape: Shape, dtype: DType) -> View:
        """The caller's `out`, checked, or a new array if it is None."""
        if out is None:
            return self.empty(shape, dtype)
        if not hasattr(out, "__dlpack__"):
            raise TypeError(f"out must be an array, not {type(out).__name__}")
        kind = kind_of(out)
        if kind.gpu != self.kind.gpu:
            raise ValueError("out must be on the same device as the input")
        view = self.keep(kind.view(out, self.stream))
        if view.shape != shape:
            raise ValueError(f"out has shape {view.shape}, but the result has {shape}")
        if view.dtype != dtype:
            raise TypeError(f"out has type {view.dtype.name}, but the result has {dtype.name}")
        if view.read_only or not kind.mutable:
            raise ValueError("out cannot be written: it is read-only or byte-swapped")
        if view.size and any(n > 1 and not stride for n, stride in zip(shape, view.strides, strict=True)):
            raise ValueError("out cannot be written: it is broadcast")
        return view

    def result(self, out: Any, view: View) -> Any:
        # Nothing else tells the producer's allocator that the inputs are still in use.
        if not self.kind.allocates and self.kind.gpu is not None:
            _core.synchronize(self.context.handle, self.stream)
        return self.kind.result(view) if out is None else out

    def read_count(self, view: View) -> int:
        if self.kind.gpu is None:
            return int(view.on_host()[0])
        return _core.download_count(self.context.handle, view.address, self.stream)

    def run(self, problem: Problem, n: int, rows: int = 1, k: int = 0, **arguments: int) -> None:
        plan, on_host = _native.plan(self.context, problem), self.kind.gpu is None
        # A library that caches memory may hold all of the GPU's, and leave none for accy's pool.
        if self.kind.allocates and not on_host and (size := _core.plan_workspace(plan, n, rows, k)):
            arguments |= {"workspace": self.empty((size,), DTYPES["uint8"]).address, "workspace_bytes": size}
        _core.plan_run(plan, on_host, self.stream, n=n, rows=rows, k=k, **arguments)

    def run_along(self, problem: Problem, keys: View, axis: int, k: int = 0, **outputs: View) -> None:
        """Runs on each line along the axis. What a plan cannot reach goes through a dense copy."""
        if not all(view.size for view in outputs.values()):
            return
        keys = keys.with_last(axis)
        if keys.row_stride() is None:
            keys = self.dense_copy(keys)
        targets = {name: view.with_last(axis) for name, view in outputs.items()}
        direct = dict(targets)
        for name, view in targets.items():
            if name == "keys_out" and problem.operation != _core.TOP_K and view.same_dense(keys):
                problem = problem._replace(flags=problem.flags | _core.IN_PLACE)
            elif not view.is_dense() or view.overlaps(keys):
                direct[name] = self.empty(view.shape, view.dtype)

        n = keys.shape[-1]
        shape = {"n": n, "k": k}
        if keys.size > n:
            problem = problem._replace(layout=_core.ROWS)
            shape |= {"rows": keys.size // n, "stride": keys.row_stride() or 0}
        self.run(problem, keys=keys.address, **shape, **{name: view.address for name, view in direct.items()})
        for name, view in targets.items():
            if direct[name] is not view:
                self.copy(view, direct[name])


@contextlib.contextmanager
def begin(array: Any, stream: Any, device: str) -> Iterator[Call]:
    kind = kind_of(array)
    with kind.on_device():
        yield Call(kind, stream, str(device))
