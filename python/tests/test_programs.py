"""Whole programs: the examples, the benchmarks, three Gloo ranks, and what of on_gpu.py needs no GPU."""

import runpy
import sys
from pathlib import Path

import on_gpu
import pytest

TOP = Path(__file__).parents[2]
TestTorchArrays, TestJaxArrays = on_gpu.Torch, on_gpu.Jax


@pytest.fixture
def run(monkeypatch, capsys):
    def script(path, *arguments):
        monkeypatch.setattr(sys, "argv", [path, *arguments])
        monkeypatch.syspath_prepend((TOP / path).parent)
        assert not runpy.run_path(str(TOP / path))["main"]()
        return capsys.readouterr().out

    return script


def test_sampling(run):
    assert "the same tokens as PyTorch" in run("examples/python/sampling.py", "aot_eager")


def test_routing(run):
    first, *_, last = (float(line.split()[-1]) for line in run("examples/python/routing.py").splitlines())
    assert last < first / 2


def test_the_benchmark(run):
    lines = run("bench/frameworks.py", "--rehearse").splitlines()
    assert {line.split()[1] for line in lines if "same" in line or "close" in line} == {"torch", "jax"}


def test_three_gloo_ranks():
    on_gpu.torchrun(3, "gloo")
