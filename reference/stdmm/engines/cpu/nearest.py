"""The common rounding, to nearest into a floating format, sixteen values at a time."""

from typing import Any

from numba import types

from stdmm.engines.cpu.compiler import helper
from stdmm.engines.cpu.lanes import (
    DOUBLE_PART,
    LANES,
    Lanes,
    binade,
    has_sign,
    maximum,
    minimum,
    where,
)
from stdmm.engines.cpu.memory import DOUBLES, Pointer, from_bits, primitive, variable
from stdmm.engines.cpu.rounding import RNE, Rule
from stdmm.engines.cpu.routines import Buffer, loop, spread

LINE = 256
"""How many values kernels take at a time. Scratch space is counted in such lines."""

UNDECIDED = -1


@primitive(types.void, DOUBLES, types.int64, DOUBLES, types.UniTuple(types.int64, 8))
def _round(builder: Any, values: Any, count: Any, out: Any, constants: Any) -> None:
    words = [
        builder.bitcast(builder.extract_value(constants, i), DOUBLE_PART.element) for i in range(8)
    ]
    least, lift, largest, ceiling, bits, padding, sign, zero = (spread(builder, x) for x in words)

    def minus(x: Lanes, y: Lanes) -> Lanes:
        return x.on_encodings(builder.sub, y)

    def body(k: Any) -> None:
        x = Buffer(builder, values).at(k).load()
        size = minimum(ceiling, abs(x))
        power = maximum(binade(size), least)
        # The anchor's last place is the format's step, so adding it rounds and counts the steps.
        anchor = power * lift
        moved = size + anchor
        binades = minus(power, least).on_encodings(builder.lshr, 52).on_encodings(builder.shl, bits)
        rank = minus(moved, anchor).on_encodings(builder.add, binades)
        signs = where(has_sign(x), where(moved.equals(anchor), zero, sign), 0)
        code = rank.on_encodings(builder.shl, padding) | signs
        Buffer(builder, out).at(k).store(where(size.at_most(largest), code, UNDECIDED))

    loop(builder, count, LANES, body)


@helper
def nearest_codes(rule: Rule, values: Pointer, count: int, out: Pointer) -> None:
    """Write 64-bit codes, and UNDECIDED for values or rules that need `round_binary64`.

    Both buffers must have room for a multiple of sixteen values.
    """
    bits = rule.fraction_bits
    floating = rule.sign_mask > 0 and not rule.twos_complement and rule.positive_limit >> bits
    if rule.mode != RNE or bits == 0 or not floating:
        for index in range(count):
            out[index] = from_bits(variable(UNDECIDED))
        return
    least = (rule.least_exponent + bits + 1023) << 52
    largest = least + ((rule.positive_limit - (1 << bits)) << (52 - bits))
    saturates = rule.positive_infinity == rule.positive_limit << rule.padding
    ceiling = largest if saturates else 0x7FF << 52
    lift, signs = (1075 - bits) << 52, (rule.sign_mask, rule.negative_zero)
    _round(values, count, out, (least, lift, largest, ceiling, bits, rule.padding, *signs))
