"""Reads columns through the Arrow C data interface, as NumPy arrays."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Iterator, Sequence
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_void_p
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]


class _Schema(ctypes.Structure):
    pass


class _Array(ctypes.Structure):
    pass


def _tail(struct_type: Any) -> list[tuple[str, Any]]:
    pointer = POINTER(struct_type)
    return [
        ("children", POINTER(pointer)),
        ("dictionary", pointer),
        ("release", CFUNCTYPE(None, pointer)),
        ("private_data", c_void_p),
    ]


_Schema._fields_ = [
    ("format", c_char_p),
    ("name", c_char_p),
    ("metadata", c_void_p),
    ("flags", c_int64),
    ("n_children", c_int64),
    *_tail(_Schema),
]
_Array._fields_ = [
    *[(name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")],
    ("buffers", POINTER(c_void_p)),
    *_tail(_Array),
]


class _Stream(ctypes.Structure):
    _fields_ = (
        ("get_schema", CFUNCTYPE(c_int, c_void_p, POINTER(_Schema))),
        ("get_next", CFUNCTYPE(c_int, c_void_p, POINTER(_Array))),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
    )


_open_capsule = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

_NUMBERS = {"c": "i1", "s": "i2", "i": "i4", "l": "i8", "e": "f2", "f": "f4", "g": "f8"}
_NUMBERS |= {"C": "u1", "S": "u2", "I": "u4", "L": "u8"}
_SHORT_TIMES = ("tdD", "tts", "ttm", "tiM")
_LONG_TIMES = ("tdm", "ttu", "ttn", "ts", "tD")
_VIEW_BYTES, _INLINE_BYTES = 16, 12


class Column(NamedTuple):
    """A row of `values` is a number, a decimal's words from the lowest, or a string's range in `text`."""

    values: Array
    valid: Array | None = None
    text: Array | None = None

    def take(self, rows: Array) -> Column:
        return Column(self.values[rows], None if self.valid is None else self.valid[rows], self.text)

    def packed_text(self) -> tuple[Array, Array]:
        """The strings as Arrow's offsets and bytes."""
        assert self.text is not None
        starts, ends = self.values.T
        offsets = np.concatenate([[0], np.cumsum(ends - starts)])
        if len(starts) and np.array_equal(starts[1:], ends[:-1]):
            return offsets, self.text[starts[0] : ends[-1]]
        return offsets, self.text[np.repeat(starts - offsets[:-1], ends - starts) + np.arange(offsets[-1])]


def _memory(address: int | None, dtype: str, count: int) -> Array:
    size = count * np.dtype(dtype).itemsize
    memory: Any = (ctypes.c_char * size).from_address(address) if address else bytes(size)
    return np.frombuffer(memory, dtype)


