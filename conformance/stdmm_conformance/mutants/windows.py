"""Faults in a block's sum: its exponent, its window and its width."""

from collections.abc import Iterator
from functools import partial

from stdmm.core.blocked import NO_EXPONENT, product_exponent
from stdmm.core.values import (
    FINITE,
    Value,
    finite,
    floor_log2,
    is_multiple,
    multiply,
    total,
    whole_units,
)
from stdmm_conformance.mutants import mutant as need
from stdmm_conformance.mutants.mutant import Mutant, Need, span
from stdmm_conformance.mutants.steps import Job, Values, cut_to, to_bits, wrong_in_blocked
from stdmm_conformance.operations.drawing import top_exponent

_CUTS = (need.NARROW, span(34))
_BELOW_SUBNORMAL = Need(
    "a product over 34 bits below a least normal times a largest value",
    lambda pair: any(
        a.emin + top_exponent(b) - 34 > pair.lowest for a, b in (pair.formats, pair.formats[::-1])
    ),
)


def _in_window(bits: int, products: Values, top: int) -> Value:
    return total(cut_to(x, top - bits) for x in products)


def _rounded_cut(mode: str, products: Values, top: int) -> Value:
    unit, units = top - 34, 0
    for x in products:
        count, inexact = whole_units(x, unit), not is_multiple(x, unit)
        if mode == "sticky":
            count |= inexact
        elif mode == "nearest":
            count += whole_units(x, unit - 1) & 1
        else:
            count += inexact and x.negative
        units += -count if x.negative else count
    return finite(units, unit)


def _wrapped(bits: int, products: Values, top: int) -> Value:
    x, half = _in_window(34, products, top), 1 << (bits - 1)
    units = whole_units(x, top - 34) * (-1 if x.negative else 1)
    return finite((units + half) % (2 * half) - half, top - 34)


def _shift_wraps(products: Values, top: int) -> Value:
    """A shifter that reads only six bits of the distance."""
    near = (
        x._replace(
            exponent=x.exponent + (top - floor_log2(x)) // 64 * 64 * (top - floor_log2(x) >= 64)
        )
        for x in products
        if x.significand
    )
    return _in_window(34, list(near), top)


def _by_halves(products: Values, top: int) -> Value:
    """Each half is aligned to its own largest product, and the two sums to the block's."""
    middle = 1 << max(len(products) - 1, 1).bit_length() - 1
    halves = [[x for x in half if x.significand] for half in (products[:middle], products[middle:])]
    return _in_window(
        34,
        [_in_window(34, half, min(max(map(floor_log2, half)), top)) for half in halves if half],
        top,
    )


def _encoded_exponent(x: Value, job: Job, side: int) -> int:
    return max(floor_log2(x), job.formats[side].emin) if x.significand else job.formats[side].emin


def _with_encoded(count_zeros: bool, a: Value, b: Value, job: Job) -> int:
    is_zero = not (a.significand and b.significand)
    if is_zero != count_zeros:
        return product_exponent(a, b)
    return _encoded_exponent(a, job, 0) + _encoded_exponent(b, job, 1)


def _normalised(a: Value, b: Value, job: Job) -> int:
    return floor_log2(multiply(a, b)) if a.significand and b.significand else NO_EXPONENT


