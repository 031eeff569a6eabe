#!/usr/bin/env python3
"""Counts accy's work on the PTX simulator, as sm_90, beside CUB's.

--check and --record leave out the workloads that prototypes.py holds. ptxas and nvdisasm must be on PATH.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from markdown_table import table

HERE = Path(__file__).resolve().parent
ACCY_RECORD = HERE / "counts_accy.json"
CUB_RECORD = HERE / "counts_cub.json"
MATCH_COST = 20
ALLOWED_GROWTH = 1.05
LARGE = 1 << 22
GATE_ELEMENTS = 1 << 20
# At a quarter of the size, a sort would take the small kernels.


Counts = dict[str, float]
Event = dict[str, Any]


class Row(NamedTuple):
    cub: str = ""  # the case of tests/simulator/cub/baseline.cu that does the same work
    yardstick: str = ""  # the workload that it is held against, where CUB has none
    size: str = ""  # run_once's arguments, where its own size is too slow to simulate
    gate: str = ""  # those for --check
    gate_multiprocessors: int = 132


def large_sort(cub: str, size: str = "--n 2^18") -> Row:
    """On a few multiprocessors, a small input takes the full tiles of a large one."""
    return Row(cub, gate=f"{size} --structure onesweep,hybrid_from=0", gate_multiprocessors=2)


ROWS = {
    "u32": large_sort(f"keys-u32 {LARGE}"),
    "f32": large_sort(f"keys-f32 {LARGE}"),
    "u32-pairs": large_sort(f"pairs-u32 {LARGE}"),
    "u32-argsort": large_sort(f"pairs-u32 {LARGE}"),
    "u64": large_sort(f"keys-u64 {LARGE}"),
    "u64-pairs": large_sort(f"pairs-u64 {LARGE}"),
    "u64-argsort": Row(f"pairs-u64 {LARGE}", gate="--n 2^17"),
    "i64-24bit": large_sort(f"keys-i64-24bit {LARGE}"),
    "f64-normal": large_sort(f"keys-u64 {LARGE}"),
    "short-rows": Row(f"segmented {LARGE} 4096"),
    "long-rows": large_sort(f"segmented {LARGE} 32", "--rows 2"),
    "short-segments": Row(f"segmented {LARGE} 4096"),
    "long-segments": large_sort(f"segmented {LARGE} 32", "--rows 2"),
    "short-rows --n 4097 --rows 64": Row(),
    "short-segments --n 4 --rows 65536": Row(),
    "u32-1e4": Row("keys-u32 10000"),
    "u32-1e5": Row("keys-u32 100000"),
    "topk": Row(f"topk {LARGE} 100"),
    "topk-ascending": Row(f"topk {LARGE} 100"),
    "topk-equal": Row(f"topk {LARGE} 100"),
    "topk-rows": Row(),
    "scan": Row(f"scan {LARGE}"),
    "merge": Row(f"merge {LARGE}", gate="--n 2^18"),
    "comparator": Row(f"merge-sort {LARGE}", gate="--n 2^16"),
    "median": Row(yardstick="f32"),
    "strings": Row(yardstick="u64-argsort", gate="--n 2^15"),
    "long-strings": Row(size="--n 2^14", gate="--n 2^11"),
}
TRAFFIC = ["loads/input", "DRAM/input", "workspace/input"]
RATIOS = ["SASS", "sectors", "wavefronts", "DRAM"]
PLAIN = ["operations", "registers", "spills", "warps", "blocks"]
GATED = [*RATIOS, "operations"]


def block_warps(launch: Event) -> int:
    return (int(math.prod(launch["block"])) + 31) // 32


def resident_blocks(launch: Event) -> int:
    """The blocks of this kernel that one multiprocessor of sm_90 holds."""
    warps = block_warps(launch)
    by_registers = 4 * (16384 // (256 * math.ceil(launch["registers"] / 8))) // warps
    by_shared = 228 * 1024 // (128 * math.ceil(launch["shared_bytes"] / 128) + 1024)
    return int(min(by_registers, by_shared, 64 // warps, 32))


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
        "warps": min((resident_blocks(e) * block_warps(e) for e in passes), default=0),
        "blocks": min((math.prod(e["grid"]) for e in passes), default=0),
    }


def simulate(build: Path, command: list[str], multiprocessors: int = 132) -> tuple[str, list[Event]]:
    """Runs a program on the simulator with its default schedule."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith("PTXSIM_")}
    kept |= {k: os.environ[k] for k in ("PTXSIM_CACHE", "PTXSIM_PROFILE") if k in os.environ}
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder) / "stats.jsonl"
        env = kept | {"LD_LIBRARY_PATH": str(build / "simulator"), "PTXSIM_STATS": str(stats)}
        env["PTXSIM_SMS"] = str(multiprocessors)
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
    gated = args.check or args.record
    command = [str(args.build / "bench" / "run_once"), *name.split(), "--verify"]
    command += ["--most", str(GATE_ELEMENTS), *ROWS[name].gate.split()] if gated else []
    command += [] if gated or args.n else ROWS[name].size.split()
    for option in ("structure", "n", "rows", "k"):
        if getattr(args, option):
            command += [f"--{option}", getattr(args, option)]
    try:
        output, events = simulate(args.build, command, ROWS[name].gate_multiprocessors if gated else 132)
    except subprocess.CalledProcessError:
        return None
    shape = json.loads(output)
    if args.launches:
        print_launches(name, events, shape["elements"])
    counts = summarise(events, shape["elements"])
    totals = (
        counts["loaded"] * shape["elements"],
        counts["DRAM"] * shape["elements"],
        shape["workspace_bytes"],
    )
    return counts | {name: total / shape["input_bytes"] for name, total in zip(TRAFFIC, totals, strict=True)}


