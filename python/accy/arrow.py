"""ORDER BY for the tables of PyArrow, Polars, pandas and whatever else has the Arrow C data interface."""

import operator
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from . import _arrow_data, _core, _dtypes
from ._arrow_data import Array, Column
from ._call import Call
from ._native import Key, Problem

__all__ = ["sort_indices"]

_DESCENDING = {"ascending": False, "descending": True}
_NULLS = {"at_end": _core.NULLS_LAST, "at_start": _core.NULLS_FIRST}


def _choice(choices: dict[str, Any], given: Any, what: str) -> Any:
    if not isinstance(given, str) or given not in choices:
        raise ValueError(f"{what} is {given!r}; it must be {' or '.join(map(repr, choices))}")
    return choices[given]


def _sort_key(given: Any, null_placement: str) -> tuple[Any, bool, int]:
    parts = [*given] if isinstance(given, tuple | list) else [given]
    if not 1 <= len(parts) <= 3:
        raise ValueError(f"a sort key is a name, then an order and a placement of nulls; not {given!r}")
    name, order, placement = parts + ["ascending", null_placement][len(parts) - 1 :]
    return name, _choice(_DESCENDING, order, "an order"), _choice(_NULLS, placement, "null_placement")


def _keys(column: Column, descending: bool, nulls: int) -> Iterator[tuple[Column, Key]]:
    values, key = column.values, Key(0, descending, nulls=0 if column.valid is None else nulls)
    if column.text is not None:
        yield column, key._replace(type=_core.LARGE_STRING)
        return
    if values.ndim == 2:  # A decimal. One of 256 bits is two keys.
        yield column._replace(values=values[:, -2:]), key._replace(type=_core.I128)
        if values.shape[1] > 2:
            yield column._replace(values=values[:, :2]), key._replace(type=_core.U128)
        return
    key = key._replace(type=_dtypes.from_user(values.dtype).accy_type)
    if values.dtype.kind == "b":
        key = key._replace(has_bits=True, end_bit=1)
    elif values.dtype.kind == "f" and nulls == _core.NULLS_LAST:  # Arrow keeps NaN beside the nulls.
        key = key._replace(float_order=_core.NAN_LAST)
    elif values.dtype.kind == "f" and not descending:
        column, key = column._replace(values=-values), key._replace(descending=True)
    yield column, key


def _buffers(column: Column) -> dict[str, Array]:
    if column.text is None:
        buffers = {"in": np.require(column.values, requirements=["C", "A"])}
    else:
        buffers = dict(zip(("in", "bytes"), column.packed_text(), strict=True))
    if column.valid is not None:
        buffers["validity"] = np.packbits(column.valid, bitorder="little")
    return buffers


def _order(
    call: Call, keys: Sequence[tuple[Column, Key]], limit: int | None, within: dict[str, int]
) -> Array:
    """Past a plan's limit, the last keys are sorted first."""
    order, n = None, len(keys[0][0].values)
    for end in range(len(keys), 0, -_core.MAX_KEYS):
        columns, chosen = zip(*keys[max(end - _core.MAX_KEYS, 0) : end], strict=True)
        # Only a sort can go in pieces.
        selects = limit is not None and limit < n and end <= _core.MAX_KEYS and not within
        indices = np.empty(limit if selects and limit else n, np.uint64)
        buffers = [_buffers(column if order is None else column.take(order)) for column in columns]
        problem = Problem(
            _core.TOP_K if selects else _core.SORT, chosen, _core.NO_KEYS_OUT, index_type=_core.U64
        )
        addresses = [
            {name: array.ctypes.data for name, array in each.items()}
            | {"byte_count": len(each.get("bytes", ()))}
            for each in buffers
        ]
        call.run(problem, addresses, n=n, k=len(indices) * selects, indices=indices.ctypes.data, **within)
        order = indices if order is None else order[indices]
    assert order is not None
    return order[:limit]


def sort_indices(
    table: Any,
    sort_keys: Any = (),
    *,
    null_placement: str = "at_end",
    limit: int | None = None,
    memory_limit: int | None = None,
    device: str = "auto",
) -> Any:
    """The rows in a stable order, as pyarrow.compute.sort_indices gives them; with `limit`, only the first.

    A sort key is a column's name, or a tuple of it, "ascending" or "descending", and if it differs from
    `null_placement`, "at_end" or "at_start". NaN goes between the numbers and the nulls.
    The result is uint64: an array of PyArrow's for its own inputs, and otherwise of NumPy's.
    """
    _choice(_NULLS, null_placement, "null_placement")
    wanted = [
        _sort_key(each, null_placement) for each in ([sort_keys] if isinstance(sort_keys, str) else sort_keys)
    ]
    if limit is not None and operator.index(limit) < 0:
        raise ValueError(f"limit is {limit}; it must not be negative")
    order = np.empty(0, np.uint64)
    call, names = Call(order, device=device), [name for name, _, _ in wanted]
    within = call.within(memory_limit)
    if names and "pandas" in sys.modules and isinstance(table, sys.modules["pandas"].DataFrame):
        # pandas converts every column that it exports, and names each with a string.
        table, names = table[list(dict.fromkeys(names))].reset_index(drop=True), [str(name) for name in names]
    with _arrow_data.columns(table, names) as columns:
        rules = wanted or [_sort_key("", null_placement)]
        keys = [key for column, rule in zip(columns, rules, strict=False) for key in _keys(column, *rule[1:])]
        if keys and limit != 0:
            order = _order(call, keys, limit, within)
    if not type(table).__module__.startswith("pyarrow"):
        return order
    pyarrow = sys.modules["pyarrow"]
    return pyarrow.array(order, pyarrow.uint64())
