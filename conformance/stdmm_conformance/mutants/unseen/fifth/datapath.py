"""Faults of unpacking, multipliers, the window and the accumulator."""

from math import inf

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.blocked import product_exponent
from stdmm.core.encoding import largest
from stdmm.core.rounding import round_unbounded
from stdmm.core.values import (
    FINITE,
    INFINITE,
    NAN,
    Value,
    add,
    finite,
    floor_log2,
    infinity,
    is_multiple,
    is_zero,
    multiply,
    total,
    whole_units,
)
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, is_subnormal, shifted, wrapped
from stdmm_conformance.mutants.models.base import with_codes
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import LIBRARY
from stdmm_conformance.mutants.unseen.conditions import has_special, is_floating, is_unscaled
from stdmm_conformance.mutants.unseen.places import Place, fault, in_blocked
from stdmm_conformance.operations.question import Question

_WINDOWED = "bfloat16 binary16 e4m3 e5m2 tf32"
_FAR_REACHING = "bfloat16 tf32 binary32 binary64"


def _reaches_far(job: Product) -> bool:
    """Whether a block's sum can lie at either end of the accumulator's range."""
    return is_floating(job) and (not is_unscaled(job) or min(x.emin for x in job.formats) < -100)


def _whole_bytes_only(job: Product, question: Question) -> Question:
    def loaded(a: Array) -> Array:
        a[:, -1:] &= 0x3F >> 6 * a.shape[1] % 8
        return a

    return with_codes(question, "a", loaded) if question.inputs["a"].format.bits == 6 else question


def _pitch_rounded_down(job: Product, question: Question) -> Question:
    def loaded(a: Array) -> Array:
        i, k = np.indices(a.shape)
        return np.pad(a, ((0, 0), (0, 1))).ravel()[i * (a.shape[1] - 1) + k]

    a = question.inputs["a"]
    is_odd = a.format.bits == 4 and a.codes.shape[1] % 2
    return with_codes(question, "a", loaded) if is_odd else question


def _nine_bit_exponent(job: Product, a: Value, b: Value) -> int:
    exponent = product_exponent(a, b)
    return wrapped(exponent, 9) if is_ordinary(a) and is_ordinary(b) else exponent


def _product_at_wrapped_exponent(job: Product, a: Value, b: Value) -> Value:
    return shifted(multiply(a, b), _nine_bit_exponent(job, a, b) - product_exponent(a, b))


def _zeros_squeezed_out(job: Product, a: Line, b: Line, segment: range, start: Value) -> Value:
    kept = [k for k in segment if not (is_zero(a.values[k]) and b.values[k].kind == FINITE)]
    a, b = (line._replace(values=[line.values[k] for k in kept]) for line in (a, b))
    return Product.chain(job, a, b, range(len(kept)), start)


def _short_block_overtakes(job: Product, segment: range) -> list[range]:
    blocks = list(Product.blocks(job, segment))
    if len(blocks) > 1 and len(blocks[-1]) <= job.length // 4:
        del blocks[-2]
    return blocks


def _field_of_ones_packed(job: Product, x: Value) -> Value:
    top = 2 - job.accumulator.emin
    if is_ordinary(x) and floor_log2(x) == top:
        rounded = round_unbounded(x, job.accumulator, "rne")
        if not is_multiple(rounded, top):
            return NAN
    return Product.round(job, x)


def _just_past_the_range(at: Place) -> Question:
    top = 2.0 ** (1 - at.pair.accumulator.emin)
    return at.dot([(1, 3)], scales=(top, 1)) if at.pair.scaled[0] else at.dot([(top, 3)])


def _sign_from_short_comparator(job: Product, accumulator: Value, s: Value) -> Value:
    x, unit = add(accumulator, s), floor_log2(accumulator) + 1 - job.accumulator.precision
    is_draw = whole_units(accumulator, unit) == whole_units(s, unit)
    return x._replace(negative=accumulator.negative) if is_draw else x


def _cancelled_but_for_low_bits(at: Place) -> Question:
    if at.length > 1:
        return at.dot([(256, 256), (2**-5, 2**-5)], c=-65536)
    return at.dot([(1 + 2 / at.edge, 1 + 2 / at.edge)], c=-1 - 4 / at.edge)


def _denormalized_without_sticky(job: Product, x: Value) -> Value:
    if is_subnormal(x, job.accumulator):
        guard = job.accumulator.least_exponent - 1
        sticky = not is_multiple(x, floor_log2(x) - job.accumulator.precision)
        x = Value(FINITE, x.negative, 2 * whole_units(x, guard) + sticky, guard - 1)
    return Product.round(job, x)


