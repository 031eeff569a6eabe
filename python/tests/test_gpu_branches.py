"""Streams, allocators and graph capture, on the simulator, where no framework's own CUDA code runs.

Stand-ins play those parts. A call that works inside a capture has kept to that stream, and has neither waited
nor allocated from the driver. on_gpu.py runs the same branches with the real libraries.
"""

import contextlib
import ctypes
import gc
import itertools
import subprocess
import sys
from ctypes import byref, c_int64, c_size_t, c_void_p
from pathlib import Path
from types import SimpleNamespace

import device_array
import jax
import numpy as np
import pytest
import torch
from device_array import cuda

import accy
import accy.torch
from accy import _core, _kinds, _routes, _torch_operators

KEYS = np.random.default_rng(1).integers(-99, 99, (2, 20000)).astype(np.float32)  # Enough to need scratch.


class Runtime:
    """A current stream, and an allocator that notes the stream of each allocation."""

    def __init__(self):
        self.streams, self.allocated_on, self.waits = [device_array.new_stream()], [], []
        self.arena, self.used = device_array.upload(np.zeros(1 << 22, np.uint8)), 0

    def empty(self, shape, dtype):
        twin = np.zeros(shape, dtype)
        address, self.used = (
            self.arena.allocation.address + self.used,
            self.used + twin.nbytes // 256 * 256 + 256,
        )
        assert self.used <= self.arena.whole.size
        self.allocated_on.append(self.streams[-1])
        return device_array.DeviceArray(SimpleNamespace(address=address), twin, twin)

    def put(self, host):
        array = self.empty(host.shape, host.dtype)
        self.overwrite(array.allocation.address, host)
        self.allocated_on.pop()
        return array

    def overwrite(self, address, host):
        cuda("cuMemcpyHtoD_v2", c_void_p(address), c_void_p(host.ctypes.data), c_size_t(host.nbytes))
        cuda("cuCtxSynchronize")

    @contextlib.contextmanager
    def using(self, stream):
        self.streams.append(int(stream))
        yield
        self.streams.pop()

    def capture(self, work):
        """What the work gives, and a function that replays it."""
        stream, graph, runnable = c_void_p(self.streams[-1]), c_void_p(), c_void_p()
        gc.disable()  # Freeing another test's device memory would spoil the capture.
        cuda("cuStreamBeginCapture_v2", stream, 0)
        try:
            results = work()
        finally:
            cuda("cuStreamEndCapture", stream, byref(graph))
            gc.enable()
        cuda("cuGraphInstantiateWithFlags", byref(runnable), graph, c_int64(0))
        return results, lambda: cuda("cuGraphLaunch", runnable, stream)


@pytest.fixture
def runtime(gpu, monkeypatch):
    monkeypatch.delattr(_core, "allocate")
    monkeypatch.delattr(_core, "synchronize")
    return Runtime()


@pytest.fixture
def own_routes(monkeypatch):
    """What is chosen for a stand-in must not outlive it."""

    def forget():
        _routes.routes.cache_clear()
        _torch_operators._replays.clear()
        for routes in (
            *accy.torch._SORT,
            *accy.torch._ARGSORT,
            *itertools.chain(*accy.torch._TOP_K),
            accy.torch._CUMSUM,
        ):
            routes.clear()

    forget()
    yield
    forget()


@pytest.fixture
def cuda_torch(runtime, own_routes, monkeypatch):
    """CPU tensors over device memory, which only accy touches, pass for CUDA tensors."""

    class Stream(int):
        def wait_stream(self, other):
            runtime.waits.append((self, other))

    def tensor(array):
        memory = (ctypes.c_char * array.whole.nbytes).from_address(array.allocation.address)
        return torch.from_numpy(np.frombuffer(memory, array.dtype).reshape(array.shape))

    def get(x):
        twin = np.zeros(x.shape, str(x.dtype).removeprefix("torch."))
        return device_array.DeviceArray(SimpleNamespace(address=x.data_ptr()), twin, twin).get()

    def maker(self, dtype):
        return lambda shape: tensor(runtime.empty(tuple(shape), dtype.name))

    def new_empty(x, *shape, dtype=None):
        shape = shape if isinstance(shape[0], int) else shape[0]
        return maker(None, accy._dtypes.from_user(dtype or x.dtype))(shape)

    monkeypatch.setattr(_kinds.Torch, "of", classmethod(lambda cls, array: cls(0)))
    monkeypatch.setattr(_kinds.Torch, "maker", maker)
    monkeypatch.setattr(_routes, "gpu_of", lambda *device: 0)
    monkeypatch.setattr(torch.Tensor, "is_cuda", True, raising=False)
    monkeypatch.setattr(torch.Tensor, "new_empty", new_empty, raising=False)
    monkeypatch.setattr(torch._C, "_cuda_getCurrentRawStream", lambda gpu: runtime.streams[-1], raising=False)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda gpu: runtime.streams[-1])
    monkeypatch.setattr(torch.cuda, "ExternalStream", lambda handle, gpu: Stream(handle))
    monkeypatch.setattr(torch.cuda, "stream", runtime.using)
    return SimpleNamespace(put=lambda host: tensor(runtime.put(host)), get=get)


