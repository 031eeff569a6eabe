"""Lists and table columns as NumPy arrays, where NumPy's own conversion would lose something in silence."""

import re
import warnings
from typing import Any

import numpy as np

_EXACT_INTEGERS = 2.0**53


def _has_nulls(x: Any) -> bool:
    """pandas tells a missing value from NaN only in its own types."""
    if hasattr(x, "isna"):
        return not isinstance(x.dtype, np.dtype) and bool(np.any(x.isna()))
    count = getattr(x, "null_count", 0)
    return bool(count() if callable(count) else count)


def _columns(x: Any) -> list[Any]:
    if not hasattr(x, "columns"):
        return [x]
    if hasattr(x, "items"):
        return [column for _, column in x.items()]
    return [x[column] if isinstance(column, str) else column for column in x.columns]


def _rounded(x: Any, array: np.ndarray[Any, Any]) -> bool:
    large = np.abs(array) >= _EXACT_INTEGERS
    if not large.any():
        return False
    if isinstance(x, list | tuple):
        given = np.array(x, dtype=object)[large].tolist()
        pairs = zip(given, array[large].tolist(), strict=True)
        return any(isinstance(old, int | np.integer) and int(old) != new for old, new in pairs)
    types = [str(getattr(column, "dtype", getattr(column, "type", ""))) for column in _columns(x)]
    return any(re.search("int|decimal", name, re.IGNORECASE) for name in types)


def as_array(x: Any) -> np.ndarray[Any, Any]:
    if any(_has_nulls(column) for column in _columns(x)):
        raise TypeError("the input has nulls: drop or fill them, or order them with accy.arrow.sort_indices")
    array: np.ndarray[Any, Any] = np.asanyarray(x)
    if array.dtype.kind in "fc" and array.real.itemsize >= 8 and _rounded(x, array):
        raise TypeError(f"the input has integers that NumPy would round to {array.dtype}: give it one type")
    return array


def as_type(array: np.ndarray[Any, Any], name: str) -> np.ndarray[Any, Any] | None:
    """The array in another type, if that holds every element."""
    if array.dtype.name == name:
        return array
    if array.size and any((array.dtype.kind == time) != (np.dtype(name).kind == time) for time in "mM"):
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Each loss that NumPy warns of is found below.
        converted = array.astype(name)
        same = converted.astype(array.dtype) == array
    if array.dtype.kind in "iu":  # A round trip can wrap back to where it began.
        same &= (converted.real < 0) == (array < 0)
    return converted if np.all(same | ((array != array) & (converted != converted))) else None
