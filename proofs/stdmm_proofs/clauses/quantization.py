"""Block quantization and the causal product (clauses 11 and 12)."""

from fractions import Fraction
from typing import Annotated, Any, NamedTuple

from stdmm_proofs.clauses import table
from stdmm_proofs.clauses.formats import BINARY32, FORMATS, UE4M3, Fmt
from stdmm_proofs.clauses.product import Attributes, Operand, element, unscaled
from stdmm_proofs.clauses.rounding import RNA, RNE, on_grid, rounded
from stdmm_proofs.clauses.values import (
    NAN,
    ONE,
    ZERO,
    Num,
    Nums,
    are_finite,
    e,
    every,
    finite,
    moved,
    piece,
    two_to,
)
from stdmm_proofs.symbolic.choices import Choices, Record
from stdmm_proofs.symbolic.definitions import defined, fold, row
from stdmm_proofs.symbolic.integer import maximum, minimum
from stdmm_proofs.symbolic.paths import select
from stdmm_proofs.symbolic.unbounded import INTEGERS, Int, Real, exponent, over, quotient, times

RULES = Choices(("floor", "ceil", "even", "rceil"))
Rule = Annotated[Any, RULES]


class Scaled(NamedTuple):
    """10.1: a block-scaled format."""

    element: Any
    scale: Any
    block: Any


class Destinations(Record):
    def __init__(self) -> None:
        super().__init__(Scaled, FORMATS, FORMATS, INTEGERS)

    def holds(self, x: Any) -> Any:
        """11.1."""
        is_mx = x.element.among(*table.ELEMENTS) & (x.scale == "e8m0") & (x.block == 32)
        return is_mx | ((x.element == "e2m1") & (x.scale == "ue4m3") & (x.block == 16))


Destination = Annotated[Any, Destinations()]


def is_tensor_scale(g: Any, to: Any) -> Any:
    """11.1 and QNT-ELEMENT."""
    return select(to.scale == "e8m0", g == ONE, g.is_finite & (g.real > 0))


@fold(lambda *_: 0)
def amax(before: Real, values: Nums, start: Int, k: Int) -> Real:
    """The greatest magnitude among the finite values, or zero if there is none."""
    return select(values[k].is_finite, maximum(before, values[k].size), before)


def ceil_log2(r: Any) -> Any:
    return exponent(r) + select(r == two_to(exponent(r)), 0, 1)


@defined
def rule_exponent(most: Real, format: Fmt, rule: Rule) -> Int:
    """QNT-FLOOR, QNT-CEIL, QNT-EVEN, QNT-RCEIL: s, for amax > 0."""
    m = on_grid(most, exponent(most) - format.p + 1, RNA)
    top = select(rule == "floor", exponent(most), select(rule == "ceil", ceil_log2(most), e(m)))
    return select(rule == "rceil", ceil_log2(most * (1 / format.greatest)), top - format.emax)


def mx_exponent(most: Any, format: Any, rule: Any) -> Any:
    """QNT-CLAMP."""
    return select(most == 0, -127, minimum(maximum(rule_exponent(most, format, rule), -127), 127))


def tensor_scale(most: Any) -> Any:
    """QNT-TENSOR: g, where the caller gives none."""
    g = rounded(finite(over(most, 2688)), BINARY32, RNE, True)
    return select(g.is_zero, ONE, g)


def nvfp4_scale(most: Any, g: Any) -> Any:
    """QNT-NVFP4."""
    sigma = rounded(finite(over(most, times(6, g.real))), UE4M3, RNE, True)
    return select(sigma.is_zero, finite(Fraction(1, 512)), sigma)


@defined
def block_scale(values: Nums, start: Int, stop: Int, to: Destination, rule: Rule, g: Num) -> Num:
    """QNT-SPECIAL, QNT-CLAMP, QNT-NVFP4."""
    most = amax(values, start, stop)
    mx = finite(two_to(mx_exponent(most, to.element, rule)))
    sigma = select(to.scale == "e8m0", mx, nvfp4_scale(most, g))
    return select(every(are_finite(values), start, stop), sigma, NAN)


def quantized_by(v: Any, divisor: Any, format: Any, how: Any) -> Any:
    """QNT-ELEMENT, for real v and σ · g."""
    outcome = rounded(finite(over(v, divisor)), format, how, True)
    return finite(maximum(outcome.real, -format.greatest))


def quantized(v: Any, sigma: Any, g: Any, format: Any, how: Any) -> Any:
    """QNT-ELEMENT, QNT-SPECIAL."""
    return select(sigma.is_nan, ZERO, quantized_by(v.real, times(sigma.real, g.real), format, how))


@row
def past_scales(values: Nums, stop: Int, to: Destination, rule: Rule, g: Num, j: Int) -> Num:
    return block_scale(values, *piece(0, stop, to.block, j), to, rule, g)


@row
def past_elements(values: Nums, stop: Int, to: Destination, rule: Rule, g: Num, k: Int) -> Num:
    sigma = past_scales(values, stop, to, rule, g)[quotient(k, to.block)]
    return quantized(values[k], sigma, g, to.element, RNE)


def past(x: Any, stop: Any, to: Any, rule: Any) -> Operand:
    """CAU-STEPS: the positions below `stop`, quantized."""
    given = x.elements, stop, to, rule, x.tensor_scale
    elements, scales = past_elements(*given), past_scales(*given)
    return Operand(to.element, elements, True, to.scale, to.block, scales, x.tensor_scale)


def causal(p: Any, v: Any, i: Any, to: Any, rule: Any, profile: Any, result: Any) -> Any:
    """CAU-STEPS: the value of the result at position i."""
    s, first = 32 * (i // 32), Attributes(profile, BINARY32, RNE, False, 0)
    c = element(past(p, s, to, rule), past(v, s, to, rule), s, first)
    a, b = (unscaled(x.format, moved(x.elements, s)) for x in (p, v))
    return element(a, b, i - s + 1, first._replace(result=result), c)
