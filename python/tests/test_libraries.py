"""PyTorch, CuPy and JAX arrays, on the GPU if the library has one. This file needs only unittest."""

import importlib
import os
import unittest

import numpy as np

import accy

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def library(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        raise unittest.SkipTest(f"{name} is not installed") from None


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

    def need_gpu(self):
        if not self.on_gpu:
            self.skipTest("the library has no GPU")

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

    def test_unique(self):
        got = accy.unique(self.x, return_inverse=True, return_counts=True)
        values, inverse, counts = np.unique(self.host, return_inverse=True, return_counts=True)
        for array, want in zip(got, (values, inverse.reshape(self.host.shape), counts), strict=True):
            self.check(array, want)


class TestTorch(Common, unittest.TestCase):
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

    def test_gradients_are_not_dropped_silently(self):
        with self.assertRaisesRegex((BufferError, RuntimeError), "detach"):
            accy.sort(self.x.float().requires_grad_())

    def test_a_pending_negation_is_not_dropped_silently(self):
        with self.assertRaisesRegex(ValueError, "resolve_neg"):
            accy.sort((self.x * 1j).conj().imag)

    def test_stream_order(self):
        self.need_gpu()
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


class TestCuPy(Common, unittest.TestCase):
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


class TestJax(Common, unittest.TestCase):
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

    def test_tracing_is_refused(self):
        with self.assertRaisesRegex(TypeError, "traced"):
            self.jax.jit(accy.sort)(self.x)


if __name__ == "__main__":
    unittest.main(verbosity=2)
