"""The formats of clause 3, as its text and tables give them. Reading this needs no solver."""

from fractions import Fraction
from typing import NamedTuple

TWO = Fraction(2)


class Entry(NamedTuple):
    """`w` and `t` are the widths of the exponent and fraction fields, and `least` is min_F."""

    name: str
    bits: int
    w: int
    t: int
    bias: int
    greatest: Fraction
    least: Fraction
    canonical_nan: int = -1
    has_infinity: bool = False
    is_fixed: bool = False

    @property
    def p(self) -> int:
        return self.t + 1

    @property
    def emin(self) -> int:
        return -self.bias if self.name == "e8m0" else 1 - self.bias

    @property
    def finest(self) -> int:
        """The exponent of the smallest step."""
        return self.emin - self.t

    @property
    def most(self) -> Fraction:
        """The largest magnitude."""
        return max(self.greatest, -self.least)

    @property
    def span(self) -> int:
        """e(the largest magnitude) - e(the smallest)."""
        return int(self.most / TWO**self.finest).bit_length() - 1

    @property
    def emax(self) -> int:
        return self.finest + int(self.greatest / TWO**self.finest).bit_length() - 1

    @property
    def has_nan(self) -> bool:
        return self.canonical_nan >= 0

    @property
    def sign_bit(self) -> int:
        return 2 ** (self.bits - 1) if self.least < 0 else 0

    @property
    def minus_zero(self) -> int:
        """The code of -0, or else that of +0."""
        return 0 if self.is_fixed or self.canonical_nan == self.sign_bit else self.sign_bit

    @property
    def codes(self) -> int:
        return 2**self.bits


def _ieee(name: str, bits: int, w: int, t: int, bias: int, nan: int) -> Entry:
    greatest = (2 - TWO**-t) * TWO**bias
    return Entry(name, bits, w, t, bias, greatest, -greatest, nan, has_infinity=True)


def _finite(name: str, w: int, t: int, bias: int, greatest: str, nan: int = -1) -> Entry:
    return Entry(name, 1 + w + t, w, t, bias, Fraction(greatest), -Fraction(greatest), nan)


def _fixed(name: str, bits: int, least: int, greatest: int, spacing: int = 0) -> Entry:
    """Its p is the bits of its greatest value, and its bias makes its step the spacing."""
    t, step = greatest.bit_length() - 1, TWO**spacing
    return Entry(name, bits, 0, t, 1 - t - spacing, greatest * step, least * step, is_fixed=True)


TABLE = (
    _finite("e4m3", 4, 3, 7, "448", 0x7F),
    _ieee("e5m2", 8, 5, 2, 15, 0x7E),
    _fixed("int8", 8, -128, 127),
    Entry("ue4m3", 7, 4, 3, 7, Fraction(448), Fraction(0), 0x7F),
    _finite("e4m3fnuz", 4, 3, 8, "240", 0x80),
    _ieee("tf32", 32, 8, 10, 127, 0x7FC00000),
    Entry("e8m0", 8, 8, 0, 127, TWO**127, TWO**-127, 0xFF),
    _finite("e2m1", 2, 1, 1, "6"),
    _finite("e5m2fnuz", 5, 2, 16, "57344", 0x80),
    _finite("e3m2", 3, 2, 3, "28"),
    _finite("e2m3", 2, 3, 1, "7.5"),
    _fixed("mxint8-element", 8, -128, 127, spacing=-6),
    _fixed("uint8", 8, 0, 255),
    _fixed("int4", 4, -8, 7),
    _fixed("uint4", 4, 0, 15),
    _fixed("int32", 32, -(2**31), 2**31 - 1),
    _ieee("binary16", 16, 5, 10, 15, 0x7E00),
    _ieee("bfloat16", 16, 8, 7, 127, 0x7FC0),
    _ieee("binary32", 32, 8, 23, 127, 0x7FC00000),
    _ieee("binary64", 64, 11, 52, 1023, 0x7FF8000000000000),
)
ENTRIES = {entry.name: entry for entry in TABLE}
NAMES = tuple(ENTRIES)

# 3.1 and 10.1.
WIDE = ("binary64", "binary32")
ELEMENTS = ("e5m2", "e4m3", "e5m2fnuz", "e4m3fnuz", "e3m2", "e2m3", "e2m1", "mxint8-element")
NARROW = ("tf32", "binary16", "bfloat16", *ELEMENTS)
INTEGER = ("int8", "uint8", "int4", "uint4")
OPERANDS = (*WIDE, *NARROW, *INTEGER)
FLOATING_RESULTS = (*WIDE, "binary16", "bfloat16", "e5m2", "e4m3", "e5m2fnuz", "e4m3fnuz")
DESTINATIONS = tuple(name for name in NAMES if name != "e8m0")
COMMON_NAMES = {
    "mxfp8-e4m3": ("e4m3", "e8m0", 32),
    "mxfp8-e5m2": ("e5m2", "e8m0", 32),
    "mxfp6-e3m2": ("e3m2", "e8m0", 32),
    "mxfp6-e2m3": ("e2m3", "e8m0", 32),
    "mxfp4": ("e2m1", "e8m0", 32),
    "mxint8": ("mxint8-element", "e8m0", 32),
    "nvfp4": ("e2m1", "ue4m3", 16),
}
