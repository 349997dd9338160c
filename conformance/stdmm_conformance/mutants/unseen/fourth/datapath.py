"""Faults of decoders, multipliers, the window and the accumulator."""

from math import inf

from stdmm.core import blocked
from stdmm.core.encoding import decode
from stdmm.core.formats import BINARY64, Format
from stdmm.core.values import FINITE, ZERO, Value, add, floor_log2, multiply, total
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, jammed, truncated
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import LIBRARY
from stdmm_conformance.mutants.unseen.conditions import has_scales, has_special, has_window
from stdmm_conformance.mutants.unseen.places import Place, fault, in_blocked
from stdmm_conformance.mutants.unseen.steps import kept_window
from stdmm_conformance.operations.question import Question

_CUTTING = "bfloat16 binary16 e5m2 tf32 mxfp8-e5m2"
_FAR_REACHING = "bfloat16 tf32 binary32 binary64"
_BIG, _MINUS_BIG = (1024, 1024), (-1024, 1024)


def _zero_by_high_word(job: Product, code: int, format: Format) -> Value:
    return ZERO if format == BINARY64 and not code >> 32 & 0x7FFF_FFFF else decode(code, format)


def _product_in_one_word(job: Product, a: Value, b: Value) -> Value:
    x = multiply(a, b)
    return jammed(x, floor_log2(x) + 2 - job.accumulator.bits) if is_ordinary(x) else x


def _window_by_digits(job: Product, products: Values, top: int) -> Value:
    unit = (top - blocked.WINDOW_BITS) // 4 * 4
    return total(truncated(x, unit) for x in products)


def _uncut_when_close(job: Product, a: Values, b: Values) -> Value:
    bids = [job.exponent(x, y) for x, y in zip(a, b, strict=True) if is_ordinary(multiply(x, y))]
    if bids and max(bids) - min(bids) <= blocked.WINDOW_BITS:
        return total(map(multiply, a, b))
    return Product.run_sum(job, a, b)


def _carries_shift_sum(job: Product, terms: list[int]) -> int:
    s = sum(terms)
    carries = max(abs(s).bit_length() - 36, 0)
    return s >> carries << carries


def _flushed_on_feedback(job: Product, a: Line, b: Line, segment: range, x: Value) -> Value:
    for number, block in enumerate(job.blocks(segment)):
        if number and is_ordinary(x) and floor_log2(x) < job.accumulator.emin:
            x = ZERO
        x = job.accumulate(x, job.run_sums(a, b, block))
    return x


def _halted_by_overflow(job: Product, a: Line, b: Line, segment: range, x: Value) -> Value:
    for block in job.blocks(segment):
        unrounded = total([x, *job.run_sums(a, b, block)])
        x = job.round(unrounded)
        if unrounded.kind == FINITE and x.kind != FINITE:
            break
    return x


def _two_subnormal_blocks(at: Place) -> Question:
    x = 2.0 ** (at.pair.accumulator.emin // 2 - 4)
    return at.dot({0: (x, x), at.length: (x, x)})


def _overflow_then_infinity(at: Place) -> Question:
    x = 2.0**-at.pair.accumulator.emin
    return at.dot({0: (x, x), at.length: (-inf, 1)})


fault(
    "4-zero-by-high-word",
    "a binary64 operand is taken for zero when its upper 32 bits are those of a zero",
    "FMT-SUBNORMAL",
    "binary64",
    when=lambda job: BINARY64 in job.formats,
    witness=lambda at: at.dot([(2.0**-1060, 1)]),
    operand=_zero_by_high_word,
    scope=LIBRARY,
)
in_blocked(
    "4-product-in-one-word",
    "a wide product reaches the adder as one word that ends in a sticky bit",
    "BLK-WIDE",
    "binary32 binary64",
    when=lambda job: job.length == 1,
    witness=lambda at: at.dot([(1 + 2 / at.edge, 1 + 2 / at.edge)], c=-1 - 4 / at.edge),
    product=_product_in_one_word,
    scope=LIBRARY,
)
in_blocked(
    "4-window-by-digits",
    "the window moves four bits at a time, and the spare bits at its foot are not masked",
    "BLK-CUT",
    _CUTTING,
    when=has_window,
    witness=lambda at: at.dot([_BIG, _MINUS_BIG, (2**-7, 2**-8)]),
    window_sum=_window_by_digits,
)
in_blocked(
    "4-uncut-when-close",
    "the cut is skipped where all exponents lie in the window, though fractions reach below it",
    "BLK-CUT",
    _CUTTING,
    when=has_window,
    witness=lambda at: at.dot([_BIG, _MINUS_BIG, (1.5 * 2**-7, 2**-7)]),
    run_sum=_uncut_when_close,
)
in_blocked(
    "4-carries-shift-sum",
    "the block sum has a product's 36 bits, and each carry beyond them shifts a low bit out",
    "BLK-CUT",
    _CUTTING,
    when=has_window,
    witness=lambda at: at.dot([*[_BIG] * 4, (2**-7, 2**-7)], c=-(2**22)),
    tree=_carries_shift_sum,
)
in_blocked(
    "4-accumulator-jammed-at-window",
    "the adder ends at the window's foot, and the accumulator's lower bits become a sticky bit",
    "BLK-ACCUMULATE",
    "bfloat16 binary16 e4m3 e5m2 e4m3+e5m2 e5m2+e4m3 tf32",
    when=lambda job: has_window(job) and not has_scales(job),
    witness=lambda at: at.dot([(256, 256), (-256, 256), (1, 1)], c=2**-21),
    window=kept_window,
    add=lambda job, x, s: add(jammed(x, job.kept - blocked.WINDOW_BITS), s),
)
in_blocked(
    "4-flushed-on-feedback",
    "c and the result may be subnormal, but the path from one block to the next flushes",
    "FMT-SUBNORMAL",
    _FAR_REACHING,
    when=lambda job: job.depth > job.length,
    witness=_two_subnormal_blocks,
    chain=_flushed_on_feedback,
)
in_blocked(
    "4-halted-by-overflow",
    "the overflow flag gates the accumulator's clock, so a later NaN or infinity is not seen",
    "BLK-OVERFLOW",
    _FAR_REACHING,
    when=lambda job: job.depth > job.length and has_special(job),
    witness=_overflow_then_infinity,
    chain=_halted_by_overflow,
)
