#!/usr/bin/env python3
"""Times accy beside PyTorch, CuPy and JAX on the same arrays, with the host's cost for each call."""

import argparse
import functools
import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from markdown_table import table

VOCABULARY = 151936
LENGTHS = (10**3, 10**5, 10**7, 10**8)
REHEARSED_LENGTH, REHEARSED_ROWS = 120, 2


class Case(NamedTuple):
    operation: str
    shape: tuple[int, ...]
    dtype: str
    greatest: int = 2**62  # of integers


TORCH_CASES = [
    *[Case(op, (64, VOCABULARY), dtype) for op in ("top 50", "sort") for dtype in ("float32", "bfloat16")],
    Case("top 50", (1, VOCABULARY), "bfloat16"),
    Case("top 8", (16384, 256), "bfloat16"),
    Case("argsort", (131072,), "int64", 256),
    Case("top 100", (2048, 100000), "float32"),
    Case("argsort", (16384, 256), "bfloat16"),
    *[Case(op, (4096, 4096), "float32") for op in ("sort", "sort axis 0", "cumsum axis 0")],
    Case("sort axis 0", (100000, 64), "float32"),
    *[Case("cumsum", shape, "float32") for shape in ((64, VOCABULARY), (16384, 256))],
    Case("unique with inverse and counts", (10**7,), "int64", 10**6),
    *[
        Case(op, (n,), dtype, 2**30 if op == "cumsum" else 2**62)
        for op in ("sort", "argsort", "unique", "top 100", "cumsum")
        for dtype in ("float32", "int64")
        for n in LENGTHS
    ],
]
CUPY_CASES = [
    *[
        Case(op, shape, "float32")
        for shape in ((10**5,), (10**7,), (4096, 1024))
        for op in ("sort", "argsort")
    ],
    Case("sort", (10**8,), "float32"),
]
JAX_CASES = [
    *[Case(op, (n,), "float32") for op, n in (("sort", 10**5), ("sort", 10**7), ("argsort", 10**7))],
    Case("top 50", (64, VOCABULARY), "float32"),
    Case("top 8", (16384, 256), "float32"),
]


class Library(NamedTuple):
    version: str
    cases: list[Case]
    make: Callable[[Case], Any]
    ours: Any
    theirs: Any
    wait: Callable[[Any], Any]
    to_numpy: Callable[[Any], Any]


def torch_library(torch: Any, accy: Any, on_gpu: bool) -> Library | None:
    def make(case: Case) -> Any:
        options = {"dtype": getattr(torch, case.dtype), "device": "cuda" if on_gpu else "cpu"}
        is_float = "float" in case.dtype
        return (
            torch.rand(case.shape, **options)
            if is_float
            else torch.randint(case.greatest, case.shape, **options)
        )

    if on_gpu and not torch.cuda.is_available():
        return None
    wait = torch.cuda.synchronize if on_gpu else torch.cpu.synchronize
    return Library(
        torch.__version__,
        TORCH_CASES,
        make,
        accy.torch,
        torch,
        lambda _: wait(),
        lambda x: x.double().cpu().numpy(),
    )


def cupy_library(cupy: Any, accy: Any, on_gpu: bool) -> Library | None:
    def make(case: Case) -> Any:
        return cupy.random.random(case.shape, case.dtype)

    if not on_gpu or not cupy.cuda.is_available():
        return None
    return Library(
        cupy.__version__,
        CUPY_CASES,
        make,
        accy,
        cupy,
        lambda _: cupy.cuda.Device().synchronize(),
        cupy.asnumpy,
    )


def jax_library(jax: Any, accy: Any, on_gpu: bool) -> Library | None:
    def make(case: Case) -> Any:
        return jax.device_put(np.random.default_rng(1).random(case.shape, np.float32))

    if on_gpu and jax.default_backend() != "gpu":
        return None
    ours, theirs = (
        argparse.Namespace(sort=m.sort, argsort=m.argsort, topk=jax.jit(top_k, static_argnums=1))
        for m, top_k in ((accy.jax, accy.jax.top_k), (jax.numpy, jax.lax.top_k))
    )
    return Library(jax.__version__, JAX_CASES, make, ours, theirs, jax.block_until_ready, np.asarray)


def call_of(module: Any, operation: str, x: Any) -> Callable[[], Any]:
    name, *words = operation.split()
    if name == "top":
        return functools.partial(module.topk, x, int(words[0]))
    if name == "unique":
        return functools.partial(module.unique, x, return_inverse=bool(words), return_counts=bool(words))
    return functools.partial(getattr(module, name), x, 0 if words else -1)


def agreement(library: Library, case: Case, x: Any, results: list[Any]) -> str:
    """Of the values: the rivals leave the indices of ties open."""
    ours, theirs = (library.to_numpy(each[0] if isinstance(each, tuple | list) else each) for each in results)
    if case.operation == "argsort":
        ours, theirs = (
            np.take_along_axis(library.to_numpy(x), each.astype(int), -1) for each in (ours, theirs)
        )
    if np.array_equal(ours, theirs):
        return "same"
    return "close" if "cumsum" in case.operation and np.allclose(ours, theirs, rtol=1e-3) else "DIFFERENT"


def microseconds(work: Callable[[], Any], wait: Callable[[Any], Any], runs: int) -> tuple[float, float]:
    """For a call among others in a row, and for the host's part of a call on an idle GPU."""
    hosts = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        hosts.append(time.perf_counter() - start)
        wait(result)
    start = time.perf_counter()
    for _ in range(runs):
        result = work()
    wait(result)
    return 1e6 * (time.perf_counter() - start) / runs, 1e6 * statistics.median(hosts)


def measure(name: str, library: Library, rehearse: bool) -> Iterator[list[str]]:
    cases = library.cases
    if rehearse:
        small = (
            case._replace(shape=(REHEARSED_ROWS, REHEARSED_LENGTH)[-len(case.shape) :]) for case in cases
        )
        cases = list(dict.fromkeys(small))
    for case in cases:
        x = library.make(case)
        calls = [call_of(module, case.operation, x) for module in (library.ours, library.theirs)]
        verdict = agreement(library, case, x, [call() for call in calls])
        ours, theirs = (microseconds(call, library.wait, 1 if rehearse else 20) for call in calls)
        times = [f"{each:.1f}" for each in (ours[0], theirs[0], ours[1], theirs[1])]
        work = [name, case.operation, " x ".join(map(str, case.shape)), case.dtype]
        yield [*work, *times[:2], f"{theirs[0] / ours[0]:.2f}", *times[2:], verdict]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="small arrays on the CPU")
    args = parser.parse_args()
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    accy = importlib.import_module("accy")
    lines: list[list[str]] = []
    for name, describe in (("torch", torch_library), ("cupy", cupy_library), ("jax", jax_library)):
        try:
            library = describe(importlib.import_module(name), accy, not args.rehearse)
        except ModuleNotFoundError:
            library = None
        print(f"{name} {library.version}" if library else f"{name} is left out: it is missing, or has no GPU")
        lines += measure(name, library, args.rehearse) if library else []
    if not lines:
        return 77
    print("\nMicroseconds for each of 20 calls in a row, and the host's median for one.\n")
    headings = [
        "rival",
        "work",
        "shape",
        "type",
        "accy",
        "rival",
        "speed-up",
        "accy's host",
        "rival's host",
        "values",
    ]
    print(table(headings, lines), end="")
    return any(line[-1] == "DIFFERENT" for line in lines)


if __name__ == "__main__":
    sys.exit(main())
