"""Where an array's elements are, whoever owns them."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._dtypes import DType

Shape = tuple[int, ...]


class View(NamedTuple):
    address: int
    dtype: DType
    shape: Shape
    strides: Shape  # in bytes
    owner: Any  # keeps the memory alive
    read_only: bool = False

    @staticmethod
    def dense(address: int, dtype: DType, shape: Shape, owner: Any) -> View:
        return View(address, dtype, shape, dense_strides(shape, dtype.size), owner)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def reshaped(self, shape: Shape) -> View:
        """The first elements of a dense view, in another shape."""
        return View.dense(self.address, self.dtype, shape, self.owner)

    def transposed(self, axes: Sequence[int]) -> View:
        shape, strides = (tuple([values[axis] for axis in axes]) for values in (self.shape, self.strides))
        return View(self.address, self.dtype, shape, strides, self.owner, self.read_only)

    def axes_ending_in(self, last: int) -> list[int]:
        """The other axes from the slowest in memory to the fastest, then this one."""
        others = [axis for axis in range(len(self.shape)) if axis != last]
        return [*sorted(others, key=lambda axis: -abs(self.strides[axis])), last]

    def as_parts(self, dtype: DType) -> View:
        """The same bytes in another type. A complex number's parts become a last axis."""
        if self.dtype.parts == 1:
            return self._replace(dtype=dtype)
        return self._replace(dtype=dtype, shape=(*self.shape, 2), strides=(*self.strides, dtype.size))

    def words(self) -> View:
        return self.as_parts(self.dtype.word)

    def slice(self, index: int) -> View:
        """One index along the first axis."""
        address = self.address + index * self.strides[0]
        return self._replace(address=address, shape=self.shape[1:], strides=self.strides[1:])

    def span(self) -> range:
        """The addresses from the lowest element to the end of the highest."""
        low, high = _reach(self.shape, self.strides)
        return range(self.address + low, self.address + high + self.dtype.size)

    def overlaps(self, other: View) -> bool:
        mine, theirs = self.span(), other.span()
        return mine.start < theirs.stop and theirs.start < mine.stop

    def row_stride(self) -> int | None:
        """The elements from one row to the next, if a plan can read the rows where they are."""
        size = self.dtype.size
        return (
            None if self.address % (size // self.dtype.parts) else _row_stride(self.shape, self.strides, size)
        )

    def is_dense(self) -> bool:
        view = self if self.shape else self.reshaped((1,))
        return view.row_stride() == view.shape[-1]

    def same_dense(self, other: View) -> bool:
        """Whether both are the same elements, and dense."""
        place = (self.address, self.dtype, self.shape)
        return place == (other.address, other.dtype, other.shape) and self.is_dense() and other.is_dense()

    def on_host(self) -> np.ndarray[Any, Any]:
        """The elements as NumPy's unsigned integers, which copy bit for bit."""
        return np.asarray(_HostMemory(self.words()))

    def as_numpy(self) -> np.ndarray[Any, Any]:
        """The elements of a view on the host."""
        words = self.on_host()
        if self.dtype.parts == 1:
            return words.view(self.dtype.name)
        return np.ascontiguousarray(words).view(self.dtype.name).reshape(self.shape)


class _HostMemory:
    def __init__(self, view: View) -> None:
        self.owner = view.owner
        self.__array_interface__ = {
            "version": 3,
            "data": (view.address, view.read_only),
            "typestr": np.dtype(f"u{view.dtype.size}").str,
            "shape": view.shape,
            "strides": view.strides,
        }


# A program repeats a few shapes, and this arithmetic would take longer than a small kernel.
_remembered = functools.lru_cache(256)


@_remembered
def dense_strides(shape: Shape, size: int) -> Shape:
    return tuple(size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@_remembered
def _reach(shape: Shape, strides: Shape) -> tuple[int, int]:
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    return sum(reach for reach in reaches if reach < 0), sum(reach for reach in reaches if reach > 0)


@_remembered
def _row_stride(shape: Shape, strides: Shape, size: int) -> int | None:
    n = shape[-1]
    if n > 1 and strides[-1] != size:
        return None
    match merge_axes(shape[:-1], strides[:-1]):
        case []:
            return n
        case [(_, stride)] if stride >= n * size and stride % size == 0:
            return stride // size
    return None


def merge_axes(shape: Shape, *strides: Sequence[int]) -> list[tuple[int, ...]]:
    """The fewest axes that walk all the views in the same order, as (length, *strides), fastest first."""
    axes: list[tuple[int, ...]] = []
    for length, *steps in reversed(list(zip(shape, *strides, strict=True))):
        if length == 1:
            continue
        if axes and steps == [axes[-1][0] * step for step in axes[-1][1:]]:
            axes[-1] = (axes[-1][0] * length, *axes[-1][1:])
        else:
            axes.append((length, *steps))
    return axes
