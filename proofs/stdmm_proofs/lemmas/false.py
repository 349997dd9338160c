"""What is false. Each function returns whether its unknowns are a witness.

The solver finds one, and the same function then runs on Python integers and `stdmm.core` itself.
"""

from dataclasses import replace
from typing import Any

from stdmm.core.formats import (
    BFLOAT16,
    BINARY32,
    BINARY64,
    E2M1,
    E2M3,
    E4M3,
    E5M2,
    E5M2FNUZ,
    E8M0,
    FORMATS,
    SCALABLE,
    Format,
)
from stdmm.core.rounding import convert
from stdmm.core.scaling import SCALED_FORMATS, ScaledFormat
from stdmm_proofs.lemmas.bit_values import negated, number, same_value, scaled, smaller
from stdmm_proofs.mutations import Mutation, window
from stdmm_proofs.query import Query, direct
from stdmm_proofs.symbolic.paths import no

DESTINATIONS = tuple(format for format in FORMATS.values() if format.has_zero)


def with_more_bits(format: Format, more: int) -> Format:
    """A format with the same exponents, and each step cut into 2^more."""
    ranks = (format.largest_rank + 1 + format.twos_complement) << more
    return replace(
        format, precision=format.precision + more, largest_rank=ranks - 1, twos_complement=False
    )


def power_code(exponent: int, format: Format) -> int:
    return convert(number(1, exponent), format)


def between(query: Query, name: str, format: Format, low: int, high: int) -> Any:
    """The code of a value from 2^low up to, but not including, 2^high."""
    return query.integer(name, power_code(low, format), power_code(high, format) - 1)


def dot(
    query: Query,
    formats: tuple[Format, Format],
    a: Any,
    b: Any,
    c: Any = 0,
    profile: str = "blocked",
) -> Any:
    """The code of a binary32 result."""
    query.show("dot", formats=[format.name for format in formats], a=a, b=b, c=c, profile=profile)
    core = query.core
    left, right = core.operands.Operand(formats[0], a), core.operands.Operand(formats[1], b)
    addend = core.encoding.decode(c, BINARY32)
    return core.operation.element(left, right, core.operation.Attributes(profile), addend)


def cancelling(format: Format, outer: Any, middle: Any) -> list[Any]:
    return [outer, middle, outer + format.sign_mask]


NEVER_ROUNDS = Mutation(
    "the accumulator is exact",
    "blocked",
    'round_to(add(accumulator, addend), format, "rne")',
    "add(accumulator, addend)",
)


@direct("false-block-order", NEVER_ROUNDS)
def blocks_exchanged(query: Query) -> Any:
    x, y = (between(query, name, BFLOAT16, -24, -22) for name in "xy")
    c, ones, gap = between(query, "c", BINARY32, 0, 1), [power_code(0, BFLOAT16)] * 17, [0] * 15
    formats = BFLOAT16, BFLOAT16
    return dot(query, formats, [x, *gap, y], ones, c) != dot(query, formats, [y, *gap, x], ones, c)


@direct(
    "false-factoring",
    Mutation(
        "E goes by the product",
        "blocked",
        "floor_log2(a) + floor_log2(b)",
        "floor_log2(multiply(a, b))",
    ),
)
def refactored(query: Query) -> Any:
    core, one = query.core, power_code(0, BFLOAT16)
    results, products = [], []
    for names in "gh", "GH":
        g, h = (between(query, name, BFLOAT16, 17, 19) for name in names)
        products.append(core.values.multiply(*(core.encoding.decode(x, BFLOAT16) for x in (g, h))))
        results.append(dot(query, (BFLOAT16, BFLOAT16), cancelling(BFLOAT16, g, one), [h, one, h]))
    return same_value(*products) & (results[0] != results[1])


def three_products(query: Query, left: Format, right: Format) -> tuple[list[Any], list[Any]]:
    """Two of the largest products cancel, and leave one of the smallest."""
    g, x = query.integer("g", left.largest_rank - 3, left.largest_rank), query.integer("x", 1, 3)
    h, y = query.integer("h", right.largest_rank - 3, right.largest_rank), query.integer("y", 1, 3)
    return cancelling(left, g, x), [h, y, h]


