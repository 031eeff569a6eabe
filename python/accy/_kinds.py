"""How to read, make and order the arrays of each library. None of them is imported unless the caller did."""

from __future__ import annotations

import contextlib
import functools
import math
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core, _dtypes, _exact, _native
from ._dtypes import INT64, DType
from ._view import Shape, View, dense_strides

_LEGACY_STREAM, _PER_THREAD_STREAM = 1, 2  # The first is DLPack's name for stream 0.


def gpu_of(device_type: int, ordinal: int) -> int | None:
    if device_type in (_core.DL_CPU, _core.DL_CUDAHost):
        return None
    if device_type in (_core.DL_CUDA, _core.DL_CUDAManaged):
        return int(ordinal)
    raise ValueError(f"the array is on DLPack device type {int(device_type)}; accy takes CPU and CUDA arrays")


class Array:
    """A finished result that any DLPack consumer can take without a copy, and NumPy too."""

    def __init__(self, view: View, gpu: int | None) -> None:
        self._view, self._gpu = view, gpu
        self.shape, self.dtype = view.shape, view.dtype.name

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_core.DL_CPU, 0) if self._gpu is None else (_core.DL_CUDA, self._gpu)

    def _copy(self, gpu: int | None) -> Array:
        view, copy = self._view, Kind(gpu).empty(self.shape, self._view.dtype)
        if self._gpu is None:
            np.copyto(copy.on_host(), view.on_host())
        elif gpu is None:
            on = _native.context(f"cuda:{self._gpu}")
            _core.transfer(on.handle, False, copy.address, view.address, view.size * view.dtype.size, 0)
        else:
            from ._call import Call

            call = Call(self)
            return call.result(call.copy(copy, view))  # type: ignore[no-any-return]
        return Array(copy, gpu)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        gpu = self._gpu if dl_device is None else gpu_of(*dl_device)
        if gpu != self._gpu and (gpu is not None or copy is False):
            raise BufferError("an accy.Array can be shared where it is, or copied there or to the host")
        shared = self._copy(gpu) if copy or gpu != self._gpu else self
        address, dtype, shape, strides, owner, _ = shared._view
        steps = tuple(stride // dtype.size for stride in strides)
        versioned = max_version is not None and max_version[0] >= 1
        element = (dtype.code or 0, 8 * dtype.size)
        return _core.dlpack_export(
            owner, address, shared.__dlpack_device__(), element, shape, steps, versioned
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if self._gpu is not None and copy is False:
            raise ValueError("the array is on a GPU, so NumPy needs a copy")
        shared = self._copy(None) if copy or self._gpu is not None else self
        return np.asarray(shared._view.as_numpy(), dtype)


class Kind:
    """Any DLPack producer. accy allocates the results, and waits for them. The host's `gpu` is None."""

    allocates = False
    mutable = True

    def __init__(self, gpu: int | None, namespace: Callable[[], Any] | None = None) -> None:
        self.gpu, self.namespace = gpu, namespace

    @classmethod
    def of(cls, array: Any) -> Kind:
        return cls(gpu_of(*array.__dlpack_device__()), getattr(array, "__array_namespace__", None))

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
        # CuPy divides a negative stride by the element's size as an unsigned number; wrapping undoes that.
        strides = [(step * dtype.size + 2**63) % 2**64 - 2**63 for step in steps or dense_strides(shape, 1)]
        return View(address, dtype, shape, tuple(strides), capsule, read_only)

    def note_change(self, array: Any) -> None:
        """Tells the library that accy writes to the array."""

    def empty(self, shape: Shape, dtype: DType) -> View:
        size = dtype.size * math.prod(shape)
        if self.gpu is None:
            words = np.empty(size // 8 + 1, np.uint64)
            return View.dense(words.ctypes.data, dtype, shape, words)
        memory = _native.Memory(_native.context(f"cuda:{self.gpu}"), max(size, 1))
        return View.dense(memory.address, dtype, shape, memory)

    def head(self, view: View, count: int) -> View:
        """The first elements of what `empty` gave."""
        return view.reshaped((count,))

    def result(self, view: View) -> Any:
        """The caller's kind of array for what `empty` gave."""
        array = Array(view, self.gpu)
        return self.namespace().from_dlpack(array) if self.namespace else array


class Jax(Kind):
    mutable = False

    def widest(self, dtype: DType) -> DType:
        return _dtypes.from_user(sys.modules["jax"].dtypes.canonicalize_dtype(dtype.name))


class Allocating(Kind):
    """A library whose own allocator gives the results and the scratch memory, in stream order."""

    allocates = True
    address: Callable[[Any], int]

    @staticmethod
    def exporter() -> Callable[[Any], object]:
        """A quick way to a DLPack capsule, for use on the current stream."""
        raise NotImplementedError

    def maker(self, dtype: DType) -> Callable[[Shape], Any]:
        raise NotImplementedError

    def quick_maker(self, dtype: DType, source: DType) -> Callable[..., Any]:
        """It takes an array of the type `source`, and then each length."""
        make = self.maker(dtype)
        return lambda _, *shape: make(shape)

    def stream_getter(self) -> Callable[[], int]:
        return int

    def current_stream(self) -> int:
        return self.stream_getter()()

    def empty(self, shape: Shape, dtype: DType) -> View:
        array = self.maker(dtype)(shape)
        return View.dense(self.address(array), dtype, shape, array)

    def head(self, view: View, count: int) -> View:
        return View.dense(view.address, view.dtype, (count,), view.owner[:count])

    def transposed(self, view: View, axes: Sequence[int]) -> View:
        return view.transposed(axes)._replace(owner=view.owner.transpose(axes))

    def result(self, view: View) -> Any:
        return view.owner


class NumPy(Allocating):
    address = operator.attrgetter("ctypes.data")

    @staticmethod
    def exporter() -> Callable[[Any], object]:
        return operator.methodcaller("__dlpack__")

    @classmethod
    def of(cls, array: Any) -> Kind:
        return cls(None)

    def view(self, array: Any, stream: int) -> View:
        if isinstance(array, np.ma.MaskedArray):
            raise TypeError("accy does not take masked arrays: use filled() or compressed()")
        dtype, writable = _dtypes.from_user(array.dtype), array.flags.writeable
        if not array.dtype.isnative:
            array, writable = array.astype(array.dtype.newbyteorder("=")), False
        return View(array.ctypes.data, dtype, array.shape, array.strides, array, not writable)

    def maker(self, dtype: DType) -> Callable[[Shape], Any]:
        return functools.partial(np.empty, dtype=dtype.name)


class Torch(Allocating):
    def __init__(self, gpu: int | None) -> None:
        super().__init__(gpu)
        self.torch = torch = sys.modules["torch"]
        self.device = torch.device("cpu") if gpu is None else torch.device("cuda", gpu)
        self.address = torch.Tensor.data_ptr

    @classmethod
    def of(cls, array: Any) -> Kind:
        if not (array.is_cpu or array.is_cuda) or (sys.modules["torch"].version.hip and array.is_cuda):
            raise ValueError(f"the tensor is on {array.device}; accy takes CPU and NVIDIA CUDA tensors")
        return cls(None if array.is_cpu else array.get_device())

    @staticmethod
    def exporter() -> Callable[[Any], object]:
        return sys.modules["torch"].utils.dlpack.to_dlpack  # type: ignore[no-any-return]

    def stream(self, handle: int) -> Any:
        if handle == _PER_THREAD_STREAM:
            raise ValueError("stream is 2, the per-thread default, which PyTorch's allocator cannot follow")
        cuda = self.torch.cuda
        return cuda.ExternalStream(handle, self.gpu) if handle else cuda.default_stream(self.gpu)

    def on_stream(self, stream: int) -> Any:
        return self.torch.cuda.stream(self.stream(stream))

    def stream_getter(self) -> Callable[[], int]:
        return (
            int if self.gpu is None else functools.partial(self.torch._C._cuda_getCurrentRawStream, self.gpu)
        )

    def widest(self, dtype: DType) -> DType:
        return INT64 if dtype.kind == "u" else dtype

    def view(self, array: Any, stream: int) -> View:
        if array.layout != self.torch.strided or array.is_nested:
            raise TypeError("accy takes only dense tensors")
        is_lazy = array.is_neg() or array.is_conj()
        if is_lazy:
            array = array.resolve_neg().resolve_conj()
        if stream != self.current_stream():
            self.stream(stream).wait_stream(self.torch.cuda.current_stream(self.gpu))
            if is_lazy:
                array.record_stream(self.stream(stream))
        dtype = _dtypes.from_user(array.dtype)
        strides = tuple([step * dtype.size for step in array.stride()])
        return View(array.data_ptr(), dtype, tuple(array.shape), strides, array, is_lazy)

    def note_change(self, array: Any) -> None:
        self.torch.autograd.graph.increment_version(array)

    def maker(self, dtype: DType) -> Callable[[Shape], Any]:
        return functools.partial(self.torch.empty, dtype=getattr(self.torch, dtype.name), device=self.device)

    def quick_maker(self, dtype: DType, source: DType) -> Callable[..., Any]:
        make: Callable[..., Any] = self.torch.Tensor.new_empty
        return make if dtype == source else functools.partial(make, dtype=getattr(self.torch, dtype.name))

    def head(self, view: View, count: int) -> View:
        return View.dense(view.address, view.dtype, (count,), view.owner.resize_(count))

    def transposed(self, view: View, axes: Sequence[int]) -> View:
        return view.transposed(axes)._replace(owner=view.owner.permute(axes))


class _StreamHandle(int):
    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, int(self)


class CuPy(Allocating):
    address = operator.attrgetter("data.ptr")

    @staticmethod
    def exporter() -> Callable[[Any], object]:
        return operator.methodcaller("__dlpack__", stream=-1)

    def __init__(self, gpu: int | None, namespace: None = None) -> None:
        super().__init__(gpu)
        self.cupy = sys.modules["cupy"]

    def on_stream(self, stream: int) -> Any:
        cuda = self.cupy.cuda
        stack = contextlib.ExitStack()
        stack.enter_context(cuda.Device(self.gpu))
        # CuPy 14 replaces ExternalStream.
        external = getattr(cuda.Stream, "from_external", cuda.ExternalStream)
        stack.enter_context(external(_StreamHandle(stream)))
        return stack

    def stream_getter(self) -> Callable[[], int]:
        return lambda: int(self.cupy.cuda.get_current_stream(self.gpu).ptr)

    def view(self, array: Any, stream: int) -> View:
        with self.cupy.cuda.Device(self.gpu):
            return super().view(array, stream)

    def maker(self, dtype: DType) -> Callable[[Shape], Any]:
        def empty(shape: Shape) -> Any:
            with self.cupy.cuda.Device(self.gpu):
                return self.cupy.empty(shape, dtype.name)

        return empty


_LIBRARIES: tuple[tuple[str, str, type[Kind]], ...] = (
    ("numpy", "ndarray", NumPy),
    ("torch", "Tensor", Torch),
    ("cupy", "ndarray", CuPy),
    ("jax", "Array", Jax),
)


def library_of(array_type: type) -> type[Kind]:
    for module, name, kind in _LIBRARIES:
        if issubclass(array_type, getattr(sys.modules.get(module), name, ())):
            return kind
    return Kind


def adopt(array: Any) -> tuple[Kind, Any]:
    """The array's kind, and the array, which is converted if it is a list or a column without DLPack."""
    if hasattr(array, "null_count") or not hasattr(array, "__dlpack__"):
        array = _exact.as_array(array)
    return library_of(type(array)).of(array), array
