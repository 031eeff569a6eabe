"""What is taken, what comes back, and what is refused."""

import gc
import os
import re
import subprocess
import sys
import threading
import weakref
from pathlib import Path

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
    command = [sys.executable, "-B", "-c", code]
    options = {"env": os.environ | environment, "cwd": Path(__file__).parent}
    return subprocess.run(command, capture_output=True, text=True, check=True, **options)


def test_only_a_call_opens_the_driver():
    code = "import accy, sys; print('IMPORTED', file=sys.stderr, flush=True); accy.sort([2, 1])"
    on_import, on_call = python(code, LD_DEBUG="libs").stderr.split("IMPORTED")
    assert "libcuda" not in on_import
    assert "libcuda" in on_call
    assert not re.search("torch|jaxlib", on_import + on_call)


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
    assert "enqueue_plan" in callers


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
        result.__dlpack__(dl_device=(2, 0))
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


@pytest.fixture
def kernels(monkeypatch):
    """The names of the package's own kernels, as they are launched."""
    names, launch = [], accy._call.Call.launch

    def noting(self, body, *arguments, **constants):
        names.append(body.__name__)
        launch(self, body, *arguments, **constants)

    monkeypatch.setattr(accy._call.Call, "launch", noting)
    return names


def test_dense_and_padded_rows_are_not_copied(gpu, kernels):
    x = gpu.put(X)
    assert gpu.get(accy.sort(x)).tolist() == [[1, 2, 3], [4, 5, 6]]
    assert gpu.get(accy.sort(gpu.view(x, lambda x: x[:, :2]))).tolist() == [[1, 3], [5, 6]]
    assert gpu.get(accy.unique(gpu.put(X.astype(float)), equal_nan=False)).tolist() == [1, 2, 3, 4, 5, 6]
    assert kernels == []


def test_a_strided_axis_goes_through_tiles(gpu, kernels):
    host = np.random.default_rng(1).integers(99, size=(2, 70, 33), dtype=np.int16)
    np.testing.assert_array_equal(gpu.get(accy.sort(gpu.put(host), 1)), np.sort(host, 1))
    assert kernels == ["transposing_copy"] * 2


def test_a_contiguous_axis_is_not_copied_wherever_it_stands(monkeypatch):
    monkeypatch.delattr(accy._call.Call, "copy")
    x = np.random.default_rng(1).integers(99, size=(2, 3, 9)).transpose(2, 0, 1)
    np.testing.assert_array_equal(accy.sort(x, 0, device="oracle"), np.sort(x, 0))
    np.testing.assert_array_equal(accy.cumsum(x, 0, device="oracle"), np.cumsum(x, 0))