@pytest.mark.parametrize(
    ("ours", "numpys"),
    [
        (lambda x: accy.torch.sort(x).values, np.sort),
        (lambda x: accy.torch.argsort(x, 0), lambda x: np.argsort(x, 0, kind="stable")),
        (lambda x: accy.torch.topk(x[:, :99], 3, largest=False).values, lambda x: np.sort(x[:, :99])[:, :3]),
        (lambda x: accy.torch.cumsum(x, 1), lambda x: np.cumsum(x, 1)),
        (lambda x: accy.torch.median(x, 1).values, lambda x: np.sort(x)[:, 9999]),
        (lambda x: torch.ops.accy.sort(x, 1, False, False)[0], np.sort),
        (lambda x: accy.quantile(x, [0.25], 1), lambda x: np.quantile(x, [0.25], 1)),
    ],
    ids=["sort", "argsort", "topk", "cumsum", "median", "operator", "quantile"],
)
def test_a_tensors_call_is_captured_with_torchs_memory(runtime, cuda_torch, ours, numpys):
    x = cuda_torch.put(np.zeros_like(KEYS))
    result, replay = runtime.capture(lambda: ours(x))
    runtime.overwrite(x.data_ptr(), KEYS)
    replay()
    np.testing.assert_array_equal(cuda_torch.get(result), numpys(KEYS))
    assert set(runtime.allocated_on) == {runtime.streams[0]}


@pytest.mark.parametrize(
    "call",
    [
        lambda m, x: m.sort(x, dim=1, stable=True),
        lambda m, x: [m.argsort(x[:, :, ::2], dim=2, stable=True)],
        lambda m, x: m.topk(x, 3, 1)[:1],
        lambda m, x: m.median(x, 1)[:1],
        lambda m, x: m.kthvalue(x, 2, 0)[:1],
        lambda m, x: [m.cumsum(x, 1)],
        lambda m, x: [m.searchsorted(m.sort(x[0]).values, x[1])],
    ],
    ids=["sort", "argsort", "topk", "median", "kthvalue", "cumsum", "searchsorted"],
)
def test_a_repeated_shape_replays_its_launches(runtime, cuda_torch, monkeypatch, call):
    first, second = KEYS[:, :900].reshape(2, 2, 50, 9).copy()
    call(accy.torch, cuda_torch.put(first))
    monkeypatch.delattr(accy._call.Call, "run")
    x = cuda_torch.put(second)
    with runtime.using(device_array.new_stream()):
        results, replay = runtime.capture(lambda: call(accy.torch, x))
    replay()
    for got, want in zip(results, call(torch, torch.from_numpy(second)), strict=True):
        np.testing.assert_array_equal(cuda_torch.get(got), want.numpy())


def test_a_call_on_one_tensor_twice_is_not_replayed_for_two(cuda_torch):
    x, y = cuda_torch.put(np.arange(4.0)), cuda_torch.put(np.full(4, 1.5))
    assert [cuda_torch.get(accy.torch.searchsorted(x, each)).tolist() for each in (x, y)] == [
        [0, 1, 2, 3],
        [2] * 4,
    ]


def test_the_common_call_stays_in_c(runtime, cuda_torch, monkeypatch):
    monkeypatch.delattr(accy._call.Call, "run")
    x = cuda_torch.put(KEYS)
    np.testing.assert_array_equal(cuda_torch.get(accy.sort(x)), np.sort(KEYS))
    np.testing.assert_array_equal(cuda_torch.get(accy.torch.cumsum(x[:, 1:], 1)), np.cumsum(KEYS[:, 1:], 1))
    assert len(runtime.allocated_on) == 4  # Each has a result and scratch.


