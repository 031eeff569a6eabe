#!/usr/bin/env python3
"""Times accy.topk beside torch.topk on the same tensors, as a Python program sees them."""

import argparse
import importlib
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from markdown_table import table

SHAPES = [(1, 1 << 22, 100), (1, 1 << 28, 100), (32, 151936, 50), (2048, 151936, 50), (16384, 256, 8)]


def median_seconds(work: Callable[[], Any], wait: Callable[[], None], runs: int) -> float:
    """The first half of the runs warm up."""
    samples = []
    for _ in range(2 * runs):
        wait()
        start = time.perf_counter()
        work()
        wait()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples[runs:])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="small tensors on the CPU")
    args = parser.parse_args()
    try:
        accy, torch = map(importlib.import_module, ("accy", "torch"))
    except ImportError as cause:
        print(f"skipped: {cause}")
        return 77
    if not args.rehearse and not torch.cuda.is_available():
        print("skipped: PyTorch sees no GPU")
        return 77
    place, runs = (torch.cpu, 1) if args.rehearse else (torch.cuda, 15)
    lines = []
    for rows, n, k in [(2, 1000, 8)] if args.rehearse else SHAPES:
        keys = torch.rand(rows, n, device="cpu" if args.rehearse else "cuda")
        values, indices = accy.topk(keys, k)
        if not torch.equal(values, torch.topk(keys, k).values) or not torch.equal(
            keys.gather(1, indices), values
        ):
            sys.exit(f"topk_torch.py: the top {k} of {rows} x {n} differ")
        ours, theirs = (
            median_seconds(partial(m.topk, keys, k), place.synchronize, runs) for m in (accy, torch)
        )
        lines.append(
            [f"{rows} x {n}", str(k), f"{1e6 * ours:.1f}", f"{1e6 * theirs:.1f}", f"{theirs / ours:.2f}"]
        )
    print(f"PyTorch {torch.__version__}. Median wall times in microseconds, with the wait for the result.\n")
    print(table(["f32 keys", "k", "accy.topk", "torch.topk", "speed-up"], lines), end="")
    return 0


if __name__ == "__main__":
    sys.exit(main())
