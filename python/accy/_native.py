"""The process's contexts, plans and kernels, each made when first needed."""

import functools
import re
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from . import _core, _ir
from ._dtypes import DType


class Context(NamedTuple):
    handle: int
    name: str


@functools.cache
def context(device: str) -> Context:
    match = re.fullmatch(r"auto|oracle|cuda(?::([0-9]{1,4}))?", device)
    if not match:
        raise ValueError(f"device is {device!r}; it must be 'auto', 'oracle', 'cuda' or 'cuda:N'")
    kind = {"auto": _core.DEVICE_AUTO, "oracle": _core.DEVICE_ORACLE}.get(device, _core.DEVICE_CUDA)
    return Context(*_core.context(kind, int(match[1] or 0)))


class Key(NamedTuple):
    """An accy_key. Functions are programs of _ir.py."""

    type: int
    descending: bool = False
    float_order: int = 0
    nulls: int = 0
    has_bits: bool = False
    end_bit: int = 0
    fields: int = 0
    function_type: int = 0
    function: bytes = b""


class Problem(NamedTuple):
    """An accy_problem."""

    operation: int
    keys: tuple[Key, ...]
    flags: int = 0
    value_bytes: int = 0
    index_type: int = 0
    layout: int = 0
    offset_type: int = 0
    count_type: int = 0
    result_type: int = 0
    combine: int = 0
    function: bytes = b""


def _fields(struct: Key | Problem) -> dict[str, Any]:
    return {name: value for name, value in struct._asdict().items() if value and name != "keys"}


@functools.cache
def plan(on: Context, problem: Problem) -> int:
    return _core.plan_create(on.handle, [_fields(key) for key in problem.keys], _fields(problem))


@functools.cache
def kernel(on: Context, body: Callable[..., None], types: tuple[DType | None, ...], **constants: Any) -> int:
    return _core.kernel_create(on.handle, body.__name__, _ir.kernel(body, types, **constants))


class Memory:
    """Device memory that lasts as long as this object."""

    def __init__(self, on: Context, size: int) -> None:
        self.address = _core.allocate(on.handle, size)
        weakref.finalize(self, _core.release, on.handle, self.address).atexit = False
