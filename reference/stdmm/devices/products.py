"""From operands to products, each with the exponent by which it is aligned."""

from functools import lru_cache
from typing import NamedTuple

from stdmm.core.encoding import decode
from stdmm.core.formats import FORMATS, Format
from stdmm.core.operands import Operand
from stdmm.core.values import FINITE, NOT_A_NUMBER, ZERO, Value, floor_log2, infinity, multiply
from stdmm.devices.cuts import encoded_exponent, flush
from stdmm.devices.instruction import Instruction
from stdmm.devices.specials import operand_nan


class Term(NamedTuple):
    """A product, or a sum of them. One with no exponent plays no part in finding the largest."""

    value: Value
    exponent: int | None


PADDING = Term(ZERO, None)


@lru_cache(maxsize=1 << 16)
def _factor(
    code: int, format: Format, subnormals: str, emin: int, exponent: str, scale: Term | None
) -> Term:
    """An element times its scale, with its share of a product's exponent.

    It is remembered, since reading the operands is otherwise half of a model's work.
    """
    x = flush(decode(code, format), format, subnormals)
    value = x if scale is None else multiply(x, scale.value)
    if value.kind != FINITE or value.significand == 0:
        return Term(value, None)
    if exponent == "value":
        return Term(value, floor_log2(value))
    own = 0 if exponent == "scales" else encoded_exponent(x, emin)
    return Term(value, own if scale is None else own + (scale.exponent or 0))


def _factors(side: Operand, span: range, rule: Instruction) -> list[Term]:
    format, subnormals, codes = side.format, rule.operand_subnormals, side.codes
    emin = FORMATS[rule.widen].emin if rule.widen else format.emin
    if side.scaled is None:
        return [_factor(codes[k], format, subnormals, emin, rule.exponent, None) for k in span]
    factors = []
    for k in span:
        if k == span.start or k % side.scaled.block == 0:
            value = side.scale(k)
            scale = Term(value, encoded_exponent(value, side.scaled.scale.emin))
        factors.append(_factor(codes[k], format, subnormals, emin, rule.exponent, scale))
    return factors


def _nan(side: Operand, k: int, rule: Instruction) -> Term:
    """The product of a factor that is NaN, by its own code or by its scale."""
    is_own = decode(side.codes[k], side.format).kind == NOT_A_NUMBER
    return Term(operand_nan(side.codes[k] if is_own else None, side.format, rule), None)


def products(a: Operand, b: Operand, span: range, rule: Instruction) -> list[Term]:
    """One instruction's products, in ascending k, padded with +0."""
    terms = []
    for k, x, y in zip(span, _factors(a, span, rule), _factors(b, span, rule), strict=True):
        value = multiply(x.value, y.value)
        if x.value.kind == NOT_A_NUMBER or y.value.kind == NOT_A_NUMBER:
            terms.append(_nan(a if x.value.kind == NOT_A_NUMBER else b, k, rule))
        elif x.exponent is None or y.exponent is None:
            terms.append(Term(value, None))
        elif rule.product_overflow and floor_log2(value) > rule.top_exponent:
            terms.append(Term(infinity(value.negative), None))
        elif rule.exponent == "product":
            terms.append(Term(value, floor_log2(value)))
        else:
            terms.append(Term(value, x.exponent + y.exponent))
    return terms + [PADDING] * (rule.span - len(terms))
