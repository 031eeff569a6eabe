"""The process's contexts, plans and copy kernels, each made when first needed."""

import functools
import math
import re
import threading
import weakref
from typing import NamedTuple

from . import _core
from ._dtypes import DTYPES
from ._view import View, merge_axes


class Context:
    def __init__(self, device: int, ordinal: int) -> None:
        self.handle, self.name = _core.context_create(device, ordinal)


_contexts: dict[tuple[int, int], Context] = {}
_contexts_lock = threading.Lock()


@functools.cache
def context(device: str) -> Context:
    match = re.fullmatch(r"auto|oracle|cuda(?::([0-9]{1,4}))?", device)
    if not match:
        raise ValueError(f"device is {device!r}; it must be 'auto', 'oracle', 'cuda' or 'cuda:N'")
    kind = {"auto": _core.DEVICE_AUTO, "oracle": _core.DEVICE_ORACLE}.get(device, _core.DEVICE_CUDA)
    key = (kind, int(match[1] or 0))
    with _contexts_lock:
        if key not in _contexts:
            _contexts[key] = Context(*key)
        return _contexts[key]


def trim() -> None:
    with _contexts_lock:
        for each in _contexts.values():
            _core.trim(each.handle)


class Problem(NamedTuple):
    """In the order of _core.plan_create."""

    operation: int
    key_type: int
    descending: bool = False
    float_order: int = _core.NAN_GREATEST
    flags: int = 0
    layout: int = _core.FLAT
    index_type: int = 0
    result_type: int = 0


@functools.cache
def plan(on: Context, problem: Problem) -> int:
    return _core.plan_create(on.handle, *problem)


class Memory:
    """Device memory that lasts as long as this object."""

    def __init__(self, on: Context, size: int) -> None:
        self.address = _core.allocate(on.handle, size)
        weakref.finalize(self, _core.release, on.handle, self.address).atexit = False


@functools.cache
def _copy_kernel(on: Context, size: int, axes: int) -> int:
    return _core.copy_create(on.handle, DTYPES[f"uint{8 * size}"].accy_type, axes)


def copy_on_device(on: Context, stream: int, dst: View, src: View) -> None:
    size = src.dtype.size
    axes = merge_axes(src.shape, dst.strides, src.strides)
    if len(axes) > _core.COPY_AXES:
        for index in range(src.shape[0]):
            copy_on_device(on, stream, dst.slice(index), src.slice(index))
        return
    scalars = [math.prod(src.shape)]
    for view in (dst, src):
        scalars += [(view.address - view.span().start) // size, len(view.span()) // size]
    for column, unit in enumerate((1, size, size)):
        scalars += [axis[column] // unit for axis in axes] + [0] * (_core.COPY_AXES - len(axes))
    kernel = _copy_kernel(on, size, len(axes))
    _core.copy_run(kernel, stream, dst.span().start, src.span().start, tuple(scalars))
