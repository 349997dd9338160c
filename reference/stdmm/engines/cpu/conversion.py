"""Conversion."""

import numpy as np

from stdmm.arrays.codes import Array, Encoded, RoundingPlan, code_dtype
from stdmm.core.formats import Format
from stdmm.engines.cpu.compiler import helper, inlined, kernel
from stdmm.engines.cpu.memory import Pointer, advanced, bits_of, doubles_at, read_binary64
from stdmm.engines.cpu.nearest import LINE, UNDECIDED, nearest_codes
from stdmm.engines.cpu.rounding import Rule, round_binary64, rule_for, write_code
from stdmm.engines.cpu.sources import Source, address_of, decode_run, source
from stdmm.engines.cpu.threads import run_all, shared_spans

NANOSECONDS_A_VALUE = 4


def random_words(plan: RoundingPlan) -> Array | None:
    """Each value's R, at the top of 64 bits."""
    if plan.random is None:
        return None
    return np.ravel(plan.random) << np.uint64(64 - plan.bits)


@inlined
def random_at(address: int, index: int) -> int:
    """One of those words, or 0 if there are none."""
    return bits_of(read_binary64(address + 8 * index)) if address else 0


@helper
def write_line(rule: Rule, line: Pointer, count: int, first: int, random: int, out: int) -> None:
    """Round a line of values into the codes from `first` on. The next line is scratch space."""
    codes = advanced(line, LINE)
    nearest_codes(rule, line, count, codes)
    for index in range(count):
        code = bits_of(codes[index])
        if code == UNDECIDED:
            code = round_binary64(rule, line[index], random_at(random, first + index))
        write_code(out, rule.width, first + index, code)


@kernel
def _convert(
    values: Source, start: int, count: int, rule: Rule, random: int, out: int, scratch: int
) -> None:
    for first in range(start, start + count, LINE):
        size = min(start + count - first, LINE)
        decode_run(values, values.address, first, size, doubles_at(scratch))
        write_line(rule, doubles_at(scratch), size, first, random, out)


def convert(array: Encoded, format: Format, plan: RoundingPlan, saturate: bool) -> Array:
    """The codes of the array's values, each rounded into the format."""
    flat, random = array.codes.reshape(1, -1), random_words(plan)
    codes = np.empty(array.codes.shape, code_dtype(format))
    values, rule = source(flat, array.format), rule_for(format, plan.mode, saturate, True)
    addresses = 0 if random is None else address_of(random), address_of(codes)

    def work(span: tuple[int, int]) -> None:
        scratch = np.zeros(2 * LINE)
        _convert(values, *span, rule, *addresses, address_of(scratch))

    run_all(work, shared_spans(codes.size, NANOSECONDS_A_VALUE))
    return codes