def _widths() -> Iterator[Mutant]:
    for bits in (13, 23, 24, 25, 31, 32, 33):
        yield wrong_in_blocked(
            f"window-{bits}",
            f"the window keeps {bits} bits",
            "BLK-CUT",
            needs=(need.NARROW, span(bits)),
            run_sum=partial(_in_window, bits),
        )
    for bits in (35, 36, 48):
        yield wrong_in_blocked(
            f"window-{bits}",
            f"the window keeps {bits} bits",
            "BLK-CUT",
            needs=_CUTS,
            run_sum=partial(_in_window, bits),
        )
    yield wrong_in_blocked(
        "no-window",
        "nothing is cut from a block's products",
        "BLK-CUT",
        needs=_CUTS,
        run_sum=lambda products, top: total(products),
    )
    yield wrong_in_blocked(
        "cut-after-sum",
        "the block's sum is cut, not each product",
        "BLK-CUT",
        needs=_CUTS,
        run_sum=lambda products, top: cut_to(total(products), top - 34),
    )
    for mode, fault in (
        ("floor", "products are cut toward minus infinity, as a two's-complement shift does"),
        ("nearest", "products are rounded to the window, not cut"),
        ("sticky", "a cut product keeps a sticky bit"),
    ):
        yield wrong_in_blocked(
            f"cut-{mode}", fault, "BLK-CUT", needs=_CUTS, run_sum=partial(_rounded_cut, mode)
        )
    yield wrong_in_blocked(
        "shift-wraps",
        "the alignment shift wraps around at 64",
        "BLK-CUT",
        needs=(need.NARROW, span(63)),
        run_sum=_shift_wraps,
    )
    yield wrong_in_blocked(
        "two-level-alignment",
        "each half of a block is aligned apart",
        "BLK-CUT",
        needs=_CUTS,
        run_sum=_by_halves,
    )
    yield wrong_in_blocked(
        "lost-carry",
        "the block's sum has one bit too few for its carries",
        "BLK-CUT",
        needs=(need.NARROW,),
        run_sum=lambda products, top: _wrapped(
            36 + (len(products) - 1).bit_length() if len(products) >= 8 else 64, products, top
        ),
    )
    for bits, mode in ((24, "rne"), (24, "rtz"), (26, "rto"), (32, "rtz")):
        yield wrong_in_blocked(
            f"sum-{bits}-bits-{mode}",
            f"a block's sum is rounded to {bits} bits ({mode}) before it is added",
            "BLK-ACCUMULATE",
            needs=(need.NARROW, need.long_sum(bits)),
            run_sum=lambda products, top, bits=bits, mode=mode: to_bits(
                _in_window(34, products, top), bits, mode
            ),
        )


def _exponents() -> Iterator[Mutant]:
    yield wrong_in_blocked(
        "normalised-exponent",
        "E is the exponent of the normalised product",
        "BLK-EXPONENT",
        needs=(need.NARROW, span(33)),
        exponent=_normalised,
    )
    yield wrong_in_blocked(
        "encoded-exponent",
        "a subnormal counts with its encoded exponent",
        "BLK-EXPONENT",
        needs=(need.NARROW, _BELOW_SUBNORMAL),
        exponent=partial(_with_encoded, False),
    )
    yield wrong_in_blocked(
        "zero-sets-exponent",
        "a zero product takes part in E",
        "BLK-EXPONENT",
        needs=(need.NARROW, _BELOW_SUBNORMAL),
        exponent=partial(_with_encoded, True),
    )
    yield wrong_in_blocked(
        "accumulator-sets-exponent",
        "the accumulator takes part in E",
        "BLK-EXPONENT",
        needs=(need.NARROW,),
        top=lambda exponents, x: max(
            *exponents, floor_log2(x) if x.kind == FINITE and x.significand else NO_EXPONENT
        ),
    )
    yield wrong_in_blocked(
        "exponent-floor",
        "E is never below -126",
        "BLK-EXPONENT",
        needs=(need.NARROW, Need("products under 2^-160", lambda pair: pair.lowest < -160)),
        top=lambda exponents, x: max(*exponents, -126),
    )
    yield wrong_in_blocked(
        "first-lane-sets-exponent",
        "E is that of the first nonzero product",
        "BLK-EXPONENT",
        needs=_CUTS,
        top=lambda exponents, x: next((e for e in exponents if e != NO_EXPONENT), NO_EXPONENT),
    )
    for lane in (0, 5, -1):
        yield wrong_in_blocked(
            f"lane-{'last' if lane < 0 else lane}-not-in-exponent",
            "one lane is left out of E",
            "BLK-EXPONENT",
            needs=_CUTS,
            top=lambda exponents, x, lane=lane: max(
                e
                if len(exponents) not in (8, 16, 32) or k != lane % len(exponents)
                else NO_EXPONENT
                for k, e in enumerate(exponents)
            ),
        )


def mutants() -> Iterator[Mutant]:
    """Each fault."""
    yield from _widths()
    yield from _exponents()
