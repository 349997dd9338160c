"""The core's causal product is that of clause 12, at every position."""

from typing import Any

from stdmm_proofs.clauses import quantization as text
from stdmm_proofs.clauses import table
from stdmm_proofs.clauses.quantization import Rule
from stdmm_proofs.clauses.values import piece_count
from stdmm_proofs.lemmas import codes
from stdmm_proofs.logic.objects import Attributes, ScaledFormat, a_code
from stdmm_proofs.logic.operands import OPERAND, Codes, Operand, Stored
from stdmm_proofs.logic.rules import Steps, contract, given, invariant, lemma
from stdmm_proofs.symbolic.integer import minimum
from stdmm_proofs.symbolic.paths import Maybe, no
from stdmm_proofs.symbolic.unbounded import Int

THEOREM = "causal-product"


def is_source(x: Any, to: Any) -> Any:
    """12.1: P or V, which carries the tensor scale to quantize it with."""
    is_plain = x.format.among(*table.WIDE, *table.NARROW) & x.scaled.absent
    return is_plain & text.is_tensor_scale(x.side.tensor_scale, to)


@contract(THEOREM, "causal.quantized_past", returns=OPERAND)
def quantized_past(source: Operand, stop: Int, to: ScaledFormat, rule: Rule) -> Steps:
    given(is_source(source, to), stop >= 0, stop <= source.length)
    past = text.past(source.side, stop, to, rule)

    def so_far(j: Any) -> tuple[Codes, Codes]:
        elements = Codes(past.elements, to.element, minimum(j * to.block, stop))
        return elements, Codes(past.scales, to.scale, j)

    elements, scales = so_far(piece_count(0, stop, to.block))
    yield Stored(to.element, elements, Maybe(False, to), scales, source.tensor_scale_code)
    invariant("quantized_past", so_far)


def value_at(p: Any, v: Any, position: Any, to: Any, rule: Any, attributes: Any) -> Any:
    profile, result, how, saturate, split = attributes
    given(is_source(p, to), is_source(v, to), position >= 0)
    given(position < p.length, position < v.length, result != "int32")
    given(how.mode == "rne", how.random == 0, how.width == 1, no(saturate), split == 0)
    return text.causal(p.side, v.side, position, to, rule, profile, result)


@contract(THEOREM, "causal.causal_element")
def causal_element(
    p: Operand, v: Operand, position: Int, to: ScaledFormat, rule: Rule, attributes: Attributes
) -> Steps:
    yield a_code(value_at(p, v, position, to, rule, attributes), attributes.result)


@lemma(THEOREM)
def future_is_not_read(
    p: Operand, v: Operand, position: Int, to: ScaledFormat, rule: Rule, attributes: Attributes
) -> Steps:
    """The code is the same with the whole sequence as with the sequence cut off."""
    value = value_at(p, v, position, to, rule, attributes)
    cut_off = (x._replace(codes=x.codes[: position + 1]) for x in (p, v))
    whole = causal_element(p, v, position, to, rule, attributes)
    token = causal_element(*cut_off, position, to, rule, attributes)
    yield whole == token
    codes.one_code_each(whole, token, value, attributes.result, False)
