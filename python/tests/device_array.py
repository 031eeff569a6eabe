"""A small array library on the CUDA driver, with its own DLPack code, that stands for any producer."""

import ctypes
import functools
import operator
import sys
import weakref
from ctypes import (
    POINTER,
    byref,
    c_char_p,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint8,
    c_uint16,
    c_uint64,
    c_void_p,
)

import numpy as np

CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_uint64),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class Managed(ctypes.Structure):
    _fields_ = (("tensor", Tensor), ("manager", c_void_p), ("deleter", ctypes.CFUNCTYPE(None, c_void_p)))


NAME, USED_NAME = b"dltensor", b"used_dltensor"
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
open_capsule = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
rename_capsule = ctypes.PYFUNCTYPE(c_int, ctypes.py_object, c_char_p)(("PyCapsule_SetName", ctypes.pythonapi))


@functools.cache
def driver():
    """libcuda with GPU 0's primary context current, or None."""
    try:
        library = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    context = c_void_p()
    failed = library.cuInit(0) or library.cuDevicePrimaryCtxRetain(byref(context), 0)
    return None if failed or library.cuCtxSetCurrent(context) else library


def cuda(name, *arguments):
    assert getattr(driver(), name)(*arguments) == 0, name


def new_stream():
    stream = c_void_p()
    cuda("cuStreamCreate", byref(stream), 1)
    return stream.value


class Allocation:
    def __init__(self, address, release, *arguments):
        self.address = address
        weakref.finalize(self, release, *arguments).atexit = False


class DeviceArray:
    """Device memory laid out as `twin` is within the dense host array `whole`."""

    def __init__(self, allocation, whole, twin):
        self.allocation, self.whole, self.twin = allocation, whole, twin
        self.shape, self.dtype = twin.shape, twin.dtype
        self.streams, self.exports = [], []

    step = staticmethod(operator.floordiv)

    def view(self, function):
        return DeviceArray(self.allocation, self.whole, function(self.twin))

    def get(self):
        cuda("cuCtxSynchronize")
        if self.whole.size:
            source = c_uint64(self.allocation.address)
            cuda("cuMemcpyDtoH_v2", c_void_p(self.whole.ctypes.data), source, c_size_t(self.whole.nbytes))
        return self.twin.copy()

    def __array_namespace__(self):
        return sys.modules[__name__]

    def __dlpack_device__(self):
        return (2, 0)

    def __dlpack__(self, *, stream=None):
        self.streams.append(stream)
        twin, numbers = self.twin, c_int64 * self.twin.ndim
        steps = numbers(*(self.step(stride, twin.itemsize) for stride in twin.strides))
        offset = twin.ctypes.data - self.whole.ctypes.data
        element = (CODES[twin.dtype.kind], 8 * twin.itemsize, 1)
        tensor = Tensor(
            self.allocation.address, (2, 0), twin.ndim, *element, numbers(*twin.shape), steps, offset
        )
        self.exports.append(Managed(tensor))
        return new_capsule(ctypes.addressof(self.exports[-1]), NAME, None)


def upload(array):
    whole, address = np.array(array, order="C"), c_uint64()
    cuda("cuMemAlloc_v2", byref(address), c_size_t(max(whole.nbytes, 1)))
    if whole.size:
        cuda("cuMemcpyHtoD_v2", address, c_void_p(whole.ctypes.data), c_size_t(whole.nbytes))
    cuda("cuCtxSynchronize")
    return DeviceArray(Allocation(address.value, driver().cuMemFree_v2, address), whole, whole)


def from_dlpack(array):
    assert array.__dlpack_device__() == (2, 0)
    capsule = array.__dlpack__(stream=1)
    address = open_capsule(capsule, NAME)
    rename_capsule(capsule, USED_NAME)
    managed = Managed.from_address(address)
    tensor = managed.tensor
    kind = {code: kind for kind, code in CODES.items()}[tensor.code]
    whole = np.empty(tensor.shape[: tensor.ndim], f"{kind}{tensor.bits // 8}")
    assert not whole.size or tensor.strides[: tensor.ndim] == [s // whole.itemsize for s in whole.strides]
    return DeviceArray(Allocation(tensor.data + tensor.byte_offset, managed.deleter, address), whole, whole)
