"""Vector code, written as Python: each operation on `Lanes` emits LLVM instructions.

Lanes hold sixteen values, with IEEE 754 arithmetic in each. A float stands for sixteen copies of
itself, and a comparison gives a mask. LLVM maps them to the machine's vector registers.
"""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from llvmlite import ir

from stdmm.engines.cpu.memory import call_llvm

LANES = 16
INT32, INT64 = ir.IntType(32), ir.IntType(64)

# LLVM splits wider masks badly, so the lanes are held as separate 256-bit vectors.
DOUBLE_PART, SINGLE_PART = ir.VectorType(ir.DoubleType(), 4), ir.VectorType(ir.FloatType(), 8)


def _words(kind: Any) -> Any:
    """The vector of 64-bit integers that has the same size."""
    return ir.VectorType(INT64, 4 if kind == SINGLE_PART else kind.count)


def _binary(name: str, *leading: str) -> Callable[..., "Lanes"]:
    return lambda self, other: self.each(
        lambda a, b: getattr(self.builder, name)(*leading, a, b), other
    )


def _bitwise(name: str) -> Callable[..., "Lanes"]:
    def operation(self: "Lanes", other: "Operand") -> "Lanes":
        if self.parts[0].type.element == DOUBLE_PART.element:
            return self.on_encodings(getattr(self.builder, name), other)
        return self.each(getattr(self.builder, name), other)

    return operation


@dataclass(frozen=True, eq=False)
class Lanes:
    """Sixteen values, or a mask. & | and ^ act on encodings."""

    builder: Any
    parts: Sequence[Any]

    def like(self, other: "Operand") -> "Lanes":
        """A float as lanes of the same type. An int is an encoding, and lanes stay as they are."""
        if isinstance(other, Lanes):
            return other
        kind = self.parts[0].type
        if isinstance(other, int):
            part = self.builder.bitcast(_words(kind)([other] * _words(kind).count), kind)
        else:
            part = kind([other] * kind.count)
        return Lanes(self.builder, [part] * len(self.parts))

    def each(self, emit: Callable[..., Any], *others: "Operand") -> "Lanes":
        """Apply an LLVM operation to every part."""
        columns = list(zip(self.parts, *(self.like(x).parts for x in others), strict=True))
        # All parts of a repeated value are one object, and need one instruction.
        distinct = {tuple(map(id, column)): column for column in columns}
        results = {key: emit(*column) for key, column in distinct.items()}
        return Lanes(self.builder, [results[tuple(map(id, column))] for column in columns])

    def on_encodings(self, emit: Callable[..., Any], *others: "Operand") -> "Lanes":
        """The same for an operation on 64-bit integers."""
        cast, kind = self.builder.bitcast, self.parts[0].type
        return self.each(
            lambda *parts: cast(emit(*(cast(part, _words(kind)) for part in parts)), kind), *others
        )

    def call(self, name: str, *others: "Operand") -> "Lanes":
        """Apply an LLVM intrinsic, such as trunc, floor, ceil, rint, fma or copysign."""
        kind = self.parts[0].type
        suffix = f"v{kind.count}{kind.element.intrinsic_name}"
        return self.each(lambda *xs: call_llvm(self.builder, f"llvm.{name}.{suffix}", *xs), *others)

    __add__, __sub__, __mul__ = _binary("fadd"), _binary("fsub"), _binary("fmul")
    __radd__, __rmul__, __truediv__ = __add__, __mul__, _binary("fdiv")
    __and__, __or__, __xor__ = _bitwise("and_"), _bitwise("or_"), _bitwise("xor")
    __lt__, __gt__ = _binary("fcmp_ordered", "<"), _binary("fcmp_ordered", ">")
    # Both are false where either side is NaN.
    equals, differs = _binary("fcmp_ordered", "=="), _binary("fcmp_ordered", "!=")
    at_most = _binary("fcmp_ordered", "<=")
    not_below = _binary("fcmp_unordered", ">=")

    def __rsub__(self, other: float) -> "Lanes":
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> "Lanes":
        return self.like(other) / self

    def __abs__(self) -> "Lanes":
        return self.call("fabs")

    def __neg__(self) -> "Lanes":
        return self.each(self.builder.fneg)

    def __invert__(self) -> "Lanes":
        return self.each(self.builder.not_)


Operand = Lanes | float | int


def joined(rows: Sequence[Lanes]) -> Lanes:
    """Several rows of lanes as one, so that their instructions are interleaved."""
    return Lanes(rows[0].builder, [part for row in rows for part in row.parts])


def rows_of(x: Lanes) -> list[Lanes]:
    """The inverse of `joined`."""
    size = LANES // x.parts[0].type.count
    return [Lanes(x.builder, x.parts[i : i + size]) for i in range(0, len(x.parts), size)]


def where(mask: Lanes, chosen: Operand, other: Operand) -> Lanes:
    """The first where the mask holds, and the second elsewhere. One of them has to be lanes."""
    model = next(x for x in (chosen, other) if isinstance(x, Lanes))
    return mask.each(mask.builder.select, model.like(chosen), model.like(other))


