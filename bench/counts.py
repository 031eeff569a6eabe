#!/usr/bin/env python3
"""Counts accy's work on the PTX simulator, as sm_90, beside CUB's and the targets.

ptxas and nvdisasm must be on PATH.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markdown_table import replace_section, table

HERE = Path(__file__).resolve().parent
ACCY_RECORD = HERE / "counts_accy.json"
CUB_RECORD = HERE / "counts_cub.json"
MATCH_COST = 20
ALLOWED_GROWTH = 1.05
LARGE = 1 << 22
# The least size at which sorts take the kernels that they take at LARGE, and a quarter of the work.
GATE_ELEMENTS = 1 << 20

Counts = dict[str, float]
Event = dict[str, Any]


@dataclass(frozen=True)
class Row:
    """A workload, the simulator's CUB case that it is held against, and its targets."""

    cub: str
    targets: Counts


def sort_row(cub: str, sass: float, sectors: float, **others: float) -> Row:
    return Row(cub, {"SASS": sass, "sectors": sectors, "warps": 24, "spills": 16, **others})


TOP_K = {"SASS/key": 0.5, "loads/input": 1.2, "workspace/input": 0.125}
ROWS = {
    "u32": sort_row(f"keys-u32 {LARGE}", 0.60, 1.05, wavefronts=1.0, DRAM=1.05, operations=8),
    "f32": sort_row(f"keys-f32 {LARGE}", 0.85, 1.05, wavefronts=1.0),
    "u32-pairs": sort_row(f"pairs-u32 {LARGE}", 0.85, 1.05, wavefronts=1.0, DRAM=1.05),
    "u32-argsort": sort_row(f"pairs-u32 {LARGE}", 0.85, 0.95),
    "u64": sort_row(f"keys-u64 {LARGE}", 0.50, 0.50),
    "u64-pairs": sort_row(f"pairs-u64 {LARGE}", 0.50, 0.50),
    "i64-24bit": sort_row(f"keys-i64-24bit {LARGE}", 0.80, 0.50),
    "f64-normal": sort_row(f"keys-u64 {LARGE}", 1.05, 1.05),
    "short-rows": sort_row(f"segmented {LARGE} 4096", 0.20, 1.05),
    "long-rows": sort_row(f"segmented {LARGE} 32", 0.85, 1.05, blocks=132),
    "short-segments": Row(f"segmented {LARGE} 4096", {"warps": 24, "spills": 16}),
    "long-segments": Row(f"segmented {LARGE} 32", {"warps": 24, "spills": 16}),
    "u32-1e4": Row("keys-u32 10000", {"operations": 2}),
    "u32-1e5": Row("keys-u32 100000", {"operations": 2}),
    "topk": Row(f"topk {LARGE} 100", TOP_K),
    "topk-ascending": Row(f"topk {LARGE} 100", TOP_K),
    "topk-equal": Row(f"topk {LARGE} 100", TOP_K),
    "topk-rows": Row("", {"loads/input": 1.2, "workspace/input": 0.125}),
    "scan": Row(f"scan {LARGE}", {"SASS": 1.1, "DRAM": 1.05}),
}
RATIOS = ["SASS", "sectors", "wavefronts", "DRAM"]
PLAIN = ["operations", "registers", "spills", "warps", "blocks"]
AT_LEAST = {"warps", "blocks"}
GATED = [*RATIOS, "operations"]


