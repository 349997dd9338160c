"""The formats that a survey asks about: one column of its table for each."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import Array, Encoded, code_dtype, storage_dtype
from stdmm.arrays.reading import resolve_format
from stdmm.core.formats import (
    BFLOAT16,
    BINARY16,
    BINARY32,
    BINARY64,
    INT32,
    INTEGERS,
    MXINT8_ELEMENT,
    OPERANDS,
    Format,
)
from stdmm.core.operation import PROFILES
from stdmm.core.scaling import SCALED_FORMATS
from stdmm_conformance.hardware.setting import Batch, Setting, Side
from stdmm_conformance.operations.parts import default_result
from stdmm_conformance.operations.question import Question

_PLAIN = [x.name for x in OPERANDS if x != MXINT8_ELEMENT]
# Unsigned by signed is the pair that x86 has an instruction for.
EVERY_FORMAT = (*_PLAIN, "uint8,int8", *SCALED_FORMATS)
_RESULTS = (BINARY64, BINARY32, BINARY16, BFLOAT16)


@dataclass(frozen=True)
class Range:
    """What a format holds. An evenly spaced one is taken to have no subnormals."""

    format: Format
    is_even: bool
    least: float
    """The least normal value."""
    largest: float

    @property
    def low(self) -> int:
        """The exponent of `least`."""
        return math.frexp(self.least)[1] - 1

    @property
    def top(self) -> int:
        """The exponent of `largest`."""
        return math.frexp(self.largest)[1] - 1

    def holds(self, x: float, subnormal: bool = False) -> bool:
        """Whether x is zero or one of its normal values, or else a subnormal one if allowed."""
        format = self.format
        step = max(format.least_exponent, math.frexp(x)[1] - format.precision)
        is_in_range = abs(x) <= self.largest and (subnormal or not 0 < abs(x) < self.least)
        return is_in_range and math.ldexp(x, -step).is_integer() and (format.signed or x >= 0)


@cache
def range_of(format: Format) -> Range:
    """The limits of a format."""
    is_even = format in (*INTEGERS, INT32, MXINT8_ELEMENT)
    code = np.array([format.largest_rank << format.padding], code_dtype(format))
    least = 2.0 ** (format.least_exponent if is_even else format.emin)
    return Range(format, is_even, least, Encoded(code, format).binary64().item())


def _codes(values: Array, format: Format) -> Array:
    """The codes of values that the format holds."""
    scaled = values * 64 if format == MXINT8_ELEMENT else values
    codes = scaled.astype(storage_dtype(format)).view(code_dtype(format))
    return codes & ((1 << format.bits) - 1) if format.bits < 8 else codes


@dataclass(frozen=True)
class Column:
    """A bare product of these operands, into this result. Any block scales are 1."""

    a: Side
    b: Side
    result: Format
    profile: str

    @property
    def name(self) -> str:
        """The operands, as `--format` takes them."""
        return ",".join(dict.fromkeys((self.a.name, self.b.name)))

    @property
    def accumulator(self) -> Format:
        """The format that a sum of these operands is expected to have at least."""
        return default_result(self.a.format, self.b.format)

    @property
    def is_integer(self) -> bool:
        return self.result == INT32

    @property
    def setting(self) -> Setting:
        return Setting(self.a, self.b, self.accumulator, self.result, has_addend=False)

    def ranges(self, side: str = "a") -> tuple[Range, Range]:
        """The range of the operand on this side, and then the other's."""
        a, b = range_of(self.a.format), range_of(self.b.format)
        return (a, b) if side == "a" else (b, a)

    def question(self, a: Array, b: Array) -> Question:
        """The product of these values: each row of `a` with each row of `b`."""
        codes = _codes(a, self.a.format), _codes(b, self.b.format)
        scales = self.a.unit_scales(*a.shape), self.b.unit_scales(*b.shape)
        batch = Batch(self.setting, *codes, np.zeros(len(a)), *scales)
        return batch.question(self.profile, np.arange(len(a)), np.arange(len(b)))


def _side(text: str) -> Side:
    if scaled := SCALED_FORMATS.get(text.strip().lower()):
        return Side(scaled.element, scaled)
    format = resolve_format(text, "--format")
    if format not in OPERANDS:
        raise InputError(f"{format.name} is no operand: choose from {', '.join(EVERY_FORMAT)}")
    return Side(format)


def forms(formats: str, result: str | None = None, profile: str | None = None) -> list[Column]:
    """The ways to ask for products of "A" or "A,B", the most revealing first."""
    first, _, second = formats.partition(",")
    a, b = _side(first), _side(second or first)
    if (a.format in INTEGERS) != (b.format in INTEGERS):
        raise InputError(f"--format {formats} mixes an integer with another kind: give two alike")
    results = [default_result(a.format, b.format)]
    chosen = None if result is None else resolve_format(result, "--out-format")
    if chosen not in (None, *_RESULTS):
        names = ", ".join(x.name for x in _RESULTS)
        raise InputError(f"a survey cannot use --out-format {result}: choose from {names}")
    if results != [INT32]:
        narrow = [x for x in (a.format, BINARY16, BFLOAT16) if x in (BINARY16, BFLOAT16)]
        results = [chosen] if chosen else results + narrow * (a.format.bits <= 16)
    profiles = [profile] if profile else PROFILES
    return [Column(a, b, x, name) for x in dict.fromkeys(results) for name in profiles]
