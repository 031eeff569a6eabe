"""PyTorch, CuPy and JAX arrays, on the GPU if the library has one. This file needs only unittest.

The test suite runs the classes Torch and Jax, which also work on the CPU.
"""

import importlib
import os
import socket
import subprocess
import sys
import unittest
import warnings
from pathlib import Path

import numpy as np

import accy

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def library(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        raise unittest.SkipTest(f"{name} is not installed") from None


def torchrun(ranks, backend):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    command = [*launcher, "--master-addr=127.0.0.1", f"--master-port={port}"]
    command += [str(Path(__file__).with_name("distributed_ranks.py")), backend]
    environment = os.environ | {
        "GLOO_SOCKET_IFNAME": "lo",
        "NCCL_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
    }
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert all(f"rank {rank} is right" in done.stdout for rank in range(ranks))


class Common:
    """A subclass gives put and get, to and from NumPy."""

    on_gpu = False

    def setUp(self):
        shape = (37, 100003) if self.on_gpu else (3, 211)
        self.host = np.random.default_rng(1).integers(-999, 999, shape, np.int32)
        self.x = self.put(self.host)

    def check(self, got, want):
        self.assertIs(type(got), type(self.x))
        self.assertEqual(got.__dlpack_device__(), self.x.__dlpack_device__())
        np.testing.assert_array_equal(self.get(got), want)

    def test_sort(self):
        for axis in (0, 1, None):
            self.check(accy.sort(self.x, axis), np.sort(self.host, axis))
            self.check(accy.argsort(self.x, axis, descending=True), np.argsort(-self.host, axis, "stable"))

    def test_views(self):
        self.check(accy.sort(self.x[1:, 3::2].T), np.sort(self.host[1:, 3::2].T))
        self.check(accy.sort(self.x[:, 1:-1]), np.sort(self.host[:, 1:-1]))
        self.check(accy.sort(self.x[:0]), self.host[:0])

    def test_topk(self):
        values, indices = accy.topk(self.x, 50)
        self.check(values, -np.sort(-self.host)[:, :50])
        self.check(indices, np.argsort(-self.host, kind="stable")[:, :50])

    def test_cumsum(self):
        self.check(accy.cumsum(self.x, 1), np.cumsum(self.host, 1))
        self.check(accy.cumsum(self.x > 0, 1), np.cumsum(self.host > 0, 1))

    def test_the_rest(self):
        row, offsets = self.host[0], [0, 5, 5, self.host.shape[1]]
        ordered = accy.sort(self.x[0])
        self.check(
            accy.sort(self.x[0], offsets=offsets), np.concatenate([np.sort(row[:5]), np.sort(row[5:])])
        )
        self.check(accy.lexsort(self.x[:3] // 300), np.lexsort(self.host[:3] // 300))
        self.check(accy.searchsorted(ordered, self.x), np.searchsorted(np.sort(row), self.host))
        self.check(accy.merge(ordered, ordered), np.sort(row).repeat(2))
        self.check(accy.take(self.x, [2, 0], 1), self.host[:, [2, 0]])
        self.check(accy.group_reduce(self.x[0] > 0, self.x[0])[1], [row[row <= 0].sum(), row[row > 0].sum()])
        self.check(accy.median(self.x, 1), np.median(self.host, 1))
        self.check(
            accy.argsort(self.x, less=lambda x, y: abs(x) < abs(y)), np.argsort(abs(self.host), kind="stable")
        )

    def test_unique(self):
        got = accy.unique(self.x, return_inverse=True, return_counts=True)
        values, inverse, counts = np.unique(self.host, return_inverse=True, return_counts=True)
        for array, want in zip(got, (values, inverse.reshape(self.host.shape), counts), strict=True):
            self.check(array, want)


class Torch(Common, unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.torch = library("torch")
        cls.on_gpu = cls.torch.cuda.is_available()

    def put(self, array):
        return self.torch.tensor(array, device="cuda" if self.on_gpu else "cpu")

    def get(self, array):
        return array.cpu().numpy()

    def test_floats_match_torch(self):
        for dtype in (self.torch.float16, self.torch.bfloat16, self.torch.float32, self.torch.float64):
            x = self.x.to(dtype) / 7
            want = self.torch.sort(x, descending=True, stable=True)
            values, indices = accy.topk(x, 20)
            self.assertTrue(self.torch.equal(accy.argsort(x, descending=True), want.indices))
            self.assertTrue(self.torch.equal(values, want.values[:, :20]))
            self.assertTrue(self.torch.equal(indices, want.indices[:, :20]))

    def test_in_place(self):
        self.assertIs(accy.sort(self.x, out=self.x), self.x)
        self.check(self.x, np.sort(self.host))


class TorchOnGpu(unittest.TestCase):
    setUp, put, get, check = Common.setUp, Torch.put, Torch.get, Common.check
    on_gpu = True

    @classmethod
    def setUpClass(cls):
        cls.torch = library("torch")
        if not cls.torch.cuda.is_available():
            raise unittest.SkipTest("PyTorch has no GPU")

    @staticmethod
    def everything(m, x):
        ordered = m.sort(x, stable=True)
        selected = m.topk(x, 9).values, m.kthvalue(x, 7).values, m.median(x, 1).values, m.median(x)
        return (
            *ordered,
            *selected,
            m.argsort(x, dim=0, stable=True),
            m.cumsum(x, 1),
            m.searchsorted(ordered[0], x),
        )

    def check_everything(self, got, x):
        self.torch.testing.assert_close(got, self.everything(self.torch, x), rtol=0, atol=0)

    def test_drop_in(self):
        self.check_everything(self.everything(accy.torch, self.x), self.x)
        self.torch.testing.assert_close(
            *[m.unique(self.x, True, True, True) for m in (accy.torch, self.torch)]
        )

    def test_compile_and_gradients(self):
        compiled = self.torch.compile(self.everything, fullgraph=True)
        self.check_everything(compiled(accy.torch, self.x), self.x)
        x = self.torch.rand(5, 9, device="cuda", dtype=self.torch.float64, requires_grad=True)
        self.assertTrue(
            self.torch.autograd.gradcheck(lambda x: accy.torch.cumsum(accy.torch.topk(x, 3)[0], 0), x)
        )

    def test_graph_capture(self):
        graph, x = self.torch.cuda.CUDAGraph(), self.torch.zeros_like(self.x)
        self.everything(accy.torch, x)
        with self.torch.cuda.graph(graph):
            results = self.everything(accy.torch, x)
        x.copy_(self.x)
        graph.replay()
        self.check_everything(results, self.x)

    def test_scratch_comes_from_torchs_allocator(self):
        cuda = self.torch.cuda
        cuda.reset_peak_memory_stats()
        before = cuda.memory_allocated()
        accy.sort(self.x)
        self.assertGreaterEqual(cuda.max_memory_allocated() - before, 1.5 * self.host.nbytes)
        self.assertEqual(cuda.memory_allocated(), before)

    def test_the_per_thread_stream_is_refused(self):
        with self.assertRaisesRegex(ValueError, "per-thread"):
            accy.sort(self.x, stream=2)

    def test_nccl(self):
        torchrun(min(self.torch.cuda.device_count(), 3), "nccl")

    def test_stream_order(self):
        cuda = self.torch.cuda
        accy.sort(self.x)
        cuda.synchronize()
        for named in (None, cuda.Stream()):
            with cuda.stream(cuda.Stream()):
                cuda._sleep(100_000_000)
                late = -self.x
                result = accy.sort(late, stream=named)
            cuda.synchronize()
            self.check(result, np.sort(-self.host))


class CuPy(Common, unittest.TestCase):
    on_gpu = True

    @classmethod
    def setUpClass(cls):
        cls.cupy = library("cupy")
        if not cls.cupy.cuda.is_available():
            raise unittest.SkipTest("CuPy has no GPU")

    def put(self, array):
        return self.cupy.asarray(array)

    def get(self, array):
        return array.get()

    def test_negative_strides(self):
        self.check(accy.argsort(self.x[::-1, ::-1]), np.argsort(self.host[::-1, ::-1], kind="stable"))

    def test_stream_order(self):
        warnings.simplefilter("error", DeprecationWarning)
        self.addCleanup(warnings.resetwarnings)
        cuda = self.cupy.cuda
        accy.sort(self.x)
        cuda.Device().synchronize()
        for named in (None, cuda.Stream(non_blocking=True)):
            with cuda.Stream(non_blocking=True):
                late = self.x.copy()
                for _ in range(101):
                    late *= -1
                result = accy.sort(late, stream=named)
                cuda.Device().synchronize()
            self.check(result, np.sort(-self.host))


class Jax(Common, unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.jax = library("jax")
        cls.on_gpu = cls.jax.default_backend() == "gpu"

    def put(self, array):
        return self.jax.numpy.asarray(array)

    def get(self, array):
        return np.asarray(array)

    def test_bfloat16_matches_jax(self):
        x = self.x.astype("bfloat16") / 7
        self.check(accy.sort(x), self.get(self.jax.numpy.sort(x)))

    def test_arrays_stay_immutable(self):
        with self.assertRaisesRegex(ValueError, "read-only"):
            accy.sort(self.x, out=self.x)

    def test_xla_calls(self):
        def everything(m, top_k):
            def loss(x):
                return (m.cumsum(top_k(x, 5)[0]) * m.sort(x)[:5]).sum()

            return self.jax.jit(
                lambda x: (m.sort(x, 0), m.argsort(x), self.jax.vmap(self.jax.grad(loss))(m.argsort(x) * 1.0))
            )

        ours, theirs = everything(accy.jax, accy.jax.top_k), everything(self.jax.numpy, self.jax.lax.top_k)
        for got, want in zip(ours(self.x), theirs(self.x), strict=True):
            self.check(got, self.get(want))


if __name__ == "__main__":
    unittest.main(verbosity=2)
