"""Faults in a block's sum: its exponent, its window and its width."""

from functools import partial

from stdmm.core.blocked import NO_EXPONENT, product_exponent
from stdmm.core.values import Value, floor_log2, is_multiple, is_zero, multiply, total, whole_units
from stdmm_conformance.mutants import mutant as need
from stdmm_conformance.mutants.arithmetic import (
    Values,
    cut_sum,
    is_ordinary,
    shifted,
    to_bits,
    wrapped,
)
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import Need, span
from stdmm_conformance.operations.drawing import top_exponent

wrong = Faults(Product)
_CUTS = (need.NARROW, span(34))
_BELOW_SUBNORMAL = Need(
    "a product over 34 bits below a least normal times a largest value",
    lambda pair: any(
        a.emin + top_exponent(b) - 34 > pair.lowest for a, b in (pair.formats, pair.formats[::-1])
    ),
)
_cut = wrong.in_blocked.where(requirement="BLK-CUT", needs=_CUTS)
_exponent = wrong.in_blocked.where(requirement="BLK-EXPONENT", needs=_CUTS)


def _rounded_cut(mode: str, job: Product, x: Value, unit: int) -> int:
    count, inexact = whole_units(x, unit), not is_multiple(x, unit)
    if mode == "sticky":
        count |= inexact
    elif mode == "nearest":
        count += whole_units(x, unit - 1) & 1
    else:
        count += inexact and x.negative
    return -count if x.negative else count


def _with_encoded(count_zeros: bool, job: Product, a: Value, b: Value) -> int:
    if (is_zero(a) or is_zero(b)) != count_zeros:
        return product_exponent(a, b)
    both = zip((a, b), job.formats, strict=True)
    return sum(max(floor_log2(x), f.emin) if x.significand else f.emin for x, f in both)


for bits in (13, 23, 24, 25, 31, 32, 33, 35, 36, 48):
    _cut(
        f"window-{bits}",
        f"the window keeps {bits} bits",
        needs=(need.NARROW, span(min(bits, 34))),
        window_sum=lambda job, products, top, bits=bits: cut_sum(products, top - bits),
    )
_cut(
    "no-window",
    "nothing is cut from a block's products",
    window_sum=lambda job, products, top: total(products),
)
_cut(
    "cut-after-sum",
    "the block's sum is cut, not each product",
    window_sum=lambda job, products, top: cut_sum([total(products)], top - 34),
)
for mode, fault in (
    ("floor", "products are cut toward minus infinity, as a two's-complement shift does"),
    ("nearest", "products are rounded to the window, not cut"),
    ("sticky", "a cut product keeps a sticky bit"),
):
    _cut(f"cut-{mode}", fault, cut=partial(_rounded_cut, mode))


@_cut.step("window_sum", needs=(need.NARROW, span(63)))
def _shift_wraps(job: Product, products: Values, top: int) -> Value:
    """the alignment shift wraps around at 64"""
    # A shifter that reads only six bits of the distance.
    near = (shifted(x, max(top - floor_log2(x), 0) // 64 * 64) for x in products)
    return cut_sum(near, top - 34)


@_cut.step("window_sum")
def _two_level_alignment(job: Product, products: Values, top: int) -> Value:
    """each half of a block is aligned apart"""
    # Each half is aligned to its own largest product, and the two sums to the block's.
    middle = 1 << max(len(products) - 1, 1).bit_length() - 1
    halves = [[x for x in half if x.significand] for half in (products[:middle], products[middle:])]
    sums = (cut_sum(half, min(max(map(floor_log2, half)), top) - 34) for half in halves if half)
    return cut_sum(sums, top - 34)


@_cut.step("tree", needs=(need.NARROW,))
def _lost_carry(job: Product, terms: list[int]) -> int:
    """the block's sum has one bit too few for its carries"""
    return wrapped(sum(terms), 36 + (len(terms) - 1).bit_length() if len(terms) >= 8 else 64)


for bits, mode in ((24, "rne"), (24, "rtz"), (26, "rto"), (32, "rtz")):
    wrong.in_blocked(
        f"sum-{bits}-bits-{mode}",
        f"a block's sum is rounded to {bits} bits ({mode}) before it is added",
        "BLK-ACCUMULATE",
        needs=(need.NARROW, need.long_sum(bits)),
        window_sum=lambda job, products, top, bits=bits, mode=mode: to_bits(
            cut_sum(products, top - 34), bits, mode
        ),
    )


@_exponent.step("exponent", needs=(need.NARROW, span(33)))
def _normalised_exponent(job: Product, a: Value, b: Value) -> int:
    """E is the exponent of the normalised product"""
    return floor_log2(multiply(a, b)) if a.significand and b.significand else NO_EXPONENT


_exponent(
    "encoded-exponent",
    "a subnormal counts with its encoded exponent",
    needs=(need.NARROW, _BELOW_SUBNORMAL),
    exponent=partial(_with_encoded, False),
)
_exponent(
    "zero-sets-exponent",
    "a zero product takes part in E",
    needs=(need.NARROW, _BELOW_SUBNORMAL),
    exponent=partial(_with_encoded, True),
)
_exponent(
    "accumulator-sets-exponent",
    "the accumulator takes part in E",
    needs=(need.NARROW,),
    window=lambda job, exponents: max(
        *exponents, floor_log2(job.so_far) if is_ordinary(job.so_far) else NO_EXPONENT
    ),
)
_exponent(
    "exponent-floor",
    "E is never below -126",
    needs=(need.NARROW, Need("products under 2^-160", lambda pair: pair.lowest < -160)),
    window=lambda job, exponents: max(*exponents, -126),
)
_exponent(
    "first-lane-sets-exponent",
    "E is that of the first nonzero product",
    window=lambda job, exponents: next((e for e in exponents if e != NO_EXPONENT), NO_EXPONENT),
)
for lane in (0, 5, -1):
    _exponent(
        f"lane-{'last' if lane < 0 else lane}-not-in-exponent",
        "one lane is left out of E",
        window=lambda job, exponents, lane=lane: max(
            e if len(exponents) not in (8, 16, 32) or k != lane % len(exponents) else NO_EXPONENT
            for k, e in enumerate(exponents)
        ),
    )