@direct("false-33-bits", window(35))
def last_bit_is_used(query: Query) -> Any:
    """A window of one bit fewer cuts the whole of the middle product."""
    core, (a, b) = query.core, three_products(query, E4M3, E4M3)
    left, right = ([core.encoding.decode(code, E4M3) for code in side] for side in (a, b))
    unit = core.blocked.window_exponent(left, right) - (core.blocked.WINDOW_BITS - 1)
    is_lost = core.blocked.cut(core.values.multiply(left[1], right[1]), unit) == 0
    return is_lost & (dot(query, (E4M3, E4M3), a, b) != 0)


@direct(
    "false-e5m2-uncut", window(64), [(E5M2, E5M2), (E5M2, E4M3), (E5M2, E2M3), (E5M2FNUZ, E2M1)]
)
def differs_from_exact(query: Query, left: Format, right: Format) -> Any:
    a, b = three_products(query, left, right)
    return dot(query, (left, right), a, b) != dot(query, (left, right), a, b, profile="exact")


@direct("false-wide-by-value", NEVER_ROUNDS)
def wider_accumulator(query: Query) -> Any:
    x, c = between(query, "x", BINARY32, -25, -23), between(query, "c", BINARY32, 0, 1)
    ones = {format: [power_code(0, format)] * 2 for format in (BINARY32, BINARY64)}
    first, second = (dot(query, (BINARY32, format), [x, x], b, c) for format, b in ones.items())
    return first != second


def converted(query: Query, code: Any, source: Format, format: Format) -> Any:
    query.show("convert", formats=[source.name, format.name], x=[code])
    return query.core.rounding.convert(query.core.encoding.decode(code, source), format)


@direct(
    "false-one-more-bit",
    Mutation("every mode truncates", "rounding", "below + 1 if away else below", "below"),
    [format for format in DESTINATIONS if format != BINARY64],
)
def rounded_twice(query: Query, format: Format) -> Any:
    core, code = query.core, between(query, "x", BINARY64, 0, 1)
    odd = core.rounding.round_to(
        core.encoding.decode(code, BINARY64), with_more_bits(format, 1), "rto"
    )
    return core.rounding.convert(odd, format) != converted(query, code, BINARY64, format)


@direct(
    "false-symmetric-range",
    Mutation(
        "the range is symmetric", "encoding", "if negative and format.twos_complement:", "if False:"
    ),
    [format for format in DESTINATIONS if format.twos_complement],
)
def one_more_below(query: Query, format: Format) -> Any:
    code, decode = (
        between(query, "x", BINARY32, format.emin, format.emin + 2),
        query.core.encoding.decode,
    )
    above, below = (
        decode(converted(query, x, BINARY32, format), format)
        for x in (code, code + BINARY32.sign_mask)
    )
    return no(same_value(negated(above), below))


@direct(
    "false-never-clips",
    Mutation("every scale is doubled", "quantization", "s + 1 if one_more else s", "s + 1"),
    [(element, rule) for rule in ("floor", "even") for element in SCALABLE],
)
def clipped(query: Query, element: Format, rule: str) -> Any:
    core, code = query.core, between(query, "x", BINARY32, 0, 1)
    query.show(
        "quantize", formats=["binary32", ScaledFormat(element, E8M0, 32).name], x=[code], rule=rule
    )
    x = core.encoding.decode(code, BINARY32)
    s = core.quantization.mx_scale(x, element, rule).exponent
    return smaller(core.encoding.largest(element), scaled(x, -s))


@direct(
    "false-plain-causal",
    Mutation(
        "the first value sets the scale",
        "quantization",
        "= largest_magnitude(values)",
        "= largest_magnitude(values[:1])",
    ),
    [SCALED_FORMATS[name] for name in ("mxfp4", "mxfp8-e4m3", "nvfp4")],
)
def future_leaks(query: Query, format: ScaledFormat) -> Any:
    core, present = query.core, between(query, "present", BFLOAT16, 0, 1)

    def quantized(codes: list[Any]) -> Any:
        source = core.operands.Operand(BFLOAT16, codes)
        return core.causal.quantized_past(source, len(codes), format, "floor")

    p, rows = quantized([power_code(0, BFLOAT16), 0]), []
    for future in 0, between(query, "future", BFLOAT16, 0, 16):
        query.show("causal", formats=["bfloat16", format.name], x=[present, future])
        rows.append(
            core.operation.element(p, quantized([present, future]), core.operation.Attributes())
        )
    return rows[0] != rows[1]
