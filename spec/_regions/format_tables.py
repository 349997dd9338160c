"""The tables of formats, from the reference's own descriptions of them."""

from collections.abc import Iterable

from spec._regions.notation import hexadecimal, number, with_code
from stdmm.core import formats
from stdmm.core.encoding import decode, encode, largest, value_at_rank
from stdmm.core.formats import Format
from stdmm.core.scaling import SCALED_FORMATS
from stdmm.core.values import floor_log2, infinity
from stdmm_conformance.files.markdown import table

FIXED = (formats.MXINT8_ELEMENT, *formats.INTEGERS, formats.INT32)
FLOATING = [format for format in formats.OPERANDS if format not in FIXED]


def _ranges(listed: Iterable[Format]) -> str:
    rows = [
        [
            f"`{format.name}`",
            number(value_at_rank(1 if format.has_zero else 0, False, format)),
            number(largest(format)),
            hexadecimal(encode(infinity(False), format), format) if format.has_infinity else "none",
            "none" if format.nan_code is None else hexadecimal(format.nan_code, format),
        ]
        for format in listed
    ]
    return table(["Format", "Least positive", "Greatest", r"$+\infty$", "Canonical NaN"], rows)


def floating() -> str:
    rows = [
        [
            f"`{format.name}`",
            format.bits,
            format.bits - format.padding - format.precision,
            format.precision - 1,
            format.precision,
            1 - format.emin,
            f"${format.emin}$",
            "yes" if format.has_negative_zero else "no",
        ]
        for format in FLOATING
    ]
    header = ["Format", "Bits", "$w$", "$t$", "$p$", "Bias", r"$\mathit{emin}$", "Has $-0$"]
    return f"{table(header, rows)}\n{_ranges(FLOATING)}"


def fixed() -> str:
    rows = [
        [f"`{format.name}`", format.bits, number(decode(1, format))]
        + [with_code(encode(largest(format, side), format), format) for side in (True, False)]
        for format in FIXED
    ]
    return table(["Format", "Bits", "Spacing", "Least", "Greatest"], rows)


def scales() -> str:
    return _ranges([formats.E8M0, formats.UE4M3])


def scaled() -> str:
    rows = [
        [
            f"`{name}`",
            f"`{format.element.name}`",
            f"`{format.scale.name}`",
            format.block,
            format.element.precision,
            number(largest(format.element)),
            floor_log2(largest(format.element)),
        ]
        for name, format in SCALED_FORMATS.items()
    ]
    header = ["Name", "Element $F$", "Scale", "$G$", "$p$"]
    return table([*header, r"$\mathit{max}_F$", r"$e(\mathit{max}_F)$"], rows)


def p3109() -> str:
    signed = [formats.p3109(8, precision, True, True) for precision in range(1, 8)]
    others = ("binary8p3sf", "binary8p4sf", "binary8p4ue", "binary8p4uf", "binary4p2sf")
    return _ranges([*signed, *map(formats.format_named, others)])