def maximum(a: Lanes, b: Operand) -> Lanes:
    """The larger, or b if either is NaN."""
    return where(a > b, a, b)


def minimum(a: Lanes, b: Operand) -> Lanes:
    """The smaller, or b if either is NaN."""
    return where(a < b, a, b)


def is_nan(x: Lanes) -> Lanes:
    """A mask."""
    return x.each(lambda part: x.builder.fcmp_unordered("uno", part, part))


def is_finite(x: Lanes) -> Lanes:
    """A mask."""
    return abs(x) < float("inf")


def has_sign(x: Lanes) -> Lanes:
    """A mask of the sign bits."""
    builder, words = x.builder, _words(x.parts[0].type)
    return x.each(lambda part: builder.icmp_signed("<", builder.bitcast(part, words), words(None)))


def encoding(x: float) -> int:
    """The bits of a binary64 value."""
    return int(struct.unpack("<Q", struct.pack("<d", x))[0])


def binade(x: Lanes) -> Lanes:
    """2^floor(log2 |x|) for a normal x, 0 for a zero, and infinity for an infinity or NaN."""
    return x & encoding(float("inf"))


def reciprocal(power: Lanes) -> Lanes:
    """1 / power, for a power of two from 2^-1022 to 2^1022."""
    return power.like(0x7FE << 52).on_encodings(power.builder.sub, power)


def last_place(x: Lanes) -> Lanes:
    """A value whose binade divides x: that of its last one bit, or half of it. Infinity for 0."""
    size = abs(x)
    cleared = size & size.on_encodings(x.builder.sub, 1)
    return where(size.equals(0.0), float("inf"), size - cleared)


def shuffled(builder: Any, a: Any, b: Any, order: Sequence[int]) -> Any:
    """These elements of two vectors."""
    return builder.shuffle_vector(a, b, ir.VectorType(INT32, len(order))(list(order)))


def transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """The columns of a square of vectors, got by exchanging blocks of each size."""
    count = len(rows)
    for size in (1, 2, 4)[: count.bit_length() - 1]:
        low = [i if not i & size else count + i - size for i in range(count)]
        high = [i + size for i in low]
        rows = [
            shuffled(builder, rows[i & ~size], rows[i | size], high if i & size else low)
            for i in range(count)
        ]
    return rows


def across(combine: Callable[[Lanes, Lanes], Lanes], x: Lanes) -> Lanes:
    """All sixteen values combined, in every lane."""
    builder = x.builder
    one = reduce(combine, [Lanes(builder, [part]) for part in x.parts])
    count = x.parts[0].type.count
    for order in ([i ^ apart for i in range(count)] for apart in (4, 2, 1) if apart < count):
        one = combine(one, Lanes(builder, [shuffled(builder, one.parts[0], one.parts[0], order)]))
    return Lanes(builder, list(one.parts) * len(x.parts))


def prefix_sums(x: Lanes) -> Lanes:
    """In each lane, the sum of it and the lanes before."""
    builder, kind = x.builder, x.parts[0].type
    sums: list[Any] = []
    for part in x.parts:
        for apart in (1, 2, 4)[: kind.count.bit_length() - 1]:
            order = range(kind.count - apart, 2 * kind.count - apart)
            part = builder.fadd(part, shuffled(builder, kind(None), part, order))
        if sums:
            part = builder.fadd(
                part, shuffled(builder, sums[-1], part, [kind.count - 1] * kind.count)
            )
        sums.append(part)
    return Lanes(builder, sums)


def first_lane(x: Lanes) -> Any:
    """An LLVM scalar."""
    return x.builder.extract_element(x.parts[0], INT32(0))


def _narrowed(x: Lanes) -> Lanes:
    return x.each(lambda part: x.builder.fptrunc(part, ir.VectorType(ir.FloatType(), 4)))


def nearest_binary32(x: Lanes) -> Lanes:
    """x rounded to binary32, ties to even."""
    return _narrowed(x).each(lambda part: x.builder.fpext(part, DOUBLE_PART))


def to_singles(x: Lanes) -> Lanes:
    """Lanes of binary32 values, on which arithmetic rounds to binary32."""
    halves = _narrowed(x).parts
    pairs = zip(halves[::2], halves[1::2], strict=True)
    return Lanes(x.builder, [shuffled(x.builder, a, b, range(8)) for a, b in pairs])


def from_singles(x: Lanes) -> Lanes:
    """The inverse of `to_singles`. It takes lanes of 32-bit integers too."""
    widen = x.builder.fpext if x.parts[0].type == SINGLE_PART else x.builder.sitofp
    orders = (range(4), range(4, 8))
    halves = [shuffled(x.builder, part, part, order) for part in x.parts for order in orders]
    return Lanes(x.builder, [widen(half, DOUBLE_PART) for half in halves])
