#!/usr/bin/env python3
"""Prints the cases for bench/duel: the sizes, shapes and kinds of keys that users bring.

A case is OPERATION TYPE ROWS N, where a size may be 2^E, and then any of:

    k=K         of a top-k, which takes the largest, with their indices
    keys=       uniform (floats in (-1000, 1000)), normal, zipf, few (100 values), equal, ascending, 20bit,
                and3 (the AND of three random words) or runs (of about four)
    payload=    pairs (u32 values), index32 (only indices) or index64 (keys and int64 indices)
    layout=     segments (of equal length), ragged (log-normal) or onebig (one has nine tenths)
    prefix=     the bytes that strings share, before 8 to 16 random letters
    structure=  as accy_problem has it

The operations are sort, comparator (a sort by one), merge (of two rows), topk, median, scan, reduce, select
and unique.
"""

import argparse
import re
from collections.abc import Iterator

VOCABULARY = 151936
PAIRS = "keys=normal payload=pairs"
CURVES = {
    "u32": "sort u32 1 {}",
    "u32 pairs": "sort u32 1 {} payload=pairs",
    "f32, int64 indices": "sort f32 1 {} keys=normal payload=index64",
    "u64": "sort u64 1 {}",
}
POWERS = (8, 10, 12, 13, 14, 16, 17, 18, 19, 20, 21, 22, 24, 26, 28)
# What CUB cannot do is held against other work of accy's.
YARDSTICKS = {
    "median f32 1 2^26": "sort f32 1 2^26",
    "sort string 1 2^22 payload=index32": "sort u64 1 2^22 payload=index32",
    "sort string 1 2^18 payload=index32 prefix=1024": "sort string 1 2^18 payload=index32",
}


def flat_sorts() -> Iterator[str]:
    yield from (curve.format(f"2^{power}") for curve in CURVES.values() for power in POWERS)
    kinds = ["u8", "u16", "u16 payload=pairs", "f32", "f32 keys=normal", "f32 keys=few", f"f32 {PAIRS}"]
    kinds += ["u32 payload=index32", "u64 payload=pairs", "u64 payload=index64", "f64", "f64 keys=normal"]
    for power in (20, 24, 28):
        for name, *options in map(str.split, kinds):
            yield " ".join([f"sort {name} 1 2^{power}", *options])
    for keys in ("zipf", "few", "equal", "ascending", "20bit", "and3", "normal"):
        for rest in ("u32 1 2^26", "u32 1 2^26 payload=pairs", "u64 1 2^26"):
            yield f"sort {rest} keys={keys}"


def rows_of(n: int) -> str:
    return f"{(1 << 26) // n} {n}"


def row_sorts() -> Iterator[str]:
    lengths = (4, 16, 32, 100, 128, 256, 512, 1000, 1025, 2048, 4096, 4097, 8192, 16384, 32768)
    yield from (f"sort f32 {rows_of(n)} {PAIRS}" for n in (*lengths, VOCABULARY, 1 << 20))
    yield from (f"sort f32 8 {n} {PAIRS}" for n in (1024, 4096, 32768, VOCABULARY))
    yield f"sort f32 64 {VOCABULARY} {PAIRS}"
    yield from (f"sort f32 {rows_of(n)} keys=few payload=pairs" for n in (256, 1024, 4096))
    for n in (4, 32, 256, 2048, 16384):
        yield from (f"sort f32 {rows_of(n)} {PAIRS} layout={layout}" for layout in ("segments", "ragged"))
    yield f"sort f32 100 100 {PAIRS} layout=ragged"
    yield f"sort f32 1024 16384 {PAIRS} layout=onebig"


def selections() -> Iterator[str]:
    for power in (16, 20, 24, 28):
        ks = [k for k in (10, 100, 1024, 2048, 4096, 65536) if k < 1 << power]
        yield from (f"topk f32 1 2^{power} k={k} keys=normal" for k in ks)
    shapes = [(rows, VOCABULARY, k) for rows in (1, 8, 64, 256) for k in (1, 50, 256, 1024)]
    shapes += [(16384, 256, 8), (16384, 64, 4), (64, 8192, 2048), (64, 65536, 2048), (4096, 16384, 2048)]
    shapes += [(4096, 4096, 64), (2048, 100000, 100), (2048, 100000, 1000), (64, VOCABULARY, 5000)]
    yield from (f"topk f32 {rows} {n} k={k} keys=normal" for rows, n, k in [*shapes, (65536, 1024, 32)])
    for keys in ("ascending", "equal", "few"):
        yield f"topk f32 1 2^26 k=100 keys={keys}"
        yield f"topk f32 256 {VOCABULARY} k=50 keys={keys}"
    yield "topk f32 1024 16384 k=100 keys=normal layout=onebig"


def scans() -> Iterator[str]:
    for power in (12, 16, 20, 24, 28):
        for work in (
            "scan u32",
            "scan f32",
            "scan u64",
            "scan f64",
            "reduce u32",
            "reduce f32",
            "select u32",
        ):
            yield f"{work} 1 2^{power}"
        yield f"unique u32 1 2^{power} keys=runs"
    for operation in ("scan", "reduce"):
        yield from (f"{operation} u32 {rows_of(n)}" for n in (16, 256, 4096, VOCABULARY))
        yield f"{operation} u32 2^18 256 layout=ragged"


def timed() -> list[str]:
    others = ["merge u32 2 2^26", "comparator u32 1 2^24", *YARDSTICKS, *YARDSTICKS.values()]
    return [*flat_sorts(), *row_sorts(), *selections(), *scans(), *others]


def huge(edge: int = 1 << 32) -> list[str]:
    n = edge + (edge >> 10) + 3
    return [
        f"sort u32 1 {n}",
        f"topk f32 1 {n} k=100 keys=ascending payload=index64",
        f"sort u16 {n // 1000 + 1} 1000",
        f"sort u16 3 {n // 3 + 1}",
        f"scan u32 1 {n}",
    ]


def kinds() -> list[list[str]]:
    """The timed cases by their problem, whose kernels they share."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for case in timed():
        operation, name, rows, _, *options = case.split()
        kept = [word for word in options if word.startswith(("payload=", "layout="))]
        groups.setdefault((operation, name, "rows" * (rows != "1"), *kept), []).append(case)
    return list(groups.values())


def shrunk(case: str) -> str:
    operation, name, rows, _, *options = re.sub(r"k=\d+", "k=5", case).split()
    return " ".join([operation, name, rows if rows in ("1", "2") else "3", "200", *options])


def rehearsed() -> list[str]:
    return [
        *(CURVES["u32"].format(f"2^{power}") for power in POWERS[:2]),
        *(shrunk(kind[0]) for kind in kinds()),
    ]


if __name__ == "__main__":
    lists = {
        "timed": timed(),
        "kinds": ["\n\n".join(map("\n".join, kinds()))],
        "huge": huge(),
        "rehearsed": rehearsed(),
        "huge-rehearsed": huge(1 << 11),
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("list", nargs="?", choices=lists, default="timed")
    print(*lists[parser.parse_args().list], sep="\n")
