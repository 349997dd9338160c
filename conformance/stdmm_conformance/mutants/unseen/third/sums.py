"""Faults of the accumulator, of the exact profile's long sums, and of integer sums."""

from stdmm.core.encoding import step_exponent
from stdmm.core.formats import BINARY32, BINARY64, INT32, UINT8
from stdmm.core.operands import pieces
from stdmm.core.rounding import round_to, round_unbounded
from stdmm.core.values import (
    FINITE,
    ZERO,
    Value,
    add,
    finite,
    floor_log2,
    is_multiple,
    multiply,
    total,
    whole_units,
)
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, truncated
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import EXACT, LIBRARY
from stdmm_conformance.mutants.unseen.conditions import is_floating, is_unscaled
from stdmm_conformance.mutants.unseen.places import Place, fault, in_blocked
from stdmm_conformance.operations.question import Question

_FAR_FORMATS = "bfloat16 tf32 binary32"
_PANEL = 256


def _least_product(job: Product) -> int:
    return sum(format.least_exponent for format in job.formats)


def _to_precision(job: Product, x: Value) -> Value:
    """Rounded to the accumulator's precision, with no limit on the exponent."""
    up = finite(1, -floor_log2(x))
    return multiply(round_to(multiply(x, up), job.accumulator), finite(1, floor_log2(x)))


def _overflow_by_instruction(job: Product, a: Line, b: Line, segment: range, x: Value) -> Value:
    for instruction in pieces(segment, 2 * job.length):
        for block in job.blocks(instruction):
            x = total([x, *job.run_sums(a, b, block)])
            x = round_unbounded(x, job.accumulator, "rne") if x.kind == FINITE else x
        x = job.round(x)
    return x


def _kept_normalized(job: Product, x: Value) -> Value:
    is_tiny = is_ordinary(x) and floor_log2(x) < job.accumulator.emin
    return _to_precision(job, x) if is_tiny else Product.round(job, x)


def _tininess_one_late(job: Product, x: Value) -> Value:
    if is_ordinary(x) and floor_log2(x) == job.accumulator.emin - 1:
        return truncated(_to_precision(job, x), job.accumulator.least_exponent)
    return Product.round(job, x)


def _sticky_before_addition(job: Product, accumulator: Value, s: Value) -> Value:
    x = add(accumulator, s)
    guard = step_exponent(x, job.accumulator) - 1
    if is_ordinary(x) and is_multiple(x, guard) and not is_multiple(s, guard):
        return add(x, Value(FINITE, x.negative, 1, guard - 1))
    return x


def _lowest_limb_unread(job: Product, c: Value, terms: Values) -> Value:
    x, unit = Product.exact_sum(job, c, terms), _least_product(job) + 32
    is_sticky_only = is_ordinary(x) and floor_log2(x) >= unit + 64
    return truncated(x, unit) if is_sticky_only else x


def _tie_and_least_product(at: Place) -> Question:
    least = 2.0 ** at.pair.formats[0].least_exponent
    return at.dot([(at.edge, 1), (1, 1), (least, least)])


def _addend_jammed(job: Product, c: Value, terms: Values) -> Value:
    unit = _least_product(job) - 2
    if c.kind == FINITE and not is_multiple(c, unit):
        c = Value(FINITE, c.negative, whole_units(c, unit) | 1, unit)
    return Product.exact_sum(job, c, terms)


def _tie_test_of_binary32(job: Product, y: Value) -> Value:
    near = round_to(y, BINARY64)
    if not is_ordinary(near):
        return y
    step = step_exponent(near, BINARY32)
    return y if is_multiple(near, step - 1) and not is_multiple(near, step) else near


def _panels_in_two_doubles(job: Product, products: Values) -> Value:
    x = ZERO
    for k in range(0, len(products), _PANEL):
        high = round_unbounded(x, BINARY64, "rne")
        low = round_unbounded(add(x, high._replace(negative=not high.negative)), BINARY64, "rne")
        x = total([high, low, *products[k : k + _PANEL]])
    return x


def _three_magnitudes(at: Place) -> Question:
    first = {0: (2.0**60, 1), 1: (1, 1), 2: (2.0**-60, 1)}
    return at.dot(first | {_PANEL: (-(2.0**60), 1), _PANEL + 1: (-1, 1)})


def _workspace_of_floats(job: Product, c: Value, terms: Values) -> Value:
    segments = job.segments(job.setting("split"))
    return total(
        round_to(total([job.start(c, n), *terms[x.start : x.stop]]), BINARY32)
        for n, x in enumerate(segments)
    )


def _tail_sign_extended(job: Product, side: str) -> list[Line]:
    lines, body = Product.lines(job, side), job.depth - job.depth % 4
    if job.inputs[side].format != UINT8:
        return lines

    def signed(x: Value) -> Value:
        return add(x, finite(-256, 0)) if whole_units(x, 7) else x

    return [x._replace(values=[*x.values[:body], *map(signed, x.values[body:])]) for x in lines]