def _infinity_signed_by_tree(job: Product, a: Values, b: Values) -> Value:
    s = Product.run_sum(job, a, b)
    if s.kind != INFINITE:
        return s
    a, b = (
        [x if x.kind == FINITE else finite(-2 if x.negative else 2, top) for x in side]
        for side, top in zip((a, b), (floor_log2(largest(x)) for x in job.formats), strict=True)
    )
    return infinity(total(map(multiply, a, b)).negative)


fault(
    "5-six-bit-tail-unloaded",
    "a row of 6-bit elements is loaded as 6K / 8 bytes, rounded down, so its last loses high bits",
    "FMT-DECODE",
    "mxfp6-e3m2 mxfp6-e2m3",
    when=lambda job: job.formats[0].bits == 6 and job.depth % 4,
    witness=lambda at: at.dot([(1, 1), (1, 1), (-1, 1)]),
    read=_whole_bytes_only,
    scope=LIBRARY,
)
fault(
    "5-nibble-pitch-rounded-down",
    "packed rows of A are taken to lie K / 2 bytes apart, which is one too few for an odd K",
    "FMT-PACK",
    "mxfp4 nvfp4 int4 uint4",
    when=lambda job: job.formats[0].bits == 4 and job.depth % 2 and job.rows > 1,
    witness=lambda at: at.product([[1, 1, 1], [2, 2, 2]], [[1]] * 3),
    read=_pitch_rounded_down,
    scope=LIBRARY,
)
in_blocked(
    "5-exponent-adder-for-normals",
    "a lane adds exponents in 9 bits, enough for normal operands, so a sum below -256 turns huge",
    "BLK-EXPONENT",
    "bfloat16 tf32",
    when=lambda job: job.length > 1 and all(x.emin < -100 for x in job.formats),
    witness=lambda at: at.dot([(2**-130, 2**-130)]),
    exponent=_nine_bit_exponent,
    product=_product_at_wrapped_exponent,
)
in_blocked(
    "5-zeros-squeezed-out",
    "a sparse front end drops the zeros of A before lanes are filled, and so moves the blocks",
    "BLK-ORDER",
    _WINDOWED,
    when=lambda job: is_unscaled(job) and 1 < job.length < job.depth,
    witness=lambda at: at.dot({0: (1, 1), at.length: (1, 1)}, c=at.edge),
    chain=_zeros_squeezed_out,
)
in_blocked(
    "5-short-block-overtakes",
    "a last block that needs one beat of four reads the accumulator before the previous write",
    "BLK-ORDER",
    f"{_WINDOWED} mxfp8-e4m3 mxfp4",
    when=lambda job: is_floating(job) and 0 < job.depth % job.length <= job.length // 4,
    witness=lambda at: at.dot({0: (1, 1), at.length: (1, 1)}),
    blocks=_short_block_overtakes,
)
in_blocked(
    "5-overflow-by-carry-alone",
    "overflow is the carry out of the exponent field, so a sum that only fills it is packed as NaN",
    "BLK-OVERFLOW",
    f"{_FAR_REACHING} mxfp8-e4m3 mxfp8-e5m2 mxfp4",
    when=_reaches_far,
    witness=_just_past_the_range,
    round=_field_of_ones_packed,
)
in_blocked(
    "5-sign-from-short-comparator",
    "the sign's comparator sees S only to the accumulator's precision, and a draw keeps the sign",
    "BLK-ACCUMULATE",
    f"{_WINDOWED} binary32 binary64 mxfp8-e4m3 mxfp8-e5m2",
    when=is_floating,
    witness=_cancelled_but_for_low_bits,
    add=_sign_from_short_comparator,
)
in_blocked(
    "5-denormalizer-without-sticky",
    "the sticky bit is gathered before the shift to a subnormal, and misses what that shifts out",
    "BLK-ACCUMULATE",
    _FAR_REACHING,
    when=_reaches_far,
    witness=lambda at: at.dot([(2.0**at.pair.accumulator.emin, 1.5 / at.edge)]),
    round=_denormalized_without_sticky,
)
in_blocked(
    "5-infinity-signed-by-tree",
    "an infinite block sum takes the adder tree's sign, where infinity is just a large number",
    "SPC-INFINITY",
    "bfloat16 binary16 e5m2 tf32 mxfp8-e5m2",
    when=lambda job: job.length > 1 and has_special(job),
    witness=lambda at: at.dot([(inf, 2**-10), (-(2.0 ** (1 - at.pair.formats[0].emin)), 1)]),
    run_sum=_infinity_signed_by_tree,
)
