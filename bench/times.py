#!/usr/bin/env python3
"""Sums up a table of times from tools/gpu-report, and lists every case in which accy is behind."""

import argparse
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import chart
from cases import CURVES, PAIRS, POWERS, VOCABULARY, YARDSTICKS
from markdown_table import table

FRAMEWORKS = {"torch": "PyTorch", "cupy": "CuPy", "jax": "JAX"}
HEADLINE = {
    "sort u32 1 2^28": "sort 2^28 u32",
    "sort u32 1 2^28 payload=pairs": "sort 2^28 u32 pairs",
    "sort u64 1 2^28": "sort 2^28 u64",
    f"sort f32 67108 1000 {PAIRS}": "sort 2^26 f32 pairs in rows of 1000",
    "topk f32 1 2^28 k=100 keys=normal": "top 100 of 2^28 f32",
    "topk f32 1 2^28 k=4096 keys=normal": "top 4096 of 2^28 f32",
    "scan u32 1 2^28": "scan 2^28 u32",
}
FURTHER = {
    "sort u32 1 2^26 keys=few": "sort 2^26 u32 with 100 distinct values",
    "sort u64 1 2^26 keys=few": "sort 2^26 u64 with 100 distinct values",
    "sort f32 1 2^28 keys=normal payload=index64": "sort 2^28 f32 with int64 indices",
    "sort f64 1 2^28 keys=normal": "sort 2^28 normal f64",
    **{f"sort u32 1 2^{e} payload=pairs": f"sort 2^{e} u32 pairs" for e in (13, 18, 20)},
    **{f"sort u64 1 2^{e}": f"sort 2^{e} u64" for e in (13, 17)},
    **{
        f"sort f32 {(1 << 26) // n} {n} {PAIRS}": f"sort 2^26 f32 pairs in rows of {n}" for n in (4097, 16384)
    },
    "topk f32 1 2^24 k=1024 keys=normal": "top 1024 of 2^24 f32",
    f"topk f32 64 {VOCABULARY} k=50 keys=normal": f"top 50 of 64 x {VOCABULARY:,} f32",
    "topk f32 4096 16384 k=2048 keys=normal": "top 2048 of 4096 x 16,384 f32",
    **{f"scan {name} 1 2^28": f"scan 2^28 {name}" for name in ("f32", "u64")},
    "select u32 1 2^28": "select from 2^28 u32",
    "merge u32 2 2^26": "merge 2 x 2^26 u32",
    "comparator u32 1 2^24": "sort 2^24 u32 by a comparator",
}


class Row(NamedTuple):
    case: str
    ours: float
    rival: str
    theirs: float
    result: str

    @property
    def speed_up(self) -> float:
        return self.theirs / self.ours


class Times:
    def __init__(self, path: Path) -> None:
        lines = path.read_text().splitlines()
        notes = [line[2:].partition(": ") for line in lines if line.startswith("# ")]
        self.about = {name: text for name, _, text in notes}
        self.failures = [text for name, _, text in notes if name == "FAILED"]
        cells = [line.split("\t") for line in lines if line.count("\t") == 6][1:]
        self.rows = [Row(c[0], float(c[1]), c[3], float(c[4]), c[6]) for c in cells]
        self.failures += [f"{r.case}: {r.result}" for r in self.rows if r.result in ("WRONG", "DIFFERENT")]
        self.cases = {row.case: row for row in self.rows if row.rival not in FRAMEWORKS}
        self.contests = [row for row in self.cases.values() if row.rival != "none"]
        if not self.cases or not {"card", "CUDA", "commit", "rival"} <= set(self.about):
            raise ValueError(f"{path} is not a table of times from tools/gpu-report")


def paragraph(text: str) -> str:
    return textwrap.fill(text, 120, break_on_hyphens=False) + "\n"


def score(rows: list[Row], rival: str) -> str:
    ahead, behind = sum(r.speed_up > 1 for r in rows), sum(r.speed_up < 0.95 for r in rows)
    return f"ahead of {rival} in {ahead} of {len(rows)} cases, and more than 5% behind in {behind}"


