"""The accy program against NumPy, through the files that NumPy writes and reads. ACCY names the program."""

import csv
import os
import subprocess
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

ACCY = Path(os.environ["ACCY"]).resolve()
DEVICE = os.environ.get("ACCY_TEST_DEVICE", "oracle")
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "?"]
SHAPES = [(1000,), (3, 2, 37), (1, 9), (0,), (0, 4), (4, 0)]


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def accy(*words):
    subprocess.run([ACCY, *map(str, words), "--device", DEVICE], check=True)


def result(command, keys, *options):
    np.save("in.npy", keys)
    accy(command, "in.npy", *options, "-o", "out.npy")
    return np.load("out.npy")


def assert_same(got, want):
    np.testing.assert_array_equal(got, want, strict=True)


def tied(dtype, shape):
    """Random bits, drawn from a few dozen patterns."""
    random = np.random.default_rng(1)
    if dtype == "?":
        return random.random(shape) < 0.5
    return random.choice(np.frombuffer(random.bytes(40 * np.dtype(dtype).itemsize), dtype), shape)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", TYPES)
def test_orders(dtype, shape):
    keys = tied(dtype, shape)
    order = np.argsort(keys, kind="stable")
    assert_same(result("argsort", keys), order)
    assert_same(result("sort", keys), np.take_along_axis(keys, order, -1))

    k = shape[-1] // 3
    best = result("topk", keys, "-k", k, "--smallest", "--indices", "where.npy")
    assert_same(np.load("where.npy"), order[..., :k])
    assert_same(best, np.take_along_axis(keys, order[..., :k], -1))

    distinct, counts = np.unique(keys, return_counts=True)
    assert_same(result("unique", keys, "--counts", "counts.npy"), distinct)
    assert_same(np.load("counts.npy"), counts)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", TYPES)
def test_totals(dtype, shape):
    # Small whole numbers add exactly in any order.
    keys = (tied("u1", shape) % 3).astype(dtype)
    assert_same(result("scan", keys), np.cumsum(keys, -1))
    assert_same(result("reduce", keys), np.sum(keys, -1))
    assert_same(result("scan", keys, "--op", "max"), np.maximum.accumulate(keys, -1))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f8", ">f8", ">i2", ">u4", "?"])
def test_every_form_of_npy(version, order, dtype):
    keys = tied(dtype.lstrip("<>"), (2, 3, 5))
    with Path("form.npy").open("wb") as file:
        np.lib.format.write_array(file, keys.astype(dtype, order), version)
    accy("sort", "form.npy", "-o", "out.npy")
    assert_same(np.load("out.npy"), np.sort(keys))


@pytest.mark.parametrize("separator", [" ", ",", "\t", ";"])
def test_savetxt_and_loadtxt(separator):
    table = np.random.default_rng(2).standard_normal((50, 3)) * [1, 1e200, 1e-200]
    np.savetxt("table.txt", table, delimiter=separator, header=separator.join("abc"))
    accy("sort", "table.txt", "--column", "b", "-o", "out.txt")
    assert_same(np.loadtxt("out.txt"), np.sort(table[:, 1]))
    accy("sort", "table.txt", "--rows", "-o", "out.csv")
    assert_same(np.loadtxt("out.csv", delimiter=","), np.sort(table))


def test_several_keys():
    first, second = tied("i1", 3000), np.random.default_rng(3).random(3000, "f4").round(1)
    np.save("second.npy", second)
    assert_same(result("argsort", first, "second.npy", "--descending-key", 2), np.lexsort((-second, first)))


def test_segments_with_wide_values():
    keys, values, offsets = tied("i4", 20000), tied("f4", (20000, 3)), [5, 5, 7, 100, 19000]
    np.save("values.npy", values)
    np.save("offsets.npy", np.array(offsets, "u4"))
    options = ["--offsets", "offsets.npy", "--values", "values.npy", "--values-out", "moved.npy"]
    order = np.arange(keys.size)
    for first, end in pairwise(offsets):
        order[first:end] = first + np.argsort(keys[first:end], kind="stable")
    assert_same(result("sort", keys, *options), keys[order])
    assert_same(np.load("moved.npy"), values[order])

    best, moved = np.zeros((4, 3), "i4"), np.zeros((4, 3, 3), "f4")
    for row, (first, end) in enumerate(pairwise(offsets)):
        taken = order[first:end][:3]
        best[row, : taken.size], moved[row, : taken.size] = keys[taken], values[taken]
    assert_same(result("topk", keys, "-k", 3, "--smallest", *options), best)
    assert_same(np.load("moved.npy"), moved)


@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_rows_by_several_columns(separator):
    random = np.random.default_rng(4)
    words = ["", "a", "ab", "B", "é", 'say "a"', "a,b;c", "two\nlines"]
    pools = [words, ["", "-3", "007", "12"], ["", "0.5", "-1e3", "2.50"]]
    rows = [[random.choice(pool) for pool in pools] + [f"r{i}"] for i in range(500)]

    def save(name):
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=separator).writerows([["word", "n", "x", "id"], *rows])

    save("table.csv")
    accy("sort", "table.csv", "--by", "n:desc,word", "--by", "x:desc", "-o", "table.csv")
    rows.sort(
        key=lambda row: (not row[1], -int(row[1] or 0), not row[0], row[0], not row[2], -float(row[2] or 0))
    )
    save("wanted.csv")
    assert Path("table.csv").read_bytes() == Path("wanted.csv").read_bytes()


@pytest.mark.parametrize("k", [2, 1000])
def test_nulls_in_segments(k):
    random = np.random.default_rng(5)
    keys, values = (random.choice(["", "1", "2", "-3"], 90).tolist() for _ in range(2))
    offsets = [2, 2, 3, 30, 88]
    Path("in.csv").write_text("i,k,v\n" + "".join(f"{i},{keys[i]},{values[i]}\n" for i in range(90)))
    np.save("offsets.npy", offsets)
    options = ["in.csv", "--column", "k", "--offsets", "offsets.npy", "-o", "out.txt"]
    options += ["--values", "in.csv", "--values-column", "v", "--values-out", "moved.txt"]

    def check(lines):
        for name, cells in ("out.txt", keys), ("moved.txt", values):
            assert Path(name).read_text().splitlines() == [
                " ".join(cells[i] or '""' for i in line) for line in lines
            ]

    parts = [
        sorted(range(*part), key=lambda i: (not keys[i], int(keys[i] or 0))) for part in pairwise(offsets)
    ]
    accy("sort", *options)
    check([[i] for part in [[0, 1], *parts, [88, 89]] for i in part])
    accy("topk", *options, "-k", k, "--smallest")
    check([[i for i in part if keys[i]][:k] for part in parts])
