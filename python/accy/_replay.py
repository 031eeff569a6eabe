"""Repeats the launches of a call on other memory. Working them out can take longer than running them."""

import itertools
from collections.abc import Sequence
from typing import Any

from . import _core
from ._call import Call
from ._dtypes import UINT8, DType
from ._view import Shape, View

_ALIGNMENT = 256
_NUMBERS = (
    "n",
    "rows",
    "stride",
    "k",
    "workspace_bytes",
    "stream",
)  # A plan's other arguments are addresses.

Place = tuple[int, int]  # one of the operands or, after them, the scratch; and an offset into it


class Recording(Call):
    """A call that only enqueues work. Its operands are the input, those that it reads, and each `out`."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.operands, self.scratch_bytes = [self.input], 0
        self.temporaries: list[tuple[View, int]] = []
        self.steps: list[tuple[int, Any, Any]] = []

    def read(self, array: Any, name: str) -> View:
        self.operands.append(super().read(array, name))
        return self.operands[-1]

    def is_ambiguous(self) -> bool:
        """Whether some address could belong to either of two operands, or to an empty one."""
        overlaps = any(x.overlaps(y) for x, y in itertools.combinations(self.operands, 2))
        return overlaps or not all(view.size for view in self.operands)

    def output(self, out: Any, *args: Any) -> View:
        self.operands.append(super().output(out, *args))
        return self.operands[-1]

    def empty(self, shape: Shape, dtype: DType) -> View:
        view = super().empty(shape, dtype)
        self.temporaries.append((view, self.scratch_bytes))
        self.scratch_bytes += -(-view.size * dtype.size // _ALIGNMENT) * _ALIGNMENT
        return view

    def _place(self, address: int) -> Place:
        homes = [(view, i, 0) for i, view in enumerate(self.operands)]
        homes += [(view, len(self.operands), start) for view, start in self.temporaries]
        places = (
            (i, start + address - view.address)
            for view, i, start in homes
            if view.size and address in view.span()
        )
        return next(places, (0, 0))

    def _template(self, fields: dict[str, int]) -> tuple[dict[str, int], list[tuple[str, Place]]]:
        return fields, [(name, self._place(value)) for name, value in fields.items() if name not in _NUMBERS]

    def enqueue_kernel(self, kernel: int, scalars: tuple[int, ...], buffers: tuple[int, ...]) -> None:
        super().enqueue_kernel(kernel, scalars, buffers)
        self.steps.append((kernel, scalars, [self._place(address) for address in buffers]))

    def enqueue_plan(self, plan: int, columns: list[dict[str, int]], args: dict[str, int]) -> None:
        super().enqueue_plan(plan, columns, args)
        self.steps.append((plan, None, [self._template(fields) for fields in (*columns, args)]))


class Replay:
    def __init__(self, recording: Recording) -> None:
        kind: Any = recording.kind
        self.steps, self.scratch_bytes = recording.steps, recording.scratch_bytes
        self.address, self.stream = kind.address, kind.stream_getter()
        self.scratch = kind.quick_maker(UINT8, recording.input.dtype)

    def __call__(self, operands: Sequence[Any]) -> None:
        """They must have the recorded shapes, strides and types. The work goes to the current stream."""
        arrays = [*operands, self.scratch(operands[0], self.scratch_bytes)]
        bases, stream = list(map(self.address, arrays)), self.stream()
        for handle, scalars, places in self.steps:
            if scalars is not None:
                _core.kernel_run(handle, False, stream, scalars, tuple([bases[i] + at for i, at in places]))
                continue
            *columns, args = [
                fields | {name: bases[i] + at for name, (i, at) in each} for fields, each in places
            ]
            args["stream"] = stream
            _core.plan_run(handle, False, columns, args)
