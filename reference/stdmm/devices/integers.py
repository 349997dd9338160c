"""One block of an integer instruction, which may clamp on the way."""

from collections.abc import Sequence

from stdmm.core.values import Value, finite, total, whole_units
from stdmm.devices.block import Indices
from stdmm.devices.instruction import Instruction
from stdmm.devices.products import Term
from stdmm.devices.tracing import Log, Step


def _limited(x: Value, bits: int | None) -> Value:
    """The integer x, clamped to a signed width. With none, it wraps at 32 bits."""
    number, half = (-1 if x.negative else 1) * whole_units(x, 0), 1 << ((bits or 32) - 1)
    return finite(
        max(-half, min(number, half - 1)) if bits else (number + half) % (2 * half) - half, 0
    )


def integer_block(
    terms: Sequence[Term], c: Value, rule: Instruction, indices: Indices, log: Log
) -> Value:
    """The accumulator after these products."""
    values = [term.value for term in terms]
    steps = [Step("addend", indices, (c,)), Step("products", indices, tuple(values))]
    if rule.group is not None:
        groups = [slice(start, start + rule.group) for start in range(0, rule.block, rule.group)]
        values = [_limited(total(values[own]), rule.group_clamp_bits) for own in groups]
        steps += [
            Step("group sum", indices[own], (x,)) for own, x in zip(groups, values, strict=True)
        ]
    exact = total([*values, c])
    result = _limited(exact, rule.clamp_bits)
    if log is not None:
        log += [*steps, Step("sum", indices, (exact,)), Step("round", indices, (result,))]
    return result
