"""What is taken, what comes back, and what is refused."""

import contextlib
import gc
import os
import subprocess
import sys
import threading
import weakref
from types import SimpleNamespace

import device_array
import numpy as np
import pytest

import accy

X = np.array([[3, 1, 2], [6, 5, 4]], np.int32)


class Bare:
    """DLPack and nothing else."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True)


def test_only_a_call_opens_the_driver():
    code = "import accy, sys; print('IMPORTED', file=sys.stderr, flush=True); accy.sort([2, 1])"
    on_import, on_call = python(code, LD_DEBUG="libs").stderr.split("IMPORTED")
    assert "libcuda" not in on_import
    assert "libcuda" in on_call


def test_other_threads_run_during_a_call():
    keys = np.random.default_rng(1).random(30000, np.float32)
    worker = threading.Thread(target=accy.sort, args=(keys,), kwargs={"out": keys, "device": "oracle"})
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # So this thread resumes only when the worker lets go of the GIL.
    try:
        callers = set()
        worker.start()
        while frame := sys._current_frames().get(worker.ident):
            callers.add(frame.f_code.co_name)
            worker.join(0.001)
    finally:
        sys.setswitchinterval(interval)
    assert "run" in callers


@pytest.mark.parametrize(
    "x",
    [[3, 1, 2], np.array([3, 1, 2], ">i4"), np.array([(0, 3), (0, 1), (0, 2)], "u1,f8")["f1"]],
    ids=["list", "byte-swapped", "unaligned"],
)
def test_host_inputs(x):
    assert accy.sort(x, device="oracle").tolist() == [1, 2, 3]


def test_a_bare_producer_gets_an_array_that_lives_as_long_as_its_consumers():
    result = accy.sort(Bare(X), device="oracle")
    assert (type(result), result.shape, result.dtype) == (accy.Array, (2, 3), "int32")
    memory = weakref.ref(result._view.owner)
    unconsumed = result.__dlpack__(), result.__dlpack__(max_version=(1, 0))
    consumer = np.from_dlpack(result)
    with pytest.raises(BufferError):
        result.__dlpack__(copy=True)
    del result, unconsumed
    gc.collect()
    assert memory() is not None
    assert consumer.tolist() == [[1, 2, 3], [4, 5, 6]]
    del consumer
    assert memory() is None


def test_the_producer_is_told_the_stream(gpu):
    x, stream = gpu.put(X), device_array.new_stream()
    for given in (None, 0, stream, type("Stream", (), {"cuda_stream": stream})()):
        assert gpu.get(accy.sort(x, stream=given)).tolist() == [[1, 2, 3], [4, 5, 6]]
    assert x.streams == [1, 1, stream, stream]


def test_a_library_with_an_allocator_gives_all_the_memory(gpu, monkeypatch):
    """A stand-in for CuPy, which does not run on the simulator."""
    streams, allocated_on = [device_array.new_stream()], []

    @contextlib.contextmanager
    def external_stream(stream):
        streams.append(stream)
        yield
        streams.pop()

    def empty(shape, dtype):
        allocated_on.append(streams[-1])
        array = gpu.put(np.zeros(shape, dtype))
        array.data = SimpleNamespace(ptr=array.allocation.address)
        return array

    cuda = SimpleNamespace(
        Device=contextlib.nullcontext,
        ExternalStream=external_stream,
        get_current_stream=lambda: SimpleNamespace(ptr=streams[-1]),
    )
    cupy = SimpleNamespace(ndarray=device_array.DeviceArray, empty=empty, cuda=cuda)
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.delattr(accy._core, "allocate")
    monkeypatch.delattr(accy._core, "synchronize")
    host = np.random.default_rng(1).random(50000, np.float32)
    x, other = gpu.put(host), device_array.new_stream()
    for given in (None, other):
        np.testing.assert_array_equal(gpu.get(accy.sort(x, stream=given)), np.sort(host))
    assert x.streams == [streams[0], other]
    assert allocated_on == [streams[0]] * 2 + [other] * 2  # The result and the scratch.


def test_dense_and_padded_rows_are_not_copied(gpu, monkeypatch):
    monkeypatch.delattr(accy._core, "copy_run")
    x = gpu.put(X)
    assert gpu.get(accy.sort(x)).tolist() == [[1, 2, 3], [4, 5, 6]]
    assert gpu.get(accy.sort(gpu.view(x, lambda x: x[:, :2]))).tolist() == [[1, 3], [5, 6]]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: accy.sort(X, 2), np.exceptions.AxisError, "axis 2"),
        (lambda: accy.sort(X, 1.0), TypeError, "integer"),
        (lambda: accy.sort(X.astype(complex)), TypeError, "complex128"),
        (lambda: accy.sort(Bare(X.astype(complex))), TypeError, "code 5"),
        (lambda: accy.sort(["b", "a"]), TypeError, "does not take str"),
        (lambda: accy.sort(np.ma.array(X)), TypeError, "masked"),
        (lambda: accy.sort(X, device="gpu"), ValueError, "'gpu'"),
        (lambda: accy.sort(X, device=0), ValueError, "must be 'auto'"),
        (lambda: accy.sort(X, device="cuda:999"), accy.Error, "GPU|driver"),
        (lambda: accy.sort(X, stream=0), ValueError, "on the host"),
        (lambda: accy.sort(X, out=[]), TypeError, "not list"),
        (lambda: accy.sort(X, out=X.T.copy()), ValueError, r"shape \(3, 2\)"),
        (lambda: accy.argsort(X, out=X.copy()), TypeError, "result has int64"),
        (lambda: accy.sort(X, out=np.broadcast_to(X, X.shape)), ValueError, "read-only"),
        (lambda: accy.sort(X, out=X.astype(">i4")), ValueError, "byte-swapped"),
        (lambda: accy.topk(X, 4), ValueError, "from 0 to 3"),
        (lambda: accy.topk(X, -1), ValueError, "from 0 to 3"),
        (lambda: accy.topk(X, 1, out=X), TypeError, "pair"),
        (lambda: accy.cumsum(X, dtype=bool), TypeError, "bool"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_refusals_of_gpu_arrays(gpu):
    x = gpu.put(X)
    with pytest.raises(ValueError, match="is on cuda:0"):
        accy.sort(x, device="oracle")
    with pytest.raises(ValueError, match="same device"):
        accy.sort(x, out=X.copy())
    with pytest.raises(ValueError, match="broadcast"):
        accy.sort(x, out=gpu.view(gpu.put(X), lambda x: np.broadcast_to(x[0], X.shape)))
    with pytest.raises(TypeError, match="CUDA stream"):
        accy.sort(x, stream="default")


def test_device_name():
    assert accy.device_name("oracle") == "oracle"
    assert (accy.device_name() == "oracle") == (device_array.driver() is None)
