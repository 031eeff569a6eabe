"""Every function against NumPy, on every type and layout."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import accy

INTEGERS = ["bool", "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]
DTYPES = [*INTEGERS, "float16", "float32", "float64"]


@st.composite
def cases(draw, dtypes=DTYPES, elements=None):
    """A dense array, a function that takes a strided view of it, and an axis of that view."""
    shape = draw(npst.array_shapes(min_dims=1, max_dims=3, min_side=0, max_side=7))
    whole = draw(npst.arrays(st.sampled_from(dtypes), shape, elements=elements))
    slices = tuple(draw(st.just(slice(None)) | st.slices(length)) for length in shape)
    order = draw(st.permutations(range(len(shape))))
    axis = draw(st.integers(-len(shape), len(shape) - 1) | st.none())
    return whole, lambda array: array[slices].transpose(order), axis


def stable_order(x, axis, descending=False, nan_last=False):
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    if descending:
        ranks = np.where(nan_last & np.isnan(x), 1, -ranks)
    return np.argsort(ranks, axis, kind="stable")


def assert_same_bits(got, want):
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    assert got.tobytes() == want.tobytes(), f"{got} is not {want}"


@given(case=cases(), descending=st.booleans(), nan_last=st.booleans())
def test_sort_and_argsort(place, case, descending, nan_last):
    whole, view, axis = case
    stored = place.put(whole)
    options = {"descending": descending, "nan_last": nan_last, **place.options}
    order = stable_order(view(whole), axis, descending, nan_last)
    assert_same_bits(place.get(accy.argsort(place.view(stored, view), axis, **options)), order)
    values = accy.sort(place.view(stored, view), axis, **options)
    assert_same_bits(place.get(values), np.take_along_axis(view(whole), order, axis))
    assert_same_bits(place.get(stored), whole)


@given(case=cases())
def test_sort_in_place_writes_only_the_view(place, case):
    whole, view, axis = case
    axis, stored, want = axis or 0, place.put(whole), whole.copy()
    view(want)[...] = np.take_along_axis(view(whole), stable_order(view(whole), axis), axis)
    x = place.view(stored, view)
    assert accy.sort(x, axis, out=x, **place.options) is x
    assert_same_bits(place.get(stored), want)


@given(case=cases(), largest=st.booleans(), in_order=st.booleans(), nan_last=st.booleans(), data=st.data())
def test_topk(place, case, largest, in_order, nan_last, data):
    whole, view, axis = case
    order = stable_order(view(whole), axis, largest, nan_last)
    k = data.draw(st.integers(0, order.shape[axis or 0]))
    want = order.take(np.arange(k), axis or 0)
    options = {"largest": largest, "sorted": in_order, "nan_last": nan_last, **place.options}
    values, indices = map(place.get, accy.topk(place.view(place.put(whole), view), k, axis, **options))
    assert_same_bits(values, np.take_along_axis(view(whole), indices, axis))
    if not in_order:
        indices, want = np.sort(indices, axis), np.sort(want, axis)
    assert_same_bits(indices, want)


# Small whole numbers make float sums exact in any order.
@given(case=cases(INTEGERS) | cases(["float16", "float32", "float64"], st.integers(1, 5)))
def test_cumsum(place, case):
    whole, view, axis = case
    sums = accy.cumsum(place.view(place.put(whole), view), axis, **place.options)
    assert_same_bits(place.get(sums), np.cumsum(view(whole), axis))


@pytest.mark.parametrize(("source", "total"), [("int8", "int8"), ("int8", "int32"), ("float16", "float32")])
def test_cumsum_accumulates_in_dtype(place, source, total):
    x = np.full(50, 101, source)
    assert_same_bits(
        place.get(accy.cumsum(place.put(x), dtype=total, **place.options)), np.cumsum(x, dtype=total)
    )
    out = place.put(np.zeros(50, total))
    assert_same_bits(
        place.get(accy.cumsum(place.put(x), out=out, **place.options)), np.cumsum(x, dtype=total)
    )


@given(case=cases())
def test_unique(place, case):
    whole, view, _ = case
    x = place.view(place.put(whole), view)
    _, firsts, inverse, counts = np.unique(view(whole), True, True, True)
    values = view(whole).ravel()[firsts]
    got = accy.unique(x, return_inverse=True, return_counts=True, **place.options)
    for array, want in zip(got, (values, inverse.reshape(x.shape), counts), strict=True):
        assert_same_bits(place.get(array), want)
    assert_same_bits(place.get(accy.unique(x, **place.options)), values)


@pytest.mark.parametrize("shape", [(20011,), (3, 5003)])
def test_more_than_one_block(place, shape):
    host = np.random.default_rng(1).integers(-999, 999, shape, np.int32)
    x = place.put(host)
    assert_same_bits(place.get(accy.argsort(x, **place.options)), stable_order(host, -1))
    assert_same_bits(place.get(accy.topk(x, 70, **place.options)[1]), stable_order(host, -1, True)[..., :70])
    assert_same_bits(place.get(accy.cumsum(x, -1, **place.options)), np.cumsum(host, -1))
    assert_same_bits(place.get(accy.unique(x, **place.options)), np.unique(host))
    accy.sort(x, out=x, **place.options)
    assert_same_bits(place.get(x), np.sort(host))


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.reshape((2,) * 8).transpose(),
        lambda x: np.broadcast_to(x[:9], (4, 9)),
        lambda x: np.broadcast_to(x[:9, None], (9, 4)),
        lambda x: np.lib.stride_tricks.sliding_window_view(x[:20], 5),
        lambda x: x.reshape(16, 16)[:, 1:12],
    ],
    ids=["eight axes", "equal rows", "equal columns", "overlapping rows", "padded rows"],
)
def test_unusual_views(place, view):
    whole = np.random.default_rng(2).permutation(256).astype(np.int16)
    assert_same_bits(
        place.get(accy.sort(place.view(place.put(whole), view), **place.options)), np.sort(view(whole))
    )


def test_out_may_overlap_the_input(place):
    stored = place.put(np.array([5, 3, 9, 1, 0], np.int32))
    accy.sort(place.view(stored, lambda x: x[:4]), out=place.view(stored, lambda x: x[1:]), **place.options)
    assert place.get(stored).tolist() == [5, 1, 3, 5, 9]


def test_a_scalar_can_be_flattened(place):
    assert place.get(accy.cumsum(place.put(np.int32(7)), **place.options)).tolist() == [7]


def test_threads_share_plans(place):
    rows = np.random.default_rng(3).random((8, 700), np.float32)
    inputs = [place.put(row) for row in rows]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: accy.sort(x, **place.options), inputs))
    accy.trim()
    assert_same_bits(np.stack([place.get(result) for result in results]), np.sort(rows))
