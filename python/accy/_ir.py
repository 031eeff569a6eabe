"""Records a Python function of symbolic values as a program, from which native/programs.c builds IR."""

from __future__ import annotations

import contextlib
import operator
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from . import _core, _dtypes
from ._dtypes import DTYPES, DType

THREADS = 256
BOOL, UINT32, UINT64 = DTYPES["bool"], DTYPES["uint32"], DTYPES["uint64"]


def loaded(dtype: DType) -> DType:
    """The type that a kernel holds an element in."""
    if dtype.size >= 4:
        return dtype
    return DTYPES[{"f": "float32", "i": "int32"}.get(dtype.kind, "uint32")]


class Program:
    def __init__(self) -> None:
        self.steps: list[list[int]] = [[0] * 6]

    def add(self, kind: int, dtype: DType = UINT32, detail: int = 0, *operands: Value) -> Value:
        if any(operand.program is not self for operand in operands):
            raise TypeError("a value of one accy function was used in another")
        accy_type = _core.PRED if dtype is BOOL else dtype.accy_type
        self.steps.append([kind, accy_type, detail, *[x.step for x in operands], 0, 0, 0][:6])
        return Value(self, len(self.steps) - 1, dtype)

    def finish(self) -> bytes:
        self.steps[0][2] = len(self.steps) - 1
        return b"".join([struct.pack("6Q", *step) for step in self.steps])

    def value(self, x: Any, dtype: DType) -> Value:
        """A value of this type, or a Python number as one."""
        if isinstance(x, Value):
            if x.dtype != dtype:
                raise TypeError(f"the operands are {dtype.name} and {x.dtype.name}: convert one with astype")
            return x
        if dtype.kind == "f":
            bits = int.from_bytes(struct.pack("<f" if dtype.size == 4 else "<d", x), "little")
        else:
            width = 1 if dtype is BOOL else 8 * dtype.size
            least = -(1 << width - 1) if dtype.kind == "i" else 0
            if not hasattr(x, "__index__") or not least <= operator.index(x) < least + (1 << width):
                raise TypeError(f"{x!r} is not a {dtype.name}: convert the other operand with astype")
            bits = operator.index(x) % (1 << width)
        return self.add(_core.STEP_CONSTANT, dtype, bits)

    @contextlib.contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        self.add(_core.STEP_GUARD, UINT32, 0, condition)
        yield
        self.add(_core.STEP_END)

    @contextlib.contextmanager
    def loop(self, count: Value) -> Iterator[Value]:
        yield self.add(_core.STEP_FOLD, UINT64, 0, self.value(0, UINT64), count, self.value(1, UINT64))
        self.add(_core.STEP_END)

    def thread(self) -> Value:
        return self.add(_core.STEP_OPERATE, UINT32, _core.OP_THREAD)

    def block(self) -> Value:
        return self.add(_core.STEP_OPERATE, UINT32, _core.OP_BLOCK)

    @contextlib.contextmanager
    def each(self, count: Value) -> Iterator[Value]:
        """A thread for each number below the count."""
        i = self.block().astype(UINT64) * THREADS + self.thread().astype(UINT64)
        with self.when(i < count):
            yield i

    def shared(self, dtype: DType, count: int) -> Buffer:
        return Buffer(self.add(_core.STEP_SHARED, dtype, count))

    def barrier(self) -> None:
        self.add(_core.STEP_BARRIER)


def _binary(op: int, swap: bool = False, result: DType | None = None) -> Callable[[Value, Any], Value]:
    def method(self: Value, other: Any) -> Value:
        operands = [self, self.program.value(other, self.dtype)][:: -1 if swap else 1]
        return self.program.add(_core.STEP_OPERATE, result or self.dtype, op, *operands)

    return method


