"""Codes, and the values that they stand for (clause 3)."""

from typing import Annotated, Any

from stdmm_proofs.clauses import table
from stdmm_proofs.clauses.table import TWO
from stdmm_proofs.clauses.values import NAN, Num, finite, infinity, two_to
from stdmm_proofs.symbolic.choices import Choice, Choices
from stdmm_proofs.symbolic.definitions import defined
from stdmm_proofs.symbolic.paths import all_of, implies, select
from stdmm_proofs.symbolic.unbounded import Int, scaled


class Format(Choice):
    """A row of the table, with that row's attributes."""

    def __getattr__(self, column: str) -> Any:
        if not hasattr(table.Entry, column):
            raise AttributeError(column)
        vars(self)[column] = self.look_up([getattr(entry, column) for entry in table.TABLE])
        return vars(self)[column]


class Formats(Choices):
    made = Format

    def __init__(self, *allowed: str) -> None:
        super().__init__(table.NAMES, allowed)


FORMATS = Formats()
Fmt = Annotated[Any, FORMATS]
named = FORMATS.admit
BINARY32, BINARY64, INT32, E8M0, UE4M3 = map(
    named, ("binary32", "binary64", "int32", "e8m0", "ue4m3")
)


def is_code(code: Any, format: Any) -> Any:
    """FMT-TF32, and 3.6."""
    return (code >= 0) & (code < format.codes) & implies(format == "tf32", code % 2**13 == 0)


def has_sign_bit(code: Any, format: Any) -> Any:
    return (format.sign_bit != 0) & (code >= format.sign_bit)


def fields(code: Any, format: Any) -> tuple[Any, Any]:
    """3.2: X and T."""
    kept = code // 2**13 if format == "tf32" else code
    return kept // 2**format.t % 2**format.w, kept % 2**format.t


@defined
def decode(code: Int, format: Fmt) -> Num:
    """FMT-DECODE, FMT-SUBNORMAL, FMT-TF32, FMT-INTEGER, FMT-SCALE."""
    name, is_minus = format.name, has_sign_bit(code, format)
    if format.is_fixed:
        return finite(select(is_minus, code - format.codes, code) * TWO**format.finest)
    if name == "e8m0":
        return select(code == 0xFF, NAN, finite(two_to(code - 127)))
    (x, t), ulp = fields(code, format), TWO**-format.t
    size = select(x > 0, scaled(1 + t * ulp, x - format.bias), t * ulp * TWO**format.emin)
    value = finite(select(is_minus, -size, size))
    if format.has_infinity:
        return select(x == 2**format.w - 1, select(t == 0, infinity(is_minus), NAN), value)
    if name in ("e4m3", "ue4m3"):
        return select((code == 0x7F) | (code == 0xFF), NAN, value)
    return select(code == 0x80, NAN, value) if name.endswith("fnuz") else value


def is_code_of(code: Any, v: Any, format: Any, minus: Any = False) -> Any:
    """4.4, SPC-CANONICAL, CVT-ZERO: the code of v. That of zero is -0 only if `minus`."""
    return all_of(
        [
            is_code(code, format),
            decode(code, format) == v,
            implies(v.is_nan, code == format.canonical_nan),
            implies(v.is_zero, code == select(minus, format.minus_zero, 0)),
        ]
    )
