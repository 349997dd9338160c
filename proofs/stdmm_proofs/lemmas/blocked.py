"""The core's `blocked` profile is that of clause 7, for every K."""

from typing import Any

from stdmm_proofs.clauses import product as text
from stdmm_proofs.clauses import table
from stdmm_proofs.clauses.product import all_finite, all_zero, chain, products, units, window
from stdmm_proofs.clauses.values import (
    are_finite,
    are_zero,
    e,
    every,
    multiply,
    piece,
    total,
    trunc,
)
from stdmm_proofs.lemmas import algebra, codes, scales, sums
from stdmm_proofs.lemmas.exact import paired
from stdmm_proofs.lemmas.values import is_finite
from stdmm_proofs.logic.objects import (
    FORMAT,
    Destination,
    OperandFormat,
    Span,
    Split,
    Value,
    a_value,
    meaning,
    signed,
)
from stdmm_proofs.logic.operands import Operand, ValueList
from stdmm_proofs.logic.patterns import Such
from stdmm_proofs.logic.rules import Steps, at_each_index, contract, given, invariant, unfold
from stdmm_proofs.symbolic.integer import minimum
from stdmm_proofs.symbolic.paths import no, select
from stdmm_proofs.symbolic.unbounded import INTEGERS, Int, scaled

WINDOW, SUM = "blocked-window", "blocked-sum"
# No product of two narrow values has a smaller e(a) + e(b).
LOWEST = 2 * min(table.ENTRIES[name].finest for name in table.NARROW)


def are_narrow(a: Any, b: Any) -> Any:
    names = *table.NARROW, *table.INTEGER
    return a.among(*names) & b.among(*names)


@contract(SUM, "blocked.block_length")
def block_length(a: OperandFormat, b: OperandFormat) -> Steps:
    yield text.block_length(a, b)


@contract(SUM, "blocked.accumulator_format", returns=FORMAT)
def accumulator_format(a: OperandFormat, b: OperandFormat) -> Steps:
    yield text.accumulator_format(a, b)


@contract(WINDOW, "blocked.product_exponent")
def product_exponent(a: Value, b: Value) -> Steps:
    given(is_finite(a), is_finite(b))
    x, y = meaning(a), meaning(b)
    is_zero = x.is_zero | y.is_zero
    yield Such(INTEGERS, lambda n: select(is_zero, n <= LOWEST, n == e(x.real) + e(y.real)))


@contract(WINDOW, "blocked.window_exponent")
def window_exponent(a: ValueList, b: ValueList) -> Steps:
    x, y, start, stop = paired(a, b)
    given(are_narrow(a.pattern.format, b.pattern.format), start < stop)
    given(all_finite(x, y, start, stop))

    def so_far(k: Any) -> Such:
        top, is_zero = window(x, y, start, start + k), all_zero(x, y, start, start + k)
        return Such(INTEGERS, lambda n: select(is_zero, n <= LOWEST, (n == top) & (n >= LOWEST)))

    yield so_far(a.length)

    def at_step(k: Any) -> None:
        sums.each(are_finite(products(x, y)), start, stop, start + k)
        for side in a, b:
            codes.extent(side.pattern.row[start + k], side.pattern.format)
            side.at(k)

    at_step(0)
    at_each_index(at_step)
    invariant("extreme", so_far)
    unfold(window, every, every, multiply)


@contract(WINDOW, "blocked.cut")
def cut(product: Value, unit: Int) -> Steps:
    given(is_finite(product))
    yield trunc(scaled(signed(product), -unit))
    algebra.scaled_opposite(signed(product), -unit)


@contract(WINDOW, "blocked.run_sum")
def run_sum(a: ValueList, b: ValueList) -> Steps:
    x, y, start, stop = paired(a, b)
    given(are_narrow(a.pattern.format, b.pattern.format), start < stop)
    yield a_value(text.run_sum(x, y, start, stop))
    each, is_zero = products(x, y), all_zero(x, y, start, stop)
    unit = window(x, y, start, stop) - text.WINDOW

    def at_index(k: Any) -> None:
        sums.each(are_finite(each), start, stop, start + k)
        sums.each(are_zero(each), start, stop, start + k)

    at_each_index(at_index)
    invariant("any", lambda k: no(all_finite(x, y, start, start + k)))
    invariant("total", lambda k: a_value(total(each, start, start + k)))
    invariant("sum", lambda k: select(is_zero, 0, units(each, unit, start, start + k)))
    unfold(text.run_sum, every, total, units)


def sides(a: Any, b: Any, span: Any) -> tuple[Any, Any]:
    given(a.length == b.length, span.stop <= a.length)
    return a.side, b.side


@contract(SUM, "blocked.block_sum")
def block_sum(a: Operand, b: Operand, block: Span) -> Steps:
    x, y = sides(a, b, block)
    given(are_narrow(a.format, b.format))
    given(block.stop - block.start <= text.block_length(a.format, b.format))
    yield a_value(text.block_sum(x, y, block.start, block.stop))
    invariant("total", lambda j: a_value(total(text.runs(x, y, block.start, block.stop), 0, j)))
    unfold(text.block_sum, total, text.scaled_run)


@contract(SUM, "blocked.accumulate")
def accumulate(accumulator: Value, addend: Value, format: Destination) -> Steps:
    yield a_value(text.accumulated(meaning(accumulator), meaning(addend), format))


def after_blocks(x: Any, y: Any, span: Any, c: Any, count: Any) -> Any:
    each = text.blocks(x, y, span.start, span.stop)
    return a_value(chain(each, meaning(c), text.accumulator_format(x.format, y.format), 0, count))


@contract(SUM, "blocked.narrow_chain")
def narrow_chain(a: Operand, b: Operand, span: Span, c: Value) -> Steps:
    x, y = sides(a, b, span)
    given(are_narrow(a.format, b.format))
    yield a_value(text.segment(x, y, span.start, span.stop, meaning(c)))
    invariant("narrow_chain", lambda j: after_blocks(x, y, span, c, j))
    unfold(text.segment, chain)


@contract(SUM, "blocked.wide_chain")
def wide_chain(a: Operand, b: Operand, span: Span, c: Value) -> Steps:
    x, y = sides(a, b, span)
    given(no(are_narrow(a.format, b.format)), span.start % 32 == 0)
    yield a_value(text.segment(x, y, span.start, span.stop, meaning(c)))
    run, length = select(text.has_ue4m3(x, y), 16, 32), span.stop - span.start

    def at_step(j: Any, k: Any) -> None:
        start = piece(span.start, span.stop, run, j)[0]
        scales.scales_are_shared(x, y, start, start + k)

    invariant("wide_chain", lambda j: after_blocks(x, y, span, c, minimum(j * run, length)))
    invariant("wide_chain.inner", lambda j, k: after_blocks(x, y, span, c, j * run + k), at_step)
    unfold(text.segment, chain, text.block_sum, total, total, text.scaled_run)


def place_segment(length: Any, split: Any, j: Any) -> None:
    """Use lemmas on where segment j starts."""
    algebra.multiples_of_32(j, split)
    algebra.ceiling_against(length, split, j)


@contract(SUM, "blocked.dot")
def blocked_dot(a: Operand, b: Operand, c: Value, split: Split) -> Steps:
    given(a.length == b.length)
    x, y, length = a.side, b.side, a.length
    yield a_value(text.blocked(x, y, length, meaning(c), split))
    at_each_index(lambda j: place_segment(length, split, j))
    each = text.segments(x, y, length, meaning(c), split)
    invariant("total", lambda j: a_value(total(each, 0, j)))
    unfold(text.blocked, total)