class Value:
    """A number inside a kernel. Integers wrap, and no type converts by itself."""

    __array_ufunc__ = None  # So that a NumPy scalar on the left defers to this class.

    def __init__(self, program: Program, step: int, dtype: DType) -> None:
        self.program, self.step, self.dtype = program, step, dtype

    __add__ = __radd__ = _binary(_core.OP_ADD)
    __mul__ = __rmul__ = _binary(_core.OP_MUL)
    __and__ = __rand__ = _binary(_core.OP_AND)
    __or__ = __ror__ = _binary(_core.OP_OR)
    __xor__ = __rxor__ = _binary(_core.OP_XOR)
    __sub__, __rsub__ = _binary(_core.OP_SUB), _binary(_core.OP_SUB, True)
    __lt__, __gt__ = _binary(_core.OP_LT, False, BOOL), _binary(_core.OP_LT, True, BOOL)
    __le__, __ge__ = _binary(_core.OP_LE, False, BOOL), _binary(_core.OP_LE, True, BOOL)
    __eq__: Any = _binary(_core.OP_EQ, False, BOOL)
    __ne__: Any = _binary(_core.OP_NE, False, BOOL)

    def operate(self, op: int, *others: Value, result: DType | None = None) -> Value:
        return self.program.add(_core.STEP_OPERATE, result or self.dtype, op, self, *others)

    def __neg__(self) -> Value:
        return self.operate(_core.OP_NEG)

    def __abs__(self) -> Value:
        return self if self.dtype.kind == "u" else self.operate(_core.OP_ABS)

    def __invert__(self) -> Value:
        return self.operate(_core.OP_NOT)

    def __lshift__(self, count: Any) -> Value:
        return self.operate(_core.OP_SHL, self.program.value(count, UINT32))

    def __rshift__(self, count: Any) -> Value:
        return self.operate(_core.OP_SHR, self.program.value(count, UINT32))

    def __truediv__(self, other: Any) -> Value:
        if self.dtype.kind != "f":
            raise TypeError("/ takes floats: use //, or convert with astype")
        return self.operate(_core.OP_DIV, self.program.value(other, self.dtype))

    def __rtruediv__(self, other: Any) -> Value:
        return self.program.value(other, self.dtype) / self

    def __floordiv__(self, other: Any) -> Value:
        """Rounds down, as Python does."""
        if self.dtype.kind not in "iu":
            raise TypeError("// and % take integers")
        divisor = self.program.value(other, self.dtype)
        quotient = self.operate(_core.OP_DIV, divisor)
        if self.dtype.kind == "u":
            return quotient
        rounded_up: Value = ((self ^ divisor) < 0) & (quotient * divisor != self)
        return quotient - rounded_up.astype(self.dtype)

    def __mod__(self, other: Any) -> Value:
        product: Value = self // other * other
        return self - product

    def __bool__(self) -> bool:
        raise TypeError(
            "the value is known only on the GPU: use accy.where for if, and & | ~ for and, or, not"
        )

    def astype(self, dtype: Any) -> Value:
        """Converts to bool, or to an integer or float of 32 or 64 bits."""
        return self.program.add(_core.STEP_CAST, _value_type(dtype), 0, self)

    def view(self, dtype: Any) -> Value:
        """The same bits in another type of that width."""
        return self.program.add(_core.STEP_BITCAST, _value_type(dtype), 0, self)


def _value_type(dtype: Any) -> DType:
    found = dtype if isinstance(dtype, DType) else _dtypes.from_user(dtype)
    if found is not BOOL and (found.size < 4 or found.kind not in "iuf"):
        raise TypeError(f"a value is a bool, or an integer or float of 32 or 64 bits; not {found.name}")
    return found


def where(condition: Value, x: Any, y: Any) -> Value:
    """Inside a `key` or `less` function: x if the condition holds, else y."""
    if not isinstance(condition, Value):
        raise TypeError("accy.where serves only inside a key or less function, on its arguments")
    types = [value.dtype for value in (x, y) if isinstance(value, Value)]
    dtype = types[0] if types else DTYPES["float64" if isinstance(x + y, float) else "int64"]
    program = condition.program
    choices = [program.value(value, dtype) for value in (x, y)]
    return program.value(condition, BOOL).operate(_core.OP_SELECT, *choices, result=dtype)


class Buffer:
    def __init__(self, memory: Value) -> None:
        self.memory, self.program, self.dtype = memory, memory.program, memory.dtype

    def _index(self, index: Value | int) -> Value:
        return index if isinstance(index, Value) else self.program.value(index, UINT64)

    def __getitem__(self, index: Value | int) -> Value:
        return self.program.add(_core.STEP_LOAD, loaded(self.dtype), 0, self.memory, self._index(index))

    def __setitem__(self, index: Value | int, value: Any) -> None:
        declaration = self.program.steps[self.memory.step]
        if declaration[0] == _core.STEP_PARAMETER:
            declaration[2] = _core.WRITE
        stored = self.program.value(value, loaded(self.dtype))
        self.program.add(_core.STEP_STORE, UINT32, 0, self.memory, self._index(index), stored)


def function(body: Callable[..., Any], types: Sequence[DType]) -> tuple[bytes, DType]:
    """The program of an accy_function whose arguments are elements of these types, and its result's type."""
    program = Program()
    result = body(*[program.add(_core.STEP_ARGUMENT, loaded(dtype), i) for i, dtype in enumerate(types)])
    if not isinstance(result, Value):
        raise TypeError(f"the function must return a value made from its arguments, not {result!r}")
    result.astype(result.dtype)  # The last step is the result.
    return program.finish(), result.dtype


def kernel(body: Callable[..., None], types: Sequence[DType | None], **constants: Any) -> bytes:
    """The program of a kernel. Each parameter is a buffer of that type, or for None a 64-bit number."""
    program = Program()
    parameters = [
        Buffer(program.add(_core.STEP_PARAMETER, dtype, _core.READ))
        if dtype
        else program.add(_core.STEP_PARAMETER, UINT64, _core.SCALAR)
        for dtype in types
    ]
    body(program, *parameters, **constants)
    return program.finish()