def overview(times: Times, names: dict[str, str]) -> str:
    about = times.about
    text = f"Times in microseconds on one {about['card']} (CUDA {about['CUDA']}), for accy at commit "
    text += f"`{about['commit']}`. It was {score(times.contests, about['rival'])}."
    if "changed since" in about:
        text += f" **These have changed since, and have not been timed again:** {about['changed since']}."
    rows = []
    for case, name in names.items():
        row = times.cases.get(case)
        cells = [f"{row.ours:.0f}"] if row else ["not timed"]
        cells += [f"{row.theirs:.0f}", f"{row.speed_up:.2f}"] if row and row.rival != "none" else ["", ""]
        rows.append([name, *cells])
    return f"{paragraph(text)}\n{table(['Work', 'accy', 'CUB', 'Speed-up'], rows)}"


def yardsticks(times: Times) -> str:
    rows = []
    for pair in YARDSTICKS.items():
        found = [times.cases[case].ours for case in pair if case in times.cases]
        ratio = f"{found[0]:.0f} / {found[1]:.0f} = {found[0] / found[1]:.2f}" if found[1:] else "not timed"
        rows.append([f"`{pair[0]}`", f"`{pair[1]}`", ratio])
    return table(["Case that CUB lacks", "Against accy's", "Time over its time"], rows)


def behind(times: Times) -> str:
    """One line for the cases that differ only in their sizes."""
    groups: dict[str, list[str]] = {}
    for row in (row for row in times.contests if row.speed_up < 1):
        operation, name, rows, n, *options = row.case.split()
        sizes = [n if rows == "1" else f"{rows} x {n}", *(word for word in options if word.startswith("k="))]
        work = " ".join([operation, name, *(word for word in options if word not in sizes)])
        groups.setdefault(f"`{work}`", []).append(f"{' '.join(sizes)}: {row.speed_up:.2f}")
    lines = [f"- {work}: {'; '.join(sizes)}" for work, sizes in groups.items()]
    return listing(f"Every case in which accy was behind {times.about['rival']}, with its speed-up:", lines)


def frameworks(times: Times) -> str:
    parts = []
    for rival, name in FRAMEWORKS.items():
        rows = [row for row in times.rows if row.rival == rival]
        release = f"{name} {times.about.get(rival, '')}".strip()
        slower = ", ".join(f"`{row.case}` {row.speed_up:.2f}" for row in rows if row.speed_up < 1)
        if rows:
            best = max(rows, key=lambda row: row.speed_up)
            text = f"- accy was {score(rows, release)}. Its best was `{best.case}`, at {best.speed_up:.1f}."
            parts.append(text + (f" Behind: {slower}." if slower else ""))
    return listing("From Python, with the host's cost of each call:", parts)


def listing(title: str, items: list[str]) -> str:
    lines = [textwrap.fill(item, 120, subsequent_indent="  ", break_on_hyphens=False) for item in items]
    return "\n".join([title, "", *(lines or ["- none"]), ""])


def summary(times: Times) -> str:
    failures = [listing("**These failed:**", [f"- {each}" for each in times.failures])] * bool(times.failures)
    parts = [overview(times, HEADLINE | FURTHER), yardsticks(times), behind(times), frameworks(times)]
    return "\n".join(failures + parts)


def throughput(times: Times) -> str:
    curves: dict[str, dict[str, chart.Curve]] = {}
    for name, pattern in CURVES.items():
        for power in POWERS:
            row = times.cases.get(pattern.format(f"2^{power}"))
            for library, microseconds in (("accy", row.ours), ("CUB", row.theirs)) if row else ():
                if microseconds:
                    curves.setdefault(name, {}).setdefault(library, {})[power] = 2**power / microseconds / 1e3
    about = times.about
    return chart.draw(f"Sorts on one {about['card']}: accy at {about['commit']}, {about['rival']}", curves)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, metavar="TIMES.tsv")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="also draw throughput against n")
    args = parser.parse_args()
    try:
        times = Times(args.table)
        print(summary(times), end="")
        if args.chart:
            args.chart.write_text(throughput(times))
    except (OSError, ValueError) as cause:
        sys.exit(f"times.py: {cause}")
    return not times.failures


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
