"""Inputs that are easy to misread: each gives its exact result, or a refusal."""

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import accy

BIG = 2**53


def test_any_byte_but_zero_is_true(place):
    x = place.put(np.array([0, 255, 1, 0, 2], np.uint8).view(bool))
    assert place.get(accy.cumsum(x, **place.options)).tolist() == [0, 1, 2, 2, 3]
    assert place.get(accy.unique(x, **place.options)).tolist() == [False, True]
    assert place.get(accy.argsort(x, **place.options)).tolist() == [0, 3, 1, 2, 4]
    assert place.get(accy.median(x, **place.options)) == 1


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (pd.Series([BIG + 1, None, BIG], dtype="Int64"), "nulls"),
        (pd.array([1.5, None], dtype="Float64"), "nulls"),
        (pl.Series([BIG + 1, None, BIG]), "nulls"),
        (pl.DataFrame({"a": [1, None]}), "nulls"),
        (pa.array([1, None]), "nulls"),
        (pa.chunked_array([[1], [None]], pa.int64()), "nulls"),
        (pd.DataFrame({"a": [BIG + 1], "b": [0.5]}), "round"),
        (pa.table({"a": [BIG + 1], "b": [0.5]}), "round"),
        ([2**63 + 1, 2**63, -1], "round"),
        ([[BIG + 1, 0.5]], "round"),
        ([np.uint64(BIG + 1), np.int64(BIG)], "round"),
        ([2**64, 1], "object"),
    ],
)
def test_what_numpy_would_round_is_refused(x, message):
    with pytest.raises(TypeError, match=message):
        accy.argsort(x)


@pytest.mark.parametrize(
    "x",
    [
        pd.Series([BIG + 1, 5, BIG], dtype="Int64"),
        pd.Series([np.nan, 1, 1e300]),
        pl.Series([BIG + 1, 5, BIG]),
        pa.chunked_array([[BIG + 1], [5, BIG]]),
        [2**63 + 2, 2**63, 2**63 + 1],
        [2.0**70, 0.5, 2**60],
    ],
)
def test_columns_and_lists_are_read_exactly(x):
    assert accy.argsort(x).tolist() == [1, 2, 0]


@pytest.mark.parametrize("dtype", ["int8", "int32", "float64"])
def test_out_does_not_narrow_the_sums(dtype):
    with pytest.raises(TypeError, match="give dtype"):
        accy.cumsum(np.array([100, 100], np.int8), out=np.zeros(2, dtype))


def test_a_second_operand_is_converted_only_if_nothing_changes():
    assert accy.searchsorted(np.array([1, 2, 3], np.int8), [2.5, 300]).tolist() == [2, 3]
    assert accy.searchsorted(np.array([1, 2, 3], np.uint64), -1) == 0
    assert accy.merge(np.array([1, 3], np.int8), [2]).dtype == np.int8
    with pytest.raises(TypeError, match="convert one"):
        accy.searchsorted([BIG + 1], 0.5)


def test_results_convert_to_numpy(gpu):
    assert np.asarray(accy.sort(pa.array([3, 1, 2]))).tolist() == [1, 2, 3]
    for array in (np.array([3, 1, 2]), gpu.put([3, 1, 2])):
        bare = type(
            "Bare", (), {"__dlpack__": array.__dlpack__, "__dlpack_device__": array.__dlpack_device__}
        )
        result = accy.sort(bare())
        copy = np.from_dlpack(result, device="cpu", copy=True)
        assert copy.tolist() == [1, 2, 3]
        copy[:] = 0
        assert np.asarray(result).tolist() == [1, 2, 3]
        assert result.__dlpack__(copy=True)
    assert np.from_dlpack(accy.sort(pa.array([3, 1, 2])), copy=True).tolist() == [1, 2, 3]


def test_an_array_with_no_axes(place):
    x = place.put(np.array(3.0))
    results = [
        *accy.topk(x, 1, **place.options),
        accy.argsort(x, **place.options),
        accy.cumsum(x, 0, **place.options),
    ]
    assert [place.get(each).tolist() for each in results] == [3, 0, 0, 3]
    assert place.get(accy.cumsum(x, **place.options)).tolist() == [3]
    assert place.get(accy.median(x, **place.options)).tolist() == 3


def test_times():
    days = np.array(["2024-03-01", "NaT", "2023-01-05", "NaT"], "datetime64[D]")
    assert accy.argsort(days[:3]).tolist() == [2, 0, 1]
    assert accy.argsort(days, descending=True).tolist() == [1, 3, 0, 2]
    assert accy.argsort(days, descending=True, nan_last=True).tolist() == [0, 2, 1, 3]
    assert accy.searchsorted(np.sort(days), days).tolist() == [1, 2, 0, 2]
    spans = np.array([5, -2, "NaT", 1], "timedelta64[ms]")
    np.testing.assert_array_equal(accy.sort(days), np.sort(days), strict=True)
    np.testing.assert_array_equal(accy.cumsum(spans), np.cumsum(spans), strict=True)
    assert [len(accy.unique(days, equal_nan=equal)) for equal in (True, False)] == [3, 4]


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.bfloat16])
def test_narrow_floats(dtype):
    x = np.array([1.5, -2, 0.25], dtype)
    assert accy.argsort(x).tolist() == [1, 2, 0]
    assert accy.cumsum(x).tolist() == [1.5, -0.5, -0.25]
    assert accy.median(x) == 0.25
    every = np.arange(256, dtype=np.uint8).repeat(x.itemsize).view(dtype)
    with np.errstate(invalid="ignore"):
        wide = every.astype(np.float32)
    order = accy.argsort(every)
    np.testing.assert_array_equal(order, np.argsort(wide, kind="stable"))
    places = accy.searchsorted(np.stack([every[order]] * 2), np.stack([every] * 2))
    np.testing.assert_array_equal(places[1], np.searchsorted(wide[order], wide))


def test_complex_numbers():
    assert accy.argsort([2 + 1j, 1 + 3j, 1 - 1j]).tolist() == [2, 1, 0]