def _bits(address: int, first: int, count: int) -> Array:
    octets = _memory(address, "u1", (first + count + 7) // 8)[first // 8 :]
    return np.unpackbits(octets, bitorder="little")[first % 8 :][:count].view(bool)


def _string_views(array: _Array, first: int, count: int, valid: Array | None) -> Column:
    """A view holds its length, and then a short string or the buffer and offset of a long one."""
    views = _memory(array.buffers[1], "i4", 4 * (first + count)).reshape(-1, 4)[first:]
    sizes = _memory(array.buffers[array.n_buffers - 1], "i8", array.n_buffers - 3).tolist()
    pieces = [
        views.view("u1").ravel(),
        *[_memory(array.buffers[2 + i], "u1", n) for i, n in enumerate(sizes)],
    ]
    lengths = views[:, 0] if valid is None else np.where(valid, views[:, 0], 0)
    starts, is_long = _VIEW_BYTES * np.arange(count) + 4, lengths > _INLINE_BYTES
    starts[is_long] = np.cumsum([len(piece) for piece in pieces])[views[is_long, 2]] + views[is_long, 3]
    return Column(np.stack([starts, starts + lengths], 1), valid, np.concatenate(pieces))


def _decoded(codes: Column, dictionary: Column) -> Column:
    if not len(dictionary.values):
        nothing = np.zeros((len(codes.values), *dictionary.values.shape[1:]), dictionary.values.dtype)
        return Column(nothing, np.zeros(len(nothing), bool), dictionary.text)
    if codes.valid is None:
        return dictionary.take(codes.values)
    column = dictionary.take(np.where(codes.valid, codes.values, 0))
    return column._replace(valid=codes.valid if column.valid is None else codes.valid & column.valid)


def _column(schema: _Schema, array: _Array, skipped: int, count: int) -> Column:
    form, first = schema.format.decode(), array.offset + skipped
    if form == "n":
        return Column(np.zeros(count, "u1"))
    has_nulls = array.null_count and array.n_buffers and array.buffers[0]
    valid = _bits(array.buffers[0], first, count) if has_nulls else None

    def elements(dtype: str, width: int = 1, extra: int = 0) -> Array:
        return _memory(array.buffers[1], dtype, width * (first + count + extra))[width * first :]

    if form in _NUMBERS:
        column = Column(elements(_NUMBERS[form]), valid)
        if not schema.dictionary:
            return column
        return _decoded(
            column, _column(schema.dictionary[0], array.dictionary[0], 0, array.dictionary[0].length)
        )
    if form == "b":
        return Column(_bits(array.buffers[1], first, count), valid)
    if form.startswith(_SHORT_TIMES + _LONG_TIMES):
        return Column(elements("i4" if form in _SHORT_TIMES else "i8"), valid)
    if form.startswith("d:"):
        bits = int([*form.split(","), "128"][2])
        words = (
            elements(f"i{bits // 8}") if bits <= 64 else elements("u8", bits // 64).reshape(count, bits // 64)
        )
        return Column(words, valid)
    if form in ("u", "z", "U", "Z"):
        offsets = (
            elements("i4" if form.islower() else "i8", extra=1).astype(np.int64)
            if count
            else np.zeros(1, "i8")
        )
        text = _memory(array.buffers[2], "u1", int(offsets[-1]))[offsets[0] :]
        return Column(np.stack([offsets[:-1], offsets[1:]], 1) - offsets[0], valid, text)
    if form.startswith("w:"):
        width = int(form[2:])
        return Column(width * (np.arange(count)[:, None] + [0, 1]), valid, elements("u1", width))
    if form in ("vu", "vz"):
        return _string_views(array, first, count, valid)
    raise TypeError(
        f"the column {(schema.name or b'').decode()!r} has the Arrow format {form!r}, which has no order"
    )


def _joined(chunks: Sequence[Column]) -> Column:
    if len(chunks) == 1:
        return chunks[0]
    values, valid, text = [chunk.values for chunk in chunks], None, None
    if any(chunk.valid is not None for chunk in chunks):
        valid = np.concatenate(
            [np.ones(len(each.values), bool) if each.valid is None else each.valid for each in chunks]
        )
    if texts := [chunk.text for chunk in chunks if chunk.text is not None]:
        starts = np.cumsum([0, *map(len, texts)])
        values, text = (
            [each + start for each, start in zip(values, starts, strict=False)],
            np.concatenate(texts),
        )
    return Column(np.concatenate(values), valid, text)


def _batches(source: Any, held: contextlib.ExitStack) -> tuple[_Schema, list[_Array]]:
    """A capsule releases what it holds when it is dropped. What a stream gives is ours to release."""
    if not hasattr(source, "__arrow_c_stream__"):
        if not hasattr(source, "__arrow_c_array__"):
            raise TypeError(f"a {type(source).__name__} is not an Arrow table or array")
        capsules = source.__arrow_c_array__()
        held.callback(lambda: capsules)
        schema = _Schema.from_address(_open_capsule(capsules[0], b"arrow_schema"))
        return schema, [_Array.from_address(_open_capsule(capsules[1], b"arrow_array"))]
    capsule = source.__arrow_c_stream__()
    held.callback(lambda: capsule)
    address = _open_capsule(capsule, b"arrow_array_stream")
    stream = _Stream.from_address(address)

    def fetch(getter: Any, into: Any) -> Any:
        if code := getter(address, byref(into)):
            raise OSError(code, (stream.get_last_error(address) or b"the Arrow stream failed").decode())
        if into.release:
            held.callback(into.release, byref(into))
        return into

    schema, batches = fetch(stream.get_schema, _Schema()), []
    while (batch := fetch(stream.get_next, _Array())).release:
        batches.append(batch)
    return schema, batches


def _position(schema: _Schema, name: str | int) -> int:
    names = [(schema.children[i][0].name or b"").decode() for i in range(schema.n_children)]
    if isinstance(name, int) and 0 <= name < len(names):
        return name
    if not isinstance(name, str) or names.count(name) != 1:
        problem = "more than one" if name in names else "no"
        raise ValueError(f"there is {problem} column {name!r}; the columns are {names}")
    return names.index(name)


@contextlib.contextmanager
def columns(source: Any, names: Sequence[str | int]) -> Iterator[list[Column]]:
    """For the length of the block: the named columns of a table, or an array's one. No rows give none."""
    with contextlib.ExitStack() as held:
        schema, batches = _batches(source, held)
        batches = [batch for batch in batches if batch.length]
        if schema.format != b"+s":
            chunks = [[_column(schema, batch, 0, batch.length) for batch in batches]]
        elif not names:
            raise ValueError("a table needs at least one sort key")
        elif any(batch.null_count and batch.buffers[0] for batch in batches):
            raise TypeError("whole rows of the table are null: flatten it first")
        else:
            chunks = [
                [
                    _column(schema.children[at][0], each.children[at][0], each.offset, each.length)
                    for each in batches
                ]
                for at in [_position(schema, name) for name in names]
            ]
        yield [_joined(each) for each in chunks if each]
