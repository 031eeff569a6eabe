"""accy.arrow.sort_indices against pyarrow.compute.sort_indices."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from accy.arrow import sort_indices

pytestmark = pytest.mark.filterwarnings("ignore:.*null_placement:FutureWarning")

FLOATS = [float("nan"), -float("inf"), -0.0, 0.0, 1.5]
DECIMALS = [Decimal(n) for n in (-(2**70), -1, 0, 2**63, 2**64, 2**64 + 1)]
TEXTS = ["", "\0", "a", "a\0", "b", "é", "a long prefix, 1", "a long prefix, 10", "a long prefix, 2"]
VALUES = {
    pa.bool_(): [False, True],
    pa.int8(): [-128, 0, 127],
    pa.uint64(): [0, 2**63, 2**63 + 1],
    pa.float32(): FLOATS,
    pa.float64(): FLOATS,
    pa.date32(): [datetime.date(1960, 1, 1), datetime.date(2024, 3, 1)],
    pa.timestamp("us", "UTC"): [-5, 0, 2**40],
    pa.decimal128(30, 0): DECIMALS,
    pa.decimal256(50, 0): DECIMALS,
    pa.string(): TEXTS,
    pa.large_binary(): [text.encode() for text in TEXTS] + [b"\xff"],
    pa.binary(2): [b"a\0", b"ab", b"\xff\0"],
    pa.null(): [None],
}


@st.composite
def tables(draw):
    """Columns that are sliced and chunked, each in its own way."""
    n, columns = draw(st.integers(0, 40)), {}
    random = np.random.default_rng(draw(st.integers(0, 99)))
    for i in range(draw(st.integers(1, 3))):
        arrow_type = draw(st.sampled_from(list(VALUES)))
        choices = VALUES[arrow_type] + [None] * draw(st.booleans())
        whole = pa.array([choices[i] for i in random.integers(len(choices), size=n + 11)], arrow_type)[11:]
        cuts = sorted(draw(st.lists(st.integers(0, n), max_size=2)))
        columns[f"c{i}"] = pa.chunked_array([whole[a:b] for a, b in zip([0, *cuts], [*cuts, n], strict=True)])
    return pa.table(columns)


@given(tables(), st.sampled_from(["at_start", "at_end"]), st.none() | st.integers(0, 45), st.data())
def test_tables(table, placement, limit, data):
    keys = [
        (name, data.draw(st.sampled_from(["ascending", "descending"]))) for name in table.column_names[::-1]
    ]
    want = pc.sort_indices(table, keys, null_placement=placement)[:limit]
    assert sort_indices(table, keys, null_placement=placement, limit=limit, device="oracle").equals(want)


@pytest.mark.parametrize("arrow_type", VALUES, ids=str)
def test_each_type_alone_on_the_gpu(gpu, arrow_type):
    array = pa.array([None, *VALUES[arrow_type][::-1]] * 2, arrow_type)[1:]
    for order, placement in [("ascending", "at_start"), ("descending", "at_end")]:
        want = pc.array_sort_indices(array, order=order, null_placement=placement)
        assert sort_indices(array, [("", order)], null_placement=placement, device="cuda").equals(want)


def test_types_that_pyarrow_does_not_sort():
    numbers = pa.array([0, -1, 7, None])
    for array in (numbers.cast(pa.float16()), pa.array(numbers.to_pylist(), pa.decimal64(9, 0))):
        assert sort_indices(array).to_pylist() == [1, 0, 2, 3]


def test_views_and_dictionaries_order_by_their_strings():
    texts = pa.chunked_array([[None, *TEXTS[::-1]], [*TEXTS[3:], None], [None]], pa.string())[1:]
    encoded = pa.chunked_array([chunk.dictionary_encode() for chunk in texts.chunks])
    frames = [
        pl.DataFrame({"a": texts}),
        pl.DataFrame({"a": encoded}),
        pd.DataFrame({"a": texts.to_pylist()}),
    ]
    for table in (pa.table({"a": texts.cast(pa.string_view())}), pa.table({"a": encoded}), *frames):
        assert sort_indices(table, "a").tolist() == pc.sort_indices(texts).tolist()


def test_more_keys_than_a_plan_takes():
    table = pa.table(
        {f"c{i}": column for i, column in enumerate(np.random.default_rng(1).random((11, 200)) < 0.1)}
    )
    keys = [(name, "descending") for name in table.column_names]
    assert sort_indices(table, keys, limit=150).equals(pc.sort_indices(table, keys)[:150])


def test_a_memory_limit(gpu):
    table = pa.table({"a": np.random.default_rng(1).integers(999, size=1 << 16)})
    got = sort_indices(table, ["a"], limit=9, memory_limit=table.nbytes // 2, device="cuda")
    assert got.equals(pc.sort_indices(table, [("a", "ascending")])[:9])


def test_polars_and_pandas():
    data = {"a": [2**53 + 1, None, 2**53, 2**53], "b": [0.5, 1.0, 2.0, 3.0]}
    frame = pd.DataFrame(
        data | {"a": pd.array(data["a"], "Int64"), "other": [object()] * 4}, index=[9, 8, 7, 6]
    )
    for table in (pl.DataFrame(data), frame, pa.record_batch(data)):
        assert sort_indices(table, ["a", ("b", "descending")]).tolist() == [3, 2, 0, 1]
        assert sort_indices(table, [("a", "ascending", "at_start")]).tolist() == [1, 2, 3, 0]
        assert sort_indices(table["a"][:3]).tolist() == [2, 0, 1]
    assert sort_indices(pl.DataFrame(data)[1:], "a").tolist() == [1, 2, 0]


def test_the_producer_gets_its_memory_back():
    before = pa.total_allocated_bytes()
    table = pa.table({"a": [3, None, 2] * 99, "b": [[1]] * 297})
    sort_indices(table, ["a"])
    with pytest.raises(TypeError):
        sort_indices(table, ["a", "b"])
    del table
    assert pa.total_allocated_bytes() == before


def failing_batches():
    yield pa.record_batch({"a": [1]})
    raise ValueError("the file ends early")


@pytest.mark.parametrize(
    ("table", "options", "error", "message"),
    [
        (pa.table({"a": [1]}), {"sort_keys": ["b"]}, ValueError, "no column 'b'"),
        (pa.table([[1], [2]], ["a", "a"]), {"sort_keys": ["a"]}, ValueError, "more than one"),
        (pa.table({"a": [1]}), {}, ValueError, "at least one sort key"),
        (pa.table({"a": [[1]]}), {"sort_keys": ["a"]}, TypeError, "column 'a'"),
        (pa.array([1]), {"sort_keys": [("a", "up")]}, ValueError, "'ascending'"),
        (pa.array([1]), {"null_placement": "last"}, ValueError, "'at_end'"),
        (pa.array([1]), {"limit": -1}, ValueError, "negative"),
        ([1], {}, TypeError, "not an Arrow"),
        (
            pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), failing_batches()),
            {"sort_keys": ["a"]},
            OSError,
            "ends early",
        ),
    ],
)
def test_refusals(table, options, error, message):
    with pytest.raises(error, match=message):
        sort_indices(table, **options)
