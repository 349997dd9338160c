"""The core against Z3's own floating point, bit by bit, with no lemma and no clause between."""

from typing import Any

import z3

from stdmm.core.formats import FORMATS, Format
from stdmm_proofs.clauses.table import ENTRIES
from stdmm_proofs.lemmas.bit_values import number
from stdmm_proofs.query import FLOATS, Query, direct
from stdmm_proofs.symbolic.bounded import Bounded
from stdmm_proofs.symbolic.paths import Bool, formula, no, select

_MODES = {"rne": z3.RNE, "rna": z3.RNA, "rtz": z3.RTZ, "rup": z3.RTP, "rdn": z3.RTN}
_EXTRA_BITS = 16
# IEEE-style formats that are small enough for the solver to check a whole operation.
_FIVE_BITS = Format("ieee-5-bits", 5, 3, 0, 0x0B, has_infinity=True, nan_code=0x0E)
_SIX_BITS = Format("ieee-6-bits", 6, 3, -2, 0x1B, has_infinity=True, nan_code=0x1E)


def _float(bits: Any, w: int, t: int) -> z3.FPRef:
    return z3.fpBVToFP(Bounded.of(bits).bits(1 + w + t), z3.FPSort(w, t + 1))


def _any_mode(query: Query) -> tuple[Any, z3.FPRMRef]:
    choice, chosen = query.choice("mode", tuple(_MODES)), z3.RNE()
    for name, make in _MODES.items():
        chosen = z3.If(formula(choice == name), make(), chosen)
    return choice, chosen


@direct(
    "rounding-ieee",
    cases=["e5m2", "binary16", "bfloat16", "tf32", "binary32", "binary64"],
    logic=FLOATS,
)
def equals_z3(query: Query, name: str) -> Any:
    entry, (mode, z3_mode), negative = ENTRIES[name], _any_mode(query), query.boolean("negative")
    t, top = entry.t + _EXTRA_BITS, 2**entry.w - 2
    field, trailing = query.integer("field", 0, top), query.integer("trailing", 0, 2**t - 1)

    def converted(significand: Any, x: Any) -> Any:
        value = number(significand, x - entry.bias - t, negative)
        return query.core.rounding.convert(value, FORMATS[name], mode)

    code = converted(trailing, 1)
    # In each of these stretches of exponents, the core's shifts are short.
    for low, high in (1, top - 3), (top - 2, top):
        x, is_inside = query.integer(f"field.{low}", low, high), (field >= low) & (field <= high)
        query.assume(no(is_inside) | (x == field))
        code = select(is_inside, converted(trailing + 2**t, x), code)
    source = _float(select(negative, 2 ** (entry.w + t), 0) + (field << t) + trailing, entry.w, t)
    expected = z3.fpToFP(z3_mode, source, z3.FPSort(entry.w, entry.p))
    return Bool(_float(code >> (entry.bits - entry.w - entry.p), entry.w, entry.t) == expected)


@direct("exact-fma", cases=[], full=[_FIVE_BITS, _SIX_BITS], logic=FLOATS)
def equals_z3_fma(query: Query, format: Format) -> Any:
    core, (mode, z3_mode) = query.core, _any_mode(query)
    codes = [query.code(name, format) for name in "abc"]
    widths = format.bits - format.precision, format.precision - 1
    a, b = (core.operands.Operand(format, [code]) for code in codes[:2])
    attributes = core.operation.Attributes("exact", format, mode)
    got = core.operation.element(a, b, attributes, core.encoding.decode(codes[2], format))
    fused = z3.fpFMA(z3_mode, *(_float(code, *widths) for code in codes))
    return select(Bool(z3.fpIsZero(fused)), got == 0, Bool(_float(got, *widths) == fused))