def cell(column: str, ours: Counts, theirs: Counts | None) -> str:
    value = ours[column]
    text = f"{value:.3g}" if column not in PLAIN else f"{value:.0f}"
    if column in RATIOS and theirs:
        return f"{text} = {value / theirs[column]:.2f}x"
    return f"{text} vs {theirs[column]:.0f}" if column == "operations" and theirs else text


def count_tables(results: dict[str, Counts]) -> str:
    cub = json.loads(CUB_RECORD.read_text())["counts"]

    def part(columns: list[str], names: list[str]) -> str:
        rows = []
        for name in names:
            other = ROWS[name].yardstick
            title = f"{name} over {other}" if other in results and columns != TRAFFIC else name
            theirs = results.get(other, cub.get(ROWS[name].cub))
            rows.append([title, *(cell(column, results[name], theirs) for column in columns)])
        return table(["workload", *columns], rows) if rows else ""

    streaming = [name for name in results if name.startswith(("topk", "merge", "median", "long-strings"))]
    parts = [part(RATIOS + PLAIN[:3], list(results)), part(TRAFFIC, streaming)]
    return "\n".join(filter(None, parts))


def write_record(path: Path, source: str, counts: dict[str, Counts]) -> None:
    rounded = {n: {k: float(f"{v:.5g}") for k, v in c.items()} for n, c in counts.items()}
    lines = ",\n".join(f"  {json.dumps(n)}: {json.dumps(c)}" for n, c in rounded.items())
    path.write_text(f'{{"source": {json.dumps(source)},\n "counts": {{\n{lines}\n}}}}\n')


def gate_source() -> str:
    version = subprocess.check_output(["ptxas", "--version"], text=True).split("release ")[1].split(",")[0]
    return f"bench/counts.py --record, at up to {GATE_ELEMENTS} elements, with ptxas {version}"


def record_accy(results: dict[str, Counts], keep_others: bool) -> None:
    counts = json.loads(ACCY_RECORD.read_text())["counts"] if keep_others else {}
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
    add("workloads", nargs="*", metavar="WORKLOAD", help="default: " + ", ".join(ROWS))
    add("--build", type=Path, default=HERE.parent / "build", help="accy's build folder")
    add("--jobs", type=int, default=1, help="workloads to run at once")
    add("--launches", action="store_true", help="also print each launch and fill")
    add("--structure", help="force a structure, such as onesweep,items=20")
    for size in ("--n", "--rows", "--k"):
        add(size, help="another size; CUB's counts stay those of the workload's own")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--check", action="store_true", help="fail if a count is 5%% above the recorded one")
    mode("--record", action="store_true", help="record the counts for --check, which uses smaller sizes")
    mode("--record-cub", type=Path, metavar="DIR", help="record CUB's from the baselines' folder")
    args = parser.parse_args()
    for name in set(args.workloads) - set(ROWS):
        parser.error(f"there is no workload {name}; there are: {', '.join(ROWS)}")
    if (args.check or args.record) and (args.structure or args.n or args.rows or args.k):
        parser.error("recorded counts are of the default structure and sizes")
    return args


def main() -> int:
    args = parse_arguments()
    if args.record_cub:
        record_cub(args.record_cub)
        return 0
    held = {json.loads(path.read_text())["run"].split()[0] for path in (HERE / "prototypes").glob("*.json")}
    names = args.workloads or [name for name in ROWS if name not in held or not (args.check or args.record)]
    with ThreadPoolExecutor(args.jobs) as pool:
        counted = zip(names, pool.map(lambda name: count_accy(name, args), names), strict=True)
    results = {name: counts for name, counts in counted if counts}
    failures = [f"{name} failed to run" for name in names if name not in results]
    if args.check or args.record:
        print(table(["workload", *GATED], [[n, *(f"{c[k]:.4g}" for k in GATED)] for n, c in results.items()]))
    else:
        print("Per element, then as a multiple of CUB's or of the workload that is named.\n")
        print(count_tables(results), end="")
    if args.check:
        failures += growths(results)
    elif args.record:
        record_accy(results, bool(args.workloads or failures))
    for failure in failures:
        print(f"counts.py: {failure}", file=sys.stderr)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