def test_host_arrays_go_to_the_gpu_within_a_limit(gpu):
    x = np.random.default_rng(1).integers(999, size=1 << 16)
    np.testing.assert_array_equal(accy.sort(x[:99], device="cuda"), np.sort(x[:99]))
    order = accy.argsort(x, device="cuda", memory_limit=x.nbytes // 2)
    np.testing.assert_array_equal(order, np.argsort(x, kind="stable"))
    with pytest.raises(MemoryError):
        accy.sort(x, device="cuda", memory_limit=8)


def test_prepare_loads_the_kernels_of_smaller_shapes(gpu):
    def modules(*calls):
        """At exit, the simulator lists those that are loaded."""
        code = ["import accy, numpy as np", "x = np.zeros((3, 2000), 'f4')", *calls]
        return python("; ".join(code), PTXSIM_LEAKS="1").stderr.count("leaked a module")

    prepare, smaller = "accy.prepare(accy.sort, x)", "accy.sort(x[:2, :9]); accy.sort(x[:1])"
    assert modules("accy.sort(x)") < modules(prepare) == modules(prepare, smaller)


def test_the_tuning_table_is_read(tmp_path):
    (tmp_path / "accy").mkdir()
    (tmp_path / "accy/tuning.txt").write_text("not a table")
    code = "import accy; accy.sort([2, 1])"
    with pytest.raises(subprocess.CalledProcessError) as failure:
        python(code, XDG_CACHE_HOME=str(tmp_path), ACCY_TUNING="")
    assert re.search(r"accy\.Error: .*tuning\.txt.*ACCY_TUNING=none", failure.value.stderr)
    python(code, XDG_CACHE_HOME=str(tmp_path), ACCY_TUNING="none")


def test_the_primary_context_is_used_whichever_is_current(gpu):
    python(
        """
import ctypes, accy, device_array, numpy as np
x, other = device_array.upload(np.array([3, 1, 2])), ctypes.c_void_p()
device_array.cuda("cuCtxCreate_v2", ctypes.byref(other), 0, 0)
accy.sort([2, 1])
device_array.cuda("cuCtxDestroy_v2", other)
assert accy.sort([2, 1]).tolist() == accy.sort(x).get().tolist()[:2] == [1, 2]
"""
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: accy.sort(X, 2), np.exceptions.AxisError, "axis 2"),
        (lambda: accy.sort(X, 1.0), TypeError, "integer"),
        (lambda: accy.sort(X.astype(np.longdouble)), TypeError, "does not take float"),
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
        (lambda: accy.cumsum(X.astype("M8[s]")), TypeError, "datetime64"),
        (lambda: accy.cumsum(X * 1j, dtype=float), TypeError, "complex128"),
        (lambda: accy.topk(X, 2**64 + 1), ValueError, "from 0 to 3"),
        (lambda: accy.topk(Y := X[0].astype(int), 3, out=(Y, Y)), ValueError, "overlap"),
        (lambda: accy.argsort(X, index_dtype="int16"), TypeError, "32- or 64-bit"),
        (lambda: accy.sort(X[0], offsets=[0, 2]), ValueError, "rise from 0 to 3"),
        (lambda: accy.sort(X[0], offsets=[0, -1, 3]), ValueError, "rise from 0 to 3"),
        (lambda: accy.sort(X[0], offsets=[0.0, 3.0]), TypeError, "integers"),
        (lambda: accy.sort(X, offsets=[0, 6]), ValueError, "one axis"),
        (lambda: accy.sort(X, memory_limit=0), ValueError, "positive"),
        (lambda: accy.sort(X, key=lambda x: x if x > 0 else -x), TypeError, "accy.where"),
        (lambda: accy.sort(X, key=lambda x: x * 0.5), TypeError, "astype"),
        (lambda: accy.sort(X, key=lambda x: 1), TypeError, "made from its arguments"),
        (lambda: accy.sort(X, less=lambda x, y: x - y), TypeError, "must return a bool"),
        (lambda: accy.lexsort([]), TypeError, "at least one key"),
        (lambda: accy.lexsort([X, X[0]]), ValueError, "one shape"),
        (lambda: accy.lexsort(X, descending=[True]), ValueError, "2 keys"),
        (lambda: accy.searchsorted(X, X[0]), ValueError, "rows of v"),
        (lambda: accy.searchsorted(X[0], 1, "up"), ValueError, "'left' or 'right'"),
        (lambda: accy.reduce(X, "mean"), ValueError, "'sum', 'min' or 'max'"),
        (lambda: accy.reduce(X[:0], "min"), ValueError, "empty"),
        (lambda: accy.group_reduce(X[0], X[0, 1:]), ValueError, "same shape"),
        (lambda: accy.merge(X, X), ValueError, "one axis"),
        (lambda: accy.take(X, [6]), IndexError, "not below 6"),
        (lambda: accy.take(X, [0.0]), TypeError, "integers"),
        (lambda: accy.quantile(X, 1.5), ValueError, "from 0 to 1"),
        (lambda: accy.median(X[:0]), ValueError, "empty"),
        (lambda: accy.median(X, (1, -1)), ValueError, "twice"),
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
    for indices in ([6], [-1]):
        with pytest.raises(IndexError, match="not below 6"):
            accy.take(x, indices)
    with pytest.raises(ValueError, match="rise from 0 to 6"):
        accy.cumsum(x, offsets=gpu.put([0, 7, 6]))
    with pytest.raises(TypeError, match="CUDA stream"):
        accy.sort(x, stream="default")


def test_device_name():
    assert accy.device_name("oracle") == "oracle"
    assert (accy.device_name() == "oracle") == (device_array.driver() is None)
