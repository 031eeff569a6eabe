#!/usr/bin/env python3
"""Times what comes before a first large sort: building its PTX, compiling it, and a process's whole start.

The first two need no GPU. Rows that need ptxas, nvcc or a GPU are left out without them.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from markdown_table import table

HERE = Path(__file__).resolve().parent
ARCH = "-arch=sm_90"


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:.1f}"


def cpu_seconds(commands: list[list[str]]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    for command in commands:
        subprocess.run(command, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def text_row(name: str, folder: Path, emitting: str, runs: int) -> list[str]:
    files = sorted(folder.glob("*.ptx"))
    text = "".join(file.read_text() for file in files)
    compiling = "no ptxas"
    if shutil.which("ptxas"):
        commands = [["ptxas", ARCH, str(file), "-o", str(file.with_suffix(".cubin"))] for file in files]
        compiling = milliseconds(min(cpu_seconds(commands) for _ in range(runs)))
    return [name, str(text.count(".entry")), f"{len(text) / 1024:.0f}", emitting, compiling]


def host_costs(build: Path, runs: int, *arguments: str) -> dict[str, float]:
    results = [
        json.loads(subprocess.check_output([build / "bench" / "host_costs", *arguments])) for _ in range(runs)
    ]
    return {name: min(result[name] for result in results) for name in results[0]}


def text_table(build: Path, runs: int) -> str:
    rows = []
    for name, flags in [("accy, one run", []), ("accy, prepared for every size up to it", ["--prepare"])]:
        with tempfile.TemporaryDirectory() as folder:
            costs = host_costs(build, runs, "u32", "--ptx", folder, *flags)
            rows.append(text_row(name, Path(folder), milliseconds(costs["first_seconds"]), runs))
    if shutil.which("nvcc"):
        with tempfile.TemporaryDirectory() as folder:
            source = str(HERE / "cub" / "first_result.cu")
            seconds = cpu_seconds([["nvcc", "-std=c++17", ARCH, "-ptx", source, "-o", f"{folder}/cub.ptx"]])
            rows.append(text_row("CUB, by nvcc, for every size", Path(folder), milliseconds(seconds), runs))
    return table(["2^22 u32 keys", "kernels", "KiB of PTX", "making it, CPU ms", "ptxas, CPU ms"], rows)


def launch_table(build: Path, runs: int) -> str:
    rows = []
    for name in ("u32", "u32-1e4", "short-rows", "topk", "scan"):
        costs = host_costs(build, runs, name)
        run, operations = 1e6 * costs["seconds_per_run"], costs["operations"]
        rows.append([name, str(operations), f"{run:.2f}", f"{run / operations:.2f}"])
    return table(["a prepared run", "stream operations", "CPU us outside the driver", "for each"], rows)


def wall_seconds(program: Path, cache: str) -> float:
    start = time.perf_counter()
    subprocess.run([program], env=os.environ | {"CUDA_CACHE_PATH": cache}, check=True)
    return time.perf_counter() - start


def start_row(name: str, program: Path, runs: int) -> list[str]:
    empty, warm = [], []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as cache:
            empty.append(wall_seconds(program, cache))
            warm.append(wall_seconds(program, cache))
    return [name, milliseconds(min(empty)), milliseconds(min(warm))]


def start_table(build: Path, runs: int) -> str:
    devices = subprocess.check_output([build / "tools" / "accy" / "accy", "devices"], text=True)
    if "cuda:0" not in devices:
        return "skipped: the time to a first result, for want of a GPU\n"
    programs = {"accy": build / "bench" / "first_result", "CUB": build / "bench" / "cub" / "first_result"}
    rows = [start_row(name, program, runs) for name, program in programs.items() if program.exists()]
    return table(["a process that sorts 2^20 keys", "ms, driver's cache empty", "ms, warm"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", help="accy's build folder")
    parser.add_argument("--runs", type=int, default=5, help="take the least time of this many runs")
    parser.add_argument("--host", action="store_true", help="leave out what needs a GPU")
    args = parser.parse_args()
    if not args.host:
        print(start_table(args.build, args.runs), flush=True)
    print(f"{text_table(args.build, args.runs)}\n{launch_table(args.build, args.runs)}", end="")


if __name__ == "__main__":
    main()
