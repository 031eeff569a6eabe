#!/usr/bin/env python3
"""Writes the generated parts of README.md and docs/performance.md.

    times    the tables and the chart, from bench/times.tsv. It takes no time, and needs no build
    counts   against CUB and the prototypes, on the simulator. ptxas and nvdisasm must be on PATH
    startup  the host's times, which want an idle machine
    check    writes nothing, and fails unless the pages show bench/times.tsv

With none named, it does the first three.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

import times
from markdown_table import with_section

HERE = Path(__file__).resolve().parent
README, PAGE, CHART = (
    HERE.parent / name for name in ("README.md", "docs/performance.md", "docs/throughput.svg")
)
# Each part's sections of the page, and the script that prints each.
MEASURED = {
    "counts": {"counts": "counts.py --jobs 2", "prototypes": "prototypes.py check"},
    "startup": {"startup": "startup.py --host"},
}


def with_times() -> dict[Path, str]:
    table = times.Times(HERE / "times.tsv")
    if not re.fullmatch(r"[0-9a-f]{7,40}", table.about["commit"]):
        sys.exit(f"pages.py: the times must be of a commit, and theirs is '{table.about['commit']}'")
    return {
        README: with_section(README.read_text(), "times", times.overview(table, times.HEADLINE)),
        PAGE: with_section(PAGE.read_text(), "times", times.summary(table)),
        CHART: times.throughput(table),
    }


def output_of(script: str, build: Path) -> str:
    name, *arguments = script.split()
    command = [sys.executable, "-B", str(HERE / name), *arguments, "--build", str(build)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}pages.py: bench/{script} failed")
    return done.stdout.strip() + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", help="accy's build folder")
    parser.add_argument("--record", action="store_true", help="also accept the counts, as counts.py --record")
    args = parser.parse_args()
    for part in set(args.parts) - {"times", "check", *MEASURED}:
        parser.error(f"there is no part {part}")
    if args.record:
        print(output_of("counts.py --record --jobs 2", args.build))
    for part in args.parts or ["times", *MEASURED]:
        for section, script in MEASURED.get(part, {}).items():
            text = output_of(script, args.build)
            PAGE.write_text(with_section(PAGE.read_text(), section, text))
        for path, text in ({} if part in MEASURED else with_times()).items():
            if part == "times":
                path.write_text(text)
            elif path.read_text() != text:
                sys.exit(f"pages.py: {path.name} does not show bench/times.tsv: run bench/pages.py times")


if __name__ == "__main__":
    main()
