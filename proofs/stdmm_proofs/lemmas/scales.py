"""The core's operands give the elements and the scales of clauses 5 and 10."""

from typing import Any

from stdmm_proofs.clauses import product as text
from stdmm_proofs.clauses.product import Side, products, scales, terms
from stdmm_proofs.clauses.quantization import Scaled
from stdmm_proofs.clauses.values import ZERO, add, multiply, total
from stdmm_proofs.lemmas import algebra, sums
from stdmm_proofs.logic.objects import (
    FORMAT,
    CoreDestinations,
    Span,
    Value,
    a_value,
    meaning,
    of_core,
)
from stdmm_proofs.logic.operands import Decoded, Operand
from stdmm_proofs.logic.rules import Steps, contract, given, induction, lemma, unfold
from stdmm_proofs.symbolic.paths import no, select
from stdmm_proofs.symbolic.unbounded import Int, quotient

THEOREM = "operand-scales"


def share_scales(a: Any, b: Any, k: Any, other: Any) -> Any:
    """The two indices lie in one aligned group of 32, or of 16 beside ue4m3 scales."""
    return select(text.has_ue4m3(a, b), k // 16 == other // 16, k // 32 == other // 32)


@lemma(THEOREM)
def one_block_each(k: Int, other: Int, block: Int) -> Steps:
    given(block > 0, block % 32 == 0, k // 32 == other // 32)
    j = quotient(k, block)
    yield quotient(other, block) == j
    for n in j, j + 1:
        algebra.multiples_of_32(n, block)
        algebra.quotient_against(k, block, n)
        algebra.quotient_against(other, block, n)


@lemma(THEOREM)
def scales_are_shared(a: Side, b: Side, k: Int, other: Int) -> Steps:
    given(share_scales(a, b, k, other))
    yield (scales(a, b, k) == scales(a, b, other)) & no(scales(a, b, k).is_infinite)
    one_block_each(k, other, a.block)
    one_block_each(k, other, b.block)
    unfold(text.scale, multiply)


@lemma(THEOREM)
def scales_factor_out(a: Side, b: Side, start: Int, stop: Int) -> Steps:
    given(start < stop, share_scales(a, b, start, stop - 1))
    unscaled, scale = products(a.elements, b.elements), scales(a, b, start)
    yield total(terms(a, b), start, stop) == multiply(total(unscaled, start, stop), scale)
    induction()
    scales_are_shared(a, b, start, stop - 1)
    sums.scales_distribute(total(unscaled, start, stop - 1), unscaled[stop - 1], scale)
    add(ZERO, unscaled[start])
    unfold(total)


@lemma(THEOREM)
def scale_count(length: Int, block: Int) -> Steps:
    given(block > 0)
    to = CoreDestinations().to_core(Scaled(FORMAT.admit("e2m1"), FORMAT.admit("e8m0"), block))
    yield of_core("scaling", "ScaledFormat").scale_count(to, length) == -quotient(-length, block)


@contract(THEOREM, "operands.Operand.values")
def values(x: Operand, span: Span) -> Steps:
    given(span.stop <= x.length)
    yield Decoded(x.side.elements, x.format, span.start, span.stop - span.start)


@contract(THEOREM, "operands.Operand.scale")
def scale(x: Operand, k: Int) -> Steps:
    given(k >= 0, k < x.length)
    yield a_value(text.scale(x.side, k))
    block = x.side.block
    algebra.ceiling_against(x.length, block, quotient(k, block))
    algebra.quotient_against(k, block, quotient(k, block))
    algebra.quotient_against(k, block, 0)
    unfold(text.scale)


@contract(THEOREM, "operands.Operand.tensor_scale")
def tensor_scale(x: Operand) -> Steps:
    yield a_value(text.as_scale(x.side.tensor_scale))


@contract(THEOREM, "operands.run_length")
def run_length(a: Operand, b: Operand) -> Steps:
    yield select(text.has_ue4m3(a.side, b.side), 16, 32)


@contract(THEOREM, "operands.apply_scales")
def apply_scales(x: Value, a: Operand, b: Operand, run: Span) -> Steps:
    given(run.start < a.length, run.start < b.length)
    yield a_value(multiply(meaning(x), scales(a.side, b.side, run.start)))
    unfold(text.scale)
