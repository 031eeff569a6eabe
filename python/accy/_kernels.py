"""The small kernels around the plans. Buffers of elements hold their bits, as View.words gives them."""

from ._dtypes import FLOAT64, DType
from ._ir import THREADS, UINT32, UINT64, Buffer, Program, Value, where
from ._orders import codes, is_nan

TILE = 32
Axis = tuple[Value, ...]  # its length, and its strides in the destination and the source


def _axes(numbers: tuple[Value, ...]) -> list[Axis]:
    return [numbers[i : i + 3] for i in range(0, len(numbers), 3)]


def _advance(rest: Value, axes: list[Axis], to: Value, start: Value) -> tuple[Value, Value]:
    """The first axis runs fastest. A negative stride wraps, which gives the right sum."""
    for i, (length, dst_stride, src_stride) in enumerate(axes, 1):
        index, rest = (rest, rest) if i == len(axes) else (rest % length, rest // length)
        to, start = to + index * dst_stride, start + index * src_stride
    return to, start


def strided_copy(
    p: Program, dst: Buffer, src: Buffer, n: Value, to: Value, start: Value, *axes: Value
) -> None:
    with p.each(n) as i:
        to, start = _advance(i, _axes(axes), to, start)
        dst[to] = src[start]


def transposing_copy(p: Program, dst: Buffer, src: Buffer, to: Value, start: Value, *axes: Value) -> None:
    """A warp reads along the second axis and writes along the first, through a tile in shared memory."""
    down, across, *others = _axes(axes)
    tile = p.shared(src.dtype, TILE * (TILE + 1))
    rest, sides = p.block(), []
    for length, dst_stride, src_stride in (across, down):
        tiles = ((length + (TILE - 1)) // TILE).astype(UINT32)
        corner, rest = (rest % tiles).astype(UINT64) * TILE, rest // tiles
        to, start = to + corner * dst_stride, start + corner * src_stride
        sides.append(where(length - corner < TILE, length - corner, TILE).astype(UINT32))
    to, start = _advance(rest.astype(UINT64), others, to, start)
    (width, height), lane, warp = sides, p.thread() % TILE, p.thread() // TILE
    lines = range(0, TILE, THREADS // TILE)

    # Loads past the edge repeat the last element, so that none waits behind a branch.
    start += where(lane < width, lane, width - 1).astype(UINT64) * across[2]
    rows = [where(warp + line < height, warp + line, height - 1) for line in lines]
    words = [src[start + row.astype(UINT64) * down[2]] for row in rows]
    for line, word in zip(lines, words, strict=True):
        tile[(warp + line) * (TILE + 1) + lane] = word
    p.barrier()
    to += lane.astype(UINT64) * down[1] + warp.astype(UINT64) * across[1]
    for line in lines:
        with p.when((lane < height) & (warp + line < width)):
            dst[to + across[1] * line] = tile[lane * (TILE + 1) + warp + line]


def fill_zeros(p: Program, dst: Buffer, n: Value) -> None:
    with p.each(n) as i:
        dst[i] = 0


def store_numbers(p: Program, dst: Buffer, *numbers: Value) -> None:
    with p.when(p.thread() == 0):
        for i, number in enumerate(numbers):
            dst[i] = number.view(dst.dtype)


def truth(p: Program, dst: Buffer, src: Buffer, n: Value) -> None:
    with p.each(n) as i:
        dst[i] = (src[i] != 0).astype(UINT32)


def take_along_rows(
    p: Program, dst: Buffer, src: Buffer, order: Buffer, n: Value, length: Value, parts: int
) -> None:
    with p.each(n) as i:
        source = i - i % length + order[i].astype(UINT64)
        for part in range(parts):
            dst[i * parts + part] = src[source * parts + part]


def scatter(p: Program, dst: Buffer, src: Buffer, order: Buffer, n: Value) -> None:
    with p.each(n) as i:
        dst[order[i]] = src[i].astype(dst.dtype)


def _element(buffer: Buffer, i: Value, dtype: DType) -> list[Value]:
    return [buffer[i * dtype.parts + part] for part in range(dtype.parts)]


def mark_changes(
    p: Program,
    marks: Buffer,
    columns: Buffer,
    order: Buffer,
    n: Value,
    width: Value,
    dtype: DType,
    nans_differ: bool,
) -> None:
    """1 where a row, in this order, differs from the one before it, and 0 elsewhere."""
    with p.each(n) as i:
        marks[i] = 0
        with p.when(i > 0):
            rows = [order[i - back].astype(UINT64) for back in (0, 1)]
            with p.loop(width) as column:
                x, y = (_element(columns, column * n + row, dtype) for row in rows)
                x_codes, y_codes = codes(dtype, x), codes(dtype, y)
                differ = (x_codes[0] != y_codes[0]) | (x_codes[-1] != y_codes[-1])
                if dtype.has_nan:
                    differ = where(is_nan(dtype, x) & is_nan(dtype, y), nans_differ, differ)
                with p.when(differ):
                    marks[i] = 1


def search_rows(
    p: Program,
    places: Buffer,
    rows: Buffer,
    needles: Buffer,
    count: Value,
    n: Value,
    per_row: Value,
    dtype: DType,
    steps: int,
    right: bool,
    descending: bool,
) -> None:
    """ACCY_SEARCH for what it does not take: rows, and keys of two words. n is below 2^steps."""
    with p.each(count) as i:
        needle, first, before = (
            codes(dtype, _element(needles, i, dtype)),
            i // per_row * n,
            p.value(0, UINT64),
        )
        for step in reversed(range(steps)):
            end = where(before + (1 << step) < n, before + (1 << step), n)
            key = codes(dtype, _element(rows, first + end - 1, dtype))
            x, y = (needle, key) if descending else (key, needle)
            passed = (x[0] < y[0]) | ((x[0] == y[0]) & (x[-1] <= y[-1] if right else x[-1] < y[-1]))
            before = where(passed, end, before)
        places[i] = before.astype(places.dtype)


def prefer_nan(
    p: Program,
    values: Buffer,
    indices: Buffer,
    pairs: Buffer,
    pair_indices: Buffer,
    rows: Value,
    dtype: DType,
) -> None:
    """The first of each pair of elements, unless the second is NaN."""
    with p.each(rows) as row:
        chosen = 2 * row + is_nan(dtype, _element(pairs, 2 * row + 1, dtype)).astype(UINT64)
        indices[row] = pair_indices[chosen]
        for part, word in enumerate(_element(pairs, chosen, dtype)):
            values[row * dtype.parts + part] = word


def interpolate(
    p: Program,
    results: Buffer,
    ordered: Buffer,
    points: Buffer,
    count: Value,
    rows: Value,
    width: Value,
    mean: bool,
) -> None:
    """Each point is two columns of `ordered` and the second one's weight. The last column has any NaN."""
    with p.each(count) as i:
        point, first = i // rows * 3, i % rows * width
        low, high, last = (
            ordered[first + column].astype(FLOAT64)
            for column in (points[point].view(UINT64), points[point + 1].view(UINT64), width - 1)
        )
        weight = points[point + 2].view(FLOAT64)
        # NumPy's formulas, to the last bit.
        rise = high - low
        between = (
            (low + high) * 0.5
            if mean
            else where(weight < 0.5, low + rise * weight, high - rise * (1 - weight))
        )
        results[i] = where(last != last, last, where(low == high, low, between)).astype(results.dtype)