def resident_warps(launch: Event) -> int:
    """The warps of this kernel that one multiprocessor of sm_90 holds."""
    warps = math.ceil(math.prod(launch["block"]) / 32)
    by_registers = 4 * (16384 // (256 * math.ceil(launch["registers"] / 8))) // warps
    by_shared = 228 * 1024 // (128 * math.ceil(launch["shared_bytes"] / 128) + 1024)
    return int(warps * min(by_registers, by_shared, 64 // warps, 32))


def instructions(launch: Event) -> int:
    return int(launch["sass_warp_instructions"] + (MATCH_COST - 1) * launch["match"])


def read_events(path: Path) -> list[Event]:
    """The work on the device, without the copies to and from the host."""
    events = [json.loads(line) for line in path.read_text().splitlines()]
    return [e for e in events if e.get("direction", "D") in ("D", "DtoD")]


def summarise(events: list[Event], elements: int) -> Counts:
    launches = [e for e in events if e["kind"] == "launch"]
    if not all("sass_warp_instructions" in e for e in launches):
        sys.exit("counts.py: the simulator counts SASS only with ptxas and nvdisasm on PATH")
    busiest = max(map(instructions, launches), default=0)
    passes = [e for e in launches if 2 * instructions(e) >= busiest]
    moved = sum(e["bytes"] * (2 if e["kind"] == "memcpy" else 1) for e in events if "bytes" in e)

    def per_element(*fields: str) -> float:
        return float(sum(e[field] for e in launches for field in fields) / elements)

    return {
        "SASS": sum(map(instructions, launches)) / elements,
        "sectors": per_element("global_load_sectors", "global_store_sectors"),
        "wavefronts": per_element("shared_wavefronts"),
        "DRAM": 32 * per_element("distinct_sectors_read", "distinct_sectors_written") + moved / elements,
        "loaded": 32 * per_element("global_load_sectors"),
        "operations": len(events),
        "registers": max((e["registers"] for e in passes), default=0),
        "spills": max((e["spill_store_bytes"] for e in launches), default=0),
        "warps": min(map(resident_warps, passes), default=0),
        "blocks": min((math.prod(e["grid"]) for e in passes), default=0),
    }


def simulate(build: Path, command: list[str]) -> tuple[str, list[Event]]:
    """Runs a program on the simulator with its default schedule."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith("PTXSIM_")}
    kept |= {k: os.environ[k] for k in ("PTXSIM_CACHE", "PTXSIM_PROFILE") if k in os.environ}
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder) / "stats.jsonl"
        env = kept | {"LD_LIBRARY_PATH": str(build / "simulator"), "PTXSIM_STATS": str(stats)}
        done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True)
        return done.stdout, read_events(stats)


def print_launches(name: str, events: list[Event], elements: int) -> None:
    columns = [*RATIOS, *PLAIN[1:]]
    rows = [
        [str(e.get("kernel", e["kind"])).removeprefix("accy_kernel_")]
        + [f"{summarise([e], elements)[column]:.4g}" for column in columns]
        for e in events
    ]
    print(table([f"{name}, per element", *columns], rows), flush=True)


def count_accy(name: str, args: argparse.Namespace) -> Counts | None:
    command = [str(args.build / "bench" / "run_once"), name, "--verify"]
    for option in ("structure", "n", "rows", "k"):
        if getattr(args, option):
            command += [f"--{option}", getattr(args, option)]
    if args.check or args.record:
        command += ["--most", str(GATE_ELEMENTS)]
    try:
        output, events = simulate(args.build, command)
    except subprocess.CalledProcessError:
        return None
    shape = json.loads(output)
    if args.launches:
        print_launches(name, events, shape["elements"])
    counts = summarise(events, shape["elements"])
    return counts | {
        "SASS/key": counts["SASS"],
        "loads/input": counts["loaded"] / shape["key_bytes"],
        "workspace/input": shape["workspace_bytes"] / (shape["elements"] * shape["key_bytes"]),
    }


def cell(row: Row, column: str, ours: Counts, theirs: Counts | None) -> str:
    value = ours[column]
    text = f"{value:.3g}" if column not in PLAIN else f"{value:.0f}"
    if column in RATIOS and theirs:
        value /= theirs[column]
        text += f" = {value:.2f}x"
    elif column == "operations" and theirs:
        text += f" vs {theirs[column]:.0f}"
    if column not in row.targets:
        return text
    target = row.targets[column]
    met = value >= target if column in AT_LEAST else value <= target
    return f"{text} ({target:g})" if met else f"**{text} ({target:g}: missed)**"


def count_tables(results: dict[str, Counts]) -> str:
    cub = json.loads(CUB_RECORD.read_text())["counts"]

    def part(columns: list[str], names: list[str]) -> str:
        rows = [[n] + [cell(ROWS[n], c, results[n], cub.get(ROWS[n].cub)) for c in columns] for n in names]
        return table(["workload", *columns], rows) if rows else ""

    selections = [name for name in results if "loads/input" in ROWS[name].targets]
    parts = [part(RATIOS, list(results)), part(PLAIN, list(results)), part(list(TOP_K), selections)]
    return "\n".join(filter(None, parts))


def write_record(path: Path, source: str, counts: dict[str, Counts]) -> None:
    rounded = {n: {k: float(f"{v:.5g}") for k, v in c.items()} for n, c in counts.items()}
    lines = ",\n".join(f"  {json.dumps(n)}: {json.dumps(c)}" for n, c in rounded.items())
    path.write_text(f'{{"source": {json.dumps(source)},\n "counts": {{\n{lines}\n}}}}\n')


def gate_source() -> str:
    version = subprocess.check_output(["ptxas", "--version"], text=True).split("release ")[1].split(",")[0]
    return f"bench/counts.py --record, at up to {GATE_ELEMENTS} elements, with ptxas {version}"


def record_accy(results: dict[str, Counts]) -> None:
    counts = json.loads(ACCY_RECORD.read_text())["counts"] if ACCY_RECORD.exists() else {}
    counts |= {name: {k: c[k] for k in GATED} for name, c in results.items()}
    write_record(ACCY_RECORD, gate_source(), {name: counts[name] for name in ROWS if name in counts})


def record_cub(folder: Path) -> None:
    counts = json.loads(CUB_RECORD.read_text())["counts"]
    for case in sorted({row.cub for row in ROWS.values()} - {""}):
        path = folder / f"{case.replace(' ', '_')}.jsonl"
        if path.exists():
            counts[case] = summarise(read_events(path), int(case.split()[1]))
    source = "bench/counts.py --record-cub, from tests/simulator/cub/baselines, as sm_90"
    write_record(CUB_RECORD, source, counts)


def growths(results: dict[str, Counts]) -> list[str]:
    record = json.loads(ACCY_RECORD.read_text())
    recorded, columns = record["counts"], GATED
    if record["source"] != gate_source():
        print(f"skipped: the SASS counts, which are from {record['source']}")
        columns = [column for column in GATED if column != "SASS"]
    found = [f"{name} has no recorded counts" for name in results if name not in recorded]
    found += [
        f"{name}: {column} grew from {recorded[name][column]:g} to {results[name][column]:.5g}"
        for name in results
        for column in columns
        if name in recorded and results[name][column] > ALLOWED_GROWTH * recorded[name][column]
    ]
    return [*found, "if that is meant, run bench/counts.py --record"] if found else []


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help="default: " + " ".join(ROWS))
    add("--build", type=Path, default=HERE.parent / "build", help="accy's build folder")
    add("--jobs", type=int, default=1, help="workloads to run at once")
    add("--launches", action="store_true", help="also print each launch and fill")
    add("--structure", help="force a structure, such as onesweep,items=20")
    for size in ("--n", "--rows", "--k"):
        add(size, help="another size; CUB's counts stay those of the workload's own")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--check", action="store_true", help="fail if a count is 5%% above the recorded one")
    mode("--record", action="store_true", help="record the counts for --check, which uses smaller sizes")
    mode("--docs", action="store_true", help="also put the tables into docs/performance.md")
    mode("--record-cub", type=Path, metavar="DIR", help="record CUB's from the baselines' folder")
    args = parser.parse_args()
    for name in set(args.workloads) - set(ROWS):
        parser.error(f"there is no workload {name}; there are: {' '.join(ROWS)}")
    if args.docs and args.workloads:
        parser.error("--docs counts every workload")
    if (args.check or args.record or args.docs) and (args.structure or args.n or args.rows or args.k):
        parser.error("recorded counts are of the default structure and sizes")
    return args


def main() -> int:
    args = parse_arguments()
    if args.record_cub:
        record_cub(args.record_cub)
        return 0
    names = args.workloads or list(ROWS)
    with ThreadPoolExecutor(args.jobs) as pool:
        counted = zip(names, pool.map(lambda name: count_accy(name, args), names), strict=True)
    results = {name: counts for name, counts in counted if counts}
    failures = [f"{name} failed to run" for name in names if name not in results]
    if args.check or args.record:
        print(table(["workload", *GATED], [[n, *(f"{c[k]:.4g}" for k in GATED)] for n, c in results.items()]))
    else:
        print("Per element, then as a multiple of CUB's. Targets are in brackets.\n")
        print(count_tables(results))
    if args.check:
        failures += growths(results)
    elif args.record:
        record_accy(results)
    elif args.docs and not failures:
        replace_section(HERE.parent / "docs" / "performance.md", "counts", count_tables(results))
    for failure in failures:
        print(f"counts.py: {failure}", file=sys.stderr)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
