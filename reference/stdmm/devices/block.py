"""One block: products and c are aligned, cut, added, and rounded once."""

from collections.abc import Sequence

from stdmm.core.values import FINITE, Value, floor_log2, total
from stdmm.devices.cuts import complement_cut, cut, encoded_exponent, flush, round_sum
from stdmm.devices.instruction import Instruction
from stdmm.devices.products import Term
from stdmm.devices.specials import special_block
from stdmm.devices.tracing import Log, Step

Indices = tuple[int, ...]


def _aligned_sum(
    terms: Sequence[Term], bits: int | None, mode: str, stage: str, indices: Indices, log: Log
) -> list[Term]:
    """The terms, cut below their largest exponent and added: one term, or none if all are zero."""
    exponent = max((term.exponent for term in terms if term.exponent is not None), default=None)
    if exponent is None:
        return []
    values = [term.value for term in terms]
    if bits is not None:
        values = [cut(value, exponent - bits, mode) for value in values]
        if log is not None:
            log.append(Step(f"{stage} cut", indices, tuple(values), exponent - bits, mode))
    result = total(values)
    if log is not None:
        log.append(Step(f"{stage} sum", indices, (result,)))
    return [Term(result, exponent)]


def _grouped(terms: Sequence[Term], rule: Instruction, indices: Indices, log: Log) -> list[Term]:
    """The terms that meet c: the products, the groups' sums, or the sum of those."""
    if rule.group is None:
        return list(terms)
    sums = []
    for start in range(0, rule.block, rule.group):
        own = slice(start, start + rule.group)
        sums += _aligned_sum(
            terms[own], rule.group_bits, rule.group_cut, "group", indices[own], log
        )
    if rule.merge_bits is None:
        return sums
    return _aligned_sum(sums, rule.merge_bits, rule.merge_cut, "merge", indices, log)


def _block_exponent(terms: Sequence[Term], c: Value, rule: Instruction) -> int | None:
    """E, or None if there is nothing to align."""
    exponents = [term.exponent for term in terms if term.exponent is not None]
    if c.significand != 0:
        exponents.append(encoded_exponent(c, rule.held.emin) + rule.addend_offset)
    if exponents and rule.exponent_floor is not None:
        exponents.append(rule.exponent_floor)
    return max(exponents, default=None)


def _cut_addend(c: Value, exponent: int, rule: Instruction, indices: Indices, log: Log) -> Value:
    reach, unit = rule.addend_reach, None
    if reach is not None and encoded_exponent(c, rule.held.emin) < exponent - reach:
        c = Value(FINITE, c.negative, 0, 0)
    if rule.addend_bits is not None:
        unit = exponent - rule.addend_bits
        c = cut(c, unit, rule.addend_cut)
    if log is not None and (reach, unit) != (None, None):
        log.append(Step("addend cut", indices, (c,), unit, rule.addend_cut))
    return c


def _with_sticky_bit(x: Value, unit: int, rule: Instruction) -> Value:
    """The sum, a trace further from zero, if its rounding drops the bit at `unit`."""
    if x.significand == 0:
        return x
    last = floor_log2(x) - rule.result_precision + 1
    if rule.underflow in ("gradual", "flush-subnormal"):
        last = max(last, rule.held.emin - rule.result_precision + 1)
    if last <= unit:
        return x
    shift = max(x.exponent - unit, 0) + 1
    return Value(FINITE, x.negative, x.significand << shift | 1, x.exponent - shift)


def _sum_with_addend(
    terms: Sequence[Term], c: Value, rule: Instruction, indices: Indices, log: Log
) -> Value:
    values = [term.value for term in terms]
    exponent, uncut = _block_exponent(terms, c, rule), [*values, c]
    if exponent is not None:
        if rule.alignment_bits is not None:
            unit = exponent - rule.alignment_bits
            if rule.cut == "ones-complement":
                values = [complement_cut(value, unit, c.negative) for value in values]
            else:
                values = [cut(value, unit, rule.cut) for value in values]
            if log is not None:
                log.append(Step("cut", indices, tuple(values), unit, rule.cut))
        c = _cut_addend(c, exponent, rule, indices, log)
    result = total([*values, c])
    if log is not None:
        log.append(Step("sum", indices, (result,)))
    if rule.sum_bits is not None and result.significand != 0:
        unit = encoded_exponent(result, rule.held.emin) - rule.sum_bits
        result = cut(result, unit, rule.sum_cut)
        if log is not None:
            log.append(Step("sum cut", indices, (result,), unit, rule.sum_cut))
    if rule.sticky and exponent is not None and rule.alignment_bits is not None:
        pairs = zip(uncut, [*values, c], strict=True)
        if any(total([x, y._replace(negative=not y.negative)]).significand for x, y in pairs):
            result = _with_sticky_bit(result, exponent - rule.alignment_bits, rule)
            if log is not None:
                log.append(Step("sticky", indices, (result,)))
    return result


def block(terms: Sequence[Term], c: Value, rule: Instruction, indices: Indices, log: Log) -> Value:
    """The accumulator after these products."""
    c = flush(c, rule.held, rule.addend_subnormals)
    values = [term.value for term in terms]
    if log is not None:
        log += [Step("addend", indices, (c,)), Step("products", indices, tuple(values))]
    if c.kind != FINITE or any(value.kind != FINITE for value in values):
        name, result = "special", special_block(values, c, rule)
    else:
        exact = _sum_with_addend(_grouped(terms, rule, indices, log), c, rule, indices, log)
        name = "round"
        result = round_sum(exact, [*values, c], rule, rule.rounding, rule.result_precision)
    if log is not None:
        log.append(Step(name, indices, (result,), mode=rule.rounding if name == "round" else None))
    return result
