#!/usr/bin/env python3
"""The host's cost of a call from Python, with no GPU. It needs the simulator as the driver.

CPU tensors pass for GPU tensors, and the simulator checks each launch but runs nothing. So the figures have
PyTorch's CPU allocator in place of its CUDA one, and the simulator's launch in place of the driver's.
"""

import importlib
import os
import sys
import timeit
from collections.abc import Callable
from typing import Any

import torch
from markdown_table import table

CALLS = ["sort(x)", "argsort(x)", "topk(x, k)", "cumsum(x, -1)"]
OTHER_CALLS = ["topk(learnt, k)", "sort(x, 0)", "cumsum(x, 0)", "median(x, -1)", "searchsorted(row, x)"]


def best(call: str, modules: list[Any], x: torch.Tensor) -> list[float]:
    """The least of many short timings in turn, in microseconds, which a busy machine disturbs little."""
    names = {
        "x": x,
        "k": min(8, x.size(-1)),
        "learnt": x.clone().requires_grad_(),
        "row": x.flatten().clone(),
    }
    timers = [timeit.Timer(f"m.{call}", globals={"m": module, **names}) for module in modules]
    rounds = [[timer.timeit(20) / 20 * 1e6 for timer in timers] for _ in range(400)]
    return [min(times) for times in zip(*rounds, strict=True)]


def pass_for_gpu_tensors(accy: Any) -> None:
    make: Callable[..., None] = accy._kinds.Torch.__init__

    def on_cpu(kind: Any, gpu: int | None) -> None:
        make(kind, None)
        kind.gpu = 0

    accy._kinds.Torch.__init__ = on_cpu
    torch.Tensor.is_cuda = True
    torch._C._cuda_getCurrentRawStream = (0).__mul__


def main() -> None:
    os.environ["PTXSIM_IDLE"] = "1"
    accy = importlib.import_module("accy")
    if "ptxsim" not in accy.device_name().lower():
        sys.exit("python_host_costs.py: put the simulator's folder in LD_LIBRARY_PATH")
    empty = [best(call, [accy.torch, torch], torch.empty(0)) for call in CALLS]
    pass_for_gpu_tensors(accy)
    x, lines = torch.rand(16, 256, dtype=torch.float64), []  # No choice has been made for this type yet.
    for call, (ours, theirs) in zip(CALLS, empty, strict=True):
        figures = (*best(call, [accy.torch, accy], x), ours, theirs, ours / theirs)
        lines.append([f"`{call}`", *[f"{figure:.1f}" for figure in figures]])
    lines += [[f"`{call}`", f"{best(call, [accy.torch], x)[0]:.1f}", *[""] * 4] for call in OTHER_CALLS]
    headings = ["Microseconds", "`accy.torch`", "`accy`", "Empty, `accy.torch`", "Empty, `torch`", "Ratio"]
    print(table(headings, lines), end="")


if __name__ == "__main__":
    main()
