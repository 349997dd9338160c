"""Pairs of operand formats, and products of a chosen size in each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.blocked import accumulator_format, block_length
from stdmm.core.encoding import encode
from stdmm.core.formats import FORMATS, Format
from stdmm.core.operation import PROFILES
from stdmm.core.rounding import round_to
from stdmm.core.scaling import ScaledFormat, scaled_format_named
from stdmm.core.values import Value, finite
from stdmm_conformance.generators.build import Scaled, matmul
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question, Tensor

Term = tuple[Value, Value]

# Significands, in units of 2^-60: 1, 1.5, and as many ones as the format holds.
POWER, HALFWAY, ONES = 1 << 60, 3 << 59, (1 << 61) - 1


@dataclass(frozen=True)
class Pair:
    """Two operand formats, by name. The scales of block-scaled ones multiply to 2^shift."""

    a: str
    b: str
    shift: int = 0

    @property
    def name(self) -> str:
        """As it stands in a case's id."""
        return self.a if self.a == self.b else f"{self.a}+{self.b}"

    @cached_property
    def scaled(self) -> tuple[ScaledFormat | None, ...]:
        """For each side, its block-scaled format, if it has one."""
        return tuple(None if x in FORMATS else scaled_format_named(x) for x in (self.a, self.b))

    @cached_property
    def formats(self) -> tuple[Format, Format]:
        """The formats of the elements."""
        a, b = self.scaled
        return a.element if a else FORMATS[self.a], b.element if b else FORMATS[self.b]

    @cached_property
    def accumulator(self) -> Format:
        """The format of c and of the result."""
        return accumulator_format(*self.formats)

    @cached_property
    def length(self) -> int:
        """L; or for wide operands, a few products."""
        return max(block_length(*self.formats), 4)

    @cached_property
    def lowest(self) -> int:
        """The exponent of the least nonzero product."""
        return sum(format.least_exponent for format in self.formats) + self.shift

    @cached_property
    def highest(self) -> int:
        """The greatest e(a) + e(b)."""
        return sum(top_exponent(format) for format in self.formats) + self.shift

    @cached_property
    def top(self) -> int:
        """As high as products go, but well inside the accumulator's range."""
        return min(self.highest, 40)

    @cached_property
    def unit(self) -> int:
        """The exponent of a middling product, with room for a few bits on either side."""
        return min(max(0, self.lowest + 2), self.highest - 1)

    def holds(self, exponent: int) -> bool:
        """Whether some product has this e(a) + e(b)."""
        return self.lowest <= exponent <= self.highest

    def term(self, exponent: int, sign: int = 1, significand: int = POWER) -> Term:
        """Two elements whose exponents, with the scales', add up to this one."""
        a, b = self.formats
        reach = top_exponent(a) - a.least_exponent
        above = (exponent - self.lowest) * reach // (self.highest - self.lowest)
        a_exponent = a.least_exponent + above
        a_sign, b_sign = (sign, 1) if a.signed else (1, sign)
        return (
            round_to(finite(a_sign * significand, a_exponent - 60), a, "rtz"),
            round_to(
                finite(b_sign * significand, exponent - self.shift - a_exponent - 60), b, "rtz"
            ),
        )

    def question(self, rows: Array, columns: Array, profile: str, **options: Any) -> Question:
        """The product of these codes, with B given as its columns, under constant scales."""
        # Where both sides have scales they differ, so that a scale which is dropped shows.
        spread = 2 if all(self.scaled) else 0
        first = self.shift // 2 + spread if all(self.scaled) else self.shift
        exponents = first, self.shift - first if all(self.scaled) else self.shift
        operands: list[Tensor | Scaled] = []
        for side, codes in enumerate((rows, columns)):
            format, scaled = self.formats[side], self.scaled[side]
            turn = np.transpose if side else np.asarray
            elements = Tensor(turn(codes).astype(code_dtype(format)), format)
            if scaled is None:
                operands.append(elements)
                continue
            shape = len(codes), scaled.scale_count(codes.shape[1])
            scale = encode(finite(1, exponents[side]), scaled.scale)
            scales = Tensor(turn(np.full(shape, scale, code_dtype(scaled.scale))), scaled.scale)
            operands.append(Scaled(scaled.name, elements, scales))
        return matmul(operands[0], operands[1], profile, **options)


def named(names: str) -> tuple[Pair, ...]:
    """Pairs from names with spaces between. Two formats that differ are written A+B."""
    sides = (name.split("+") for name in names.split())
    return tuple(Pair(side[0], side[-1]) for side in sides)


IN_CLASSES = named(
    "bfloat16 binary16 e4m3 e5m2 e4m3+e5m2 e5m2+e4m3 binary32 mxfp8-e4m3 mxfp8-e5m2 mxfp4 nvfp4"
)
FURTHER = named(
    "binary64 tf32 e5m2fnuz e4m3fnuz e3m2 e2m3 e2m1 mxint8-element "
    "mxfp6-e3m2 mxfp6-e2m3 mxint8 e4m3-binary32-128"
)
MIXED_MX = named(
    "mxfp8-e4m3+mxfp8-e5m2 mxfp8-e5m2+mxfp8-e4m3 mxfp8-e4m3+mxfp4 mxfp4+mxfp8-e4m3 "
    "mxfp8-e5m2+mxfp4 mxfp4+mxfp8-e5m2"
)
MIXED = named(
    "bfloat16+binary16 e4m3+bfloat16 tf32+e5m2 int8+bfloat16 binary16+uint4 bfloat16+binary32 "
    "binary64+binary16 bfloat16+mxfp4 mxfp8-e5m2+tf32 nvfp4+bfloat16 e5m2+nvfp4 "
    "binary32+mxfp8-e4m3 nvfp4+mxfp8-e5m2 mxint8+mxfp6-e3m2 e5m2-binary32-128+e4m3-binary32-32 "
    "e5m2-ue4m3-16 e4m3-binary32-96"
)
PRINCIPAL = (*IN_CLASSES, *FURTHER)
"""The pairs that get every construction."""
USUAL = (*IN_CLASSES, *named("binary64 tf32"))
USUAL_INTEGERS = named("int8 uint8 uint8+int8 int8+uint8 int4 uint4")
COMMONEST = (*USUAL, *named("int8 uint8 uint8+int8 int4"))
"""The pairs that meet every shape."""
ALL_PAIRS = (*PRINCIPAL, *MIXED_MX, *MIXED)


def in_profiles(pairs: tuple[Pair, ...]) -> list[tuple[Pair, str]]:
    """Each pair with each profile."""
    return [(pair, profile) for pair in pairs for profile in PROFILES]