in_blocked(
    "3-overflow-by-instruction",
    "an instruction of two blocks tests for overflow only at its end, so a sum can come back",
    "BLK-OVERFLOW",
    "bfloat16 tf32",
    when=lambda job: is_floating(job) and 1 < job.length < job.depth,
    witness=lambda at: at.dot({0: (2.0**64, 2.0**64), at.length: (-(2.0**64), 2.0**63)}),
    chain=_overflow_by_instruction,
)
in_blocked(
    "3-accumulator-kept-normalized",
    "the accumulator has a wider exponent, and is rounded to a subnormal only when it is read out",
    "BLK-ACCUMULATE",
    _FAR_FORMATS,
    when=is_floating,
    witness=lambda at: at.dot({n * at.length: (2.0**-75, 2.0**-75) for n in range(2)}),
    round=_kept_normalized,
    join=lambda job, c, sums: total(Product.round(job, x) for x in sums),
)
in_blocked(
    "3-tininess-one-late",
    "a sum in the top binade of subnormals is rounded as a normal, and then loses its last bit",
    "BLK-ACCUMULATE",
    _FAR_FORMATS,
    when=is_floating,
    witness=lambda at: at.dot([(1.5 * 2.0**-75, 2.0**-74)], c=2.0**-127),
    round=_tininess_one_late,
)
in_blocked(
    "3-sticky-before-addition",
    "the sticky bit is taken from the two terms, so low bits that add up to zero still break a tie",
    "BLK-ACCUMULATE",
    "bfloat16 binary16 e4m3 e5m2 tf32 mxfp8-e4m3",
    when=is_floating,
    witness=lambda at: at.dot([(256, 256), (3 * 2.0**-6, 2.0**-4)], c=2.0**-10),
    add=_sticky_before_addition,
)
fault(
    "3-lowest-limb-unread",
    "the loop that gathers the sticky bit of a long accumulator stops before its lowest 32 bits",
    "EXA-SUM",
    "bfloat16 tf32 binary32 binary64",
    when=lambda job: is_unscaled(job) and _least_product(job) < -149,
    witness=_tie_and_least_product,
    exact_sum=_lowest_limb_unread,
    profiles=EXACT,
    scope=LIBRARY,
)
fault(
    "3-addend-jammed",
    "the long accumulator ends two bits below the least product, and c's lower bits are ORed in",
    "EXA-SUM",
    "binary16 e4m3 e5m2 e4m3+e5m2 e5m2+e4m3",
    when=lambda job: is_unscaled(job) and job.depth and "c" in job.inputs,
    witness=lambda at: at.dot([(1, 1), (-1, 1)], c=2.0**-60),
    exact_sum=_addend_jammed,
    profiles=EXACT,
    scope=LIBRARY,
)
fault(
    "3-tie-test-of-binary32",
    "a binary64 estimate stands unless it is a tie of binary32, even where the result is narrower",
    "EXA-SUM",
    "bfloat16 binary16 e4m3 binary32",
    when=lambda job: is_floating(job) and job.result.bits < 32,
    witness=lambda at: at.dot([(1, 1), (2.0**-4, 2.0**-4)], c=2.0**-60, out_format="bfloat16"),
    final=_tie_test_of_binary32,
    profiles=EXACT,
    scope=LIBRARY,
)
fault(
    "3-panels-in-two-doubles",
    "each panel of 256 products is summed exactly, but the sum is handed on as two binary64 values",
    "EXA-SUM",
    "bfloat16 binary32 binary64",
    when=lambda job: is_floating(job) and job.depth > _PANEL,
    witness=_three_magnitudes,
    finite_sum=_panels_in_two_doubles,
    profiles=EXACT,
    scope=LIBRARY,
)
fault(
    "3-addend-zero-extended",
    "an int32 c is zero-extended into the wide sum, which only a wrapped result hides",
    "INT-SUM",
    "int8 uint8 int4 uint8+int8",
    when=lambda job: not is_floating(job) and (job.result != INT32 or job.setting("saturate")),
    witness=lambda at: at.dot([(1, 1)], c=-2, saturate=True),
    addend=lambda job, c: add(c, finite(1, 32)) if c.negative and is_ordinary(c) else c,
    scope=LIBRARY,
)
fault(
    "3-integer-workspace-of-floats",
    "with split, integer segments pass through the binary32 workspace of the floating kernels",
    "INT-SUM",
    "int8 uint8 uint8+int8",
    when=lambda job: not is_floating(job) and 0 < (job.setting("split") or 0) < job.depth,
    witness=lambda at: at.dot({0: (1, 1), 32: (1, 1)}, c=2**24, split=32),
    exact_sum=_workspace_of_floats,
    scope=LIBRARY,
)
fault(
    "3-tail-sign-extended",
    "the scalar loop after the last whole group of four reads uint8 through a signed char",
    "FMT-INTEGER",
    "uint8 uint8+int8",
    when=lambda job: not is_floating(job) and UINT8 in job.formats and job.depth % 4,
    witness=lambda at: at.dot({4: (200, 1)}),
    lines=_tail_sign_extended,
)
