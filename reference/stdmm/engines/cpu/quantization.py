"""Block quantization."""

from typing import NamedTuple

import numpy as np

from stdmm.arrays.codes import Array, Encoded, RoundingPlan, to_float
from stdmm.core.encoding import decode, largest
from stdmm.core.formats import BINARY32, E8M0, UE4M3, Format
from stdmm.core.scaling import ScaledFormat
from stdmm.engines.cpu.compiler import helper, inlined, kernel
from stdmm.engines.cpu.conversion import NANOSECONDS_A_VALUE, random_at, random_words, write_line
from stdmm.engines.cpu.memory import (
    Pointer,
    advanced,
    bits_of,
    doubles_at,
    from_bits,
    variable,
    write_8,
)
from stdmm.engines.cpu.nearest import LINE
from stdmm.engines.cpu.rounding import Rule, code_of_rank, goes_up, rule_for
from stdmm.engines.cpu.sources import Source, address_of, decode_run, locate, source
from stdmm.engines.cpu.threads import run_all, shared_spans

_FRACTION = (1 << 52) - 1


class _Job(NamedTuple):
    values: Source
    length: int
    rule: Rule
    random: int
    out: int
    scales: int


@inlined
def _power_of_two(exponent: int) -> float:
    return from_bits((exponent + 1023) << 52)


@inlined
def _tamed(x: float) -> float:
    """x, or a stand-in that quantizes alike and can be scaled without underflow or overflow."""
    return np.copysign(min(max(abs(x), 2.0**-500), 2.0**500), x) if x else x


@helper
def _round_quotient(rule: Rule, x: float, divisor: float, random: int) -> int:
    """The code of x / divisor, for a tamed x and a positive divisor of at most 32 bits."""
    negative, rest = bits_of(x) < 0, min(abs(x), divisor * _power_of_two(rule.top_exponent + 1))
    top = (bits_of(rest) - bits_of(divisor)) >> 52 if rest else rule.least_exponent
    step = max(top - rule.fraction_bits, rule.least_exponent)
    unit = divisor * _power_of_two(step)
    rank, fraction = (step - rule.least_exponent) << rule.fraction_bits, 0
    # Long division, 16 bits at a time. Every product and difference is exact.
    for place in range(5 if random else 2):
        digit = int(rest / unit)
        digit -= digit * unit > rest
        rest = (rest - digit * unit) * 65536
        if place == 0:
            rank += digit
        else:
            fraction |= digit << (64 - 16 * place)
    fraction |= (rest != 0) & (random == 0)
    return code_of_rank(rule, negative, rank + goes_up(rule.mode, negative, rank, fraction, random))


@inlined
def _largest_magnitude(block: Pointer, count: int) -> float:
    """Infinity or NaN if the block holds either."""
    bits = 0
    for index in range(count):
        bits = max(bits, bits_of(abs(block[index])))
    return from_bits(bits)


@inlined
def _scale_mx(block: Pointer, count: int, emax: int, threshold: int) -> int:
    """Divide a block by its scale, and return that scale's code."""
    amax = _largest_magnitude(block, count)
    s = (bits_of(amax) >> 52) - 1023 - emax + (bits_of(amax) & _FRACTION > threshold)
    s = min(max(s, -127), 127)
    for index in range(count):
        block[index] = _tamed(block[index]) * _power_of_two(-s) if amax < np.inf else 0.0
    return s + 127 if amax < np.inf else 0xFF


@kernel
def _quantize_mx(
    job: _Job, first_row: int, rows: int, scratch: int, emax: int, threshold: int
) -> None:
    """A block whose amax has a fraction field above `threshold` takes the next scale up."""
    line, length = doubles_at(scratch), job.length
    for row in range(first_row, first_row + rows):
        start, scales = locate(job.values, 0, row, 0), job.scales + row * ((length + 31) // 32)
        for first in range(0, length, LINE):
            count = min(length - first, LINE)
            decode_run(job.values, start, first, count, line)
            for k in range(0, count, 32):
                code = _scale_mx(advanced(line, k), min(count - k, 32), emax, threshold)
                write_8(scales + (first + k) // 32, code)
            write_line(job.rule, line, count, row * length + first, job.random, job.out)


@kernel
def _quantize_nvfp4(
    job: _Job, first_row: int, rows: int, scratch: int, scale_rule: Rule, g: float
) -> None:
    block, length = doubles_at(scratch), job.length
    for row in range(first_row, first_row + rows):
        start, scales = locate(job.values, 0, row, 0), job.scales + row * ((length + 15) // 16)
        for first in range(0, length, 16):
            count = min(length - first, 16)
            decode_run(job.values, start, first, count, block)
            amax = _largest_magnitude(block, count)
            if not amax < np.inf:
                write_8(scales + first // 16, scale_rule.nan)
                continue
            code = max(_round_quotient(scale_rule, _tamed(amax), 6 * g, variable(0)), 1)
            write_8(scales + first // 16, code)
            field = max(code >> 3, 1)
            divisor = (code - 8 * (field - 1)) * _power_of_two(field - 10) * g
            for k in range(count):
                index = row * length + first + k
                random = random_at(job.random, index)
                write_8(
                    job.out + index, _round_quotient(job.rule, _tamed(block[k]), divisor, random)
                )


def _scale_choice(element: Format, scale_rule: str) -> tuple[int, int]:
    """emax, and the greatest fraction field of amax that keeps the `floor` scale."""
    top = int(np.float64(to_float(largest(element))).view(np.int64))
    thresholds = {
        "floor": _FRACTION,
        "ceil": 0,
        "even": _FRACTION - (1 << (52 - element.precision)),
        "rceil": top & _FRACTION,
    }
    return (top >> 52) - 1023, thresholds[scale_rule]


def _symmetric_rule(element: Format, mode: str) -> Rule:
    rule = rule_for(element, mode, True, True)
    if not element.twos_complement:
        return rule
    lowest = (1 << element.bits) - rule.positive_limit
    return rule._replace(negative_limit=rule.positive_limit, negative_overflow=lowest)


def quantize(
    array: Encoded, scaled: ScaledFormat, scale_rule: str, plan: RoundingPlan, g_code: int | None
) -> tuple[Array, Array]:
    """The element codes and the scale codes, with blocks along the last axis."""
    *leading, length = array.codes.shape
    codes = np.zeros(array.codes.shape, np.uint8)
    scale_codes = np.empty((*leading, scaled.scale_count(length)), np.uint8)
    if codes.size == 0:
        return codes, scale_codes
    rows, random = array.codes.reshape(-1, length), random_words(plan)
    values, rule = source(rows, array.format), _symmetric_rule(scaled.element, plan.mode)
    addresses = 0 if random is None else address_of(random), *map(address_of, (codes, scale_codes))
    g = 1.0 if g_code is None else to_float(decode(g_code, BINARY32))

    def work(span: tuple[int, int]) -> None:
        scratch = np.zeros(2 * LINE)
        common = _Job(values, length, rule, *addresses), *span, address_of(scratch)
        if scaled.scale == E8M0:
            _quantize_mx(*common, *_scale_choice(scaled.element, scale_rule))
        else:
            _quantize_nvfp4(*common, rule_for(UE4M3, "rne", True), g)

    run_all(work, shared_spans(len(rows), length * NANOSECONDS_A_VALUE))
    return codes, scale_codes