def test_a_named_stream_waits_for_torchs_and_owns_the_memory(runtime, cuda_torch):
    x, other = cuda_torch.put(KEYS), device_array.new_stream()
    np.testing.assert_array_equal(cuda_torch.get(accy.sort(x, stream=other)), np.sort(KEYS))
    assert runtime.waits == [(other, runtime.streams[0])]
    assert runtime.allocated_on == [other] * 2
    with pytest.raises(ValueError, match="per-thread"):
        accy.sort(x, stream=2)


@pytest.fixture(params=[13, 14])
def cupy(request, runtime, own_routes, monkeypatch):
    class ndarray(device_array.DeviceArray):  # noqa: N801
        data = property(lambda self: SimpleNamespace(ptr=self.allocation.address))

        @staticmethod
        def step(stride, size):
            return stride % 2**64 // size

    def adopt(array):
        return ndarray(array.allocation, array.whole, array.twin)

    def deprecated(handle):
        raise DeprecationWarning

    streams = {"Stream": object, "ExternalStream": runtime.using}
    if request.param == 14:
        stream = SimpleNamespace(from_external=lambda other: runtime.using(other.__cuda_stream__()[1]))
        streams = {"Stream": stream, "ExternalStream": deprecated}
    module = SimpleNamespace(
        ndarray=ndarray,
        adopt=adopt,
        empty=lambda shape, dtype: adopt(runtime.empty(shape, dtype)),
        cuda=SimpleNamespace(
            Device=contextlib.nullcontext,
            get_current_stream=lambda gpu: SimpleNamespace(ptr=runtime.streams[-1]),
            **streams,
        ),
    )
    monkeypatch.setitem(sys.modules, "cupy", module)
    return module


def test_cupy_gives_the_stream_and_all_the_memory(runtime, cupy):
    x, other = cupy.adopt(runtime.put(KEYS)), device_array.new_stream()
    captured, replay = runtime.capture(lambda: accy.sort(x))
    replay()
    for result in (captured, accy.sort(x, stream=other)):
        np.testing.assert_array_equal(result.get(), np.sort(KEYS))
    assert x.streams == [-1, other]
    assert runtime.allocated_on == [runtime.streams[0]] * 2 + [other] * 2


@pytest.mark.parametrize("view", [lambda x: x[::-1, ::-1], lambda x: x[::-1]])
def test_cupys_negative_strides(runtime, cupy, view):
    host = KEYS[:, :50].copy()
    order = accy.argsort(cupy.adopt(runtime.put(host).view(view)))
    np.testing.assert_array_equal(order.get(), np.argsort(view(host), kind="stable"))


def test_xlas_cuda_handler_uses_its_stream_and_scratch(runtime, tmp_path):
    source, built = Path(__file__).with_name("xla_host.c"), tmp_path / "host.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-isystem", jax.ffi.include_dir(), source, "-o", built], check=True
    )
    host = ctypes.CDLL(str(built))
    host.call_handler.restype = ctypes.c_char_p
    handler = c_void_p(device_array.open_capsule(_core.xla_handlers()["CUDA"], None))
    x, out, scratch = runtime.put(KEYS[0]), runtime.empty(KEYS[0].shape, "f4"), runtime.empty(1 << 20, "u1")

    def call(scratch_bytes, key_type=_core.F32, words=7):
        context = (c_int64 * 5)(runtime.streams[0], scratch.allocation.address, scratch_bytes)
        request = (ctypes.c_uint32 * 7)(_core.SORT, key_type)
        buffers = [c_void_p(each.allocation.address) for each in (x, out)]
        error = host.call_handler(handler, context, request, c_size_t(words), *buffers, c_int64(x.shape[0]))
        return error, *context[3:]

    assert call(0) == (b"out of scratch memory", 0, 0)
    assert b"type" in call(1 << 20, key_type=99)[0]
    assert b"accy.jax" in call(1 << 20, words=6)[0]
    (error, lent, returned), replay = runtime.capture(lambda: call(1 << 20))
    assert (error, returned) == (None, lent)
    assert lent >= KEYS[0].nbytes
    assert not out.get().any()
    replay()
    np.testing.assert_array_equal(out.get(), np.sort(KEYS[0]))
