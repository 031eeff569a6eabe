#!/usr/bin/env python3
"""Holds accy's kernels against prototypes that were timed on an H100, on the simulator as sm_90.

Each file of bench/prototypes has a prototype's counts, and the arguments with which bench/run_once does the
same work. accy must have the same tile, as many blocks on a multiprocessor, no more stream operations, no
spills, and at most 1.15 times the SASS and 1.03 times the sectors. A file's "allowed" replaces a limit, with
a reason: {"operations": [4, "the fallback's two launches"]}. ptxas and nvdisasm must be on PATH.
"""

import argparse
import json
import math
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from counts import HERE, Event, instructions, read_events, resident_blocks, simulate, summarise
from markdown_table import table

FOLDER = HERE / "prototypes"
FACTORS = {"threads": 1, "tile": 1, "blocks": 1, "operations": 1, "spills": 0, "SASS": 1.15, "sectors": 1.03}
EQUAL, AT_LEAST = {"threads", "tile"}, {"blocks"}


def measure(events: list[Event]) -> dict[str, int]:
    """The shape is that of the busiest launch. Only accy's kernels have their tile in their name."""
    totals = summarise(events, 1)
    busiest = max((e for e in events if e["kind"] == "launch"), key=instructions)
    shape = re.search(r"_(\d+)x(\d+)_", busiest["kernel"])
    return {
        "threads": math.prod(busiest["block"]),
        "tile": int(shape[1]) * int(shape[2]) if shape else 0,
        "blocks": resident_blocks(busiest),
    } | {column: round(totals[column]) for column in ("operations", "spills", "SASS", "sectors")}


def meets(column: str, value: int, limit: float) -> bool:
    return value == limit if column in EQUAL else value >= limit if column in AT_LEAST else value <= limit


def compare(row: Any, ours: dict[str, int]) -> tuple[list[str], list[str]]:
    """Gives the table's cells, and the limits that are missed."""
    cells, missed = [], []
    for column, factor in FACTORS.items():
        value, theirs = ours[column], row["counts"].get(column)
        is_ratio, allowed = factor > 1, row.get("allowed", {}).get(column)
        if theirs is None:
            cells.append("")
            continue
        limit = allowed[0] * (theirs if is_ratio else 1) if allowed else factor * theirs
        text = f"{value / theirs:.3f}x" if is_ratio else f"{value} vs {theirs}"
        cells.append(text + (f" (allowed {allowed[0]})" if allowed else ""))
        if not meets(column, value, limit):
            missed.append(f"{column} is {value}, and the limit is {limit:.0f}")
    return cells, missed


def check(args: argparse.Namespace) -> bool:
    lines, failures = [], []
    for name in args.rows or sorted(path.stem for path in FOLDER.glob("*.json")):
        row = json.loads((FOLDER / f"{name}.json").read_text())
        command = [str(args.build / "bench" / "run_once"), "--verify", *row["run"].split()]
        try:
            _, events = simulate(args.build, command, row["multiprocessors"])
        except subprocess.CalledProcessError:
            failures.append(f"{name} failed to run")
            continue
        if args.launches:
            print_launches(name, events)
        cells, missed = compare(row, measure(events))
        lines.append([name, *cells])
        failures += [f"{name}: {text}" for text in missed]
    print(table(["accy vs prototype", *FACTORS], lines))
    for failure in failures:
        print(f"prototypes.py: {failure}", file=sys.stderr)
    return not failures


def print_launches(name: str, events: list[Event]) -> None:
    launches = [e for e in events if e["kind"] == "launch"]
    lines = [[e["kernel"][-60:], *map(str, measure([e]).values()), str(e["registers"])] for e in launches]
    print(table([name, *FACTORS, "registers"], lines))


def record(args: argparse.Namespace) -> bool:
    events = read_events(args.stats)
    if not args.events:
        for number, event in enumerate(events):
            print(number, event.get("kernel", event["kind"]), event.get("grid", event.get("bytes")))
        sys.exit("prototypes.py: say with --events which of these make up one run")
    chosen = []
    for part in args.events.split(","):
        first, _, last = part.partition("-")
        chosen += events[int(first) : int(last or first) + 1]
    counts = measure(chosen) | {"tile": args.tile}
    row = {"prototype": args.about, "run": args.run, "multiprocessors": args.multiprocessors}
    row["counts"] = {column: value for column, value in counts.items() if value is not None}
    (FOLDER / f"{args.row}.json").write_text(json.dumps(row, indent=2) + "\n")
    return True


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    checking = commands.add_parser("check", help="count accy, and fail if it misses a limit")
    checking.set_defaults(command=check)
    checking.add_argument("rows", nargs="*", metavar="ROW", help="default: all")
    checking.add_argument("--build", type=Path, default=HERE.parent / "build", help="accy's build folder")
    checking.add_argument("--launches", action="store_true", help="also print each launch")
    recording = commands.add_parser("record", help="record a prototype's counts")
    recording.set_defaults(command=record)
    add = recording.add_argument
    add("row", metavar="ROW", help="the name of its file")
    add("stats", type=Path, metavar="STATS", help="what the simulator wrote to PTXSIM_STATS")
    add("--events", help="those of one run, as in 3,5-9; without it, they are listed")
    add("--about", required=True, help="the prototype, its variant and its input")
    add("--run", required=True, help="bench/run_once's arguments for the same work")
    add("--tile", type=int, help="the elements in a tile of the busiest kernel, if it has tiles")
    add("--multiprocessors", type=int, default=132, help="PTXSIM_SMS, for the prototype and for accy")
    args = parser.parse_args()
    return bool(args.command(args))


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
