#!/usr/bin/env python3
"""Holds the compaction of examples/kernel/compact.c against accy's select, on the simulator as sm_90.

It may take at most 1.2 times the SASS. ptxas and nvdisasm must be on PATH.
"""

import argparse
import sys
from pathlib import Path

from counts import HERE, simulate, summarise

LIMIT = 1.2


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", help="accy's build folder")
    build = parser.parse_args().build
    example, select = (
        summarise(simulate(build, [str(build / program)])[1], 1)["SASS"]
        for program in ("examples/kernel/compact", "bench/select_odd")
    )
    print(f"SASS: the example {example:.0f}, accy's select {select:.0f}: {example / select:.2f}x ({LIMIT})")
    return example <= LIMIT * select


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
