"""Chooses the plans and allocators of native/direct.c, once for each function, library, device and type."""

import functools
from collections.abc import Callable
from typing import Any

from . import _core, _native
from ._call import context_for
from ._dtypes import BY_DLPACK, UINT8, DType
from ._kinds import Allocating, Kind, gpu_of, library_of
from ._native import Problem

# From the input's kind and type, and the options: a problem and the types of its values and indices.
Describe = Callable[..., tuple[Problem, DType | None, DType | None] | None]


class _Lazy(dict[Any, Any]):
    def __init__(self, find: Callable[[Any], Any]) -> None:
        self.find = find

    def __missing__(self, key: Any) -> Any:
        return self.setdefault(key, self.find(key))


def _way(library: type[Allocating], describe: Callable[[Kind, DType], Any], device: str, key: int) -> object:
    dtype = BY_DLPACK.get((key & 0xFF, key >> 8 & 0xFF, 1))
    if not dtype or dtype.kind == "c":
        return None
    kind = library(gpu_of(key >> 16 & 0xFF, key >> 24))
    if not (described := describe(kind, dtype)):
        return None
    problem, *results = described
    on = context_for(kind, device)
    flat, rows = (_native.plan(on, problem._replace(layout=layout)) for layout in (_core.FLAT, _core.ROWS))
    makers = [each and kind.quick_maker(each, dtype) for each in (*results, UINT8)]
    selects = problem.operation == _core.TOP_K
    return _core.way_create(
        flat, rows, kind.gpu is None, selects, *makers, kind.address, kind.stream_getter()
    )


@functools.cache
def routes(describe: Describe, device: str, *options: Any) -> _Lazy:
    """The first argument of _core.direct."""

    def route(array_type: type) -> tuple[Any, _Lazy] | None:
        library = library_of(array_type)
        # A subclass from elsewhere, or a masked array, may mean more than its elements.
        if not issubclass(library, Allocating) or array_type.__name__ not in (
            "ndarray",
            "Tensor",
            "Parameter",
        ):
            return None
        way = functools.partial(
            _way, library, lambda kind, dtype: describe(kind, dtype, *options), str(device)
        )
        return library.exporter(), _Lazy(way)

    return _Lazy(route)
