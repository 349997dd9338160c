"""A dot product as a device runs it: instructions in ascending k, each of one or more blocks."""

from stdmm.core.operands import Operand, pieces
from stdmm.core.values import FINITE, ZERO, Value, add, total
from stdmm.devices.block import Indices, block
from stdmm.devices.cuts import flush, round_sum
from stdmm.devices.instruction import Instruction
from stdmm.devices.integers import integer_block
from stdmm.devices.products import products
from stdmm.devices.specials import from_code, special_sum, to_code
from stdmm.devices.tracing import Log, Step


def _add(x: Value, y: Value, rule: Instruction, name: str, indices: Indices, log: Log) -> Value:
    if x.kind != FINITE or y.kind != FINITE:
        result = special_sum(x, y, rule)
    else:
        result = round_sum(add(x, y), (x, y), rule, rule.add_rounding, rule.format.precision)
    if log is not None:
        log.append(Step(name, indices, (result,), mode=rule.add_rounding))
    return result


def _pairwise(partials: list[Value], rule: Instruction, indices: Indices, log: Log) -> Value:
    """The sum of the first half, rounded up in number, plus that of the rest."""
    if len(partials) == 1:
        return partials[0]
    half = (len(partials) + 1) // 2
    middle = half * len(indices) // len(partials)
    left = _pairwise(partials[:half], rule, indices[:middle], log)
    right = _pairwise(partials[half:], rule, indices[middle:], log)
    return _add(left, right, rule, "add", indices, log)


def _instruction(
    rule: Instruction, a: Operand, b: Operand, span: range, c: Value, log: Log
) -> Value:
    ascending = products(a, b, span, rule)
    terms = [ascending[position] for position in rule.permutation]
    indices = tuple(span.start + position for position in rule.permutation)
    start = Value(FINITE, rule.chain_start == "-0", 0, 0)
    step, partials = integer_block if rule.is_integer else block, []
    for chain in pieces(range(rule.span), rule.span // rule.chains):
        partial = c if chain.start == 0 and rule.addend == "first" else start
        for first in chain[:: rule.block]:
            own = slice(first, first + rule.block)
            partial = step(terms[own], partial, rule, indices[own], log)
        partials.append(partial)
    result = _pairwise(partials, rule, indices, log)
    if rule.addend == "last":
        c = flush(c, rule.held, rule.addend_subnormals)
        result = _add(c, result, rule, "add addend", indices, log)
    if log is not None:
        log.append(Step("accumulator", indices, (result,)))
    return result


def _segment(
    rule: Instruction, a: Operand, b: Operand, segment: range, c: Value, log: Log
) -> Value:
    is_wider = rule.exponent_bits is not None and len(segment) > 0
    c = flush(c, rule.format, rule.addend_subnormals) if is_wider else c
    for span in pieces(segment, rule.span):
        c = _instruction(rule, a, b, span, c, log)
    if is_wider and c.kind == FINITE:
        c = round_sum(c, [c], rule.narrowed, rule.rounding, rule.result_precision)
        if log is not None:
            log.insert(-1, Step("narrow", log[-1].indices, (c,), mode=rule.rounding))
            log[-1] = log[-1]._replace(values=(c,))
    return c


def dot(
    rule: Instruction,
    a: Operand,
    b: Operand,
    c: Value = ZERO,
    split: int | None = None,
    log: Log = None,
) -> Value:
    """x, for a c that the accumulator can hold. With K = 0 no instruction runs, and x is c.

    With `split`, each segment has its own accumulator, and x is their exact sum.
    """
    whole = range(len(a.codes))
    if split is None or len(whole) == 0:
        return _segment(rule, a, b, whole, c, log)
    return total(
        _segment(rule, a, b, segment, c if segment.start == 0 else ZERO, log)
        for segment in pieces(whole, split)
    )


def dot_code(rule: Instruction, a: Operand, b: Operand, c_code: int = 0) -> int:
    """The device's own bits. Both c and the result are codes of the accumulator's format."""
    return to_code(dot(rule, a, b, from_code(c_code, rule.format)), rule.format)


def trace(
    rule: Instruction, a: Operand, b: Operand, c_code: int = 0, split: int | None = None
) -> list[Step]:
    """Every step of `dot`, in the order that they run."""
    log: list[Step] = []
    dot(rule, a, b, from_code(c_code, rule.format), split, log)
    return log
