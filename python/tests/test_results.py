"""Every function against NumPy, on every type and layout."""

import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import accy

INTEGERS = ["bool", "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]
REALS = [*INTEGERS, "float16", "float32", "float64"]
DTYPES = [*REALS, "complex64", "complex128"]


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
    ranks = np.searchsorted(np.sort(x, None), x)
    if descending:
        ranks = np.where(nan_last & np.isnan(x), ranks, -ranks - 1)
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
@given(case=cases(INTEGERS) | cases(["float16", "float32", "float64", "complex64"], st.integers(1, 5)))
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
    out, named = place.put(np.zeros(50, total)), total if source == "int8" else None
    accy.cumsum(place.put(x), dtype=named, out=out, **place.options)
    assert_same_bits(place.get(out), np.cumsum(x, dtype=total))


@given(case=cases(), equal_nan=st.booleans())
def test_unique(place, case, equal_nan):
    whole, view, _ = case
    x, options = place.view(place.put(whole), view), {"equal_nan": equal_nan, **place.options}
    _, firsts, inverse, counts = np.unique(view(whole), True, True, True, equal_nan=equal_nan)
    values = view(whole).ravel()[firsts]
    got = accy.unique(x, return_index=True, return_inverse=True, return_counts=True, **options)
    for array, want in zip(got, (values, firsts, inverse.reshape(x.shape), counts), strict=True):
        assert_same_bits(place.get(array), want)
    assert_same_bits(place.get(accy.unique(x, **options)), values)


@pytest.mark.parametrize(
    ("shape", "axis"), [((40, 2), 0), ((2, 5, 30), -1), ((2, 9, 1), 1), ((3, 0), 0), ((0, 3), 0)]
)
def test_unique_slices(place, shape, axis):
    x = (np.random.default_rng(1).random(shape) < 0.2).astype(np.float32)
    got = accy.unique(
        place.put(x), return_index=True, return_inverse=True, return_counts=True, axis=axis, **place.options
    )
    for array, want in zip(got, np.unique(x, True, True, True, axis), strict=True):
        assert_same_bits(place.get(array), want)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_nans_are_in_numpys_order(place, dtype):
    parts = [np.nan, np.inf, 1, -0.0, 0.0, -np.inf, -np.nan]
    x = np.array([complex(real, imaginary) for real in parts for imaginary in parts], dtype)
    for descending, nan_last in [(False, False), (True, False), (True, True)]:
        order = accy.argsort(place.put(x), descending=descending, nan_last=nan_last, **place.options)
        assert_same_bits(place.get(order), stable_order(x, 0, descending, nan_last))
    places = accy.searchsorted(place.put(np.sort(x)), place.put(x), **place.options)
    assert_same_bits(place.get(places), np.searchsorted(np.sort(x), x))


@given(data=st.data(), count=st.integers(1, 3) | st.just(10), axis=st.integers(0, 1))
def test_lexsort(place, data, count, axis):
    dtypes = ["int8", "float64", "bool", "complex128"]
    keys = [data.draw(npst.arrays(dtypes[i % 4], (3, 9), elements=st.integers(0, 1))) for i in range(count)]
    descending = [i % 3 == 1 for i in range(count)]
    order = accy.lexsort([place.put(key) for key in keys], axis, descending=descending, **place.options)
    want = np.lexsort(
        [
            -key if down else key
            for key, down in zip(map(np.real, [key * 1 for key in keys]), descending, strict=True)
        ],
        axis,
    )
    assert_same_bits(place.get(order), want)


def test_lexsort_takes_the_rows_of_one_array(place):
    keys = np.random.default_rng(1).integers(3, size=(3, 50))
    order = accy.lexsort(place.put(keys), index_dtype="int32", **place.options)
    assert_same_bits(place.get(order), np.lexsort(keys).astype(np.int32))


@given(
    data=st.data(),
    dtype=st.sampled_from(DTYPES),
    rows=st.sampled_from([(), (3,)]),
    side=st.sampled_from(["left", "right"]),
)
def test_searchsorted(place, data, dtype, rows, side):
    a, v = (data.draw(npst.arrays(dtype, (*rows, data.draw(st.integers(0, 20))))) for _ in range(2))
    a, v = np.sort(a), np.concatenate([v, a[..., :3]], -1)
    want = np.array([np.searchsorted(a[row], v[row], side) for row in np.ndindex(rows)]).reshape(v.shape)
    assert_same_bits(place.get(accy.searchsorted(place.put(a), place.put(v), side, **place.options)), want)
    other = "left" if side == "right" else "right"
    mirrored = accy.searchsorted(place.put(a[..., ::-1]), v, other, descending=True, **place.options)
    assert_same_bits(place.get(mirrored), a.shape[-1] - want)


@given(
    lengths=st.lists(st.integers(0, 9), max_size=5), k=st.integers(0, 5), dtype=st.sampled_from(["i4", "i8"])
)
def test_segments(place, lengths, k, dtype):
    offsets = np.cumsum([0, *lengths], dtype=dtype)
    host = np.random.default_rng(k).integers(1, 6, offsets[-1], np.int32)
    x, options = place.put(host), {"offsets": place.put(offsets) if k % 2 else offsets, **place.options}
    segments = np.split(host, offsets[1:-1])

    def each(function):
        return np.concatenate([function(segment) for segment in segments])

    values, indices = map(place.get, accy.sort(x, return_indices=True, **options))
    assert_same_bits(values, each(np.sort))
    assert_same_bits(indices, each(lambda segment: stable_order(segment, 0)))
    assert_same_bits(place.get(accy.cumsum(x, **options)), each(np.cumsum))
    assert place.get(accy.reduce(x, **options)).tolist() == [sum(each) for each in segments[: len(lengths)]]
    values, indices = map(place.get, accy.topk(x, k, **options))
    assert values.shape == indices.shape == (len(lengths), k)
    for segment, top, where in zip(segments, values, indices, strict=False):
        order = stable_order(segment, 0, True)[:k]
        assert where.tolist() == [*order, *[-1] * (k - len(order))]
        assert top.tolist() == [*segment[order], *[0] * (k - len(order))]


@pytest.mark.parametrize(
    ("dtype", "key"),
    [
        ("int16", abs),
        ("int64", lambda x: x % 7 - x // -3),
        ("uint8", lambda x: (x >> 1 ^ ~x << 2) & 15),
        ("float16", lambda x: 1 / (x * x + 1) > 0.01),
        ("float64", lambda x: (3 - x).astype("int32")),
    ],
)
def test_key_functions_and_comparators(place, dtype, key):
    x = np.random.default_rng(1).integers(-20, 20, (2, 150)).astype(dtype)
    want = stable_order(key(x), -1, descending=True)
    for order in ({"key": key}, {"less": lambda a, b: key(a).astype("float64") < key(b).astype("float64")}):
        assert_same_bits(
            place.get(accy.argsort(place.put(x), descending=True, **order, **place.options)), want
        )


@given(case=cases(INTEGERS), op=st.sampled_from(["sum", "min", "max"]))
def test_reduce(place, case, op):
    whole, view, axis = case
    op = op if view(whole).size else "sum"
    totals = accy.reduce(place.view(place.put(whole), view), op, axis, **place.options)
    assert_same_bits(place.get(totals), np.asarray(getattr(np, op)(view(whole), axis)))


@pytest.mark.parametrize(("n", "op"), [(0, "sum"), (1, "min"), (700, "sum"), (700, "max")])
def test_groups(place, n, op):
    random = np.random.default_rng(1)
    keys, values = random.integers(-9, 9, n).astype(np.float32), random.integers(-99, 99, n, np.int8)
    distinct, counts = np.unique(keys, return_counts=True)
    wanted = distinct, stable_order(keys, 0), np.cumsum([0, *counts])
    for got, want in zip(accy.groups(place.put(keys), **place.options), wanted, strict=True):
        assert_same_bits(place.get(got), want)
    got = accy.group_reduce(place.put(keys), place.put(values), op, **place.options)
    assert_same_bits(place.get(got[0]), distinct)
    assert place.get(got[1]).tolist() == [getattr(np, op)(values[keys == key]) for key in distinct]


def test_where_chooses_inside_a_function(place):
    x = place.put(np.array([3, -1, 0, -4], np.float32))
    top = accy.topk(x, 2, key=lambda x: accy.where(x < 0, x * -2, 1), **place.options)[0]
    assert place.get(top).tolist() == [-4, -1]


@given(
    data=st.data(), dtype=st.sampled_from(["bool", "int8", "float32", "complex64"]), descending=st.booleans()
)
def test_merge(place, data, dtype, descending):
    parts = [data.draw(npst.arrays(dtype, st.integers(0, 30))) for _ in range(2)]
    a, b = (part[stable_order(part, 0, descending)] for part in parts)
    got = accy.merge(place.put(a), place.put(b), descending=descending, return_indices=True, **place.options)
    order = stable_order(np.concatenate([a, b]), 0, descending)
    assert_same_bits(place.get(got[0]), np.concatenate([a, b])[order])
    assert_same_bits(place.get(got[1]), order)


@given(case=cases(), data=st.data())
def test_take(place, case, data):
    whole, view, axis = case
    n = view(whole).size if axis is None else view(whole).shape[axis]
    shape = npst.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=3) if n else st.just((0,))
    indices = data.draw(npst.arrays("int32", shape, elements=st.integers(0, max(n - 1, 0))))
    taken = accy.take(place.view(place.put(whole), view), place.put(indices), axis, **place.options)
    assert_same_bits(place.get(taken), np.asarray(np.take(view(whole), indices, axis)))


@pytest.mark.parametrize("dtype", ["int8", "uint64", "float16", "float32", "float64"])
@pytest.mark.parametrize("axis", [None, 1, (0, 2)])
def test_quantile_and_median(place, dtype, axis):
    x = (np.random.default_rng(1).random((3, 10, 7)) * 100).astype(dtype)
    if axis is not None and x.dtype.kind == "f":
        x[0, 2, 3] = np.nan
    stored = place.put(x)
    same = functools.partial(np.testing.assert_array_equal, strict=True)  # Which NaN is left open.
    same(place.get(accy.median(stored, axis, **place.options)), np.median(x, axis))
    for q in (0.3, [1, 0, 0.45], np.linspace(0, 1, 40)):
        got = place.get(accy.quantile(stored, q, axis, keepdims=True, **place.options))
        want = np.quantile(x.astype(float), q, axis, keepdims=True)
        same(got, want.astype(dtype if type(q) is float and x.dtype.kind == "f" else float))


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
