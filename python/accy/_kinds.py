"""How to read, make and order the arrays of each library. None of them is imported unless the caller did."""

import contextlib
import math
import sys
from typing import Any

import numpy as np

from . import _core, _dtypes, _native
from ._dtypes import DTYPES, DType
from ._view import Shape, View, dense_strides

_CPU, _CUDA, _PINNED, _MANAGED = 1, 2, 3, 13  # DLPack's devices
_LEGACY_STREAM = 1  # DLPack's name for stream 0


class Array:
    """A finished result that any DLPack consumer can take without a copy."""

    def __init__(self, view: View, device: tuple[int, int]) -> None:
        self._view, self._device = view, device
        self.shape, self.dtype = view.shape, view.dtype.name

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in (None, self._device):
            raise BufferError("an accy.Array can be shared where it is, but not copied")
        address, dtype, shape, strides, owner, _ = self._view
        steps = tuple(stride // dtype.size for stride in strides)
        versioned = max_version is not None and max_version[0] >= 1
        element = (dtype.code, 8 * dtype.size)
        return _core.dlpack_export(owner, address, self._device, element, shape, steps, versioned)


class Kind:
    """Any DLPack producer. accy allocates the results, and waits for them."""

    allocates = False
    mutable = True

    def __init__(self, like: Any) -> None:
        self.like = like
        self.gpu = self.gpu_of(like)

    def gpu_of(self, array: Any) -> int | None:
        kind, ordinal = array.__dlpack_device__()
        if kind in (_CPU, _PINNED):
            return None
        if kind in (_CUDA, _MANAGED):
            return int(ordinal)
        raise ValueError(f"the array is on DLPack device type {int(kind)}; accy takes CPU and CUDA arrays")

    def on_device(self) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def on_stream(self, stream: int) -> contextlib.AbstractContextManager[Any]:
        """Makes another stream the library's current one."""
        return contextlib.nullcontext()

    def current_stream(self) -> int:
        return 0

    def widest(self, dtype: DType) -> DType:
        """The type that the library gives for indices and sums, where NumPy gives this one."""
        return dtype

    def view(self, array: Any, stream: int) -> View:
        """Makes the stream wait for the array's producer."""
        order = {} if self.gpu is None else {"stream": stream or _LEGACY_STREAM}
        try:
            capsule = array.__dlpack__(max_version=(1, 0), **order)
        except TypeError:
            capsule = array.__dlpack__(**order)
        address, element, shape, steps, read_only = _core.dlpack_read(capsule)
        dtype = _dtypes.from_dlpack(element)
        strides = tuple([step * dtype.size for step in steps or dense_strides(shape, 1)])
        return View(address, dtype, shape, strides, capsule, read_only)

    def empty(self, shape: Shape, dtype: DType) -> View:
        size = dtype.size * math.prod(shape)
        if self.gpu is None:
            words = np.empty(size // 8 + 1, np.uint64)
            return View.dense(words.ctypes.data, dtype, shape, words)
        memory = _native.Memory(_native.context(f"cuda:{self.gpu}"), max(size, 1))
        return View.dense(memory.address, dtype, shape, memory)

    def result(self, view: View) -> Any:
        """The caller's kind of array for what `empty` gave."""
        array = Array(view, (_CPU, 0) if self.gpu is None else (_CUDA, self.gpu))
        namespace = getattr(self.like, "__array_namespace__", None)
        return namespace().from_dlpack(array) if namespace else array


class Jax(Kind):
    mutable = False

    def widest(self, dtype: DType) -> DType:
        return _dtypes.from_user(sys.modules["jax"].dtypes.canonicalize_dtype(dtype.name))


class Allocating(Kind):
    """A library whose own allocator gives the results and the scratch memory, in stream order."""

    allocates = True

    def result(self, view: View) -> Any:
        return view.owner


class NumPy(Allocating):
    def gpu_of(self, array: Any) -> int | None:
        return None if isinstance(array, np.ndarray) else super().gpu_of(array)

    def view(self, array: Any, stream: int) -> View:
        if not isinstance(array, np.ndarray):
            return super().view(array, stream)
        if isinstance(array, np.ma.MaskedArray):
            raise TypeError("accy does not take masked arrays: use filled() or compressed()")
        dtype, writable = _dtypes.from_user(array.dtype), array.flags.writeable
        if not array.dtype.isnative:
            array, writable = array.astype(array.dtype.newbyteorder("=")), False
        return View(array.ctypes.data, dtype, array.shape, array.strides, array, not writable)

    def empty(self, shape: Shape, dtype: DType) -> View:
        array = np.empty(shape, dtype.name)
        return View.dense(array.ctypes.data, dtype, shape, array)


class Torch(Allocating):
    def on_device(self) -> contextlib.AbstractContextManager[Any]:
        return super().on_device() if self.gpu is None else sys.modules["torch"].cuda.device(self.gpu)

    def on_stream(self, stream: int) -> Any:
        cuda = sys.modules["torch"].cuda
        return cuda.stream(cuda.ExternalStream(stream) if stream else cuda.default_stream())

    def current_stream(self) -> int:
        return int(sys.modules["torch"].cuda.current_stream().cuda_stream)

    def widest(self, dtype: DType) -> DType:
        return DTYPES["int64"]

    def view(self, array: Any, stream: int) -> View:
        if array.is_neg():  # DLPack would give the elements without their pending negation.
            raise ValueError("accy does not take a lazily negated tensor: use resolve_neg()")
        return super().view(array, stream)

    def empty(self, shape: Shape, dtype: DType) -> View:
        torch = sys.modules["torch"]
        tensor = torch.empty(shape, dtype=getattr(torch, dtype.name), device=self.like.device)
        return View.dense(tensor.data_ptr(), dtype, shape, tensor)


class CuPy(Allocating):
    def on_device(self) -> Any:
        return sys.modules["cupy"].cuda.Device(self.gpu)

    def on_stream(self, stream: int) -> Any:
        return sys.modules["cupy"].cuda.ExternalStream(stream)

    def current_stream(self) -> int:
        return int(sys.modules["cupy"].cuda.get_current_stream().ptr)

    def empty(self, shape: Shape, dtype: DType) -> View:
        array = sys.modules["cupy"].empty(shape, dtype.name)
        return View.dense(array.data.ptr, dtype, shape, array)


_LIBRARIES = (
    ("numpy", "ndarray", NumPy),
    ("torch", "Tensor", Torch),
    ("cupy", "ndarray", CuPy),
    ("jax", "Array", Jax),
)


def kind_of(array: Any) -> Kind:
    for module, name, kind in _LIBRARIES:
        if isinstance(array, getattr(sys.modules.get(module), name, ())):
            if not hasattr(array, "__dlpack_device__"):
                raise TypeError("accy cannot run while a function is being traced")
            return kind(array)
    return Kind(array) if hasattr(array, "__dlpack__") else NumPy(np.asanyarray(array))
